// Sums and products of two tensors of bytes, in one pass.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"
#include "backends/cpu/pointwise/kernels/coding.h"
#include "backends/cpu/pointwise/kernels/row_block.h"

namespace twite::internal::cpu {

// Rows of `count` bytes. The output may be either operand, and has the same step as `b`.
struct BytePairs {
  uint8_t* output = nullptr;
  const uint8_t* a = nullptr;
  const uint8_t* b = nullptr;
  int64_t count = 0;
  int64_t rows = 1;
  int64_t a_step = 0;
  int64_t b_step = 0;
};

// Operation is ByteSum or ByteProduct.
template <Isa I, class Operation>
void combine_bytes(const BytePairs& pairs, const Operation& operation);

// For a block whose second source is uniform, and whose first is not. Only x86 spends code on it.
template <Isa I, class Operation>
void combine_with_uniform(const RowBlock& block, const Operation& operation);

}  // namespace twite::internal::cpu
