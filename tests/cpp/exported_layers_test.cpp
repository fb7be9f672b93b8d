// Layers in the forms that PyTorch's converter leaves them in.
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "backends/cpu/isa.h"
#include "ops/math/unary.h"
#include "ops/neural/batch_matmul.h"
#include "ops/neural/convolution.h"
#include "ops/neural/fully_connected.h"
#include "ops/neural/pooling.h"
#include "ops/neural/softmax.h"
#include "support/random_nodes.h"
#include "support/stored_weights.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

TEST(ComputedWeights, MakeADenseLayerAProduct) {
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const DataType type = std::array{kFloat32, kFloat32, kInt8, kUint8, kInt16}[seed % 5];
    const int depth = random.pick({1, 7, 40});
    const int columns = random.pick({1, 3, 19, 70});
    Shape rows = random.pick({Shape{1}, Shape{53}, Shape{2, 5}, Shape{1, 1, 9}});
    rows.append(depth);
    const Kind kind = kind_spanning(type, -1, 1);
    const Kind weights = type == kInt8 ? Kind{kInt8, {{0.01F}, {0}}} : kind;
    std::vector<TensorId> inputs = {builder.input(kind, rows),
                                    seed % 10 == 1 ? builder.constant(weights, {columns, depth})
                                                   : builder.input(weights, {columns, depth})};
    if (seed % 5 == 1) inputs.push_back(builder.input({}, {columns}));
    builder.output(builder.node_with(kFullyConnected, inputs, kind_spanning(type, -5, 5),
                                     FullyConnectedAttributes{.keep_num_dims = random.one_in(2)}));
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
  }
}

TEST(Products, TakeAMatrixOfInt8WeightsForEachHead) {
  for (int seed = 0; seed < 24 && !HasFailure(); ++seed) {
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const bool is_turned = seed % 2 == 0;
    const int depth = random.pick({3, 36});
    const int columns = random.pick({2, 21, 70});
    Kind kind = {kInt8};
    kind.quantization.axis = is_turned ? 1 : 2;
    for (int i = 0; i < (seed % 4 < 2 ? columns : 1); ++i)
      add_scale(kind.quantization, random.real(0.001F, 0.004F), 0);
    const DataType type = seed < 16 ? kFloat32 : kInt8;
    const TensorId left =
        builder.input(kind_spanning(type, -1, 2),
                      {random.between(1, 2), random.pick({1, 3}), random.pick({1, 50}), depth});
    const TensorId right =
        builder.constant(kind, is_turned ? Shape{3, columns, depth} : Shape{3, depth, columns});
    builder.output(builder.node_with(kBatchMatmul, {left, right}, kind_spanning(type, -3, 3),
                                     BatchMatMulAttributes{.transpose_right = is_turned}));
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
  }
}

TEST(Transposes, WeaveAnyFewPlanesOfNarrowIntegers) {
  for (const DataType type : {kInt8, kInt16}) {
    for (int planes = 5; planes < 16; ++planes) {
      GraphBuilder builder(planes);
      const Kind kind = kind_spanning(type, -1, 1);
      const int pixels = planes == 8 ? 9001 : 59 + planes;
      for (const Shape& shape : {Shape{2, planes, pixels}, Shape{2, pixels, planes}}) {
        builder.output(builder.node(
            kTranspose, {builder.input(kind, shape), builder.integers({0, 2, 1})}, kind));
      }
      expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 0);
    }
  }
}

TEST(Transposes, WritePlanesThatCrowdTheCache) {
  for (const int channels : {8, 11, 21}) {
    GraphBuilder builder(channels);
    for (const Shape& shape : {Shape{512, channels}, Shape{channels, 139}})
      builder.output(
          builder.node(kTranspose, {builder.input({}, shape), builder.integers({1, 0})}));
    const Kind bytes = kind_spanning(kInt8, -1, 1);
    builder.output(builder.node(
        kTranspose, {builder.input(bytes, {4096, channels}), builder.integers({1, 0})}, bytes));
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 0);
  }
}

// Such layers take several pixels as one.
TEST(ThinLayers, AreFoldedWhenHybridOrPointwise) {
  for (int seed = 0; seed < 8; ++seed) {
    GraphBuilder builder(seed);
    const bool is_hybrid = seed % 2 == 0;
    const int taps = is_hybrid ? 3 : 1;
    builder.output(add_stored_layer(builder, kConv2D,
                                    {is_hybrid ? kFloat32 : kInt8, kInt8, is_hybrid},
                                    {1 + seed / 4, 5, 48, 6}, {1 + seed / 2 % 2, taps, taps, 6}));
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
    const Report report = (*open_session(builder, {{cpu_backend()}}))->report();
    if (is_hybrid || cpu::kIsOnX86) {
      EXPECT_NE(report.steps[0].kernel.find("pixels at once"), std::string::npos) << seed;
    }
  }
}

TEST(ByteSoftmax, GivesTheSameBytesByVectorsAsByItsTable) {
  for (const int length : {16, 17, 197, 1031, 70001}) {
    for (const float range : {0.01F, 8.0F, 3000.0F}) {
      GraphBuilder builder(length);
      const TensorId scores = builder.input(kind_spanning(kInt8, -range, range), {3, length});
      builder.output(builder.node_with(kSoftmax, {scores}, {kInt8, {{1.0F / 256}, {-128}}},
                                       SoftmaxAttributes{1}));
      expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
    }
  }
}

TEST(DenseLayers, TakeOneShortRowOfWeightsAtAnyAlignment) {
  for (const int depth : {128, 240}) {
    for (const int skipped : {0, 1, 13}) {
      GraphBuilder builder(depth + skipped);
      const TensorId weights = builder.constant({.least = -0.1F, .most = 0.1F}, {72, depth});
      TensorDecl& tensor = builder.graph().tensors[weights];
      tensor.shape = {71, depth};
      tensor.constant->bytes =
          tensor.constant->bytes.subspan(4 * skipped, 4 * tensor.shape.count());
      builder.output(builder.node_with(
          kFullyConnected, {builder.input({}, {1, depth}), weights, builder.constant({}, {71})}, {},
          FullyConnectedAttributes{}));
      EXPECT_TRUE(expect_match(builder)[0].kernel.starts_with("float32 unpacked"));
    }
  }
}

TEST(DenseLayers, TakeAResidualWithLeadingAxesOfOne) {
  GraphBuilder builder;
  const TensorId sums = builder.node_with(
      kFullyConnected, {builder.input({}, {9, 20}), builder.constant({}, {24, 20})}, {},
      FullyConnectedAttributes{});
  builder.output(builder.node(kAdd, {builder.input({}, {1, 9, 24}), sums}));
  EXPECT_EQ(expect_match(builder).size(), 1);
}

// All the pixels are negative but after a ReLU.
TEST(MaxPools, PadForThemselvesWhereThePaddingCannotWin) {
  struct Case {
    Kind kind;
    Bytes fill;
    bool is_rectified;
    int margin;
    bool folds;
  };
  const Kind negative = {.least = -3, .most = -1};
  const Case cases[] = {{negative, bytes_of<float>({-INFINITY}), false, 1, true},
                        {negative, bytes_of<float>({-INFINITY}), false, 3, false},
                        {negative, bytes_of<float>({-2}), false, 1, false},
                        {negative, {}, false, 1, false},
                        {{}, {}, true, 1, true},
                        {{kInt8, {{1}, {100}}}, bytes_of<int8_t>({-128}), false, 1, true},
                        {{kInt8, {{1}, {100}}}, {}, false, 1, false},
                        {{kUint8, {{1}, {0}}}, {}, false, 1, true}};
  for (const auto& [kind, fill, is_rectified, margin, folds] : cases) {
    GraphBuilder builder;
    TensorId x = builder.input(kind, {2, 8, 9, 19});
    if (is_rectified) x = builder.node(kRelu, {x});
    std::vector<TensorId> inputs = {x, builder.integers({0, 0, margin, 1, 0, 1, 0, 0}, {4, 2})};
    if (!fill.empty()) inputs.push_back(builder.constant(kind, {}, fill));
    const OpCode code = fill.empty() ? kPad : kPadV2;
    x = builder.node(code, inputs, kind);
    // No pass sees through the second output's reshape.
    const TensorId hidden = builder.node(
        kReshape, {builder.node(code, inputs, kind), builder.integers({2, 9 + margin, 10, 19})},
        kind);
    for (const TensorId padded : {x, hidden}) {
      builder.output(builder.node_with(kMaxPool2D, {padded}, kind,
                                       PoolAttributes{Padding::kValid, {2}, {2}, 3, 3}));
    }
    for (const auto& backend : {cpu_backend(), reference_backend()}) {
      const auto session = open_session(builder, {{backend, reference_backend()}});
      EXPECT_EQ((*session)->report().folded.size(), folds ? 1 : 0);
      const auto outputs = run(**session, builder.feeds);
      EXPECT_EQ((*outputs)[0], (*outputs)[1]);
    }
  }
}

// As a Conv1d and its activation are exported. With `is_read`, the channels-first sums are needed.
TEST(Activations, JoinALayerAcrossTransposesThatThenCancel) {
  for (const bool is_read : {false, true}) {
    GraphBuilder builder;
    const TensorId sums = builder.node_with(
        kConv2D, {builder.input({}, {1, 1, 30, 8}), builder.constant({}, {12, 1, 3, 8})}, {},
        ConvAttributes{Padding::kSame, {1}, {1}});
    const TensorId turned = builder.node(kTranspose, {sums, builder.integers({0, 3, 1, 2})});
    TensorId x = builder.node(kReshape, {turned, builder.integers({1, 12, 30})});
    x = builder.node_with(kGelu, {x}, {}, GeluAttributes{});
    x = builder.node(kReshape, {x, builder.integers({1, 12, 1, 30})});
    builder.output(builder.node(kTranspose, {x, builder.integers({0, 2, 3, 1})}));
    if (is_read) builder.output(turned);
    const std::vector<StepReport> steps = expect_match(builder);
    EXPECT_EQ(steps.size(), is_read ? 6 : 2);
    EXPECT_EQ(steps.back().kernel, is_read ? "transpose" : "view");
    // That keeps each tensor, and so each node in its place.
    EXPECT_TRUE(agree(builder, run(builder, {{cpu_backend()}}),
                      run(builder, {{reference_backend()}, 1, /*preserve_all_tensors=*/true}), 0));
  }
}

}  // namespace
}  // namespace twite::testing
