#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/text.h"
#include "pmi-sniffer/wire/codes.h"
#include "pmi-sniffer/wire/decoder.h"

namespace wireup::wire {
namespace {

using testing::HasSubstr;

std::string bytes(std::string hex) {
  std::erase(hex, ' ');
  return from_hex(hex).value();
}

std::string framed(int tag, const std::string& hex) {
  const std::string body = bytes(hex);
  return bytes(fmt::format("00000000 {:08x} {:08x} 00000000", tag, body.size())) + body;
}

// Bodies as PMIx 4.2 and 3.1 send them. The world is "273547265".
const std::string kWorld = " 14 32373335343732363500 ";
const std::string kKey = " 16 6b2d312d676c6f62616c00 ";  // k-1-global
const std::string kFence = "0203 0201 02" + kWorld + "feffffff0f 0201 02 1a 706d69782e636f6c6c65637400 00 01 01";
const std::string kGet = "0204 02" + kWorld + "0201 0200 02" + kKey;

class Pmix : public testing::Test {
 protected:
  void send(int tag, const std::string& hex) { decoder->feed(Direction::to_server, framed(tag, hex)); }
  void reply(int tag, const std::string& hex) { decoder->feed(Direction::to_client, framed(tag, hex)); }
  void shake_hands(const std::string& greeting = "00000000 00000002") {
    decoder->feed(Direction::to_server,
                  bytes("ffffffff ffffffff 36000000 00000000 6e617469766500 00000008 7365637265742121 00"
                        "32373335343732363500 00000003 342e322e3272633200 76343100 01 6473323100 00"));
    decoder->feed(Direction::to_client, bytes(greeting));
    send(101, "0200");
    reply(101, "02" + kWorld);
  }
  const Event& last() const { return decoder->events().back(); }

  std::unique_ptr<Decoder> decoder = make_pmix_decoder(Origin::captured);
};

TEST_F(Pmix, TheHandshakeNamesTheClientAndLeavesOutItsCredential) {
  shake_hands();
  EXPECT_EQ(decoder->client().world, "273547265");
  EXPECT_EQ(decoder->client().rank, Rank{3});
  EXPECT_EQ(decoder->events().front().detail, "PMIx 4.2.2rc2, security native");
  EXPECT_EQ(last().status, 0);
  EXPECT_EQ(decoder->unframed_bytes(), 0);
}

TEST_F(Pmix, Version2sThirdGreetingWordIsSkipped) {
  shake_hands("00000000 00000000 00000002");
  EXPECT_TRUE(last().answered);
  EXPECT_EQ(decoder->unframed_bytes(), 0);
}

TEST_F(Pmix, AGlobalPutIsOneEventThoughItIsSentTwice) {
  const std::string buffer = "02 01 10 02" + kKey + "0f d209";
  send(102, "0202 0201" + buffer + "0202" + buffer);
  ASSERT_EQ(decoder->events().size(), 2);
  const Event& put = decoder->events().front();
  EXPECT_EQ(put.operation, Operation::put);
  EXPECT_EQ(put.key, "k-1-global");
  EXPECT_EQ(put.scope, Scope::global);
  EXPECT_EQ(put.value->text, "1234");
  EXPECT_EQ(last().operation, Operation::commit);
}

TEST_F(Pmix, RepliesArePairedByTagInAnyOrder) {
  shake_hands();
  send(102, kFence);
  send(103, kGet);
  reply(103, "022f");
  const Event& fence = decoder->events().at(2);
  EXPECT_FALSE(fence.answered);
  EXPECT_EQ(fence.sequence, 0);
  EXPECT_EQ(fence.detail, "collect");
  EXPECT_TRUE(fence.participants.empty());
  EXPECT_EQ(last().target_rank, Rank{1});
  EXPECT_EQ(last().status_name, "PMIX_ERR_TIMEOUT");
  EXPECT_EQ(pmix_status_of("TIMEOUT"), last().status);
}

TEST_F(Pmix, AGetSucceedsOnlyIfTheReplyHoldsItsKey) {
  send(102, kGet);
  reply(102, "0200 021d 02" + kWorld + "01 02" + kKey + "0f d209");
  EXPECT_EQ(last().value.value().text, "1234");
  send(103, kGet);
  reply(103, "0200 0213 02" + kWorld + "01 02 04 6100 0f 01");
  EXPECT_EQ(last().status, kPmixNotFound);
}

TEST_F(Pmix, FixedAndDescribedCodingsAreToldFromTheBody) {
  send(102,
       "00000001 03 00000001 000f 0000000000000001 00000001 00000002 6100 00000005"
       "00000001 000f 0000000000000000");
  EXPECT_EQ(last().participants, (std::vector<Participants>{{"a", false, {Rank{5}}}}));
  send(103, "090222 03 090204 01 090216 04 6100 06 090204 00");
  EXPECT_EQ(last().participants, (std::vector<Participants>{{"a", false, {Rank{6}}}}));
  EXPECT_EQ(last().malformed, "");
}

TEST_F(Pmix, ASpawnCutShortIsMalformedAndAWholeOneKeepsNoEnvironment) {
  const std::string app = "04 6100 00 02 08 413d6200 00 04 00";
  send(102, "0209 0200 0201 02" + app);
  EXPECT_EQ(last().detail, "2 x a");
  EXPECT_EQ(last().malformed, "");
  send(103, "0209 0200 0202 04" + app);
  EXPECT_THAT(last().malformed, HasSubstr("promise more"));
}

TEST_F(Pmix, AnUnknownTypeOrDeepNestingEndsThatBodyOnly) {
  send(102, "0203 0200 0201 02 04 6100 00 7f 010203");
  EXPECT_THAT(last().detail, HasSubstr("unknown type 127"));
  std::string nested;
  for (int i = 0; i < 1000; ++i) nested += "15";
  send(103, "0203 0200 0201 02 04 6100 00" + nested);
  EXPECT_THAT(last().detail, HasSubstr("nested"));
  EXPECT_EQ(last().malformed, "");
  send(104, "0205");
  EXPECT_EQ(last().operation, Operation::finalize);
}

TEST_F(Pmix, AHugeLengthOrCountIsRefusedAtOnce) {
  shake_hands();
  send(102, "0203 02 ffffffffffffffffff 02");
  EXPECT_NE(last().malformed, "");
  decoder->feed(Direction::to_server, bytes("00000000 00000067 7fffffff 00000000"));
  send(104, "0205");
  EXPECT_EQ(last().operation, Operation::finalize);
  EXPECT_EQ(decoder->unframed_bytes(), 16);
}

TEST_F(Pmix, FramingSurvivesBytesThatWereNotCaptured) {
  shake_hands();
  const std::string fence = framed(102, kFence);
  decoder->feed(Direction::to_server, fence.substr(0, 20));
  decoder->skip(Direction::to_server, 10);
  decoder->feed(Direction::to_server, fence.substr(30));
  EXPECT_EQ(last().operation, Operation::barrier);
  EXPECT_EQ(last().malformed, "");
  EXPECT_EQ(decoder->unframed_bytes(), 0);
}

TEST_F(Pmix, AStreamJoinedMidwayResumesAtTheNextMessage) {
  decoder->feed(Direction::to_server, framed(104, kGet).substr(7) + framed(105, kFence));
  reply(104, "022f");
  ASSERT_EQ(decoder->events().size(), 2);
  EXPECT_EQ(decoder->events().front().operation, Operation::barrier);
  EXPECT_FALSE(decoder->events().front().sequence);
  EXPECT_EQ(last().status, -24);
}

TEST_F(Pmix, AnAbortAConnectAndADisconnectNameTheirProcesses) {
  const std::string two_ranks = " 0202 04" + kWorld + "01" + kWorld + "03 ";
  send(102, "0201 0222 02 08 62616400" + two_ranks);
  EXPECT_EQ(last().status, 17);
  EXPECT_EQ(last().detail, "bad");
  send(103, "020a" + two_ranks + "0200");
  send(104, "020b" + two_ranks + "0200");
  EXPECT_THAT(decoder->events(), testing::ElementsAre(testing::Field(&Event::command, "ABORT"),
                                                      testing::Field(&Event::command, "CONNECTNB"),
                                                      testing::Field(&Event::command, "DISCONNECTNB")));
  for (const Event& event : decoder->events()) {
    ASSERT_EQ(event.participants.size(), 1);
    EXPECT_EQ(event.participants.front().ranks, (RankSet{Rank{1}, Rank{3}}));
  }
}

TEST_F(Pmix, KeysAndEventsPastTheirLimitsAreLeftOut) {
  std::string keys;
  for (int i = 0; i < 20000; ++i) keys += "0204 6b00";
  send(102, "0207 0200 02a09c01" + keys + "0200");
  EXPECT_LE(decoder->events().size(), kMaxKeysInMessage + 1);
  EXPECT_THAT(decoder->events().front().detail + last().detail, HasSubstr("more than 16384 keys"));

  const std::string unanswerable = framed(103, "020e");
  for (std::size_t i = 0; i < kMaxEvents; ++i) decoder->feed(Direction::to_server, unanswerable);
  EXPECT_EQ(decoder->events().size(), kMaxEvents);
  EXPECT_GT(decoder->unframed_bytes(), 0);
}

}  // namespace
}  // namespace wireup::wire
