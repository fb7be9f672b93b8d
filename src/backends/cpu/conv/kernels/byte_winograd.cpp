#include "backends/cpu/conv/kernels/byte_winograd.h"

#include "backends/cpu/simd/finish_bytes.h"
#include "backends/cpu/simd/winograd_tiles.h"

#if defined(__AVX2__)

namespace twite::internal::cpu::TWITE_ISA {
namespace {

constexpr int kShortLanes = 2 * kLanes;
using Shorts = int16_t __attribute__((vector_size(2 * kShortLanes)));

TWITE_INLINE Shorts widen_signed(const void* bytes, uint8_t flip) {
#if defined(__AVX512F__)
  const __m256i flips = _mm256_set1_epi8(static_cast<char>(flip));
  return bit_cast<Shorts>(_mm512_cvtepi8_epi16(_mm256_xor_si256(read<__m256i>(bytes), flips)));
#else
  const __m128i flips = _mm_set1_epi8(static_cast<char>(flip));
  return bit_cast<Shorts>(_mm256_cvtepi8_epi16(_mm_xor_si128(read<__m128i>(bytes), flips)));
#endif
}

// The three transforms along one axis, and what takes their scale out of a sum.
template <int Side>
struct Transforms;

// Interpolates at 0, 1, -1 and infinity, and gives twice the result.
template <>
struct Transforms<2> {
  TWITE_INLINE static void weights(const Shorts (&g)[3], Shorts (&to)[4]) {
    to[0] = g[0] * 2;
    to[1] = g[0] + g[2] + g[1];
    to[2] = g[0] + g[2] - g[1];
    to[3] = g[2] * 2;
  }
  TWITE_INLINE static void input(const Shorts (&d)[4], Shorts (&to)[4]) {
    to[0] = d[0] - d[2];
    to[1] = d[1] + d[2];
    to[2] = d[2] - d[1];
    to[3] = d[3] - d[1];
  }
  TWITE_INLINE static void output(const Unsigneds (&m)[4], Unsigneds (&to)[2]) {
    to[0] = m[0] + m[1] + m[2];
    to[1] = m[1] - m[2] + m[3];
  }
  TWITE_INLINE static Ints unscale(Unsigneds sums) { return bit_cast<Ints>(sums) >> 2; }
};

// Interpolates at 0, +-1, +-2 and infinity, and gives 24 times the result. Over both axes, weights
// grow up to 49 times and inputs 100 times, which both fit 16 bits.
template <>
struct Transforms<4> {
  TWITE_INLINE static void weights(const Shorts (&g)[3], Shorts (&to)[6]) {
    to[0] = g[0] * 3;
    to[1] = (g[0] + g[2] + g[1]) * -2;
    to[2] = (g[0] + g[2] - g[1]) * -2;
    to[3] = g[0] + g[2] * 4 + g[1] * 2;
    to[4] = g[0] + g[2] * 4 - g[1] * 2;
    to[5] = g[2] * 3;
  }
  TWITE_INLINE static void input(const Shorts (&d)[6], Shorts (&to)[6]) {
    const Shorts even_one = d[4] - d[2] * 4;
    const Shorts odd_one = d[3] - d[1] * 4;
    const Shorts even_two = d[4] - d[2];
    const Shorts odd_two = (d[3] - d[1]) * 2;
    to[0] = (d[0] - d[2]) * 4 + even_two;
    to[1] = even_one + odd_one;
    to[2] = even_one - odd_one;
    to[3] = even_two + odd_two;
    to[4] = even_two - odd_two;
    to[5] = d[5] - d[3] - odd_two * 2;
  }
  TWITE_INLINE static void output(const Unsigneds (&m)[6], Unsigneds (&to)[4]) {
    const Unsigneds even_one = m[1] + m[2];
    const Unsigneds odd_one = m[1] - m[2];
    const Unsigneds even_two = m[3] + m[4];
    const Unsigneds odd_two = m[3] - m[4];
    to[0] = (m[0] + even_one) * 2 + even_two;
    to[1] = (odd_one + odd_two) * 2;
    to[2] = even_one * 2 + even_two * 4;
    to[3] = odd_one * 2 + (odd_two + m[5]) * 8;
  }
  // 24 * 24 is 9 * 2^6.
  TWITE_INLINE static Ints unscale(Unsigneds sums) {
    constexpr uint32_t kNinth = 0x38e38e39;
    static_assert(kNinth * 9 == 1);
    return bit_cast<Ints>(sums * kNinth) >> 6;
  }
};

// Calls give(y, sums) with each row of a tile's sums, for the vector of channels from `at`.
template <int Side, class Give>
TWITE_INLINE void for_rows_of_sums(Planes source, int64_t at, Ints bias, const Give& give) {
  constexpr int kSize = Side + 2;
  transform_square<kSize, Side, Transforms<Side>::output>(
      [&](int y, int x) {
        return read<Unsigneds>(source.data + (y * kSize + x) * source.stride + at);
      },
      [&](int y, const Unsigneds(&row)[Side]) TWITE_INLINE_LAMBDA {
        Ints sums[Side];
        TWITE_UNROLL for (int x = 0; x < Side; ++x) sums[x] =
            wrapping_add(Transforms<Side>::unscale(row[x]), bias);
        give(y, sums);
      });
}

// Takes `Width` vectors of channels at a time. The last overlap those before.
template <int Side, int Width>
TWITE_INLINE void finish_tile(const WinogradJob& job, const OutputTile& output, Planes source) {
  constexpr int kChannels = Width * kLanes;
  for (int64_t next = 0; next < job.epilogue.channels; next += kChannels) {
    const int64_t first = lesser(next, job.epilogue.channels - kChannels);
    Ints sums[Side][Side][Width];
    for (int n = 0; n < Width; ++n) {
      const int64_t at = first + n * kLanes;
      const Ints bias = load(static_cast<const int32_t*>(job.bias) + at);
      for_rows_of_sums<Side>(source, at, bias, [&](int y, const auto& row) TWITE_INLINE_LAMBDA {
        TWITE_UNROLL for (int x = 0; x < Side; ++x) sums[y][x][n] = row[x];
      });
    }
    for (int y = 0; y < output.rows; ++y) {
      write_block(job.epilogue, {output.row_start(y), first, output.columns, kChannels},
                  [&](const ByteTarget& target)
                      TWITE_INLINE_LAMBDA { finish_bytes(sums[y], target, 0, output.columns); });
    }
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, int Side>
void transform_byte_weights(Planes target, const int8_t* taps, int64_t count, int16_t zero) {
  for (int64_t at = 0; at < count; at += kShortLanes) {
    transform_square<3, Side + 2, Transforms<Side>::weights>(
        [&](int y, int x) { return widen_signed(taps + (y * 3 + x) * count + at, 0) - zero; },
        store_in<Side + 2>(target, at / 2));
  }
}

template <Isa I, int Side>
bool transform_byte_input(const WinogradJob& job, int64_t tile, Planes target) {
  constexpr int kSize = Side + 2;
  const InputTile<Side, uint8_t> input(job, tile);
  const int64_t channels = job.geometry.channels;
  const uint8_t flip = job.flip;
  for (int64_t next = 0; next < channels; next += kShortLanes) {
    const int64_t at = lesser(next, channels - kShortLanes);
    transform_square<kSize, kSize, Transforms<Side>::input>(
        [&](int y, int x) { return widen_signed(input.pixels[y][x] + at, flip); },
        store_in<kSize>(target, at / 2));
  }
  return true;
}

template <Isa I, int Side>
void transform_byte_output(const WinogradJob& job, int64_t tile, Planes source) {
  const OutputTile output(job.geometry, Side, tile);
  if (job.epilogue.channels < 2 * kLanes) return finish_tile<Side, 1>(job, output, source);
  if constexpr (kTraits.panel_vectors == 4) {
    if (job.epilogue.channels % (4 * kLanes) == 0) return finish_tile<Side, 4>(job, output, source);
  }
  finish_tile<Side, 2>(job, output, source);
}

template <Isa I, int Side>
void transform_hybrid_output(const WinogradJob& job, int64_t tile, Planes source) {
  const OutputTile output(job.geometry, Side, tile);
  for (int64_t next = 0; next < job.epilogue.channels; next += kLanes) {
    const int64_t at = lesser(next, job.epilogue.channels - kLanes);
    const Floats scales = load(job.weight_scales + at) * job.coding.step;
    for_rows_of_sums<Side>(source, at, load(job.weight_sums + at) * -job.coding.zero,
                           [&](int y, const auto& sums) TWITE_INLINE_LAMBDA {
                             Floats row[Side];
                             TWITE_UNROLL for (int x = 0; x < Side; ++x) row[x] =
                                 to_floats(sums[x]) * scales;
                             finish_row(job, output, y, at, row);
                           });
  }
  apply_function_to(job, output);
}

#define TWITE_INSTANTIATE(side)                                                              \
  template void transform_byte_weights<kIsa, side>(Planes, const int8_t*, int64_t, int16_t); \
  template bool transform_byte_input<kIsa, side>(const WinogradJob&, int64_t, Planes);       \
  template void transform_byte_output<kIsa, side>(const WinogradJob&, int64_t, Planes);      \
  template void transform_hybrid_output<kIsa, side>(const WinogradJob&, int64_t, Planes);
#if !defined(__AVX512F__)
TWITE_INSTANTIATE(2)
#endif
TWITE_INSTANTIATE(4)

}  // namespace twite::internal::cpu

#endif
