// The transforms of Winograd's minimal filtering, for 3x3 filters with a stride of 1.
//
// A square of Side x Side outputs takes (Side + 2)^2 products for each pair of channels, where the
// definition takes 9 Side^2. Each of those positions is a plane, and a matrix product of its own:
// tiles by input channels, times input channels by output channels.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"
#include "backends/cpu/kernels/epilogue.h"
#include "backends/cpu/kernels/geometry.h"

namespace twite::internal::cpu {

// The input has at least 16 channels, and the output at least a vector of them.
struct WinogradJob {
  Geometry geometry;
  const void* input = nullptr;
  const void* padding = nullptr;  // One pixel of the value that means zero.
  const void* bias = nullptr;
  uint8_t flip = 0;  // Makes an input byte signed.
  Epilogue epilogue;
};

// Planes of 32-bit words, `stride` apart. For a layer of bytes, a word is a pair of int16 operands,
// or an int32 sum.
struct Planes {
  float* data;
  int64_t stride;
};

// Turns 9 consecutive planes of `count` weights, a multiple of a vector, into (Side + 2)^2.
template <Isa I, int Side>
void transform_weights(Planes target, const float* taps, int64_t count);

// Each takes one tile, numbered through the whole batch, whose channels are at the start of the
// planes.
template <Isa I, int Side>
void transform_input(const WinogradJob& job, int64_t tile, Planes target);

template <Isa I, int Side>
void transform_output(const WinogradJob& job, int64_t tile, Planes source);

}  // namespace twite::internal::cpu
