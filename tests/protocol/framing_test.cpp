#include "protocol/framing.h"

#include <gmock/gmock.h>

namespace wireup {
namespace {

using testing::IsEmpty;

TEST(Framing, SurvivesChatterAndBeingCutIntoLines) {
  const std::string frame = to_frame(Request{.number = 7, .names = {"login"}, .patience = 2.5});
  FrameReader reader;
  EXPECT_THAT(reader.feed("Welcome {wireup"), IsEmpty());
  std::vector<Result<AgentMessage>> messages;
  for (const char character : frame) {
    for (auto& message : reader.feed(std::string{character} + "\r\n")) messages.push_back(std::move(message));
  }
  ASSERT_EQ(messages.size(), 1U);
  const Request& request = std::get<Request>(*messages.front());
  EXPECT_EQ(std::tie(request.number, request.patience, request.names.at(0)), std::tuple(7U, 2.5, "login"));
  EXPECT_EQ(reader.chatter(), "Welcome {wireup");
}

TEST(Greeting, CarriesTheArchitectureUnlessItIsOfAnOlderRelease) {
  const Build own = build_of({.build = own_build()});
  EXPECT_EQ(std::tie(own.version, own.architecture), std::tie(protocol_version(), kOwnArchitecture));
  const Build older = build_of({.build = "0.1.0+5e1f03aa"});
  EXPECT_EQ(std::tie(older.version, older.architecture), std::tuple("0.1.0+5e1f03aa", ""));
}

TEST(Framing, RefusesDamageAndAReportThatRefersToWhatItLacks) {
  std::string frame = to_frame(Greeting{.build = "1", .machine = "some machine"});
  frame[frame.size() - 8] = frame[frame.size() - 8] == '0' ? '1' : '0';
  EXPECT_FALSE(FrameReader{}.feed(frame).at(0));

  Reply reply{.fragment = {.samples = {{}}, .hosts = {{}}, .processes = {{.states = {{}}}}}};
  EXPECT_TRUE(FrameReader{}.feed(to_frame(reply)).at(0));
  reply.fragment.processes.front().program = Id<Program>{3};
  EXPECT_FALSE(FrameReader{}.feed(to_frame(reply)).at(0));
  EXPECT_FALSE(FrameReader{}.feed(to_frame(RelayNews{.reply = reply})).at(0));
}

TEST(Framing, RefusesAnErrandThatCannotBeRun) {
  const auto is_taken = [](const RelayOrder& order) { return bool{FrameReader{}.feed(to_frame(order)).at(0)}; };
  EXPECT_TRUE(is_taken({.errands = {{.path = {LoginId{1}}}}, .request = Request{}}));
  EXPECT_FALSE(is_taken({.errands = {{.path = {LoginId{1}}}}}));
  EXPECT_FALSE(is_taken({.errands = {Errand{}}, .request = Request{}}));
}

}  // namespace
}  // namespace wireup
