// Holds every back end and instruction set against `reference`, on seeded random graphs. Each line
// of a back end's table is tested because it is there. TWITE_TEST_ROUNDS asks for more cases.
#include <gtest/gtest.h>

#include <map>

#include "backends/cpu/cpu_backend.h"
#include "engine/backends.h"
#include "support/awkward_values.h"
#include "support/execution.h"
#include "support/random_nodes.h"
#include "support/rounds.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

struct Line {
  std::string_view backend;
  OpCode code;
  DataType type;
};

std::string name_of_line(const Line& line) {
  std::string name = concat({line.backend, "_", name_of(line.code), "_", line.type});
  std::replace(name.begin(), name.end(), '.', '_');
  return name;
}

std::vector<Line> all_lines() {
  std::map<std::string, Line> lines;
  for (const BackendEntry& entry : built_backends()) {
    if (entry.name == "reference") continue;
    for (const Coverage& coverage : entry.coverage()) {
      for (int number = 0; number < kDataTypeCount; ++number) {
        const Line line = {entry.name, coverage.code, static_cast<DataType>(number)};
        if (coverage.types.contains(line.type)) lines.emplace(name_of_line(line), line);
      }
    }
  }
  std::vector<Line> list;
  list.reserve(lines.size());
  for (const auto& [name, line] : lines) list.push_back(line);
  return list;
}

class Differential : public ::testing::TestWithParam<Line> {};

TEST_P(Differential, MatchesReferenceWithinOneStep) {
  const auto [backend, code, type] = GetParam();
  const bool has_weights = code == OpCode::kConv2D || code == OpCode::kDepthwiseConv2D ||
                           code == OpCode::kFullyConnected || code == OpCode::kTransposeConv;
  const bool is_common =
      TypeSet{DataType::kFloat32, DataType::kInt32, kQuantizedTypes}.contains(type);
  const int cases = rounds(has_weights ? 80 : is_common ? 20 : 2);
  for (int seed = 0; seed < cases && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed * 1000 + static_cast<int>(code));
    const TensorId result = add_random_node(builder, code, type);
    ASSERT_NE(result, kNoTensor) << "teach add_random_node() this operator";
    builder.output(result);
    expect_variants_agree(builder, backend, run(builder, {{reference_backend()}}), 1);
    if (type == DataType::kFloat32 && seed % 2 == 0) expect_awkward_values_are_handled(builder);
  }
}

INSTANTIATE_TEST_SUITE_P(Tables, Differential, ::testing::ValuesIn(all_lines()),
                         [](const auto& info) { return name_of_line(info.param); });

// Layers of a network: whatever can be fused, aliased or overwritten, and much that must not be.
void add_random_network(GraphBuilder& builder, DataType type) {
  Random& random = builder.random;
  std::vector<TensorId> alike = {builder.input(random_kind(random, type), random_image(random))};
  const Shape shape = builder.shape(alike[0]);
  const auto earlier = [&] { return alike[random.between(0, static_cast<int>(alike.size()) - 1)]; };
  const auto with_more_channels = [&] {
    const Kind kind = random_kind(random, type);
    Shape narrow = shape;
    narrow.set(3, random.between(1, shape[3]));
    const TensorId margins = builder.integers({0, 0, 0, 0, 0, 0, 0, shape[3] - narrow[3]}, {4, 2});
    return builder.node(kPad, {builder.input(kind, narrow), margins}, kind);
  };
  const auto next_layer = [&](TensorId last) {
    switch (random.between(0, 7)) {
      case 0:
      case 1:
        return add_random_convolution(builder, random.pick({kConv2D, kDepthwiseConv2D}), last,
                                      true);
      case 2:
        return add_random_binary(builder, kAdd, last, earlier());
      case 3:
        return add_random_binary(builder, kAdd, with_more_channels(), last);
      case 4:
        return add_random_binary(
            builder, random.pick({kPrelu, kSub, kMul, kAdd}), last,
            builder.constant(random_kind(random, type, 1), random_broadcast(random, shape)));
      case 5:
        return builder.node(kReshape, {last, builder.integers({shape.begin(), shape.end()})},
                            builder.kind(last));
      default:
        return add_random_unary(builder,
                                random.pick({kRelu, kRelu6, kHardSwish, kLeakyRelu, kTanh}), last);
    }
  };
  for (int layers = random.between(3, 9); layers > 0; --layers) {
    alike.push_back(next_layer(random.one_in(6) ? earlier() : alike.back()));
    if (layers == 1 || random.one_in(8)) builder.output(alike.back());
  }
}

class Networks : public ::testing::TestWithParam<DataType> {};

// Steps of error grow through a network, so bytes are held against the same kernels unfused, which
// the test above holds against `reference`.
TEST_P(Networks, FusionAndSharedMemoryChangeNothing) {
  const DataType type = GetParam();
  for (int seed = 0; seed < rounds(120) && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed);
    add_random_network(builder, type);
    const auto oracle = type == DataType::kFloat32 ? reference_backend() : cpu_backend();
    expect_variants_agree(builder, "cpu",
                          run(builder, {{oracle}, 1, /*preserve_all_tensors=*/true}), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Types, Networks,
                         ::testing::Values(DataType::kFloat32, DataType::kInt8, DataType::kUint8),
                         [](const auto& info) { return std::string(name_of(info.param)); });

// Random small layers seldom reach these algorithms, or more than one band or stripe.
TEST(LargeLayers, MatchReference) {
  struct Case {
    Shape image;
    Shape filter;
    const char* float_kernel;
  };
  const Case cases[] = {
      {{2, 37, 41, 17}, {19, 3, 3, 17}, "float32 Winograd 4x4"},
      {{1, 21, 18, 100}, {84, 3, 3, 100}, "float32 Winograd 4x4"},
      {{3, 7, 9, 40}, {27, 3, 3, 40}, "float32 Winograd 2x2"},
      {{1, 20, 20, 16}, {16, 3, 3, 16}, "float32 Winograd 4x4"},
      {{1, 3, 5, 300}, {130, 2, 2, 300}, "float32 conv 2x2"},
      {{1, 1, 3000, 20}, {3, 1, 9, 20}, "float32 conv 1x9"},
      {{2, 70, 50, 24}, {9, 2, 1, 24}, "float32 conv 2x1"},
      {{2, 30, 48, 3}, {2, 3, 3, 3}, "float32 conv 3x3, "},  // Several pixels at once.
      {{1, 1, 32, 1}, {1, 1, 3, 1}, "float32 conv 1x3, "},
  };
  for (const Case& layer : cases) {
    for (const DataType type : {DataType::kFloat32, DataType::kUint8}) {
      GraphBuilder builder(layer.image.count());
      const TensorId image = builder.input(random_kind(builder.random, type), layer.image);
      builder.output(add_convolution(builder, image, layer.filter, {Padding::kSame, {1}, {1}}));
      expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
      if (type != DataType::kFloat32) continue;
      const std::string kernel =
          (*open_session(builder, {{variants_of("cpu").back().backend}}))->report().steps[0].kernel;
      EXPECT_TRUE(kernel.starts_with(layer.float_kernel)) << kernel;
      expect_awkward_values_are_handled(builder);
    }
  }
}

TEST(LargeLayers, ArePackedAlikeOnSeveralThreads) {
  for (const DataType type : {DataType::kFloat32, DataType::kInt8, DataType::kUint8}) {
    GraphBuilder builder;
    const int depth = type == DataType::kFloat32 ? 1300 : 3500;  // Together, over 4 MiB.
    const TensorId image = builder.input(random_kind(builder.random, type), {1, 2, 2, depth});
    for (const int channels : {700, 3, 450, 70}) {
      builder.output(add_convolution(builder, image, {channels, 1, 1, depth},
                                     {Padding::kSame, {1}, {1}},
                                     type == DataType::kFloat32 && channels < 500));
    }
    const auto shared = *cpu::make_backend({.threads = 3});
    EXPECT_EQ(*run(builder, {{shared}}), *run(builder, {{cpu_backend()}}));
  }
}

// An inverted residual block, or part of one, on an image large enough to run in bands.
void add_random_block(GraphBuilder& builder, DataType type) {
  Random& random = builder.random;
  const int channels = random.between(17, 20) * (type == DataType::kFloat32 ? 1 : 4);
  const bool expands = !random.one_in(3);
  const Shape shape = {random.between(1, 2), random.between(90, 130), random.between(44, 60),
                       expands ? 3 : channels};
  const TensorId image = builder.input(random_kind(random, type), shape);
  TensorId last = image;
  if (expands) {
    const int taps = random.pick({1, 3});
    last = add_convolution(builder, last, {channels, taps, taps, 3}, {Padding::kSame, {1}, {1}});
  }
  const bool keeps_shape = !expands || random.one_in(3);
  last = add_random_convolution(builder, OpCode::kDepthwiseConv2D, last, keeps_shape);
  if (!expands || !random.one_in(3)) {
    last = add_convolution(builder, last, {shape[3], 1, 1, builder.shape(last)[3]},
                           {Padding::kValid, {1}, {1}});
    if (keeps_shape) last = add_random_binary(builder, OpCode::kAdd, last, image);
  }
  builder.output(last);
}

TEST_P(Networks, BandsChangeNothing) {
  int banded = 0;
  for (int seed = 0; seed < rounds(6) && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed * 100 + static_cast<int>(GetParam()));
    add_random_block(builder, GetParam());
    expect_variants_agree(builder, "cpu",
                          run(builder, {{cpu_backend()}, 1, /*preserve_all_tensors=*/true}), 0);
    const std::string kernel =
        (*open_session(builder, {{variants_of("cpu").back().backend}}))->report().steps[0].kernel;
    if (GetParam() == DataType::kFloat32) expect_awkward_values_are_handled(builder);
    banded += kernel.find("bands") == std::string::npos ? 0 : 1;
  }
  EXPECT_GE(banded, rounds(3));
}

}  // namespace
}  // namespace twite::testing
