#include "pmi-sniffer/wire/pmi_message.h"

#include <algorithm>

#include "pmi-sniffer/wire/decoder.h"

namespace wireup::wire {
namespace {

constexpr std::size_t kLengthDigits = 6;
constexpr auto kNone = std::string_view::npos;
constexpr PmiFrame kJunk{PmiForm::junk, 1};

// Whether the bytes start with the word, or may do so once more bytes arrive.
bool may_start_with(std::string_view bytes, std::string_view word) {
  return word.starts_with(bytes.substr(0, word.size()));
}

// An unfinished message waits for more bytes, but becomes junk at the size limit.
PmiFrame unfinished(PmiForm form, std::string_view bytes) {
  return bytes.size() < kMaxPmiMessage ? PmiFrame{form} : PmiFrame{PmiForm::junk, kMaxPmiMessage};
}

PmiFrame frame_line(std::string_view bytes) {
  const auto word_end = bytes.find_first_of(" ;\n");
  if (word_end != kNone && bytes[word_end] == ';') return kJunk;  // PMI-2, of which we missed the length prefix
  const auto end = bytes.find('\n');
  return end == kNone ? unfinished(PmiForm::line, bytes) : PmiFrame{PmiForm::line, end + 1};
}

// A block that is cut short ends where the next request starts.
PmiFrame frame_block(std::string_view bytes) {
  for (std::size_t start = 0, end = 0; (end = bytes.find('\n', start)) != kNone; start = end + 1) {
    const std::string_view line = trim(bytes.substr(start, end - start));
    if (line == "endcmd") return {PmiForm::block, end + 1};
    if (start > 0 && (line.starts_with("cmd=") || line.starts_with("mcmd="))) return {PmiForm::block, start};
  }
  return unfinished(PmiForm::block, bytes);
}

// Hydra pads the length on the left, and Slurm on the right.
PmiFrame frame_counted(std::string_view bytes) {
  const std::string_view digits = bytes.substr(0, kLengthDigits);
  const std::string_view body = bytes.substr(digits.size());
  if (digits.find_first_not_of(" 0123456789") != kNone || !may_start_with(body, "cmd=")) return kJunk;
  if (!body.starts_with("cmd=")) return {};
  const auto length = parse_number<std::size_t>(trim(digits));
  if (!length || *length < 4 || *length > kMaxPmiMessage - kLengthDigits) return kJunk;
  return {PmiForm::counted, body.size() < *length ? 0 : kLengthDigits + *length};
}

}  // namespace

PmiFrame frame_pmi(std::string_view bytes, bool at_boundary) {
  bytes = bytes.substr(0, kMaxPmiMessage);
  if (at_boundary) {
    if (bytes.starts_with("cmd=")) return frame_line(bytes);
    if (bytes.starts_with("mcmd=")) return frame_block(bytes);
    if (may_start_with(bytes, "cmd=") || may_start_with(bytes, "mcmd=")) return {};
  }
  return frame_counted(bytes);
}

PmiMessage::PmiMessage(PmiForm form, std::string_view bytes)
    : protocol_{form == PmiForm::counted ? Protocol::pmi2 : Protocol::pmi1}, size_{bytes.size()} {
  if (form == PmiForm::line) read_line(trim(bytes));
  if (form == PmiForm::block) read_block(bytes);
  if (form == PmiForm::counted) read_counted(bytes.substr(kLengthDigits));
}

void PmiMessage::read_line(std::string_view line) {
  for (const std::string_view word : words(line, " ")) {
    // PMI-1 has no quoting. An abort's message may hold spaces, but it comes last, so take the rest of the line.
    if (word.starts_with("message=")) return add_field(line.substr(word.data() - line.data()));
    add_field(word);
  }
}

void PmiMessage::read_block(std::string_view block) {
  for (const std::string_view line : words(block, "\n")) add_field(trim(line));
}

void PmiMessage::read_counted(std::string_view body) {
  std::string field;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i] != ';') {
      field += body[i];
    } else if (body.substr(i).starts_with(";;")) {
      field += body[i++];
    } else {
      add_field(std::exchange(field, {}));
    }
  }
  if (!field.empty()) add_field(field);
}

void PmiMessage::add_field(std::string_view text) { fields_.emplace_back(split_once(text, "=")); }

std::optional<std::string_view> PmiMessage::find(std::string_view names) const {
  const auto found = std::ranges::find_if(fields_, [&](const auto& field) { return matches_any(field.first, names); });
  return found == fields_.end() ? std::nullopt : std::optional<std::string_view>{found->second};
}

std::vector<std::string_view> PmiMessage::all(std::string_view names) const {
  std::vector<std::string_view> values;
  for (const auto& [name, value] : fields_) {
    if (matches_any(name, names)) values.emplace_back(value);
  }
  return values;
}

}  // namespace wireup::wire
