// Finishes the whole tiles of floats that lie one below another in a panel, as finish_floats()
// would. In a shallow layer, working out each tile's place anew takes a tenth of the time.
#pragma once

#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/panel_places.h"

namespace twite::internal::cpu::TWITE_ISA {

// A `Partial` panel is narrower than a vector.
template <int Rows, int Width, bool Partial = false>
class TileWriter {
 public:
  TWITE_INLINE TileWriter(const Epilogue& epilogue, const Panel& panel, int64_t pixel)
      : output_(static_cast<float*>(epilogue.output) + pixel * epilogue.channels +
                panel.first_channel),
        step_(epilogue.channels),
        last_(panel.end_channel - panel.first_channel - kLanes),
        residual_step_(epilogue.residual_channels),
        residual_lanes_(residual_step_ - panel.first_channel),
        curve_(epilogue.curve),
        lowest_(curve_ == Curve::kClamp ? &epilogue.lowest : &kLowest),
        highest_(curve_ == Curve::kClamp ? &epilogue.highest : &kHighest) {
    if (epilogue.residual != nullptr && residual_lanes_ > 0)
      residual_ = static_cast<const float*>(epilogue.residual) + pixel * residual_step_ +
                  panel.first_channel;
    if (curve_ == Curve::kLeak) slopes_ = epilogue.slopes + panel.first_channel;
  }

  // To be called before the next tile's products.
  TWITE_INLINE void fetch() const {
    if (step_ <= kMostForeseenResults) return;
    fetch_rows(output_, step_);
    if (residual_ != nullptr && residual_ != output_) fetch_rows(residual_, residual_step_);
  }

  TWITE_INLINE void write(Floats (&tile)[Rows][Width]) {
    if (residual_ != nullptr) add_residual(tile);
    if (curve_ <= Curve::kClamp) [[likely]] {
      const Floats lowest = splat(*unforeseen(lowest_));
      const Floats highest = splat(*unforeseen(highest_));
      store_each(
          tile, [&](Floats sums, int) TWITE_INLINE_LAMBDA { return clamp(sums, lowest, highest); });
    } else if (curve_ == Curve::kLeak) {
      store_each(tile, [&](Floats sums, int n)
                           TWITE_INLINE_LAMBDA { return leak(sums, load(slopes_ + column(n))); });
    } else {
      // A full tile leaves too few registers for all its constants.
      store_each(tile, [](Floats sums, int) TWITE_INLINE_LAMBDA {
        return hard_swish(sums, splat(*unforeseen(&kSixth)));
      });
    }
  }

  // After a tile of a full panel, with no residual: the same rows come again.
  TWITE_INLINE void go_to_next_panel() {
    output_ += Width * kLanes - Rows * step_;
    if (slopes_ != nullptr) slopes_ += Width * kLanes;
  }

 private:
  static constexpr float kLowest = -kInfinity;
  static constexpr float kHighest = kInfinity;
  static constexpr float kSixth = 1.0F / 6;

  // From the panel's first channel.
  TWITE_INLINE ptrdiff_t column(int n) const {
    return n == Width - 1 && !Partial ? last_ : n * kLanes;
  }

  TWITE_INLINE int lanes_in_vector() const {
    return Partial ? static_cast<int>(last_) + kLanes : kLanes;
  }

  TWITE_INLINE void fetch_rows(const float* row, ptrdiff_t step) const {
    row += last_;
    TWITE_UNROLL for (int m = 0; m < Rows; ++m, row = unforeseen(row + step))
        prefetch(bit_cast<uintptr_t>(row));
  }

  TWITE_INLINE void add_residual(Floats (&tile)[Rows][Width]) {
    if (!Partial && residual_lanes_ >= last_ + kLanes) [[likely]] {
      TWITE_UNROLL for (int m = 0; m < Rows;
                        ++m, residual_ = unforeseen(residual_ + residual_step_)) {
        TWITE_UNROLL for (int n = 0; n < Width; ++n) tile[m][n] += load(residual_ + column(n));
      }
      return;
    }
    TWITE_UNROLL for (int n = 0; n < Width; ++n) {
      const auto lanes =
          static_cast<int>(lesser<ptrdiff_t>(residual_lanes_ - column(n), lanes_in_vector()));
      if (lanes <= 0) break;
      const float* row = residual_ + column(n);
      TWITE_UNROLL for (int m = 0; m < Rows; ++m, row = unforeseen(row + residual_step_))
          tile[m][n] += load_first(row, lanes);
    }
    residual_ += Rows * residual_step_;
  }

  // On Zen, stores that come in a bunch hold up the next tile. Spaced out they cost less, even by a
  // clamp that does nothing.
  template <class Function>
  TWITE_INLINE void store_each(const Floats (&tile)[Rows][Width], const Function& curve) {
    TWITE_UNROLL for (int m = 0; m < Rows; ++m, output_ = unforeseen(output_ + step_)) {
      TWITE_UNROLL for (int n = 0; n < Width; ++n) {
        if constexpr (Partial) store_first(output_, curve(tile[m][n], n), lanes_in_vector());
        if constexpr (!Partial) store(output_ + column(n), curve(tile[m][n], n));
        __asm__ volatile("");
      }
    }
  }

  float* output_;
  const ptrdiff_t step_;
  const ptrdiff_t last_;
  const float* residual_ = nullptr;
  const ptrdiff_t residual_step_;
  const ptrdiff_t residual_lanes_;  // From the panel's first channel on.
  const Curve curve_;
  const float* const lowest_;  // Read for each tile, or they would hold two registers.
  const float* const highest_;
  const float* slopes_ = nullptr;
};

}  // namespace twite::internal::cpu::TWITE_ISA
