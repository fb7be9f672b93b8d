// The loops of the matrix product (see matmul/kernels/matrix.h), for any arithmetic.
//
// An Arithmetic derives from RowByRow, or has what that has, and adds:
//   Element, Weight, Sums      a row's elements, the packed weights, a vector of sums
//   kDepth                     how many elements of a row one step takes
//   kSpareRegisters            what a step needs beside the sums and its weights
//   kOverlaps                  whether a layer's last vector is moved back (see TilePlace)
//   start, finish              what a vector of sums begins as, and what becomes of a tile
//   find_results               with kOverlaps and no blocks: the floats that a tile's sums give
// for weights with scales by the block:
//   kHasBlocks, add_block      how a block's sums join the totals, which `finish` then gets
// for weights that are fields of bytes:
//   Widened, widen             one vector of a step, as `step` takes it
//   kWeightsInElement          instead, if a step takes whole bytes apart by itself
// and for narrow panels, whose lanes go along the runs:
//   kLaneDepth, activations
//   add                        the sum of two vectors, unless it has
//   kFinishesChannels, finish_pixels   what becomes of one channel's sums, with a row in each lane
#pragma once

#include <type_traits>

#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/simd/tile_writer.h"
#include "backends/cpu/simd/tiles.h"

#if defined(__aarch64__)
#include "backends/cpu/simd/neon_in_order.h"
#endif

namespace twite::internal::cpu::TWITE_ISA {

// Steps that spread one row's elements at a time over a vector. `Products` says how: its weights(),
// activation() and add_product(), and perhaps add_products() for a whole row.
template <class Products>
struct RowByRow : Products {
  static constexpr int kFewestRows = 1;
  static constexpr bool kHasBlocks = false;

  // Turns a tile into the order that steps keep it in, and back.
  template <class Tile>
  TWITE_INLINE static void reorder(Tile& /*sums*/) {}

  template <class Sums, int Rows, int Width, class Element, class Weight>
  TWITE_INLINE static void step(Sums (&sums)[Rows][Width], const Element* const (&rows)[Rows],
                                ptrdiff_t k, const Weight* packed) {
#if defined(__aarch64__)
    if constexpr (Rows >= 6 && Width >= 3 && sizeof(Products::activation(rows[0])) == sizeof(float))
      return step_in_order<Products>(sums, rows, k, packed);
#endif
    decltype(Products::weights(packed)) weights[Width];
    TWITE_UNROLL for (int n = 0; n < Width; ++n) {
      weights[n] = Products::weights(packed + n * kLanes * Products::kDepth);
    }
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      const auto activation = Products::activation(rows[m] + k);
      if constexpr (requires { Products::add_products(sums[m], activation, weights); }) {
        Products::add_products(sums[m], activation, weights);
      } else {
        TWITE_UNROLL for (int n = 0; n < Width; ++n) {
          sums[m][n] = Products::add_product(sums[m][n], activation, weights[n]);
        }
      }
    }
  }
};

// All but its rows.
template <int Width>
TWITE_INLINE TilePlace<Width> place_of(const Panel& panel, bool overlaps) {
  TilePlace<Width> place = {};
  place.partial_lanes = panel.end_channel - panel.first_channel;
  TWITE_UNROLL for (int n = 0; n < Width; ++n) place.channel[n] = panel.first_channel + n * kLanes;
  if (overlaps) place.channel[Width - 1] = panel.end_channel - kLanes;
  return place;
}

// Where to start fetching while a panel of this many bytes is multiplied. What follows the last
// panel may not be mapped, and then each prefetch would walk the page tables.
TWITE_INLINE size_t next_panel_offset(const MatrixJob& job, const Panel& panel, size_t bytes) {
  return lesser(panel.offset + bytes, job.weight_bytes - bytes);
}

// As many rows as the registers hold beside one step's weights, and no more than leave a general
// register for each row's address.
template <class Arithmetic, int Width>
constexpr int tile_rows() {
  const int fitting = (kTraits.registers - Arithmetic::kSpareRegisters - Width) / Width;
  return fitting >= 8 ? 8 : fitting >= 6 ? 6 : fitting;
}

template <class Arithmetic>
constexpr int weights_in_element() {
  if constexpr (requires { Arithmetic::kWeightsInElement; }) return Arithmetic::kWeightsInElement;
  return 1;
}

// A wide layer's rows of floats are too far apart for the processor to foresee.
template <int Rows, int Width>
TWITE_INLINE void fetch_results(const Epilogue& epilogue, const TilePlace<Width>& place) {
  constexpr int64_t kFewestChannels = 192;
  if (epilogue.channels < kFewestChannels) return;
  const auto fetch = [&](const void* tensor, int64_t channels) TWITE_INLINE_LAMBDA {
    uintptr_t row =
        bit_cast<uintptr_t>(tensor) + 4 * (place.pixel * channels + place.channel[Width - 1]);
    TWITE_UNROLL for (int m = 0; m < Rows; ++m, row += 4 * channels) prefetch(row);
  };
  fetch(epilogue.output, epilogue.channels);
  if (epilogue.residual != nullptr && epilogue.residual != epilogue.output)
    fetch(epilogue.residual, epilogue.residual_channels);
}

// Runs whole tiles over `count` rows of the block, or one short tile if there are fewer than Rows.
// `addresses` are those of the rows from `first` on, and fill the last tile.
template <int Rows, int Width, bool Partial, class Arithmetic>
[[gnu::noinline]] void multiply_tiles(const Arithmetic& arithmetic, const MatrixJob& job,
                                      const Panel& panel, const void* const* addresses, int first,
                                      int count) {
  using Element = typename Arithmetic::Element;
  using Weight = typename Arithmetic::Weight;
  constexpr int kStepWeights =
      Width * kLanes * Arithmetic::kDepth / weights_in_element<Arithmetic>();

  TilePlace<Width> place = place_of<Width>(panel, Arithmetic::kOverlaps && !Partial);
  place.rows = lesser(count, Rows);

  // Weights often come from main memory. Over a block of rows, the tiles fetch the next panel a
  // little at each step; a lone row has no time for that, and looks a short way ahead.
  constexpr bool kIsLone = Rows == Arithmetic::kFewestRows;
  constexpr int kStepBytes = kStepWeights * sizeof(Weight);
  constexpr int kFetchBytes = kIsLone ? kStepBytes : divide_up(kStepBytes * Rows, kRowBlock);
  constexpr bool kHasFields = requires { typename Arithmetic::Widened; };
  const int bits = kHasFields ? job.weight_bits : 8;
  const int fetch_bytes = kFetchBytes * bits / 8;
  const size_t panel_bytes = static_cast<size_t>(job.run_count) * job.run_length /
                             Arithmetic::kDepth * kStepBytes * bits / 8;
  uintptr_t ahead = reinterpret_cast<uintptr_t>(job.weights) +
                    (kIsLone ? panel.offset + 2048 : next_panel_offset(job, panel, panel_bytes));

  for (int row = first; row < first + count; row += Rows, addresses += Rows) {
    const Element* rows[Rows];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      rows[m] = static_cast<const Element*>(addresses[m]);
    }
    place.pixel = job.first_pixel + row;
    const auto* packed = reinterpret_cast<const Weight*>(job.weights + panel.offset);
    if constexpr (Arithmetic::kOverlaps && Rows >= 6) fetch_results<Rows>(*job.epilogue, place);
    int shift = 0;  // Of the next field.
    using Tile = typename Arithmetic::Sums[Rows][Width];

    const auto sum_runs = [&](Tile& sums, const ptrdiff_t* run, int runs) TWITE_INLINE_LAMBDA {
      for_tile<Rows, Width>(
          TWITE_TILE_STAGE { sums[m][n] = Arithmetic::start(job, place.channel[n]); });
      Arithmetic::reorder(sums);
      const ptrdiff_t* const end_run = run + runs;
      do {
        ptrdiff_t k = *run;
        const ptrdiff_t end = k + job.run_length;
        // In a short tile of bytes, the loop's own instructions count. Elsewhere, unrolling makes
        // the compiler copy and spill sums.
        if constexpr (kIsa == Isa::kAvx2 && sizeof(Element) == 2 && !kHasFields && Rows < 4 &&
                      weights_in_element<Arithmetic>() == 1) {
          for (const ptrdiff_t last = end - Arithmetic::kDepth; k < last;) {
            prefetch(ahead);
            ahead += 2 * kFetchBytes;
            Arithmetic::step(sums, rows, k, packed);
            Arithmetic::step(sums, rows, k + Arithmetic::kDepth, packed + kStepWeights);
            packed += 2 * kStepWeights;
            k += 2 * Arithmetic::kDepth;
          }
          if (k == end) continue;
        }
        do {
          constexpr int kLines =
              weights_in_element<Arithmetic>() > 1 ? divide_up(kFetchBytes, 64) : 1;
          TWITE_UNROLL for (int line = 0; line < kLines; ++line) prefetch(ahead + 64 * line);
          ahead += fetch_bytes;
          if constexpr (kHasFields) {
            typename Arithmetic::Widened widened[kStepWeights];
            TWITE_UNROLL for (int at = 0; at < kStepWeights; at += kStepWeights / Width) {
              Arithmetic::widen(widened + at, packed + at, shift, bits);
            }
            Arithmetic::step(sums, rows, k, widened);
            shift += bits;
            packed += (shift >> 3) * kStepWeights;
            shift &= 7;
          } else {
            Arithmetic::step(sums, rows, k, packed);
            packed += kStepWeights;
          }
          k += Arithmetic::kDepth;
        } while (k != end);
      } while (++run != end_run);
      Arithmetic::reorder(sums);
    };
    Tile sums;
    if constexpr (Arithmetic::kHasBlocks) {
      Floats totals[Rows][Width];
      for_tile<Rows, Width>(TWITE_TILE_STAGE { totals[m][n] = Floats{}; });
      const int runs = job.blocks == 1 ? job.run_count : 1;
      for (int block = 0; block < job.blocks; ++block) {
        // The totals of a large tile are pinned in memory, or the compiler would spill the sums
        // instead.
        if constexpr (!kIsLone) __asm__ volatile("" : "+m"(totals));
        sum_runs(sums, job.run_offsets + block, runs);
        if constexpr (!kIsLone) __asm__ volatile("" : "+m"(totals));
        Arithmetic::add_block(sums, totals, block, job, place);
      }
      arithmetic.template finish<Partial>(totals, job, place);
    } else {
      sum_runs(sums, job.run_offsets, job.run_count);
      arithmetic.template finish<Partial>(sums, job, place);
    }
  }
}

// Only x86's wide vectors spend code on them.
template <class Arithmetic>
constexpr bool has_whole_tiles() {
  return kIsOnX86 && kIsa != Isa::kPortable && Arithmetic::kOverlaps && !Arithmetic::kHasBlocks;
}

// The same for the block's first `count` rows, which are whole tiles, with less work between them.
template <int Rows, int Width, class Arithmetic>
[[gnu::noinline]] void multiply_whole_tiles(const MatrixJob& given, const Panel& panel, int count) {
  const MatrixJob job = given;  // Stores cannot change a copy.
  using Element = typename Arithmetic::Element;
  using Weight = typename Arithmetic::Weight;
  constexpr int kStepWeights = Width * kLanes * Arithmetic::kDepth;
  constexpr int kFetchBytes = divide_up<int>(kStepWeights * sizeof(Weight) * Rows, kRowBlock);
  const ptrdiff_t length = job.run_length;
  const ptrdiff_t* const runs = job.run_offsets;
  const ptrdiff_t* const end_run = runs + job.run_count;
  const auto* const weights = reinterpret_cast<const Weight*>(job.weights + panel.offset);
  uintptr_t ahead =
      reinterpret_cast<uintptr_t>(job.weights) +
      next_panel_offset(job, panel, sizeof(Weight) * Width * kLanes * job.run_count * length);
  TileWriter<Rows, Width> writer(*job.epilogue, panel, job.first_pixel);
  TilePlace<Width> place = place_of<Width>(panel, /*overlaps=*/true);
  place.pixel = job.first_pixel;
  place.rows = Rows;
  const void* const* addresses = job.rows;
  for (const void* const* const end = addresses + count; addresses != end;
       addresses += Rows, place.pixel += Rows) {
    const Element* rows[Rows];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) rows[m] = static_cast<const Element*>(addresses[m]);
    writer.fetch();
    typename Arithmetic::Sums sums[Rows][Width];
    for_tile<Rows, Width>(
        TWITE_TILE_STAGE { sums[m][n] = Arithmetic::start(job, place.channel[n]); });
    const Weight* packed = weights;
    const ptrdiff_t* run = runs;
    do {
      ptrdiff_t k = *run;
      const ptrdiff_t end_k = k + length;
      do {
        prefetch(ahead);
        ahead += kFetchBytes;
        Arithmetic::step(sums, rows, k, packed);
        packed = unforeseen(packed + kStepWeights);
      } while ((k += Arithmetic::kDepth) != end_k);
    } while (++run != end_run);
    Floats tile[Rows][Width];
    Arithmetic::find_results(tile, sums, job, place);
    writer.write(tile);
  }
}

// Repeats the last of `count` rows.
template <int Rows>
TWITE_INLINE const void* const* fill_tile(const void* (&tile)[Rows], const void* const* rows,
                                          int count) {
  TWITE_KEEP_ROLLED for (int m = 0; m < Rows; ++m) tile[m] = rows[lesser(m, count - 1)];
  return tile;
}

template <int Width, bool Partial, class Arithmetic>
TWITE_INLINE void multiply_rows(const Arithmetic& arithmetic, const MatrixJob& job,
                                const Panel& panel) {
  constexpr int kRows = tile_rows<Arithmetic, Width>();
  constexpr int kFewest = Arithmetic::kFewestRows;
  // With six rows, what is left is most often two or four, so x86 spends the code on both.
  constexpr bool kInThirds = kRows == 6 && (kIsa == Isa::kAvx2 || kIsa == Isa::kAvxVnni);
  constexpr int kHalf = kInThirds ? 4 : round_up(kRows / 2, kFewest);
  constexpr int kFew = kInThirds ? 2 : kFewest;
  static_assert(kRowBlock % kRows == 0);
  int left = job.row_count % kRows;
  int whole = job.row_count - left;
  // The few sums of one or two rows of floats each wait for the product before. With a whole tile's
  // rows they make two middling tiles.
  constexpr bool kBorrows = kInThirds && std::is_same_v<typename Arithmetic::Sums, Floats>;
  const bool borrows = kBorrows && whole > 0 && left > 0 && left <= kFew;
  if (borrows) whole -= kRows;
  if constexpr (has_whole_tiles<Arithmetic>() && !Partial) {
    if (whole > 0) multiply_whole_tiles<kRows, Width, Arithmetic>(job, panel, whole);
  } else if (whole > 0) {
    multiply_tiles<kRows, Width, Partial>(arithmetic, job, panel, job.rows, 0, whole);
  }
  if (borrows) {
    multiply_tiles<kHalf, Width, Partial>(arithmetic, job, panel, job.rows + whole, whole, kHalf);
    whole += kHalf;
    left += kRows - kHalf;
  }
  if (left == 0) return;
  const void* last[kRows];
  fill_tile(last, job.rows + whole, left);
  if (left > kHalf) {
    multiply_tiles<kRows, Width, Partial>(arithmetic, job, panel, last, whole, left);
  } else if (left > kFew) {
    multiply_tiles<kHalf, Width, Partial>(arithmetic, job, panel, last, whole, left);
  } else if (kFew > kFewest && left > kFewest) {
    multiply_tiles<kFew, Width, Partial>(arithmetic, job, panel, last, whole, left);
  } else {
    multiply_tiles<kFewest, Width, Partial>(arithmetic, job, panel, last, whole, left);
  }
}

template <class Arithmetic>
[[gnu::noinline]] void multiply_narrow(const Arithmetic& arithmetic, const MatrixJob& job,
                                       const Panel& panel) {
  using Element = typename Arithmetic::Element;
  using Sums = typename Arithmetic::Sums;
  constexpr int kRows = 8;
  constexpr int kStep = kLanes * Arithmetic::kLaneDepth;
  constexpr bool kGathersChannels = !requires { Arithmetic::kFinishesChannels; };
  const int channels = panel.end_channel - panel.first_channel;
  for (int row = 0; row < job.row_count; row += kRows) {
    const TilePlace<1> place = {
        job.first_pixel + row, lesser(kRows, job.row_count - row), {panel.first_channel}, channels};
    const void* last[kRows];
    const void* const* const addresses =
        place.rows == kRows ? job.rows + row : fill_tile(last, job.rows + row, place.rows);
    const Element* rows[kRows];
    Sums totals[kRows][1];
    for_tile<kRows, 1>(TWITE_TILE_STAGE {
      rows[m] = static_cast<const Element*>(addresses[m]);
      totals[m][n] = Arithmetic::start(job, panel.first_channel);
    });
    const auto* packed =
        reinterpret_cast<const typename Arithmetic::Weight*>(job.weights + panel.offset);
    for (int channel = 0; channel < channels; ++channel) {
      Sums sums[kRows] = {};
      const auto step = [&](ptrdiff_t k, int count) __attribute__((always_inline)) {
        const auto weights = Arithmetic::weights(packed);
        packed += kStep;
        TWITE_UNROLL for (int m = 0; m < kRows; ++m) {
          sums[m] = Arithmetic::add_product(sums[m], Arithmetic::activations(rows[m] + k, count),
                                            weights);
        }
      };
      for (int run = 0; run < job.run_count; ++run) {
        ptrdiff_t k = job.run_offsets[run];
        for (int left = job.run_length / kStep; left > 0; --left, k += kStep) step(k, kStep);
        if (job.run_length % kStep > 0) step(k, job.run_length % kStep);
      }
      if constexpr (kGathersChannels) {
        const Ints is_channel = lane_numbers() == channel;
        TWITE_UNROLL for (int m = 0; m < kRows; ++m) {
          const Sums total = Arithmetic::add(totals[m][0], fold_to_all(sums[m], Arithmetic::add));
          totals[m][0] = is_channel != 0 ? total : totals[m][0];
        }
      } else {
        // Each row's lanes are added up into one lane.
        constexpr int kAtOnce = lesser(kRows, kLanes);
        TWITE_UNROLL for (int first = 0; first < kRows; first += kAtOnce) {
          if (first > 0 && first >= place.rows) break;
          Sums lanes[kLanes] = {};
          TWITE_UNROLL for (int m = 0; m < kAtOnce; ++m) lanes[m] = sums[first + m];
          Arithmetic::finish_pixels(sum_each(lanes), job, place.pixel + first,
                                    lesser(place.rows - first, kLanes),
                                    panel.first_channel + channel);
        }
      }
    }
    if constexpr (kGathersChannels) arithmetic.template finish<true>(totals, job, place);
  }
}

// For a panel of `Least` to `Width` vectors.
template <int Width, int Least = Panel::kNarrow, class Arithmetic>
TWITE_INLINE void multiply_panel(const Arithmetic& arithmetic, const MatrixJob& job,
                                 const Panel& panel) {
  if constexpr (Width > 1 && Width > Least) {
    if (panel.vectors < Width) return multiply_panel<Width - 1, Least>(arithmetic, job, panel);
  } else if constexpr (Least != Panel::kNarrow) {
    // Such a layer is at least a vector wide.
  } else if (panel.vectors == Panel::kNarrow) {
    return multiply_narrow(arithmetic, job, panel);
  } else if (Arithmetic::kOverlaps && panel.end_channel - panel.first_channel < kLanes) {
    return multiply_rows<1, Arithmetic::kOverlaps>(arithmetic, job, panel);
  }
  multiply_rows<Width, false>(arithmetic, job, panel);
}

}  // namespace twite::internal::cpu::TWITE_ISA
