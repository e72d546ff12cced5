// Decodes the values of keys for people to read. Only keys that are known to be harmless get a text. Any other value
// may hold a secret or uninitialised memory, so only its length and hash are kept.
#pragma once

#include <cstdint>
#include <string_view>

#include "model/event.h"

namespace wireup::wire {

// `text` is a PMI-1 or PMI-2 value as it is on the wire. Value::length is the length of that text.
Value pmi_value(std::string_view key, std::string_view text);
// `bytes` is a PMIx string or byte object.
Value pmix_value(std::string_view key, std::string_view bytes);

Value number_value(std::int64_t number);
Value opaque_value(std::string_view bytes);

}  // namespace wireup::wire
