#include "model/secrets.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <utility>

#include "base/text.h"
#include "model/environment.h"

namespace wireup {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::string_view kBlank = " \t\r";
constexpr std::string_view kQuotes = "'\"";

// These are followed by NAME=VALUE, once or several times.
constexpr std::string_view kTakeAssignments = "-x --x env */env export declare --export --setenv --*-env";
// These are followed by NAME VALUE, or by NAME=VALUE.
constexpr std::string_view kTakePair = "-genv -env --genv --env setenv";
constexpr std::string_view kTakeParameter = "-mca -gmca --*mca";
constexpr std::string_view kLaunchers = "mpirun* mpiexec* srun */mpirun* */mpiexec* */srun";
// Open MPI's transport key is the job's key on the fabric. PMI's own "key" is only a name.
constexpr std::string_view kSecretNames =
    "*token *tokens *token_* *secret* *passw* *passphrase* *cookie* *credential* *cred *authorization *auth *apikey "
    "*_key *-key *precondition_transports pass *-pass *_pass pwd *-pwd *_pwd pw *-pw *_pw *-signature *_signature "
    "*accesskey *privatekey";
// These are followed by NAME:PASSWORD.
constexpr std::string_view kTakeLogin = "-u -U -s*u -f*u -k*u -L*u -v*u --user --proxy-user --login";
// To these, -p gives a password.
constexpr std::string_view kPasswordPrograms = "sshpass mysql* mariadb* login";
// How well-known services start their tokens.
constexpr std::string_view kTokenShapes =
    "eyJ* ghp_* gho_* ghs_* github_pat_* glpat-* hf_* sk-* xoxb-* xoxp-* AKIA* ASIA*";
constexpr std::string_view kDumpLetters = "0123456789abcdefABCDEF[]";
constexpr std::size_t kShortestToken = 20;
constexpr std::size_t kShortestDump = 16;      // hex digits, after "="
constexpr std::size_t kShortestBareDump = 48;  // longer than a build id or a commit

bool is_upper(unsigned char c) { return std::isupper(c) != 0; }
bool is_lower(unsigned char c) { return std::islower(c) != 0; }
bool is_name_letter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }
bool is_token_letter(char c) { return is_name_letter(c) || c == '-'; }

// FOO and OMPI_MCA_foo, but not a protocol's "cmd", ssh's "BatchMode", or the "PE" of Open MPI's --map-by.
bool looks_like_variable(std::string_view name) {
  const std::string_view head = name.substr(0, name.find('_', 1));
  return std::ranges::any_of(head, is_upper) && std::ranges::none_of(head, is_lower) && name != "PE";
}

std::string_view without_quotes(std::string_view word) {
  const auto first = word.find_first_not_of("'\"\\([");
  return first == kNone ? "" : word.substr(first, word.find_last_not_of("'\"\\,") + 1 - first);
}

// "[node01:4182]", "0:", "12" and "2026-03-02T09:14:07Z" stand before what a line really says.
bool is_tag(std::string_view word) {
  return !contains(word, "=") &&
         (matches_any(word, "[* *] *:") || std::isdigit(static_cast<unsigned char>(word[0])) != 0);
}

// What a table or a configuration file puts between a name and its value.
bool is_separator(std::string_view word) {
  return word == "=" || word == ":" || word == "=>" || word.starts_with("...");
}

// The quote that is open at the end of the text, or a blank.
char open_quote(std::string_view text) {
  const std::size_t last = text.find_last_of(kQuotes);
  return last != kNone && std::ranges::count(text, text[last]) % 2 == 1 ? text[last] : ' ';
}

// Just past the quote that closes a value. Hydra prints quotes within a value as they are, so only one that also ends
// a word counts.
std::size_t closing_quote(std::string_view line, std::size_t from, char quote) {
  for (std::size_t at = from; (at = line.find(quote, at)) != kNone; ++at) {
    const bool ends_word = at + 1 == line.size() || contains(" \t\r;,)]}", line.substr(at + 1, 1));
    if (ends_word && line[at - 1] != '\\') return at + 1;
  }
  return kNone;
}

// Where the shell word that goes on at `from` ends.
std::size_t end_of_word(std::string_view line, std::size_t from) {
  std::size_t at = from;
  while (at < line.size() && !contains(kBlank, line.substr(at, 1))) {
    if (contains(kQuotes, line.substr(at, 1)) && (at == from || line.find(line[at], at + 1) != kNone)) {
      at = std::min(closing_quote(line, at + 1, line[at]), line.size());
    } else {
      at += line[at] == '\\' ? 2 : 1;
    }
  }
  at = std::min(at, line.size());
  return at > from && line[at - 1] == ';' ? at - 1 : at;
}

// In a listing of the environment, a value is not quoted and may hold blanks.
std::size_t end_of_listed_value(std::string_view line, std::size_t from) {
  const std::size_t first_end = end_of_word(line, from);
  for (const std::string_view word : words(line.substr(first_end), kBlank)) {
    if (word == "export" || matches_any(word, kLaunchers)) {
      return std::max(first_end, line.find_last_not_of(" \t;", word.data() - line.data() - 1) + 1);
    }
  }
  return line.size();
}

// The length of the secret at the start of `rest`, if its shape alone shows it; else 0. `run` is its first word.
std::size_t token_length(std::string_view before, std::string_view rest, std::string_view run) {
  if (before.ends_with("://")) {
    const std::size_t login_end = rest.substr(0, rest.find_first_of("/ \t")).rfind('@');
    if (login_end != kNone) return login_end;
  }
  // A query string signs or parametrises a request, and no diagnosis needs it.
  if (before.ends_with('?') || before.ends_with('&') || before.ends_with('#')) {
    const bool is_in_url = contains(before.substr(before.find_last_of(" \t'\"") + 1), "://");
    const bool is_parameter =
        !before.ends_with('#') && !before.ends_with("&&") && rest.substr(run.size()).starts_with('=');
    if ((is_in_url && !before.ends_with('&')) || is_parameter)
      return std::min(rest.find_first_of(" \t\r'\"`"), rest.size());
  }
  if (run.empty() || before.ends_with('/')) return 0;
  const bool is_token = run.size() >= kShortestToken && matches_any(run, kTokenShapes);
  if (before.ends_with("MUNGE:") || is_token) {
    return std::min(rest.find_first_of(" \t\r'\":,;"), rest.size());
  }
  const bool is_value = before.ends_with('=') || before.ends_with('#');
  // MPICH writes eight zero bytes as "[8]".
  const std::string_view dump = is_value ? rest.substr(0, rest.find_first_not_of(kDumpLetters)) : run;
  const bool is_dump = dump.size() >= std::max(run.size(), is_value ? kShortestDump : kShortestBareDump);
  return is_dump && dump.find_first_not_of(kDumpLetters) == kNone ? dump.size() : 0;
}

// Such as a line of a private key, which a listing of the environment prints with no name before it.
bool is_base64(std::string_view line) {
  const auto is_base64 = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '/' || c == '='; };
  return line.size() >= kShortestBareDump && std::ranges::all_of(line, is_base64) && !line.starts_with('/') &&
         std::ranges::any_of(line, is_upper) && std::ranges::any_of(line, is_lower) &&
         line.find('=') >= line.size() - 2;
}

struct MappingEntry {
  std::string_view name;
  std::string_view value;
};

// The text between the quote at `at` and its partner, or the end of a line that was cut.
std::string_view quoted_at(std::string_view line, std::size_t at) {
  std::size_t end = at + 1;
  while (end < line.size() && line[end] != line[at]) end += line[end] == '\\' ? 2 : 1;
  return line.substr(at + 1, end - at - 1);
}

// 'NAME': 'value' as Python prints it, and the like in JSON, Ruby, Perl and a list of pairs.
std::vector<MappingEntry> mapping_entries(std::string_view line) {
  std::vector<MappingEntry> entries;
  for (std::size_t at = 0; (at = line.find_first_of(kQuotes, at)) != kNone; ++at) {
    const std::string_view rest = line.substr(at + 1);
    const std::string_view name = rest.substr(0, rest.find_first_of(" \t'\""));
    if (name.empty() || !rest.substr(name.size()).starts_with(line[at])) continue;
    const std::size_t after = at + name.size() + 2;
    const std::size_t quote = line.find_first_not_of(" :=>,b", after);
    if (quote == kNone || !contains(kQuotes, line.substr(quote, 1))) continue;
    const std::string_view link = trim(line.substr(after, quote - after));
    const bool is_pair =
        link.starts_with(',') && matches_any(line.substr(at - std::min<std::size_t>(at, 2), 2), "*( (b");
    if (!link.starts_with(':') && !link.starts_with("=>") && !is_pair) continue;
    entries.push_back({name, quoted_at(line, quote)});
    at = quote + entries.back().value.size() + 1;
  }
  return entries;
}

// A printed environment has its values hidden, as a listing of it has. pprint gives each variable a line, and each
// part of a long value.
std::string without_mapping_values(std::string_view line) {
  std::vector<MappingEntry> entries = mapping_entries(line);
  const auto is_variable = [](const MappingEntry& entry) { return looks_like_variable(entry.name); };
  const std::string_view text = trim(line);
  const bool is_pretty_printed =
      entries.size() <= 1 && !line.starts_with('\'') && matches_any(text, "'* {'*") && !matches_pattern(text, "{*}");
  if (is_pretty_printed && entries.empty() && text.starts_with('\'')) {
    const std::string_view part = quoted_at(line, line.find('\''));
    if (text.size() <= part.size() + std::string_view{"''})"}.size()) entries.push_back({"", part});
  }
  const bool is_environment =
      is_pretty_printed || contains(line, "environ(") || std::ranges::count_if(entries, is_variable) > 1;
  std::string kept;
  std::size_t copied = 0;
  for (const MappingEntry& entry : entries) {
    if (is_kept_variable(entry.name) || !(is_environment || is_variable(entry) || names_a_secret(entry.name))) continue;
    const auto start = static_cast<std::size_t>(entry.value.data() - line.data());
    kept.append(line.substr(copied, start - copied)).append(kHidden);
    copied = start + entry.value.size();
  }
  return kept.append(line.substr(copied));
}

// What an assignment at the start of a text can be.
//   output: a line of a listing of the environment, whose value is not quoted and may hold blanks.
//   argument: likewise, but in lower case it is more often a program's own setting.
//   script: a shell's assignment.
enum class Kind : std::uint8_t { output, argument, script };

// Reads words in turn, and remembers what the last one announced.
class Scrubber {
 public:
  std::string line(std::string_view text, Kind kind) {
    const std::string without_values = without_mapping_values(text);
    line_ = without_values;
    kind_ = kind;
    kept_.clear();
    copied_ = 0;
    bool is_first = true;
    for (std::size_t at = 0; (at = line_.find_first_not_of(kBlank, at)) != kNone;) {
      const std::string_view word = line_.substr(at, line_.find_first_of(kBlank, at) - at);
      if (kind == Kind::script && is_first && next_ == Next::anything) next_ = Next::assignment;
      read_word(at, word, is_first && kind != Kind::script);
      at = std::max(at + word.size(), copied_);
      is_first =
          kind == Kind::script ? contains(";&|(", line_.substr(at - 1, 1)) : word == ":" || (is_first && is_tag(word));
    }
    return without_tokens(kept_.append(line_.substr(copied_)));
  }

  std::string argument(std::string_view text) {
    const bool follows_dash_c = std::exchange(after_dash_c_, matches_any(text, "-c -lc -ec -xc -ic --wrap"));
    if (next_ == Next::secret || next_ == Next::setting) {
      if (std::exchange(next_, Next::anything) == Next::secret) named_secrets_.emplace_back(text);
      return std::string{kHidden};
    }
    // A value may span lines, so an argument is read as one.
    const Kind kind = follows_dash_c ? Kind::script : Kind::argument;
    std::string flat{text};
    if (kind == Kind::argument) std::ranges::replace(flat, '\n', '\r');
    std::vector<std::string> lines;
    for (const std::string_view part : split(flat, '\n')) lines.push_back(line(part, kind));
    std::string kept = join(lines, "\n");
    return kept == flat ? std::string{text} : kept;
  }

  std::vector<std::string> named_secrets() && { return std::move(named_secrets_); }

 private:
  // A setting is the value of a variable that is hidden only because it is not known.
  enum class Next : std::uint8_t { anything, assignment, variable, parameter, login, setting, secret };

  void read_word(std::size_t at, std::string_view word, bool is_listing) {
    const Next expected = std::exchange(next_, Next::anything);
    const std::string_view bare = without_quotes(word);
    if (expected == Next::secret || expected == Next::setting) {
      if (matches_any(bare, "Bearer bearer Basic basic token Token") || is_separator(word))
        return void(next_ = expected);
      return hide(at, end_of_word(line_, at) - (word.ends_with(',') ? 1 : 0), expected == Next::secret);
    }
    if (read_password(at, word, expected)) return;
    const auto [label, value] = split_once(bare, ":");
    if (matches_any(label, "Cookie cookie Set-Cookie set-cookie") && label != bare && value.empty())
      return hide(std::min(at + word.size() + 1, line_.size()),
                  std::min(line_.find_first_of(kQuotes, at + word.size()), line_.size()), false);
    if (!value.empty() && !value.starts_with('/') && std::ranges::all_of(label, is_token_letter) &&
        !label.ends_with("auth") && names_a_secret(label))
      return hide(at + word.find(':') + 1, end_of_word(line_, at), true);
    if (contains(word, "=")) {
      const bool are_variables = expected == Next::assignment || expected == Next::variable ||
                                 matches_any(bare, "--export=* --env=* --setenv=* --genv=* -x*=*");
      if (expected == Next::assignment) next_ = expected;
      return read_assignments(at, word, are_variables, is_listing);
    }
    const std::string_view after = line_.substr(at + word.size());
    const bool is_assigned = after.starts_with('\t') || is_separator(split_once(trim(after), " ").first);
    next_ = is_assigned && names_a_secret(bare) ? Next::secret : announced_by(bare, expected);
  }

  // NAME:PASSWORD or NAME%PASSWORD after an option that takes a login, and the -p of some programs.
  bool read_password(std::size_t at, std::string_view word, Next expected) {
    has_password_option_ = has_password_option_ || matches_any(base_name(word), kPasswordPrograms);
    std::size_t start = kNone;
    if (has_password_option_ && word.starts_with("-p")) {
      has_password_option_ = false;
      if (word == "-p") next_ = Next::secret;
      start = 1;
    } else if (expected == Next::login || matches_any(word, "-u*:* --user=* --proxy-user=*")) {
      start = word.find_first_of(":%");
      // date and python have a -u of their own.
      if (contains(word, "://") || word.starts_with('+') || matches_any(word.substr(0, start), "*/* *.py"))
        start = kNone;
    }
    if (start == kNone || word.find_first_not_of("0123456789:") == kNone) return false;  // as in docker's UID:GID
    hide(at + start + 1, kind_ == Kind::argument && at == 0 ? line_.size() : end_of_word(line_, at), true);
    return true;
  }

  static Next announced_by(std::string_view word, Next expected) {
    if (expected == Next::variable) {
      return is_kept_variable(word) ? Next::anything : names_a_secret(word) ? Next::secret : Next::setting;
    }
    if (matches_any(word, kTakeLogin)) return Next::login;
    if (expected == Next::parameter) {
      return word.ends_with("env_list") ? Next::assignment : names_a_secret(word) ? Next::secret : Next::anything;
    }
    if (matches_any(word, kTakeAssignments) && word != "--env") return Next::assignment;
    if (matches_any(word, kTakePair)) return Next::variable;
    if (matches_any(word, kTakeParameter)) return Next::parameter;
    // env's options, the count that Hydra puts before a list, and the colon in srun's table of its options
    if (expected == Next::assignment && (matches_any(word, "-i -- -x :") || parse_number<int>(word))) return expected;
    if (word == "Bearer" || word == "MIT-MAGIC-COOKIE-1") return Next::secret;
    const bool is_label = word.ends_with(':');
    if (is_label) word = without_quotes(word.substr(0, word.size() - 1));
    return (is_label || word.starts_with('-')) && names_a_secret(word) ? Next::secret : Next::anything;
  }

  void read_assignments(std::size_t word_start, std::string_view word, bool are_variables, bool is_listing) {
    for (std::size_t sign = 0; (sign = word.find('=', sign + 1)) != kNone;) {
      std::size_t start = sign;
      while (start > 0 && (is_token_letter(word[start - 1]) || word[start - 1] == '%')) --start;
      const std::string_view name = word.substr(start, sign - start);
      const std::size_t value = word_start + sign + 1;
      const char opener = open_quote(word.substr(0, start));
      const bool is_option = name.starts_with('-') && !name.starts_with("-x");
      const bool is_variable =
          !is_option && (are_variables || (start == 0 && is_listed(word_start, name)) || looks_like_variable(name));
      if (name.empty() || is_kept_variable(name) || !(is_variable || names_a_secret(name))) continue;
      const std::size_t quote_end = contains(kQuotes, {&opener, 1}) ? closing_quote(line_, value, opener) : 0;
      if (quote_end != 0) return hide(value, quote_end == kNone ? line_.size() : quote_end - 1, names_a_secret(name));
      return hide(value, is_listing ? end_of_listed_value(line_, value) : end_of_word(line_, value),
                  names_a_secret(name));
    }
  }

  // A listing has one variable on a line, whereas a PMI message or a program's own report has several fields.
  bool is_listed(std::size_t at, std::string_view name) const {
    if (kind_ != Kind::output || line_.find_first_not_of(kBlank) != at || matches_any(name, "cmd mcmd")) return false;
    return at > 0 || line_.find('=', line_.find_first_of(kBlank)) == kNone;
  }

  void hide(std::size_t from, std::size_t to, bool is_named_secret) {
    if (to <= from) return;
    if (is_named_secret) named_secrets_.emplace_back(without_quotes(line_.substr(from, to - from)));
    kept_.append(line_.substr(copied_, from - copied_)).append(kHidden);
    copied_ = to;
  }

  std::string_view line_;
  Kind kind_ = Kind::output;
  std::string kept_;
  std::size_t copied_ = 0;  // of line_, into kept_
  Next next_ = Next::anything;
  bool after_dash_c_ = false;
  bool has_password_option_ = false;
  std::vector<std::string> named_secrets_;
};

}  // namespace

bool names_a_secret(std::string_view name) {
  std::string lower{name};
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return matches_any(lower, kSecretNames);
}

std::string without_tokens(std::string_view line) {
  if (is_base64(trim(line))) return std::string{kHidden};
  std::string kept;
  for (std::size_t at = 0; at < line.size();) {
    const std::string_view rest = line.substr(at);
    const std::string_view run = rest.substr(0, std::ranges::find_if_not(rest, is_token_letter) - rest.begin());
    const std::size_t secret = token_length(line.substr(0, at), rest, run);
    const std::size_t length = secret > 0 ? secret : std::max<std::size_t>(run.size(), 1);
    kept += secret > 0 ? kHidden : rest.substr(0, length);
    at += length;
  }
  return kept;
}

std::string without_secrets(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    // srun's label does not make a line of a listing any less of one.
    const auto [label, rest] = split_once(line, ": ");
    const std::size_t start = !rest.empty() && parse_number<int>(trim(label)) ? label.size() + 2 : 0;
    lines.push_back(std::string{line.substr(0, start)} + Scrubber{}.line(line.substr(start), Kind::output));
  }
  return join(lines, "\n");
}

std::vector<std::string> without_secrets(std::vector<std::string> command) {
  Scrubber scrubber;
  for (std::string& word : command) word = scrubber.argument(word);
  return command;
}

std::vector<std::string> secrets_named_in(const std::vector<std::string>& command) {
  Scrubber scrubber;
  for (const std::string& word : command) scrubber.argument(word);
  return std::move(scrubber).named_secrets();
}

}  // namespace wireup
