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

template <class Arithmetic>
TWITE_INLINE bool goes_across(const MatrixJob& job) {
  constexpr int kMostTerms = 24;
  constexpr int kFewestChannels = 128;
  return job.run_count * job.run_length <= kMostTerms &&
         job.panel_count * kPanelChannels >= kFewestChannels &&
         job.row_count >= tile_rows<Arithmetic, kTraits.panel_vectors>() &&
         job.epilogue->residual == nullptr;
}

// Those that follow one another from panel `first` on. Gives how many there were.
template <class Arithmetic>
[[gnu::noinline]] int multiply_full_panels(const Arithmetic& arithmetic, const MatrixJob& job,
                                           int first) {
  constexpr int kWidth = kTraits.panel_vectors;
  constexpr int kRows = tile_rows<Arithmetic, kWidth>();
  const Panel* const panels = job.panels + first;
  int count = 0;
  while (first + count < job.panel_count && panels[count].vectors == kWidth &&
         panels[count].end_channel - panels[count].first_channel == kPanelChannels)
    ++count;
  if (count == 0) return 0;
  const int done = job.row_count / kRows * kRows;
  multiply_across<kRows, kWidth, Arithmetic>(job, *panels, count, done);
  const MatrixJob rest = job.without_rows(done);
  for (int i = 0; i < count && rest.row_count > 0; ++i)
    multiply_rows<kWidth, false>(arithmetic, rest, panels[i]);
  return count;
}

// All of a job that gives floats. With a `Least` of 1, no panel may be narrower than a vector.
template <int Widest, int Least = Panel::kNarrow, class Arithmetic>
TWITE_INLINE void multiply_each_panel(const Arithmetic& arithmetic, const MatrixJob& job) {
  for (int i = 0; i < job.panel_count; ++i) {
    if constexpr (has_whole_tiles<Arithmetic>()) {
      if (goes_across<Arithmetic>(job)) i += multiply_full_panels(arithmetic, job, i);
      if (i == job.panel_count) return;
    }
    multiply_panel<Widest, Least>(arithmetic, job, job.panels[i]);
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA
