// The only user of ncurses. While a Terminal lives it owns the screen and the signals that end, suspend or resize a
// program, and it gives the screen back however the process ends, SIGKILL aside. There can be one at a time.
#pragma once

#include <memory>
#include <optional>

#include "base/deadline.h"
#include "base/result.h"
#include "tui/keys.h"
#include "tui/line.h"

namespace wireup::tui {

// Says why the view could not open, without touching the screen.
Result<> check_terminal();

class Terminal {
 public:
  static Result<Terminal> open();
  Terminal(Terminal&&) noexcept;
  ~Terminal();

  Size size() const;
  void draw(const Lines& screen) const;
  // Returns at the deadline, on input or a signal, or when `other` can be read.
  void wait(int other, Deadline deadline);
  std::optional<Input> next_input() const;
  // After Ctrl-C, a request to terminate, or a hang-up.
  bool is_closed() const { return closed_; }

 private:
  struct Session;
  explicit Terminal(std::unique_ptr<Session> session);
  void act_on(int signal);

  std::unique_ptr<Session> session_;
  bool closed_ = false;
};

}  // namespace wireup::tui
