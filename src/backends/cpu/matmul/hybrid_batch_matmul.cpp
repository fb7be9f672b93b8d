// A BATCH_MATMUL of floats by several constant matrices of int8, as relative positions give for
// each head. One such matrix is a plain layer: see conv/convolution.cpp.
#include "backends/cpu/layout/transposition.h"
#include "backends/cpu/matmul/batch_product.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/matmul/row_product.h"
#include "graph/constants.h"

namespace twite::internal::cpu {
namespace {

// Each is packed by itself.
constexpr int64_t kMostHybridMatrices = 1024;

class HybridBatchStep final : public Step {
 public:
  Status build(Builder& builder, const Node& node) {
    builder.take(*this, node);
    inputs = {node.inputs[0]};
    kernel = builder.kernel_name(DataType::kFloat32, "hybrid batch matmul");
    TWITE_ASSIGN(const Value right, decode_constant(builder.graph.input_of(node, 1)));
    right_batches_ = batch_axes(right.shape);
    const bool is_turned = node.attributes_as<BatchMatMulAttributes>().transpose_right;
    const int32_t columns = right.shape[right.rank() - (is_turned ? 2 : 1)];
    const int32_t depth = right.shape[right.rank() - (is_turned ? 1 : 2)];
    const int64_t bytes = int64_t{columns} * depth;
    std::vector<float> scales(columns);
    for (int32_t column = 0; column < columns; ++column)
      scales[column] = right.quantization().scale(column);
    Buffer turned;
    TWITE_TRY(turned.reserve(is_turned ? 0 : bytes));
    for (int64_t batch = 0; batch < right_batches_.count(); ++batch) {
      const std::byte* const stored = right.data + batch * bytes;
      if (!is_turned) transpose({turned.data(), depth}, {stored, columns}, depth, columns, 1);
      TWITE_ASSIGN(PackedMatrix matrix,
                   pack_without_bias(builder, {columns, depth}, is_turned ? stored : turned.data(),
                                     DataType::kInt8, scales));
      weight_bytes += matrix.bytes();
      matrices_.push_back(std::move(matrix));
    }
    return {};
  }

  TaskResult plan(const PlanContext& context) const override {
    const Shape& output = context.values[outputs[0]].shape;
    if (output.count() == 0) return make_idle_task(context);
    const int64_t rows = output[output.rank() - 2];
    std::vector<RowProduct> products;
    ScratchLayout layout;
    for (const PackedMatrix& matrix : matrices_) {
      layout = {};  // They are alike, and take turns with the same scratch.
      TWITE_ASSIGN(RowProduct product, RowProduct::plan(matrix, rows, std::nullopt, layout));
      products.push_back(std::move(product));
    }
    const Shape batches = batch_axes(output);
    const int64_t multiply_adds = batches.count() * products[0].multiply_adds();
    const Workload load = {.units = batches.count(),
                           .cycles = static_cast<double>(multiply_adds) / 32,
                           .scratch_each = layout.bytes(),
                           .multiply_adds = multiply_adds};
    return make_task(
        context, load,
        [=, this, products = std::move(products)](std::span<Value> values, const Share& share) {
          const Value& left = values[inputs[0]];
          const MatrixLayout& shape = matrices_[0].layout;
          for (int64_t batch = share.first; batch < share.end; ++batch) {
            const int64_t first_row = source_batch(batch_axes(left.shape), batches, batch) * rows;
            float* const results =
                data_of<float>(values[outputs[0]]) + batch * rows * shape.channels();
            products[source_batch(right_batches_, batches, batch)].run(
                left.data + bytes_of_floats(first_row * shape.run_length), {.output = results},
                share.scratch, nullptr);
          }
        });
  }

 private:
  Shape right_batches_;
  std::vector<PackedMatrix> matrices_;
};

Status accepts_hybrid_batches(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_weights(graph, node, DataType::kInt8, DataType::kFloat32));
  TWITE_REFUSE_UNLESS(!product_attributes(node).transpose_left && has_column_scales(graph, node),
                      "it is not rows times matrices, with a scale for each column");
  const int64_t count = batch_axes(graph.input_of(node, 1).shape).count();
  TWITE_REFUSE_UNLESS(count > 1 && count <= kMostHybridMatrices,
                      "it does not have 2 to 1024 matrices of weights");
  return accepts_same_type(graph, node);
}

[[gnu::cold]] StepResult build_hybrid_batches(Builder& builder, const Node& node) {
  auto step = std::make_unique<HybridBatchStep>();
  TWITE_TRY(step->build(builder, node));
  return step;
}

constexpr KernelVariant kHybridBatchMatMulTable[] = {
    {.name = "hybrid batches",
     .code = OpCode::kBatchMatmul,
     .types = DataType::kFloat32,
     .accepts = accepts_hybrid_batches,
     .build = build_hybrid_batches,
     .weight_layout = layouts::kPanels},
};

}  // namespace

extern const VariantFamily kHybridBatchMatMulVariants = selected<kHybridBatchMatMulTable>();

}  // namespace twite::internal::cpu
