#include "report/wording/sentences.h"

#include <fmt/core.h>

#include <unordered_map>

#include "catalogue/catalogue.h"
#include "model/host_list.h"
#include "report/wording/events.h"
#include "report/wording/stacks.h"

namespace wireup {
namespace {

// In the order in which they are replaced.
constexpr std::pair<std::string_view, std::string_view> kPyTorchTerms[] = {
    {"MPI_Init", "init_process_group"}, {"an MPI call", "a collective call"},
    {"MPI call", "collective call"},    {"outside MPI", "outside torch.distributed"},
    {"every MPI rank", "every rank"},   {"loaded no MPI", "loaded no PyTorch"},
};

constexpr std::pair<std::string_view, std::string_view> kPythonTerms[] = {
    {"call MPI_Init", "import mpi4py.MPI"},
    {"calls MPI_Init", "imports mpi4py.MPI"},
    {"MPI_Init", "the import of mpi4py.MPI"},
};

std::string with_terms(std::string text, std::span<const std::pair<std::string_view, std::string_view>> terms) {
  for (const auto& [mpis, its] : terms) {
    for (auto at = text.find(mpis); at != std::string::npos; at = text.find(mpis, at + its.size()))
      text.replace(at, mpis.size(), its);
  }
  return text;
}

std::string without_advice_to_run(std::string_view text) {
  constexpr std::string_view kRun = "`wireup-trace run";
  if (!contains(text, kRun)) return std::string{text};
  std::vector<std::string> kept;
  for (const std::string_view clause : split(text, ';')) {
    if (!contains(clause, kRun)) kept.emplace_back(trim(clause));
  }
  return join(kept, "; ");
}

// The first `wanted` that lies in no brackets or braces of the text.
std::size_t find_outermost(std::string_view text, char wanted) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (depth == 0 && text[at] == wanted) return at;
    if (text[at] == '[' || text[at] == '{') ++depth;
    if (text[at] == ']' || text[at] == '}') --depth;
    if (text[at] == '\\') ++at;
  }
  return text.size();
}

std::pair<std::string_view, std::string_view> split_outermost(std::string_view text, char separator) {
  const std::size_t at = find_outermost(text, separator);
  return {text.substr(0, at), text.substr(std::min(at + 1, text.size()))};
}

std::size_t how_many(const fact::Datum& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value)) return *number;
  if (const auto* ranks = std::get_if<RankSet>(&value)) return ranks->size();
  if (const auto* hosts = std::get_if<fact::HostList>(&value)) return hosts->size();
  const auto* facts = std::get_if<Facts>(&value);
  return facts != nullptr && !facts->empty() && !facts->front().values.empty() ? how_many(facts->front().values.front())
                                                                               : 1;
}

// The words for each type of value.
struct ValueWords {
  std::string_view form;
  Terms terms;

  std::string operator()(std::monostate /*unknown*/) const { return ""; }
  std::string operator()(bool /*flag*/) const { return ""; }
  std::string operator()(std::int64_t number) const {
    return form.starts_with('#') ? count_of(number, form.substr(1)) : std::to_string(number);
  }
  std::string operator()(double number) const { return fmt::format("{:.3g}", number); }
  std::string operator()(fact::Duration time) const { return format_duration(time.seconds); }
  std::string operator()(fact::Bytes bytes) const { return format_bytes(bytes.count); }
  std::string operator()(const fact::Text& text) const {
    if (text.kind == TextKind::hash) return text.text.substr(0, 8);
    if (const auto operation = form == "meaning" ? parse_name<Operation>(text.text) : std::nullopt)
      return std::string{purpose_of(*operation)};
    if (const auto phase = form == "doing" ? parse_name<Phase>(text.text) : std::nullopt) return entry_of(*phase).doing;
    return form == "shell" && !text.text.empty() ? shell_quote(text.text) : text.text;
  }
  std::string operator()(const fact::HostList& hosts) const { return fold_host_list(hosts, form == "long" ? 60 : 40); }
  std::string operator()(const RankSet& ranks) const {
    return ranks.empty() ? "" : ranks.describe(form == "long" ? 8 : 4);
  }
  std::string operator()(const fact::Command& line) const { return shortened(shell_join(line.command), 120); }
  std::string operator()(const fact::CallStack& stack) const { return describe_stack(stack); }
  std::string operator()(const Step& step) const {
    return step.name.empty() ? step.id : fmt::format("{} ({})", step.id, step.name);
  }
  std::string operator()(const Event& event) const { return explain_event(event); }
  std::string operator()(const Message& message) const { return message.text; }
  std::string operator()(const Facts& facts) const {
    std::vector<std::string> parts;
    parts.reserve(facts.size());
    for (const Fact& fact : facts) parts.push_back(say(fact, terms));
    return join(parts, form == "and" ? " and " : form == "clauses" ? "; " : form == "words" ? " " : ", ");
  }
};

class Expansion {
 public:
  Expansion(const ValueFinder& find, Terms terms) : find_{find}, terms_{terms} {}

  struct Words {
    std::string text;
    bool is_whole = true;  // None of the values outside its brackets is unknown, empty or false.
  };

  Words of(std::string_view pattern) const {
    Words words;
    while (!pattern.empty()) {
      const char first = pattern.front();
      pattern.remove_prefix(1);
      if (first == '[' || first == '{') {
        const auto [inside, rest] = split_outermost(pattern, first == '[' ? ']' : '}');
        const Words part = first == '[' ? Words{of_choice(inside)} : of_value(inside);
        words.text += part.text;
        words.is_whole = words.is_whole && part.is_whole;
        pattern = rest;
      } else if (first == '\\' && !pattern.empty()) {
        words.text += pattern.front();
        pattern.remove_prefix(1);
      } else {
        words.text += first;
      }
    }
    return words;
  }

 private:
  std::string of_choice(std::string_view choice) const {
    const auto [preferred, otherwise] = split_outermost(choice, '|');
    Words words = of(preferred);
    return words.is_whole ? std::move(words.text) : of(otherwise).text;
  }

  Words of_value(std::string_view placeholder) const {
    const auto [name, form] = split_once(placeholder, ":");
    const fact::Datum* found = find_(name);
    if (found == nullptr) return {fmt::format("{{{}}}", placeholder)};
    const fact::Datum& value = *found;
    if (const auto* flag = std::get_if<bool>(&value)) return {"", *flag};
    if (const auto* text = std::get_if<fact::Text>(&value); text != nullptr && form == "pattern") return of(text->text);
    if (const auto [one, many] = split_outermost(form, '/'); !many.empty())
      return of(how_many(value) == 1 ? one : many);
    std::string text = std::visit(ValueWords{form, terms_}, value);
    const bool is_known = !text.empty();
    return {std::move(text), is_known};
  }

  const ValueFinder& find_;
  Terms terms_;
};

}  // namespace

const std::string_view* pattern_of(const fact::Kind& kind) {
  static const auto patterns = [] {
    std::unordered_map<const fact::Kind*, std::string_view> all;
    for (const auto topic :
         {sentences_of_after_start, sentences_of_hosts, sentences_of_launch, sentences_of_network, sentences_of_output,
          sentences_of_processes, sentences_of_pytorch, sentences_of_ranks, sentences_of_traffic}) {
      for (const Sentence& sentence : topic()) all.emplace(&sentence.kind, sentence.pattern);
    }
    return all;
  }();
  const auto found = patterns.find(&kind);
  return found != patterns.end() ? &found->second : nullptr;
}

std::string in_terms_of(Terms terms, std::string_view words) {
  std::string text = terms.is_under_run ? without_advice_to_run(words) : std::string{words};
  if (terms.runtime == MpiFamily::pytorch) return with_terms(std::move(text), kPyTorchTerms);
  return terms.is_python ? with_terms(std::move(text), kPythonTerms) : text;
}

std::string say(const Fact& fact, Terms terms) {
  if (!fact) return "";
  const std::string_view* pattern = pattern_of(*fact.kind);
  if (pattern == nullptr) return std::string{fact.kind->name()};
  const std::vector<std::string_view> names = fact.kind->value_names();
  const ValueFinder find = [&](std::string_view name) {
    const auto place = std::ranges::find(names, name);
    return place != names.end() ? &fact.values[place - names.begin()] : nullptr;
  };
  return Expansion{find, terms}.of(in_terms_of(terms, *pattern)).text;
}

std::optional<std::string> say_if_known(std::string_view pattern, const ValueFinder& find, Terms terms) {
  Expansion::Words words = Expansion{find, terms}.of(in_terms_of(terms, pattern));
  return words.is_whole ? std::optional{std::move(words.text)} : std::nullopt;
}

}  // namespace wireup
