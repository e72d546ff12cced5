// The merged stack tree for other tools: folded stacks for flame graphs, and a graph for Graphviz. The graph
// also has the picture of who waits for whom.
#include <fmt/ostream.h>

#include "base/text.h"
#include "exporters/formats.h"
#include "report/overview.h"
#include "report/stack_tree.h"
#include "report/wait_picture.h"

namespace wireup {
namespace {

constexpr std::string_view kDotCulprit = ", fillcolor=\"#fecaca\", penwidth=2";

// A semicolon would start another frame.
std::string folded_name(const ShownFrame& frame) {
  std::string name = printable(distinct_name(frame));
  std::ranges::replace(name, ';', ':');
  return name;
}

// Graphviz reads HTML entities in a label, and refuses one of more than 16 KiB.
std::string dot_text(std::string_view text) {
  constexpr std::size_t kLongest = 160;
  std::string escaped;
  for (const char c : printable(shortened(text, kLongest))) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? std::string_view{"&amp;"} : std::string_view{&c, 1};
  }
  return escaped;
}

// The boxes are named w0, w1, ... and no edge joins them to the stack tree, so a script can take either part alone.
void write_dot_waits(std::ostream& out, const WaitPicture& picture) {
  if (picture.empty()) return;
  out << "  subgraph cluster_waits {\n    graph [label=\"who waits for whom\", color=gray];\n";
  for (BoxIndex i = 0; i < picture.boxes.size(); ++i) {
    const WaitBox& box = picture.boxes[i];
    fmt::print(out, "    w{} [label=\"{}{}{}\"{}];\n", i, dot_text(box.name), box.is_culprit ? " (culprit)" : "",
               box.detail.empty() ? "" : "\\n" + dot_text(box.detail), box.is_culprit ? kDotCulprit : "");
    for (const WaitArrow& arrow : box.arrows) {
      const bool is_observed = arrow.basis == Basis::observed;
      fmt::print(out, "    w{} -> w{} [label=\" {}{}\", style={}{}];\n", i, arrow.to,
                 arrow_words(box, picture.boxes[arrow.to]),
                 is_observed ? "" : fmt::format(" ({})", basis_name(arrow.basis)),
                 is_observed                      ? "solid"
                 : arrow.basis == Basis::inferred ? "dashed"
                                                  : "dotted",
                 arrow.closes_cycle ? ", color=red" : "");
    }
  }
  out << "  }\n";
}

}  // namespace

void write_folded(std::ostream& out, const Capture& capture) {
  const StackTree tree = merge_stacks(capture);
  std::string path;
  std::vector<std::size_t> path_lengths;  // at the end of each branch above this one
  for (const StackBranch& branch : tree.branches) {
    path_lengths.resize(branch.depth);
    path = branch.parent ? path.substr(0, path_lengths.back()) : name_of(branch.role);
    for (const ShownFrame& frame : branch.frames) path += ';' + folded_name(frame);
    path_lengths.push_back(path.size());
    if (!branch.ending.empty()) fmt::print(out, "{} {}\n", path, branch.ending.size());
  }
}

void write_dot(std::ostream& out, const Capture& capture, const Verdict& verdict) {
  const StackTree tree = merge_stacks(capture);
  const Headline headline = headline_of(verdict);
  fmt::print(out, "digraph stacks {{\n  graph [label=\"{}\", labelloc=t, fontname=\"sans-serif\"];\n",
             dot_text(headline.label + ": " + headline.summary) +
                 (capture.redacted ? "\\n" + describe_redaction(capture) : ""));
  out << "  node [shape=box, style=\"rounded,filled\", fillcolor=\"#f3f4f6\", fontname=monospace, fontsize=10];\n"
         "  edge [fontname=\"sans-serif\", fontsize=10];\n";
  write_dot_waits(out, picture_of_waits(capture, verdict));
  out << "  job [label=\"job\"];\n";
  for (std::size_t i = 0; i < tree.branches.size(); ++i) {
    const StackBranch& branch = tree.branches[i];
    std::vector<std::string> lines;
    lines.reserve(branch.frames.size());
    for (const ShownFrame& frame : branch.frames) lines.push_back("\"" + dot_text(describe_frame(frame)) + "\\l\"");
    fmt::print(out, "  b{} [label={}{}];\n", i, join(lines, " + "), is_of_culprits(branch, verdict) ? kDotCulprit : "");
    fmt::print(out, "  {} -> b{} [label=\" {}\"];\n", branch.parent ? fmt::format("b{}", *branch.parent) : "job", i,
               dot_text(describe_members(capture, branch)));
  }
  out << "}\n";
}

}  // namespace wireup
