#pragma once

#include "passes/patterns/view.h"

namespace twite::internal::patterns {

// softmax(beta * masks(scale * queries keys)) values, for each of a batch.
struct Attention {
  // Added to the scores, unless it has a `fill`. It then holds bools, and scores where those are
  // `filled_where` are replaced.
  struct Mask {
    TensorId source;
    int64_t offset;
    Walk batches;
    Walk rows;  // The elements of a row are consecutive.
    std::optional<float> fill;
    bool filled_where;
  };

  static std::optional<Attention> of(const Scope& scope, TensorId output);
  std::vector<TensorId> sources() const;

  int64_t batches;
  int64_t query_count;
  int64_t key_count;
  int64_t key_size;
  int64_t value_size;

  // Each has a row for a query or a key, and one of its steps is 1. The scales are in `scale`.
  Matrices queries;
  Matrices keys;
  Matrices values;
  Matrices result;  // In the output. Its column step is 1.

  float scale;
  std::vector<Mask> masks;
  float beta;

  // Where the last mask has filled a score, the weight is made zero after the softmax.
  bool zeroes_filled = false;
};

}  // namespace twite::internal::patterns
