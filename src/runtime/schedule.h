// Cuts a graph into segments, each of which can be planned as a whole before it runs.
//
// Most graphs are one segment. A node whose output shapes depend on run-time data is a segment by
// itself, so what follows it is planned again only when those shapes change.
#pragma once

#include <vector>

#include "ops/call.h"

namespace twite::internal {

struct Segment {
  NodeId first = 0;
  NodeId end = 0;

  // A plan holds while the shapes of `incoming` and the contents of `watched` stay the same.
  std::vector<TensorId> incoming;
  std::vector<TensorId> watched;

  // Its one node's output shapes are not known until a run reaches it.
  bool depends_on_data = false;
};

struct Schedule {
  std::vector<Segment> segments;

  // For each node: the kernel that computes it while planning if it is shape arithmetic, which
  // follows from shapes and constants alone; null if it is a back end's to run.
  std::vector<KernelFunction> shape_arithmetic;

  // For each tensor: whether it must outlast its segment, and so is kept out of the arena.
  std::vector<bool> owns_memory;

  std::vector<int> uses;
  std::vector<NodeId> last_readers;  // For each tensor; kNoNode if it has none.
};

Schedule make_schedule(const Graph& graph, Evaluator evaluator);

// Whether planning reads the data, and not only the shape, of a node's input.
bool planning_reads(const Node& node, size_t input, bool is_shape_arithmetic);

}  // namespace twite::internal
