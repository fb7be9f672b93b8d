// The cpu back end's own approximations, against the C library's doubles.
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "base/half.h"
#include "support/execution.h"

namespace twite::testing {
namespace {

std::vector<float> floats_of_every_size() {
  std::vector<float> values = {0.0F, -0.0F, 1.0F, -1.0F, 2.0F, -3.0F, INFINITY, -INFINITY, NAN};
  for (int step = 0; step < 4800; ++step) {
    const auto size = static_cast<float>(FLT_MIN * std::pow(1.037, step));
    values.insert(values.end(), {size, -size});
  }
  return values;
}

// Calls check(results) for each instruction set.
template <class T, class Check>
void on_each_isa(const GraphBuilder& builder, const Check& check) {
  for (const cpu::Isa isa : cpu::available_isas()) {
    SCOPED_TRACE(cpu::traits_of(isa).name);
    const auto outputs = run(builder, {{cpu::make_backend_for(isa)}});
    ASSERT_TRUE(outputs.ok()) << outputs.status().message();
    check(reinterpret_cast<const T*>((*outputs)[0].data()));
  }
}

TensorId add_values(GraphBuilder& builder, const std::vector<float>& values) {
  return builder.input({}, {std::ssize(values)}, bytes_of(values));
}

bool is_near(float got, double wanted, double relative, double absolute) {
  const auto rounded = static_cast<float>(wanted);
  return got == rounded || (std::isnan(got) && std::isnan(wanted)) ||
         std::abs(got - wanted) <= absolute + relative * std::abs(wanted);
}

TEST(ElementaryFunctions, AreWithinAFewLastPlaces) {
  const struct {
    OpCode code;
    double (*exact)(double);
    double relative;
    double absolute;
  } functions[] = {
      {kTanh, [](double x) { return std::tanh(x); }, 4e-7, 0},
      {kLogistic, [](double x) { return 1 / (1 + std::exp(-x)); }, 3e-7, 3e-8},
      {kLogistic, [](double x) { return 1 / (1 + std::exp(-x)); }, 1e-5, FLT_MIN},
      {kRsqrt, [](double x) { return 1 / std::sqrt(x); }, 2e-7, 0},
      {kSqrt, [](double x) { return std::sqrt(x); }, 0, 0},
      {kElu, [](double x) { return x < 0 ? std::expm1(x) : x; }, 6e-7, 0},
      {kLog, [](double x) { return std::log(x); }, 3e-7, 0},
      {kSin, [](double x) { return std::sin(x); }, 3e-7, 1e-9},
      {kCos, [](double x) { return std::cos(x); }, 3e-7, 1e-9},
  };
  // In order of size, so that only some strips hold one that is out of a function's usual range.
  const std::vector<float> values = floats_of_every_size();
  for (const auto& function : functions) {
    GraphBuilder builder;
    builder.output(builder.node(function.code, {add_values(builder, values)}));
    on_each_isa<float>(builder, [&](const float* results) {
      for (size_t i = 0; i < values.size(); ++i) {
        ASSERT_TRUE(
            is_near(results[i], function.exact(values[i]), function.relative, function.absolute))
            << name_of(function.code) << " of " << values[i] << " is " << results[i];
      }
    });
  }
}

// The squares of ties between two floats are the hardest to round.
TEST(SquareRoot, IsCorrectlyRounded) {
  GraphBuilder builder;
  std::vector<float> values(1 << 14);
  for (size_t i = 0; i < values.size(); ++i) {
    const double tie = builder.random.real(1, 2) + 0x1p-24;
    values[i] = static_cast<float>(std::ldexp(tie * tie, static_cast<int>(i / 128) * 2 - 128));
  }
  builder.output(builder.node(kSqrt, {add_values(builder, values)}));
  on_each_isa<float>(builder, [&](const float* result) {
    for (const float x : values) ASSERT_EQ(*result++, std::sqrt(x)) << x;
  });
}

TEST(Power, IsExactWhereAFloatHoldsItAndHasTheSpecialCasesOfC) {
  const std::vector<float> values = {
      0.0F,  -0.0F,  1,     -1,       2,         -2,  3,    -3,         0.5F,     7,         10,
      -0.7F, 1e-40F, 1e30F, 16777215, -16777215, 127, -149, 1.0000001F, INFINITY, -INFINITY, NAN};
  GraphBuilder builder;
  const TensorId bases = builder.input({}, {std::ssize(values), 1}, bytes_of(values));
  builder.output(builder.node(kPow, {bases, add_values(builder, values)}));
  on_each_isa<float>(builder, [&](const float* result) {
    for (const double x : values) {
      for (const double y : values) {
        const double wanted = std::pow(x, y);
        const double error = wanted == static_cast<float>(wanted) ? 0 : 0x1p-23;
        EXPECT_TRUE(is_near(*result, wanted, error, error * FLT_MIN) &&
                    (std::isnan(wanted) || std::signbit(*result) == std::signbit(wanted)))
            << x << " to the " << y << " is " << *result;
        ++result;
      }
    }
  });
}

TEST(Power, OfAConstantHalfHasThoseCasesToo) {
  const std::vector<float> values = floats_of_every_size();
  GraphBuilder builder;
  const TensorId half = builder.constant({}, {}, bytes_of(std::vector{0.5F}));
  builder.output(builder.node(kPow, {add_values(builder, values), half}));
  on_each_isa<float>(builder, [&](const float* result) {
    for (const double x : values) {
      ASSERT_TRUE(is_near(*result, std::pow(x, 0.5), 0, 0) && (x != 0 || !std::signbit(*result)))
          << x;
      ++result;
    }
  });
}

TEST(Cast, RoundsToTheNearestFloat16) {
  std::vector<float> values = floats_of_every_size();
  for (int bits = 0; bits < 0x7c00; bits += 7) {
    const auto next_to = [&](int step) {
      return static_cast<float>(bit_cast<Float16>(static_cast<uint16_t>(bits + step)));
    };
    values.push_back((next_to(0) + next_to(1)) / 2);
  }
  values.insert(values.end(), {65519.0F, 65520.0F, 1e-40F});
  GraphBuilder builder;
  builder.output(builder.node(kCast, {add_values(builder, values)}, {kFloat16}));
  on_each_isa<uint16_t>(builder, [&](const uint16_t* results) {
    for (size_t i = 0; i < values.size(); ++i)
      ASSERT_EQ(results[i], Float16(values[i]).bits) << values[i];
  });
}

}  // namespace
}  // namespace twite::testing
