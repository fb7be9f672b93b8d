#include "backends/cpu/matmul/batch_product.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/layout/transposition.h"
#include "backends/cpu/matmul/deep_floats.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/pointwise/quantization.h"
#include "ops/neural/fully_connected.h"

namespace twite::internal::cpu {
namespace {

using Side = BatchProduct::Side;

// Which axis of its input a TRANSPOSE puts at `axis`.
int source_axis(const Value& permutation, int64_t axis) {
  const int64_t source = permutation.integer_at(axis);
  return static_cast<int>(source < 0 ? source + permutation.count() : source);
}

// Whether a node is a TRANSPOSE that leaves its input's last axis among the last `few`.
bool keeps_runs(const Graph& graph, const Node* node, int few) {
  if (node == nullptr || node->code != OpCode::kTranspose) return false;
  const TensorDecl& order = graph.input_of(*node, 1);
  if (!order.is_plain_constant() || graph.input_of(*node, 0).type != DataType::kFloat32) {
    return false;
  }
  const int64_t rank = order.shape.count();
  for (int64_t axis = std::max<int64_t>(rank - few, 0); axis < rank; ++axis) {
    if (source_axis(make_value(order), axis) == rank - 1) return true;
  }
  return false;
}

Side take_operand(Builder& builder, Step& step, TensorId id) {
  const Node* feeder = builder.only_feeder(id);
  if (!keeps_runs(builder.graph, feeder, 2)) return {id, id};
  builder.take_feeder(step, *feeder);
  return {id, feeder->inputs[0], feeder->inputs[1]};
}

Strides strides_of(const Side& side, std::span<const Value> values, bool is_result,
                   bool is_swapped) {
  const Shape& shape = values[side.seen].shape;
  const int rank = shape.rank();
  int64_t all[kMaxRank] = {};
  for (int axis = 0; axis < rank; ++axis) {
    const int other =
        side.permutation == kNoTensor ? axis : source_axis(values[side.permutation], axis);
    all[is_result ? other : axis] =
        values[side.stored].shape.count((is_result ? axis : other) + 1, rank);
  }
  Strides strides = {.row = all[rank - (is_swapped ? 1 : 2)],
                     .column = all[rank - (is_swapped ? 2 : 1)]};
  for (int axis = rank - 3; axis >= 0; --axis) {
    strides.batch[rank - 3 - axis] = shape[axis] == 1 ? 0 : all[axis];
  }
  return strides;
}

Strides broadcast_strides(const Shape& shape) {
  const Shape full = shape.padded_to(kMaxRank);
  const auto stride = [&](int axis) {
    return full[axis] == 1 ? 0 : full.count(axis + 1, kMaxRank);
  };
  Strides strides = {.row = stride(kMaxRank - 2), .column = 1};
  for (int i = 0; i < kMaxRank - 2; ++i) strides.batch[i] = stride(kMaxRank - 3 - i);
  return strides;
}

}  // namespace

bool has_computed_terms(const Graph& graph, const Node& node) {
  return !graph.input_of(node, 1).constant ||
         (node.has_input(2) && !graph.input_of(node, 2).constant);
}

Status accepts_computed_terms(const Graph& graph, const Node& node) {
  if (!has_computed_terms(graph, node)) return {};
  const DataType type = graph.input_of(node, 0).type;
  const DataType weights = graph.input_of(node, 1).type;
  TWITE_REFUSE_UNLESS(weights == type, "no kernel for ", type, " with ", weights,
                      " weights, unless those and the bias are constant");
  TWITE_REFUSE_UNLESS(
      node.attributes_as<FullyConnectedAttributes>().weights_format == WeightsFormat::kDefault,
      "its weights are shuffled");
  TWITE_REFUSE_UNLESS(
      !node.has_input(2) || (type == DataType::kFloat32 && graph.input_of(node, 2).type == type),
      "with computed weights or a computed bias, only a bias of float32 is taken");
  TWITE_TRY(accepts_same_real_type(graph, node));
  return type == DataType::kFloat32 ? Status() : require_one_scale(graph.input_of(node, 1));
}

bool has_column_scales(const Graph& graph, const Node& node) {
  const TensorDecl& right = graph.input_of(node, 1);
  const int column_axis = right.shape.rank() - (product_attributes(node).transpose_right ? 2 : 1);
  return !right.quantization.has_blocks() &&
         (right.quantization.scales.size() == 1 || right.quantization.axis == column_axis);
}

Status require_matrices(const Node& node, std::span<const Value> values) {
  const Shape& rows = values[node.inputs[0]].shape;
  TWITE_REFUSE_UNLESS(node.code != OpCode::kFullyConnected ||
                          (rows.rank() >= 2 && rows.last() == values[node.inputs[1]].shape.last()),
                      "its input is not a matrix with the rows that its weights have");
  return {};
}

int64_t Strides::offset_of(const Shape& batches, int64_t number) const {
  int64_t offset = 0;
  if (batches.rank() == 1) return number * batch[0];
  for (int axis = batches.rank() - 1, i = 0; number > 0; number /= batches[axis--], ++i) {
    offset += number % batches[axis] * batch[i];
  }
  return offset;
}

ProductShape::ProductShape(std::span<const Value> values, const Step& step,
                           const BatchMatMulAttributes& attributes)
    : left(broadcast_strides(values[step.inputs[0]].shape)),
      right(broadcast_strides(values[step.inputs[1]].shape)) {
  const Shape& first = values[step.inputs[0]].shape;
  const Shape& output = values[step.outputs[0]].shape;
  batches = batch_axes(output);
  rows = output[output.rank() - 2];
  columns = output.last();
  depth = first[first.rank() - (attributes.transpose_left ? 2 : 1)];
  if (attributes.transpose_left) std::swap(left.row, left.column);
  if (attributes.transpose_right) std::swap(right.row, right.column);
}

Result<ProductPlan> ProductPlan::start(Isa isa, int64_t depth, int64_t columns) {
  TWITE_REFUSE_UNLESS(depth > 0 && columns > 0 && depth * columns < (1 << 30),
                      "its right-hand matrices are empty, or past 2^30 elements");
  Buffer zeros;
  TWITE_TRY(zeros.reserve(bytes_of_floats(kMostLanes + columns)));
  const MatrixShape shape = {static_cast<int32_t>(columns), static_cast<int32_t>(depth)};
  return ProductPlan{TWITE_KERNEL(isa, multiply_floats),
                     MatrixLayout(isa, MatrixKind::kFloats, shape), std::move(zeros)};
}

size_t ProductPlan::scratch_bytes() const {
  const size_t turned_bytes = left.column != 1 ? sizeof(float) * kRowBlock * layout.run_length : 0;
  return round_up(layout.bytes + turned_bytes, Buffer::kAlignment);
}

void ProductPlan::pack(const float* matrix, std::byte* scratch) const {
  if (layout.group_channels < layout.lanes) std::memset(scratch, 0, layout.bytes);
  pack_strided_floats(layout, matrix, right.row, right.column, scratch);
}

FloatRows ProductPlan::read_rows(const float* operand, int64_t batch, int64_t first, int64_t count,
                                 std::byte* scratch) const {
  constexpr int64_t kBytes = sizeof(float);
  const float* const start = operand + left.offset_of(batches, batch) + first * left.row;
  if (left.column == 1) return {start, left.row, count};
  std::byte* const turned = scratch + layout.bytes;
  transpose({turned, layout.run_length * kBytes},
            {reinterpret_cast<const std::byte*>(start), left.column * kBytes}, layout.run_length,
            count, kBytes);
  return {reinterpret_cast<const float*>(turned), layout.run_length, count};
}

void ProductPlan::multiply(const FloatRows& block, float* output, int64_t output_stride,
                           const std::byte* scratch) const {
  MatrixJob job = layout.job(scratch, zeros.as<float>());
  if (unpacked != nullptr) job.run_length = layout.run_length;
  const auto multiply_block = [&](const MatrixJob& own) {
    if (unpacked != nullptr) return unpacked(own);
    if (layout.run_length <= kDeepestFloatSum) return kernel(own);
    multiply_in_pieces(kernel, layout, own, zeros.as<float>());
  };
  multiply_rows(multiply_block, job, block, {.output = output, .channels = output_stride});
}

BatchProduct::BatchProduct(Builder& builder, Step& step, const Node& node)
    // A FULLY_CONNECTED may take all its input's matrices as one, which no stride could follow.
    : left(node.code == OpCode::kFullyConnected ? Side{node.inputs[0], node.inputs[0]}
                                                : take_operand(builder, step, node.inputs[0])),
      right(take_operand(builder, step, node.inputs[1])),
      result{node.outputs[0], node.outputs[0]},
      isa_(builder.isa),
      node_(node) {
  builder.take(step, node);
  if (const Node* next = builder.only_reader(result.seen); keeps_runs(builder.graph, next, 1)) {
    builder.take(step, *next);
    result = {result.seen, next->outputs[0], next->inputs[1]};
  }
}

Result<ProductPlan> BatchProduct::plan(std::span<const Value> values) const {
  TWITE_TRY(require_matrices(node_, values));
  const BatchMatMulAttributes& attributes = product_attributes(node_);
  const Shape& rows = values[left.seen].shape;
  const Shape& output = values[result.seen].shape;
  const int32_t depth = rows[rows.rank() - (attributes.transpose_left ? 2 : 1)];
  TWITE_ASSIGN(ProductPlan plan, ProductPlan::start(isa_, depth, output.last()));
  plan.rows = output[output.rank() - 2];
  plan.batches = batch_axes(output);
  plan.left = strides_of(left, values, false, attributes.transpose_left);
  plan.right = strides_of(right, values, false, attributes.transpose_right);
  plan.result = strides_of(result, values, true, false);
  // So few rows would not repay turning a matrix.
  if (plan.rows <= 2 && plan.left.column == 1 && plan.right.row == 1 && plan.right.column == depth)
    plan.unpacked = TWITE_KERNEL(isa_, multiply_unpacked);
  return plan;
}

}  // namespace twite::internal::cpu
