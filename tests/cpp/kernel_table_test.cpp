// Walks the cpu back end's table of layers. Every row must be chosen for some layer here, and the
// sizes step through every tile that a kernel has.
#include <gtest/gtest.h>

#include <set>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/variant.h"
#include "support/stored_weights.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

// What is checked is noted as "CONV_2D: compact floats (compact panels)".
class Walk {
 public:
  void check(const GraphBuilder& builder, int steps) {
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), steps);
    for (const Variant& variant : variants_of("cpu")) {
      const Report report = (*open_session(builder, {{variant.backend}}))->report();
      for (const VariantReport& row : report.steps.back().variants) {
        if (row.is_chosen)
          reached_.insert(
              name_of_row(report.steps.back().nodes[0].op, row.name, row.weight_layout));
      }
    }
  }

  void expect_rows_were_reached(OpCode code) const {
    for (const cpu::VariantFamily* family : cpu::variant_families()) {
      for (const cpu::KernelVariant& row : *family) {
        // The rows that only computed weights, another precision, larger layers or a ReLU choose
        // have tests of their own.
        if (row.code != code || row.weight_layout == nullptr ||
            !cpu_features().has_all(row.needs) ||
            std::string_view(row.name).ends_with("bfloat16") ||
            std::string_view(row.name).ends_with("skipping zeros") ||
            row.needs.has(CpuFeature::kSpareAdders) || row.needs.has(CpuFeature::kNeonFp16) ||
            row.needs.has(CpuFeature::kSme))
          continue;
        const std::string name = name_of_row(name_of(code), row.name, row.weight_layout);
        EXPECT_TRUE(reached_.contains(name)) << name;
      }
    }
  }

 private:
  static std::string name_of_row(std::string_view op, std::string_view name,
                                 std::string_view layout) {
    return concat({op, ": ", name, " (", layout, ")"});
  }

  std::set<std::string> reached_;
};

constexpr Storage kStorages[] = {
    {kFloat32, kFloat32}, {kFloat32, kFloat16},    {kFloat32, kInt8},       {kFloat32, kInt4},
    {kFloat32, kInt2},    {kFloat32, kInt8, true}, {kFloat32, kInt4, true}, {kFloat32, kInt2, true},
    {kInt8, kInt8},       {kInt8, kInt4},          {kInt8, kInt2},          {kInt16, kInt8},
};

void walk_dense_layers(Walk& walk, OpCode code) {
  int seed = 0;
  const auto check = [&](Storage storage, const Shape& image, const Shape& filter) {
    SCOPED_TRACE(
        concat({storage.activations, " by ", storage.weights, ", ", image, " by ", filter}));
    GraphBuilder builder(++seed);
    builder.output(add_stored_layer(builder, code, storage, image, filter));
    walk.check(builder, 1);
  };
  for (const Storage& storage : kStorages) {
    // Rows leave over a tile of each height, and channels a panel of each width.
    for (const int rows : {1, 3, 13, 14}) {
      for (const int channels : {16, 85})
        check(storage, {1, 1, rows, 16384 / channels + 3}, {channels, 1, 1, 16384 / channels + 3});
    }
    const bool is_widened_if_small =
        storage.activations == kFloat32 && storage.weights != kFloat32 && !storage.is_hybrid;
    for (const int channels : {3, 8, 32, 40, 64}) {
      const int depth = is_widened_if_small ? 16384 / channels + 1 : 37;
      for (const int rows : {1, 3, 8}) check(storage, {1, 1, rows, depth}, {channels, 1, 1, depth});
    }
    check(storage, {1, 1, 5, 164}, {90, 1, 1, 164});
    if (code == kConv2D) check(storage, {2, 3, 4, 27}, {70, 3, 3, 27});
    if (code == kConv2D) check(storage, {2, 40, 1, 3}, {17, 9, 1, 3});
  }
  check({kFloat32, kFloat32}, {1, 1, 2, 16400}, {3, 1, 1, 16400});
  check({kInt8, kInt8}, {1, 1, 2, 66000}, {3, 1, 1, 66000});
  if (code == kConv2D) {
    for (const int side : {12, 24}) {
      for (const DataType type : {kFloat32, kInt8})
        check({type, type}, {1, side, side, 16}, {16, 3, 3, 16});
      check({kFloat32, kInt8, true}, {1, side, side, 16}, {16, 3, 3, 16});
    }
    check({kInt8, kInt8}, {1, 20, 20, 16}, {8, 3, 3, 16});
    check({kFloat32, kFloat32}, {1, 5, 7, 20}, {20, 3, 3, 4});
    return;
  }
  for (Storage storage : kStorages) {
    if (storage.activations != kFloat32 || bits_of(storage.weights) > 8) continue;
    for (const auto& [block, rows, channels] :
         {std::tuple(32, 1, 70), {16, 9, 64}, {6, 3, 5}, {96, 3, 66}, {32, 2, 69}}) {
      storage.block_size = block;
      check(storage, {1, 1, rows, 96}, {channels, 1, 1, 96});
    }
  }
  for (const int block : {0, 32, 64}) {
    for (const int rows : {1, 2, 3, 7, 13})
      check({kFloat32, kInt4, true, block}, {1, 1, rows, 128}, {21 + 16 * rows, 1, 1, 128});
  }
}

TEST(KernelTable, EveryRowForAConvolutionIsReached) {
  Walk walk;
  walk_dense_layers(walk, kConv2D);
  walk.expect_rows_were_reached(kConv2D);
}

TEST(KernelTable, EveryRowForAFullyConnectedLayerIsReached) {
  Walk walk;
  walk_dense_layers(walk, kFullyConnected);
  walk.expect_rows_were_reached(kFullyConnected);
}

TEST(KernelTable, EveryRowForADepthwiseLayerIsReached) {
  Walk walk;
  int seed = 0;
  const auto check = [&](Storage storage, const Shape& image, const Shape& filter, int stride) {
    GraphBuilder builder(++seed);
    builder.output(add_stored_layer(builder, kDepthwiseConv2D, storage, image, filter, stride));
    walk.check(builder, 1);
  };
  for (const int taps : {3, 5}) {
    for (const int stride : {1, 2}) {
      for (const int width : {4, 7, 8})
        check({kFloat32, kFloat32}, {1, 3, width * stride, 17}, {1, taps, taps, 17}, stride);
    }
  }
  for (const Storage& storage :
       {Storage{kFloat32, kFloat32}, {kFloat32, kInt8, true}, {kInt8, kInt8}, {kInt16, kInt8}}) {
    for (const int channels : {5, 64}) check(storage, {1, 4, 5, channels}, {1, 3, 3, channels}, 1);
    for (const int channels : {6, 15}) check(storage, {1, 4, 5, 3}, {1, 3, 3, channels}, 1);
    for (const int stride : {1, 2}) check(storage, {2, 49, 1, 20}, {1, 9, 1, 20}, stride);
  }
  check({kFloat32, kFloat32}, {1, 8, 9, 17}, {1, 7, 7, 17}, 1);
  for (const Storage& storage : {Storage{kFloat32, kFloat32}, {kInt8, kInt8}, {kUint8, kUint8}}) {
    for (const int taps : {2, 4, 11}) {
      for (const int channels : {3, 17, 200}) {
        check(storage, {1, 2, 61, channels}, {1, 1, taps, channels}, 1 + taps % 2 * channels % 2);
        check(storage, {2, 13, 3, channels}, {1, taps, 1, channels}, 1);
      }
      check(storage, {1, 12, 21, 17}, {1, taps, taps, 17}, 1);
    }
  }
  check({kInt8, kInt8}, {1, 1, 2, 1}, {1, 1, 66000, 2}, 1);
  walk.expect_rows_were_reached(kDepthwiseConv2D);
}

// Rows fill one, two or three tiles, or leave some over. Whole tiles of them are read in place if
// their depth is of whole tiles too.
TEST(KernelTable, AmxTakesEveryShapeOfBlock) {
  if (!may_use_amx()) GTEST_SKIP() << "this processor has no AMX";
  Walk walk;
  int seed = 0;
  for (const Storage& storage : {Storage{kFloat32, kInt8, true}, {kInt8, kInt8}}) {
    for (const int rows : {4, 16, 19, 32, 47, 48, 112}) {
      for (const int channels : {16, 21, 48, 64, 150}) {
        const int depth = std::array{64, 192, 67, 100}[++seed % 4];
        const int side = seed % 3 == 0 ? 3 : 1;
        GraphBuilder builder(seed);
        builder.output(add_stored_layer(builder, kConv2D, storage, {1, side, rows, depth},
                                        {channels, side, side, depth}));
        walk.check(builder, 1);
        const Report report = (*open_session(builder, {{cpu_backend()}}))->report();
        EXPECT_NE(report.steps.back().kernel.find("AMX"), std::string::npos);
      }
    }
  }
}

// Windows end in the middle of a tile, panels are of each width, and some layers have more of them
// than go at once.
void expect_sme_gives_what_vectors_give(const Storage& storage) {
  if (!cpu_features().has(CpuFeature::kSme)) GTEST_SKIP() << "this processor has no SME";
  const auto vectors =
      cpu::make_backend_for(cpu::Isa::kNeonDot, {}, cpu_features().without(CpuFeature::kSme));
  int seed = 0;
  for (const auto& [rows, channels, side, depth] :
       {std::tuple(16, 64, 1, 256), {51, 65, 1, 259}, {9, 70, 2, 67}, {57, 139, 1, 260}}) {
    GraphBuilder builder(++seed);
    builder.output(add_stored_layer(builder, side > 1 ? kConv2D : kFullyConnected, storage,
                                    {1, side * side, rows, depth}, {channels, side, side, depth}));
    const auto session = open_session(builder, {{cpu_backend()}, 1 + seed % 2});
    EXPECT_EQ(*run(**session, builder.feeds), *run(builder, {{vectors}}));
    EXPECT_NE((*session)->report().steps.back().kernel.find("SME"), std::string::npos);
  }
}

TEST(Sme, GivesTheBitsOfFloatVectors) { expect_sme_gives_what_vectors_give({kFloat32, kFloat32}); }

TEST(Sme, GivesTheBitsOfHybridVectors) {
  expect_sme_gives_what_vectors_give({kFloat32, kInt8, true});
}

TEST(KernelTable, WithoutVnniOnlyFloatsTakeAvx512) {
  if (!cpu_features().has(CpuFeature::kAvx512)) GTEST_SKIP() << "this processor has no AVX-512";
  const auto backend =
      cpu::make_backend_for(cpu::Isa::kAvx512, {}, {CpuFeature::kAvx2, CpuFeature::kAvx512});
  for (const Storage& storage : kStorages) {
    GraphBuilder builder;
    builder.output(add_stored_layer(builder, kConv2D, storage, {1, 3, 3, 40}, {64, 1, 1, 40}));
    const bool multiplies_floats =
        builder.graph().input_of(builder.graph().nodes.back(), 1).type == kFloat32;
    const std::string kernel = (*open_session(builder, {{backend}}))->report().steps.back().kernel;
    EXPECT_TRUE(kernel.ends_with(multiplies_floats ? "(avx512)" : "(avx2)")) << kernel;
    EXPECT_TRUE(
        agree(builder, run(builder, {{backend}}), run(builder, {{reference_backend()}}), 1));
  }
}

TEST(KernelTable, TheCheapestRowIsChosenAndTheOthersAreListed) {
  const auto rows_for = [](int side) {
    GraphBuilder builder;
    builder.output(add_stored_layer(builder, kConv2D, {kFloat32, kFloat32}, {1, side, side, 32},
                                    {32, 3, 3, 32}));
    return (*open_session(builder, {{cpu_backend()}}))->report().steps[0].variants;
  };
  const std::vector<VariantReport> large = rows_for(32);
  ASSERT_EQ(large.size(), 3U);
  EXPECT_TRUE(large[0].is_chosen && !large[1].is_chosen && !large[2].is_chosen);
  EXPECT_TRUE(large[0].cost < large[1].cost && large[1].cost < large[2].cost);
  EXPECT_EQ(large[0].weight_layout, "planes for 4x4 tiles");
  EXPECT_EQ(rows_for(10)[0].weight_layout, "planes for 2x2 tiles");
  EXPECT_EQ(rows_for(4)[0].name, "floats");
}

}  // namespace
}  // namespace twite::testing
