#include "backends/cpu/reduce/kernels/search.h"

#include <type_traits>

#include "backends/cpu/conv/kernels/taps.h"
#include "backends/cpu/simd/functions.h"
#include "backends/cpu/simd/shorts.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

TWITE_INLINE Ints larger(Ints a, Ints b) { return a > b ? a : b; }
TWITE_INLINE Ints smaller(Ints a, Ints b) { return a < b ? a : b; }

// Lanes past the end of a line hold whatever follows it.
template <class T>
TWITE_INLINE Ints load_keys(const SearchJob& job, int64_t first) {
  if constexpr (sizeof(T) < 4) {
    return load_up_to(static_cast<const T*>(job.values) + first, job.readable - first) ^ job.flip;
  } else {
    const Floats stored =
        load_up_to(static_cast<const float*>(job.values) + first, job.readable - first);
    const Ints bits = bit_cast<Ints>(stored) ^ job.flip;
    if constexpr (std::is_integral_v<T>) return bits;
    const Ints size = bits & ~kSignBit;
    return size > bit_cast<int32_t>(kInfinity) ? splat(INT32_MIN) : bits < 0 ? -size : size;
  }
}

// What follows them may be another thread's.
TWITE_INLINE void write_lanes(int32_t* to, Ints lanes, int64_t count) {
  if (count == kLanes) return write(to, lanes);
  __builtin_memcpy(to, &lanes, count * sizeof(int32_t));
}

struct Best {
  TWITE_INLINE void take(Ints other_keys, Ints other_places) {
    places = other_keys > keys ? other_places : places;
    keys = larger(keys, other_keys);
  }

  Ints keys;
  Ints places;
};

constexpr int kShortLines = 8 * kLanes;

// With the lengths fixed, the compiler gives each row a lane.
template <int Length>
[[gnu::noinline]] void search_keys(int32_t* __restrict largest, int32_t* __restrict places,
                                   const int32_t* __restrict keys, int32_t length) {
  if constexpr (Length < 4) {
    if (length > Length) return search_keys<Length + 1>(largest, places, keys, length);
  }
  for (int line = 0; line < kShortLines; ++line) {
    int32_t best = keys[line * Length];
    int32_t place = 0;
    TWITE_UNROLL for (int32_t i = 1; i < Length; ++i) {
      place = keys[line * Length + i] > best ? i : place;
      best = greater(best, keys[line * Length + i]);
    }
    largest[line] = best;
    places[line] = place;
  }
}

// A fold across lanes for each would cost more than these rows do.
template <class T>
TWITE_INLINE void search_short_rows(const SearchJob& job) {
  int32_t keys[kShortLines * 4] = {};
  int32_t largest[kShortLines];
  int32_t places[kShortLines];
  for (int64_t first = 0; first < job.lines; first += kShortLines) {
    const int64_t lines = lesser<int64_t>(job.lines - first, kShortLines);
    for (int64_t i = 0; i < lines * job.length; i += kLanes)
      write(keys + i, load_keys<T>(job, first * job.length + i));
    search_keys<1>(largest, places, keys, static_cast<int32_t>(job.length));
    __builtin_memcpy(job.keys + first, largest, lines * sizeof(int32_t));
    if (job.places != nullptr)
      __builtin_memcpy(job.places + first, places, lines * sizeof(int32_t));
  }
}

using Bytes = uint8_t __attribute__((vector_size(4 * kLanes)));

// Keys alone need no lane for each byte. A row's last vector overlaps the one before.
TWITE_INLINE void find_largest_bytes(const SearchJob& job) {
  const auto flip = static_cast<uint8_t>(job.flip);
  const auto top = [](Bytes a, Bytes b) { return a > b ? a : b; };
  for (int64_t line = 0; line < job.lines; ++line) {
    const uint8_t* const row = static_cast<const uint8_t*>(job.values) + line * job.stride;
    Bytes best = read<Bytes>(row + job.length - sizeof(Bytes)) ^ flip;
    for (int64_t i = 0; i + 4 * kLanes < job.length; i += 4 * kLanes) {
      best = top(best, read<Bytes>(row + i) ^ flip);
    }
    best = top(best, bit_cast<Bytes>(bit_cast<Ints>(best) >> 16));
    best = top(best, bit_cast<Bytes>(bit_cast<Ints>(best) >> 8));
    job.keys[line] = fold(bit_cast<Ints>(best) & 255, larger) | (job.flip & ~255);
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, class T>
void search_rows(const SearchJob& given) {
  const SearchJob job = given;  // Stores of keys cannot change a copy.
  if (sizeof(T) == 1 && job.places == nullptr && job.length >= 4 * kLanes)
    return find_largest_bytes(job);
  if (job.length <= 4 && job.stride == job.length) return search_short_rows<T>(job);
  const auto whole = static_cast<int32_t>((job.length - 1) / kLanes * kLanes);
  const Ints is_last = lane_numbers() < static_cast<int32_t>(job.length - whole);
  // A vector of lines is folded at once, which takes a quarter of the shuffles.
  Ints keys[kLanes] = {};
  Ints places[kLanes] = {};
  for (int64_t line = 0; line < job.lines; line += kLanes) {
    const int64_t lines = lesser<int64_t>(job.lines - line, kLanes);
    TWITE_KEEP_ROLLED for (int64_t n = 0; n < lines; ++n) {
      const int64_t first = (line + n) * job.stride;
      Best best = {splat(INT32_MIN), lane_numbers()};
      for (int32_t i = 0; i < whole; i += kLanes) {
        best.take(load_keys<T>(job, first + i), lane_numbers() + i);
      }
      best.take(is_last != 0 ? load_keys<T>(job, first + whole) : splat(INT32_MIN),
                lane_numbers() + whole);
      keys[n] = best.keys;
      places[n] = best.places;
    }
    write_lanes(job.keys + line, fold_each(keys, larger), lines);
    if (job.places == nullptr) continue;
    TWITE_KEEP_ROLLED for (int64_t n = 0; n < lines; ++n) {
      places[n] = keys[n] == job.keys[line + n] ? places[n] : splat(INT32_MAX);
    }
    write_lanes(job.places + line, fold_each(places, smaller), lines);
  }
}

template <Isa I, class T>
void search_columns(const SearchJob& given) {
  const SearchJob job = given;
  for (int64_t line = 0; line < job.lines; line += kLanes) {
    Best best = {load_keys<T>(job, line), Ints{}};
    for (int32_t i = 1; i < job.length; ++i) {
      best.take(load_keys<T>(job, i * job.stride + line), splat(i));
    }
    write(job.keys + line, best.keys);
    if (job.places != nullptr) write(job.places + line, best.places);
  }
}

template <Isa I>
void pool_with_places(const ArgmaxPoolJob& job, int64_t first, int64_t end) {
  const auto [batch, y, x, channels] = job.geometry;
  for (int64_t row = first; row < end; ++row) {
    const TapRange down = taps_inside(y, row % y.output);
    const int64_t top = row / y.output * y.input + down.start;
    for (int64_t column = 0; column < x.output; ++column) {
      const TapRange across = taps_inside(x, column);
      const int64_t at = (row * x.output + column) * channels;
      for (int64_t c = 0; c < channels; c += kLanes) {
        Floats maxima = splat(-kInfinity);
        Ints taps = {};
        for (int64_t i = down.first; i < down.end; ++i) {
          const int64_t pixel = (top + i) * x.input + across.start;
          for (int64_t j = across.first; j < across.end; ++j) {
            const Floats values = load_up_to(job.large + (pixel + j) * channels + c, channels - c);
            taps = values > maxima ? splat(static_cast<int32_t>(i * x.taps + j)) : taps;
            maxima = maximum(maxima, values);
          }
        }
        store_up_to(job.maxima + at + c, maxima, channels - c);
        store_up_to(job.places + at + c, to_floats(taps) + job.nudge, channels - c);
      }
    }
  }
}

template <Isa I>
bool unpool(const ArgmaxPoolJob& job, int64_t first, int64_t end) {
  const auto [batch, y, x, channels] = job.geometry;
  const auto taps = static_cast<float>(y.taps * x.taps);
  Ints fit = splat(-1);
  for (int64_t row = first * y.taps; row < end * y.taps; ++row) {
    const auto first_tap = static_cast<int32_t>(row % y.taps * x.taps);
    int64_t at = row / y.taps * x.output * channels;
    float* pixel = job.large + row * x.input * channels;
    for (int64_t column = 0; column < x.output; ++column, at += channels) {
      for (int32_t tap = first_tap; tap < first_tap + x.taps; ++tap, pixel += channels) {
        const auto least = static_cast<float>(tap);
        for (int64_t c = 0; c < channels; c += kLanes) {
          const Floats places = load_up_to(job.places + at + c, channels - c);
          const Floats values = load_up_to(job.maxima + at + c, channels - c);
          if (tap == 0) fit &= (places >= 0.0F) & (places < taps);
          const Floats reached = select(places >= least, values, Floats{});
          store_up_to(pixel + c, select(places < least + 1, reached, Floats{}), channels - c);
        }
      }
    }
  }
  return fold(fit, larger) != 0;
}

template void search_rows<kIsa, float>(const SearchJob&);
template void search_rows<kIsa, int32_t>(const SearchJob&);
template void search_rows<kIsa, int16_t>(const SearchJob&);
template void search_rows<kIsa, uint8_t>(const SearchJob&);
template void search_columns<kIsa, float>(const SearchJob&);
template void search_columns<kIsa, int32_t>(const SearchJob&);
template void search_columns<kIsa, int16_t>(const SearchJob&);
template void search_columns<kIsa, uint8_t>(const SearchJob&);
template void pool_with_places<kIsa>(const ArgmaxPoolJob&, int64_t, int64_t);
template bool unpool<kIsa>(const ArgmaxPoolJob&, int64_t, int64_t);

}  // namespace twite::internal::cpu
