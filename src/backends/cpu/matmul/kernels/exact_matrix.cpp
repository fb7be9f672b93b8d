#include "backends/cpu/matmul/kernels/exact_matrix.h"

#include "backends/cpu/simd/shorts.h"
#include "backends/cpu/simd/tiles.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

using HalfDoubles [[gnu::vector_size(sizeof(Floats))]] = double;

// The products are exact, so it makes no difference whether they are fused.
TWITE_INLINE HalfDoubles add_product(HalfDoubles sums, double left, HalfDoubles right) {
#if defined(__AVX512F__)
  return _mm512_fmadd_pd(_mm512_set1_pd(left), right, sums);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(_mm256_set1_pd(left), right, sums);
#elif defined(__aarch64__)
  return vfmaq_n_f64(sums, right, left);
#else
  return sums + left * right;
#endif
}

TWITE_INLINE Ints round_sums(const HalfDoubles (&sums)[2], const ExactProduct& job) {
  using HalfFloats [[gnu::vector_size(sizeof(Floats) / 2)]] = float;
  const HalfDoubles lowest = double{job.encoding.lowest} - HalfDoubles{};
  const HalfDoubles highest = double{job.encoding.highest} - HalfDoubles{};
  const auto round = [&](HalfDoubles half) TWITE_INLINE_LAMBDA {
    const HalfDoubles steps = lesser(greater(half * job.factor, lowest), highest);
    return __builtin_convertvector(steps + double{job.encoding.rounder}, HalfFloats);
  };
  return [&]<int... Lane>(std::integer_sequence<int, Lane...> /*all*/) TWITE_INLINE_LAMBDA {
    return bit_cast<Ints>(__builtin_shufflevector(round(sums[0]), round(sums[1]), Lane...));
  }(std::make_integer_sequence<int, kLanes>());
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void widen_to_doubles(double* to, const int16_t* from, int64_t step, int64_t count,
                      int32_t zero_point) {
  int64_t i = 0;
  for (; step == 1 && i + kLanes <= count; i += kLanes) {
    const Doubles values =
        __builtin_convertvector(load_up_to(from + i, kLanes) - zero_point, Doubles);
    __builtin_memcpy(to + i, &values, sizeof values);
  }
  TWITE_KEEP_ROLLED for (; i < count; ++i) to[i] = from[i * step] - zero_point;
}

template <Isa I>
void multiply_exactly(int16_t* output, int64_t rows, const ExactProduct& given) {
  constexpr int kRows = kTraits.registers / 4;
  const ExactProduct job = given;  // Stores cannot change a copy.
  for (int64_t first = 0; first < job.columns; first += kLanes) {
    for (int64_t row = 0; row < rows; row += kRows) {
      HalfDoubles tile[kRows][2];
      for_tile<kRows, 2>(TWITE_TILE_STAGE { tile[m][n] = HalfDoubles{}; });
      const double* right = job.right + first;
      const double* left = job.left + row * job.depth;
      for (const double* const end = left + job.depth; left != end;
           ++left, right += job.right_stride) {
        for_tile<kRows, 2>(TWITE_TILE_STAGE {
          tile[m][n] = add_product(tile[m][n], left[m * job.depth],
                                   read<HalfDoubles>(right + n * kLanes / 2));
        });
      }
      Ints results[kRows];
      TWITE_UNROLL for (int m = 0; m < kRows; ++m) results[m] = round_sums(tile[m], job);
      const int64_t count = lesser<int64_t>(rows - row, kRows);
      TWITE_KEEP_ROLLED for (int64_t m = 0; m < count; ++m)
          store_up_to(output + (row + m) * job.columns + first, results[m], job.columns - first);
    }
  }
}

template void widen_to_doubles<kIsa>(double*, const int16_t*, int64_t, int64_t, int32_t);
template void multiply_exactly<kIsa>(int16_t*, int64_t, const ExactProduct&);

}  // namespace twite::internal::cpu
