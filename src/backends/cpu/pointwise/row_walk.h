// Goes through an elementwise result in blocks of rows, whose operands are read where they lie,
// however they are broadcast.
#pragma once

#include <vector>

#include "backends/cpu/pointwise/operand.h"
#include "backends/cpu/tasks.h"

namespace twite::internal::cpu {

class RowWalk {
 public:
  explicit RowWalk(TensorId output) : output_(output) {}
  RowWalk(const PlanContext& context, Isa isa, TensorId a, TensorId b, TensorId output);

  // Up to kMostOperands.
  void add(const Operand& operand, TensorId id);

  // Short rows are not worth a loop each, and their operands are better written out in strips.
  bool has_long_rows() const { return row_ >= kLongRow; }

  // The same for a kernel that starts a row quickly. That beats gathering an operand anew for each
  // strip, if each block has many rows.
  bool has_long_blocks(int64_t shortest_row) const {
    return has_long_rows() || (is_gathered_ && row_ >= shortest_row && block_ >= kLongBlock);
  }

  // Whether an operand has one value for each row.
  bool is_uniform(size_t operand) const { return sources_[operand].operand.is_uniform(); }

  // As many of elements `first` to `end` - 1 as are evenly spaced whole rows, or else part of one.
  RowBlock block_between(std::span<const Value> values, int64_t first, int64_t end) const;

  // A task that calls compute(block) all over the result.
  template <class Compute>
  TaskResult plan(const PlanContext& context, double cycles_each, const Compute& compute) const {
    constexpr int64_t kUnit = Buffer::kAlignment;  // So that threads share no cache line.
    const int64_t count = context.values[output_].count();
    const Workload load = {divide_up(count, kUnit), static_cast<double>(count) * cycles_each};
    return make_task(context, load,
                     [walk = *this, count, compute](std::span<Value> values, const Share& share) {
                       const int64_t end = std::min(share.end * kUnit, count);
                       for (int64_t first = share.first * kUnit; first < end;) {
                         const RowBlock block = walk.block_between(values, first, end);
                         compute(block);
                         first += block.rows * block.count;
                       }
                     });
  }

 private:
  static constexpr int64_t kLongRow = 96;
  static constexpr int64_t kLongBlock = 384;

  struct Source {
    Operand operand;
    TensorId id;
  };

  TensorId output_;
  std::vector<Source> sources_;
  int64_t row_ = INT64_MAX;  // The shortest of theirs, which divides the others.
  int64_t block_ = INT64_MAX;
  bool is_gathered_ = false;
};

}  // namespace twite::internal::cpu
