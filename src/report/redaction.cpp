#include "report/redaction.h"

#include <cstring>
#include <ostream>

#include "base/text.h"
#include "model/host_list.h"
#include "model/secrets.h"
#include "model/texts.h"
#include "model/walk.h"
#include "report/conclusion_texts.h"
#include "runtimes/libraries.h"

namespace wireup {
namespace {

// A word of a command line, or what a process waits on, may as well be an option, a script, or an address and port.
bool is_one_path(std::string_view word, TextKind kind) {
  if (kind == TextKind::path && word.starts_with('/')) return true;
  if (word.starts_with('-') || word.find_first_of(":=,;|&<>'\"$\n") != std::string_view::npos) return false;
  if (contains(word, " ") && (!word.starts_with('/') || contains(word, " -") || contains(word, " /"))) return false;
  return contains(word, "/") && word.find_first_not_of("0123456789./") != std::string_view::npos;
}

// What the words after an option are, as in "-hosts a,b" and "ssh -l ada".
void learn_from_options(StandIns& stand_ins, const std::vector<std::string>& command) {
  for (std::size_t i = 1; i < command.size(); ++i) {
    const auto [joined_option, joined_value] = split_once(command[i], "=");
    const bool is_joined = joined_option.starts_with("--") && !joined_value.empty();
    const std::string_view option = is_joined ? joined_option : command[i - 1];
    const std::string_view value = is_joined ? joined_value : command[i];
    const std::string_view program = base_name(command[0]);
    if ((option == "-l" && matches_any(program, "ssh rsh")) || matches_any(option, "--uid --user"))
      stand_ins.learn_user(value);
    if (is_joined && is_one_path(value, TextKind::argument)) stand_ins.learn_path(value);
    const bool is_slurms = matches_any(option, "-w -x") && matches_any(program, "srun sbatch salloc");
    if (!is_slurms && !matches_any(option, "-H -host -hosts --host --hosts --hostname --nodelist --exclude")) continue;
    for (const std::string& host : expand_host_list(value).value_or({})) {
      stand_ins.learn_host(std::ranges::count(host, ':') == 1 ? split_once(host, ":").first : host);
    }
  }
}

void learn_text(StandIns& stand_ins, std::string_view text, TextKind kind) {
  if (kind == TextKind::fixed) return;
  if (kind == TextKind::host) return stand_ins.learn_host(text);
  if (kind == TextKind::user) return stand_ins.learn_user(text);
  if (kind == TextKind::host_id) return stand_ins.learn_host_id(text);
  if (kind == TextKind::module) return stand_ins.keep_file_name(text);
  const bool is_bare_file = matches_pattern(text, "*.*") && is_host_name(text) && !contains(text, ":");
  if ((kind == TextKind::path || kind == TextKind::argument) && (is_one_path(text, kind) || is_bare_file)) {
    stand_ins.learn_path(text);
  }
  stand_ins.learn_from(text);
}

// A script's line is text, and its words name files and hosts as those of a command line do.
void learn_from_script_line(StandIns& stand_ins, std::string_view line) {
  const std::vector<std::string_view> parts = words(line, " \t;\"'<>");
  std::vector<std::string> command{parts.begin(), parts.end()};
  if (command.empty()) return;
  if (command.front() == "#SBATCH") command.front() = "sbatch";
  learn_from_options(stand_ins, command);
  // A module's name, such as openmpi/4.1.6, is no path.
  if (matches_any(command.front(), "module ml")) return;
  for (const std::string& word : command) learn_text(stand_ins, word, TextKind::argument);
}

void learn(StandIns& stand_ins, Capture& capture) {
  learn_from_options(stand_ins, capture.job.command);
  for (const Program& program : capture.programs.rows) {
    stand_ins.keep_file_name(base_name(program.executable));
    stand_ins.keep_file_name(program.name);
    learn_from_options(stand_ins, program.command);
    for (const auto& [name, value] : program.environment) {
      if (name == "DISPLAY" && !value.starts_with('/')) stand_ins.learn_host(split_once(value, ":").first);
    }
  }
  for (const std::string& line : capture.job.launch_lines) learn_from_script_line(stand_ins, line);
  walk<Frame>(capture.stacks, [&](const Frame& frame) { stand_ins.keep_file_name(base_name(frame.file)); });
  walk<PythonFrame>(capture.python_stacks,
                    [&](const PythonFrame& frame) { stand_ins.keep_file_name(base_name(frame.file)); });
  for (const Event& event : capture.timeline) {
    if (!event.value) continue;
    if (event.value->kind == ValueKind::host_name) stand_ins.learn_host(event.value->text);
    if (event.value->kind == ValueKind::host_id) stand_ins.learn_host_id(split_once(event.value->text, " ").first);
  }
  std::array<std::unordered_set<std::string_view>, raw(TextKind::hash) + 1> seen;
  walk_texts(capture, TextKind::prose, [&](const std::string& text, TextKind kind) {
    if (seen.at(raw(kind)).insert(text).second) learn_text(stand_ins, text, kind);
  });
  stand_ins.assign();
}

std::string replaced(StandIns& stand_ins, std::string_view text, TextKind kind) {
  switch (kind) {
    case TextKind::fixed: return std::string{text};
    case TextKind::host: return stand_ins.whole_host(text);
    case TextKind::serial: return stand_ins.serial(text);
    case TextKind::host_id: return stand_ins.host_id(text);
    case TextKind::hash: return stand_ins.hash(text);
    case TextKind::module:
      return kind_of_library(text) != LibraryKind::other ? std::string{text} : stand_ins.text(text);
    case TextKind::path:
    case TextKind::argument: return is_one_path(text, kind) ? stand_ins.path(text) : stand_ins.text(text);
    default: return stand_ins.text(text);
  }
}

// Only the program's name is left of a command line. A process that has set its title has all of it in one word.
void omit_arguments(std::vector<std::string>& command) {
  if (!command.empty()) command = {std::string{split_once(command.front(), " ").first}};
}

// A step is named after its program, or by the user.
void omit(Omission omission, Step& step) {
  if (omission == Omission::arguments) step.name.clear();
}

void omit(Omission omission, Event& event) {
  if (event.operation == (omission == Omission::output ? Operation::abort : Operation::spawn)) event.detail.clear();
}

// The system's words for an error or a signal, if the text starts with some. Another rank may have written the rest.
std::string system_words_in(std::string_view text) {
  constexpr int kMostErrors = 134;
  std::string longest;
  for (int number = 1; number < kMostErrors; ++number) {
    for (const std::string& known : {std::generic_category().message(number), std::string{::strsignal(number)}}) {
      if (text.starts_with(known) && known.size() > longest.size()) longest = known;
    }
  }
  return longest;
}

// What a launcher's or library's message was taken to mean stays, without its line.
void omit(Omission omission, Message& message) {
  if (omission != Omission::output) return;
  message.reason = system_words_in(message.reason);
  message.text = fmt::format("({}{}{})", message.symptom, message.reason.empty() ? "" : ": ", message.reason);
}

void omit(Omission omission, Capture& capture) {
  for (Step& step : capture.job.steps) omit(omission, step);
  for (Event& event : capture.timeline) omit(omission, event);
  for (Message& message : capture.messages) omit(omission, message);
  if (omission == Omission::output) return capture.output.clear();
  omit_arguments(capture.job.command);
  capture.job.launch_lines.clear();
  for (Program& program : capture.programs.rows) omit_arguments(program.command);
}

void omit_from_value(Omission omission, fact::Datum& value) {
  if (auto* step = std::get_if<Step>(&value)) omit(omission, *step);
  if (auto* event = std::get_if<Event>(&value)) omit(omission, *event);
  if (auto* message = std::get_if<Message>(&value)) omit(omission, *message);
  auto* line = std::get_if<fact::Command>(&value);
  if (omission == Omission::arguments && line != nullptr) omit_arguments(line->command);
}

// In upper or lower case, and inside other words too.
std::string without_words(std::string_view text, const std::vector<std::string>& hidden) {
  const auto is_alike = [](unsigned char left, unsigned char right) {
    return std::tolower(left) == std::tolower(right);
  };
  std::string kept;
  while (!text.empty()) {
    std::size_t length = 0;
    for (const std::string& word : hidden) {
      if (std::ranges::equal(text.substr(0, word.size()), word, is_alike)) length = std::max(length, word.size());
    }
    kept += length > 0 ? kHidden : text.substr(0, 1);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return kept;
}

}  // namespace

Capture Redactor::redact(Capture capture) {
  learn(stand_ins_, capture);
  capture.redacted = true;
  for (const Omission omission : options_.omitted) {
    omit(omission, capture);
    if (std::ranges::count(capture.omitted, omission) == 0) capture.omitted.push_back(omission);
  }
  std::array<std::unordered_map<std::string, std::string>, raw(TextKind::hash) + 1> done;
  walk_texts(capture, TextKind::prose, [&](std::string& text, TextKind kind) {
    const auto [place, is_new] = done.at(raw(kind)).try_emplace(text);
    if (is_new) place->second = without_words(replaced(stand_ins_, text, kind), options_.hidden_words);
    text = place->second;
  });
  return capture;
}

Conclusion Redactor::redact_conclusion(Conclusion conclusion) {
  for (const Omission omission : options_.omitted)
    walk_values(conclusion, [&](fact::Datum& value) { omit_from_value(omission, value); });
  walk_all_texts(conclusion, [&](std::string& text, TextKind kind) {
    text = without_words(replaced(stand_ins_, text, kind), options_.hidden_words);
  });
  return conclusion;
}

void Redactor::write_map(std::ostream& out) const {
  std::vector<std::string> names;
  for (const auto& entry : stand_ins_.originals()) names.push_back(entry.first);
  std::ranges::sort(names, host_order);
  for (const std::string& name : names)
    out << printable(name) << '\t' << printable(stand_ins_.originals().at(name)) << '\n';
}

}  // namespace wireup
