// The rows for float layers by Winograd's inner product: see matmul/kernels/inner_products.h.
#include <algorithm>

#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/matmul/kernels/inner_products.h"
#include "backends/cpu/matmul/matrix_cost.h"

namespace twite::internal::cpu {

#if defined(__x86_64__)

namespace {

// Many rows leave more time to fetch each panel. Few stay in the cache as they are staged, which
// counts for more if the weights are there too.
int64_t most_inner_rows(const MatrixLayout& layout) {
  constexpr int64_t kRoom = 1 << 20;
  const int64_t room = std::min(kRoom, static_cast<int64_t>(layout.bytes) / 2 + kRoom / 16);
  const int64_t fitting = room / (4 * inner_row_stride(layout.weights_in_channel()));
  return std::min<int64_t>(round_up(std::max<int64_t>(fitting, kMostFloatRows), kInnerTileRows),
                           kMostInnerRows);
}

void finish_inner_panel(const PackingJob& job, const Panel& panel) {
  const auto prepare = job.layout.compact_bits == 0   ? prepare_inner_panel<Isa::kAvx512, float>
                       : job.layout.compact_bits == 8 ? prepare_inner_panel<Isa::kAvx512, int8_t>
                                                      : prepare_inner_panel<Isa::kAvx512, uint16_t>;
  prepare(job.target + panel.offset, panel.vectors,
          static_cast<int>(job.layout.weights_in_channel()));
}

constexpr MatrixEngine kInnerProductEngine = {
    .suffix = ", inner products",
    .panels = "scaled panels",
    .panel_vectors = kInnerTileVectors,
    .channel_bytes = [](const MatrixLayout& layout, size_t /*plain*/) -> size_t {
      return inner_channel_bytes(layout.weights_in_channel(), layout.element_bytes);
    },
    .finish_panel = finish_inner_panel,
    .tile_rows = kInnerTileRows,
    .surveys_rows = true,
    .rows_in_block =
        [](const MatrixLayout& layout, int64_t rows) {
          const int64_t blocks = divide_up(rows, most_inner_rows(layout));
          return std::min(rows, round_up(divide_up(rows, blocks), kInnerTileRows));
        },
    .scratch_bytes =
        [](const MatrixLayout& layout, int64_t band_rows) {
          return inner_scratch_bytes(layout.weights_in_channel(),
                                     std::min(most_inner_rows(layout), band_rows),
                                     layout.compact_bits != 0);
        }};

template <bool IsCompact>
MatrixShape inner_shape(const Graph& graph, const Node& node) {
  MatrixShape shape = (IsCompact ? compact_shape_of : matrix_shape_of)(graph, node);
  shape.multiplied_by = &kInnerProductEngine;
  return shape;
}

// Of the plain product's time, as measured. Tiles take longer to start and finish, each row is
// staged, and compact weights are widened once for a block of rows.
double share_of_time(const MatrixShape& shape, double rows) {
  return 0.72 + 9 / static_cast<double>(shape.weights_in_channel()) + 15.0 / shape.group_channels +
         (shape.compact_bits != 0 ? 6 / rows : 0);
}

template <bool IsCompact>
double inner_product_cost(const Problem& problem) {
  constexpr int kFewestRows = 12;
  constexpr double kLargestShare = 0.95;
  const auto& [graph, node, target] = problem;
  // Weights that the plain kernel would keep narrow stay so.
  if (target.isa != Isa::kAvx512 || IsCompact != (compact_float_cost(problem) != kUnsuited))
    return kUnsuited;
  const MatrixShape shape = inner_shape<IsCompact>(graph, node);
  const double rows = count_rows(problem, shape.channels());
  const double share = share_of_time(shape, rows);
  // After a ReLU, a trained layer gains more by skipping zeros.
  const bool suits = shape.groups == 1 && !shape.runs_are_blocks && shape.compact_bits % 8 == 0 &&
                     rows >= kFewestRows && share < kLargestShare &&
                     shape.weights_in_channel() <= kDeepestFloatSum &&
                     !graph.input_of(node, 1).constant->is_shared &&
                     !input_comes_from(graph, node, {OpCode::kRelu, OpCode::kRelu6});
  return suits ? matrix_cost(MatrixLayout(target.isa, MatrixKind::kFloats, shape), share * rows)
               : kUnsuited;
}

template <Packer* Pack, class Weight>
constexpr Packer* kPacker = pack_for_kernel<Pack, multiply_by_inner_products<Isa::kAvx512, Weight>>;

template <bool IsCompact>
StepResult build_inner_products(Builder& builder, const Node& node) {
  const MatrixShape shape = inner_shape<IsCompact>(builder.graph, node);
  return build_matrix_step(builder, node, shape,
                           !IsCompact                ? kPacker<pack_floats, float>
                           : shape.compact_bits == 8 ? kPacker<pack_compact_floats, int8_t>
                                                     : kPacker<pack_compact_floats, uint16_t>);
}

template <bool IsCompact>
constexpr KernelVariant kInnerProducts = {
    .name = IsCompact ? "compact floats, inner products" : "floats, inner products",
    .types = DataType::kFloat32,
    .accepts = accepts_matrix,
    .build = build_inner_products<IsCompact>,
    .weight_layout = IsCompact ? layouts::kCompactPanels : layouts::kPanels,
    .cost = inner_product_cost<IsCompact>,
    .needs = {CpuFeature::kSpareAdders},
    .fuses_first = true};

constexpr KernelVariant on_constant_product(KernelVariant row) {
  row.accepts = accepts_float_product;
  return row.on(OpCode::kBatchMatmul);
}

constexpr KernelVariant kInnerProductTable[] = {
    kInnerProducts<true>.on(OpCode::kConv2D), kInnerProducts<true>.on(OpCode::kFullyConnected),
    kInnerProducts<false>.on(OpCode::kConv2D), kInnerProducts<false>.on(OpCode::kFullyConnected),
    on_constant_product(kInnerProducts<false>)};

}  // namespace

extern const VariantFamily kInnerProductVariants = selected<kInnerProductTable>();

#else

extern const VariantFamily kInnerProductVariants = {};

#endif

}  // namespace twite::internal::cpu
