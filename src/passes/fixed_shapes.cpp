#include "passes/fixed_shapes.h"

#include "ops/operator.h"

namespace twite::internal {
namespace {

bool names_its_whole_shape(const Graph& graph, const Node& node) {
  if (node.code != OpCode::kReshape || !node.has_input(1)) return false;
  const TensorDecl& sizes = graph.input_of(node, 1);
  if (!sizes.is_plain_constant() || sizes.type != DataType::kInt32 || sizes.shape.rank() != 1)
    return false;
  for (const int32_t size : make_value(sizes).elements<int32_t>()) {
    if (size < 0) return false;
  }
  return true;
}

}  // namespace

std::vector<bool> find_fixed_shapes(const Graph& graph) {
  std::vector<bool> is_fixed(graph.tensors.size());
  for (size_t id = 0; id < is_fixed.size(); ++id)
    is_fixed[id] = graph.tensors[id].constant.has_value();
  std::vector<Value> values = make_values(graph);
  for (const Node& node : graph.nodes) {
    bool follows = node.op->infer != nullptr && node.custom_name.empty() &&
                   node.op->effect != Effect::kStateful && !sizes_own_outputs(graph, node);
    for (int i = 0; follows && i < std::ssize(node.inputs); ++i) {
      if (!node.has_input(i)) continue;
      follows = node.op->value_inputs.contains(i)
                    ? graph.input_of(node, i).is_plain_constant()
                    : is_fixed[node.inputs[i]] || names_its_whole_shape(graph, node);
    }
    if (!follows || !infer_node(NodeView(node, values)).ok()) continue;
    for (const TensorId id : node.outputs)
      is_fixed[id] = values[id].shape == graph.tensors[id].shape;
  }
  return is_fixed;
}

}  // namespace twite::internal
