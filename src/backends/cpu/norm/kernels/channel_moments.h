// A norm over the pixels of an image whose channels come last, in two passes. Each may take the
// pixels in any parts.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

// For each channel, with a vector to spare: the sum of some pixels' distances from an origin, and
// that of their squares. An origin among the pixels keeps a large mean from costing accuracy.
struct Moments {
  double* sums;
  double* squares;
};

// With no origin, distances are from 0, and only the squares count.
template <Isa I>
void measure_channels(Moments moments, const float* values, int64_t pixels, int64_t channels,
                      const float* origin);

// output = (input - mean) * factor + shift, with one of each for each channel. It may be in place.
struct ChannelMap {
  const float* means;
  const float* factors;
  const float* shifts;
};

template <Isa I>
void map_channels(float* output, const float* input, int64_t pixels, int64_t channels,
                  ChannelMap map);

}  // namespace twite::internal::cpu
