// The transforms of Winograd's minimal filtering, for 3x3 filters with a stride of 1.
//
// A square of Side x Side outputs takes (Side + 2)^2 products for each pair of channels, where the
// definition takes 9 Side^2. Each of those positions is a plane, and a matrix product of its own:
// tiles by input channels, times input channels by output channels.
//
// Every output of a tile is mixed from all of the tile's inputs, and those outside its own window
// only cancel to within their rounding. So in floats, the method is used only where that is lost in
// the output's own rounding: on tiles whose pixels are finite and of about one size, with a filter
// that reads nearly all of them.
#pragma once

#include <cstdint>

#include "backends/cpu/conv/kernels/geometry.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/matmul/kernels/matrix.h"

namespace twite::internal::cpu {

// The input has at least 16 channels, and the output at least a vector of them.
struct WinogradJob {
  Geometry geometry;
  const void* input = nullptr;
  const void* padding = nullptr;  // One pixel of the value that means zero.
  const void* bias = nullptr;
  uint8_t flip = 0;                   // Makes an input byte signed.
  const float* influences = nullptr;  // Floats: each input channel's share of a pixel's size.
  Epilogue epilogue;

  // For an image that was quantized as the layer ran, as in a MatrixJob. The zero is of signed
  // bytes.
  RowCoding coding = {};
  const float* weight_scales = nullptr;
  const int32_t* weight_sums = nullptr;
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

// The weights of one output channel.
struct ChannelSurvey {
  float magnitude;  // The sum of their sizes.
  int32_t felt;     // How many are not negligible beside the others.
  bool is_round;    // They look like multiples of 1/256, as in a filter that counts or differences.
};

// `weights` are 9 taps of `inputs` each. Each input's share of the magnitude is added to `shares`,
// which has a vector to spare.
template <Isa I>
ChannelSurvey survey_channel(const float* weights, int64_t inputs, float* shares);

// Each takes one tile, numbered through the whole batch, whose channels are at the start of the
// planes. This one does nothing, and gives false, for a tile that needs the direct sums.
template <Isa I, int Side>
bool transform_input(const WinogradJob& job, int64_t tile, Planes target);

template <Isa I, int Side>
void transform_output(const WinogradJob& job, int64_t tile, Planes source);

// For those: the tile's input pixels, one after another, with their padding.
template <Isa I, int Side>
void gather_tile(const WinogradJob& job, int64_t tile, float* pixels);

// In place of transform_output(), where each of the first Side^2 planes holds one pixel's sums.
template <Isa I, int Side>
void finish_tile(const WinogradJob& job, int64_t tile, Planes source);

}  // namespace twite::internal::cpu
