#include "tui/watch.h"

#include <sys/eventfd.h>

#include <future>

#include "base/file_descriptor.h"
#include "tui/background_sampler.h"
#include "tui/screen.h"
#include "tui/terminal.h"

namespace wireup::tui {
namespace {

constexpr Seconds kTick = 0.25;        // The screen is redrawn this often, to update the sample's age.
constexpr Seconds kLastSaveWait = 30;  // On quitting, a save that is under way gets this long to finish.

// Lets other threads end the wait for a key.
class Doorbell {
 public:
  void ring() const { ::eventfd_write(fd_.get(), 1); }
  void silence() const {
    eventfd_t rings = 0;
    ::eventfd_read(fd_.get(), &rings);
  }
  int fd() const { return fd_.get(); }

 private:
  FileDescriptor fd_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

class Watch {
 public:
  explicit Watch(Feed feed)
      : progress_{std::move(feed.progress)},
        save_{std::move(feed.save)},
        screen_{std::make_shared<const Snapshot>(std::move(feed.first)), std::move(feed.endings)} {
    if (feed.sample) sampler_.emplace(std::move(feed.sample), [bell = bell_] { bell->ring(); });
  }

  Result<> run() {
    auto terminal = Terminal::open();
    if (!terminal) return terminal.error();
    while (!terminal->is_closed()) {
      terminal->draw(screen_.draw(terminal->size(), status()));
      terminal->wait(bell_->fd(), Deadline::after(sampler_ ? kTick : 60));
      bell_->silence();
      while (const std::optional<Input> input = terminal->next_input()) {
        const Request request = screen_.handle(*input);
        if (request.kind == Request::Kind::quit) return {};
        serve(request);
      }
      if (const auto taken = take_sample(); !taken) return taken;
      if (const auto saved = finish_saving(0); saved && *saved) {
        screen_.tell("Saved " + saving_path_);
      } else if (saved) {
        screen_.tell(saved->error().message, Style::bad);
      }
    }
    return {};
  }

  Parting part() {
    if (!saving_.valid()) return {.shown = shown()};
    return {.shown = shown(),
            .last_save = finish_saving(kLastSaveWait).value_or(error("gave up saving {}", saving_path_))};
  }

 private:
  SharedSnapshot shown() const { return sampler_ && !status().age ? nullptr : screen_.snapshot(); }

  // How the save went, if one was under way and has finished within the wait.
  std::optional<Result<>> finish_saving(Seconds wait) {
    if (!saving_.valid() || saving_.wait_until(Deadline::after(wait).time_point()) != std::future_status::ready) {
      return std::nullopt;
    }
    return saving_.get();
  }

  Status status() const {
    Status now = sampler_ ? sampler_->status() : Status{};
    if (progress_) now.progress = progress_();
    return now;
  }

  Result<> take_sample() {
    const auto next = sampler_ ? sampler_->take() : std::nullopt;
    if (!next) return {};
    if (!*next) return next->error();
    sampler_->discard(screen_.snapshot());
    screen_.show(**next);
    return {};
  }

  void serve(const Request& request) {
    if (request.kind == Request::Kind::none) return;
    if (request.kind == Request::Kind::save) return start_saving(request.path);
    if (!sampler_)
      return screen_.tell("This capture comes from a file, so there is nothing to sample.", Style::waiting);
    if (screen_.snapshot()->capture.job.ended)
      return screen_.tell("The job has ended; this is its last state.", Style::waiting);
    request.kind == Request::Kind::pause ? sampler_->toggle_pause() : sampler_->sample_now();
  }

  void start_saving(const std::string& path) {
    if (!shown()) return screen_.tell("There is no sample to save yet.", Style::waiting);
    if (saving_.valid()) return screen_.tell("Still saving " + saving_path_, Style::waiting);
    std::promise<Result<>> outcome;
    saving_ = outcome.get_future();
    saving_path_ = path;
    screen_.tell("Saving " + path, Style::waiting);
    std::thread{[outcome = std::move(outcome), save = save_, snapshot = shown(), path, bell = bell_]() mutable {
      outcome.set_value(save(snapshot->capture, snapshot->conclusion, path));
      bell->ring();
    }}.detach();
  }

  std::shared_ptr<const Doorbell> bell_ = std::make_shared<Doorbell>();
  decltype(Feed::progress) progress_;
  decltype(Feed::save) save_;
  std::future<Result<>> saving_;
  std::string saving_path_;
  Screen screen_;
  std::optional<BackgroundSampler> sampler_;
};

}  // namespace

Result<Parting> watch(Feed feed) {
  Watch view{std::move(feed)};
  if (const auto outcome = view.run(); !outcome) return outcome.error();
  return view.part();
}

}  // namespace wireup::tui
