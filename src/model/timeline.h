// Edits to a timeline, for code that replaces the reconstructed requests of some ranks by their recorded history.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/event.h"

namespace wireup {

// Removes these ranks from every event; `ranks` is indexed by world. An event that loses all its ranks is deleted.
void remove_ranks(std::vector<Event>& timeline, std::span<const RankSet> ranks);

// Traffic uses the PMI server's name for a world, which may differ from the capture's name for that world.
void rename_world(Event& event, const std::string& from, const std::string& to);

}  // namespace wireup
