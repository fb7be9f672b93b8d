// Consecutive rows of an elementwise result, and where a kernel finds their operands.
#pragma once

#include <cstdint>

namespace twite::internal::cpu {

struct OperandRows {
  const void* data = nullptr;
  int64_t row_step = 0;     // In elements.
  bool is_uniform = false;  // Then one element stands for all of a row.
};

inline constexpr int kMostOperands = 3;

struct RowBlock {
  void* output = nullptr;
  OperandRows sources[kMostOperands];
  int64_t count = 0;  // In a row.
  int64_t rows = 1;
};

}  // namespace twite::internal::cpu
