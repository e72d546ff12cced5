// All that depends on the processor. x86_64.cpp and aarch64.cpp each implement this header.
#pragma once

#include <elf.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/proc.h"
#include "base/result.h"

namespace wireup::arch {

// Registers go by libunwind's numbers, which are those of DWARF.
#if defined(__x86_64__)
inline constexpr std::uint16_t kElfMachine = EM_X86_64;
inline constexpr std::size_t kRedZone = 128;  // bytes below the stack pointer that a function may be using
inline constexpr int kFramePointer = 6;
inline constexpr std::optional<int> kLinkRegister;  // in which a call leaves its return address, if not on the stack
// Those that a function must hand back to its caller as it found them.
inline constexpr std::array kPreservedRegisters{3, 6, 12, 13, 14, 15};
// Whether a thread that is stopped on its way out of a system call no longer shows which call that was.
inline constexpr bool kStopHidesSyscall = false;
// Of glibc's structure at the address that is a thread's pthread_t.
inline constexpr std::size_t kTidInPthread = 720;
inline constexpr bool kPthreadStartsWithItsAddress = true;
#elif defined(__aarch64__)
inline constexpr std::uint16_t kElfMachine = EM_AARCH64;
inline constexpr std::size_t kRedZone = 0;
inline constexpr int kFramePointer = 29;
inline constexpr std::optional<int> kLinkRegister = 30;
inline constexpr std::array kPreservedRegisters{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
inline constexpr bool kStopHidesSyscall = true;
inline constexpr std::size_t kTidInPthread = 208;
inline constexpr bool kPthreadStartsWithItsAddress = false;
#else
#error "wireup-trace has been ported to x86-64 and aarch64 only; see tracer/architecture.h"
#endif

// Of a thread that was not stopped, only two are known.
struct Registers {
  std::array<std::optional<std::uint64_t>, 33> values;

  Address stack_pointer() const;
  Address program_counter() const;
  void set_frame_pointer(Address address) { values[kFramePointer] = raw(address); }
};

Result<Registers> registers_of_stopped_thread(Tid tid);
Registers registers_of(const proc::Syscall& call);

// Arm's pointer authentication keeps a signature in the upper bits of a saved return address.
Address without_signature(Address address);
// Where an entry of .eh_frame says that the return address is signed from here on, or no longer. Each is one byte.
std::vector<std::uint64_t> signing_marks(std::string_view unwind_entry);

// A system call that a traced thread is entering, or is leaving with its result.
struct SyscallStop {
  long number = -1;
  std::array<std::uint64_t, 6> arguments{};
  std::optional<std::int64_t> result;  // a negated errno if it failed
};
// At a thread's first stop, `as_seized` is the call that /proc showed just before, or an empty one. It is needed only
// if kStopHidesSyscall.
Result<SyscallStop> syscall_of_stopped_thread(Tid tid, const std::optional<proc::Syscall>& as_seized = std::nullopt);
// Has the kernel make the call again that a stopped thread is leaving, unless a signal handler is about to run: the
// program then gets its EINTR. This is the only change that the product ever makes to a process. `stopped_for`
// is the signal that the thread is about to get, or 0.
void restart_syscall_of_stopped_thread(Tid tid, const SyscallStop& call, int stopped_for);
inline constexpr long kRestartUnlessHandled = -514;  // the kernel's ERESTARTNOHAND

// The bytes that a function sets aside below its frame pointer as it starts; 0 if that is not evident.
std::uint64_t fixed_frame_size(std::string_view code);

// The call that has this return address.
struct CallSite {
  std::optional<std::uint64_t> target;  // nothing if it goes through a pointer
};
// `code` ends at the return address. It is matched by pattern and not decoded.
std::optional<CallSite> call_before(std::string_view code, std::uint64_t return_address);
// Whether this code, which lies at `address`, has a jump to the target, as a call in tail position is.
bool jumps_to(std::string_view code, std::uint64_t address, std::uint64_t target);
// Whether the code only jumps through a pointer, as an entry of the procedure linkage table does.
bool is_linkage_stub(std::string_view code);
// Whether it is the code that a signal handler returns to.
bool is_signal_return(std::string_view code);

// Such as "read"; "" for a call in which threads seldom wait.
std::string_view syscall_name(long number);

// Intel's compiler may give a function's name to a jump this far before its body, and none to the body.
inline constexpr std::uint64_t kEntryJumpDistance = 16;
bool is_entry_jump(std::string_view code);

// The addresses that this code, which lies at `address`, takes or loads from, relative to itself. It is matched
// by pattern and not decoded, so check what an address leads to.
std::vector<std::uint64_t> referenced_addresses(std::string_view code, std::uint64_t address);
struct Variable {
  std::uint64_t address = 0;
  bool is_behind_pointer = false;  // The address is that of its entry in the global offset table.

  auto operator<=>(const Variable&) const = default;
};
// Those of them whose content the code goes on to test for being equal to this value.
std::vector<Variable> variables_tested_for(std::string_view code, std::uint64_t address, std::int8_t value);
// The functions that this code calls or jumps to by name. They too are matched by pattern.
std::vector<std::uint64_t> called_addresses(std::string_view code, std::uint64_t address);

}  // namespace wireup::arch
