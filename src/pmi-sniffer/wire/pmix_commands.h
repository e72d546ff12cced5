// What the bodies of PMIx requests and replies mean. A command's number has never been reassigned.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/event.h"
#include "pmi-sniffer/wire/pmix_reader.h"

namespace wireup::wire {

// The events that one request becomes.
struct PmixRequest {
  Event event;
  std::vector<Event> further_keys;  // A commit's puts; a publish's or lookup's keys after the first.
};

struct PmixCommand {
  std::string_view name;
  Operation operation = Operation::other;
  // These read the body after the command, or after the reply's status.
  // Without them, a command shows only its name and size.
  void (*read_request)(PmixReader&, PmixRequest&) = nullptr;
  void (*read_reply)(PmixReader&, Event&) = nullptr;
  bool is_answered = true;
};

// Null for a command that is newer than PMIx 6.1.
const PmixCommand* find_pmix_command(std::uint8_t number);

void set_pmix_status(Event& event, std::int32_t status);
void add_detail(Event& event, std::string_view detail);

}  // namespace wireup::wire
