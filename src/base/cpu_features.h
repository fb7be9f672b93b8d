#pragma once

#include <cstdint>
#include <initializer_list>

namespace twite::internal {

enum class CpuFeature : uint8_t {
  kAvx2,  // With FMA and F16C.
  kAvxVnni,
  kAvx512,  // F, BW, DQ and VL.
  kAvx512Vnni,
  kAvx512Vbmi,
  kAvx512Bf16,   // And it is faster than float32.
  kSplitAvx512,  // Each instruction takes two turns on 256-bit units.
  kSpareAdders,  // It adds two 512-bit vectors of floats while it multiplies two.
  kAmx,          // With its products of bytes and of bfloat16. See may_use_amx().
  kNeonDot,
  kNeonI8mm,
  kNeonFp16,
  kSme,  // With streaming vectors of 64 bytes.
};

// A set: no feature implies another.
class CpuFeatures {
 public:
  constexpr CpuFeatures() = default;
  [[gnu::always_inline]] constexpr CpuFeatures(std::initializer_list<CpuFeature> features) {
    for (const CpuFeature feature : features) set(feature, true);
  }

  [[gnu::always_inline]] constexpr void set(CpuFeature feature, bool is_present) {
    bits_ |= uint32_t{is_present} << static_cast<int>(feature);
  }
  constexpr CpuFeatures without(CpuFeature feature) const {
    CpuFeatures rest = *this;
    rest.bits_ &= ~CpuFeatures{feature}.bits_;
    return rest;
  }
  constexpr bool has(CpuFeature feature) const { return has_all({feature}); }
  constexpr bool has_all(CpuFeatures others) const { return (others.bits_ & ~bits_) == 0; }

 private:
  uint32_t bits_ = 0;
};

// What both the processor and the operating system support.
CpuFeatures cpu_features();

// Linux lets a process use AMX once it has asked, and makes its signal stacks 8 KiB larger then. It
// refuses if one that is too small is in place. So this asks only when it is first called.
bool may_use_amx();

}  // namespace twite::internal
