#include "backends/cpu/matmul/kernels/skipping.h"

#include "backends/cpu/matmul/kernels/compact_matrix.h"
#include "backends/cpu/simd/float_arithmetic.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// Finding the next step costs a little, and most on a core that issues in order.
constexpr int kLeastSixteenthsSkipped = kIsa >= Isa::kNeon ? 3 : 1;

// Writes a bit for each step that some row needs, a tile after another. It gives up, and false, if
// too few are spared, which two tiles are often enough to tell.
template <int Rows>
[[gnu::noinline]] bool mark_steps(uint64_t* words, const MatrixJob& job) {
  int marked = 0;
  int steps = 0;
  for (int first = 0; first + Rows <= job.row_count; first += Rows) {
    const float* rows[Rows];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) rows[m] =
        static_cast<const float*>(job.rows[first + m]);
    const auto bits_at = [&](ptrdiff_t k, int64_t lanes) TWITE_INLINE_LAMBDA {
      Ints all = {};
      TWITE_UNROLL for (const float* row : rows) all |= bit_cast<Ints>(load_up_to(row + k, lanes));
      return uint64_t{lane_bits(bit_cast<Floats>(all) != 0.0F)};
    };
    for (int run = 0; run < job.run_count; ++run) {
      for (int done = 0; done < job.run_length; done += kStepsInWord) {
        const ptrdiff_t k = job.run_offsets[run] + done;
        const int count = lesser(job.run_length - done, kStepsInWord);
        uint64_t word = 0;
        int i = 0;
        for (; i + kLanes <= count; i += kLanes) word |= bits_at(k + i, kLanes) << i;
        if (i < count) word |= bits_at(k + i, (count - i) % kLanes) << i;
        marked += __builtin_popcountll(word);
        *words++ = word;
      }
    }
    steps += job.run_count * job.run_length;
    if (first == Rows && 32 * (steps - marked) < kLeastSixteenthsSkipped * steps) return false;
  }
  return 16 * (steps - marked) > kLeastSixteenthsSkipped * steps;
}

template <class Products, int Rows, int Width>
[[gnu::noinline]] void multiply_marked(const MatrixJob& job, const Panel& panel,
                                       const uint64_t* words, int rows_taken) {
  using Arithmetic = FloatArithmetic<Products>;
  using Weight = typename Products::Weight;
  constexpr int kStepWeights = Width * kLanes;
  TilePlace<Width> place = place_of<Width>(panel, /*overlaps=*/true);
  place.rows = Rows;

  // The tiles share the fetching of the next panel, as in multiply_tiles().
  constexpr int kFetchBytes = divide_up<int>(kStepWeights * sizeof(Weight) * Rows, kRowBlock);
  const size_t panel_bytes = sizeof(Weight) * kStepWeights * job.run_count * job.run_length;
  uintptr_t ahead =
      reinterpret_cast<uintptr_t>(job.weights) + next_panel_offset(job, panel, panel_bytes);

  for (int first = 0; first < rows_taken; first += Rows) {
    place.pixel = job.first_pixel + first;
    fetch_results<Rows>(*job.epilogue, place);
    Floats sums[Rows][Width];
    for_tile<Rows, Width>(
        TWITE_TILE_STAGE { sums[m][n] = Arithmetic::start(job, place.channel[n]); });
    const auto* packed = reinterpret_cast<const Weight*>(job.weights + panel.offset);
    for (int run = 0; run < job.run_count; ++run) {
      for (int done = 0; done < job.run_length; done += kStepsInWord) {
        const int count = lesser(job.run_length - done, kStepsInWord);
        TWITE_UNROLL for (int byte = 0; byte < kStepsInWord * kFetchBytes; byte += 64)
            prefetch(ahead + byte);
        ahead += count * kFetchBytes;
        const float* rows[Rows];
        TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
          rows[m] = static_cast<const float*>(job.rows[first + m]) + job.run_offsets[run] + done;
        }
        for (uint64_t word = *words++; word != 0; word &= word - 1) {
          const size_t k = static_cast<unsigned>(__builtin_ctzll(word));
          Arithmetic::step(sums, rows, k, packed + k * kStepWeights);
        }
        packed += count * kStepWeights;
      }
    }
    finish_floats<false>(sums, *job.epilogue, place);
  }
}

// Panels of other widths, and the rows that fill no tile, go to the plain kernel.
template <class Products, int Width>
TWITE_INLINE void multiply_or_skip(const MatrixJob& job, void (*plain)(const MatrixJob&)) {
  constexpr int kRows = tile_rows<FloatArithmetic<Products>, Width>();
  uint64_t words[kRowBlock / kRows * kMostStepWords];
  // The plain kernel is slow on a row or two, so they take a tile along.
  const int left = job.row_count % kRows;
  const int tiles =
      job.row_count / kRows - (left > 0 && left <= 2 && job.row_count > kRows ? 1 : 0);
  if (!mark_steps<kRows>(words, job)) return plain(job);
  MatrixJob part = job;
  part.panel_count = 1;
  for (part.panels = job.panels; part.panels != job.panels + job.panel_count; ++part.panels) {
    const Panel& panel = *part.panels;
    const bool skips = panel.vectors == Width && job.weight_sums[panel.first_channel] == 0;
    if (skips) multiply_marked<Products, kRows, Width>(job, panel, words, tiles * kRows);
    const int done = skips ? tiles * kRows : 0;
    part.rows = job.rows + done;
    part.row_count = job.row_count - done;
    part.first_pixel = job.first_pixel + done;
    if (part.row_count > 0) plain(part);
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, bool HasHalves>
void multiply_skipping_zeros(const MatrixJob& job) {
  using Products = std::conditional_t<HasHalves, HalfProducts, FloatProducts>;
  const auto plain = HasHalves ? multiply_by_halves<I> : multiply_floats<I>;
  const int width = job.panels[job.panel_count - 1].vectors;
  if (width == kTraits.panel_vectors)
    return multiply_or_skip<Products, kTraits.panel_vectors>(job, plain);
  // With four lanes, such a layer always has a panel of the best width.
  if constexpr (kLanes > 4) {
    if (width == 3) return multiply_or_skip<Products, 3>(job, plain);
  }
  plain(job);
}

template void multiply_skipping_zeros<kIsa, false>(const MatrixJob&);
template void multiply_skipping_zeros<kIsa, true>(const MatrixJob&);

}  // namespace twite::internal::cpu
