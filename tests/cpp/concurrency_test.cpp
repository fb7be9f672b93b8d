// Worth most under ThreadSanitizer, which ./dev check-all runs them with.
#include <gtest/gtest.h>

#include <thread>

#include "engine/backends.h"
#include "ops/neural/fully_connected.h"
#include "support/execution.h"
#include "support/random_nodes.h"

namespace twite::testing {
namespace {

TEST(Concurrency, SessionsOfOneModelRunResizeAndEndOnManyThreads) {
  for (const DataType type : {DataType::kFloat32, DataType::kInt8}) {
    GraphBuilder builder;
    // Large enough for workers to take part, in packing and in a run.
    const TensorId image = builder.input(random_kind(builder.random, type), {1, 24, 24, 16});
    builder.output(add_convolution(builder, image, {96, 3, 3, 16}, {Padding::kSame, {1}, {1}}));
    for (const OpCode code : {kDepthwiseConv2D, kFullyConnected, kMean, kSoftmax, kTanh, kPad}) {
      builder.output(add_random_node(builder, code, type));
    }
    CompileSettings settings = *make_settings({.threads = 2});
    settings.memory_limit = 64 << 20;
    std::shared_ptr<const CompiledProgram> compiled = *compile_program(builder.program, settings);
    const Result<std::vector<Bytes>> wanted = run(builder, {settings.backends});

    std::vector<std::thread> threads;
    threads.reserve(4);
    for (int number = 0; number < 4; ++number) {
      threads.emplace_back([&, number, compiled] {
        for (int round = 0; round < 3; ++round) {
          SessionState session(round == 1 ? *compile_program(builder.program, settings) : compiled,
                               1 + number % 3);
          GraphRunner& runner = **session.graph(0);
          ASSERT_TRUE(runner.resize_input(image, {1, 9 + number, 11, 16}).ok());
          ASSERT_TRUE(runner.run().ok());
          ASSERT_TRUE(runner.resize_input(image, builder.shape(image)).ok());
          EXPECT_TRUE(agree(builder, run(session, builder.feeds), wanted, 0));
          EXPECT_FALSE(session.report().steps.empty());
        }
      });
    }
    // The last thread to end frees the weights.
    compiled = nullptr;
    for (std::thread& thread : threads) thread.join();
  }
}

TEST(Concurrency, SessionsThatMeetABatchAtOncePackOneCopy) {
  constexpr int kWidth = 256;
  GraphBuilder builder;
  const TensorId weights = builder.constant({.least = -0.1F, .most = 0.1F}, {kWidth, kWidth});
  const TensorId sums = builder.node_with(
      kFullyConnected, {builder.input({}, {20, kWidth}), weights}, {}, FullyConnectedAttributes{});
  builder.output(sums);
  builder.graph().tensors[sums].shape.set(0, 1);
  const CompileSettings settings = *make_settings({});
  const Result<std::vector<Bytes>> wanted = run(builder, {settings.backends});
  const auto compiled = *compile_program(builder.program, settings);
  EXPECT_EQ(compiled->weights->bytes(), 0);

  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      SessionState session(compiled, 1);
      EXPECT_TRUE(agree(builder, run(session, builder.feeds), wanted, 0));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(compiled->weights->bytes(), sizeof(float) * kWidth * kWidth);
}

TEST(Concurrency, ACancelBeforeARunStopsThatRunAndNoOther) {
  GraphBuilder builder;
  builder.output(builder.input({}, {2}));
  const auto session = open_session(builder, {{reference_backend()}});
  GraphRunner& runner = **(*session)->graph(0);
  std::thread([&] { (*session)->is_cancelled = true; }).join();
  EXPECT_TRUE(runner.prepare().ok());
  EXPECT_EQ(runner.run().code(), ErrorCode::kCancelled);
  EXPECT_TRUE(runner.run().ok());
}

}  // namespace
}  // namespace twite::testing
