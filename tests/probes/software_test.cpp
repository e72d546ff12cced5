// The seven real MPIs are told apart in test_probes.py; here are the cases that they do not offer.
#include "probes/software.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "model/environment.h"
#include "support/scratch_directory.h"

namespace wireup {
namespace {

using testing::ElementsAre;

const Pid kThisProcess{::getpid()};

TEST(SoftwareProbe, DoesNotTakeItsOwnProgramForAnMpi) {
  Program program;
  SoftwareProbe{}.describe(kThisProcess, *proc::read_mappings(kThisProcess), program);
  EXPECT_EQ(program.mpi_loaded, false);
  EXPECT_EQ(program.mpi_family, MpiFamily::unknown);
}

TEST(SoftwareProbe, ReadsAFileOnceAndNeverTheSuccessorOfADeletedOne) {
  const test::ScratchDirectory scratch;
  const std::string pmix = scratch.write("libpmix.so.2", "not ELF");
  const std::string ucp = scratch.write("libucp.so.0", "a later build");
  const std::string maths = scratch.write("libm.so.6", "");
  const proc::Mappings mappings = {{.executable = true, .inode = 1, .path = pmix},
                                   {.executable = true, .deleted = true, .inode = 2, .path = ucp},
                                   {.executable = true, .inode = 3, .path = maths}};
  SoftwareProbe probe;
  Program first;
  probe.describe(kThisProcess, mappings, first);
  EXPECT_EQ(first.mpi_loaded, true);
  EXPECT_THAT(first.libraries, ElementsAre(Library{pmix, "7 bytes"}, Library{ucp, ""}));

  scratch.write("libpmix.so.2", "something longer");
  Program second;
  probe.describe(kThisProcess, mappings, second);
  EXPECT_EQ(second, first);
}

TEST(Libraries, AreToldByNameWhateverTheirVersion) {
  EXPECT_EQ(kind_of_library("libmpi_gnu_123.so.12.0.0"), LibraryKind::mpi);
  EXPECT_EQ(kind_of_library("mca_pmix_ext3x.so"), LibraryKind::pmi);
  EXPECT_EQ(kind_of_library("libverbs-1.12-fi.so"), LibraryKind::fabric);
  EXPECT_EQ(kind_of_library("hwloc_gl.so"), LibraryKind::topology);
  EXPECT_EQ(kind_of_library("mca_btl_tcp.so"), LibraryKind::runtime);
  EXPECT_EQ(kind_of_library("libmpfr.so.6"), LibraryKind::other);
}

TEST(KeptVariables, HoldNoKeysAndNothingThatDiffersBetweenRanks) {
  EXPECT_TRUE(is_kept_variable("UCX_TLS"));
  for (const auto* name : {"OMPI_MCA_orte_precondition_transports", "SLURM_JWT", "PMIX_SERVER_URI4",
                           "PMI_SHARED_SECRET", "PMI_RANK", "PMI_FD", "SLURM_PROCID", "UCX_"}) {
    EXPECT_FALSE(is_kept_variable(name)) << name;
  }
}

}  // namespace
}  // namespace wireup
