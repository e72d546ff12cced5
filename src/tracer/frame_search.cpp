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
struct FramePointerCandidate {
  Address place{};
  bool is_likely = false;  // The call names the function, or the place is where the function's own code puts it.
};

std::vector<FramePointerCandidate> candidates_for(const Backtrace& partial, const StackCopy& copy,
                                                  const ProcessImage& image) {
  const Module& module = *partial.last_place->module;
  const auto function = module.function_at(partial.last_place->address);
  if (!function) return {};
  const std::uint64_t lowest = raw(*partial.lacks_frame_pointer_at) +
                               arch::fixed_frame_size(module.bytes_at(function->start).substr(0, function->size));
  std::vector<FramePointerCandidate> candidates;
  for (std::uint64_t at = lowest; const auto word = value_at<Address>(copy.bytes, at + kWord - raw(copy.start));
       at += kWord) {
    const auto caller = image.locate(*word);
    if (!caller) continue;
    const auto call = arch::call_before(
        caller->module->bytes_at(caller->address - kLongestCall).substr(0, kLongestCall), caller->address);
    if (!call) continue;
    if (at <= lowest + kSavedRegisters || (caller->module == &module && call->target == function->start)) {
      candidates.push_back({Address{at}, true});
    } else if (!call->target || arch::is_linkage_stub(caller->module->bytes_at(*call->target))) {
      candidates.push_back({Address{at}, false});
    }
  }
  std::ranges::stable_partition(candidates, &FramePointerCandidate::is_likely);
  candidates.resize(std::min(candidates.size(), kMostTrials));
  return candidates;
}

}  // namespace

Backtrace search_outer_frames(Backtrace partial, StackCopy copy, const ProcessImage& image, Unwinder& unwinder) {
  if (!partial.lacks_frame_pointer_at || !partial.last_place) return partial;
  for (const FramePointerCandidate& candidate : candidates_for(partial, copy, image)) {
    copy.registers.set_frame_pointer(candidate.place);
    Backtrace whole = unwinder.unwind(copy, image);
    if (!whole.complete || whole.frames.size() <= partial.frames.size()) continue;
    for (Frame& frame : std::span{whole.frames}.subspan(partial.frames.size())) frame.inferred = true;
    return whole;
  }
  return partial;
}

}  // namespace wireup
