// A converter declares a size of 1 for each axis that it cannot prove fixed. Behind an open batch
// that may be the whole sequence, and then no pattern fits and a layer seems to have one row. This
// gives such axes the sizes that follow from the inputs' own. They are still only hints.
#include <algorithm>

#include "ops/operator.h"
#include "ops/shapes_ahead.h"
#include "passes/pass.h"

namespace twite::internal {
namespace {

bool is_open(const TensorDecl& tensor) {
  const Shape& signature = tensor.shape_signature;
  return std::find(signature.begin(), signature.end(), -1) != signature.end();
}

bool allows(const Shape& signature, const Shape& shape) {
  return std::equal(
      signature.begin(), signature.end(), shape.begin(), shape.end(),
      [](int32_t allowed, int32_t size) { return size > 0 && (allowed < 0 || allowed == size); });
}

}  // namespace

Status infer_open_shapes(Graph& graph, const PassContext& context) {
  if (std::none_of(graph.tensors.begin(), graph.tensors.end(), is_open)) return {};
  std::vector<Value> values = make_values(graph);
  std::vector<bool> is_output(graph.tensors.size());
  for (const TensorId id : graph.outputs) is_output[id] = true;
  for (const Node& node : graph.nodes) {
    // An application's operator is asked nothing before there is a session.
    if (node.code == OpCode::kCustom) continue;
    // One that fails reports its error if it is ever planned.
    const Result<bool> is_inferred = infer_ahead(graph, node, values, context.evaluator);
    for (const TensorId id : node.outputs) {
      TensorDecl& tensor = graph.tensors[id];
      if (!is_inferred.ok() || !allows(tensor.shape_signature, values[id].shape)) {
        values[id] = make_value(tensor);
      } else if (!is_output[id] && !tensor.is_observed) {
        // The caller sees the others' shapes before they are planned, as the file has them.
        tensor.shape = values[id].shape;
      }
    }
  }
  return {};
}

}  // namespace twite::internal
