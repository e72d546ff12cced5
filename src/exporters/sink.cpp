#include "exporters/sink.h"

#include <array>
#include <ostream>

namespace wireup {
namespace {

// Unlike std::filebuf, it keeps the reason for a failure.
class SinkBuffer : public std::streambuf {
 public:
  explicit SinkBuffer(Sink sink) : sink_{std::move(sink)} { setp(bytes_.begin(), bytes_.end()); }
  int failure() const { return failure_; }

 private:
  int sync() override {
    if (failure_ != 0) return -1;
    failure_ = sink_({pbase(), pptr()});
    setp(bytes_.begin(), bytes_.end());
    return failure_ == 0 ? 0 : -1;
  }
  int_type overflow(int_type next) override {
    if (sync() != 0) return traits_type::eof();
    return next == traits_type::eof() ? 0 : sputc(traits_type::to_char_type(next));
  }

  Sink sink_;
  int failure_ = 0;
  std::array<char, 65536> bytes_{};
};

}  // namespace

int fill_sink(Sink sink, const std::function<void(std::ostream&)>& fill) {
  SinkBuffer buffer{std::move(sink)};
  std::ostream out{&buffer};
  fill(out);
  out.flush();
  return buffer.failure();
}

}  // namespace wireup
