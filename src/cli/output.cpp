#include "cli/output.h"

#include <sys/ioctl.h>

#include <iostream>
#include <sstream>

#include "base/child_process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "diagnosis/probe_verdict.h"
#include "model/secret_values.h"
#include "report/conclusion_texts.h"
#include "report/wording/verdict.h"
#include "tui/terminal.h"

namespace wireup::cli {

Result<Output> Output::open(const Options& options) {
  if (const auto usable = options.live ? tui::check_terminal() : Result<>{}; !usable) return usable.error();
  if (options.format == Format::wireup && ::isatty(STDOUT_FILENO) != 0)
    return error("the format wireup is compressed, and standard output is a terminal; use -o FILE.wireup");
  Output output;
  output.format_ = options.format;
  output.any_hang_ = options.any_hang;
  if (options.redact) output.redactor_.emplace(options.redaction);
  for (const std::string& path : options.output_paths) {
    const auto format = format_of_path(path);
    if (!format)
      return error("cannot tell the format of {}; end its name with one of {}", path, join(file_endings(), ", "));
    auto file = OutputFile::open(path);
    if (!file) return file.error();
    output.files_.push_back({*format, std::move(*file)});
    if (!options.redact) continue;
    auto map = OutputFile::open(path + ".map");
    if (!map) return map.error();
    output.files_.back().map = std::move(*map);
  }
  return output;
}

std::optional<Capture> Output::clean(const Capture& capture, Conclusion& conclusion) {
  // A live job may have been given a secret of ours on a host where no environment holds it.
  const SecretValues secrets = capture.source == Source::log ? SecretValues{} : SecretValues::own();
  std::optional<Capture> cleaned = with_secrets_removed(capture, secrets);
  if (cleaned) remove_secrets(conclusion, capture, secrets);
  if (redactor_) {
    cleaned = redactor_->redact(std::move(cleaned).value_or(capture));
    conclusion = redactor_->redact_conclusion(std::move(conclusion));
  }
  return cleaned;
}

Result<> Output::publish(const Capture& capture, Conclusion conclusion, std::optional<int> stream) {
  const std::optional<Capture> cleaned = clean(capture, conclusion);
  return write(cleaned ? *cleaned : capture, put_in_words(conclusion), stream);
}

std::string Output::text_of(const Capture& capture, Conclusion conclusion) {
  const std::optional<Capture> cleaned = clean(capture, conclusion);
  std::ostringstream text;
  export_capture(text, Format::text, cleaned ? *cleaned : capture, put_in_words(conclusion));
  return std::move(text).str();
}

int Output::status_of(const Conclusion& conclusion) const {
  const auto after = conclusion.after_start ? conclusion.after_start->state : AfterStartState::unknown;
  const bool hangs = after == AfterStartState::held || after == AfterStartState::deadlocked;
  return any_hang_ && hangs ? exit_status::kFault : exit_status::of(conclusion.state);
}

Result<> Output::write(const Capture& capture, const Diagnosis& diagnosis, std::optional<int> stream) {
  // The files come first: a reader that closes the pipe ends this program.
  Result<> outcome;
  for (File& each : files_) {
    auto written = each.file.write([&](std::ostream& out) { export_file(out, each.format, capture, diagnosis); });
    if (written && each.map) written = each.map->write([&](std::ostream& out) { redactor_->write_map(out); });
    if (outcome) outcome = written;
  }
  if (!stream) return outcome;
  export_capture(stream == STDERR_FILENO ? std::cerr : std::cout, format_, capture, diagnosis, style_of(*stream));
  return outcome ? finish_standard_output() : outcome;
}

TextStyle style_of(int stream) {
  TextStyle style;
  if (::isatty(stream) == 0) return style;
  style.colour = own_variable("NO_COLOR").empty() && own_variable("TERM") != "dumb";
  winsize size{};
  if (::ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) style.width = size.ws_col;
  return style;
}

Result<> finish_standard_output() {
  if (!std::cout.flush()) return system_error("cannot write to standard output");
  return {};
}

int report(Output& output, const Capture& capture, const Conclusion& conclusion) {
  const auto published = output.publish(capture, conclusion);
  if (!published) return refuse(published.error());
  if (capture.source != Source::probe) return output.status_of(conclusion);
  if (count_hazards(conclusion) > 0) return exit_status::kFault;
  const bool saw_all = std::ranges::all_of(capture.hosts, [](const Host& host) { return host.answered == true; });
  return saw_all ? exit_status::kFine : exit_status::kUnknown;
}

}  // namespace wireup::cli
