#include "backends/cpu/reduce/kernels/fold.h"

#include "backends/cpu/reduce/kernels/chains.h"
#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/shorts.h"
#include "backends/cpu/simd/transpose.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

template <class T, int Count>
struct VectorOf {
  using Type [[gnu::vector_size(Count * sizeof(T))]] = T;
};

// A short chain is folded in lanes, and then joins its total.
template <class T, Fold F>
struct Folder {
  using Total = TotalOf<T, F>;
  static constexpr bool kIsReal = std::is_floating_point_v<T>;
  using Lane = std::conditional_t<F != Fold::kSum || (sizeof(T) == 4 && !kIsReal), Total,
                                  std::conditional_t<kIsReal, float, int32_t>>;
  static constexpr int kCount = sizeof(Floats) / sizeof(Lane);
  using Vector = typename VectorOf<Lane, kCount>::Type;

  TWITE_INLINE static Lane identity() {
    if constexpr (F <= Fold::kProduct) return F == Fold::kProduct;
    if constexpr (F > Fold::kProduct && kIsReal)
      return F == Fold::kMaximum ? -kInfinity : kInfinity;
    if constexpr (F > Fold::kProduct && !kIsReal) {
      constexpr auto kLowest = static_cast<T>(std::is_signed_v<T> ? 1U << (8 * sizeof(T) - 1) : 0);
      return F == Fold::kMaximum ? kLowest : static_cast<T>(~kLowest);
    }
  }

  // For vectors, or for single numbers.
  template <class Any, bool MayBeNan = kIsReal>
  TWITE_INLINE static Any join(Any a, Any b) {
    if constexpr (F == Fold::kSum) return a + b;
    if constexpr (F == Fold::kProduct) return a * b;
    if constexpr (F > Fold::kProduct && MayBeNan && std::is_same_v<Any, Floats>) {
      return F == Fold::kMaximum ? maximum(a, b) : minimum(a, b);
    } else if constexpr (F > Fold::kProduct) {
      const Any extreme = (F == Fold::kMaximum ? b > a : b < a) ? b : a;
      return MayBeNan ? (b != b ? b : extreme) : extreme;  // NOLINT(misc-redundant-expression)
    }
  }

  TWITE_INLINE static Vector fetch(const T* from) {
    if constexpr (F == Fold::kSum && sizeof(T) < 4) {
      return load_up_to(from, kLanes);
#if defined(__AVX2__) && !defined(__AVX512F__)
    } else if constexpr (sizeof(T) == 4 && sizeof(Lane) == 8 && !kIsReal) {
      return bit_cast<Vector>(_mm256_cvtepi32_epi64(read<__m128i>(from)));
    } else if constexpr (sizeof(Lane) == 8) {
      return _mm256_cvtps_pd(read<__m128>(from));
#endif
    } else {
      return __builtin_convertvector(read<typename VectorOf<T, kCount>::Type>(from), Vector);
    }
  }

  TWITE_INLINE static Vector chain(Vector so_far, const T* from, int64_t count, int64_t stride) {
    return fold_in_chains(so_far, from, count, stride, fetch, join<Vector>);
  }

  // The same for four neighbouring vectors of columns, which read whole cache lines.
  TWITE_INLINE static void chain_four(Lane* to, const T* from, int64_t count, int64_t stride) {
    Vector parts[4];
    TWITE_UNROLL for (Vector& part : parts) part = Vector{} + identity();
    for (; count > 0; --count, from += stride) {
      TWITE_UNROLL for (int n = 0; n < 4; ++n) parts[n] = join(parts[n], fetch(from + n * kCount));
    }
    TWITE_UNROLL for (int n = 0; n < 4; ++n) write(to + n * kCount, parts[n]);
  }

  // Each of kLanes vectors gives one result.
  TWITE_INLINE static void across_each(Lane* results, const Vector* vectors) {
    if constexpr (sizeof(Lane) == 8) {
      const auto fold_two =
          [&]<int... Index>(const Vector* two, std::integer_sequence<int, Index...>)
              TWITE_INLINE_LAMBDA {
                return join(__builtin_shufflevector(two[0], two[1], (2 * Index)...),
                            __builtin_shufflevector(two[0], two[1], (2 * Index + 1)...));
              };
      Vector level[kLanes];
      TWITE_UNROLL for (int count = kLanes / 2; count > 1; count /= 2, vectors = level) {
        TWITE_UNROLL for (int i = 0; i < count; ++i) level[i] =
            fold_two(vectors + 2 * i, std::make_integer_sequence<int, kCount>());
      }
      TWITE_UNROLL for (int i = 0; i < 2; ++i) write(results + i * kCount, level[i]);
    } else {
      // Narrower lanes travel in groups of 32 bits, which are folded last.
      Vector groups = fold_each(vectors, join<Vector>);
      if constexpr (sizeof(Lane) < 4) {
        TWITE_UNROLL for (unsigned bits = 16; bits >= 8 * sizeof(Lane); bits /= 2) groups =
            join(groups, bit_cast<Vector>(bit_cast<Unsigneds>(groups) >> bits));
        write(results, __builtin_convertvector(bit_cast<Unsigneds>(groups),
                                               typename VectorOf<Lane, kLanes>::Type));
      } else {
        write(results, groups);
      }
    }
  }

  [[gnu::noinline]] static void merge(Total* totals, const Lane* lanes, int64_t count) {
    using Totals = typename VectorOf<Total, sizeof(Floats) / sizeof(Total)>::Type;
    using Part = typename VectorOf<Lane, sizeof(Floats) / sizeof(Total)>::Type;
    constexpr int kStep = sizeof(Totals) / sizeof(Total);
    int64_t i = 0;
    for (; i + kStep <= count; i += kStep) {
      write(totals + i,
            join(read<Totals>(totals + i), __builtin_convertvector(read<Part>(lanes + i), Totals)));
    }
    TWITE_KEEP_ROLLED for (; i < count; ++i) totals[i] = join<Total>(totals[i], lanes[i]);
  }

  // Lanes past the last column are never kept, so they may read on into what follows.
  [[gnu::noinline]] static void columns(Total* totals, const T* input, int64_t rows, int64_t length,
                                        int64_t stride, const T* end) {
    constexpr int64_t kBlockRows = 64;
    constexpr int64_t kBlockColumns = 256;
    const auto reads_past_end = [&] {
      return end - (input + (rows - 1) * stride) < round_up(length, kCount);
    };
    for (; rows > 0 && reads_past_end(); --rows) {
      const T* const row = input + (rows - 1) * stride;
      TWITE_KEEP_ROLLED for (int64_t i = 0; i < length; ++i) totals[i] =
          join<Total>(totals[i], row[i]);
    }
    for (int64_t row = 0; row < rows; row += kBlockRows) {
      for (int64_t first = 0; first < length; first += kBlockColumns) {
        const int64_t count = lesser(length - first, kBlockColumns);
        Lane lanes[kBlockColumns];
        const T* const block = input + row * stride + first;
        const int64_t height = lesser(rows - row, kBlockRows);
        int64_t at = 0;
        for (; at + 4 * kCount <= count; at += 4 * kCount)
          chain_four(lanes + at, block + at, height, stride);
        for (; at < count; at += kCount)
          write(lanes + at, chain(Vector{} + identity(), block + at, height, stride));
        merge(totals + first, lanes, count);
      }
    }
  }
};

template <class T>
using Running = std::conditional_t<std::is_floating_point_v<T>, double, uint32_t>;

template <class T, int Count>
TWITE_INLINE void scan_planes(const ScanJob& job) {
  using Part = std::conditional_t<Count == 1, T, typename VectorOf<T, Count>::Type>;
  using Sums =
      std::conditional_t<Count == 1, Running<T>, typename VectorOf<Running<T>, Count>::Type>;
  if constexpr (Count > 1) {
    if (job.length < Count) return scan_planes<T, Count / 2>(job);
  }
  const auto convert = []<class To>(const auto& from, To& to) TWITE_INLINE_LAMBDA {
    if constexpr (Count == 1) to = static_cast<To>(from);
    if constexpr (Count > 1) to = __builtin_convertvector(from, To);
  };
  for (int64_t plane = 0; plane < job.planes; ++plane) {
    for (int64_t next = 0; next < job.length; next += Count) {
      int64_t at = plane * job.rows * job.length + lesser(next, job.length - Count);
      T* const output = static_cast<T*>(job.output);
      const int64_t delay = job.is_exclusive ? job.stride : 0;
      Sums sums = {};
      if (job.is_exclusive) write(output + at, Part{});
      for (int64_t row = job.is_exclusive; row < job.rows; ++row, at += job.stride) {
        Sums terms;
        Part result;
        convert(read<Part>(static_cast<const T*>(job.input) + at), terms);
        convert(sums += terms, result);
        write(output + (at + delay), result);
      }
    }
  }
}

// Along the last axis, each sum waits on the one before. So several planes go side by side, and the
// job is left with the rest.
template <class T>
TWITE_INLINE void scan_rows(ScanJob& job) {
  constexpr int kTogether = 4;
  using Column = typename VectorOf<T, kTogether>::Type;
  const int64_t delay = job.is_exclusive ? job.stride : 0;
  for (; job.planes >= kTogether; job.planes -= kTogether) {
    const T* const input = static_cast<const T*>(job.input);
    T* const output = static_cast<T*>(job.output);
    typename VectorOf<Running<T>, kTogether>::Type sums = {};
    const auto add = [&](Column terms) TWITE_INLINE_LAMBDA {
      sums += __builtin_convertvector(terms, decltype(sums));
      return __builtin_convertvector(sums, Column);
    };
    for (int i = 0; job.is_exclusive && i < kTogether; ++i) output[i * job.rows] = 0;
    int64_t left = job.rows - job.is_exclusive;
    int64_t at = 0;
    // On x86, moving single lanes costs more than turning a square twice.
    for (; kIsOnX86 && job.stride == 1 && left >= kTogether; left -= kTogether, at += kTogether) {
      Column square[kTogether];
      TWITE_UNROLL for (int i = 0; i < kTogether; ++i) {
        square[i] = read<Column>(input + i * job.rows + at);
      }
      transpose_square(square);
      TWITE_UNROLL for (Column& column : square) column = add(column);
      transpose_square(square);
      TWITE_UNROLL for (int i = 0; i < kTogether; ++i) {
        write(output + i * job.rows + at + delay, square[i]);
      }
    }
    for (; left > 0; --left, at += job.stride) {
      const T* const from = input + at;
      const Column results =
          add(Column{from[0], from[job.rows], from[2 * job.rows], from[3 * job.rows]});
      TWITE_UNROLL for (int i = 0; i < kTogether; ++i) output[i * job.rows + at + delay] =
          results[i];
    }
    job.input = input + kTogether * job.rows;
    job.output = output + kTogether * job.rows;
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, class T, Fold F>
void fold_columns(const FoldJob& job) {
  using Steps = Folder<T, F>;
  using Total = typename Steps::Total;
  constexpr int kCount = Steps::kCount;
  auto* const totals = static_cast<Total*>(job.totals);
  const auto* input = static_cast<const T*>(job.input);
  const auto* const end = static_cast<const T*>(job.end);
  int64_t rows = job.rows;
  // Short rows would leave lanes idle, so several are taken as one.
  if (2 * job.length <= kCount && job.stride == job.length && rows >= 4 * kCount) {
    const int64_t together = kCount / job.length;
    Total wide[kCount];
    for (Total& total : wide) total = Steps::identity();
    Steps::columns(wide, input, rows / together, together * job.length, together * job.length, end);
    for (int64_t first = 0; first < together * job.length; first += job.length) {
      for (int64_t i = 0; i < job.length; ++i) totals[i] = Steps::join(totals[i], wide[first + i]);
    }
    input += rows / together * together * job.length;
    rows %= together;
  }
  Steps::columns(totals, input, rows, job.length, job.stride, end);
}

template <Isa I, class T, Fold F>
void fold_rows(const FoldJob& job) {
  using Steps = Folder<T, F>;
  using Total = typename Steps::Total;
  using Lane = typename Steps::Lane;
  using Vector = typename Steps::Vector;
  constexpr int kCount = Steps::kCount;
  constexpr int64_t kShortest = 4;
  auto* const totals = static_cast<Total*>(job.totals);
  const auto* const input = static_cast<const T*>(job.input);
  const int64_t length = job.length;
  int64_t rows = job.rows;
  // A row shorter than a vector reads on into what follows.
  for (; rows > 0 && (length < kShortest ||
                      static_cast<const T*>(job.end) - (input + (rows - 1) * length) < kCount);
       --rows) {
    Total total = totals[rows - 1];
    TWITE_KEEP_ROLLED for (int64_t i = (rows - 1) * length; i < rows * length; ++i) total =
        Steps::template join<Total>(total, input[i]);
    totals[rows - 1] = total;
  }
  // A longer one's last vector is moved back to end with it.
  const int64_t last = greater<int64_t>(length - kCount, 0);
  const int64_t vectors = (length - 1) / kCount;
  Vector numbers = {};
  for (int lane = 0; lane < kCount; ++lane) numbers[lane] = lane;
  const auto is_new = numbers >= static_cast<Lane>(vectors * kCount - last) &&
                      numbers < static_cast<Lane>(length - last);
  const Vector none = Vector{} + Steps::identity();
  for (int64_t first = 0; first < rows; first += kLanes) {
    const int64_t count = lesser<int64_t>(rows - first, kLanes);
    for (int64_t done = 0; done <= vectors; done += kLongestChain) {
      const int64_t chained = lesser(vectors - done, kLongestChain);
      const T* row = input + first * length;
      Vector parts[kLanes];
      TWITE_KEEP_ROLLED for (int64_t i = 0; i < count; ++i, row += length) {
        const Vector part = done > 0 ? none : is_new ? Steps::fetch(row + last) : none;
        parts[i] = Steps::chain(part, row + done * kCount, chained, kCount);
      }
      TWITE_KEEP_ROLLED for (int64_t i = count; i < kLanes; ++i) parts[i] = none;
      Lane results[kLanes];
      Steps::across_each(results, parts);
      Steps::merge(totals + first, results, count);
    }
  }
}

template <Isa I, class T, Fold F>
void fold_total_rows(const FoldJob& job) {
  auto* total = static_cast<TotalOf<T, F>*>(job.totals);
  const auto* part = static_cast<const TotalOf<T, F>*>(job.input);
  for (int64_t row = 0; row < job.rows; ++row, ++total) {
    for (int64_t i = 0; i < job.length; ++i) *total = Folder<T, F>::join(*total, *part++);
  }
}

template <Isa I, class T>
void scan_columns(const ScanJob& job) {
  ScanJob copy = job;  // Stores cannot change it.
  if (copy.length == 1) scan_rows<T>(copy);
  scan_planes<T, sizeof(Floats) / sizeof(Running<T>)>(copy);
}

#define TWITE_FOLD(T, F)                                        \
  template void fold_columns<kIsa, T, Fold::F>(const FoldJob&); \
  template void fold_rows<kIsa, T, Fold::F>(const FoldJob&);
#define TWITE_FOLD_INTO_TOTALS(T, F) \
  TWITE_FOLD(T, F) template void fold_total_rows<kIsa, T, Fold::F>(const FoldJob&);
#define TWITE_FOLDS_OF(T) \
  TWITE_FOLD_INTO_TOTALS(T, kSum) TWITE_FOLD(T, kMaximum) TWITE_FOLD(T, kMinimum)
TWITE_FOLDS_OF(float)
TWITE_FOLDS_OF(int8_t)
TWITE_FOLDS_OF(uint8_t)
TWITE_FOLDS_OF(int16_t)
TWITE_FOLDS_OF(int32_t)
TWITE_FOLD_INTO_TOTALS(uint32_t, kSum)
TWITE_FOLD_INTO_TOTALS(float, kProduct)
TWITE_FOLD_INTO_TOTALS(int32_t, kProduct)
template void scan_columns<kIsa, float>(const ScanJob&);
template void scan_columns<kIsa, uint32_t>(const ScanJob&);

}  // namespace twite::internal::cpu
