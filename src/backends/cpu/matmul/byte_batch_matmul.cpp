// BATCH_MATMUL of bytes. Each thread packs the right-hand matrices that it meets, as it runs.
#include <algorithm>
#include <cstring>
#include <optional>
#include <tuple>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/layout/transposition.h"
#include "backends/cpu/matmul/batch_product.h"
#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/matmul/dot_products.h"
#include "backends/cpu/matmul/kernels/dot/deep_sums.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/matmul/panel_packer.h"
#include "backends/cpu/matmul/windows.h"

namespace twite::internal::cpu {
namespace {

// A sum of more products than this could pass 32 bits.
constexpr int32_t kDeepestIn32Bits = INT32_MAX / (255 * 255);

// One thread's right-hand matrix, and what feeds a block of rows to it.
class RightMatrix {
 public:
  RightMatrix(Isa isa, const MatrixShape& shape)
      : matrix_{isa, MatrixLayout(isa, MatrixKind::kBytes, shape)}, packing_{matrix_.layout} {}

  // Gives the scratch that a block needs.
  Result<size_t> plan(const TensorDecl& left, const TensorDecl& right) {
    const MatrixLayout& layout = matrix_.layout;
    TWITE_TRY(packed_.reserve(layout.bytes));
    TWITE_TRY(matrix_.own_bias.reserve(2 * bytes_of_floats(layout.channels() + kMostLanes)));
    TWITE_ASSIGN(packing_, prepare_for_bytes(matrix_, left, right, matrix_.own_bias.as<int32_t>()));
    matrix_.multiply = byte_kernel_for(matrix_);
    matrix_.panels = packing_.target = packed_.data();
    packing_.source.stored_type = right.type;
    windows_.emplace(matrix_, Geometry{.batch = kRowBlock, .channels = layout.run_length});
    return windows_->plan_bands(kRowBlock);
  }

  // From one column after another.
  void pack(const std::byte* columns) {
    std::memset(packed_.data(), 0, matrix_.layout.bytes);
    std::fill_n(packing_.terms.sums, matrix_.layout.channels(), 0);
    packing_.source.bytes = {
        columns, static_cast<size_t>(matrix_.layout.channels()) * matrix_.layout.run_length};
    pack_at_once(packing_);
  }

  // The rows must be readable for a whole block.
  void multiply(const std::byte* rows, int64_t count, const Epilogue& epilogue,
                std::byte* scratch) const {
    windows_->stage({rows}, {0, 0, count}, scratch);
    windows_->multiply({rows}, {0, 0, count}, {0, std::ssize(matrix_.layout.panels)}, epilogue,
                       scratch);
  }

 private:
  PackedMatrix matrix_;
  Buffer packed_;
  PackingJob packing_;
  std::optional<Windows> windows_;
};

class ByteProductTask final : public Task {
 public:
  ByteProductTask(const PlanContext& context, const Step& step,
                  const BatchMatMulAttributes& attributes)
      : step_(step), attributes_(attributes), shape_(context.values, step, attributes) {}

  [[gnu::cold]] Status plan(const PlanContext& context, Isa isa, std::span<const float> scales,
                            Narrowing narrowing) {
    const Value& left = context.values[step_.inputs[0]];
    const Value& right = context.values[step_.inputs[1]];
    TWITE_REFUSE_UNLESS(shape_.depth > 0 && shape_.depth <= kDeepestByteSum &&
                            int64_t{shape_.depth} * shape_.columns < (1 << 30),
                        "its right-hand matrices are empty, too deep, or past 2^30 elements");
    multiply_adds = shape_.multiply_adds();
    cycles_ = static_cast<double>(multiply_adds) / products_in_cycle(isa, true);

    TWITE_TRY(scales_.reserve(bytes_of_floats(shape_.columns + kMostLanes)));
    for (int32_t column = 0; column < shape_.columns; ++column)
      scales_.as<float>()[column] = scales[scales.size() == 1 ? 0 : column];
    epilogue_ = {.channels = shape_.columns, .scales = scales_.as<float>(), .narrowing = narrowing};
    const MatrixShape shape = {.group_channels = shape_.columns,
                               .run_length = shape_.depth,
                               .is_deep = shape_.depth > kDeepestIn32Bits};
    size_t staged_bytes = 0;
    for (int i = 0; i < (count_chunks(cycles_, context.threads) > 1 ? context.threads : 1); ++i) {
      matrices_.push_back(std::make_unique<RightMatrix>(isa, shape));
      TWITE_ASSIGN(staged_bytes, matrices_.back()->plan(*left.decl, *right.decl));
    }
    ScratchLayout layout;
    staged_ = layout.add<std::byte>(static_cast<int64_t>(staged_bytes));
    block_ = layout.add<std::byte>(int64_t{kRowBlock} * shape_.depth);
    turned_ = layout.add<std::byte>(
        attributes_.transpose_right ? 0 : int64_t{shape_.columns} * shape_.depth);
    scratch_each_ = layout.bytes();
    ScratchLayout all;
    all.add<std::byte>(static_cast<int64_t>(scratch_each_) * std::ssize(matrices_));
    scratch_bytes = all.bytes();
    return {};
  }

  Status run(const RunContext& context) override {
    const int64_t blocks = divide_up(shape_.rows, kRowBlock);
    share_out(context.pool, shape_.batches.count() * blocks, cycles_,
              [&](int64_t first, int64_t end, int thread) {
                std::byte* const scratch = context.scratch + thread * scratch_each_;
                RightMatrix& right = *matrices_[thread];
                int64_t packed = -1;
                for (int64_t unit = first; unit < end; ++unit) {
                  const int64_t offset = shape_.right.offset_of(shape_.batches, unit / blocks);
                  if (std::exchange(packed, offset) != offset) {
                    right.pack(read_columns(context.values, offset, scratch));
                  }
                  run_block(context.values, right, unit / blocks, unit % blocks * kRowBlock,
                            scratch);
                }
              });
    return {};
  }

 private:
  const std::byte* read_columns(std::span<Value> values, int64_t offset, std::byte* scratch) const {
    const std::byte* const matrix = values[step_.inputs[1]].data + offset;
    if (attributes_.transpose_right) return matrix;
    transpose({turned_.in(scratch), shape_.depth}, {matrix, shape_.columns}, shape_.depth,
              shape_.columns, 1);
    return turned_.in(scratch);
  }

  void run_block(std::span<Value> values, const RightMatrix& right, int64_t batch, int64_t first,
                 std::byte* scratch) const {
    const int64_t count = std::min<int64_t>(kRowBlock, shape_.rows - first);
    const std::byte* const matrix =
        values[step_.inputs[0]].data + shape_.left.offset_of(shape_.batches, batch);
    const std::byte* rows = block_.in(scratch);
    if (attributes_.transpose_left) {
      transpose({block_.in(scratch), shape_.depth}, {matrix + first, shape_.rows}, shape_.depth,
                count, 1);
    } else if (count < kRowBlock) {
      std::memcpy(block_.in(scratch), matrix + first * shape_.depth, count * shape_.depth);
    } else {
      rows = matrix + first * shape_.depth;
    }
    Epilogue epilogue = epilogue_;
    epilogue.output =
        values[step_.outputs[0]].data + (batch * shape_.rows + first) * shape_.columns;
    right.multiply(rows, count, epilogue, staged_.in(scratch));
  }

  const Step& step_;
  const BatchMatMulAttributes& attributes_;
  ProductShape shape_;
  double cycles_ = 0;
  Buffer scales_;
  Epilogue epilogue_;
  std::vector<std::unique_ptr<RightMatrix>> matrices_;  // For each thread.

  // Within one thread's scratch.
  size_t scratch_each_ = 0;
  ScratchLayout::Part<std::byte> staged_;
  ScratchLayout::Part<std::byte> block_;
  ScratchLayout::Part<std::byte> turned_;
};

class ByteProductStep final : public Step {
 public:
  ByteProductStep(Builder& builder, const Node& node)
      : isa_(builder.isa), node_(node), attributes_(product_attributes(node)) {
    for (const float scale : builder.graph.input_of(node, 1).quantization.scales) {
      scales_.push_back(scale_of_sums(builder.graph.input_of(node, 0).quantization.scale(), scale,
                                      builder.graph.output_of(node).quantization.scale()));
    }
    builder.take(*this, node);
    inputs = {node.inputs[0], node.inputs[1]};
    range_ = fuse_clamp(builder, *this);
    kernel = builder.kernel_name(builder.graph.output_of(node).type, "batch matmul");
  }

  [[gnu::cold]] TaskResult plan(const PlanContext& context) const override {
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    TWITE_TRY(require_matrices(node_, context.values));
    const TensorDecl& output = *context.values[outputs[0]].decl;
    if (scales_.size() == 1 && suits_dot_products(context, *this, attributes_))
      return plan_dot_products(context, *this, attributes_, isa_, scales_[0],
                               encoding_of(output, range_));
    auto task = std::make_unique<ByteProductTask>(context, *this, attributes_);
    TWITE_TRY(task->plan(context, isa_, scales_, narrowing_of(output, range_)));
    return task;
  }

 private:
  Isa isa_;
  const Node& node_;
  const BatchMatMulAttributes& attributes_;
  std::vector<float> scales_;  // One, or one for each column.
  Range range_;
};

Status accepts_byte_product(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_same_type(graph, node));
  const TensorDecl& right = graph.input_of(node, 1);
  if (right.quantization.scales.size() <= 1) return require_one_scale(right);
  TWITE_REFUSE_UNLESS(has_column_scales(graph, node), "its scales are not one for each column");
  return accepts_weights(graph, node, DataType::kInt8, DataType::kInt32);
}

StepResult build_byte_product(Builder& builder, const Node& node) {
  return std::make_unique<ByteProductStep>(builder, node);
}

constexpr KernelVariant kByteBatchMatMulTable[] = {
    {"byte batch matmul", OpCode::kBatchMatmul, kByteTypes, accepts_byte_product,
     build_byte_product},
    on_computed_integers("computed bytes", kByteTypes, build_byte_product),
};

}  // namespace

extern const VariantFamily kByteBatchMatMulVariants = selected<kByteBatchMatMulTable>();

}  // namespace twite::internal::cpu
