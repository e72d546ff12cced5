#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

namespace wireup {

// The largest job that the product reads. It bounds what a damaged size or range can make us allocate.
inline constexpr std::int32_t kMaxRanks = 1 << 24;

// Ranks of one world, kept as ranges so that "all but one of a million" is small.
class RankSet {
 public:
  struct Range {
    std::int32_t first = 0;
    std::int32_t last = 0;  // included
    auto operator<=>(const Range&) const = default;
  };

  // Yields each rank in ascending order.
  class Iterator {
   public:
    Iterator(const Range* range, const Range* end) : range_{range}, end_{end}, rank_{range != end ? range->first : 0} {}
    Rank operator*() const { return Rank{rank_}; }
    Iterator& operator++() {
      if (rank_ < range_->last) {
        ++rank_;
      } else {
        rank_ = ++range_ != end_ ? range_->first : 0;
      }
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Range* range_;
    const Range* end_;
    std::int32_t rank_;
  };

  RankSet() = default;
  RankSet(std::initializer_list<Rank> ranks) : RankSet{of(ranks)} {}
  static RankSet of(std::vector<Rank> ranks);  // in any order
  static RankSet of_ranges(std::vector<Range> ranges);
  static RankSet below(std::int32_t size);                     // 0 to size - 1
  static std::optional<RankSet> parse(std::string_view text);  // "0-36,38"

  // Quick in ascending order. For many ranks in any other order, use of().
  void insert(Rank rank);
  RankSet& operator|=(const RankSet& other);
  friend RankSet operator|(RankSet left, const RankSet& right) { return left |= right; }
  friend RankSet operator-(const RankSet& left, const RankSet& right);
  friend RankSet operator&(const RankSet& left, const RankSet& right) { return left - (left - right); }

  bool empty() const { return ranges_.empty(); }
  std::size_t size() const;
  bool contains(Rank rank) const;
  Rank front() const { return Rank{ranges_.at(0).first}; }
  std::span<const Range> ranges() const { return ranges_; }
  Iterator begin() const { return {ranges_.data(), ranges_.data() + ranges_.size()}; }
  Iterator end() const { return {ranges_.data() + ranges_.size(), ranges_.data() + ranges_.size()}; }
  auto operator<=>(const RankSet&) const = default;

  // "0-36,38-127"; past `max_ranges` ranges, "0,2,4,... (64 in all)".
  std::string to_string(std::size_t max_ranges = 8) const;
  // "rank 37", "ranks 0-36,38-127"
  std::string describe(std::size_t max_ranges = 8) const;

 private:
  std::vector<Range> ranges_;  // ascending, and neither overlapping nor adjacent
};

// Lists of CPUs have the form of lists of ranks.
using CpuSet = RankSet;

}  // namespace wireup
