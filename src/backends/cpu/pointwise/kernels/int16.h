// Kernels for 16-bit activations. As with bytes, sums of products are exact, and the rest is
// float32 with no fused operations, so that every instruction set gives the same result.
#pragma once

#include <cstdint>

#include "backends/cpu/conv/kernels/geometry.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/pointwise/kernels/coding.h"

namespace twite::internal::cpu {

// As decode_bytes and encode_bytes, for int16.
template <Isa I>
void decode_shorts(float* output, const uint8_t* input, int64_t count, Decoding coding);
template <Isa I>
void encode_shorts(uint8_t* output, const float* input, int64_t count, Encoding coding);

// steps = a * a_factor + b * b_factor
struct ShortSum {
  float a_factor = 0;
  float b_factor = 0;
  Encoding encoding;
};

// The output may be either operand.
template <Isa I>
void add_shorts(int16_t* output, const int16_t* a, const int16_t* b, int64_t count, ShortSum sum);

// Into signed bytes, such that value = 256 * high + low + 128.
template <Isa I>
void split_shorts(uint8_t* high, uint8_t* low, const int16_t* input, int64_t count);

// steps = (sum + bias) * scale, where both arrays are indexed by channel and padded by a vector.
struct ChannelCoding {
  int64_t channels = 0;
  const float* bias = nullptr;
  const float* scales = nullptr;
  Encoding encoding;
};

// T is int16_t, or uint8_t for either kind of byte. Sums are read up to a vector past their end.
template <Isa I>
void finish_sums(int16_t* output, const float* sums, int64_t pixels, const ChannelCoding& given);

// A window that slides over each channel by itself. Its sums must fit 32 bits.
struct SlideJob {
  Geometry geometry;
  const int16_t* input = nullptr;
  int16_t* output = nullptr;
  const int32_t* weights = nullptr;  // For each tap and channel, padded by a vector.
  ChannelCoding coding;
};

// Computes rows `first` to `end` - 1 of all the images.
template <Isa I>
void slide_over_shorts(const SlideJob& given, int64_t first, int64_t end);

}  // namespace twite::internal::cpu
