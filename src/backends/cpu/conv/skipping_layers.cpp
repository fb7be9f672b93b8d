// The rows for float layers that skip the zeros of a ReLU: see matmul/kernels/skipping.h.
#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/matmul/kernels/skipping.h"
#include "backends/cpu/matmul/matrix_cost.h"
#include "base/half.h"
#include "base/integers.h"

namespace twite::internal::cpu {
namespace {

void note_non_finite(const PackingJob& job, const Panel& panel) {
  const MatrixLayout& layout = job.layout;
  const std::span packed(job.target + panel.offset,
                         layout.window_bytes() * panel.vectors * layout.lanes);
  job.terms.sums[panel.first_channel] = are_finite(packed, layout.element_bytes) ? 0 : 1;
}

constexpr MatrixEngine kSkippingEngine = {.suffix = ", skipping zeros",
                                          .panels = "checked panels",
                                          .finish_panel = note_non_finite,
                                          .has_notes = true,
                                          .surveys_rows = true};

bool suits_skipping(const Problem& problem, const MatrixShape& shape) {
  constexpr int kShortestRun = 32;
  constexpr int kFewestRows = 12;
  const auto& [graph, node, target] = problem;
  // Marking is repaid by the panels, and is slowest with four lanes.
  const int fewest_channels = traits_of(target.isa).lanes == 8 ? 16 : 64;
  return input_comes_from(graph, node, {OpCode::kRelu, OpCode::kRelu6}) && shape.groups == 1 &&
         shape.group_channels >= fewest_channels && shape.run_length >= kShortestRun &&
         shape.run_count * divide_up<int64_t>(shape.run_length, kStepsInWord) <= kMostStepWords &&
         (count_rows(problem, shape.channels()) >= kFewestRows ||
          graph.input_of(node, 1).constant->is_shared);
}

template <bool HasHalves>
MatrixShape skipping_shape(const Graph& graph, const Node& node) {
  MatrixShape shape = (HasHalves ? compact_shape_of : matrix_shape_of)(graph, node);
  shape.multiplied_by = &kSkippingEngine;
  return shape;
}

template <bool HasHalves>
double skipping_cost(const Problem& problem) {
  constexpr double kShareOfSteps = 0.95;
  const DataType stored = problem.graph.input_of(problem.node, 1).constant->stored_type;
  if (HasHalves && stored != DataType::kFloat16) return kUnsuited;
  const MatrixShape shape = skipping_shape<HasHalves>(problem.graph, problem.node);
  // Weights that the plain kernel would keep narrow stay so.
  if (!suits_skipping(problem, shape) || HasHalves != (compact_float_cost(problem) != kUnsuited))
    return kUnsuited;
  return matrix_cost(MatrixLayout(problem.target.isa, MatrixKind::kFloats, shape),
                     kShareOfSteps * count_rows(problem, shape.channels()));
}

template <bool HasHalves>
Result<PackedMatrix> pack_for_skipping(const Builder& builder, const Node& node,
                                       const MatrixShape& shape, const TensorDecl& weights) {
  TWITE_ASSIGN(PackedMatrix matrix,
               (HasHalves ? pack_compact_floats : pack_floats)(builder, node, shape, weights));
  matrix.multiply = TWITE_KERNEL(matrix.isa, multiply_skipping_zeros, HasHalves);
  return matrix;
}

template <bool HasHalves>
StepResult build_skipping(Builder& builder, const Node& node) {
  return build_matrix_step(builder, node, skipping_shape<HasHalves>(builder.graph, node),
                           pack_for_skipping<HasHalves>);
}

template <bool HasHalves>
constexpr KernelVariant kSkipping = {
    .name = HasHalves ? "compact floats, skipping zeros" : "floats, skipping zeros",
    .types = DataType::kFloat32,
    .accepts = accepts_matrix,
    .build = build_skipping<HasHalves>,
    .weight_layout = HasHalves ? layouts::kCompactPanels : layouts::kPanels,
    .cost = skipping_cost<HasHalves>,
    .fuses_first = true};

constexpr KernelVariant kSkippingTable[] = {
    kSkipping<true>.on(OpCode::kConv2D), kSkipping<true>.on(OpCode::kFullyConnected),
    kSkipping<false>.on(OpCode::kConv2D), kSkipping<false>.on(OpCode::kFullyConnected)};

}  // namespace

extern const VariantFamily kSkippingVariants = selected<kSkippingTable>();

}  // namespace twite::internal::cpu
