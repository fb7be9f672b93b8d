#include "backends/cpu/matmul/kernels/integer_dots.h"

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// Compilers know this loop, if its length is fixed, and use their products of 16-bit pairs.
template <int Length, class T>
TWITE_INLINE int64_t dot_in_pieces(const int16_t* factors, const T* row, int64_t depth) {
  static_assert(int64_t{Length} * kLargestDotFactor * 32768 <= INT32_MAX);
  int64_t total = 0;
  for (; depth >= Length; depth -= Length, factors += Length, row += Length) {
    int32_t sum = 0;
    for (int k = 0; k < Length; ++k) sum += factors[k] * static_cast<int16_t>(row[k]);
    total += sum;
  }
  if constexpr (Length > 1) {
    if (depth > 0) total += dot_in_pieces<Length / 4>(factors, row, depth);
  }
  return total;
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, class T>
void add_dot_products(int64_t* sums, const int16_t* factors, int64_t weight, const T* rows,
                      int64_t count, int64_t depth) {
  for (int64_t n = 0; n < count; ++n, rows += depth)
    sums[n] += weight * dot_in_pieces<64>(factors, rows, depth);
}

template void add_dot_products<kIsa>(int64_t*, const int16_t*, int64_t, const int8_t*, int64_t,
                                     int64_t);
template void add_dot_products<kIsa>(int64_t*, const int16_t*, int64_t, const uint8_t*, int64_t,
                                     int64_t);
template void add_dot_products<kIsa>(int64_t*, const int16_t*, int64_t, const int16_t*, int64_t,
                                     int64_t);

}  // namespace twite::internal::cpu
