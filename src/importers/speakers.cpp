#include "importers/speakers.h"

#include <algorithm>
#include <utility>

namespace wireup {

void Speakers::add(Speaker speaker) {
  constexpr std::size_t kMostOwed = 64;
  // If this proxy's previous prefix still has no text, that text has gone by: it is the undecided one, or had no
  // command.
  if (const auto earlier = std::ranges::find(owed_, speaker); earlier != owed_.end()) {
    const Speaker writer = remove(earlier);
    const auto fits = [this](const Speaker& one) { return undecided_->fit(one, {}) >= 0; };
    if (undecided_ && (fits(writer) || std::ranges::none_of(owed_, fits)))
      std::exchange(undecided_, std::nullopt)->take(writer);
  }
  std::erase(perhaps_owed_, speaker);
  decide();
  if (owed_.size() == kMostOwed) owed_.pop_front();
  owed_.push_back(std::move(speaker));
}

void Speakers::pass_prose() {
  decide();
  if (!owed_.empty()) perhaps_owed_ = std::exchange(owed_, {});
}

void Speakers::settle() {
  untangle();
  decide();
}

void Speakers::weigh(std::string_view command, Text text) {
  if (undecided_ && owed_.size() == 2) {
    tangle_ = {{owed_[0], owed_[1]}, {*std::exchange(undecided_, std::nullopt), std::move(text)}};
    return owed_.clear();
  }
  decide();
  if (owed_.empty()) owed_.swap(perhaps_owed_);
  if (owed_.size() == 1) {
    const Speaker speaker = remove(owed_.begin());
    if (tangle_ && std::ranges::count(tangle_->speakers, speaker) > 0) untangle(&speaker, command);
    text.take(speaker);
  } else if (!owed_.empty()) {
    untangle();
    undecided_ = std::move(text);
  }
}

void Speakers::decide() {
  const std::optional<Text> text = std::exchange(undecided_, std::nullopt);
  if (!text) return;
  const auto best = std::ranges::max_element(owed_.rbegin(), owed_.rend(), {},
                                             [&](const Speaker& speaker) { return text->fit(speaker, {}); });
  text->take(remove(best.base() - 1));
}

void Speakers::untangle(const Speaker* next_speaker, std::string_view next) {
  const std::optional<Tangle> tangle = std::exchange(tangle_, std::nullopt);
  if (!tangle) return;
  const auto& [earlier, later] = tangle->speakers;
  const auto& [first, second] = tangle->texts;
  const auto fit = [&](const Text& text, const Speaker& speaker) {
    return text.fit(speaker, next_speaker != nullptr && *next_speaker == speaker ? next : std::string_view{});
  };
  const bool is_in_order = fit(first, earlier) + fit(second, later) > fit(first, later) + fit(second, earlier);
  first.take(is_in_order ? earlier : later);
  second.take(is_in_order ? later : earlier);
}

Speaker Speakers::remove(const std::deque<Speaker>::iterator& place) {
  Speaker speaker = std::move(*place);
  owed_.erase(place);
  return speaker;
}

}  // namespace wireup
