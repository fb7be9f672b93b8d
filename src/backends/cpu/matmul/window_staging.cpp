// The part of Windows that copies and pads the input.
#include <algorithm>
#include <cstring>

#include "backends/cpu/matmul/windows.h"
#include "base/integers.h"

namespace twite::internal::cpu {

bool Windows::is_staged(const Band& band) const { return is_staged_ && band.end > unstaged_end_; }

bool Windows::stages_only_sides(const Band& band) const {
  if (!kHasFloats || inner_.end == 0) return false;
  const Axis& y = shape_.y;
  return band.first / shape_.x.output * y.stride >= y.padding &&
         reach(y, divide_up(band.end, shape_.x.output)) <= y.input + y.padding;
}

// `first` is a pixel's index in the whole input.
void Windows::copy_pixels(std::byte* to, const std::byte* input, int64_t first,
                          int64_t count) const {
  if (matrix_.stage == nullptr) {
    std::memcpy(to, input + first * pixel_bytes_, count * pixel_bytes_);
  } else {
    const int element_bytes = layout_.has_integer_sums() ? 1 : sizeof(float);
    matrix_.stage(to,
                  reinterpret_cast<const uint8_t*>(input) + first * shape_.channels * element_bytes,
                  count * shape_.channels, matrix_.staging.flip);
  }
}

// Writes a line for each input row of the band, `width` pixels apart.
void Windows::stage_columns(const Input& input, const Band& band, Columns padded, std::byte* to,
                            int64_t width) const {
  const Axis& x = shape_.x;
  const Axis& y = shape_.y;
  Staging padding = matrix_.staging;
  if (input.codings != nullptr) padding.zero = static_cast<int16_t>(input.codings[band.image].zero);
  const auto at = [&](int64_t column) { return to + (column - padded.first) * pixel_bytes_; };
  const auto fill = [&](int64_t first, int64_t end) {
    padding.fill(at(first), (end - first) * pixel_bytes_);
  };
  const int64_t left = std::clamp(x.padding, padded.first, padded.end);
  const int64_t right = std::clamp(x.padding + x.input, left, padded.end);

  const int64_t first_row = band.first / x.output;
  const int64_t top = first_row * y.stride - y.padding;
  const int64_t bottom = top + reach(y, divide_up(band.end, x.output) - first_row);
  // A wide dilation leaves rows between those that one tap reads for the band and the next.
  const int64_t tap_span = bottom - top - reach(y, 1);
  const int64_t step = y.taps == 1 ? y.stride : 1;
  for (int64_t row = top; row < bottom; row += step, to += step * width * pixel_bytes_) {
    if ((row - top) % y.dilation > tap_span) continue;
    if (row < 0 || row >= y.input || left == right) {
      fill(padded.first, padded.end);
      continue;
    }
    fill(padded.first, left);
    copy_pixels(at(left), input.data, (band.image * y.input + row) * x.input + left - x.padding,
                right - left);
    fill(right, padded.end);
  }
}

void Windows::stage(const Input& input, const Band& band, std::byte* scratch) const {
  if (!is_staged(band)) return;
  if (is_flat_) return copy_pixels(scratch, input.data, band.first, band.end - band.first);
  const Axis& x = shape_.x;
  if (stages_only_sides(band)) {
    if (inner_.first > 0) stage_columns(input, band, {0, reach(x, inner_.first)}, scratch, x.input);
    if (inner_.end == x.output) return;
    const Columns right = {inner_.end * x.stride, width_};
    return stage_columns(input, band, right,
                         scratch + (right.first + x.input - width_) * pixel_bytes_, x.input);
  }
  // Only a band within one row leaves columns out.
  const int64_t start = band.first % x.output;
  const int64_t pixels = band.end - band.first;
  const Columns columns = start + pixels <= x.output
                              ? Columns{start * x.stride, reach(x, start + pixels)}
                              : Columns{0, width_};
  stage_columns(input, band, columns, scratch + columns.first * pixel_bytes_, width_);
}

}  // namespace twite::internal::cpu
