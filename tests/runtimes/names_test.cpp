#include <gmock/gmock.h>

#include "runtimes/runtime.h"

namespace wireup {
namespace {

TEST(Names, ALibraryThatFitsSeveralKindsIsOfTheMostTelling) {
  EXPECT_EQ(kind_of_library("mca_pmix_ext3x.so"), LibraryKind::pmi);
  EXPECT_EQ(kind_of_library("libslurm_pmi.so"), LibraryKind::pmi);
  EXPECT_EQ(kind_of_library("mca_btl_tcp.so"), LibraryKind::runtime);
  EXPECT_EQ(kind_of_library("libmpfr.so.6"), LibraryKind::other);
}

TEST(Names, BindingsAreNotTheCoreOfAnMpi) {
  for (const char* name : {"libmpi.so.40", "libmpich.so.12", "libmpi_cray.so.12", "libopen_mpi.so.0"})
    EXPECT_TRUE(is_core_of_mpi(name)) << name;
  for (const char* name : {"libmpi_mpifh.so.40", "libmpichfort.so.12", "libmpi_gtl_cuda.so.0", "libpmix.so.2"})
    EXPECT_FALSE(is_core_of_mpi(name)) << name;
}

TEST(Names, AProgramsOwnRoutineIsNoMpiCall) {
  EXPECT_EQ(call_of_function("mpi_setup_", true), Call::none);
  EXPECT_EQ(call_of_function("mpi_allreduce_f08_", true), Call::other);
  EXPECT_EQ(call_of_function("PMPI_Comm_create_from_group", true), Call::start_up);
  EXPECT_EQ(call_of_function("MPI_Type_commit", false), Call::other);
}

TEST(Names, EveryKindOfServerSaysHowItNumbersItsRanks) {
  for (const LauncherKind kind : all_of<LauncherKind>()) {
    std::ptrdiff_t rows = 0;
    for (const runtimes::Runtime& runtime : runtimes::all())
      rows += std::ranges::count(runtime.variables, kind, &runtimes::RankVariables::server);
    EXPECT_EQ(rows, 1) << name_of(kind);
  }
}

}  // namespace
}  // namespace wireup
