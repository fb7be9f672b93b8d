// Full tiles that give floats, with little work between one and the next: see matrix_tiles.h.
#pragma once

#include "backends/cpu/simd/run_summer.h"
#include "backends/cpu/simd/shared_column.h"
#include "backends/cpu/simd/tile_writer.h"

namespace twite::internal::cpu::TWITE_ISA {

// Only x86's wide vectors spend code on them.
template <class Arithmetic>
constexpr bool has_whole_tiles() {
  return kIsOnX86 && kIsa != Isa::kPortable && Arithmetic::kOverlaps && !Arithmetic::kHasBlocks;
}

// As SharedColumn, for a tile that shares nothing.
template <class Arithmetic>
struct OwnColumns : Arithmetic {
  TWITE_INLINE static void share(auto& /*sums*/) {}
  TWITE_INLINE static void unshare(auto& /*sums*/, int /*own_lanes*/) {}
};

// Leaves `packed` at the panel's end, and calls fetch() at each step.
template <class Arithmetic, class Columns, int Rows, int Width, class Element, class Weight>
TWITE_INLINE void multiply_whole_tile(const MatrixJob& job, const Element* const (&rows)[Rows],
                                      const Weight*& packed, const TilePlace<Width>& place,
                                      auto& writer, const auto& fetch) {
  typename Arithmetic::Sums sums[Rows][Width];
  for_tile<Rows, Width>(
      TWITE_TILE_STAGE { sums[m][n] = Arithmetic::start_whole(job, place, m, n); });
  Columns::share(sums);
  const ptrdiff_t* run = job.run_offsets;
  const ptrdiff_t* const end_run = run + job.run_count;
  do {
    ptrdiff_t k = *run;
    const ptrdiff_t end_k = k + job.run_length;
    do {
      fetch();
      Columns::step(sums, rows, k, packed);
      packed = unforeseen(packed +
                          Width * kLanes * Arithmetic::kDepth / weights_in_element<Arithmetic>());
    } while ((k += Arithmetic::kDepth) != end_k);
  } while (++run != end_run);
  Columns::unshare(sums, place.partial_lanes - (Width - 1) * kLanes);
  Floats tile[Rows][Width];
  for_tile<Rows, Width>(TWITE_TILE_STAGE {
    tile[m][n] = in_register(Arithmetic::result_of(sums[m][n], job, place, m, n));
  });
  writer.write(tile);
}

template <int Rows, int Width, class Arithmetic, class Columns, bool Partial = false>
[[gnu::noinline]] void multiply_tiles_of(const MatrixJob& given, const Panel& panel, int count) {
  const MatrixJob job = given;  // Stores cannot change a copy.
  using Element = typename Arithmetic::Element;
  using Weight = typename Arithmetic::Weight;
  constexpr int kStepWeights =
      Width * kLanes * Arithmetic::kDepth / weights_in_element<Arithmetic>();
  constexpr int kFetchBytes = divide_up<int>(kStepWeights * sizeof(Weight) * Rows, kRowBlock);
  const auto* const weights = reinterpret_cast<const Weight*>(job.weights + panel.offset);
  uintptr_t ahead = reinterpret_cast<uintptr_t>(job.weights) +
                    next_panel_offset(job, panel,
                                      sizeof(Weight) * Width * kLanes * job.run_count *
                                          job.run_length / weights_in_element<Arithmetic>());
  TileWriter<Rows, Width, Partial> writer(*job.epilogue, panel, job.first_pixel);
  TilePlace<Width> place = place_of<Width>(panel, /*overlaps=*/!Partial);
  place.pixel = job.first_pixel;
  place.rows = Rows;
  const void* const* addresses = job.rows;
  for (const void* const* const end = addresses + count; addresses != end;
       addresses += Rows, place.pixel += Rows) {
    const Element* rows[Rows];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) rows[m] = static_cast<const Element*>(addresses[m]);
    writer.fetch();
    const Weight* packed = weights;
    multiply_whole_tile<Arithmetic, Columns>(job, rows, packed, place, writer,
                                             [&]() TWITE_INLINE_LAMBDA {
                                               prefetch(ahead);
                                               ahead += kFetchBytes;
                                             });
  }
}

// For the block's first `count` rows.
template <int Rows, int Width, bool Partial, class Arithmetic>
TWITE_INLINE void multiply_whole_tiles(const MatrixJob& job, const Panel& panel, int count) {
#if defined(__AVX512F__)
  // Weights that are widened as they are read fill no half of a vector.
  if constexpr (Width > 1 && sizeof(typename Arithmetic::Weight) != 2) {
    if (panel.end_channel - panel.first_channel <= Width * kLanes - kLanes / 2) {
      return multiply_tiles_of<Rows, Width, Arithmetic, SharedColumn<Arithmetic, Rows, Width>>(
          job, panel, count);
    }
  }
#endif
  multiply_tiles_of<Rows, Width, Arithmetic, OwnColumns<Arithmetic>, Partial>(job, panel, count);
}

}  // namespace twite::internal::cpu::TWITE_ISA
