#include <algorithm>

#include "backends/cpu/steps/winograd.h"
#include "graph/constants.h"

namespace twite::internal::cpu {
namespace {

// The side of a tile's outputs, or 0 if the plain product is better.
int choose_side(const Graph& graph, const Node& node) {
  return count_winograd_tiles(graph, node, 4) >= 24   ? 4
         : count_winograd_tiles(graph, node, 2) >= 16 ? 2
                                                      : 0;
}

Status accepts_winograd(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_layer(graph, node));
  TWITE_REFUSE_UNLESS(
      graph.input_of(node, 1).shape[0] >= kMostLanes && choose_side(graph, node) > 0,
      "Winograd's method would not pay");
  return {};
}

template <int Side>
StepResult build_with_side(Builder& builder, const Node& node) {
  const Isa isa = builder.isa;
  TWITE_ASSIGN(const Value weights, decode_constant(builder.graph.input_of(node, 1)));
  const int32_t outputs = weights.shape[0];
  const int32_t inputs = weights.shape[3];
  WinogradFilter filter = {Side, MatrixLayout(isa, MatrixKind::kFloats, {outputs, inputs}),
                           TWITE_KERNEL(isa, transform_input, Side),
                           TWITE_KERNEL(isa, multiply_floats),
                           TWITE_KERNEL(isa, transform_output, Side)};
  TWITE_TRY(filter.allocate(builder.store));
  TWITE_ASSIGN(const std::vector<float> bias, read_bias<float>(builder.graph, node, outputs));
  std::copy_n(bias.begin(), outputs, filter.bias.as<float>());
  const auto transform = TWITE_KERNEL(isa, transform_weights, Side);
  TWITE_TRY(filter.fill(MatrixLayout(isa, MatrixKind::kFloats, {outputs, inputs, 9}), weights,
                        [&](Planes target, const Buffer& taps, int64_t count) {
                          transform(target, taps.as<float>(), count);
                        }));
  return build_winograd(builder, node, std::move(filter));
}

StepResult build_float_winograd(Builder& builder, const Node& node) {
  return choose_side(builder.graph, node) == 4 ? build_with_side<4>(builder, node)
                                               : build_with_side<2>(builder, node);
}

constexpr Lowering kLowerings[] = {
    {OpCode::kConv2D, DataType::kFloat32, accepts_winograd, build_float_winograd, true, "winograd"},
};

}  // namespace

extern const LoweringFamily kWinogradLowerings = selected<kLowerings>();

}  // namespace twite::internal::cpu
