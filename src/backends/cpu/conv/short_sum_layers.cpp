// The rows for layers of bytes that AVX2 multiplies in 16-bit sums: see
// matmul/kernels/short_sums.h.
#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/matmul/kernels/short_sums.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/matmul/matrix_cost.h"
#include "base/integers.h"

namespace twite::internal::cpu {

#if defined(__x86_64__)

namespace {

template <bool Centred>
constexpr MatrixEngine kShortSumEngine = {
    .suffix = ", 16-bit sums",
    .panels = Centred ? "unsigned panels of groups" : "panels of groups",
    .channel_bytes = [](const MatrixLayout& /*layout*/,
                        size_t plain) { return round_up(plain, kGroupDepth); },
    .has_short_sums = true,
    .is_centred = Centred,
    .tile_rows = kGroupRows,
    .surveys_rows = true,
    .scratch_bytes =
        [](const MatrixLayout& layout, int64_t /*band_rows*/) {
          return kRowBlock / kGroupRows * graded_tile_bytes(layout.window_bytes());
        }};

// Grading a row takes as long as it saves on some dozens of channels, and each row and each tile
// has work of its own. A hybrid layer's rows each fill their range, so short ones grade badly. It
// does not go by the count of rows, so that all signatures find the same panels.
bool repays_grading(const MatrixShape& shape, bool is_hybrid) {
  const int64_t channels = shape.group_channels - (is_hybrid ? 48 : 32);
  const int64_t terms = shape.weights_in_channel() - (is_hybrid ? 80 : 8);
  return channels > 0 && channels * terms >= (is_hybrid ? 3072 : 1792);
}

template <MatrixKind Kind>
double short_sum_cost(const Problem& problem) {
  constexpr int64_t kMostTerms = 1 << 14;  // Scratch is 162 bytes for each.
  constexpr double kShareOfWords = 0.75;
  const auto& [graph, node, target] = problem;
  const MatrixShape shape = matrix_shape_of(graph, node);
  const TensorDecl& weights = graph.input_of(node, 1);
  const bool suits =
      target.isa == Isa::kAvx2 && shape.groups == 1 &&
      repays_grading(shape, Kind == MatrixKind::kHybrid) &&
      shape.weights_in_channel() <= kMostTerms &&
      shape.run_length % (shape.run_count == 1 ? kGroupDepth / 2 : kGroupDepth) == 0 &&
      weights.constant->stored_type == weights.type &&
      (Kind == MatrixKind::kHybrid || byte_sums_fit(graph, node));
  return suits ? kShareOfWords * cost_as(Kind, shape, problem) : kUnsuited;
}

template <bool Centred, Packer* Pack, MatrixKernel Multiply>
StepResult build_short_sums(Builder& builder, const Node& node) {
  return build_step_for(kShortSumEngine<Centred>, builder, node, pack_for_kernel<Pack, Multiply>);
}

template <bool Centred, bool IsSigned>
constexpr auto kBuildBytes =
    build_short_sums<Centred, pack_bytes,
                     multiply_bytes_in_short_sums<Isa::kAvx2, Centred, IsSigned>>;

StepResult build_bytes_in_short_sums(Builder& builder, const Node& node) {
  const TensorDecl& input = builder.graph.input_of(node, 0);
  const bool is_signed = input.type == DataType::kInt8;
  const bool is_centred = input.quantization.zero_point() + (is_signed ? 128 : 0) >= centre_for(0);
  if (is_signed)
    return (is_centred ? kBuildBytes<true, true> : kBuildBytes<false, true>)(builder, node);
  return (is_centred ? kBuildBytes<true, false> : kBuildBytes<false, false>)(builder, node);
}

template <bool Centred>
constexpr auto kBuildHybrid =
    build_short_sums<Centred, pack_hybrid, multiply_hybrid_in_short_sums<Isa::kAvx2, Centred>>;

StepResult build_hybrid_in_short_sums(Builder& builder, const Node& node) {
  // These are never far below zero.
  const bool is_centred = !input_comes_from(
      builder.graph, node, {OpCode::kRelu, OpCode::kRelu6, OpCode::kGelu, OpCode::kHardSwish});
  return (is_centred ? kBuildHybrid<true> : kBuildHybrid<false>)(builder, node);
}

constexpr KernelVariant kShortSumBytes = {.name = "bytes in 16-bit sums",
                                          .types = kByteTypes,
                                          .accepts = accepts_matrix,
                                          .build = build_bytes_in_short_sums,
                                          .weight_layout = layouts::kPanels,
                                          .cost = short_sum_cost<MatrixKind::kBytes>,
                                          .needs = {CpuFeature::kAvx2},
                                          .fuses_first = true};
constexpr KernelVariant kShortSumHybrid = {.name = "hybrid in 16-bit sums",
                                           .types = DataType::kFloat32,
                                           .accepts = accepts_hybrid,
                                           .build = build_hybrid_in_short_sums,
                                           .weight_layout = layouts::kPanels,
                                           .cost = short_sum_cost<MatrixKind::kHybrid>,
                                           .needs = {CpuFeature::kAvx2},
                                           .fuses_first = true};
constexpr KernelVariant kShortSumTable[] = {
    kShortSumBytes.on(OpCode::kConv2D), kShortSumBytes.on(OpCode::kFullyConnected),
    kShortSumHybrid.on(OpCode::kConv2D), kShortSumHybrid.on(OpCode::kFullyConnected)};

}  // namespace

extern const VariantFamily kShortSumVariants = selected<kShortSumTable>();

#else

extern const VariantFamily kShortSumVariants = {};

#endif

}  // namespace twite::internal::cpu
