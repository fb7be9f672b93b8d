#include "backends/cpu/matmul/windows.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/matmul/deep_floats.h"
#include "backends/cpu/matmul/kernels/inner_products.h"
#include "backends/cpu/matmul/kernels/short_sums.h"
#include "base/integers.h"

namespace twite::internal::cpu {
namespace {

// Kernels read up to a vector past a run, against zero weights.
constexpr int64_t kStagingSlack = 64;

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

// A row or two by themselves would wait on each product of floats, and read the weights once more.
// With a tile from the block before, they fill two middling tiles.
int64_t rows_in_block(const MatrixLayout& layout, int64_t rows) {
  const MatrixEngine& engine = layout.engine();
  if (kIsOnX86 && engine.rows_in_block != nullptr) return engine.rows_in_block(layout, rows);
  const bool takes_rest =
      kHasFloats && layout.kind == MatrixKind::kFloats && !engine.is_unit && rows <= kMostFloatRows;
  return takes_rest ? rows : std::min<int64_t>(rows, kRowBlock);
}

// Writes the addresses of `count` windows, in pairs of pairs, and so up to three more.
constexpr int kSpareWindows = 3;

[[gnu::noinline]] void space_evenly(const void** windows, int64_t count, const std::byte* first,
                                    int64_t step) {
  using Pair [[gnu::vector_size(2 * sizeof(void*))]] = uintptr_t;
  const auto apart = static_cast<uintptr_t>(step);
  Pair pair = Pair{0, apart} + reinterpret_cast<uintptr_t>(first);
  for (int64_t i = 0; i < count; i += 4, pair += 4 * apart) {
    const Pair later = pair + 2 * apart;
    std::memcpy(static_cast<void*>(windows + i), &pair, sizeof pair);
    std::memcpy(static_cast<void*>(windows + i + 2), &later, sizeof later);
  }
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
  if (kHasFloats && is_staged_ && matrix.stage == nullptr && !layout_.runs_are_blocks) {
    const Axis& x = shape_.x;
    const int64_t last_start = x.input + x.padding - reach(x, 1);
    const Columns inner = {divide_up(x.padding, x.stride),
                           std::min(last_start / x.stride + 1, x.output)};
    if (inner.first < inner.end &&
        2 * (reach(x, inner.first) + reach(x, x.output - inner.end) + 2 * x.stride) <= x.input)
      inner_ = inner;
  }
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
    const double bytes =
        static_cast<double>(reach(shape_.y, rows)) *
        static_cast<double>(inner_.end > 0 ? std::max(width_, shape_.x.input) : width_) *
        static_cast<double>(pixel_bytes_);
    const int64_t image_bytes = shape_.y.input * shape_.x.input * pixel_bytes_;
    TWITE_REFUSE_UNLESS(bytes <= 16.0 * static_cast<double>(image_bytes) + (64 << 20),
                        "its padding is far larger than its input");
    scratch_bytes = round_up(static_cast<int64_t>(bytes) + kStagingSlack, Buffer::kAlignment);
  }
  if (const auto bytes_to_gather = layout_.engine().scratch_bytes) {
    gathered_at_ = scratch_bytes;
    scratch_bytes += bytes_to_gather(layout_, band_pixels);
  }
  list_runs(width_);
  if (kHasFloats && inner_.end > 0) list_runs(shape_.x.input);
  return scratch_bytes;
}

void Windows::list_runs(int64_t width) {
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
        const int64_t pixel = y * shape_.y.dilation * width + x * shape_.x.dilation;
        run_offsets_.push_back(pixel * shape_.channels + group * (shape_.channels / groups));
      }
    }
  }
}

// For a block of the band's pixels. The right side is staged at the end of each line of `sides`.
void Windows::find_windows_in_place(const void** windows, const Input& input, const Band& band,
                                    const Band& block, const std::byte* sides) const {
  const Axis& x = shape_.x;
  const Axis& y = shape_.y;
  int64_t row = block.first / x.output;
  int64_t column = block.first % x.output;
  for (const void** const end = windows + (block.end - block.first); windows != end;) {
    const bool is_left = column < inner_.first;
    const bool is_inner = !is_left && column < inner_.end;
    const int64_t line = is_inner ? band.image * y.input + row * y.stride - y.padding
                                  : (row - band.first / x.output) * y.stride;
    const int64_t shift = is_left ? 0 : is_inner ? x.padding : width_ - x.input;
    const std::byte* const start = (is_inner ? input.data : sides) +
                                   (line * x.input + column * x.stride - shift) * pixel_bytes_;
    const int64_t stop = is_left ? inner_.first : is_inner ? inner_.end : x.output;
    const int64_t count = std::min<int64_t>(stop - column, end - windows);
    space_evenly(windows, count, start, x.stride * pixel_bytes_);
    windows += count;
    column += count;
    if (column < x.output) continue;
    column = 0;
    ++row;
  }
}

const RowCoding* Windows::codings_of(const Windows& windows, const Input& input, const Band& block,
                                     RowCoding* room) {
  const auto [image, first, end] = block;
  const int64_t each = input.pixels_each;
  if (!windows.is_flat_) {
    std::fill_n(room, end - first, input.codings[image]);
    return room;
  }
  if (each == 1) return input.codings + first;
  for (int64_t pixel = first, alike = 0; pixel < end; pixel += alike) {
    alike = std::min(end - pixel, each - pixel % each);
    std::fill_n(room + (pixel - first), alike, input.codings[pixel / each]);
  }
  return room;
}

void Windows::multiply(const Input& input, const Band& band, const Stripe& stripe,
                       const Epilogue& epilogue, std::byte* scratch) const {
  const int64_t row_step = shape_.y.stride * width_ * pixel_bytes_;
  const int64_t pixel_step = shape_.x.stride * pixel_bytes_;
  const std::byte* source =
      is_staged(band) ? scratch : input.data + band.image * shape_.y.input * width_ * pixel_bytes_;
  int64_t row = is_staged(band) ? 0 : band.first / shape_.x.output * row_step;
  int64_t x = band.first % shape_.x.output;

  const void* rows[(kIsOnX86 ? kMostInnerRows : kMostFloatRows) + kSpareWindows];
  RowCoding codings[kRowBlock];
  MatrixJob job = layout_.job(matrix_.panels, matrix_.bias);
  job.rows = rows;
  job.weight_scales = matrix_.terms.scales;
  job.block_scales = matrix_.terms.block_scales;
  job.scales_are_halves = matrix_.terms.scales_are_halves;
  job.weight_sums = matrix_.terms.sums;
  job.input_zero = matrix_.staging.zero;
  job.weight_zero = matrix_.weight_zero;
  job.epilogue = &epilogue;
  if (layout_.engine().scratch_bytes != nullptr) job.scratch = scratch + gathered_at_;
  const bool is_in_place = stages_only_sides(band);
  const int64_t pixels = band.end - band.first;
  for (job.first_pixel = 0; job.first_pixel < pixels; job.first_pixel += job.row_count) {
    job.row_count = static_cast<int>(rows_in_block(layout_, pixels - job.first_pixel));
    const int64_t first = band.first + job.first_pixel;
    const Band block = {band.image, first, first + job.row_count};
    if (input.find_codings != nullptr)
      job.row_codings = input.find_codings(*this, input, block, codings);
    if (is_in_place) {
      find_windows_in_place(rows, input, band, block, scratch);
    } else if (is_flat_) {
      space_evenly(rows, job.row_count, source + row + job.first_pixel * row_step, row_step);
    } else {
      for (int64_t done = 0, count = 0; done < job.row_count; done += count) {
        count = std::min(job.row_count - done, shape_.x.output - x);
        space_evenly(rows + done, count, source + row + x * pixel_step, pixel_step);
        x += count;
        if (x < shape_.x.output) continue;
        x = 0;
        row += row_step;
      }
    }
    multiply_stripe(job, stripe, &run_offsets_[is_in_place ? run_offsets_.size() / 2 : 0]);
  }
}

void Windows::multiply_stripe(MatrixJob& job, const Stripe& stripe,
                              const ptrdiff_t* run_offsets) const {
  int32_t row_bias[kRowBlock];
  for (int64_t panel = stripe.first; panel < stripe.end; panel += job.panel_count) {
    const int64_t group = panel < layout_.panels_in_group ? 0 : panel / layout_.panels_in_group;
    job.run_offsets = run_offsets + group * layout_.run_count;
    job.panels = &layout_.panels[panel];
    job.panel_count =
        static_cast<int>(std::min(stripe.end, (group + 1) * layout_.panels_in_group) - panel);
    if (matrix_.sum_rows != nullptr) {
      matrix_.sum_rows(job, matrix_.ones.data(), layout_.is_deep ? 1 : -matrix_.weight_zero,
                       row_bias);
      job.row_bias = row_bias;
    }
    if (kHasFloats && matrix_.zeros != nullptr) {
      multiply_in_pieces(matrix_.multiply, layout_, job, matrix_.zeros);
    } else {
      matrix_.multiply(job);
    }
    job.row_bias = nullptr;
  }
  if (!kHasFloats || stripe.first == stripe.end) return;
  apply_function(*job.epilogue, job.first_pixel, job.row_count,
                 layout_.panels[stripe.first].first_channel,
                 layout_.panels[stripe.end - 1].end_channel);
}

}  // namespace twite::internal::cpu
