#include "backends/cpu/pointwise/operand.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/pointwise/kernels/strips.h"

namespace twite::internal::cpu {
namespace {

// Each copy doubles what is filled.
void repeat_bytes(std::byte* bytes, int64_t filled, int64_t wanted) {
  for (; filled < wanted; filled *= 2)
    std::memcpy(bytes + filled, bytes, std::min(filled, wanted - filled));
}

}  // namespace

Operand::Operand(Isa isa, const Shape& source, const Shape& target, int64_t element_bytes)
    : width_(element_bytes), repeat_(TWITE_KERNEL(isa, repeat_elements)) {
  const Shape shape = source.padded_to(target.rank());
  int64_t stride = 1;
  for (int axis = target.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    const bool repeats = shape[axis] == 1;
    if (rank_ > 0 && repeats == (strides_[rank_ - 1] == 0)) {
      sizes_[rank_ - 1] *= target[axis];
    } else {
      sizes_[rank_] = target[axis];
      strides_[rank_++] = repeats ? 0 : stride;
    }
    stride *= shape[axis];
  }
  if (rank_ == 0) {
    sizes_[0] = strides_[0] = rank_ = 1;
  } else if (strides_[rank_ - 1] == 0 && target.count() / sizes_[rank_ - 1] <= 2 * kStrip) {
    period_ = target.count() / sizes_[rank_ - 1];
    prepared_count_ = std::min(period_ - 1 + kStrip, target.count());
  }
}

void Operand::prepare(const std::byte* data, std::byte* prepared) const {
  if (period_ == 0) return;
  gather(prepared, data, 0, period_);
  repeat_bytes(prepared, period_ * width_, prepared_count_ * width_);
}

const std::byte* Operand::read(const std::byte* data, const std::byte* prepared, int64_t first,
                               int64_t count, std::byte* strip) const {
  if (period_ != 0) return prepared + first % period_ * width_;
  if (rank_ == 1) return data + first * width_;
  gather(strip, data, first, count);
  return strip;
}

OperandRows Operand::find_rows(const std::byte* data, int64_t first, RowBlock& block) const {
  OperandRows source = {element(data, first), strides_[0] * block.count, strides_[0] == 0};
  if (block.count == sizes_[0] && rank_ > 1) {
    source.row_step = strides_[1];
    block.rows = std::min(block.rows, sizes_[1] - first / sizes_[0] % sizes_[1]);
  } else {
    block.rows = std::min(block.rows, (sizes_[0] - first % sizes_[0]) / block.count);
  }
  return source;
}

const std::byte* Operand::element(const std::byte* data, int64_t index) const {
  int64_t offset = 0;
  for (int axis = 0; axis + 1 < rank_; index /= sizes_[axis++])
    offset += index % sizes_[axis] * strides_[axis];
  return data + (offset + index * strides_[rank_ - 1]) * width_;
}

void Operand::gather(std::byte* to, const std::byte* data, int64_t first, int64_t count) const {
  const int64_t row = sizes_[0];
  int64_t line = first / row;
  for (int64_t column = first % row; count > 0; column = 0) {
    const std::byte* const from = element(data, line * row + column);
    const int64_t done = std::min(count, row - column);
    // Whole rows go several at a time, to the end of the next axis.
    int64_t rows = done == row && count >= 2 * row ? count / row : 1;
    if (rows > 1 && rank_ > 2) rows = std::min(rows, sizes_[1] - line % sizes_[1]);
    if (strides_[0] == 0) {
      repeat_(to, from, rows, done, width_);
    } else {
      std::memcpy(to, from, done * width_);
      repeat_bytes(to, done * width_, rows * done * width_);
    }
    to += rows * done * width_;
    line += rows;
    count -= rows * done;
  }
}

}  // namespace twite::internal::cpu
