// Which keys a mask leaves any weight.
#pragma once

#include "backends/cpu/attention/kernels/attention.h"

namespace twite::internal::cpu {

// A mask hides a key with this or less. Floats there are 10^22 apart, so beside any that is more,
// the key weighs exactly nothing while scores are within kLargestTameScore.
inline constexpr float kHiddenScore = -1e30F;
inline constexpr float kLargestTameScore = 1e20F;

// Gives each query its first to its last visible key, or all if it sees none, and returns the range
// of them all.
template <Isa I>
KeyRange find_visible(const ScoreMask& mask, int64_t queries, int64_t keys, KeyRange* each);

// Whether the mask leaves each query's scores as they are, from its first to its last visible key.
template <Isa I>
bool is_idle_within(const ScoreMask& mask, int64_t queries, const KeyRange* each);

// Whether no score is larger in size than `limit`, and values are finite, so that a query's result
// is the same without the keys that only others see.
template <Isa I>
bool is_tame(const AttentionJob& job, int64_t first_query, int64_t end_query, float limit);

}  // namespace twite::internal::cpu
