// BATCH_MATMUL multiplies matrices [..., M, K] by matrices [..., K, N], whose leading axes
// broadcast. Besides the usual encodings, two int8 operands may give their plain int32 sums.
#pragma once

#include "graph/graph.h"

namespace twite::internal {

struct BatchMatMulAttributes {
  bool transpose_left = false;
  bool transpose_right = false;
  bool asymmetric_quantize_inputs = false;
};

// Those of a BATCH_MATMUL, or of the one that a FULLY_CONNECTED is, less its bias. Converters write
// a product of two activations so, if the right-hand one is a single matrix.
inline const BatchMatMulAttributes& product_attributes(const Node& node) {
  static constexpr BatchMatMulAttributes kOfFullyConnected = {.transpose_right = true};
  return node.code == OpCode::kFullyConnected ? kOfFullyConnected
                                              : node.attributes_as<BatchMatMulAttributes>();
}

// The axes before the last two.
inline Shape batch_axes(const Shape& matrices) {
  return Shape(matrices.sizes().first(matrices.rank() - 2));
}

// Which matrix of an operand with the batch axes `own` a batch of the output uses.
inline int64_t source_batch(const Shape& own, const Shape& batches, int64_t batch) {
  const Shape padded = own.padded_to(batches.rank());
  int64_t source = 0;
  for (int axis = 0; axis < batches.rank(); ++axis) {
    const int64_t index = batch / batches.count(axis + 1, batches.rank()) % batches[axis];
    source = source * padded[axis] + index % padded[axis];
  }
  return source;
}

}  // namespace twite::internal
