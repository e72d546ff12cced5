#include "fuzz/fuzz.h"
#include "fuzz/report.h"
#include "model/capture_json.h"
#include "model/walk.h"

using namespace wireup;

namespace {

// The capture with no verdict, or else why it was refused.
std::string written(const Result<Capture>& capture, decltype(write_capture_json) write = write_compact_capture) {
  if (!capture) return capture.error().message;
  std::ostringstream out;
  write(out, *capture, {.phases = std::vector<std::optional<Phase>>(capture->processes.size())});
  return std::move(out).str();
}

Result<Capture> read_in_pieces(std::string_view text) {
  const std::size_t size = text.size();
  return read_capture_json([&] {
    const std::string_view piece = text.substr(0, 1 + (size % 7));
    text.remove_prefix(piece.size());
    return TextPiece{piece, size};
  });
}

}  // namespace

WIREUP_FUZZ(input) {
  const auto capture = read_capture_json(input);
  fuzz::require(capture || !capture.error().message.empty(), "a refusal has a reason");
  if (capture.error().code == EFBIG) return;
  fuzz::require(written(read_in_pieces(input)) == written(capture), "any split of the stream gives the same");
  if (!capture) return;
  // A few digits can make a range whose expansion takes longer than the whole search.
  std::size_t ranks = 0;
  walk<RankSet>(*capture, [&](const RankSet& set) { ranks += set.size(); });
  if (ranks > 10'000) return;
  const auto reopened = read_capture_json(written(capture));
  fuzz::require(static_cast<bool>(reopened), "what was saved opens again");
  fuzz::require(written(reopened, write_capture_json) ==
                    written(read_capture_json(written(capture, write_capture_json)), write_capture_json),
                "both forms hold the same");
  fuzz::conclude_and_show(*capture);
}
