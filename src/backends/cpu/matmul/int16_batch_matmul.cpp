// BATCH_MATMUL of int16, whose sums need up to 47 bits.
#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/batch_product.h"
#include "backends/cpu/matmul/dot_products.h"
#include "backends/cpu/matmul/kernels/exact_matrix.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/shared/fixed_point.h"

namespace twite::internal::cpu {
namespace {

class Int16ProductStep final : public Step {
 public:
  Int16ProductStep(Builder& builder, const Node& node)
      : isa_(builder.isa),
        node_(node),
        attributes_(product_attributes(node)),
        widen_(TWITE_KERNEL(builder.isa, widen_to_doubles)),
        multiply_(TWITE_KERNEL(builder.isa, multiply_exactly)) {
    const Graph& graph = builder.graph;
    // TFLite's multiplier has only 16 bits.
    factor_ = wide_factor(to_multiplier(double{graph.input_of(node, 0).quantization.scale() *
                                               graph.input_of(node, 1).quantization.scale()} /
                                        graph.output_of(node).quantization.scale()));
    builder.take(*this, node);
    inputs = {node.inputs[0], node.inputs[1]};
    encoding_ = encoding_of(graph.output_of(node), fuse_clamp(builder, *this));
    kernel = builder.kernel_name(DataType::kInt16, "batch matmul");
  }

  TaskResult plan(const PlanContext& context) const override {
    const Shape& output = context.values[outputs[0]].shape;
    if (output.count() == 0) return make_idle_task(context);
    TWITE_TRY(require_matrices(node_, context.values));
    if (suits_dot_products(context, *this, attributes_))
      return plan_dot_products(context, *this, attributes_, isa_, factor_, encoding_);
    Plan plan = {{context.values, *this, attributes_},
                 (divide_up<int64_t>(output.last(), kExactColumns) | 1) * kExactColumns};
    TWITE_REFUSE_UNLESS(plan.depth > 0 && plan.depth <= (1 << 15),
                        "its sums are empty, or too deep");
    ScratchLayout layout;
    plan.matrix = layout.add<double>(plan.depth * plan.padded_columns);
    plan.block = layout.add<double>(kExactRows * plan.depth);
    const int64_t products = output.count() * plan.depth;
    const Workload load = {plan.batches.count() * plan.rows, static_cast<double>(products) / 4,
                           layout.bytes(), products};
    return make_task(context, load, [this, plan](std::span<Value> values, const Share& share) {
      run(plan, values, share);
    });
  }

 private:
  struct Plan : ProductShape {
    int64_t padded_columns;  // An odd multiple, so that rows fall in different cache sets.
    ScratchLayout::Part<double> matrix = {};
    ScratchLayout::Part<double> block = {};
  };

  void widen_row(double* to, const Value& value, int64_t first, int64_t step, int64_t count) const {
    widen_(to, data_of<int16_t>(value) + first, step, count, value.quantization().zero_point());
  }

  // A few columns at a time, whose lines stay in L1 if the matrix is transposed.
  void widen_matrix(double* to, const Plan& plan, const Value& value, int64_t start) const {
    const int64_t together = plan.right.column == 1 ? plan.columns : 8;
    for (int64_t first = 0; first < plan.columns; first += together) {
      for (int64_t k = 0; k < plan.depth; ++k) {
        widen_row(to + k * plan.padded_columns + first, value,
                  start + k * plan.right.row + first * plan.right.column, plan.right.column,
                  std::min(together, plan.columns - first));
      }
    }
  }

  void run(const Plan& plan, std::span<Value> values, const Share& share) const {
    double* const matrix = plan.matrix.in(share.scratch);
    double* const block = plan.block.in(share.scratch);
    std::fill(matrix, block + kExactRows * plan.depth, 0.0);
    int64_t held = -1;
    for (int64_t unit = share.first; unit < share.end;) {
      const int64_t batch = unit / plan.rows;
      const int64_t row = unit % plan.rows;
      const int64_t count = std::min({int64_t{kExactRows}, plan.rows - row, share.end - unit});
      const int64_t right = plan.right.offset_of(plan.batches, batch);
      const int64_t left = plan.left.offset_of(plan.batches, batch);
      for (int64_t m = 0; m < count; ++m) {
        widen_row(block + m * plan.depth, values[inputs[0]], left + (row + m) * plan.left.row,
                  plan.left.column, plan.depth);
      }
      if (std::exchange(held, right) != right) widen_matrix(matrix, plan, values[inputs[1]], right);
      multiply_(data_of<int16_t>(values[outputs[0]]) + unit * plan.columns, count,
                {block, matrix, plan.padded_columns, plan.depth, plan.columns, factor_, encoding_});
      unit += count;
    }
  }

  Isa isa_;
  const Node& node_;
  const BatchMatMulAttributes& attributes_;
  void (*widen_)(double*, const int16_t*, int64_t, int64_t, int32_t);
  void (*multiply_)(int16_t*, int64_t, const ExactProduct&);
  double factor_;
  Encoding encoding_;
};

Status accepts_int16_product(const Graph& graph, const Node& node) {
  const TensorDecl& right = graph.input_of(node, 1);
  TWITE_REFUSE_UNLESS(right.type == DataType::kInt16, "no kernel for int16 with ", right.type,
                      " weights");
  TWITE_TRY(accepts_same_real_type(graph, node));
  return require_one_scale(right);
}

StepResult build_int16_product(Builder& builder, const Node& node) {
  return std::make_unique<Int16ProductStep>(builder, node);
}

constexpr KernelVariant kInt16BatchMatMulTable[] = {
    {"int16 batch matmul", OpCode::kBatchMatmul, DataType::kInt16, accepts_int16_product,
     build_int16_product},
    on_computed_integers("computed int16", DataType::kInt16, build_int16_product),
};

}  // namespace

extern const VariantFamily kInt16BatchMatMulVariants = selected<kInt16BatchMatMulTable>();

}  // namespace twite::internal::cpu
