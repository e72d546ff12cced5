// Reads Arm machine code and unwind entries. These functions are pure, so they are compiled and tested on every
// processor. Code starts at an instruction, and `address` is where it lies. Those that tracer/architecture.h names too
// are described there.
#pragma once

#include "tracer/architecture.h"

namespace wireup::aarch64 {

inline constexpr std::uint64_t kInstructionSize = 4;

std::uint64_t fixed_frame_size(std::string_view code);
std::optional<arch::CallSite> call_before(std::string_view code, std::uint64_t return_address);
std::vector<std::uint64_t> referenced_addresses(std::string_view code, std::uint64_t address);
std::vector<arch::Variable> variables_tested_for(std::string_view code, std::uint64_t address, std::int8_t value);

// A call, or a jump with no condition.
struct Branch {
  std::optional<std::uint64_t> target;          // nothing if it goes through a register
  std::optional<std::uint64_t> return_address;  // nothing for a jump
};
std::vector<Branch> branches_in(std::string_view code, std::uint64_t address);

// If the code is an entry of the procedure linkage table: the place of the pointer that it jumps through.
std::optional<std::uint64_t> linkage_slot(std::string_view code, std::uint64_t address);
bool is_signal_return(std::string_view code);

// The offsets in an entry of .eh_frame at which DW_CFA_AARCH64_negate_ra_state stands.
std::vector<std::uint64_t> signing_marks(std::string_view unwind_entry);

}  // namespace wireup::aarch64
