// The only file that includes toml++, which is slow to compile.
#include "catalogue/reader.h"

#include <toml++/toml.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "base/ids.h"
#include "base/text.h"

namespace wireup {
namespace {

constexpr std::string_view kSiteCausePrefix = "site-";
constexpr std::size_t kMostCauses = std::numeric_limits<std::underlying_type_t<Cause>>::max();

// It never leaves this file.
struct Mistake : std::runtime_error {
  using std::runtime_error::runtime_error;
};

std::string place_of(const toml::source_region& source) {
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

[[noreturn]] void reject(const toml::source_region& source, std::string_view reason) {
  throw Mistake{fmt::format("{}: {}", place_of(source), reason)};
}

// A long text is written on several lines, and is one line to its readers.
std::string text_of(const toml::node& node, std::string_view key) {
  if (!node.is_string()) reject(node.source(), fmt::format("`{}` must be text in quotes", key));
  std::string text;
  for (const std::string_view word : words(node.as_string()->get())) text.append(text.empty() ? "" : " ").append(word);
  if (text.empty()) reject(node.source(), fmt::format("`{}` is empty", key));
  return printable(text);
}

template <NamedEnum Enum>
Enum named(std::string_view name, std::string_view what, const toml::source_region& source) {
  const auto value = parse_name<Enum>(name);
  if (!value) reject(source, fmt::format("`{}` is no {}; use one of {}", name, what, join(names_of<Enum>(), ", ")));
  return *value;
}

// A table with a fixed set of keys.
class Keys {
 public:
  // `known` are separated by spaces.
  Keys(const toml::node& node, std::string_view known) : table_{node.as_table()} {
    if (table_ == nullptr) reject(node.source(), fmt::format("a table is needed here, with the keys: {}", known));
    for (const auto& [key, value] : *table_) {
      if (!matches_any(key.str(), known))
        reject(key.source(), fmt::format("`{}` is no key here; the keys are: {}", key.str(), known));
    }
  }

  bool has(std::string_view key) const { return table_->contains(key); }
  const toml::source_region& source() const { return table_->source(); }
  const toml::node& at(std::string_view key) const {
    if (!has(key)) reject(source(), fmt::format("`{}` is missing", key));
    return *table_->get(key);
  }

  std::string text(std::string_view key) const { return text_of(at(key), key); }
  std::string text(std::string_view key, const std::string& fallback) const { return has(key) ? text(key) : fallback; }
  // With its white space as it was written.
  std::string exact_text(std::string_view key) const {
    text(key);
    return at(key).as_string()->get();
  }

  bool flag(std::string_view key, bool fallback = false) const {
    if (has(key) && !at(key).is_boolean()) reject(at(key).source(), fmt::format("`{}` must be true or false", key));
    return has(key) ? at(key).as_boolean()->get() : fallback;
  }

  template <NamedEnum Enum>
  std::optional<Enum> name(std::string_view key) const {
    return has(key) ? std::optional{named<Enum>(text(key), key, at(key).source())} : std::nullopt;
  }

  // One value counts as a list of one.
  std::vector<const toml::node*> list(std::string_view key) const {
    if (!has(key)) return {};
    if (!at(key).is_array()) return {&at(key)};
    std::vector<const toml::node*> nodes;
    for (const toml::node& node : *at(key).as_array()) nodes.push_back(&node);
    return nodes;
  }

  // The tables [KEY.NAME].
  const toml::table& by_name(std::string_view key) const {
    static const toml::table none;
    if (has(key) && !at(key).is_table()) reject(at(key).source(), fmt::format("write this as [{}.NAME]", key));
    return has(key) ? *at(key).as_table() : none;
  }

 private:
  const toml::table* table_;
};

void check_name(const toml::key& name) {
  if (name.empty() || name.str().find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string_view::npos)
    reject(name.source(), fmt::format("the name `{}` may hold only lower-case letters, digits and -", name.str()));
}

// A fix is text, which holds for any MPI, or { AUDIENCE = "text" }.
std::vector<Fix> read_fixes(const Keys& keys) {
  std::vector<Fix> fixes;
  for (const toml::node* node : keys.list("fixes")) {
    if (!node->is_table()) {
      fixes.push_back({Audience::any, text_of(*node, "fixes")});
      continue;
    }
    for (const auto& [name, action] : *node->as_table())
      fixes.push_back({named<Audience>(name.str(), "MPI", name.source()), text_of(action, name.str())});
  }
  return fixes;
}

std::string read_summary(const Keys& keys) {
  constexpr std::string_view kSigns = "{}[]\\";  // They have a meaning to report/wording/.
  std::string summary = keys.text("summary");
  for (std::string_view rest = summary; rest.find_first_of(kSigns) != std::string_view::npos;) {
    rest.remove_prefix(rest.find_first_of(kSigns));
    if (!matches_any(rest, "{on}* {peers}* {subject}*"))
      reject(keys.at("summary").source(),
             "a summary may hold only {on}, {peers} and {subject} in braces, and no [, ] or \\");
    rest = split_once(rest, "}").second;
  }
  return summary;
}

PlainEntry read_plain_entry(const Keys& keys) {
  PlainEntry entry{
      .stuck = keys.text("stuck", ""), .whose_words = keys.text("whose_words", ""), .next = keys.text("next", "")};
  if (keys.has("whose")) entry.whose.emplace();
  for (const toml::node* party : keys.list("whose"))
    entry.whose->push_back(named<Party>(text_of(*party, "whose"), "party", party->source()));
  return entry;
}

PlainCase read_plain_case(const toml::node& node) {
  const Keys keys{node, "states causes symptoms facts needs stuck whose whose_words next"};
  return {read_plain_entry(keys),    keys.text("states", ""), keys.text("causes", ""),
          keys.text("symptoms", ""), keys.text("facts", ""),  keys.text("needs", "")};
}

DataRow read_row(const Keys& keys) {
  return {keys.exact_text("pattern"), keys.exact_text("example"), place_of(keys.at("pattern").source())};
}

// Adds one file to a catalogue. What one part of a file names, another file may define, so all files are read for
// their causes, then for their symptoms, then for their rows.
class FileReader {
 public:
  FileReader(Catalogue& into, const DataFile& file, bool is_sites)
      : into_{&into}, root_{toml::parse(file.text, std::string{file.name})}, is_sites_{is_sites} {}

  void read_causes() const {
    for (const auto& [name, node] : top().by_name("phase")) {
      const Keys keys{node, "headline meaning confirm doing"};
      const auto phase = named<Phase>(name.str(), "phase", name.source());
      into_->phases.at(raw(phase)) = {phase, keys.text("headline"), keys.text("meaning"), keys.text("confirm"),
                                      keys.text("doing")};
    }
    for (const toml::node* node : top().list("case")) into_->plain_cases.push_back(read_plain_case(*node));
    for (const auto& [name, node] : top().by_name("cause")) read_cause(name, node);
    for (const auto& [name, node] : top().by_name("advice")) {
      CauseEntry& entry = into_->causes.at(raw(known_cause(name.str(), name.source())));
      for (const toml::node* action : top_advice(name.str()))
        entry.fixes.push_back({Audience::site, text_of(*action, name.str())});
    }
    into_->contact = top().text("contact", into_->contact);
  }

  void read_symptoms() const {
    for (const auto& [name, node] : top().by_name("symptom")) {
      check_name(name);
      if (!into_->symptoms.emplace(name.str(), read_meaning(name.str(), node)).second)
        reject(name.source(), fmt::format("there is a symptom `{}` already; choose another name", name.str()));
    }
  }

  void read_rows() const {
    const Keys file = top();
    for (const auto& [name, node] : file.by_name("symptom")) {
      for (const char* key : {"unless", "needs"}) {
        if (const toml::node* other = node.as_table()->get(key)) known_symptom(*other);
      }
    }
    const MessageRow defaults{.speaker = file.text("speaker", "this site"),
                              .mpi = file.name<MpiFamily>("mpi").value_or(MpiFamily::unknown),
                              .symptom = file.has("errors") ? known_symptom(file.at("errors")) : symptom::kError,
                              .role = file.name<Role>("role").value_or(Role::other)};
    std::vector<MessageRow> messages;
    for (const toml::node* node : file.list("message")) {
      const Keys keys{*node, "symptom pattern example role fatal"};
      messages.push_back(read_message(keys, defaults));
      messages.back().symptom = known_symptom(keys.at("symptom"));
    }
    into_->messages.insert(is_sites_ ? into_->messages.begin() : into_->messages.end(), messages.begin(),
                           messages.end());
    for (const toml::node* node : file.list("mark")) read_mark(*node, defaults);
    read_parts(file);
  }

 private:
  Keys top() const {
    return {root_, is_sites_ ? "contact advice cause symptom message speaker mpi role errors mark"
                             : "cause case phase symptom message speaker mpi role errors mark reason failure word"};
  }

  std::vector<const toml::node*> top_advice(std::string_view cause) const {
    return Keys{top().at("advice"), "*"}.list(cause);
  }

  std::optional<Cause> find_cause(std::string_view name) const {
    const auto own = std::ranges::find(into_->site_causes, name);
    if (own == into_->site_causes.end()) return parse_name<Cause>(name);
    return static_cast<Cause>(kCountOf<Cause> + (own - into_->site_causes.begin()));
  }

  Cause known_cause(std::string_view name, const toml::source_region& source) const {
    const auto cause = find_cause(name);
    if (!cause) reject(source, fmt::format("there is no cause `{}`; `wireup-trace explain` lists them", name));
    return *cause;
  }

  std::string known_symptom(const toml::node& node) const {
    std::string name = text_of(node, "symptom");
    if (!into_->symptoms.contains(name))
      reject(node.source(), fmt::format("there is no symptom `{0}`; define it as [symptom.{0}]", name));
    return name;
  }

  // The prefix keeps a site's names apart from those of any later release.
  void add_site_cause(const toml::key& name) const {
    check_name(name);
    if (find_cause(name.str()))
      reject(name.source(), fmt::format("there is a cause `{}` already; add to it under [advice]", name.str()));
    if (!name.str().starts_with(kSiteCausePrefix))
      reject(name.source(), fmt::format("a site's cause must be called `{}{}`", kSiteCausePrefix, name.str()));
    if (into_->causes.size() == kMostCauses) reject(name.source(), fmt::format("more than {} causes", kMostCauses));
    into_->site_causes.emplace_back(name.str());
    into_->causes.emplace_back();
  }

  void read_cause(const toml::key& name, const toml::node& node) const {
    if (is_sites_) add_site_cause(name);
    const Keys keys{node, is_sites_ ? "headline phases meaning confirm fixes whose"
                                    : "headline phases meaning confirm fixes stuck whose whose_words next"};
    CauseEntry entry{.cause = known_cause(name.str(), name.source()),
                     .headline = keys.text("headline"),
                     .meaning = keys.text("meaning"),
                     .confirm = keys.text("confirm"),
                     .fixes = read_fixes(keys),
                     .plain = read_plain_entry(keys)};
    for (const toml::node* phase : keys.list("phases"))
      entry.phases.push_back(named<Phase>(text_of(*phase, "phases"), "phase", phase->source()));
    into_->causes.at(raw(entry.cause)) = entry;
  }

  Meaning read_meaning(std::string_view name, const toml::node& node) const {
    const Keys keys{
        node, "cause phase confidence blames summary fixes unless needs warning any_time follows unproved_in_log"};
    Meaning meaning{.symptom = std::string{name},
                    .phase = keys.name<Phase>("phase"),
                    .confidence = keys.name<Confidence>("confidence").value_or(Confidence::medium),
                    .blames = keys.name<Blames>("blames").value_or(Blames::nobody),
                    .fixes = read_fixes(keys),
                    .unless = keys.text("unless", ""),
                    .needs = keys.text("needs", ""),
                    .warning = keys.flag("warning"),
                    .any_time = keys.flag("any_time"),
                    .follows = keys.flag("follows"),
                    .unproved_in_log = keys.flag("unproved_in_log")};
    if (keys.has("cause") || keys.has("summary")) {
      meaning.cause = known_cause(keys.text("cause"), keys.at("cause").source());
      meaning.summary = read_summary(keys);
    }
    return meaning;
  }

  static MessageRow read_message(const Keys& keys, MessageRow row) {
    static_cast<DataRow&>(row) = read_row(keys);
    row.role = keys.name<Role>("role").value_or(row.role);
    row.fatal = keys.flag("fatal");
    return row;
  }

  void read_mark(const toml::node& node, const MessageRow& defaults) const {
    const Keys keys{node, "pattern example role fatal errors mpi version launcher"};
    MarkRow mark{read_message(keys, defaults), keys.text("version", ""),
                 keys.name<LauncherKind>("launcher").value_or(LauncherKind::unknown), keys.has("errors")};
    mark.mpi = keys.name<MpiFamily>("mpi").value_or(mark.mpi);
    if (mark.is_specific) mark.symptom = known_symptom(keys.at("errors"));
    into_->marks.push_back(std::move(mark));
  }

  void read_parts(const Keys& file) const {
    for (const toml::node* node : file.list("word")) {
      const Keys keys{*node, "pattern example weak"};
      into_->error_words.push_back({read_row(keys), keys.flag("weak")});
    }
    for (const toml::node* node : file.list("reason")) {
      const Keys keys{*node, "error pattern example"};
      into_->reasons.push_back({read_row(keys), keys.text("error")});
    }
    for (const toml::node* node : file.list("failure")) {
      const Keys keys{*node, "call errors within symptom example"};
      FailureRow row{{keys.text("call", ""), keys.exact_text("example"), place_of(keys.source())}};
      for (const toml::node* error : keys.list("errors")) row.errors.push_back(text_of(*error, "errors"));
      for (const toml::node* symptom : keys.list("within")) row.within.push_back(known_symptom(*symptom));
      row.symptom = known_symptom(keys.at("symptom"));
      into_->failures.push_back(std::move(row));
    }
  }

  Catalogue* into_;
  toml::table root_;
  bool is_sites_;
};

Result<Catalogue> with_files(Catalogue known, std::span<const DataFile> files, bool is_sites) {
  try {
    std::vector<FileReader> readers;
    readers.reserve(files.size());
    for (const DataFile& file : files) readers.emplace_back(known, file, is_sites);
    for (const FileReader& reader : readers) reader.read_causes();
    for (const FileReader& reader : readers) reader.read_symptoms();
    for (const FileReader& reader : readers) reader.read_rows();
  } catch (const toml::parse_error& mistake) {
    return error("{}: this is not TOML: {}", place_of(mistake.source()), mistake.description());
  } catch (const Mistake& mistake) {
    return Error{mistake.what()};
  }
  return known;
}

Catalogue empty_catalogue() {
  Catalogue empty;
  empty.causes.resize(kCountOf<Cause>);
  empty.phases.resize(kCountOf<Phase>);
  return empty;
}

}  // namespace

Result<Catalogue> read_built_in_catalogue() { return with_files(empty_catalogue(), built_in_files(), false); }

// In data/, a line that starts with a bracket is always a table's header.
Result<Catalogue> read_built_in_table(std::string_view table) {
  const std::string header = fmt::format("\n[{}]\n", table);
  for (DataFile file : built_in_files()) {
    const std::size_t start = file.text.find(header);
    if (start == std::string_view::npos) continue;
    file.text = file.text.substr(start, file.text.find("\n[", file.text.rfind(header) + 1) - start);
    return with_files(empty_catalogue(), {&file, 1}, false);
  }
  return error("the built-in data have no [{}]", table);
}

Result<Catalogue> with_site_file(Catalogue known, const DataFile& file) {
  return with_files(std::move(known), {&file, 1}, true);
}

}  // namespace wireup
