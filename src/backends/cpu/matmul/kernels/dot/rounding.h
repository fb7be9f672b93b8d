// Quantizes floats as a dynamic-range layer runs.
#pragma once

#include <cstdint>

#include "backends/cpu/matmul/kernels/matrix.h"

namespace twite::internal::cpu {

// Rounds each row to int8 as TFLite's hybrid operators do: 127 steps up to its largest magnitude
// or, if asymmetric, 255 across its range and 0. A row that is not finite gets a step of NaN. Where
// the dot product is unsigned, the bytes and their zero are 128 higher.
template <Isa I>
void quantize_rows(uint8_t* bytes, RowCoding* codings, const float* values, int64_t rows,
                   int64_t count, bool asymmetric);

// For a layer that only rounds its input asymmetrically, and goes on in floats.
struct Rounding {
  float steps_in_one;
  float zero;
  float step;
};

// Writes two floats that are rounded just as all the values would be.
template <Isa I>
void find_extremes(float* extremes, const float* values, int64_t count);

// Does as quantize_rows() does to some of one row, given all that row's extremes.
template <Isa I>
RowCoding quantize_part(uint8_t* bytes, const float* values, int64_t count, const float* extremes,
                        int64_t extreme_count, bool asymmetric);

template <Isa I>
Rounding find_rounding(const float* values, int64_t count);

template <Isa I>
void round_to_steps(float* rounded, const float* values, int64_t count, Rounding rounding);

}  // namespace twite::internal::cpu
