// PyTorch's converter writes a PReLU as relu(x) - slope * relu(-x). As one node it can be a layer's
// epilogue. The others are left for remove_dead_code().
#include <algorithm>
#include <cmath>

#include "ops/operator.h"
#include "passes/pass.h"

namespace twite::internal {
namespace {

using enum OpCode;

// Empty unless it is a constant of float32.
std::span<const float> floats_of(const TensorDecl& tensor) {
  if (!tensor.is_plain_constant() || tensor.type != DataType::kFloat32) return {};
  return make_value(tensor).elements<float>();
}

void fuse(Graph& graph, const Writers& writers, Node& difference) {
  const Node* const positive = writers.of(&difference, 0, kRelu);
  const Node* const scaled = writers.of(&difference, 1, kMul);
  const Node* const negated = writers.of(writers.of(scaled, 0, kRelu), 0, kMul);
  if (positive == nullptr || negated == nullptr || positive->inputs[0] != negated->inputs[0])
    return;
  const TensorDecl& input = graph.input_of(*positive, 0);
  const std::span<const float> factor = floats_of(graph.input_of(*negated, 1));
  const std::span<const float> slopes = floats_of(graph.input_of(*scaled, 1));
  // An infinite slope would make a NaN of the half that it does not apply to.
  if (factor.size() != 1 || factor[0] != -1 || slopes.empty() || input.is_variable ||
      input.shape != graph.output_of(difference).shape ||
      !std::all_of(slopes.begin(), slopes.end(), [](float slope) { return std::isfinite(slope); }))
    return;
  difference.code = kPrelu;
  difference.op = find_operator(kPrelu);
  difference.attributes = nullptr;
  difference.inputs = {positive->inputs[0], scaled->inputs[1]};
}

}  // namespace

Status fuse_prelu(Graph& graph, const PassContext& /*context*/) {
  // An older selection header keeps this pass, and may lack what it makes.
  if constexpr (build_runs(kPrelu, DataType::kFloat32)) {
    const Writers writers(graph);
    for (Node& node : graph.nodes) {
      if (node.code == kSub) fuse(graph, writers, node);
    }
  }
  return {};
}

}  // namespace twite::internal
