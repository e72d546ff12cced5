// The chain of waits behind a verdict, as boxes and arrows. The web page, the live view and Graphviz all draw this:
//
//   127 ranks -> barrier -> rank 2 on node1 -> its thread 4190 -> the semaphore /tables
//
// Like processes share a box and only a few groups are followed, so the picture is small at any job size. Its texts
// hold a job's own words: pass them through printable(), or escape them.
#pragma once

#include "diagnosis/analysis.h"
#include "diagnosis/conclusion.h"

namespace wireup {

// `waiters`: the ranks or launchers that are held up. `step`: the phase of start-up, or the MPI call, in which they
// wait. `process`: processes or a thread further along the chain. `lock`: something that one holder has at a time.
// `resource`: a pipe, file, peer or request.
WIREUP_ENUM(BoxKind, waiters, step, process, lock, resource, hosts)

using BoxIndex = std::size_t;  // into WaitPicture::boxes

struct WaitArrow {
  BoxIndex to = 0;
  Basis basis = Basis::observed;
  bool closes_cycle = false;  // It leads back to a box from which this one was reached.
};

struct WaitBox {
  BoxKind kind = BoxKind::process;
  std::string name;    // "rank 2 on node1"
  std::string detail;  // "in read_input (solver.c:10)"; it may be empty
  bool is_culprit = false;
  const Process* process = nullptr;  // if the box stands for one process, or for one of its threads
  std::optional<WorldId> world;      // of `ranks`
  RankSet ranks;                     // if the box stands for ranks
  std::vector<WaitArrow> arrows;     // to what it waits for
};

struct WaitPicture {
  std::vector<WaitBox> boxes;
  std::vector<BoxIndex> starts;  // Every box can be reached from one of these.

  bool empty() const { return boxes.empty(); }
  bool has_arrow(Basis basis) const;
};

// The picture is empty unless the job hangs and its waits lead to a culprit or round a cycle. It refers into the
// capture.
WaitPicture picture_of_waits(const Analysis& job, const Conclusion& conclusion);
// For a renderer, which has only the verdict's words. The capture is diagnosed again, so the picture of a redacted
// capture holds only stand-ins. If redaction has hidden the evidence for the verdict, the picture is empty.
WaitPicture picture_of_waits(const Capture& capture, const Verdict& verdict);

// "observed", "inferred", "assumed"
std::string_view basis_name(Basis basis);
// What the arrow between two boxes says: "waiting in", "waiting for", "held by", "served by", "held up by".
std::string_view arrow_words(const WaitBox& from, const WaitBox& to);

}  // namespace wireup
