// Float layers by Winograd's inner product. Any processor with AVX-512 can run them.
#include "backends/cpu/matmul/kernels/inner_products.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <functional>

#include "backends/cpu/cpu_backend.h"
#include "base/half.h"
#include "ops/neural/batch_matmul.h"
#include "ops/neural/fully_connected.h"
#include "support/random_nodes.h"
#include "support/rounds.h"
#include "support/stored_weights.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

class InnerProducts : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!cpu_features().has(CpuFeature::kAvx512)) GTEST_SKIP() << "this processor has no AVX-512";
  }
};

Result<std::vector<Bytes>> run_with(bool has_adders, const GraphBuilder& builder, int threads = 1) {
  CpuFeatures features = cpu_features().without(CpuFeature::kSpareAdders);
  features.set(CpuFeature::kSpareAdders, has_adders);
  const auto session =
      open_session(builder, {{cpu::make_backend_for(cpu::Isa::kAvx512, {}, features)}, threads});
  const std::string kernel = (*session)->report().steps.back().kernel;
  EXPECT_EQ(kernel.find("inner products") != std::string::npos, has_adders) << kernel;
  return run(**session, builder.feeds, /*fence_starts=*/threads > 1);
}

// Gives element k of row, or channel, i.
using Elements = std::function<float(int i, int k)>;

std::vector<float> matrix_of(int rows, int terms, const Elements& elements) {
  std::vector<float> matrix(static_cast<size_t>(rows) * terms);
  for (int i = 0; i < rows * terms; ++i) matrix[i] = elements(i / terms, i % terms);
  return matrix;
}

struct Product {
  Product(int rows, int terms, int channels, const Elements& input, const Elements& weights)
      : rows(rows),
        terms(terms),
        channels(channels),
        input(matrix_of(rows, terms, input)),
        weights(matrix_of(channels, terms, weights)) {}

  std::vector<float> compute(bool has_adders) const {
    GraphBuilder builder;
    builder.output(builder.node_with(kFullyConnected,
                                     {builder.input({}, {rows, terms}, bytes_of(input)),
                                      builder.constant({}, {channels, terms}, bytes_of(weights))},
                                     {}, FullyConnectedAttributes{}));
    const Bytes bytes = run_with(has_adders, builder)->front();
    std::vector<float> results(bytes.size() / sizeof(float));
    std::memcpy(results.data(), bytes.data(), bytes.size());
    return results;
  }

  // Over the sizes of an output's own terms. What is not finite, or has no terms, must be exact.
  double largest_error(bool has_adders) const {
    const std::vector<float> results = compute(has_adders);
    double largest = 0;
    for (int i = 0; i < rows * channels; ++i) {
      double sum = 0;
      double sizes = 0;
      for (int k = 0; k < terms; ++k) {
        const double term =
            double{input[i / channels * terms + k]} * weights[i % channels * terms + k];
        sum += term;
        sizes += std::abs(term);
      }
      if (sum == results[i] || (std::isnan(sum) && std::isnan(results[i]))) continue;
      const double error = std::abs(results[i] - sum) / sizes;
      largest = std::max(largest, std::isnan(error) ? HUGE_VAL : error);
    }
    return largest;
  }

  int rows;
  int terms;
  int channels;
  std::vector<float> input;
  std::vector<float> weights;
};

// Every tile, with paired and plain rows, in whole panels and in pieces, and under each epilogue.
TEST_F(InnerProducts, MatchTheReference) {
  for (int seed = 0; seed < rounds(24) && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const int side = seed % 4 == 3 ? 2 : 1;
    const bool has_halves = seed % 5 == 3;
    const int inputs = (seed % 8 == 0 ? 3 * cpu::kMostInnerSteps : 176) / (side * side) + seed % 48;
    const int channels = random.between(97, 128);
    const int pixels = seed == 1 ? 210 : (has_halves ? 280 : 12) + seed % 24;
    const std::vector<float> image = matrix_of(pixels, inputs, [&](int pixel, int k) {
      return pixel % 5 < seed % 5 && k % 16 != 0 ? 0 : random.real(-2, 2);
    });
    const std::vector<float> filter =
        matrix_of(channels, side * side * inputs, [&](int channel, int k) {
          return channel == 5 * seed && k % 2 == 0 ? 0 : random.real(-0.1F, 0.1F);
        });
    const std::vector<Float16> halves(filter.begin(), filter.end());
    const Shape window = {channels, side, side, inputs};
    const TensorId weights =
        has_halves
            ? builder.node(kDequantize, {builder.constant({kFloat16}, window, bytes_of(halves))})
            : builder.constant({}, window, bytes_of(filter));
    const int kept = random.pick({channels, channels, 40});
    const TensorId residual =
        builder.node(kPad, {builder.input({}, {1, 1, pixels, kept}),
                            builder.integers({0, 0, 0, 0, 0, 0, 0, channels - kept}, {4, 2})});
    TensorId sums = builder.node_with(kConv2D,
                                      {builder.input({}, {1, 1, pixels, inputs}, bytes_of(image)),
                                       weights, builder.constant({}, {channels})},
                                      {}, ConvAttributes{Padding::kSame, {1}, {1}});
    if (seed % 3 != 0) sums = builder.node(kAdd, {sums, residual});
    builder.output(seed % 7 == 0 ? builder.node(kPrelu, {sums, builder.constant({}, {channels})})
                                 : builder.node(random.pick({kRelu6, kHardSwish, kTanh}), {sums}));
    const auto got = run_with(true, builder);
    EXPECT_TRUE(agree(builder, got, run(builder, {{reference_backend()}}), 0));
    EXPECT_EQ(*run_with(true, builder, 3), *got);
  }
}

TEST_F(InnerProducts, TakeWeightsOfInt8) {
  for (const auto& [rows, terms, channels] : {std::tuple(62, 301, 199), {100, 800, 128}}) {
    GraphBuilder builder(rows);
    builder.output(add_stored_layer(builder, kFullyConnected, {kFloat32, kInt8},
                                    {1, 1, rows, terms}, {channels, 1, 1, terms}));
    EXPECT_TRUE(agree(builder, run_with(true, builder), run(builder, {{reference_backend()}}), 0));
  }
}

TEST_F(InnerProducts, TakeABatchByOneConstantMatrix) {
  GraphBuilder builder;
  const TensorId rows = builder.input({}, {2, 7, 130});
  const TensorId matrix = builder.constant({.least = -0.1F, .most = 0.1F}, {130, 150});
  builder.output(builder.node_with(kBatchMatmul, {rows, matrix}, {}, BatchMatMulAttributes{}));
  EXPECT_TRUE(agree(builder, run_with(true, builder), run(builder, {{reference_backend()}}), 0));
}

TEST_F(InnerProducts, AreAboutAsExactAsPlainSums) {
  Random random(1);
  const Elements even = [&](int, int) { return random.real(-1, 1); };
  const Elements rectified = [&](int, int) { return std::max(random.real(-1, 1), 0.0F); };
  const Elements positive = [&](int, int) { return random.real(0.9F, 1); };
  const Elements scaled = [&](int i, int) { return std::ldexp(random.real(-1, 1), i % 41 - 20); };
  for (const Elements& input : {even, rectified, positive, scaled}) {
    for (const Elements& weights : {even, positive, scaled}) {
      const Product product(24, 500, 96, input, weights);
      EXPECT_NE(product.compute(true), product.compute(false));
      EXPECT_LT(product.largest_error(true), 2 * product.largest_error(false));
    }
  }
}

// The large elements of a row meet the zeros of a channel, so an output's own terms are as small
// as they can be. Rows and channels lie on both sides of each bound.
TEST_F(InnerProducts, KeepErrorsSmallBesideAnOutputsOwnTerms) {
  constexpr int kTerms = 300;
  Random random(2);
  for (const int zeros : {0, 20, cpu::most_small_weights(kTerms), 60, 150, kTerms - 1}) {
    for (const float least : {1e-6F, 0.01F, 0.025F, 0.1F}) {
      const Elements input = [&](int row, int k) {
        const float rest = k < zeros + 4 * row ? 1 : 1e-6F;
        return random.real(0.9F, 1) * (k < zeros ? static_cast<float>(1 + row % 4 * row) : rest);
      };
      const Elements weights = [&](int /*channel*/, int k) {
        return k < zeros ? 0 : random.real(0.9F, 1) * (k < zeros + 100 ? least : 1);
      };
      EXPECT_LT(Product(24, kTerms, 96, input, weights).largest_error(true), 1e-5)
          << zeros << " zeros, and weights of " << least;
    }
  }
}

TEST_F(InnerProducts, LetSpecialValuesReachOnlyTheirOwnOutputs) {
  Random random(3);
  const std::array specials = {NAN, INFINITY, -INFINITY, -3e38F, 1e20F};
  const Elements input = [&](int row, int k) {
    if (row < 15 && k == row) return specials[row % 5];
    return random.real(-1, 1) * (row == 15 ? 0 : row == 16 ? 1e30F : row == 17 ? 1e-28F : 1);
  };
  const Elements weights = [&](int channel, int k) {
    if (channel >= 96 && channel < 105 && k == channel) return specials[channel / 3 % 3];
    if (channel == 50 || (channel == 51 && k < 15)) return 0.0F;
    return random.real(-0.1F, 0.1F);
  };
  EXPECT_LT(Product(24, 200, 144, input, weights).largest_error(true), 1e-6);
}

TEST_F(InnerProducts, GiveARowTheSameBitsAmongAnyOthers) {
  Random random(4);
  const Elements even = [&](int, int) { return random.real(-1, 1); };
  Product product(20, 200, 96, even, even);
  const std::vector<float> before = product.compute(true);
  for (int i = 0; i < 19 * 200; ++i) product.input[i] *= i / 200 % 2 == 0 ? 1e9F : 0;
  const std::vector<float> after = product.compute(true);
  EXPECT_TRUE(std::equal(before.end() - 96, before.end(), after.end() - 96));
}

}  // namespace
}  // namespace twite::testing
