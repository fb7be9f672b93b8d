#include "ops/shapes_ahead.h"

#include "graph/constants.h"
#include "ops/operator.h"

namespace twite::internal {

Result<bool> infer_ahead(const Graph& graph, const Node& node, std::span<Value> values,
                         Evaluator evaluator) {
  // The most elements in a tensor that could hold a shape, or bounds for each axis.
  constexpr int64_t kMostShapeElements = 64;
  if (sizes_own_outputs(graph, node)) return false;
  if (node.op->infer == nullptr) return true;
  const NodeView view(node, values);
  bool has_all_data = true;
  for (int i = 0; i < view.input_count(); ++i) {
    if (!view.has_input(i)) continue;
    Value& input = values[node.inputs[i]];
    const bool is_needed = node.op->value_inputs.contains(i);
    if (input.data == nullptr && input.is_constant() &&
        (is_needed || input.count() <= kMostShapeElements)) {
      TWITE_ASSIGN(input, decode_constant(*input.decl));
    }
    const bool has_data = input.data != nullptr || input.count() == 0;
    if (is_needed && !has_data) return false;
    has_all_data = has_all_data && has_data;
  }
  TWITE_TRY(infer_node(view));
  const Effect effect = node.op->effect;
  if ((effect == Effect::kShapeOnly || (effect == Effect::kPure && has_all_data)) &&
      estimate_work(view) <= kMostShapeElements * kMostShapeElements) {
    const Result<KernelFunction> kernel = evaluator(graph, node);
    if (kernel.ok()) TWITE_TRY(evaluate(*kernel, view));
  }
  return true;
}

}  // namespace twite::internal
