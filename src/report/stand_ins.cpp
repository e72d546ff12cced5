#include "report/stand_ins.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "model/host_list.h"
#include "runtimes/libraries.h"

namespace wireup {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kPathEnds = " \t\r\n'\"`:,;()[]{}<>|&=\\";
constexpr std::size_t kLongestName = 255;

// What these hold is the system's, and the same everywhere.
constexpr std::string_view kSystemDirectories =
    "/dev/ /proc/ /sys/ /etc/ /bin/ /sbin/ /lib/ /lib64/ /usr/bin/ "
    "/usr/sbin/ /usr/lib/ /usr/lib64/ /usr/libexec/ /usr/local/bin/ /usr/local/sbin/";
constexpr std::string_view kCommonComponents =
    ". .. ~ dev shm proc sys etc bin sbin lib lib64 libexec usr local share include src opt var run spool tmp mnt home "
    "users scratch games x86_64-linux-gnu aarch64-linux-gnu openmpi mpich mvapich mvapich2 intel oneapi mpi ucx slurm "
    "mpirun mpiexec mpiexec.hydra hydra_pmi_proxy hydra_bstrap_proxy orted prted ompi-prted prterun "
    "srun ssh wireup-trace";
constexpr std::string_view kMpiSegments =
    "mpich_shar_* vader_segment.* sm_segment.* ucx_shm_* Intel_MPI_* psm*_shm.* ib_shmem* ib_pool* mv2*.tmp";
constexpr std::string_view kPublicDomains =
    "*.com *.org *.net *.edu *.gov *.mil *.local *.internal *.cluster *.ac.* *.*.de *.*.fr *.*.ch *.*.eu *.*.jp *.*.cn "
    "*.*.uk";
// Where an MPI library's messages send its users.
constexpr std::string_view kProjectSites = "*open-mpi.org *mpich.org github.com *schedmd.com *pmix.org *.intel.com";

constexpr std::string_view kProjectPages =
    "*open-mpi.org/* *mpich.org/* github.com/open-mpi/* github.com/openpmix/* github.com/pmodels/* slurm.schedmd.com/*";
// Words that stand before ":/path" and are no server.
constexpr std::string_view kPathLabels =
    "file unix usock error ERROR Error warning WARNING localhost tmpfs none overlay";

bool is_alnum(unsigned char c) { return std::isalnum(c) != 0; }
bool is_name_letter(char c) { return is_alnum(c) || c == '-' || c == '_'; }
bool is_host_letter(char c) { return is_name_letter(c) || c == '.'; }
bool has_digit(std::string_view text) { return text.find_first_of(kDigits) != kNone; }
bool has_letter(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; });
}

std::string_view leading(std::string_view text, bool (*belongs)(char)) {
  text = text.substr(0, kLongestName);
  return text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
}

std::string_view trailing(std::string_view text, bool (*belongs)(char)) {
  text.remove_prefix(text.size() - std::min(text.size(), kLongestName));
  return text.substr(std::find_if_not(text.rbegin(), text.rend(), belongs).base() - text.begin());
}

bool is_unusual_name(std::string_view name) { return name.find_first_of("0123456789.-") != kNone && has_letter(name); }

std::string_view without_full_stop(std::string_view word) { return word.substr(0, word.find_last_not_of('.') + 1); }
std::string_view stem_of(std::string_view name) { return name.substr(0, name.find_last_not_of(kDigits) + 1); }

std::string in_case(std::string_view text, int (*convert)(int)) {
  std::string converted{text};
  for (char& c : converted) c = static_cast<char>(convert(c & 0xff));
  return converted;
}

std::string_view extension_of(std::string_view name) {
  const auto dot = name.rfind('.');
  const std::string_view ending = dot == kNone || dot == 0 ? "" : name.substr(dot);
  return ending.size() <= 5 && !has_digit(ending.substr(0, 2)) && has_letter(ending) ? ending : "";
}

bool is_system_directory(std::string_view path) {
  return !path.starts_with("/dev/shm/") &&
         std::ranges::any_of(words(kSystemDirectories), [&](std::string_view top) { return path.starts_with(top); });
}

// Open MPI writes node[01-16] as node[2:1-16].
std::string plain_host_list(std::string_view list) {
  const auto [stem, rest] = split_once(list, "[");
  const auto [width, ranges] = split_once(rest, ":");
  const auto digits = parse_number<std::uint8_t>(width);
  if (!digits) return std::string{list};
  std::string plain = std::string{stem} + '[';
  for (const std::string_view range : split(split_once(ranges, "]").first, ',')) {
    const auto [first, last] = split_once(range, "-");
    plain += fmt::format("{:0>{}}{}{},", first, *digits, last.empty() ? "" : "-", last);
  }
  plain.back() = ']';
  return plain.append(split_once(ranges, "]").second);
}

}  // namespace

void StandIns::learn_host(std::string_view name) {
  const auto address = addresses_.at_start_of(name);
  if (!has_letter(name) || (address && address->length == name.size()) || matches_any(name, "localhost localhost.*"))
    return;
  const auto [first, domain] = split_once(name, ".");
  const bool has_domain = is_host_name(name) && has_letter(first) && has_letter(domain);
  if (has_domain) domains_.emplace(domain);
  const std::string_view own = has_domain ? first : name;
  hosts_.emplace(own);
  if (stem_of(own) != own) host_stems_.emplace(stem_of(own));
}

void StandIns::learn_user(std::string_view name) {
  if (has_letter(name) && name != "root") users_.emplace(name);
}

void StandIns::learn_path(std::string_view path) {
  if (is_system_directory(path)) return;
  for (const std::string_view name : words(path, "/")) {
    components_.emplace(name);
    if (name.find_first_of(kPathEnds) != kNone) odd_components_.emplace(name);
  }
  if (!extension_of(base_name(path)).empty()) file_names_.emplace(base_name(path));
}

void StandIns::learn_host_id(std::string_view digits) {
  const std::string stand_in = host_id(digits);
  if (digits.size() != 8 || stand_in == digits) return;
  add_word(std::string{digits}, stand_in);
  // MVAPICH2 publishes it in decimal.
  const auto decimal = [](std::string_view id) {
    return std::to_string(parse_number<std::uint32_t>(id, 16).value_or(0));
  };
  if (decimal(digits).size() > 6) add_word(decimal(digits), noted(decimal(digits), decimal(stand_in)));
}

void StandIns::learn_from_phrases(std::string_view text) {
  const auto name_after = [&](std::string_view phrase) {
    return without_full_stop(leading(split_once(text, phrase).second, is_host_letter));
  };
  for (const std::string_view phrase :
       {"Permanently added '", "from processor ", "connect to host ", "resolve hostname "})
    learn_host(name_after(phrase));
  learn_user(name_after("ssh -l "));
}

void StandIns::learn_from(std::string_view text) {
  learn_from_phrases(text);
  for (std::size_t at = 0; (at = text.find_first_of("[@/", at)) != kNone; ++at) {
    const std::string_view rest = text.substr(at + 1);
    const std::string_view name = without_full_stop(leading(rest, is_host_letter));
    const std::string_view after = rest.substr(name.size());
    if (text[at] == '[') {
      const auto [pid, tail] = split_once(after.substr(0, 12), "]");
      const bool has_pid = pid.size() >= 4 && pid[0] == ':' && parse_number<int>(trim(pid.substr(1)));
      if (has_pid && !matches_any(name, "proxy *.c *.h *.cc *.cpp")) learn_host(name);
    } else if (text[at] == '/') {
      if (matches_any(name, "home users") && after.starts_with('/')) learn_from_home(after.substr(1));
      learn_before_path(text.substr(0, at), rest);
    } else if (at > 0 && is_alnum(text[at - 1]) && !name.empty() && !matches_any(name, "plt GLIBC* openssh.com")) {
      std::size_t start = at;
      while (start > 0 && at - start < kLongestName && is_host_letter(text[start - 1])) --start;
      // Hydra signs its lines "[mpiexec@node1]" and "[proxy:0:1@node2]", and PRRTE names a job "prterun-node1-41@1".
      if (!has_letter(name) && !contains(name, ".")) continue;
      learn_host(name);
      const bool is_signature = after.starts_with(']') && !after.starts_with("]$");
      if (!is_signature) learn_user(text.substr(start, at - start));
    }
  }
}

// "filer7:/export", "~ada/" and "https://data7/". A server that is named like a word is replaced only in that place.
void StandIns::learn_before_path(std::string_view before, std::string_view rest) {
  const bool has_colon = before.ends_with(':');
  if (has_colon) before.remove_suffix(1);
  const std::string_view name = trailing(before, is_host_letter);
  before.remove_suffix(name.size());
  if (!has_colon) {
    if (before.ends_with('~') && has_letter(name.substr(0, 1))) learn_user(name);
  } else if (rest.starts_with('/')) {
    const std::string_view authority = rest.substr(1, rest.find_first_of("/ ", 1) - 1);
    const std::string_view server =
        without_full_stop(leading(authority.substr(authority.rfind('@') + 1), is_host_letter));
    if (is_unusual_name(server) && !matches_any(server, kProjectSites)) learn_host(server);
  } else if (!before.ends_with('/') && is_unusual_name(name)) {
    learn_host(name);
  }
}

// A file may lie where the homes do.
void StandIns::learn_from_home(std::string_view path) {
  const std::string user{without_full_stop(leading(path, is_host_letter))};
  const bool is_directory = path.substr(user.size()).starts_with('/') || !contains(user, ".");
  if (is_directory && !kept_files_.contains(user) && !matches_any(user, kCommonComponents)) learn_user(user);
}

void StandIns::assign() {
  std::vector<std::string> hosts{hosts_.begin(), hosts_.end()};
  std::ranges::sort(hosts, host_order);
  for (const std::string& name : file_names_) {
    const std::string stand_in = component(name, true, false);
    if (!kept_files_.contains(name) && stand_in.starts_with("path")) add_word(name, stand_in);
  }
  for (const std::string& name : users_) add_word(name, numbered("user", name));
  for (const std::string& name : domains_) add_word(name, numbered("domain", name));
  for (const std::string& name : hosts) {
    const std::string stand_in = numbered("host", in_case(name, std::tolower));
    add_word(name, stand_in);
    add_word(in_case(name, std::tolower), stand_in);
    if (has_digit(name)) add_word(in_case(name, std::toupper), stand_in);  // A host called mpi is not MPI_Init's.
  }
}

std::string StandIns::noted(std::string_view original, std::string stand_in) {
  if (stand_in != original) originals_.try_emplace(stand_in, original);
  return stand_in;
}

std::string StandIns::numbered(std::string_view kind, std::string_view original) {
  auto& known = numbered_[std::string{kind}];
  const auto [place, is_new] = known.try_emplace(std::string{original});
  if (!is_new) return place->second;
  // Real hosts and users may be called host1 and user1.
  place->second = fmt::format("{}{}", kind, known.size());
  if (host_stems_.contains(kind) || users_.contains(place->second)) place->second.insert(kind.size(), "-x");
  if (kind == "path") place->second += extension_of(original);
  return noted(original, place->second);
}

void StandIns::add_word(const std::string& word, const std::string& stand_in) {
  words_[word] = stand_in;
  word_lengths_.insert(word.size());
}

std::string StandIns::host(std::string_view name) {
  const auto [first, domain] = split_once(name, ".");
  const std::string own = numbered("host", in_case(first, std::tolower));
  return domain.empty() ? own : own + "." + numbered("domain", domain);
}

std::string StandIns::component(std::string_view name, bool is_last, bool is_in_system) {
  const std::string key{name};
  if (users_.contains(key)) return numbered("user", name);
  const bool is_kept_file = is_last && (kept_files_.contains(key) || kind_of_library(name) != LibraryKind::other);
  if (is_in_system || is_kept_file || hosts_.contains(key) || matches_any(name, kMpiSegments)) {
    return without_names(name, false);
  }
  return name.empty() || matches_any(name, kCommonComponents) ? key : numbered("path", name);
}

std::string StandIns::path(std::string_view path) {
  const auto names = split(path, '/');
  std::string replaced;
  for (const std::string_view& name : names) {
    const bool is_in_system = is_system_directory(path.substr(0, name.data() - path.data() + name.size()));
    if (&name != names.data()) replaced += '/';
    replaced += component(name, &name == &names.back(), is_in_system);
  }
  return replaced;
}

std::string StandIns::text(std::string_view text) { return without_names(text, true); }

std::string StandIns::whole_host(std::string_view name) {
  return name.find_first_not_of("0123456789-") == kNone ? host(name) : text(name);
}

std::string StandIns::without_names(std::string_view text, bool finds_paths) {
  std::string replaced;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view before = text.substr(0, at);
    const std::string_view rest = text.substr(at);
    auto found = finds_paths ? location_at(before, rest) : std::nullopt;
    if (!found) found = replacement_at(before, rest);
    replaced += found ? std::string_view{found->text} : rest.substr(0, 1);
    at += found ? found->length : 1;
  }
  return replaced;
}

// A path, with the server or the user's home that it starts from; or all of a URL that follows its scheme.
std::optional<Replacement> StandIns::location_at(std::string_view before, std::string_view rest) {
  if (before.ends_with("://") && !before.ends_with("file://") && rest[0] != '/') return url_at(rest);
  if (const std::size_t length = path_length(before, rest)) return Replacement{length, path(rest.substr(0, length))};
  if (!before.empty() && (is_host_letter(before.back()) || before.back() == '/')) return std::nullopt;
  const bool is_home = rest[0] == '~';
  const std::string_view name = leading(rest.substr(is_home ? 1 : 0), is_host_letter);
  const std::string_view after = rest.substr(name.size() + (is_home ? 1 : 0));
  if (!has_letter(name.substr(0, 1))) return std::nullopt;
  if (before.ends_with('$') && after.starts_with('/')) {
    const std::size_t length = path_length("", after);
    return Replacement{name.size() + length, std::string{name} + path(after.substr(0, length))};
  }
  if (is_home && after.starts_with('/')) {
    const std::size_t length = path_length("", after);
    return Replacement{1 + name.size() + length,
                       "~" + (name == "root" ? "root" : numbered("user", name)) + path(after.substr(0, length))};
  }
  const bool is_server = !is_home && after.starts_with(":/") && !after.starts_with("://") &&
                         !matches_any(name, kPathLabels) && !matches_any(after, ":/dev/* :/proc/* :/sys/* :/etc/*");
  return is_server ? std::optional{Replacement{name.size(), host(name)}} : std::nullopt;
}

// The projects' own pages stay, as libraries' messages send their users there.
std::optional<Replacement> StandIns::url_at(std::string_view rest) {
  const std::string_view url = without_full_stop(rest.substr(0, rest.find_first_of(" \t\r\n'\"`,;)?#")));
  const std::string_view authority = url.substr(0, url.find('/'));
  const std::string_view login = authority.substr(0, authority.rfind('@') + 1);
  const std::string_view server = leading(authority.substr(login.size()), is_host_letter);
  if (url.empty()) return std::nullopt;
  if (matches_any(url, kProjectPages)) return Replacement{url.size(), std::string{url}};
  std::string replaced = without_names(authority, false);
  if (has_letter(server) && server != "localhost" && !matches_any(server, kProjectSites) &&
      !addresses_.at_start_of(authority.substr(login.size())))
    replaced = std::string{login} + host(server) + without_names(authority.substr(login.size() + server.size()), false);
  return Replacement{url.size(), replaced + path(url.substr(authority.size()))};
}

// "and/or" is no path, so a relative one counts only if it starts with a dot or with a directory that is known.
std::size_t StandIns::path_length(std::string_view before, std::string_view rest) const {
  const bool follows_option = before.size() >= 2 && before[before.size() - 2] == '-';  // as in -L/opt/lib
  if (!before.empty() && (is_host_letter(before.back()) || before.back() == ']') && (!follows_option || rest[0] != '/'))
    return 0;
  if (rest[0] == '/') {
    const bool is_in_url = before.ends_with(':') ? rest.starts_with("//") : before.ends_with(":/");
    if (is_in_url && !before.ends_with("file:")) return 0;
  } else {
    const std::string_view first = rest[0] == '~' ? "~" : leading(rest, is_host_letter);
    const bool is_known =
        first == "." || first == ".." || first == "~" ||
        (components_.contains(std::string{first}) && has_letter(first) && !matches_any(first, kCommonComponents));
    if (!is_known || !rest.substr(first.size()).starts_with('/')) return 0;
  }
  std::size_t length = 0;
  while (length < rest.size() && !contains(kPathEnds, rest.substr(length, 1))) {
    if (rest[length++] != '/') continue;
    const auto is_here = [&](const std::string& name) { return rest.substr(length).starts_with(name); };
    const auto odd = std::find_if(odd_components_.rbegin(), odd_components_.rend(), is_here);
    if (odd != odd_components_.rend()) length += odd->size();
  }
  return without_full_stop(rest.substr(0, length)).size();
}

std::optional<Replacement> StandIns::replacement_at(std::string_view before, std::string_view rest) {
  if (!before.empty() && is_alnum(before.back()) && is_alnum(rest[0])) return word_at(rest, false);
  // The numbers in libfoo.so.1.2.3.4 are no address.
  const std::string_view stem = before.substr(0, before.find_last_not_of("0123456789.") + 1);
  const bool is_version = before.ends_with('.') && stem.size() < before.size() && !stem.ends_with("rank") &&
                          (stem.ends_with(".so") || stem.size() + 1 < before.size());
  if (auto address = is_version ? std::nullopt : addresses_.at_start_of(rest)) {
    address->text = noted(rest.substr(0, address->length), address->text);
    return address;
  }
  if (auto list = host_list_at(rest)) return list;
  if (auto id = hex_id_at(before, rest)) return id;
  auto word = word_at(rest, true);
  auto unknown = before.empty() || !is_name_letter(before.back()) || !word ? unknown_host_at(rest) : std::nullopt;
  return unknown && (!word || unknown->length > word->length) ? unknown : word;
}

// A name with a number in it is unusual enough to be recognised inside a longer word.
std::optional<Replacement> StandIns::word_at(std::string_view rest, bool starts_word) {
  constexpr std::size_t kShortestInside = 5;
  for (const std::size_t length : word_lengths_) {
    if (length > rest.size() || (!starts_word && length < kShortestInside)) continue;
    const std::string_view word = rest.substr(0, length);
    const char next = length < rest.size() ? rest[length] : ' ';
    const bool stands_alone = starts_word && !(is_alnum(next) && is_alnum(word.back()));
    if (!stands_alone && (length < kShortestInside || is_digit(next) || !has_digit(word) || !has_letter(word)))
      continue;
    if (const auto found = words_.find(std::string{word}); found != words_.end())
      return Replacement{length, found->second};
  }
  return std::nullopt;
}

std::optional<Replacement> StandIns::host_list_at(std::string_view rest) {
  const std::string_view stem = leading(rest, is_name_letter);
  if (stem.empty() || !rest.substr(stem.size()).starts_with('[')) return std::nullopt;
  const std::size_t close = rest.find_first_not_of("0123456789,-:", stem.size() + 1);
  const auto next_host = hosts_.lower_bound(std::string{stem});
  if (close == kNone || rest[close] != ']' || next_host == hosts_.end() || !next_host->starts_with(stem) ||
      !has_digit(next_host->substr(stem.size(), 1))) {
    return std::nullopt;
  }
  const std::size_t length = close + 1 + leading(rest.substr(close + 1), is_name_letter).size();
  auto names = expand_host_list(plain_host_list(rest.substr(0, length)));
  if (!names) return Replacement{length, "host[...]"};
  for (std::string& name : *names) name = host(name);
  return Replacement{length, fold_host_list(std::move(*names), kNone)};
}

// One that is named like the job's own, or that lies in their domain or in a public one.
std::optional<Replacement> StandIns::unknown_host_at(std::string_view rest) {
  const std::string_view name = without_full_stop(leading(rest, is_host_letter));
  if (name.empty() || !is_alnum(name[0])) return std::nullopt;
  const auto [first, domain] = split_once(name, ".");
  if (!domain.empty() && !domains_.contains(std::string{name}) && has_letter(first) &&
      (domains_.contains(std::string{domain}) ||
       (matches_any(name, kPublicDomains) && !matches_any(name, kProjectSites)))) {
    if (!matches_any(name, "pmix.* btl.* opal.*")) return Replacement{name.size(), host(name)};
  }
  const std::string_view stem = stem_of(first);
  if (stem == first || !host_stems_.contains(stem)) return std::nullopt;
  return Replacement{first.size(), host(first)};
}

// A GUID as verbs tools print it, or an interface that is named after its hardware address.
std::optional<Replacement> StandIns::hex_id_at(std::string_view before, std::string_view rest) {
  const std::string_view word = leading(rest, [](char c) { return is_alnum(c); });
  const bool is_guid =
      word.size() == 18 && word.starts_with("0x") && !word.starts_with("0x0000") && !before.ends_with('+');
  const bool is_interface = word.size() == 15 && matches_any(word, "enx* wlx*");
  const std::size_t head = is_guid ? 2 : 3;
  if ((!is_guid && !is_interface) || !from_hex(word.substr(head))) return std::nullopt;
  return Replacement{word.size(), std::string{word.substr(0, head)} + serial(word.substr(head))};
}

}  // namespace wireup
