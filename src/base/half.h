// The 16-bit floating-point formats, as storage types. Narrowing rounds to nearest, ties to even.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/bit_cast.h"

namespace twite::internal {

struct Float16 {
  Float16() = default;
  explicit Float16(float value);
  explicit operator float() const {
    const uint32_t magnitude = bits & 0x7fffU;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    const auto subnormal = bit_cast<uint32_t>(static_cast<float>(bits & 0x3ff) * 0x1p-24F);
    // Masks and not a branch, so that loops of conversions are vectorized.
    const uint32_t is_subnormal = -static_cast<uint32_t>(magnitude < 0x400);
    return bit_cast<float>((bits & 0x8000U) << 16 | (subnormal & is_subnormal) |
                           (normal & ~is_subnormal));
  }

  uint16_t bits;
};

struct Bfloat16 {
  Bfloat16() = default;
  explicit Bfloat16(float value);
  explicit operator float() const { return bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

// With the processor's own conversion, where it has one.
void widen_halves(const Float16* halves, int64_t count, float* floats);

// For elements of float16 or of float32.
bool are_finite(std::span<const std::byte> elements, int element_bytes);

}  // namespace twite::internal
