// PyTorch's converter leaves a transpose that undoes another, if that one has a second reader, as
// on the shortcut of a block that starts with a norm. Its readers can take the original.
#include "passes/pass.h"

namespace twite::internal {
namespace {

bool has_known_order(const Graph& graph, const Node& node) {
  return node.code == OpCode::kTranspose && graph.input_of(node, 1).is_plain_constant();
}

bool undoes(const Graph& graph, const Node& second, const Node& first) {
  const Value early = make_value(graph.input_of(first, 1));
  const Value late = make_value(graph.input_of(second, 1));
  if (early.count() != late.count()) return false;
  for (int64_t i = 0; i < late.count(); ++i) {
    const int64_t axis = late.integer_at(i);
    if (axis < 0 || axis >= early.count() || early.integer_at(axis) != i) return false;
  }
  const TensorDecl& original = graph.input_of(first, 0);
  const TensorDecl& restored = graph.output_of(second);
  // A variable may change before the last of the readers runs, or be written by one of them.
  return original.quantization == restored.quantization && !original.is_variable &&
         !restored.is_variable && !graph.output_of(first).is_variable;
}

}  // namespace

Status bypass_transposes(Graph& graph, const PassContext& /*context*/) {
  std::vector<const Node*> transposers(graph.tensors.size());
  std::vector<TensorId> originals(graph.tensors.size(), kNoTensor);
  for (Node& node : graph.nodes) {
    for (TensorId& id : node.inputs) {
      if (id != kNoTensor && originals[id] != kNoTensor) id = originals[id];
    }
    if (!has_known_order(graph, node)) continue;
    transposers[node.outputs[0]] = &node;
    const Node* const first = transposers[node.inputs[0]];
    if (first != nullptr && undoes(graph, node, *first))
      originals[node.outputs[0]] = first->inputs[0];
  }
  return {};
}

}  // namespace twite::internal
