// Messages as text that survives its way: a login script may print around it, and srun cuts it into lines wherever it
// likes. A frame is a marker, hex digits and a closing brace; the digits are zlib data, which has its own checksum.
#pragma once

#include <variant>

#include "base/result.h"
#include "protocol/messages.h"

namespace wireup {

inline constexpr std::size_t kLargestMessage = std::size_t{64} << 20;

using AgentMessage = std::variant<Greeting, Request, Reply, RelayOrder, RelayNews>;

// The release and a checksum of the messages' layout, as in "0.1.0+5e1f03aa". Two builds of one release may differ.
const std::string& protocol_version();

// As `uname -m` names it. The messages are the same on every processor.
#ifdef __aarch64__
inline constexpr std::string_view kOwnArchitecture = "aarch64";
#else
inline constexpr std::string_view kOwnArchitecture = "x86_64";
#endif

// A greeting has both in one text, as in "0.1.0+5e1f03aa aarch64", since a new field would look like damage to an
// older release. The architecture of such a release is "".
struct Build {
  std::string version;
  std::string architecture;
};
std::string own_build();
Build build_of(const Greeting& greeting);

std::string to_frame(const AgentMessage& message);

class FrameReader {
 public:
  // The messages that this text completes. A reply's fragment has been validated; a damaged frame is an error.
  std::vector<Result<AgentMessage>> feed(std::string_view text);
  // The start of whatever stood outside frames.
  const std::string& chatter() const { return chatter_; }

 private:
  void seek_opening(std::string_view& text);
  void keep_chatter(std::string_view text);

  std::string pending_;
  bool in_frame_ = false;
  std::string chatter_;
};

}  // namespace wireup
