#include "importers/complaints.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace wireup {
namespace {

constexpr std::size_t kFewestWords = 2;
constexpr std::size_t kLongestComplaint = 1000;

// Whatever its subject, a complaint denies, demands, or names a mishap.
constexpr std::string_view kComplaining =
    "no not none never cannot *n't without unable too only must should please require* need* expected "
    "warn* error fail* fatal abort* assert* panic* crash* kill* died dead lost terminat* exiting stopp* cancel* "
    "bad wrong illegal invalid unknown unexpected* unrecogni* unsupported undefined unavailable unreachable "
    "insufficient inconsistent incompatible incorrect* missing mismatch* conflict* corrupt* broken busy already "
    "denied refus* reject* exceed* overflow* timed timeout retry* waiting problem trouble sorry fault dumped "
    "but attempt* inadequate erroneous* nonexistent exhausted caught signal sigbus sigsegv sigill sigabrt returned "
    "closed reset stale read-only twice duplicate* obsolete expired disabled forbidden prohibited "
    "limited restricted violat* disallowed unauthori* unsatisf* impossible improper* malformed truncated ambiguous "
    "unreadable unusable unresolved unmatched unset uninitiali* unhandled lack* least instead ignor* deprecated "
    "stuck hung blocked dropped discard* offline drained outside neither nothing nobody";
constexpr std::string_view kPersonal = "i i'm i've i'd my me we we're we've our thanks hi";

// "0 failed" and "no errors" are good news.
bool is_denied(std::string_view word, std::string_view next) {
  return matches_any(word, "0 no without") && matches_any(next, "error* fail* warning* problem*");
}

}  // namespace

bool complains(std::string_view line) {
  line = trim(line);
  if (line.size() > kLongestComplaint || line.ends_with('?') || contains(line, " = ") || contains(line, "$ "))
    return false;
  std::string lower{line};
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const auto all = words(lower, " \t\n:;,.!()[]\"*");
  const auto has = [&](std::string_view list) {
    return std::ranges::any_of(all,
                               [&](std::string_view word) { return !contains(word, "=") && matches_any(word, list); });
  };
  const bool is_result = contains(lower, "e-0") || contains(lower, "e+0");
  return all.size() >= kFewestWords && !is_result && has(kComplaining) && !has(kPersonal) &&
         std::ranges::adjacent_find(all, is_denied) == all.end();
}

}  // namespace wireup
