// Values and filters at the edges of what kernels can hold.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>

#include "backends/cpu/cpu_backend.h"
#include "base/float_mode.h"
#include "ops/math/reduce.h"
#include "ops/neural/pooling.h"
#include "support/awkward_values.h"
#include "support/random_nodes.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

using Limits = std::numeric_limits<float>;

constexpr ConvAttributes kSame = {Padding::kSame, {1}, {1}};

std::vector<float> floats_of(const Bytes& bytes) {
  std::vector<float> floats(bytes.size() / sizeof(float));
  std::memcpy(floats.data(), bytes.data(), bytes.size());
  return floats;
}

TensorId feed(GraphBuilder& builder, const std::vector<float>& values) {
  return builder.input({}, {std::ssize(values)}, bytes_of(values));
}

// Kernels that add products in 16 bits have no room for two of the largest.
TEST(SpecialValues, TheLargestByteProductsAreExact) {
  const Kind bytes = {DataType::kInt8, {{1}, {0}}};
  for (const int weight : {-128, 127}) {
    for (const int activation : {-128, 127}) {
      GraphBuilder builder;
      const TensorId input =
          builder.input(bytes, {9, 30}, Bytes(9UL * 30, static_cast<std::byte>(activation)));
      const TensorId weights =
          builder.constant(bytes, {19, 30}, Bytes(19UL * 30, static_cast<std::byte>(weight)));
      builder.output(builder.node(kFullyConnected, {input, weights, kNoTensor},
                                  {DataType::kInt8, {{4096}, {0}}}));
      expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 0);
    }
  }
}

std::vector<float> edges_of_floats() {
  std::vector<float> values = {
      0,     Limits::denorm_min(), 1e-40F, Limits::min(), 1e-20F, 1, 87.5F, 88.7F, 89, 104,
      1e30F, Limits::infinity()};
  for (const float value : std::vector(values)) values.push_back(-value);
  values.push_back(Limits::quiet_NaN());
  return values;
}

TEST(SpecialValues, FloatFunctionsTreatThemAsReferenceDoes) {
  for (const OpCode code :
       {kRelu, kRelu6, kLogistic, kTanh, kElu, kExp, kLog, kSqrt, kRsqrt, kAbs, kNeg}) {
    GraphBuilder builder;
    builder.output(builder.node(code, {feed(builder, edges_of_floats())}));
    expect_match(builder);
  }
}

TEST(SpecialValues, EveryPairOfThemIsCombinedAsReferenceDoes) {
  const std::vector<float> values = edges_of_floats();
  for (const OpCode code : {kMaximum, kMinimum, kDiv, kGreater, kEqual}) {
    GraphBuilder builder;
    const TensorId column = builder.input({}, {std::ssize(values), 1}, bytes_of(values));
    const bool compares = code == kGreater || code == kEqual;
    builder.output(builder.node(code, {column, feed(builder, values)},
                                {compares ? DataType::kBool : DataType::kFloat32}));
    expect_match(builder);
  }
}

// Each edge has a stretch of ordinary values around it, which a kernel may narrow all at once.
TEST(SpecialValues, AreQuantizedAsReferenceDoes) {
  std::vector<float> values;
  std::vector<float> edges = edges_of_floats();
  std::erase_if(edges,
                [](float edge) { return std::abs(edge) == 87.5F; });  // `cpu` takes a tie to even.
  edges.insert(edges.end(), {-32768, 32767, -40000, 40000, -0x1p31F, 0x1p31F});
  for (const float edge : edges) {
    for (int i = 0; i < 41; ++i) values.push_back(7.25F * static_cast<float>(i - 20) + 0.125F);
    values.push_back(edge);
  }
  for (const Kind& kind : {Kind{kInt8, {{1}, {-3}}}, Kind{kUint8, {{1}, {250}}}}) {
    GraphBuilder builder;
    builder.output(builder.node(kQuantize, {feed(builder, values)}, kind));
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 0);
  }
}

// The range makes a step 1, so each half is a tie, and the floats beside it are not.
TEST(SpecialValues, AHybridLayerRoundsTiesAwayFromZero) {
  for (const int channels : {4, 8, 12, 16, 24, 32, 37, 48}) {
    std::vector<float> values;
    for (int i = 0; i < 48 * channels; ++i) {
      const float tie = static_cast<float>(i / 3 % 254) - 127.5F;
      values.push_back(i % channels < 2 ? (i % channels == 0 ? -128.0F : 127.0F)
                       : i % 3 == 0     ? tie
                                        : std::nextafter(tie, i % 3 == 1 ? -200.0F : 200.0F));
    }
    for (const OpCode code : {kConv2D, kDepthwiseConv2D}) {
      GraphBuilder builder;
      const TensorId image = builder.input({}, {1, 6, 8, channels}, bytes_of(values));
      const Shape filter = {1, 1, 1, channels};
      const TensorId ones =
          builder.constant({kInt8, {{1}, {0}}}, filter, Bytes(channels, std::byte{1}));
      builder.output(builder.node_with(code, {image, ones}, {}, kSame));
      expect_match(builder);
    }
  }
}

TEST(SpecialValues, ANaNIsTheMaximumOfWhateverHoldsIt) {
  for (int place = 0; place < 40; ++place) {
    for (const OpCode code : {kMaxPool2D, kReduceMax, kReduceMin}) {
      std::vector<float> values(40, 1);
      values[place] = Limits::quiet_NaN();
      GraphBuilder builder;
      const TensorId image = builder.input({}, {1, 5, 8, 1}, bytes_of(values));
      builder.output(code == kMaxPool2D
                         ? builder.node_with(code, {image}, {},
                                             PoolAttributes{Padding::kValid, {1}, {1}, 5, 8})
                         : builder.node(code, {image, builder.integers({1, 2})}));
      ASSERT_TRUE(std::isnan(floats_of((*run(builder, {{reference_backend()}}))[0])[0]));
      expect_match(builder);
    }
  }
}

TEST(SpecialValues, PaddingIsZerosEvenToAWeightThatIsNotFinite) {
  for (const OpCode code : {kConv2D, kDepthwiseConv2D}) {
    const Shape filter = {code == kConv2D ? 16 : 1, 3, 3, 16};
    GraphBuilder builder;
    std::vector<float> weights =
        floats_of(builder.random_bytes({.least = -0.1F, .most = 0.1F}, filter));
    weights[0] = Limits::infinity();
    builder.output(builder.node_with(code,
                                     {builder.input({.least = 1}, {1, 20, 20, 16}),
                                      builder.constant({}, filter, bytes_of(weights))},
                                     {}, kSame));
    const std::vector<float> results = floats_of((*run(builder, {{reference_backend()}}))[0]);
    EXPECT_TRUE(std::isnan(results[0]));
    EXPECT_EQ(results[21UL * 16], Limits::infinity());
    expect_match(builder);
  }
}

// A 3x3 layer of the size that Winograd's method takes, with weight(output, input, random) in it.
template <class Weight>
GraphBuilder layer_of(const Weight& weight) {
  GraphBuilder builder;
  std::vector<float> weights(16UL * 9 * 16);
  for (int i = 0; i < std::ssize(weights); ++i) {
    weights[i] = weight(i / (9 * 16), i % 16, builder.random.real(-0.1F, 0.1F));
  }
  builder.output(builder.node_with(
      kConv2D,
      {builder.input({}, {1, 20, 20, 16}), builder.constant({}, {16, 3, 3, 16}, bytes_of(weights))},
      {}, kSame));
  return builder;
}

bool takes_winograd(const GraphBuilder& builder) {
  return expect_match(builder)[0].kernel.find("Winograd") != std::string::npos;
}

TEST(Winograd, IsNotForFiltersThatCountOrMask) {
  EXPECT_FALSE(
      takes_winograd(layer_of([](int, int, float any) { return std::round(any * 20) / 16; })));
  EXPECT_FALSE(takes_winograd(
      layer_of([](int output, int, float any) { return output == 9 ? 0.125F : any; })));
  EXPECT_FALSE(takes_winograd(layer_of(
      [](int output, int input, float any) { return output / 8 == input / 8 ? any : 0; })));
  EXPECT_FALSE(takes_winograd(layer_of([](int output, int input, float any) {
    return output == 3 && input > 0 ? any * 1e-7F : any;
  })));
}

TEST(Winograd, IsForFiltersWithDeadChannels) {
  EXPECT_TRUE(takes_winograd(layer_of([](int output, int input, float any) {
    return output % 3 == 0 || input % 2 == 0 ? 0 : any;
  })));
}

// Beside the first channel's values, the others' outliers would look small.
TEST(Winograd, WeighsEachChannelOfAPixelByItsWeights) {
  GraphBuilder builder =
      layer_of([](int, int input, float any) { return input == 0 ? any * 1e-6F : any; });
  std::vector<float> image = floats_of(builder.feeds[0]);
  for (size_t i = 0; i < image.size(); i += 16) image[i] = 1e6F;
  builder.feeds[0] = bytes_of(image);
  EXPECT_TRUE(takes_winograd(builder));
  for (uint64_t seed = 0; seed < 8; ++seed) {
    builder.random = Random(seed);
    expect_awkward_values_are_handled(builder);
  }
}

TEST(Winograd, DoesNotOverflowWhereDirectSumsWouldNot) {
  GraphBuilder builder = layer_of([](int, int, float any) { return std::abs(any) * 1e-8F; });
  builder.feeds[0] = builder.random_bytes({.least = 2e38F, .most = 3e38F}, {1, 20, 20, 16});
  expect_match(builder);
}

TEST(FloatMode, TheCallersChangesNothingAndIsKept) {
  GraphBuilder builder;
  const TensorId image =
      builder.input(random_kind(builder.random, DataType::kInt8), {1, 40, 40, 16});
  builder.output(add_convolution(builder, image, {32, 3, 3, 16}, kSame));
  builder.output(
      builder.node(kGreater, {feed(builder, {1e-40F}), feed(builder, {0})}, {DataType::kBool}));
  const auto wanted = run(builder, {{cpu_backend()}, 3});
  EXPECT_FALSE(FloatMode::thread_flushes_subnormals());

  FloatMode callers;
  callers.flush_subnormals(true);
  std::fesetround(FE_UPWARD);
  const auto got = run(builder, {{cpu_backend()}, 3});
  EXPECT_TRUE(FloatMode::thread_flushes_subnormals());
  const volatile float tiny = 1e-30F;
  EXPECT_GT(1 + tiny, 1.0F);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(*got, *wanted);
}

// That is what makes them cost no more than other numbers.
TEST(FloatMode, LayersTakeSubnormalNumbersAsZeroOnEveryThread) {
  GraphBuilder builder;
  const Shape shape = {4096, 64};
  const TensorId rows = builder.input({}, shape, bytes_of(std::vector(shape.count(), 1e-39F)));
  builder.output(
      builder.node(kFullyConnected,
                   {rows, builder.constant({.least = 1e9F, .most = 2e9F}, {64, 64}), kNoTensor}));
  EXPECT_EQ((*run(builder, {{cpu_backend()}, 3}))[0], Bytes(builder.feeds[0].size()));
}

TEST(QuantizedDivision, FailsOnAZeroAnywhereInItsDivisor) {
  const auto check = []<class T>(DataType type, T zero) {
    std::vector<T> levels(300, 9);
    levels.back() = zero;
    const Kind kind = {type, {{0.5F}, {zero}}};
    GraphBuilder builder;
    const TensorId dividend = builder.input(kind, {2, 300});
    builder.output(
        builder.node(kDiv, {dividend, builder.input(kind, {300}, bytes_of(levels))}, kind));
    EXPECT_TRUE(run(builder, {{cpu_backend()}}).status().message().ends_with("division by zero"));
  };
  check(kInt8, int8_t{-7});
  check(kUint8, uint8_t{200});
  check(kInt16, int16_t{0});
}

}  // namespace
}  // namespace twite::testing
