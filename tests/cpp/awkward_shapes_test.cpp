// Shapes that have a path of their own through a kernel, and that random nodes seldom have.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "backends/cpu/reduce/kernels/search.h"
#include "ops/neural/fully_connected.h"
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
    for (int side = 4; side < 16; ++side) {
      for (const Shape& shape : {Shape{side, 3, 19}, Shape{19, 3, side}}) {
        builder.output(builder.node(
            kTranspose, {builder.input(kind, shape), builder.integers({2, 1, 0})}, kind));
      }
    }
    expect_as_reference(builder, 0);
  }
}

}  // namespace
}  // namespace twite::testing
