// What must hold of the verdict on any job, tried on the gallery's pinned captures with seeded changes.
#include <fmt/core.h>

#include <filesystem>
#include <numeric>
#include <random>
#include <regex>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "diagnosis/diagnose.h"
#include "diagnosis/staged_job.h"
#include "model/capture_json.h"
#include "model/host_list.h"
#include "model/texts.h"
#include "model/validate.h"
#include "model/walk.h"
#include "report/wording/verdict.h"

namespace wireup {
namespace {

using Random = std::mt19937;

// The TSan build is not optimised, and would need minutes for each property.
#ifdef __SANITIZE_THREAD__
constexpr unsigned kOneCaptureIn = 10;
#else
constexpr unsigned kOneCaptureIn = 1;
#endif

unsigned number_of(const std::string& name) { return std::accumulate(name.begin(), name.end(), 0U); }

struct Pinned {
  std::string name;
  Capture capture;
  Verdict verdict;
};

const std::vector<Pinned>& pinned_jobs() {
  static const auto all = [] {
    std::vector<Pinned> found;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator{WIREUP_BUILD_DIR "/tests/diagnosis/pinned"}) {
      if (!entry.is_regular_file() || number_of(entry.path().stem()) % kOneCaptureIn != 0) continue;
      Capture capture = *read_capture_json(*read_file(entry.path()));
      if (capture.source == Source::probe) continue;
      Verdict verdict = put_in_words(diagnose(capture)).verdict;
      found.push_back({(entry.path().parent_path().filename() / entry.path().stem()).string(), std::move(capture),
                       std::move(verdict)});
    }
    return found;
  }();
  return all;
}

// `change` returns false for a capture that it does not apply to. It may also change the verdict that is expected.
template <class Change, class Check>
void try_on_all(Change change, Check check) {
  constexpr unsigned kSeeds = 3;
  std::size_t tried = 0;
  for (const Pinned& job : pinned_jobs()) {
    for (unsigned seed = 0; seed < kSeeds && !job.capture.processes.empty(); ++seed) {
      SCOPED_TRACE(fmt::format("{}, seed {}", job.name, seed));
      std::seed_seq seeds{seed, number_of(job.name)};
      Random random{seeds};
      Pinned changed = job;
      if (!change(changed, random)) continue;
      ++tried;
      ASSERT_TRUE(validate(changed.capture));
      check(changed.verdict, put_in_words(diagnose(changed.capture)).verdict);
    }
  }
  EXPECT_GT(tried, 300U / kOneCaptureIn);
}

std::string blamed(const Verdict& verdict) {
  if (!verdict.cause) return "nobody";
  return fmt::format("{}: ranks {} on {}", name_of(*verdict.cause), verdict.ranks.to_string(),
                     fold_host_list(verdict.hosts));
}

void expect_same_blame(const Verdict& before, const Verdict& after) {
  EXPECT_EQ(blamed(after), blamed(before)) << after.summary;
}

template <class Range>
auto& any_of(Range& range, Random& random) {
  return range[random() % range.size()];
}

std::vector<Process*> live_ranks(Capture& capture) {
  std::vector<Process*> ranks;
  for (Process& process : capture.processes) {
    if (process.role == Role::rank && process.state().is_alive()) ranks.push_back(&process);
  }
  return ranks;
}

TEST(AnyVerdict, StaysBesideAHealthyStep) {
  const auto add_step = [](Pinned& job, Random& random) {
    Capture& capture = job.capture;
    std::vector<std::string> hosts;
    for (const Process* rank : live_ranks(capture)) hosts.push_back(rank->host);
    // A step that queues may rightly wait for one that runs, and nothing runs in a suspended job.
    if (hosts.empty() || capture.source != Source::attach || job.verdict.cause == Cause::step_blocked ||
        capture.job.suspended)
      return false;
    const WorldId world = capture.worlds.add({.name = "another step", .size = 2});
    const auto program = capture.programs.add({.name = "other", .mpi_loaded = true});
    constexpr std::array kStates{RunState::running, RunState::sleeping, RunState::uninterruptible, RunState::traced};
    for (const Rank rank : RankSet::below(2)) {
      const auto stack = capture.stacks.add(stack_of(raw(rank) == 0 ? "write@libc.so.6 save@app" : "MPI_Allreduce"));
      const Pid pid{900000 + raw(rank)};
      const ProcessState state{.run = raw(rank) == 0 ? any_of(kStates, random) : RunState::running,
                               .init = InitState::finished};
      capture.processes.push_back({.host = any_of(hosts, random),
                                   .pid = pid,
                                   .role = Role::rank,
                                   .world = world,
                                   .rank = rank,
                                   .program = program,
                                   .started = 0,
                                   .states = std::vector(capture.samples.size(), state),
                                   .threads = {{.tid = main_thread_of(pid),
                                                .stacks = std::vector(capture.samples.size(), std::optional{stack})}}});
    }
    return true;
  };
  try_on_all(add_step, expect_same_blame);
}

TEST(AnyVerdict, StaysBesideAConnectionOfTheProgramsOwn) {
  const auto dial = [](Pinned& job, Random& random) {
    const auto ranks = live_ranks(job.capture);
    if (ranks.empty()) return false;
    std::vector<std::string> peers{"203.0.113.77"};
    for (const Host& host : job.capture.hosts) {
      const bool runs_ranks = std::ranges::count(ranks, host.name, &Process::host) > 0;
      if (runs_ranks && host.network && !host.network->interfaces.back().addresses.empty())
        peers.emplace_back(split_once(host.network->interfaces.back().addresses.front(), "/").first);
    }
    any_of(ranks, random)
        ->sockets.push_back({.fd = 900,
                             .state = SocketState::syn_sent,
                             .peer = {any_of(peers, random), 8086},
                             .retransmits = static_cast<std::uint32_t>(random() % 7)});
    return true;
  };
  try_on_all(dial, expect_same_blame);
}

TEST(AnyVerdict, StaysBesideAHarmlessHazard) {
  const auto add_hazard = [](Pinned& job, Random& random) {
    Host& host = any_of(job.capture.hosts, random);
    if (!host.shared_memory) return false;
    switch (random() % 3) {
      case 0:
        host.silent_mounts.push_back({.path = "/archive", .type = "nfs4", .problem = std::string{kNoAnswer}});
        break;
      case 1: host.shared_memory->tmpdir.type = "lustre"; break;
      default:
        if (host.shared_memory->dev_shm.free > 60 << 20) host.shared_memory->dev_shm.free = 60 << 20;
    }
    return true;
  };
  try_on_all(add_hazard, expect_same_blame);
}

TEST(AnyVerdict, StaysBesideASilentHostThatTheJobDoesNotUse) {
  const auto add_host = [](Pinned& job, Random& random) {
    // While a rank is missing, it may be on that host.
    const Analysis analysis{job.capture};
    const auto is_whole = [](const WorldView& world) { return world.unseen.empty(); };
    if (analysis.worlds().empty() || !std::ranges::all_of(analysis.worlds(), is_whole)) return false;
    auto& hosts = job.capture.hosts;
    hosts.insert(random() % 2 == 0 ? hosts.begin() : hosts.end(),
                 {.name = "spare", .answered = false, .routes = {{.via = "ssh", .outcome = RouteOutcome::timed_out}}});
    job.capture.gaps.push_back({GapKind::host_unreachable, "spare", "no answer"});
    return true;
  };
  try_on_all(add_host, expect_same_blame);
}

TEST(AnyVerdict, RestsOnTheEvidenceAndNotOnTheCommandThatGatheredIt) {
  const auto relabel = [](Pinned& job, Random& random) {
    constexpr std::array kSources{Source::attach, Source::run, Source::log};
    job.capture.source = any_of(kSources, random);
    return true;
  };
  try_on_all(relabel, [](const Verdict& before, const Verdict& after) { EXPECT_EQ(gist(after), gist(before)); });
}

TEST(AnyVerdict, FollowsRenamedHosts) {
  const auto rename = [](Pinned& job, Random& random) {
    if (job.capture.find_host("localhost") != nullptr) return false;  // That name has a meaning.
    std::vector<std::string> names;
    std::ranges::transform(job.capture.hosts, std::back_inserter(names), &Host::name);
    std::ranges::shuffle(names, random);
    std::map<std::string, std::string> renamed;
    for (std::size_t i = 0; i < names.size(); ++i) renamed[job.capture.hosts[i].name] = names[i];
    const auto change = [&](std::string& text) { text = renamed.contains(text) ? renamed[text] : text; };
    walk<std::string>(job.capture, change);
    std::ranges::for_each(job.verdict.hosts, change);
    std::ranges::sort(job.capture.hosts, host_order, &Host::name);
    return true;
  };
  try_on_all(rename, expect_same_blame);
}

TEST(AnyVerdict, FollowsRenumberedRanks) {
  const auto renumber = [](Pinned& job, Random& random) {
    // Keys and values hold ranks' numbers too.
    const auto has_key = [](const Event& event) { return !event.key.empty(); };
    const auto& worlds = job.capture.worlds.rows;
    if (worlds.size() != 1 || !worlds.front().size || std::ranges::any_of(job.capture.timeline, has_key)) return false;
    std::vector<Rank> numbers;
    for (const Rank rank : RankSet::below(*worlds.front().size)) numbers.push_back(rank);
    std::ranges::shuffle(numbers, random);
    const auto change = [&](Rank& rank) {
      if (raw(rank) >= 0 && std::cmp_less(raw(rank), numbers.size())) rank = numbers[raw(rank)];
    };
    const auto change_all = [&](RankSet& ranks) {
      std::vector<Rank> changed;
      for (const Rank rank : ranks) change(changed.emplace_back(rank));
      ranks = RankSet::of(std::move(changed));
    };
    // A PyTorch worker has also been told its number.
    std::set<Id<LaunchPart>> of_ranks;
    for (const Process* rank : live_ranks(job.capture)) {
      if (rank->launch) of_ranks.insert(*rank->launch);
    }
    for (const Id<LaunchPart> part : of_ranks) {
      auto& told = job.capture.launch_parts.rows[part.index].rendezvous;
      if (told && told->number && std::cmp_less(*told->number, numbers.size()))
        told->number = raw(numbers[*told->number]);
    }
    walk<Rank>(job.capture, change);
    walk<RankSet>(job.capture, change_all);
    change_all(job.verdict.ranks);
    return true;
  };
  try_on_all(renumber, expect_same_blame);
}

void remove_evidence(Capture& capture, Random& random) {
  switch (random() % 5) {
    case 0:  // A failed call is kept: it is evidence against a rank's end being the whole cause.
      std::erase_if(capture.messages, [](const Message& message) { return message.symptom != symptom::kCallFailed; });
      break;
    case 1: capture.timeline.clear(); break;
    case 2: walk<Thread>(capture, [](Thread& thread) { std::ranges::fill(thread.stacks, std::nullopt); }); break;
    case 3: walk<ProcessState>(capture, [](ProcessState& state) { state.init = InitState::unknown; }); break;
    default:
      for (Host& host : capture.hosts)
        host = {.name = host.name, .answered = host.answered, .aliases = host.aliases, .routes = host.routes};
  }
}

// A cause may give way to its effect, which is as sure as it was before.
TEST(AnyVerdict, IsNoSurerWithLessEvidence) {
  const auto remove = [](Pinned& job, Random& random) {
    remove_evidence(job.capture, random);
    return true;
  };
  try_on_all(remove, [](const Verdict& before, const Verdict& after) {
    // A rank that is stopped stays so, where nothing is left to show that start-up was over.
    const bool was_known = before.cause || (before.after_start && before.after_start->cause == after.cause);
    EXPECT_TRUE(was_known || !after.cause || after.confidence != Confidence::high) << after.summary;
    if (before.cause && after.cause == before.cause) {
      EXPECT_LE(after.confidence, before.confidence) << after.summary;
    }
  });
}

std::optional<std::size_t> count_in(const std::string& headline, const char* pattern) {
  std::smatch match;
  return std::regex_search(headline, match, std::regex{pattern}) ? parse_number<std::size_t>(match.str(1))
                                                                 : std::nullopt;
}

void check_counts(const Pinned& job) {
  const Diagnosis diagnosis = put_in_words(diagnose(job.capture));
  const Verdict& verdict = job.verdict;
  std::size_t ranks = 0;
  std::size_t running = 0;
  std::size_t could_wait = 0;
  for (std::size_t i = 0; i < job.capture.processes.size(); ++i) {
    const Process& process = job.capture.processes[i];
    if (process.role != Role::rank) continue;
    const bool is_culprit = process.world == verdict.world && process.rank && verdict.ranks.contains(*process.rank);
    ++ranks;
    running += diagnosis.phases[i] == Phase::running || has_ended(process) ? 1 : 0;
    could_wait += !is_culprit && !has_ended(process) && diagnosis.phases[i] != Phase::running ? 1 : 0;
    if (!is_culprit) continue;
    EXPECT_THAT(verdict.hosts, testing::Contains(process.host));
    if (contains(verdict.summary, "not called MPI_Init")) {
      EXPECT_EQ(diagnosis.phases[i], Phase::before_init);
    }
    if (contains(verdict.summary, "ended before")) {
      EXPECT_TRUE(has_ended(process));
    }
  }
  EXPECT_LE(count_in(verdict.summary, R"((\d+) ranks? waits? for)").value_or(0), could_wait);
  if (const auto count = count_in(verdict.summary, R"(all (\d+) ranks are past)")) {
    EXPECT_EQ(std::pair(*count, *count), std::pair(ranks, running));
  }
}

TEST(AnyVerdict, HasAHeadlineThatAgreesWithTheCapture) {
  ASSERT_GT(pinned_jobs().size(), 300U / kOneCaptureIn);
  for (const Pinned& job : pinned_jobs()) {
    SCOPED_TRACE(job.name + ": " + job.verdict.summary);
    check_counts(job);
  }
}

TEST(ManySteps, EachGetsAFewLinesOfItsOwn) {
  constexpr int kSteps = 1000;
  StagedJob job{kSteps, 2};
  job.capture.worlds.rows.assign(kSteps, {.size = 2});
  for (Process& process : job.capture.processes) {
    if (!process.rank) continue;
    process.world = WorldId{static_cast<std::uint32_t>(raw(*process.rank) / 2)};
    process.rank = Rank{raw(*process.rank) % 2};
    if (process.rank == Rank{1}) job.put(process, "sleep@libc.so.6");
  }
  const Verdict verdict = job.verdict();
  ASSERT_EQ(verdict.findings.size(), kSteps);
  for (const Finding& finding : verdict.findings) {
    EXPECT_THAT(finding.summary, testing::EndsWith("; 1 rank waits for it"));
    EXPECT_LT(finding.evidence.size(), 5U);
  }
}

TEST(AnyVerdict, HasALeadThatFitsItsJob) {
  const std::regex untidy{R"(\{[a-z_.]+[:}]|  | [,;] |,[,.;]|\(\)|``)"};
  for (const Pinned& job : pinned_jobs()) {
    SCOPED_TRACE(job.name);
    const PlainWords& words = job.verdict.plain_words;
    const std::string advice = words.next + " " + join(words.also, " ");
    EXPECT_FALSE(words.stuck.empty() || words.next.empty());
    EXPECT_FALSE(job.verdict.cause && words.whose.empty());
    EXPECT_FALSE(std::regex_search(words.stuck + " " + words.next, untidy)) << words.stuck << words.next;
    EXPECT_FALSE(job.capture.source == Source::run && contains(advice, "wireup-trace run")) << advice;
    EXPECT_FALSE(job.capture.job.mpi_family == MpiFamily::pytorch && contains(advice, "MPI_Init")) << advice;
  }
}

}  // namespace
}  // namespace wireup
