#include "backends/cpu/norm/kernels/short_softmax.h"

#include "backends/cpu/simd/fixed_point.h"
#include "backends/cpu/simd/shorts.h"

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void softmax_shorts(int16_t* output, const int16_t* input, int64_t length,
                    const ShortSoftmax& terms) {
  const auto larger = [](Ints a, Ints b) { return a > b ? a : b; };
  Ints peak = splat(INT16_MIN);
  for (int64_t i = 0; i < length; i += kLanes) {
    const Ints is_in_row = lane_numbers() < static_cast<int32_t>(length - i);
    peak = is_in_row != 0 ? larger(peak, load_up_to(input + i, length - i)) : peak;
  }
  peak = fold_to_all(peak, larger);
  const Multiplier to_table = terms.to_table;

  // As interpolate(), a strip at a time. Only the reading of the knots goes element by element.
  constexpr int64_t kStrip = 256;
  int64_t sum = 0;
  for (int64_t first = 0; first < length; first += kStrip) {
    const int64_t count = lesser(length - first, kStrip);
    int32_t offsets[kStrip];
    int32_t pieces[kStrip];
    for (int64_t i = 0; i < count; i += kLanes) {
      const Ints x = rescale_lanes(load_up_to(input + first + i, count - i) - peak, to_table);
      const Ints offset = to_short_range(x + INT16_MAX) + 0x8000;
      write(offsets + i, offset);
      write(pieces + i, offset >> 7);
    }
    TWITE_UNROLL_TWICE for (int64_t i = 0; i < count; ++i) pieces[i] = terms.pieces[pieces[i]];
    Ints sums = {};
    for (int64_t i = 0; i < count; i += kLanes) {
      const Ints piece = load(pieces + i);
      const Ints weights =
          (piece & 0xffff) + (((piece >> 16) * (load(offsets + i) & 127) + 64) >> 7);
      store_up_to(output + first + i, weights, count - i);
      sums += weights & (lane_numbers() < static_cast<int32_t>(count - i));
    }
    sum += fold(sums, [](Ints a, Ints b) { return a + b; });
  }

  // No product reaches 2^30, so from 31 places on, every share is 0.
  const RowInverse inverse = invert_row_sum(sum);
  const int places = lesser(inverse.places, 31);
  for (int64_t i = 0; i < length; i += kLanes) {
    const Ints products = load_up_to(output + i, length - i) * inverse.factor;
    store_up_to(output + i, at_most((products + (1 << (places - 1))) >> places, INT16_MAX),
                length - i);
  }
}

template void softmax_shorts<kIsa>(int16_t*, const int16_t*, int64_t, const ShortSoftmax&);

}  // namespace twite::internal::cpu
