// Lanes go along the runs, as the weights lie in the file, and are added up at the end.
#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/simd/finish.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// A tile takes the same lane of a few vectors of channels. Those are a whole number of
// vectors apart in memory, so that one first step aligns them all, wherever the file put them.
constexpr int kTileRows = kTraits.registers / 8;

// Adds the products of `length` elements, from `offset` in the rows.
template <int Rows, int Width>
TWITE_INLINE void add_piece(Floats (&sums)[Rows][Width], const float* const (&rows)[Rows],
                            ptrdiff_t offset, const float* const (&channels)[Width], int length) {
  using Tile = Floats[Rows][Width];
  const auto step = [&](Tile& to, ptrdiff_t k, int64_t lanes) TWITE_INLINE_LAMBDA {
    Floats weights[Width];
    TWITE_UNROLL for (int n = 0; n < Width; ++n) weights[n] = load_up_to(channels[n] + k, lanes);
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      to[m][n] = multiply_add(load_up_to(rows[m] + offset + k, lanes), weights[n], to[m][n]);
    });
  };
  const auto to_boundary = static_cast<int>(-bit_cast<uintptr_t>(channels[0]) / 4 % kLanes);
  ptrdiff_t k = lesser(to_boundary, length);
  if (k > 0) step(sums, 0, k % kLanes);
  // One or two sums would each wait for the product before.
  if constexpr (Rows * Width <= 2) {
    constexpr int kChains = 4;
    Tile chains[kChains] = {};
    for (; k + kChains * kLanes <= length; k += kChains * kLanes) {
      for_tile<kChains, 1>([&](int chain, int /*only*/) TWITE_INLINE_LAMBDA {
        step(chains[chain], k + chain * kLanes, kLanes);
      });
    }
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      sums[m][n] += (chains[0][m][n] + chains[1][m][n]) + (chains[2][m][n] + chains[3][m][n]);
    });
  }
  for (; k + kLanes <= length; k += kLanes) step(sums, k, kLanes);
  if (k < length) step(sums, k, (length - k) % kLanes);
}

// Channels `channel` to `end` - 1, or as many as the tiles span, for the rows from `first` on.
template <int Rows, int Width>
[[gnu::noinline]] void multiply_vectors(const MatrixJob& job, int first, int64_t channel,
                                        int64_t end) {
  // Each piece is summed from zero, so that a deep sum does not drift. Several rows' pieces stay in
  // L1 for all the channels.
  constexpr int kPiece = Rows == 1 ? 4 * kLongestChain * kLanes : 4096 / Rows;
  TilePlace<1> place = {job.first_pixel + first, lesser(Rows, job.row_count - first), {}, 0};
  const float* rows[Rows];
  TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
    rows[m] = static_cast<const float*>(job.rows[first + lesser(m, place.rows - 1)]);
  }
  const int64_t depth = int64_t{job.run_count} * job.run_length;
  Floats parts[Rows][Width][kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    for_tile<Rows, Width>(TWITE_TILE_STAGE { parts[m][n][lane] = Floats{}; });
  }
  const auto* weights = reinterpret_cast<const float*>(job.weights);
  for (int run = 0; run < job.run_count; ++run, weights += job.run_length) {
    for (int done = 0; done < job.run_length; done += kPiece) {
      for (int lane = 0; lane < lesser<int64_t>(end - channel, kLanes); ++lane) {
        const float* channels[Width];
        TWITE_UNROLL for (int n = 0; n < Width; ++n) {
          channels[n] = weights + done + lesser(channel + n * kLanes + lane, end - 1) * depth;
        }
        Floats sums[Rows][Width];
        for_tile<Rows, Width>(TWITE_TILE_STAGE { sums[m][n] = Floats{}; });
        add_piece(sums, rows, job.run_offsets[run] + done, channels,
                  lesser(job.run_length - done, kPiece));
        for_tile<Rows, Width>(TWITE_TILE_STAGE { parts[m][n][lane] += sums[m][n]; });
      }
    }
  }
  for (int n = 0; n < Width && channel < end; ++n, channel += kLanes) {
    Floats tile[Rows][1];
    for (int m = 0; m < Rows; ++m) {
      tile[m][0] = sum_each(parts[m][n]) + load(static_cast<const float*>(job.bias) + channel);
    }
    place.channel[0] = channel;
    place.partial_lanes = static_cast<int>(end - channel);
    if (place.partial_lanes < kLanes) {
      finish_floats<true>(tile, *job.epilogue, place);
    } else {
      finish_floats<false>(tile, *job.epilogue, place);
    }
  }
}

// One row of one short run, by whole vectors of channels. Their weights are one stretch of memory,
// and share an alignment. Gives the first channel that is left.
[[gnu::noinline, maybe_unused]] int64_t multiply_short_row(const MatrixJob& job, int64_t channel,
                                                           int64_t end) {
  const int depth = job.run_length;
  const float* const row = static_cast<const float*>(job.rows[0]) + job.run_offsets[0];
  TilePlace<1> place = {job.first_pixel, 1, {}, 0};
  for (; channel + kLanes <= end; channel += kLanes) {
    const float* const weights = reinterpret_cast<const float*>(job.weights) + channel * depth;
    uintptr_t ahead = bit_cast<uintptr_t>(weights + kLanes * depth);
    Floats sums[kLanes] = {};
    const auto step = [&](int k, int lanes) TWITE_INLINE_LAMBDA {
      const Floats factors = load_up_to(row + k, lanes);
      const float* from = weights + k;
      TWITE_UNROLL for (int n = 0; n < kLanes; ++n, from = unforeseen(from + depth)) {
        sums[n] = multiply_add(load_up_to(from, lanes), factors, sums[n]);
        if (kLanes == 16 && lanes == kLanes) prefetch(ahead + n * sizeof(Floats));
      }
      ahead += lanes * kLanes * sizeof(float);
    };
    int k = static_cast<int>(-bit_cast<uintptr_t>(weights) / 4 % kLanes);
    if (k > 0) step(0, k % kLanes);
    for (; k + kLanes <= depth; k += kLanes) step(k, kLanes);
    if (k < depth) step(k, (depth - k) % kLanes);
    Floats tile[1][1] = {{sum_each(sums) + load(static_cast<const float*>(job.bias) + channel)}};
    place.channel[0] = channel;
    finish_floats<false>(tile, *job.epilogue, place);
  }
  return channel;
}

template <int Width>
TWITE_INLINE void multiply_all_rows(const MatrixJob& job, int64_t channel, int64_t end) {
  int row = 0;
  for (; row + 1 < job.row_count; row += kTileRows) {
    multiply_vectors<kTileRows, Width>(job, row, channel, end);
  }
  if (row < job.row_count) multiply_vectors<1, Width>(job, row, channel, end);
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void multiply_unpacked(const MatrixJob& job) {
  const int64_t end = job.panels[job.panel_count - 1].end_channel;
  int64_t channel = job.panels[0].first_channel;
  if (kIsOnX86 && job.row_count == 1 && job.run_count == 1 && job.run_length % kLanes == 0 &&
      job.run_length <= 256)
    channel = multiply_short_row(job, channel, end);
  for (; end - channel > kWidestUnpackedTile / 2 * kLanes;
       channel += kWidestUnpackedTile * kLanes) {
    multiply_all_rows<kWidestUnpackedTile>(job, channel, end);
  }
  for (; channel < end; channel += kLanes) multiply_all_rows<1>(job, channel, end);
}

template void multiply_unpacked<kIsa>(const MatrixJob&);

}  // namespace twite::internal::cpu
