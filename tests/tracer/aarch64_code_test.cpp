#include "tracer/aarch64_code.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace wireup {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string arm_code(const std::vector<std::uint32_t>& instructions) {
  return {reinterpret_cast<const char*>(instructions.data()), instructions.size() * aarch64::kInstructionSize};
}

TEST(ArmCode, FindsTheVariableThatIsTestedBehindTheOffsetTable) {
  const std::string code = arm_code({
      0x90010e61,  // adrp x1, 0x22f9000
      0xf9477421,  // ldr x1, [x1, 3816]
      0x88dffc21,  // ldar w1, [x1]
      0x7100083f,  // cmp w1, 2
      0x52800013,  // mov w19, 0
      0x1a9f17e1,  // cset w1, eq
  });
  EXPECT_THAT(aarch64::variables_tested_for(code, 0x12d920, 2), ElementsAre(arch::Variable{0x22f9000 + 3816, true}));
  EXPECT_THAT(aarch64::referenced_addresses(code, 0x12d920), ElementsAre(0x22f9000 + 3816));
  EXPECT_THAT(aarch64::variables_tested_for(code, 0x12d920, 1), IsEmpty());
  EXPECT_THAT(aarch64::variables_tested_for(code.substr(0, code.size() - 1), 0x12d920, 2), IsEmpty());
}

TEST(ArmCode, FindsAVariableThatIsTestedInItsOwnPlace) {
  const std::string code = arm_code({
      0xb0000001,  // adrp x1, the next page
      0x91004021,  // add x1, x1, 16
      0xb9404421,  // ldr w1, [x1, 68]
      0x7100083f,  // cmp w1, 2
      0x1a9f17e1,  // cset w1, eq
  });
  EXPECT_THAT(aarch64::variables_tested_for(code, 0x1234, 2), ElementsAre(arch::Variable{0x2000 + 16 + 68, false}));
}

TEST(ArmCode, TakesNeitherAnAnchorNorAnOverwrittenPageForAnAddress) {
  const std::string code = arm_code({
      0xf0012542,  // adrp x2, 0x25ee000
      0x91232042,  // add x2, x2, 0x8c8
      0x913a2042,  // add x2, x2, 0xe88
      0xf0ffffe7,  // adrp x7, the page before
      0x910140e7,  // add x7, x7, 0x50
      0x90000001,  // adrp x1, this page
      0x52800001,  // mov w1, 0
      0x91004021,  // add x1, x1, 16
      0x90000001,  // adrp x1, this page
      0x94000010,  // bl
      0x91004021,  // add x1, x1, 16
  });
  EXPECT_THAT(aarch64::referenced_addresses(code, 0x14318c), ElementsAre(0x25ee000 + 0x8c8 + 0xe88, 0x142050));
}

TEST(ArmCode, TellsCallsFromJumps) {
  EXPECT_EQ(aarch64::call_before(arm_code({0, 0x97fd8709}), 0x12d980)->target, 0x8f5a0U);  // bl
  EXPECT_EQ(aarch64::call_before(arm_code({0xd63f0060}), 0x1000)->target, std::nullopt);   // blr x3
  EXPECT_FALSE(aarch64::call_before(arm_code({0x17ffffde}), 0x1000));                      // b
  EXPECT_FALSE(aarch64::call_before(arm_code({0x97fd8709}), 0x1002));
  EXPECT_FALSE(aarch64::call_before("", 0x1000));

  const auto branches = aarch64::branches_in(arm_code({0xd2800004, 0x17ffffde, 0xd65f03c0}), 0xee644);  // mov; b; ret
  ASSERT_EQ(branches.size(), 1U);
  EXPECT_EQ(branches.front().target, 0xee5c0U);
  EXPECT_FALSE(branches.front().return_address);
}

TEST(ArmCode, ReadsALinkageStubWithOrWithoutBranchProtection) {
  constexpr std::uint64_t kSlot = 0x29fd000 + 1120;
  EXPECT_EQ(aarch64::linkage_slot(arm_code({0xf0014b50, 0xf9423211, 0x91118210, 0xd61f0220}), 0x92c20), kSlot);
  EXPECT_EQ(aarch64::linkage_slot(arm_code({0xd503245f, 0xf0014b50, 0xf9423211, 0x91118210, 0xd503219f, 0xd61f0220}),
                                  0x91ffc),
            kSlot);
  EXPECT_FALSE(aarch64::linkage_slot(arm_code({0xf0014b50, 0xf9423211, 0x91118210}), 0x92c20));
}

TEST(ArmCode, FindsHowFarTheFramePointerLiesAboveTheStackPointer) {
  EXPECT_EQ(aarch64::fixed_frame_size(arm_code({0xd503233f, 0xa9bd7bfd, 0x910003fd})), 0U);    // mov x29, sp
  EXPECT_EQ(aarch64::fixed_frame_size(arm_code({0xd10243ff, 0xa9077bfd, 0x9101c3fd})), 112U);  // add x29, sp, 112
}

TEST(ArmUnwindEntry, TellsASigningMarkFromAnOperandOfTheSameValue) {
  // Every operand is 2d, as the mark is. The last byte belongs to the next entry.
  const std::string entry = *from_hex(
      "1e0000002d0000002d0000002d000000"
      "012d"      // augmentation data
      "412d"      // advance_loc, and a mark
      "0ead2d"    // def_cfa_offset
      "9d2d"      // offset
      "032d2d"    // advance_loc2
      "102d012d"  // expression
      "de2d"      // restore, and a mark
      "2d");
  EXPECT_THAT(aarch64::signing_marks(entry), ElementsAre(19, 33));
  for (std::size_t size = 0; size < entry.size(); ++size)
    EXPECT_THAT(aarch64::signing_marks(entry.substr(0, size)), testing::IsSubsetOf({19, 33}));
}

}  // namespace
}  // namespace wireup
