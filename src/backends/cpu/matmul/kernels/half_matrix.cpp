#include "backends/cpu/matmul/kernels/half_matrix.h"

#include "backends/cpu/simd/finish.h"
#include "backends/cpu/simd/matrix_tiles.h"

// The one instruction is written out, so that the rest of this set's kernels need not have it.
#if defined(__aarch64__)

// An older Clang, as in an NDK or Xcode, takes the extension only from the function.
#if defined(__clang__) && __clang_major__ < 19
#define TWITE_HALF_FUNCTION [[gnu::target("fullfp16")]]
#define TWITE_HALF_DIRECTIVE ""
#else
#define TWITE_HALF_FUNCTION
#define TWITE_HALF_DIRECTIVE ".arch_extension fp16\n\t"
#endif

namespace twite::internal::cpu::TWITE_ISA {
namespace {

using Halves = uint16x8_t;

template <int Lane>
TWITE_INLINE void add_half_product(Halves& sums, Halves weights, Halves elements) {
  __asm__(TWITE_HALF_DIRECTIVE "fmla %0.8h, %1.8h, %2.h[%3]"
          : "+w"(sums)
          : "w"(weights), "x"(elements), "i"(Lane));
}

// `Rows` rows against a panel that is `Width` vectors of floats wide.
template <int Rows, int Width>
class HalfTile {
 public:
  TWITE_HALF_FUNCTION [[gnu::noinline]] static void multiply(const MatrixJob& job,
                                                             const Panel& panel, int first) {
    TilePlace<Width> place = place_of<Width>(panel, /*overlaps=*/true);
    place.pixel = job.first_pixel + first;
    place.rows = lesser(job.row_count - first, Rows);
    const uint16_t* rows[Rows];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      rows[m] = static_cast<const uint16_t*>(job.rows[first + lesser(m, place.rows - 1)]);
    }
    Floats totals[Rows][Width];
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      totals[m][n] = load(static_cast<const float*>(job.bias) + place.channel[n]);
    });
    const auto* packed = reinterpret_cast<const uint16_t*>(job.weights + panel.offset);
    Sums sums = {};
    int room = kLongestHalfChain;
    for (const ptrdiff_t* run = job.run_offsets; run != job.run_offsets + job.run_count; ++run) {
      for (ptrdiff_t k = *run, left = job.run_length; left > 0;) {
        const ptrdiff_t count = lesser<ptrdiff_t>(left, kLongestHalfChain);
        if (count > room) {
          flush(sums, totals);
          room = kLongestHalfChain;
        }
        const ptrdiff_t end = k + count;
        for (; k + 8 <= end; k += 8)
          step(sums, rows, k, packed, std::make_integer_sequence<int, 8>());
        for (; k < end; ++k) step(sums, rows, k, packed, std::make_integer_sequence<int, 1>());
        room -= static_cast<int>(count);
        left -= count;
      }
    }
    flush(sums, totals);
    finish_floats<false>(totals, *job.epilogue, place);
  }

 private:
  static constexpr int kVectors = (Width + 1) / 2;
  using Sums = Halves[Rows][kVectors];

  template <int Lane>
  TWITE_INLINE static void add_column(Sums& sums, const Halves (&elements)[Rows],
                                      const uint16_t*& packed) {
    Halves weights[kVectors];
    TWITE_UNROLL for (int n = 0; n < kVectors; ++n) {
      weights[n] = 2 * n + 1 < Width ? vld1q_u16(packed + 8 * n)
                                     : vcombine_u16(vld1_u16(packed + 8 * n), vdup_n_u16(0));
    }
    packed += Width * kLanes;
    for_tile<Rows, kVectors>(
        TWITE_TILE_STAGE { add_half_product<Lane>(sums[m][n], weights[n], elements[m]); });
  }

  template <int... Lane>
  TWITE_INLINE static void step(Sums& sums, const uint16_t* const (&rows)[Rows], ptrdiff_t k,
                                const uint16_t*& packed,
                                std::integer_sequence<int, Lane...> /*all*/) {
    Halves elements[Rows];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      elements[m] = sizeof...(Lane) == 1 ? vld1q_dup_u16(rows[m] + k) : vld1q_u16(rows[m] + k);
    }
    (add_column<Lane>(sums, elements, packed), ...);
  }

  // The totals are pinned in memory, or the compiler would spill the sums instead.
  TWITE_INLINE static void flush(Sums& sums, Floats (&totals)[Rows][Width]) {
    __asm__ volatile("" : "+m"(totals));
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      const float16x8_t both = vreinterpretq_f16_u16(sums[m][n / 2]);
      totals[m][n] += n % 2 == 0 ? vcvt_f32_f16(vget_low_f16(both)) : vcvt_high_f32_f16(both);
    });
    for_tile<Rows, kVectors>(TWITE_TILE_STAGE { sums[m][n] = Halves{}; });
    __asm__ volatile("" : "+m"(totals));
  }
};

template <int Width>
TWITE_INLINE void multiply_half_panel(const MatrixJob& job, const Panel& panel) {
  int first = 0;
  for (; job.row_count - first > 2; first += 8) HalfTile<8, Width>::multiply(job, panel, first);
  if (first < job.row_count) HalfTile<2, Width>::multiply(job, panel, first);
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void multiply_halves(const MatrixJob& job) {
  for (const Panel* panel = job.panels; panel != job.panels + job.panel_count; ++panel) {
    if (panel->vectors == 4) multiply_half_panel<4>(job, *panel);
    if (panel->vectors == 3) multiply_half_panel<3>(job, *panel);
    if (panel->vectors == 2) multiply_half_panel<2>(job, *panel);
  }
}

template <Isa I>
void round_to_halves(void* halves, const uint8_t* floats, int64_t count, uint8_t /*flip*/) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats values = load_up_to(reinterpret_cast<const float*>(floats) + i, count - i);
    uint16_t held[kLanes];
    uint16_t* const to = static_cast<uint16_t*>(halves) + i;
    write(count - i < kLanes ? held : to, vcvt_f16_f32(values));
    if (count - i < kLanes) copy_fewer_than<kLanes>(to, held, static_cast<int>(count - i));
  }
}

template void multiply_halves<kIsa>(const MatrixJob&);
template void round_to_halves<kIsa>(void*, const uint8_t*, int64_t, uint8_t);

}  // namespace twite::internal::cpu

#endif
