// With few queries, attention waits on memory. So each load of a key or a value serves several, and
// blocks are long enough for the processor to fetch ahead.
#include "backends/cpu/simd/running_softmax.h"
#include "backends/cpu/simd/tiles.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

constexpr int kChains = 4;

// One for each query.
template <class T>
struct Lines {
  T* data;
  int64_t step;
};

// The queries that share each load.
constexpr int kMostTogether = 4;

// A piece of a matrix times `Count` vectors. The products are written as whole vectors.
template <int Count>
struct Product {
  static constexpr int kSide = lesser(Count == 1 ? 8 : Count < 4 ? 4 : 2, kLanes);

  // For up to kLanes rows that are each in a run. The lanes go along them, and are then added up.
  [[gnu::noinline]] static void along_rows(Lines<Floats> products, const HeadMatrix& matrix,
                                           int64_t rows, Lines<const float> vectors,
                                           int64_t depth) {
    // Rows side by side are too short, or too many, for the processor to foresee. Narrow vectors
    // would spend too much on asking.
    constexpr bool kFetches = kLanes == 16;
    const int64_t ahead = 4 * matrix.row_step * (depth <= 128 ? 2 * kLanes : kSide);
    Floats all[Count][kLanes];
    TWITE_KEEP_ROLLED for (int row = 0; row < kLanes; row += kSide) {
      const float* starts[kSide];
      TWITE_UNROLL for (int n = 0; n < kSide; ++n) starts[n] =
          matrix.data + lesser<int64_t>(row + n, rows - 1) * matrix.row_step;
      Floats sums[Count][kSide] = {};
      const auto add = [&](int64_t k, int64_t lanes) TWITE_INLINE_LAMBDA {
        Floats factors[Count];
        TWITE_UNROLL for (int m = 0; m < Count; ++m) factors[m] =
            in_register(load_up_to(vectors.data + m * vectors.step + k, lanes));
        TWITE_UNROLL for (int n = 0; n < kSide; ++n) {
          if (kFetches) prefetch(bit_cast<uintptr_t>(starts[n] + k) + ahead);
          const Floats elements = in_register(load_up_to(starts[n] + k, lanes));
          TWITE_UNROLL for (int m = 0; m < Count; ++m) sums[m][n] =
              multiply_add(elements, factors[m], sums[m][n]);
        }
      };
      int64_t k = 0;
      for (; k + kLanes <= depth; k += kLanes) add(k, kLanes);
      if (k < depth) add(k, (depth - k) % kLanes);
      for_tile<Count, kSide>(TWITE_TILE_STAGE { all[m][row + n] = sums[m][n]; });
    }
    TWITE_KEEP_ROLLED for (int m = 0; m < Count; ++m) products.data[m * products.step] =
        sum_each(all[m]);
  }

  // For up to kChains vectors of rows, whose columns are each in a run.
  [[gnu::noinline]] static void along_columns(Lines<Floats> products, const HeadMatrix& matrix,
                                              int64_t rows, Lines<const float> vectors,
                                              int64_t depth) {
    constexpr int kWidth = lesser(kSide, kChains);
    const auto multiply = [&]<int Width>(int64_t row, int64_t lanes) TWITE_INLINE_LAMBDA {
      Floats sums[Count][Width] = {};
      const float* column = matrix.data + row;
      for (int64_t k = 0; k < depth; ++k, column += matrix.column_step) {
        for_tile<Count, Width>(TWITE_TILE_STAGE {
          sums[m][n] = multiply_add(load_up_to(column + n * kLanes, lanes),
                                    splat(vectors.data[m * vectors.step + k]), sums[m][n]);
        });
      }
      for_tile<Count, Width>(
          TWITE_TILE_STAGE { products.data[m * products.step + row / kLanes + n] = sums[m][n]; });
    };
    int64_t row = 0;
    for (; row + kWidth * kLanes <= rows; row += kWidth * kLanes)
      multiply.template operator()<kWidth>(row, kLanes);
    for (; row < rows; row += kLanes) multiply.template operator()<1>(row, rows - row);
  }
};

template <int Most = kMostTogether>
TWITE_INLINE auto product_for(int64_t count, bool by_rows) {
  if constexpr (Most > 1) {
    if (count < Most) return product_for<Most - 1>(count, by_rows);
  }
  return by_rows ? &Product<Most>::along_rows : &Product<Most>::along_columns;
}

class FewQueries {
 public:
  TWITE_INLINE FewQueries(const AttentionJob& job, int64_t first, int64_t end)
      : job_(job),
        first_(first),
        count_(end - first),
        width_(divide_up<int64_t>(job.value_size, kLanes)),
        scores_(reinterpret_cast<Floats*>(job.scratch)),
        results_(scores_ + count_ * kScoreWidth),
        mixed_(results_ + count_ * width_),
        queries_(reinterpret_cast<float*>(mixed_ + count_ * width_)) {}

  TWITE_INLINE void run() {
    read_queries();
    for (int64_t n = 0; n < count_ * width_; ++n) results_[n] = Floats{};
    const HeadMatrix& keys = job_.keys;
    const HeadMatrix& values = job_.values;
    for (int64_t key = job_.seen.first; key < job_.seen.end; key += kKeysForFew) {
      const int64_t end = lesser(key + kKeysForFew, job_.seen.end);
      multiply({scores_, kScoreWidth},
               {keys.data + key * keys.row_step, keys.row_step, keys.column_step}, end - key,
               {queries_, job_.key_size}, job_.key_size);
      Floats decays[kFewQueries];
      for (int64_t query = 0; query < count_; ++query) decays[query] = weigh(query, key, end - key);
      multiply({mixed_, width_},
               {values.data + key * values.row_step, values.column_step, values.row_step},
               job_.value_size, {job_.scratch, kKeysForFew}, end - key);
      for (int64_t query = 0; query < count_; ++query) {
        for (int64_t n = query * width_; n < (query + 1) * width_; ++n)
          results_[n] = multiply_add(results_[n], decays[query], mixed_[n]);
      }
    }
    write_results();
  }

 private:
  static constexpr int64_t kScoreWidth = kKeysForFew / kLanes;

  TWITE_INLINE void read_queries() {
    const HeadMatrix& source = job_.queries;
    float* to = queries_;
    for (int64_t query = first_; query < first_ + count_; ++query) {
      for (int64_t k = 0; k < job_.key_size; ++k)
        *to++ = source.data[query * source.row_step + k * source.column_step] * job_.scale;
    }
  }

  [[gnu::noinline]] void multiply(Lines<Floats> products, const HeadMatrix& matrix, int64_t rows,
                                  Lines<const float> vectors, int64_t depth) const {
    const bool by_rows = matrix.column_step == 1;
    const int64_t together = by_rows ? kLanes : kChains * kLanes;
    for (int64_t row = 0; row < rows; row += together) {
      const HeadMatrix piece = {matrix.data + row * matrix.row_step, matrix.row_step,
                                matrix.column_step};
      for (int64_t query = 0; query < count_; query += kMostTogether) {
        product_for(count_ - query, by_rows)(
            {products.data + query * products.step + row / kLanes, products.step}, piece,
            lesser(rows - row, together), {vectors.data + query * vectors.step, vectors.step},
            depth);
      }
    }
  }

  TWITE_INLINE Floats masked(Floats scores, const ScoreMask& mask, int64_t query, int64_t key,
                             int64_t keys) const {
    const int64_t at = mask.row_offsets[first_ + query] + key;
    return apply_mask(
        mask, scores,
        mask.fills ? bit_cast<Floats>(load_up_to(static_cast<const uint8_t*>(mask.data) + at, keys))
                   : load_up_to(static_cast<const float*>(mask.data) + at, keys));
  }

  // Turns a query's scores into weights, and gives what its results so far must be multiplied by.
  TWITE_INLINE Floats weigh(int64_t query, int64_t key, int64_t keys) {
    Floats* const scores = scores_ + query * kScoreWidth;
    Floats highest = splat(-kInfinity);
    for (int64_t k = 0; k < keys; k += kLanes) {
      Floats own = scores[k / kLanes];
      for (const ScoreMask* mask = job_.masks; mask != job_.masks + job_.mask_count; ++mask)
        own = masked(own, *mask, query, key + k, keys - k);
      own = select(lane_numbers() < static_cast<int>(keys - k), own, splat(-kInfinity));
      highest = max(scores[k / kLanes] = own, highest);
    }
    const float rate = rate_of(job_);
    RunningSoftmax softmax = softmax_[query];
    const Floats decay = softmax.raise_peak(fold_to_all(highest, max), rate);
    for (int64_t n = 0; n * kLanes < keys; ++n)
      softmax.total += scores[n] = softmax.weigh(scores[n], rate);
    softmax_[query] = softmax;
    for (int64_t k = 0; job_.zeroing != nullptr && k < keys; k += kLanes)
      scores[k / kLanes] = masked(scores[k / kLanes], *job_.zeroing, query, key + k, keys - k);
    return decay;
  }

  TWITE_INLINE void write_results() const {
    for (int64_t query = 0; query < count_; ++query) {
      const Floats inverse =
          1.0F / fold_to_all(softmax_[query].total, [](Floats a, Floats b) { return a + b; });
      float* const target = job_.result.data + (first_ + query) * job_.result.row_step;
      for (int64_t k = 0; k < job_.value_size; k += kLanes)
        store_up_to(target + k, results_[query * width_ + k / kLanes] * inverse,
                    job_.value_size - k);
    }
  }

  const AttentionJob& job_;
  int64_t first_;
  int64_t count_;
  int64_t width_;  // Of a value, in vectors.
  Floats* scores_;
  Floats* results_;
  Floats* mixed_;
  float* queries_;
  RunningSoftmax softmax_[kFewQueries];
};

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void attend_few(const AttentionJob& job, int64_t first, int64_t end) {
  FewQueries(job, first, end).run();
}

template void attend_few<kIsa>(const AttentionJob&, int64_t, int64_t);

}  // namespace twite::internal::cpu
