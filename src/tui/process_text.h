// Words for a process that are short enough for a row.
#pragma once

#include "diagnosis/analysis.h"

namespace wireup::tui {

// "rank 37", "rank 1:0" in a job of several worlds, or else the program's name.
std::string short_name(const Capture& capture, const Process& process);
// "barrier_in unanswered", "stopped", "open("/scratch/in.fifo") < read_input < main", "exited with status 1"
std::string describe_activity(const Analysis& job, const Process& process);
// Shortens an activity so that the name of the file at `path` ends within `width` columns. The directories go first,
// and then the words before the file: `open("…/in.fifo") < read_input < main`.
std::string keeping_file_name(std::string activity, std::string_view path, int width);

}  // namespace wireup::tui
