#ifdef __x86_64__

#include <libunwind.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "tracer/architecture.h"
#include "tracer/memory.h"

namespace wireup::arch {

Address Registers::stack_pointer() const { return Address{values[UNW_X86_64_RSP].value_or(0)}; }
Address Registers::program_counter() const { return Address{values[UNW_X86_64_RIP].value_or(0)}; }

Result<Registers> registers_of_stopped_thread(Tid tid) {
  user_regs_struct r{};
  if (::ptrace(PTRACE_GETREGS, raw(tid), nullptr, &r) != 0) return system_error("cannot read its registers");
  return Registers{{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
                    r.r14, r.r15, r.rip}};
}

Registers registers_of(const proc::Syscall& call) {
  Registers registers;
  registers.values[UNW_X86_64_RSP] = raw(call.stack_pointer);
  registers.values[UNW_X86_64_RIP] = raw(call.program_counter);
  return registers;
}

Address without_signature(Address address) { return address; }
std::vector<std::uint64_t> signing_marks(std::string_view /*unwind_entry*/) { return {}; }

Result<SyscallStop> syscall_of_stopped_thread(Tid tid, const std::optional<proc::Syscall>& /*as_seized*/) {
  user_regs_struct r{};
  if (::ptrace(PTRACE_GETREGS, raw(tid), nullptr, &r) != 0) return system_error("cannot read its registers");
  SyscallStop call{.number = static_cast<long>(r.orig_rax), .arguments = {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
  // The kernel enters every call with this result. PTRACE_GET_SYSCALL_INFO would need Linux 5.3.
  if (const auto result = static_cast<std::int64_t>(r.rax); result != -ENOSYS) call.result = result;
  return call;
}

void restart_syscall_of_stopped_thread(Tid tid, const SyscallStop& /*call*/, int /*stopped_for*/) {
  constexpr std::uint64_t k64BitCode = 0x33;  // A 32-bit program's calls have other numbers.
  user_regs_struct r{};
  if (::ptrace(PTRACE_GETREGS, raw(tid), nullptr, &r) != 0 || r.cs != k64BitCode) return;
  ::ptrace(PTRACE_POKEUSER, raw(tid), offsetof(user_regs_struct, rax), kRestartUnlessHandled);
}

std::uint64_t fixed_frame_size(std::string_view code) {
  constexpr std::size_t kLongestPrologue = 48;
  code = code.substr(0, kLongestPrologue);
  const std::size_t narrow = code.find("\x48\x83\xec");  // sub rsp, imm8
  const std::size_t wide = code.find("\x48\x81\xec");    // sub rsp, imm32
  if (narrow == wide) return 0;
  return std::max<std::int32_t>(0, narrow < wide ? value_at<std::int8_t>(code, narrow + 3).value_or(0)
                                                 : value_at<std::int32_t>(code, wide + 3).value_or(0));
}

std::optional<CallSite> call_before(std::string_view code, std::uint64_t return_address) {
  const auto byte_at = [&](std::size_t back) { return value_at<std::uint8_t>(code, code.size() - back).value_or(0); };
  if (byte_at(5) == 0xe8) return CallSite{return_address + *value_at<std::int32_t>(code, code.size() - 4)};
  for (const std::size_t length : {2, 3, 4, 6, 7}) {
    if (byte_at(length) == 0xff && (byte_at(length - 1) & 0x38) == 0x10) return CallSite{};
  }
  return std::nullopt;
}

bool jumps_to(std::string_view code, std::uint64_t address, std::uint64_t target) {
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] == '\xe9' && address + i + 5 + value_at<std::int32_t>(code, i + 1).value_or(0) == target) return true;
    if (code[i] == '\xeb' && address + i + 2 + value_at<std::int8_t>(code, i + 1).value_or(0) == target) return true;
  }
  return false;
}

bool is_linkage_stub(std::string_view code) {
  for (const std::string_view prefix : {"\xf3\x0f\x1e\xfa", "\xf2"}) {  // endbr64, bnd
    if (code.starts_with(prefix)) code.remove_prefix(prefix.size());
  }
  return code.starts_with("\xff\x25");
}

bool is_signal_return(std::string_view code) {
  return code.starts_with(std::string_view{"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9});  // mov rax, 15; syscall
}

bool is_entry_jump(std::string_view code) { return code.starts_with("\xeb\x0e"); }  // jmp .+16

std::vector<std::uint64_t> referenced_addresses(std::string_view code, std::uint64_t address) {
  constexpr unsigned char kLea = 0x8d;
  constexpr unsigned char kMov = 0x8b;
  std::vector<std::uint64_t> targets;
  for (std::size_t i = 0; i + 6 <= code.size(); ++i) {
    const auto opcode = static_cast<unsigned char>(code[i]);
    const bool is_rip_relative = (code[i + 1] & 0xc7) == 0x05;
    if ((opcode != kLea && opcode != kMov) || !is_rip_relative) continue;
    targets.push_back(address + i + 6 + *value_at<std::int32_t>(code, i + 2));
  }
  return targets;
}

std::vector<Variable> variables_tested_for(std::string_view code, std::uint64_t address, std::int8_t value) {
  constexpr std::size_t kReach = 16;  // from the load to the comparison, and from that to its use
  std::vector<Variable> variables;
  for (std::size_t i = 0; i + 3 <= code.size(); ++i) {
    const bool compares = code[i] == '\x83' && (code[i + 1] & 0xf8) == 0xf8 && code[i + 2] == value;  // cmp reg, imm8
    if (!compares || code.substr(i, kReach).find("\x0f\x94") == std::string_view::npos) continue;     // sete
    const std::size_t start = i - std::min(i, kReach);
    const auto loaded = referenced_addresses(code.substr(start, i - start), address + start);
    if (!loaded.empty()) variables.push_back({loaded.back()});
  }
  return variables;
}

std::vector<std::uint64_t> called_addresses(std::string_view code, std::uint64_t address) {
  std::vector<std::uint64_t> targets;
  for (std::size_t i = 0; i + 5 <= code.size(); ++i) {
    if (code[i] == '\xe8' || code[i] == '\xe9')
      targets.push_back(address + i + 5 + *value_at<std::int32_t>(code, i + 1));
  }
  return targets;
}

}  // namespace wireup::arch

#endif
