#include "importers/error_parts.h"

#include <algorithm>

#include "importers/pattern_finder.h"

namespace wireup {
namespace {

// Sets only `error` and `reason`.
LineParts find_reason(std::string_view text) {
  static const PatternFinder finder{catalogue().reasons};
  LineParts parts;
  finder.find_all(text, [&](const RowMatch& found) {
    if (!parts.error.empty()) return;
    parts.error = catalogue().reasons[found.row].error;
    parts.reason = text.substr(found.match.begin, found.match.end - found.match.begin);
  });
  return parts;
}

// "ibv_open_device(mlx5_0) failed", "listen failed" or "bind: Address already in use".
std::string_view failed_call(std::string_view line, std::string_view reason) {
  static const Pattern with_arguments{"{host}({...}) {failed|returned|error}"};
  static const Pattern bare{"{host} {failed|returned}"};
  if (const auto found = with_arguments.search(line)) return found->host;
  if (const auto found = bare.search(line)) return found->host;
  const auto before = words(line.substr(0, reason.empty() ? 0 : reason.data() - line.data()), " \t\n:()");
  return before.empty() ? std::string_view{} : before.back();
}

bool admits(const std::vector<std::string>& names, std::string_view name) {
  return names.empty() || std::ranges::count(names, name) > 0;
}

std::string_view symptom_of_failure(std::string_view line, std::string_view error, std::string_view by_mark) {
  const std::vector<FailureRow>& rows = catalogue().failures;
  static const std::vector<Pattern> calls = [&] {
    std::vector<Pattern> patterns;
    patterns.reserve(rows.size());
    for (const FailureRow& row : rows) patterns.emplace_back(row.pattern);
    return patterns;
  }();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (admits(rows[i].errors, error) && admits(rows[i].within, by_mark) && calls[i].search(line))
      return rows[i].symptom;
  }
  return by_mark;
}

}  // namespace

bool starts_inside_word(std::string_view text, const Match& match) {
  return match.begin > 0 && is_letter(text[match.begin - 1]) && is_letter(text[match.begin]);
}

void find_marks(std::string_view text, const std::function<void(const MarkRow&, const Match&)>& found) {
  static const PatternFinder finder = [] {
    PatternFinder marks;
    for (const MarkRow& row : catalogue().marks) marks.add(row.pattern, true);
    return marks;
  }();
  finder.find_all(text, [&](const RowMatch& mark) {
    if (!starts_inside_word(text, mark.match)) found(catalogue().marks[mark.row], mark.match);
  });
}

LineParts read_parts(std::string_view line, std::string_view callers) {
  LineParts parts = find_reason(line);
  const auto take = [&](const MarkRow& mark, const Match& match) {
    if (parts.mark == nullptr || (mark.is_specific && !parts.mark->is_specific)) parts.mark = &mark;
    if (parts.host.empty()) parts.host = match.host;
  };
  find_marks(line, take);
  // The direct caller is of the same step. Failing that, the outermost call that has a mark counts.
  if (const auto lines = words(callers, "\n"); !lines.empty()) {
    find_marks(lines.back(), take);
    find_marks(callers, take);
  }
  parts.call = failed_call(line, parts.reason);
  parts.symptom = symptom_of_failure(line, parts.error,
                                     parts.mark != nullptr ? std::string_view{parts.mark->symptom} : symptom::kError);
  return parts;
}

std::string_view symptom_with_error(std::string_view symptom, std::string_view error) {
  if (error.empty()) return symptom;
  for (const FailureRow& row : catalogue().failures) {
    const bool is_within = std::ranges::count(row.within, symptom) > 0;
    if (is_within && row.pattern.empty() && admits(row.errors, error)) return row.symptom;
  }
  return symptom;
}

std::string_view error_in(std::string_view text) { return find_reason(text).error; }

}  // namespace wireup
