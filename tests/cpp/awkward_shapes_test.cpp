// Shapes that have a path of their own through a kernel, and that random nodes seldom have.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "backends/cpu/reduce/kernels/search.h"
#include "ops/math/reduce.h"
#include "ops/neural/fully_connected.h"
#include "ops/neural/softmax.h"
#include "support/random_nodes.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

void add_dense(GraphBuilder& builder, DataType type, DataType stored, int rows, int depth,
               int channels) {
  const float size = 2 / std::sqrt(static_cast<float>(depth));
  Kind kind = kind_spanning(stored, -size, size);
  if (stored == kInt8) kind.quantization = {{size / 128}, {0}};
  TensorId weights = builder.constant(kind, {channels, depth});
  if (stored == kFloat16) weights = builder.node(kDequantize, {weights});
  const TensorId input = builder.input(kind_spanning(type, -1, 1), {rows, depth});
  builder.output(builder.node_with(kFullyConnected, {input, weights}, kind_spanning(type, -3, 3),
                                   FullyConnectedAttributes{}));
}

void expect_as_reference(const GraphBuilder& builder, int steps) {
  expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), steps);
}

TEST(AwkwardShapes, EachRemainderOfRowsHasATile) {
  GraphBuilder builder(0);
  for (int rows = 1; rows <= 12; ++rows) add_dense(builder, kFloat32, kFloat16, rows, 260, 64);
  expect_as_reference(builder, 1);
}

TEST(AwkwardShapes, BytesOfFewChannelsTakeEvenAndOddSteps) {
  for (const auto& [type, stored] :
       {std::pair(kInt8, kInt8), {kUint8, kUint8}, {kFloat32, kInt8}}) {
    GraphBuilder builder(0);
    for (const int channels : {7, 8, 9, 16}) {
      for (const int depth : {48, 51, 54}) add_dense(builder, type, stored, 19, depth, channels);
    }
    expect_as_reference(builder, 1);
  }
}

TEST(AwkwardShapes, ALoneDeepRowIsSummedInChains) {
  for (const DataType type : {kInt8, kUint8, kFloat32}) {
    GraphBuilder builder(0);
    for (const int channels : {3, 16, 31, 70}) add_dense(builder, type, type, 1, 1003, channels);
    expect_as_reference(builder, 1);
  }
}

// The bias and the residual count once, and the activation waits for the last piece.
TEST(AwkwardShapes, DeepFloatLayersGoInPieces) {
  for (const auto& [inputs, taps] : {std::pair(1830, 3), {70, 17}}) {
    for (const int channels : {2, 21}) {
      GraphBuilder builder(channels);
      const TensorId image = builder.input({}, {1, taps + 1, taps + 4, inputs});
      const TensorId sums = add_convolution(builder, image, {channels, taps, taps, inputs},
                                            {Padding::kValid, {1}, {1}});
      const TensorId residual = builder.input({}, builder.shape(sums));
      builder.output(builder.node(kRelu, {builder.node(kAdd, {sums, residual})}));
      EXPECT_EQ(expect_match(builder).size(), 1U);
    }
  }
}

TEST(AwkwardShapes, ShallowLayersGoAcrossTheirPanels) {
  GraphBuilder builder(0);
  for (const int channels : {128, 250, 1024}) {
    for (const DataType stored : {kFloat32, kFloat16, kInt8})
      add_dense(builder, kFloat32, stored, 59, 20, channels);
  }
  const TensorId sums = add_convolution(builder, builder.input({}, {1, 9, 9, 2}), {200, 3, 3, 2},
                                        {Padding::kSame, {1}, {1}});
  builder.output(builder.node(kPrelu, {sums, builder.constant({}, {200})}));
  expect_as_reference(builder, 1);
}

TEST(AwkwardShapes, SmallGroupsShareAVector) {
  for (const int group : {2, 4, 8}) {
    for (const int stride : {1, 2}) {
      GraphBuilder builder(group);
      for (const auto& [width, height] : {std::pair(14, 3), {31, 3}, {2, 1}, {16, 5}}) {
        const int channels = 32 + group;
        const TensorId sums =
            add_convolution(builder, builder.input({}, {2, 5, width, channels}),
                            {channels, height, 3, group}, {Padding::kSame, {stride}, {stride}});
        builder.output(builder.node(
            kRelu, {builder.node(kAdd, {sums, builder.input({}, builder.shape(sums))})}));
      }
      expect_as_reference(builder, 0);
    }
  }
}

// Each band stages only the rows that its taps read.
TEST(AwkwardShapes, DilationsMayBeWiderThanABand) {
  for (const DataType type : {kFloat32, kInt8}) {
    for (const int dilation : {7, 13, 50}) {
      GraphBuilder builder(dilation);
      const TensorId image = builder.input(kind_spanning(type, -1, 1), {1, 40, 30, 64});
      const WindowAxis axis = {.stride = 1, .dilation = dilation};
      builder.output(add_convolution(builder, image, {4, 3, 3, 64}, {Padding::kSame, axis, axis}));
      expect_as_reference(builder, 1);
    }
  }
}

TEST(AwkwardShapes, ShortRowsShareASoftmax) {
  GraphBuilder builder(0);
  for (const int length : {1, 2, 3, 16, 21, 32, 33, 64, 65, 128, 129}) {
    const TensorId scores = builder.node(kNeg, {builder.input({}, {37, length})});
    builder.output(builder.node_with(kSoftmax, {scores}, {}, SoftmaxAttributes{3}));
  }
  expect_as_reference(builder, 0);
}

TEST(AwkwardShapes, IntegerRowsOfAnyLengthShareASoftmax) {
  for (const DataType type : {kInt8, kUint8, kInt16}) {
    GraphBuilder builder(0);
    const Kind shares = {type, {{type == kInt16 ? 0x1p-15F : 0x1p-8F}, {type == kInt8 ? -128 : 0}}};
    for (const int length : {1, 5, 8, 9, 15, 16, 17, 33, 49, 257, 2049, 4096, 4097, 9000}) {
      const TensorId scores =
          builder.input(kind_spanning(type, -20, 20), {length < 300 ? 37 : 2, length});
      builder.output(builder.node_with(kSoftmax, {scores}, shares,
                                       SoftmaxAttributes{length < 300 ? 1.0F : 30}));
    }
    expect_as_reference(builder, 1);
  }
}

TEST(AwkwardShapes, ConstantGroupsOfIndicesAreStillChecked) {
  for (const int last : {4, 5}) {
    GraphBuilder builder(0);
    builder.output(builder.node(
        kGatherNd, {builder.input({}, {3, 5}), builder.integers({2, 0, 0, 3, 1, last}, {3, 2})}));
    if (last == 4) expect_as_reference(builder, 0);
    EXPECT_EQ(run(builder, {{cpu_backend()}}).ok(), last == 4);
  }
}

TEST(AwkwardShapes, RowsAreFoldedSideBySide) {
  for (const DataType type : {kInt8, kUint8, kInt16, kInt32, kFloat32}) {
    GraphBuilder builder(0);
    const Kind kind = random_kind(builder.random, type, type == kInt32 ? 1e9F : 0.02F);
    for (const int length : {4, 15, 33, 64, 130}) {
      const TensorId input = builder.input(kind, {2, 37, length});
      for (const OpCode code : {kSum, kMean, kReduceMax, kReduceMin}) {
        builder.output(
            builder.node_with(code, {input, builder.integers({0, 2})}, kind, ReduceAttributes{}));
        builder.output(
            builder.node_with(code, {input, builder.integers({1})}, kind, ReduceAttributes{}));
      }
    }
    expect_as_reference(builder, type == kInt32 ? 0 : 1);
  }
}

TEST(AwkwardShapes, AConditionMayChooseWholeRows) {
  for (const DataType type : {kInt8, kInt16, kFloat32, kInt64}) {
    GraphBuilder builder(0);
    const Kind kind = random_kind(builder.random, type);
    const TensorId truths = builder.input(random_kind(builder.random, kBool), {3, 20, 1});
    const TensorId whole = builder.input(kind, {3, 20, 300});
    for (const Shape& other : {Shape{3, 20, 300}, Shape{3, 20, 1}, Shape{300}, Shape{1}})
      builder.output(builder.node(kSelectV2, {truths, whole, builder.input(kind, other)}, kind));
    expect_as_reference(builder, 0);
  }
}

// A vector takes the quick way only if all its pairs allow it, so each pair fills a block.
TEST(AwkwardShapes, FloorModuloIsExactForAnyQuotient) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const std::vector<float> sizes = {0,    0x1p-70F,   0x1p-60F,      0.1F,     0.3F,  1,        3,
                                    7.5F, 16'777'215, 33'554'430.0F, 0x1p100F, 3e38F, kInfinity};
  std::vector<float> dividends;
  std::vector<float> divisors;
  for (const float a : sizes) {
    for (const float b : sizes) {
      if (b == 0 || a == kInfinity) continue;
      for (int i = 0; i < 64; ++i) {
        dividends.push_back(i % 2 == 0 ? a : -a);
        divisors.push_back(i % 4 < 2 ? b : -b);
      }
    }
  }
  GraphBuilder builder(0);
  const Shape shape = {std::ssize(dividends)};
  builder.output(builder.node(kFloorMod, {builder.input({}, shape, bytes_of(dividends)),
                                          builder.input({}, shape, bytes_of(divisors))}));
  const std::vector<Bytes> wanted = *run(builder, {{reference_backend()}});
  for (const Variant& variant : variants_of("cpu"))
    EXPECT_TRUE(*run(builder, {{variant.backend}}) == wanted) << variant.name;
}

TEST(AwkwardShapes, ShortRowsAreReversed) {
  for (const DataType type : {kInt8, kInt16, kFloat32}) {
    GraphBuilder builder(0);
    const Kind kind = kind_spanning(type, -1, 1);
    for (int length = 2; length <= 16; ++length) {
      builder.output(builder.node(
          kReverseV2, {builder.input(kind, {29, length}), builder.integers({1})}, kind));
    }
    expect_as_reference(builder, 0);
  }
}

TEST(AwkwardShapes, BytesAreTransposedInBandsOf32Or64) {
  GraphBuilder builder(0);
  const Kind kind = kind_spanning(kInt8, -1, 1);
  for (const int rows : {32, 33, 63, 64, 65, 97}) {
    builder.output(builder.node(kTranspose,
                                {builder.input(kind, {rows, 70}), builder.integers({1, 0})}, kind));
  }
  expect_as_reference(builder, 0);
}

TEST(AwkwardShapes, ShortRowsAreBroadcastInPlace) {
  for (const OpCode code : {kAdd, kSub, kMul, kMaximum, kMinimum, kSquaredDifference, kPrelu}) {
    for (const int row : {16, 21, 75}) {
      GraphBuilder builder(row);
      // Threads part in the middle of a row.
      const TensorId whole = builder.input({}, {7, 151, row});
      const TensorId column = builder.input({}, {7, 151, 1});
      builder.output(add_random_binary(builder, code, whole, column));
      if (code != kPrelu) builder.output(add_random_binary(builder, code, column, whole));
      builder.output(add_random_binary(builder, code, whole, builder.input({}, {7, 1, row})));
      expect_as_reference(builder, 0);
    }
  }
}

// A detector's threads each fill a part of one array.
TEST(AwkwardShapes, ASearchOfRowsWritesOnlyTheirKeys) {
  constexpr int kLength = 9;
  const std::vector<int32_t> values(3 * kLength, 5);
  std::vector<int32_t> keys(32, -1);
  std::vector<int32_t> wanted = keys;
  std::fill_n(wanted.begin(), 3, 5);
  cpu::search_rows<cpu::kLeastIsa, int32_t>(
      {values.data(), 3 * kLength, 3, kLength, kLength, 0, keys.data()});
  EXPECT_EQ(keys, wanted);
}

TEST(AwkwardShapes, ThinMatricesAreTransposed) {
  for (const DataType type : {kInt8, kInt16, kFloat32}) {
    GraphBuilder builder(0);
    const Kind kind = kind_spanning(type, -1, 1);
    builder.output(builder.node(
        kTranspose, {builder.input(kind, {45, 5, 6}), builder.integers({0, 2, 1})}, kind));
    for (int side = 2; side < 16; ++side) {
      for (const Shape& shape :
           {Shape{side, 3, 19}, Shape{19, 3, side}, Shape{side, 37, 70}, Shape{70, 37, side}}) {
        builder.output(builder.node(
            kTranspose, {builder.input(kind, shape), builder.integers({2, 1, 0})}, kind));
      }
    }
    expect_as_reference(builder, 0);
  }
}

}  // namespace
}  // namespace twite::testing
