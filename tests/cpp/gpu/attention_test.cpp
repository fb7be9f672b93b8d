// Attention and rotary embeddings as one dispatch, and a whole transformer layer.
#include <limits>

#include "gpu/on_each_backend.h"
#include "ops/layout/concatenation.h"
#include "ops/math/reduce.h"
#include "ops/neural/batch_matmul.h"
#include "ops/neural/softmax.h"

namespace twite::testing {
namespace {

class GpuAttention : public OnEachBackend {
 protected:
  TensorId product(TensorId a, TensorId b, bool is_turned) {
    return builder.node_with(kBatchMatmul, {a, b}, {},
                             BatchMatMulAttributes{.transpose_right = is_turned});
  }

  TensorId softmax(TensorId scores) {
    return builder.node_with(kSoftmax, {scores}, {}, SoftmaxAttributes{0.5F});
  }

  TensorId scalar(float value) { return builder.constant({}, {}, bytes_of<float>({value})); }

  TensorId reshaped(TensorId x, const std::vector<int32_t>& shape) {
    return builder.node(kReshape, {x, builder.integers(shape)});
  }

  TensorId transposed(TensorId x, const std::vector<int32_t>& order) {
    return builder.node(kTranspose, {x, builder.integers(order)});
  }

  // As PyTorch writes it.
  TensorId rotated(TensorId x, TensorId cosines, TensorId sines) {
    const Shape shape = builder.shape(x);
    const int half = shape.last() / 2;
    const auto half_of_x = [&](int first) {
      return builder.node(kSlice, {x, builder.integers({0, 0, 0, first}),
                                   builder.integers({shape[0], shape[1], shape[2], half})});
    };
    const TensorId straight = builder.node(kMul, {x, cosines});
    const TensorId turned = builder.node_with(
        kConcatenation, {builder.node(kMul, {half_of_x(half), scalar(-1)}), half_of_x(0)}, {},
        ConcatenationAttributes{3});
    return builder.node(kAdd, {straight, builder.node(kMul, {turned, sines})});
  }

  // Runs the graph, and gives the kernel of each dispatch.
  std::vector<std::string> kernels() {
    const auto session = open(builder);
    EXPECT_TRUE(
        agree(builder, run(**session, builder.feeds), run(builder, {{reference_backend()}}), 0));
    std::vector<std::string> names;
    for (const StepReport& step : (*session)->report().steps)
      names.insert(names.end(), step.dispatches, step.kernel);
    return names;
  }

  GraphBuilder builder;
  const std::vector<std::string> kOnlyAttention = {"attention"};
};
TWITE_ON_EACH_API(GpuAttention);

TEST_P(GpuAttention, TakesAnySizesAndLayouts) {
  const struct {
    int queries, keys, depth, width;
    bool is_turned;
  } cases[] = {{5, 21, 8, 8, false},
               {1, 70, 4, 260, false},
               {6, 9, 7, 3, true},
               {18, 251, 8, 24, false},
               {2, 20, 4, 6, true}};
  for (const auto& [queries, keys, depth, width, is_turned] : cases) {
    pose_as_desktop(keys > 100 ? 64 : 0);
    builder = GraphBuilder(keys);
    const auto matrices = [&](int rows, int columns, bool turns) {
      return builder.input({}, turns ? Shape{2, columns, rows} : Shape{2, rows, columns});
    };
    const TensorId scores =
        product(matrices(queries, depth, false), matrices(keys, depth, is_turned), !is_turned);
    builder.output(product(softmax(scores), matrices(keys, width, is_turned), is_turned));
    EXPECT_EQ(kernels(), kOnlyAttention);
  }
}

// The mask hides the first range whole, and all but one key of the last.
TEST_P(GpuAttention, FewQueriesTakeManyKeysInRanges) {
  for (const int keys : {391, 404}) {
    builder = GraphBuilder(keys);
    const bool is_turned = keys % 4 == 0;
    std::vector<float> mask(keys, -std::numeric_limits<float>::infinity());
    std::fill(mask.begin() + 150, mask.begin() + 250, 0.5F);
    mask.back() = 3;
    TensorId scores = product(builder.input({}, {2, 3, 8}), builder.input({}, {2, keys, 8}), true);
    scores = builder.node(kAdd, {scores, builder.constant({}, {keys}, bytes_of(mask))});
    const TensorId values = builder.input({}, is_turned ? Shape{2, 10, keys} : Shape{2, keys, 10});
    builder.output(builder.node(kAbs, {product(softmax(scores), values, is_turned)}));
    EXPECT_EQ(kernels(), std::vector<std::string>(2, "attention"));
  }
}

TEST_P(GpuAttention, MasksMayHideWholeBlocksAndRows) {
  constexpr int kKeys = 19;
  std::vector<float> causal(3 * kKeys, -std::numeric_limits<float>::infinity());
  std::fill_n(causal.begin() + 14, 5, 0.25F);
  std::fill_n(causal.begin() + kKeys, 3, 0.0F);
  TensorId scores = product(builder.input({}, {2, 3, 4}), builder.input({}, {2, kKeys, 4}), true);
  scores = builder.node(kSelectV2, {builder.input({kBool}, {2, 1, kKeys}), scores, scalar(-1e9F)});
  scores = builder.node(kAdd, {scores, builder.constant({}, {3, kKeys}, bytes_of(causal))});
  builder.output(product(softmax(scores), builder.input({}, {2, kKeys, 4}), false));
  EXPECT_EQ(kernels(), kOnlyAttention);

  // With too few buffers for the masks, it comes apart.
  limit_buffers();
  EXPECT_GT(kernels().size(), 2U);
}

// On heads that have just changed places with the tokens.
TEST_P(GpuAttention, ARotaryEmbeddingIsOneDispatch) {
  limit_buffers();
  for (const int half : {8, 3}) {
    builder = GraphBuilder(half);
    const TensorId x = transposed(builder.input({}, {2, 5, 3, 2 * half}), {0, 2, 1, 3});
    const Shape table = {1, 1, 5, 2 * half};
    builder.output(rotated(x, builder.input({}, table), builder.input({}, table)));
    EXPECT_EQ(kernels(), std::vector<std::string>{"rotary embedding"});
  }
}

// An encoder's, as Keras writes it.
TEST_P(GpuAttention, AnEncodersLayerIsNineDispatchesAtMost) {
  constexpr int kTokens = 6;
  constexpr int kWidth = 16;
  const auto dense = [&](TensorId x, int width) {
    const Kind small = {kFloat32, {}, -0.3F, 0.3F};
    return builder.node(kFullyConnected,
                        {x, builder.constant(small, {width, builder.shape(x).last()}),
                         builder.constant(small, {width})});
  };
  const auto exchanged = [&](TensorId x) { return transposed(x, {0, 2, 1, 3}); };
  const auto mean = [&](TensorId x) {
    return builder.node_with(kMean, {x, builder.integers({2})}, {}, ReduceAttributes{true});
  };
  const auto norm = [&](TensorId x) {
    const TensorId centre = mean(x);
    const TensorId variance = mean(builder.node(kSquaredDifference, {x, centre}));
    const TensorId inverse = builder.node(kRsqrt, {builder.node(kAdd, {variance, scalar(1e-3F)})});
    const TensorId gain = builder.node(kMul, {inverse, builder.constant({}, {kWidth})});
    const TensorId shift =
        builder.node(kSub, {builder.constant({}, {kWidth}), builder.node(kMul, {centre, gain})});
    return builder.node(kAdd, {builder.node(kMul, {x, gain}), shift});
  };
  const auto rows = [&](TensorId x) { return reshaped(x, {1, kTokens, kWidth}); };
  TensorId x = builder.input({}, {1, kTokens, kWidth});
  const auto heads = [&] { return exchanged(reshaped(dense(x, kWidth), {1, kTokens, 2, 8})); };
  const TensorId queries = heads();
  const TensorId scores = builder.node(kMul, {product(queries, heads(), true), scalar(0.35F)});
  const TensorId mixed = rows(exchanged(product(softmax(scores), heads(), false)));
  x = norm(builder.node(kAdd, {x, rows(dense(mixed, kWidth))}));
  const TensorId hidden = builder.node(kGelu, {dense(x, 4 * kWidth)});
  builder.output(norm(builder.node(kAdd, {x, rows(dense(hidden, kWidth))})));
  EXPECT_EQ(kernels().size(), 7U);
  limit_buffers();
  EXPECT_EQ(kernels().size(), 9U);
}

// A decoder's, as PyTorch exports it, with grouped heads and its cache of keys and values.
TEST_P(GpuAttention, ADecodersLayerIsNineDispatches) {
  constexpr int kWidth = 32;
  constexpr int kSlots = 12;
  for (const int tokens : {1, 3}) {
    builder = GraphBuilder(tokens);
    const auto dense = [&](TensorId x, int width) {
      const Shape shape = {width, builder.shape(x).last()};
      return reshaped(
          builder.node(kFullyConnected, {x, builder.constant({kFloat32, {}, -0.2F, 0.2F}, shape)}),
          {1, tokens, width});
    };
    const auto norm = [&](TensorId x) {
      const TensorId mean = builder.node_with(
          kMean, {builder.node(kMul, {x, x}), builder.integers({2})}, {}, ReduceAttributes{true});
      const TensorId inverse = builder.node(kRsqrt, {builder.node(kAdd, {mean, scalar(1e-5F)})});
      return builder.node(kMul, {builder.node(kMul, {x, inverse}), builder.constant({}, {kWidth})});
    };
    const TensorId tables[] = {builder.input({}, {1, 1, tokens, 8}),
                               builder.input({}, {1, 1, tokens, 8})};
    const auto update = [&](TensorId rows, const Shape& shape, const std::vector<int32_t>& start) {
      const TensorId cache = builder.node(
          kDynamicUpdateSlice,
          {builder.input({}, shape), rows, builder.input({kInt32}, {4}, bytes_of(start))});
      builder.output(cache);
      return cache;
    };
    TensorId x = builder.input({}, {1, tokens, kWidth});
    const TensorId normed = norm(x);
    const auto heads = [&](int count, const std::vector<int32_t>& order) {
      return transposed(reshaped(dense(normed, 8 * count), {1, tokens, count, 8}), order);
    };
    const TensorId queries = rotated(heads(4, {0, 2, 1, 3}), tables[0], tables[1]);
    const TensorId keys = update(rotated(heads(2, {0, 2, 1, 3}), tables[0], tables[1]),
                                 {1, 2, kSlots, 8}, {0, 0, 5, 0});
    const TensorId values = update(heads(2, {0, 2, 3, 1}), {1, 2, 8, kSlots}, {0, 0, 0, 5});
    const TensorId scores =
        builder.node(kAdd, {product(reshaped(queries, {1, 2, 2 * tokens, 8}), keys, true),
                            builder.input({}, {1, 1, 2 * tokens, kSlots})});
    const TensorId mixed = reshaped(product(softmax(scores), values, true), {1, 4, tokens, 8});
    x = builder.node(
        kAdd, {x, dense(reshaped(transposed(mixed, {0, 2, 1, 3}), {1, tokens, kWidth}), kWidth)});
    const TensorId inner = norm(x);
    const TensorId gate = dense(inner, 48);
    const TensorId opened = builder.node(kMul, {gate, builder.node(kLogistic, {gate})});
    builder.output(
        builder.node(kAdd, {x, dense(builder.node(kMul, {opened, dense(inner, 48)}), kWidth)}));
    const std::vector<std::string> names = kernels();
    EXPECT_EQ(names.size(), 9U) << ::testing::PrintToString(names);
  }
}

}  // namespace
}  // namespace twite::testing
