#include "protocol/packed.h"

#include <gtest/gtest.h>

#include <set>

namespace wireup {
namespace {

WIREUP_ENUM(Two, first, second)
WIREUP_ENUM(Three, first, second, third)

template <class Inner>
struct Outer {
  std::map<std::string, std::vector<Inner>> content;
  WIREUP_FIELDS(content)
};

struct Renamed {
  std::map<std::string, std::vector<Two>> other;
  WIREUP_FIELDS(other)
};

TEST(Layout, ChangesWithANameATypeOrAnEnumeratorAtAnyDepth) {
  const std::set layouts{layout_of<Outer<Two>>(),   layout_of<Outer<Three>>(),  layout_of<Outer<std::optional<Two>>>(),
                         layout_of<Outer<float>>(), layout_of<Outer<double>>(), layout_of<Renamed>()};
  EXPECT_EQ(layouts.size(), 6U);
}

}  // namespace
}  // namespace wireup
