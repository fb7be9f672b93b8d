// The loops of the matrix product (see matmul/kernels/matrix.h), for any arithmetic.
//
// An Arithmetic derives from RowByRow, or has what that has, and adds:
//   Element, Weight, Sums      a row's elements, the packed weights, a vector of sums
//   kDepth                     how many elements of a row one step takes
//   kSpareRegisters            what a step needs beside the sums and its weights
//   kOverlaps                  whether a layer's last vector is moved back (see TilePlace)
//   start, finish              what a vector of sums begins as, and what becomes of a tile
//   start_whole, result_of     the same for one vector of a whole tile of floats, with no blocks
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
#include "backends/cpu/simd/narrow_tiles.h"
#include "backends/cpu/simd/paired_steps.h"
#include "backends/cpu/simd/panel_places.h"
#include "backends/cpu/simd/run_summer.h"
#include "backends/cpu/simd/whole_tiles.h"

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

// As many rows as the registers hold beside one step's weights, and no more than leave a general
// register for each row's address.
template <class Arithmetic, int Width>
constexpr int tile_rows() {
  const int fitting = (kTraits.registers - Arithmetic::kSpareRegisters - Width) / Width;
  return fitting >= 8 ? 8 : fitting >= 6 ? 6 : fitting;
}

template <class Arithmetic, int Rows, int Width>
constexpr bool has_paired_steps() {
  return kIsa == Isa::kAvx512 && Rows == 8 && Width == 1 &&
         sizeof(typename Arithmetic::Element) == 1 && has_whole_weights<Arithmetic>() &&
         !Arithmetic::kHasBlocks;
}

// Runs whole tiles over `count` rows of the block, or one short tile if there are fewer than Rows.
// `addresses` are those of the rows from `first` on, and fill the last tile.
template <int Rows, int Width, bool Partial, class Arithmetic>
[[gnu::noinline]] void multiply_tiles(const Arithmetic& arithmetic, const MatrixJob& job,
                                      const Panel& panel, const void* const* addresses, int first,
                                      int count) {
  using Element = typename Arithmetic::Element;
  using Weight = typename Arithmetic::Weight;
  using Summer = RunSummer<Arithmetic, Rows, Width>;
  constexpr bool kIsLone = Summer::kIsLone;

  TilePlace<Width> place = place_of<Width>(panel, Arithmetic::kOverlaps && !Partial);
  place.rows = lesser(count, Rows);
  Summer summer(job, panel);

  for (int row = first; row < first + count; row += Rows, addresses += Rows) {
    const Element* rows[Rows];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      rows[m] = static_cast<const Element*>(addresses[m]);
    }
    place.pixel = job.first_pixel + row;
    summer.packed = reinterpret_cast<const Weight*>(job.weights + panel.offset);
    summer.shift = 0;
    if constexpr (Arithmetic::kOverlaps && Rows >= 6) fetch_results<Rows>(*job.epilogue, place);
    using Tile = typename Arithmetic::Sums[Rows][Width];

    const auto sum_runs = [&](Tile& sums, const ptrdiff_t* run, int runs) TWITE_INLINE_LAMBDA {
      for_tile<Rows, Width>(
          TWITE_TILE_STAGE { sums[m][n] = Arithmetic::start(job, place.channel[n]); });
      Arithmetic::reorder(sums);
#if defined(__AVX512F__)
      if constexpr (has_paired_steps<Arithmetic, Rows, Width>()) {
        if (pairs_steps(job.run_count, job.run_length)) {
          if (place.partial_lanes <= kLanes / 2)
            return sum_in_pairs<Arithmetic, 1>(sums, rows, job, summer.packed);
          return sum_in_pairs<Arithmetic, 2>(sums, rows, job, summer.packed);
        }
      }
#endif
      const ptrdiff_t* const end_run = run + runs;
      do {
        summer.add_run(sums, rows, *run, *run + job.run_length);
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

template <int Width, bool Partial, class Arithmetic>
TWITE_INLINE void multiply_rows(const Arithmetic& arithmetic, const MatrixJob& job,
                                const Panel& panel) {
  constexpr int kRows = tile_rows<Arithmetic, Width>();
  constexpr int kFewest = Arithmetic::kFewestRows;
  // With six rows, what is left is most often two or four, so x86 spends the code on both.
  constexpr bool kInThirds = kRows == 6 && kIsOnX86 && kIsa != Isa::kPortable;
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
  if constexpr (has_whole_tiles<Arithmetic>() && (!Partial || kIsa == Isa::kAvx512)) {
    if (whole > 0 && has_paired_steps<Arithmetic, kRows, Width>() &&
        pairs_steps(job.run_count, job.run_length)) {
      multiply_tiles<kRows, Width, Partial>(arithmetic, job, panel, job.rows, 0, whole);
    } else if (whole > 0) {
      multiply_whole_tiles<kRows, Width, Partial, Arithmetic>(job, panel, whole);
    }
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
