// A complaint is a line that lacks the form of an error, but says that something is wrong. It is only quoted.
#pragma once

#include <string_view>

namespace wireup {

// True of "queue depth too small" and "the licence has not arrived", and false of a person's prose and of settings.
bool complains(std::string_view line);

}  // namespace wireup
