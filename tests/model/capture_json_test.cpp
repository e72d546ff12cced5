#include "model/capture_json.h"

#include <gmock/gmock.h>

#include <sstream>

namespace wireup {
namespace {

using testing::HasSubstr;

Capture small_capture() {
  Capture capture{.started_at = 1772442847, .samples = {{.time = 353.1}}};
  const WorldId world = capture.worlds.add({.name = "kvs_7310_0", .size = 4});
  const auto stack = capture.stacks.add({{.function = "open", .module = "libc.so.6"}});
  capture.processes.push_back({.host = "node\"05\x1b",
                               .pid = Pid{4182},
                               .role = Role::rank,
                               .world = world,
                               .rank = Rank{3},
                               .states = {{.run = RunState::sleeping}},
                               .threads = {{.tid = Tid{4182}, .stacks = {stack}}}});
  capture.timeline.push_back(
      {.world = world, .ranks = RankSet::below(3), .operation = Operation::barrier, .answered = false});
  return capture;
}

std::string saved(const Capture& capture) {
  std::ostringstream out;
  write_capture_json(out, capture, {.phases = {Phase::before_init}});
  return out.str();
}

std::string compact(const Capture& capture) {
  std::ostringstream out;
  write_compact_capture(out, capture, {.phases = {Phase::before_init}});
  return out.str();
}

std::string replaced(std::string text, std::string_view old_part, std::string_view new_part) {
  return text.replace(text.find(old_part), old_part.size(), new_part);
}

TEST(CaptureJson, LoadsWhatItSaved) {
  const std::string text = saved(small_capture());
  EXPECT_THAT(text, HasSubstr(R"("started_at": "2026-03-02T09:14:07Z")"));
  EXPECT_THAT(text, HasSubstr(R"("phase":"before-init")"));
  const auto loaded = read_capture_json(text);
  ASSERT_TRUE(loaded) << loaded.error().message;
  EXPECT_EQ(loaded->timeline, small_capture().timeline);
  EXPECT_EQ(saved(*loaded), text);
}

TEST(CaptureJson, KeepsRanksAsRangesInTheCompactForm) {
  Capture capture = small_capture();
  capture.timeline.front().ranks = *RankSet::parse("0-999,1001");
  const std::string text = compact(capture);
  EXPECT_THAT(text, HasSubstr(R"({"world":0,"ranks":[[0,999],1001],"operation":"barrier","answered":false,)"));
  const auto loaded = read_capture_json(text);
  ASSERT_TRUE(loaded) << loaded.error().message;
  EXPECT_EQ(saved(*loaded), saved(capture));
}

TEST(CaptureJson, TellsEmptyFromNotKnownInTheCompactForm) {
  Capture capture = small_capture();
  capture.waits.rows = {{.holders = std::vector<Pid>{}, .timed = false}, {}};
  capture.programs.add({.command = {"", "a"}, .environment = {{"EMPTY", ""}}, .torch_version = "2"});
  const auto loaded = read_capture_json(compact(capture));
  ASSERT_TRUE(loaded) << loaded.error().message;
  EXPECT_EQ(loaded->waits.rows, capture.waits.rows);
  EXPECT_EQ(loaded->programs.rows, capture.programs.rows);
}

TEST(CaptureJson, ReadsTheSameWhereverTheStreamIsCut) {
  const std::string text = saved(small_capture());
  std::size_t given = 0;
  const auto loaded = read_capture_json([&] {
    const std::string_view byte = std::string_view{text}.substr(given, 1);
    return TextPiece{byte, given += byte.size()};
  });
  ASSERT_TRUE(loaded) << loaded.error().message;
  EXPECT_EQ(saved(*loaded), text);
}

TEST(CaptureJson, SaysThatEveryPrefixIsCutShort) {
  const std::string text = compact(small_capture());
  for (std::size_t size = 0; size < text.rfind('}'); ++size)
    ASSERT_THAT(read_capture_json(text.substr(0, size)).error().message, HasSubstr("is cut short")) << size;
}

TEST(CaptureJson, RefusesRangesThatAreNone) {
  for (const char* ranks : {"[[2,1]]", "[[1]]", "[[]]", "[[0,1,2]]", "[[0,16777216]]", "[-1]", "[null]", "[[[0,1]]]",
                            "[\"0-2\"]", "[{}]", "7"}) {
    const auto loaded = read_capture_json(replaced(compact(small_capture()), "[[0,2]]", ranks));
    ASSERT_FALSE(loaded) << ranks;
    EXPECT_THAT(loaded.error().message, HasSubstr("is damaged: .timeline[].ranks")) << ranks;
  }
}

TEST(CaptureJson, TakesTheStartInAnyZone) {
  for (const char* time : {"02T14:44:07+05:30", "02T04:14:07.25-0500", "02 09:14:07"}) {
    const auto loaded = read_capture_json(replaced(saved(small_capture()), "02T09:14:07Z", time));
    ASSERT_TRUE(loaded) << time;
    EXPECT_EQ(loaded->started_at, small_capture().started_at) << time;
  }
}

TEST(CaptureJson, IgnoresFieldsAndNamesOfALaterRelease) {
  const auto loaded =
      read_capture_json(replaced(saved(small_capture()), R"("operation":"barrier")", R"("new":[1],"operation":"new")"));
  ASSERT_TRUE(loaded);
  EXPECT_EQ(loaded->timeline.front().operation, Operation::other);
}

TEST(CaptureJson, NamesWhatIsWrongWithAFile) {
  const std::string text = saved(small_capture());
  const auto problem = [](const std::string& file) { return read_capture_json(file).error().message; };
  EXPECT_THAT(problem(text.substr(0, text.size() / 2)), HasSubstr("is cut short"));
  EXPECT_THAT(problem(R"({"processes": [{"pid": "x"}]})"), HasSubstr("not a capture"));
  EXPECT_THAT(problem(replaced(text, R"("version": 1)", R"("version": 2)")), HasSubstr("format version 2"));
  EXPECT_THAT(problem(replaced(text, R"("pid":4182)", R"("pid":"x")")), HasSubstr(".processes[].pid is not a whole"));
  EXPECT_THAT(problem(replaced(text, R"("stacks":[0])", R"("stacks":[9])")), HasSubstr("a stack that is not in it"));
  EXPECT_THAT(problem(std::string(100000, '[')), HasSubstr("nested deeper"));
}

}  // namespace
}  // namespace wireup
