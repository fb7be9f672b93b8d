// A product of floats by Winograd's inner product, for processors whose adders stand idle beside
// their multipliers:
//
//   a1 w1 + a2 w2  =  (a1 + w2) (a2 + w1)  -  a1 a2  -  w1 w2
//
// The last two terms are summed once for each row and once for each channel. A step takes a pair
// and one plain term, which keeps both kinds of unit busy: three products for two multiplications.
//
// Rows and channels are scaled by powers of two to a mean size near 1, so that neither drowns the
// other. Only those that pass the bounds below are paired, and the rest get plain sums. The sizes
// of an output's own terms then add up to at least 1/256 for each term, and those of the extra ones
// to at most 4.
#pragma once

#include "backends/cpu/matmul/kernels/matrix.h"
#include "base/integers.h"

namespace twite::internal::cpu {

// No more of a channel's weights than this may be under kSmallWeight. Without that many elements,
// and with the rest cut off at 1, a row's sizes must still add up to kLeastMass for each term.
[[gnu::always_inline]] constexpr int most_small_weights(int terms) { return terms / 8 + 4; }
inline constexpr float kSmallWeight = 1.0F / 32;
inline constexpr float kLeastMass = 1.0F / 8;

// For each term: the sizes of a1 a2, or of w1 w2, added up.
inline constexpr float kMostExtraMass = 2;

inline constexpr int kInnerTileRows = 6;
inline constexpr int kInnerTileVectors = 3;
inline constexpr int kMostInnerRows = 192;   // In a block.
inline constexpr int kMostInnerSteps = 256;  // In a piece of a panel.

// A panel has its terms and zeros up to whole steps. Then come two floats for each channel: less
// its sum of w1 w2, and what undoes its scale. If any channel may not be paired, the first is NaN.
[[gnu::always_inline]] constexpr int64_t inner_channel_bytes(int64_t terms, int element_bytes) {
  return round_up(terms, 3) * element_bytes + 8;
}

// In floats. An odd number of cache lines keeps rows in different sets.
[[gnu::always_inline]] constexpr int64_t inner_row_stride(int64_t terms) {
  return 16 * (3 * divide_up(terms, 3 * 16) | 1);
}

// Between the pieces of a deep panel. Each kind of row may have a spare one.
[[gnu::always_inline]] constexpr int64_t inner_saved_sums(int64_t rows) {
  return (rows + 2) * kInnerTileVectors * 16;
}

// The staged rows, those sums, and a piece of a compact panel, widened.
[[gnu::always_inline]] constexpr int64_t inner_scratch_bytes(int64_t terms, int64_t rows,
                                                             bool is_compact) {
  const int64_t widened = is_compact ? 3 * kMostInnerSteps * kInnerTileVectors * 16 : 0;
  return 4 * (rows * inner_row_stride(terms) + inner_saved_sums(rows) + widened);
}

// These are only for AVX-512, and for panels of two or three vectors. Weights are floats,
// float16, or int8 with a scale for each channel in `block_scales`.

// Turns a panel that was packed as for the plain product into the above.
template <Isa I, class Weight>
void prepare_inner_panel(std::byte* packed, int vectors, int terms);

template <Isa I, class Weight>
void multiply_by_inner_products(const MatrixJob& job);

}  // namespace twite::internal::cpu
