#include "importers/load.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/text.h"
#include "importers/log.h"
#include "importers/messages.h"
#include "importers/paste.h"
#include "importers/site_files.h"
#include "importers/text_input.h"
#include "model/capture_json.h"

namespace wireup {
namespace {

// Lines of logs start with '[' too, but never with what JSON puts after it.
bool starts_like_json(std::string_view text) {
  text = trim(text);
  const std::string_view inside = trim(text.substr(std::min<std::size_t>(text.size(), 1)));
  if (text.starts_with('{')) return inside.empty() || inside.starts_with('"') || inside.starts_with('}');
  return text.starts_with('[') && (inside.starts_with('{') || inside.starts_with('"') || inside == "]" ||
                                   inside.find_first_not_of("0123456789., ]") == std::string_view::npos);
}

bool has_capture_header(std::string_view text) {
  static const Pattern format{"\"format\" : \"wireup-trace\""};
  for (std::size_t at = 0; (at = text.find("\"format\"", at)) != std::string_view::npos; ++at) {
    if (format.match(text, at)) return true;
  }
  return false;
}

bool tells_of_a_job(std::string_view text) {
  const Capture log = read_logs(std::array{LogText{.text = text}});
  return !std::ranges::all_of(log.messages, &Message::by_parts) || !log.timeline.empty() || !log.processes.empty();
}

// A capture in a mail or a ticket: quoted, or between code fences, with prose around it.
std::string pasted_capture(std::string_view text) {
  std::string json;
  for (std::string_view line : split(text, '\n')) {
    strip_quote_marks(line);
    if (json.empty() && !starts_like_json(line.substr(std::min(line.find('{'), line.size())))) continue;
    json.append(json.empty() ? line.substr(line.find('{')) : line).append("\n");
  }
  if (const std::size_t end = json.rfind('}'); end != std::string::npos) json.resize(end + 1);
  return json;
}

// Nothing if the text is a log, whose lines may be JSON too.
std::optional<Result<Capture>> read_as_capture(std::string_view text) {
  std::optional<Result<Capture>> whole;
  if (starts_like_json(text)) whole = read_capture_json(text);
  const bool is_one_document = whole && (*whole || whole->error().code != EILSEQ);
  if (is_one_document && (*whole || trim(text).ends_with('}'))) return whole;
  if (!has_capture_header(text)) return is_one_document ? whole : std::nullopt;
  auto pasted = read_capture_json(pasted_capture(text));
  // A batch script may have printed a report as JSON before it started the job.
  if (tells_of_a_job(pasted ? text.substr(text.rfind('}')) : text)) return std::nullopt;
  return pasted || !whole ? pasted : whole;
}

// Reads a capture of any size. Until it has ended, it may yet prove to be the start of a log or a mail, so the text is
// kept while it is short: `text` then has all that was read, or else nothing.
Result<Capture> stream_capture(Input& input, std::string& text) {
  constexpr std::size_t kMostKept = std::size_t{16} << 20;
  text.reserve(kMostKept);
  bool has_kept_all = true;
  return read_capture_json([&] {
    const std::string_view piece = input.take();
    has_kept_all = has_kept_all && text.size() + piece.size() <= kMostKept;
    if (has_kept_all) {
      text.append(piece);
    } else {
      std::string{}.swap(text);
    }
    return TextPiece{piece, input.stored()};
  });
}

// Gives false if the text would then have more than `limit` bytes.
bool append_rest(Input& input, std::string& text, std::size_t limit) {
  if (input.least_size() > limit) return false;
  text.reserve(input.least_size());
  for (std::string_view piece; !(piece = input.take()).empty(); text.append(piece)) {
    if (text.size() + piece.size() > limit) return false;
  }
  return true;
}

// A capture, or the text of a log.
Result<std::variant<Capture, std::string>> read_input(const std::string& path, const std::string& name,
                                                      std::size_t room) {
  const auto opened = open_text(path, name, room);
  if (!opened) return opened.error();
  Input& input = **opened;
  std::string text;
  std::optional<Result<Capture>> capture;
  if (starts_like_json(input.peek(kHeadBytes))) capture = stream_capture(input, text);
  const bool may_be_text = !capture || (!*capture && !text.empty() && capture->error().code != EFBIG);
  if (may_be_text && append_rest(input, text, room)) {
    if (!input.failure()) capture = read_as_capture(text);
  } else if (may_be_text && !(capture && has_capture_header(std::string_view{text}.substr(0, kHeadBytes)))) {
    return error("{} takes the logs past the limit of {} of text; give only those about start-up", name,
                 format_bytes(kLargestInput));
  }
  if (const auto failure = input.failure()) return *failure;
  if (!capture) return {std::move(text)};
  if (!*capture) return error("{} {}", name, capture->error().message);
  return {*std::move(*capture)};
}

}  // namespace

Result<Capture> load_capture(std::span<const std::string> paths) {
  std::vector<std::string> texts;
  texts.reserve(paths.size());  // The logs point into them.
  std::vector<LogText> logs;
  std::size_t room = kLargestInput;
  for (const std::string& path : paths) {
    const std::string name = path == "-" ? "standard input" : printable(path);
    auto content = read_input(path, name, room);
    if (!content) return content.error();
    if (auto* capture = std::get_if<Capture>(&*content)) {
      if (paths.size() > 1) return error("{} is a capture, which is read alone; to compare it, use `diff`", name);
      refresh_messages(*capture);
      note_site_files(*capture);
      return std::move(*capture);
    }
    const std::string& text = texts.emplace_back(std::get<std::string>(std::move(*content)));
    room -= std::min(room, text.size());
    logs.push_back({.name = name, .text = text});
  }
  return read_logs(logs);
}

}  // namespace wireup
