#include "runtime/dataflow.h"

#include <algorithm>

namespace twite::internal {
namespace {

using enum OpCode;

constexpr OpCode kElementwise[] = {
    kAbs,          kAdd,        kCast,       kCeil,      kCos,
    kDequantize,   kDiv,        kElu,        kEqual,     kExp,
    kFloor,        kFloorDiv,   kFloorMod,   kGelu,      kGreater,
    kGreaterEqual, kHardSwish,  kLeakyRelu,  kLess,      kLessEqual,
    kLog,          kLogicalAnd, kLogicalNot, kLogicalOr, kLogistic,
    kMaximum,      kMinimum,    kMul,        kNeg,       kNotEqual,
    kPow,          kPrelu,      kQuantize,   kRelu,      kRelu0To1,
    kRelu6,        kReluN1To1,  kRound,      kRsqrt,     kSelectV2,
    kSign,         kSin,        kSqrt,       kSquare,    kSquaredDifference,
    kSub,          kTanh};

}  // namespace

NodeId Dataflow::only_reader(TensorId id) const {
  const NodeId reader = partition_.last_readers[id];
  return partition_.uses[id] == 1 && is_member(reader) ? reader : kNoNode;
}

NodeId Dataflow::only_writer(TensorId id) const {
  const NodeId writer = partition_.graph.writers[id];
  return partition_.uses[id] == 1 && is_member(writer) ? writer : kNoNode;
}

bool Dataflow::is_member(NodeId id) const {
  const std::span<const Partition::Member> members = partition_.members;
  const auto is_before = [&](const Partition::Member& member) { return member.node < id; };
  const auto found = std::partition_point(members.begin(), members.end(), is_before);
  return found != members.end() && found->node == id && found->composite == nullptr;
}

NodeId Dataflow::follower(TensorId result) const {
  const NodeId id = only_reader(result);
  if (id == kNoNode) return kNoNode;
  const Graph& graph = partition_.graph;
  const Node& node = graph.nodes[id];
  // One that went on into a larger shape would have what is before it done many times over.
  const bool follows =
      std::count(std::begin(kElementwise), std::end(kElementwise), node.code) > 0 &&
      graph.output_of(node).shape.count() == graph.tensors[result].shape.count();
  return follows ? id : kNoNode;
}

}  // namespace twite::internal
