// Bytes that are read piece by piece, from a file or through a decoder, so that their size does not matter.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/result.h"

namespace wireup {

class Input {
 public:
  explicit Input(std::string name) : name_{std::move(name)} {}
  Input(const Input&) = delete;
  virtual ~Input() = default;

  // The next bytes: at least as many as asked for, which must be few, unless the input ends first or fails.
  // They are valid until the next peek or take.
  std::string_view peek(std::size_t at_least);
  void skip(std::size_t count) { begin_ += count; }
  // Peeks and skips. It gives nothing at the end.
  std::string_view take();

  // How the user knows the file.
  const std::string& name() const { return name_; }
  // Why the input ended early, as a whole sentence.
  virtual std::optional<Error> failure() const { return failure_; }
  // How many bytes have been read from the file itself.
  virtual std::uint64_t stored() const = 0;
  // As far as the whole size is known in advance.
  virtual std::uint64_t least_size() const { return 0; }

 private:
  // Fills some of `room`, and gives how much: 0 only at the end.
  virtual Result<std::size_t> read(std::span<char> room) = 0;

  std::string name_;
  std::string buffer_ = std::string(std::size_t{128} << 10, '\0');
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool has_ended_ = false;
  std::optional<Error> failure_;
};

// "-" is standard input.
Result<std::unique_ptr<Input>> open_input(const std::string& path, const std::string& name);

}  // namespace wireup
