// Attention for some of one head's queries. Keys and values are read where they lie, with any
// strides, and only a block of scores is ever held.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

// A row for each query or key. One of the steps, which are in elements, is 1.
struct HeadMatrix {
  float* data;
  int64_t row_step;
  int64_t column_step;
};

// Floats that are added to the scores, or bools that say which of them become `fill`.
struct ScoreMask {
  const void* data;
  const int64_t* row_offsets;  // For each query, in elements.
  bool fills;
  bool filled_where;
  float fill;
  // Null, or the floats again with a row for each key, `query_count` long.
  const float* transposed = nullptr;
  int64_t query_count = 0;
};

struct KeyRange {
  int64_t first;
  int64_t end;
};

// softmax(beta * masks(scale * queries keys)) values
struct AttentionJob {
  HeadMatrix queries;
  HeadMatrix keys;
  HeadMatrix values;
  HeadMatrix result;             // Its column step is 1.
  KeyRange seen;                 // No other key or value is read.
  const KeyRange* seen_by_each;  // Null, or for each query.
  const KeyRange* unmasked;      // The same, for keys whose scores no mask changes.
  int64_t key_size;
  int64_t value_size;
  float scale;
  float beta;
  const ScoreMask* masks;
  int mask_count;
  const ScoreMask* zeroing;  // Null, or the last mask with a fill of 0, for the weights.

  float* scratch;  // On a cache line, with attention_scratch() floats.
};

// A score that is this far below the highest, with a beta of 1, weighs exactly nothing.
inline constexpr float kWeightlessGap = 128;

inline constexpr int kFewQueries = 8;
inline constexpr int64_t kKeysForFew = 1024;

[[gnu::always_inline]] constexpr int most_queries_at_once(const IsaTraits& traits) {
  return traits.lanes * (traits.registers >= 32 ? 4 : 3);
}

// Their scores stay in L1. Longer blocks spend less on each tile of results.
[[gnu::always_inline]] constexpr int64_t most_keys_at_once(const IsaTraits& traits) {
  return traits.lanes == 8 ? 256 : 64;
}

constexpr int64_t attention_scratch(const IsaTraits& traits, int64_t key_size, int64_t value_size) {
  constexpr int kTallestTile = 8;
  const int64_t in_lanes = most_queries_at_once(traits) *
                           (key_size + value_size + kTallestTile + most_keys_at_once(traits));
  const int64_t few = kFewQueries * (key_size + 2 * (value_size + traits.lanes) + kKeysForFew);
  return in_lanes > few ? in_lanes : few;
}

// Each lane takes a query, so that the running softmax needs no sum across lanes.
template <Isa I>
void attend(const AttentionJob& job, int64_t first, int64_t end);

// For up to kFewQueries, as when a language model decodes. The lanes go along keys or values.
template <Isa I>
void attend_few(const AttentionJob& job, int64_t first, int64_t end);

}  // namespace twite::internal::cpu
