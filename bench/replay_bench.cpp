// Replays agents' reports at scale, for bench/replay.py. Each file holds what one real agent sent in two samples.
//
//   replay_bench HOSTS LAUNCHER WAITING CULPRIT SAVED
//
// Every host sends the waiting host's reports, renumbered, and the last one the culprit's. Making them is not timed.
// The capture is written to the file SAVED in the compact form.
#include <sys/resource.h>

#include <cmath>
#include <fstream>
#include <numbers>
#include <sstream>

#include "attach/merger.h"
#include "base/files.h"
#include "base/text.h"
#include "diagnosis/diagnose.h"
#include "exporters/export.h"
#include "model/walk.h"
#include "report/wording/verdict.h"

namespace wireup {
namespace {

constexpr std::size_t kSamples = 2;

// The replies with which each sample ended: a host may be asked twice in the first.
std::vector<Reply> read_replies(const std::string& path) {
  std::vector<Reply> replies;
  for (auto& message : FrameReader{}.feed(*read_file(path))) {
    if (auto* reply = std::get_if<Reply>(&*message)) replies.push_back(std::move(*reply));
  }
  const auto probed = std::find_if(replies.rbegin(), replies.rend(),
                                   [](const Reply& reply) { return reply.fragment.hosts.at(0).identity.has_value(); });
  return {*probed, replies.back()};
}

std::int32_t ranks_in(const Reply& reply) {
  return static_cast<std::int32_t>(std::ranges::count(reply.fragment.processes, Role::rank, &Process::role));
}

std::string frame_of_host(Reply reply, const std::string& name, std::int32_t index, std::int32_t hosts) {
  const std::int32_t per_host = ranks_in(reply);
  const auto renumber = [&](Rank rank) { return Rank{index * per_host + raw(rank) % per_host}; };
  Capture& fragment = reply.fragment;
  for (World& world : fragment.worlds.rows) world.size = hosts * per_host;
  for (Process& process : fragment.processes) {
    if (process.rank) process.rank = renumber(*process.rank);
  }
  // No two real hosts have the same process ids, and a compressor must not be handed that gift.
  const std::int32_t pid_shift = index * 7919 % 4'000'000;
  walk<Pid>(fragment, [&](Pid& pid) { pid = Pid{raw(pid) + pid_shift}; });
  walk<Tid>(fragment, [&](Tid& tid) { tid = Tid{raw(tid) + pid_shift}; });
  for (Event& event : fragment.timeline) {
    for (const Rank rank : std::exchange(event.ranks, {})) event.ranks.insert(renumber(rank));
  }
  if (auto& identity = fragment.hosts.front().identity) {
    identity->hostname = identity->boot_id = name;
    identity->host_id = fmt::format("{:08x}", index);
    fragment.hosts.front().network->interfaces.back().addresses = {
        fmt::format("10.1.{}.{}/16", index / 256, index % 256)};
  }
  return to_frame(reply);
}

// Nor do they have the same times, so each clock is off by its own fraction of 10 ms.
Seconds clock_error_of(std::size_t host) { return std::fmod(static_cast<double>(host) * std::numbers::phi, 1) / 100; }

class Stopwatch {
 public:
  template <class Work>
  void time(Work work) {
    const Seconds start = unix_time();
    work();
    seconds_ += unix_time() - start;
  }
  Seconds seconds() const { return seconds_; }

 private:
  Seconds seconds_ = 0;
};

double peak_megabytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

void replay(std::int32_t hosts, const std::vector<Reply>& launcher, const std::vector<Reply>& waiting,
            const std::vector<Reply>& culprit, const std::string& saved) {
  Merger merger{Capture{}};
  Stopwatch merging;
  for (std::size_t sample = 0; sample < kSamples; ++sample) {
    std::vector<Host> reached;
    const auto receive = [&](const std::string& name, const std::string& frame) {
      const Seconds error = clock_error_of(reached.size());
      merging.time([&] {
        auto reply = std::get<Reply>(*std::move(FrameReader{}.feed(frame).at(0)));
        const auto [asked_at, answered_at] = std::pair{reply.received_at + error, reply.sent_at + error};
        merger.add({name, std::move(reply), asked_at, answered_at});
      });
      reached.push_back({.name = name, .answered = true});
    };
    merging.time([&] { merger.begin_sample(); });
    receive("login", to_frame(launcher[sample]));
    for (std::int32_t i = 0; i < hosts; ++i) {
      const std::string name = fmt::format("node{}", i + 1);
      receive(name, frame_of_host((i + 1 < hosts ? waiting : culprit)[sample], name, i, hosts));
    }
    merging.time([&] { merger.end_sample(std::move(reached), {}); });
  }
  const Capture& capture = merger.capture();
  Stopwatch concluding;
  Stopwatch printing;
  Stopwatch saving;
  Diagnosis diagnosis;
  std::ostringstream text;
  concluding.time([&] { diagnosis = put_in_words(diagnose(capture)); });
  printing.time([&] { export_capture(text, Format::text, capture, diagnosis); });
  fmt::print("replay of {} ranks on {} hosts, {} samples: {}\n", hosts * ranks_in(waiting.front()), hosts, kSamples,
             diagnosis.verdict.summary);
  fmt::print("  decode and merge {:.2f} s, verdict {:.2f} s, text {:.2f} s ({} bytes): {:.2f} s and {:.0f} MB\n",
             merging.seconds(), concluding.seconds(), printing.seconds(), text.str().size(),
             merging.seconds() + concluding.seconds() + printing.seconds(), peak_megabytes());
  std::ofstream nowhere{"/dev/null"};
  saving.time([&] { export_capture(nowhere, Format::json, capture, diagnosis); });
  fmt::print("  JSON {:.2f} s more, and then {:.0f} MB\n", saving.seconds(), peak_megabytes());
  Stopwatch packing;
  std::ofstream file{saved};
  packing.time([&] { export_capture(file, Format::wireup, capture, diagnosis); });
  fmt::print("  the compact form {:.2f} s more, and then {:.0f} MB\n", packing.seconds(), peak_megabytes());
}

}  // namespace
}  // namespace wireup

int main(int count, char** arguments) {
  using wireup::read_replies;
  if (count != 6) return 2;
  wireup::replay(wireup::parse_number<std::int32_t>(arguments[1]).value(), read_replies(arguments[2]),
                 read_replies(arguments[3]), read_replies(arguments[4]), arguments[5]);
}
