#include "backends/cpu/norm/kernels/channel_moments.h"

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

TWITE_INLINE void accumulate(double* totals, const Doubles& terms) {
  Doubles sums;
  __builtin_memcpy(&sums, totals, sizeof sums);
  sums += terms;
  __builtin_memcpy(totals, &sums, sizeof sums);
}

// One vector of channels is summed in floats, from its own first pixel, and then moved to the
// origin.
TWITE_INLINE void measure_block(Moments moments, const float* values, int64_t pixels,
                                int64_t channels, const float* origin, int64_t c, int64_t lanes) {
  const Floats centre = origin != nullptr ? load_up_to(values + c, lanes) : Floats{};
  Floats sums = {};
  Floats squares = {};
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const Floats distance = load_up_to(values + pixel * channels + c, lanes) - centre;
    sums += distance;
    squares = multiply_add(distance, distance, squares);
  }
  Doubles own_squares = __builtin_convertvector(squares, Doubles);
  if (origin != nullptr) {
    const Doubles own_sums = __builtin_convertvector(sums, Doubles);
    const Doubles offset = __builtin_convertvector(centre, Doubles) -
                           __builtin_convertvector(load_up_to(origin + c, lanes), Doubles);
    const Doubles moved = own_sums + offset * static_cast<double>(pixels);
    own_squares += offset * (own_sums + moved);
    accumulate(moments.sums + c, moved);
  }
  accumulate(moments.squares + c, own_squares);
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void measure_channels(Moments moments, const float* values, int64_t pixels, int64_t channels,
                      const float* origin) {
  constexpr int64_t kPixelsAtOnce = 32;
  for (int64_t c = 0; c < round_up(channels, kLanes); ++c) moments.sums[c] = moments.squares[c] = 0;
  for (int64_t first = 0; first < pixels; first += kPixelsAtOnce) {
    const float* const block = values + first * channels;
    const int64_t count = lesser(pixels - first, kPixelsAtOnce);
    int64_t c = 0;
    for (; c + kLanes <= channels; c += kLanes)
      measure_block(moments, block, count, channels, origin, c, kLanes);
    if (c < channels) measure_block(moments, block, count, channels, origin, c, channels % kLanes);
  }
}

template <Isa I>
void map_channels(float* output, const float* input, int64_t pixels, int64_t channels,
                  ChannelMap map) {
  for (; pixels > 0; --pixels, input += channels, output += channels) {
    for_vectors(
        channels, TWITE_VECTOR_STEP {
          const Floats centred = load_up_to(input + i, lanes) - load_up_to(map.means + i, lanes);
          store_up_to(output + i,
                      multiply_add(centred, load_up_to(map.factors + i, lanes),
                                   load_up_to(map.shifts + i, lanes)),
                      lanes);
        });
  }
}

template void measure_channels<kIsa>(Moments, const float*, int64_t, int64_t, const float*);
template void map_channels<kIsa>(float*, const float*, int64_t, int64_t, ChannelMap);

}  // namespace twite::internal::cpu
