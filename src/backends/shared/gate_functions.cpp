#include "backends/shared/gate_functions.h"

#include <algorithm>

#include "backends/shared/fixed_point.h"
#include "base/errors.h"

namespace twite::internal {

int32_t clip_in_steps(float clip, float scale) {
  const float steps = clip / scale;
  return steps >= 1 ? static_cast<int32_t>(std::min<float>(steps, INT16_MAX)) : kNoClip;
}

int16_t sigmoid_of_gate(int16_t x) { return static_cast<int16_t>(gate_sigmoid<int32_t>(x)); }

int16_t tanh_of_gate(int16_t x, int fraction_bits) {
  return static_cast<int16_t>(gate_tanh<int32_t>(x, fraction_bits));
}

Result<int> cell_fraction_bits(float scale) {
  const int bits = -power_of_two_exponent(scale).value_or(0);
  TWITE_REFUSE_UNLESS(bits >= 9 && bits <= 15, "the cell state has a scale of ", scale,
                      ", and must have a power of two from 2^-15 to 2^-9");
  return bits;
}

}  // namespace twite::internal
