// Visits every text of a capture, with the kind of thing that it names.
#pragma once

#include <algorithm>

#include "base/text.h"
#include "model/capture.h"

namespace wireup {

// How redaction reads a field's text.
// A field that is not in kTextKinds is prose, so a new field is redacted by default.
enum class TextKind : std::uint8_t { prose, fixed, host, user, path, module, argument, serial, host_id, hash };

inline constexpr std::pair<TextKind, std::string_view> kTextKinds[] = {
    // Words of the system, a library or a protocol. A version must not be taken for an address, nor the function
    // main for a host of that name.
    {TextKind::fixed,
     "function syscall kernel_function status_name mpi_version scheduler identity state physical_state rate link_layer "
     "type via firmware driver model os kernel allowed symptom speaker scheduler_version"},
    {TextKind::host, "host hosts hostname aliases peer peers target_hosts"},
    {TextKind::user, "user"},
    {TextKind::path, "path executable directory file unloadable_library message_files"},
    {TextKind::module, "module"},
    {TextKind::argument, "command"},
    {TextKind::serial, "guid boot_id"},
    {TextKind::host_id, "host_id"},
    {TextKind::hash, "hash"},
};

template <class Owner>
TextKind kind_of_text(std::string_view field) {
  if (field == "name" && (std::is_same_v<Owner, Host> || std::is_same_v<Owner, NameLookup>)) return TextKind::host;
  if (field == "name" && std::is_same_v<Owner, LogFile>) return TextKind::argument;
  if (field == "error" && std::is_same_v<Owner, Message>) return TextKind::fixed;
  if (field == "command" && std::is_same_v<Owner, Event>) return TextKind::fixed;
  const auto* row = std::ranges::find_if(kTextKinds, [&](const auto& one) { return matches_any(field, one.second); });
  return row != std::end(kTextKinds) ? row->first : TextKind::prose;
}

// Calls visit(text, kind) for each text that is not empty.
template <class MaybeConst, class Visit>
void walk_texts(MaybeConst& part, TextKind kind, const Visit& visit) {
  using Part = std::remove_const_t<MaybeConst>;
  if constexpr (std::is_same_v<Part, std::string>) {
    if (!part.empty()) visit(part, kind);
  } else if constexpr (Record<Part>) {
    static const std::vector<TextKind> kinds = [] {
      std::vector<TextKind> all;
      const Part blank;
      for_each_field(blank, [&](std::string_view name, const auto&) { all.push_back(kind_of_text<Part>(name)); });
      return all;
    }();
    auto next = kinds.begin();
    part.apply_to_fields([&](auto&... fields) { (walk_texts(fields, *next++, visit), ...); });
  } else if constexpr (kIs<Part, std::optional>) {
    if (part) walk_texts(*part, kind, visit);
  } else if constexpr (kIs<Part, std::vector>) {
    for (auto& element : part) walk_texts(element, kind, visit);
  } else if constexpr (kIs<Part, std::map>) {
    for (auto& entry : part) walk_texts(entry.second, kind, visit);
  } else if constexpr (kIs<Part, Table>) {
    walk_texts(part.rows, kind, visit);
  }
}

}  // namespace wireup
