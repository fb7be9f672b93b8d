#include "backends/cpu/pointwise/kernels/byte_pairs.h"

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

TWITE_INLINE Ints levels_of(Ints a, Ints b, const ByteSum& sum) {
  return wrapping_add(a * sum.a_factor, wrapping_add(b * sum.b_factor, splat(sum.bias))) >>
         sum.shift;
}

TWITE_INLINE Ints levels_of(Ints a, Ints b, const ByteProduct& product) {
  return to_levels(to_floats((a - product.a_zero) * (b - product.b_zero)), splat(product.scale),
                   product.narrowing.rounder);
}

// The arguments are copies, which the stores cannot change.
template <class Byte, bool IsUniform, class Operation>
TWITE_INLINE void combine_rows(BytePairs pairs, Operation operation) {
  const Narrowing narrowing = operation.narrowing;
  const bool is_clamped = clamps(narrowing);
  const auto* a = reinterpret_cast<const Byte*>(pairs.a);
  const auto* b = reinterpret_cast<const Byte*>(pairs.b);
  Ints uniform = {};
  const auto combine = [&]<int Width>(uint8_t* to, int64_t at,
                                      int count) __attribute__((always_inline)) {
    Ints levels[Width];
    TWITE_UNROLL for (int n = 0; n < Width; ++n, at += kLanes) {
      levels[n] = levels_of(load_up_to(a + at, count),
                            IsUniform ? uniform : load_up_to(b + at, count), operation);
    }
    if (is_clamped) {
      TWITE_UNROLL for (int n = 0; n < Width; ++n) {
        levels[n] = greater(lesser(levels[n], splat(narrowing.highest)), splat(narrowing.lowest));
      }
    }
    store_levels(to, levels, count, narrowing.flips);
  };
  for (; pairs.rows > 0; --pairs.rows) {
    if constexpr (IsUniform) uniform = splat(int32_t{*b});
    int64_t i = 0;
    for (; i + kPanelChannels <= pairs.count; i += kPanelChannels) {
      combine.template operator()<kTraits.panel_vectors>(pairs.output + i, i, kPanelChannels);
    }
    for (; i < pairs.count; i += kLanes) {
      const auto count = static_cast<int>(lesser<int64_t>(pairs.count - i, kLanes));
      const bool fits = kStoresAnyCount || count == kLanes;
      uint8_t last[kLanes];
      combine.template operator()<1>(fits ? pairs.output + i : last, i, count);
      if (!fits) copy_fewer_than<kLanes>(pairs.output + i, last, count);
    }
    a += pairs.a_step;
    b += pairs.b_step;
    pairs.output += IsUniform ? pairs.count : pairs.b_step;
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, class Operation>
void combine_bytes(const BytePairs& pairs, const Operation& operation) {
  if (operation.is_signed) return combine_rows<int8_t, false>(pairs, operation);
  combine_rows<uint8_t, false>(pairs, operation);
}

template <Isa I, class Operation>
void combine_with_uniform(const RowBlock& block, const Operation& operation) {
  const BytePairs pairs = {static_cast<uint8_t*>(block.output),
                           static_cast<const uint8_t*>(block.sources[0].data),
                           static_cast<const uint8_t*>(block.sources[1].data),
                           block.count,
                           block.rows,
                           block.sources[0].row_step,
                           block.sources[1].row_step};
  if (operation.is_signed) return combine_rows<int8_t, true>(pairs, operation);
  combine_rows<uint8_t, true>(pairs, operation);
}

template void combine_bytes<kIsa>(const BytePairs&, const ByteSum&);
template void combine_bytes<kIsa>(const BytePairs&, const ByteProduct&);
#if defined(__x86_64__)
template void combine_with_uniform<kIsa>(const RowBlock&, const ByteSum&);
template void combine_with_uniform<kIsa>(const RowBlock&, const ByteProduct&);
#endif

}  // namespace twite::internal::cpu
