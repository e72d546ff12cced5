#include "model/json_fillers.h"

namespace wireup::json {
namespace {

constexpr std::int32_t kNoRank = -1;

class RangeEndFiller : public Filler {
 public:
  RangeEndFiller() : Filler{"a rank"} {}

  Expected set(void* value, Kind kind, std::string_view spelling, Reading&) const override {
    auto& range = as<RankSet::Range>(value);
    if (range.last != kNoRank) return "one of a range's two ends";
    return read_rank(kind, spelling, range.first == kNoRank ? range.first : range.last);
  }
};

// Reads one element of a rank set: a rank, or a range.
class RangeFiller : public ContainerFiller {
 public:
  RangeFiller() : ContainerFiller{Kind::list} { expected = "a rank"; }

  Expected set(void* value, Kind kind, std::string_view spelling, Reading&) const override {
    auto& range = as<RankSet::Range>(value);
    const Expected problem = read_rank(kind, spelling, range.first);
    range.last = range.first;
    return problem;
  }
  Slot element(void* range, Reading&) const override { return {&end_, range}; }

 private:
  RangeEndFiller end_;
};

}  // namespace

Expected read_rank(Kind kind, std::string_view spelling, std::int32_t& into) {
  std::int32_t number = 0;
  if (const Expected problem = read_integer(kind, spelling, number)) return problem;
  if (number < 0 || number >= kMaxRanks) return "a rank";
  into = number;
  return nullptr;
}

Slot RankSetFiller::element(void* /*set*/, Reading& reading) const {
  static const RangeFiller range;
  reading.memory.take(sizeof(RankSet::Range));
  return {&range, &reading.ranges.emplace_back(RankSet::Range{kNoRank, kNoRank})};
}

Expected RankSetFiller::close(void* set, Reading& reading) const {
  auto ranges = std::exchange(reading.ranges, {});
  const auto is_range = [](RankSet::Range range) { return range.first != kNoRank && range.first <= range.last; };
  if (!std::ranges::all_of(ranges, is_range)) return "a list of ranks and [first, last] ranges";
  as<RankSet>(set) = RankSet::of_ranges(std::move(ranges));
  return nullptr;
}

Slot RecordFiller::field(Container& object, std::string_view name, Reading&) const {
  const std::size_t count = fields_.size();
  for (std::size_t tried = 0, at = object.next_field; tried < count; ++tried, ++at) {
    if (at == count) at = 0;
    const Field& candidate = fields_[at];
    if (candidate.name != name) continue;
    object.next_field = at + 1;
    object.field = candidate.name;
    return {candidate.filler, static_cast<char*>(object.slot.value) + candidate.offset};
  }
  return {};
}

}  // namespace wireup::json
