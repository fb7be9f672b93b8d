// What the differential test's single nodes and single runs do not reach.
#include <gtest/gtest.h>

#include <limits>

#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/direct_task.h"
#include "ops/math/unary.h"
#include "ops/neural/batch_matmul.h"
#include "ops/neural/pooling.h"
#include "ops/neural/softmax.h"
#include "support/execution.h"
#include "support/random_nodes.h"
#include "support/rounds.h"
#include "support/variants.h"

namespace twite::testing {
namespace {

// A last bit of float state could move a hybrid layer's next product by a whole step.
void share_float_state(SessionState& from, SessionState& to) {
  GraphRunner& source = **from.graph(0);
  for (TensorId id = 0; id < std::ssize(source.graph().tensors); ++id) {
    const Value& state = source.value(id);
    if (!state.decl->is_variable || state.type() != DataType::kFloat32) continue;
    Value& own = (*to.graph(0))->value(id);
    for (int64_t i = 0; i < state.count(); ++i) {
      ASSERT_NEAR(own.elements<float>()[i], state.elements<float>()[i], 2e-5);
    }
    std::copy_n(state.data, state.bytes, own.data);
  }
}

// Runs each instruction set beside `reference`, with fresh inputs after the first run.
void expect_runs_agree(GraphBuilder& builder, int steps, int runs = 1) {
  for (const cpu::Isa isa : cpu::available_isas()) {
    const auto ours = open_session(builder, {{cpu::make_backend_for(isa)}});
    const auto theirs = open_session(builder, {{reference_backend()}});
    ASSERT_EQ(ours.status().message(), "");
    std::vector<Bytes> feeds = builder.feeds;
    for (int i = 0; i < runs; ++i) {
      ASSERT_TRUE(agree(builder, run(**ours, feeds), run(**theirs, feeds), steps)) << "run " << i;
      share_float_state(**theirs, **ours);
      const TensorId input = builder.graph().inputs[0];
      feeds[0] = builder.random_bytes(builder.kind(input), builder.shape(input));
    }
  }
}

TEST(RecurrentSteps, CarryStateFromRunToRun) {
  for (const OpCode code : {kLstm, kSvdf}) {
    for (const DataType type : {DataType::kFloat32, DataType::kInt8}) {
      for (int seed = 0; seed < 10; ++seed) {
        GraphBuilder builder(seed);
        builder.output(add_random_node(builder, code, type));
        // An integer LSTM feeds on its own rounding, so it must be exact.
        expect_runs_agree(builder, code == kLstm ? 0 : 1, code == kLstm ? 3 : 24);
      }
    }
  }
}

TEST(LookupSteps, TakeAProductWithTheirOwnInput) {
  for (int seed = 0; seed < 12; ++seed) {
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const DataType type = random.pick({DataType::kInt8, DataType::kUint8});
    const TensorId input = builder.input(random_kind(random, type), {3, 701});
    const TensorId gate = add_random_unary(builder, random.pick({kLogistic, kRelu6}), input);
    TensorId result = seed % 2 == 0 ? add_random_binary(builder, kMul, input, gate)
                                    : add_random_binary(builder, kMul, gate, input);
    if (seed % 3 == 0) result = add_random_unary(builder, kRelu, result);
    builder.output(result);
    EXPECT_EQ((*open_session(builder, {{cpu_backend()}}))->report().steps.size(), 1);
    expect_variants_agree(builder, "cpu",
                          run(builder, {{cpu_backend()}, 1, /*preserve_all_tensors=*/true}), 0);
  }
}

TEST(Broadcasts, OfLongRowsAreReadInPlace) {
  const std::pair<OpCode, DataType> cases[] = {
      {kAdd, kFloat32},      {kSub, kFloat32},
      {kMul, kFloat32},      {kDiv, kFloat32},
      {kMaximum, kFloat32},  {kMinimum, kFloat32},
      {kPrelu, kFloat32},    {kSquaredDifference, kFloat32},
      {kSub, kInt8},         {kAdd, kUint8},
      {kMul, kInt8},         {kMul, kUint8},
      {kSub, kInt16},        {kSub, kInt32},
      {kLess, kFloat32},     {kGreaterEqual, kInt16},
      {kSelectV2, kFloat32}, {kSelectV2, kInt8}};
  for (int seed = 0; seed < 6 * std::ssize(cases); ++seed) {
    const auto [code, type] = cases[seed % std::size(cases)];
    GraphBuilder builder(seed);
    Random& random = builder.random;
    // The largest is shared among threads, which then start and end within rows.
    const Shape shape =
        random.pick({Shape{2, 3, 97}, Shape{3, 2, 128}, Shape{5, 11, 13}, Shape{3, 67, 401}});
    const bool compares = code == kLess || code == kGreaterEqual;
    const Kind kind = kind_spanning(type, 1, type == kInt32 ? 99 : 3);
    std::vector<TensorId> inputs = {
        builder.input(kind, seed % 2 == 0 ? shape : random_broadcast(random, shape)),
        builder.input(kind, {shape[0], random.pick({1, shape[1]}), 1})};
    if (random.one_in(2) && code != kPrelu) std::swap(inputs[0], inputs[1]);
    if (code == kSelectV2)
      inputs.insert(inputs.begin(), builder.input({kBool}, random_broadcast(random, shape)));
    const bool rescales = type != kInt32 && code != kSelectV2;
    builder.output(builder.node(code, inputs,
                                compares   ? Kind{kBool}
                                : rescales ? kind_spanning(type, -9, 9)
                                           : kind));
    SCOPED_TRACE(seed);
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}),
                          compares || !rescales ? 0 : 1);
  }
}

TEST(ByteSteps, TransposedConvolutionsSpanSeveralBands) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const ConvAttributes window = {random.pick({Padding::kSame, Padding::kValid}),
                                   {random.between(1, 4)},
                                   {random.between(1, 4)}};
    const Shape filter = {random.between(1, 20), random.between(1, 7), random.between(1, 7), 9};
    const Shape output = {2, random.between(40, 60), random.between(30, 50), filter[0]};
    const Shape input = {
        2, place_window(window.height, window.padding, output[1], filter[1]).output_size,
        place_window(window.width, window.padding, output[2], filter[2]).output_size, filter[3]};
    const Kind kind = kind_spanning(DataType::kUint8, -1, 2);
    builder.output(
        builder.node_with(kTransposeConv,
                          {builder.integers({output.begin(), output.end()}),
                           builder.constant(kind_spanning(DataType::kUint8, -0.1F, 0.12F), filter),
                           builder.input(kind, input), kNoTensor},
                          kind, window));
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
  }
}

TEST(ByteSteps, SoftmaxRowsMayBeShorterOrLongerThanAStrip) {
  for (const int length : {1, 3, 31, 1023, 1024, 2500}) {
    GraphBuilder builder(length);
    const Kind kind = kind_spanning(DataType::kInt8, -300, 100);
    const TensorId input = builder.input(kind, {2 + 5000 / length, length});
    // The first step's result is then overwritten in place.
    builder.output(builder.node(
        kNeg,
        {builder.node_with(kSoftmax, {builder.node(kNeg, {input}, kind)},
                           {DataType::kInt8, {{1.0F / 256}, {-128}}}, SoftmaxAttributes{1})},
        {DataType::kInt8, {{1.0F / 256}, {127}}}));
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
  }
}

TEST(ByteSteps, RefuseWhatTheyWouldGetWrong) {
  const Kind bytes = {DataType::kInt8, {{1}, {0}}};
  const auto refusal_of = [&](OpCode code, int inputs, const Kind& result) {
    GraphBuilder builder;
    builder.output(builder.node(code, std::vector(inputs, builder.input(bytes, {9})), result));
    return std::string(open_session(builder, {{cpu_backend()}}).status().message());
  };
  EXPECT_NE(refusal_of(kSquaredDifference, 2, {DataType::kInt8, {{0.2F}, {0}}}).find("too fine"),
            std::string::npos);
}

TEST(QuantizedRoots, FailOnANegativeNumber) {
  for (const OpCode code : {kSqrt, kRsqrt}) {
    for (const DataType type : {kInt8, kUint8, kInt16}) {
      GraphBuilder builder;
      const Kind kind = kind_spanning(type, -1, 2);
      builder.output(builder.node(code, {builder.input(kind, {5000})}, kind));
      const Status status = run(builder, {{cpu_backend()}, 3}).status();
      EXPECT_FALSE(status.ok());
      EXPECT_EQ(status.message(), run(builder, {{reference_backend()}}).status().message());
    }
  }
}

TEST(IntegerSteps, FailAsTheReferenceDoes) {
  for (const OpCode code : {kDiv, kFloorDiv, kFloorMod, kPow}) {
    for (const int place : {0, 130}) {
      GraphBuilder builder;
      std::vector<int32_t> right(131, 2);
      right[place] = code == kPow ? -1 : 0;
      builder.output(builder.node(
          code, {builder.input({kInt32}, {131}), builder.input({kInt32}, {131}, bytes_of(right))},
          {kInt32}));
      const Status status = run(builder, {{cpu_backend()}}).status();
      EXPECT_FALSE(status.ok());
      EXPECT_EQ(status.message(), run(builder, {{reference_backend()}}).status().message());
    }
  }
}

TEST(Moves, WeaveAndReverseUnitsOfEverySize) {
  for (const DataType type : {kInt8, kInt16, kFloat32, kInt64}) {
    const Kind kind = kind_spanning(type, -99, 99);
    for (const int few : {2, 3, 4, 5, 17, 70}) {
      for (const Shape& shape : {Shape{2, few, 149}, Shape{2, 149, few}}) {
        GraphBuilder builder(few);
        const TensorId input = builder.input(kind, shape);
        builder.output(builder.node(kTranspose, {input, builder.integers({0, 2, 1})}, kind));
        builder.output(builder.node(kReverseV2, {input, builder.integers({2})}, kind));
        expect_match(builder);
      }
    }
  }
}

TEST(Moves, TransposeRowsThatShareCacheSetsAndPixelsOfFewChannels) {
  for (const DataType type : {kInt8, kInt16, kFloat32}) {
    const Kind kind = kind_spanning(type, -99, 99);
    for (const Shape& shape : {Shape{70, 512, 1}, {131, 128, 4}, {100, 333, 3}, {17, 16, 2}}) {
      GraphBuilder builder(shape.count());
      const TensorId input = builder.input(kind, shape);
      builder.output(builder.node(kTranspose, {input, builder.integers({2, 1, 0})}, kind));
      expect_match(builder);
    }
  }
}

TEST(BatchMatMul, OfIntegersTakesLoneRowsAndTinyMatricesUnpacked) {
  for (const DataType type : {kInt8, kUint8, kInt16}) {
    for (const auto& [rows, depth, columns] : {std::tuple(1, 215, 9), {1, 64, 70}, {3, 5, 4}}) {
      for (const int turns : {0, 1, 2, 3}) {
        const BatchMatMulAttributes attributes = {turns % 2 == 1, turns >= 2};
        GraphBuilder builder(depth + turns);
        const auto matrices = [&](int batches, int down, int across, bool is_turned) {
          return builder.input(
              kind_spanning(type, -0.4F, 0.5F),
              is_turned ? Shape{batches, across, down} : Shape{batches, down, across});
        };
        const TensorId left = matrices(3, rows, depth, attributes.transpose_left);
        const TensorId right =
            matrices(1 + turns % 2 * 2, depth, columns, attributes.transpose_right);
        builder.output(
            builder.node_with(kBatchMatmul, {left, right}, kind_spanning(type, -1, 1), attributes));
        expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
      }
    }
  }
}

TEST(DepthMultiplier, LeavesItsInputAsItIsForAResidual) {
  GraphBuilder builder;
  const TensorId image = builder.input({}, {1, 5, 6, 8});
  const TensorId margins = builder.integers({0, 0, 0, 0, 0, 0, 0, 8}, {4, 2});
  const TensorId padded = builder.node(kPad, {image, margins});
  const TensorId sums =
      builder.node_with(kDepthwiseConv2D, {image, builder.constant({}, {1, 3, 3, 16})}, {},
                        ConvAttributes{Padding::kSame, {1}, {1}});
  builder.output(builder.node(kAdd, {sums, padded}));
  expect_match(builder);
}

TEST(ByteFunctions, ThatAreRampsGiveTheBytesOfTheirTables) {
  int ramps = 0;
  for (int seed = 0; seed < rounds(120) && !HasFailure(); ++seed) {
    GraphBuilder builder(seed);
    Random& random = builder.random;
    const OpCode code = random.pick({kQuantize, kQuantize, kLeakyRelu, kRelu});
    const DataType type = random.pick({kInt8, kUint8});
    const TensorId input = builder.input(random_kind(random, type, 8), {(1 << 15) + 7});
    const Kind result = random_kind(random, code == kQuantize ? random.pick({kInt8, kUint8}) : type,
                                    random.pick({0.01F, 1.0F, 6.0F, 9.0F, 100.0F}));
    builder.output(code == kLeakyRelu ? builder.node_with(code, {input}, result,
                                                          LeakyReluAttributes{random.real(-1, 1)})
                                      : builder.node(code, {input}, result));
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 0);
    const auto session = open_session(builder, {{cpu_backend()}});
    const std::string kernel = (*session)->report().steps[0].kernel;
    ramps += kernel.find("ramp") != std::string::npos || kernel.find("(avx") == std::string::npos ||
                     kernel.ends_with("(avx512)")
                 ? 1
                 : 0;
  }
  EXPECT_GE(ramps, rounds(80));
}

TEST(Reductions, TakeShortRowsAndAxesThatAreApart) {
  for (const DataType type : {kFloat32, kInt8, kUint8, kInt16, kInt32}) {
    const Kind kind = kind_spanning(type, -9, 9);
    for (const Shape& shape : {Shape{3, 5, 2}, Shape{11, 5, 2}, Shape{3, 4, 70}}) {
      GraphBuilder builder(shape.count());
      const TensorId input = builder.input(kind, shape);
      for (const OpCode code : {kReduceMin, kReduceMax, kMean})
        builder.output(builder.node(code, {input, builder.integers({0, 2})}, kind));
      builder.output(builder.node(kArgMax, {input, builder.integers({2})}, {kInt32}));
      expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
    }
  }
}

TEST(Reductions, TakeRowsOfManyColumns) {
  for (const DataType type : {kFloat32, kInt32, kInt16, kInt8, kUint8}) {
    GraphBuilder builder;
    const Kind kind = kind_spanning(type, -9, 9);
    // Axes that are apart are folded, whatever the type.
    for (const Shape& shape : {Shape{37, 1, 1, 150}, Shape{2, 2, 5, 300}}) {
      const TensorId input = builder.input(kind, shape);
      for (const OpCode code : {kReduceMin, kReduceMax, kMean})
        builder.output(builder.node(code, {input, builder.integers({0, 2})}, kind));
    }
    expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
  }
}

TEST(Reductions, TakeRowsOfAnyLength) {
  for (const DataType type : {kFloat32, kInt8, kUint8}) {
    for (const int length : {7, 16, 67, 213}) {
      GraphBuilder builder(length);
      const Kind kind = kind_spanning(type, -3, 9);
      const TensorId input = builder.input(kind, {19, length});
      for (const OpCode code : {kReduceMax, kMean})
        builder.output(builder.node(code, {input, builder.integers({1})}, kind));
      expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
    }
  }
}

TEST(ScratchLayout, NeverAsksForLessThanItsParts) {
  cpu::ScratchLayout layout;
  layout.add<float>(1 << 28);
  EXPECT_GE(layout.bytes(), size_t{1} << 30);
  for (int i = 0; i < 100; ++i) layout.add<double>(INT64_MAX);
  EXPECT_EQ(layout.bytes(), std::min<uint64_t>(uint64_t{1} << 50, PTRDIFF_MAX));
}

TEST(ReduceSteps, ReadNoFurtherThanALongTensorOfFewColumns) {
  for (const DataType type : {DataType::kFloat32, DataType::kInt8}) {
    for (int rows = 62; rows < 84; ++rows) {
      GraphBuilder builder(rows);
      const Kind kind = kind_spanning(type, -1, 2);
      const TensorId input = builder.input(kind, {rows, 2 + rows % 2});
      builder.output(builder.node(kMean, {input, builder.integers({0})}, kind));
      expect_variants_agree(builder, "cpu", run(builder, {{reference_backend()}}), 1);
    }
  }
}

TEST(WideSteps, ConvertToAndFromEveryType) {
  const std::pair<DataType, DataType> conversions[] = {
      {kFloat32, kInt16}, {kInt8, kInt16}, {kInt16, kInt16}, {kInt16, kInt32}};
  for (const auto& [from, to] : conversions) {
    GraphBuilder builder;
    const Kind output = to == kInt32 ? Kind{to, {{1e-8F}, {-5}}} : Kind{to, {{5e-5F}, {100}}};
    builder.output(
        builder.node(kQuantize, {builder.input(kind_spanning(from, -1, 2), {1001})}, output));
    expect_runs_agree(builder, 1);
  }
}

TEST(WideSteps, TakeTheClampAfterThem) {
  for (const OpCode code : {kConv2D, kDepthwiseConv2D, kFullyConnected, kAveragePool2D, kAdd}) {
    GraphBuilder builder(static_cast<int>(code));
    const TensorId sums = add_random_node(builder, code, DataType::kInt16);
    builder.output(builder.node(kReluN1To1, {sums}, builder.kind(sums)));
    expect_runs_agree(builder, 1);
    EXPECT_EQ(
        (*open_session(builder, {{cpu_backend()}}))->compiled().graphs[0].segments[0]->steps.size(),
        1);
  }
}

TEST(WideSteps, GiveASoftmaxOfBytesSixteenBits) {
  for (const int length : {2, 12, 1000}) {
    GraphBuilder builder(length);
    const TensorId input = builder.input(kind_spanning(DataType::kInt8, -12, 12), {50, length});
    for (const float scale : {0x1p-16F, 1.0F / 65535, 1.0F / 65500}) {
      builder.output(builder.node_with(
          kSoftmax, {input}, {DataType::kInt16, {{scale}, {INT16_MIN}}}, SoftmaxAttributes{1}));
    }
    expect_runs_agree(builder, 1);
  }
}

TEST(WideSteps, GiveTheSoftmaxOfReferenceAtAnyScaleAndLength) {
  for (const Shape& shape : {Shape{40, 1}, Shape{40, 37}, Shape{140'000}}) {
    for (const float size : {1e-4F, 0.7F, 30.0F, 1e7F}) {
      GraphBuilder builder;
      const TensorId input = builder.input(kind_spanning(DataType::kInt16, -size, size), shape);
      builder.output(builder.node_with(kSoftmax, {input}, {DataType::kInt16, {{0x1p-15F}, {0}}},
                                       SoftmaxAttributes{1}));
      expect_runs_agree(builder, 0);
    }
  }
}

TEST(ByteSteps, MaxPoolTakesTheClampAfterIt) {
  for (const DataType type : {DataType::kInt8, DataType::kUint8}) {
    for (const int channels : {7, 19, 70}) {
      GraphBuilder builder;
      const Kind kind = kind_spanning(type, -9, 2);
      const TensorId maxima =
          builder.node_with(kMaxPool2D, {builder.input(kind, {1, 5, 5, channels})}, kind,
                            PoolAttributes{Padding::kSame, {2}, {2}, 2, 2});
      builder.output(builder.node(kReluN1To1, {maxima}, kind));
      expect_runs_agree(builder, 0);
    }
  }
}

TEST(ByteSteps, SoftmaxTakesAnyScaleAndLength) {
  for (const Shape& shape : {Shape{40, 1}, Shape{40, 37}, Shape{40'000}}) {
    for (const float size : {1e-3F, 30.0F, 1e30F}) {
      GraphBuilder builder;
      const TensorId input = builder.input(kind_spanning(DataType::kInt8, -size, size), shape);
      builder.output(builder.node_with(kSoftmax, {input}, {DataType::kInt8, {{0x1p-8F}, {-128}}},
                                       SoftmaxAttributes{1}));
      expect_runs_agree(builder, 1);
    }
  }
}

TEST(SearchSteps, OrderSpecialValuesAsReferenceDoes) {
  using Limits = std::numeric_limits<float>;
  for (const OpCode code : {kArgMax, kArgMin, kTopKV2}) {
    for (const Shape& shape : {Shape{200, 3}, Shape{3, 200}}) {
      GraphBuilder builder;
      std::vector<float> values(shape.count());
      for (float& value : values) {
        value = builder.random.pick({0.0F, -0.0F, Limits::quiet_NaN(), -Limits::quiet_NaN(),
                                     Limits::infinity(), -Limits::infinity()});
      }
      const TensorId input = builder.input({}, shape, bytes_of(values));
      const Kind places = {DataType::kInt32};
      for (const int parameter : {0, 1}) {
        builder.output(code == kTopKV2
                           ? builder.node_with_outputs(
                                 code, {input, builder.integers({parameter + 2})}, {{}, places})
                           : builder.node(code, {input, builder.integers({parameter})}, places));
      }
      expect_runs_agree(builder, 0);
    }
  }
}

TEST(MovingSteps, UpdateADeadOperandInPlace) {
  GraphBuilder builder;
  const TensorId operand = builder.node(kNeg, {builder.input({}, {64, 64})});
  const TensorId start = builder.input({DataType::kInt32, {}, 0, 60}, {2});
  const TensorId updated =
      builder.node(kDynamicUpdateSlice, {operand, builder.input({}, {2, 3}), start});
  builder.output(builder.node(kAbs, {updated}));
  expect_runs_agree(builder, 0);
  const auto session = open_session(builder, {{cpu_backend()}});
  GraphRunner& runner = **(*session)->graph(0);
  ASSERT_TRUE(runner.run().ok());
  EXPECT_EQ(runner.value(updated).data, runner.value(operand).data);
}

std::string failure_on_cpu(const GraphBuilder& builder) {
  return std::string(run(builder, {{cpu_backend()}}).status().message());
}

TEST(MovingSteps, NameAnIndexThatIsOutOfRange) {
  for (const int32_t index : {-1, 7, INT32_MIN}) {
    GraphBuilder builder;
    const TensorId indices =
        builder.input({DataType::kInt32}, {3}, bytes_of<int32_t>({6, index, 0}));
    builder.output(builder.node(kGather, {builder.input({}, {7, 4}), indices}));
    EXPECT_TRUE(failure_on_cpu(builder).ends_with(
        concat({"index ", index, " is out of range for size 7"})));
  }
}

TEST(MovingSteps, SliceAFixedSizeFromAnywhereInOnePlan) {
  GraphBuilder builder;
  const TensorId begin = builder.integers({0, 0});
  const TensorId whole = builder.input({}, {3, 2}, bytes_of<float>({1, 2, 3, 4, 5, 6}));
  builder.output(
      builder.node(kNeg, {builder.node(kSlice, {whole, begin, builder.integers({1, 2})})}));
  builder.graph().tensors[begin].constant.reset();
  builder.graph().inputs.push_back(begin);
  for (const auto& backend : {cpu_backend(), reference_backend()}) {
    const auto session = open_session(builder, {{backend}});
    EXPECT_EQ((*session)->compiled().graphs[0].segments.size(), 1);
    const auto from_row = [&](int32_t row) {
      return run(**session, {builder.feeds[0], bytes_of<int32_t>({row, 0})});
    };
    EXPECT_EQ((*from_row(0))[0], bytes_of<float>({-1, -2}));
    EXPECT_EQ((*from_row(2))[0], bytes_of<float>({-5, -6}));
    EXPECT_TRUE(
        from_row(3).status().message().ends_with("does not fit in axis 0 of the shape [3, 2]"));
  }
}

TEST(MovingSteps, NameAPlaceThatIsOutsideItsWindow) {
  for (const float place : {-1.0F, 4.0F, std::numeric_limits<float>::quiet_NaN()}) {
    GraphBuilder builder;
    const TensorId places = builder.input({}, {1, 1, 1, 3}, bytes_of<float>({0, 3.1F, place}));
    builder.output(builder.node_with(kMaxUnpooling2D, {builder.input({}, {1, 1, 1, 3}), places}, {},
                                     PoolAttributes{Padding::kSame, {2}, {2}, 2, 2}));
    EXPECT_TRUE(failure_on_cpu(builder).ends_with("is outside a window of 4"));
  }
}

}  // namespace
}  // namespace twite::testing
