// AMX's instructions are written out, so that the rest of AVX-512's kernels need not have them.
#pragma once

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA::amx {

// All eight tiles at their largest, in the layout that LDTILECFG takes.
struct alignas(64) Configuration {
  uint8_t palette = 1;
  uint8_t reserved[15] = {};
  uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};

// Other code in the thread may have shaped the tiles otherwise, or let them go. Asking is quicker
// than loading the shapes again.
TWITE_INLINE void configure() {
  static constexpr Configuration kWhole;
  alignas(64) uint8_t found[sizeof kWhole];
  __asm__ volatile("sttilecfg %0" : "=m"(found));
  if (_mm512_cmpneq_epi32_mask(read<__m512i>(found), read<__m512i>(&kWhole)) != 0)
    __asm__ volatile("ldtilecfg %0" : : "m"(kWhole));
}

template <int Tile>
TWITE_INLINE void clear() {
  __asm__ volatile("tilezero %%tmm%c0" : : "i"(Tile));
}

template <int Tile>
TWITE_INLINE void load(const void* first, int64_t stride) {
  __asm__ volatile("tileloadd (%0,%1,1), %%tmm%c2"
                   :
                   : "r"(first), "r"(stride), "i"(Tile)
                   : "memory");
}

template <int Tile>
TWITE_INLINE void store(void* first, int64_t stride) {
  __asm__ volatile("tilestored %%tmm%c2, (%0,%1,1)"
                   :
                   : "r"(first), "r"(stride), "i"(Tile)
                   : "memory");
}

// Unsigned bytes by signed ones, or bfloat16 by bfloat16.
template <class Sums, int Target, int Rows, int Weights>
TWITE_INLINE void add_products() {
  if constexpr (std::is_same_v<Sums, Ints>) {
    __asm__ volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0"
                     :
                     : "i"(Target), "i"(Rows), "i"(Weights));
  } else {
    __asm__ volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0"
                     :
                     : "i"(Target), "i"(Rows), "i"(Weights));
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA::amx
