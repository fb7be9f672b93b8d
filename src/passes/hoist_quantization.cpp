// Converters leave some operators that only move elements in float, just before a QUANTIZE.
// Quantizing first gives the same bytes and moves a quarter as much. If the floats came from a
// DEQUANTIZE of the very same coding, neither conversion is needed.
#include <cmath>

#include "passes/pass.h"

namespace twite::internal {
namespace {

bool only_copies_floats(const Graph& graph, const Node& node) {
  return (node.code == OpCode::kMirrorPad || node.code == OpCode::kResizeNearestNeighbor) &&
         graph.input_of(node, 0).type == DataType::kFloat32 && !graph.input_of(node, 1).is_variable;
}

bool gives_back(const Graph& graph, const Node& node, const TensorDecl& bytes) {
  if (node.code != OpCode::kDequantize) return false;
  const TensorDecl& source = graph.input_of(node, 0);
  const float scale = bytes.quantization.scale();
  return source.type == bytes.type && source.quantization == bytes.quantization &&
         !source.is_variable && std::isnormal(scale) && std::isnormal(scale * 256);
}

void swap_with_quantize(Graph& graph, Node& mover, Node& quantize, const Node* source) {
  const bool is_undone = source != nullptr && gives_back(graph, *source, graph.output_of(quantize));
  swap_with_map(graph, mover, quantize);
  Node& moved = quantize;
  if (is_undone) moved.inputs[0] = source->inputs[0];
}

}  // namespace

Status hoist_quantization(Graph& graph, const PassContext& /*context*/) {
  const std::vector<int> uses = count_uses(graph);
  std::vector<Node*> writers(graph.tensors.size());
  for (Node& node : graph.nodes) {
    for (const TensorId id : node.outputs) writers[id] = &node;
    if (node.code != OpCode::kQuantize || !kByteTypes.contains(graph.output_of(node).type) ||
        !graph.output_of(node).quantization.is_per_tensor()) {
      continue;
    }
    for (Node* quantize = &node; uses[quantize->inputs[0]] == 1;) {
      Node* const mover = writers[quantize->inputs[0]];
      if (mover == nullptr || !only_copies_floats(graph, *mover)) break;
      swap_with_quantize(graph, *mover, *quantize, writers[mover->inputs[0]]);
      quantize = mover;
    }
  }
  return {};
}

}  // namespace twite::internal
