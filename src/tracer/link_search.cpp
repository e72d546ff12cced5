#include "tracer/link_search.h"

#include <algorithm>

#include "tracer/aarch64_code.h"
#include "tracer/frame_search.h"
#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::size_t kMostRecordsTried = 32;
constexpr std::size_t kMostTailCalled = 16;  // functions that one call may have ended up in
constexpr std::size_t kMostFramesInVdso = 4;

// What a function that calls others keeps on the stack. Its frame pointer points there.
struct FrameRecord {
  Address callers_record;
  Address return_address;
};

// A function in the process's memory.
struct LoadedFunction {
  Address start{};
  std::string_view code;

  bool holds(Address address) const { return raw(address) - raw(start) < code.size(); }
  std::vector<aarch64::Branch> branches() const { return aarch64::branches_in(code, raw(start)); }
};

// The return addresses that the link register may hold.
struct Links {
  std::vector<Address> named;     // after a call that leads to the leaf
  std::vector<Address> indirect;  // after a call through a pointer
};

Address call_of(Address return_address) { return Address{raw(return_address) - aarch64::kInstructionSize}; }

Backtrace joined(Backtrace inner, const Backtrace& outer) {
  inner.frames.insert(inner.frames.end(), outer.frames.begin(), outer.frames.end());
  inner.states.insert(inner.states.end(), outer.states.begin(), outer.states.end());
  return {.frames = std::move(inner.frames), .states = std::move(inner.states), .complete = true};
}

class LinkSearch {
 public:
  LinkSearch(const StackCopy& copy, const ProcessImage& image, Unwinder& unwinder)
      : copy_{copy}, image_{image}, unwinder_{unwinder} {}

  // The caller's own record names the call that entered it, and so the function. The record of a call that has returned
  // is told apart by its place: the function's unwind information must lead from the stack pointer to that very record.
  std::optional<Backtrace> by_only_call() const {
    for (const Address place : records()) {
      const Links links = links_for(place);
      if (links.named.empty()) continue;
      Backtrace whole = unwinder_.unwind(with_link(links.named.front()), image_);
      if (!whole.complete || !returns_by(whole, 2, place)) continue;
      return links.named.size() == 1 && links.indirect.empty() ? std::optional{std::move(whole)} : std::nullopt;
    }
    return std::nullopt;
  }

  // A caller with a frame of no fixed size does not show which record is its own, so all that fit must agree.
  std::optional<Backtrace> by_any_call(const Backtrace& leaf) const {
    const std::vector<Address> places = records();
    std::optional<Backtrace> found;
    for (const Address place : places) {
      const Links links = links_for(place);
      for (const auto* sites : {&links.named, &links.indirect}) {
        if (sites->empty() || !lie_in_one_function(*sites)) continue;
        const StackCopy trial = with_link(sites->front());
        Backtrace partial = unwinder_.unwind(trial, image_);
        const bool is_in_place = partial.complete;
        if (!is_in_place && sites == &links.indirect) continue;
        Backtrace whole = search_outer_frames(std::move(partial), trial, image_, unwinder_);
        if (!whole.complete || !returns_by(whole, 2, place)) continue;
        if (sites->size() > 1) whole.frames[1].line = {};
        if (is_in_place) return whole;
        if (found && found->frames != whole.frames) return std::nullopt;
        found = std::move(whole);
      }
    }
    return found || places.empty() ? found : past_unknown_caller(leaf, places.front());
  }

  // For a stopped thread in code without unwind information, which may or may not have made a record of its own.
  std::optional<Backtrace> by_registers(const Backtrace& first, FrameRecord now) const {
    if (is_in_linkage_stub()) {
      const Backtrace outer = resume(now, copy_.registers.stack_pointer());
      return outer.complete ? std::optional{joined(first, outer)} : std::nullopt;
    }
    const auto saved = record_at(now.callers_record);
    if (saved && saved->return_address == now.return_address) now = *saved;
    for (std::size_t i = 0; i < kMostFramesInVdso && is_in_vdso(now.return_address); ++i)
      now = record_at(now.callers_record).value_or(now);
    const auto outer = is_in_vdso(copy_.registers.program_counter()) ? callers_by(now) : std::nullopt;
    return outer ? std::optional{joined(first, *outer)} : std::nullopt;
  }

 private:
  std::optional<FrameRecord> record_at(Address place) const {
    auto record = value_at<FrameRecord>(copy_.bytes, raw(place) - raw(copy_.start));
    if (record) record->return_address = arch::without_signature(record->return_address);
    return record;
  }

  std::string_view code_at(Address address) const {
    const auto place = image_.locate(address);
    return place ? place->module->bytes_at(place->address) : std::string_view{};
  }

  std::optional<LoadedFunction> function_at(Address address) const {
    const auto place = image_.locate(address);
    const auto range = place ? place->module->function_at(place->address) : std::nullopt;
    if (!range) return std::nullopt;
    return LoadedFunction{Address{raw(address) - (place->address - range->start)}, place->module->code_of(*range)};
  }

  // The links of one function stand together.
  bool lie_in_one_function(const std::vector<Address>& links) const {
    const auto first = function_at(call_of(links.front()));
    return first && first->holds(call_of(links.back()));
  }

  std::optional<arch::CallSite> call_returning_to(Address address) const {
    const std::string_view code = code_at(call_of(address));
    return aarch64::call_before(code.substr(0, aarch64::kInstructionSize), raw(address));
  }

  bool is_in_vdso(Address address) const {
    const proc::Mapping* mapping = proc::find_mapping(image_.mappings(), address);
    return mapping != nullptr && mapping->path == "[vdso]";
  }

  bool is_in_linkage_stub() const {
    constexpr std::uint64_t kLongestStub = 6 * aarch64::kInstructionSize;
    const Address here = copy_.registers.program_counter();
    for (std::uint64_t back = 0; back < kLongestStub && !function_at(here); back += aarch64::kInstructionSize) {
      if (aarch64::linkage_slot(code_at(Address{raw(here) - back}), 0)) return true;
    }
    return false;
  }

  // The places above the stack pointer that hold a return address where a record does, innermost first.
  std::vector<Address> records() const {
    std::vector<Address> places;
    for (Address place = copy_.registers.stack_pointer(); places.size() < kMostRecordsTried;
         place = place + sizeof(Address)) {
      const auto record = record_at(place);
      if (!record) break;
      if (call_returning_to(record->return_address)) places.push_back(place);
    }
    return places;
  }

  // The function that a call of this address enters, and those that it may go on to by calls in tail position.
  std::vector<LoadedFunction> entered_by(std::uint64_t target) const {
    std::vector<LoadedFunction> entered;
    const auto enter = [&](Address address) {
      if (const auto slot = aarch64::linkage_slot(code_at(address), raw(address)))
        address = read_value<Address>(image_.pid(), Address{*slot}).value_or(Address{});
      if (std::ranges::any_of(entered, [&](const LoadedFunction& known) { return known.holds(address); })) return;
      if (const auto function = function_at(address); function && entered.size() < kMostTailCalled)
        entered.push_back(*function);
    };
    enter(Address{target});
    for (std::size_t next = 0; next < entered.size();) {
      const LoadedFunction function = entered[next++];
      for (const aarch64::Branch& branch : function.branches()) {
        if (!branch.return_address && branch.target && !function.holds(Address{*branch.target}))
          enter(Address{*branch.target});
      }
    }
    return entered;
  }

  // The function that this record belongs to is not known if it was called through a pointer.
  std::optional<std::uint64_t> target_of_record(Address place) const {
    return call_returning_to(record_at(place)->return_address)->target;
  }

  Links links_for(Address record) const {
    const auto is_leaf = [&](const LoadedFunction& each) { return each.holds(copy_.registers.program_counter()); };
    const auto target = target_of_record(record);
    std::map<std::uint64_t, bool> leads_to_leaf;
    Links links;
    for (const LoadedFunction& caller : target ? entered_by(*target) : std::vector<LoadedFunction>{}) {
      for (const aarch64::Branch& branch : caller.branches()) {
        if (!branch.return_address) continue;
        if (!branch.target) {
          links.indirect.push_back(Address{*branch.return_address});
          continue;
        }
        const auto [known, is_new] = leads_to_leaf.try_emplace(*branch.target);
        if (is_new) known->second = std::ranges::any_of(entered_by(*branch.target), is_leaf);
        if (known->second) links.named.push_back(Address{*branch.return_address});
      }
    }
    return links;
  }

  StackCopy with_link(Address link) const {
    StackCopy trial = copy_;
    trial.registers.values.at(*arch::kLinkRegister) = raw(link);
    return trial;
  }

  // Whether that frame is where this record returns to.
  bool returns_by(const Backtrace& trace, std::size_t frame, Address record) const {
    const auto saved = record_at(record);
    const auto place = saved ? image_.locate(saved->return_address) : std::nullopt;
    return place && frame < trace.frames.size() && trace.frames[frame].offset == place->address &&
           trace.frames[frame].module == place->module->name();
  }

  // The stack as it will be once a call has returned like this.
  Backtrace resume(FrameRecord record, Address stack_pointer) const {
    // The call itself is the place to show, and after one that never returns another function may begin.
    const Address call = call_of(record.return_address);
    StackCopy outer = copy_;
    outer.registers = arch::registers_of({.stack_pointer = stack_pointer, .program_counter = call});
    outer.registers.set_frame_pointer(record.callers_record);
    Backtrace trace = unwinder_.unwind(outer, image_);
    if (!trace.frames.empty())
      trace.frames.front().offset = image_.locate(call).value_or(ModuleAddress{}).address + aarch64::kInstructionSize;
    return trace;
  }

  // The stack pointer follows from the frame pointer. The unwind information must agree with the next record.
  std::optional<Backtrace> callers_by(FrameRecord record) const {
    const auto caller = function_at(call_of(record.return_address));
    if (!caller) return std::nullopt;
    Backtrace outer = resume(record, Address{raw(record.callers_record) - aarch64::fixed_frame_size(caller->code)});
    const bool agrees = returns_by(outer, 1, record.callers_record);
    return outer.complete && agrees ? std::optional{std::move(outer)} : std::nullopt;
  }

  std::optional<Backtrace> past_unknown_caller(Backtrace leaf, Address record) const {
    const auto outer = target_of_record(record) ? std::nullopt : callers_by(*record_at(record));
    if (!outer) return std::nullopt;
    leaf.frames.emplace_back();
    leaf.states.emplace_back();
    return joined(std::move(leaf), *outer);
  }

  const StackCopy& copy_;
  const ProcessImage& image_;
  Unwinder& unwinder_;
};

}  // namespace

Backtrace unwind_past_leaf(const StackCopy& copy, const ProcessImage& image, Unwinder& unwinder) {
  Backtrace trace = unwinder.unwind(copy, image);
  if (!trace.lacks_link_register) return trace;
  return LinkSearch{copy, image, unwinder}.by_only_call().value_or(std::move(trace));
}

Backtrace search_first_callers(Backtrace partial, const StackCopy& copy, const ProcessImage& image,
                               Unwinder& unwinder) {
  if (!arch::kLinkRegister || partial.complete || partial.frames.size() != 1) return partial;
  const LinkSearch search{copy, image, unwinder};
  const auto link = copy.registers.values.at(*arch::kLinkRegister);
  const auto frame_pointer = copy.registers.values.at(arch::kFramePointer);
  if (link && frame_pointer) {
    const FrameRecord now{Address{*frame_pointer}, arch::without_signature(Address{*link})};
    return search.by_registers(partial, now).value_or(partial);
  }
  std::optional<Backtrace> found = partial.lacks_link_register ? search.by_any_call(partial) : std::nullopt;
  if (!found) return partial;
  for (Frame& frame : std::span{found->frames}.subspan(1)) frame.inferred = !frame.module.empty();
  return std::move(*found);
}

}  // namespace wireup
