#include "report/explanation.h"

#include <gmock/gmock.h>

#include "base/files.h"
#include "base/text.h"
#include "report/advice.h"

namespace wireup {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(Explanation, TheManualsPageIsWhatTheCatalogueSays) {
  const auto page = read_file(WIREUP_TESTS_SOURCE_DIR "/../docs/causes.md");
  ASSERT_TRUE(page);
  EXPECT_TRUE(*page == explanations_page()) << "renew it with: wireup-trace explain --page >docs/causes.md";
}

TEST(Explanation, EveryCauseHasItsOwnEntryAndAFixForAnyMpi) {
  ASSERT_EQ(cause_entries().size(), kCountOf<Cause>);
  for (const Cause cause : all_of<Cause>()) {
    SCOPED_TRACE(name_of(cause));
    EXPECT_EQ(entry_of(cause).cause, cause);
    // An entry is read from its own table, and the list from all the files.
    EXPECT_EQ(entry_of(cause).fixes.size(), cause_entries()[raw(cause)].fixes.size());
    EXPECT_FALSE(fixes_for(cause, MpiFamily::unknown, "").empty());
    EXPECT_THAT(explanation_of(name_of(cause)).value_or(""), StartsWith(name_of(cause) + ": "));
    EXPECT_THAT(explanation_index(), HasSubstr("  " + name_of(cause) + " "));
  }
}

TEST(Explanation, EveryPhaseHasItsOwnEntry) {
  ASSERT_EQ(phase_entries().size(), kCountOf<Phase>);
  for (const Phase phase : all_of<Phase>()) {
    EXPECT_EQ(entry_of(phase).phase, phase);
    EXPECT_THAT(explanation_of(name_of(phase)).value_or(""), StartsWith(name_of(phase) + ": "));
  }
}

TEST(Explanation, AFixIsInTheWordsOfTheMpiInUse) {
  const auto fixes = [](MpiFamily family, std::string_view version) {
    return fixes_for(Cause::wrong_interface, family, version);
  };
  EXPECT_THAT(fixes(MpiFamily::open_mpi, "4.1.4"), Contains(HasSubstr("oob_tcp_if_include")));
  EXPECT_THAT(fixes(MpiFamily::open_mpi, "5.0.3"), Contains(HasSubstr("prte_if_include")));
  EXPECT_THAT(fixes(MpiFamily::intel_mpi, "2021.4"), Contains(HasSubstr("I_MPI_HYDRA_IFACE")));
  EXPECT_THAT(fixes(MpiFamily::mpich, "4.0"), Not(Contains(HasSubstr("--mca"))));
}

TEST(Explanation, ANameMayBeTypedLooselyOrPastedFromAVerdict) {
  for (const auto* name : {"SHM_UNUSABLE", "shm unusable", "stalled[shm-unusable]:", "`shm-unusable`"}) {
    EXPECT_THAT(explanation_of(name).value_or(""), StartsWith("shm-unusable: ")) << name;
  }
}

TEST(Explanation, AnUnknownNameGetsThoseThatAreLikeIt) {
  EXPECT_THAT(explanation_of("shm").error().message, HasSubstr("did you mean shm-unusable?"));
  EXPECT_THAT(explanation_of("\x1b[2J").error().message, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace wireup
