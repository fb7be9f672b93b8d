#include "backends/cpu/conv/kernels/winograd.h"

#include "backends/cpu/simd/finish.h"
#include "backends/cpu/simd/winograd_tiles.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// The three transforms along one axis.
template <int Side>
struct Transforms;

// Interpolates at 0, 1, -1 and infinity.
template <>
struct Transforms<2> {
  TWITE_INLINE static void weights(const Floats (&g)[3], Floats (&to)[4]) {
    to[0] = g[0];
    to[1] = (g[0] + g[2] + g[1]) * 0.5F;
    to[2] = (g[0] + g[2] - g[1]) * 0.5F;
    to[3] = g[2];
  }
  TWITE_INLINE static void input(const Floats (&d)[4], Floats (&to)[4]) {
    to[0] = d[0] - d[2];
    to[1] = d[1] + d[2];
    to[2] = d[2] - d[1];
    to[3] = d[3] - d[1];
  }
  TWITE_INLINE static void output(const Floats (&m)[4], Floats (&to)[2]) {
    to[0] = m[0] + m[1] + m[2];
    to[1] = m[1] - m[2] + m[3];
  }
};

// Interpolates at 0, +-a, +-b and infinity. With a = 1 / b = sqrt(1/2), no coefficient is far from
// 1, and rounding errors are several times smaller than at the usual 1 and 2.
template <>
struct Transforms<4> {
  static constexpr float kA = 0.70710678F;
  static constexpr float kB = 1.41421356F;

  TWITE_INLINE static Floats scaled_add(Floats x, float factor, Floats y) {
    return multiply_add(x, splat(factor), y);
  }

  TWITE_INLINE static void weights(const Floats (&g)[3], Floats (&to)[6]) {
    const Floats even_a = scaled_add(g[2], 0.5F, g[0]);
    const Floats even_b = scaled_add(g[2], 2, g[0]);
    to[0] = g[0];
    to[1] = scaled_add(g[1], kA, even_a) * (-2.0F / 3);
    to[2] = scaled_add(g[1], -kA, even_a) * (-2.0F / 3);
    to[3] = scaled_add(g[1], kB, even_b) * (1.0F / 6);
    to[4] = scaled_add(g[1], -kB, even_b) * (1.0F / 6);
    to[5] = g[2];
  }
  TWITE_INLINE static void input(const Floats (&d)[6], Floats (&to)[6]) {
    const Floats even_a = scaled_add(d[2], -2, d[4]);
    const Floats odd_a = scaled_add(d[1], -2, d[3]);
    const Floats even_b = scaled_add(d[2], -0.5F, d[4]);
    const Floats odd_b = scaled_add(d[1], -0.5F, d[3]);
    to[0] = scaled_add(d[2], -2.5F, d[0] + d[4]);
    to[1] = scaled_add(odd_a, kA, even_a);
    to[2] = scaled_add(odd_a, -kA, even_a);
    to[3] = scaled_add(odd_b, kB, even_b);
    to[4] = scaled_add(odd_b, -kB, even_b);
    to[5] = scaled_add(d[3], -2.5F, d[1] + d[5]);
  }
  TWITE_INLINE static void output(const Floats (&m)[6], Floats (&to)[4]) {
    const Floats even_a = m[1] + m[2];
    const Floats odd_a = (m[1] - m[2]) * kA;
    const Floats even_b = m[3] + m[4];
    const Floats odd_b = (m[3] - m[4]) * kB;
    to[0] = m[0] + even_a + even_b;
    to[1] = odd_a + odd_b;
    to[2] = scaled_add(even_b, 2, even_a * 0.5F);
    to[3] = scaled_add(odd_b, 2, scaled_add(odd_a, 0.5F, m[5]));
  }
};

TWITE_INLINE Floats add(Floats a, Floats b) { return a + b; }

// Whether no pixel is so much larger than another that its rounding would show beside that one, or
// so large that a transform could overflow. Padding does not count: every window has a real pixel.
template <int Side>
TWITE_INLINE bool is_even(const WinogradJob& job, const InputTile<Side, float>& input) {
  constexpr float kWidestRatio = 64;
  constexpr float kLargestSize = 0x1p80F;
  constexpr int kSize = Side + 2;
  const int64_t channels = job.geometry.channels;
  Floats sizes[round_up(kSize * kSize, kLanes)] = {};
  for (int y = 0; y < kSize; ++y) {
    Floats row[kSize] = {};
    for (int64_t next = 0; next < channels; next += kLanes) {
      const int64_t at = lesser(next, channels - kLanes);
      const Floats influences = load(job.influences + at);
      TWITE_UNROLL for (int x = 0; x < kSize; ++x) {
        row[x] = multiply_add(absolute(load(input.pixels[y][x] + at)), influences, row[x]);
      }
    }
    TWITE_UNROLL for (int x = 0; x < kSize; ++x) sizes[y * kSize + x] = row[x];
  }
  Floats total = {};
  Floats largest = {};
  Floats least = splat(kInfinity);
  TWITE_UNROLL for (int first = 0; first < kSize * kSize; first += kLanes) {
    const Floats pixels = sum_each(sizes + first);
    const Ints is_real =
        splat(static_cast<int32_t>(input.real_pixels >> first)) >> lane_numbers() & 1;
    total += pixels;
    largest = max(largest, pixels);
    least = select(is_real, min(least, pixels), least);
  }
  return fold(total, add) <= kLargestSize && fold(largest, max) <= kWidestRatio * fold(least, min);
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, int Side>
void transform_weights(Planes target, const float* taps, int64_t count) {
  for (int64_t at = 0; at < count; at += kLanes) {
    transform_square<3, Side + 2, Transforms<Side>::weights>(
        [&](int y, int x) { return load(taps + (y * 3 + x) * count + at); },
        store_in<Side + 2>(target, at));
  }
}

template <Isa I>
ChannelSurvey survey_channel(const float* weights, int64_t inputs, float* shares) {
  const auto sum_taps = [&](int64_t at, const auto& see) TWITE_INLINE_LAMBDA {
    Floats sums = {};
    TWITE_UNROLL for (int tap = 0; tap < 9; ++tap) {
      const Floats sizes = absolute(load_up_to(weights + tap * inputs + at, inputs - at));
      see(sizes);
      sums += sizes;
    }
    return sums;
  };
  Floats magnitudes = {};
  Floats fractions = {};
  for (int64_t at = 0; at < inputs; at += kLanes) {
    const Floats sums = sum_taps(at, [](Floats /*sizes*/) {});
    magnitudes += sums;
    fractions += absolute(sums - (sums + kRounder / 256 - kRounder / 256));
  }
  const float magnitude = fold(magnitudes, add);
  if (magnitude == 0) return {};
  const float negligible = magnitude / static_cast<float>(9 * inputs) * 0x1p-12F;
  Ints felt = {};
  for (int64_t at = 0; at < inputs; at += kLanes) {
    const Floats sums = sum_taps(at, [&](Floats sizes) { felt -= sizes > negligible; });
    store(shares + at, multiply_add(sums, splat(1 / magnitude), load(shares + at)));
  }
  return {magnitude, fold(felt, [](Ints a, Ints b) { return a + b; }), fold(fractions, add) == 0};
}

template <Isa I, int Side>
bool transform_input(const WinogradJob& job, int64_t tile, Planes target) {
  constexpr int kSize = Side + 2;
  const Geometry& shape = job.geometry;
  const InputTile<Side, float> input(job, tile);
  if (!is_even(job, input)) return false;
  for (int64_t next = 0; next < shape.channels; next += kLanes) {
    const int64_t at = lesser(next, shape.channels - kLanes);
    transform_square<kSize, kSize, Transforms<Side>::input>(
        [&](int y, int x) { return load(input.pixels[y][x] + at); }, store_in<kSize>(target, at));
  }
  return true;
}

template <Isa I, int Side>
void transform_output(const WinogradJob& job, int64_t tile, Planes source) {
  constexpr int kSize = Side + 2;
  const OutputTile output(job.geometry, Side, tile);
  for (int64_t next = 0; next < job.epilogue.channels; next += kLanes) {
    const int64_t at = lesser(next, job.epilogue.channels - kLanes);
    transform_square<kSize, Side, Transforms<Side>::output>(
        [&](int y, int x) { return load(source.data + (y * kSize + x) * source.stride + at); },
        [&](int y, const Floats(&row)[Side])
            TWITE_INLINE_LAMBDA { finish_row(job, output, y, at, row); });
  }
  apply_function_to(job, output);
}

template <Isa I, int Side>
void gather_tile(const WinogradJob& job, int64_t tile, float* pixels) {
  const InputTile<Side, float> input(job, tile);
  for (const auto& row : input.pixels) {
    for (const float* pixel : row) {
      __builtin_memcpy(pixels, pixel, job.geometry.channels * sizeof(float));
      pixels += job.geometry.channels;
    }
  }
}

template <Isa I, int Side>
void finish_tile(const WinogradJob& job, int64_t tile, Planes source) {
  const OutputTile output(job.geometry, Side, tile);
  for (int64_t next = 0; next < job.epilogue.channels; next += kLanes) {
    const int64_t at = lesser(next, job.epilogue.channels - kLanes);
    TWITE_KEEP_ROLLED for (int y = 0; y < Side; ++y) {
      Floats row[Side];
      TWITE_UNROLL for (int x = 0; x < Side; ++x) {
        row[x] = load(source.data + (y * Side + x) * source.stride + at);
      }
      finish_row(job, output, y, at, row);
    }
  }
  apply_function_to(job, output);
}

#define TWITE_INSTANTIATE(side)                                                    \
  template void transform_weights<kIsa, side>(Planes, const float*, int64_t);      \
  template bool transform_input<kIsa, side>(const WinogradJob&, int64_t, Planes);  \
  template void transform_output<kIsa, side>(const WinogradJob&, int64_t, Planes); \
  template void gather_tile<kIsa, side>(const WinogradJob&, int64_t, float*);      \
  template void finish_tile<kIsa, side>(const WinogradJob&, int64_t, Planes);
TWITE_INSTANTIATE(2)
TWITE_INSTANTIATE(4)
template ChannelSurvey survey_channel<kIsa>(const float*, int64_t, float*);

}  // namespace twite::internal::cpu
