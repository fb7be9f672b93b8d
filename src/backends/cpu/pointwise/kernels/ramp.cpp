#include "backends/cpu/pointwise/kernels/ramp.h"

#include "backends/cpu/simd/vectors.h"

#if defined(__AVX2__) && !defined(__AVX512F__)

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void follow_ramp(uint8_t* output, const uint8_t* input, int64_t count, Ramp ramp) {
  const auto bytes = [](int value)
                         TWITE_INLINE_LAMBDA { return _mm256_set1_epi8(static_cast<char>(value)); };
  const auto shorts = [](int value) TWITE_INLINE_LAMBDA {
    return _mm256_set1_epi16(static_cast<int16_t>(value));
  };
  const __m256i bend = shorts(ramp.bend * 256);
  const __m256i slopes[] = {shorts(ramp.left.slope), shorts(ramp.right.slope)};
  const __m256i offsets[] = {shorts(ramp.left.offset), shorts(ramp.right.offset)};
  const __m128i shift = _mm_cvtsi32_si128(ramp.shift);
  // Each x is in the top byte of its lane.
  const auto follow = [&](__m256i x) TWITE_INLINE_LAMBDA {
    const __m256i is_right = _mm256_cmpgt_epi16(x, bend);
    const __m256i rise = _mm256_mulhi_epi16(x, _mm256_blendv_epi8(slopes[0], slopes[1], is_right));
    return _mm256_sra_epi16(
        _mm256_adds_epi16(rise, _mm256_blendv_epi8(offsets[0], offsets[1], is_right)), shift);
  };
  const auto go_straight = [&](__m256i x) TWITE_INLINE_LAMBDA {
    return _mm256_sra_epi16(_mm256_adds_epi16(_mm256_mulhi_epi16(x, slopes[0]), offsets[0]), shift);
  };
  const auto map = [&](const auto& function) TWITE_INLINE_LAMBDA {
    TWITE_UNROLL_TWICE for (int64_t i = 0; i < count; i += kRampBytes) {
      const __m256i x = read<__m256i>(input + i) ^ bytes(ramp.input_flip);
      write(output + i, _mm256_packs_epi16(function(_mm256_unpacklo_epi8(__m256i{}, x)),
                                           function(_mm256_unpackhi_epi8(__m256i{}, x))) ^
                            bytes(ramp.output_flip));
    }
  };
  if (ramp.bend == INT8_MAX) return map(go_straight);
  map(follow);
}

template void follow_ramp<kIsa>(uint8_t*, const uint8_t*, int64_t, Ramp);

}  // namespace twite::internal::cpu

#endif
