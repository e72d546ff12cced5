// Host lists in the bracket form that Slurm and pdsh use: "login,node[01-16,20]".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace wireup {

inline constexpr std::size_t kMaxHosts = 1 << 17;

// Whether a name is safe to hand to ssh or srun: letters, digits and ".-_:", and no leading '-'.
bool is_host_name(std::string_view name);

// The names in order. Refuses a malformed list, a name that is not safe, and more than kMaxHosts names.
Result<std::vector<std::string>> expand_host_list(std::string_view list);

// Sorts and folds the names. A result longer than `limit` is cut, and ends with the number of hosts.
std::string fold_host_list(std::vector<std::string> hosts, std::size_t limit = 80);

// Compares the numbers in names by value: node2 comes before node10.
bool host_order(std::string_view left, std::string_view right);

}  // namespace wireup
