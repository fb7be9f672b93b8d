// The rows for layers that are one matrix product on Arm's SME.
#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/matmul/kernels/dot/sme_matrix.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/matmul/matrix_cost.h"

namespace twite::internal::cpu {

#if defined(__aarch64__)

namespace {

constexpr MatrixEngine kSmeEngine = {
    .suffix = ", SME",
    .tile_rows = 16,
    .is_unit = true,
    .scratch_bytes = [](const MatrixLayout& layout, int64_t /*band_rows*/) {
      return kSmeSumBytes + kRowBlock * layout.window_bytes();
    }};

// Operands and sums pass between the core and the unit through L2, so only a layer that does much
// with each gains. A hybrid layer does not go by its rows, so that all signatures share its panels.
template <MatrixKind Kind>
double sme_cost(const Problem& problem) {
  constexpr int64_t kFewestSteps = 64;
  constexpr int64_t kFewestChannels = 64;
  const auto& [graph, node, target] = problem;
  const MatrixShape shape = matrix_shape_of(graph, node);
  const TensorDecl& weights = graph.input_of(node, 1);
  const int64_t terms = shape.weights_in_channel();
  const double rows = count_rows(problem, shape.channels());
  const bool suits = target.isa >= Isa::kNeonDot && shape.groups == 1 &&
                     shape.group_channels >= kFewestChannels &&
                     weights.constant->stored_type == weights.type &&
                     (Kind == MatrixKind::kHybrid
                          ? terms >= 4 * kFewestSteps && terms <= kDeepestHybridSum
                          : terms >= kFewestSteps && terms <= kDeepestFloatSum && rows >= 16);
  return suits ? cost_on_unit(Kind, shape, problem) : kUnsuited;
}

template <Packer* Pack, MatrixKernel Multiply>
StepResult build_on_sme(Builder& builder, const Node& node) {
  builder.isa = Isa::kNeonDot;
  return build_step_for(kSmeEngine, builder, node, pack_for_kernel<Pack, Multiply>);
}

constexpr KernelVariant kSmeFloats = {
    .name = "SME floats",
    .types = DataType::kFloat32,
    .accepts = accepts_matrix,
    .build = build_on_sme<pack_floats, multiply_floats_on_sme<Isa::kNeonDot>>,
    .weight_layout = layouts::kPanels,
    .cost = sme_cost<MatrixKind::kFloats>,
    .needs = {CpuFeature::kSme},
    .fuses_first = true};
constexpr KernelVariant kSmeHybrid = {
    .name = "SME hybrid",
    .types = DataType::kFloat32,
    .accepts = accepts_hybrid,
    .build = build_on_sme<pack_hybrid, multiply_hybrid_on_sme<Isa::kNeonDot>>,
    .weight_layout = layouts::kPanels,
    .cost = sme_cost<MatrixKind::kHybrid>,
    .needs = {CpuFeature::kSme},
    .fuses_first = true};
constexpr KernelVariant kSmeTable[] = {
    kSmeFloats.on(OpCode::kConv2D), kSmeFloats.on(OpCode::kFullyConnected),
    kSmeHybrid.on(OpCode::kConv2D), kSmeHybrid.on(OpCode::kFullyConnected)};

}  // namespace

extern const VariantFamily kSmeVariants = selected<kSmeTable>();

#else

extern const VariantFamily kSmeVariants = {};

#endif

}  // namespace twite::internal::cpu
