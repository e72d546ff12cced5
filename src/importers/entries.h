// Cuts a log into entries: what one program wrote at one time. Line breaks say little after pasting, so an entry
// starts wherever a known prefix stands, and runs up to the next one. It may therefore end with prose, or with lines
// of a program that writes no prefix.
#pragma once

#include <functional>
#include <span>

#include "importers/pattern.h"
#include "model/message.h"

namespace wireup {

enum class EntryKind : std::uint8_t {
  text,           // no prefix
  command,        // a launcher's command line, after a shell's prompt
  help_block,     // Open MPI's, after a rule of dashes
  launcher,       // [mpiexec@HOST]
  proxy,          // [proxy:GROUP:ID@HOST]
  proxy_options,  // what Hydra passes to a proxy
  pmi_request,    // Hydra writes these three apart from the proxy's prefix, so they are entries of their own.
  pmi_reply,
  pmi_relay,
  flux_request,
  flux_reply,
  process,         // a prefix that names a host, and often a pid or rank
  library,         // a prefix that names nobody
  intel_startup,   // MPI startup():
  process_table,   // a row of Open MPI's report on a time-out
  traced_process,  // a debugger or tracer names the process that follows
  thread,
  frame,
  frame_table,  // Intel Fortran's
  ucx_backtrace,
  system_call,
};

struct EntryLine {
  std::size_t offset = 0;
  std::int32_t number = 0;
  std::int32_t passage = 0;
  std::optional<Rank> label;
  bool understood = false;
};

// Valid only during the call that it is passed to.
struct Entry {
  EntryKind kind = EntryKind::text;
  std::string_view text;      // with its prefix
  Match prefix;               // `end` is where the rest starts
  std::optional<Rank> label;  // the launcher's
  std::span<EntryLine> lines;
  std::size_t origin = 0;  // what the lines' offsets count from, before `text`
  // A reader has understood all of it as a request that went well, so it need not be searched for errors.
  mutable bool is_routine = false;

  std::string_view body() const { return text.substr(prefix.end); }
  std::int32_t line(std::size_t at = 0) const { return lines[line_index(at)].number; }
  // The whole lines on which a part of the text stands.
  std::string_view lines_around(std::size_t begin, std::size_t end) const;
  void mark_understood(std::size_t begin, std::size_t end) const;

 private:
  std::size_t line_index(std::size_t at) const;
};

struct LogText {
  std::string name;
  std::string_view text;
};

// Reads the texts as one log. A passage of a mail thread that only repeats another is left out.
std::vector<LogFile> for_each_entry(std::span<const LogText> logs, const std::function<void(const Entry&)>& visit);

}  // namespace wireup
