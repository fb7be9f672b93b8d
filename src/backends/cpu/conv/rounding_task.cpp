// Rows are rounded into a ring just before the layer reads them, so no whole copy is made.
#include "backends/cpu/conv/rounding_task.h"

#include <algorithm>
#include <optional>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/image_extremes.h"
#include "backends/cpu/matmul/kernels/dot/rounding.h"

namespace twite::internal::cpu {
namespace {

class RoundingTask final : public Task {
 public:
  RoundingTask(Isa isa, const LayerStep& step, std::unique_ptr<RowPlan> plan, int threads)
      : isa_(isa),
        step_(step),
        plan_(std::move(plan)),
        shape_(plan_->geometry),
        row_count_(shape_.x.input * shape_.channels),
        image_count_(shape_.y.input * row_count_),
        ring_rows_(
            std::min((step.rows_at_once - 1) * shape_.y.stride + step.reach, shape_.y.input)) {
    multiply_adds = plan_->multiply_adds;
    ScratchLayout each;
    each.add<std::byte>(static_cast<int64_t>(plan_->scratch_bytes));
    ring_ = each.add<float>(ring_rows_ * row_count_);
    scratch_each_ = each.bytes();
    ScratchLayout all;
    all.add<std::byte>(static_cast<int64_t>(scratch_each_) * threads);
    extremes_.emplace(isa, shape_.batch, image_count_,
                      count_chunks(static_cast<double>(image_count_) / 8, threads), all);
    scratch_bytes = all.bytes();
  }

  Status run(const RunContext& context) override {
    extremes_->find(data_of<float>(context.values[step_.inputs[0]]), shape_.batch, context);
    const auto count = static_cast<double>(shape_.batch * image_count_);
    const int64_t rows = shape_.y.output;
    share_out(context.pool, shape_.batch * rows, count / 2 + static_cast<double>(multiply_adds) / 6,
              [&](int64_t first, int64_t end, int thread) {
                for (int64_t image = first / rows; image * rows < end; ++image) {
                  const std::span<const float> extremes = extremes_->of(image, context.scratch);
                  const Rounding rounding = TWITE_KERNEL_THAT_NEEDS(
                      kDotProducts, isa_, find_rounding)(extremes.data(), std::ssize(extremes));
                  run_rows(context.values, rounding,
                           {image, std::max<int64_t>(first - image * rows, 0),
                            std::min(end - image * rows, rows)},
                           context.scratch + thread * scratch_each_);
                }
              });
    return {};
  }

 private:
  void run_rows(std::span<const Value> values, Rounding rounding, RowRange rows,
                std::byte* scratch) const {
    const auto round = TWITE_KERNEL_THAT_NEEDS(kDotProducts, isa_, round_to_steps);
    const float* const image = data_of<float>(values[step_.inputs[0]]) + rows.image * image_count_;
    float* const ring = ring_.in(scratch);
    Epilogue target = plan_->epilogue;
    int64_t next = 0;  // Of the input's rows.
    for (int64_t row = rows.first, end = 0; row < rows.end; row = end) {
      end = std::min(row + step_.rows_at_once, rows.end);
      const int64_t top = row * shape_.y.stride - shape_.y.padding;
      const int64_t bottom = top + (end - 1 - row) * shape_.y.stride + step_.reach;
      for (next = std::max(next, top); next < std::min(bottom, shape_.y.input); ++next)
        round(ring + next % ring_rows_ * row_count_, image + next * row_count_, row_count_,
              rounding);
      step_.bind(target, values, (rows.image * shape_.y.output + row) * shape_.x.output);
      plan_->run({reinterpret_cast<const std::byte*>(ring), ring_rows_}, {rows.image, row, end},
                 target, scratch);
    }
  }

  Isa isa_;
  const LayerStep& step_;
  std::unique_ptr<RowPlan> plan_;
  const Geometry& shape_;
  int64_t row_count_;  // Of elements, in the input.
  int64_t image_count_;
  int64_t ring_rows_;
  size_t scratch_each_;
  ScratchLayout::Part<float> ring_;
  std::optional<ImageExtremes> extremes_;
};

}  // namespace

TaskResult make_rounding_task(const PlanContext& context, Isa isa, const LayerStep& step,
                              std::unique_ptr<RowPlan> plan) {
  return std::make_unique<RoundingTask>(isa, step, std::move(plan), context.threads);
}

}  // namespace twite::internal::cpu
