#include "backends/cpu/reduce/kernels/pool.h"

#include <type_traits>

#include "backends/cpu/simd/coding.h"
#include "backends/cpu/simd/shorts.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

struct Span {
  int64_t first;
  int64_t count;
};

TWITE_INLINE Span window_of(const Axis& axis, int64_t position) {
  const int64_t start = position * axis.stride - axis.padding;
  const int64_t first = greater<int64_t>(start, 0);
  return {first, lesser(start + axis.taps, axis.input) - first};
}

// Maxima keep their type, and sums are floats, which hold those of a window of bytes exactly.
template <class T, Pool P>
struct Pooler {
  using Lane = std::conditional_t<P == Pool::kMaximum, T, float>;
  using Vector [[gnu::vector_size(sizeof(Floats))]] = Lane;
  static constexpr int kCount = sizeof(Vector) / sizeof(Lane);
  static constexpr int kWays = 4;  // Chains, which hide one another's latency.

  TWITE_INLINE static bool fills_ways(int64_t channels) { return channels % (kWays * kCount) == 0; }

  template <bool IsInput, class Element>
  TWITE_INLINE static Vector fetch(const Element* from) {
    if constexpr (P == Pool::kMaximum || !IsInput) {
      return read<Vector>(from);
    } else {
      const Floats values = to_floats(load_up_to(from, kLanes));
      return P == Pool::kRootMeanSquare ? values * values : values;
    }
  }

  TWITE_INLINE static Vector join(Vector a, Vector b) {
    if constexpr (P != Pool::kMaximum) return a + b;
    if constexpr (P == Pool::kMaximum && sizeof(T) == 4) return maximum(a, b);
    if constexpr (P == Pool::kMaximum && sizeof(T) < 4) return a > b ? a : b;
  }

  // `count` vectors, `stride` apart, become one. It does so `Ways` times, in order.
  template <int Ways, bool IsInput, class Element>
  TWITE_INLINE static void join_chains(Lane* to, int64_t to_step, const Element* from,
                                       int64_t from_step, int64_t count, int64_t stride) {
    Vector totals[Ways];
    TWITE_UNROLL for (int n = 0; n < Ways; ++n) totals[n] = fetch<IsInput>(from + n * from_step);
    for (int64_t i = 1; i < count; ++i) {
      from += stride;
      TWITE_UNROLL for (int n = 0; n < Ways; ++n) {
        totals[n] = join(totals[n], fetch<IsInput>(from + n * from_step));
      }
    }
    TWITE_UNROLL for (int n = 0; n < Ways; ++n) write(to + n * to_step, totals[n]);
  }

  template <bool IsInput, class Element>
  [[gnu::noinline]] static void join_many(Lane* to, int64_t to_step, const Element* from,
                                          int64_t from_step, int64_t ways, int64_t count,
                                          int64_t stride) {
    int64_t n = 0;
    for (; count <= kLongestChain && n + kWays <= ways; n += kWays)
      join_chains<kWays, IsInput>(to + n * to_step, to_step, from + n * from_step, from_step, count,
                                  stride);
    for (; n < ways; ++n) {
      Vector total = {};
      for (int64_t done = 0; done < count; done += kLongestChain) {
        Lane part[kCount];
        join_chains<1, IsInput>(part, 0, from + n * from_step + done * stride, 0,
                                lesser(count - done, kLongestChain), stride);
        total = done == 0 ? read<Vector>(part) : join(total, read<Vector>(part));
      }
      write(to + n * to_step, total);
    }
  }

  TWITE_INLINE static void join_rows(Lane* to, const T* top, int64_t rows, int64_t length) {
    if (length >= kCount) {
      // The last vector is moved back, so that nothing past the row is read.
      const int64_t last = length - kCount;
      join_many<true>(to, kCount, top, kCount, divide_up(last, kCount), rows, length);
      return join_many<true>(to + last, 0, top + last, 0, 1, rows, length);
    }
    Vector total = {};
    Vector chain = {};
    for (int64_t row = 0; row < rows; ++row) {
      T held[kCount] = {};
      copy_fewer_than<kCount>(held, top + row * length, static_cast<int>(length));
      chain = row % kLongestChain == 0 ? fetch<true>(held) : join(chain, fetch<true>(held));
      if ((row + 1) % kLongestChain == 0 || row + 1 == rows)
        total = row < kLongestChain ? chain : join(total, chain);
    }
    write(to, total);
  }

  // Pixels go in order and channels backwards, so what a vector writes past its pixel is written
  // over.
  TWITE_INLINE static void join_columns(Lane* to, const Lane* line, const Geometry& shape) {
    const Axis& axis = shape.x;
    const int64_t channels = shape.channels;
    for (int64_t x = 0; x < axis.output;) {
      const Span columns = window_of(axis, x);
      const int64_t pixels = columns.count == axis.taps
                                 ? (axis.input - axis.taps - columns.first) / axis.stride + 1
                                 : 1;
      const Lane* const from = line + columns.first * channels;
      if (axis.stride == 1 || pixels == 1) {
        join_many<false>(to + x * channels, kCount, from, kCount,
                         divide_up(pixels * channels, kCount), columns.count, channels);
      }
      for (int64_t at = (channels - 1) / kCount * kCount; axis.stride > 1 && pixels > 1 && at >= 0;
           at -= kCount) {
        join_many<false>(to + x * channels + at, channels, from + at, axis.stride * channels,
                         pixels, columns.count, channels);
      }
      x += pixels;
    }
  }

  // `count` elements, from the totals of windows that hold `taps`.
  TWITE_INLINE static void finish(T* output, Vector values, Floats taps, int64_t count,
                                  const Encoding& encoding) {
    using Stored = std::conditional_t<sizeof(T) == 1, uint8_t, T>;
    if constexpr (P != Pool::kMaximum) {
      // The extra quarter sends the ties of integers away from zero, as TFLite does.
      if constexpr (sizeof(T) < 4) values += with_sign_of(splat(0.25F), values);
      values /= taps;
      if constexpr (P == Pool::kRootMeanSquare) values = square_root(values);
    }
    if constexpr (sizeof(T) == 4) {
      store_up_to(output, clamp(values, splat(encoding.lowest), splat(encoding.highest)), count);
    } else if constexpr (P != Pool::kMaximum) {
      store_up_to(reinterpret_cast<Stored*>(output),
                  bit_cast<Ints>(round_and_clamp(values, encoding)), count);
    } else {
      const Vector lowest = Vector{} + static_cast<T>(encoding.lowest);
      const Vector highest = Vector{} + static_cast<T>(encoding.highest);
      values = values > lowest ? values : lowest;
      T held[kCount];
      write(count < kCount ? held : output, values < highest ? values : highest);
      if (count < kCount) copy_fewer_than<kCount>(output, held, count);
    }
  }

  // Windows that hardly overlap gain nothing from two passes. This takes a vector of channels from
  // each of `Ways` alike pixels at once, or that many vectors from one pixel.
  template <int Ways>
  TWITE_INLINE static void pool_pixels(T* output, const T* corner, int64_t rows, int64_t columns,
                                       bool is_one_pixel, const PoolJob& job) {
    const int64_t channels = job.geometry.channels;
    const int64_t apart = is_one_pixel ? kCount : job.geometry.x.stride * channels;
    const Floats taps = splat(static_cast<float>(rows * columns));
    for (int64_t next = 0; next < channels; next += is_one_pixel ? Ways * kCount : kCount) {
      const int64_t at = lesser(next, channels - kCount);
      Vector totals[Ways];
      TWITE_UNROLL for (int n = 0; n < Ways; ++n) totals[n] = fetch<true>(corner + at + n * apart);
      for (int64_t y = 0; y < rows; ++y) {
        const T* const row = corner + at + y * job.geometry.x.input * channels;
        for (int64_t x = y == 0 ? 1 : 0; x < columns; ++x) {
          TWITE_UNROLL for (int n = 0; n < Ways; ++n) {
            totals[n] = join(totals[n], fetch<true>(row + x * channels + n * apart));
          }
        }
      }
      TWITE_UNROLL for (int n = 0; n < Ways; ++n) {
        finish(output + at + n * (is_one_pixel ? kCount : channels), totals[n], taps, kCount,
               job.encoding);
      }
    }
  }

  TWITE_INLINE static void pool_row(T* output, const T* top, int64_t rows, const PoolJob& job) {
    const Axis& axis = job.geometry.x;
    const int64_t channels = job.geometry.channels;
    for (int64_t x = 0; x < axis.output;) {
      const Span columns = window_of(axis, x);
      const T* const corner = top + columns.first * channels;
      if (fills_ways(channels) || (columns.count == axis.taps && x + kWays <= axis.output &&
                                   window_of(axis, x + kWays - 1).count == axis.taps)) {
        pool_pixels<kWays>(output + x * channels, corner, rows, columns.count, fills_ways(channels),
                           job);
        x += fills_ways(channels) ? 1 : kWays;
      } else {
        pool_pixels<1>(output + x++ * channels, corner, rows, columns.count, true, job);
      }
    }
  }
};

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, class T, Pool P>
void pool(const PoolJob& given, int64_t first, int64_t end) {
  using Steps = Pooler<T, P>;
  const PoolJob job = given;  // Stores cannot change a copy.
  const Geometry& shape = job.geometry;
  const int64_t input_length = shape.x.input * shape.channels;
  const int64_t length = shape.x.output * shape.channels;
  auto* const columns = reinterpret_cast<float*>(job.scratch);  // In each element's window.
  auto* const line = reinterpret_cast<typename Steps::Lane*>(columns + pool_line_room(shape));
  auto* const totals = reinterpret_cast<typename Steps::Lane*>(columns + 2 * pool_line_room(shape));
  // Large windows of floats wait on memory, which comes quickest in order.
  const int64_t most_taps =
      sizeof(T) == 4 && !Steps::fills_ways(shape.channels) ? 25 : kLongestChain;
  const bool is_direct = shape.channels >= Steps::kCount &&
                         shape.x.taps <= 2 * shape.x.stride + 1 &&
                         shape.y.taps * shape.x.taps <= most_taps;
  for (int64_t x = 0; P != Pool::kMaximum && !is_direct && x < shape.x.output; ++x) {
    const Floats count = splat(static_cast<float>(window_of(shape.x, x).count));
    for (int64_t at = 0; at < shape.channels + kLanes; at += kLanes)
      store(columns + x * shape.channels + at, count);
  }
  for (int64_t row = first; row < end; ++row) {
    const Span rows = window_of(shape.y, row % shape.y.output);
    const T* const top = static_cast<const T*>(job.input) +
                         (row / shape.y.output * shape.y.input + rows.first) * input_length;
    T* const output = static_cast<T*>(job.output) + row * length;
    if (is_direct) {
      Steps::pool_row(output, top, rows.count, job);
      continue;
    }
    Steps::join_rows(line, top, rows.count, input_length);
    Steps::join_columns(totals, line, shape);
    for (int64_t at = 0; at < length; at += Steps::kCount) {
      const Floats taps =
          P == Pool::kMaximum ? Floats{} : load(columns + at) * static_cast<float>(rows.count);
      Steps::finish(output + at, read<typename Steps::Vector>(totals + at), taps, length - at,
                    job.encoding);
    }
  }
}

#define TWITE_POOL(T, P) template void pool<kIsa, T, Pool::P>(const PoolJob&, int64_t, int64_t);
#define TWITE_POOLS_OF(T) TWITE_POOL(T, kMaximum) TWITE_POOL(T, kAverage)
TWITE_POOLS_OF(float)
TWITE_POOLS_OF(int8_t)
TWITE_POOLS_OF(uint8_t)
TWITE_POOLS_OF(int16_t)
TWITE_POOL(float, kRootMeanSquare)

}  // namespace twite::internal::cpu
