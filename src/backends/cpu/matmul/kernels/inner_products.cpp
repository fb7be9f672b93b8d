#include "backends/cpu/matmul/kernels/inner_products.h"

#include <type_traits>

#include "backends/cpu/simd/compact_tiles.h"
#include "backends/cpu/simd/inner_operands.h"
#include "backends/cpu/simd/inner_tiles.h"
#include "backends/cpu/simd/panel_places.h"

#if defined(__AVX512F__)

namespace twite::internal::cpu::TWITE_ISA {
namespace {

struct StagedRow {
  const float* elements;
  float start;
  float unit;
  ptrdiff_t output;  // In floats, as is the next.
  ptrdiff_t residual;
};

// Those that are paired, or those that are not.
struct RowList {
  int count = 0;
  StagedRow rows[kMostInnerRows];

  // Tiles have an even number of rows, so an odd one is computed and stored twice.
  TWITE_INLINE void even_out() {
    if (count % 2 == 0) return;
    rows[count] = rows[count - 1];
    ++count;
  }
};

// A window of one run stays where it is.
TWITE_INLINE const float* join_runs(const MatrixJob& job, int row, float* room) {
  const auto* const start = static_cast<const float*>(job.rows[row]);
  if (job.run_count == 1) return start + job.run_offsets[0];
  for (int run = 0; run < job.run_count; ++run) {
    for_vectors(
        job.run_length, TWITE_VECTOR_STEP {
          store(room + run * job.run_length + i,
                load_up_to(start + job.run_offsets[run] + i, lanes));
        });
  }
  return room;
}

[[gnu::noinline]] void stage_rows(const MatrixJob& job, RowList& paired, RowList& plain) {
  const int terms = job.run_count * job.run_length;
  const ptrdiff_t stride = inner_row_stride(terms);
  for (int first = 0; first < job.row_count; first += kLanes) {
    const int count = lesser(job.row_count - first, kLanes);
    float* const staged = reinterpret_cast<float*>(job.scratch) + first * stride;
    const float* rows[kLanes];
    for (int i = 0; i < count; ++i) rows[i] = join_runs(job, first + i, staged + i * stride);
    const Balance balance = balance_rows(staged, stride, rows, count, terms);
    const uint32_t may_pair = lane_bits(balance.may_pair);
    for (int i = 0; i < count; ++i) {
      RowList& list = (may_pair >> i & 1) != 0 ? paired : plain;
      const int64_t pixel = job.first_pixel + first + i;
      list.rows[list.count++] = {staged + i * stride, balance.starts[i], balance.units[i],
                                 pixel * job.epilogue->channels,
                                 pixel * job.epilogue->residual_channels};
    }
  }
  paired.even_out();
  plain.even_out();
}

template <int Rows, int Width>
TWITE_INLINE void fetch_rows(const Epilogue& epilogue, const TilePlace<Width>& columns,
                             const StagedRow* rows) {
  const auto fetch = [&](const void* tensor, ptrdiff_t StagedRow::* offset) TWITE_INLINE_LAMBDA {
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      prefetch(bit_cast<uintptr_t>(tensor) + 4 * (rows[m].*offset + columns.channel[n]));
    });
  };
  fetch(epilogue.output, &StagedRow::output);
  if (epilogue.residual != nullptr && epilogue.residual != epilogue.output)
    fetch(epilogue.residual, &StagedRow::residual);
}

// As finish_floats(), for rows that need not be neighbours.
template <int Rows, int Width>
TWITE_INLINE void finish_rows(Floats (&tile)[Rows][Width], const Epilogue& epilogue,
                              const TilePlace<Width>& columns, const StagedRow* rows) {
  TWITE_UNROLL for (int n = 0; n < Width; ++n) {
    const int64_t left = epilogue.residual_channels - columns.channel[n];
    if (epilogue.residual == nullptr || left <= 0) break;
    const auto lanes = static_cast<int>(lesser<int64_t>(left, kLanes));
    const float* const residual = static_cast<const float*>(epilogue.residual) + columns.channel[n];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) tile[m][n] +=
        load_first(residual + rows[m].residual, lanes);
  }
  apply_curve(tile, epilogue, [&](int n) TWITE_INLINE_LAMBDA {
    return load(epilogue.slopes + columns.channel[n]);
  });
  for_tile<Rows, Width>(TWITE_TILE_STAGE {
    store(static_cast<float*>(epilogue.output) + rows[m].output + columns.channel[n], tile[m][n]);
  });
}

// An address that is fetched a little further at each step.
struct Stream {
  uintptr_t address = 0;
  ptrdiff_t bytes_in_step = 0;

  TWITE_INLINE void fetch() {
    // Into L1, where asking for a line again costs nothing.
    __builtin_prefetch(bit_cast<const void*>(address));
    address += bytes_in_step;
  }
};

class Block {
 public:
  TWITE_INLINE explicit Block(const MatrixJob& job)
      : job_(job), steps_(divide_up(job.run_count * job.run_length, 3)) {
    stage_rows(job, paired_, plain_);
    tiles_ = divide_up(paired_.count, kInnerTileRows) + divide_up(plain_.count, kInnerTileRows);
  }

  // A deep panel goes in pieces, or it would not stay in L2 from one tile to the next.
  template <int Width, class Weight>
  TWITE_INLINE void multiply(const Panel& panel) {
    constexpr ptrdiff_t kStepWeights = 3 * Width * kLanes;
    const auto* const weights = reinterpret_cast<const Weight*>(job_.weights + panel.offset);
    panel_ = &panel;
    starts_ = reinterpret_cast<const float*>(weights + steps_ * kStepWeights);
    const TilePlace<Width> columns = place_of<Width>(panel, /*overlaps=*/true);
    TWITE_UNROLL for (int n = 0; n < Width; ++n) {
      units_[n] = load(starts_ + (Width + n) * kLanes);
      if constexpr (std::is_same_v<Weight, int8_t>)
        units_[n] *= block_scales_at(job_, columns.channel[n]);
    }
    const bool may_pair = !__builtin_isnan(*starts_);
    const ptrdiff_t piece = divide_up(steps_, divide_up(steps_, kMostInnerSteps));
    for (first_step_ = 0; first_step_ < steps_; first_step_ = end_step_) {
      end_step_ = lesser(first_step_ + piece, steps_);
      fetched_ = {reinterpret_cast<uintptr_t>(weights + end_step_ * kStepWeights),
                  lesser(divide_up<int>(kStepWeights * sizeof(Weight), tiles_), 64)};
      if (fetches_rows()) fetched_ = next_rows();
      saved_ =
          reinterpret_cast<float*>(job_.scratch) + job_.row_count * inner_row_stride(3 * steps_);
      if constexpr (std::is_same_v<Weight, float>) {
        piece_ = weights + first_step_ * kStepWeights;
      } else {
        float* const room = saved_ + inner_saved_sums(job_.row_count);
        widen_steps<Width>(room, weights, first_step_, end_step_, starts_ + Width * kLanes);
        piece_ = room;
      }
      if (may_pair) {
        multiply_list<true, Width>(paired_);
      } else {
        multiply_list<false, Width>(paired_);
      }
      multiply_list<false, Width>(plain_);
    }
  }

 private:
  // A layer of few panels finds them in the cache, and would wait longest for the next block's
  // rows. Those most often follow these. One prefetch in a step is all that comes free.
  TWITE_INLINE bool fetches_rows() const {
    constexpr int kMostPanels = 4;
    return job_.panel_count <= kMostPanels && panel_ == job_.panels + job_.panel_count - 1;
  }

  TWITE_INLINE Stream next_rows() const {
    return {reinterpret_cast<uintptr_t>(job_.rows[job_.row_count - 1]) + first_step_ * tiles_ * 64,
            64};
  }

  template <bool IsPaired, int Width>
  TWITE_INLINE void multiply_list(const RowList& list) {
    // Two vectors by six rows would wait for their loads.
    constexpr int kRows = Width == kInnerTileVectors ? kInnerTileRows : 8;
    for (const StagedRow *rows = list.rows, *const end = rows + list.count; rows != end;) {
      // So would two rows, and eight are better as four and four.
      if (end - rows >= kRows && (end - rows != 8 || kRows == 8)) {
        multiply_tile<IsPaired, kRows, Width>(rows);
        rows += kRows;
      } else if (end - rows >= 4) {
        multiply_tile<IsPaired, 4, Width>(rows);
        rows += 4;
      } else {
        multiply_tile<IsPaired, 2, Width>(rows);
        rows += 2;
      }
    }
  }

  template <bool IsPaired, int Rows, int Width>
  [[gnu::noinline]] void multiply_tile(const StagedRow* rows) {
    constexpr ptrdiff_t kStepWeights = 3 * Width * kLanes;
    const auto* const bias = static_cast<const float*>(job_.bias);
    const Epilogue& epilogue = *job_.epilogue;
    const TilePlace<Width> columns = place_of<Width>(*panel_, /*overlaps=*/true);
    float* const saved = saved_;
    saved_ += Rows * Width * kLanes;
    Floats sums[Rows][Width];
    if (first_step_ == 0) {
      for_tile<Rows, Width>(TWITE_TILE_STAGE {
        sums[m][n] = IsPaired ? rows[m].start + load(starts_ + n * kLanes) : Floats{};
      });
    } else {
      for_tile<Rows, Width>(
          TWITE_TILE_STAGE { sums[m][n] = load(saved + (m * Width + n) * kLanes); });
    }
    const float* elements[Rows];
    TWITE_UNROLL for (int m = 0; m < Rows; ++m) {
      elements[m] = unforeseen(rows[m].elements + 3 * end_step_);
    }
    if (end_step_ == steps_) fetch_rows<Rows>(epilogue, columns, rows);
    Stream fetched = fetched_;
    const float* packed = piece_;
    ptrdiff_t k = 3 * (first_step_ - end_step_);
    do {
      fetched.fetch();
      add_three_terms<IsPaired>(sums, elements, k, packed);
      packed += kStepWeights;
      __asm__("" : "+r"(k));  // Or each row would get a pointer of its own to advance.
    } while ((k += 3) != 0);
    fetched_.address = fetched.address;
    if (end_step_ != steps_) {
      for_tile<Rows, Width>(
          TWITE_TILE_STAGE { store(saved + (m * Width + n) * kLanes, sums[m][n]); });
      return;
    }
    for_tile<Rows, Width>(TWITE_TILE_STAGE {
      sums[m][n] = multiply_add(sums[m][n] * units_[n], splat(rows[m].unit),
                                load(bias + columns.channel[n]));
    });
    finish_rows(sums, epilogue, columns, rows);
  }

  const MatrixJob& job_;
  const ptrdiff_t steps_;
  RowList paired_;
  RowList plain_;
  int tiles_ = 0;

  // Of the piece in hand.
  const Panel* panel_ = nullptr;
  const float* starts_ = nullptr;
  Floats units_[kInnerTileVectors] = {};
  const float* piece_ = nullptr;
  ptrdiff_t first_step_ = 0;
  ptrdiff_t end_step_ = 0;
  Stream fetched_;
  float* saved_ = nullptr;  // Where the next tile's sums wait between pieces.
};

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I, class Weight>
void prepare_inner_panel(std::byte* packed, int vectors, int terms) {
  auto* const panel = reinterpret_cast<Weight*>(packed);
  const ptrdiff_t stride = vectors * kLanes;
  auto* const starts = reinterpret_cast<float*>(panel + round_up(terms, 3) * stride);
  bool may_pair = true;
  for (int column = 0; column < stride; column += kLanes) {
    const Balance balance = balance_channels(panel + column, stride, terms);
    store(starts + column, balance.starts);
    store(starts + stride + column, balance.units);
    may_pair &= !is_any(~balance.may_pair);
  }
  if (!may_pair) *starts = __builtin_nanf("");
}

template <Isa I, class Weight>
void multiply_by_inner_products(const MatrixJob& job) {
  Block block(job);
  for (const Panel* panel = job.panels; panel != job.panels + job.panel_count; ++panel) {
    if (panel->vectors == kInnerTileVectors) {
      block.multiply<kInnerTileVectors, Weight>(*panel);
    } else {
      block.multiply<2, Weight>(*panel);
    }
  }
}

template void prepare_inner_panel<kIsa, float>(std::byte*, int, int);
template void prepare_inner_panel<kIsa, uint16_t>(std::byte*, int, int);
template void prepare_inner_panel<kIsa, int8_t>(std::byte*, int, int);
template void multiply_by_inner_products<kIsa, int8_t>(const MatrixJob&);
template void multiply_by_inner_products<kIsa, float>(const MatrixJob&);
template void multiply_by_inner_products<kIsa, uint16_t>(const MatrixJob&);

}  // namespace twite::internal::cpu

#endif
