#include <gmock/gmock.h>

#include <random>
#include <set>

#include "model/host_list.h"
#include "model/rank_set.h"

namespace wireup {
namespace {

using testing::ElementsAre;

TEST(RankSet, AgreesWithAPlainSet) {
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    std::array<RankSet, 2> sets;
    std::array<std::set<Rank>, 2> plain;
    for (int i = 0; i < 40; ++i) {
      const Rank rank{static_cast<int>(random() % 40)};
      sets.at(i % 2).insert(rank);
      plain.at(i % 2).insert(rank);
    }
    EXPECT_EQ(sets[0].size(), plain[0].size());
    EXPECT_EQ(RankSet::parse(sets[0].to_string(100)), sets[0]);
    for (const Rank rank : RankSet::below(40)) {
      const bool left = plain[0].contains(rank);
      const bool right = plain[1].contains(rank);
      ASSERT_EQ((sets[0] | sets[1]).contains(rank), left || right);
      ASSERT_EQ((sets[0] & sets[1]).contains(rank), left && right);
      ASSERT_EQ((sets[0] - sets[1]).contains(rank), left && !right);
    }
  }
}

TEST(RankSet, PrintsFolded) {
  EXPECT_EQ((RankSet::below(128) - RankSet{Rank{37}}).describe(), "ranks 0-36,38-127");
  EXPECT_EQ(RankSet::parse("0,2,4,6")->to_string(2), "0,2,... (4 in all)");
}

TEST(HostList, ExpandsAndFolds) {
  EXPECT_THAT(*expand_host_list("login,n[08-10,3]"), ElementsAre("login", "n08", "n09", "n10", "n3"));
  EXPECT_THAT(*expand_host_list("r[1-2]n[1-2].ib"), ElementsAre("r1n1.ib", "r1n2.ib", "r2n1.ib", "r2n2.ib"));
  EXPECT_EQ(fold_host_list({"n10", "n9", "login", "n2", "n9", "n"}), "login,n,n[2,9-10]");
}

TEST(HostList, RefusesWhatIsMalformedUnsafeOrHuge) {
  for (const char* list : {"n[1-", "n[3-1]", "n[]", "-oProxyCommand=x", "a;b", "n[1-999999999]", "a[1-999]b[1-999]"}) {
    EXPECT_FALSE(expand_host_list(list)) << list;
  }
  const std::string run(60000, '0');
  for (const std::string& list : {run + "[1-131000]", "n[1-131000]" + run, "n[" + run + "1-131000]"}) {
    EXPECT_THAT(expand_host_list(list).error().message, testing::EndsWith("a name is too long"));
  }
}

}  // namespace
}  // namespace wireup
