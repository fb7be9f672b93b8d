// 64-bit NEON, with and without the dot-product and i8mm extensions. Included by vectors.h.
#pragma once

#include <arm_neon.h>

namespace twite::internal::cpu::TWITE_ISA {

TWITE_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
TWITE_INLINE Floats multiply_add(float a, Floats b, Floats c) {
  __asm__ volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(c) : "w"(b), "w"(a));
  return c;
}
TWITE_INLINE Floats min(Floats a, Floats b) { return vminq_f32(a, b); }
TWITE_INLINE Floats max(Floats a, Floats b) { return vmaxq_f32(a, b); }
TWITE_INLINE Floats square_root(Floats values) { return vsqrtq_f32(values); }

TWITE_INLINE Floats load_first(const float* from, int count) {
  float lanes[kLanes] = {};
  copy_fewer_than<kLanes>(lanes, from, count);
  return read<Floats>(lanes);
}

TWITE_INLINE void store_first(float* to, Floats values, int count) {
  float lanes[kLanes];
  write(lanes, values);
  copy_fewer_than<kLanes>(to, lanes, count);
}

TWITE_INLINE Floats load_halves(const uint16_t* from) {
  return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

TWITE_INLINE Ints load_bytes(const int8_t* from) {
  return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(read<uint32_t>(from)))));
}

TWITE_INLINE Ints load_bytes(const uint8_t* from) {
  return bit_cast<Ints>(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(read<uint32_t>(from))))));
}

TWITE_INLINE void store_bytes(uint8_t* to, Ints values) {
  const uint8x8_t low = vqtbl1_u8(bit_cast<uint8x16_t>(values), vcreate_u8(0x0c080400));
  write(to, vget_lane_u32(vreinterpret_u32_u8(low), 0));
}

TWITE_INLINE Ints to_levels(Floats sums, Floats scales, float rounder) {
  const auto rounded = bit_cast<Ints>(multiply_add(sums, scales, vdupq_n_f32(rounder)));
  return vqsubq_s32(rounded, vdupq_n_s32(kRounderBits));
}

inline constexpr bool kStoresAnyCount = false;

template <int Width>
TWITE_INLINE void store_levels(uint8_t* to, const Ints (&levels)[Width], int /*count*/,
                               uint32_t flips) {
  const auto halve = [&](int n) __attribute__((always_inline)) {
    return vqmovn_high_s32(vqmovn_s32(levels[n % Width]), levels[(n + 1) % Width]);
  };
  const uint8x16_t bytes =
      veorq_u8(vqmovun_high_s16(vqmovun_s16(halve(0)), halve(Width > 2 ? 2 : 0)),
               vreinterpretq_u8_u32(vdupq_n_u32(flips)));
  if constexpr (Width == 4) return vst1q_u8(to, bytes);
  if constexpr (Width >= 2) vst1_u8(to, vget_low_u8(bytes));
  if constexpr (Width % 2 == 1) {
    write(to + (Width - 1) * kLanes, vgetq_lane_u32(vreinterpretq_u32_u8(bytes), Width - 1));
  }
}

using DotElement = int8_t;

#if defined(TWITE_NEON_DOT)

using Group = int8x16_t;

TWITE_INLINE Ints dot(Ints sums, Group activations, Group weights) {
  return vdotq_s32(sums, activations, weights);
}

// The instruction can take a group from a register's first lane, so nothing need spread it.
TWITE_INLINE float splat_group(const DotElement* from) { return read<float>(from); }

TWITE_INLINE Ints dot(Ints sums, float group, Group weights) {
  __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(weights), "w"(group));
  return sums;
}

#else

using Group = int8x8_t;

TWITE_INLINE Group splat_group(const DotElement* from) {
  return vreinterpret_s8_s16(vdup_n_s16(read<int16_t>(from)));
}

TWITE_INLINE Ints dot(Ints sums, Group activations, Group weights) {
  return vpadalq_s16(sums, vmull_s8(activations, weights));
}

#endif

static_assert(sizeof(Group) == kLanes * kTraits.dot_depth);

TWITE_INLINE void stage_bytes(DotElement* to, const uint8_t* from, uint8_t flip) {
  write(to, read<Group>(from) ^ static_cast<int8_t>(flip));
}

TWITE_INLINE Group load_groups(const DotElement* from) { return read<Group>(from); }
TWITE_INLINE Group load_weights(const int8_t* from) { return read<Group>(from); }

inline constexpr int kLookupBytes = 16;

// Each instruction reads 64 entries, and leaves a lane alone when its index is past them.
TWITE_INLINE void look_up(uint8_t* to, const uint8_t* from, const uint8_t* table) {
  uint8x16_t index = vld1q_u8(from);
  uint8x16_t found = vqtbl4q_u8(vld1q_u8_x4(table), index);
  TWITE_UNROLL for (int quarter = 1; quarter < 4; ++quarter) {
    index = vsubq_u8(index, vdupq_n_u8(64));
    found = vqtbx4q_u8(found, vld1q_u8_x4(table + 64 * quarter), index);
  }
  vst1q_u8(to, found);
}

}  // namespace twite::internal::cpu::TWITE_ISA
