// What the product knows as data: the messages that jobs print, what each means, and each cause and phase with its
// advice. It is read from data/, and from a site's own files; docs/messages.md has the format. The texts are sentences
// in which `backquotes` mark what is typed; a fix is a lower-case clause.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/capture.h"
#include "model/verdict.h"

namespace wireup {

// Whom a fix is for. `mpich` includes MVAPICH from release 3, which is built on MPICH's ch4.
WIREUP_ENUM(Audience, any, mpich, mvapich2, intel_mpi, cray_mpich, open_mpi, open_mpi_4, open_mpi_5, pytorch, site)

struct Fix {
  Audience audience;
  std::string action;
};

// The parts of a report's lead. Each text is a pattern of report/wording/sentences.h over the values that
// data/plain_words.toml lists. An empty one leaves that part to another entry.
struct PlainEntry {
  std::string stuck;
  std::optional<std::vector<Party>> whose;  // an empty list if it cannot be told
  std::string whose_words;                  // in place of the usual sentence for those parties
  std::string next;
};

// Where all its conditions hold, its parts stand in place of the cause's. Each is a list for matches_any().
struct PlainCase : PlainEntry {
  std::string states;  // Only a case that has these is about a verdict with no cause.
  std::string causes;
  std::string symptoms;
  std::string facts;  // kinds of fact, of which the verdict must state one
  std::string needs;  // the name of a value that must be known
};

struct CauseEntry {
  Cause cause;
  std::string headline;
  std::vector<Phase> phases;  // in which it usually shows
  std::string meaning;
  std::string confirm;
  std::vector<Fix> fixes;  // for each audience, the best first
  PlainEntry plain;        // Its `next` stands for the first fix. A site's cause has only `whose`.
};

struct PhaseEntry {
  Phase phase;
  std::string headline;
  std::string meaning;
  std::string confirm;
  std::string doing;  // in everyday words: "opening the network device"
};

// Whom a message blames: the host where it was printed, the ranks that printed it, the hosts that it names, or of a
// link the end that all failed connections share, else both.
WIREUP_ENUM(Blames, nobody, host, ranks, peers, link)

// What a symptom means when it is taken alone. diagnosis/ weighs that against the rest of the capture.
struct Meaning {
  std::string symptom;
  std::optional<Cause> cause;                  // None if it only gives context.
  std::optional<Phase> phase;                  // If there is none, the error stack tells.
  Confidence confidence = Confidence::medium;  // beside a fatal error; without one it is at most medium
  Blames blames = Blames::nobody;
  std::string summary;     // {on} is " on HOSTS" where they are known; {peers} and {subject} are the message's.
  std::vector<Fix> fixes;  // They stand in place of the cause's.
  std::string unless;      // a symptom beside which it means nothing
  std::string needs;       // a symptom without which it means nothing
  bool warning = false;    // Jobs often survive it, so it counts only beside a fatal error.
  bool any_time = false;   // It is as common long after start-up, so it counts only where the job was starting.
  bool follows = false;    // It is printed after another error, which tells more.
  // It is also printed for a neighbouring cause, which only a live job's probes can rule out.
  bool unproved_in_log = false;
};

// A pattern of importers/pattern.h, with a text that it must match.
struct DataRow {
  std::string pattern;
  std::string example;
  std::string place;  // "FILE:LINE"
};

// {peer}, {rank}, {subject}, {reason} and {number} fill the Message's fields of those names, {host} overrides the
// prefix, and {word} is a list of ranks or, for fence-lacks-hosts, of hosts.
struct MessageRow : DataRow {
  std::string speaker;
  MpiFamily mpi = MpiFamily::unknown;
  std::string symptom;
  // The prefix of the entry around it names the host only if it is of such a process; a shell, ssh and srun write no
  // prefix and are `other`.
  Role role = Role::other;
  bool fatal = false;
};

// What tells who wrote a line. `symptom` is that of an error on the line that has no row, and {word} is the version.
struct MarkRow : MessageRow {
  std::string version;
  LauncherKind launcher = LauncherKind::unknown;
  bool is_specific = false;  // It has a symptom of its own, and so outranks the other marks of its line.
};

// The system's words for an error.
struct ReasonRow : DataRow {
  std::string error;  // "ECONNREFUSED"
};

// What it means that a call failed with an error, whoever says so. An empty pattern fits any call, and an empty
// list of errors any failure.
struct FailureRow : DataRow {
  std::vector<std::string> errors;
  std::vector<std::string> within;  // If any: the symptoms, by its mark, of the errors to which the row applies.
  std::string symptom;
};

// A word that makes a line an error. A weak one is common in prose, and needs a mark unless it starts the line.
struct ErrorWordRow : DataRow {
  bool weak = false;
};

struct Catalogue {
  std::vector<CauseEntry> causes;  // These two are in the order of their enumerations.
  std::vector<PhaseEntry> phases;
  std::vector<std::string> site_causes;  // the names of those past the enumeration's end
  std::vector<PlainCase> plain_cases;    // For each part, the first that applies counts.
  std::map<std::string, Meaning, std::less<>> symptoms;
  std::vector<MessageRow> messages;  // Where two match at one place, the earlier counts. A site's come first.
  std::vector<MarkRow> marks;
  std::vector<ReasonRow> reasons;
  std::vector<FailureRow> failures;
  std::vector<ErrorWordRow> error_words;
  std::string contact;  // the site's
};

// It is read when it is first asked for.
const Catalogue& catalogue();
// Only before anything has been read or diagnosed, and before any thread has started that will.
void use_catalogue(Catalogue extended);

inline std::span<const CauseEntry> cause_entries() { return catalogue().causes; }
inline std::span<const PhaseEntry> phase_entries() { return catalogue().phases; }
const CauseEntry& entry_of(Cause cause);
const PhaseEntry& entry_of(Phase phase);
std::span<const PlainCase> plain_cases();
std::string site_contact();
// One that is not known, as in a capture of a later release or another site, is an error that is not known.
const Meaning& meaning_of(std::string_view symptom);

}  // namespace wireup
