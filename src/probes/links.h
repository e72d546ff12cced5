// Trial connections between two agents, for `probe --connect`. The caller sends the listener's token, which proves
// that it has reached the agent it meant, and then a payload larger than any packet. Both must come back.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/deadline.h"
#include "base/file_descriptor.h"
#include "base/result.h"
#include "model/host.h"

namespace wireup {

struct LinkTarget {
  std::string peer;
  std::string address;  // IPv4, in numbers
  LinkOffer offer;
};

// Whom the peer with this offer calls: its nearest neighbours in the list, so that the work of an agent does not grow
// with the job. Like an MPI, it calls a neighbour in each subnet that they share.
std::vector<LinkTarget> choose_targets(const std::vector<LinkPeer>& peers, const LinkOffer& own);

// Listens, until it is destroyed, on a port that the kernel picks as it does for an MPI. Callers that lack the token
// get nothing.
class LinkListener {
 public:
  static Result<std::unique_ptr<LinkListener>> start();
  LinkListener(std::shared_ptr<FileDescriptor> socket, LinkOffer offer);
  LinkListener(const LinkListener&) = delete;
  ~LinkListener();

  const LinkOffer& offer() const { return offer_; }

 private:
  std::shared_ptr<FileDescriptor> socket_;  // shared with the thread that accepts
  LinkOffer offer_;
};

// Calls all targets at once. Each step of a trial gets `patience`.
std::vector<LinkTrial> try_links(const std::vector<LinkTarget>& targets, Seconds patience);

// An agent's part in the trials. It listens from its first offer on, and never before.
class LinkTester {
 public:
  // Nothing if it cannot listen.
  std::optional<LinkOffer> offer();
  std::vector<LinkTrial> call(const std::vector<LinkPeer>& peers, Seconds patience) const;

 private:
  std::unique_ptr<LinkListener> listener_;
};

}  // namespace wireup
