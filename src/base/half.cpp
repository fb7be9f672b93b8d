#include "base/half.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include <cstring>

#include "base/bit_cast.h"
#include "base/cpu_features.h"

namespace twite::internal {
namespace {

constexpr uint32_t kSign = 0x80000000;
constexpr uint32_t kInfinity = 0x7f800000;

uint32_t shift_to_nearest_even(uint32_t value, int places) {
  return (value + (1U << (places - 1)) - 1 + ((value >> places) & 1)) >> places;
}

uint32_t narrow_magnitude(uint32_t magnitude) {
  if (magnitude > kInfinity) return 0x7e00;
  if (magnitude >= bit_cast<uint32_t>(65520.0F)) return 0x7c00;
  if (magnitude < bit_cast<uint32_t>(0x1p-14F)) {
    // Floats near a half are spaced as float16's subnormals are, so the addition does the rounding.
    return bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5F) - bit_cast<uint32_t>(0.5F);
  }
  return shift_to_nearest_even(magnitude - ((127U - 15U) << 23), 13);
}

// These give how many they have done.
#if defined(__x86_64__)
[[gnu::target("avx,f16c")]] int64_t widen_by_eights(const Float16* halves, int64_t count,
                                                    float* floats) {
  int64_t done = 0;
  for (; done + 8 <= count; done += 8) {
    const __m128i eight = _mm_loadu_si128(reinterpret_cast<const __m128i*>(halves + done));
    _mm256_storeu_ps(floats + done, _mm256_cvtph_ps(eight));
  }
  return done;
}

int64_t widen_natively(const Float16* halves, int64_t count, float* floats) {
  return cpu_features().has(CpuFeature::kAvx2) ? widen_by_eights(halves, count, floats) : 0;
}
#elif defined(__aarch64__)
int64_t widen_natively(const Float16* halves, int64_t count, float* floats) {
  int64_t done = 0;
  for (; done + 4 <= count; done += 4) {
    vst1q_f32(floats + done, vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&halves[done].bits))));
  }
  return done;
}
#else
int64_t widen_natively(const Float16* /*halves*/, int64_t /*count*/, float* /*floats*/) {
  return 0;
}
#endif

}  // namespace

Float16::Float16(float value) {
  const auto wide = bit_cast<uint32_t>(value);
  bits = static_cast<uint16_t>((wide & kSign) >> 16 | narrow_magnitude(wide & ~kSign));
}

Bfloat16::Bfloat16(float value) {
  const auto wide = bit_cast<uint32_t>(value);
  const bool is_nan = (wide & ~kSign) > kInfinity;
  bits = static_cast<uint16_t>(is_nan ? (wide >> 16) | 0x40 : shift_to_nearest_even(wide, 16));
}

void widen_halves(const Float16* halves, int64_t count, float* floats) {
  for (int64_t i = widen_natively(halves, count, floats); i < count; ++i) {
    floats[i] = static_cast<float>(halves[i]);
  }
}

// An exponent of all ones carries into the sign, when one is added to it.
bool are_finite(std::span<const std::byte> elements, int element_bytes) {
  using Words [[gnu::vector_size(16)]] = uint32_t;
  const uint32_t exponents = element_bytes == 2 ? 0x7c007c00 : 0x7f800000;
  const uint32_t ones = element_bytes == 2 ? 0x04000400 : 0x00800000;
  Words carries = {};
  const auto add = [&](size_t at, size_t bytes) {
    Words words = {};
    std::memcpy(&words, &elements[at], bytes);
    carries |= (words & exponents) + ones;
  };
  size_t at = 0;
#pragma GCC unroll 4
  for (; at + sizeof(Words) <= elements.size(); at += sizeof(Words)) add(at, sizeof(Words));
  if (at < elements.size()) add(at, elements.size() - at);
  return ((carries[0] | carries[1] | carries[2] | carries[3]) & (exponents + ones)) == 0;
}

}  // namespace twite::internal
