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

template <class Arithmetic>
constexpr int weights_in_element() {
  if constexpr (requires { Arithmetic::kWeightsInElement; }) return Arithmetic::kWeightsInElement;
  return 1;
}

// Whether each step takes whole elements of weights, as they are stored.
template <class Arithmetic>
constexpr bool has_whole_weights() {
  return !requires { typename Arithmetic::Widened; } && weights_in_element<Arithmetic>() == 1;
}

// With VNNI, one or two sums would each wait for the product before. Integers add in any order.
template <class Arithmetic, int Rows, int Width>
constexpr bool splits_sums() {
  return (kIsa == Isa::kAvxVnni || kIsa == Isa::kAvx512) && Rows * Width <= 2 &&
         std::is_same_v<typename Arithmetic::Sums, Ints> && has_whole_weights<Arithmetic>() &&
         !Arithmetic::kHasBlocks;
}

template <class Arithmetic, int Rows, int Width>
constexpr bool has_paired_steps() {
  return kIsa == Isa::kAvx512 && Rows == 8 && Width == 1 &&
         sizeof(typename Arithmetic::Element) == 1 && has_whole_weights<Arithmetic>() &&
         !Arithmetic::kHasBlocks;
}

// Whether a step multiplies weights, as they are stored, by one 32-bit lane of each row.
template <class Arithmetic>
constexpr bool has_lane_products() {
  using Element = typename Arithmetic::Element;
  return has_whole_weights<Arithmetic>() &&
         sizeof(typename Arithmetic::Weight) == sizeof(Element) &&
         sizeof(Element) * Arithmetic::kDepth == sizeof(float) &&
         sizeof(Arithmetic::activation(nullptr)) == sizeof(float);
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
#if defined(__AVX512F__)
      if constexpr (has_paired_steps<Arithmetic, Rows, Width>()) {
        if (pairs_steps(job.run_count, job.run_length)) {
          if (place.partial_lanes <= kLanes / 2)
            return sum_in_pairs<Arithmetic, 1>(sums, rows, job, packed);
          return sum_in_pairs<Arithmetic, 2>(sums, rows, job, packed);
        }
      }
#endif
      const ptrdiff_t* const end_run = run + runs;
      do {
        ptrdiff_t k = *run;
        const ptrdiff_t end = k + job.run_length;
#if defined(__aarch64__)
        if constexpr (Rows == 6 && Width == 4 && has_lane_products<Arithmetic>()) {
          constexpr ptrdiff_t kSize = sizeof(Element);
          ptrdiff_t offset = k * kSize;
          while (offset < (end - Arithmetic::kDepth) * kSize) {
            prefetch(ahead);
            ahead += 2 * kFetchBytes;
            step_twice_in_order<Arithmetic>(sums, rows, offset, packed);
          }
          if (offset == end * kSize) continue;
          Arithmetic::step(sums, rows, end - Arithmetic::kDepth, packed);
          packed += kStepWeights;
          continue;
        }
#endif
        if constexpr (splits_sums<Arithmetic, Rows, Width>()) {
          constexpr int kChains = 4;
          Tile chains[kChains] = {};
          while (k + kChains * Arithmetic::kDepth <= end) {
            for_tile<kChains, 1>([&](int chain, int /*only*/) TWITE_INLINE_LAMBDA {
              prefetch(ahead);
              ahead += kFetchBytes;
              Arithmetic::step(chains[chain], rows, k, packed);
              packed += kStepWeights;
              k += Arithmetic::kDepth;
            });
          }
          for_tile<Rows, Width>(TWITE_TILE_STAGE {
            TWITE_UNROLL for (int i = 0; i < kChains; ++i) {
              sums[m][n] = wrapping_add(sums[m][n], chains[i][m][n]);
            }
          });
          if (k == end) continue;
        }
        // In a short tile of bytes, the loop's own instructions count. Elsewhere, unrolling makes
        // the compiler copy and spill sums.
        if constexpr (kIsa == Isa::kAvx2 && sizeof(Element) == 2 && Rows < 4 &&
                      has_whole_weights<Arithmetic>()) {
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
          // A step of fields takes half its bytes, or less.
          constexpr int kLines = weights_in_element<Arithmetic>() > 1 ? divide_up(kFetchBytes, 64)
                                 : kIsLone && kHasFields              ? divide_up(kFetchBytes, 128)
                                                                      : 1;
          TWITE_UNROLL for (int line = 0; line < kLines; ++line) prefetch(ahead + 64 * line);
          ahead += fetch_bytes;
          if constexpr (kHasFields) {
            typename Arithmetic::Widened widened[kStepWeights];
            const auto widen = [&](int by) TWITE_INLINE_LAMBDA {
              TWITE_UNROLL for (int at = 0; at < kStepWeights; at += kStepWeights / Width) {
                Arithmetic::widen(widened + at, packed + at, by, bits);
              }
            };
            // On x86 a shift takes a turn from the products.
            if (kIsOnX86 && sizeof(Element) == 1 && Rows >= 6 && shift == 0) {
              widen(0);
              __asm__ volatile("");
            } else {
              widen(shift);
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
  if constexpr (has_whole_tiles<Arithmetic>() && !Partial) {
    if (whole > 0 && has_paired_steps<Arithmetic, kRows, Width>() &&
        pairs_steps(job.run_count, job.run_length)) {
      multiply_tiles<kRows, Width, Partial>(arithmetic, job, panel, job.rows, 0, whole);
    } else if (whole > 0) {
      multiply_whole_tiles<kRows, Width, Arithmetic>(job, panel, whole);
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
