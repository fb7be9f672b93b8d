// Folds elements into totals that stay in memory, so that any axes can be reduced a part at a time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

enum class Fold : uint8_t { kSum, kProduct, kMaximum, kMinimum };

// Extremes keep their type. Products of integers wrap, and so do sums of uint32.
template <class T, Fold F>
using TotalOf =
    std::conditional_t<F >= Fold::kMaximum || std::is_same_v<T, uint32_t>, T,
                       std::conditional_t<std::is_floating_point_v<T>, double,
                                          std::conditional_t<F == Fold::kSum, int64_t, uint32_t>>>;

// A matrix whose rows follow one another.
struct FoldJob {
  void* totals;
  const void* input;
  int64_t rows;
  int64_t length;      // Of a row.
  int64_t stride = 0;  // From one row to the next. Only fold_columns() takes more than `length`.
  const void* end = nullptr;  // Of what may be read.
};

// There is a total for each column.
template <Isa I, class T, Fold F>
void fold_columns(const FoldJob& job);

// There is a total for each row.
template <Isa I, class T, Fold F>
void fold_rows(const FoldJob& job);

// The same, for a few rows that are totals themselves.
template <Isa I, class T, Fold F>
void fold_total_rows(const FoldJob& job);

// Running sums down the columns, in doubles or in integers that wrap. `stride` may be negative.
struct ScanJob {
  void* output;
  const void* input;
  int64_t planes;
  int64_t rows;
  int64_t length;
  int64_t stride;
  bool is_exclusive;
};

template <Isa I, class T>
void scan_columns(const ScanJob& job);

}  // namespace twite::internal::cpu
