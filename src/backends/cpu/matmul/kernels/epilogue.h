// What happens to a convolution's sums, in registers, on their way to memory.
#pragma once

#include <cstdint>

#include "backends/cpu/pointwise/kernels/strips.h"

namespace twite::internal::cpu {

enum class Curve : uint8_t { kNone, kClamp, kLeak, kHardSwish };

// Arrays are indexed by output channel, and are padded by a vector.
struct Epilogue {
  void* output = nullptr;
  int64_t channels = 0;

  // A tensor to add, which may lack the last channels. It may be the output's own memory.
  const void* residual = nullptr;
  int64_t residual_channels = 0;

  // Floats: add the residual, then apply the curve.
  Curve curve = Curve::kNone;
  float lowest = 0;
  float highest = 0;
  const float* slopes = nullptr;

  // In place of a curve, one too long for a tile's registers. Tiles leave it to apply_function().
  // `lowest` is its parameter.
  StripFunction function = nullptr;

  // Bytes: scale each channel, round and narrow. With a residual, go on as an ADD of bytes would.
  const float* scales = nullptr;
  Narrowing narrowing;
  ByteSum sum;
};

// To channels `first` to `end` - 1 of some pixels that have just been stored.
[[gnu::always_inline]] inline void apply_function(const Epilogue& epilogue, int64_t pixel,
                                                  int64_t pixels, int64_t first, int64_t end) {
  if (epilogue.function == nullptr) return;
  float* values = static_cast<float*>(epilogue.output) + pixel * epilogue.channels + first;
  const int64_t together = end - first == epilogue.channels ? pixels : 1;
  for (; pixels > 0; pixels -= together, values += together * epilogue.channels)
    epilogue.function(values, values, values, together * (end - first), {epilogue.lowest});
}

}  // namespace twite::internal::cpu
