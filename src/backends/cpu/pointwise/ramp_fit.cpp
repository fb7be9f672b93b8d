#include "backends/cpu/pointwise/ramp_fit.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace twite::internal::cpu {
namespace {

// `y` is indexed by x, from `first` to `last`. Each point bounds the offset on both sides, and
// where two bounds cross, their order says which way the slope must go.
std::optional<Ramp::Side> fit_side(const int* y, int first, int last, int shift) {
  for (int gentlest = INT16_MIN, steepest = INT16_MAX; gentlest <= steepest;) {
    const int slope = (gentlest + steepest) >> 1;
    std::pair<int, int> least = {INT16_MIN, 0};
    std::pair<int, int> most = {INT16_MAX, 0};
    for (int x = first; x <= last; ++x) {
      const int rise = x * slope >> 8;
      if (y[x] > INT8_MIN) least = std::max(least, {(y[x] << shift) - rise, x});
      if (y[x] < INT8_MAX) most = std::min(most, {((y[x] + 1) << shift) - 1 - rise, x});
    }
    if (least.first <= most.first)
      return Ramp::Side{static_cast<int16_t>(slope), static_cast<int16_t>(least.first)};
    if (least.second > most.second) {
      gentlest = slope + 1;
    } else {
      steepest = slope - 1;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Ramp> fit_ramp(const std::array<uint8_t, 256>& table, const TensorDecl& input,
                             const TensorDecl& output) {
  const auto flip_of = [](const TensorDecl& tensor) -> uint8_t {
    return tensor.type == DataType::kUint8 ? 128 : 0;
  };
  Ramp ramp = {flip_of(input), flip_of(output)};
  int values[256];
  int* const y = values - INT8_MIN;
  unsigned steepest = 1;
  for (int x = INT8_MIN; x <= INT8_MAX; ++x) {
    y[x] = static_cast<int8_t>(table[(x & 255) ^ ramp.input_flip] ^ ramp.output_flip);
    if (x > INT8_MIN) steepest = std::max<unsigned>(steepest, std::abs(y[x] - y[x - 1]));
  }
  // A slope has 15 bits, of which a steep one leaves fewer for its fraction.
  ramp.shift = std::max(7 - static_cast<int>(std::bit_width(steepest - 1)), 0);
  // TFLite rounds differently on each side of the zero point. A line with no bend is halved, if
  // one slope does not give it all.
  for (const int bend : {INT8_MAX, input.quantization.zero_point() - ramp.input_flip, 0, -20, 20}) {
    ramp.bend = static_cast<int8_t>(std::clamp<int>(bend, INT8_MIN, INT8_MAX));
    const auto left = fit_side(y, INT8_MIN, ramp.bend, ramp.shift);
    const auto right = left ? fit_side(y, ramp.bend + 1, INT8_MAX, ramp.shift) : std::nullopt;
    if (!right) continue;
    ramp.left = *left;
    ramp.right = *right;
    return ramp;
  }
  return std::nullopt;
}

}  // namespace twite::internal::cpu
