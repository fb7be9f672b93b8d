// A BATCH_MATMUL, or a FULLY_CONNECTED whose weights are computed, as part of a step. For floats, a
// TRANSPOSE on any side of one only changes strides.
#pragma once

#include "backends/cpu/matmul/float_rows.h"
#include "backends/cpu/matmul/packed_matrix.h"
#include "backends/cpu/variant.h"
#include "ops/neural/batch_matmul.h"

namespace twite::internal::cpu {

// Where a batch of matrices lies, in elements. One of the strides within a matrix is 1.
struct Strides {
  int64_t offset_of(const Shape& batches, int64_t number) const;

  int64_t batch[kMaxRank] = {};  // From the innermost out, and 0 for a broadcast.
  int64_t row = 0;
  int64_t column = 0;
};

// Whether a FULLY_CONNECTED's weights or bias are not constant. The rows for such nodes are
// unsuited to others, and do not refuse them, which would hide the reason that the layers' rows
// give.
bool has_computed_terms(const Graph& graph, const Node& node);
Status accepts_computed_terms(const Graph& graph, const Node& node);

// The row for such a node of integers, which no other row takes.
constexpr KernelVariant on_computed_integers(const char* name, TypeSet types,
                                             decltype(KernelVariant::build) build) {
  return {.name = name,
          .code = OpCode::kFullyConnected,
          .types = types,
          .accepts = accepts_computed_terms,
          .build = build,
          .cost = [](const Problem& problem) {
            return has_computed_terms(problem.graph, problem.node) ? 0 : kUnsuited;
          }};
}

// Whether a product's right-hand matrices have one scale, or one for each column.
bool has_column_scales(const Graph& graph, const Node& node);

// Refuses a FULLY_CONNECTED whose rows are not the last axis of matrices.
Status require_matrices(const Node& node, std::span<const Value> values);

// A product whose operands lie as their shapes say.
struct ProductShape {
  ProductShape(std::span<const Value> values, const Step& step,
               const BatchMatMulAttributes& attributes);

  int64_t multiply_adds() const { return batches.count() * rows * columns * depth; }

  Shape batches;
  Strides left;
  Strides right;
  int64_t rows;
  int32_t columns;
  int32_t depth;
};

// A product, for concrete shapes. A thread packs each right-hand matrix into its own scratch.
struct ProductPlan {
  // With no rows, batches or strides yet.
  static Result<ProductPlan> start(Isa isa, int64_t depth, int64_t columns);

  size_t scratch_bytes() const;
  int64_t multiply_adds() const {
    return batches.count() * rows * layout.channels() * layout.run_length;
  }

  // `matrix` is the right-hand operand's data, plus a batch's offset.
  void pack(const float* matrix, std::byte* scratch) const;
  // At most kRowBlock rows of the left-hand operand, from row `first` of a batch.
  FloatRows read_rows(const float* operand, int64_t batch, int64_t first, int64_t count,
                      std::byte* scratch) const;
  float* result_at(float* output, int64_t batch, int64_t first) const {
    return output + result.offset_of(batches, batch) + first * result.row;
  }
  // By the matrix that was packed last.
  void multiply(const FloatRows& block, float* output, int64_t output_stride,
                const std::byte* scratch) const;

  MatrixKernel kernel;
  MatrixLayout layout;
  Buffer zeros;
  int64_t rows = 0;
  Shape batches = {};
  Strides left = {};
  Strides right = {};
  Strides result = {};

  // If not null, the right-hand matrices are read where they lie, and multiply() is given one.
  MatrixKernel unpacked = nullptr;
};

class BatchProduct {
 public:
  // One of the three tensors, and the TRANSPOSE between it and memory, if there is one.
  struct Side {
    TensorId seen = kNoTensor;
    TensorId stored = kNoTensor;
    TensorId permutation = kNoTensor;
  };

  // Takes the node into the step, along with any transposes.
  BatchProduct(Builder& builder, Step& step, const Node& node);

  // For a result that is not empty.
  Result<ProductPlan> plan(std::span<const Value> values) const;

  Side left;
  Side right;
  Side result;

 private:
  Isa isa_;
  const Node& node_;
};

}  // namespace twite::internal::cpu
