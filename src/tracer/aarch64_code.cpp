#include "tracer/aarch64_code.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "tracer/memory.h"

namespace wireup::aarch64 {
namespace {

// One instruction. The names of the kinds and their fields are those of Arm's reference manual.
struct Instruction {
  std::uint32_t word = 0;

  bool is(std::uint32_t mask, std::uint32_t pattern) const { return (word & mask) == pattern; }
  std::uint64_t bits(unsigned lowest, unsigned count) const { return (word >> lowest) & ((1U << count) - 1); }
  std::size_t rd() const { return bits(0, 5); }
  std::size_t rn() const { return bits(5, 5); }

  bool is_adr() const { return is(0x9f000000, 0x10000000); }
  bool is_adrp() const { return is(0x9f000000, 0x90000000); }
  bool is_add_immediate() const { return is(0xff800000, 0x91000000); }
  bool is_move() const { return is(0xffe0ffe0, 0xaa0003e0); }
  bool is_load() const { return is(0x3fc00000, 0x39400000); }  // LDR with an unsigned offset
  bool is_load_acquire() const { return is(0x3ffffc00, 0x08dffc00) || is(0x3ffffc00, 0x38bfc000); }  // LDAR, LDAPR
  bool loads_pointer() const { return is(0xffc00000, 0xf9400000); }
  bool is_compare_immediate() const { return is(0x7f80001f, 0x7100001f); }
  bool is_set_if_equal() const { return is(0x7fffffe0, 0x1a9f17e0); }
  bool is_b() const { return is(0xfc000000, 0x14000000); }
  bool is_bl() const { return is(0xfc000000, 0x94000000); }
  bool is_br() const { return is(0xfffffc1f, 0xd61f0000); }
  bool is_blr() const { return is(0xfffffc1f, 0xd63f0000) || is(0xfefff800, 0xd63f0800); }  // also with authentication
  bool is_hint() const { return is(0xfffff01f, 0xd503201f); }  // NOP, BTI, and those that sign and authenticate
  bool processes_data() const { return is(0x1c000000, 0x10000000) || is(0x0e000000, 0x0a000000); }
  bool is_conditional_compare() const { return is(0x1fe00000, 0x1a400000); }

  std::uint64_t immediate() const { return bits(10, 12) << (bits(22, 1) * 12); }
  std::uint64_t load_offset() const { return is_load() ? bits(10, 12) << bits(30, 2) : 0; }
  std::uint64_t branch_offset() const { return sign_extended(bits(0, 26), 26) * kInstructionSize; }
  std::uint64_t relative_address(std::uint64_t own_address) const {
    const std::uint64_t offset = sign_extended(bits(5, 19) << 2 | bits(29, 2), 21);
    return is_adrp() ? ((own_address >> 12) + offset) << 12 : own_address + offset;
  }

  static std::uint64_t sign_extended(std::uint64_t value, unsigned width) {
    const std::uint64_t sign = std::uint64_t{1} << (width - 1);
    return (value ^ sign) - sign;
  }
};

std::optional<Instruction> instruction_at(std::string_view code, std::uint64_t offset) {
  return value_at<Instruction>(code, offset);
}

// Follows addresses through the registers, in the order in which the code stands. An address is made in steps: a page,
// then an offset in it, and with GCC's section anchors often one or two more.
class AddressTracker {
 public:
  void pass(Instruction instruction, std::uint64_t address) {
    const Content base = registers_.at(instruction.rn());
    Content& result = registers_.at(instruction.rd());
    if (instruction.is_adrp()) {
      result = {.address = instruction.relative_address(address)};
    } else if (instruction.is_adr()) {
      result = take(instruction.relative_address(address));
    } else if (instruction.is_add_immediate() && base.address) {
      forget_as_step(base);
      result = take(*base.address + instruction.immediate());
    } else if (instruction.is_move()) {
      result = registers_.at(instruction.bits(16, 5));
    } else if (instruction.is_load() || instruction.is_load_acquire()) {
      result = load(base, instruction);
    } else if (instruction.is_bl() || instruction.is_blr()) {
      std::fill_n(registers_.begin(), kFirstPreserved, Content{});
    } else if (instruction.processes_data() && !instruction.is_conditional_compare()) {
      result = {};
    }
    registers_.back() = {};  // That number stands for the stack pointer, or for zero.
  }

  std::optional<arch::Variable> variable_in(std::size_t number) const { return registers_.at(number).variable; }

  std::vector<std::uint64_t> references() const {
    std::vector<std::uint64_t> addresses;
    for (const auto& reference : references_) {
      if (reference) addresses.push_back(*reference);
    }
    return addresses;
  }

 private:
  static constexpr std::size_t kFirstPreserved = 19;

  struct Content {
    std::optional<std::uint64_t> address;
    std::optional<std::size_t> reference;    // where that address is listed
    std::optional<arch::Variable> variable;  // whose value it is
  };

  Content take(std::uint64_t address) {
    references_.emplace_back(address);
    return {.address = address, .reference = references_.size() - 1};
  }

  // What lies at an anchor has nothing to do with the code that counts from it.
  void forget_as_step(const Content& base) {
    if (base.reference) references_.at(*base.reference).reset();
  }

  Content load(const Content& base, Instruction instruction) {
    if (base.address) {
      forget_as_step(base);
      references_.emplace_back(*base.address + instruction.load_offset());
      return {.variable = arch::Variable{*base.address + instruction.load_offset()}};
    }
    if (!base.variable || base.variable->is_behind_pointer || instruction.load_offset() != 0) return {};
    return {.variable = arch::Variable{.address = base.variable->address, .is_behind_pointer = true}};
  }

  std::array<Content, 32> registers_;
  std::vector<std::optional<std::uint64_t>> references_;
};

// The operands of a call-frame instruction: a digit for that many bytes, `n` for a LEB128 number, and `b` for a block
// with its length in front. Nothing for one that is not known.
std::optional<std::string_view> operands_of(std::uint8_t opcode) {
  constexpr std::uint8_t kWithOperandInside = 0xc0;
  if ((opcode & kWithOperandInside) != 0) return (opcode & kWithOperandInside) == DW_CFA_offset ? "n" : "";
  switch (opcode) {
    case DW_CFA_nop:
    case DW_CFA_remember_state:
    case DW_CFA_restore_state:
    case DW_CFA_AARCH64_negate_ra_state: return "";
    case DW_CFA_advance_loc1: return "1";
    case DW_CFA_advance_loc2: return "2";
    case DW_CFA_advance_loc4:
    case DW_CFA_set_loc: return "4";
    case DW_CFA_restore_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_GNU_args_size: return "n";
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_register:
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf: return "nn";
    case DW_CFA_def_cfa_expression: return "b";
    case DW_CFA_expression:
    case DW_CFA_val_expression: return "nb";
    default: return std::nullopt;
  }
}

void skip_operand(char kind, std::string_view& rest) {
  std::uint64_t length = kind == 'n' || kind == 'b' ? 0 : kind - '0';
  for (unsigned shift = 0; (kind == 'n' || kind == 'b') && !rest.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(rest.front());
    rest.remove_prefix(1);
    if (kind == 'b' && shift < 32) length |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  rest.remove_prefix(std::min<std::uint64_t>(length, rest.size()));
}

}  // namespace

std::uint64_t fixed_frame_size(std::string_view code) {
  constexpr std::size_t kFramePointer = 29;
  constexpr std::size_t kStackPointer = 31;
  // A function may get by without a frame at first, so this can stand anywhere.
  for (std::uint64_t at = 0; const auto instruction = instruction_at(code, at); at += kInstructionSize) {
    if (instruction->is_add_immediate() && instruction->rd() == kFramePointer && instruction->rn() == kStackPointer)
      return instruction->immediate();
  }
  return 0;
}

std::optional<arch::CallSite> call_before(std::string_view code, std::uint64_t return_address) {
  if (code.size() < kInstructionSize || return_address % kInstructionSize != 0) return std::nullopt;
  const auto last = branches_in(code.substr(code.size() - kInstructionSize), return_address - kInstructionSize);
  if (last.empty() || !last.front().return_address) return std::nullopt;
  return arch::CallSite{last.front().target};
}

std::vector<Branch> branches_in(std::string_view code, std::uint64_t address) {
  std::vector<Branch> branches;
  for (std::uint64_t at = 0; const auto instruction = instruction_at(code, at); at += kInstructionSize) {
    Branch branch;
    if (instruction->is_b() || instruction->is_bl()) branch.target = address + at + instruction->branch_offset();
    if (instruction->is_bl() || instruction->is_blr()) branch.return_address = address + at + kInstructionSize;
    if (branch.target || branch.return_address || instruction->is_br()) branches.push_back(branch);
  }
  return branches;
}

std::vector<std::uint64_t> referenced_addresses(std::string_view code, std::uint64_t address) {
  AddressTracker tracker;
  for (std::uint64_t at = 0; const auto instruction = instruction_at(code, at); at += kInstructionSize)
    tracker.pass(*instruction, address + at);
  return tracker.references();
}

std::vector<arch::Variable> variables_tested_for(std::string_view code, std::uint64_t address, std::int8_t value) {
  constexpr std::uint64_t kReach = 4 * kInstructionSize;  // from the comparison to its use
  std::vector<arch::Variable> variables;
  AddressTracker tracker;
  std::optional<arch::Variable> compared;
  std::uint64_t compared_at = 0;
  for (std::uint64_t at = 0; const auto instruction = instruction_at(code, at); at += kInstructionSize) {
    if (instruction->is_compare_immediate()) {
      compared =
          std::cmp_equal(instruction->immediate(), value) ? tracker.variable_in(instruction->rn()) : std::nullopt;
      compared_at = at;
    }
    if (instruction->is_set_if_equal() && compared && at - compared_at <= kReach) variables.push_back(*compared);
    tracker.pass(*instruction, address + at);
  }
  return variables;
}

// adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; br x17. Branch protection adds hints to that.
std::optional<std::uint64_t> linkage_slot(std::string_view code, std::uint64_t address) {
  constexpr std::size_t kScratch = 16;
  std::uint64_t at = 0;
  const auto next = [&] {
    if (instruction_at(code, at).value_or(Instruction{}).is_hint()) at += kInstructionSize;
    return instruction_at(code, std::exchange(at, at + kInstructionSize)).value_or(Instruction{});
  };
  const Instruction page = next();
  const std::uint64_t page_address = page.relative_address(address + at - kInstructionSize);
  const Instruction load = next();
  if (!page.is_adrp() || page.rd() != kScratch || !load.loads_pointer() || load.rn() != kScratch) return std::nullopt;
  return next().is_add_immediate() && next().is_br() ? std::optional{page_address + load.load_offset()} : std::nullopt;
}

bool is_signal_return(std::string_view code) {
  return value_at<std::uint64_t>(code, 0) == 0xd4000001'd2801168;  // mov x8, 139; svc 0
}

std::vector<std::uint64_t> signing_marks(std::string_view unwind_entry) {
  // Its length, its CIE, and the function's start and size come first, each in four bytes, and then a block of data.
  constexpr std::size_t kHeadSize = 16;
  const std::string_view entry =
      unwind_entry.substr(0, std::uint64_t{value_at<std::uint32_t>(unwind_entry, 0).value_or(0)} + 4);
  std::string_view rest = entry.substr(std::min(entry.size(), kHeadSize));
  std::vector<std::uint64_t> marks;
  for (skip_operand('b', rest); !rest.empty();) {
    const auto opcode = static_cast<std::uint8_t>(rest.front());
    if (opcode == DW_CFA_AARCH64_negate_ra_state) marks.push_back(entry.size() - rest.size());
    const auto operands = operands_of(opcode);
    if (!operands) break;
    rest.remove_prefix(1);
    for (const char kind : *operands) skip_operand(kind, rest);
  }
  return marks;
}

}  // namespace wireup::aarch64
