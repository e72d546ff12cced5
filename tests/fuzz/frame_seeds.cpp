// Writes the seeds of frames_fuzz. Packed messages have no field names, so saved ones would stop decoding at the next
// change to the model, and the target would then try nothing but refusals.
//
//   frame_seeds FOLDER CAPTURE...
#include <filesystem>
#include <fstream>

#include "base/files.h"
#include "fuzz/fuzz.h"
#include "model/capture_json.h"
#include "protocol/framing.h"
#include "protocol/packed.h"

using namespace wireup;

namespace {

// As if one agent had seen the whole job, once.
Reply reply_with(Capture capture) {
  capture.hosts.resize(1);
  capture.samples.resize(1);
  for (Process& process : capture.processes) {
    process.states.resize(1);
    for (Thread& thread : process.threads) {
      thread.stacks.resize(1);
      thread.python_stacks.clear();
    }
  }
  return {.fragment = std::move(capture)};
}

template <class Content>
void write_seed(const std::filesystem::path& file, const Content& content) {
  const auto decoded = FrameReader{}.feed(to_frame(content));
  fuzz::require(decoded.size() == 1 && decoded.front(), "a seed is a sound message");
  Packer packer;
  packer.put(content);
  fuzz::require(static_cast<bool>(std::ofstream{file} << packer.bytes() << std::flush), "a seed can be written");
}

}  // namespace

int main(int count, char** arguments) {
  fuzz::require(count > 2, "the call is frame_seeds FOLDER CAPTURE...");
  const std::filesystem::path folder{arguments[1]};
  std::filesystem::create_directories(folder);
  const Greeting greeting{.build = own_build(), .machine = "boot pid:[1] node1"};
  write_seed(folder / "greeting", greeting);
  std::ofstream{folder / "framed"} << "a login script's words\n" << to_frame(greeting);
  write_seed(folder / "request", Request{.kind = RequestKind::sample, .names = {"node1"}});
  for (const std::filesystem::path file : std::span{arguments + 2, arguments + count}) {
    auto capture = read_capture_json(read_file(file).value_or(""));
    fuzz::require(static_cast<bool>(capture), "every capture opens");
    write_seed(folder / file.filename(), reply_with(std::move(*capture)));
  }
}
