#include "backends/cpu/layout/copy_plan.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/layout/movement.h"
#include "backends/shared/short_copies.h"

namespace twite::internal::cpu {
namespace {

template <class Unit>
void copy_units(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step,
                int64_t count) {
  // If it knew these offsets, GCC would make each address from the one before, a cycle apart.
  constexpr int kTogether = 4;
  ptrdiff_t to_offsets[kTogether];
  ptrdiff_t from_offsets[kTogether];
#pragma GCC unroll 4
  for (int i = 0; i < kTogether; ++i) {
    to_offsets[i] = i * to_step;
    from_offsets[i] = i * from_step;
    if (i > 0) __asm__("" : "+r"(to_offsets[i]), "+r"(from_offsets[i]));
  }
  for (; count >= kTogether; count -= kTogether) {
#pragma GCC unroll 4
    for (int i = 0; i < kTogether; ++i)
      std::memcpy(to + to_offsets[i], from + from_offsets[i], sizeof(Unit));
    to += kTogether * to_step;
    from += kTogether * from_step;
  }
  for (int64_t i = 0; i < count; ++i)
    std::memcpy(to + i * to_step, from + i * from_step, sizeof(Unit));
}

}  // namespace

CopyPlan::CopyPlan(Isa isa, const StridedCopy& copy, int64_t element_bytes)
    : isa_(isa), unit_bytes_(element_bytes) {
  if (copy.count() == 0) return;
  for (const Loop& axis : copy.axes()) {
    outer_[outer_count_++] = {axis.count, axis.source_stride * element_bytes,
                              axis.target_stride * element_bytes};
  }
  const auto find = [&](const auto& test) {
    int index = outer_count_ - 1;
    while (index >= 0 && !test(outer_[index])) --index;
    return index;
  };
  const auto is_dense_in_target = [&](const Loop& loop) {
    return loop.target_stride == unit_bytes_;
  };
  const auto is_dense_in_source = [&](const Loop& loop) {
    return loop.source_stride == unit_bytes_;
  };
  int in_target = find(is_dense_in_target);
  if (in_target >= 0 && is_dense_in_source(outer_[in_target])) {
    unit_bytes_ *= take_loop(in_target).count;
    in_target = find(is_dense_in_target);
  }
  const int in_source = find(is_dense_in_source);
  const bool fills_lanes =
      unit_bytes_ <= 8 && std::has_single_bit(static_cast<uint64_t>(unit_bytes_)) && in_target >= 0;
  if (fills_lanes && in_source >= 0 && in_source != in_target) {
    choose_transposition(in_target, in_source);
  } else if (fills_lanes && is_worth_reversing(in_target)) {
    kernel_ = Kernel::kReversal;
    across_ = take_loop(in_target);
    weave_ = TWITE_KERNEL(isa, reverser)(static_cast<int>(unit_bytes_), across_.count);
  }
  if (kernel_ == Kernel::kPieces || kernel_ == Kernel::kReversal) {
    // A short loop costs more to start than to run, so a longer one goes inside it.
    const bool is_tiny =
        kernel_ == Kernel::kPieces && outer_count_ > 2 &&
        outer_[outer_count_ - 1].count * outer_[outer_count_ - 2].count * unit_bytes_ <= 128 &&
        outer_[outer_count_ - 3].count >= 32;
    const int longer =
        is_tiny ? outer_count_ - 3 : find([](const Loop& loop) { return loop.count >= 8; });
    const bool is_short = longer >= 0 && unit_bytes_ <= 256;
    along_ = take_loop(is_short ? longer : outer_count_ - 1);
    if (kernel_ == Kernel::kPieces && is_short && longer < outer_count_)
      across_ = take_loop(outer_count_ - 1);
  }
  // A block stays in L1, unless that would leave a kernel less than it needs.
  constexpr int64_t kBlockBytes = 16 << 10;
  const int64_t fewest = kernel_ == Kernel::kPieces || kernel_ == Kernel::kReversal ? 1 : 64;
  parts_ = std::max<int64_t>(
      along_.count / std::max(kBlockBytes / (across_.count * unit_bytes_), fewest), 1);
  blocks_ = parts_;
  for (int i = 0; i < outer_count_; ++i) blocks_ *= outer_[i].count;
  const int64_t bytes = copy.count() * element_bytes;
  is_uncached_ = bytes > 8 << 20;
  cycles_ = cycles_to_move(bytes, bytes / std::max<int64_t>(unit_bytes_, 64) / 4);
}

// Rows shorter than a vector must abut, and be many.
bool CopyPlan::is_worth_reversing(int index) const {
  const int64_t bytes = outer_[index].count * unit_bytes_;
  const Loop rows = index > 0 ? outer_[index - 1] : Loop{};
  return outer_[index].source_stride == -unit_bytes_ &&
         (bytes >= 16 || (index + 1 == outer_count_ && rows.count >= 8 &&
                          rows.source_stride == bytes && rows.target_stride == bytes));
}

CopyPlan::Loop CopyPlan::take_loop(int index) {
  if (index < 0) return {};
  const Loop loop = outer_[index];
  std::copy(outer_ + index + 1, outer_ + outer_count_--, outer_ + index);
  return loop;
}

void CopyPlan::choose_transposition(int dense_in_target, int dense_in_source) {
  const Loop rows = outer_[dense_in_target];
  const Loop columns = outer_[dense_in_source];
  const auto unit = static_cast<int>(unit_bytes_);
  const auto is_of_pixels = [&](const Loop& loop) {
    return loop.count >= kFewestWoven && loop.source_stride == columns.count * unit &&
           loop.target_stride != unit;
  };
  const auto is_of_planes = [&](const Loop& loop) {
    return loop.count >= kFewestWoven && loop.target_stride == rows.count * unit &&
           loop.source_stride != unit;
  };
  const auto find_loop = [&](const auto& test) {
    return static_cast<int>(std::find_if(outer_, outer_ + outer_count_, test) - outer_);
  };
  const int64_t short_bytes = std::min(rows.count, columns.count) * unit;
  across_ = rows;
  along_ = columns;
  if (rows.count <= kMostPlanes && columns.count >= kFewestWoven &&
      columns.target_stride == rows.count * unit) {
    kernel_ = Kernel::kWeave;
    weave_ = TWITE_KERNEL(isa_, interleaver)(unit, static_cast<int>(rows.count));
  } else if (columns.count <= kMostPlanes && rows.count >= kFewestWoven &&
             rows.source_stride == columns.count * unit) {
    kernel_ = Kernel::kWeave;
    weave_ = TWITE_KERNEL(isa_, deinterleaver)(unit, static_cast<int>(columns.count));
    std::swap(across_, along_);
  } else if (short_bytes >= 16) {
    const int lanes = traits_of(isa_).lanes;
    lines_ =
        line_transposition(crowds_cache_sets(columns.target_stride) ? std::min(lanes, 8) : lanes,
                           unit, std::min(rows.count, columns.count));
    kernel_ = lines_ != nullptr ? Kernel::kLines : Kernel::kTransposition;
  } else if (unit <= 2 && rows.count >= 4 * kFewestWoven &&
             rows.source_stride == columns.count * unit) {
    kernel_ = Kernel::kUnweaving;
    std::swap(across_, along_);
  } else if (unit <= 2 && columns.count >= 4 * kFewestWoven &&
             columns.target_stride == rows.count * unit) {
    kernel_ = Kernel::kTransposition;
  } else if (rows.count * unit >= 16 && find_loop(is_of_pixels) < outer_count_) {
    kernel_ = Kernel::kPixels;
    channels_ = columns;
  } else if (columns.count * unit >= 16 && find_loop(is_of_planes) < outer_count_) {
    kernel_ = Kernel::kPlanes;
    channels_ = std::exchange(across_, columns);
  } else if (unit <= 2 && short_bytes >= 8) {
    kernel_ = Kernel::kSmallSquares;
  } else {
    across_ = {};
    return;
  }
  take_loop(std::max(dense_in_target, dense_in_source));
  take_loop(std::min(dense_in_target, dense_in_source));
  if (kernel_ == Kernel::kPixels) along_ = take_loop(find_loop(is_of_pixels));
  if (kernel_ == Kernel::kPlanes) along_ = take_loop(find_loop(is_of_planes));
}

void CopyPlan::transpose_units(TargetRows target, SourceRows source, int64_t rows,
                               int64_t columns) const {
#if defined(__x86_64__)
  if (isa_ != Isa::kPortable && unit_bytes_ == 1 && rows >= 32 && columns >= 16) {
    return transpose_bytes_by_lines<Isa::kAvx2>(target.data, target.stride, source.data,
                                                source.stride, rows, columns);
  }
  const auto [shorter, longer] = std::minmax(rows, columns);
  if (const auto lines =
          line_transposition(traits_of(isa_).lanes, static_cast<int>(unit_bytes_), shorter))
    return lines(target.data, target.stride, source.data, source.stride, rows, columns, 0, false);
  if (isa_ != Isa::kPortable && unit_bytes_ == 4 && shorter >= 4 && shorter < 8 && longer >= 8) {
    return transpose_thin<Isa::kAvx2>(target.data, target.stride, source.data, source.stride, rows,
                                      columns);
  }
#endif
  transpose(target, source, rows, columns, static_cast<int>(unit_bytes_));
}

// Pixels too short to transpose are taken several at once, and their channels sorted out after.
void CopyPlan::move_pixels(const std::byte* source, std::byte* target, int64_t count) const {
  constexpr int64_t kSide = 64;
  std::byte turned[kSide][kSide];
  const int64_t height = kSide / unit_bytes_;
  const int64_t pixels = kSide / channels_.count;
  for (int64_t top = 0; top < across_.count; top += height) {
    const int64_t rows = std::min(height, across_.count - top);
    for (int64_t first = 0; first < count; first += pixels) {
      const int64_t end = std::min(first + pixels, count);
      transpose_units({turned[0], kSide},
                      {source + top * across_.source_stride + first * along_.source_stride,
                       across_.source_stride},
                      rows, (end - first) * channels_.count);
      with_copy_of(rows * unit_bytes_, [&](auto copy) {
        const auto* line = turned;
        for (int64_t pixel = first; pixel < end; ++pixel) {
          std::byte* const to = target + top * unit_bytes_ + pixel * along_.target_stride;
          for (int64_t c = 0; c < channels_.count; ++c)
            copy(to + c * channels_.target_stride, *line++);
        }
      });
    }
  }
}

// The other way about: the rows of too few planes are first put in the order of the target.
void CopyPlan::move_planes(const std::byte* source, std::byte* target, int64_t count) const {
  constexpr int64_t kSide = 64;
  std::byte sorted[kSide][kSide];
  const int64_t width = kSide / unit_bytes_;
  const int64_t pixels = kSide / channels_.count;
  for (int64_t left = 0; left < across_.count; left += width) {
    const int64_t columns = std::min(width, across_.count - left);
    for (int64_t first = 0; first < count; first += pixels) {
      const int64_t end = std::min(first + pixels, count);
      with_copy_of(columns * unit_bytes_, [&](auto copy) {
        auto* line = sorted;
        for (int64_t pixel = first; pixel < end; ++pixel) {
          const std::byte* const from = source + left * unit_bytes_ + pixel * along_.source_stride;
          for (int64_t c = 0; c < channels_.count; ++c)
            copy(*line++, from + c * channels_.source_stride);
        }
      });
      transpose_units({target + left * across_.target_stride + first * along_.target_stride,
                       across_.target_stride},
                      {sorted[0], kSide}, (end - first) * channels_.count, columns);
    }
  }
}

void CopyPlan::run(const std::byte* source, std::byte* target, ThreadPool& pool) const {
  if (blocks_ == 0) return;
  if (along_.count * across_.count * blocks_ > 1) {
    return share_out(pool, blocks_, cycles_, [&](int64_t first, int64_t end, int /*thread*/) {
      run_blocks(source, target, first, end);
    });
  }
  // An update in place begins with a copy of its input onto itself.
  if (source == target) return;
  share_out(pool, unit_bytes_, cycles_, [&](int64_t first, int64_t end, int /*thread*/) {
    std::memcpy(target + first, source + first, end - first);
  });
}

// A transposition's parts start on whole squares.
int64_t CopyPlan::start_of(int64_t part) const {
  const int64_t side = kernel_ >= Kernel::kTransposition && part < parts_ ? 16 : 1;
  return along_.count * part / parts_ / side * side;
}

void CopyPlan::run_blocks(const std::byte* source, std::byte* target, int64_t first,
                          int64_t end) const {
  const Loop last = outer_count_ > 0 ? outer_[outer_count_ - 1] : Loop{};
  // Parts go outside the last loop, which is short if it lay inside `along_`.
  while (first < end) {
    const int64_t part = first / last.count % parts_;
    const int64_t start = start_of(part);
    const int64_t count = start_of(part + 1) - start;
    int64_t from = start * along_.source_stride;
    int64_t to = start * along_.target_stride;
    int64_t rest = first / last.count / parts_;
    for (int i = outer_count_ - 2; i >= 0; rest /= outer_[i--].count) {
      from += rest % outer_[i].count * outer_[i].source_stride;
      to += rest % outer_[i].count * outer_[i].target_stride;
    }
    for (int64_t i = first % last.count; i < last.count && first < end; ++i, ++first) {
      move_block(source + from + i * last.source_stride, target + to + i * last.target_stride,
                 count);
    }
  }
}

void CopyPlan::move_pieces(const std::byte* source, std::byte* target, int64_t count) const {
  const Loop along = along_;
  const Loop across = across_;
  // Pieces that fill cache lines are quickest in the order of the output.
  if (unit_bytes_ > 64 && across.count > 1) {
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t j = 0; j < across.count; ++j) {
        std::memcpy(target + i * along.target_stride + j * across.target_stride,
                    source + i * along.source_stride + j * across.source_stride, unit_bytes_);
      }
    }
    return;
  }
  const auto units = unit_bytes_ == 1   ? copy_units<uint8_t>
                     : unit_bytes_ == 2 ? copy_units<uint16_t>
                     : unit_bytes_ == 4 ? copy_units<uint32_t>
                                        : nullptr;
  for (int64_t j = 0; j < across.count; ++j) {
    std::byte* const to = target + j * across.target_stride;
    const std::byte* const from = source + j * across.source_stride;
    if (units != nullptr) {
      units(to, along.target_stride, from, along.source_stride, count);
      continue;
    }
    with_copy_of(unit_bytes_, [=](auto copy) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i)
        copy(to + i * along.target_stride, from + i * along.source_stride);
    });
  }
}

void CopyPlan::move_block(const std::byte* source, std::byte* target, int64_t count) const {
  const Loop along = along_;
  const Loop across = across_;
  switch (kernel_) {
    case Kernel::kPieces:
      return move_pieces(source, target, count);
    case Kernel::kWeave:
      return weave_(
          target, source,
          along.source_stride == unit_bytes_ ? across.source_stride : across.target_stride, count);
    case Kernel::kReversal:
      if (along.source_stride == across.count * unit_bytes_ &&
          along.target_stride == along.source_stride)
        return weave_(target, source, count, across.count);
      for (int64_t i = 0; i < count; ++i)
        weave_(target + i * along.target_stride, source + i * along.source_stride, 1, across.count);
      return;
    case Kernel::kLines:
      return lines_(target, along.target_stride, source, across.source_stride, across.count, count,
                    0, is_uncached_);
    case Kernel::kTransposition:
      return transpose_units({target, along.target_stride}, {source, across.source_stride},
                             across.count, count);
    case Kernel::kSmallSquares:
      return transpose_small({target, along.target_stride}, {source, across.source_stride},
                             across.count, count, static_cast<int>(unit_bytes_));
    case Kernel::kUnweaving:
      return transpose_units({target, across.target_stride}, {source, along.source_stride}, count,
                             across.count);
    case Kernel::kPixels:
      return move_pixels(source, target, count);
    case Kernel::kPlanes:
      return move_planes(source, target, count);
  }
}

}  // namespace twite::internal::cpu
