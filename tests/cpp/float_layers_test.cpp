// The ways of running float layers that depend on a layer's size or storage.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "backends/cpu/cpu_backend.h"
#include "base/half.h"
#include "ops/neural/fully_connected.h"
#include "support/random_nodes.h"
#include "support/rounds.h"
#include "support/stored_weights.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

const Kind kSmall = {.least = -0.1F, .most = 0.1F};

// Moves a constant's bytes `skipped` along from a cache line.
void misalign(TensorDecl& tensor, size_t skipped) {
  const std::span<const std::byte> bytes = tensor.constant->bytes;
  auto buffer = std::make_shared<Buffer>();
  ASSERT_TRUE(buffer->reserve(skipped + bytes.size()).ok());
  std::copy(bytes.begin(), bytes.end(), buffer->data() + skipped);
  tensor.constant->bytes = {buffer->data() + skipped, bytes.size()};
  tensor.constant->owner = buffer;
}

TEST(UnpackedLayers, MatchAtAnyAlignmentAndInAnyBatch) {
  for (int seed = 0; seed < 16; ++seed) {
    GraphBuilder builder(seed);
    const int depth = builder.random.between(128, 160);
    const int channels = builder.random.between(64, 150);
    const int rows = builder.random.pick({1, 2, 5, 51});
    const TensorId weights = builder.constant(kSmall, {channels, depth});
    misalign(builder.graph().tensors[weights], seed * sizeof(float));
    const TensorId sums = builder.node_with(
        kFullyConnected,
        {builder.input({}, {rows, depth}), weights, builder.constant({}, {channels})}, {},
        FullyConnectedAttributes{});
    const TensorId residual = builder.node(kNeg, {builder.input({}, {rows, channels})});
    builder.output(builder.node(kRelu, {builder.node(kAdd, {sums, residual})}));
    // As in a model that is compiled for one row, and then resized.
    for (const Node& node : builder.graph().nodes)
      builder.graph().tensors[node.outputs[0]].shape.set(0, 1);
    EXPECT_TRUE(expect_match(builder).back().kernel.starts_with("float32 unpacked"));
  }
}

TEST(UnpackedLayers, TakeAWindowOfSeveralRows) {
  GraphBuilder builder;
  builder.output(builder.node_with(
      kConv2D, {builder.input({}, {1, 2, 4, 131}), builder.constant(kSmall, {70, 2, 3, 131})}, {},
      ConvAttributes{Padding::kValid, {2}, {2}}));
  EXPECT_TRUE(expect_match(builder)[0].kernel.starts_with("float32 unpacked conv 2x3"));
}

TEST(NarrowLayers, FinishAChannelAtATime) {
  for (int seed = 0; seed < 18; ++seed) {
    GraphBuilder builder(seed);
    const int channels = 1 + seed % 3;
    const int rows = builder.random.between(1, 60);
    const TensorId sums = builder.node_with(
        kFullyConnected,
        {builder.input({}, {rows, 100}), builder.constant(kSmall, {channels, 100}),
         builder.constant({}, {channels})},
        {}, FullyConnectedAttributes{});
    const int kept = builder.random.between(1, channels);
    const TensorId residual = builder.node(
        kPad,
        {builder.input({}, {rows, kept}), builder.integers({0, 0, 0, channels - kept}, {2, 2})});
    const TensorId sum = builder.node(kAdd, {sums, residual});
    builder.output(seed % 2 == 0 ? builder.node(kPrelu, {sum, builder.constant({}, {channels})})
                                 : builder.node(builder.random.pick({kRelu6, kHardSwish}), {sum}));
    EXPECT_EQ(expect_match(builder).size(), 1);
  }
}

// Channels are off over stretches of pixels. Some weights are not finite, and must still meet them.
TEST(SkippingLayers, GiveTheSumsOfThePlainProduct) {
  for (int seed = 0; seed < rounds(24) && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const int side = seed % 3 == 0 ? 2 : 1;
    const int outputs = std::array{128, 23, 92, 71}[seed / 2 % 4];
    const int inputs = (seed % 2 == 0 ? 16384 / outputs : 32) / side + random.between(1, 40);
    const Shape shape = {1, random.between(2, 4), random.between(6, 17), inputs};
    const int off_for = seed < 16 ? 16 : random.pick({1, 5, 100});
    std::vector<float> pixels(shape.count());
    for (int64_t i = 0; i < shape.count(); ++i) {
      const bool is_off = (i / inputs / off_for + i % inputs * seed) % 3 != 0;
      pixels[i] = is_off ? -1 : random.real(-0.5F, 1);
    }
    const Shape filter = {outputs, side, side, inputs};
    std::vector<float> values(filter.count());
    for (float& value : values) value = random.real(-0.1F, 0.1F);
    if (side == 1) values[random.between(0, outputs * inputs - 1)] = random.pick({INFINITY, NAN});
    const std::vector<Float16> halves(values.begin(), values.end());
    const TensorId weights =
        seed % 2 == 0
            ? builder.node(kDequantize, {builder.constant({kFloat16}, filter, bytes_of(halves))})
            : builder.constant({}, filter, bytes_of(values));
    const TensorId image = builder.node(kRelu, {builder.input({}, shape, bytes_of(pixels))});
    builder.output(builder.node_with(kConv2D, {image, weights, builder.constant({}, {outputs})}, {},
                                     ConvAttributes{Padding::kSame, {1}, {1}}));
    expect_match(builder);
    // Only AVX2 skips in a layer of few channels.
    const auto session = open_session(builder, {{cpu::make_backend_for(cpu::kLeastIsa)}});
    EXPECT_EQ((*session)->report().steps.back().kernel.find("skipping zeros") != std::string::npos,
              outputs >= 64);
  }
}

// Wide images, whose inner windows are read in place.
TEST(PaddedLayers, StageOnlyTheirSides) {
  for (int seed = 0; seed < rounds(16) && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const int channels = random.between(1, 4);
    const int groups = seed % 4 == 3 ? 2 : 1;
    const int height = seed % 3 == 0 ? 1 : random.between(2, 3);
    const Shape image = {random.between(1, 2), height == 1 ? 2 : 60, random.between(70, 90),
                         groups * channels};
    const Shape filter = {groups * random.pick({3, 8}), height, random.between(2, 5), channels};
    const ConvAttributes window = {Padding::kSame,
                                   {random.between(1, 2), random.between(1, 2)},
                                   {random.between(1, 3), random.between(1, 2)}};
    builder.output(builder.node_with(
        kConv2D, {builder.input({}, image), builder.constant(kSmall, filter)}, {}, window));
    expect_match(builder);
  }
}

// The first row falls in a whole tile, and the last is left over.
TEST(HybridLayers, GiveARowTheSameBitsInAnyTileOfInt4) {
  constexpr int kDepth = 40;
  constexpr int kChannels = 130;
  for (int seed = 0; seed < 6; ++seed) {
    GraphBuilder builder(seed);
    builder.output(add_stored_layer(builder, kFullyConnected, {kFloat32, kInt4, true},
                                    {1, 1, 13, kDepth}, {kChannels, 1, 1, kDepth}));
    Bytes& rows = builder.feeds[0];
    std::copy_n(rows.begin(), kDepth * sizeof(float), rows.end() - kDepth * sizeof(float));
    expect_match(builder);
    const Bytes results = run(builder, {{cpu_backend()}})->front();
    EXPECT_TRUE(
        std::equal(results.end() - kChannels * sizeof(float), results.end(), results.begin()));
  }
}

// Threads share each image, and only one of their parts has the extremes.
TEST(HybridLayers, QuantizeLargeImagesInParts) {
  for (const float extreme : {40.0F, -40.0F, NAN}) {
    GraphBuilder builder;
    const Shape image = {2, 47, 49, 13};
    std::vector<float> pixels(image.count());
    for (float& pixel : pixels) pixel = builder.random.real(-1, 1);
    pixels.back() = extreme;
    const TensorId filter = builder.constant({DataType::kInt8, {{0.002F}, {0}}}, {8, 2, 2, 13});
    builder.output(builder.node_with(kConv2D, {builder.input({}, image, bytes_of(pixels)), filter},
                                     {}, ConvAttributes{Padding::kSame, {4}, {4}}));
    EXPECT_TRUE(expect_match(builder)[0].kernel.starts_with("float32 hybrid conv"));
  }
}

// An odd row is left for each width of tile, and the last image is large enough to be fetched
// ahead.
TEST(FloatDepthwise, TakesRowsInPairsAndAlone) {
  for (const int taps : {3, 5}) {
    for (const int stride : {1, 2}) {
      for (const Shape& image : {Shape{2, 5, 4 * stride, 21}, Shape{1, 5, 7 * stride, 16},
                                 Shape{1, 9, 24 * stride, 19}, Shape{1, 5, 60, 448}}) {
        GraphBuilder builder;
        builder.output(builder.node_with(
            kDepthwiseConv2D,
            {builder.input({}, image), builder.constant(kSmall, {1, taps, taps, image[3]})}, {},
            ConvAttributes{Padding::kSame, {stride}, {stride}}));
        expect_match(builder);
      }
    }
  }
}

// With neighbours, the larger image goes in bands.
TEST(FloatDepthwise, RunsAFilterOfOneColumnDownTheImage) {
  for (int seed = 0; seed < 24; ++seed) {
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const bool has_neighbours = seed % 4 == 0;
    const Shape image = has_neighbours ? Shape{1, 450, 5, 32}
                                       : Shape{2, random.between(19, 60), 3, random.pick({16, 37})};
    const auto neighbour = [&](TensorId input) {
      const ConvAttributes plain = {Padding::kSame, {1}, {1}};
      return has_neighbours ? add_convolution(builder, input, {32, 1, 1, 32}, plain) : input;
    };
    const TensorId filter = builder.constant(kSmall, {1, random.pick({3, 4, 7}), 1, image[3]});
    const ConvAttributes window = {
        random.pick({Padding::kSame, Padding::kValid}), {1, 1 + seed % 3}, {1}};
    const TensorId sums = builder.node_with(
        kDepthwiseConv2D, {neighbour(builder.input({}, image)), filter}, {}, window);
    builder.output(neighbour(random.one_in(2) ? builder.node(kTanh, {sums}) : sums));
    expect_match(builder);
  }
}

TEST(HybridDepthwise, AddsItsOwnInputUnrounded) {
  GraphBuilder builder;
  const TensorId image = builder.input({}, {2, 9, 9, 20});
  const TensorId filter = builder.constant({DataType::kInt8, {{0.002F}, {0}}}, {1, 3, 3, 20});
  const TensorId sums = builder.node_with(kDepthwiseConv2D, {image, filter}, {},
                                          ConvAttributes{Padding::kSame, {1}, {1}});
  builder.output(builder.node(kAdd, {sums, image}));
  EXPECT_TRUE(expect_match(builder)[0].kernel.starts_with("float32 hybrid depthwise 3x3"));
}

TEST(HalfWeights, MeetAnyFewRows) {
  for (int rows = 1; rows <= 8; ++rows) {
    GraphBuilder builder(rows);
    std::vector<Float16> halves(size_t{88} * 200);
    for (Float16& half : halves) half = Float16(builder.random.real(-0.1F, 0.1F));
    const TensorId weights =
        builder.node(kDequantize, {builder.constant({kFloat16}, {88, 200}, bytes_of(halves))});
    builder.output(builder.node_with(kFullyConnected, {builder.input({}, {rows, 200}), weights}, {},
                                     FullyConnectedAttributes{}));
    expect_match(builder);
  }
}

TEST(HalfWeights, ArePackedAsTheirFloatsWouldBe) {
  for (const Shape& filter : {Shape{16, 1, 1, 3}, Shape{83, 2, 1, 301}, Shape{5, 3, 3, 9}}) {
    GraphBuilder builder;
    std::vector<Float16> halves(filter.count());
    for (Float16& half : halves) half = Float16(builder.random.real(-0.1F, 0.1F));
    const TensorId weights = builder.constant({DataType::kFloat16}, filter, bytes_of(halves));
    builder.graph().tensors[weights].type = DataType::kFloat32;
    builder.output(builder.node_with(kConv2D, {builder.input({}, {1, 5, 6, filter[3]}), weights},
                                     {}, ConvAttributes{Padding::kSame, {1}, {1}}));
    expect_match(builder);
  }
}

TEST(HalfWeights, WidenInBulkAsOneByOne) {
  std::vector<Float16> halves(UINT16_MAX);
  for (size_t i = 0; i < halves.size(); ++i) halves[i].bits = static_cast<uint16_t>(i);
  std::vector<float> floats(halves.size());
  widen_halves(halves.data(), std::ssize(halves), floats.data());
  for (size_t i = 0; i < halves.size(); ++i) {
    const auto wanted = static_cast<float>(halves[i]);
    ASSERT_TRUE(std::isnan(wanted) ? std::isnan(floats[i]) : floats[i] == wanted) << i;
  }
}

}  // namespace
}  // namespace twite::testing
