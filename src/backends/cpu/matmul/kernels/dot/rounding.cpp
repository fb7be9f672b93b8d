#include "backends/cpu/matmul/kernels/dot/rounding.h"

#include "backends/cpu/simd/functions.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

constexpr int32_t kMiddle = kTraits.dot_is_signed ? 0 : 128;

// What a row spans. As integers, the bits of positive floats are in order, and so are those of
// negative ones if they are unsigned. Infinities and NaNs come last in both.
struct Extent {
  TWITE_INLINE void include(Floats values) {
    highs = greater(highs, bit_cast<Ints>(values));
    lows = greater(lows, bit_cast<Unsigneds>(values));
  }

  TWITE_INLINE void include(const Extent& other) {
    highs = greater(highs, other.highs);
    lows = greater(lows, other.lows);
  }

  Ints highs = {};
  Unsigneds lows = Unsigneds{} + 0x80000000U;
};

// The step and the zero point that spread each range over a signed byte, in doubles as TFLite has
// them. It goes by halves, since GCC takes a vector that is wider than a register through memory.
template <int... Lane>
TWITE_INLINE void span_ranges(Floats& steps, Ints& zeros, Floats lowest, Floats highest,
                              std::integer_sequence<int, Lane...> /*half*/) {
  using Wide [[gnu::vector_size(sizeof(Floats))]] = double;
  using HalfFloats [[gnu::vector_size(sizeof(Floats) / 2)]] = float;
  using HalfInts [[gnu::vector_size(sizeof(Floats) / 2)]] = int32_t;
  constexpr int kHalf = kLanes / 2;
  HalfFloats half_steps[2];
  HalfInts half_zeros[2];
  TWITE_UNROLL for (int half = 0; half < 2; ++half) {
    const Wide low = {lowest[half * kHalf + Lane]...};
    const Wide step = (Wide{highest[half * kHalf + Lane]...} - low) / 255;
    const Wide zero = -128 - low / step;
    const Wide nudge = Wide{} + 0x1.fffffffffffffp-2;
    half_steps[half] = __builtin_convertvector(step, HalfFloats);
    half_zeros[half] = __builtin_convertvector(zero + (zero < 0 ? -nudge : nudge), HalfInts);
  }
  steps = __builtin_shufflevector(half_steps[0], half_steps[1], Lane..., (kHalf + Lane)...);
  zeros = __builtin_shufflevector(half_zeros[0], half_zeros[1], Lane..., (kHalf + Lane)...);
}

// Several chains hide the latency of each. They go along as many rows, `stride` apart.
constexpr int kExtentChains = 4;

TWITE_INLINE void span_rows(Extent (&extents)[kExtentChains], const float* values, int64_t stride,
                            int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    TWITE_UNROLL for (int m = 0; m < kExtentChains; ++m) extents[m].include(
        load(values + m * stride + i));
  }
  if (i == count) return;
  TWITE_UNROLL for (int m = 0; m < kExtentChains; ++m) {
    extents[m].include(load_first(values + m * stride + i, static_cast<int>(count - i)));
  }
}

[[gnu::noinline]] void span_row(Extent& whole, const float* values, int64_t count) {
  Extent extents[kExtentChains];
  for (; count >= kExtentChains * kLanes; count -= kExtentChains * kLanes) {
    TWITE_UNROLL for (Extent& extent : extents) {
      extent.include(load(values));
      values += kLanes;
    }
  }
  for (int64_t i = 0; i < count; i += kLanes) extents[0].include(load_up_to(values + i, count - i));
  TWITE_UNROLL for (int m = 1; m < kExtentChains; ++m) extents[0].include(extents[m]);
  whole = extents[0];
}

constexpr auto kLarger = [](auto a, auto b) TWITE_INLINE_LAMBDA { return greater(a, b); };

// Each lane takes a row, since a coding comes of a long chain of divisions.
constexpr int kMostRoundedRows = 64;

struct Roundings {
  float steps_in_one[kMostRoundedRows];  // 0 for a row that is too small for a step, or not finite.
  float zeros[kMostRoundedRows];
  float steps[kMostRoundedRows];
};

// For up to a vector of rows, which go from place `at` on.
TWITE_INLINE void find_roundings(Roundings& roundings, int64_t at, const float* values,
                                 int64_t rows, int64_t count, bool asymmetric) {
  Ints highs[kLanes];
  Unsigneds lows[kLanes];
  TWITE_UNROLL for (int first = 0; first < kLanes; first += kExtentChains) {
    Extent extents[kExtentChains];
    if (first + kExtentChains <= rows) {
      span_rows(extents, values + first * count, count, count);
    } else {
      Extent few[kExtentChains];
      for (int64_t row = first; row < rows; ++row)
        span_row(few[row - first], values + row * count, count);
      TWITE_UNROLL for (int m = 0; m < kExtentChains; ++m) extents[m] = few[m];
    }
    TWITE_UNROLL for (int m = 0; m < kExtentChains; ++m) {
      highs[first + m] = extents[m].highs;
      lows[first + m] = extents[m].lows;
    }
  }
  const auto highest = bit_cast<Floats>(fold_each(highs, kLarger));
  const auto lowest = bit_cast<Floats>(fold_each(lows, kLarger));
  const Floats magnitude = max(-lowest, highest);
  Floats step = magnitude / 127;
  Ints zeros = {};
  if (asymmetric)
    span_ranges(step, zeros, lowest, highest, std::make_integer_sequence<int, kLanes / 2>());
  const Floats spoiler = highest * 0.0F - lowest * 0.0F;  // Zero times anything finite is zero.
  const Ints has_steps = (spoiler == 0.0F) & (step >= 0x1p-126F);
  store(roundings.steps_in_one + at,
        select(has_steps, asymmetric ? 1 / step : 127 / magnitude, Floats{}));
  store(roundings.zeros + at, to_floats(zeros & has_steps));
  store(roundings.steps + at, select(has_steps, step, spoiler));
}

[[gnu::noinline]] void find_roundings(Roundings& roundings, const float* values, int64_t rows,
                                      int64_t count, bool asymmetric) {
  for (int64_t row = 0; row < rows; row += kLanes)
    find_roundings(roundings, row, values + row * count, rows - row, count, asymmetric);
}

// With its last bit set a level is no tie, so that the nearest integer is the one away from zero.
TWITE_INLINE Floats level_of(Floats values, float steps_in_one, float zero) {
  return bit_cast<Floats>(bit_cast<Ints>(values * steps_in_one + zero) | 1);
}

// As an unsigned byte.
TWITE_INLINE Ints round_to_level(Floats values, float steps_in_one, float zero) {
  return wrapping_add(bit_cast<Ints>(level_of(values, steps_in_one, zero) + kRounder),
                      splat(128 - kRounderBits));
}

constexpr uint32_t kMiddleFlips = (128 - kMiddle) * 0x01010101U;

TWITE_INLINE void round_row(uint8_t* bytes, const float* values, int64_t count, float steps_in_one,
                            float zero, int64_t ahead) {
  const auto round = [&](Floats vector)
                         TWITE_INLINE_LAMBDA { return round_to_level(vector, steps_in_one, zero); };
  int64_t i = 0;
  const auto round_all = [&]<int Width>() TWITE_INLINE_LAMBDA {
    for (; i + Width * kLanes <= count; i += Width * kLanes) {
      Ints levels[Width];
      TWITE_UNROLL for (int n = 0; n < Width; ++n) {
        if (n * kLanes % 16 == 0) prefetch(bit_cast<uintptr_t>(values + i + n * kLanes) + ahead);
        levels[n] = round(load(values + i + n * kLanes));
      }
      store_levels(bytes + i, levels, Width * kLanes, kMiddleFlips);
    }
  };
  round_all.template operator()<4>();
  round_all.template operator()<2>();
  for (; i < count; i += kLanes) {
    const Ints last[] = {round(load_up_to(values + i, count - i))};
    if (kStoresAnyCount || count - i >= kLanes) {
      store_levels(bytes + i, last, static_cast<int>(lesser<int64_t>(count - i, kLanes)),
                   kMiddleFlips);
      continue;
    }
    uint8_t held[kLanes];
    store_levels(held, last, kLanes, kMiddleFlips);
    store_up_to(bytes + i, load(held), count - i);
  }
}

TWITE_INLINE RowCoding finish_row(uint8_t* bytes, int64_t count, const Roundings& roundings,
                                  int64_t row) {
  if (roundings.steps_in_one[row] == 0) [[unlikely]]
    __builtin_memset(bytes, kMiddle, count);
  return {roundings.steps[row], static_cast<int32_t>(roundings.zeros[row]) + kMiddle};
}

// The same for consecutive rows, a vector of them at a time.
template <int... Lane>
TWITE_INLINE void finish_rows(uint8_t* bytes, RowCoding* codings, int64_t rows, int64_t count,
                              const Roundings& roundings,
                              std::integer_sequence<int, Lane...> /*lanes*/) {
  int64_t row = 0;
  for (; row + kLanes <= rows && !is_any(load(roundings.steps_in_one + row) == 0.0F);
       row += kLanes) {
    const auto steps = bit_cast<Ints>(load(roundings.steps + row));
    const Ints zeros = __builtin_convertvector(load(roundings.zeros + row), Ints) + kMiddle;
    write(codings + row, __builtin_shufflevector(steps, zeros, (Lane / 2 + Lane % 2 * kLanes)...));
    write(codings + row + kLanes / 2,
          __builtin_shufflevector(steps, zeros, ((kLanes + Lane) / 2 + Lane % 2 * kLanes)...));
  }
  for (; row < rows; ++row) codings[row] = finish_row(bytes + row * count, count, roundings, row);
}

// Rows of `Vectors` each are narrowed four vectors at a time. Gives how many it took.
template <int Vectors>
TWITE_INLINE int64_t round_short_rows(uint8_t* bytes, const float* values, int64_t rows,
                                      const Roundings& roundings, int64_t ahead) {
  constexpr int kWidth = 4;
  int64_t row = 0;
  for (; row + kWidth <= rows; row += kWidth) {
    TWITE_UNROLL for (int first = 0; first < kWidth * Vectors; first += kWidth) {
      Ints levels[kWidth];
      TWITE_UNROLL for (int n = 0; n < kWidth; ++n, values += kLanes) {
        if (n * kLanes % 16 == 0) prefetch(bit_cast<uintptr_t>(values) + ahead);
        const int64_t own = row + (first + n) / Vectors;
        levels[n] = round_to_level(load(values), roundings.steps_in_one[own], roundings.zeros[own]);
      }
      store_levels(bytes, levels, kWidth * kLanes, kMiddleFlips);
      bytes += kWidth * kLanes;
    }
  }
  return row;
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void quantize_rows(uint8_t* bytes, RowCoding* codings, const float* values, int64_t rows,
                   int64_t count, bool asymmetric) {
  // As many rows as stay in L1 between the two passes.
  int64_t together = lesser<int64_t>(divide_up<int64_t>(3072, count + 1), kMostRoundedRows);
  if (together > kExtentChains)
    together = round_up<int64_t>(together, together > kLanes ? kLanes : kExtentChains);
  for (; rows > 0; rows -= together, codings += together) {
    // What follows the last rows may not be mapped, and a prefetch would walk the page tables.
    const int64_t ahead = rows > together ? 4 * together * count : 0;
    const int64_t taken = lesser(rows, together);
    Roundings roundings;
    find_roundings(roundings, values, taken, count, asymmetric);
    int64_t row =
        count == kLanes       ? round_short_rows<1>(bytes, values, taken, roundings, ahead)
        : count == 2 * kLanes ? round_short_rows<2>(bytes, values, taken, roundings, ahead)
        : count == 3 * kLanes ? round_short_rows<3>(bytes, values, taken, roundings, ahead)
                              : 0;
    for (; row < taken; ++row) {
      round_row(bytes + row * count, values + row * count, count, roundings.steps_in_one[row],
                roundings.zeros[row], ahead);
    }
    finish_rows(bytes, codings, taken, count, roundings, std::make_integer_sequence<int, kLanes>());
    bytes += taken * count;
    values += taken * count;
  }
}

template <Isa I>
void find_extremes(float* extremes, const float* values, int64_t count) {
  Extent extent;
  span_row(extent, values, count);
  extremes[0] = bit_cast<float>(fold(extent.lows, kLarger));
  extremes[1] = bit_cast<float>(fold(extent.highs, kLarger));
}

template <Isa I>
RowCoding quantize_part(uint8_t* bytes, const float* values, int64_t count, const float* extremes,
                        int64_t extreme_count, bool asymmetric) {
  Roundings roundings;
  find_roundings(roundings, extremes, 1, extreme_count, asymmetric);
  round_row(bytes, values, count, roundings.steps_in_one[0], roundings.zeros[0], 0);
  return finish_row(bytes, count, roundings, 0);
}

template <Isa I>
Rounding find_rounding(const float* values, int64_t count) {
  Roundings roundings;
  find_roundings(roundings, values, 1, count, /*asymmetric=*/true);
  return {roundings.steps_in_one[0], roundings.zeros[0], roundings.steps[0]};
}

template <Isa I>
void round_to_steps(float* rounded, const float* values, int64_t count, Rounding rounding) {
  if (rounding.steps_in_one == 0) {
    for (int64_t i = 0; i < count; ++i) rounded[i] = rounding.step;
    return;
  }
  for_vectors(
      count, TWITE_VECTOR_STEP {
        const auto level = bit_cast<Ints>(
            level_of(load_up_to(values + i, lanes), rounding.steps_in_one, rounding.zero) +
            kRounder);
        const Ints held =
            greater(lesser(level, splat(kRounderBits + 127)), splat(kRounderBits - 128));
        store_up_to(rounded + i,
                    (bit_cast<Floats>(held) - (kRounder + rounding.zero)) * rounding.step, lanes);
      });
}

template void quantize_rows<kIsa>(uint8_t*, RowCoding*, const float*, int64_t, int64_t, bool);
template void find_extremes<kIsa>(float*, const float*, int64_t);
template RowCoding quantize_part<kIsa>(uint8_t*, const float*, int64_t, const float*, int64_t,
                                       bool);
template Rounding find_rounding<kIsa>(const float*, int64_t);
template void round_to_steps<kIsa>(float*, const float*, int64_t, Rounding);

}  // namespace twite::internal::cpu
