#include "backends/cpu/attention/kernels/visibility.h"

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// `shows` takes an entry or a vector of them.
template <class Entry, class Shows>
TWITE_INLINE KeyRange visible_in(const Entry* row, int64_t keys, const Shows& shows) {
  KeyRange range = {0, keys};
  while (range.end >= kLanes && !is_any(shows(load(row + range.end - kLanes)))) range.end -= kLanes;
  while (range.end > 0 && !shows(row[range.end - 1])) --range.end;
  if (range.end == 0) return {0, keys};
  while (range.first + kLanes <= range.end && !is_any(shows(load(row + range.first))))
    range.first += kLanes;
  while (!shows(row[range.first])) ++range.first;
  return range;
}

TWITE_INLINE KeyRange visible_in(const ScoreMask& mask, int64_t offset, int64_t keys) {
  if (!mask.fills) {
    return visible_in(static_cast<const float*>(mask.data) + offset, keys,
                      [](auto entry) { return (entry <= kHiddenScore) == 0; });
  }
  return visible_in(static_cast<const uint8_t*>(mask.data) + offset, keys,
                    [&](auto entry) { return mask.filled_where ? entry == 0 : entry != 0; });
}

template <class Entry, class Changes>
TWITE_INLINE bool changes_any(const Entry* row, KeyRange range, const Changes& changes) {
  for (; range.first + kLanes <= range.end; range.first += kLanes) {
    if (is_any(changes(load(row + range.first)))) return true;
  }
  while (range.first < range.end && !changes(row[range.first])) ++range.first;
  return range.first < range.end;
}

// NaN counts as more than infinity, as its bits are.
[[gnu::noinline]] float largest_in(const HeadMatrix& matrix, int64_t first, int64_t end,
                                   int64_t size) {
  const bool by_rows = matrix.column_step == 1;
  const int64_t length = by_rows ? size : end - first;
  const float* line = matrix.data + first * matrix.row_step;
  Ints largest = {};
  for (int64_t left = by_rows ? end - first : size; left > 0; --left) {
    for (int64_t at = 0; at < length; at += kLanes)
      largest = greater(largest, bit_cast<Ints>(load_up_to(line + at, length - at)) & INT32_MAX);
    line += by_rows ? matrix.row_step : matrix.column_step;
  }
  return bit_cast<float>(fold(largest, [](Ints a, Ints b) { return greater(a, b); }));
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
KeyRange find_visible(const ScoreMask& mask, int64_t queries, int64_t keys, KeyRange* each) {
  KeyRange all = {keys, 0};
  for (int64_t query = 0; query < queries; ++query) {
    const int64_t offset = mask.row_offsets[query];
    const bool repeats = query > 0 && offset == mask.row_offsets[query - 1];
    each[query] = repeats ? each[query - 1] : visible_in(mask, offset, keys);
    all = {lesser(all.first, each[query].first), greater(all.end, each[query].end)};
  }
  return all;
}

template <Isa I>
bool is_idle_within(const ScoreMask& mask, int64_t queries, const KeyRange* each) {
  for (int64_t query = 0; query < queries; ++query) {
    const int64_t offset = mask.row_offsets[query];
    if (query > 0 && offset == mask.row_offsets[query - 1]) continue;
    const bool changes =
        mask.fills
            ? changes_any(static_cast<const uint8_t*>(mask.data) + offset, each[query],
                          [&](auto entry) { return mask.filled_where ? entry != 0 : entry == 0; })
            : changes_any(static_cast<const float*>(mask.data) + offset, each[query],
                          [](auto entry) { return entry != 0.0F; });
    if (changes) return false;
  }
  return true;
}

template <Isa I>
bool is_tame(const AttentionJob& job, int64_t first_query, int64_t end_query, float limit) {
  const auto [first, end] = job.seen;
  const float score = largest_in(job.queries, first_query, end_query, job.key_size) *
                      __builtin_fabsf(job.scale) * largest_in(job.keys, first, end, job.key_size) *
                      static_cast<float>(job.key_size);
  return score <= limit && largest_in(job.values, first, end, job.value_size) <= __FLT_MAX__;
}

template KeyRange find_visible<kIsa>(const ScoreMask&, int64_t, int64_t, KeyRange*);
template bool is_idle_within<kIsa>(const ScoreMask&, int64_t, const KeyRange*);
template bool is_tame<kIsa>(const AttentionJob&, int64_t, int64_t, float);

}  // namespace twite::internal::cpu
