// Every row of the products' table, whatever device it is meant for, and the choice among them.
#include <cmath>
#include <numeric>

#include "backends/gpu/kernels/product_variants.h"
#include "gpu/on_shimmed_driver.h"
#include "graph/constants.h"
#include "ops/neural/batch_matmul.h"
#include "support/awkward_values.h"

namespace twite::testing {
namespace {

using gpu::ProductVariant;
using Method = ProductVariant::Method;

// No software driver here has subgroups or dot products. These do the same, slowly.
constexpr const char* kSubgroupsInGlsl = R"(shared vec4 lanes_[GROUP_X];
#define subgroup_lane() (grid_x() % 16)
vec4 from_lane(vec4 own, int lane) {
  synchronize();
  lanes_[grid_x() % GROUP_X] = own;
  synchronize();
  return lanes_[grid_x() % GROUP_X / 16 * 16 + lane];
}
)";
constexpr const char* kByteDot = R"(int dot_bytes(int a, int b, int sum) {
  int4 left = make_int4(24, 16, 8, 0);
  int4 terms = ((make_int4(a) << left) >> make_int4(24)) * ((make_int4(b) << left) >> make_int4(24));
  return sum + terms.x + terms.y + terms.z + terms.w;
}
)";

class GpuProducts : public OnShimmedDriver {
 protected:
  // The driver rejects every other row's programs, so each product comes down to this one.
  void allow_only(const ProductVariant& row) {
    const std::string last =
        row.method == Method::kShared
            ? concat({"STEPS ", row.steps})
            : concat({"HAS_TEAMS ", row.method == Method::kTeams, "\n#define BROADCASTS ",
                      row.method == Method::kBroadcasts});
    const std::string mark = concat(
        {"#define PIXELS ", row.pixels, "\n#define SLICES ", row.slices, "\n#define ", last});
    const bool emulates = row.method == Method::kBroadcasts && !device->info().has_subgroups;
    shim.edit_source = [mark, emulates](std::string& source) {
      if (emulates) source.insert(source.find("void main"), kSubgroupsInGlsl);
      if (mentions(source, "#define SLICES") && !mentions(source, mark)) source = "rejected";
    };
    restart();
    if (emulates) claimed().has_subgroups = true;
  }

  bool can_run(const ProductVariant& row) const {
    return row.method != Method::kBroadcasts || is_gles() || device->info().has_subgroups;
  }

  // Gives the bytes of its weights on the device.
  size_t check(std::string_view kernel, const GraphBuilder& layer) {
    const auto opened = open(layer);
    EXPECT_TRUE(agree(layer, run(**opened, layer.feeds), run(layer, {{reference_backend()}}), 1));
    const Report report = (*opened)->report();
    EXPECT_TRUE(mentions(report.steps.end()[-2].kernel, kernel));
    if (!is_simulator() && layer.kind(layer.graph().inputs[0]).type == kFloat32) {
      EXPECT_TRUE(AwkwardValues(layer).are_handled_by(
          [&](const auto& feeds) { return run(**opened, feeds); }));
    }
    return report.weight_bytes;
  }

  StepReport plan_matrix(int rows, int columns, int terms) {
    GraphBuilder layer;
    layer.output(layer.node(kFullyConnected,
                            {layer.input({}, {rows, terms}), layer.constant({}, {columns, terms}),
                             layer.constant({}, {columns})}));
    const auto opened = open(layer);
    EXPECT_TRUE((*(*opened)->graph(0))->prepare().ok());
    return (*opened)->report().steps.at(1);
  }
};
TWITE_ON_EACH_API(GpuProducts);

// Each ends in the middle of a tile on every axis.
std::vector<GraphBuilder> ragged_layers() {
  std::vector<GraphBuilder> layers(3);
  GraphBuilder& grouped = layers[0];
  grouped.output(add_convolution(grouped, grouped.input({}, {2, 5, 13, 18}), {22, 2, 3, 9},
                                 {Padding::kSame, {1}, {2}}));
  GraphBuilder& bytes = layers[1];
  bytes.output(add_convolution(bytes, bytes.input(kind_spanning(kInt8, -2, 2), {1, 3, 3, 68}),
                               {68, 1, 1, 68}, {Padding::kSame, {1}, {1}}));
  GraphBuilder& batches = layers[2];
  batches.output(batches.node_with(kBatchMatmul,
                                   {batches.input({}, {2, 35, 12}), batches.input({}, {2, 12, 36})},
                                   {}, BatchMatMulAttributes{}));
  return layers;
}

TEST_P(GpuProducts, EveryVariantMatchesReference) {
  std::vector<GraphBuilder> layers = ragged_layers();
  if (!is_gles() && !is_simulator()) layers.resize(1);  // It compiles slowly.
  for (const ProductVariant& row : gpu::product_variants()) {
    if (!can_run(row)) continue;
    SCOPED_TRACE(row.name);
    allow_only(row);
    for (const GraphBuilder& layer : layers) check(row.name, layer);
  }
}

// A crew's share starts in the middle of a tap, and the last one's passes the end.
TEST_P(GpuProducts, ADesktopSplitsSumsAmongCrews) {
  if (is_simulator()) GTEST_SKIP() << "it takes minutes";
  const struct {
    Shape image;
    Shape filter;
    const char* kernel;
  } cases[] = {{{1, 5, 9, 38}, {42, 3, 3, 38}, "32x32 shared tiles, 4 crews"},
               {{1, 5, 9, 24}, {42, 1, 1, 24}, "32x32 shared tiles, 2 crews"},
               {{1, 9, 30, 20}, {126, 1, 1, 20}, "64x64 shared tiles, 2 crews"},
               {{1, 3, 3, 3}, {6, 7, 7, 3}, "4x4 split tiles, teams of 32"}};
  pose_as_desktop(2);
  for (const Kind& kind : {Kind(), kind_spanning(kInt8, -2, 2)}) {
    for (const auto& [image, filter, kernel] : std::span(cases).first(is_gles() ? 4 : 1)) {
      GraphBuilder layer;
      layer.output(
          add_convolution(layer, layer.input(kind, image), filter, {Padding::kSame, {1}, {1}}));
      if (kind.type == kInt8) claimed().byte_dot = {};
      check(kernel, layer);
    }
  }
}

// Float weights that are stored as steps, as a folded DEQUANTIZE leaves them.
TensorId stored_as_steps(GraphBuilder& layer, DataType type, const Shape& shape, int block_size) {
  auto scaling = std::make_shared<Quantization>();
  for (int i = 0; i < (block_size != 0 ? shape.count() / block_size : shape[0]); ++i)
    add_scale(*scaling, static_cast<float>(layer.random.between(1, 200)) * 0x1p-14F, 0);
  scaling->block_size = block_size;
  const TensorId id = layer.constant({}, shape);
  Constant stored =
      *make_constant(type, layer.random_bytes({kUint8}, {shape.count() * bits_of(type) / 8}));
  stored.scaling = scaling;
  layer.graph().tensors[id].constant = stored;
  return id;
}

TEST_P(GpuProducts, EveryVariantKeepsNarrowWeightsNarrow) {
  GraphBuilder blocks;
  blocks.output(blocks.node(
      kFullyConnected, {blocks.input({}, {5, 96}), stored_as_steps(blocks, kInt4, {38, 96}, 32),
                        blocks.constant({}, {38})}));
  GraphBuilder groups;
  groups.output(groups.node_with(
      kConv2D, {groups.input({}, {1, 4, 5, 30}), stored_as_steps(groups, kInt8, {22, 2, 3, 15}, 0)},
      {}, ConvAttributes{Padding::kSame, {1}, {1}}));
  for (const ProductVariant& row : gpu::product_variants()) {
    if (!can_run(row) || (!is_gles() && (row.pixels != 4 || row.slices != 1))) continue;
    SCOPED_TRACE(row.name);
    allow_only(row);
    EXPECT_EQ(check(row.name, blocks), 40 * 96 / 2 + 4 * 40 * sizeof(float));
    if (is_gles() || is_simulator()) {
      EXPECT_EQ(check(row.name, groups), 6 * 16 * 24 + 2 * 24 * sizeof(float));
    }
  }
}

TEST_P(GpuProducts, DotProductsGiveWhatCpuGives) {
  const struct {
    Shape image;
    Shape filter;
    const char* kernel;
  } cases[] = {{{1, 5, 6, 12}, {10, 3, 3, 12}, "4x4 tiles, dot products"},
               {{1, 1, 1, 272}, {6, 1, 1, 272}, "1x4 split tiles, teams of 4, dot products"},
               {{1, 9, 15, 40}, {60, 2, 1, 40}, "32x32 shared tiles, dot products"}};
  if (device->info().byte_dot.empty()) claimed().byte_dot = kByteDot;
  pose_as_mobile();
  for (const auto& [image, filter, kernel] : std::span(cases).first(is_simulator() ? 2 : 3)) {
    GraphBuilder layer;
    layer.output(add_convolution(layer, layer.input(kind_spanning(kInt8, -1, 3), image), filter,
                                 {Padding::kSame, {1}, {1}}));
    const auto opened = open(layer);
    EXPECT_TRUE(agree(layer, run(**opened, layer.feeds), run(layer, {{cpu_backend()}}), 0));
    EXPECT_TRUE(mentions((*opened)->report().steps[1].kernel, kernel));
    EXPECT_FALSE(mentions((*opened)->report().steps[1].kernel, "in place of"));
  }
}

TEST_P(GpuProducts, AnAdrenoReadsThroughImages) {
  if (device->info().image_words == 0) GTEST_SKIP() << "it has no images of buffers";
  shim.device_name = "Adreno";
  for (const Kind& kind : {Kind(), kind_spanning(kInt8, -2, 2)}) {
    restart();
    claimed().byte_dot = {};
    GraphBuilder layers;
    TensorId last = layers.input(kind, {1, 3, 3, 8});
    for (int i = 0; i < 2; ++i)
      last = add_convolution(layers, last, {8, 1, 1, 8}, {Padding::kSame, {1}, {1}});
    layers.output(last);
    check("4x4 tiles, images", layers);
    EXPECT_TRUE(mentions(shim.sources.back(), "image1d_buffer_t buffer0, read_only"));
  }
}

TEST_P(GpuProducts, WinogradKeepsEachOutputToItsOwnWindow) {
  if (is_simulator()) GTEST_SKIP() << "it takes minutes";
  for (const Padding padding : {Padding::kSame, Padding::kValid}) {
    GraphBuilder layer;
    layer.output(add_convolution(layer, layer.input({}, {2, 15, 17, 64}), {68, 3, 3, 64},
                                 {padding, {1}, {1}}));
    check("Winograd conv 3x3", layer);
  }
  GraphBuilder counting;
  counting.output(counting.node_with(kConv2D,
                                     {counting.input({}, {2, 16, 16, 64}),
                                      counting.constant({kFloat32, {}, 1, 1}, {64, 3, 3, 64})},
                                     {}, ConvAttributes{Padding::kSame, {1}, {1}}));
  const auto opened = open(counting);
  ASSERT_TRUE((*(*opened)->graph(0))->prepare().ok());
  EXPECT_FALSE(mentions((*opened)->report().steps[1].kernel, "Winograd"));
}

// Its sums pass 2^24 on the way, and then cancel to a few steps of a scale that shows every one.
GraphBuilder cancelling_layer() {
  constexpr int kTerms = 2048;
  constexpr int kSide = 3;
  GraphBuilder layer;
  std::vector<int8_t> rows(kSide * kTerms);
  std::vector<int8_t> weights(kSide * kTerms);
  for (int i = 0; i < kSide * kTerms; ++i) {
    const bool is_mirrored = i % kTerms >= kTerms / 2;
    rows[i] = is_mirrored ? rows[i - kTerms / 2] : layer.random.between(100, 127);
    weights[i] = is_mirrored ? -weights[i - kTerms / 2] : layer.random.between(100, 127);
  }
  layer.output(
      layer.node(kFullyConnected,
                 {layer.input({kInt8, {{0.3F}, {-128}}}, {kSide, kTerms}, bytes_of(rows)),
                  layer.constant({kInt8, {{0.7F}, {0}}}, {kSide, kTerms}, bytes_of(weights)),
                  layer.integers({-7, 0, 11})},
                 {kInt8, {{0.21F}, {0}}}));
  return layer;
}

TEST_P(GpuProducts, EveryVariantSumsBytesExactly) {
  const GraphBuilder layer = cancelling_layer();
  for (const ProductVariant& row : gpu::product_variants()) {
    // PoCL compiles slowly, and Oclgrind runs slowly.
    if (!is_gles() && (row.pixels != 4 || row.slices != 1)) continue;
    if (is_simulator() && row.method == Method::kShared) continue;
    if (row.method == Method::kBroadcasts) continue;  // Its stand-in takes seconds for so many.
    SCOPED_TRACE(row.name);
    allow_only(row);
    const auto opened = open(layer);
    EXPECT_EQ(run(**opened, layer.feeds)->at(0),
              bytes_of<int8_t>({-7, 0, 11, -7, 0, 11, -7, 0, 11}));
    EXPECT_TRUE(mentions((*opened)->report().steps.end()[-2].kernel, row.name));
  }
}

TEST_P(GpuProducts, LayersOfBytesGiveWhatCpuGivesAtAnyPrecision) {
  device = *gpu::open_device(GetParam(), {.precision = Precision::kFloat16});
  for (int seed = 0; seed < (is_gles() ? 16 : 4); ++seed) {
    GraphBuilder layer(seed);
    const Kind kind = random_kind(layer.random, seed % 2 == 0 ? kInt8 : kUint8);
    layer.output(add_random_convolution(layer, seed % 4 < 2 ? kConv2D : kDepthwiseConv2D,
                                        layer.input(kind, {1, 6, 7, 12}), /*keeps_shape=*/true));
    EXPECT_TRUE(agree(layer, run_on_device(layer), run(layer, {{cpu_backend()}}), 0));
  }
}

// Some products are ties, some only round to one, and a bias leaves its sum no room in 32 bits.
TEST_P(GpuProducts, SumsOfBytesAreRoundedOnce) {
  std::vector<int8_t> ramp(256);
  std::iota(ramp.begin(), ramp.end(), INT8_MIN);
  Kind weights = {kInt8};
  for (const float scale : {0.5F, 0.1F, 1 / 6.0F, 0.7F, 0x1p-25F, 0x1p-25F})
    add_scale(weights.quantization, scale, 0);
  const std::vector<int32_t> biases = {0, 0, 0, 0, INT32_MAX, INT32_MIN};
  builder.output(builder.node(
      kFullyConnected,
      {builder.input({kInt8, {{1}, {0}}}, {256, 1}, bytes_of(ramp)),
       builder.constant(weights, {6, 1}, Bytes(6, std::byte{1})), builder.integers(biases)},
      {kInt8, {{1}, {3}}}));
  std::vector<int8_t> wanted;
  for (const double x : ramp) {
    for (size_t n = 0; n < biases.size(); ++n)
      wanted.push_back(std::nearbyint((x + biases[n]) * weights.quantization.scale(n) + 3));
  }
  EXPECT_EQ(run_on_device(builder)->at(0), bytes_of(wanted));
  EXPECT_EQ(run(builder, {{cpu_backend()}})->at(0), bytes_of(wanted));
}

TEST_P(GpuProducts, LargeOnesLoadAValueForSixteenMultiplyAddsAtMost) {
  claimed().needs_self_check = false;
  pose_as_mobile();
  // The first wastes the most of its tiles.
  for (const auto& [rows, columns, terms] :
       {std::tuple(257, 257, 257), std::tuple(128, 384, 1536), std::tuple(3136, 256, 128)}) {
    const StepReport step = plan_matrix(rows, columns, terms);
    const int64_t loaded = step.bytes_moved / 4 - int64_t{rows} * columns;
    EXPECT_GE(step.multiply_adds, 16 * loaded) << step.kernel;
  }
  // Each operand is loaded once for each tile of the other, and the bias by 8 invocations of each.
  EXPECT_EQ(plan_matrix(128, 256, 64).bytes_moved,
            4 * (128 * 64 * 4 + 256 * (64 + 8) * 4 + 128 * 256));
}

TEST(GpuProductChoice, FollowsTheShapeAndTheVendor) {
  const auto chosen = [](const char* vendor, int64_t pixels, int64_t outputs, int64_t depth) {
    gpu::DeviceInfo info;
    info.rules = gpu::rules_for(gpu::Api::kOpenCl, vendor);
    info.max_shared_bytes = 16 << 10;
    info.compute_units = 32;
    return std::string(
        gpu::product_choices({1, pixels, outputs / 4, 1, depth / 4, false}, info)[0].variant->name);
  };
  EXPECT_EQ(chosen("NVIDIA", 4096, 512, 512), "64x64 shared tiles");
  EXPECT_EQ(chosen("NVIDIA", 128, 384, 1536), "32x32 shared tiles");
  EXPECT_EQ(chosen("NVIDIA", 49, 160, 960), "4x4 split tiles");
  EXPECT_EQ(chosen("PowerVR", 4096, 512, 512), "32x64 shared tiles");
  EXPECT_EQ(chosen("PowerVR", 4096, 96, 16), "32x32 shared tiles");
  EXPECT_EQ(chosen("Mali", 4096, 512, 512), "4x8 tiles");
  EXPECT_EQ(chosen("NVIDIA", 1, 1000, 1280), "1x4 split tiles");
  EXPECT_EQ(chosen("NVIDIA", 9, 12, 200), "4x4 split tiles");
  EXPECT_EQ(chosen("PowerVR", 36, 16, 8), "4x4 tiles");
}

}  // namespace
}  // namespace twite::testing
