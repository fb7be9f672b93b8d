// Reads a tensor a strip at a time, as if it had been broadcast to another shape.
#pragma once

#include <cstdint>

#include "backends/cpu/isa.h"
#include "backends/cpu/pointwise/kernels/row_block.h"
#include "graph/shape.h"

namespace twite::internal::cpu {

// Short enough for a few strips to stay in L1.
inline constexpr int64_t kStrip = 1024;

// The elements that a strip needs room for, since kernels may write a vector past its end.
inline constexpr int64_t kStripRoom = kStrip + 64;

class Operand {
 public:
  // Elements are of 1, 2, 4 or 8 bytes.
  Operand(Isa isa, const Shape& source, const Shape& target, int64_t element_bytes);

  bool is_broadcast() const { return rank_ > 1 || strides_[0] == 0; }
  int64_t element_bytes() const { return width_; }

  // An operand that repeats with a short period is laid out once by prepare(), and then only read.
  int64_t prepared_bytes() const { return period_ == 0 ? 0 : (period_ + kStripRoom) * width_; }
  void prepare(const std::byte* data, std::byte* prepared) const;

  // Elements `first` to `first + count` - 1 of the broadcast tensor: where they already are, or
  // else written to `strip`.
  const std::byte* read(const std::byte* data, const std::byte* prepared, int64_t first,
                        int64_t count, std::byte* strip) const;

  // How many elements in a row are consecutive in the source, or all the same one.
  int64_t row() const { return sizes_[0]; }
  // How many are in such rows that are evenly spaced.
  int64_t plane() const { return sizes_[0] * (rank_ > 1 ? sizes_[1] : 1); }
  bool is_uniform() const { return strides_[0] == 0; }

  // Where the block's rows lie, which start at element `first`. It cuts the block to those that
  // are evenly spaced.
  OperandRows find_rows(const std::byte* data, int64_t first, RowBlock& block) const;

 private:
  const std::byte* element(const std::byte* data, int64_t index) const;
  void gather(std::byte* to, const std::byte* data, int64_t first, int64_t count) const;

  // The target's axes, innermost first, merged where they can be. Strides are 0 or the source's.
  int rank_ = 0;
  int64_t sizes_[kMaxRank + 1] = {};
  int64_t strides_[kMaxRank + 1] = {};
  int64_t period_ = 0;
  int64_t prepared_count_ = 0;
  int64_t width_;
  void (*repeat_)(void*, const void*, int64_t, int64_t, int64_t);
};

}  // namespace twite::internal::cpu
