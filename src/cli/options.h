// The command line, parsed and checked. docs/commands.md says which command takes which option.
#pragma once

#include <variant>

#include "attach/options.h"
#include "exporters/export.h"
#include "report/redaction.h"

namespace wireup::cli {

struct Options {
  std::string job;                 // attach, watch, probe
  std::string pid;                 // attach, watch
  std::vector<std::string> hosts;  // attach, watch, probe
  std::vector<std::string> words;  // the files of analyze and diff, the command of run, the name of explain
  std::vector<std::string> message_files;
  AttachOptions attach;
  int samples = 2;
  Seconds interval = 1;
  Seconds follow = 0;
  bool live = false;
  bool connect = false;
  bool page = false;  // explain
  bool kill_on_stall = false;
  bool any_hang = false;
  bool all = false;    // list, watch
  std::string notify;  // watch

  Format format = Format::text;
  std::vector<std::string> output_paths;
  bool redact = false;
  RedactionOptions redaction;

  // Whether the report is one that is kept or passed on, and so may become a ticket.
  bool may_become_ticket() const { return !output_paths.empty() || format != Format::text || live; }
};

struct Invocation {
  int (*command)(const Options&) = nullptr;
  Options options;
};

// Gives an exit status instead where the call was wrong or only asked for help, either of which it has printed.
std::variant<Invocation, int> parse_arguments(int count, const char* const* arguments);

}  // namespace wireup::cli
