#include "importers/pattern_finder.h"

#include "importers/pattern_syntax.h"

namespace wireup {
namespace {

constexpr std::size_t kKeyLength = 4;

constexpr std::uint32_t shifted_in(std::uint32_t key, char c) {
  return key << 8 | static_cast<unsigned char>(lower(c));
}
constexpr std::size_t hash_of(std::uint32_t key) { return key * 0x9e3779b1U >> 16; }

Result<FindableForm> findable_form(std::size_t row, std::string_view form) {
  const auto pieces = pieces_of(form);
  if (!pieces) return pieces.error();
  const FieldRow& first = pieces->front().field;
  const bool leads = form.starts_with('{') && (first.kind == FieldKind::host || first.name == "subject");
  const std::string_view rest = leads ? split_once(form, "}").second : form;
  Opening opening{rest};
  if (opening.text().size() < kKeyLength)
    return error(
        "it must begin with {} characters of plain text, or with {{host}}, {{peer}} or {{subject}} and then {}",
        kKeyLength, kKeyLength);
  return FindableForm{row, std::move(opening), Pattern{rest.substr(rest.find_first_not_of(' '))},
                      leads ? first.kept_in : nullptr, rest.starts_with(' ')};
}

// A field at the start of a pattern is read backwards from the literal text that follows it.
void take_leading_field(const FindableForm& form, std::string_view text, Match& match) {
  const auto belongs = [&](char c) { return form.leading_field == &Match::subject ? !is_space(c) : is_in_host(c); };
  const std::size_t at = match.begin;
  const std::size_t end = at - (form.has_leading_space && at > 0 && is_space(text[at - 1]) ? 1 : 0);
  match.begin = end;
  while (match.begin > 0 && end - match.begin < kLongestField && belongs(text[match.begin - 1])) --match.begin;
  match.*form.leading_field = text.substr(match.begin, end - match.begin);
}

}  // namespace

Result<> check_findable_pattern(std::string_view source) {
  if (auto checked = check_pattern(source); !checked) return checked;
  for (const std::string& form : *expand_choices(source)) {
    if (const auto findable = findable_form(0, form); !findable) return findable.error();
  }
  return {};
}

void PatternFinder::add(std::string_view source, bool may_overlap) {
  for (const std::string& choice : or_throw(expand_choices(source), source)) {
    FindableForm form = or_throw(findable_form(may_overlap_.size(), choice), source);
    std::uint32_t key = 0;
    for (const char c : form.opening.text().substr(0, kKeyLength)) key = shifted_in(key, c);
    hashed_keys_.set(hash_of(key));
    by_key_[key].push_back(std::move(form));
  }
  may_overlap_.push_back(may_overlap);
}

std::optional<RowMatch> PatternFinder::match(std::uint32_t key, std::string_view text, std::size_t at) const {
  const auto forms = by_key_.find(key);
  if (forms == by_key_.end()) return std::nullopt;
  const std::uint64_t head = Opening::head_of(text, at);
  for (const FindableForm& form : forms->second) {
    if (!form.opening.fits(head, text, at)) continue;
    auto found = form.pattern.match(text, at);
    if (!found) continue;
    if (form.leading_field != nullptr) take_leading_field(form, text, *found);
    return RowMatch{form.row, *found};
  }
  return std::nullopt;
}

void PatternFinder::find_all(std::string_view text, const std::function<void(const RowMatch&)>& found) const {
  std::uint32_t key = 0;
  std::array<std::size_t, kKeyLength> places{};  // of the key's characters, as a ring
  std::size_t seen = 0;
  std::size_t covered = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_space(text[at])) continue;
    key = shifted_in(key, text[at]);
    places[seen++ % kKeyLength] = at;
    if (!hashed_keys_[hash_of(key)]) continue;
    const std::size_t start = places[seen % kKeyLength];
    if (start < covered) continue;
    if (const auto row = match(key, text, start)) {
      found(*row);
      // In a log that was flattened, the rest of the line holds further messages.
      const std::string_view reason = row->match.reason;
      const bool ends_in_reason = !reason.empty() && reason.data() + reason.size() == text.data() + row->match.end;
      if (!may_overlap_[row->row]) covered = row->match.end - (ends_in_reason ? reason.size() : 0);
    }
  }
}

}  // namespace wireup
