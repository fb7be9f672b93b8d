#include "backends/cpu/matmul/windows.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/matmul/kernels/dot/amx_matrix.h"
#include "backends/cpu/matmul/kernels/dot/sme_matrix.h"
#include "backends/cpu/matmul/kernels/short_sums.h"
#include "base/integers.h"

namespace twite::internal::cpu {
namespace {

// Kernels read up to a vector past a run, against zero weights.
constexpr int64_t kStagingSlack = 64;

// The input positions that the windows cover, padding included.
int64_t reach(const Axis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
}

bool is_padded(const Axis& axis) {
  return axis.padding > 0 || reach(axis, axis.output) > axis.input;
}

bool is_pointwise(const Axis& axis) {
  return axis.taps == 1 && axis.stride == 1 && !is_padded(axis);
}

bool is_converted(const PackedMatrix& matrix) {
  return matrix.stage != nullptr && (matrix.staging.element_bytes != 1 || matrix.staging.flip != 0);
}

bool reads_past_runs(const PackedMatrix& matrix) {
  const MatrixLayout& layout = matrix.layout;
  return matrix.stage != nullptr &&
         (layout.padded_run_length != layout.run_length || matrix.sum_rows != nullptr ||
          (layout.uses_short_sums() && layout.run_length % kGradedAtOnce != 0));
}

bool gathers_rows(const MatrixLayout& layout) {
  return layout.uses_unit() || layout.uses_short_sums();
}

int64_t bytes_to_gather(const MatrixLayout& layout) {
  const int64_t bytes = int64_t{layout.run_count} * layout.padded_run_length * layout.element_bytes;
  return layout.uses_amx()   ? kRowBlock * amx_window_stride(bytes)
         : layout.uses_sme() ? kSmeSumBytes + kRowBlock * bytes
                             : kRowBlock / kGroupRows * graded_tile_bytes(bytes);
}

// A row or two by themselves would wait on each product of floats, and read the weights once more.
// With a tile from the block before, they fill two middling tiles.
int64_t rows_in_block(const MatrixLayout& layout, int64_t rows) {
  const bool takes_rest =
      kHasFloats && layout.kind == MatrixKind::kFloats && !layout.uses_unit() && rows <= kMostFloatRows;
  return takes_rest ? rows : std::min<int64_t>(rows, kRowBlock);
}

}  // namespace

Windows::Windows(const PackedMatrix& matrix, const Geometry& geometry)
    : matrix_(matrix),
      layout_(matrix.layout),
      shape_(geometry),
      is_flat_(is_pointwise(geometry.y) && is_pointwise(geometry.x)),
      pixel_bytes_(geometry.channels * matrix.staging.element_bytes) {
  if (is_flat_) {
    const int64_t pixels = geometry.batch * geometry.y.input * geometry.x.input;
    shape_ = {.y = {.input = pixels, .output = pixels}, .channels = geometry.channels};
  }
  // A stride that is never taken could be any size.
  if (shape_.y.output == 1) shape_.y.stride = 1;
  if (shape_.x.output == 1 && layout_.pixels == 1) shape_.x.stride = 1;
  const bool is_changed = is_converted(matrix) || is_padded(geometry.y) || is_padded(geometry.x);
  is_staged_ = is_changed || reads_past_runs(matrix);
  // Reading on into the next pixels does no harm, except at the end of the tensor.
  if (is_flat_ && !is_changed) {
    unstaged_end_ = pixels() - divide_up(kStagingSlack, std::max<int64_t>(pixel_bytes_, 1));
  }
  width_ = is_staged_ ? reach(shape_.x, shape_.x.output) : shape_.x.input;
}

int64_t Windows::multiply_adds() const {
  // The zeros of a folded filter do not count.
  const int64_t zeros = (layout_.pixels - 1) * shape_.x.stride / layout_.pixels * shape_.channels;
  const double count = static_cast<double>(shape_.batch * pixels() * layout_.channels()) *
                       static_cast<double>(layout_.run_count * (layout_.run_length - zeros));
  return static_cast<int64_t>(std::min(count, 1e18));
}

Result<size_t> Windows::plan_bands(int64_t band_pixels) {
  size_t scratch_bytes = 0;
  if (is_staged_) {
    // A band that starts in mid-row touches one row more.
    const int64_t rows = std::min(divide_up(band_pixels, shape_.x.output) + 1, shape_.y.output);
    const double bytes = static_cast<double>(reach(shape_.y, rows)) * static_cast<double>(width_) *
                         static_cast<double>(pixel_bytes_);
    const int64_t image_bytes = shape_.y.input * shape_.x.input * pixel_bytes_;
    TWITE_REFUSE_UNLESS(bytes <= 16.0 * static_cast<double>(image_bytes) + (64 << 20),
                        "its padding is far larger than its input");
    scratch_bytes = round_up(static_cast<int64_t>(bytes) + kStagingSlack, Buffer::kAlignment);
  }
  if (gathers_rows(layout_)) {
    gathered_at_ = scratch_bytes;
    scratch_bytes += bytes_to_gather(layout_);
  }
  list_runs();
  return scratch_bytes;
}

void Windows::list_runs() {
  if (layout_.runs_are_blocks) {
    for (int64_t run = 0; run < layout_.run_count; ++run)
      run_offsets_.push_back(run * layout_.run_length);
    return;
  }
  const int64_t runs_in_row = layout_.run_count / shape_.y.taps;
  const auto groups = static_cast<int64_t>(layout_.panels.size()) / layout_.panels_in_group;
  for (int64_t group = 0; group < groups; ++group) {
    for (int64_t y = 0; y < shape_.y.taps; ++y) {
      for (int64_t x = 0; x < runs_in_row; ++x) {
        const int64_t pixel = y * shape_.y.dilation * width_ + x * shape_.x.dilation;
        run_offsets_.push_back(pixel * shape_.channels + group * (shape_.channels / groups));
      }
    }
  }
}

bool Windows::is_staged(const Band& band) const { return is_staged_ && band.end > unstaged_end_; }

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

void Windows::stage(const Input& input, const Band& band, std::byte* scratch) const {
  if (!is_staged(band)) return;
  const auto [image, first, end] = band;
  const Axis& x = shape_.x;
  const Axis& y = shape_.y;
  if (is_flat_) {
    return copy_pixels(scratch, input.data, first, end - first);
  }
  Staging padding = matrix_.staging;
  if (input.codings != nullptr) padding.zero = static_cast<int16_t>(input.codings[image].zero);
  const auto fill = [&](std::byte* to, int64_t pixels) { padding.fill(to, pixels * pixel_bytes_); };
  const int64_t rows = (end - 1) / x.output - first / x.output + 1;
  // Only a band within one row leaves columns out.
  const int64_t left = rows == 1 ? first % x.output * x.stride : 0;
  const int64_t right = rows == 1 ? left + reach(x, end - first) : width_;
  const int64_t inner_left = std::clamp(x.padding, left, right);
  const int64_t inner_right = std::clamp(x.padding + x.input, inner_left, right);

  const int64_t top = first / x.output * y.stride - y.padding;
  const int64_t step = y.taps == 1 ? y.stride : 1;
  for (int64_t line = 0; line < reach(y, rows); line += step) {
    std::byte* staged = scratch + line * width_ * pixel_bytes_;
    const int64_t row = top + line;
    if (row < 0 || row >= y.input || inner_left == inner_right) {
      fill(staged + left * pixel_bytes_, right - left);
      continue;
    }
    fill(staged + left * pixel_bytes_, inner_left - left);
    copy_pixels(staged + inner_left * pixel_bytes_, input.data,
                (image * y.input + row) * x.input + inner_left - x.padding,
                inner_right - inner_left);
    fill(staged + inner_right * pixel_bytes_, right - inner_right);
  }
}

void Windows::multiply(const Input& input, const Band& band, const Stripe& stripe,
                       const Epilogue& epilogue, std::byte* scratch) const {
  const int64_t row_step = shape_.y.stride * width_ * pixel_bytes_;
  const int64_t pixel_step = shape_.x.stride * pixel_bytes_;
  const std::byte* source =
      is_staged(band) ? scratch : input.data + band.image * shape_.y.input * width_ * pixel_bytes_;
  int64_t row = is_staged(band) ? 0 : band.first / shape_.x.output * row_step;
  int64_t x = band.first % shape_.x.output;

  const void* rows[kMostFloatRows];
  RowCoding codings[kRowBlock];
  MatrixJob job = layout_.job(matrix_.panels, matrix_.bias);
  job.rows = rows;
  job.row_codings = codings;
  job.weight_scales = matrix_.terms.scales;
  job.block_scales = matrix_.terms.block_scales;
  job.scales_are_halves = matrix_.terms.scales_are_halves;
  job.weight_sums = matrix_.terms.sums;
  job.input_zero = matrix_.staging.zero;
  job.weight_zero = matrix_.weight_zero;
  job.epilogue = &epilogue;
  if (gathers_rows(layout_)) job.scratch = scratch + gathered_at_;
  const int64_t pixels = band.end - band.first;
  for (job.first_pixel = 0; job.first_pixel < pixels; job.first_pixel += job.row_count) {
    job.row_count = static_cast<int>(rows_in_block(layout_, pixels - job.first_pixel));
    if (input.codings != nullptr && is_flat_ && input.pixels_each == 1) {
      job.row_codings = input.codings + band.first + job.first_pixel;
    } else if (input.codings != nullptr) {
      int64_t image = is_flat_ ? (band.first + job.first_pixel) / input.pixels_each : band.image;
      int64_t left = is_flat_
                         ? input.pixels_each - (band.first + job.first_pixel) % input.pixels_each
                         : kRowBlock;
      for (int i = 0; i < job.row_count; ++i) {
        codings[i] = input.codings[image];
        if (--left > 0) continue;
        ++image;
        left = input.pixels_each;
      }
    }
    if (is_flat_) {
      for (int i = 0; i < job.row_count; ++i, row += row_step) rows[i] = source + row;
    } else {
      for (int i = 0; i < job.row_count; ++i) {
        rows[i] = source + row + x * pixel_step;
        if (++x < shape_.x.output) continue;
        x = 0;
        row += row_step;
      }
    }
    multiply_stripe(job, stripe);
  }
}

void Windows::multiply_stripe(MatrixJob job, const Stripe& stripe) const {
  int32_t row_bias[kRowBlock];
  for (int64_t panel = stripe.first; panel < stripe.end; panel += job.panel_count) {
    const int64_t group = panel / layout_.panels_in_group;
    job.run_offsets = &run_offsets_[group * layout_.run_count];
    job.panels = &layout_.panels[panel];
    job.panel_count =
        static_cast<int>(std::min(stripe.end, (group + 1) * layout_.panels_in_group) - panel);
    if (matrix_.sum_rows != nullptr) {
      matrix_.sum_rows(job, matrix_.ones.data(), layout_.is_deep ? 1 : -matrix_.weight_zero,
                       row_bias);
      job.row_bias = row_bias;
    }
    matrix_.multiply(job);
  }
}

}  // namespace twite::internal::cpu
