#include "report/wording/plain_values.h"

#include <fmt/core.h>

#include <set>

#include "catalogue/catalogue.h"
#include "model/host_list.h"
#include "report/wording/stacks.h"

namespace wireup {
namespace {

const fact::CallStack* stack_in(const Fact& fact) {
  for (const fact::Datum& value : fact.values) {
    if (const auto* stack = std::get_if<fact::CallStack>(&value)) return stack;
    const auto* parts = std::get_if<Facts>(&value);
    if (const auto* stack = parts != nullptr && !parts->empty() ? stack_in(parts->front()) : nullptr) return stack;
  }
  return nullptr;
}

std::string name_culprits(const Claim& lead) {
  const std::string on = lead.hosts.empty() ? "" : " on " + fold_host_list(lead.hosts, 40);
  if (lead.ranks.empty()) return (lead.hosts.size() > 1 ? "some of its processes" : "one of its processes") + on;
  return fmt::format("{} of its processes ({}{})", lead.ranks.size() == 1 ? "one" : std::to_string(lead.ranks.size()),
                     lead.ranks.describe(4), on);
}

std::string how_to_avoid(const Claim& lead, const Conclusion& conclusion) {
  const Circumstances& job = conclusion.circumstances;
  if (!job.can_avoid_hosts) return "";
  // It is meant to be copied, so it is never cut.
  const std::string hosts = fold_host_list(lead.hosts, std::string::npos);
  const std::string how = job.is_under_slurm ? fmt::format("with `--exclude={}`", shell_quote(hosts))
                                             : fmt::format("with {} left out of its list of hosts", hosts);
  if (job.source == Source::probe) return "run your jobs " + how;
  const bool still_runs = !job.has_ended && job.source != Source::log && conclusion.state != State::failed;
  return (still_runs ? "end the job and run it again " : "run the job again ") + how;
}

}  // namespace

PlainValues::PlainValues(const Conclusion& conclusion, const Claim* lead, const Help& help) {
  const Circumstances& job = conclusion.circumstances;
  const bool is_pytorch = job.mpi_family == MpiFamily::pytorch;
  values_ = {{"python", job.is_python && !is_pytorch},
             {"pytorch", is_pytorch},
             {"slurm", job.is_under_slurm},
             {"log", job.source == Source::log},
             {"probe", job.source == Source::probe},
             {"under_run", job.source == Source::run},
             {"ended", job.has_ended || conclusion.state == State::failed},
             {"started", conclusion.state == State::started},
             {"gaps", job.has_gaps},
             {"lacks_ipv4", job.launcher_lacks_ipv4},
             {"more_help", help.actions.size() > 1},
             {"tried_links", job.has_tried_links}};
  add_text("mpi", is_pytorch ? "PyTorch" : "MPI");
  add_text("init", is_pytorch      ? "`init_process_group`"
                   : job.is_python ? "the import that starts MPI (usually `from mpi4py import MPI`)"
                                   : "the call of `MPI_Init`");
  add_text("help", help.actions.empty() ? "" : help.actions.front());
  const std::optional<Phase> phase = lead != nullptr ? lead->phase : conclusion.phase;
  add_text("doing", phase ? entry_of(*phase).doing : "");

  const Claim nobody;
  add_culprits(lead != nullptr ? *lead : nobody, conclusion);
  add_place(lead != nullptr ? *lead : nobody);
  if (lead != nullptr) {
    add_facts_of(*lead);
  } else {
    add_fact(conclusion.summary);
    if (conclusion.after_start) add_facts_of(conclusion.after_start->claim);
    for (const Claim& note : conclusion.claims) add_facts_of(note);
  }
  // A word that ends in a colon is a label of the message, or a part of a name, and nothing to type.
  const auto* subject = std::get_if<fact::Text>(find("meaning.subject"));
  add_text("subject", subject != nullptr && !subject->text.ends_with(':') ? subject->text : "");
}

const fact::Datum* PlainValues::find(std::string_view name) const {
  static const fact::Datum unknown;
  if (const auto found = values_.find(name); found != values_.end()) return &found->second;
  const auto [kind_name, value_name] = split_once(name, ".");
  const auto kinds = fact::Kind::all();
  const auto kind = std::ranges::find(kinds, kind_name, &fact::Kind::name);
  const bool exists =
      kind != kinds.end() && (value_name.empty() || std::ranges::count((*kind)->value_names(), value_name) > 0);
  return exists ? &unknown : nullptr;
}

std::string_view PlainValues::first_stated(std::string_view kinds) const {
  const std::vector<std::string_view> names = words(kinds);
  const auto first = std::ranges::find_if(names, [&](std::string_view name) { return values_.contains(name); });
  return first != names.end() ? *first : "";
}

void PlainValues::add_facts_of(const Claim& claim) {
  for (const Fact& action : claim.help) add_fact(action);
  add_fact(claim.summary);
  add_fact(claim.waiting);
  for (const EvidenceLine& line : claim.evidence) add_fact(line.fact);
}

void PlainValues::add_fact(const Fact& fact) {
  if (!fact) return;
  if (const std::string_view kind = fact.kind->name(); !values_.contains(kind)) {
    values_.emplace(kind, Facts{fact});
    const std::vector<std::string_view> names = fact.kind->value_names();
    for (std::size_t i = 0; i < names.size(); ++i)
      values_.emplace(fmt::format("{}.{}", kind, names[i]), fact.values[i]);
  }
  for (const fact::Datum& value : fact.values) {
    if (const auto* parts = std::get_if<Facts>(&value)) {
      for (const Fact& part : *parts) add_fact(part);
    }
  }
}

void PlainValues::add_culprits(const Claim& lead, const Conclusion& conclusion) {
  add_text("who", name_culprits(lead));
  const std::size_t count = lead.ranks.empty() ? lead.hosts.size() : lead.ranks.size();
  values_.emplace("count", static_cast<std::int64_t>(std::max<std::size_t>(count, 1)));
  values_.emplace("ranks", lead.ranks);
  values_.emplace("hosts", lead.hosts);
  add_text("host", lead.hosts.empty() ? "" : lead.hosts.front());
  add_text("avoid", how_to_avoid(lead, conclusion));
}

// A place is named only if it is true of every culprit, or, where there is none, of all ranks that are shown.
void PlainValues::add_place(const Claim& lead) {
  std::set<std::string> lines;
  std::set<std::string> files;
  RankSet covered;
  for (const EvidenceLine& evidence : lead.evidence) {
    const fact::CallStack* stack = stack_in(evidence.fact);
    if (stack == nullptr || evidence.ranks.empty() || (!lead.ranks.empty() && (evidence.ranks & lead.ranks).empty()))
      continue;
    covered |= evidence.ranks;
    lines.insert(own_line_of(*stack));
    files.insert(stack->wait.target == WaitTarget::file ? stack->wait.path : "");
  }
  const bool is_whole = (lead.ranks - covered).empty();
  add_text("line", is_whole && lines.size() == 1 ? *lines.begin() : "");
  add_text("file", is_whole && files.size() == 1 ? *files.begin() : "");
}

void PlainValues::add_text(std::string name, std::string text) {
  values_.emplace(std::move(name), fact::Text{std::move(text)});
}

}  // namespace wireup
