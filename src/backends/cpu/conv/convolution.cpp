// The rows for layers that are one matrix product.
#include <algorithm>

#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/likely_shape.h"
#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/matmul/kernels/compact_matrix.h"
#include "backends/cpu/matmul/kernels/dot/deep_sums.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/matmul/matrix_cost.h"
#include "ops/neural/batch_matmul.h"
#include "ops/neural/fully_connected.h"

namespace twite::internal::cpu {
namespace {

// Fewer weights of a float layer stay in the cache even when they are widened, and are quicker so.
constexpr int64_t kFewestCompactWeights = 1 << 14;

Status accepts_filter(const Graph& graph, const Node& node) {
  TWITE_REFUSE_UNLESS(
      node.code != OpCode::kFullyConnected ||
          node.attributes_as<FullyConnectedAttributes>().weights_format == WeightsFormat::kDefault,
      "its weights are shuffled");
  const Filter filter = filter_of(graph, node);
  TWITE_REFUSE_UNLESS(filter.groups > 0 && filter.outputs % filter.groups == 0,
                      "the input's declared channels do not fit the filter");
  return {};
}

// Floats by 8-bit weights.
Status accepts_mixed_types(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_weights(graph, node, DataType::kInt8, DataType::kFloat32));
  TWITE_TRY(accepts_same_type(graph, node));
  return accepts_filter(graph, node);
}

template <Status (*Accepts)(const Graph&, const Node&)>
Status accepts_constant_product(const Graph& graph, const Node& node) {
  const auto& attributes = node.attributes_as<BatchMatMulAttributes>();
  const TensorDecl& right = graph.input_of(node, 1);
  const int rank = right.shape.rank();
  TWITE_REFUSE_UNLESS(!attributes.transpose_left && rank >= 2 &&
                          right.shape.count(0, rank - 2) == 1 &&
                          (right.quantization.scales.size() <= 1 ||
                           right.quantization.axis == rank - (attributes.transpose_right ? 2 : 1)),
                      "it is not rows times one matrix, with a scale for each column");
  return Accepts(graph, node);
}

template <MatrixKind Kind>
double plain_cost(const Problem& problem) {
  return cost_as(Kind, matrix_shape_of(problem.graph, problem.node), problem);
}

bool has_deep_float_sums(const Problem& problem) {
  return matrix_shape_of(problem.graph, problem.node).weights_in_channel() > kDeepestFloatSum;
}

// A layer that uses each weight once waits for memory, so packing would gain it nothing, unless the
// panels are there for another node anyway. Sums that go along the runs need those to be long.
double unpacked_cost(const Problem& problem) {
  constexpr int kShortestRun = 128;
  const auto& [graph, node, target] = problem;
  const Filter filter = filter_of(graph, node);
  const TensorDecl& weights = graph.input_of(node, 1);
  const Shape& signature = graph.output_of(node).shape_signature;
  bool suits = graph.output_of(node).shape.count() == filter.outputs &&
               weights.is_plain_constant() && !weights.constant->is_shared && filter.groups == 1 &&
               (filter.outputs >= 4 * kMostLanes || has_deep_float_sums(problem)) &&
               filter.inputs >= kShortestRun;
  for (int axis = 1; axis < signature.rank(); ++axis) suits &= signature[axis] > 0;
  return suits ? plain_cost<MatrixKind::kFloats>(problem) : kUnsuited;
}

double bfloat_cost(const Problem& problem) {
  const MatrixShape shape = matrix_shape_of(problem.graph, problem.node);
  const bool suits = problem.target.precision == Precision::kBfloat16 &&
                     problem.target.isa == Isa::kAvx512 && shape.run_length % 2 == 0 &&
                     shape.group_channels >= kMostLanes && !has_deep_float_sums(problem);
  return suits ? cost_as(MatrixKind::kBfloats, shape, problem) : kUnsuited;
}

// Widened, such a layer's weights add next to nothing to the memory that its output takes.
bool dwarfs_its_weights(const Problem& problem) {
  return likely_shape(problem.graph.output_of(problem.node)).count() / 16 >=
         problem.graph.input_of(problem.node, 1).shape.count();
}

// Integers that fill no whole panel go a vector at a time, which waits on its loads, and a shallow
// tile takes long to scale. Both count in a layer of many rows, and its weights are then few.
bool has_poor_tiles(const Problem& problem, const MatrixShape& shape) {
  constexpr int64_t kFewestTerms = 64;
  const IsaTraits traits = traits_of(problem.target.isa);
  const int32_t left_over = shape.group_channels % (traits.lanes * traits.panel_vectors);
  return shape.compact_bits <= 8 &&
         (4 * left_over > shape.group_channels || shape.weights_in_channel() < kFewestTerms) &&
         count_rows(problem, shape.channels()) >= 16 &&
         !problem.graph.input_of(problem.node, 1).constant->is_shared;
}

// For weights that are stored in fewer bits than the layer multiplies, or in blocks.
template <MatrixKind Kind>
double compact_cost(const Problem& problem) {
  // The packer holds a panel at a byte for each weight.
  constexpr int64_t kDeepest = 1 << 18;
  const auto& [graph, node, target] = problem;
  const TensorDecl& weights = graph.input_of(node, 1);
  const DataType stored = weights.constant->stored_type;
  const Quantization& scaling = weight_scales_of(graph, node);
  const bool has_blocks = scaling.block_size != 0;
  if ((stored == weights.type && !has_blocks) || weights.constant->sparsity != nullptr ||
      (has_blocks && node.code != OpCode::kFullyConnected)) {
    return kUnsuited;
  }
  const MatrixShape shape = compact_shape_of(graph, node);
  const int64_t longest_sum = shape.weights_in_channel() / shape.blocks();
  const bool is_symmetric = scaling.zero_points.are_all(0);
  const bool suits =
      TypeSet{DataType::kFloat16, DataType::kInt8, DataType::kInt4, DataType::kInt2}.contains(
          stored) &&
      is_symmetric && (has_blocks || scaling.scales.size() <= 1 || scaling.axis == 0) &&
      shape.groups == 1 && shape.weights_in_channel() <= kDeepest &&
      (has_blocks || ((Kind != MatrixKind::kFloats ||
                       (weights.shape.count() >= kFewestCompactWeights &&
                        !dwarfs_its_weights(problem) && !has_poor_tiles(problem, shape))) &&
                      shape.group_channels >= kMostLanes)) &&
      (Kind == MatrixKind::kFloats   ? longest_sum <= kDeepestFloatSum
       : Kind == MatrixKind::kHybrid ? longest_sum <= kDeepestHybridSum
                                     : byte_sums_fit(graph, node));
  return suits ? cost_as(Kind, shape, problem) : kUnsuited;
}

double nibble_cost(const Problem& problem) {
  const auto& [graph, node, target] = problem;
  const bool suits = target.isa == Isa::kAvx2 &&
                     graph.input_of(node, 1).constant->stored_type == DataType::kInt4 &&
                     compact_shape_of(graph, node).run_length % kNibblesAtOnce == 0;
  return suits ? 0.6 * compact_cost<MatrixKind::kHybrid>(problem) : kUnsuited;
}

double byte_cost(const Problem& problem) {
  return byte_sums_fit(problem.graph, problem.node) ? plain_cost<MatrixKind::kBytes>(problem)
                                                    : kUnsuited;
}

double deep_byte_cost(const Problem& problem) {
  return byte_sums_fit(problem.graph, problem.node) ? kUnsuited
                                                    : plain_cost<MatrixKind::kBytes>(problem);
}

// A layer with no panel that is over a vector short of the widest, and too many channels to fold.
double full_panel_cost(const Problem& problem) {
  const MatrixLayout layout(problem.target.isa, MatrixKind::kBytes,
                            matrix_shape_of(problem.graph, problem.node));
  bool suits = layout.group_channels > 2 * layout.lanes;
  for (const Panel& panel : layout.panels)
    suits &= panel.vectors >= traits_of(problem.target.isa).panel_vectors - 1;
  return suits ? byte_cost(problem) : kUnsuited;
}

template <auto Pick>
Result<PackedMatrix> pack_bytes_for(const Builder& builder, const Node& node,
                                    const MatrixShape& shape, const TensorDecl& weights) {
  TWITE_ASSIGN(PackedMatrix matrix, pack_bytes(builder, node, shape, weights));
  matrix.multiply = Pick(builder.isa);
  return matrix;
}

template <bool AnyWidth>
MatrixKernel byte_kernel(Isa isa) {
  return TWITE_KERNEL_THAT_NEEDS(kByteMatrices, isa, multiply_bytes, AnyWidth);
}

MatrixKernel deep_byte_kernel(Isa isa) {
  return TWITE_KERNEL_THAT_NEEDS(kDotProducts, isa, multiply_deep_bytes);
}

MatrixKernel compact_byte_kernel(Isa isa) {
  return TWITE_KERNEL_THAT_NEEDS(kByteMatrices, isa, multiply_compact_bytes);
}

template <Packer* Pack, auto ShapeOf = matrix_shape_of>
StepResult build(Builder& builder, const Node& node) {
  return build_matrix_step(builder, node, ShapeOf(builder.graph, node), Pack);
}

template <Packer* Pack>
StepResult build_folding(Builder& builder, const Node& node) {
  return build_folding_step(builder, node, Pack);
}

constexpr KernelVariant row(const char* name, TypeSet types,
                            decltype(KernelVariant::accepts) accepts,
                            decltype(KernelVariant::build) build, const char* layout,
                            decltype(KernelVariant::cost) cost, CpuFeatures needs = {}) {
  return {name, OpCode::kCustom, types, accepts, build, layout, cost, needs, /*fuses_first=*/true};
}

using namespace layouts;
constexpr DataType kFloat = DataType::kFloat32;

constexpr KernelVariant kCompactHybrid =
    row("compact hybrid", kFloat, accepts_mixed_types, build<pack_compact_hybrid, compact_shape_of>,
        kCompactPanels, compact_cost<MatrixKind::kHybrid>);
constexpr KernelVariant kNibbles =
    row("int4 in 16-bit sums", kFloat, accepts_mixed_types, build<pack_nibbles, compact_shape_of>,
        kCompactPanels, nibble_cost, {CpuFeature::kAvx2});
constexpr KernelVariant kHybrid = row("hybrid", kFloat, accepts_hybrid, build_folding<pack_hybrid>,
                                      kPanels, plain_cost<MatrixKind::kHybrid>);
constexpr KernelVariant kUnpacked =
    row("unpacked", kFloat, accepts_matrix, build_unpacked_step, kInFile, unpacked_cost);
constexpr KernelVariant kBfloats = row("bfloat16", kFloat, accepts_matrix, build<pack_bfloats>,
                                       kPanels, bfloat_cost, {CpuFeature::kAvx512Bf16});
constexpr KernelVariant kCompactFloats =
    row("compact floats", kFloat, accepts_matrix, build<pack_compact_floats, compact_shape_of>,
        kCompactPanels, compact_cost<MatrixKind::kFloats>);
constexpr KernelVariant kFloats = row("floats", kFloat, accepts_matrix, build_folding<pack_floats>,
                                      kPanels, plain_cost<MatrixKind::kFloats>);

constexpr KernelVariant kCompactBytes =
    row("compact bytes", DataType::kInt8, accepts_matrix,
        build<pack_bytes_for<compact_byte_kernel>, compact_shape_of>, kCompactPanels,
        compact_cost<MatrixKind::kBytes>);
constexpr KernelVariant kFullPanelBytes =
    row("bytes, full panels", kByteTypes, accepts_matrix, build<pack_bytes_for<byte_kernel<false>>>,
        kPanels, full_panel_cost);
constexpr KernelVariant kDeepBytes =
    row("deep bytes", kByteTypes, accepts_matrix, build<pack_bytes_for<deep_byte_kernel>>, kPanels,
        deep_byte_cost);
constexpr KernelVariant kBytes =
    row("bytes", kByteTypes, accepts_matrix, build_folding<pack_bytes_for<byte_kernel<true>>>,
        kPanels, byte_cost);

constexpr auto kConvolutionTable = [] {
  constexpr KernelVariant kDense[] = {kCompactHybrid, kHybrid, kUnpacked,     kBfloats,
                                      kCompactFloats, kFloats, kCompactBytes, kFullPanelBytes,
                                      kDeepBytes,     kBytes};
  constexpr KernelVariant kGrouped[] = {kHybrid, kFloats, kDeepBytes, kBytes};
  std::array<KernelVariant, 2 * std::size(kDense) + std::size(kGrouped) + 3> rows{};
  auto next = rows.begin();
  *next++ = kNibbles.on(OpCode::kFullyConnected);
  for (const OpCode code : {OpCode::kConv2D, OpCode::kFullyConnected}) {
    for (const KernelVariant& dense : kDense) *next++ = dense.on(code);
  }
  for (const KernelVariant& grouped : kGrouped) *next++ = grouped.on(OpCode::kDepthwiseConv2D);
  *next = kHybrid.on(OpCode::kBatchMatmul);
  next++->accepts = accepts_constant_product<accepts_hybrid>;
  *next = kFloats.on(OpCode::kBatchMatmul);
  next->accepts = accepts_float_product;
  return rows;
}();

}  // namespace

double compact_float_cost(const Problem& problem) {
  return compact_cost<MatrixKind::kFloats>(problem);
}

Status accepts_matrix(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_layer(graph, node));
  return accepts_filter(graph, node);
}

Status accepts_float_product(const Graph& graph, const Node& node) {
  return accepts_constant_product<accepts_matrix>(graph, node);
}

Status accepts_hybrid(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_mixed_types(graph, node));
  TWITE_REFUSE_UNLESS(graph.input_of(node, 1).quantization.block_size == 0,
                      "no kernel takes its blockwise weights");
  return {};
}

extern const VariantFamily kConvolutionVariants = selected<kConvolutionTable>();

}  // namespace twite::internal::cpu
