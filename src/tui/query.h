// What the user types to search or filter: words that must all hold. A word is a rank set such as 0-15,20, or text;
// rank:, host:, phase: and key: narrow it to one meaning. Case does not matter.
#pragma once

#include "tui/snapshot.h"

namespace wireup::tui {

// What a query can match in a row that is not one process, such as a message, a barrier or a branch of the stacks.
struct Subject {
  std::optional<WorldId> world;
  const RankSet* ranks = nullptr;
  std::span<const std::string> hosts;
  const std::string* key = nullptr;
  std::initializer_list<const std::string*> texts;
};

class Query {
 public:
  Query() = default;
  // Looks each word up in the snapshot's shared tables once, so that testing a process takes constant time.
  Query(std::string_view text, const Snapshot& snapshot);

  bool empty() const { return terms_.empty(); }
  bool matches(ProcessIndex process) const;
  bool matches(const Subject& subject) const;
  bool matches_text(const std::string& text) const;
  // In a table of hosts, a word that names some hosts or their ranks picks columns, and any other picks rows.
  bool picks_host(std::size_t host) const;
  bool picks_fact(const std::string& text) const;

 private:
  enum class Field : std::uint8_t { any, rank, host, phase, key };

  struct Term {
    Field field = Field::any;
    std::string text;
    std::optional<RankSet> numbers;
    std::vector<bool> processes;
    std::vector<bool> hosts;     // the hosts that the word names, or that have a rank which it names
    std::vector<RankSet> ranks;  // for each world, the ranks that the word names by number, host or phase
    bool names_hosts = false;

    bool is_about(Field wanted) const { return field == wanted || (field == Field::any && !numbers); }
  };

  static Term parse(std::string_view word);
  void find_hosts(Term& term) const;
  void find_places(Term& term) const;
  void find_texts(Term& term) const;
  void find_keys(Term& term) const;
  bool holds(const Term& term, const Subject& subject) const;

  const Snapshot* snapshot_ = nullptr;
  std::vector<Term> terms_;
};

}  // namespace wireup::tui
