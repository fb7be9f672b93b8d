#include "backends/cpu/likely_shape.h"

#include <algorithm>

namespace twite::internal::cpu {

Shape guess_open_lengths(const TensorDecl& tensor) {
  // A decoder may have enlarged an image of one pixel to this.
  constexpr int32_t kLargestStandIn = 4;
  constexpr int32_t kUsualLength = 128;
  Shape shape = tensor.shape;
  const Shape& signature = tensor.shape_signature;
  if (signature.rank() != shape.rank() || shape.count() == 0) return shape;
  // Networks halve an image as they double its channels, and by 64 of those it is about 64 a side.
  const bool is_image = shape.rank() == 4 && signature[1] < 0 && signature[2] < 0;
  const int32_t usual = is_image ? std::clamp(64 * 64 / shape[3], 8, kUsualLength) : kUsualLength;
  for (int axis = 1; axis < std::min(shape.rank() - 1, 3); ++axis) {
    if (signature[axis] < 0 && shape[axis] <= kLargestStandIn) shape.set(axis, usual);
  }
  return shape;
}

}  // namespace twite::internal::cpu
