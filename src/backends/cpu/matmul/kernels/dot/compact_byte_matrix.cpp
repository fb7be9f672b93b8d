// A field is moved to the top of its byte, and not extended, so its sums are too large by a power
// of two. That is taken out at the end.
#include "backends/cpu/matmul/kernels/compact_matrix.h"
#include "backends/cpu/simd/byte_products.h"
#include "backends/cpu/simd/compact_tiles.h"
#include "backends/cpu/simd/finish_bytes.h"
#include "backends/cpu/simd/hybrid_arithmetic.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

struct FieldProducts : ByteProducts {
  using Widened = int8_t;
  static constexpr bool kOverlaps = false;

  TWITE_INLINE static Sums start(const MatrixJob& /*job*/, int64_t /*channel*/) { return Sums{}; }

  TWITE_INLINE static void widen(Widened* to, const Weight* from, int shift, int bits) {
    constexpr int kBytes = lesser<int>(kLanes * kDepth, sizeof(Ints));
    using Words [[gnu::vector_size(kBytes)]] = uint32_t;
    const uint32_t tops = (0xff00U >> bits & 0xff) * 0x01010101U;
    TWITE_UNROLL for (int at = 0; at < kLanes * kDepth; at += kBytes)
        write(to + at, read<Words>(from + at) << shift & tops);
  }
};

struct CompactByteArithmetic : FieldProducts {
  explicit CompactByteArithmetic(const ByteTarget& target) : target(target) {}

  template <bool Partial, int Rows, int Width>
  TWITE_INLINE void finish(Sums (&sums)[Rows][Width], const MatrixJob& job,
                           const TilePlace<Width>& place) const {
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      sums[m][n] = wrapping_add(sums[m][n] >> (8 - job.weight_bits),
                                load(static_cast<const int32_t*>(job.bias) + place.channel[n]));
    });
    finish_bytes(sums, target, place.pixel - job.first_pixel, place.rows);
  }

  const ByteTarget& target;
};

// A lone row by int4, as in decoding, has few products to hide other work behind. So both fields of
// each load are taken at once, into sums of their own. Runs are blocks, of whole pairs of steps.
template <class Arithmetic>
[[gnu::noinline]] void multiply_row_by_nibbles(const MatrixJob& job, const Panel& panel) {
  constexpr int kWidth = kTraits.panel_vectors;
  constexpr int kDepth = Arithmetic::kDepth;
  constexpr int kVector = kLanes * kDepth;
  TilePlace<kWidth> place = place_of<kWidth>(panel, /*overlaps=*/false);
  place.pixel = job.first_pixel;
  place.rows = 1;
  const auto* packed = reinterpret_cast<const int8_t*>(job.weights + panel.offset);
  const typename Arithmetic::Element* row[] = {
      static_cast<const typename Arithmetic::Element*>(job.rows[0])};
  Floats totals[1][kWidth] = {};
  for (int block = 0; block < job.blocks; ++block) {
    Ints sums[2][1][kWidth] = {};
    const auto* const end = row[0] + job.run_length;
    do {
      int8_t fields[2][kWidth * kVector];
      for_tile<2, kWidth>(TWITE_TILE_STAGE {
        if (m == 0 && n * kVector % 64 == 0)
          prefetch(bit_cast<uintptr_t>(packed + n * kVector) + 2048);
        Arithmetic::widen(fields[m] + n * kVector, packed + n * kVector, 4 * m, 4);
      });
      Arithmetic::step(sums[0], row, 0, fields[0]);
      Arithmetic::step(sums[1], row, kDepth, fields[1]);
      packed = unforeseen(packed + kWidth * kVector);
      row[0] = unforeseen(row[0] + 2 * kDepth);
    } while (row[0] != end);
    for_tile<1, kWidth>(TWITE_TILE_STAGE { sums[0][m][n] += sums[1][m][n]; });
    add_scaled(totals, sums[0], block, job, place);
  }
  Arithmetic::template finish<false>(totals, job, place);
}

// For whole tiles of int4 with one scale of float32 for each channel. A step takes both fields of a
// byte, and the results are those of CompactHybridArithmetic.
struct NibblePairs : HybridArithmetic {
  static constexpr int kDepth = 2 * HybridArithmetic::kDepth;
  [[maybe_unused]] static constexpr int kWeightsInElement = 2;

  TWITE_INLINE static bool suit(const MatrixJob& job, const Panel& panel) {
    return job.weight_bits == 4 && job.blocks == 1 && !job.scales_are_halves && panel.vectors > 1 &&
           job.run_length % kDepth == 0;
  }

  template <int Rows, int Width>
  TWITE_INLINE static void step(Sums (&sums)[Rows][Width], const Element* const (&rows)[Rows],
                                ptrdiff_t k, const Weight* packed) {
    constexpr int kVector = kLanes * HybridArithmetic::kDepth;
    TWITE_UNROLL for (int field = 0; field < 2; ++field) {
      int8_t weights[Width * kVector];
      packed = unforeseen(packed);
      TWITE_UNROLL for (int n = 0; n < Width; ++n)
          FieldProducts::widen(weights + n * kVector, packed + n * kVector, 4 * field, 4);
      HybridArithmetic::step(sums, rows, k + field * HybridArithmetic::kDepth, weights);
    }
  }

  template <int Width>
  TWITE_INLINE static Sums start_whole(const MatrixJob& job, const TilePlace<Width>& place, int m,
                                       int n) {
    return load(job.weight_sums + place.channel[n]) * (-16 * coding_of(job, place, m).zero);
  }

  template <int Width>
  TWITE_INLINE static Floats result_of(Sums centred, const MatrixJob& job,
                                       const TilePlace<Width>& place, int m, int n) {
    const int64_t at = place.channel[n];
    const Floats scales = load(static_cast<const float*>(job.block_scales) + at) * 0x1p-4F;
    return multiply_add(to_floats(centred) * scales, splat(coding_of(job, place, m).step),
                        load(static_cast<const float*>(job.bias) + at));
  }
};

template <class Arithmetic>
TWITE_INLINE void multiply_hybrid_panel(const MatrixJob& job, const Panel& panel) {
  if constexpr (kIsOnX86 && kTraits.dot_depth == 4) {
    constexpr int kWidth = kTraits.panel_vectors;
    constexpr int kRows = tile_rows<Arithmetic, kWidth>();
    if (job.row_count >= kRows && NibblePairs::suit(job, panel)) {
      const int done = job.row_count / kRows * kRows;
      multiply_tiles_of<kRows, kWidth, NibblePairs, OwnColumns<NibblePairs>>(job, panel, done);
      if (done < job.row_count)
        multiply_compact_panel<true>(Arithmetic(), job.without_rows(done), panel);
      return;
    }
  }
  if constexpr (Arithmetic::kFewestRows == 1 && kTraits.dot_depth == 4) {
    if (job.row_count == 1 && job.weight_bits == 4 && job.blocks > 1 && panel.vectors > 1 &&
        job.run_offsets[1] == job.run_length && job.run_length % (2 * Arithmetic::kDepth) == 0)
      return multiply_row_by_nibbles<Arithmetic>(job, panel);
  }
  multiply_compact_panel<true>(Arithmetic(), job, panel);
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void multiply_compact_hybrid(const MatrixJob& job) {
  for (int i = 0; i < job.panel_count; ++i)
    multiply_hybrid_panel<CompactHybridArithmetic<FieldProducts>>(job, job.panels[i]);
}

template <Isa I>
void multiply_compact_bytes(const MatrixJob& job) {
  for_byte_panels(job, [&](const Panel& panel, const ByteTarget& target) {
    multiply_compact_panel<false>(CompactByteArithmetic(target), job, panel);
  });
}

template void multiply_compact_hybrid<kIsa>(const MatrixJob&);
template void multiply_compact_bytes<kIsa>(const MatrixJob&);

}  // namespace twite::internal::cpu
