// Turns the system calls of a followed process into PMI traffic. Either end of a connection shows all of it.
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
  wire::Client client;  // as far as it is known before the traffic tells
};

struct Conversation {
  PmiSocket link;
  std::unique_ptr<wire::Decoder> decoder;
};

class Eavesdropper {
 public:
  // Is asked once about each socket that carries bytes; gives nothing for one that is no link.
  using Identify = std::function<std::optional<PmiSocket>(Pid, ino_t socket)>;

  explicit Eavesdropper(Identify identify) : identify_{std::move(identify)} {}

  void hear(Pid pid, const arch::SyscallStop& call, Seconds now);
  std::vector<const Conversation*> conversations() const;

 private:
  Conversation* conversation_on(Pid pid, int fd);

  Identify identify_;
  std::map<ino_t, Conversation> conversations_;  // with no decoder for a socket that is no link
};

}  // namespace wireup::live
