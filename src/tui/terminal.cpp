#include "tui/terminal.h"

#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <clocale>
#include <csignal>
#include <map>

#include "base/child_process.h"
#include "base/file_descriptor.h"
#include "base/text.h"

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS
#include <curses.h>
// term.h defines hundreds of lower-case macros, `lines` and `tab` among them, so these are declared here.
extern "C" int setupterm(const char* name, int fd, int* problem);
extern "C" int del_curterm(struct term* terminal);
extern "C" struct term* set_curterm(struct term* terminal);

namespace wireup::tui {
namespace {

constexpr std::array kEventSignals{SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH};
constexpr std::array kFatalSignals{SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGQUIT};
constexpr int kEscapeDelayMs = 25;  // ncurses would wait a second to tell Esc from an arrow key.
constexpr short kDefault = -1;

struct Look {
  short foreground;
  short background;
  attr_t with_colours;
  attr_t without_colours;
};

// In the order of Style.
constexpr auto kLooks = std::to_array<Look>({
    {kDefault, kDefault, A_NORMAL, A_NORMAL},
    {kDefault, kDefault, A_DIM, A_NORMAL},
    {kDefault, kDefault, A_BOLD, A_BOLD},
    {COLOR_CYAN, kDefault, A_BOLD, A_BOLD},
    {COLOR_GREEN, kDefault, A_NORMAL, A_NORMAL},
    {COLOR_MAGENTA, kDefault, A_NORMAL, A_NORMAL},
    {COLOR_CYAN, kDefault, A_NORMAL, A_NORMAL},
    {COLOR_YELLOW, kDefault, A_NORMAL, A_NORMAL},
    {COLOR_RED, kDefault, A_BOLD, A_BOLD},
    {COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_REVERSE},
    {COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_REVERSE},
    {COLOR_WHITE, COLOR_RED, A_BOLD, A_REVERSE | A_BOLD},
    {COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE},
    {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE},
    {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE},
});
static_assert(kLooks.size() == static_cast<std::size_t>(Style::selected) + 1);

char32_t in_ascii(char32_t character) {
  constexpr std::u32string_view kGlyphs = U"…│├└─▸▾█━·›≥≠●←→";
  constexpr std::u32string_view kStandIns = U"~||`-+-#=.>>!*<>";
  static_assert(kGlyphs.size() == kStandIns.size());
  if (character < 0x80) return character;
  const std::size_t found = kGlyphs.find(character);
  return found == std::u32string_view::npos ? U'?' : kStandIns[found];
}

// What the signal handlers use. It is set before they are installed.
struct {
  int events = -1;
  termios modes{};
  std::array<char, 256> farewell{};
  std::size_t farewell_length = 0;
} rescue;

void forward_signal(int signal) {
  const int saved = errno;
  const auto number = static_cast<char>(signal);
  std::ignore = ::write(rescue.events, &number, 1);
  errno = saved;
}

// endwin() is not safe here: the crash may have come from inside ncurses or malloc.
void restore_and_die(int signal) {
  std::ignore = ::write(STDOUT_FILENO, rescue.farewell.data(), rescue.farewell_length);
  ::tcsetattr(STDOUT_FILENO, TCSANOW, &rescue.modes);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::string capability(const char* name) {
  const char* text = tigetstr(name);
  // Padding, as in "$<2>", is for tputs() to act on.
  return text == nullptr ? "" : std::string{split_once(text, "$<").first};
}

void prepare_farewell() {
  std::string text = capability("kmous").empty() ? "" : "\033[?1006;1000l";
  for (const char* name : {"sgr0", "cnorm", "rmkx", "rmcup"}) text += capability(name);
  rescue.farewell_length = text.copy(rescue.farewell.data(), rescue.farewell.size());
}

std::optional<Input> read_mouse() {
  MEVENT event{};
  if (getmouse(&event) != OK) return std::nullopt;
  if ((event.bstate & BUTTON4_PRESSED) != 0) return Input{key::wheel_up};
  if ((event.bstate & BUTTON5_PRESSED) != 0) return Input{key::wheel_down};
  if ((event.bstate & BUTTON1_PRESSED) != 0) return Input{key::click, event.x, event.y};
  return std::nullopt;
}

std::optional<Input> special_key(int code) {
  switch (code) {
    case KEY_UP: return Input{key::up};
    case KEY_DOWN: return Input{key::down};
    case KEY_LEFT: return Input{key::left};
    case KEY_RIGHT: return Input{key::right};
    case KEY_PPAGE: return Input{key::page_up};
    case KEY_NPAGE: return Input{key::page_down};
    case KEY_HOME: return Input{key::home};
    case KEY_END: return Input{key::end};
    case KEY_BTAB: return Input{key::back_tab};
    case KEY_ENTER: return Input{key::enter};
    case KEY_BACKSPACE: return Input{key::backspace};
    case KEY_MOUSE: return read_mouse();
    default: break;
  }
  if (code > KEY_F0 && code <= KEY_F(12)) return Input{key::function(code - KEY_F0)};
  return std::nullopt;
}

}  // namespace

struct Terminal::Session {
  std::unique_ptr<FILE, int (*)(FILE*)> keyboard{nullptr, std::fclose};
  SCREEN* screen = nullptr;
  FileDescriptor signals_in;
  FileDescriptor signals_out;
  std::map<int, struct sigaction> former_actions;
  bool has_colours = false;
  bool has_utf8 = false;

  void handle(int signal, void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    struct sigaction former{};
    ::sigaction(signal, &action, &former);
    former_actions.emplace(signal, former);
  }

  void start_colours() {
    has_colours = has_colors() && own_variable("NO_COLOR").empty() && start_color() == OK && use_default_colors() == OK;
    for (std::size_t i = 0; has_colours && i < kLooks.size(); ++i) {
      init_pair(static_cast<short>(i + 1), kLooks[i].foreground, kLooks[i].background);
    }
  }

  ~Session() {
    if (screen != nullptr) {
      endwin();
      delscreen(screen);
    }
    for (const auto& [signal, action] : former_actions) ::sigaction(signal, &action, nullptr);
  }
};

Result<> check_terminal() {
  if (::isatty(STDOUT_FILENO) == 0) return error("--live needs a terminal: leave it out, or log in with ssh -t");
  int problem = 0;
  const bool is_known = setupterm(nullptr, STDOUT_FILENO, &problem) == OK;
  const bool moves_cursor = is_known && !capability("cup").empty();
  if (is_known) del_curterm(set_curterm(nullptr));
  if (moves_cursor) return {};
  return error("--live cannot draw on a terminal of type '{}': set TERM=xterm or TERM=vt100",
               printable(own_variable("TERM")));
}

Result<Terminal> Terminal::open() {
  if (const auto usable = check_terminal(); !usable) return usable.error();
  auto session = std::make_unique<Session>();
  // Standard input may be the pipe that a log came through.
  session->keyboard.reset(::isatty(STDIN_FILENO) != 0 ? ::fdopen(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r")
                                                      : std::fopen("/dev/tty", "re"));
  if (!session->keyboard) return system_error("--live cannot read the keyboard");
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return system_error("pipe");
  session->signals_out.reset(ends[0]);
  session->signals_in.reset(ends[1]);
  rescue.events = ends[1];
  ::tcgetattr(STDOUT_FILENO, &rescue.modes);

  // These handlers come first, so that ncurses installs none: its handlers would draw from any thread they interrupt.
  for (const int signal : kEventSignals) session->handle(signal, forward_signal);
  std::setlocale(LC_CTYPE, "");
  session->has_utf8 = std::string_view{nl_langinfo(CODESET)} == "UTF-8";
  session->screen = newterm(nullptr, stdout, session->keyboard.get());
  if (session->screen == nullptr) return error("--live cannot set up the terminal");
  prepare_farewell();
  for (const int signal : kFatalSignals) session->handle(signal, restore_and_die);

  cbreak();
  noecho();
  keypad(stdscr, true);
  nodelay(stdscr, true);
  leaveok(stdscr, true);
  idlok(stdscr, true);  // Scrolling then costs a slow link one line, not a screen.
  curs_set(0);
  set_escdelay(kEscapeDelayMs);
  mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, nullptr);
  mouseinterval(0);
  session->start_colours();
  return Terminal{std::move(session)};
}

Terminal::Terminal(std::unique_ptr<Session> session) : session_{std::move(session)} {}
Terminal::Terminal(Terminal&&) noexcept = default;
Terminal::~Terminal() = default;

Size Terminal::size() const { return {.width = getmaxx(stdscr), .height = getmaxy(stdscr)}; }

void Terminal::draw(const Lines& screen) const {
  werase(stdscr);
  std::vector<cchar_t> row;
  for (int y = 0; const Line& line : screen) {
    row.clear();
    for (const Cell& cell : line.cells()) {
      if (cell.character == Cell::kRightHalf && session_->has_utf8) continue;
      const char32_t shown = cell.character == Cell::kRightHalf ? U'?' : cell.character;
      const bool is_known = session_->has_utf8 && wcwidth(static_cast<wchar_t>(shown)) > 0;
      const std::array<wchar_t, 2> text{static_cast<wchar_t>(is_known ? shown : in_ascii(shown))};
      const auto index = static_cast<std::size_t>(cell.style);
      const Look& look = kLooks.at(index);
      setcchar(&row.emplace_back(), text.data(), session_->has_colours ? look.with_colours : look.without_colours,
               static_cast<short>(session_->has_colours ? index + 1 : 0), nullptr);
    }
    mvwadd_wchnstr(stdscr, y++, 0, row.data(), static_cast<int>(row.size()));
  }
  wrefresh(stdscr);
}

void Terminal::wait(int other, Deadline deadline) {
  std::array<pollfd, 3> watched{{{.fd = ::fileno(session_->keyboard.get()), .events = POLLIN},
                                 {.fd = session_->signals_out.get(), .events = POLLIN},
                                 {.fd = other, .events = POLLIN}}};
  ::poll(watched.data(), watched.size(), deadline.poll_timeout());
  if ((watched[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) act_on(SIGHUP);
  for (char signal = 0; ::read(session_->signals_out.get(), &signal, 1) == 1;) act_on(signal);
}

void Terminal::act_on(int signal) {
  if (signal == SIGTSTP) {
    endwin();
    std::signal(SIGTSTP, SIG_DFL);
    std::raise(SIGTSTP);
    session_->handle(SIGTSTP, forward_signal);
    wrefresh(stdscr);
  } else if (signal != SIGWINCH) {
    // SIGHUP comes from the kernel and again from the shell. The second must not kill us while we write the -o files.
    if (signal == SIGHUP) session_->former_actions[SIGHUP].sa_handler = SIG_IGN;
    closed_ = true;
    return;
  }
  // No SIGWINCH comes for a window that was resized while we were suspended.
  winsize window{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_row > 0 && window.ws_col > 0) {
    resize_term(window.ws_row, window.ws_col);
    clearok(curscr, true);
  }
}

std::optional<Input> Terminal::next_input() const {
  while (!closed_) {
    wint_t code = 0;
    const int kind = wget_wch(stdscr, &code);
    if (kind == ERR) break;
    if (kind == KEY_CODE_YES) {
      if (const auto input = special_key(static_cast<int>(code))) return input;
    } else if (code == key::control('L')) {
      clearok(curscr, true);
    } else {
      return Input{code == U'\r' ? Key{key::enter} : code == U'\b' ? Key{key::backspace} : code};
    }
  }
  return std::nullopt;
}

}  // namespace wireup::tui
