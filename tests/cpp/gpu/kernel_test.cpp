// What random small graphs seldom reach: special values, long loops, large grids, bad indices,
// float16, and how much is fused and shared.
#include <cmath>
#include <cstring>
#include <limits>

#include "gpu/on_each_backend.h"
#include "ops/neural/pooling.h"
#include "ops/neural/softmax.h"
#include "support/random_nodes.h"

namespace twite::testing {
namespace {

using Limits = std::numeric_limits<float>;
using GpuKernels = OnEachBackend;

TWITE_ON_EACH_API(GpuKernels);

template <class T>
TensorId input_of(GraphBuilder& builder, const std::vector<T>& values, const Shape& shape) {
  return builder.input({std::is_integral_v<T> ? kInt32 : kFloat32}, shape, bytes_of(values));
}

std::vector<float> floats_of(const Bytes& bytes) {
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

std::vector<float> with_opposites(std::vector<float> values) {
  for (const float value : std::vector(values)) values.push_back(-value);
  values.push_back(Limits::quiet_NaN());
  return values;
}

int dispatches_of(const SessionState& session) {
  int count = 0;
  for (const StepReport& step : session.report().steps) count += step.dispatches;
  return count;
}

// A reversal goes first, so that all that follows joins its kernel and few programs are built.
TensorId from_a_kernel(GraphBuilder& builder, TensorId matrix) {
  return builder.node(kReverseV2, {matrix, builder.integers({1})}, builder.kind(matrix));
}

TEST_P(GpuKernels, FunctionsTreatSpecialValuesAsReferenceDoes) {
  std::vector<float> values =
      with_opposites({0, 1e-20F, 0.4F, 0.5F, 1, 2.5F, 3.1415927F, 87.5F, 89, 104, 12345.678F, 3e9F,
                      1e17F, 1e30F, 3e38F, Limits::infinity()});
  GraphBuilder builder;
  const TensorId x = from_a_kernel(builder, input_of(builder, values, {3, 11}));
  for (const OpCode code : {kRelu, kRelu6, kLogistic, kTanh, kElu, kExp, kLog, kSqrt, kRsqrt, kAbs,
                            kNeg, kSign, kSignBit, kSin, kCos, kFloor, kCeil, kRound, kGelu}) {
    builder.output(builder.node(code, {x}));
  }
  builder.output(builder.node(kCast, {x}, {kInt32}));
  builder.output(builder.node(kCast, {x}, {kBool}));
  builder.output(builder.node(kQuantize, {x}, {kInt8, {{1}, {3}}}));
  EXPECT_TRUE(matches_reference(builder, 0));
}

TEST_P(GpuKernels, PairsOfSpecialValuesGiveWhatReferenceDoes) {
  const std::vector<float> values =
      with_opposites({0, 0.1F, 0.5F, 1, 2, 3, 6, 1e9F, Limits::infinity()});
  GraphBuilder builder;
  const TensorId a = input_of(builder, values, {std::ssize(values), 1});
  const TensorId b = input_of(builder, values, {std::ssize(values)});
  for (const OpCode code : {kDiv, kFloorDiv, kFloorMod, kPow, kAtan2, kMaximum, kMinimum}) {
    builder.output(builder.node(code, {a, b}));
  }
  for (const OpCode code : {kEqual, kNotEqual, kLessEqual})
    builder.output(builder.node(code, {a, b}, {kBool}));
  EXPECT_TRUE(matches_reference(builder));
}

// Converters write IS_FINITE as x - x == 0, and rounding as (x + large) - large.
TEST_P(GpuKernels, FusedNodesAreNotSimplifiedAway) {
  const std::vector<float> values = with_opposites({0, 0.25F, 3, 1e9F, Limits::infinity()});
  GraphBuilder builder;
  const TensorId x = from_a_kernel(builder, input_of(builder, values, {1, 11}));
  const TensorId large = builder.input({kFloat32, {}, 1e8F, 2e8F}, {1, 11});
  const TensorId sum = builder.node(kAdd, {x, large});
  builder.output(builder.node(kSub, {x, x}));
  builder.output(builder.node(kDiv, {x, x}));
  builder.output(builder.node(kAdd, {x, builder.node(kNeg, {x})}));
  builder.output(builder.node(kSub, {sum, large}));
  builder.output(builder.node(kSub, {sum, x}));
  builder.output(builder.node(kSquaredDifference, {x, x}));
  EXPECT_TRUE(matches_reference(builder));
}

TEST_P(GpuKernels, RowsTreatNaNAsReferenceDoes) {
  constexpr float kNaN = Limits::quiet_NaN();
  GraphBuilder builder;
  const TensorId rows = input_of<float>(
      builder, {1, kNaN, 3, kNaN, 2, 1, kNaN, kNaN, kNaN, -Limits::infinity(), 0, 1}, {1, 4, 3, 1});
  const TensorId axis = builder.integers({2});
  builder.output(builder.node(kReduceMax, {rows, axis}));
  builder.output(builder.node(kArgMax, {rows, axis}, {kInt32}));
  builder.output(
      builder.node_with(kMaxPool2D, {rows}, {}, PoolAttributes{Padding::kValid, {1}, {1}, 1, 3}));
  builder.output(
      builder.node_with(kSoftmax, {builder.node(kSqueeze, {rows})}, {}, SoftmaxAttributes{1}));
  EXPECT_TRUE(matches_reference(builder));
}

TEST_P(GpuKernels, IntegersAreExactAtTheEndsOfTheirRange) {
  const std::vector<int32_t> values = {INT32_MIN, -16777217, -7, -1, 1, 2, 7, 16777217, INT32_MAX};
  GraphBuilder builder;
  const TensorId a = builder.node(
      kMaximum, {input_of(builder, values, {9, 1}), builder.integers(std::vector(9, INT32_MIN))},
      {kInt32});
  const TensorId b = input_of(builder, values, {9});
  for (const OpCode code : {kAdd, kMul, kDiv, kFloorDiv, kFloorMod}) {
    builder.output(builder.node(code, {a, b}, {kInt32}));
  }
  builder.output(builder.node(kAbs, {a}, {kInt32}));
  EXPECT_TRUE(matches_reference(builder));
}

TEST_P(GpuKernels, DataWithNoResultFailsOnlyItsOwnRun) {
  GraphBuilder builder;
  const TensorId indices = input_of<int32_t>(builder, {2, 0, 1}, {3});
  const TensorId divisors = input_of<int32_t>(builder, {1, 2, 3}, {3});
  const TensorId picked =
      builder.node(kGather, {builder.integers({10, 20, 30}), indices}, {kInt32});
  builder.output(builder.node(kDiv, {picked, divisors}, {kInt32}));
  const auto session = open(builder);
  const auto message = [&](const std::vector<int32_t>& first, const std::vector<int32_t>& second) {
    return std::string(run(**session, {bytes_of(first), bytes_of(second)}).status().message());
  };
  for (const int32_t index : {-1, 3}) {
    EXPECT_NE(
        message({0, index, 0}, {1, 1, 1}).find("(GATHER, output 't3'): an index is out of range"),
        std::string::npos);
  }
  EXPECT_NE(message({0, 0, 0}, {1, 1, 0}).find("(DIV, output 't4'): division by zero"),
            std::string::npos);
  EXPECT_EQ(*run(**session, builder.feeds), std::vector<Bytes>{bytes_of<int32_t>({30, 5, 6})});
}

TEST_P(GpuKernels, SumsLongerThanADriversLoopsAreWhole) {
  constexpr int kLength = 600'000;
  const std::vector<float> ones(4 * kLength, 1);
  GraphBuilder builder;
  const TensorId rows = input_of(builder, ones, {4, kLength});
  builder.output(builder.node(kSum, {rows, builder.integers({0, 1})}));
  builder.output(
      builder.node(kFullyConnected, {rows, builder.constant({kFloat32, {}, 1, 1}, {1, kLength})}));
  builder.output(builder.node_with(kSoftmax, {rows}, {}, SoftmaxAttributes{1}));
  // Its grid is wider than one row of groups.
  builder.output(builder.node(kNeg, {rows}));
  const auto got = run_on_device(builder);
  ASSERT_TRUE(got.ok()) << got.status().message();
  EXPECT_EQ(floats_of((*got)[0]), std::vector<float>{4 * kLength});
  EXPECT_EQ(floats_of((*got)[1]), std::vector<float>(4, kLength));
  EXPECT_NEAR(floats_of((*got)[2]).back() * kLength, 1, 1e-6);
  EXPECT_TRUE(floats_of((*got)[3]) == std::vector<float>(ones.size(), -1));
}

TEST_P(GpuKernels, AWindowTooLargeForOneLoopIsRefused) {
  for (const auto& [code, reason] : {std::pair(kMaxPool2D, "would loop 90000 times"),
                                     std::pair(kAveragePool2D, "would drift")}) {
    GraphBuilder builder;
    builder.output(builder.node_with(code, {builder.input({}, {1, 300, 301, 1})}, {},
                                     PoolAttributes{Padding::kValid, {1}, {1}, 300, 300}));
    const Status status = run_on_device(builder).status();
    EXPECT_NE(status.message().find(reason), std::string::npos) << status.message();
  }
}

TEST_P(GpuKernels, EveryTilingMatchesReference) {
  struct Case {
    Shape image;
    Shape filter;
    const char* kernel;
  };
  const Case cases[] = {{{1, 59, 57, 3}, {41, 3, 3, 3}, "conv 3x3, 4x8 tiles"},
                        {{2, 33, 32, 8}, {64, 1, 1, 8}, "conv 1x1, 32x64 shared tiles"},
                        {{1, 3, 3, 200}, {12, 3, 3, 200}, "conv 3x3, 4x4 split tiles, teams of 16"},
                        {{1, 1, 1, 301}, {39, 1, 1, 301}, "conv 1x1, 1x4 split tiles, teams of 8"}};
  pose_as_mobile();
  claimed().has_subgroups = false;
  for (const Case& layer : cases) {
    GraphBuilder builder(layer.image.count());
    builder.output(add_convolution(builder, builder.input({}, layer.image), layer.filter,
                                   {Padding::kSame, {1}, {1}}));
    const auto session = open(builder);
    EXPECT_TRUE(
        agree(builder, run(**session, builder.feeds), run(builder, {{reference_backend()}}), 0));
    EXPECT_EQ((*session)->report().steps[1].kernel, layer.kernel);
  }
}

TEST_P(GpuKernels, ADesktopsDepthwiseLayersAndLongMeansMatchReference) {
  if (is_simulator()) GTEST_SKIP() << "it takes minutes";
  pose_as_desktop(1);
  for (const auto& [side, taps, stride, dilation] :
       {std::tuple(6, 3, 1, 2), {9, 5, 2, 1}, {33, 3, 1, 1}}) {
    GraphBuilder builder(side);
    builder.output(builder.node_with(
        kDepthwiseConv2D,
        {builder.input({}, {1, side, side, 6}), builder.constant({}, {1, taps, taps, 6})}, {},
        ConvAttributes{Padding::kSame, {stride, dilation}, {stride, dilation}}));
    EXPECT_TRUE(matches_reference(builder));
  }
  pose_as_desktop(64);
  GraphBuilder builder;
  builder.output(builder.node_with(kAveragePool2D, {builder.input({}, {1, 35, 37, 6})}, {},
                                   PoolAttributes{Padding::kValid, {1}, {1}, 35, 37}));
  EXPECT_TRUE(matches_reference(builder));
}

// MobileNetV2's, with a RELU6 after the first two layers.
TensorId add_inverted_residual(GraphBuilder& builder, TensorId image) {
  const ConvAttributes window = {Padding::kSame, {1}, {1}};
  TensorId last = builder.node(kRelu6, {add_convolution(builder, image, {16, 1, 1, 8}, window)});
  last = builder.node_with(kDepthwiseConv2D,
                           {last, builder.constant({kFloat32, {}, -0.3F, 0.3F}, {1, 3, 3, 16})}, {},
                           window);
  last = add_convolution(builder, builder.node(kRelu6, {last}), {8, 1, 1, 16}, window);
  return builder.node(kAdd, {image, last});
}

GraphBuilder blocks(int count) {
  GraphBuilder builder;
  TensorId last = builder.input({}, {1, 6, 6, 8});
  for (int i = 0; i < count; ++i) last = add_inverted_residual(builder, last);
  builder.output(last);
  return builder;
}

TEST_P(GpuKernels, EachLayerIsOneDispatchAndBuffersAreReused) {
  limit_buffers();
  std::vector<size_t> bytes;
  for (const int count : {4, 8}) {
    const GraphBuilder builder = blocks(count);
    const auto session = open(builder);
    EXPECT_TRUE(
        agree(builder, run(**session, builder.feeds), run(builder, {{reference_backend()}}), 0));
    EXPECT_EQ(dispatches_of(**session), 3 * count);
    bytes.push_back((*session)->report().device_bytes);
  }
  EXPECT_EQ(bytes[0], bytes[1]);
}

TEST_P(GpuKernels, AResizeCompilesNothing) {
  GraphBuilder builder = blocks(1);
  const auto session = open(builder);
  ASSERT_TRUE(run(**session, builder.feeds).ok());
  const int compiled = device->compile_count();

  const Shape larger = {2, 9, 7, 8};
  const TensorId input = builder.graph().inputs[0];
  ASSERT_TRUE((*(*session)->graph(0))->resize_input(input, larger).ok());
  builder.graph().tensors[input].shape = larger;
  builder.feeds = {builder.random_bytes({}, larger)};
  EXPECT_TRUE(
      agree(builder, run(**session, builder.feeds), run(builder, {{reference_backend()}}), 0));
  EXPECT_EQ(device->compile_count(), compiled);
}

TEST_P(GpuKernels, Float16HalvesWeightsAndStaysClose) {
  const GraphBuilder builder = blocks(1);
  const auto exact = open(builder);
  device = *gpu::open_device(GetParam(), {.precision = Precision::kFloat16});
  const auto narrow = open(builder);
  const std::vector<float> wanted = floats_of((*run(**exact, builder.feeds))[0]);
  const std::vector<float> got = floats_of((*run(**narrow, builder.feeds))[0]);
  // Five roundings to 11 bits, of numbers up to about 4.
  for (size_t i = 0; i < wanted.size(); ++i) ASSERT_NEAR(got[i], wanted[i], 5 * 4 * 0x1p-11);
  EXPECT_NE(got, wanted);
  // The last layer's 136 are stored as float16, and so stay that narrow at any precision.
  EXPECT_EQ((*narrow)->report().weight_bytes, 2U * (304 + 136));
  EXPECT_EQ((*exact)->report().weight_bytes, 4U * 304 + 2 * 136);
  EXPECT_LT((*narrow)->report().device_bytes, (*exact)->report().device_bytes);
}

TEST_P(GpuKernels, Float16LeavesSumsInFloat32) {
  device = *gpu::open_device(GetParam(), {.precision = Precision::kFloat16});
  GraphBuilder builder;
  const TensorId large =
      builder.node(kAbs, {builder.input({kFloat32, {}, 1000, 1000}, {4, 200, 4})});
  const TensorId sums = builder.node(kSum, {large, builder.integers({1})});
  builder.output(from_a_kernel(builder, sums));
  builder.output(
      builder.node(kFullyConnected, {large, builder.constant({kFloat32, {}, 1, 1}, {1, 800})}));
  EXPECT_TRUE(matches_reference(builder));
}

// Its sums nearly cancel, so rounding the weights moves them by many steps.
TEST_P(GpuKernels, Float16WeightsOfAnInt16LayerAreNoFalseAlarm) {
  device = *gpu::open_device(GetParam(), {.precision = Precision::kFloat16});
  GraphBuilder builder;
  const Kind weights = {kInt8, {{0.0123F}, {0}}};
  builder.output(builder.node(
      kFullyConnected,
      {builder.input(kind_spanning(kInt16, -8, 8), {64, 16}), builder.constant(weights, {16, 16})},
      kind_spanning(kInt16, -8, 8)));
  EXPECT_EQ(run_on_device(builder).status().message(), "");
}

TEST_P(GpuKernels, ALayerWhoseFloat16OverflowsRunsInFloat32) {
  device = *gpu::open_device(GetParam(), {.precision = Precision::kFloat16});
  GraphBuilder builder;
  const auto times = [&](TensorId x, float factor) {
    return builder.node(
        kMul, {from_a_kernel(builder, x), builder.constant({}, {}, bytes_of<float>({factor}))});
  };
  std::vector<float> values(16, 0.5F);
  values[3] = -Limits::infinity();
  TensorId last = input_of(builder, values, {4, 4});
  for (const float factor : {2.0F, 1024.0F, 2.0F, 0x1p-20F, 2.0F}) last = times(last, factor);
  builder.output(last);
  const auto session = open(builder);
  const auto widened = [&](float value) {
    values[9] = value;
    builder.feeds[0] = bytes_of(values);
    EXPECT_EQ(*run(**session, builder.feeds), *run(builder, {{reference_backend()}}));
    std::string marks;
    for (const StepReport& step : (*session)->report().steps) {
      if (step.dispatches > 0) marks += step.kernel.ends_with("float16 overflowed") ? 'w' : '.';
    }
    return marks;
  };
  EXPECT_EQ(widened(1), ".....");
  EXPECT_EQ(widened(-16), "..w..");
  EXPECT_EQ(widened(1024), ".ww..");
  EXPECT_EQ(widened(1), ".ww..");
  EXPECT_EQ(widened(0x1p100F), "wwww.");
}

}  // namespace
}  // namespace twite::testing
