#include "backends/cpu/matmul/kernels/dot/staging.h"

#include "backends/cpu/simd/functions.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

constexpr int kDotBytes = kLanes * kTraits.dot_depth;
constexpr int32_t kMiddle = kTraits.dot_is_signed ? 0 : 128;

// What a row spans. As integers, the bits of positive floats are in order, and so are those of
// negative ones if they are unsigned. Infinities and NaNs come last in both.
struct Extent {
  TWITE_INLINE void include(Floats values) {
    highs = greater(highs, bit_cast<Ints>(values));
    lows = greater(lows, bit_cast<Unsigneds>(values));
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

// Each lane takes a row, since a coding comes of a long chain of divisions.
struct Roundings {
  float steps_in_one[kLanes];  // 0 for a row that is too small for a step, or not finite.
  float zeros[kLanes];
};

TWITE_INLINE void find_roundings(Roundings& roundings, RowCoding* codings, const float* values,
                                 int64_t rows, int64_t count, bool asymmetric) {
  Ints highs[kLanes];
  Unsigneds lows[kLanes];
  for (int64_t row = 0; row < kLanes; ++row, values += count) {
    if (row == rows) count = 0;
    // Two chains hide the latency of each.
    Extent even;
    Extent odd;
    int64_t i = 0;
    for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
      even.include(load(values + i));
      odd.include(load(values + i + kLanes));
    }
    for (; i < count; i += kLanes) even.include(load_up_to(values + i, count - i));
    highs[row] = greater(even.highs, odd.highs);
    lows[row] = greater(even.lows, odd.lows);
  }
  const auto larger = [](auto a, auto b) TWITE_INLINE_LAMBDA { return greater(a, b); };
  const auto highest = bit_cast<Floats>(fold_each(highs, larger));
  const auto lowest = bit_cast<Floats>(fold_each(lows, larger));
  const Floats magnitude = max(-lowest, highest);
  Floats step = magnitude / 127;
  Ints zeros = {};
  if (asymmetric)
    span_ranges(step, zeros, lowest, highest, std::make_integer_sequence<int, kLanes / 2>());
  const Floats spoiler = highest * 0.0F - lowest * 0.0F;  // Zero times anything finite is zero.
  const Ints has_steps = (spoiler == 0.0F) & (step >= 0x1p-126F);
  store(roundings.steps_in_one,
        select(has_steps, asymmetric ? 1 / step : 127 / magnitude, Floats{}));
  zeros &= has_steps;
  store(roundings.zeros, to_floats(zeros));
  const Floats steps = select(has_steps, step, spoiler);
  for (int64_t row = 0; row < rows; ++row) codings[row] = {steps[row], zeros[row] + kMiddle};
}

TWITE_INLINE void round_row(uint8_t* bytes, const float* values, int64_t count, float steps_in_one,
                            float zero, int64_t ahead) {
  if (steps_in_one == 0) {
    __builtin_memset(bytes, kMiddle, count);
    return;
  }
  const auto round = [&](Floats vector) TWITE_INLINE_LAMBDA {
    const Floats level = vector * steps_in_one + zero;
    // Just under a half, so that truncating rounds to nearest with ties away from zero.
    return __builtin_convertvector(level + with_sign_of(splat(0x1.fffffep-2F), level), Ints) + 128;
  };
  constexpr uint32_t kFlips = (128 - kMiddle) * 0x01010101U;
  int64_t i = 0;
  const auto round_all = [&]<int Width>() TWITE_INLINE_LAMBDA {
    for (; i + Width * kLanes <= count; i += Width * kLanes) {
      Ints levels[Width];
      TWITE_UNROLL for (int n = 0; n < Width; ++n) {
        if (n * kLanes % 16 == 0) prefetch(bit_cast<uintptr_t>(values + i + n * kLanes) + ahead);
        levels[n] = round(load(values + i + n * kLanes));
      }
      store_levels(bytes + i, levels, Width * kLanes, kFlips);
    }
  };
  round_all.template operator()<4>();
  round_all.template operator()<2>();
  for (; i < count; i += kLanes) {
    const Ints last[] = {round(load_up_to(values + i, count - i))};
    if (kStoresAnyCount || count - i >= kLanes) {
      store_levels(bytes + i, last, static_cast<int>(lesser<int64_t>(count - i, kLanes)), kFlips);
      continue;
    }
    uint8_t held[kLanes];
    store_levels(held, last, kLanes, kFlips);
    store_up_to(bytes + i, load(held), count - i);
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void quantize_rows(uint8_t* bytes, RowCoding* codings, const float* values, int64_t rows,
                   int64_t count, bool asymmetric) {
  // As many rows as stay in L1 between the two passes.
  const int64_t together = lesser<int64_t>(divide_up<int64_t>(4096, count + 1), kLanes);
  for (; rows > 0; rows -= together, codings += together) {
    // What follows the last rows may not be mapped, and a prefetch would walk the page tables.
    const int64_t ahead = rows > together ? 4 * together * count : 0;
    Roundings roundings;
    find_roundings(roundings, codings, values, lesser(rows, together), count, asymmetric);
    for (int64_t row = 0; row < lesser(rows, together); ++row, bytes += count, values += count)
      round_row(bytes, values, count, roundings.steps_in_one[row], roundings.zeros[row], ahead);
  }
}

template <Isa I>
void stage_activations(void* staged, const uint8_t* bytes, int64_t count, uint8_t flip) {
  auto* to = static_cast<DotElement*>(staged);
  if (count < kDotBytes) {
    for (int64_t i = 0; i < count; ++i) to[i] = static_cast<DotElement>(bytes[i] ^ flip);
    return;
  }
  const int64_t last = count - kDotBytes;
  for (int64_t i = 0; i < last; i += kDotBytes) stage_bytes(to + i, bytes + i, flip);
  stage_bytes(to + last, bytes + last, flip);
}

template <Isa I>
void sum_rows(const MatrixJob& job, const int8_t* ones, int32_t factor, int32_t* sums) {
  Unsigneds partial[kRowBlock];
  const int rows = round_up(job.row_count, kLanes);
  for (int row = 0; row < rows; ++row) partial[row] = Unsigneds{};
  for (int run = 0; run < job.run_count; ++run) {
    for (int k = 0; k < job.run_length; k += kDotBytes) {
      const auto weights = load_weights(ones + k);
      const ptrdiff_t at = job.run_offsets[run] + k;
      for (int row = 0; row < job.row_count; ++row) {
        const auto* elements = static_cast<const DotElement*>(job.rows[row]);
        partial[row] = bit_cast<Unsigneds>(
            dot(bit_cast<Ints>(partial[row]), load_groups(elements + at), weights));
      }
    }
  }
  for (int row = 0; row < rows; row += kLanes) {
    write(sums + row, sum_each(partial + row) * static_cast<uint32_t>(factor));
  }
}

template void quantize_rows<kIsa>(uint8_t*, RowCoding*, const float*, int64_t, int64_t, bool);
template void stage_activations<kIsa>(void*, const uint8_t*, int64_t, uint8_t);
template void sum_rows<kIsa>(const MatrixJob&, const int8_t*, int32_t, int32_t*);

}  // namespace twite::internal::cpu
