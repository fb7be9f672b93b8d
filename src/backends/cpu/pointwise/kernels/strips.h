// Loops over a strip of consecutive elements. An output may be one of the inputs.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"
#include "backends/cpu/pointwise/kernels/coding.h"
#include "backends/cpu/pointwise/kernels/row_block.h"

namespace twite::internal::cpu {

enum class Function : uint8_t {
  // Of two strips.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kSquaredDifference,
  kLeak,
  kBlend,  // From a to b, as the first parameter goes from 0 to 1.
  // Of one.
  kClamp,      // To the two parameters.
  kLeakyRelu,  // The first parameter is the slope.
  kHardSwish,
  kLogistic,
  kSilu,  // The first parameter scales what the logistic takes.
  kTanh,
  kElu,
  kGelu,
  kGeluTanh,
  kExp,
  kLog,
  kSqrt,
  kRsqrt,
  kHalfPower,  // A square root, but for -0 and minus infinity.
  kSquare,
  kSin,
  kCos,
  kAbs,
  kNegate,
};

struct Parameters {
  float first = 0;
  float second = 0;
};

using StripFunction = void (*)(float* output, const float* a, const float* b, int64_t count,
                               Parameters parameters);

template <Isa I, Function F>
void apply(float* output, const float* a, const float* b, int64_t count, Parameters parameters);

// For a function of two strips, and without parameters.
template <Isa I, Function F>
void apply_to_rows(const RowBlock& block);

template <Isa I>
void decode_bytes(float* output, const uint8_t* input, int64_t count, Decoding coding);

template <Isa I>
void encode_bytes(uint8_t* output, const float* input, int64_t count, Encoding coding);

template <Isa I>
void look_up_bytes(uint8_t* output, const uint8_t* input, int64_t count, const uint8_t* table);

// Whether no value is larger in size, or NaN.
template <Isa I>
bool are_within(const float* values, int64_t count, float largest);

// Writes each value `times` times. It may write up to a vector more. `width` is 1, 2, 4 or 8 bytes.
template <Isa I>
void repeat_elements(void* output, const void* values, int64_t count, int64_t times, int64_t width);

}  // namespace twite::internal::cpu
