// The passes that undo what PyTorch's converter leaves between layers.
#include <gtest/gtest.h>

#include <algorithm>

#include "ops/neural/convolution.h"
#include "support/random_nodes.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

// The oracle keeps each tensor, and so each node in its place.
std::vector<StepReport> expect_as_written(const GraphBuilder& builder) {
  EXPECT_TRUE(agree(builder, run(builder, {{cpu_backend()}}),
                    run(builder, {{reference_backend()}, 1, /*preserve_all_tensors=*/true}), 0))
      << builder.describe();
  return expect_match(builder);
}

int64_t count_transposes(const std::vector<StepReport>& steps) {
  return std::count_if(steps.begin(), steps.end(),
                       [](const StepReport& step) { return step.kernel == "transpose"; });
}

TensorId add_reshape(GraphBuilder& builder, TensorId input, const std::vector<int32_t>& sizes) {
  return builder.node(kReshape, {input, builder.integers(sizes)});
}

// A sound of 2 by `length` by `channels`, with its channels put first.
TensorId add_sound(GraphBuilder& builder, int length, int channels, bool is_flat = false) {
  const TensorId input = builder.input({}, {2 * length * channels});
  if (is_flat) {
    return builder.node(kTranspose, {add_reshape(builder, input, {2, length, channels}),
                                     builder.integers({0, 2, 1})});
  }
  const TensorId turned = builder.node(
      kTranspose,
      {add_reshape(builder, input, {2, 1, length, channels}), builder.integers({0, 3, 1, 2})});
  return add_reshape(builder, turned, {2, channels, length});
}

TensorId put_channels_last(GraphBuilder& builder, TensorId sound) {
  const Shape shape = builder.shape(sound);
  return builder.node(kTranspose, {add_reshape(builder, sound, {2, shape[1], 1, shape[2]}),
                                   builder.integers({0, 2, 3, 1})});
}

TEST(CancelTransposes, AroundResidualsAndConstantsForEachChannel) {
  GraphBuilder builder;
  const TensorId x = add_sound(builder, 30, 12);
  const TensorId wave =
      builder.node(kSin, {builder.node(kMul, {builder.constant({}, {1, 12, 1}), x})});
  const TensorId sum = builder.node(kAdd, {wave, add_sound(builder, 30, 12, /*is_flat=*/true)});
  builder.output(put_channels_last(builder, builder.node(kSub, {sum, builder.constant({}, {})})));
  builder.output(put_channels_last(builder, x));
  EXPECT_EQ(count_transposes(expect_as_written(builder)), 0);
}

// Sizes are often alike, so that only the axes tell a region that may not cancel.
TEST(CancelTransposes, NeverChangesAResult) {
  int cancelled = 0;
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const int length = random.pick({2, 4, 6});
    const int channels = random.pick({2, 4, 6});
    TensorId x = add_sound(builder, length, channels);
    for (int left = random.between(1, 4); left > 0; --left) {
      const Shape shape = builder.shape(x);
      switch (random.between(0, 6)) {
        case 0:
          x = builder.node(kMul, {x, builder.constant({}, random_broadcast(random, shape))});
          break;
        case 1:
          x = builder.node(kAdd, {x, builder.input({}, random_broadcast(random, shape))});
          break;
        case 2: {
          const TensorId other = random.one_in(3) ? add_sound(builder, channels, length)
                                                  : add_sound(builder, length, channels, true);
          x = builder.node(kSub, {add_reshape(builder, other, {2, shape[1], shape[2]}), x});
          break;
        }
        case 3:
          x = add_reshape(builder, x, {2, shape[2], shape[1]});
          break;
        case 4:
          x = builder.node(kTranspose, {x, builder.integers({0, 2, 1})});
          break;
        default:
          x = builder.node(kTanh, {x});
          if (random.one_in(6)) builder.output(x);
      }
    }
    builder.output(random.one_in(6) ? builder.node(kTranspose, {x, builder.integers({2, 1, 0})})
                                    : put_channels_last(builder, x));
    cancelled += count_transposes(expect_as_written(builder)) == 0 ? 1 : 0;
  }
  EXPECT_GE(cancelled, 50);
}

// The file's shapes for inner tensors are only hints, and its inputs may be resized.
TEST(CancelTransposes, NeedsShapesThatCannotChange) {
  GraphBuilder builder;
  const TensorId input = builder.input({}, {2, 4, 6});
  const TensorId turned = builder.node(kTranspose, {input, builder.integers({0, 2, 1})});
  builder.output(
      put_channels_last(builder, builder.node(kTanh, {add_reshape(builder, turned, {2, 6, 4})})));
  EXPECT_EQ(count_transposes(expect_as_written(builder)), 2);
}

TEST(FusePrelu, MakesAnEpilogueOfItsFiveNodes) {
  for (const float factor : {-1.0F, -2.0F}) {
    for (const Shape& slopes : {Shape{}, Shape{20}}) {
      GraphBuilder builder;
      const TensorId x = add_convolution(builder, builder.input({}, {1, 5, 5, 3}), {20, 3, 3, 3},
                                         {Padding::kSame, {1}, {1}});
      const TensorId positive = builder.node(kRelu, {x});
      const TensorId negative = builder.node(
          kRelu, {builder.node(kMul, {x, builder.constant({}, {}, bytes_of<float>({factor}))})});
      builder.output(builder.node(
          kSub, {positive, builder.node(kMul, {negative, builder.constant({}, slopes)})}));
      EXPECT_EQ(expect_as_written(builder).size() == 1, factor == -1);
    }
  }
}

}  // namespace
}  // namespace twite::testing
