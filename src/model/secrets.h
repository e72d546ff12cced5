// Takes secrets out of a job's own words before they enter a capture: the values of variables that
// model/environment.h does not allow, passwords, tokens, cookies, and hex dumps, which may hold uninitialised memory.
// Read what you need from a line first, and keep only what these return. Applying one twice changes nothing more.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace wireup {

inline constexpr std::string_view kHidden = "<hidden>";

// For output, log lines and messages.
std::string without_secrets(std::string_view text);
// For a command line. The number of words stays the same.
std::vector<std::string> without_secrets(std::vector<std::string> command);

// For a path, a key or any other text without assignments. It hides only what is recognisable by its shape, such as a
// URL's login and query string.
std::string without_tokens(std::string_view line);

// Whether a variable, option or field of this name holds a password, token, key or cookie.
bool names_a_secret(std::string_view name);
// The values that a command line gives to options or variables with secret names, as in --token=VALUE.
std::vector<std::string> secrets_named_in(const std::vector<std::string>& command);

}  // namespace wireup
