// Arithmetic on floating-point numbers, and on integers that stand for themselves. Integers wrap.
#include <cmath>
#include <limits>

#include "backends/reference/math/elementwise.h"
#include "backends/reference/math/operations.h"

namespace twite::internal::reference {
namespace {

template <class Lane>
Lane subtract(Lane a, Lane b) {
  return a - b;
}

template <class Lane>
Lane squared_difference(Lane a, Lane b) {
  return (a - b) * (a - b);
}

double divide(double a, double b) { return a / b; }
double floor_divide(double a, double b) { return std::floor(a / b); }
double power(double base, double exponent) { return std::pow(base, exponent); }
double angle(double y, double x) { return std::atan2(y, x); }
double prelu(double x, double slope) { return x >= 0 ? x : x * slope; }

// Dividing the lowest integer by -1 would trap.
int64_t divide(int64_t a, int64_t b) {
  return b == -1 ? static_cast<int64_t>(-static_cast<uint64_t>(a)) : a / b;
}
int64_t truncated_remainder(int64_t a, int64_t b) { return b == -1 ? 0 : a % b; }
double truncated_remainder(double a, double b) { return std::fmod(a, b); }

// The remainder that has the divisor's sign.
template <class Lane>
Lane floor_remainder(Lane a, Lane b) {
  const Lane remainder = truncated_remainder(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

int64_t floor_divide(int64_t a, int64_t b) {
  return divide(a, b) - (floor_remainder(a, b) == truncated_remainder(a, b) ? 0 : 1);
}

template <int64_t (*Function)(int64_t, int64_t)>
Status integer_division(const Call& call) {
  if (holds_any(call.input(1), {0, 0})) return run_failed({"division by zero"});
  return binary<int64_t, Function>(call);
}

Status integer_power(const Call& call) {
  if (holds_any(call.input(1), {std::numeric_limits<int64_t>::min(), -1})) {
    return run_failed({"an integer cannot be raised to a negative power"});
  }
  return map_pairs<uint64_t>(call, [](uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent != 0; exponent /= 2, base *= base) {
      if (exponent % 2 != 0) result *= base;
    }
    return result;
  });
}

// Exporters leave long sums of products of constants to be folded, so these go without lanes.
template <float (*Function)(float, float)>
Status on_floats(const Call& call) {
  for (Walk walk(call.output().shape, {call.input(0).shape, call.input(1).shape}); walk.next();) {
    const Run runs[] = {walk.operand(0), walk.operand(1), walk.whole()};
    const float* const a = call.input(0).elements<float>().data();
    const float* const b = call.input(1).elements<float>().data();
    float* const results = call.output().mutable_elements<float>().data() + runs[2].first;
    for (int64_t i = 0; i < runs[2].count; ++i) results[i] = Function(a[runs[0][i]], b[runs[1][i]]);
  }
  return {};
}

Status multiply_complex(const Call& call) {
  struct Complex {
    float real;
    float imaginary;
  };
  const std::span<Complex> output = call.output().mutable_elements<Complex>();
  for (Walk walk(call.output().shape, {call.input(0).shape, call.input(1).shape}); walk.next();) {
    const Run runs[] = {walk.operand(0), walk.operand(1)};
    for (int64_t i = 0; i < walk.count(); ++i) {
      const Complex a = call.input(0).elements<Complex>()[runs[0][i]];
      const Complex b = call.input(1).elements<Complex>()[runs[1][i]];
      output[walk.whole()[i]] = {a.real * b.real - a.imaginary * b.imaginary,
                                 a.real * b.imaginary + a.imaginary * b.real};
    }
  }
  return {};
}

template <class Lane>
Status add_all(const Call& call) {
  Lane sums[kLongestRun];
  Lane terms[kLongestRun];
  for (Walk walk(call.output().shape); walk.next();) {
    load(call.input(0), walk.whole(), sums);
    for (int input = 1; input < call.input_count(); ++input) {
      load(call.input(input), walk.whole(), terms);
      for (int64_t i = 0; i < walk.count(); ++i) sums[i] += terms[i];
    }
    store(sums, walk.whole(), call.output());
  }
  return {};
}

// StableHLO's arithmetic takes bool too, where a sum is "or" and a product is "and".
constexpr TypeSet kIntegersAndBool = {kIntegerTypes, DataType::kBool};
constexpr TypeSet kOrderedAsInt64 = {kInt64LaneTypes, DataType::kBool};

constexpr Kernel kArithmeticTable[] = {
    {OpCode::kAdd, DataType::kFloat32, on_floats<add>},
    {OpCode::kAdd, kFloatTypes, binary<double, add>},
    {OpCode::kAdd, kIntegerTypes, binary<uint64_t, add>, if_unquantized},
    {OpCode::kSub, kFloatTypes, binary<double, subtract>},
    {OpCode::kSub, kIntegerTypes, binary<uint64_t, subtract>, if_unquantized},
    {OpCode::kMul, DataType::kFloat32, on_floats<multiply>},
    {OpCode::kMul, kFloatTypes, binary<double, multiply>},
    {OpCode::kMul, kIntegerTypes, binary<uint64_t, multiply>, if_unquantized},
    {OpCode::kMul, DataType::kComplex64, multiply_complex},
    {OpCode::kDiv, kFloatTypes, binary<double, divide>},
    {OpCode::kDiv, kInt64LaneTypes, integer_division<divide>, if_unquantized},
    {OpCode::kFloorDiv, kFloatTypes, binary<double, floor_divide>},
    {OpCode::kFloorDiv, kInt64LaneTypes, integer_division<floor_divide>, if_unquantized},
    {OpCode::kFloorMod, kFloatTypes, binary<double, floor_remainder>},
    {OpCode::kFloorMod, kInt64LaneTypes, integer_division<floor_remainder>, if_unquantized},
    {OpCode::kPow, kFloatTypes, binary<double, power>},
    {OpCode::kPow, kIndexTypes, integer_power},
    {OpCode::kMaximum, kFloatTypes, binary<double, maximum>},
    {OpCode::kMaximum, kInt64LaneTypes, binary<int64_t, maximum>, if_unquantized},
    {OpCode::kMinimum, kFloatTypes, binary<double, minimum>},
    {OpCode::kMinimum, kInt64LaneTypes, binary<int64_t, minimum>, if_unquantized},
    {OpCode::kSquaredDifference, kFloatTypes, binary<double, squared_difference>},
    {OpCode::kSquaredDifference, kIndexTypes, binary<uint64_t, squared_difference>},
    {OpCode::kAtan2, kFloatTypes, binary<double, angle>},
    {OpCode::kPrelu, kFloatTypes, binary<double, prelu>},
    {OpCode::kAddN, kFloatTypes, add_all<double>},
    {OpCode::kAddN, kIndexTypes, add_all<uint64_t>},

    {OpCode::kStablehloAdd, kFloatTypes, binary<double, add>},
    {OpCode::kStablehloAdd, kIntegersAndBool, binary<uint64_t, add>, if_unquantized},
    {OpCode::kStablehloMultiply, kFloatTypes, binary<double, multiply>},
    {OpCode::kStablehloMultiply, kIntegersAndBool, binary<uint64_t, multiply>, if_unquantized},
    {OpCode::kStablehloMaximum, kFloatTypes, binary<double, maximum>},
    {OpCode::kStablehloMaximum, kOrderedAsInt64, binary<int64_t, maximum>, if_unquantized},
    {OpCode::kStablehloMaximum, DataType::kUint64, binary<uint64_t, maximum>},
    {OpCode::kStablehloMinimum, kFloatTypes, binary<double, minimum>},
    {OpCode::kStablehloMinimum, kOrderedAsInt64, binary<int64_t, minimum>, if_unquantized},
    {OpCode::kStablehloMinimum, DataType::kUint64, binary<uint64_t, minimum>},
};

}  // namespace

extern const KernelFamily kArithmeticKernels = selected<kArithmeticTable>();

}  // namespace twite::internal::reference
