// A layer that is one matrix product: CONV_2D, FULLY_CONNECTED, BATCH_MATMUL by one constant
// matrix, or DEPTHWISE_CONV_2D with several outputs for each input channel.
#pragma once

#include "backends/cpu/conv/kernels/geometry.h"
#include "backends/cpu/matmul/packed_matrix.h"
#include "backends/cpu/variant.h"

namespace twite::internal::cpu {

// A filter as [outputs, height, width, inputs of one group].
struct Filter {
  int32_t outputs = 0;
  int32_t height = 1;
  int32_t width = 1;
  int32_t inputs = 0;
  int32_t groups = 1;
};

Filter filter_of(const Graph& graph, const Node& node);

// Whether it takes a column as a row, which makes its window one run.
bool is_column(const Graph& graph, const Node& node);
Result<Geometry> column_geometry(const Node& node, const Shape& input, int64_t taps);

// For weights that are widened as they are packed, and for those that stay as they are stored.
MatrixShape matrix_shape_of(const Graph& graph, const Node& node);
MatrixShape compact_shape_of(const Graph& graph, const Node& node);

// Of integer weights, whether the layer multiplies them as they are or as floats.
const Quantization& weight_scales_of(const Graph& graph, const Node& node);

// Whether one of these operators, not far back, makes its input or a part of it. This is only a
// hint at the values.
bool input_comes_from(const Graph& graph, const Node& node, std::initializer_list<OpCode> codes);

// Of the row that keeps a float layer's weights as narrow as they are stored.
double compact_float_cost(const Problem& problem);

Status accepts_matrix(const Graph& graph, const Node& node);
Status accepts_float_product(const Graph& graph, const Node& node);  // For a BATCH_MATMUL.
Status accepts_hybrid(const Graph& graph, const Node& node);

StepResult build_matrix_step(Builder& builder, const Node& node, const MatrixShape& shape,
                             Packer* pack);

// The same, and it computes several pixels at once if that pays: see folding.h.
StepResult build_folding_step(Builder& builder, const Node& node, Packer* pack);

// It reads the weights where they lie, until it meets a batch: see late_panels.h.
StepResult build_unpacked_step(Builder& builder, const Node& node);

// For kernels that take the panels of others.
StepResult build_step_for(const MatrixEngine& engine, Builder& builder, const Node& node,
                          Packer* pack);

template <Packer* Pack, MatrixKernel Multiply>
Result<PackedMatrix> pack_for_kernel(const Builder& builder, const Node& node,
                                     const MatrixShape& shape, const TensorDecl& weights) {
  TWITE_ASSIGN(PackedMatrix matrix, Pack(builder, node, shape, weights));
  matrix.multiply = Multiply;
  return matrix;
}

// Another kernel for the same panels. It takes rows of 16-bit floats, of up to some size.
struct GuardedKernel {
  MatrixKernel multiply;
  decltype(PackedMatrix::stage) stage;
  float largest_input;
};

// A step that runs that kernel on each input that it can take.
StepResult build_guarded_step(Builder& builder, const Node& node, const MatrixShape& shape,
                              Packer* pack, const GuardedKernel& quicker);

}  // namespace twite::internal::cpu
