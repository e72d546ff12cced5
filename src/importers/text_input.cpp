#include "importers/text_input.h"

#include <iconv.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

namespace wireup {
namespace {

// An input that is made from another.
class DecodedInput : public Input {
 public:
  explicit DecodedInput(std::unique_ptr<Input> source) : Input{source->name()}, source_{std::move(source)} {}

  std::uint64_t stored() const override { return source_->stored(); }
  // If the source has failed, that is why the decoder found it cut short.
  std::optional<Error> failure() const override { return source_->failure() ? source_->failure() : Input::failure(); }

 protected:
  Input& source() { return *source_; }
  Error cut_short(std::string_view packer) const {
    return error("{} is cut short: its {} data has no end; copy it again, or unpack what there is with `{} -dc`",
                 name(), packer, packer);
  }
  Error damaged(std::string_view packer, std::string_view reason) const {
    return error("{} is damaged: {} says \"{}\"; copy it again", name(), packer, reason);
  }

 private:
  std::unique_ptr<Input> source_;
};

// Several members, as `cat a.gz b.gz` and bgzip make them, are one text.
class GzipInput : public DecodedInput {
 public:
  explicit GzipInput(std::unique_ptr<Input> packed) : DecodedInput{std::move(packed)} {
    constexpr int kGzipHeader = 16;
    if (::inflateInit2(&stream_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc{};
  }
  ~GzipInput() override { ::inflateEnd(&stream_); }

  static bool fits(std::string_view head) { return head.starts_with("\x1f\x8b"); }

 private:
  Result<std::size_t> read(std::span<char> room) override {
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = static_cast<uInt>(room.size());
    while (stream_.avail_out == room.size()) {
      const std::string_view packed = source().peek(1);
      if (packed.empty() && !is_in_member_) break;
      // Tapes and block devices pad a file with NULs, which gzip ignores too.
      if (!is_in_member_ && packed.front() == '\0') {
        source().skip(std::min(packed.find_first_not_of('\0'), packed.size()));
        continue;
      }
      stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
      stream_.avail_in = static_cast<uInt>(packed.size());
      const int status = ::inflate(&stream_, Z_NO_FLUSH);
      source().skip(packed.size() - stream_.avail_in);
      if (status == Z_BUF_ERROR) return cut_short("gzip");
      if (status != Z_OK && status != Z_STREAM_END)
        return damaged("gzip", stream_.msg != nullptr ? stream_.msg : ::zError(status));
      is_in_member_ = status == Z_OK;
      if (!is_in_member_) ::inflateReset(&stream_);
    }
    return room.size() - stream_.avail_out;
  }

  z_stream stream_{};
  bool is_in_member_ = false;
};

// Several frames are one text.
class ZstdInput : public DecodedInput {
 public:
  explicit ZstdInput(std::unique_ptr<Input> packed) : DecodedInput{std::move(packed)} {
    if (!context_) throw std::bad_alloc{};
    const std::string_view head = source().peek(kHeadBytes);
    const auto size = ZSTD_getFrameContentSize(head.data(), head.size());
    if (size != ZSTD_CONTENTSIZE_UNKNOWN && size != ZSTD_CONTENTSIZE_ERROR) first_frame_size_ = size;
  }

  // pzstd starts with a frame that is to be skipped, of which there are 16 kinds.
  static bool fits(std::string_view head) {
    return head.starts_with("\x28\xb5\x2f\xfd") ||
           (head.size() > 4 && (head.front() & '\xf0') == '\x50' && head.substr(1, 3) == "\x2a\x4d\x18");
  }

  std::uint64_t least_size() const override { return first_frame_size_; }

 private:
  Result<std::size_t> read(std::span<char> room) override {
    ZSTD_outBuffer to{room.data(), room.size(), 0};
    while (to.pos == 0) {
      const std::string_view packed = source().peek(1);
      if (packed.empty() && !is_in_frame_) break;
      ZSTD_inBuffer from{packed.data(), packed.size(), 0};
      const std::size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
      source().skip(from.pos);
      if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        return error("{} needs a zstd window past the limit of 128 MiB; unpack it with `zstd -d --long=31`", name());
      if (ZSTD_isError(status) != 0) return damaged("zstd", ZSTD_getErrorName(status));
      is_in_frame_ = status != 0;
      if (packed.empty() && is_in_frame_ && to.pos == 0) return cut_short("zstd");
    }
    return to.pos;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::uint64_t first_frame_size_ = 0;
  bool is_in_frame_ = false;
};

class Utf16Input : public DecodedInput {
 public:
  using DecodedInput::DecodedInput;
  ~Utf16Input() override {
    if (has_converter()) ::iconv_close(converter_);
  }

  static bool fits(std::string_view head) { return head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff"); }

 private:
  Result<std::size_t> read(std::span<char> room) override {
    if (!has_converter()) return error("{} is UTF-16, which this system cannot convert; save it as UTF-8", name());
    char* to = room.data();
    std::size_t room_left = room.size();
    while (to == room.data()) {
      constexpr std::size_t kLongestCharacter = 4;
      const std::string_view encoded = source().peek(kLongestCharacter);
      if (encoded.empty()) break;
      char* from = const_cast<char*>(encoded.data());
      std::size_t left = encoded.size();
      ::iconv(converter_, &from, &left, &to, &room_left);
      if (left == encoded.size()) return error("{} is not valid UTF-16 at byte {}; save it as UTF-8", name(), offset_);
      source().skip(encoded.size() - left);
      offset_ += encoded.size() - left;
    }
    return room.size() - room_left;
  }

  bool has_converter() const { return converter_ != reinterpret_cast<iconv_t>(-1); }

  iconv_t converter_ = ::iconv_open("UTF-8", "UTF-16");
  std::uint64_t offset_ = 0;
};

// A log may hold a stray NUL or two: UCX writes one after a message that it cuts short. It may also hold long runs of
// them, where NFS has lost a write, or where it was emptied while the job went on writing.
bool is_binary(std::string head) {
  const std::string hole(16, '\0');
  for (std::size_t at = 0; (at = head.find(hole, at)) != std::string::npos;)
    head.erase(at, head.find_first_not_of('\0', at) - at);
  const auto is_control = [](unsigned char c) { return c < '\a' || (c > '\r' && c < ' ' && c != '\x1b'); };
  const auto controls = static_cast<std::size_t>(std::ranges::count_if(head, is_control));
  return controls * 20 > head.size();
}

// Gives false if NULs are all that there is, as far as the limit.
bool skip_nuls(Input& input, std::size_t limit) {
  for (std::size_t skipped = 0; skipped <= limit;) {
    const std::string_view bytes = input.peek(1);
    if (bytes.empty()) return skipped == 0;
    const std::size_t count = std::min(bytes.find_first_not_of('\0'), bytes.size());
    input.skip(count);
    if (count < bytes.size()) return true;
    skipped += count;
  }
  return false;
}

}  // namespace

Result<std::unique_ptr<Input>> open_text(const std::string& path, const std::string& name, std::size_t most_nuls) {
  auto opened = open_input(path, name);
  if (!opened) return opened;
  std::unique_ptr<Input> input = *std::move(opened);
  const auto head = [&] { return input->peek(kHeadBytes).substr(0, kHeadBytes); };
  // In this order, a .wireup file opens also after a mail or ticket system has put it through gzip.
  if (GzipInput::fits(head())) input = std::make_unique<GzipInput>(std::move(input));
  if (ZstdInput::fits(head())) input = std::make_unique<ZstdInput>(std::move(input));
  const bool has_content = skip_nuls(*input, most_nuls);
  if (Utf16Input::fits(head())) {
    input = std::make_unique<Utf16Input>(std::move(input));
  } else if (!has_content || is_binary(std::string{head()})) {
    return input->failure().value_or(
        error("{} is a binary file, not a log or a capture; if it is an archive, or is compressed by other means than "
              "gzip or zstd, unpack it first",
              name));
  }
  if (constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf"; head().starts_with(kUtf8Mark))
    input->skip(kUtf8Mark.size());
  return input;
}

}  // namespace wireup
