// Turns the system calls of a process into PMI traffic, for `attach --follow`.
// Either end of a connection shows all of it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "pmi-sniffer/wire/decoder.h"
#include "tracer/architecture.h"

namespace wireup::live {

// One end of a connection between a rank and its server.
struct PmiSocket {
  bool is_pmix = false;
  bool at_server = false;
  wire::Client client;  // what is known about the rank before any traffic is seen
};

struct Conversation {
  PmiSocket link;
  std::unique_ptr<wire::Decoder> decoder;
};

class Eavesdropper {
 public:
  // Called once for each socket that carries bytes. It returns nothing if the socket is not a PMI connection.
  using Identify = std::function<std::optional<PmiSocket>(Pid, ino_t socket)>;

  explicit Eavesdropper(Identify identify) : identify_{std::move(identify)} {}

  void hear(Pid pid, const arch::SyscallStop& call, Seconds now);
  std::vector<const Conversation*> conversations() const;

 private:
  Conversation* conversation_on(Pid pid, int fd);

  Identify identify_;
  std::map<ino_t, Conversation> conversations_;  // a socket that is not a PMI connection has an entry with no decoder
};

}  // namespace wireup::live
