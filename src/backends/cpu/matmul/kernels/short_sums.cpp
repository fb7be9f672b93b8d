#include "backends/cpu/matmul/kernels/short_sums.h"

#if defined(__AVX2__) && !defined(__AVX512F__)

#include "backends/cpu/simd/graded_tile.h"
#include "backends/cpu/simd/hybrid_arithmetic.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

constexpr int kQuad = kGroupDepth / 2;  // The elements that a lane takes at once.

using Shorts [[gnu::vector_size(sizeof(__m256i))]] = int16_t;
constexpr Shorts kOnes = Shorts{} + 1;
constexpr Shorts kLowBytes = Shorts{} + 255;

// The order of these is fixed, as in dot(), so that the sums stay in their registers.
template <bool Centred>
TWITE_INLINE __m256i multiply_pairs(__m256i weights, __m256i inputs) {
  __m256i pairs;
  __asm__ volatile("vpmaddubsw %1, %2, %0"
                   : "=x"(pairs)
                   : "x"(Centred ? inputs : weights), "x"(Centred ? weights : inputs));
  return pairs;
}

template <bool Centred>
TWITE_INLINE __m256i widen_weights(__m256i bytes, bool are_odd) {
  const auto other = bit_cast<__m256i>(*unforeseen(Centred ? &kLowBytes : &kOnes));
  if (Centred) return are_odd ? _mm256_srli_epi16(bytes, 8) : bytes & other;
  return are_odd ? _mm256_srai_epi16(bytes, 8) : _mm256_maddubs_epi16(other, bytes);
}

TWITE_INLINE __m256i add_shorts(__m256i a, __m256i b) {
  __asm__ volatile("vpaddw %1, %0, %0" : "+x"(a) : "x"(b));
  return a;
}

// A full tile has no register left for the ones, so they may stay in memory.
template <bool IsFull = false, int Width>
TWITE_INLINE void add_widened(Ints (&sums)[Width], __m256i (&shorts)[Width],
                              const Shorts& ones = kOnes) {
  TWITE_UNROLL for (__m256i& each : shorts) {
    if constexpr (IsFull) __asm__ volatile("vpmaddwd %1, %0, %0" : "+x"(each) : "m"(ones));
    if constexpr (!IsFull) __asm__ volatile("vpmaddwd %1, %0, %0" : "+x"(each) : "x"(ones));
  }
  TWITE_UNROLL for (int n = 0; n < Width; ++n) {
    __asm__ volatile("vpaddd %1, %0, %0" : "+x"(sums[n]) : "x"(shorts[n]));
  }
}

TWITE_INLINE __m256i weights_in_register(const __m256i* packed) {
  return bit_cast<__m256i>(in_register(read<Floats>(packed)));
}

template <bool Centred, int Rows, int Width>
TWITE_INLINE void add_in_fours(Ints (&sums)[Rows][Width], const int8_t* inputs,
                               const __m256i* packed) {
  __m256i weights[2 * Width];
  TWITE_UNROLL for (int i = 0; i < 2 * Width; ++i) weights[i] = weights_in_register(packed + i);
  TWITE_UNROLL for (int m = 0; m < Rows; ++m, inputs += kGroupDepth) {
    // In this order, a full tile's sums all keep their registers.
    const __m256i first = splat_group(inputs);
    __m256i shorts[Width];
    TWITE_UNROLL for (int n = 0; n < Width; ++n) shorts[n] =
        multiply_pairs<Centred>(weights[n], first);
    const __m256i second = splat_group(inputs + kQuad);
    TWITE_UNROLL for (int n = 0; n < Width; ++n) {
      shorts[n] = add_shorts(shorts[n], multiply_pairs<Centred>(weights[Width + n], second));
    }
    add_widened<Rows == kGroupRows && Width == 2>(sums[m], shorts);
  }
}

template <bool Centred, int Rows, int Width>
TWITE_INLINE void add_in_twos(Ints (&sums)[Rows][Width], const int8_t* inputs,
                              const __m256i* packed) {
  const Shorts ones = *unforeseen(&kOnes);  // Or they would take a register from the other grades.
  TWITE_UNROLL for (int half = 0; half < 2; ++half, inputs += kQuad, packed += Width) {
    __m256i weights[Width];
    TWITE_UNROLL for (int n = 0; n < Width; ++n) weights[n] = weights_in_register(packed + n);
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      const __m256i quad = splat_group(inputs + m * kGroupDepth);
      __m256i shorts[Width];
      TWITE_UNROLL for (int n = 0; n < Width; ++n) shorts[n] =
          multiply_pairs<Centred>(weights[n], quad);
      add_widened(sums[m], shorts, ones);
    }
  }
}

template <bool Centred, int Rows, int Width>
TWITE_INLINE void add_words(Ints (&sums)[Rows][Width], const int16_t* words,
                            const __m256i* packed) {
  TWITE_UNROLL for (int half = 0; half < 2; ++half, packed += Width) {
    TWITE_UNROLL for (int odd = 0; odd < 2; ++odd) {
      __m256i weights[Width];
      TWITE_UNROLL for (int n = 0; n < Width; ++n) {
        weights[n] = widen_weights<Centred>(read<__m256i>(packed + n), odd != 0);
      }
      TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
        const __m256i pair = splat_group(words + odd * kGroupBytes / 2 + m * kQuad + half * 2);
        if constexpr (Width == 2) {
          dot_twice(sums[m], pair, weights);
        } else {
          sums[m][0] = dot(sums[m][0], pair, weights[0]);
        }
      }
    }
  }
}

// A job's rows, graded once for all its panels.
template <bool Centred>
class GradedRows {
 public:
  // `centres` has an entry for each row, and fills the last tile.
  [[gnu::noinline]] GradedRows(const MatrixJob& job, const int32_t* centres, uint8_t flip)
      : job_(job) {
    for (int row = 0; row < job.row_count; row += kGroupRows) {
      GradedTile& tile = tiles_[row / kGroupRows];
      grade_tile<Centred>(tile, job, row, centres + row, flip);
      const auto factor = static_cast<uint32_t>((Centred ? -128 : 0) - job.weight_zero);
      TWITE_UNROLL for (int32_t& sum : tile.row_sums) sum = static_cast<int32_t>(sum * factor);
    }
  }

  // Calls finish(tile, place) with all of a panel's sums. They start from `bias`, unless they are
  // for floats.
  template <bool IsForFloats, class Finish>
  TWITE_INLINE void multiply(const Panel& panel, const Finish& finish) const {
    const auto multiply_all = [&]<int Width>() TWITE_INLINE_LAMBDA {
      const int tiled = lesser(first_lone_row(job_), job_.row_count);
      if (tiled > 0) multiply_tiled<Width, IsForFloats>(panel, tiled, finish);
      for (int row = tiled; row < job_.row_count; ++row)
        multiply_lone<Width, IsForFloats>(panel, row, finish);
    };
    if (panel.vectors == 1) return multiply_all.template operator()<1>();
    multiply_all.template operator()<2>();
  }

 private:
  TWITE_INLINE size_t depth() const {
    return round_up<size_t>(static_cast<size_t>(job_.run_count) * job_.run_length, kGroupDepth);
  }

  template <bool IsForFloats>
  TWITE_INLINE Ints start(const GradedTile& tile, int row, int64_t channel) const {
    if (IsForFloats) return splat(tile.row_sums[row]);
    return wrapping_add(splat(tile.row_sums[row]),
                        load(static_cast<const int32_t*>(job_.bias) + channel));
  }

  template <int Width, bool IsForFloats, class Finish>
  [[gnu::noinline]] void multiply_tiled(const Panel& panel, int rows, const Finish& finish) const {
    TilePlace<Width> place = place_of<Width>(panel, IsForFloats);
    const std::byte* const packed = job_.weights + panel.offset;

    // Weights often come from main memory, so the tiles share the fetching of the next panel.
    const size_t panel_bytes = depth() * Width * kLanes;
    const size_t stride = divide_up(Width * kLanes * kGroupBytes, rows);
    uintptr_t ahead =
        reinterpret_cast<uintptr_t>(job_.weights) + next_panel_offset(job_, panel, panel_bytes);

    const GradedTile* tile = tiles_;
    const auto for_groups = [&](Grade grade, const auto& step) TWITE_INLINE_LAMBDA {
      for (const uint32_t *at = tile->lists[grade], *end = tile->ends[grade]; at != end; ++at) {
        prefetch(ahead);
        ahead += stride;
        step(*at, reinterpret_cast<const __m256i*>(packed + size_t{*at} * 2 * Width));
      }
    };
    for (int row = 0; row < rows; row += kGroupRows, ++tile) {
      Ints sums[kGroupRows][Width];
      for_tile<kGroupRows, Width>(
          TWITE_TILE_STAGE { sums[m][n] = start<IsForFloats>(*tile, m, place.channel[n]); });
      const int8_t* const bytes = tile->bytes;
      const int16_t* words = tile->words;
      for_groups(kHoldsFour, [&](size_t at, const __m256i* weights) TWITE_INLINE_LAMBDA {
        add_in_fours<Centred>(sums, bytes + at, weights);
      });
      for_groups(kHoldsTwo, [&](size_t at, const __m256i* weights) TWITE_INLINE_LAMBDA {
        add_in_twos<Centred>(sums, bytes + at, weights);
      });
      for_groups(kHoldsNone, [&](size_t /*at*/, const __m256i* weights) TWITE_INLINE_LAMBDA {
        add_words<Centred>(sums, words, weights);
        words += kGroupBytes;
      });
      place.pixel = job_.first_pixel + row;
      place.rows = lesser(rows - row, kGroupRows);
      finish(sums, place);
    }
  }

  template <int Width, bool IsForFloats, class Finish>
  [[gnu::noinline]] void multiply_lone(const Panel& panel, int row, const Finish& finish) const {
    const GradedTile& tile = tiles_[row / kGroupRows];
    const auto* nibbles =
        reinterpret_cast<const int8_t*>(tile.words) + row % kGroupRows * 2 * kGroupDepth;
    const auto* weights = reinterpret_cast<const __m256i*>(job_.weights + panel.offset);
    Ints parts[2][Width];
    for_tile<2, Width>(TWITE_TILE_STAGE { parts[m][n] = Ints{}; });
    for (const __m256i* const end = weights + depth() / kQuad * Width; weights != end;
         weights += 2 * Width, nibbles += kGroupBytes) {
      TWITE_UNROLL for (int line = 0; line < Width; ++line)
          prefetch(bit_cast<uintptr_t>(weights) + 2048 + 64 * line);
      add_in_fours<Centred>(parts, nibbles, weights);
    }
    TilePlace<Width> place = place_of<Width>(panel, IsForFloats);
    place.pixel = job_.first_pixel + row;
    place.rows = 1;
    Ints sums[1][Width];
    TWITE_UNROLL for (int n = 0; n < Width; ++n) {
      sums[0][n] = wrapping_add(start<IsForFloats>(tile, row % kGroupRows, place.channel[n]),
                                parts[0][n] + parts[1][n] * 16);
    }
    finish(sums, place);
  }

  const MatrixJob& job_;
  GradedTile tiles_[kRowBlock / kGroupRows];
};

template <bool Centred>
[[gnu::noinline]] void multiply_graded_bytes(const MatrixJob& job, uint8_t flip) {
  int32_t centres[kRowBlock];
  for (int32_t& centre : centres) centre = Centred ? centre_for(job.input_zero ^ flip) : 0;
  const GradedRows<Centred> rows(job, centres, flip);
  for_byte_panels(job, [&](const Panel& panel, const ByteTarget& target) {
    rows.template multiply<false>(panel, [&](auto& sums, const auto& place) TWITE_INLINE_LAMBDA {
      finish_bytes(sums, target, place.pixel - job.first_pixel, place.rows);
    });
  });
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, bool Centred, bool IsSigned>
void multiply_bytes_in_short_sums(const MatrixJob& job) {
  multiply_graded_bytes<Centred>(job, IsSigned ? 128 : 0);
}

template <Isa I, bool Centred>
void multiply_hybrid_in_short_sums(const MatrixJob& job) {
  int32_t centres[kRowBlock];
  RowCoding codings[kRowBlock];
  for (int row = 0; row < round_up(job.row_count, kGroupRows); ++row) {
    codings[row] = job.row_codings[lesser(row, job.row_count - 1)];
    centres[row] = Centred ? centre_for(codings[row].zero) : 0;
    codings[row].zero -= centres[row];
  }
  MatrixJob centred = job;
  centred.row_codings = codings;
  const GradedRows<Centred> rows(job, centres, 0);
  for (int i = 0; i < job.panel_count; ++i) {
    rows.template multiply<true>(job.panels[i],
                                 [&](auto& sums, const auto& place) TWITE_INLINE_LAMBDA {
                                   HybridArithmetic::finish<false>(sums, centred, place);
                                 });
  }
}

template void multiply_bytes_in_short_sums<kIsa, false, false>(const MatrixJob&);
template void multiply_bytes_in_short_sums<kIsa, false, true>(const MatrixJob&);
template void multiply_bytes_in_short_sums<kIsa, true, false>(const MatrixJob&);
template void multiply_bytes_in_short_sums<kIsa, true, true>(const MatrixJob&);
template void multiply_hybrid_in_short_sums<kIsa, false>(const MatrixJob&);
template void multiply_hybrid_in_short_sums<kIsa, true>(const MatrixJob&);

}  // namespace twite::internal::cpu

#endif
