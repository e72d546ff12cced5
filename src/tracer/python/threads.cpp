#include "tracer/python/threads.h"

#include <set>

#include "tracer/memory.h"
#include "tracer/unwinder.h"

namespace wireup::python {
namespace {

constexpr std::size_t kMostInterpreters = 256;
constexpr std::size_t kMostThreadStates = 4096;

// _gil_runtime_state, from last_holder on.
struct GilState {
  Address holder;
  std::int32_t is_locked;
  std::uint64_t switches;
  std::array<char, 88> condition_and_mutex;
};

struct ThreadState {
  Address address{};
  std::optional<Tid> tid;
  bool may_be_lent = false;
};

class ThreadReader {
 public:
  ThreadReader(const Runtime& runtime, const std::map<Tid, Tid>& tids)
      : runtime_{runtime}, at_{runtime.layout.at}, tids_{tids} {}

  Threads read(Deadline deadline) && {
    const auto interpreters = follow(runtime_.state + at_.first_interpreter, at_.next_interpreter, kMostInterpreters);
    std::set<Address> gils;
    for (const Address interpreter : interpreters) {
      const auto states = follow(interpreter + at_.first_thread, at_.next_thread, kMostThreadStates - states_.size());
      // The main interpreter is the last.
      const bool may_be_lent = runtime_.layout.lends_thread_states && interpreter != interpreters.back();
      for (const Address state : states) states_.push_back({state, tid_of(state), may_be_lent && states.size() == 1});
      gils.insert(at_.runtime_gil ? runtime_.state + *at_.runtime_gil
                                  : read_pointer(runtime_, interpreter + *at_.interpreter_gil));
    }
    std::set<std::optional<Tid>> owners;
    for (const ThreadState& state : states_) owners.insert(state.tid);
    for (ThreadState& state : states_) {
      if (state.may_be_lent && owners.size() > 1) state.tid.reset();
    }
    for (const Address gil : gils) add_gil(gil);
    add_frames(deadline);
    return std::move(found_);
  }

 private:
  // The members of a linked list.
  std::vector<Address> follow(Address head, std::uint32_t next, std::size_t most) {
    std::vector<Address> members;
    auto member = read_value<Address>(runtime_.pid, head);
    while (member && member != Address{} && members.size() < most && std::ranges::count(members, *member) == 0) {
      members.push_back(*member);
      member = read_value<Address>(runtime_.pid, *member + next);
    }
    if (member != Address{}) found_.is_whole = false;
    return members;
  }

  std::optional<Tid> known_tid(Address place) const {
    const auto known = tids_.find(read_value<Tid>(runtime_.pid, place).value_or(Tid{}));
    return known != tids_.end() ? std::optional{known->second} : std::nullopt;
  }

  // Python has kept a thread's id since 3.11, and did not at first renew it after a fork. glibc has it too.
  std::optional<Tid> tid_of(Address state) const {
    if (const auto tid = at_.native_id ? known_tid(state + *at_.native_id) : std::nullopt) return tid;
    const Address pthread = read_pointer(runtime_, state + at_.pthread);
    const bool is_plausible = !arch::kPthreadStartsWithItsAddress || read_pointer(runtime_, pthread) == pthread;
    return is_plausible ? known_tid(pthread + arch::kTidInPthread) : std::nullopt;
  }

  void add_gil(Address gil) {
    const Address start = gil + runtime_.layout.gil_holder;
    const auto state = read_value<GilState>(runtime_.pid, start);
    if (!state || state->is_locked != 1) return;
    const auto holder = std::ranges::find(states_, state->holder, &ThreadState::address);
    if (holder != states_.end() && holder->tid)
      found_.gils.push_back({start, start + sizeof(GilState), *holder->tid, state->switches});
  }

  // A thread has a state in each interpreter that it has entered.
  void add_frames(Deadline deadline) {
    FrameReader reader{runtime_};
    std::vector<std::pair<Tid, Frames>> parts;
    for (const ThreadState& state : states_) {
      std::optional<Frames> frames = deadline.passed() ? std::nullopt : reader.read(state.address);
      if (frames && frames->stack.empty()) continue;
      if (frames && state.tid) parts.emplace_back(*state.tid, std::move(*frames));
      found_.is_whole = found_.is_whole && frames && state.tid;
    }
    std::ranges::stable_sort(parts, {}, [](const auto& part) { return part.second.native_place; });
    for (auto& [tid, part] : parts) {
      const auto [inner, is_new] = found_.frames.try_emplace(tid, part);
      if (is_new) continue;
      PythonStack& stack = inner->second.stack;
      stack.insert(stack.end(), part.stack.begin(), part.stack.end());
      stack.resize(std::min(stack.size(), kMostFrames));
    }
  }

  const Runtime& runtime_;
  const Offsets& at_;
  const std::map<Tid, Tid>& tids_;
  std::vector<ThreadState> states_;
  Threads found_;
};

}  // namespace

Threads read_threads(const Runtime& runtime, const std::map<Tid, Tid>& tids, Deadline deadline) {
  return ThreadReader{runtime, tids}.read(deadline);
}

}  // namespace wireup::python
