#include "tracer/unwinder.h"

#include <libunwind.h>

#include <utility>

#include "base/text.h"
#include "tracer/memory.h"

// Exported for the use of remote unwinders such as perf's, and declared in no header.
extern "C" int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*, unw_proc_info_t*, int,
                                                  void*);

namespace wireup {
namespace {

constexpr std::size_t kLargestStackCopy = std::size_t{512} << 10;

// Module number n is shown to libunwind at kModuleBase + (n << kModuleBits), where no real address can lie.
constexpr std::uint64_t kModuleBase = std::uint64_t{0x5a} << 56;
constexpr int kModuleBits = 36;

// How a callback says that it does not know. After any other answer, libunwind would guess on one of the processors.
constexpr int kNotKnown = -UNW_ESTOPUNWIND;

}  // namespace

struct Unwinder::AddressSpace {
  std::unique_ptr<unw_addr_space, void (*)(unw_addr_space_t)> handle{nullptr, unw_destroy_addr_space};
  std::vector<const Module*> modules;

  std::uint64_t encode(ModuleAddress place) {
    const std::uint64_t number = std::ranges::find(modules, place.module) - modules.begin();
    if (number == modules.size()) modules.push_back(place.module);
    return kModuleBase + (number << kModuleBits) + place.address;
  }

  std::optional<ModuleAddress> decode(std::uint64_t word) const {
    const std::uint64_t number = (word - kModuleBase) >> kModuleBits;
    if (word < kModuleBase || number >= modules.size()) return std::nullopt;
    return ModuleAddress{modules[number], word & ((std::uint64_t{1} << kModuleBits) - 1)};
  }
};

// One unwind: what libunwind's callbacks get as their argument.
struct Unwinder::Walk {
  AddressSpace& space;
  const StackCopy& copy;
  const ProcessImage& image;
  std::optional<int> missed_register;
  // Of the function at hand. libunwind 1.6 fails on these, and signatures are removed anyway, so it is shown none.
  std::vector<std::uint64_t> signing_marks;

  static Walk& of(void* argument) { return *static_cast<Walk*>(argument); }

  std::uint64_t rewritten(std::uint64_t word) {
    const auto place = image.locate(arch::without_signature(Address{word}));
    return place ? space.encode(*place) : word;
  }

  static int read_word(unw_addr_space_t, unw_word_t address, unw_word_t* word, int is_write, void* argument) {
    Walk& walk = of(argument);
    if (is_write != 0) return -UNW_EINVAL;
    if (const auto place = walk.space.decode(address)) {
      // Whole aligned words are asked for, which may pass the end of a segment.
      *word = 0;
      place->module->bytes_at(place->address).copy(reinterpret_cast<char*>(word), sizeof *word);
      for (const std::uint64_t mark : walk.signing_marks) {
        if (mark - address < sizeof *word) *word &= ~(std::uint64_t{0xff} << (mark - address) * 8);  // DW_CFA_nop
      }
      return 0;
    }
    auto value = value_at<std::uint64_t>(walk.copy.bytes, address - raw(walk.copy.start));
    // Past a huge frame, or across a signal stack. Frames that far out do not change in a moment.
    if (!value) value = read_value<std::uint64_t>(walk.image.pid(), Address{address});
    if (!value) return kNotKnown;
    *word = walk.rewritten(*value);
    return 0;
  }

  static int read_register(unw_addr_space_t, unw_regnum_t number, unw_word_t* word, int is_write, void* argument) {
    const auto& values = of(argument).copy.registers.values;
    if (is_write != 0 || number < 0 || std::cmp_greater_equal(number, values.size())) return -UNW_EBADREG;
    if (!values.at(number)) {
      of(argument).missed_register = number;
      return kNotKnown;
    }
    *word = of(argument).rewritten(*values.at(number));
    return 0;
  }

  static int find_procedure(unw_addr_space_t handle, unw_word_t ip, unw_proc_info_t* found, int need_unwind_info,
                            void* argument) {
    const auto place = of(argument).space.decode(ip);
    if (!place || !place->module->unwind_table()) return kNotKnown;
    const Module::UnwindTable& table = *place->module->unwind_table();
    const std::uint64_t base = ip - place->address;
    of(argument).note_signing_marks(*place, base);
    unw_dyn_info_t info{};
    info.format = UNW_INFO_FORMAT_REMOTE_TABLE;
    info.start_ip = base;
    info.end_ip = base + (std::uint64_t{1} << kModuleBits);
    info.u.rti.segbase = base + table.header;
    info.u.rti.table_data = base + table.entries;
    info.u.rti.table_len = std::uint64_t{table.count} * 8 / sizeof(unw_word_t);
    const int result = UNW_OBJ(dwarf_search_unwind_table)(handle, ip, &info, found, need_unwind_info, argument);
    return result == 0 ? 0 : kNotKnown;
  }

  void note_signing_marks(ModuleAddress place, std::uint64_t base) {
    const auto entry = place.module->unwind_entry_for(place.address);
    if (!entry) return;
    signing_marks = arch::signing_marks(place.module->bytes_at(entry->address));
    for (std::uint64_t& mark : signing_marks) mark += base + entry->address;
  }

  Frame frame_at(std::uint64_t ip, bool is_return_address) const {
    const auto place = space.decode(ip);
    if (!place) {
      const proc::Mapping* mapping = proc::find_mapping(image.mappings(), Address{ip});
      if (mapping == nullptr || mapping->path.empty()) return {};
      return {.module = std::string{base_name(mapping->path)}, .offset = mapping->offset + (ip - raw(mapping->start))};
    }
    // A return address may already belong to the next line, or the next function.
    Frame frame = place->module->frame_at(place->address - (is_return_address ? 1 : 0));
    frame.offset = place->address;
    return frame;
  }

  // An address of code has another stand-in in each address space, so it is given by its place in its module.
  FrameState registers_at(unw_cursor_t& cursor) const {
    FrameState state;
    for (std::size_t i = 0; i < state.registers.size(); ++i) {
      unw_word_t word = 0;
      if (unw_get_reg(&cursor, arch::kPreservedRegisters.at(i), &word) != 0) continue;
      const auto place = space.decode(word);
      state.registers.at(i) = place ? place->address : word;
    }
    return state;
  }

  // Beyond a thread's last frame lie its thread-local variables, which change while it polls.
  void hash_variables(const std::vector<std::uint64_t>& tops, std::vector<FrameState>& states) const {
    std::string_view rest = copy.bytes;
    std::size_t hash = 0;
    for (std::size_t i = states.size(); i-- > 0;) {
      const std::size_t inner = std::min<std::size_t>(tops[i] - raw(copy.start), rest.size());
      if (i + 1 < states.size()) hash = (hash * 31) + std::hash<std::string_view>{}(rest.substr(inner));
      rest = rest.substr(0, inner);
      states[i].variables = hash;
    }
  }

  // Where libunwind fails by itself on Arm, it takes the link register for the return address, and then forgets it.
  // It also takes any zero for the end of the stack, which only the unwind information can declare.
  int step(unw_cursor_t& cursor) {
    missed_register.reset();
    const int stepped = unw_step(&cursor);
    if (!arch::kLinkRegister || stepped < 0) return stepped;
    unw_save_loc_t link{};
    unw_word_t ip = 0;
    unw_get_save_loc(&cursor, *arch::kLinkRegister, &link);
    unw_get_reg(&cursor, UNW_REG_IP, &ip);
    return (link.type == UNW_SLT_NONE) == (ip == 0) ? stepped : kNotKnown;
  }

  // In older releases of glibc, Arm's _start has no unwind information. It clears the frame pointer, as the ABI asks.
  static bool is_bare_start(unw_cursor_t& cursor, ModuleAddress place) {
    unw_word_t frame_pointer = 0;
    return arch::kLinkRegister && unw_get_reg(&cursor, arch::kFramePointer, &frame_pointer) == 0 &&
           frame_pointer == 0 && !place.module->function_at(place.address - 1);
  }

  Backtrace run() {
    Backtrace trace;
    std::vector<std::uint64_t> tops;
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, space.handle.get(), this) != 0) return trace;
    bool was_interrupted = true;
    for (int stepped = 1; stepped > 0 && trace.frames.size() < kMostFrames;) {
      unw_word_t ip = 0;
      if (unw_get_reg(&cursor, UNW_REG_IP, &ip) != 0 || ip == 0) break;
      const auto place = space.decode(ip);
      const bool ends_handler = place && arch::is_signal_return(place->module->bytes_at(place->address));
      const bool follows_call = !std::exchange(was_interrupted, ends_handler) && !ends_handler;
      trace.frames.push_back(frame_at(ip, follows_call));
      trace.last_place = space.decode(ip - (follows_call ? 1 : 0));
      unw_word_t top = 0;
      unw_get_reg(&cursor, UNW_REG_SP, &top);
      tops.push_back(top);
      trace.states.push_back(registers_at(cursor));
      if (!place) break;
      stepped = follows_call && is_bare_start(cursor, *place) ? 0 : step(cursor);
      if (stepped < 0 && missed_register == arch::kFramePointer) trace.lacks_frame_pointer_at = Address{top};
      trace.lacks_link_register = stepped < 0 && missed_register && missed_register == arch::kLinkRegister;
      trace.complete = stepped == 0;
    }
    hash_variables(tops, trace.states);
    return trace;
  }
};

bool FrameState::differs_from(const FrameState& other) const {
  const auto agree = [](auto one, auto another) { return !one || !another || one == another; };
  return variables != other.variables || !std::ranges::equal(registers, other.registers, agree);
}

Result<StackCopy> copy_stack(const ProcessImage& image, const arch::Registers& registers) {
  const Address top = registers.stack_pointer();
  const proc::Mapping* stack = proc::find_mapping(image.mappings(), top);
  // The stack may have grown since the mappings were read.
  const Address start = stack != nullptr ? std::max(stack->start, Address{raw(top) - arch::kRedZone}) : top;
  const std::size_t size =
      stack != nullptr ? std::min(raw(stack->end) - raw(start), kLargestStackCopy) : kLargestStackCopy;
  auto bytes = read_memory(image.pid(), start, size);
  if (!bytes) return bytes.error();
  return StackCopy{registers, start, std::move(*bytes)};
}

Unwinder::Unwinder() = default;
Unwinder::~Unwinder() = default;

std::unique_ptr<Unwinder::AddressSpace> Unwinder::borrow() {
  const std::lock_guard lock{mutex_};
  if (!idle_.empty()) {
    auto space = std::move(idle_.back());
    idle_.pop_back();
    return space;
  }
  unw_accessors_t accessors{
      .find_proc_info = Walk::find_procedure,
      .put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {},
      .get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) -> int { return -UNW_ENOINFO; },
      .access_mem = Walk::read_word,
      .access_reg = Walk::read_register,
      .access_fpreg = [](unw_addr_space_t, unw_regnum_t, unw_fpreg_t*, int, void*) -> int { return -UNW_EBADREG; },
  };
  auto space = std::make_unique<AddressSpace>();
  space->handle.reset(unw_create_addr_space(&accessors, 0));
  if (!space->handle) throw std::bad_alloc{};
  unw_set_caching_policy(space->handle.get(), UNW_CACHE_GLOBAL);
  return space;
}

Backtrace Unwinder::unwind(const StackCopy& copy, const ProcessImage& image) {
  auto space = borrow();
  Backtrace trace = Walk{*space, copy, image}.run();
  const std::lock_guard lock{mutex_};
  idle_.push_back(std::move(space));
  return trace;
}

}  // namespace wireup
