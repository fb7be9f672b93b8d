// x86 runs 8-bit 3x3 layers by Winograd's method, and must give the bytes of the plain product.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/cpu_backend.h"
#include "graph/constants.h"
#include "support/random_nodes.h"
#include "support/rounds.h"
#include "support/stored_weights.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

class ByteWinograd : public ::testing::Test {
 protected:
  void SetUp() override {
    if (std::ranges::count(cpu::available_isas(), cpu::Isa::kAvx2) == 0) GTEST_SKIP();
  }

  static std::string kernel_of(const GraphBuilder& builder, cpu::Isa isa = cpu::Isa::kAvx2) {
    const auto session = open_session(builder, {{cpu::make_backend_for(isa)}});
    return (*session)->report().steps[0].kernel;
  }
};

TEST_F(ByteWinograd, GivesTheBytesOfThePlainProduct) {
  for (int seed = 0; seed < rounds(24) && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const DataType type = random.pick({DataType::kInt8, DataType::kUint8});
    const int inputs = 2 * random.between(8, 21);
    const Shape image = {random.between(1, 2), random.between(14, 25), random.between(14, 25),
                         inputs};
    TensorId result = add_convolution(builder, builder.input(random_kind(random, type), image),
                                      {random.between(8, 40), 3, 3, inputs},
                                      {random.pick({Padding::kSame, Padding::kValid}), {1}, {1}});
    if (random.one_in(3)) result = builder.node(OpCode::kRelu, {result}, builder.kind(result));
    if (random.one_in(3)) {
      const TensorId residual = builder.input(random_kind(random, type), builder.shape(result));
      result = add_random_binary(builder, OpCode::kAdd, result, residual);
    }
    builder.output(result);
    EXPECT_NE(kernel_of(builder).find("Winograd"), std::string::npos);
    const auto portable = cpu::make_backend_for(cpu::Isa::kPortable);
    expect_variants_agree(builder, "cpu", run(builder, {{portable}}), 0);
  }
}

// Each width of panel meets a whole tile of rows, and a few more or fewer.
TEST_F(ByteWinograd, TakesWideLayersWithVnni) {
  const auto portable = cpu::make_backend_for(cpu::Isa::kPortable);
  for (const int outputs : {16, 24, 47, 64}) {
    for (const int tiles : {24, 25, 26, 27, 29}) {
      GraphBuilder builder(tiles);
      const int inputs = 2048 / outputs / 4 * 4 + 4;
      const Kind kind = random_kind(builder.random, tiles % 2 ? DataType::kInt8 : DataType::kUint8);
      builder.output(add_convolution(builder, builder.input(kind, {1, 4, 4 * tiles - 1, inputs}),
                                     {outputs, 3, 3, inputs}, {Padding::kSame, {1}, {1}}));
      if (std::ranges::count(cpu::available_isas(), cpu::Isa::kAvxVnni) > 0) {
        EXPECT_NE(kernel_of(builder, cpu::Isa::kAvxVnni).find("Winograd 4x4"), std::string::npos);
      }
      expect_variants_agree(builder, "cpu", run(builder, {{portable}}), 0);
    }
  }
}

// The images differ in their ranges, and so in what their padding is quantized to.
TEST_F(ByteWinograd, TakesDynamicRangeLayers) {
  for (const int side : {13, 22}) {
    for (const float last : {50.0F, NAN}) {
      GraphBuilder builder(side);
      TensorId result = add_stored_layer(builder, kConv2D, {kFloat32, kInt8, /*is_hybrid=*/true},
                                         {2, side, side, 52}, {43, 3, 3, 52});
      std::memcpy(&*(builder.feeds[0].end() - sizeof last), &last, sizeof last);
      result = builder.node(kAdd, {result, builder.input({}, builder.shape(result))});
      builder.output(builder.node(side == 13 ? kRelu6 : kTanh, {result}));
      EXPECT_NE(kernel_of(builder).find("hybrid Winograd"), std::string::npos);
      expect_match(builder);
    }
  }
}

// Large tiles have 26 bits for a sum. 114 channels of the largest weights just fit, and 116 do not.
TEST_F(ByteWinograd, TakesSmallTilesWhereLargeOnesCouldOverflow) {
  for (const int inputs : {114, 116}) {
    for (const int weight_zero : {0, 255}) {
      GraphBuilder builder;
      const TensorId image = builder.input({DataType::kUint8, {{1}, {255}}}, {1, 16, 24, inputs});
      const Shape filter = {16, 3, 3, inputs};
      const TensorId weights =
          builder.constant({DataType::kUint8, {{1}, {weight_zero}}}, filter,
                           Bytes(filter.count(), static_cast<std::byte>(255 - weight_zero)));
      builder.output(builder.node_with(OpCode::kConv2D, {image, weights},
                                       {DataType::kUint8, {{1 << 20}, {128}}},
                                       ConvAttributes{Padding::kSame, {1}, {1}}));
      // The top half is the least value. Below, extremes alternate, to fill the 16-bit operands.
      Bytes& pixels = builder.feeds[0];
      for (size_t i = 0; i < pixels.size(); i += inputs) {
        const bool is_most = i > pixels.size() / 2 && builder.random.one_in(2);
        std::fill_n(&pixels[i], inputs, static_cast<std::byte>(is_most ? 255 : 0));
      }
      EXPECT_EQ(kernel_of(builder),
                inputs == 114 ? "uint8 Winograd 4x4 (avx2)" : "uint8 Winograd 2x2 (avx2)");
      expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
    }
  }
}

}  // namespace
}  // namespace twite::testing
