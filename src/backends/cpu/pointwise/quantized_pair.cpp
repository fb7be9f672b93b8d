#include "backends/cpu/pointwise/quantized_pair.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/pointwise/kernels/byte_pairs.h"
#include "backends/cpu/pointwise/kernels/int16.h"
#include "backends/cpu/pointwise/row_walk.h"

namespace twite::internal::cpu {
namespace {

// Calls combine(output, a, b, count) on strips of elements of type T.
template <class T, class Combine>
TaskResult plan_strips(const PlanContext& context, Isa isa, const Node& node, TensorId output,
                       const Combine& combine) {
  constexpr int64_t kUnit = Buffer::kAlignment;
  constexpr int64_t kStripBytes = kStripRoom * sizeof(T);
  const Shape& shape = context.values[output].shape;
  const int64_t count = shape.count();
  const std::array operands = {
      Operand(isa, context.values[node.inputs[0]].shape, shape, sizeof(T)),
      Operand(isa, context.values[node.inputs[1]].shape, shape, sizeof(T))};
  // Each has room for a strip, and then for what it prepares.
  const int64_t room =
      kStripBytes + std::max(operands[0].prepared_bytes(), operands[1].prepared_bytes());
  const Workload load = {divide_up(count, kUnit), static_cast<double>(count) / 3,
                         static_cast<size_t>(round_up(2 * room, kUnit))};
  return make_task(context, load, [=, &node](std::span<Value> values, const Share& share) {
    const int64_t end = std::min(share.end * kUnit, count);
    const int64_t longest = operands[0].is_broadcast() || operands[1].is_broadcast() ? kStrip : end;
    for (int64_t first = share.first * kUnit; first < end; first += longest) {
      const int64_t length = std::min(longest, end - first);
      const T* strips[2];
      for (int i = 0; i < 2; ++i) {
        const std::byte* const data = values[node.inputs[i]].data;
        std::byte* const strip = share.scratch + i * room;
        if (first == share.first * kUnit) operands[i].prepare(data, strip + kStripBytes);
        strips[i] = reinterpret_cast<const T*>(
            operands[i].read(data, strip + kStripBytes, first, length, strip));
      }
      combine(data_of<T>(values[output]) + first, strips[0], strips[1], length);
    }
  });
}

// `operation_for(a)` gives the operation for that input first.
template <class Find>
TaskResult plan_bytes(const PlanContext& context, Isa isa, const Node& node, TensorId output,
                      const Find& operation_for) {
  using Operation = decltype(operation_for(output));
  if constexpr (kIsOnX86) {
    for (const TensorId a : node.inputs) {
      const RowWalk walk(context, isa, a, other_input(node, a), output);
      if (!walk.has_long_rows() || !walk.is_uniform(1)) continue;
      return walk.plan(context, 0.25,
                       [operation = operation_for(a),
                        combine = TWITE_KERNEL(isa, combine_with_uniform, Operation)](
                           const RowBlock& block) { combine(block, operation); });
    }
  }
  return plan_strips<uint8_t>(context, isa, node, output,
                              [operation = operation_for(node.inputs[0]),
                               combine = TWITE_KERNEL(isa, combine_bytes, Operation)](
                                  uint8_t* to, const uint8_t* a, const uint8_t* b, int64_t count) {
                                combine({to, a, b, count}, operation);
                              });
}

TaskResult plan_shorts(const PlanContext& context, Isa isa, const Graph& graph, const Node& node,
                       TensorId output, Range range) {
  float factors[2];
  for (int i = 0; i < 2; ++i) {
    const TensorDecl& input = graph.input_of(node, i);
    factors[i] = input.quantization.scale() / graph.output_of(node).quantization.scale();
    // With a larger factor, the rounding of a product would show where the two cancel.
    if (node.code == OpCode::kMul || input.type != DataType::kInt16 ||
        input.quantization.zero_point() != 0 || factors[i] > 64) {
      return std::unique_ptr<Task>();
    }
  }
  const ShortSum sum = {factors[0], node.code == OpCode::kSub ? -factors[1] : factors[1],
                        encoding_of(graph.output_of(node), range)};
  return plan_strips<int16_t>(
      context, isa, node, output,
      [sum, add = TWITE_KERNEL(isa, add_shorts)](int16_t* to, const int16_t* a, const int16_t* b,
                                                 int64_t count) { add(to, a, b, count, sum); });
}

}  // namespace

std::optional<ByteSum> byte_sum_of(const Graph& graph, const Node& node, TensorId a, Range range) {
  const Quantization& first = graph.tensors[a].quantization;
  const Quantization& second = graph.tensors[other_input(node, a)].quantization;
  const TensorDecl& output = graph.output_of(node);
  double a_ratio = double{first.scale()} / output.quantization.scale();
  double b_ratio = double{second.scale()} / output.quantization.scale();

  // Factors of up to 2^21 keep a sum within 32 bits. With under 12 bits of fraction, their
  // rounding would show.
  int shift = 22;
  for (; std::max(a_ratio, b_ratio) * (1 << shift) > 0x1p21; --shift) {
    if (shift == 12) return std::nullopt;
  }
  if (node.code == OpCode::kSub) (a == node.inputs[0] ? b_ratio : a_ratio) *= -1;
  const auto a_factor = static_cast<int32_t>(std::round(a_ratio * (1 << shift)));
  const auto b_factor = static_cast<int32_t>(std::round(b_ratio * (1 << shift)));
  const auto zero = static_cast<int64_t>(decoding_of(output).offset);
  const int64_t bias = ((2 * zero + 1) << (shift - 1)) - int64_t{a_factor} * first.zero_point() -
                       int64_t{b_factor} * second.zero_point();
  return ByteSum{.a_factor = a_factor,
                 .b_factor = b_factor,
                 .bias = static_cast<int32_t>(bias),
                 .shift = shift,
                 .is_signed = output.type == DataType::kInt8,
                 .narrowing = narrowing_of(output, range)};
}

ByteProduct byte_product_of(const Graph& graph, const Node& node, TensorId a, Range range) {
  const Quantization& first = graph.tensors[a].quantization;
  const Quantization& second = graph.tensors[other_input(node, a)].quantization;
  const TensorDecl& output = graph.output_of(node);
  const double scale = double{first.scale()} * second.scale() / output.quantization.scale();
  return {.a_zero = first.zero_point(),
          .b_zero = second.zero_point(),
          .scale = static_cast<float>(std::min(scale, 1024.0)),
          .is_signed = output.type == DataType::kInt8,
          .narrowing = narrowing_of(output, range)};
}

TaskResult plan_quantized_pair(const PlanContext& context, Isa isa, const Graph& graph,
                               const Node& node, TensorId output, Range range) {
  if constexpr (build_has(DataType::kInt16)) {
    if (graph.output_of(node).type == DataType::kInt16)
      return plan_shorts(context, isa, graph, node, output, range);
  }
  constexpr bool kHasProducts = build_runs(OpCode::kMul, kByteTypes);
  if (kHasProducts && node.code == OpCode::kMul)
    return plan_bytes(context, isa, node, output,
                      [&](TensorId a) { return byte_product_of(graph, node, a, range); });
  if (!byte_sum_of(graph, node, node.inputs[0], range)) return std::unique_ptr<Task>();
  return plan_bytes(context, isa, node, output,
                    [&](TensorId a) { return *byte_sum_of(graph, node, a, range); });
}

}  // namespace twite::internal::cpu
