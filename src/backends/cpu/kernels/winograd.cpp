#include "backends/cpu/kernels/winograd.h"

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

template <Isa I, int Side>
void transform_input(const WinogradJob& job, int64_t tile, Planes target) {
  constexpr int kSize = Side + 2;
  const Geometry& shape = job.geometry;
  const InputTile<Side, float> input(job, tile);
  for (int64_t next = 0; next < shape.channels; next += kLanes) {
    const int64_t at = lesser(next, shape.channels - kLanes);
    transform_square<kSize, kSize, Transforms<Side>::input>(
        [&](int y, int x) { return load(input.pixels[y][x] + at); }, store_in<kSize>(target, at));
  }
}

template <Isa I, int Side>
void transform_output(const WinogradJob& job, int64_t tile, Planes source) {
  constexpr int kSize = Side + 2;
  const OutputTile output(job.geometry, Side, tile);
  const auto* const bias = static_cast<const float*>(job.bias);
  for (int64_t next = 0; next < job.epilogue.channels; next += kLanes) {
    const int64_t at = lesser(next, job.epilogue.channels - kLanes);
    transform_square<kSize, Side, Transforms<Side>::output>(
        [&](int y, int x) { return load(source.data + (y * kSize + x) * source.stride + at); },
        [&](int y, const Floats(&row)[Side]) __attribute__((always_inline)) {
          if (y >= output.rows) return;
          Floats sums[Side][1];
          for_tile<Side, 1>(TWITE_TILE_STAGE { sums[m][n] = row[m] + load(bias + at); });
          finish_floats<false>(sums, job.epilogue, {output.row_start(y), output.columns, {at}, 0});
        });
  }
}

template void transform_weights<kIsa, 2>(Planes, const float*, int64_t);
template void transform_weights<kIsa, 4>(Planes, const float*, int64_t);
template void transform_input<kIsa, 2>(const WinogradJob&, int64_t, Planes);
template void transform_input<kIsa, 4>(const WinogradJob&, int64_t, Planes);
template void transform_output<kIsa, 2>(const WinogradJob&, int64_t, Planes);
template void transform_output<kIsa, 4>(const WinogradJob&, int64_t, Planes);

}  // namespace twite::internal::cpu
