#pragma once

#include <cstdint>

namespace twite::internal::cpu {

// Tap t of output position p reads input position p * stride - padding + t * dilation.
struct Axis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;
};

// The input positions that the windows cover, padding included.
constexpr int64_t reach(const Axis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
}

// A window sliding over a batch of NHWC images.
struct Geometry {
  int64_t batch = 1;
  Axis y;
  Axis x;
  int64_t channels = 0;  // Of the input.
};

}  // namespace twite::internal::cpu
