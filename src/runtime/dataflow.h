// Which of a partition's nodes may be fused. Every back end decides that by this one rule.
#pragma once

#include "runtime/backend.h"

namespace twite::internal {

// A composite that was taken whole is a step already, so its nodes are never given.
class Dataflow {
 public:
  // Its members are in the graph's order.
  explicit Dataflow(const Partition& partition) : partition_(partition) {}

  // The member that reads a tensor, or writes it, if the tensor has just one use. Else kNoNode.
  NodeId only_reader(TensorId id) const;
  NodeId only_writer(TensorId id) const;

  bool is_member(NodeId id) const;

  // An epilogue is a chain of nodes that each take a result's elements one by one, and so can be
  // applied on their way to memory. This gives the next such node, or kNoNode. The fused whole runs
  // where the last one stood, when their other operands are ready.
  NodeId follower(TensorId result) const;

 private:
  const Partition& partition_;
};

}  // namespace twite::internal
