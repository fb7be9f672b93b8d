#include <algorithm>

#include "backends/cpu/matmul/batch_product.h"
#include "backends/cpu/matmul/matrix_cost.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/tasks.h"

namespace twite::internal::cpu {
namespace {

class BatchMatMulStep final : public Step {
 public:
  BatchMatMulStep(Builder& builder, const Node& node) : product_(builder, *this, node) {
    inputs = {product_.left.stored, product_.right.stored};
    kernel = builder.kernel_name(DataType::kFloat32, "batch matmul");
    if (!node.has_input(2)) return;
    inputs.push_back(node.inputs[2]);
    add_ = TWITE_KERNEL(builder.isa, apply, Function::kAdd);
  }

  TaskResult plan(const PlanContext& context) const override {
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    TWITE_ASSIGN(ProductPlan plan, product_.plan(context.values));
    const Workload load = {.units = plan.batches.count() * divide_up(plan.rows, kRowBlock),
                           .cycles = static_cast<double>(plan.multiply_adds()) / 16,
                           .scratch_each = plan.scratch_bytes(),
                           .multiply_adds = plan.multiply_adds()};
    return make_task(context, load,
                     [this, plan = std::move(plan)](std::span<Value> values, const Share& share) {
                       run(plan, values, share);
                     });
  }

 private:
  void run(const ProductPlan& plan, std::span<Value> values, const Share& share) const {
    if (add_ == nullptr && plan.multiply_adds() <= kMostTinyProducts * plan.batches.count())
      return run_tiny(plan, values, share);
    const int64_t blocks = divide_up(plan.rows, kRowBlock);
    int64_t packed = -1;
    for (int64_t unit = share.first; unit < share.end; ++unit) {
      const int64_t batch = unit / blocks;
      const int64_t first = unit % blocks * kRowBlock;
      const int64_t right = plan.right.offset_of(plan.batches, batch);
      const float* const matrix = data_of<float>(values[inputs[1]]) + right;
      if (plan.unpacked == nullptr && std::exchange(packed, right) != right)
        plan.pack(matrix, share.scratch);
      const FloatRows rows =
          plan.read_rows(data_of<float>(values[inputs[0]]), batch, first,
                         std::min<int64_t>(kRowBlock, plan.rows - first), share.scratch);
      plan.multiply(
          rows, plan.result_at(data_of<float>(values[outputs[0]]), batch, first), plan.result.row,
          plan.unpacked != nullptr ? reinterpret_cast<const std::byte*>(matrix) : share.scratch);
      if (add_ != nullptr) add_bias(plan, values, batch, first, rows.count);
    }
  }

  void add_bias(const ProductPlan& plan, std::span<Value> values, int64_t batch, int64_t first,
                int64_t rows) const {
    float* row = plan.result_at(data_of<float>(values[outputs[0]]), batch, first);
    for (; rows > 0; --rows, row += plan.result.row)
      add_(row, row, data_of<float>(values[inputs[2]]), plan.layout.channels(), {});
  }

  // Packing such a matrix would take longer than its products.
  void run_tiny(const ProductPlan& plan, std::span<Value> values, const Share& share) const {
    constexpr int kColumns = 4;
    const int64_t blocks = divide_up(plan.rows, kRowBlock);
    const int64_t columns = plan.layout.channels();
    for (int64_t batch = divide_up(share.first, blocks); batch * blocks < share.end; ++batch) {
      const float* const left =
          data_of<float>(values[inputs[0]]) + plan.left.offset_of(plan.batches, batch);
      const float* const right =
          data_of<float>(values[inputs[1]]) + plan.right.offset_of(plan.batches, batch);
      float* const result = plan.result_at(data_of<float>(values[outputs[0]]), batch, 0);
      for (int64_t first = 0; first < columns; first += kColumns) {
        using Row [[gnu::vector_size(kColumns * sizeof(float))]] = float;
        Row factors[kMostTinyProducts];
        const auto column = [&](int n) {
          return std::min(first + n, columns - 1) * plan.right.column;
        };
        for (int64_t k = 0; k < plan.layout.run_length; ++k) {
          const float* const row = right + k * plan.right.row;
          factors[k] = Row{row[column(0)], row[column(1)], row[column(2)], row[column(3)]};
        }
        for (int64_t m = 0; m < plan.rows; ++m) {
          Row sums = {};
          for (int64_t k = 0; k < plan.layout.run_length; ++k)
            sums += factors[k] * left[m * plan.left.row + k * plan.left.column];
#pragma GCC unroll 4
          for (int n = 0; n < kColumns; ++n) {
            if (first + n < columns) result[m * plan.result.row + first + n] = sums[n];
          }
        }
      }
    }
  }

  static constexpr int64_t kMostTinyProducts = 64;

  BatchProduct product_;
  StripFunction add_ = nullptr;  // If there is a bias.
};

Status accepts_batch_matmul(const Graph& graph, const Node& node) {
  const DataType right = graph.input_of(node, 1).type;
  TWITE_REFUSE_UNLESS(right == DataType::kFloat32, "no kernel for float32 with ", right,
                      " weights");
  return accepts_same_type(graph, node);
}

// It packs its right-hand matrices at each run, so it costs more than a layer that has one packed.
double batch_matmul_cost(const Problem& problem) {
  const Shape& right = problem.graph.input_of(problem.node, 1).shape;
  const Shape& output = problem.graph.output_of(problem.node).shape;
  if (right.rank() < 2 || output.count() == 0 || right.count() == 0 || right.count() >= (1 << 30))
    return 0;
  const bool is_turned = product_attributes(problem.node).transpose_right;
  const int32_t rows = right[right.rank() - 2];
  const MatrixLayout layout(problem.target.isa, MatrixKind::kFloats,
                            {is_turned ? rows : right.last(), is_turned ? right.last() : rows});
  return matrix_cost(layout, count_rows(problem, layout.channels())) +
         static_cast<double>(right.count());
}

double computed_layer_cost(const Problem& problem) {
  return has_computed_terms(problem.graph, problem.node) ? batch_matmul_cost(problem) : kUnsuited;
}

StepResult build_batch_matmul(Builder& builder, const Node& node) {
  return std::make_unique<BatchMatMulStep>(builder, node);
}

constexpr KernelVariant kBatchMatMulTable[] = {
    {.name = "batch matmul",
     .code = OpCode::kBatchMatmul,
     .types = DataType::kFloat32,
     .accepts = accepts_batch_matmul,
     .build = build_batch_matmul,
     .cost = batch_matmul_cost,
     .fuses_first = true},
    {.name = "computed weights",
     .code = OpCode::kFullyConnected,
     .types = DataType::kFloat32,
     .accepts = accepts_computed_terms,
     .build = build_batch_matmul,
     .cost = computed_layer_cost,
     .fuses_first = true},
};

}  // namespace

extern const VariantFamily kBatchMatMulVariants = selected<kBatchMatMulTable>();

}  // namespace twite::internal::cpu
