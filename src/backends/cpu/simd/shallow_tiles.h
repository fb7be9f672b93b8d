// Storing is most of a shallow layer's work. Down a panel, its tiles would write a little of each
// of many rows, which crowd the same cache sets. So they go across the panels instead.
#pragma once

#include "backends/cpu/simd/matrix_tiles.h"

namespace twite::internal::cpu::TWITE_ISA {

// For full panels that follow one another, and the block's first `count` rows.
template <int Rows, int Width, class Arithmetic>
[[gnu::noinline]] void multiply_across(const MatrixJob& given, const Panel& first, int panels,
                                       int count) {
  const MatrixJob job = given;  // Stores cannot change a copy.
  using Element = typename Arithmetic::Element;
  using Weight = typename Arithmetic::Weight;
  for (int row = 0; row < count; row += Rows) {
    const Element* rows[Rows];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) rows[m] =
        static_cast<const Element*>(job.rows[row + m]);
    TileWriter<Rows, Width> writer(*job.epilogue, first, job.first_pixel + row);
    TilePlace<Width> place = place_of<Width>(first, /*overlaps=*/false);
    place.pixel = job.first_pixel + row;
    place.rows = Rows;
    const auto* packed = reinterpret_cast<const Weight*>(job.weights + first.offset);
    for (int left = panels; left > 0; --left, writer.go_to_next_panel()) {
      multiply_whole_tile<Arithmetic, OwnColumns<Arithmetic>>(job, rows, packed, place, writer,
                                                              []() TWITE_INLINE_LAMBDA {});
      TWITE_UNROLL for (int64_t& channel : place.channel) channel += Width * kLanes;
    }
  }
}

// All of a job that gives floats. With a `Least` of 1, no panel may be narrower than a vector.
template <int Widest, int Least = Panel::kNarrow, class Arithmetic>
TWITE_INLINE void multiply_each_panel(const Arithmetic& arithmetic, const MatrixJob& job) {
  MatrixJob rest;  // The rows that the panels from `first` to `end` - 1 have left.
  int first = 0;
  int end = 0;
  if constexpr (has_whole_tiles<Arithmetic>()) {
    constexpr int kWidth = kTraits.panel_vectors;
    constexpr int kRows = tile_rows<Arithmetic, kWidth>();
    constexpr int kMostTerms = 24;
    constexpr int kFewestChannels = 128;
    const auto is_full = [&](int i) TWITE_INLINE_LAMBDA {
      return job.panels[i].vectors == kWidth &&
             job.panels[i].end_channel - job.panels[i].first_channel == kPanelChannels;
    };
    if (job.run_count * job.run_length <= kMostTerms &&
        job.panel_count * kPanelChannels >= kFewestChannels && job.row_count >= kRows &&
        job.epilogue->residual == nullptr) {
      while (first < job.panel_count && !is_full(first)) ++first;
      for (end = first; end < job.panel_count && is_full(end);) ++end;
    }
    if (first < end) {
      const int done = job.row_count / kRows * kRows;
      multiply_across<kRows, kWidth, Arithmetic>(job, job.panels[first], end - first, done);
      rest = job;
      rest.rows += done;
      rest.row_count -= done;
      rest.first_pixel += done;
      if (rest.row_codings != nullptr) rest.row_codings += done;
    }
  }
  for (int i = 0; i < job.panel_count; ++i) {
    const MatrixJob& own = i >= first && i < end ? rest : job;
    if (own.row_count > 0) multiply_panel<Widest, Least>(arithmetic, own, job.panels[i]);
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA
