// Keras writes a depthwise layer as a CONV_2D with a group for each input channel, if it was built
// with `groups`. Back ends have far better kernels for it under its own name.
#include <cstring>

#include "graph/constants.h"
#include "ops/neural/convolution.h"
#include "ops/operator.h"
#include "passes/pass.h"

namespace twite::internal {
namespace {

template <DataType... Types>
bool build_runs_depthwise(DataType type) {
  return ((type == Types && std::bool_constant<build_runs(OpCode::kDepthwiseConv2D, Types)>()) ||
          ...);
}

bool is_depthwise(const Graph& graph, const Node& node) {
  using enum DataType;
  if (node.code != OpCode::kConv2D) return false;
  const TensorDecl& input = graph.input_of(node, 0);
  const TensorDecl& filter = graph.input_of(node, 1);
  const Shape& shape = filter.shape;
  const Quantization& scaling = filter.quantization;
  // A dynamic-range layer of one tap quantizes each pixel by itself, and a depthwise one does not.
  return filter.constant && shape.rank() == 4 && shape[3] == 1 && shape.count(1, 3) > 1 &&
         input.shape.rank() == 4 && input.shape[3] > 1 && !scaling.has_blocks() &&
         (scaling.scales.size() <= 1 || scaling.axis == 0) &&
         build_runs_depthwise<kFloat32, kInt8, kUint8, kInt16>(input.type);
}

// From [outputs, height, width, 1] to [1, height, width, outputs].
Result<TensorDecl> put_outputs_last(const TensorDecl& filter) {
  TWITE_ASSIGN(const Value stored, decode_constant(filter));
  Value turned = make_value(filter);
  const int64_t outputs = filter.shape[0];
  const int64_t taps = filter.shape.count(1, 3);
  TWITE_TRY(turned.allocate({1, filter.shape[1], filter.shape[2], outputs}));
  const size_t bytes = stored.element_bytes();
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      std::memcpy(turned.data + (tap * outputs + output) * bytes,
                  stored.data + (output * taps + tap) * bytes, bytes);
    }
  }
  TensorDecl tensor = into_constant(std::move(turned));
  tensor.name = filter.name;
  tensor.quantization.axis = 3;
  return tensor;
}

}  // namespace

Status find_depthwise(Graph& graph, const PassContext& context) {
  for (Node& node : graph.nodes) {
    if (!is_depthwise(graph, node)) continue;
    const TensorDecl& filter = graph.input_of(node, 1);
    const int64_t bytes = filter.shape.count() * bits_of(filter.type) / 8;
    if (bytes > context.allowance.folding) continue;
    context.allowance.folding -= bytes;
    TWITE_ASSIGN(TensorDecl turned, put_outputs_last(filter));
    node.inputs[1] = graph.add_tensor(std::move(turned));
    node.code = OpCode::kDepthwiseConv2D;
    node.op = find_operator(node.code);
  }
  return {};
}

}  // namespace twite::internal
