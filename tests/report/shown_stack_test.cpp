#include "report/shown_stack.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "report/wording/stacks.h"

namespace wireup {
namespace {

// "function@module", innermost first.
Stack native_frames(std::string_view names) {
  Stack stack;
  for (const std::string_view name : words(names)) {
    const auto [function, module] = split_once(name, "@");
    stack.push_back({.function = std::string{function}, .module = std::string{module}});
  }
  return stack;
}

PythonFrame own_frame(std::string function, int line, bool entry = false) {
  return {std::move(function), "/home/ada/run.py", line, false, entry};
}

PythonFrame library_frame(std::string function, std::string file = "/usr/lib/python3.11/lib.py") {
  return {std::move(function), std::move(file), 1, true};
}

std::string interleaved(std::string_view native, const PythonStack& python) {
  std::vector<std::string> names;
  for (const ShownFrame& frame : interleave(native_frames(native), python)) names.push_back(frame.function);
  return join(names, " ");
}

TEST(ShownStack, EachCallOfTheInterpreterBecomesItsPythonFrames) {
  constexpr std::string_view kNative =
      "read@libc.so.6 @python3.11 _PyEval_EvalFrameDefault.cold@python3.11 solve@libsolver.so "
      "_PyEval_EvalFrameDefault@python3.11 Py_BytesMain@python3.11 __libc_start_main@libc.so.6 _start@python3.11";
  EXPECT_EQ(interleaved(kNative, {own_frame("load", 1), own_frame("callback", 2, true), own_frame("main", 3, true)}),
            "read load callback solve main");
  EXPECT_EQ(interleave(native_frames(kNative), {}).size(), 8);
}

TEST(ShownStack, PythonsFramesAreWholeWhereTheNativeOnesAreCutShort) {
  EXPECT_EQ(interleaved("read@libc.so.6", {own_frame("load", 1, true), own_frame("main", 2, true)}), "read load main");
  EXPECT_EQ(interleaved("", {own_frame("main", 2, true)}), "main");
}

TEST(ShownStack, AProgramThatHasPythonLinkedInKeepsItsOwnFrames) {
  EXPECT_EQ(interleaved("_PyEval_EvalFrameDefault@app PyRun_SimpleString@app configure@app main@app",
                        {own_frame("setup", 1, true)}),
            "setup configure main");
}

TEST(ShownStack, TheImportMachineryShowsOnlyWhereAnImportIsAt) {
  const std::string frozen = "<frozen importlib._bootstrap_external>";
  EXPECT_EQ(interleaved("", {library_frame("get_data", frozen), library_frame("get_code", frozen), own_frame("m", 1)}),
            "get_data m");
}

TEST(ShownStack, AShortenedStackLeadsWithTheScriptAndNeverHidesIt) {
  fact::CallStack stack{
      .frames = native_frames("recv@libc.so.6 wait@libx.so a@libx.so b@libx.so"),
      .python_frames = {library_frame("inner"), library_frame("connect"), own_frame("train", 9), library_frame("wrap"),
                        library_frame("run"), own_frame("main", 20), library_frame("c"), library_frame("d")}};
  EXPECT_EQ(
      describe_stack(stack),
      "run.py:9: recv < wait < ... < inner (lib.py:1) < connect (lib.py:1) < train < ... < main (run.py:20) < ...");
  stack = {.python_frames = {own_frame("train", 9), library_frame("<module>", "/x/site-packages/torch/__init__.py")}};
  EXPECT_EQ(describe_stack(stack), "train (run.py:9) < <module> (torch/__init__.py:1)");
}

TEST(ShownStack, AShortenedStackKeepsTheMpiCallAndTheUsersOwnLine) {
  fact::CallStack stack{
      .frames = native_frames("poll@libc.so.6 a@libmpi.so.12 b@libmpi.so.12 c@libmpi.so.12 PMPI_Init@libmpi.so.12 "
                              "mpi_init_@libmpi_mpifh.so.40 setup@app d@app e@app MAIN__@app main@app")};
  for (const std::size_t place : {1, 6}) {
    stack.frames[place].file = place == 1 ? "progress.c" : "setup.f90";
    stack.frames[place].line = 7;
  }
  EXPECT_EQ(describe_stack(stack), "poll < a < b < ... < mpi_init_ < setup (setup.f90:7) < ... < MAIN__ < main");
  EXPECT_EQ(own_line_of(stack), "setup.f90:7");
}

TEST(ShownStack, AnOffsetInLibcNeverLeads) {
  fact::CallStack stack{.frames = native_frames("@libc.so.6 @libc.so.6 main@app")};
  stack.frames[0].offset = 0x9a5ae;
  EXPECT_EQ(describe_stack(stack), "(C library) < main");
  stack.wait.syscall = "futex";
  EXPECT_EQ(describe_stack(stack), "futex < main");
}

}  // namespace
}  // namespace wireup
