#include "backends/cpu/reduce/kernels/reduce.h"

#include <type_traits>

#include "backends/cpu/reduce/kernels/chains.h"
#include "backends/cpu/simd/coding.h"
#include "backends/cpu/simd/functions.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

#if defined(__AVX512F__)
TWITE_INLINE Ints sum_eights(Unsigneds bytes) {
  return bit_cast<Ints>(_mm512_sad_epu8(bit_cast<__m512i>(bytes), __m512i{}));
}
#elif defined(__AVX2__)
TWITE_INLINE Ints sum_eights(Unsigneds bytes) {
  return bit_cast<Ints>(_mm256_sad_epu8(bit_cast<__m256i>(bytes), __m256i{}));
}
#endif

template <class T, Reduction R>
struct Reducer {
  static constexpr bool kIsFloat = sizeof(T) == 4;
  using Vector = std::conditional_t<kIsFloat, Floats, Ints>;
  using Output = std::conditional_t<kIsFloat, float, uint8_t>;
  static constexpr bool kDrifts = kIsFloat && R == Reduction::kSum;

  TWITE_INLINE static Vector identity() {
    if constexpr (R == Reduction::kSum) return Vector{};
    if constexpr (R != Reduction::kSum) return splat(R == Reduction::kMax ? -kInfinity : kInfinity);
  }

  TWITE_INLINE static Vector combine(Vector so_far, Vector values) {
    if constexpr (R == Reduction::kSum) {
      return so_far + values;
    } else {
      return R == Reduction::kMax ? maximum(so_far, values) : minimum(so_far, values);
    }
  }

  // Gathers the results of any number of short chains.
  class Total {
   public:
    TWITE_INLINE void clear() {
      if constexpr (kDrifts) so_far_ = Doubles{};
      if constexpr (!kDrifts) so_far_ = identity();
    }

    TWITE_INLINE void take(Vector part) {
      if constexpr (kDrifts) {
        add_to(so_far_, part);
      } else {
        so_far_ = combine(so_far_, part);
      }
    }

    TWITE_INLINE Vector result() const {
      if constexpr (kDrifts) return to_floats(so_far_);
      if constexpr (!kDrifts) return so_far_;
    }

   private:
    std::conditional_t<kDrifts, Doubles, Vector> so_far_;
  };

  TWITE_INLINE static Vector finish(Vector result, const Outcome& outcome) {
    if constexpr (kIsFloat) {
      return result * outcome.encoding.scale;
    } else {
      return encode(to_floats(wrapping_add(result, splat(outcome.offset))), outcome.encoding);
    }
  }

  TWITE_INLINE static Vector over(const T* input, int64_t count, int64_t stride) {
    const auto fetch = [](const T* from) TWITE_INLINE_LAMBDA { return load(from); };
    return fold_in_chains(identity(), input, count, stride, fetch, combine);
  }

  // The same for neighbouring vectors of columns, which are the chains.
  template <int Width>
  TWITE_INLINE static void over_each(Vector (&parts)[Width], const T* input, int64_t count,
                                     int64_t stride) {
    TWITE_UNROLL for (Vector& part : parts) part = identity();
    for (; count > 0; --count, input += stride) {
      TWITE_UNROLL for (int n = 0; n < Width; ++n) parts[n] =
          combine(parts[n], load(input + n * kLanes));
    }
  }

  TWITE_INLINE static Vector over_row(const T* input, int64_t vectors) {
#if defined(__AVX2__)
    // One instruction sums eight unsigned bytes. A signed one is first raised by 128.
    if constexpr (!kIsFloat) {
      constexpr uint32_t kFlips = std::is_signed_v<T> ? 0x80808080 : 0;
      const int64_t packed = vectors / 4;
      Ints sums = over(input + packed * sizeof(Ints), vectors % 4, kLanes);
      if (std::is_signed_v<T>) sums -= static_cast<int32_t>(packed * 4 * 128);
      TWITE_UNROLL_TWICE for (int64_t i = 0; i < packed; ++i) sums +=
          sum_eights(read<Unsigneds>(input + i * sizeof(Ints)) ^ kFlips);
      return sums;
    }
#endif
    if (!kDrifts || vectors <= kLongestChain) return over(input, vectors, kLanes);
    Total total;
    total.clear();
    for (int64_t first = 0; first < vectors; first += kLongestChain) {
      total.take(over(input + first * kLanes, lesser(vectors - first, kLongestChain), kLanes));
    }
    return total.result();
  }
};

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, class T, Reduction R>
void reduce_columns(void* output, const void* input, int64_t length, int64_t stride, int64_t width,
                    const Outcome& outcome) {
  using Reduce = Reducer<T, R>;
  // A block of rows is swept once for each vector of columns, so it must stay in L1.
  constexpr int64_t kBlockRows = 32;
  constexpr int64_t kBlockVectors = 16;
  const int64_t roomy = length - (stride >= kLanes ? 1 : kLanes);  // Rows with a vector after them.
  int64_t first = 0;
  // One block of rows needs no totals.
  if constexpr (Reduce::kIsFloat) {
    for (; length <= kBlockRows && first + 4 * kLanes <= width; first += 4 * kLanes) {
      Floats parts[4];
      Reduce::over_each(parts, static_cast<const T*>(input) + first, length, stride);
      TWITE_UNROLL for (int i = 0; i < 4; ++i) store(
          static_cast<float*>(output) + first + i * kLanes, Reduce::finish(parts[i], outcome));
    }
  }
  for (; first < width; first += kBlockVectors * kLanes) {
    const int64_t columns = lesser(width - first, kBlockVectors * kLanes);
    typename Reduce::Total totals[kBlockVectors];
    TWITE_KEEP_ROLLED for (int64_t n = 0; n * kLanes < columns; ++n) totals[n].clear();
    for (int64_t row = 0; row < length; row += kBlockRows) {
      const T* block = static_cast<const T*>(input) + row * stride + first;
      const int64_t rows = lesser(length - row, kBlockRows);
      const int64_t vectors = columns / kLanes;
      int64_t n = 0;
      // Floats soon outgrow L2, and then must be read in their order.
      if constexpr (Reduce::kIsFloat) {
        const auto take_all = [&]<int Width>() TWITE_INLINE_LAMBDA {
          for (; n + Width <= vectors; n += Width) {
            Floats parts[Width];
            Reduce::over_each(parts, block + n * kLanes, rows, stride);
            TWITE_UNROLL for (int i = 0; i < Width; ++i) totals[n + i].take(parts[i]);
          }
        };
        take_all.template operator()<4>();
        if constexpr (kLanes == 16) take_all.template operator()<2>();
      }
      for (; n * kLanes < columns; ++n) {
        // Lanes past the last column are never stored, so they may read on into later rows.
        const int64_t whole = n < vectors ? rows : lesser(greater<int64_t>(roomy - row, 0), rows);
        auto part = Reduce::over(block + n * kLanes, whole, stride);
        TWITE_KEEP_ROLLED for (int64_t i = whole; i < rows; ++i) {
          part = Reduce::combine(part, load_first(block + n * kLanes + i * stride,
                                                  static_cast<int>(columns % kLanes)));
        }
        totals[n].take(part);
      }
    }
    for (int64_t at = 0; at < columns; at += kLanes) {
      store_up_to(static_cast<typename Reduce::Output*>(output) + first + at,
                  Reduce::finish(totals[at / kLanes].result(), outcome), columns - at);
    }
  }
}

template <Isa I, class T, Reduction R>
void reduce_rows(void* output, const void* input, int64_t count, int64_t length,
                 const Outcome& outcome) {
  using Reduce = Reducer<T, R>;
  using Vector = typename Reduce::Vector;
  const int64_t vectors = length / kLanes;
  const auto* row = static_cast<const T*>(input);
  const Ints is_new = lane_numbers() >= static_cast<int32_t>(kLanes - length % kLanes);
  for (int64_t first = 0; first < count; first += kLanes) {
    const int64_t lanes = lesser<int64_t>(count - first, kLanes);
    Vector results = Reduce::identity();
    // AVX-512 loads part of a vector as quickly as a whole one.
    const bool loads_parts = kLanes == 16 && length >= 6;
    if (vectors > 0 || loads_parts) {
      Vector parts[kLanes];
      TWITE_KEEP_ROLLED for (int64_t lane = 0; lane < kLanes; ++lane) {
        parts[lane] = results;
        if (lane >= lanes) continue;
        const T* const own = row + lane * length;
        if (loads_parts && vectors == 0) {
          parts[lane] = lane_numbers() < static_cast<int32_t>(length)
                            ? load_first(own, static_cast<int>(length))
                            : results;
          continue;
        }
        // The last vector is moved back to end with the row.
        const Vector rest = is_new != 0 ? load(own + length - kLanes) : results;
        parts[lane] = Reduce::combine(Reduce::over_row(own, vectors), rest);
      }
      results = fold_each(parts, Reduce::combine);
    }
    // Other short rows are gathered across.
    for (int64_t k = 0; vectors == 0 && !loads_parts && k < length; ++k) {
      Vector values = {};
      TWITE_UNROLL for (int lane = 0; lane < kLanes; ++lane) {
        values[lane] = row[lesser<int64_t>(lane, lanes - 1) * length + k];
      }
      results = Reduce::combine(results, values);
    }
    store_up_to(static_cast<typename Reduce::Output*>(output) + first,
                Reduce::finish(results, outcome), lanes);
    row += lanes * length;
  }
}

#define TWITE_INSTANTIATE_REDUCE(T, R)                                                      \
  template void reduce_columns<kIsa, T, Reduction::R>(void*, const void*, int64_t, int64_t, \
                                                      int64_t, const Outcome&);             \
  template void reduce_rows<kIsa, T, Reduction::R>(void*, const void*, int64_t, int64_t,    \
                                                   const Outcome&);

TWITE_INSTANTIATE_REDUCE(float, kSum)
TWITE_INSTANTIATE_REDUCE(int8_t, kSum)
TWITE_INSTANTIATE_REDUCE(uint8_t, kSum)
TWITE_INSTANTIATE_REDUCE(float, kMax)
TWITE_INSTANTIATE_REDUCE(float, kMin)

}  // namespace twite::internal::cpu
