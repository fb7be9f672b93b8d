#include "backends/cpu/norm/kernels/float_softmax.h"

#include "backends/cpu/simd/functions.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

constexpr int kMostHeldVectors = 8;
constexpr int64_t kLongestHeldRow = kMostHeldVectors * kLanes;

// A vector of rows at a time, as for a segmentation's classes. Their weights are held apart from
// the output, where a load would wait for the masked store of the row before.
TWITE_INLINE void softmax_short_rows(float* output, const float* input, int64_t rows, int64_t count,
                                     float rate) {
  const int64_t last = (count - 1) / kLanes;
  const int64_t last_lanes = count - last * kLanes;
  Floats held[kLanes][kMostHeldVectors];
  Floats parts[kLanes] = {};
  float found[kLanes];
  for (; rows > 0; rows -= kLanes) {
    const int64_t block = lesser<int64_t>(rows, kLanes);
    for (int64_t row = 0; row < block; ++row, input += count) {
      Floats peaks = held[row][last] = load_or(input + last * kLanes, last_lanes, -kInfinity);
      TWITE_KEEP_ROLLED for (int64_t n = 0; n < last; ++n) peaks =
          max(peaks, held[row][n] = load(input + n * kLanes));
      parts[row] = peaks;
    }
    store(found, fold_each(parts, max));
    for (int64_t row = 0; row < block; ++row) {
      Floats sums = {};
      TWITE_KEEP_ROLLED for (int64_t n = 0; n <= last; ++n) sums += held[row][n] =
          exp2_of_negative((held[row][n] - found[row]) * rate);
      parts[row] = sums;
    }
    store(found, 1.0F / sum_each(parts));
    for (int64_t row = 0; row < block; ++row, output += count) {
      TWITE_KEEP_ROLLED for (int64_t n = 0; n < last; ++n)
          store(output + n * kLanes, held[row][n] * found[row]);
      store_up_to(output + last * kLanes, held[row][last] * found[row], last_lanes);
    }
  }
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void softmax_rows(float* output, const float* input, int64_t rows, int64_t count, float beta) {
  // Each pass waits on the one before, so short rows go through each several at a time.
  constexpr int64_t kMostRows = 16;
  const int64_t together = lesser(divide_up<int64_t>(2048, count), kMostRows);
  const float rate = lesser(beta * 1.44269504F, __FLT_MAX__);
  if (count <= kLongestHeldRow) return softmax_short_rows(output, input, rows, count, rate);
  for (; rows > 0; rows -= together, input += together * count, output += together * count) {
    const int64_t block = lesser(rows, together);
    float found[kMostRows];
    for (int64_t row = 0; row < block; ++row) {
      const float* from = input + row * count;
      Floats peaks = splat(-kInfinity);
      for_vectors(
          count, TWITE_VECTOR_STEP { peaks = max(peaks, load_or(from + i, lanes, -kInfinity)); });
      found[row] = fold(peaks, max);
    }
    for (int64_t row = 0; row < block; ++row) {
      const float peak = found[row];
      double total = 0;
      for (int64_t first = 0; first < count; first += kLongestChain * kLanes) {
        const float* from = input + row * count + first;
        float* to = output + row * count + first;
        Floats sums = {};
        for_vectors(
            lesser(count - first, kLongestChain * kLanes), TWITE_VECTOR_STEP {
              const Floats weights =
                  exp2_of_negative((load_or(from + i, lanes, -kInfinity) - peak) * rate);
              store_up_to(to + i, weights, lanes);
              sums += weights;
            });
        total += fold(sums, [](Floats a, Floats b) { return a + b; });
      }
      found[row] = 1 / static_cast<float>(total);
    }
    for (int64_t row = 0; row < block; ++row) {
      float* to = output + row * count;
      const float scale = found[row];
      for_vectors(
          count,
          TWITE_VECTOR_STEP { store_up_to(to + i, load_up_to(to + i, lanes) * scale, lanes); });
    }
  }
}

template void softmax_rows<kIsa>(float*, const float*, int64_t, int64_t, float);

}  // namespace twite::internal::cpu
