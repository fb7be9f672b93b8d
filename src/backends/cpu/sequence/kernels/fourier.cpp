#include "backends/cpu/sequence/kernels/fourier.h"

#include "backends/cpu/simd/functions.h"

namespace twite::internal::cpu::TWITE_ISA {
namespace {

// A register of doubles, and as many floats.
constexpr int kRows = kLanes / 2;
using Wide = double __attribute__((vector_size(8 * kRows)));
using Narrow = float __attribute__((vector_size(4 * kRows)));

struct Complex {
  Wide real;
  Wide imaginary;
};

TWITE_INLINE Complex load_pair(const double* pairs, int64_t index) {
  return {read<Wide>(pairs + 2 * index * kRows), read<Wide>(pairs + (2 * index + 1) * kRows)};
}

TWITE_INLINE void store_pair(double* pairs, int64_t index, Wide real, Wide imaginary) {
  write(pairs + 2 * index * kRows, real);
  write(pairs + (2 * index + 1) * kRows, imaginary);
}

TWITE_INLINE Complex turned(Wide real, Wide imaginary, const double* turn) {
  return {real * turn[0] - imaginary * turn[1], real * turn[1] + imaginary * turn[0]};
}

// Even and odd samples are taken as one complex signal of half the length, whose transform is then
// untangled into the two.
void transform_rows(const FourierPlan& plan, const float* samples, double* work, float* bins) {
  for (int64_t i = 0; i < plan.length; ++i)
    write(work + i * kRows, __builtin_convertvector(read<Narrow>(samples + i * kLanes), Wide));
  const int64_t half = plan.length / 2;
  for (int64_t span = half / 2, step = 2; span > 0; span /= 2, step *= 2) {
    for (int64_t k = 0; k < span; ++k) {
      const double turn[] = {plan.turns[2 * k * step], plan.turns[2 * k * step + 1]};
      for (int64_t i = k; i < half; i += 2 * span) {
        const Complex a = load_pair(work, i);
        const Complex b = load_pair(work, i + span);
        const Complex difference = turned(a.real - b.real, a.imaginary - b.imaginary, turn);
        store_pair(work, i, a.real + b.real, a.imaginary + b.imaginary);
        store_pair(work, i + span, difference.real, difference.imaginary);
      }
    }
  }
  for (int64_t k = 0; k <= half; ++k) {
    const Complex a = load_pair(work, plan.reversed[k & (half - 1)]);
    const Complex b = load_pair(work, plan.reversed[(half - k) & (half - 1)]);
    const Complex odd = turned(a.imaginary + b.imaginary, b.real - a.real, plan.turns + 2 * k);
    const Wide real = (a.real + b.real + odd.real) * 0.5;
    const Wide imaginary = (a.imaginary - b.imaginary + odd.imaginary) * 0.5;
    write(bins + 2 * k * kLanes, __builtin_convertvector(real, Narrow));
    write(bins + (2 * k + 1) * kLanes, __builtin_convertvector(imaginary, Narrow));
  }
}

template <int Part, int... Lane>
TWITE_INLINE Floats every_other(Floats low, Floats high,
                                std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(low, high, (2 * Lane + Part)...);
}

// Scaled by the larger part, so that no square overflows or vanishes.
TWITE_INLINE Floats magnitude(Floats low, Floats high) {
  constexpr auto kAll = std::make_integer_sequence<int, kLanes>();
  const Floats a = absolute(every_other<0>(low, high, kAll));
  const Floats b = absolute(every_other<1>(low, high, kAll));
  const Floats larger = select(a > b, a, b);
  const Floats ratio = select(a == b, splat(1.0F), select(a > b, b, a) / larger);
  return larger * square_root(ratio * ratio + 1.0F);
}

}  // namespace
}  // namespace twite::internal::cpu::TWITE_ISA

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void transform_real(const FourierPlan& plan, const float* samples, double* work, float* bins) {
  for (int lane = 0; lane < 2 * kRows; lane += kRows)
    transform_rows(plan, samples + lane, work, bins + lane);
}

template <Isa I>
void magnitudes(float* output, const float* pairs, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const int64_t left = 2 * (count - i);
    const Floats high =
        left > kLanes ? load_up_to(pairs + 2 * i + kLanes, left - kLanes) : Floats{};
    store_up_to(output + i, magnitude(load_up_to(pairs + 2 * i, left), high), count - i);
  }
}

template void transform_real<kIsa>(const FourierPlan&, const float*, double*, float*);
template void magnitudes<kIsa>(float*, const float*, int64_t);

}  // namespace twite::internal::cpu
