// SOFTMAX of bytes. An element lies one of 256 distances below its row's peak, so its exponential
// comes from a table. Those are summed as integers, and every platform gives the same result.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"
#include "backends/cpu/pointwise/kernels/coding.h"

namespace twite::internal::cpu {

struct ByteSoftmax {
  // 2^30 times an exponential.
  struct Term {
    float weight;
    int32_t summand;
  };

  Term terms[256];  // By distance.

  // A weight is the product of one of each, by the distance's octal digits from the lowest up, and
  // a summand is that, cut to an integer and rounded to a multiple of `unit`. So wide vectors look
  // up three short tables instead. The last has its four entries twice, so that a ninth bit of a
  // distance counts for nothing.
  float factors[3][8];
  int32_t unit;

  uint8_t flip;        // Makes an input unsigned.
  float steps_in_one;  // Of the output.

  // Takes steps.
  void (*encode)(uint8_t*, const float*, int64_t, Encoding);
  Encoding encoding;
  int output_bytes;
};

// The output may be the input, if it is of bytes.
template <Isa I>
void softmax_bytes(uint8_t* output, const uint8_t* input, int64_t rows, int64_t length,
                   const ByteSoftmax& job);

}  // namespace twite::internal::cpu
