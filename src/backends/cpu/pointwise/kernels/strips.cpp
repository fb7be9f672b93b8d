#include "backends/cpu/pointwise/kernels/strips.h"

#include "backends/cpu/simd/coding.h"
#include "backends/cpu/simd/tabled_gelu.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// The C library takes the rare angle that is too large. The others come out as they always do.
template <bool IsCosine>
[[gnu::noinline, gnu::cold]] Floats mend_large_angles(Floats angles, Floats results) {
  TWITE_KEEP_ROLLED for (int i = 0; i < kLanes; ++i) {
    if (__builtin_fabsf(angles[i]) > kLargestAngle)
      results[i] = IsCosine ? __builtin_cosf(angles[i]) : __builtin_sinf(angles[i]);
  }
  return results;
}

template <bool IsCosine>
TWITE_INLINE Floats sine_of_any(Floats angles) {
  const Floats results = sine<IsCosine>(angles);
  if (!is_any(absolute(angles) > kLargestAngle)) [[likely]]
    return results;
  return mend_large_angles<IsCosine>(angles, results);
}

template <Function F>
TWITE_INLINE Floats compute(Floats a, Floats b, Parameters parameters) {
  using enum Function;
  if constexpr (F == kAdd) return a + b;
  if constexpr (F == kSubtract) return a - b;
  if constexpr (F == kMultiply) return a * b;
  if constexpr (F == kDivide) return quotient(a, b);
  if constexpr (F == kMaximum) return maximum(a, b);
  if constexpr (F == kMinimum) return minimum(a, b);
  if constexpr (F == kSquaredDifference) return (a - b) * (a - b);
  if constexpr (F == kLeak) return leak(a, b);
  if constexpr (F == kBlend) return a * (1 - parameters.first) + b * parameters.first;
  if constexpr (F == kClamp) return clamp(a, splat(parameters.first), splat(parameters.second));
  if constexpr (F == kLeakyRelu) return leak(a, splat(parameters.first));
  if constexpr (F == kHardSwish) return hard_swish(a);
  if constexpr (F == kLogistic) return logistic(a);
  if constexpr (F == kSilu) return times_logistic(a, a, parameters.first);
  if constexpr (F == kTanh) return hyperbolic_tangent(a);
  if constexpr (F == kElu) return select(a < 0.0F, expm1_of_negative(a), a);
#if defined(__AVX512F__)
  if constexpr (F == kGelu) return TabledGelu()(a);
#else
  if constexpr (F == kGelu) return gelu(a, log_of_normal_tail(a));
#endif
  // (1 + tanh z) / 2 is the logistic of 2z.
  if constexpr (F == kGeluTanh)
    return times_logistic(a, a * multiply_add(a * a, splat(0.044715F), splat(1.0F)), 1.59576912F);
  if constexpr (F == kExp) return exponential(a);
  if constexpr (F == kLog) return logarithm(a);
  if constexpr (F == kSqrt) return root(a);
  if constexpr (F == kRsqrt) return inverse_root(a);
  if constexpr (F == kHalfPower) return absolute(select(a == -kInfinity, a, root(a)));
  if constexpr (F == kSquare) return a * a;
  if constexpr (F == kSin || F == kCos) return sine_of_any < F == kCos > (a);
  if constexpr (F == kAbs) return absolute(a);
  if constexpr (F == kNegate) return -a;
}

// The last vector is moved back to end with its row, and is computed first,
// since the output may be an operand's memory.
template <Function F, bool IsAUniform, bool IsBUniform>
TWITE_INLINE void compute_rows(const RowBlock& block) {
  auto* output = static_cast<float*>(block.output);
  const auto* a = static_cast<const float*>(block.sources[0].data);
  const auto* b = static_cast<const float*>(block.sources[1].data);
  const int64_t last = block.count - kLanes;
  for (int64_t left = block.rows; left > 0; --left, output += block.count) {
    const Floats uniform = splat(IsAUniform ? *a : *b);
    const auto result = [&](int64_t i) TWITE_INLINE_LAMBDA {
      return compute<F>(IsAUniform ? uniform : load(a + i), IsBUniform ? uniform : load(b + i), {});
    };
    const Floats ending = result(last);
    for (int64_t i = 0; i < last; i += kLanes) store(output + i, result(i));
    store(output + last, ending);
    a += block.sources[0].row_step;
    b += block.sources[1].row_step;
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, Function F>
void apply(float* output, const float* a, const float* b, int64_t count, Parameters parameters) {
  // In one pass its chain of operations is too long for the processor to overlap several.
  while (F == Function::kGelu && kIsa != Isa::kAvx512 && count >= kLanes) {
    Floats tails[24];
    const int64_t vectors = lesser<int64_t>(count / kLanes, 24);
    TWITE_UNROLL_TWICE for (int n = 0; n < vectors; ++n) tails[n] =
        log_of_normal_tail(load(a + n * kLanes));
    TWITE_UNROLL_TWICE for (int n = 0; n < vectors; ++n, a += kLanes, output += kLanes)
        store(output, gelu(load(a), tails[n]));
    count -= vectors * kLanes;
  }
  constexpr int kChains = 4;
  for (; F >= Function::kLogistic && F <= Function::kCos &&
         (F != Function::kGelu || kIsa == Isa::kAvx512) && count >= kChains * kLanes;
       count -= kChains * kLanes, a += kChains * kLanes) {
    Floats results[kChains];
    TWITE_UNROLL for (int n = 0; n < kChains; ++n) {
      const Floats values = load(a + n * kLanes);
      results[n] = F == Function::kSqrt && n == 0 ? root_by_products(values)
                                                  : compute<F>(values, Floats{}, parameters);
    }
    TWITE_UNROLL for (const Floats& result : results) {
      store(output, result);
      output += kLanes;
    }
  }
  for_vectors(
      count, TWITE_VECTOR_STEP {
        const Floats other = F <= Function::kBlend ? load_up_to(b + i, lanes) : Floats{};
        store_up_to(output + i, compute<F>(load_up_to(a + i, lanes), other, parameters), lanes);
      });
}

template <Isa I, Function F>
void apply_to_rows(const RowBlock& block) {
  const RowBlock given = block;  // Stores cannot change a copy.
  const bool is_a_uniform = given.sources[0].is_uniform;
  const bool is_b_uniform = given.sources[1].is_uniform;
  if (given.count >= kLanes) {
    // PRELU's input is never broadcast.
    if constexpr (F != Function::kLeak) {
      if (is_a_uniform) return compute_rows<F, true, false>(given);
    }
    return is_b_uniform ? compute_rows<F, false, true>(given)
                        : compute_rows<F, false, false>(given);
  }
  // Only the part of a row that ends or begins a thread's share is so short.
  const auto* const a = static_cast<const float*>(given.sources[0].data);
  const auto* const b = static_cast<const float*>(given.sources[1].data);
  TWITE_KEEP_ROLLED for (int64_t i = 0; i < given.count; ++i) {
    static_cast<float*>(given.output)[i] =
        compute<F>(splat(a[is_a_uniform ? 0 : i]), splat(b[is_b_uniform ? 0 : i]), {})[0];
  }
}

template <Isa I>
void decode_bytes(float* output, const uint8_t* input, int64_t count, Decoding coding) {
  // Under the rounder's bits a byte is a float already, which spares this set a conversion.
  const float zero = coding.offset + kRounder;
  if (I == Isa::kAvx2 && zero - kRounder == coding.offset) {
    TWITE_UNROLL_TWICE for (; count >= kLanes; count -= kLanes, input += kLanes, output += kLanes) {
      store(output,
            (bit_cast<Floats>(load(input) ^ (coding.flip | kRounderBits)) - zero) * coding.scale);
    }
  }
  for_vectors(
      count, TWITE_VECTOR_STEP {
        store_up_to(output + i, decode(load_up_to(input + i, lanes), coding), lanes);
      });
}

template <Isa I>
void encode_bytes(uint8_t* output, const float* input, int64_t count, Encoding coding) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  // This set narrows a lone vector slowly, so where saturating is enough it packs several.
  const auto zero = static_cast<int16_t>(-coding.lowest);
  const uint32_t flips = coding.lowest + coding.rounder < kRounder ? 0x80808080 : 0;
  const int64_t packed = coding.highest - coding.lowest == 255 ? count / (4 * kLanes) : 0;
  count -= packed * 4 * kLanes;
  for (const float* const end = input + packed * 4 * kLanes; input != end;
       input += 4 * kLanes, output += 4 * kLanes) {
    Floats steps[4];
    TWITE_UNROLL for (int n = 0; n < 4; ++n) steps[n] = load(input + n * kLanes) * coding.scale;
    if (store_if_short(output, steps, zero, flips)) [[likely]]
      continue;
    for (int i = 0; i < 4 * kLanes; i += kLanes)
      store(output + i, encode_any(load(input + i), coding));
  }
#endif
  for_vectors(
      count, TWITE_VECTOR_STEP {
        store_up_to(output + i, encode_any(load_up_to(input + i, lanes), coding), lanes);
      });
}

template <Isa I>
void look_up_bytes(uint8_t* output, const uint8_t* input, int64_t count, const uint8_t* table) {
  int64_t i = 0;
#if defined(__AVX512F__)
  if (count >= 64 && has_byte_permutes()) {
    __m512i quarters[4];
    TWITE_UNROLL for (int n = 0; n < 4; ++n) quarters[n] = read<__m512i>(table + 64 * n);
    for (; i + 64 <= count; i += 64) look_up_with_vbmi(output + i, input + i, quarters);
  }
#endif
  for (; i + kLookupBytes <= count; i += kLookupBytes) look_up(output + i, input + i, table);
  for (; i < count; ++i) output[i] = table[input[i]];
}

template <Isa I>
bool are_within(const float* values, int64_t count, float largest) {
  // The bits of sizes are in order, with NaNs last. Several chains hide the latency of each.
  constexpr int kChains = 4;
  const auto larger = [](Ints a, Ints b) TWITE_INLINE_LAMBDA { return greater(a, b); };
  Ints chains[kChains] = {};
  for (; count >= kChains * kLanes; count -= kChains * kLanes) {
    TWITE_UNROLL for (Ints& chain : chains) {
      chain = larger(chain, bit_cast<Ints>(absolute(load(values))));
      values += kLanes;
    }
  }
  Ints all = larger(larger(chains[0], chains[1]), larger(chains[2], chains[3]));
  for_vectors(
      count, TWITE_VECTOR_STEP {
        all = larger(all, bit_cast<Ints>(absolute(load_up_to(values + i, lanes))));
      });
  return fold(all, larger) <= bit_cast<int32_t>(largest);
}

template <Isa I>
void repeat_elements(void* output, const void* values, int64_t count, int64_t times,
                     int64_t width) {
  using Longs [[gnu::vector_size(sizeof(Floats))]] = uint64_t;
  auto* to = static_cast<uint8_t*>(output);
  const auto* from = static_cast<const uint8_t*>(values);
  for (; times == 2 && width == 4 && count >= kLanes; count -= kLanes, from += sizeof(Ints)) {
    const Ints elements = read<Ints>(from);
    [&]<int... Lane>(std::integer_sequence<int, Lane...> /*lanes*/) TWITE_INLINE_LAMBDA {
      write(to, __builtin_shufflevector(elements, elements, Lane / 2 ...));
      write(to + sizeof(Ints),
            __builtin_shufflevector(elements, elements, (kLanes + Lane) / 2 ...));
    }(std::make_integer_sequence<int, kLanes>());
    to += 2 * sizeof(Ints);
  }
  for (; count > 0; --count, from += width, to += times * width) {
    const uint64_t pattern = width == 4   ? read<uint32_t>(from) * uint64_t{0x100000001}
                             : width == 1 ? *from * uint64_t{0x0101010101010101}
                             : width == 2 ? read<uint16_t>(from) * uint64_t{0x0001000100010001}
                                          : read<uint64_t>(from);
    TWITE_UNROLL_TWICE for (int64_t done = 0; done < times * width; done += sizeof(Longs))
        write(to + done, Longs{} + pattern);
  }
}

#define TWITE_INSTANTIATE(function)                                                          \
  template void apply<kIsa, Function::function>(float*, const float*, const float*, int64_t, \
                                                Parameters);
#define TWITE_INSTANTIATE_PAIR(function) \
  TWITE_INSTANTIATE(function)            \
  template void apply_to_rows<kIsa, Function::function>(const RowBlock&);
TWITE_INSTANTIATE_PAIR(kAdd)
TWITE_INSTANTIATE_PAIR(kSubtract)
TWITE_INSTANTIATE_PAIR(kMultiply)
TWITE_INSTANTIATE_PAIR(kDivide)
TWITE_INSTANTIATE_PAIR(kMaximum)
TWITE_INSTANTIATE_PAIR(kMinimum)
TWITE_INSTANTIATE_PAIR(kSquaredDifference)
TWITE_INSTANTIATE_PAIR(kLeak)
TWITE_INSTANTIATE(kBlend)
TWITE_INSTANTIATE(kClamp)
TWITE_INSTANTIATE(kLeakyRelu)
TWITE_INSTANTIATE(kHardSwish)
TWITE_INSTANTIATE(kLogistic)
TWITE_INSTANTIATE(kSilu)
TWITE_INSTANTIATE(kTanh)
TWITE_INSTANTIATE(kElu)
TWITE_INSTANTIATE(kGelu)
TWITE_INSTANTIATE(kGeluTanh)
TWITE_INSTANTIATE(kExp)
TWITE_INSTANTIATE(kLog)
TWITE_INSTANTIATE(kSqrt)
TWITE_INSTANTIATE(kRsqrt)
TWITE_INSTANTIATE(kHalfPower)
TWITE_INSTANTIATE(kSquare)
TWITE_INSTANTIATE(kSin)
TWITE_INSTANTIATE(kCos)
TWITE_INSTANTIATE(kAbs)
TWITE_INSTANTIATE(kNegate)

template void decode_bytes<kIsa>(float*, const uint8_t*, int64_t, Decoding);
template void encode_bytes<kIsa>(uint8_t*, const float*, int64_t, Encoding);
template void look_up_bytes<kIsa>(uint8_t*, const uint8_t*, int64_t, const uint8_t*);
template bool are_within<kIsa>(const float*, int64_t, float);
template void repeat_elements<kIsa>(void*, const void*, int64_t, int64_t, int64_t);

}  // namespace twite::internal::cpu
