#include "backends/cpu/layout/kernels/resize.h"

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void interpolate_row(float* output, const float* input, const Sample* samples, int64_t count,
                     int64_t channels) {
  // Wide vectors for a picture's own channels would cross cache lines all the time.
  using Pixel [[gnu::vector_size(16)]] = float;
  for (; kLanes > 4 && channels <= 4 && count > 0; --count, ++samples, output += channels) {
    write(output, read<Pixel>(input + samples->before * channels) * (1 - samples->weight) +
                      read<Pixel>(input + samples->after * channels) * samples->weight);
  }
  for (int64_t x = 0; x < count; ++x, output += channels) {
    const float* before = input + samples[x].before * channels;
    const float* after = input + samples[x].after * channels;
    const Floats weight = splat(samples[x].weight);
    const Floats rest = 1.0F - weight;
    // What a vector writes past this pixel, the next pixel writes over.
    for (int64_t at = 0; at < channels; at += kLanes) {
      store(output + at, load(before + at) * rest + load(after + at) * weight);
    }
  }
}

template void interpolate_row<kIsa>(float*, const float*, const Sample*, int64_t, int64_t);

}  // namespace twite::internal::cpu
