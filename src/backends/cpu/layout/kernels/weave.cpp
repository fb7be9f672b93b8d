#include "backends/cpu/layout/kernels/weave.h"

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// The compiler knows each processor's best shuffles for loops like these.
template <class Unit, int Planes, bool Joins>
void weave(std::byte* target, const std::byte* source, int64_t stride, int64_t count) {
  for (int64_t next = 0; next < count; next += kFewestWoven) {
    const int64_t at = lesser(next, count - kFewestWoven) * sizeof(Unit);
    TWITE_INDEPENDENT for (int i = 0; i < kFewestWoven; ++i) {
      TWITE_UNROLL for (int plane = 0; plane < Planes; ++plane) {
        const int64_t apart = plane * stride + at + i * int{sizeof(Unit)};
        const int64_t joined = Planes * at + (i * Planes + plane) * int{sizeof(Unit)};
        write(target + (Joins ? joined : apart), read<Unit>(source + (Joins ? apart : joined)));
      }
    }
  }
}

template <class Unit, int... Lane>
void reverse(std::byte* target, const std::byte* source, int64_t rows, int64_t count) {
  constexpr int64_t kBytes = sizeof...(Lane) * sizeof(Unit);
  using Vector [[gnu::vector_size(kBytes)]] = Unit;
  const int64_t last = count * sizeof(Unit) - kBytes;
  for (; rows > 0; --rows, source += last + kBytes, target += last + kBytes) {
    const auto move = [&](int64_t at) TWITE_INLINE_LAMBDA {
      const auto units = read<Vector>(source + sizeof(Unit) - kBytes - at);
      write(target + at, __builtin_shufflevector(units, units, (sizeof...(Lane) - 1 - Lane)...));
    };
    for (int64_t at = 0; at < last; at += kBytes) move(at);
    move(last);
  }
}

// For rows of under 16 bytes, such as a picture's pixels. One shuffle takes as many as fit.
[[gnu::noinline]] void reverse_short(std::byte* target, const std::byte* source, int64_t rows,
                                     int64_t count, int64_t unit) {
  using Bytes [[gnu::vector_size(16)]] = uint8_t;
  const int64_t length = count * unit;
  uint8_t order[16] = {};
  int64_t taken = 0;
  for (int64_t row = 0; row + length <= 16; row += length) {
    for (int64_t from = row + length - unit; from >= row; from -= unit) {
      TWITE_KEEP_ROLLED for (int64_t i = 0; i < unit; ++i) order[taken++] = from + i;
    }
  }
  source -= length - unit;
  int64_t at = 0;
  for (const auto places = read<Bytes>(order); at + 16 <= rows * length; at += taken) {
#if defined(__AVX2__)
    write(target + at, _mm_shuffle_epi8(read<__m128i>(source + at), bit_cast<__m128i>(places)));
#elif defined(__aarch64__)
    write(target + at, vqtbl1q_u8(read<Bytes>(source + at), places));
#else
    for (int i = 0; i < taken; ++i) target[at + i] = source[at + places[i]];
#endif
  }
  TWITE_KEEP_ROLLED for (int64_t i = 0; at + i < rows * length; ++i) target[at + i] =
      source[at + order[i]];
}

template <int UnitBytes>
void reverse_short_rows(std::byte* target, const std::byte* source, int64_t rows, int64_t count) {
  reverse_short(target, source, rows, count, UnitBytes);
}

template <class Unit, int... Lane>
TWITE_INLINE WeaveFunction reverser_of(std::integer_sequence<int, Lane...> /*lanes*/) {
  return reverse<Unit, Lane...>;
}

template <class Pick>
TWITE_INLINE WeaveFunction for_unit(int bytes, const Pick& pick) {
  return bytes == 1   ? pick(uint8_t{})
         : bytes == 2 ? pick(uint16_t{})
         : bytes == 4 ? pick(uint32_t{})
                      : pick(uint64_t{});
}

template <bool Joins>
TWITE_INLINE WeaveFunction weaver(int unit_bytes, int planes) {
  return for_unit(unit_bytes, [&]<class Unit>(Unit) -> WeaveFunction {
    if (planes == 2) return weave<Unit, 2, Joins>;
    if (planes == 3) return weave<Unit, 3, Joins>;
    return weave<Unit, 4, Joins>;
  });
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
WeaveFunction interleaver(int unit_bytes, int planes) {
  return weaver<true>(unit_bytes, planes);
}

template <Isa I>
WeaveFunction deinterleaver(int unit_bytes, int planes) {
  return weaver<false>(unit_bytes, planes);
}

template <Isa I>
WeaveFunction reverser(int unit_bytes, int64_t count) {
  return for_unit(unit_bytes, [&]<class Unit>(Unit) -> WeaveFunction {
    if constexpr (sizeof(Unit) < 8) {
      if (count * sizeof(Unit) < 16) return reverse_short_rows<sizeof(Unit)>;
    }
    constexpr int kWidest = lesser<int>(sizeof(Floats), sizeof(Unit) == 1 ? 32 : 64) / sizeof(Unit);
    if (count >= kWidest) return reverser_of<Unit>(std::make_integer_sequence<int, kWidest>());
    return reverser_of<Unit>(std::make_integer_sequence<int, 16 / sizeof(Unit)>());
  });
}

template WeaveFunction interleaver<kIsa>(int, int);
template WeaveFunction deinterleaver<kIsa>(int, int);
template WeaveFunction reverser<kIsa>(int, int64_t);

}  // namespace twite::internal::cpu
