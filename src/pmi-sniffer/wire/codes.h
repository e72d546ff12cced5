// Names for the numbers that PMI and PMIx traffic, and logs of it, carry.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace wireup::wire {

inline constexpr std::int32_t kPmixNotFound = -46;

// "PMIX_ERR_TIMEOUT" for -24; "" for a number that has no name here.
std::string pmix_status_name(std::int32_t status);
// The reverse. Also takes the names that PMIx up to 4 prints: "TIMEOUT", "NOT-FOUND".
std::optional<std::int32_t> pmix_status_of(std::string_view name);

// The error class inside an error code of the MPICH family: "MPI_ERR_OTHER" for 604200719. Returns "" for a small code,
// which may be the program's own argument to MPI_Abort.
std::string abort_code_name(std::int32_t code);

// The address from which gethostid() makes this id when there is no /etc/hostid: "127.0.1.1" for 0x007f0101.
std::string address_of_host_id(std::uint32_t id);

}  // namespace wireup::wire
