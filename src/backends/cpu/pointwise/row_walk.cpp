#include "backends/cpu/pointwise/row_walk.h"

#include <algorithm>

namespace twite::internal::cpu {

RowWalk::RowWalk(const PlanContext& context, Isa isa, TensorId a, TensorId b, TensorId output)
    : output_(output) {
  for (const TensorId id : {a, b}) {
    const Value& input = context.values[id];
    add(Operand(isa, input.shape, context.values[output].shape,
                static_cast<int64_t>(input.element_bytes())),
        id);
  }
}

void RowWalk::add(const Operand& operand, TensorId id) {
  sources_.push_back({operand, id});
  row_ = std::min(row_, operand.row());
  block_ = std::min(block_, operand.plane());
  is_gathered_ |= operand.is_broadcast() && operand.prepared_bytes() == 0;
}

RowBlock RowWalk::block_between(std::span<const Value> values, int64_t first, int64_t end) const {
  const Value& output = values[output_];
  RowBlock block;
  block.output = output.data + first * output.element_bytes();
  block.count = std::min(end - first, row_ - first % row_);
  block.rows = block.count < row_ ? 1 : (end - first) / row_;
  for (size_t i = 0; i < sources_.size(); ++i)
    block.sources[i] = sources_[i].operand.find_rows(values[sources_[i].id].data, first, block);
  return block;
}

}  // namespace twite::internal::cpu
