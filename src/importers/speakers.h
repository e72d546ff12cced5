// Tells which of Hydra's proxies wrote a text. Prefix and text are two writes, and other proxies' may come between.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace wireup {

// [proxy:GROUP:ID@HOST]. Since Hydra 4.2 the group stands in each request instead.
struct Speaker {
  std::int32_t group = 0;
  std::int32_t id = 0;
  std::string host;
  auto operator<=>(const Speaker&) const = default;
};

class Speakers {
 public:
  // A prefix, whose text is still to come.
  void add(Speaker speaker);
  // A text with no PMI command. Nothing marks its end, so it may include the texts of all the prefixes before it.
  void pass_prose();

  // Calls take(speaker) for a text that holds `command`. Where several prefixes lack theirs, that waits for what
  // follows, and fit(speaker, next) decides: higher if the speaker could have written this text, and the command
  // `next` after it. That is empty if it is not known.
  template <class Fit, class Take>
  void attribute(std::string_view command, Fit&& fit, Take&& take) {
    if (!undecided_ && !tangle_ && owed_.size() == 1) return take(remove(owed_.begin()));
    const std::string name{command};  // It may lie inside `take`.
    weigh(name, {std::forward<Fit>(fit), std::forward<Take>(take)});
  }

  // Gives each text that still waits to the speaker that it fits best, or else to the latest prefix.
  void settle();
  bool owes_text() const { return !owed_.empty(); }

 private:
  struct Text {
    std::function<int(const Speaker&, std::string_view)> fit;
    std::function<void(const Speaker&)> take;
  };
  // Two prefixes and then two texts, each pair in the order of the log.
  struct Tangle {
    std::array<Speaker, 2> speakers;
    std::array<Text, 2> texts;
  };

  void weigh(std::string_view command, Text text);
  void decide();
  void untangle(const Speaker* next_speaker = nullptr, std::string_view next = {});
  Speaker remove(const std::deque<Speaker>::iterator& place);

  std::deque<Speaker> owed_;          // Proxies whose prefix has come, and whose text has not.
  std::deque<Speaker> perhaps_owed_;  // Owed before pass_prose(). They get a text only if owed_ is empty.
  std::optional<Text> undecided_;
  std::optional<Tangle> tangle_;  // never together with undecided_
};

}  // namespace wireup
