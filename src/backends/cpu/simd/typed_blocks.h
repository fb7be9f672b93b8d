// Goes through rows of elements of any type, in the blocks of pointwise/kernels/typed.h.
#pragma once

#include "backends/cpu/pointwise/kernels/typed.h"
#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {

// Gives the blocks of a source's rows. A uniform row's are all one, which is held here.
template <class T>
class BlockReader {
 public:
  TWITE_INLINE explicit BlockReader(const OperandRows& source)
      : source_(source), mask_(source.is_uniform ? 0 : -1) {}

  TWITE_INLINE void start_row(int64_t row) {
    row_ = static_cast<const T*>(source_.data) + row * source_.row_step;
    if (!source_.is_uniform) return;
    using Vector [[gnu::vector_size(sizeof(Ints))]] = T;
    const Vector values = *row_ - Vector{};  // A sum would lose the sign of a zero.
    TWITE_UNROLL for (size_t i = 0; i < kTypedBlock; i += sizeof(Ints) / sizeof(T))
        write(held_ + i, values);
    row_ = held_;
  }

  TWITE_INLINE const T* block_at(int64_t column) const { return row_ + (column & mask_); }

 private:
  OperandRows source_;
  int64_t mask_;
  const T* row_ = nullptr;
  alignas(Ints) T held_[kTypedBlock];
};

// Calls map(output, operands...) for each block. A row's last is moved back to end with the row.
template <class Out, class Map, class... Readers>
TWITE_INLINE void for_blocks(const RowBlock& block, const Map& map, Readers&&... readers) {
  constexpr bool kBroadcasts = sizeof...(Readers) > 1;
  auto* output = static_cast<Out*>(block.output);
  const int64_t rows = kBroadcasts ? block.rows : 1;
  const int64_t last = block.count - kTypedBlock;
  for (int64_t row = 0; row < rows; ++row, output += last + kTypedBlock) {
    (readers.start_row(row), ...);
    for (int64_t next = 0; next < last + kTypedBlock; next += kTypedBlock) {
      const int64_t column = lesser(next, last);
      map(output + column, readers.block_at(column)...);
    }
  }
}

}  // namespace twite::internal::cpu::TWITE_ISA
