// What the steps that move elements without reading them share.
#pragma once

#include "backends/cpu/variant.h"
#include "ops/operator.h"

namespace twite::internal::cpu {

// A constant that was widened from 4 bits may be moved into a tensor that is still that narrow.
inline Status accepts_unpacked(const Graph& graph, const Node& node, size_t input) {
  for (const TensorId id : node.outputs) {
    const DataType type = graph.tensors[id].type;
    TWITE_REFUSE_UNLESS(graph.input_of(node, input).type == type, "no kernel packs ", type);
  }
  return {};
}

// As `accepts`, for an operator that moves the elements of its key input.
inline Status accepts_moving(const Graph& graph, const Node& node) {
  return accepts_unpacked(graph, node, node.op->key_input);
}

// For an operator that moves its first `inputs` as they are.
inline Status accepts_unscaled(const Graph& graph, const Node& node, size_t inputs) {
  const TensorDecl& output = graph.output_of(node);
  for (size_t i = 0; i < inputs; ++i) {
    TWITE_TRY(accepts_unpacked(graph, node, i));
    const Quantization& quantization = graph.input_of(node, i).quantization;
    TWITE_REFUSE_UNLESS(
        !kQuantizedTypes.contains(output.type) || quantization == output.quantization,
        "an input's quantization is not the output's");
  }
  return {};
}

template <class Kind>
StepResult build_move(Builder& builder, const Node& node) {
  auto step = std::make_unique<Kind>(node);
  builder.take(*step, node);
  step->kernel = Kind::kName;
  return step;
}

inline double cycles_to_move(int64_t bytes, int64_t pieces) {
  return static_cast<double>(bytes) / 16 + static_cast<double>(pieces) * 10;
}

}  // namespace twite::internal::cpu
