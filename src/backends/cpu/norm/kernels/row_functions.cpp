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

TWITE_INLINE Floats inverse_norms(Floats squares) {
  return 1.0F / max(splat(1e-6F), square_root(squares));
}

// A vector of rows, each shorter than a vector. Each is stored whole, over the next one's place.
TWITE_INLINE void normalize_short_rows(float* output, const float* input, int length) {
  Floats rows[kLanes];
  Floats squares[kLanes];
  TWITE_UNROLL for (int m = 0; m < kLanes; ++m) {
    rows[m] = load_first(input + m * length, length);
    squares[m] = rows[m] * rows[m];
  }
  float inverses[kLanes];
  store(inverses, inverse_norms(sum_each(squares)));
  float results[(kLanes + 1) * kLanes];
  TWITE_UNROLL for (int m = 0; m < kLanes; ++m) store(results + m * length, rows[m] * inverses[m]);
  for (int i = 0; i < length * kLanes; i += kLanes) store(output + i, load(results + i));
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
  if (!kIsSoftmax && length < kLanes) {
    for (; rows >= kLanes; rows -= kLanes, input += kLanes * length, output += kLanes * length)
      normalize_short_rows(output, input, static_cast<int>(length));
  }
  Floats parts[kLanes] = {};
  for (; rows > 0; rows -= together) {
    const int64_t block = lesser(rows, together);
    float peaks[kLanes];
    float sums[kLanes];
    for (int64_t row = 0; kIsSoftmax && row < block; ++row) {
      Floats highest = splat(-kInfinity);
      for (int64_t i = 0; i < length; i += kLanes)
        highest = max(highest, load_or(input + row * length + i, length - i, -kInfinity));
      peaks[row] = fold(highest, max);
    }
    for (int64_t row = 0; row < block; ++row) {
      parts[row] = sum_over_row(
          input + row * length, length, kIsSoftmax ? -kInfinity : 0,
          [&](Floats x) TWITE_INLINE_LAMBDA {
            return kIsSoftmax ? exp2_of_negative((x - peaks[row]) * 1.44269504F) : x * x;
          });
    }
    store(sums, kIsSoftmax ? logarithm(sum_each(parts)) : inverse_norms(sum_each(parts)));
    // In place, a load would wait for the masked store of the row before.
    const bool are_short = length < kLanes;
    for (int64_t row = 0; are_short && row < block; ++row)
      parts[row] = load_up_to(input + row * length, length);
    for (int64_t row = 0; row < block; ++row, input += length, output += length) {
      for (int64_t i = 0; i < length; i += kLanes) {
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
