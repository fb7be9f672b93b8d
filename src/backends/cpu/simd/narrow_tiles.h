// The product for a narrow panel, whose lanes go along the runs: see matrix_tiles.h.
#pragma once

#include <type_traits>

#include "backends/cpu/simd/panel_places.h"

namespace twite::internal::cpu::TWITE_ISA {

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
        int left = job.run_length / kStep;
        // A lone row shares its steps among the sums, since integers add in any order.
        if constexpr (std::is_same_v<Sums, Ints>) {
          constexpr int kChains = 4;
          Sums chains[kChains] = {};
          for (; place.rows == 1 && left >= kChains; left -= kChains) {
            TWITE_UNROLL for (Sums& chain : chains) {
              chain = Arithmetic::add_product(chain, Arithmetic::activations(rows[0] + k, kStep),
                                              Arithmetic::weights(packed));
              packed += kStep;
              k += kStep;
            }
          }
          TWITE_UNROLL for (const Sums& chain : chains) sums[0] = wrapping_add(sums[0], chain);
        }
        for (; left > 0; --left, k += kStep) step(k, kStep);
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

}  // namespace twite::internal::cpu::TWITE_ISA
