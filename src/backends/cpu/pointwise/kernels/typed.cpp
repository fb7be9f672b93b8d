// Each function is written for one element, with no branch that the compiler cannot turn into a
// choice, and it makes vectors of whatever widths the types need.
#include "backends/cpu/pointwise/kernels/typed.h"

#include <type_traits>

#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/typed_blocks.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

template <class Out, class In>
TWITE_INLINE Out cast(In x) {
  if constexpr (std::is_floating_point_v<In> && std::is_integral_v<Out>) {
    constexpr int kBits = 8 * sizeof(Out) - std::is_signed_v<Out>;
    constexpr auto kHighest = static_cast<Out>(~uint64_t{0} >> (64 - kBits));
    constexpr In kLimit = static_cast<In>(uint64_t{1} << kBits);
    using Whole = std::conditional_t<sizeof(Out) == 8, int64_t, int32_t>;
    const bool fits = x < kLimit;
    const In inside = greater(fits ? x : 0, std::is_signed_v<Out> ? -kLimit : 0);
    const auto whole = static_cast<Whole>(inside);
    return static_cast<Out>(fits ? whole : kHighest);
  } else {
    return static_cast<Out>(x);
  }
}

// Adding a power of two makes the processor round to a float16's last place, subnormal or not.
TWITE_INLINE uint16_t to_half(float x) {
  const auto bits = bit_cast<int32_t>(x);
  const int32_t size = lesser(bits & INT32_MAX, bit_cast<int32_t>(65536.0F));
  const int32_t power = greater(size & 0x7f800000, bit_cast<int32_t>(0x1p-14F)) + (13 << 23);
  const int32_t steps = bit_cast<int32_t>(bit_cast<float>(size) + bit_cast<float>(power)) - power;
  const int32_t finite = ((power >> 13) - (126 << 10)) + steps;
  return ((bits >> 16) & 0x8000) | ((bits & INT32_MAX) > 0x7f800000 ? 0x7e00 : finite);
}

TWITE_INLINE Floats nearest_whole(Floats x) {
  const Floats size = absolute(x);
  return with_sign_of(select(size < 0x1p23F, (size + 0x1p23F) - 0x1p23F, size), x);
}

TWITE_INLINE void horner_step(Doubles& sum, const Doubles& x, double coefficient) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  TWITE_UNROLL for (int half = 0; half < 2; ++half) {
    auto* const to = reinterpret_cast<__m256d*>(&sum) + half;
    *to = _mm256_fmadd_pd(*to, reinterpret_cast<const __m256d*>(&x)[half],
                          _mm256_set1_pd(coefficient));
  }
#else
  sum = sum * x + coefficient;
#endif
}

// In doubles, so that a result that a float can hold comes out exactly.
TWITE_INLINE Floats real_power(Floats x, Floats y) {
#define TWITE_WIDE(floats) __builtin_convertvector(floats, Doubles)
  const Floats size = absolute(x);
  const Normalized normal(size);
  const auto bits = bit_cast<Ints>(normal.value);
  const Ints exponent = (bits - bit_cast<int32_t>(0.70710678F)) >> 23;
  const Doubles m = TWITE_WIDE(bit_cast<Floats>(bits - (exponent << 23)));
  const Doubles ratio = (m - 1) / (m + 1);
  Doubles series = Doubles{} + 2.8853900817779268 / 13;
  TWITE_UNROLL for (int n = 11; n > 0; n -= 2)
      horner_step(series, ratio * ratio, 2.8853900817779268 / n);
  // Zero and infinity get a logarithm that no exponent but 0 can bring into range.
  const Floats edge =
      select(size == 0.0F, splat(-1.0F), select(size == kInfinity, splat(1.0F), Floats{}));
  const Floats rate = clamp(y, splat(-__FLT_MAX__), splat(__FLT_MAX__));
  const Doubles power =
      TWITE_WIDE(rate) * (TWITE_WIDE(to_floats(exponent - (normal.is_raised & 24))) +
                          ratio * series + TWITE_WIDE(edge) * 0x1p200);
  const Floats rough = to_floats(power);
  const Floats shifted = clamp(rough, splat(-160.0F), splat(130.0F)) + kRounder;
  const Doubles rest = (power - TWITE_WIDE(shifted - kRounder)) * 0.6931471805599453;
  int factorial = 362880;
  Doubles sum = Doubles{} + 1.0 / factorial;
  TWITE_UNROLL for (int n = 9; n > 0; --n) horner_step(sum, rest, 1.0 / (factorial /= n));
  const Ints places = wrapping_add(bit_cast<Ints>(shifted), splat(-kRounderBits));
  Floats result = to_floats(sum * TWITE_WIDE(two_to_the(places >> 1)) *
                            TWITE_WIDE(two_to_the(places - (places >> 1))));
#undef TWITE_WIDE
  result = select(rough < -160.0F, Floats{}, select(rough > 130.0F, splat(kInfinity), result));
  const Ints is_whole = nearest_whole(rate) == rate;
  result =
      select(is_whole & (nearest_whole(rate * 0.5F) * 2 != rate), with_sign_of(result, x), result);
  result = select(is_nan(x) | ((x < 0.0F) & (edge == 0.0F) & ~is_whole), splat(__builtin_nanf("")),
                  result);
  return select((y == 0.0F) | (x == 1.0F), splat(1.0F), result);
}

// Under 2^25, a quotient's whole part is exact in doubles, and so is what it leaves. False if some
// quotient may be larger, or an operand is near the ends of the floats.
TWITE_INLINE bool floor_modulo(float* output, Floats a, Floats b) {
  const auto dividend = bit_cast<Ints>(absolute(a));
  const auto divisor = bit_cast<Ints>(absolute(b));
  const auto is_extreme = [](Ints size) TWITE_INLINE_LAMBDA {
    return (size < bit_cast<int32_t>(0x1p-60F)) | (size > bit_cast<int32_t>(0x1p100F));
  };
  if (is_any((is_extreme(dividend) & (dividend != 0)) | is_extreme(divisor) |
             (dividend - divisor > 24 << 23)))
    return false;
  const Doubles wide_a = __builtin_convertvector(a, Doubles);
  const Doubles wide_b = __builtin_convertvector(b, Doubles);
  const Ints whole = __builtin_convertvector(wide_a / wide_b, Ints);
  const Floats size =
      absolute(to_floats(wide_a - __builtin_convertvector(whole, Doubles) * wide_b));
  const Floats rest = with_sign_of(size, a);
  store(output, select((rest != 0.0F) & ((rest < 0.0F) ^ (b < 0.0F)), rest + b, rest));
  return true;
}

// A double holds the quotient of two int32 closely enough to round it. Past the largest, it wraps.
template <bool Floors>
TWITE_INLINE int32_t whole_quotient(int32_t a, int32_t b) {
  const double exact = static_cast<double>(a) / (b == 0 ? 1 : b);
  const double rounded = Floors ? __builtin_floor(exact) : exact;
  return static_cast<int32_t>(rounded < 0x1p31 ? rounded : -0x1p31);
}

template <class T>
TWITE_INLINE uint8_t compare(T a, T b, const TypedParameters& given) {
  const uint8_t otherwise = std::is_integral_v<T> || a > b ? given.if_greater : given.if_unordered;
  const uint8_t if_not_less = a == b ? given.if_equal : otherwise;
  return a < b ? given.if_less : if_not_less;
}

template <Typed F, class Out, class In>
TWITE_INLINE Out compute_typed(In a, In b, const TypedParameters& given) {
  using enum Typed;
  constexpr bool kIsReal = std::is_floating_point_v<In>;
  if constexpr (F == kCast) return cast<Out>(a);
  if constexpr (F == kIsTrue) return a != 0;
  if constexpr (F == kToHalf) return to_half(a);
  if constexpr (F == kNot) return a == 0;
  if constexpr (F == kNegate) return -a;
  if constexpr (F == kSign) return a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a;
  if constexpr (F == kFloor) return __builtin_floorf(a);
  if constexpr (F == kCeil) return __builtin_ceilf(a);
  if constexpr (F == kRound) return __builtin_rintf(a);
  if constexpr (F == kFakeQuantize) {
    const float steps =
        (lesser(greater(a, given.lowest), given.highest) - given.lowest) * (1 / given.step);
    return __builtin_floorf(steps + 0x1.fffffep-2F) * given.step + given.lowest;
  }
  if constexpr (F == kAdd) return a + b;
  if constexpr (F == kSubtract) return a - b;
  if constexpr (F == kMultiply) return a * b;
  if constexpr (F == kMaximum) return greater(a, b);
  if constexpr (F == kMinimum) return lesser(a, b);
  if constexpr (F == kSquaredDifference) return (a - b) * (a - b);
  if constexpr (F == kDivide) return whole_quotient<false>(a, b);
  if constexpr (F == kFloorDivide && !kIsReal) return whole_quotient<true>(a, b);
  if constexpr (F == kFloorDivide && kIsReal)
    return static_cast<float>(__builtin_floor(double{a} / b));
  if constexpr (F == kFloorModulo && !kIsReal)
    return a - static_cast<uint32_t>(whole_quotient<true>(a, b)) * b;
  if constexpr (F == kFloorModulo && kIsReal) {
    const float rest = __builtin_fmodf(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
  if constexpr (F == kAnd) return (a != 0) & (b != 0);
  if constexpr (F == kOr) return (a | b) != 0;
  if constexpr (F == kXor) return a ^ b;
  if constexpr (F == kShiftRight) return a >> lesser(greater(b, 0), 31);
  if constexpr (F == kCompareRanks) {
    const int order = given.ranks[a] - given.ranks[256 + b];
    return ((order < 0) & given.if_less) | ((order == 0) & given.if_equal) |
           ((order > 0) & given.if_greater);
  }
  if constexpr (F == kCompareScaled) {
    return compare(given.scales[0] * (a - given.zero_points[0]),
                   given.scales[1] * (b - given.zero_points[1]), given);
  }
}

template <Typed F, class In, class Out>
TWITE_INLINE bool map_block(Out* __restrict output, const In* __restrict a, const In* __restrict b,
                            const TypedParameters& given) {
  for (int i = 0; i < kTypedBlock; ++i) output[i] = compute_typed<F, Out>(a[i], b[i], given);
  In zeros = 0;
  if constexpr (std::is_integral_v<In> && F >= Typed::kDivide && F <= Typed::kFloorModulo) {
    for (int i = 0; i < kTypedBlock; ++i) zeros |= b[i] == 0;
  }
  return zeros == 0;
}

// A lane for each of the first kLanes pairs, whose bits are all set if the test holds.
template <class T, class Test, int... Lane>
TWITE_INLINE Ints test_lanes(const T* a, const T* b, const Test& test,
                             std::integer_sequence<int, Lane...> /*all*/) {
  using Vector [[gnu::vector_size(sizeof(Ints))]] = T;
  const auto half = [&](int at) TWITE_INLINE_LAMBDA {
    return bit_cast<Ints>(test(read<Vector>(a + at), read<Vector>(b + at)));
  };
  if constexpr (sizeof(T) == 4) return half(0);
  if constexpr (sizeof(T) == 8)
    return __builtin_shufflevector(half(0), half(kLanes / 2), 2 * Lane...);
}

template <class T, class Test>
TWITE_INLINE void test_all(const RowBlock& block, bool turns, uint8_t flip, const Test& test) {
  const auto test_block = [&](uint8_t* __restrict output, const T* __restrict a,
                              const T* __restrict b) TWITE_INLINE_LAMBDA {
    if constexpr (sizeof(T) < 4) {
      for (int i = 0; i < kTypedBlock; ++i) output[i] = test(a[i], b[i]) ^ flip;
    } else {
      TWITE_UNROLL for (int i = 0; i < kTypedBlock; i += kPanelChannels) {
        Ints truths[kTraits.panel_vectors];
        TWITE_UNROLL for (int n = 0; n < kTraits.panel_vectors; ++n) {
          truths[n] = -test_lanes(a + i + n * kLanes, b + i + n * kLanes, test,
                                  std::make_integer_sequence<int, kLanes>());
        }
        store_levels(output + i, truths, kPanelChannels, flip * 0x01010101U);
      }
    }
  };
  for_blocks<uint8_t>(block, test_block, BlockReader<T>(block.sources[turns ? 1 : 0]),
                      BlockReader<T>(block.sources[turns ? 0 : 1]));
}

// Each comparison is one instruction's, with its operands in some order, or the opposite of that.
template <class T>
TWITE_INLINE void compare_all(const RowBlock& block, const TypedParameters& given) {
  if (given.if_less == given.if_greater) {
    return test_all<T>(block, false, given.if_less,
                       [](auto x, auto y) TWITE_INLINE_LAMBDA { return x == y; });
  }
  const bool flips = std::is_integral_v<T> && given.if_equal != 0;
  const bool turns = (given.if_greater != 0) != flips;
  if (!flips && given.if_equal != 0) {
    if constexpr (!std::is_integral_v<T>)
      test_all<T>(block, turns, 0, [](auto x, auto y) TWITE_INLINE_LAMBDA { return x <= y; });
    return;
  }
  test_all<T>(block, turns, flips, [](auto x, auto y) TWITE_INLINE_LAMBDA { return x < y; });
}

template <class T>
TWITE_INLINE void select_block(T* __restrict output, const uint8_t* __restrict truths,
                               const T* __restrict a, const T* __restrict b) {
  // Masks are mostly long stretches, and spreading their bytes over wide lanes is slow.
  if constexpr (sizeof(T) >= 4) {
    Ints differences = {};
    TWITE_UNROLL for (size_t i = 0; i < kTypedBlock; i += sizeof(Ints)) {
      differences |= read<Ints>(truths + i) ^ static_cast<int32_t>(truths[0] * 0x01010101U);
    }
    if (!is_any(differences != 0)) {
      const T* const from = truths[0] != 0 ? a : b;
      TWITE_UNROLL for (size_t i = 0; i < kTypedBlock; i += sizeof(Ints) / sizeof(T)) {
        write(output + i, read<Ints>(from + i));
      }
      return;
    }
  }
  for (int i = 0; i < kTypedBlock; ++i) {
    const T first = a[i];
    const T second = b[i];
    output[i] = truths[i] != 0 ? first : second;
  }
}

// With one truth for each row, only one of the other operands is read.
template <class T>
TWITE_INLINE void select_rows(const RowBlock& block) {
  const auto* truth = static_cast<const uint8_t*>(block.sources[0].data);
  RowBlock one = {.output = block.output, .sources = {}, .count = block.count};
  for (int64_t row = 0; row < block.rows; ++row, truth += block.sources[0].row_step) {
    OperandRows chosen = block.sources[*truth != 0 ? 1 : 2];
    chosen.data = static_cast<const T*>(chosen.data) + row * chosen.row_step;
    for_blocks<T>(
        one,
        [](T* to, const T* from) TWITE_INLINE_LAMBDA {
          TWITE_UNROLL for (size_t i = 0; i < kTypedBlock; i += sizeof(Ints) / sizeof(T))
              write(to + i, read<Ints>(from + i));
        },
        BlockReader<T>(chosen));
    one.output = static_cast<T*>(one.output) + block.count;
  }
}

// GCC would widen by halves, and store the pieces out of order.
template <bool IsTruth, class In, class Out>
TWITE_INLINE void widen_bytes(Out* output, const In* bytes) {
  using Vector [[gnu::vector_size(sizeof(Ints))]] = Out;
  constexpr int kCount = sizeof(Vector) / sizeof(Out);
  TWITE_UNROLL for (int i = 0; i < kTypedBlock; i += kCount) {
    Vector lanes = {};
#if defined(__AVX2__) && !defined(__AVX512F__)
    if constexpr (sizeof(Out) == 8) {
      const __m128i four = _mm_cvtsi32_si128(read<int32_t>(bytes + i));
      lanes = bit_cast<Vector>(std::is_signed_v<In> ? _mm256_cvtepi8_epi64(four)
                                                    : _mm256_cvtepu8_epi64(four));
    }
#endif
    if constexpr (sizeof(Out) == 4) lanes = load(bytes + i);
    write(output + i, IsTruth ? (lanes == 0) + 1 : lanes);
  }
}

// Few sets have a vector conversion to int64, but few floats need more than int32.
TWITE_INLINE bool cast_small_floats(int64_t* __restrict output, const float* __restrict input) {
  Ints largest = {};
  for (int i = 0; i < kTypedBlock; i += kLanes)
    largest = greater(largest, bit_cast<Ints>(absolute(load(input + i))));
  if (is_any(largest >= bit_cast<int32_t>(0x1p31F))) return false;
  for (int i = 0; i < kTypedBlock; ++i) output[i] = static_cast<int32_t>(input[i]);
  return true;
}

// False if an exponent is negative.
TWITE_INLINE bool raise_block(uint32_t* output, const uint32_t* bases, const uint32_t* exponents) {
  int32_t all = 0;
  for (int i = 0; i < kTypedBlock; ++i) all |= static_cast<int32_t>(exponents[i]);
  for (int i = 0; i < kTypedBlock; i += kLanes) {
    auto base = read<Unsigneds>(bases + i);
    auto exponent = read<Unsigneds>(exponents + i);
    Unsigneds result = Unsigneds{} + 1;
    for (int32_t left = all; left > 0; left >>= 1, exponent >>= 1, base *= base)
      result = (exponent & 1) != 0 ? result * base : result;
    write(output + i, result);
  }
  return all >= 0;
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, Typed F, class In, class Out>
bool map_typed(const RowBlock& block, const TypedParameters& parameters) {
  const TypedParameters given = parameters;  // Stores cannot change a copy.
  bool has_results = true;
  const auto map = [&](Out* to, const In* a, const In* b) TWITE_INLINE_LAMBDA {
    if constexpr (F <= Typed::kIsTrue && sizeof(In) == 1 && std::is_integral_v<Out> &&
                  (sizeof(Out) == 4 || (sizeof(Out) == 8 && I == Isa::kAvx2))) {
      widen_bytes<F == Typed::kIsTrue>(to, a);
    } else if constexpr (F == Typed::kCast && std::is_same_v<In, float> && sizeof(Out) == 8) {
      if (!cast_small_floats(to, a)) map_block<F>(to, a, b, given);
    } else if constexpr (F == Typed::kFromHalf) {
      for (int i = 0; i < kTypedBlock; i += kLanes) store(to + i, load_halves(a + i));
    } else if constexpr (F == Typed::kPower && std::is_integral_v<In>) {
      has_results &= raise_block(to, a, b);
    } else if constexpr (F == Typed::kPower) {
      for (int i = 0; i < kTypedBlock; i += kLanes)
        store(to + i, real_power(load(a + i), load(b + i)));
    } else if constexpr (F == Typed::kFloorModulo && std::is_same_v<In, float>) {
      int done = 0;
      while (done < kTypedBlock && floor_modulo(to + done, load(a + done), load(b + done)))
        done += kLanes;
      for (; done < kTypedBlock; ++done) to[done] = compute_typed<F, Out>(a[done], b[done], given);
    } else if constexpr (F != Typed::kCompare && F != Typed::kSelect) {
      has_results &= map_block<F>(to, a, b, given);
    }
  };
  using Reader = BlockReader<In>;
  if constexpr (F == Typed::kCompare) {
    compare_all<In>(block, given);
  } else if constexpr (F == Typed::kSelect) {
    if (block.sources[0].is_uniform) {
      select_rows<Out>(block);
      return true;
    }
    for_blocks<Out>(
        block,
        [](Out* to, const uint8_t* truths, const In* a, const In* b)
            TWITE_INLINE_LAMBDA { select_block(to, truths, a, b); },
        BlockReader<uint8_t>(block.sources[0]), Reader(block.sources[1]), Reader(block.sources[2]));
  } else if constexpr (F < Typed::kAdd) {
    for_blocks<Out>(
        block, [&](Out* to, const In* a) TWITE_INLINE_LAMBDA { map(to, a, a); },
        Reader({block.sources[0].data}));
  } else {
    for_blocks<Out>(block, map, Reader(block.sources[0]), Reader(block.sources[1]));
  }
  return has_results;
}

#define TWITE_TYPED(F, ...) \
  template bool map_typed<kIsa, Typed::F, __VA_ARGS__>(const RowBlock&, const TypedParameters&);
#define TWITE_CASTS_FROM(In, A, B, C) \
  TWITE_TYPED(kCast, In, uint8_t)     \
  TWITE_TYPED(kCast, In, A)           \
  TWITE_TYPED(kCast, In, B) TWITE_TYPED(kCast, In, C) TWITE_TYPED(kIsTrue, In, uint8_t)
#define TWITE_ORDER_OF(T) \
  TWITE_TYPED(kCompare, T, uint8_t) TWITE_TYPED(kMaximum, T) TWITE_TYPED(kMinimum, T)
#define TWITE_ARITHMETIC_OF(T) \
  TWITE_TYPED(kAdd, T) TWITE_TYPED(kSubtract, T) TWITE_TYPED(kMultiply, T) TWITE_TYPED(kSelect, T)

TWITE_ORDER_OF(int8_t)
TWITE_ORDER_OF(uint8_t)
TWITE_ORDER_OF(int16_t)
TWITE_ORDER_OF(int32_t)
TWITE_ORDER_OF(int64_t)
TWITE_ARITHMETIC_OF(uint32_t)
TWITE_ARITHMETIC_OF(uint64_t)
TWITE_CASTS_FROM(int8_t, int16_t, int32_t, int64_t)
TWITE_CASTS_FROM(uint8_t, int16_t, int32_t, int64_t)
TWITE_CASTS_FROM(int16_t, int32_t, int64_t, float)
TWITE_CASTS_FROM(int32_t, int16_t, int64_t, float)
TWITE_CASTS_FROM(int64_t, int16_t, int32_t, float)
TWITE_CASTS_FROM(float, int16_t, int32_t, int64_t)
TWITE_TYPED(kCompare, float, uint8_t)
TWITE_TYPED(kIsTrue, uint8_t, int16_t)
TWITE_TYPED(kIsTrue, uint8_t, int32_t)
TWITE_TYPED(kIsTrue, uint8_t, int64_t)
TWITE_TYPED(kCast, int8_t, float)
TWITE_TYPED(kCast, uint8_t, float)
TWITE_TYPED(kCast, float, int8_t)
TWITE_TYPED(kFromHalf, uint16_t, float)
TWITE_TYPED(kToHalf, float, uint16_t)
TWITE_TYPED(kNot, uint8_t)
TWITE_TYPED(kNegate, uint32_t)
TWITE_TYPED(kSign, int32_t)
TWITE_TYPED(kSign, float)
TWITE_TYPED(kFloor, float)
TWITE_TYPED(kCeil, float)
TWITE_TYPED(kRound, float)
TWITE_TYPED(kFakeQuantize, float)
TWITE_TYPED(kSquaredDifference, uint32_t)
TWITE_TYPED(kDivide, int32_t)
TWITE_TYPED(kFloorDivide, int32_t)
TWITE_TYPED(kFloorDivide, float)
TWITE_TYPED(kFloorModulo, int32_t)
TWITE_TYPED(kFloorModulo, float)
TWITE_TYPED(kPower, uint32_t)
TWITE_TYPED(kPower, float)
TWITE_TYPED(kAnd, uint8_t)
TWITE_TYPED(kOr, uint8_t)
TWITE_TYPED(kXor, uint32_t)
TWITE_TYPED(kShiftRight, int32_t)
TWITE_TYPED(kCompareRanks, uint8_t)
TWITE_TYPED(kCompareScaled, int16_t, uint8_t)
TWITE_TYPED(kSelect, uint8_t)
TWITE_TYPED(kSelect, uint16_t)

}  // namespace twite::internal::cpu
