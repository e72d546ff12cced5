// Small judgements of one host's facts, which the rules and the comparison of hosts share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "diagnosis/facts/fact.h"
#include "model/capture.h"

namespace wireup {

// Why files cannot be created or written in the file system; empty if they can.
Fact fault_of(const FileSystem& system);
bool is_full(const FileSystem& system);

// A key that is equal for two names of the same machine. The boot id alone would not do, since containers share it.
std::string machine_of(const Host& host);

// Whether the interface is up, and has an address that is neither loopback nor link-local.
bool carries_traffic(const Interface& interface);
bool gives_only_loopback(const NameLookup& lookup);

// Parses "0-3,8". Returns an empty set for malformed text.
CpuSet parse_cpus(std::string_view list);

// `oversubscribed`: there are more ranks than CPUs that they may use.
WIREUP_ENUM(Binding, unbound, separate, overlapping, oversubscribed)
// How the main threads of a host's ranks are placed, if that was seen.
std::optional<Binding> binding_of(const Capture& capture, const Host& host, std::span<const Process* const> ranks);

// "libmpi" for /usr/lib/libmpi.so.12.2.2
std::string_view library_name(const Library& library);
// The start of the library's build id, or its size: enough for people to tell two builds apart.
std::string_view short_identity(const Library& library);

}  // namespace wireup
