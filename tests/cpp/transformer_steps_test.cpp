// The groups of nodes that `cpu` runs as one step in a transformer.
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>
#include <numeric>

#include "ops/layout/concatenation.h"
#include "ops/math/reduce.h"
#include "ops/math/unary.h"
#include "ops/neural/batch_matmul.h"
#include "ops/neural/fully_connected.h"
#include "ops/neural/softmax.h"
#include "support/random_nodes.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

TensorId add_scalar(GraphBuilder& builder, float value) {
  return builder.constant({}, {1}, bytes_of<float>({value}));
}

std::vector<int32_t> random_order(Random& random, int rank) {
  std::vector<int32_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < rank; ++i) std::swap(order[i], order[random.between(0, i)]);
  return order;
}

// A tensor of this shape, which a TRANSPOSE makes of an input.
TensorId add_transposed_input(GraphBuilder& builder, const Shape& shape) {
  const std::vector<int32_t> order = random_order(builder.random, shape.rank());
  Shape source = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) source.set(order[axis], shape[axis]);
  return builder.node(
      kTranspose, {builder.input({.least = -0.5F, .most = 0.5F}, source), builder.integers(order)});
}

TEST(BatchMatMul, TakesTheTransposesAroundIt) {
  int wholly_fused = 0;
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const BatchMatMulAttributes attributes = {random.one_in(2), random.one_in(2)};
    const int depth = random.pick({1, 7, 40});
    const auto operand = [&](int side, bool ends_in_depth) {
      Shape shape = random_broadcast(random, {2, 3});
      shape.append(ends_in_depth ? side : depth);
      shape.append(ends_in_depth ? depth : side);
      return add_transposed_input(builder, shape);
    };
    const TensorId left = operand(random.pick({1, 5, 50}), !attributes.transpose_left);
    const TensorId right = operand(random.pick({1, 2, 19, 70}), attributes.transpose_right);
    const TensorId product = builder.node_with(kBatchMatmul, {left, right}, {}, attributes);
    builder.output(builder.node(
        kTranspose,
        {product, builder.integers(random_order(random, builder.shape(product).rank()))}));
    wholly_fused += expect_match(builder).size() == 1 ? 1 : 0;
  }
  EXPECT_GE(wholly_fused, 10);
}

TEST(Softmax, TakesAPositiveScaleBeforeIt) {
  for (const OpCode code : {kMul, kDiv}) {
    for (const float factor : {0.125F, 3.0F, -2.0F}) {
      GraphBuilder builder;
      const TensorId scaled =
          builder.node(code, {builder.input({}, {37, 50}), add_scalar(builder, factor)});
      builder.output(builder.node_with(kSoftmax, {scaled}, {}, SoftmaxAttributes{0.5F}));
      EXPECT_EQ(expect_match(builder).size(), factor > 0 ? 1 : 2);
    }
  }
}

TEST(Gelu, IsWithinAFewLastPlacesOfItsDefinition) {
  std::vector<float> values = {-1e30F, 1e30F};
  for (int i = -2000; i <= 2000; ++i) values.push_back(static_cast<float>(i) / 100);
  GraphBuilder builder;
  builder.output(builder.node_with(
      kGelu, {builder.input({}, {std::ssize(values)}, bytes_of(values))}, {}, GeluAttributes{}));
  const auto outputs = run(builder, {{cpu_backend()}});
  const auto* results = reinterpret_cast<const float*>((*outputs)[0].data());
  for (size_t i = 0; i < values.size(); ++i) {
    const double x = values[i];
    const double wanted = x * std::erfc(-x / std::sqrt(2.0)) / 2;
    ASSERT_NEAR(results[i], wanted, 1e-7 + 2e-7 * std::abs(wanted)) << x;
  }
}

TEST(Attention, IsOneStepWithAnyScaleAndMask) {
  int fused = 0;
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const int queries = random.pick({1, 25, 70});
    const int keys = random.pick({1, 5, 37});
    const int depth = random.pick({3, 20});
    const int key_heads = random.pick({1, 3});
    TensorId scores =
        builder.node_with(kBatchMatmul,
                          {add_transposed_input(builder, {2, 3, queries, depth}),
                           add_transposed_input(builder, {2, key_heads, keys, depth})},
                          {}, BatchMatMulAttributes{.transpose_right = true});
    if (!random.one_in(3))
      scores = builder.node(random.pick({kMul, kDiv}), {scores, add_scalar(builder, 0.3F)});
    if (!random.one_in(3)) {
      scores = builder.node(
          kAdd, {builder.input({}, random_broadcast(random, builder.shape(scores))), scores});
    }
    scores = builder.node_with(kSoftmax, {scores}, {}, SoftmaxAttributes{1.5F});
    builder.output(builder.node_with(
        kBatchMatmul, {scores, add_transposed_input(builder, {2, key_heads, keys, depth})}, {},
        BatchMatMulAttributes{}));
    fused += expect_match(builder).back().kernel.starts_with("float32 attention") ? 1 : 0;
  }
  EXPECT_GE(fused, 35);
}

// As in shifted windows, which have a bias for each head and a mask for each window.
TEST(Attention, TakesConstantBiasesOfWindows) {
  for (const auto& [queries, keys] :
       {std::pair(49, 49), {4, 5}, {8, 9}, {20, 9}, {64, 64}, {70, 300}}) {
    GraphBuilder builder(queries);
    const auto head = [&](int rows) { return builder.input({}, {2, 3, rows, 8}); };
    const TensorId asking = head(queries);
    TensorId scores = builder.node_with(kBatchMatmul, {asking, head(keys)}, {},
                                        BatchMatMulAttributes{.transpose_right = true});
    for (const Shape& shape : {Shape{1, 3, queries, keys}, Shape{2, 1, queries, keys}})
      scores = builder.node(kAdd, {scores, builder.constant({}, shape)});
    scores = builder.node_with(kSoftmax, {scores}, {}, SoftmaxAttributes{1});
    builder.output(
        builder.node_with(kBatchMatmul, {scores, head(keys)}, {}, BatchMatMulAttributes{}));
    EXPECT_EQ(expect_match(builder).size(), 1U);
  }
}

// Enough keys for several blocks, whose peaks rise and fall, and every width of a block of queries.
TEST(Attention, RunsItsSoftmaxOverBlocksOfKeys) {
  int seed = 0;
  for (const int queries : {1, 3, 7, 11, 16, 23, 31, 45, 61, 130}) {
    for (const bool fills : {false, true}) {
      GraphBuilder builder(++seed);
      Random& random = builder.random;
      const int unseen = queries <= 8 ? 1024 : 256;
      const int keys = unseen + random.between(1, 72);
      const int depth = random.pick({5, 16, 70});
      TensorId scores = builder.node_with(kBatchMatmul,
                                          {add_transposed_input(builder, {2, queries, depth}),
                                           add_transposed_input(builder, {2, keys, depth})},
                                          {}, BatchMatMulAttributes{.transpose_right = true});
      // The first block of the first row is masked whole, and so is all of the last row.
      std::vector<uint8_t> kept(queries * keys);
      for (int i = 0; i < (queries - 1) * keys; ++i) kept[i] = i >= unseen && !random.one_in(4);
      std::vector<float> terms(kept.size());
      const float lowest = seed % 4 < 2 ? -FLT_MAX : -INFINITY;
      for (size_t i = 0; i < kept.size(); ++i)
        terms[i] = kept[i] != 0 ? random.real(-9, 9) : lowest;
      scores =
          fills ? builder.node(kSelectV2, {builder.input({kBool}, {queries, keys}, bytes_of(kept)),
                                           scores, add_scalar(builder, lowest)})
                : builder.node(kAdd, {scores, builder.input({}, {queries, keys}, bytes_of(terms))});
      scores = builder.node_with(kSoftmax, {scores}, {}, SoftmaxAttributes{1});
      builder.output(builder.node_with(kBatchMatmul,
                                       {scores, add_transposed_input(builder, {2, keys, depth})},
                                       {}, BatchMatMulAttributes{}));
      EXPECT_TRUE(expect_match(builder).back().kernel.starts_with("float32 attention")) << seed;
    }
  }
}

// As Keras does. A query that sees no key gets zeros, and a mild fill still counts in the total.
TEST(Attention, ZeroesTheWeightsOfFilledScores) {
  constexpr int kKeys = 90;
  for (const int queries : {2, 7, 11, 23, 31, 45, 61}) {
    for (const float fill : {-1e9F, -1.0F}) {
      GraphBuilder builder(queries);
      std::vector<uint8_t> kept(queries * kKeys);
      for (size_t i = kKeys; i < kept.size(); ++i) kept[i] = builder.random.one_in(2) ? 1 : 0;
      const TensorId mask = builder.input({kBool}, {queries, kKeys}, bytes_of(kept));
      const auto masked = [&](TensorId id, float value) {
        return builder.node(kSelectV2, {mask, id, add_scalar(builder, value)});
      };
      const auto head = [&](int rows) { return builder.input({}, {2, rows, 8}); };
      // Keys in columns keep even a few queries in the lanes.
      const bool are_rows = queries != 7;
      const TensorId keys = are_rows ? head(kKeys) : builder.input({}, {2, 8, kKeys});
      const TensorId scores = builder.node_with(kBatchMatmul, {head(queries), keys}, {},
                                                BatchMatMulAttributes{.transpose_right = are_rows});
      const TensorId weights =
          builder.node_with(kSoftmax, {masked(scores, fill)}, {}, SoftmaxAttributes{1});
      builder.output(builder.node_with(kBatchMatmul, {masked(weights, 0), head(kKeys)}, {},
                                       BatchMatMulAttributes{}));
      EXPECT_EQ(expect_match(builder).size(), 1U);
    }
  }
}

TEST(Attention, GathersTheLongRowsOfInterleavedHeads) {
  GraphBuilder builder;
  const auto add_heads = [&](int rows, int size) {
    return builder.node(kTranspose,
                        {builder.input({}, {rows, 2, size}), builder.integers({1, 0, 2})});
  };
  TensorId scores = builder.node_with(kBatchMatmul, {add_heads(130, 5), add_heads(331, 5)}, {},
                                      BatchMatMulAttributes{.transpose_right = true});
  scores = builder.node_with(kSoftmax, {scores}, {}, SoftmaxAttributes{1});
  builder.output(
      builder.node_with(kBatchMatmul, {scores, add_heads(331, 9)}, {}, BatchMatMulAttributes{}));
  EXPECT_EQ(expect_match(builder).size(), 1);
}

// Blocks of keys that a mask leaves alone are not masked, so one entry anywhere must be noticed.
TEST(Attention, HeedsALoneEntryOfAMask) {
  constexpr int kQueries = 40;
  constexpr int kKeys = 150;
  for (int seed = 0; seed < 12; ++seed) {
    GraphBuilder builder(seed);
    std::vector<float> terms(kQueries * kKeys);
    // The later queries see more keys, and the entry is among a query's first, middle or last ones.
    for (int query = 0; query < kQueries; ++query)
      std::fill_n(terms.begin() + query * kKeys + 110 + query, kQueries - query, -INFINITY);
    if (seed >= 3)
      terms[3 * seed * kKeys + std::array{0, 70, 109 + 3 * seed}[seed % 3]] =
          seed % 2 == 0 ? 6 : -INFINITY;
    std::vector<uint8_t> kept(terms.size());
    std::transform(terms.begin(), terms.end(), kept.begin(), [](float term) { return term == 0; });
    TensorId scores = builder.node_with(
        kBatchMatmul, {builder.input({}, {2, kQueries, 8}), builder.input({}, {2, kKeys, 8})}, {},
        BatchMatMulAttributes{.transpose_right = true});
    scores =
        seed % 4 == 1
            ? builder.node(kSelectV2, {builder.input({kBool}, {kQueries, kKeys}, bytes_of(kept)),
                                       scores, add_scalar(builder, -INFINITY)})
            : builder.node(kAdd, {scores, builder.input({}, {kQueries, kKeys}, bytes_of(terms))});
    scores = builder.node_with(kSoftmax, {scores}, {}, SoftmaxAttributes{1});
    builder.output(builder.node_with(kBatchMatmul, {scores, builder.input({}, {2, kKeys, 8})}, {},
                                     BatchMatMulAttributes{}));
    EXPECT_TRUE(expect_match(builder).back().kernel.starts_with("float32 attention")) << seed;
  }
}

TEST(Attention, TakesMemoryInProportionToTheSequence) {
  const auto arena_for = [](int length) {
    GraphBuilder builder;
    const TensorId x = builder.input({}, {length, 8});
    TensorId scores =
        builder.node_with(kBatchMatmul, {x, x}, {}, BatchMatMulAttributes{.transpose_right = true});
    scores = builder.node_with(kSoftmax, {scores}, {}, SoftmaxAttributes{1});
    builder.output(builder.node_with(kBatchMatmul, {scores, x}, {}, BatchMatMulAttributes{}));
    return (*open_session(builder, {{cpu_backend()}}))->report().arena_bytes;
  };
  EXPECT_LE(arena_for(16000), 4 * arena_for(4000));
}

TEST(DenseLayers, TakeReshapesAResidualAndAnActivation) {
  for (const OpCode code : {kGelu, kTanh, kLogistic, kElu, kSilu}) {
    for (const int outputs : {2, 12, 70}) {
      GraphBuilder builder(outputs);
      TensorId x =
          builder.node_with(kFullyConnected,
                            {builder.input({}, {14, 90}),
                             builder.constant({.least = -0.2F, .most = 0.2F}, {outputs, 90})},
                            {}, FullyConnectedAttributes{});
      x = builder.node(kReshape, {x, builder.integers({7, outputs, 2})});
      x = builder.node(kAdd, {builder.input({}, builder.shape(x)), x});
      builder.output(code == kSilu ? builder.node(kMul, {x, builder.node(kLogistic, {x})})
                                   : builder.node_with(code, {x}, {}, GeluAttributes{}));
      EXPECT_EQ(expect_match(builder).size(), 1U) << name_of(code);
    }
  }
}

TEST(DenseLayers, LeaveSlopesThatAReshapeHasMovedToOtherChannels) {
  GraphBuilder builder;
  TensorId x =
      builder.node_with(kFullyConnected, {builder.input({}, {6, 9}), builder.constant({}, {4, 9})},
                        {}, FullyConnectedAttributes{});
  x = builder.node(kReshape, {x, builder.integers({4, 6})});
  builder.output(builder.node(kPrelu, {x, builder.constant({}, {6})}));
  EXPECT_EQ(expect_match(builder).size(), 2U);
}

TEST(Transposes, AreOneCopyWhereTheirReshapesAllow) {
  int joined = 0;
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const Kind kind = kind_spanning(random.pick({kFloat32, kInt8, kInt16, kInt64}), -9, 9);
    std::vector<int32_t> sizes = {2, 3, 4, random.pick({1, 5, 18})};
    TensorId x = builder.input(kind, Shape(sizes));
    for (int left = random.between(2, 3); left > 0; --left) {
      x = builder.node(kTranspose, {x, builder.integers(random_order(random, 4))}, kind);
      sizes.assign(builder.graph().tensors[x].shape.begin(),
                   builder.graph().tensors[x].shape.end());
      const int axis = random.between(0, 2);
      if (random.one_in(3)) std::swap(sizes[axis], sizes[axis + 1]);
      if (left > 1) x = builder.node(kReshape, {x, builder.integers(sizes)}, kind);
    }
    builder.output(x);
    joined += expect_match(builder).size() == 1 ? 1 : 0;
  }
  EXPECT_TRUE(joined > 50 && joined < 100) << joined;
}

enum class Norm : uint8_t { kKeras, kTorch, kRootMeanSquare };

// Gives the normalized tensor, and the factor that scaled each row.
std::pair<TensorId, TensorId> add_norm(GraphBuilder& builder, TensorId x, Norm norm) {
  const auto mean_of = [&](TensorId id) {
    return builder.node_with(kMean, {id, builder.integers({-1})}, {}, ReduceAttributes{true});
  };
  const auto inverse_root = [&](TensorId squares) {
    return builder.node(kRsqrt,
                        {builder.node(kAdd, {mean_of(squares), add_scalar(builder, 1e-3F)})});
  };
  const TensorId gamma = builder.constant({}, {builder.shape(x).last()});
  const TensorId beta = builder.constant({}, {1, builder.shape(x).last()});
  if (norm == Norm::kKeras) {
    const TensorId mean = mean_of(x);
    const TensorId factor = inverse_root(builder.node(kSquaredDifference, {x, mean}));
    const TensorId scale = builder.node(kMul, {factor, gamma});
    const TensorId scaled = builder.node(kMul, {x, scale});
    const TensorId shift = builder.node(kSub, {beta, builder.node(kMul, {mean, scale})});
    return {builder.node(kAdd, {scaled, shift}), factor};
  }
  if (norm == Norm::kTorch) x = builder.node(kSub, {x, mean_of(x)});
  const TensorId factor = inverse_root(builder.node(kMul, {x, x}));
  return {builder.node(kMul, {builder.node(kMul, {x, factor}), gamma}), factor};
}

TEST(Normalizations, AreOneStepHoweverTheyAreWritten) {
  for (const Norm norm : {Norm::kKeras, Norm::kTorch, Norm::kRootMeanSquare}) {
    for (const Shape& shape : {Shape{1, 16}, Shape{2, 150, 33}, Shape{3, 2500}}) {
      GraphBuilder builder(shape.count());
      const TensorId dead = builder.node(kNeg, {builder.input({}, shape)});
      const auto [result, factor] = add_norm(builder, dead, norm);
      builder.output(builder.node_with(kSoftmax, {result}, {}, SoftmaxAttributes{1}));
      EXPECT_EQ(expect_match(builder).size(), 3);
      builder.output(factor);
      builder.output(result);
      EXPECT_GT(expect_match(builder).size(), 3);
    }
  }
}

TEST(Normalizations, TakeGroupsOfChannelsInEitherLayout) {
  for (const int channels : {3, 20}) {
    for (const bool are_channels_last : {true, false}) {
      GraphBuilder builder(channels);
      const Shape shape = are_channels_last ? Shape{2, 35, 4, channels} : Shape{2, 4, channels, 35};
      const auto mean_of = [&](TensorId id) {
        return builder.node_with(kMean, {id, builder.integers({are_channels_last ? 1 : 2, 3})}, {},
                                 ReduceAttributes{true});
      };
      const TensorId x = builder.input({}, shape);
      const TensorId centred = builder.node(kSub, {x, mean_of(x)});
      const TensorId variance = mean_of(builder.node(kMul, {centred, centred}));
      const TensorId factor =
          builder.node(kRsqrt, {builder.node(kAdd, {variance, add_scalar(builder, 1e-3F)})});
      const TensorId gamma =
          builder.constant({}, are_channels_last ? Shape{4, channels} : Shape{4, channels, 1});
      builder.output(builder.node(kMul, {builder.node(kMul, {centred, factor}), gamma}));
      EXPECT_EQ(expect_match(builder).size(), 1);
    }
  }
}

TEST(RotaryEmbedding, IsOneStep) {
  for (const int half : {3, 32}) {
    GraphBuilder builder(half);
    const TensorId x = builder.input({}, {3, 5, 2 * half});
    const auto part = [&](int start) {
      return builder.node(kSlice,
                          {x, builder.integers({0, 0, start}), builder.integers({3, 5, half})});
    };
    const TensorId turned =
        builder.node_with(kConcatenation, {builder.node(kNeg, {part(half)}), part(0)}, {},
                          ConcatenationAttributes{2});
    const auto times_table = [&](TensorId id) {
      return builder.node(kMul, {id, builder.input({}, {5, 2 * half})});
    };
    builder.output(builder.node(kAdd, {times_table(x), times_table(turned)}));
    EXPECT_EQ(expect_match(builder).size(), 1);
  }
}

TEST(GatedUnits, AreOneStep) {
  for (const bool is_gated : {false, true}) {
    GraphBuilder builder;
    const TensorId x = builder.input({.least = -30, .most = 30}, {7, 301});
    const TensorId silu = builder.node(kMul, {x, builder.node(kLogistic, {x})});
    builder.output(is_gated ? builder.node(kMul, {silu, builder.input({}, {7, 301})}) : silu);
    EXPECT_EQ(expect_match(builder).size(), 1);
  }
}

}  // namespace
}  // namespace twite::testing
