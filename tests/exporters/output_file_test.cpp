#include "exporters/output_file.h"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "base/files.h"
#include "exporters/export.h"
#include "support/scratch_directory.h"

namespace wireup {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Result<> write(OutputFile& file, const std::string& text) {
  return file.write([&](std::ostream& out) { out << text; });
}

TEST(OutputFile, ReplacesAFileOnlyWhenWrittenAndKeepsItPrivate) {
  const test::ScratchDirectory scratch;
  const std::string path = scratch.write("a.txt", "old");
  auto file = *OutputFile::open(path);
  EXPECT_EQ(*read_file(path), "old");
  ASSERT_TRUE(write(file, "first"));
  ASSERT_TRUE(write(file, std::string(200'000, 'x')));
  EXPECT_EQ(read_file(path)->size(), 200'000U);
  EXPECT_THAT(*list_directory(scratch.path()), ElementsAre("a.txt"));
  struct stat status{};
  ASSERT_EQ(::stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
}

TEST(OutputFile, RefusesAPathThatCannotBeWritten) {
  const test::ScratchDirectory scratch;
  EXPECT_THAT(OutputFile::open(scratch.path("no/a.txt")).error().message, HasSubstr("no/a.txt: No such file"));
  EXPECT_EQ(OutputFile::open(scratch.path()).error().code, EISDIR);
}

TEST(OutputFile, KeepsTheOldFileWhenTheNewOneDoesNotFit) {
  const test::ScratchDirectory scratch;
  auto file = *OutputFile::open(scratch.write("a.txt", "old"));
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{.rlim_cur = 1000, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &small), 0);
  const Result<> written = write(file, std::string(200'000, 'x'));
  ::setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(written.error().code, EFBIG);
  EXPECT_EQ(*read_file(file.path()), "old");
  EXPECT_THAT(*list_directory(scratch.path()), ElementsAre("a.txt"));
}

TEST(OutputFile, WritesThroughALink) {
  const test::ScratchDirectory scratch;
  ASSERT_EQ(::symlink("target", scratch.path("a.txt").c_str()), 0);
  auto file = *OutputFile::open(scratch.path("a.txt"));
  ASSERT_TRUE(write(file, "new"));
  EXPECT_EQ(*read_file(scratch.path("target")), "new");
}

TEST(OutputFile, DoesNotWaitForAPipeThatNobodyReads) {
  const test::ScratchDirectory scratch;
  ASSERT_EQ(::mkfifo(scratch.path("a.txt").c_str(), 0600), 0);
  auto file = *OutputFile::open(scratch.path("a.txt"));
  EXPECT_EQ(write(file, "new").error().code, ENXIO);
}

TEST(Format, FollowsFromTheEndOfAName) {
  const auto described = [](std::string_view path) -> std::string {
    const auto file = format_of_path(path);
    if (!file) return "none";
    return fmt::format("{}{} by {}", name_of(file->format), file->adds_zstd ? " in zstd" : "",
                       path.substr(path.size() - file->ending_size));
  };
  EXPECT_EQ(described("a.perfetto.json"), "perfetto by .perfetto.json");
  EXPECT_EQ(described("a.md/B.JSON"), "json by .JSON");
  EXPECT_EQ(described("a.wireup"), "wireup by .wireup");
  EXPECT_EQ(described("a.wireup.zst"), "wireup by .wireup.zst");
  EXPECT_EQ(described("a.1.zst"), "wireup by .zst");
  EXPECT_EQ(described("a.json.zst"), "json in zstd by .json.zst");
  EXPECT_EQ(described("a.perfetto.json.zst"), "perfetto in zstd by .perfetto.json.zst");
  EXPECT_EQ(described("json"), "none");
}

}  // namespace
}  // namespace wireup
