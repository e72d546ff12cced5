#include "tui/query.h"

#include <bitset>
#include <cstring>

#include "base/text.h"
#include "model/host_list.h"

namespace wireup::tui {
namespace {

constexpr std::size_t kMostWords = 8;

bool has(const std::string& text, const std::string& part) {
  return ::strcasestr(text.c_str(), part.c_str()) != nullptr;
}

bool overlap(const RankSet& few, const RankSet& many) {
  return std::ranges::any_of(few.ranges(), [&](RankSet::Range range) {
    const auto found = std::ranges::lower_bound(many.ranges(), range.first, {}, &RankSet::Range::last);
    return found != many.ranges().end() && found->first <= range.last;
  });
}

template <class Row, class Test>
std::vector<bool> test_each(const Table<Row>& table, Test test) {
  std::vector<bool> passed;
  passed.reserve(table.rows.size());
  for (const Row& row : table.rows) passed.push_back(test(row));
  return passed;
}

}  // namespace

Query::Query(std::string_view text, const Snapshot& snapshot) : snapshot_{&snapshot} {
  for (const std::string_view word : words(text)) {
    Term term = parse(word);
    if (term.text.empty() || terms_.size() == kMostWords) continue;
    term.processes.resize(snapshot.capture.processes.size());
    find_hosts(term);
    find_places(term);
    if (term.field == Field::any) find_texts(term);
    if (term.field == Field::key) find_keys(term);
    terms_.push_back(std::move(term));
  }
}

Query::Term Query::parse(std::string_view word) {
  constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, Field>>(
      {{"rank:", Field::rank}, {"host:", Field::host}, {"phase:", Field::phase}, {"key:", Field::key}});
  Term term{.text = std::string{word}};
  for (const auto& [prefix, field] : kPrefixes) {
    if (word.starts_with(prefix)) term = {.field = field, .text = std::string{word.substr(prefix.size())}};
  }
  if (term.field == Field::any || term.field == Field::rank) {
    // While the user types "0-15", the unfinished "0-" counts as "0".
    term.numbers = RankSet::parse(std::string_view{term.text}.substr(0, term.text.find_last_not_of(",-") + 1));
    if (term.numbers && term.numbers->empty()) term.numbers.reset();
  }
  return term;
}

void Query::find_hosts(Term& term) const {
  const Analysis& job = snapshot_->job;
  term.hosts.resize(job.hosts().size());
  if (!term.is_about(Field::host)) return;
  // A whole name means that host alone: node1, and not node10.
  for (const std::string& name : expand_host_list(term.text).value_or({})) {
    if (const HostView* host = job.host(name)) term.hosts[host - job.hosts().data()] = term.names_hosts = true;
  }
  if (term.names_hosts) return;
  for (std::size_t i = 0; i < job.hosts().size(); ++i) {
    if (has(std::string{job.hosts()[i].name}, term.text)) term.hosts[i] = term.names_hosts = true;
  }
}

void Query::find_places(Term& term) const {
  const Capture& capture = snapshot_->capture;
  std::bitset<kStandings> standings;
  for (std::uint8_t i = 0; i < kStandings; ++i) {
    standings[i] = term.field == Field::phase && has(name_of(Standing{i}), term.text);
  }
  const std::vector<bool> named_hosts = term.hosts;
  for (ProcessIndex i = 0; i < capture.processes.size(); ++i) {
    const RosterEntry& member = snapshot_->roster.members[i];
    const bool is_named =
        member.role == Role::rank &&
        ((term.numbers && member.rank && term.numbers->contains(*member.rank)) || standings[raw(member.standing)]);
    term.processes[i] = is_named || (member.host && named_hosts[*member.host]);
    if (is_named && member.host) term.hosts[*member.host] = term.names_hosts = true;
  }
  for (const WorldView& world : snapshot_->job.worlds()) {
    RankSet& ranks = term.ranks.emplace_back();
    for (const Process* rank : world.processes) {
      const ProcessIndex index = index_of(capture, *rank);
      if (term.processes[index]) ranks.insert(*snapshot_->roster.members[index].rank);
    }
  }
}

void Query::find_texts(Term& term) const {
  const Capture& capture = snapshot_->capture;
  const std::vector<RosterEntry>& members = snapshot_->roster.members;
  if (term.numbers) {
    const std::optional<Pid> pid = parse_number<Pid>(term.text);
    for (ProcessIndex i = 0; pid && i < members.size(); ++i) {
      if (capture.processes[i].pid == pid) term.processes[i] = true;
    }
    return;
  }
  const auto has_word = [&](const std::string& text) { return has(text, term.text); };
  const auto stacks = test_each(
      capture.stacks, [&](const Stack& stack) { return std::ranges::any_of(stack, has_word, &Frame::function); });
  const auto python_stacks = test_each(capture.python_stacks, [&](const PythonStack& stack) {
    return std::ranges::any_of(stack, has_word, &PythonFrame::function);
  });
  const auto programs = test_each(capture.programs, [&](const Program& program) { return has_word(program.name); });
  const auto waits =
      test_each(capture.waits, [&](const Wait& wait) { return has_word(wait.syscall) || has_word(wait.path); });
  std::bitset<kStandings> standings;
  for (std::uint8_t i = 0; i < raw(Standing::unknown); ++i) standings[i] = has_word(name_of(Standing{i}));
  std::bitset<kCountOf<Role>> roles;
  for (const Role role : {Role::launcher, Role::proxy, Role::rank}) roles[raw(role)] = has_word(wireup::name_of(role));
  for (ProcessIndex i = 0; i < members.size(); ++i) {
    const RosterEntry& member = members[i];
    if (standings[raw(member.standing)] || roles[raw(member.role)] || (member.stack && stacks[member.stack->index]) ||
        (member.python_stack && python_stacks[member.python_stack->index]) ||
        (member.program && programs[member.program->index]) || (member.wait && waits[member.wait->index])) {
      term.processes[i] = true;
    }
  }
}

void Query::find_keys(Term& term) const {
  const Capture& capture = snapshot_->capture;
  for (const Event& event : capture.timeline) {
    if (!event.world || !has(event.key, term.text)) continue;
    for (const Rank rank : event.ranks) {
      const Process* process = snapshot_->job.worlds()[event.world->index].find(rank);
      if (process != nullptr) term.processes[index_of(capture, *process)] = true;
    }
  }
}

bool Query::matches(ProcessIndex process) const {
  return std::ranges::all_of(terms_, [&](const Term& term) { return term.processes[process]; });
}

bool Query::holds(const Term& term, const Subject& subject) const {
  if (subject.ranks != nullptr && !subject.ranks->empty()) {
    if (term.numbers) return overlap(*subject.ranks, *term.numbers);
    if (subject.world && overlap(*subject.ranks, term.ranks[subject.world->index])) return true;
  } else if (term.is_about(Field::host) && term.names_hosts) {
    const auto is_named = [&](const std::string& name) {
      const HostView* host = snapshot_->job.host(name);
      return host != nullptr && term.hosts[host - snapshot_->job.hosts().data()];
    };
    if (std::ranges::any_of(subject.hosts, is_named)) return true;
  }
  if (term.is_about(Field::key) && subject.key != nullptr && has(*subject.key, term.text)) return true;
  return term.is_about(Field::any) && !term.numbers &&
         std::ranges::any_of(subject.texts, [&](const std::string* text) { return has(*text, term.text); });
}

bool Query::matches(const Subject& subject) const {
  return std::ranges::all_of(terms_, [&](const Term& term) { return holds(term, subject); });
}

bool Query::matches_text(const std::string& text) const {
  return std::ranges::all_of(terms_, [&](const Term& term) { return has(text, term.text); });
}

bool Query::picks_host(std::size_t host) const {
  return std::ranges::all_of(
      terms_, [&](const Term& term) { return term.hosts[host] || (!term.names_hosts && term.field == Field::any); });
}

bool Query::picks_fact(const std::string& text) const {
  return std::ranges::all_of(
      terms_, [&](const Term& term) { return term.names_hosts || term.field != Field::any || has(text, term.text); });
}

}  // namespace wireup::tui
