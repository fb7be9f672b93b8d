#include "backends/shared/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "backends/shared/short_copies.h"
#include "base/integers.h"

namespace twite::internal {

// Tensors are little-endian, so the first bytes of a value are the narrower value.
void Elements::set_integer(int64_t index, int64_t value) const {
  if (width == sizeof(int64_t)) return void(std::memcpy(from(index).data, &value, sizeof(int64_t)));
  if (width == sizeof(int32_t)) return void(std::memcpy(from(index).data, &value, sizeof(int32_t)));
  std::memcpy(from(index).data, &value, width);
}

Strides strides_of(const Shape& shape) {
  Strides strides = {};
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

bool advance(Position& position, const Shape& shape) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

int64_t offset_of(const Position& position, const Strides& strides) {
  return std::inner_product(position.begin(), position.end(), strides.begin(), int64_t{0});
}

StridedCopy& StridedCopy::axis(int64_t count, int64_t source_stride, int64_t target_stride) {
  if (count == 0) is_empty_ = true;
  if (is_empty_ || count == 1) return *this;
  if (rank_ > 0 && axes_[rank_ - 1].source_stride == count * source_stride &&
      axes_[rank_ - 1].target_stride == count * target_stride) {
    count *= axes_[--rank_].count;
  }
  axes_[rank_++] = {count, source_stride, target_stride};
  return *this;
}

int64_t StridedCopy::count() const {
  int64_t count = is_empty_ ? 0 : 1;
  for (int level = 0; level < rank_; ++level) count *= axes_[level].count;
  return count;
}

void StridedCopy::run(Elements source, Elements target) const {
  if (is_empty_) return;
  if (rank_ == 0) return copy_elements(source, target, 1);
  run_from(0, axes_[0].count, source, target);
}

void StridedCopy::run_from(int level, int64_t count, Elements source, Elements target) const {
  const Axis& axis = axes_[level];
  const Axis& last = axes_[rank_ - 1];
  const bool has_rows = last.source_stride == 1 && last.target_stride == 1;
  const int line_level = rank_ - (has_rows ? 2 : 1);
  if (level > line_level) return copy_elements(source, target, count);
  if (level == line_level) {
    const int64_t width = source.width;
    return copy_pieces({source.data, axis.source_stride * width},
                       {target.data, axis.target_stride * width}, count,
                       has_rows ? last.count * width : width);
  }
  // A transposition goes in strips, so that its cache lines last from one line to the next.
  constexpr int64_t kStrip = 32;
  const Axis& next = axes_[level + 1];
  const bool crosses = level + 1 == line_level && axis.source_stride == 1;
  const int64_t strip = crosses ? kStrip : next.count;
  for (int64_t first = 0; first < next.count; first += strip) {
    for (int64_t i = 0; i < count; ++i) {
      run_from(level + 1, std::min(strip, next.count - first),
               source.from(i * axis.source_stride + first * next.source_stride),
               target.from(i * axis.target_stride + first * next.target_stride));
    }
  }
}

StridedCopy box_copy(const Shape& box, const Strides& source, const Strides& target) {
  StridedCopy copy;
  for (int axis = 0; axis < box.rank(); ++axis) copy.axis(box[axis], source[axis], target[axis]);
  return copy;
}

AxisSelection steps_inside(int64_t start, int64_t step, int64_t count, int64_t size) {
  const int64_t first = divide_up(std::max<int64_t>(-start, 0), step);
  const int64_t end = std::min(divide_up(std::max<int64_t>(size - start, 0), step), count);
  return {.first = first,
          .step = end - first > 1 ? step : 0,
          .count = std::max<int64_t>(end - first, 0)};
}

void copy_pieces(Elements source, Elements target, int64_t count, int64_t bytes) {
  with_copy_of(bytes, [=](auto copy) {
    for (int64_t i = 0; i < count; ++i) copy(target.from(i).data, source.from(i).data);
  });
}

void copy_elements(Elements source, Elements target, int64_t count) {
  if (count > 0 && source.data != target.data) {
    std::memcpy(target.data, source.data, count * source.width);
  }
}

// Each copy doubles what is filled, for as long as its source stays in L1.
void fill_elements(Elements value, Elements target, int64_t count) {
  copy_elements(value, target, std::min<int64_t>(count, 1));
  constexpr int64_t kLongestCopy = 4096;
  for (int64_t filled = 1; filled < count; filled += std::min(filled, kLongestCopy)) {
    copy_elements(target, target.from(filled), std::min({filled, kLongestCopy, count - filled}));
  }
}

}  // namespace twite::internal
