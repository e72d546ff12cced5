#include "tracer/python/frames.h"

#include "base/text.h"
#include "runtimes/torch_frames.h"
#include "tracer/memory.h"
#include "tracer/unwinder.h"

namespace wireup::python {
namespace {

// A loop that calls two functions in turn tears one walk in four in the same way, at worst.
constexpr int kWalksWhileStill = 8;
constexpr int kWalksOnceMoved = 24;
constexpr int kMostWalks = 64;
constexpr std::size_t kLongestChain = 4096;  // Python's own limit is 1,000 unless a program raises it.
constexpr std::uint8_t kFirstMarkerOwner = 3;
constexpr std::string_view kImportMachinery = "<frozen importlib._bootstrap>";

struct Link {
  Address frame{};
  CodePlace place;
  bool entry = false;
  bool operator==(const Link&) const = default;
};

struct Chain {
  std::vector<Link> links;  // innermost first
  Address native_place{};
};

std::optional<Chain> walk_chain(const Runtime& runtime, Address thread_state) {
  const Offsets& at = runtime.layout.at;
  runtime.memory.forget();
  Chain chain{.native_place = at.cframe ? read_pointer(runtime, thread_state + *at.cframe) : Address{}};
  auto next = runtime.memory.value<Address>((at.cframe ? chain.native_place : thread_state) + at.current_frame);
  const std::size_t size = at.locals;  // They come last.
  std::vector<Address> visited;
  while (next && next != Address{} && visited.size() < kLongestChain) {
    const Address frame = visited.emplace_back(*next);
    const std::string bytes = runtime.memory.read(frame, size);
    if (bytes.size() < size) return std::nullopt;
    next = value_at<Address>(bytes, at.previous);
    if (at.owner && value_at<std::uint8_t>(bytes, *at.owner) >= kFirstMarkerOwner) {
      if (!chain.links.empty()) chain.links.back().entry = true;
      if (chain.native_place == Address{}) chain.native_place = frame;
      continue;
    }
    const CodePlace place{.code = Address{value_at<std::uint64_t>(bytes, at.code).value_or(0) & ~std::uint64_t{3}},
                          .instruction = at.bytecode ? value_at<std::int64_t>(bytes, at.instruction).value_or(0)
                                                     : value_at<std::int32_t>(bytes, at.instruction).value_or(0),
                          .copy_index = at.copy_index ? value_at<std::int32_t>(bytes, *at.copy_index).value_or(0) : 0};
    chain.links.push_back({frame, place, at.is_entry ? value_at<std::uint8_t>(bytes, *at.is_entry) != 0 : !at.owner});
  }
  const bool is_circular = next && std::ranges::count(visited, *next) > 0;
  return next && !is_circular ? std::optional{std::move(chain)} : std::nullopt;
}

// From the outside: the callers that have not moved, and then one frame that may be at another instruction.
std::size_t count_agreed(const std::vector<Link>& first, const std::vector<Link>& later) {
  const auto [one, other] = std::mismatch(first.rbegin(), first.rend(), later.rbegin(), later.rend());
  const bool has_only_moved_on = one != first.rend() && other != later.rend() && one->frame == other->frame &&
                                 one->place.code == other->place.code;
  return (one - first.rbegin()) + (has_only_moved_on ? 1 : 0);
}

// Since 3.13 a frame of no source file stands between a call of a class and its __init__.
bool is_trampoline(const PythonFrame& frame) { return frame.function == "__init__" && frame.file == "__init__"; }

// importlib has a lock for each module. The first argument of these functions is the module's name.
void note_import(const Runtime& runtime, const Link& link, const PythonFrame& frame, Frames& found) {
  if (frame.file != kImportMachinery) return;
  const auto module = [&] { return read_text(runtime, read_pointer(runtime, link.frame + runtime.layout.at.locals)); };
  const bool is_taking_lock = !found.stack.empty() && found.stack.size() <= 2 &&
                              found.stack.front().function == "acquire" && found.stack.front().file == frame.file;
  if (frame.function == "_find_and_load_unlocked") {
    if (auto name = module()) found.imports.push_back(std::move(*name));
  } else if (is_taking_lock && !found.awaited_import &&
             matches_any(frame.function, "_find_and_load _lock_unlock_module")) {
    found.awaited_import = module();
  }
}

// A function's arguments are the first of its local variables.
void note_init_arguments(const Runtime& runtime, const Link& link, const PythonFrame& frame, Frames& found) {
  if (frame.function != kTorchInit || !frame.file.ends_with("/distributed_c10d.py")) return;
  for (std::size_t i = found.init_arguments.size(); i < kTorchInitArguments; ++i) {
    const Address argument = read_pointer(runtime, link.frame + runtime.layout.at.locals + (i * sizeof(Address)));
    found.init_arguments.push_back(read_plain_value(runtime, argument).value_or(""));
  }
}

}  // namespace

const std::optional<PythonFrame>& FrameReader::describe(const CodePlace& place) {
  const auto [known, is_new] = described_.try_emplace(place);
  if (is_new) known->second = describe_place(runtime_, place);
  return known->second;
}

std::optional<Frames> FrameReader::read(Address thread_state) {
  std::optional<Chain> first;
  std::size_t agreed = 0;
  int agreeing = 0;
  int needed = kWalksWhileStill;
  for (int walks = 0; agreeing < needed; ++walks) {
    if (walks == kMostWalks) return std::nullopt;
    std::optional<Chain> chain = walk_chain(runtime_, thread_state);
    if (!chain) continue;
    if (chain->links.empty()) return Frames{};
    if (first && first->links != chain->links) needed = kWalksOnceMoved;
    agreed = first ? std::min(agreed, count_agreed(first->links, chain->links)) : 0;
    if (agreed == 0) {
      // The code is read now, so that the later walks show that it was still in use.
      for (std::size_t i = 0; i < std::min(chain->links.size(), kMostFrames); ++i) describe(chain->links[i].place);
      agreed = chain->links.size();
      first = std::move(chain);
      agreeing = 0;
    }
    ++agreeing;
  }

  Frames found{.native_place = first->native_place};
  for (const Link& link : std::span{first->links}.last(agreed)) {
    const std::optional<PythonFrame>& frame = describe(link.place);
    if (!frame) return std::nullopt;
    if (is_trampoline(*frame)) continue;
    note_import(runtime_, link, *frame, found);
    note_init_arguments(runtime_, link, *frame, found);
    found.stack.emplace_back(*frame).entry = link.entry;
    if (found.stack.size() == kMostFrames) break;
  }
  return found;
}

}  // namespace wireup::python
