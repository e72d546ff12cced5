// What the patterns of a report's lead may name. data/plain_words.toml lists it for those who write them.
#pragma once

#include <map>

#include "report/wording/help.h"

namespace wireup {

class PlainValues {
 public:
  // Without a leading claim, they are those of the whole conclusion.
  PlainValues(const Conclusion& conclusion, const Claim* lead, const Help& help);

  // Null if there is no such name, and an unknown value if this job has none by it.
  const fact::Datum* find(std::string_view name) const;
  // The first of these kinds of fact that is stated, or "".
  std::string_view first_stated(std::string_view kinds) const;

 private:
  void add_facts_of(const Claim& claim);
  void add_fact(const Fact& fact);
  void add_culprits(const Claim& lead, const Conclusion& conclusion);
  void add_place(const Claim& lead);
  void add_text(std::string name, std::string text);

  std::map<std::string, fact::Datum, std::less<>> values_;
};

}  // namespace wireup
