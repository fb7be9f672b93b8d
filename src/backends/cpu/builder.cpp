#include "backends/cpu/builder.h"

#include <algorithm>

#include "graph/features.h"

namespace twite::internal::cpu {

Builder::Builder(const Partition& partition, const Target& target, WeightBatch& store,
                 PanelPacker& packer)
    : graph(partition.graph),
      evaluator(partition.evaluator),
      isa(target.isa),
      store(store),
      packer(packer),
      dataflow_(partition),
      uses_(partition.uses),
      members_(partition.members),
      first_(partition.members[0].composite != nullptr ? partition.members[0].composite->first
                                                       : partition.members[0].node),
      taken_(partition.members.back().node - first_ + 1) {}

void Builder::take(Step& step, const Node& node) {
  take_feeder(step, node);
  step.outputs = node.outputs;
}

void Builder::take_feeder(Step& step, const Node& node) {
  const auto id = static_cast<NodeId>(&node - graph.nodes.data());
  taken_[id - first_] = true;
  step.nodes.push_back(id);
}

void Builder::take_body(Step& step, const Composite& whole) {
  for (NodeId id = whole.first; id < whole.end; ++id) take(step, graph.nodes[id]);
}

const Composite* Builder::activation_of(TensorId result) const {
  // Exporters write an activation right after its layer, so only a few members are tried.
  constexpr ptrdiff_t kMostTried = 8;
  if (!kHasComposites || graph.composites.empty()) return nullptr;
  const auto next = std::partition_point(
      members_.begin(), members_.end(),
      [&](const Partition::Member& member) { return member.node <= graph.writers[result]; });
  for (auto member = next; member != members_.end() && member - next < kMostTried; ++member) {
    const Composite* const whole = member->composite;
    if (whole == nullptr || !is_free(member->node) ||
        (whole->node.code != OpCode::kSilu && whole->node.code != OpCode::kExpandedGelu))
      continue;
    ptrdiff_t reads = 0;
    for (NodeId id = whole->first; id < whole->end; ++id)
      reads += std::count(graph.nodes[id].inputs.begin(), graph.nodes[id].inputs.end(), result);
    if (reads == uses_[result]) return whole;
  }
  return nullptr;
}

void Builder::take_composite(Step& step) {
  take_body(step, *composite);
  for (const TensorId id : composite->node.inputs) {
    if (!kIndexTypes.contains(graph.tensors[id].type)) step.inputs.push_back(id);
  }
}

const Node* Builder::next_free(const Node& node) const {
  const auto id = static_cast<NodeId>(&node - graph.nodes.data()) + 1;
  if (id - first_ >= std::ssize(taken_) || graph.nodes[id].outputs.empty()) return nullptr;
  return dataflow_.is_member(id) && is_free(id) ? &graph.nodes[id] : nullptr;
}

const Node* Builder::if_free(NodeId id) const {
  return id != kNoNode && is_free(id) ? &graph.nodes[id] : nullptr;
}

std::string kernel_name(DataType type, std::string_view algorithm, Isa isa) {
  return concat({type, " ", algorithm, " (", traits_of(isa).name, ")"});
}

}  // namespace twite::internal::cpu
