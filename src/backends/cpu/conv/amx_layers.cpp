// The rows for layers that are one matrix product on AMX.
#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/matmul/kernels/dot/amx_matrix.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/matmul/matrix_cost.h"
#include "base/integers.h"

namespace twite::internal::cpu {

#if defined(__x86_64__)

namespace {

constexpr MatrixEngine kAmxEngine = {
    .suffix = ", AMX",
    .panels = "panels of whole tiles",
    .channel_bytes = [](const MatrixLayout& /*layout*/,
                        size_t plain) { return round_up(plain, kAmxRowBytes); },
    .tile_rows = kAmxRows,
    .is_unit = true,
    .scratch_bytes =
        [](const MatrixLayout& layout, int64_t /*band_rows*/) {
          return kRowBlock * amx_window_stride(layout.window_bytes());
        }};

// A shorter sum takes vectors no longer than it takes to bring a tile's results to them.
constexpr int64_t kShortestAmxSum = 64;

// It does not go by the rows, so that a resize or another signature finds the same panels.
template <MatrixKind Kind>
double amx_cost(const Problem& problem) {
  const auto& [graph, node, target] = problem;
  const MatrixShape shape = matrix_shape_of(graph, node);
  const TensorDecl& weights = graph.input_of(node, 1);
  const int64_t terms = shape.weights_in_channel();
  const bool suits = target.isa == Isa::kAvx512 && shape.groups == 1 &&
                     shape.group_channels >= kMostLanes && terms >= kShortestAmxSum &&
                     (Kind == MatrixKind::kBfloats
                          ? target.precision == Precision::kBfloat16 && shape.run_length % 2 == 0 &&
                                terms <= kDeepestFloatSum
                          : weights.constant->stored_type == weights.type &&
                                (Kind == MatrixKind::kHybrid ? terms <= kDeepestHybridSum
                                                             : byte_sums_fit(graph, node)));
  return suits ? cost_on_unit(Kind, shape, problem) : kUnsuited;
}

template <Packer* Pack, MatrixKernel Multiply>
StepResult build_on_amx(Builder& builder, const Node& node) {
  if (!may_use_amx()) return nullptr;
  return build_step_for(kAmxEngine, builder, node, pack_for_kernel<Pack, Multiply>);
}

template <MatrixKind Kind, Packer* Pack, MatrixKernel Multiply>
constexpr KernelVariant amx_row(const char* name) {
  return {.name = name,
          .types = Kind == MatrixKind::kBytes ? kByteTypes : DataType::kFloat32,
          .accepts = Kind == MatrixKind::kHybrid ? accepts_hybrid : accepts_matrix,
          .build = build_on_amx<Pack, Multiply>,
          .weight_layout = layouts::kPanels,
          .cost = amx_cost<Kind>,
          .needs = {CpuFeature::kAmx},
          .fuses_first = true,
          .may_decline = true};
}

constexpr KernelVariant kAmxBytes =
    amx_row<MatrixKind::kBytes, pack_bytes, multiply_bytes_on_amx<Isa::kAvx512>>("AMX bytes");
constexpr KernelVariant kAmxHybrid =
    amx_row<MatrixKind::kHybrid, pack_hybrid, multiply_hybrid_on_amx<Isa::kAvx512>>("AMX hybrid");
constexpr KernelVariant kAmxBfloats =
    amx_row<MatrixKind::kBfloats, pack_bfloats, multiply_bfloats_on_amx<Isa::kAvx512>>(
        "AMX bfloat16");
constexpr KernelVariant kAmxTable[] = {
    kAmxBytes.on(OpCode::kConv2D),   kAmxBytes.on(OpCode::kFullyConnected),
    kAmxHybrid.on(OpCode::kConv2D),  kAmxHybrid.on(OpCode::kFullyConnected),
    kAmxBfloats.on(OpCode::kConv2D), kAmxBfloats.on(OpCode::kFullyConnected)};

}  // namespace

extern const VariantFamily kAmxVariants = selected<kAmxTable>();

#else

extern const VariantFamily kAmxVariants = {};

#endif

}  // namespace twite::internal::cpu
