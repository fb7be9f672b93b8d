// A matrix product whose sums are floats, whatever it multiplies: see matrix_tiles.h.
#pragma once

#include "backends/cpu/simd/finish.h"
#include "backends/cpu/simd/shallow_tiles.h"

namespace twite::internal::cpu::TWITE_ISA {

struct FloatProducts {
  using Element = float;
  using Weight = float;
  static constexpr int kDepth = 1;

  TWITE_INLINE static Floats weights(const Weight* from) { return load(from); }
  // NEON takes a factor from a register's first lane, so nothing need spread it.
  TWITE_INLINE static auto activation(const Element* from) {
    if constexpr (kIsa >= Isa::kNeon) return *from;
    if constexpr (kIsa < Isa::kNeon) return splat(*from);
  }
  TWITE_INLINE static Floats activations(const Element* from, int count) {
    return load_up_to(from, count);
  }
  template <class Activation>
  TWITE_INLINE static Floats add_product(Floats sums, Activation activation, Floats weights) {
    return multiply_add(activation, weights, sums);
  }
};

struct HalfProducts : FloatProducts {
  using Weight = uint16_t;

  TWITE_INLINE static Floats weights(const Weight* from) { return load_halves(from); }
};

template <class Products>
struct FloatArithmetic : RowByRow<Products> {
  using Sums = Floats;
  static constexpr int kLaneDepth = Products::kDepth;
  static constexpr int kSpareRegisters = 1;  // For a row's element.
  static constexpr bool kOverlaps = true;
  static constexpr bool kFinishesChannels = true;

  TWITE_INLINE static Sums start(const MatrixJob& job, int64_t channel) {
    return load(static_cast<const float*>(job.bias) + channel);
  }

  template <int Width>
  TWITE_INLINE static Sums start_whole(const MatrixJob& job, const TilePlace<Width>& place,
                                       int /*m*/, int n) {
    return start(job, place.channel[n]);
  }

  template <int Width>
  TWITE_INLINE static Floats result_of(Sums sums, const MatrixJob& /*job*/,
                                       const TilePlace<Width>& /*place*/, int /*m*/, int /*n*/) {
    return sums;
  }

  template <bool Partial, int Rows, int Width>
  TWITE_INLINE static void finish(Sums (&sums)[Rows][Width], const MatrixJob& job,
                                  const TilePlace<Width>& place) {
    finish_floats<Partial>(sums, *job.epilogue, place);
  }

  TWITE_INLINE static void finish_pixels(Sums sums, const MatrixJob& job, int64_t pixel, int count,
                                         int64_t channel) {
    finish_channel(sums + static_cast<const float*>(job.bias)[channel], *job.epilogue, pixel, count,
                   channel);
  }
};

// With a `Least` of 1, no panel may be narrower than a vector.
template <class Products, int Least = Panel::kNarrow>
TWITE_INLINE void multiply_panels(const MatrixJob& job) {
  multiply_each_panel<widest_float_panel(kTraits), Least>(FloatArithmetic<Products>(), job);
}

}  // namespace twite::internal::cpu::TWITE_ISA
