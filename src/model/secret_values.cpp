#include "model/secret_values.h"

#include <unistd.h>

#include "model/environment.h"
#include "model/secrets.h"
#include "model/texts.h"

namespace wireup {
namespace {

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text)
    encoded += std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' ? std::string(1, static_cast<char>(c))
                                                                        : fmt::format("%{:02X}", c);
  return encoded;
}

// Calls change(field, content) with what each field that can hold a secret should be.
template <class AnyCapture, class Change>
void clean_fields(AnyCapture& capture, const SecretValues& values, const Change& change) {
  // Hosts' names tie the capture together, and the system's words are nobody's secret.
  walk_texts(capture, TextKind::prose, [&](auto& text, TextKind kind) {
    if (kind == TextKind::fixed || kind == TextKind::host) return;
    if (!values.empty()) change(text, values.hidden_in(text));
    if (text.find_first_of("?&@") != std::string::npos) change(text, without_tokens(text));
  });
  const auto clean = [&](auto& field) { change(field, without_secrets(field)); };
  clean(capture.job.command);
  for (auto& line : capture.job.launch_lines) clean(line);
  for (auto& program : capture.programs.rows) {
    clean(program.command);
    auto kept = program.environment;
    std::erase_if(kept, [](const auto& variable) { return !is_kept_variable(variable.first); });
    change(program.environment, std::move(kept));
  }
  for (auto& line : capture.output) clean(line.text);
  for (auto& message : capture.messages) {
    for (auto* field : {&message.text, &message.subject, &message.reason}) clean(*field);
  }
  for (auto& host : capture.hosts) {
    for (auto& route : host.routes) clean(route.message);
  }
  for (auto& event : capture.timeline) {
    if (event.operation == Operation::abort) clean(event.detail);
    if (event.value && event.value->kind == ValueKind::opaque) change(event.value->text, std::string{});
  }
}

}  // namespace

const SecretValues& SecretValues::own() {
  static const SecretValues values = [] {
    SecretValues found;
    found.learn(proc::read_environment(Pid{::getpid()}).value_or({}));
    return found;
  }();
  return values;
}

// A short word is a setting, such as "yes" or "native", and a short number is in every text.
void SecretValues::add(std::string_view value) {
  constexpr std::size_t kShortest = 8;
  constexpr std::size_t kShortestMixed = 6;
  // A path is where the secret is kept. Base64 may start with a slash too, but it has no dots, and both cases.
  const bool has_upper = std::ranges::any_of(value, [](unsigned char c) { return std::isupper(c) != 0; });
  const bool is_path =
      value.starts_with('/') && (!has_upper || std::ranges::count(value, '/') > 2 || contains(value, "."));
  if (is_path || contains(value, kHidden)) return;
  for (const std::string_view line : words(value, "\r\n")) {
    const bool is_mixed = std::ranges::any_of(line, is_digit) && !std::ranges::all_of(line, is_digit);
    if (line.size() >= (is_mixed ? kShortestMixed : kShortest))
      values_.insert({std::string{line}, percent_encoded(line)});
  }
}

void SecretValues::learn(const proc::Environment& environment) {
  for (const auto& [name, value] : environment.entries()) {
    const auto [known, is_new] = is_secret_name_.try_emplace(std::string{name});
    if (is_new) known->second = names_a_secret(name) && name != "PWD";
    // A variable such as SSH_AUTH names a method.
    if (known->second && !(name.ends_with("AUTH") && std::ranges::none_of(value, is_digit))) add(value);
    if (const auto at = value.find('@'); at != std::string_view::npos)
      add(split_once(split_once(value.substr(0, at), "://").second, ":").second);
  }
}

void SecretValues::learn(const std::vector<std::string>& command) {
  for (const std::string& value : secrets_named_in(command)) add(value);
}

void SecretValues::learn(const Capture& capture) {
  learn(capture.job.command);
  for (const Program& program : capture.programs.rows) learn(program.command);
}

std::string SecretValues::hidden_in(std::string text) const {
  for (const std::string& value : values_) {
    for (std::size_t at = 0; (at = text.find(value, at)) != std::string::npos; at += kHidden.size()) {
      text.replace(at, value.size(), kHidden);
    }
  }
  return text;
}

void remove_secrets(Capture& capture, SecretValues values) {
  values.learn(capture);
  clean_fields(capture, values, [](auto& field, auto content) { field = std::move(content); });
}

std::optional<Capture> with_secrets_removed(const Capture& capture, SecretValues values) {
  values.learn(capture);
  bool has_secret = false;
  clean_fields(capture, values,
               [&](const auto& field, const auto& content) { has_secret = has_secret || field != content; });
  if (!has_secret) return std::nullopt;
  Capture cleaned = capture;
  remove_secrets(cleaned, std::move(values));
  return cleaned;
}

}  // namespace wireup
