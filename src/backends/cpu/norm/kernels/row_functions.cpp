#include "backends/cpu/norm/kernels/row_functions.h"

#include "backends/cpu/simd/functions.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// Lanes whose sum is that of term(vector) over a row, whose last vector is filled up with `rest`.
template <class Term>
TWITE_INLINE Floats sum_over_row(const float* row, int64_t length, float rest, const Term& term) {
  constexpr int64_t kLongest = kLongestChain * kLanes;
  const auto sum_chain = [&](int64_t first) TWITE_INLINE_LAMBDA {
    Floats sums = {};
    for (int64_t i = first; i < lesser(first + kLongest, length); i += kLanes)
      sums += term(load_or(row + i, length - i, rest));
    return sums;
  };
  if (length <= kLongest) return sum_chain(0);
  Doubles total = {};
  for (int64_t first = 0; first < length; first += kLongest) add_to(total, sum_chain(first));
  return to_floats(total);
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

// A vector of rows goes through each pass in turn, so that none waits on the pass before.
template <Isa I, RowFunction F>
void map_rows(float* output, const float* input, int64_t rows, int64_t length) {
  constexpr bool kIsSoftmax = F == RowFunction::kLogSoftmax;
  const int64_t together = lesser<int64_t>(divide_up<int64_t>(2048, length), kLanes);
  for (; rows > 0; rows -= together) {
    const int64_t block = lesser(rows, together);
    float peaks[kLanes];
    float sums[kLanes] = {};
    for (int64_t row = 0; kIsSoftmax && row < block; ++row) {
      Floats highest = splat(-kInfinity);
      for (int64_t i = 0; i < length; i += kLanes)
        highest = max(highest, load_or(input + row * length + i, length - i, -kInfinity));
      peaks[row] = fold(highest, max);
    }
    const bool are_few = !kIsSoftmax && length <= 4;
    for (int64_t row = 0; are_few && row < block; ++row) {
      for (int64_t i = row * length; i < (row + 1) * length; ++i) sums[row] += input[i] * input[i];
    }
    Floats parts[kLanes] = {};
    for (int64_t row = 0; !are_few && row < block; ++row) {
      parts[row] = sum_over_row(
          input + row * length, length, kIsSoftmax ? -kInfinity : 0,
          [&](Floats x) TWITE_INLINE_LAMBDA {
            return kIsSoftmax ? exp2_of_negative((x - peaks[row]) * 1.44269504F) : x * x;
          });
    }
    if (!are_few) store(sums, sum_each(parts));
    store(sums,
          kIsSoftmax ? logarithm(load(sums)) : 1.0F / max(splat(1e-6F), square_root(load(sums))));
    // In place, a load would wait for the masked store of the row before.
    const bool are_short = !are_few && length < kLanes;
    for (int64_t row = 0; are_short && row < block; ++row)
      parts[row] = load_up_to(input + row * length, length);
    for (int64_t row = 0; row < block; ++row, input += length, output += length) {
      for (int64_t i = 0; are_few && i < length; ++i) output[i] = input[i] * sums[row];
      for (int64_t i = 0; !are_few && i < length; i += kLanes) {
        const Floats x = are_short ? parts[row] : load_up_to(input + i, length - i);
        store_up_to(output + i, kIsSoftmax ? (x - peaks[row]) - sums[row] : x * sums[row],
                    length - i);
      }
    }
  }
}

template void map_rows<kIsa, RowFunction::kLogSoftmax>(float*, const float*, int64_t, int64_t);
template void map_rows<kIsa, RowFunction::kL2Normalization>(float*, const float*, int64_t, int64_t);

}  // namespace twite::internal::cpu
