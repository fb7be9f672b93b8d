// The matrix product behind convolutions and fully connected layers.
//
// A row of the left matrix is one output pixel's window: a few runs of consecutive elements, at
// fixed offsets from the pixel's own address. So there is no im2col copy and no table of pointers,
// and a first layer's width * channels is a single run.
//
// The right matrix is packed in panels, each a few vectors of output channels wide, in the order
// that a tile reads it: for each run and each step along it, one vector for each column. A step is
// one float, or the matrix_depth bytes that an instruction takes for each channel.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/isa.h"
#include "backends/cpu/matmul/kernels/epilogue.h"

namespace twite::internal::cpu {

// Rows are handed over in blocks of at most this many, which every tile's height divides.
inline constexpr int kRowBlock = 48;

// A last block of plain floats may have this many.
inline constexpr int kMostFloatRows = kRowBlock + 2;

// A packed float product adds its terms one after another. Past this many, the roundings of terms
// that are alike could add up to a ten-thousandth of the sum, so it is taken in pieces.
inline constexpr int32_t kDeepestFloatSum = 1 << 14;

// With 16 registers, an odd vector of floats is better joined to a panel than left by itself.
[[gnu::always_inline]] constexpr int widest_float_panel(const IsaTraits& traits) {
  return traits.panel_vectors == 2 ? 3 : traits.panel_vectors;
}

// Whether a tile of bytes that is one vector wide takes two steps at once, on AVX-512. In a
// shallower layer, adding up the pairs of lanes would cost more than they save.
[[gnu::always_inline]] constexpr bool pairs_steps(int64_t run_count, int64_t run_length) {
  return run_length >= 16 && run_count * run_length >= 48;
}

struct Panel {
  // A layer with very few outputs would leave most lanes idle. Its one panel holds each channel's
  // runs by themselves, padded to whole vectors, and the lanes go along the runs.
  static constexpr int32_t kNarrow = 0;

  size_t offset = 0;  // In bytes, into the packed weights.
  int32_t vectors = 0;
  int32_t first_channel = 0;

  // In a layer that gives floats, the last vector ends here, unless the panel is narrower than one.
  int32_t end_channel = 0;
};

// value = (staged value - zero) * step
struct RowCoding {
  float step;
  int32_t zero;
};

// One block of rows against some of the panels.
struct MatrixJob {
  const void* const* rows = nullptr;
  int row_count = 0;
  int64_t first_pixel = 0;

  const ptrdiff_t* run_offsets = nullptr;  // In elements.
  int run_count = 0;
  int run_length = 0;  // In elements, a whole number of steps.

  const std::byte* weights = nullptr;
  size_t weight_bytes = 0;  // How far from there it may prefetch.
  const Panel* panels = nullptr;
  int panel_count = 0;

  // What sums start from, for each channel: floats, or int32 with the input's zero point folded in.
  const void* bias = nullptr;

  // For bytes, if not null: an amount to add to all of a row's sums. It has kRowBlock entries.
  const int32_t* row_bias = nullptr;

  // For rows that were quantized as the layer ran: each row's coding, and each channel's scale
  // and sum of weights. `bias` is then floats.
  const RowCoding* row_codings = nullptr;
  const float* weight_scales = nullptr;
  const int32_t* weight_sums = nullptr;

  // For compact panels: see compact_matrix.h.
  int weight_bits = 8;
  int blocks = 1;
  const void* block_scales = nullptr;
  bool scales_are_halves = false;

  // For deep sums, as the bytes are staged and packed.
  int32_t input_zero = 0;
  int32_t weight_zero = 0;

  const Epilogue* epilogue = nullptr;
  std::byte* scratch = nullptr;  // For kernels that gather their rows.

  // All but its first rows, for a layer that gives floats.
  [[gnu::always_inline]] MatrixJob without_rows(int count) const {
    MatrixJob rest = *this;
    rest.rows += count;
    rest.row_count -= count;
    rest.first_pixel += count;
    if (row_codings != nullptr) rest.row_codings += count;
    return rest;
  }
};

using MatrixKernel = void (*)(const MatrixJob&);

template <Isa I>
void multiply_floats(const MatrixJob& job);

inline constexpr int kWidestUnpackedTile = 4;  // In vectors of channels.

// The weights are as a file has them, one channel after another, and panels only divide the work.
template <Isa I>
void multiply_unpacked(const MatrixJob& job);

// Only for AVX-512, on a processor that has its bfloat16 extension. Runs are of an even length.
template <Isa I>
void multiply_bfloats(const MatrixJob& job);

// Stages rows for that. It takes what stage_activations() does, with floats in place of bytes.
template <Isa I>
void round_to_bfloats(void* bfloats, const uint8_t* floats, int64_t count, uint8_t flip);

// The rows are staged: see dot/staging.h. Without `AnyWidth`, no panel may be more than one vector
// short of the widest.
template <Isa I, bool AnyWidth>
void multiply_bytes(const MatrixJob& job);

// Bytes times bytes, scaled back to floats.
template <Isa I>
void multiply_hybrid(const MatrixJob& job);

}  // namespace twite::internal::cpu
