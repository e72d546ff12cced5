#include "attach/relay_tree.h"

#include <gmock/gmock.h>

namespace wireup {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr Seconds kEndlessPatience = 1000;

LoginId greeted(RelayTree& tree, LoginId login) {
  tree.note_greeting(login);
  tree.allow_relaying(login, true);
  return login;
}

LoginId log_in(RelayTree& tree, LoginId relay, const std::string& host = "n") {
  return tree.add_relayed(relay, host, {.kind = ErrandKind::log_in});
}

struct Shape {
  std::size_t levels = 1;
  std::size_t most_logins = 0;  // of any host
  std::size_t waves = 0;        // of logins, one after the other
};

// All logins of a wave succeed before the next begins.
Shape grow(std::size_t hosts, std::size_t fan_out) {
  RelayTree tree{fan_out, kEndlessPatience};
  Shape shape;
  std::map<LoginId, std::size_t> logins_of;
  for (; hosts > 0 && shape.waves < 100; ++shape.waves) {
    std::vector<LoginId> wave;
    const auto count = [&](LoginId from, LoginId login) {
      shape.most_logins = std::max(shape.most_logins, ++logins_of[from]);
      wave.push_back(login);
      --hosts;
    };
    while (hosts > 0 && tree.direct_vacancies() > 0) count(LoginId::none, tree.add_direct("n"));
    for (const LoginId relay : tree.relay_vacancies(hosts)) count(relay, log_in(tree, relay));
    for (const auto& [direct, order] : tree.take_orders()) {
      for (const Errand& errand : order.errands) shape.levels = std::max(shape.levels, errand.path.size() + 1);
    }
    for (const LoginId login : wave) greeted(tree, login);
  }
  return shape;
}

TEST(RelayTree, IsNoDeeperThanItMustBeAndKeepsToTheFanOut) {
  for (const auto& [hosts, fan_out, levels] : {std::array<std::size_t, 3>{256, 256, 1},
                                               {257, 256, 2},
                                               {8192, 256, 2},
                                               {8192, 32, 3},
                                               {8192, 8, 5},
                                               {7, 2, 3}}) {
    const Shape shape = grow(hosts, fan_out);
    EXPECT_EQ(std::tie(shape.levels, shape.waves, shape.most_logins), std::tie(levels, levels, fan_out)) << hosts;
  }
}

TEST(RelayTree, ALostRelayGivesBackAllHostsBehindItAndItsPlace) {
  RelayTree tree{2, kEndlessPatience};
  const LoginId top = greeted(tree, tree.add_direct("a"));
  const LoginId other = greeted(tree, tree.add_direct("b"));
  const LoginId middle = greeted(tree, log_in(tree, top, "c"));
  const LoginId leaf = log_in(tree, middle, "d");
  EXPECT_EQ(tree.host_behind(other, leaf), nullptr);
  EXPECT_EQ(*tree.host_behind(top, leaf), "d");
  EXPECT_EQ(tree.direct_vacancies(), 0U);

  EXPECT_THAT(tree.remove(top), UnorderedElementsAre("c", "d"));
  EXPECT_EQ(tree.host_behind(top, leaf), nullptr);
  EXPECT_EQ(tree.direct_vacancies(), 1U);
}

TEST(RelayTree, ARelayThatFailsMoreOftenThanItSucceedsGetsNoMoreHosts) {
  RelayTree tree{2, kEndlessPatience};
  const LoginId failing = greeted(tree, tree.add_direct("a"));
  const LoginId sound = greeted(tree, tree.add_direct("b"));
  tree.remove(log_in(tree, sound), true);
  tree.remove(log_in(tree, failing));
  EXPECT_THAT(tree.relay_vacancies(10), ElementsAre(sound, sound));
  EXPECT_TRUE(tree.is_relay(failing));  // It is still watched.
  EXPECT_EQ(tree.direct_vacancies(), 1U);
}

TEST(RelayTree, ARelayWhoseLoginsHangGetsNoMoreHosts) {
  RelayTree tree{4, 0};
  const LoginId login = log_in(tree, greeted(tree, tree.add_direct("a")));
  EXPECT_TRUE(tree.is_slow(login));
  EXPECT_THAT(tree.relay_vacancies(10), IsEmpty());
}

TEST(RelayTree, IsGivenUpOnlyWhileNoRelayHasSucceeded) {
  RelayTree tree{2, kEndlessPatience};
  const LoginId relay = greeted(tree, tree.add_direct("a"));
  std::vector<bool> futile;
  for (int host = 0; host < 4; ++host) {
    futile.push_back(tree.is_futile());
    tree.note_bypass();
  }
  EXPECT_THAT(futile, Each(false));
  EXPECT_TRUE(tree.is_futile());
  greeted(tree, log_in(tree, relay));
  EXPECT_FALSE(tree.is_futile());
}

}  // namespace
}  // namespace wireup
