// A strided copy, with its loops in the order that suits the cache and a kernel for the inner two.
#pragma once

#include "backends/cpu/layout/kernels/line_transposition.h"
#include "backends/cpu/layout/kernels/weave.h"
#include "backends/cpu/layout/transposition.h"
#include "backends/shared/strided_copy.h"
#include "base/thread_pool.h"

namespace twite::internal::cpu {

class CopyPlan {
 public:
  CopyPlan(Isa isa, const StridedCopy& copy, int64_t element_bytes);

  void run(const std::byte* source, std::byte* target, ThreadPool& pool) const;

 private:
  using Loop = StridedCopy::Axis;  // With strides in bytes.

  // What moves a block, which is `across_` by a part of `along_`.
  enum class Kernel : uint8_t {
    kPieces,
    kWeave,
    kReversal,
    kTransposition,
    kSmallSquares,
    kUnweaving,
    kLines,
    kPixels,
    kPlanes
  };

  bool is_worth_reversing(int index) const;
  Loop take_loop(int index);
  void choose_transposition(int dense_in_target, int dense_in_source);
  int64_t start_of(int64_t part) const;
  void run_blocks(const std::byte* source, std::byte* target, int64_t first, int64_t end) const;
  void move_block(const std::byte* source, std::byte* target, int64_t count) const;
  void move_pieces(const std::byte* source, std::byte* target, int64_t count) const;
  void move_pixels(const std::byte* source, std::byte* target, int64_t count) const;
  void move_planes(const std::byte* source, std::byte* target, int64_t count) const;
  void transpose_units(TargetRows target, SourceRows source, int64_t rows, int64_t columns) const;

  Isa isa_;
  Loop outer_[2 * kMaxRank + 2];  // Outermost first.
  int outer_count_ = 0;
  Loop along_;
  Loop across_;
  Loop channels_;       // Within each step of `along_`, for kPixels and kPlanes.
  int64_t unit_bytes_;  // What is consecutive on both sides.
  int64_t parts_ = 1;   // Of `along_`.
  int64_t blocks_ = 0;
  bool is_uncached_ = false;
  double cycles_ = 0;
  Kernel kernel_ = Kernel::kPieces;
  LineTransposition lines_ = nullptr;
  WeaveFunction weave_ = nullptr;
};

}  // namespace twite::internal::cpu
