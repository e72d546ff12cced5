#ifdef __aarch64__

#include <elf.h>
#include <libunwind.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/files.h"
#include "base/text.h"
#include "tracer/aarch64_code.h"
#include "tracer/memory.h"

namespace wireup::arch {
namespace {

constexpr std::size_t kNumberRegister = 8;
constexpr std::size_t kExitMarkRegister = 7;  // For the time of a system-call stop, 0 on entry and 1 on exit.
constexpr int kNoSyscall = -1;
constexpr std::uint32_t kSyscallInstruction = 0xd4000001;  // svc 0

template <class Request, class Set>
bool transfer_registers(Request request, Tid tid, long set_name, Set& set) {
  iovec buffer{&set, sizeof set};
  // A 32-bit program has fewer registers, and other numbers for its calls.
  return ::ptrace(request, raw(tid), set_name, &buffer) == 0 && buffer.iov_len == sizeof set;
}

int number_of_call_under_way(Tid tid) {
  int number = kNoSyscall;
  return transfer_registers(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, number) ? number : kNoSyscall;
}

// Whether the thread has just come out of this call. Only the first argument has made way for the result.
bool has_just_left(const user_regs_struct& r, const proc::Syscall& call) {
  return r.pc == raw(call.program_counter) && r.sp == raw(call.stack_pointer) &&
         r.regs[kNumberRegister] == static_cast<std::uint64_t>(call.number) &&
         std::equal(call.arguments.begin() + 1, call.arguments.end(), &r.regs[1]);
}

// For a wait that the thread has entered too late to be seen in it. /proc shows the first argument only of a call that
// is under way, so for a moment this one is. After a signal handler, what it shows is a leftover. That can be told for
// an epoll descriptor, and not for the arguments of other calls.
std::optional<proc::Syscall> interrupted_epoll(Tid tid, const user_regs_struct& r) {
  const Pid pid{raw(tid)};
  int number = static_cast<int>(r.regs[kNumberRegister]);
  if (static_cast<std::int64_t>(r.regs[0]) != -EINTR || !syscall_name(number).starts_with("epoll_") ||
      read_value<std::uint32_t>(pid, Address{r.pc - aarch64::kInstructionSize}) != kSyscallInstruction) {
    return std::nullopt;
  }
  transfer_registers(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, number);
  const auto call = proc::read_syscall(pid, tid).value_or(std::nullopt);
  number = kNoSyscall;
  transfer_registers(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, number);
  if (!call) return std::nullopt;
  const auto file = read_link(proc::path(pid, fmt::format("fd/{}", static_cast<int>(call->arguments[0]))));
  return file.value_or("") == "anon_inode:[eventpoll]" ? call : std::nullopt;
}

bool is_about_to_handle_signal(Tid tid, int stopped_for) {
  const std::string status = read_file(proc::path(Pid{raw(tid)}, "status")).value_or("");
  const auto set = [&](std::string_view name) {
    return parse_number<std::uint64_t>(proc::field(status, name), 16).value_or(0);
  };
  const std::uint64_t in_delivery = stopped_for > 0 ? std::uint64_t{1} << (stopped_for - 1) : 0;
  return ((in_delivery | ((set("SigPnd") | set("ShdPnd")) & ~set("SigBlk"))) & set("SigCgt")) != 0;
}

}  // namespace

Address Registers::stack_pointer() const { return Address{values[UNW_AARCH64_SP].value_or(0)}; }
Address Registers::program_counter() const { return Address{values[UNW_AARCH64_PC].value_or(0)}; }

Result<Registers> registers_of_stopped_thread(Tid tid) {
  user_regs_struct r{};
  if (!transfer_registers(PTRACE_GETREGSET, tid, NT_PRSTATUS, r)) return system_error("cannot read its registers");
  Registers registers;
  std::ranges::copy(r.regs, registers.values.begin());
  registers.values[UNW_AARCH64_SP] = r.sp;
  // The kernel has moved a thread back onto the call that it is to make again. /proc shows the place after it.
  const bool is_at_call = read_value<std::uint32_t>(Pid{raw(tid)}, Address{r.pc}) == kSyscallInstruction;
  registers.values[UNW_AARCH64_PC] = r.pc + (is_at_call ? aarch64::kInstructionSize : 0);
  return registers;
}

Registers registers_of(const proc::Syscall& call) {
  Registers registers;
  registers.values[UNW_AARCH64_SP] = raw(call.stack_pointer);
  registers.values[UNW_AARCH64_PC] = raw(call.program_counter);
  return registers;
}

// The signature takes the same bits in every process of a host, so our own processor can remove it, and no thread has
// to be stopped to ask for its mask. One without pointer authentication passes over the instruction.
Address without_signature(Address address) {
  std::uint64_t word = raw(address);
  asm("mov x30, %0\n hint 7 // xpaclri\n mov %0, x30" : "+r"(word) : : "x30");
  return Address{word};
}

Result<SyscallStop> syscall_of_stopped_thread(Tid tid, const std::optional<proc::Syscall>& as_seized) {
  user_regs_struct r{};
  if (!transfer_registers(PTRACE_GETREGSET, tid, NT_PRSTATUS, r)) return system_error("cannot read its registers");
  const auto result = static_cast<std::int64_t>(r.regs[0]);
  const int number = number_of_call_under_way(tid);
  if (number == kNoSyscall) {
    auto left = as_seized ? interrupted_epoll(tid, r) : std::nullopt;
    if (!left && as_seized && has_just_left(r, *as_seized)) left = as_seized;
    return left ? SyscallStop{left->number, left->arguments, result} : SyscallStop{};
  }
  SyscallStop call{.number = number};
  std::copy_n(&r.regs[0], call.arguments.size(), call.arguments.begin());
  if (r.regs[kExitMarkRegister] == 0) return call;
  // The kernel keeps the first argument where only /proc shows it.
  const auto entered = proc::read_syscall(Pid{raw(tid)}, tid).value_or(std::nullopt);
  if (!entered) return error("cannot read its system call");
  return SyscallStop{number, entered->arguments, result};
}

void restart_syscall_of_stopped_thread(Tid tid, const SyscallStop& call, int stopped_for) {
  user_regs_struct r{};
  if (!transfer_registers(PTRACE_GETREGSET, tid, NT_PRSTATUS, r)) return;
  if (number_of_call_under_way(tid) != kNoSyscall) {
    r.regs[0] = kRestartUnlessHandled;
  } else if (!is_about_to_handle_signal(tid, stopped_for)) {
    // The kernel has decided against a restart before this stop, so this does what it would have done.
    r.regs[0] = call.arguments[0];
    r.pc -= aarch64::kInstructionSize;
  }
  transfer_registers(PTRACE_SETREGSET, tid, NT_PRSTATUS, r);
}

std::uint64_t fixed_frame_size(std::string_view code) { return aarch64::fixed_frame_size(code); }

std::optional<CallSite> call_before(std::string_view code, std::uint64_t return_address) {
  return aarch64::call_before(code, return_address);
}

bool jumps_to(std::string_view code, std::uint64_t address, std::uint64_t target) {
  return std::ranges::any_of(aarch64::branches_in(code, address), [&](const aarch64::Branch& branch) {
    return !branch.return_address && branch.target == target;
  });
}

bool is_linkage_stub(std::string_view code) { return aarch64::linkage_slot(code, 0).has_value(); }
bool is_signal_return(std::string_view code) { return aarch64::is_signal_return(code); }
bool is_entry_jump(std::string_view /*code*/) { return false; }

std::vector<std::uint64_t> signing_marks(std::string_view unwind_entry) { return aarch64::signing_marks(unwind_entry); }

std::vector<std::uint64_t> referenced_addresses(std::string_view code, std::uint64_t address) {
  return aarch64::referenced_addresses(code, address);
}

std::vector<Variable> variables_tested_for(std::string_view code, std::uint64_t address, std::int8_t value) {
  return aarch64::variables_tested_for(code, address, value);
}

std::vector<std::uint64_t> called_addresses(std::string_view code, std::uint64_t address) {
  std::vector<std::uint64_t> targets;
  for (const aarch64::Branch& branch : aarch64::branches_in(code, address)) {
    if (branch.target) targets.push_back(*branch.target);
  }
  return targets;
}

}  // namespace wireup::arch

#endif
