// Every TCP, UDP and Unix socket of our network namespace, from the kernel's sock_diag. It needs no rights, and the
// sockets themselves are not touched.
#pragma once

#include <sys/types.h>

#include <unordered_map>

#include "base/result.h"
#include "model/process.h"

namespace wireup {

struct InetSocket {
  Socket socket;  // its `fd` is not set
  uid_t owner = 0;
  std::optional<Seconds> silent_for;  // since data last passed, either way
};

struct UnixSocket {
  ino_t peer = 0;  // 0 if the other end is closed, or was never accepted
  std::uint32_t unread = 0;
  std::string name;  // "@name" if abstract
};

struct SocketTable {
  std::unordered_map<ino_t, InetSocket> inet;
  std::unordered_map<ino_t, UnixSocket> local;

  // The other end of a TCP connection within this host, or the listener that has yet to accept it.
  std::optional<ino_t> peer_of(const Socket& socket) const;
};

Result<SocketTable> read_sockets();

}  // namespace wireup
