// Winograd's method for an 8-bit or dynamic-range CONV_2D, in int16, on x86.
#include <algorithm>
#include <cstdlib>

#include "backends/cpu/conv/kernels/byte_winograd.h"
#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/conv/winograd.h"
#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/matmul/kernels/dot/rounding.h"
#include "backends/cpu/matmul/kernels/dot/short_matrix.h"
#include "graph/constants.h"

namespace twite::internal::cpu {
namespace {

// Small tiles make weights 3.6 times the file's, twice what floats grow, so more must share each.
// On 7x7 images they would cost a start as much as they save a run.
constexpr int kLeastSmallTiles = 36;
constexpr int kLeastLargeTiles = 24;

constexpr int kLargestInput = 128;
constexpr int kLargestWeight = 255;

bool is_hybrid(const Graph& graph, const Node& node) {
  return graph.input_of(node, 0).type == DataType::kFloat32;
}

// Panels of bytes, with their elements in the order that panels of int16 want.
MatrixLayout layout_in_pairs(Isa isa, const MatrixShape& shape) {
  MatrixLayout layout(least_isa_for(Needs::kVectors, isa), MatrixKind::kBytes, shape);
  layout.steps *= layout.depth / 2;
  layout.depth = 2;
  return layout;
}

MatrixLayout layout_of_shorts(Isa isa, const MatrixShape& shape) {
  MatrixLayout layout = layout_in_pairs(isa, shape);
  layout.element_bytes = sizeof(int16_t);
  layout.bytes *= sizeof(int16_t);
  for (Panel& panel : layout.panels) panel.offset *= sizeof(int16_t);
  return layout;
}

#if defined(__x86_64__)

// Of one output channel's weights, less their zero point.
struct Totals {
  int32_t sum = 0;
  int32_t magnitude = 0;
};

std::vector<Totals> total_each_channel(const Value& weights) {
  const int flip = weights.type() == DataType::kInt8 ? 128 : 0;
  const int zero = weights.quantization().zero_point() + flip;
  const int64_t depth = weights.shape.count(1, 4);
  std::vector<Totals> channels(weights.shape[0]);
  const uint8_t* bytes = data_of<uint8_t>(weights);
  for (Totals& channel : channels) {
    Totals totals;
    const auto add = [&](int64_t i) {
      const auto weight = static_cast<uint8_t>(bytes[i] ^ flip);
      totals.sum += weight;
      totals.magnitude += std::abs(weight - static_cast<uint8_t>(zero));
    };
    // The compiler vectorizes a loop of a fixed length.
    constexpr int kBlock = 64;
    int64_t done = 0;
    for (; done + kBlock <= depth; done += kBlock) {
      for (int i = 0; i < kBlock; ++i) add(done + i);
    }
    for (; done < depth; ++done) add(done);
    channel = {static_cast<int32_t>(totals.sum - depth * zero), totals.magnitude};
    bytes += depth;
  }
  return channels;
}

Status set_byte_terms(WinogradFilter& filter, const Graph& graph, const Node& node,
                      std::span<const Totals> totals) {
  TWITE_ASSIGN(const ByteSums sums, read_byte_sums(graph, node));
  const TensorDecl& input = graph.input_of(node, 0);
  const int32_t zero = input.quantization.zero_point();
  filter.flip = input.type == DataType::kUint8 ? 128 : 0;
  std::fill_n(filter.padding.as<uint8_t>(), filter.layout.run_length, zero);
  for (size_t i = 0; i < totals.size(); ++i) {
    filter.bias.as<int32_t>()[i] =
        static_cast<int32_t>(sums.bias[i] - int64_t{totals[i].sum} * (zero - filter.flip));
  }
  return {};
}

Status set_hybrid_terms(WinogradFilter& filter, const Graph& graph, const Node& node,
                        std::span<const Totals> totals) {
  TWITE_ASSIGN(const std::vector<float> bias, read_bias<float>(graph, node, std::ssize(totals)));
  filter.flip = 128;
  for (int64_t i = 0; i < std::ssize(totals); ++i) {
    filter.bias.as<float>()[i] = bias[i];
    filter.hybrid.scales.push_back(graph.input_of(node, 1).quantization.scale(i));
    filter.hybrid.sums.push_back(totals[i].sum);
  }
  return {};
}

template <Isa I, int Side>
StepResult build_bytes_on(Builder& builder, const Node& node) {
  constexpr Isa kVectors = least_isa_for(Needs::kVectors, I);
  TWITE_ASSIGN(const Value weights, decode_constant(builder.graph.input_of(node, 1)));
  const std::vector<Totals> totals = total_each_channel(weights);
  const auto could_overflow = [](const Totals& channel) {
    return int64_t{channel.magnitude} * kLargestInput >= winograd_sum_limit(Side);
  };
  if (std::any_of(totals.begin(), totals.end(), could_overflow)) return nullptr;
  const int32_t outputs = weights.shape[0];
  const int32_t inputs = weights.shape[3];
  WinogradFilter filter = {Side, layout_of_shorts(I, {outputs, inputs}),
                           transform_byte_input<kVectors, Side>, multiply_short_matrices<I>,
                           transform_byte_output<kVectors, Side>};
  TWITE_TRY(filter.allocate(builder, node));
  if (is_hybrid(builder.graph, node)) {
    filter.transform_output = transform_hybrid_output<kVectors, Side>;
    filter.hybrid = {I, quantize_rows<I>};
    TWITE_TRY(set_hybrid_terms(filter, builder.graph, node, totals));
  } else {
    TWITE_TRY(set_byte_terms(filter, builder.graph, node, totals));
  }
  const int to_signed = weights.type() == DataType::kUint8 ? 128 : 0;
  const auto weight_zero = static_cast<int16_t>(weights.quantization().zero_point() - to_signed);
  TWITE_TRY(filter.fill(layout_in_pairs(I, {outputs, inputs, 9}), weights,
                        [&](Planes target, const Buffer& taps, int64_t count) {
                          transform_byte_weights<kVectors, Side>(target, taps.as<int8_t>(), count,
                                                                 weight_zero);
                        }));
  return build_winograd(builder, node, std::move(filter));
}

template <int Side>
StepResult build_bytes_with_side(Builder& builder, const Node& node) {
  if constexpr (Side == 4) {
    if (builder.isa == Isa::kAvx512) return build_bytes_on<Isa::kAvx512, Side>(builder, node);
    if (builder.isa == Isa::kAvxVnni) return build_bytes_on<Isa::kAvxVnni, Side>(builder, node);
  }
  return build_bytes_on<Isa::kAvx2, Side>(builder, node);
}

#else

template <int Side>
StepResult build_bytes_with_side(Builder& /*builder*/, const Node& /*node*/) {
  return nullptr;
}

#endif

template <int Side>
double byte_cost_of(const Problem& problem) {
  const auto& [graph, node, target] = problem;
  const Shape& filter = graph.input_of(node, 1).shape;
  const int64_t inputs = filter[3];
  const int64_t tiles = count_winograd_tiles(graph, node, Side);
  const IsaTraits traits = traits_of(target.isa);
  const bool has_kernels =
      kIsOnX86 && (Side == 4 ? target.isa != Isa::kPortable : target.isa == Isa::kAvx2);
  // Beside VNNI's bytes, a thin layer's transforms cost more than they save.
  const bool is_thin = traits.dot_depth > 2 && inputs * filter[0] < 8 * traits.lanes * traits.lanes;
  const bool suits = has_kernels && !is_thin && filter[0] >= traits.lanes &&
                     inputs >= 2 * traits.lanes && inputs % traits.matrix_depth == 0 &&
                     9 * inputs * kLargestInput * kLargestWeight < winograd_sum_limit(2) &&
                     tiles >= (Side == 2 ? kLeastSmallTiles : kLeastLargeTiles) &&
                     graph.input_of(node, 1).is_plain_constant() &&
                     (is_hybrid(graph, node) || byte_sums_fit(graph, node));
  return suits ? winograd_cost(layout_of_shorts(target.isa, {filter[0], filter[3]}), Side,
                               tiles * graph.output_of(node).shape[0])
               : kUnsuited;
}

template <int Side, bool IsHybrid>
constexpr KernelVariant byte_variant_for(const char* layout) {
  return {.name = IsHybrid ? "hybrid winograd" : "integer winograd",
          .code = OpCode::kConv2D,
          .types = IsHybrid ? DataType::kFloat32 : kByteTypes,
          .accepts = IsHybrid ? accepts_hybrid : accepts_layer,
          .build = build_bytes_with_side<Side>,
          .weight_layout = layout,
          .cost = byte_cost_of<Side>,
          .needs = {CpuFeature::kAvx2},
          .fuses_first = true,
          .may_decline = true};
}

constexpr KernelVariant kByteWinogradTable[] = {byte_variant_for<4, false>(layouts::kPlanesFor4x4),
                                                byte_variant_for<2, false>(layouts::kPlanesFor2x2),
                                                byte_variant_for<4, true>(layouts::kPlanesFor4x4),
                                                byte_variant_for<2, true>(layouts::kPlanesFor2x2)};

}  // namespace

extern const VariantFamily kByteWinogradVariants = selected<kByteWinogradTable>();

}  // namespace twite::internal::cpu
