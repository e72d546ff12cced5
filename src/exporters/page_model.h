// What the web page's script is given. The names of the fields are those that the script reads.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exporters/page_stacks.h"
#include "model/table.h"
#include "report/wait_picture.h"

namespace wireup {

using Texts = std::vector<std::string>;

struct PageFinding {
  std::string label;
  std::string summary;
  std::vector<Texts> lead;      // each a label and a text, in everyday words
  std::vector<Texts> evidence;  // each a subject, which may be empty, and a text
  Texts help;
  WIREUP_FIELDS(label, summary, lead, evidence, help)
};

struct PageArrow {
  std::size_t to = 0;  // an index into PageData::waits
  std::string words;
  std::string basis;
  bool closes_cycle = false;
  WIREUP_FIELDS(to, words, basis, closes_cycle)
};

struct PageBox {
  BoxKind kind = BoxKind::process;
  std::string name;
  std::string detail;
  bool culprit = false;
  std::vector<PageArrow> arrows;
  WIREUP_FIELDS(kind, name, detail, culprit, arrows)
};

struct PageLane {
  std::string name;
  std::string host;
  std::optional<WorldId> world;
  std::optional<Rank> rank;
  std::optional<Phase> phase;
  bool culprit = false;
  std::vector<double> phases;  // three numbers for each: start, end, and an index into phase_names
  std::vector<double> marks;   // four numbers for each: start, end, and indices into kinds and texts
  WIREUP_FIELDS(name, host, world, rank, phase, culprit, phases, marks)
};

struct PageKind {
  std::string command;
  std::string outcome;  // "answered", "open" or "failed"
  bool milestone = false;
  // "exact"; "latest" if the request was sent at its time or before; "rough" if the time comes from the kernel's clock
  // ticks, as a process's start does; "unknown" if it has no time, and is drawn at the time of the event before it.
  std::string timing;
  WIREUP_FIELDS(command, outcome, milestone, timing)
  auto operator<=>(const PageKind&) const = default;
};

struct PageBarrier {
  std::string text;
  bool open = false;
  Seconds start = 0;
  Seconds end = 0;
  WIREUP_FIELDS(text, open, start, end)
};

struct PageLine {
  std::string place;
  std::string text;
  bool error = false;
  WIREUP_FIELDS(place, text, error)
};

struct PageFact {
  std::string topic;
  std::string name;
  std::vector<Texts> values;  // each a value and its hosts
  WIREUP_FIELDS(topic, name, values)
};

struct PageHostFact {
  std::string topic;
  std::string name;
  std::string value;
  bool comparable = true;
  WIREUP_FIELDS(topic, name, value, comparable)
};

struct PageHost {
  std::string name;
  bool culprit = false;
  bool only_launches = false;
  std::vector<PageHostFact> facts;
  WIREUP_FIELDS(name, culprit, only_launches, facts)
};

struct PageData {
  Texts job;
  Texts origin;  // when the capture was taken, and what wrote the page
  std::string command;
  std::string state;  // it gives the headline its colour
  std::string phases;
  std::vector<PageFinding> findings;  // the verdict first
  std::vector<PageBox> waits;
  bool has_times = true;
  Seconds start = 0;
  Seconds end = 0;
  std::string zero;                     // the date and time of 0 s
  std::optional<Seconds> start_up_end;  // of a job that was recorded and has started
  std::vector<Texts> start_up_times;    // each a subject and a text
  Texts phase_names;
  Table<PageKind> kinds;
  Table<std::string> texts;
  std::vector<PageLane> lanes;
  std::size_t omitted_lanes = 0;
  std::vector<PageBarrier> barriers;
  std::vector<PageLine> output;
  PageStacks stacks;
  std::vector<PageFact> facts;
  std::size_t compared_hosts = 0;
  std::vector<PageHost> hosts;  // The first two are those that "Side by side" opens on.
  Texts gaps;
  WIREUP_FIELDS(job, origin, command, state, phases, findings, waits, has_times, start, end, zero, start_up_end,
                start_up_times, phase_names, kinds, texts, lanes, omitted_lanes, barriers, output, stacks, facts,
                compared_hosts, hosts, gaps)
};

}  // namespace wireup
