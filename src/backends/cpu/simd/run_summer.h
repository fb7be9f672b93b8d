// The innermost loop of the matrix product, which adds one run of a tile's rows to its sums: see
// matrix_tiles.h. Some tiles take most of a run in a loop of their own.
#pragma once

#include <type_traits>

#include "backends/cpu/simd/panel_places.h"

#if defined(__aarch64__)
#include "backends/cpu/simd/neon_in_order.h"
#endif

namespace twite::internal::cpu::TWITE_ISA {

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

// Whether a step multiplies weights, as they are stored, by one 32-bit lane of each row.
template <class Arithmetic>
constexpr bool has_lane_products() {
  using Element = typename Arithmetic::Element;
  return has_whole_weights<Arithmetic>() &&
         sizeof(typename Arithmetic::Weight) == sizeof(Element) &&
         sizeof(Element) * Arithmetic::kDepth == sizeof(float) &&
         sizeof(Arithmetic::activation(nullptr)) == sizeof(float);
}

template <class Arithmetic, int Rows, int Width>
class RunSummer {
 public:
  using Element = typename Arithmetic::Element;
  using Weight = typename Arithmetic::Weight;
  using Tile = typename Arithmetic::Sums[Rows][Width];
  using Starts = const Element* [Rows];
  static constexpr bool kIsLone = Rows == Arithmetic::kFewestRows;

  // Weights often come from main memory. Over a block of rows, the tiles fetch the next panel a
  // little at each step; a lone row has no time for that, and looks a short way ahead.
  TWITE_INLINE RunSummer(const MatrixJob& job, const Panel& panel)
      : bits_(kHasFields ? job.weight_bits : 8), fetch_bytes_(kFetchBytes * bits_ / 8) {
    const size_t panel_bytes =
        static_cast<size_t>(job.run_count) * job.run_length / kDepth * kStepBytes * bits_ / 8;
    ahead_ = reinterpret_cast<uintptr_t>(job.weights) +
             (kIsLone ? panel.offset + 2048 : next_panel_offset(job, panel, panel_bytes));
  }

  // Elements `k` to `end` - 1.
  TWITE_INLINE void add_run(Tile& sums, const Starts& rows, ptrdiff_t k, ptrdiff_t end) {
#if defined(__aarch64__)
    if constexpr (Rows == 6 && Width == 4 && has_lane_products<Arithmetic>())
      return add_in_order(sums, rows, k, end);
#endif
    if constexpr (splits_sums<Arithmetic, Rows, Width>()) {
      add_in_chains(sums, rows, k, end);
      if (k == end) return;
    }
    // In a short tile of bytes, the loop's own instructions count. Elsewhere, unrolling makes the
    // compiler copy and spill sums.
    if constexpr (kIsa == Isa::kAvx2 && sizeof(Element) == 2 && Rows < 4 &&
                  has_whole_weights<Arithmetic>()) {
      add_unrolled(sums, rows, k, end);
      if (k == end) return;
    }
    do {
      // A step of fields takes half its bytes, or less.
      constexpr int kLines = weights_in_element<Arithmetic>() > 1 ? divide_up(kFetchBytes, 64)
                             : kIsLone && kHasFields              ? divide_up(kFetchBytes, 128)
                                                                  : 1;
      TWITE_UNROLL for (int line = 0; line < kLines; ++line) prefetch(ahead_ + 64 * line);
      ahead_ += fetch_bytes_;
      if constexpr (kHasFields) {
        step_on_fields(sums, rows, k);
      } else {
        Arithmetic::step(sums, rows, k, packed);
        packed += kStepWeights;
      }
      k += kDepth;
    } while (k != end);
  }

  const Weight* packed = nullptr;
  int shift = 0;  // Of the next field.

 private:
  static constexpr int kDepth = Arithmetic::kDepth;
  static constexpr int kStepWeights = Width * kLanes * kDepth / weights_in_element<Arithmetic>();
  static constexpr int kStepBytes = kStepWeights * sizeof(Weight);
  static constexpr int kFetchBytes = kIsLone ? kStepBytes : divide_up(kStepBytes * Rows, kRowBlock);
  static constexpr bool kHasFields = requires { typename Arithmetic::Widened; };

#if defined(__aarch64__)
  TWITE_INLINE void add_in_order(Tile& sums, const Starts& rows, ptrdiff_t k, ptrdiff_t end) {
    constexpr ptrdiff_t kSize = sizeof(Element);
    ptrdiff_t offset = k * kSize;
    while (offset < (end - kDepth) * kSize) {
      prefetch(ahead_);
      ahead_ += 2 * kFetchBytes;
      step_twice_in_order<Arithmetic>(sums, rows, offset, packed);
    }
    if (offset == end * kSize) return;
    Arithmetic::step(sums, rows, end - kDepth, packed);
    packed += kStepWeights;
  }
#endif

  // These two leave `k` at the few steps that they do not take.
  TWITE_INLINE void add_in_chains(Tile& sums, const Starts& rows, ptrdiff_t& k, ptrdiff_t end) {
    constexpr int kChains = 4;
    Tile chains[kChains] = {};
    while (k + kChains * kDepth <= end) {
      for_tile<kChains, 1>([&](int chain, int /*only*/) TWITE_INLINE_LAMBDA {
        prefetch(ahead_);
        ahead_ += kFetchBytes;
        Arithmetic::step(chains[chain], rows, k, packed);
        packed += kStepWeights;
        k += kDepth;
      });
    }
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      TWITE_UNROLL for (int i = 0; i < kChains; ++i) {
        sums[m][n] = wrapping_add(sums[m][n], chains[i][m][n]);
      }
    });
  }

  TWITE_INLINE void add_unrolled(Tile& sums, const Starts& rows, ptrdiff_t& k, ptrdiff_t end) {
    for (const ptrdiff_t last = end - kDepth; k < last; k += 2 * kDepth) {
      prefetch(ahead_);
      ahead_ += 2 * kFetchBytes;
      Arithmetic::step(sums, rows, k, packed);
      Arithmetic::step(sums, rows, k + kDepth, packed + kStepWeights);
      packed += 2 * kStepWeights;
    }
  }

  TWITE_INLINE void step_on_fields(Tile& sums, const Starts& rows, ptrdiff_t k) {
    typename Arithmetic::Widened widened[kStepWeights];
    const auto widen = [&](int by) TWITE_INLINE_LAMBDA {
      TWITE_UNROLL for (int at = 0; at < kStepWeights; at += kStepWeights / Width) {
        Arithmetic::widen(widened + at, packed + at, by, bits_);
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
    shift += bits_;
    packed += (shift >> 3) * kStepWeights;
    shift &= 7;
  }

  const int bits_;
  const int fetch_bytes_;
  uintptr_t ahead_;
};

}  // namespace twite::internal::cpu::TWITE_ISA
