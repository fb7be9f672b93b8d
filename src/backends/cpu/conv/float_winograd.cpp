#include <algorithm>

#include "backends/cpu/conv/winograd.h"
#include "graph/constants.h"

namespace twite::internal::cpu {
namespace {

template <int Side>
Status accepts_winograd(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_layer(graph, node));
  TWITE_REFUSE_UNLESS(graph.input_of(node, 1).shape[0] >= kMostLanes &&
                          count_winograd_tiles(graph, node, Side) >= 16,
                      "Winograd's method would not pay");
  return {};
}

template <int Side>
double cost_of(const Problem& problem) {
  const Shape& filter = problem.graph.input_of(problem.node, 1).shape;
  return winograd_cost(
      MatrixLayout(problem.target.isa, MatrixKind::kFloats, {filter[0], filter[3]}), Side,
      count_winograd_tiles(problem.graph, problem.node, Side) *
          problem.graph.output_of(problem.node).shape[0]);
}

// What each input channel counts for in the outputs, from 2^24 for the foremost down to 1. False
// if an output could tell the method from direct sums even on an even tile: one that ignores much
// of its window, as a mask does, or whose direct sums would be exact.
bool find_influences(Isa isa, const Value& weights, std::span<float> shares) {
  constexpr float kLargestMagnitude = 0x1p30F;
  const auto survey = TWITE_KERNEL(isa, survey_channel);
  const int64_t inputs = weights.shape[3];
  int64_t fewest_felt = 9 * inputs;
  map_pages(weights.elements<std::byte>());
  for (int64_t first = 0; first < weights.count(); first += 9 * inputs) {
    const ChannelSurvey channel = survey(data_of<float>(weights) + first, inputs, shares.data());
    if (channel.magnitude == 0) continue;
    if (channel.is_round || !(channel.magnitude <= kLargestMagnitude)) return false;
    fewest_felt = std::min<int64_t>(fewest_felt, channel.felt);
  }
  // An input that every output ignores has its zeros, and is no mask.
  const float foremost = *std::max_element(shares.begin(), shares.end());
  int64_t used_inputs = 0;
  for (float& share : shares) {
    used_inputs += share > foremost * 0x1p-10F ? 1 : 0;
    share = share > foremost * 0x1p-24F ? share / foremost * 0x1p24F : 1;
  }
  return 4 * fewest_felt >= 3 * (9 * used_inputs);
}

// Null for a filter that the method does not suit.
Result<const float*> take_influences(const Builder& builder, const TensorDecl& filter) {
  const size_t count = filter.shape[3] + kMostLanes;
  TWITE_ASSIGN(const Weights found,
               builder.store.take({filter, "influences", {static_cast<int>(builder.isa)}},
                                  bytes_of_floats(count)));
  if (found.is_blank) {
    TWITE_ASSIGN(const Value weights, decode_constant(filter));
    if (!find_influences(builder.isa, weights, {found.as<float>(), count})) *found.as<float>() = 0;
  }
  return *found.as<float>() != 0 ? found.as<float>() : nullptr;
}

template <int Side>
[[gnu::cold]] StepResult build_with_side(Builder& builder, const Node& node) {
  const Isa isa = builder.isa;
  const TensorDecl& stored = builder.graph.input_of(node, 1);
  TWITE_ASSIGN(const float* const influences, take_influences(builder, stored));
  if (influences == nullptr) return nullptr;
  TWITE_ASSIGN(const Weights elements, builder.store.decode(stored));
  const Value weights = {&stored, stored.shape, elements.data,
                         static_cast<size_t>(bytes_of_floats(stored.shape.count()))};
  const int32_t outputs = weights.shape[0];
  const int32_t inputs = weights.shape[3];
  WinogradFilter filter = {Side, MatrixLayout(isa, MatrixKind::kFloats, {outputs, inputs}),
                           TWITE_KERNEL(isa, transform_input, Side),
                           TWITE_KERNEL(isa, multiply_floats),
                           TWITE_KERNEL(isa, transform_output, Side)};
  TWITE_TRY(filter.allocate(builder, node));
  TWITE_ASSIGN(const std::vector<float> bias, read_bias<float>(builder.graph, node, outputs));
  std::copy_n(bias.begin(), outputs, filter.bias.as<float>());
  const auto transform = TWITE_KERNEL(isa, transform_weights, Side);
  TWITE_TRY(filter.fill(MatrixLayout(isa, MatrixKind::kFloats, {outputs, inputs, 9}), weights,
                        [&](Planes target, const Buffer& taps, int64_t count) {
                          transform(target, taps.as<float>(), count);
                        }));
  filter.direct = {influences, elements.data, TWITE_KERNEL(isa, gather_tile, Side),
                   TWITE_KERNEL(isa, multiply_unpacked), TWITE_KERNEL(isa, finish_tile, Side)};
  return build_winograd(builder, node, std::move(filter));
}

template <int Side>
constexpr KernelVariant variant_for(const char* layout) {
  return {.name = "winograd",
          .code = OpCode::kConv2D,
          .types = DataType::kFloat32,
          .accepts = accepts_winograd<Side>,
          .build = build_with_side<Side>,
          .weight_layout = layout,
          .cost = cost_of<Side>,
          .fuses_first = true,
          .may_decline = true};
}

constexpr KernelVariant kWinogradTable[] = {variant_for<4>(layouts::kPlanesFor4x4),
                                            variant_for<2>(layouts::kPlanesFor2x2)};

}  // namespace

extern const VariantFamily kWinogradVariants = selected<kWinogradTable>();

}  // namespace twite::internal::cpu
