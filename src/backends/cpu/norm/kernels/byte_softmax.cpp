#include "backends/cpu/norm/kernels/byte_softmax.h"

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// With the bits of `flip` inverted in each.
TWITE_INLINE uint8_t largest_byte(const uint8_t* bytes, int64_t count, uint8_t flip) {
  using Bytes [[gnu::vector_size(16)]] = uint8_t;
  constexpr int kWidth = sizeof(Bytes);
  uint8_t peak = 0;
  if (count < kWidth) {
    TWITE_KEEP_ROLLED for (int i = 0; i < count; ++i) peak =
        greater<uint8_t>(peak, bytes[i] ^ flip);
    return peak;
  }
  Bytes peaks = {};
  for (int64_t i = 0; i < count; i += kWidth) {
    peaks = greater(peaks, read<Bytes>(bytes + lesser(i, count - kWidth)) ^ flip);
  }
  for (int lane = 0; lane < kWidth; ++lane) peak = greater<uint8_t>(peak, peaks[lane]);
  return peak;
}

// One row's terms, an element at a time.
class TabledTerms {
 public:
  TWITE_INLINE TabledTerms(const ByteSoftmax& job, const uint8_t* row, int64_t length)
      : row_(row), flip_(job.flip), peak_(job.terms + largest_byte(row, length, flip_)) {}

  TWITE_INLINE int64_t sum(int64_t length) const {
    int64_t sum = 0;
    TWITE_KEEP_ROLLED for (int64_t i = 0; i < length; ++i) sum += term(i).summand;
    return sum;
  }

  TWITE_INLINE void write_shares(float* to, int64_t first, int64_t end, float scale) const {
    TWITE_KEEP_ROLLED for (int64_t i = first; i < end; ++i)* to++ = term(i).weight * scale;
  }

 private:
  TWITE_INLINE const ByteSoftmax::Term& term(int64_t i) const {
    return *(peak_ - (row_[i] ^ flip_));
  }

  const uint8_t* row_;
  uint8_t flip_;
  const ByteSoftmax::Term* peak_;
};

#if defined(__AVX2__)

// The same, a vector at a time.
class FactoredTerms {
 public:
  TWITE_INLINE FactoredTerms(const ByteSoftmax& job, const uint8_t* row, int64_t length)
      : job_(job), row_(row), flips_(splat(int32_t{job.flip})) {
    for_vectors(
        length, TWITE_VECTOR_STEP { peak_ = greater(peak_, levels(i, lanes) & is_real(lanes)); });
    peak_ = fold_to_all(peak_, [](Ints a, Ints b) { return greater(a, b); });
  }

  TWITE_INLINE int64_t sum(int64_t length) const {
    // Summands go as halves of 15 bits, of which the lanes together hold this many.
    constexpr int64_t kLongest = 1 << 15;
    const auto add = [](Ints a, Ints b) { return a + b; };
    const int32_t unit = job_.unit;
    int64_t sum = 0;
    for (int64_t first = 0; first < length; first += kLongest) {
      Ints highs = {};
      Ints lows = {};
      for_vectors(
          lesser(length - first, kLongest), TWITE_VECTOR_STEP {
            const Ints summands =
                (__builtin_convertvector(weights(first + i, lanes), Ints) + unit / 2) & -unit &
                is_real(lanes);
            highs += summands >> 15;
            lows += summands & 0x7fff;
          });
      sum += (int64_t{fold(highs, add)} << 15) + fold(lows, add);
    }
    return sum;
  }

  // It writes whole vectors.
  TWITE_INLINE void write_shares(float* to, int64_t first, int64_t end, float scale) const {
    for_vectors(
        end - first, TWITE_VECTOR_STEP { store(to + i, weights(first + i, lanes) * scale); });
  }

 private:
  TWITE_INLINE static Ints is_real(int64_t lanes) {
    return lanes == kLanes ? splat(-1) : lane_numbers() < static_cast<int>(lanes);
  }

  TWITE_INLINE Ints levels(int64_t at, int64_t lanes) const {
    return load_up_to(row_ + at, lanes) ^ flips_;
  }

  // By the low three bits of each lane.
  TWITE_INLINE Floats factor(int place, Ints digits) const {
    const auto table = read<__m256>(job_.factors[place]);
#if defined(__AVX512F__)
    return _mm512_permutexvar_ps(bit_cast<__m512i>(digits), _mm512_broadcast_f32x8(table));
#else
    return _mm256_permutevar8x32_ps(table, bit_cast<__m256i>(digits));
#endif
  }

  TWITE_INLINE Floats weights(int64_t at, int64_t lanes) const {
    const Ints distances = peak_ - levels(at, lanes);
    return factor(0, distances) * factor(1, distances >> 3) * factor(2, distances >> 6);
  }

  const ByteSoftmax& job_;
  const uint8_t* row_;
  Ints flips_;
  Ints peak_ = {};
};

#endif

// Shares gather in a strip, which may hold many rows or part of one, and are encoded from there.
template <class Terms>
TWITE_INLINE void share_out_rows(uint8_t* output, const uint8_t* input, int64_t rows,
                                 int64_t length, const ByteSoftmax& job) {
  constexpr int64_t kRoom = 1024;
  float strip[kRoom + kLanes];
  int64_t held = 0;
  for (; rows > 0; --rows, input += length) {
    const Terms terms(job, input, length);
    const float scale = job.steps_in_one / static_cast<float>(terms.sum(length));
    for (int64_t i = 0, end = 0; i < length; i = end) {
      end = lesser(length, i + kRoom - held);
      terms.write_shares(strip + held, i, end, scale);
      held += end - i;
      if (held < kRoom && rows > 1) break;
      job.encode(output, strip, held, job.encoding);
      output += held * job.output_bytes;
      held = 0;
    }
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void softmax_bytes(uint8_t* output, const uint8_t* input, int64_t rows, int64_t length,
                   const ByteSoftmax& job) {
#if defined(__AVX2__)
  if (length >= 16) return share_out_rows<FactoredTerms>(output, input, rows, length, job);
#endif
  share_out_rows<TabledTerms>(output, input, rows, length, job);
}

template void softmax_bytes<kIsa>(uint8_t*, const uint8_t*, int64_t, int64_t, const ByteSoftmax&);

}  // namespace twite::internal::cpu
