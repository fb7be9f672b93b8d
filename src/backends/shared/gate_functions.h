// The 16-bit sigmoid and tanh of TFLite's integer LSTMs, step for step, since their rounding
// decides the results. Both give 15 fraction bits.
//
// `Int` is int32_t or a vector of them. So nothing here branches on a value, and all is inlined
// into code that may be built for any instruction set.
#pragma once

#include <cstdint>

#include "twite/status.h"

namespace twite::internal {

// A gate's sum has this many fraction bits, and so runs from -8 to 8.
inline constexpr int kGateBits = 12;

// As near to 1 as 15 fraction bits come.
inline constexpr int16_t kFullGate = INT16_MAX;

inline constexpr int32_t kNoClip = 1 << 15;

// A clip of less than one step is none.
int32_t clip_in_steps(float clip, float scale);

// Refuses a scale that the cell state cannot have.
Result<int> cell_fraction_bits(float scale);

template <class Int>
[[gnu::always_inline]] inline Int at_most(Int value, int32_t limit) {
  return value > limit ? Int{} + limit : value;
}

// a * b / 2^15, to nearest with ties up.
template <class Int, class Factor>
[[gnu::always_inline]] inline Int multiply_high_16(Int a, Factor b) {
  return (a * b + (1 << 14)) >> 15;
}

// value / 2^places, to nearest with ties away from zero, for a size of up to 2^30.
template <class Int>
[[gnu::always_inline]] inline Int divide_by_power_of_two(Int value, int places) {
  return places == 0 ? value : (value + (1 << (places - 1)) + (value >> 31)) >> places;
}

namespace gate_details {

// e^x for x from -1/4 up to 0, by Taylor's series about -1/8.
template <class Int>
[[gnu::always_inline]] inline Int exp_near_zero(Int x) {
  constexpr int32_t kExpOfMinusEighth = 28918;
  constexpr int32_t kThird = 10923;
  const Int d = x + (1 << 12);
  const Int square = multiply_high_16(d, d);
  const Int cube = multiply_high_16(square, d);
  const Int fourth = multiply_high_16(square, square);
  const Int higher_terms = divide_by_power_of_two(
      multiply_high_16(divide_by_power_of_two(fourth, 2) + cube, kThird) + square, 1);
  return at_most(kExpOfMinusEighth + multiply_high_16(d + higher_terms, kExpOfMinusEighth),
                 kFullGate);
}

// e^-|x| for an x that is not 0: the series, times a constant for each bit of the whole quarters.
template <class Int>
[[gnu::always_inline]] inline Int decay(Int x, int fraction_bits) {
  constexpr int32_t kFactors[] = {25520, 19875, 12055, 4435, 600, 11};  // e^-1/4, e^-1/2 ... e^-8
  const Int size = x < 0 ? -x : x;
  const int quarter_bits = fraction_bits - 2;
  Int quarters = (size - 1) >> quarter_bits;
  Int result = exp_near_zero(((quarters << quarter_bits) - size) << (15 - fraction_bits));
  for (const int32_t factor : kFactors) {
    result = (quarters & 1) != 0 ? multiply_high_16(result, factor) : result;
    quarters >>= 1;
  }
  return quarters == 0 ? result : Int{};
}

// Reciprocals have 13 fraction bits.
inline constexpr int32_t kOne = 1 << 13;

// 2 / (1 + x) for x from 0 to 1, by Newton's method from the line 48/17 - 32/17 d.
template <class Int>
[[gnu::always_inline]] inline Int two_over_one_plus(Int x) {
  const Int d = (x + (kFullGate + 1)) >> 1;
  Int estimate = 23130 + multiply_high_16(d, -15420);
  for (int i = 0; i < 3; ++i) {
    estimate += 4 * multiply_high_16(estimate, kOne - multiply_high_16(d, estimate));
  }
  return estimate;
}

}  // namespace gate_details

// Each takes the range of int16.
template <class Int>
[[gnu::always_inline]] inline Int gate_sigmoid(Int x) {
  using namespace gate_details;
  const Int size = at_most(2 * two_over_one_plus(decay(x, kGateBits)), kFullGate);
  const Int result = x > 0 ? size : int32_t{kFullGate} - size;
  return x == 0 ? Int{} + (1 << 14) : result;
}

// For 9 to 15 fraction bits.
template <class Int>
[[gnu::always_inline]] inline Int gate_tanh(Int x, int fraction_bits = kGateBits) {
  using namespace gate_details;
  const Int size = at_most(4 * (two_over_one_plus(decay(x, fraction_bits - 1)) - kOne), kFullGate);
  const Int result = x > 0 ? size : -size;
  return x == 0 ? Int{} : result;
}

// The same for one value, out of line: each is over a kilobyte of code.
int16_t sigmoid_of_gate(int16_t x);
int16_t tanh_of_gate(int16_t x, int fraction_bits = kGateBits);

}  // namespace twite::internal
