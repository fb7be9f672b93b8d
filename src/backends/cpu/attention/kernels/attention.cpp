#include "backends/cpu/attention/kernels/attention.h"

#include "backends/cpu/simd/running_softmax.h"
#include "backends/cpu/simd/tiles.h"
#include "backends/cpu/simd/transpose.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

constexpr int kMostQueries = most_queries_at_once(kTraits);
constexpr int64_t kKeysAtOnce = most_keys_at_once(kTraits);
constexpr int64_t kFewestKeys = 32;

// Gives up to a vector of consecutive elements from each of a vector of rows, a column at a time.
template <class T>
[[gnu::noinline]] void read_columns(Floats* columns, const T* data, const int64_t* offsets,
                                    int64_t count) {
  Floats square[kLanes];
  TWITE_UNROLL for (int i = 0; i < kLanes; ++i) {
    square[i] = bit_cast<Floats>(load_up_to(data + offsets[i], count));
  }
  transpose_square(square);
  TWITE_UNROLL for (int i = 0; i < kLanes; ++i) columns[i] = square[i];
}

[[gnu::noinline]] KeyRange seen_by(const AttentionJob& job, int64_t first, int64_t end) {
  if (job.seen_by_each == nullptr) return job.seen;
  KeyRange all = job.seen_by_each[first];
  for (const KeyRange* own = job.seen_by_each + first; own != job.seen_by_each + end; ++own)
    all = {lesser(all.first, own->first), greater(all.end, own->end)};
  return all;
}

[[gnu::noinline]] KeyRange unmasked_for(const AttentionJob& job, int64_t first, int64_t end) {
  if (job.unmasked == nullptr) return {};
  KeyRange all = job.unmasked[first];
  for (const KeyRange* own = job.unmasked + first; own != job.unmasked + end; ++own)
    all = {greater(all.first, own->first), lesser(all.end, own->end)};
  return all;
}

// `Width` vectors of queries. Their elements, scores and results are all held transposed.
template <int Width>
class QueryBlock {
 public:
  TWITE_INLINE QueryBlock(const AttentionJob& job, int64_t first, int64_t end)
      : job_(job),
        first_(first),
        count_(end - first),
        seen_(seen_by(job, first, end)),
        queries_(reinterpret_cast<Line*>(job.scratch)),
        results_(queries_ + job.key_size),
        scores_(results_ + round_up<int64_t>(job.value_size, kRows)) {}

  TWITE_INLINE void run() {
    read_queries();
    const KeyRange unmasked = unmasked_for(job_, first_, first_ + count_);
    for (int64_t key = seen_.first, keys = 0; key < seen_.end; key += keys) {
      keys = lesser(seen_.end - key, kKeysAtOnce);
      // A mask is applied to whole blocks, so a long stretch without it gets its own.
      if (key >= unmasked.first && unmasked.end - key >= kFewestKeys && unmasked.end < seen_.end)
        keys = lesser(keys, (unmasked.end - key) / kRows * kRows);
      Line highest;
      score(key, keys, highest);
      const bool is_masked = key < unmasked.first || key + keys > unmasked.end;
      for (int i = 0; is_masked && i < job_.mask_count; ++i)
        mask(job_.masks[i], key, keys, highest);
      Line decay;
      weigh(keys, highest, decay);
      if (is_masked && job_.zeroing != nullptr && fill_has_weight())
        mask(*job_.zeroing, key, keys, highest);
      mix(key, keys, decay);
    }
    write_results();
  }

 private:
  using Line = Floats[Width];
  static constexpr int kRows = Width * 8 * 2 <= kTraits.registers ? 8 : 4;
  using Tile = Floats[kRows][Width];

  // Lanes past the last query repeat it.
  TWITE_INLINE int64_t query_in(int lane) const {
    return first_ + lesser<int64_t>(lane, count_ - 1);
  }

  TWITE_INLINE void read_queries() {
    const HeadMatrix& source = job_.queries;
    TWITE_KEEP_ROLLED for (int n = 0; n < Width; ++n) {
      int64_t offsets[kLanes];
      for (int i = 0; i < kLanes; ++i) offsets[i] = query_in(n * kLanes + i) * source.row_step;
      for (int64_t k = 0; k < job_.key_size; k += kLanes) {
        const int64_t count = lesser<int64_t>(job_.key_size - k, kLanes);
        Floats columns[kLanes];
        if (source.column_step == 1) read_columns(columns, source.data + k, offsets, count);
        for (int64_t i = 0; i < count; ++i) {
          if (source.column_step != 1) {
            columns[i] = load_up_to(source.data + (k + i) * source.column_step + offsets[0],
                                    count_ - n * kLanes);
          }
          queries_[k + i][n] = columns[i] * job_.scale;
        }
      }
    }
  }

  // Calls finish(first row, sums) for each tile of `rows` rows of the matrix, times `depth` lines.
  // The last tile repeats the last row.
  template <class Finish>
  TWITE_INLINE static void multiply(HeadMatrix matrix, int64_t rows, const Line* lines,
                                    int64_t depth, const Finish& finish) {
    ptrdiff_t offsets[kRows];
    TWITE_UNROLL for (int m = 0; m < kRows; ++m) offsets[m] = m * matrix.row_step;
    for (int64_t row = 0; row < rows; row += kRows) {
      if (rows - row < kRows) [[unlikely]] {
        TWITE_UNROLL for (int m = 1; m < kRows; ++m) {
          if (row + m >= rows) offsets[m] = offsets[m - 1];
        }
      }
      Tile sums;
      for_tile<kRows, Width>(TWITE_TILE_STAGE { sums[m][n] = Floats{}; });
      const Line* line = lines;
      const float* column = matrix.data + row * matrix.row_step;
      do {
        Line factors;
        TWITE_UNROLL for (int n = 0; n < Width; ++n) factors[n] = in_register((*line)[n]);
        for_tile<kRows, Width>(TWITE_TILE_STAGE {
          sums[m][n] = multiply_add(splat(column[offsets[m]]), factors[n], sums[m][n]);
        });
        column += matrix.column_step;
      } while (++line != lines + depth);
      finish(row, sums);
    }
  }

  // Also gives each query's highest score.
  [[gnu::noinline]] void score(int64_t key, int64_t keys, Line& highest) {
    HeadMatrix matrix = job_.keys;
    matrix.data += key * matrix.row_step;
    const bool fetches = key == seen_.first || first_ == 0;
    TWITE_UNROLL for (Floats& each : highest) each = splat(-kInfinity);
    multiply(
        matrix, keys, queries_, job_.key_size,
        [&, scores = scores_](int64_t row, const Tile& sums) TWITE_INLINE_LAMBDA {
          for_tile<kRows, Width>(TWITE_TILE_STAGE { scores[row + m][n] = sums[m][n]; });
          for_tile<kRows, Width>(TWITE_TILE_STAGE { highest[n] = max(sums[m][n], highest[n]); });
          if (fetches) fetch_ahead(key, row);
        });
  }

  // The layers before have pushed a head's rows out of L2, and they are too far apart for the
  // processor to foresee.
  TWITE_INLINE static void fetch_row(const HeadMatrix& matrix, int64_t row, int64_t size) {
    const uintptr_t start = bit_cast<uintptr_t>(matrix.data) + 4 * row * matrix.row_step;
    for (int64_t byte = 0; byte < 4 * size; byte += 64) prefetch(start + byte);
  }

  [[gnu::noinline]] void fetch_ahead(int64_t key, int64_t first_row) const {
    for (int64_t row = first_row; row < first_row + kRows; ++row) {
      if (key == seen_.first && row < Width * kLanes) {
        fetch_row(job_.queries, first_ + count_ + row, job_.key_size);
        fetch_row(job_.result, first_ + row, job_.value_size);
      }
      if (first_ > 0) continue;
      fetch_row(job_.values, key + row, job_.value_size);
      fetch_row(job_.keys, key + row + kKeysAtOnce, job_.key_size);
    }
  }

  TWITE_INLINE void add_transposed(const ScoreMask& mask, int64_t key, int64_t keys,
                                   Line& highest) {
    const int64_t length = mask.query_count;
    const float* row = mask.transposed + key * length + first_;
    Line peaks;
    TWITE_UNROLL for (Floats& peak : peaks) peak = splat(-kInfinity);
    for (Line *line = scores_, *const end = line + keys; line != end; ++line, row += length) {
      TWITE_UNROLL for (int n = 0; n < Width; ++n) peaks[n] =
          max((*line)[n] += load(row + n * kLanes), peaks[n]);
    }
    TWITE_UNROLL for (int n = 0; n < Width; ++n) highest[n] = peaks[n];
  }

  [[gnu::noinline]] void mask(ScoreMask mask, int64_t key, int64_t keys, Line& highest) {
    if (mask.transposed != nullptr) return add_transposed(mask, key, keys, highest);
    const auto* const floats = static_cast<const float*>(mask.data) + (mask.fills ? 0 : key);
    const auto* const truths = static_cast<const uint8_t*>(mask.data) + key;
    TWITE_KEEP_ROLLED for (int n = 0; n < Width; ++n) {
      int64_t offsets[kLanes];
      for (int i = 0; i < kLanes; ++i) offsets[i] = mask.row_offsets[query_in(n * kLanes + i)];
      Floats peak = splat(-kInfinity);
      for (int64_t k = 0; k < keys; k += kLanes) {
        const int64_t count = lesser<int64_t>(keys - k, kLanes);
        Floats columns[kLanes];
        if (mask.fills) {
          read_columns(columns, truths + k, offsets, count);
        } else {
          read_columns(columns, floats + k, offsets, count);
        }
        Line* const scores = scores_ + k;
        for (int64_t i = 0; i < count; ++i)
          peak = max(scores[i][n] = apply_mask(mask, scores[i][n], columns[i]), peak);
      }
      highest[n] = peak;
    }
  }

  [[gnu::noinline]] void weigh(int64_t keys, const Line& highest, Line& decay) {
    const float rate = rate_of(job_);
    Line* const scores = scores_;
    RunningSoftmax softmax[Width];
    Line sums = {};
    TWITE_UNROLL for (int n = 0; n < Width; ++n) {
      decay[n] = softmax_[n].raise_peak(highest[n], rate);
      softmax[n] = softmax_[n];
    }
    for (int64_t k = 0; k < keys; ++k) {
      Line weights;
      TWITE_UNROLL for (int n = 0; n < Width; ++n) weights[n] =
          softmax[n].weigh(scores[k][n], rate);
      TWITE_UNROLL for (int n = 0; n < Width; ++n) sums[n] += scores[k][n] = weights[n];
    }
    TWITE_UNROLL for (int n = 0; n < Width; ++n) softmax_[n].total += sums[n];
  }

  // It has none once each query has seen a key, unless that scored as low.
  TWITE_INLINE bool fill_has_weight() const {
    const float fill = job_.masks[job_.mask_count - 1].fill;
    Ints is_near = {};
    for (const RunningSoftmax& softmax : softmax_)
      is_near |= (softmax.peak - fill) * job_.beta < kWeightlessGap;
    return is_any(is_near);
  }

  [[gnu::noinline]] void mix(int64_t key, int64_t keys, const Line& decay) {
    const HeadMatrix& values = job_.values;
    const bool is_first = key == seen_.first;
    multiply({values.data + key * values.row_step, values.column_step, values.row_step},
             job_.value_size, scores_, keys,
             [&, results = results_](int64_t row, const Tile& sums) TWITE_INLINE_LAMBDA {
               for_tile<kRows, Width>(TWITE_TILE_STAGE {
                 Floats& result = results[row + m][n];
                 result = is_first ? sums[m][n] : multiply_add(result, decay[n], sums[m][n]);
               });
             });
  }

  TWITE_INLINE void write_results() {
    const HeadMatrix target = job_.result;
    const int64_t size = job_.value_size;
    TWITE_KEEP_ROLLED for (int n = 0; n < Width; ++n) {
      float inverses[kLanes];
      store(inverses, 1.0F / softmax_[n].total);
      const int64_t queries = lesser<int64_t>(count_ - n * kLanes, kLanes);
      for (int64_t k = 0; k < size; k += kLanes) {
        // Past the last element come the scores, which are never stored.
        int64_t offsets[kLanes];
        for (int i = 0; i < kLanes; ++i) offsets[i] = i * Width * kLanes;
        Floats rows[kLanes];
        read_columns(rows, reinterpret_cast<const float*>(&results_[k][n]), offsets, kLanes);
        float* to = target.data + (first_ + n * kLanes) * target.row_step + k;
        for (int64_t i = 0; i < queries; ++i, to += target.row_step)
          store_up_to(to, rows[i] * inverses[i], size - k);
      }
    }
  }

  const AttentionJob& job_;
  int64_t first_;
  int64_t count_;
  KeyRange seen_;
  Line* queries_;
  Line* results_;
  Line* scores_;
  RunningSoftmax softmax_[Width];
};

template <int Width>
TWITE_INLINE void attend_in_block(const AttentionJob& job, int64_t first, int64_t end) {
  if constexpr (Width > 1) {
    if (end - first <= (Width - 1) * kLanes) return attend_in_block<Width - 1>(job, first, end);
  }
  QueryBlock<Width>(job, first, end).run();
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void attend(const AttentionJob& job, int64_t first, int64_t end) {
  // Blocks are alike in size, since a thin one would wait on its loads.
  for (int64_t blocks = divide_up<int64_t>(end - first, kMostQueries); blocks > 0; --blocks) {
    const int64_t stop = lesser(first + divide_up(end - first, blocks * kLanes) * kLanes, end);
    attend_in_block<kMostQueries / kLanes>(job, first, stop);
    first = stop;
  }
}

template void attend<kIsa>(const AttentionJob&, int64_t, int64_t);

}  // namespace twite::internal::cpu
