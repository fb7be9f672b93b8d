#include "backends/cpu/norm/kernels/normalization.h"

#include "backends/cpu/simd/vectors.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// Lanes whose sum is that of some elements, or of the squares of their distances from `centre`.
template <bool Squares>
TWITE_INLINE Floats sum_chain(const float* values, int64_t count, float centre) {
  constexpr int kChains = 4;
  const auto term = [&](Floats given)
                        TWITE_INLINE_LAMBDA { return Squares ? given - centre : given; };
  const auto add = [&](Floats sums, Floats terms) TWITE_INLINE_LAMBDA {
    return Squares ? multiply_add(terms, terms, sums) : sums + terms;
  };
  Floats sums[kChains] = {};
  for (; count >= kChains * kLanes; count -= kChains * kLanes) {
    TWITE_UNROLL for (Floats& each : sums) {
      each = add(each, term(load(values)));
      values += kLanes;
    }
  }
  TWITE_KEEP_ROLLED for (; count >= kLanes; count -= kLanes, values += kLanes) sums[0] =
      add(sums[0], term(load(values)));
  if (count > 0) {
    const Ints is_real = lane_numbers() < static_cast<int>(count);
    sums[1] = add(sums[1], select(is_real, term(load_up_to(values, count)), Floats{}));
  }
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// The means of those, with a row in each lane.
template <bool Squares>
TWITE_INLINE Floats mean_of_rows(const float* values, int64_t rows, int64_t length,
                                 const float* centres) {
  constexpr int64_t kLongest = kLongestChain * kLanes;
  Floats parts[kLanes] = {};
  for (int64_t row = 0; row < rows; ++row, values += length) {
    if (length <= kLongest) [[likely]] {
      parts[row] = sum_chain<Squares>(values, length, centres[row]);
      continue;
    }
    Doubles total = {};
    for (int64_t done = 0; done < length; done += kLongest)
      add_to(total,
             sum_chain<Squares>(values + done, lesser(length - done, kLongest), centres[row]));
    parts[row] = to_floats(total);
  }
  return sum_each(parts) / static_cast<float>(length);
}

// Up to a vector of short rows, which each pass takes a column of vectors at a time.
class ShortRows {
 public:
  static constexpr int64_t kLongest = 128;

  TWITE_INLINE ShortRows(const NormalizationJob& job, int64_t rows) : job_(job) {
    for (int m = 0; m < kLanes; ++m) starts_[m] = lesser<int64_t>(m, rows - 1) * job.length;
  }

  TWITE_INLINE void normalize(const float* from, float* to) const {
    float means[kLanes] = {};
    float inverses[kLanes];
    if (job_.is_centred) store(means, mean_of<false>(from, means));
    store(inverses, 1.0F / square_root(mean_of<true>(from, means) + job_.epsilon));
    for_vectors(
        job_.length, TWITE_VECTOR_STEP {
          const Floats scale = load_up_to(job_.scale + i, lanes);
          const Floats shift = load_up_to(job_.shift + i, lanes);
          // In place, a load would wait for a store that reaches into its row.
          Floats column[kLanes];
          TWITE_UNROLL for (int m = 0; m < kLanes; ++m) column[m] =
              (load_up_to(from + starts_[m] + i, lanes) - means[m]) * inverses[m];
          TWITE_UNROLL for (int m = 0; m < kLanes; ++m)
              store_up_to(to + starts_[m] + i, multiply_add(column[m], scale, shift), lanes);
        });
  }

 private:
  template <bool Squares>
  TWITE_INLINE Floats mean_of(const float* values, const float* centres) const {
    Floats sums[kLanes] = {};
    for_vectors(
        job_.length, TWITE_VECTOR_STEP {
          const Ints is_real = lane_numbers() < static_cast<int>(lanes);
          TWITE_UNROLL for (int m = 0; m < kLanes; ++m) {
            const Floats given = load_up_to(values + starts_[m] + i, lanes);
            const Floats distance = select(is_real, given - centres[m], Floats{});
            sums[m] = Squares ? multiply_add(distance, distance, sums[m]) : sums[m] + given;
          }
        });
    return sum_each(sums) / static_cast<float>(job_.length);
  }

  const NormalizationJob& job_;
  int64_t starts_[kLanes];  // Those past the last row repeat it.
};

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void normalize_rows(const NormalizationJob& given, int64_t first, int64_t end) {
  const NormalizationJob job = given;  // Stores cannot change a copy.
  if (job.length <= ShortRows::kLongest && job.channel_step == 1 && job.channels == job.length) {
    const ShortRows whole(job, kLanes);
    const ShortRows last(job, (end - first + kLanes - 1) % kLanes + 1);
    for (; first < end; first += kLanes) {
      (first + kLanes < end ? whole : last)
          .normalize(job.input + first * job.length, job.output + first * job.length);
    }
    return;
  }
  // Each pass waits on the one before, so rows go through each several at a time.
  const int64_t together = lesser(divide_up<int64_t>(2048, job.length), int64_t{kLanes});
  const int64_t piece = job.channel_step == 1 ? job.length : job.channel_step;
  int64_t channel = first * job.length / job.channel_step % job.channels;
  for (; first < end; first += together) {
    const int64_t rows = lesser(together, end - first);
    const float* from = job.input + first * job.length;
    float* to = job.output + first * job.length;
    float means[kLanes] = {};
    float inverses[kLanes];
    if (job.is_centred) store(means, mean_of_rows<false>(from, rows, job.length, means));
    store(inverses,
          1.0F / square_root(mean_of_rows<true>(from, rows, job.length, means) + job.epsilon));
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t done = 0; done < job.length; done += piece, from += piece, to += piece) {
        const auto normalize = [&, mean = means[row],
                                inverse = inverses[row]](const auto& entries) TWITE_INLINE_LAMBDA {
          for_vectors(
              piece, TWITE_VECTOR_STEP {
                const Floats normal = (load_up_to(from + i, lanes) - mean) * inverse;
                store_up_to(to + i,
                            multiply_add(normal, entries(job.scale + channel, i, lanes),
                                         entries(job.shift + channel, i, lanes)),
                            lanes);
              });
        };
        if (job.channel_step == 1) {
          normalize([](const float* table, int64_t i, int lanes)
                        TWITE_INLINE_LAMBDA { return load_up_to(table + i, lanes); });
        } else {
          normalize([](const float* table, int64_t, int)
                        TWITE_INLINE_LAMBDA { return splat(*table); });
        }
        channel += job.channel_step == 1 ? piece : 1;
        if (channel == job.channels) channel = 0;
      }
    }
  }
}

template void normalize_rows<kIsa>(const NormalizationJob&, int64_t, int64_t);

}  // namespace twite::internal::cpu
