// The rows for float layers by Winograd's inner product: see matmul/kernels/inner_products.h.
#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/matmul/kernels/inner_products.h"
#include "backends/cpu/matmul/matrix_cost.h"

namespace twite::internal::cpu {

#if defined(__x86_64__)

namespace {

// Of the plain product's time, as measured. Tiles take longer to start and finish, and each row is
// staged.
double share_of_time(const MatrixShape& shape) {
  return 0.72 + 9 / static_cast<double>(shape.weights_in_channel()) + 15.0 / shape.group_channels;
}

// Weights that are shared, or that the plain kernel would keep narrow, stay as it packs them. After
// a ReLU, a trained layer gains more by skipping zeros.
double inner_product_cost(const Problem& problem) {
  constexpr int kFewestRows = 12;
  constexpr double kLargestShare = 0.95;
  const auto& [graph, node, target] = problem;
  const MatrixShape shape = matrix_shape_of(graph, node);
  const double rows = count_rows(problem, shape.channels());
  const bool suits =
      target.isa == Isa::kAvx512 && shape.groups == 1 && rows >= kFewestRows &&
      share_of_time(shape) < kLargestShare && shape.weights_in_channel() <= kDeepestFloatSum &&
      !graph.input_of(node, 1).constant->is_shared && compact_float_cost(problem) == kUnsuited &&
      !input_comes_from(graph, node, {OpCode::kRelu, OpCode::kRelu6});
  if (!suits) return kUnsuited;
  return matrix_cost(MatrixLayout(target.isa, MatrixKind::kFloats, shape),
                     share_of_time(shape) * rows);
}

StepResult build_inner_products(Builder& builder, const Node& node) {
  return build_step_for(MatrixEngine::kInnerProducts, builder, node,
                        pack_for_kernel<pack_floats, multiply_by_inner_products<Isa::kAvx512>>);
}

constexpr KernelVariant kInnerProducts = {.name = "floats, inner products",
                                          .types = DataType::kFloat32,
                                          .accepts = accepts_matrix,
                                          .build = build_inner_products,
                                          .weight_layout = layouts::kPanels,
                                          .cost = inner_product_cost,
                                          .needs = {CpuFeature::kSpareAdders},
                                          .fuses_first = true};
constexpr KernelVariant kInnerProductTable[] = {kInnerProducts.on(OpCode::kConv2D),
                                                kInnerProducts.on(OpCode::kFullyConnected)};

}  // namespace

extern const VariantFamily kInnerProductVariants = selected<kInnerProductTable>();

#else

extern const VariantFamily kInnerProductVariants = {};

#endif

}  // namespace twite::internal::cpu
