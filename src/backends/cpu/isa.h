// The instruction sets that kernels are built for, and what a packer must know about each.
#pragma once

#include <cstdint>
#include <vector>

#include "twite/status.h"

namespace twite::internal::cpu {

// For each architecture, in rising order of preference. Each needs its own set of features.
enum class Isa : uint8_t { kPortable, kAvx2, kAvxVnni, kAvx512, kNeon, kNeonDot, kNeonI8mm };

template <Isa... Sets>
struct IsaList {};

// The first runs on any processor of the architecture.
#if defined(__x86_64__)
using BuiltIsas = IsaList<Isa::kPortable, Isa::kAvx2, Isa::kAvxVnni, Isa::kAvx512>;
inline constexpr bool kIsOnX86 = true;
#elif defined(__aarch64__)
using BuiltIsas = IsaList<Isa::kNeon, Isa::kNeonDot, Isa::kNeonI8mm>;
inline constexpr bool kIsOnX86 = false;
#else
using BuiltIsas = IsaList<Isa::kPortable>;
inline constexpr bool kIsOnX86 = false;
#endif

template <Isa First, Isa... Others>
constexpr Isa first_of(IsaList<First, Others...> /*sets*/) {
  return First;
}

inline constexpr Isa kLeastIsa = first_of(BuiltIsas());

// What a kernel asks of an instruction set. Sets that are alike in that share one copy of it.
enum class Needs : uint8_t {
  kVectors,       // The files in a family's kernels/.
  kDotProducts,   // Those in kernels/dot/.
  kByteMatrices,  // Those in kernels/dot/ whose names end in "matrix".
};

[[gnu::always_inline]] constexpr Isa least_isa_for(Needs needs, Isa isa) {
  if (isa == Isa::kNeonI8mm && needs != Needs::kByteMatrices) isa = Isa::kNeonDot;
  if (needs != Needs::kVectors) return isa;
  return isa == Isa::kNeonDot ? Isa::kNeon : isa == Isa::kAvxVnni ? Isa::kAvx2 : isa;
}

struct IsaTraits {
  const char* name;
  int lanes;  // Of 32 bits, in a vector.
  int registers;

  // The 8-bit dot product adds `dot_depth` products to each lane. Activations are staged for it in
  // elements of `dot_element_bytes`, as signed or as unsigned values.
  int dot_depth;
  int dot_element_bytes;
  bool dot_is_signed;

  // One step of an 8-bit matrix product takes this many elements of a row.
  int matrix_depth;

  // How many vectors wide a tile is at its best.
  int panel_vectors;
};

[[gnu::always_inline]] constexpr IsaTraits traits_of(Isa isa) {
  constexpr IsaTraits kTraits[] = {
      {"portable", 4, 16, 2, 2, false, 2, 2},  //
      {"avx2", 8, 16, 2, 2, false, 2, 2},      //
      {"avx-vnni", 8, 16, 4, 1, false, 4, 2},  //
      {"avx512", 16, 32, 4, 1, false, 4, 4},   //
      {"neon", 4, 32, 2, 1, true, 4, 4},       //
      {"neon-dot", 4, 32, 4, 1, true, 4, 4},   //
      {"neon-i8mm", 4, 32, 4, 1, true, 8, 4},  //
  };
  return kTraits[static_cast<int>(isa)];
}

// Those that this machine can run, the best last.
std::vector<Isa> available_isas();

// Whether kAvx512 may use VBMI. Not inline, since kernels call it.
bool has_byte_permutes();

// The best one that the environment variable TWITE_ISA allows.
Result<Isa> choose_isa();

// Calls `pick.operator()<set>()` with the set whose kernels `isa` uses.
template <Needs N, class Pick, Isa First, Isa... Others>
auto for_isa([[maybe_unused]] Isa isa, const Pick& pick, IsaList<First, Others...> /*sets*/) {
  if constexpr (sizeof...(Others) > 0) {
    if (isa != First) return for_isa<N>(isa, pick, IsaList<Others...>());
  }
  return pick.template operator()<least_isa_for(N, First)>();
}

}  // namespace twite::internal::cpu

// The address of kernel<isa, ...>, for an instruction set known only at run time.
#define TWITE_KERNEL(...) TWITE_KERNEL_THAT_NEEDS(kVectors, __VA_ARGS__)
#define TWITE_KERNEL_THAT_NEEDS(needs, isa, kernel, ...)                                          \
  ::twite::internal::cpu::for_isa<::twite::internal::cpu::Needs::needs>(                          \
      isa, []<::twite::internal::cpu::Isa I>() { return &kernel<I __VA_OPT__(, ) __VA_ARGS__>; }, \
      ::twite::internal::cpu::BuiltIsas())
