#include "report/wording/plain_words.h"

#include <fmt/core.h>

#include <cctype>

#include "catalogue/catalogue.h"
#include "report/wording/plain_values.h"

namespace wireup {
namespace {

// The cases that apply to one conclusion, in the catalogue's order.
class Cases {
 public:
  Cases(const Conclusion& conclusion, const Claim* lead, const Help& help)
      : values_{conclusion, lead, help}, terms_{terms_of_advice(conclusion.circumstances)} {
    // The lead's patterns ask {under_run} themselves.
    terms_.is_under_run = false;
    const std::string state = conclusion.circumstances.source == Source::probe ? "probed" : name_of(conclusion.state);
    for (const PlainCase& each : plain_cases()) {
      const bool is_about_it = lead == nullptr ? matches_any(state, each.states) : is_about(each, *lead);
      const std::string_view kind = values_.first_stated(each.facts);
      if (is_about_it && (each.facts.empty() || !kind.empty()) && (each.needs.empty() || is_known(each.needs, kind)))
        fitting_.push_back({&each, kind});
    }
  }

  // That part of the first case whose pattern names only what is known of this job; "" if there is none.
  std::string text(std::string PlainEntry::* part) const {
    for (const auto& [each, kind] : fitting_) {
      if (std::string words = expand(each->*part, kind); !words.empty()) return words;
    }
    return "";
  }

  const PlainEntry& entry_for_whose(const PlainEntry& otherwise) const {
    const auto first = std::ranges::find_if(fitting_, [](const Fitting& one) { return one.entry->whose.has_value(); });
    return first != fitting_.end() ? *first->entry : otherwise;
  }

  // `kind` is the kind of fact that {its.NAME} stands for.
  std::string expand(std::string_view pattern, std::string_view kind = {}) const {
    const auto find = [&](std::string_view name) {
      return name.starts_with("its.") ? values_.find(fmt::format("{}.{}", kind, name.substr(4))) : values_.find(name);
    };
    return say_if_known(pattern, find, terms_).value_or("");
  }

 private:
  struct Fitting {
    const PlainCase* entry;
    std::string_view kind;
  };

  static bool is_about(const PlainCase& each, const Claim& lead) {
    const auto allows = [](const std::string& list, std::string_view name) {
      return list.empty() || matches_any(name, list);
    };
    return each.states.empty() && allows(each.causes, name_of(*lead.cause)) && allows(each.symptoms, lead.symptom);
  }

  bool is_known(std::string_view name, std::string_view kind) const {
    return !expand(fmt::format("{{{}}}.", name), kind).empty();
  }

  PlainValues values_;
  Terms terms_;
  std::vector<Fitting> fitting_;
};

// A command's name keeps its case.
std::string as_sentence(std::string clause) {
  if (clause.empty()) return clause;
  if (!matches_any(split_once(clause, " ").first, "ssh srun torchrun mpiexec mpirun"))
    clause[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(clause[0])));
  return clause.ends_with('.') ? clause : clause + '.';
}

std::string_view what_became_of_the_job(const Conclusion& conclusion) {
  const Source source = conclusion.circumstances.source;
  if (source == Source::probe) return "a job on these hosts may not start";
  if (conclusion.state == State::started) return "the job started, and now hangs";
  if (conclusion.state == State::failed) return "the job failed at start-up";
  return source == Source::log ? "the job got stuck at start-up" : "the job is stuck at start-up";
}

// The reason is no surer than the finding. That no reason is known needs no hedge.
std::string_view link_to_reason(const Claim& lead) {
  if (lead.confidence == Confidence::high || lead.cause == Cause::undetermined) return ": ";
  return lead.confidence == Confidence::medium ? ", probably because " : ", possibly because ";
}

std::string_view where_it_lies(Party party) {
  switch (party) {
    case Party::program: return "in your program";
    case Party::job_script: return "in your job script or launch command";
    case Party::account: return "in the set-up of your own account";
    case Party::administrators: return "one for the cluster's administrators";
  }
  return {};
}

std::string whose_problem(const std::vector<Party>& parties, Confidence confidence) {
  if (parties.empty()) return "whose problem it is cannot be told yet";
  std::vector<std::string> places;
  places.reserve(parties.size());
  for (const Party party : parties) places.emplace_back(where_it_lies(party));
  if (places.size() > 1)
    return fmt::format("the problem may be {}; the evidence does not say which", join(places, ", or "));
  return fmt::format("{}the problem is {}", confidence == Confidence::high ? "" : "if so, ", places.front());
}

// A site's cause has no patterns.
std::string reason_of(const CauseEntry& cause, const Cases& cases) {
  if (std::string refined = cases.text(&PlainEntry::stuck); !refined.empty()) return refined;
  return cause.plain.stuck.empty() ? cause.headline : cases.expand(cause.plain.stuck);
}

std::string next_step_of(const CauseEntry& cause, const Cases& cases, const Help& help) {
  if (std::string refined = cases.text(&PlainEntry::next); !refined.empty()) return refined;
  if (!help.is_particular && !cause.plain.next.empty()) return cases.expand(cause.plain.next);
  return help.actions.empty() ? cause.confirm : help.actions.front();
}

PlainWords about_cause(const Conclusion& conclusion, const Claim& lead) {
  const Help help = help_for(lead, conclusion.circumstances);
  const Cases cases{conclusion, &lead, help};
  const CauseEntry& cause = entry_of(*lead.cause);
  const PlainEntry& whose = cases.entry_for_whose(cause.plain);
  PlainWords words{.stuck = as_sentence(fmt::format("{}{}{}", what_became_of_the_job(conclusion), link_to_reason(lead),
                                                    reason_of(cause, cases))),
                   .parties = whose.whose.value_or(std::vector<Party>{}),
                   .next = as_sentence(next_step_of(cause, cases, help))};
  words.whose = as_sentence(whose.whose_words.empty() ? whose_problem(words.parties, lead.confidence)
                                                      : cases.expand(whose.whose_words));
  if (!help.actions.empty()) words.also.assign(help.actions.begin() + 1, help.actions.end());
  words.also.insert(words.also.end(), help.sites.begin(), help.sites.end());
  return words;
}

PlainWords about_state(const Conclusion& conclusion) {
  const auto note = std::ranges::find_if(conclusion.claims, [](const Claim& claim) { return claim.cause.has_value(); });
  const Cases cases{conclusion, nullptr,
                    note != conclusion.claims.end() ? help_for(*note, conclusion.circumstances) : Help{}};
  return {.stuck = as_sentence(cases.text(&PlainEntry::stuck)),
          .whose = as_sentence(cases.text(&PlainEntry::whose_words)),
          .next = as_sentence(cases.text(&PlainEntry::next))};
}

}  // namespace

PlainWords in_plain_words(const Conclusion& conclusion) {
  const Claim* lead = conclusion.leading_claim(conclusion.circumstances.source);
  return lead != nullptr ? about_cause(conclusion, *lead) : about_state(conclusion);
}

}  // namespace wireup
