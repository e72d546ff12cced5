#include "tracer/frame_search.h"

#include <algorithm>

#include "tracer/memory.h"

namespace wireup {
namespace {

constexpr std::uint64_t kWord = 8;
constexpr std::uint64_t kSavedRegisters = 8 * kWord;  // at most, between a function's variables and its frame pointer
constexpr std::uint64_t kLongestCall = 8;
constexpr std::size_t kMostTrials = 32;

// A frame pointer points just below its function's return address. Earlier calls have left theirs on the stack too, so
// what counts is whether the call before the address can have led to this function.
enum class Support : std::uint8_t {
  place,  // It is where the function's own code puts it.
  call,   // The call names the function, or one that ends in a jump to it.
  none,   // The call goes through a pointer.
};

struct FramePointerCandidate {
  Address place{};
  Support support = Support::none;
};

bool leads_to(const Module& module, std::uint64_t called, std::uint64_t function) {
  const auto first = module.function_at(called);
  return called == function ||
         (first && first->start == called && arch::jumps_to(module.code_of(*first), called, function));
}

std::vector<FramePointerCandidate> candidates_for(const Backtrace& partial, const StackCopy& copy,
                                                  const ProcessImage& image) {
  const Module& module = *partial.last_place->module;
  const auto function = module.function_at(partial.last_place->address);
  if (!function) return {};
  const std::uint64_t lowest = raw(*partial.lacks_frame_pointer_at) + arch::fixed_frame_size(module.code_of(*function));
  std::vector<FramePointerCandidate> candidates;
  for (std::uint64_t at = lowest; const auto word = value_at<Address>(copy.bytes, at + kWord - raw(copy.start));
       at += kWord) {
    const auto caller = image.locate(arch::without_signature(*word));
    if (!caller) continue;
    const auto call = arch::call_before(
        caller->module->bytes_at(caller->address - kLongestCall).substr(0, kLongestCall), caller->address);
    if (!call) continue;
    const bool is_named = caller->module == &module && call->target && leads_to(module, *call->target, function->start);
    const bool is_indirect = !call->target || arch::is_linkage_stub(caller->module->bytes_at(*call->target));
    if (!is_named && !is_indirect && at > lowest + kSavedRegisters) continue;
    candidates.push_back({Address{at}, at <= lowest + kSavedRegisters ? Support::place
                                       : is_named                     ? Support::call
                                                                      : Support::none});
  }
  std::ranges::stable_sort(candidates, {}, &FramePointerCandidate::support);
  candidates.resize(std::min(candidates.size(), kMostTrials));
  return candidates;
}

// Two places agree only if the outer one is among the callers that the inner one leads to, and its call, if it names
// the waiting function, entered that function there too. Otherwise either may be left from an earlier call.
bool is_part_of(std::span<const Frame> stack, std::span<const Frame> function_and_callers, Support support) {
  if (function_and_callers.size() > stack.size()) return false;
  const auto outer = stack.last(function_and_callers.size());
  return std::ranges::equal(outer.subspan(1), function_and_callers.subspan(1)) &&
         (support != Support::call || outer.front().function == function_and_callers.front().function);
}

}  // namespace

Backtrace search_outer_frames(Backtrace partial, StackCopy copy, const ProcessImage& image, Unwinder& unwinder) {
  if (!partial.lacks_frame_pointer_at || !partial.last_place) return partial;
  std::optional<Backtrace> found;
  Support support = Support::none;
  for (const FramePointerCandidate& candidate : candidates_for(partial, copy, image)) {
    if (found && (support == Support::place || candidate.support != support)) break;
    copy.registers.set_frame_pointer(candidate.place);
    Backtrace whole = unwinder.unwind(copy, image);
    if (!whole.complete || whole.frames.size() <= partial.frames.size()) continue;
    if (!found) {
      found = std::move(whole);
      support = candidate.support;
      continue;
    }
    if (!is_part_of(found->frames, std::span{whole.frames}.subspan(partial.frames.size() - 1), support)) return partial;
  }
  if (!found) return partial;
  for (Frame& frame : std::span{found->frames}.subspan(partial.frames.size())) frame.inferred = true;
  return std::move(*found);
}

}  // namespace wireup
