#pragma once

#include "passes/patterns/polynomial.h"
#include "passes/patterns/view.h"

namespace twite::internal::patterns {

// scale * (x - mean) / sqrt(variance + epsilon) + shift, or the same with no mean taken away.
//
// The input is [batches, pixels, groups, length], and each group of a batch has a mean of its own.
// With one pixel there is one group, and these are simply rows. Element i has entry
// i / channel_step % channels of the scale and the shift. Transposes on both sides that cancel are
// part of the pattern.
struct Normalization {
  static std::optional<Normalization> of(const Scope& scope, TensorId output);
  std::vector<TensorId> sources() const { return aliases; }

  // Every row has the same entries, one for each column.
  bool is_along_rows() const {
    return pixels == 1 && channel_step == 1 && std::ssize(scale) == length && activation == nullptr;
  }
  OpCode code() const {
    return !is_along_rows() ? OpCode::kGroupNorm
           : is_centred     ? OpCode::kLayerNorm
                            : OpCode::kRmsNorm;
  }

  std::vector<TensorId> aliases;  // The input, in each shape that it is read in.
  int64_t batches = 1;
  int64_t pixels = 1;
  int64_t groups = 1;
  int64_t length = 0;

  bool is_centred = false;
  float epsilon = 0;

  // A function of each result. PyTorch's converter leaves one before the transpose that follows.
  const Node* activation = nullptr;

  // With pixels, there is a channel for each element of one. Otherwise a row has whole channels,
  // and if those are single elements, they do not wrap around within it.
  int64_t channel_step = 1;
  std::vector<float> scale;
  std::vector<float> shift;
};

// Whether it is one of those that a norm may have.
bool is_activation(const Node& node);

}  // namespace twite::internal::patterns
