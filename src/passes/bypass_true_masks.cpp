// Keras ands an attention mask with one that is all true and has the scores' shape. SELECT_V2
// broadcasts the mask anyway, and scores whose shape nothing reads need never be stored. The other
// nodes are left for remove_dead_code().
#include "passes/pass.h"

namespace twite::internal {
namespace {

using enum OpCode;

bool is_true(const TensorDecl& tensor) {
  return tensor.is_plain_constant() && tensor.shape.count() == 1 &&
         make_value(tensor).integer_at(0) != 0;
}

void bypass_true_mask(const Graph& graph, const Writers& writers, Node& select) {
  const Node* const both = writers.of(&select, 0, kLogicalAnd);
  const Node* const fill = writers.of(both, 0, kFill);
  const Node* const shape = writers.of(fill, 0, kShape);
  if (shape != nullptr && shape->inputs[0] == select.inputs[1] &&
      is_true(graph.input_of(*fill, 1)) && !graph.input_of(*both, 1).is_variable)
    select.inputs[0] = both->inputs[1];
}

}  // namespace

Status bypass_true_masks(Graph& graph, const PassContext& /*context*/) {
  const Writers writers(graph);
  for (Node& node : graph.nodes) {
    if (node.code == kSelectV2) bypass_true_mask(graph, writers, node);
  }
  return {};
}

}  // namespace twite::internal
