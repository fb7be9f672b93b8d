// SOFTMAX of bytes, a vector at a time: see norm/kernels/byte_softmax.h.
#pragma once

#include "backends/cpu/norm/kernels/byte_softmax.h"
#include "backends/cpu/simd/transpose.h"

#if defined(__AVX2__)

namespace twite::internal::cpu::TWITE_ISA {

// The largest of at least 16 bytes, once the bits of `flip` are inverted, but as it is stored.
TWITE_INLINE uint8_t peak_of(const uint8_t* row, int64_t length, uint8_t flip) {
  using Bytes [[gnu::vector_size(16)]] = uint8_t;
  using WideBytes [[gnu::vector_size(32)]] = uint8_t;
  // x86 finds the least lane of a vector in one step, so the order is turned round.
  const auto inverse = static_cast<uint8_t>(~flip);
  Bytes least = lesser(read<Bytes>(row) ^ inverse, read<Bytes>(row + length - 16) ^ inverse);
  if (length > 32) {
    WideBytes wide = read<WideBytes>(row + length - 32) ^ inverse;
    for (int64_t i = 0; i < length - 32; i += 32)
      wide = lesser(wide, read<WideBytes>(row + i) ^ inverse);
    const auto halves = bit_cast<__m256i>(wide);
    least = lesser(bit_cast<Bytes>(_mm256_castsi256_si128(halves)),
                   bit_cast<Bytes>(_mm256_extracti128_si256(halves, 1)));
  }
  const auto bytes = bit_cast<__m128i>(least);
  const __m128i pairs = _mm_min_epu8(bytes, _mm_srli_epi16(bytes, 8));
  return static_cast<uint8_t>(_mm_cvtsi128_si32(_mm_minpos_epu16(pairs)) ^ inverse);
}

class FactoredSoftmax {
 public:
  TWITE_INLINE explicit FactoredSoftmax(const ByteSoftmax& job) : job_(job) {}

  TWITE_INLINE void run(uint8_t* output, const uint8_t* input, int64_t rows, int64_t length) {
    const int64_t together = lesser<int64_t>(divide_up(kRoom / 2, length), kLanes);
    for (int64_t first = 0; first < rows; first += together) {
      uint8_t* const to = output + first * length * job_.output_bytes;
      if (length > kRoom) {
        take_long_row(to, input + first * length, length);
      } else if (length < kShortest) {
        take_short_rows(to, input + first * length, lesser(together, rows - first), length);
      } else {
        take_rows(to, input + first * length, lesser(together, rows - first), length);
      }
    }
  }

 private:
  static constexpr int64_t kShortest = 16;
  static constexpr int64_t kRoom = 4096;

  // Sums of summands, which have 31 bits: without the low 15 of those, and whole but wrapped.
  struct Sums {
    Unsigneds highs;
    Unsigneds wrapped;
  };

  // A copy of the job's, which stores cannot change.
  class Terms {
   public:
    TWITE_INLINE explicit Terms(const ByteSoftmax& job)
        : tables_{read<__m256>(job.factors[0]), read<__m256>(job.factors[1]),
                  read<__m256>(job.factors[2])},
          unit_(job.unit) {}

    // Gives the weights, and adds the summands of the lanes that count.
    TWITE_INLINE Floats add(Sums& sums, Ints distances, Ints counts) const {
      const Floats weights = look_up(tables_[0], distances) * look_up(tables_[1], distances >> 3) *
                             look_up(tables_[2], distances >> 6);
      const auto summands = bit_cast<Unsigneds>(
          (__builtin_convertvector(weights, Ints) + unit_ / 2) & (counts & -unit_));
      sums = {sums.highs + (summands >> 15), sums.wrapped + summands};
      return weights;
    }

   private:
    // By the low three bits of each lane.
    TWITE_INLINE static Floats look_up(__m256 table, Ints digits) {
#if defined(__AVX512F__)
      return _mm512_permutexvar_ps(bit_cast<__m512i>(digits), _mm512_broadcast_f32x8(table));
#else
      return _mm256_permutevar8x32_ps(table, bit_cast<__m256i>(digits));
#endif
    }

    __m256 tables_[3];
    int32_t unit_;
  };

  // Each step waits on the one before, so short rows go through each several at a time.
  TWITE_INLINE void take_rows(uint8_t* output, const uint8_t* input, int64_t rows, int64_t length) {
    uint8_t peaks[kLanes];
    for (int64_t m = 0; m < rows; ++m) peaks[m] = peak_of(input + m * length, length, job_.flip);
    Unsigneds highs[kLanes];
    Unsigneds wrapped[kLanes];
    Sums sums = {};
    for (int64_t m = 0; m < kLanes; ++m) {
      if (m < rows) sums = weigh(weights_ + m * length, input + m * length, length, peaks[m]);
      highs[m] = sums.highs;
      wrapped[m] = sums.wrapped;
    }
    const Floats scales = scales_for({sum_each(highs), sum_each(wrapped)});
    for (int64_t m = 0; m < rows; ++m) scale(weights_ + m * length, length, scales[m]);
    job_.encode(output, weights_, rows * length, job_.encoding);
  }

  // Each lane takes a row.
  TWITE_INLINE void take_short_rows(uint8_t* output, const uint8_t* input, int64_t rows,
                                    int64_t length) {
    uint8_t copy[(kLanes + 1) * kShortest] = {};
    __builtin_memcpy(copy, input, rows * length);
    Ints levels[kShortest];
    for (int64_t first = 0; first < length; first += kLanes) {
      Ints square[kLanes];
      TWITE_UNROLL for (int m = 0; m < kLanes; ++m) square[m] = load(copy + m * length + first);
      transpose_square(square);
      TWITE_UNROLL for (int i = 0; i < kLanes; ++i) levels[first + i] = square[i] ^ job_.flip;
    }
    Ints peaks = {};
    for (int64_t i = 0; i < length; ++i) peaks = greater(peaks, levels[i]);
    const Terms terms(job_);
    Floats shares[kShortest] = {};
    Sums sums = {};
    for (int64_t i = 0; i < length; ++i) shares[i] = terms.add(sums, peaks - levels[i], splat(-1));
    const Floats scales = scales_for(sums);
    // Each store reaches into the next row, so a row's first vector goes last.
    for (int64_t first = (length - 1) / kLanes * kLanes; first >= 0; first -= kLanes) {
      Floats square[kLanes];
      TWITE_UNROLL for (int i = 0; i < kLanes; ++i) square[i] = shares[first + i] * scales;
      transpose_square(square);
      TWITE_UNROLL for (int m = 0; m < kLanes; ++m) store(weights_ + m * length + first, square[m]);
    }
    job_.encode(output, weights_, rows * length, job_.encoding);
  }

  // Its weights are worked out twice.
  TWITE_INLINE void take_long_row(uint8_t* output, const uint8_t* input, int64_t length) {
    const uint8_t peak = peak_of(input, length, job_.flip);
    const int64_t pieces = divide_up(length, kRoom);
    int64_t total = 0;
    for (int64_t turn = 0; turn < 2 * pieces; ++turn) {
      const int64_t first = length * (turn % pieces) / pieces;
      const int64_t count = length * (turn % pieces + 1) / pieces - first;
      const Sums sums = weigh(weights_, input + first, count, peak);
      if (turn < pieces) {
        const auto add = [](Unsigneds a, Unsigneds b) TWITE_INLINE_LAMBDA { return a + b; };
        const uint32_t highs = fold(sums.highs, add);
        total += (int64_t{highs} << 15) + (fold(sums.wrapped, add) - (highs << 15));
      } else {
        scale(weights_, count, job_.steps_in_one / static_cast<float>(total));
        job_.encode(output + first * job_.output_bytes, weights_, count, job_.encoding);
      }
    }
  }

  // With a row in each lane. Doubles hold the totals exactly.
  TWITE_INLINE Floats scales_for(const Sums& sums) const {
    const auto lows = bit_cast<Ints>(sums.wrapped - (sums.highs << 15));
    return job_.steps_in_one /
           to_floats(__builtin_convertvector(bit_cast<Ints>(sums.highs), Doubles) * 0x1p15 +
                     __builtin_convertvector(lows, Doubles));
  }

  // The last vector overlaps the one before.
  TWITE_INLINE Sums weigh(float* to, const uint8_t* row, int64_t length, int32_t peak) const {
    const Terms terms(job_);
    Sums sums = {};
    const auto add_vector = [&](int64_t i, Ints is_new) TWITE_INLINE_LAMBDA {
      store(to + i, terms.add(sums, peak - load(row + i), is_new));
    };
    int64_t i = 0;
    for (; i + kLanes <= length; i += kLanes) add_vector(i, splat(-1));
    if (i < length)
      add_vector(length - kLanes, lane_numbers() >= static_cast<int32_t>(i + kLanes - length));
    return sums;
  }

  TWITE_INLINE static void scale(float* weights, int64_t length, float factor) {
    const Floats last = load(weights + length - kLanes) * factor;
    for (int64_t i = 0; i < length - kLanes; i += kLanes)
      store(weights + i, load(weights + i) * factor);
    store(weights + length - kLanes, last);
  }

  const ByteSoftmax& job_;
  alignas(sizeof(Floats)) float weights_[kRoom];
};

}  // namespace twite::internal::cpu::TWITE_ISA

#endif
