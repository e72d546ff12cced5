#include "report/wording/plain_words.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <regex>

#include "catalogue/catalogue.h"
#include "diagnosis/facts/processes.h"
#include "report/wording/plain_values.h"

namespace wireup {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

Conclusion stalled_by(Cause cause, const Circumstances& circumstances = {}) {
  return {.state = State::stalled,
          .cause = cause,
          .claims = {{.cause = cause,
                      .phase = Phase::before_init,
                      .confidence = Confidence::high,
                      .ranks = {Rank{3}},
                      .hosts = {"n2"}}},
          .circumstances = circumstances};
}

std::vector<Circumstances> all_circumstances() {
  std::vector<Circumstances> all;
  for (const Source source : all_of<Source>()) {
    for (const bool flag : {false, true}) {
      const Circumstances job{.source = source, .is_under_slurm = flag, .has_ended = flag, .can_avoid_hosts = flag};
      all.emplace_back(job).mpi_family = MpiFamily::open_mpi;
      all.emplace_back(job).is_python = true;
      all.emplace_back(job).mpi_family = MpiFamily::pytorch;
    }
  }
  return all;
}

void expect_fit_to_read(const PlainWords& words, const Circumstances& job) {
  for (const std::string& sentence : {words.stuck, words.next}) {
    EXPECT_GT(sentence.size(), 20U);
    EXPECT_THAT(sentence, EndsWith("."));
    EXPECT_THAT(sentence, Not(ContainsRegex("[{}]|  | [,;] |,[,.;]| \\(\\)|``"))) << "a pattern has left a trace";
  }
  EXPECT_THAT(words.stuck, Not(ContainsRegex("PMI|[Ff]ence|barrier_in|proxy|daemon|HCA|hwloc|descriptor")));
  const std::string all = words.stuck + words.next + join(words.also, " ");
  if (job.source == Source::run) {
    EXPECT_THAT(all, Not(HasSubstr("wireup-trace run")));
  }
  if (job.is_python || job.mpi_family == MpiFamily::pytorch) {
    EXPECT_THAT(all, Not(HasSubstr("MPI_Init")));
  }
}

TEST(PlainWords, EveryCauseSaysWhatIsStuckWhoseProblemItIsAndWhatToDo) {
  for (const Cause cause : all_of<Cause>()) {
    SCOPED_TRACE(name_of(cause));
    EXPECT_TRUE(entry_of(cause).plain.whose);
    for (const Circumstances& job : all_circumstances()) {
      Conclusion named = stalled_by(cause, job);
      Conclusion nameless = named;
      nameless.claims = {{.cause = cause}};
      nameless.circumstances.can_avoid_hosts = false;
      for (const Conclusion& conclusion : {named, nameless}) {
        const PlainWords words = in_plain_words(conclusion);
        expect_fit_to_read(words, job);
        EXPECT_THAT(words.stuck, Not(ContainsRegex("(:|because) \\.$")));
        EXPECT_THAT(words.whose, Not(IsEmpty()));
      }
    }
  }
}

TEST(PlainWords, EveryStateWithoutACauseHasANextStep) {
  for (const State state : {State::unknown, State::starting, State::started}) {
    SCOPED_TRACE(name_of(state));
    for (const Circumstances& job : all_circumstances()) {
      const PlainWords words = in_plain_words({.state = state, .circumstances = job});
      expect_fit_to_read(words, job);
      EXPECT_THAT(words.parties, IsEmpty());
    }
  }
}

// `kinds` are those for which {its.NAME} may stand.
void expect_only_real_values(const PlainEntry& entry, std::string_view kinds) {
  const PlainValues values{{}, nullptr, {}};
  const std::regex placeholder{R"(\{([\w.]+)[:}])"};
  const std::string patterns = entry.stuck + entry.whose_words + entry.next;
  for (std::sregex_iterator match{patterns.begin(), patterns.end(), placeholder}, end; match != end; ++match) {
    const std::string name = (*match)[1];
    if (!name.starts_with("its.") || kinds.empty()) {
      EXPECT_NE(values.find(name), nullptr) << name;
      continue;
    }
    for (const std::string_view kind : words(kinds))
      EXPECT_NE(values.find(std::string{kind} + name.substr(3)), nullptr) << name << " of " << kind;
  }
  EXPECT_EQ(std::ranges::count(patterns, '['), std::ranges::count(patterns, ']')) << patterns;
}

TEST(PlainWords, ThePatternsNameOnlyValuesThatExist) {
  for (const CauseEntry& entry : cause_entries()) expect_only_real_values(entry.plain, "");
  for (const PlainCase& each : catalogue().plain_cases) expect_only_real_values(each, each.facts);
}

TEST(PlainWords, TheCasesNameOnlyConditionsThatExist) {
  const PlainValues values{{}, nullptr, {}};
  for (const PlainCase& each : catalogue().plain_cases) {
    for (const std::string_view name : words(each.causes)) EXPECT_TRUE(parse_name<Cause>(name)) << name;
    for (const std::string_view name : words(each.states)) EXPECT_TRUE(name == "probed" || parse_name<State>(name));
    for (const std::string_view name : words(each.symptoms)) EXPECT_TRUE(catalogue().symptoms.contains(name)) << name;
    for (const std::string_view name : words(each.facts)) EXPECT_NE(values.find(name), nullptr) << name;
    EXPECT_TRUE(each.needs.empty() || values.find(each.needs) != nullptr) << each.needs;
  }
}

TEST(PlainWords, TheEvidenceRefinesTheCause) {
  Conclusion late = stalled_by(Cause::rank_not_in_init);
  EXPECT_THAT(in_plain_words(late).parties, ElementsAre(Party::program));
  late.claims[0].evidence = {fact::fifo_has_no_peer("/in.fifo", "n2", false)};
  late.claims[0].help = {fact::start_fifo_peer("/in.fifo", false)};
  const PlainWords words = in_plain_words(late);
  EXPECT_THAT(words.stuck, HasSubstr("(rank 3 on n2) is waiting for /in.fifo, a named pipe"));
  EXPECT_THAT(words.parties, ElementsAre(Party::program, Party::job_script));
  EXPECT_EQ(words.next, "Start the program that feeds /in.fifo, or use a regular file.");
  EXPECT_THAT(words.also, IsEmpty());
}

TEST(PlainWords, AreNoSurerThanTheFinding) {
  Conclusion blocked = stalled_by(Cause::firewall);
  EXPECT_EQ(in_plain_words(blocked).whose, "The problem is one for the cluster's administrators.");
  blocked.claims[0].confidence = Confidence::medium;
  EXPECT_THAT(in_plain_words(blocked).stuck, StartsWith("The job is stuck at start-up, probably because "));
  EXPECT_THAT(in_plain_words(blocked).whose, StartsWith("If so, "));
}

TEST(PlainWords, AdviseLeavingAHostOutOnlyWhereThatCanBeDone) {
  EXPECT_THAT(in_plain_words(stalled_by(Cause::firewall, {.is_under_slurm = true, .can_avoid_hosts = true})).next,
              HasSubstr("`--exclude=n2`"));
  EXPECT_THAT(in_plain_words(stalled_by(Cause::firewall, {.can_avoid_hosts = true})).next,
              HasSubstr("with n2 left out of its list of hosts"));
  EXPECT_THAT(in_plain_words(stalled_by(Cause::firewall, {.is_under_slurm = true})).next, Not(HasSubstr("n2")));
}

TEST(PlainWords, NameALineOnlyIfEveryCulpritStandsThere) {
  Conclusion late = stalled_by(Cause::rank_not_in_init);
  const Stack frames{{.function = "read", .module = "libc.so.6", .file = "read.c", .line = 26},
                     {.function = "MAIN__", .module = "solver", .file = "solver.f90", .line = 12}};
  late.claims[0].evidence = {{fact::rank(Rank{3}), fact::stack({.frames = frames}), {Rank{3}}}};
  EXPECT_THAT(in_plain_words(late).next, HasSubstr("rank 3 does not get past solver.f90:12"));
  late.claims[0].ranks.insert(Rank{4});
  EXPECT_THAT(in_plain_words(late).next, Not(HasSubstr("solver.f90")));
}

}  // namespace
}  // namespace wireup
