// Trial connections between two agents, for `probe --connect`. The caller sends the listener's token, which proves that
// it has reached the right agent, and then a payload larger than any packet. The listener must echo both.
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
  std::string address;  // numeric IPv4
  LinkOffer offer;
};

// The addresses that the agent with the offer `own` connects to. It takes only its nearest neighbours in the list, so
// that its work does not grow with the job. As an MPI would, it tries a neighbour in each subnet that they share.
std::vector<LinkTarget> choose_targets(const std::vector<LinkPeer>& peers, const LinkOffer& own);

// Listens until it is destroyed, on a port that the kernel picks, as it would for an MPI.
// A caller without the token gets no reply.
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

// Connects to all targets at once. Each step of a trial may take `patience`.
std::vector<LinkTrial> try_links(const std::vector<LinkTarget>& targets, Seconds patience);

// An agent's part in the trials. It does not listen until offer() is first called.
class LinkTester {
 public:
  // Starts listening if need be. Returns nothing if it cannot listen.
  std::optional<LinkOffer> offer();
  std::vector<LinkTrial> call(const std::vector<LinkPeer>& peers, Seconds patience) const;

 private:
  std::unique_ptr<LinkListener> listener_;
};

}  // namespace wireup
