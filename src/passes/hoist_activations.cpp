// PyTorch's converter wraps a layer in transposes, and leaves some activations outside them. Moved
// up to the layer, such a one can be its epilogue, and the transposes on either side meet.
#include <algorithm>
#include <utility>

#include "passes/pass.h"

namespace twite::internal {
namespace {

using enum OpCode;

bool is_one_of(const Node* node, std::initializer_list<OpCode> codes) {
  return node != nullptr && std::count(codes.begin(), codes.end(), node->code) > 0;
}

}  // namespace

Status hoist_activations(Graph& graph, const PassContext& /*context*/) {
  const std::vector<int> uses = count_uses(graph);
  std::vector<Node*> sole_writers(graph.tensors.size());  // Of the tensors that have one use.
  std::vector<Node*> movers;
  for (Node& node : graph.nodes) {
    if (node.outputs.size() == 1 && uses[node.outputs[0]] == 1)
      sole_writers[node.outputs[0]] = &node;
    if (!is_one_of(&node, {kGelu, kRelu, kRelu6, kLeakyRelu, kHardSwish, kElu, kLogistic, kTanh}) ||
        graph.output_of(node).type != DataType::kFloat32 || graph.output_of(node).is_variable)
      continue;
    movers.clear();
    Node* source = sole_writers[node.inputs[0]];
    for (; is_one_of(source, {kTranspose, kReshape}); source = sole_writers[source->inputs[0]])
      movers.push_back(source);
    if (!is_one_of(source, {kConv2D, kDepthwiseConv2D, kFullyConnected}) ||
        std::none_of(movers.begin(), movers.end(),
                     [](const Node* mover) { return mover->code == kTranspose; }))
      continue;
    // No later chain is followed into the tensors that this adds.
    sole_writers[node.outputs[0]] = nullptr;
    Node* activation = &node;
    for (Node* mover : movers) swap_with_map(graph, *mover, *std::exchange(activation, mover));
  }
  return {};
}

}  // namespace twite::internal
