// Feeds a convolution's windows to the matrix kernel.
//
// If the input needs padding or converting, the rows that a band of output pixels reads are
// first staged in scratch. Every window then lies whole in memory, and the kernel never meets a
// border. Where floats need padding only at the sides, just the windows there are staged, in rows
// as long as the input's, so that the same offsets serve both.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/conv/kernels/geometry.h"
#include "backends/cpu/matmul/packed_matrix.h"

namespace twite::internal::cpu {

class Windows {
 public:
  // Output pixels `first` to `end` - 1 of one image.
  struct Band {
    int64_t image;
    int64_t first;
    int64_t end;
  };

  struct Input {
    Input(const std::byte* data) : data(data) {}

    // Floats that were quantized as the layer ran have a coding for each `pixels_each`.
    Input(const std::byte* data, const RowCoding* codings, int64_t pixels_each = 1)
        : data(data),
          codings(codings),
          pixels_each(pixels_each),
          find_codings(codings != nullptr ? codings_of : nullptr) {}

    const std::byte* data;
    const RowCoding* codings = nullptr;
    int64_t pixels_each = 1;

    // A build that has no codings leaves this out.
    const RowCoding* (*find_codings)(const Windows&, const Input&, const Band&,
                                     RowCoding*) = nullptr;
  };

  // Some of the panels.
  struct Stripe {
    int64_t first;
    int64_t end;
  };

  // A layer whose window is one pixel becomes one image, one pixel wide, of the whole batch.
  Windows(const PackedMatrix& matrix, const Geometry& geometry);

  const Geometry& shape() const { return shape_; }
  bool is_flat() const { return is_flat_; }
  int64_t pixels() const { return shape_.y.output * shape_.x.output; }  // Of one output image.
  int64_t pixel_bytes() const { return pixel_bytes_; }                  // As the kernel reads them.
  int64_t multiply_adds() const;

  // Gets ready for bands of up to this many pixels, and gives the scratch that they need.
  Result<size_t> plan_bands(int64_t band_pixels);

  void stage(const Input& input, const Band& band, std::byte* scratch) const;

  // The epilogue's pixels count from the band's first.
  void multiply(const Input& input, const Band& band, const Stripe& stripe,
                const Epilogue& epilogue, std::byte* scratch) const;

 private:
  // Columns `first` to `end` - 1.
  struct Columns {
    int64_t first = 0;
    int64_t end = 0;
  };

  // For each of a block's pixels. They may be written to `room`.
  static const RowCoding* codings_of(const Windows& windows, const Input& input, const Band& block,
                                     RowCoding* room);

  void list_runs(int64_t width);
  bool is_staged(const Band& band) const;
  bool stages_only_sides(const Band& band) const;
  void stage_columns(const Input& input, const Band& band, Columns padded, std::byte* to,
                     int64_t width) const;
  void find_windows_in_place(const void** windows, const Input& input, const Band& band,
                             const Band& block, const std::byte* sides) const;
  void copy_pixels(std::byte* to, const std::byte* input, int64_t first, int64_t count) const;
  void multiply_stripe(MatrixJob& job, const Stripe& stripe, const ptrdiff_t* run_offsets) const;

  const PackedMatrix& matrix_;
  const MatrixLayout& layout_;
  Geometry shape_;
  bool is_flat_;
  bool is_staged_;            // Some bands are, at least.
  int64_t unstaged_end_ = 0;  // Those that end by this pixel are not.
  size_t gathered_at_ = 0;    // In scratch.
  int64_t pixel_bytes_;
  int64_t width_;                       // Of the rows that the kernel reads, in pixels.
  Columns inner_;                       // Of the output, if their windows can be read in place.
  std::vector<ptrdiff_t> run_offsets_;  // For each group, and then again for windows in place.
};

}  // namespace twite::internal::cpu
