// Counts what a run asks of the system: operator new, and calloc and mmap, which are behind every
// Buffer.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "engine/backends.h"
#include "ops/control/calls.h"
#include "ops/layout/concatenation.h"
#include "ops/operator.h"
#include "support/execution.h"
#include "support/random_nodes.h"

namespace {
std::atomic<int> allocations = 0;
std::atomic<size_t> allocated_bytes = 0;
}  // namespace

// The linker sends these calls here, and gives the real functions under the other names.
extern "C" {
void* __real_calloc(size_t count, size_t size);
void* __real_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset);
void* __real__Znwm(size_t size);

void* __wrap_calloc(size_t count, size_t size) {
  ++allocations;
  allocated_bytes += count * size;
  return __real_calloc(count, size);
}

void* __wrap_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) {
  ++allocations;
  allocated_bytes += size;
  return __real_mmap(address, size, protection, flags, file, offset);
}

void* __wrap__Znwm(size_t size) {
  ++allocations;
  allocated_bytes += size;
  return __real__Znwm(size);
}
}

namespace twite::testing {
namespace {

int count_allocations(GraphRunner& runner) {
  const int before = allocations;
  EXPECT_TRUE(runner.run().ok());
  return allocations - before;
}

void expect_steady_state(const GraphBuilder& builder) {
  for (const auto& backend : {cpu_backend(), reference_backend()}) {
    const auto session = open_session(builder, {{backend}, 2});
    ASSERT_TRUE(session.ok()) << session.status().message();
    GraphRunner& runner = **(*session)->graph(0);
    for (size_t i = 0; i < builder.feeds.size(); ++i) {
      std::copy(builder.feeds[i].begin(), builder.feeds[i].end(), runner.input(i).data);
    }
    EXPECT_GT(count_allocations(runner), 0) << "the first run plans";
    EXPECT_EQ(count_allocations(runner), 0) << backend->name() << builder.describe();
  }
}

TEST(Allocation, SteadyStateRunMakesNone) {
  for (const BackendEntry& entry : built_backends()) {
    if (entry.name != "cpu") continue;
    for (const Coverage& line : entry.coverage()) {
      for (const DataType type : {DataType::kFloat32, DataType::kInt8, DataType::kInt16}) {
        for (int seed = 0; seed < 3 && line.types.contains(type); ++seed) {
          GraphBuilder builder(seed);
          builder.output(add_random_node(builder, line.code, type));
          expect_steady_state(builder);
        }
      }
    }
  }
  GraphBuilder builder;
  const TensorId image = builder.input({}, {1, 24, 24, 16});
  builder.output(add_convolution(builder, image, {16, 3, 3, 16}, {Padding::kSame, {1}, {1}}));
  expect_steady_state(builder);
}

TEST(Allocation, ASecondCompileOfAModelPacksNothing) {
  constexpr size_t kWeightBytes = sizeof(float) * 512 * 512;
  GraphBuilder builder;
  builder.output(builder.node_with(
      OpCode::kConv2D,
      {builder.input({}, {1, 16, 16, 512}), builder.constant({}, {512, 1, 1, 512})}, {},
      ConvAttributes{Padding::kSame, {1}, {1}}));
  const CompileSettings settings = *make_settings({});
  std::vector<std::shared_ptr<const CompiledProgram>> compiles;
  const auto bytes_to_compile = [&] {
    const size_t before = allocated_bytes;
    compiles.push_back(*compile_program(builder.program, settings));
    return allocated_bytes - before;
  };
  EXPECT_GT(bytes_to_compile(), kWeightBytes);
  EXPECT_LT(bytes_to_compile(), kWeightBytes / 10);
  compiles.clear();
  EXPECT_GT(bytes_to_compile(), kWeightBytes) << "the model alone keeps none";
}

// Makes a loop of a condition and a body that take the same inputs.
Program make_loop(const Graph& condition, const Graph& body) {
  Graph main;
  for (const TensorId id : body.inputs) {
    main.inputs.push_back(main.add_tensor(body.tensors[id]));
    main.outputs.push_back(main.add_tensor(body.tensors[id]));
  }
  main.nodes.push_back({.code = OpCode::kWhile,
                        .op = find_operator(OpCode::kWhile),
                        .inputs = main.inputs,
                        .outputs = main.outputs,
                        .attributes = std::make_shared<CallAttributes>(CallAttributes{{1, 2}})});
  return {.graphs = {main, condition, body}};
}

// While i < end: list[i] = 2 * list[i - 1], in the operators that a Keras RNN is converted to.
Program make_recurrence(int32_t length, int32_t width) {
  const Kind integer = {DataType::kInt32};
  GraphBuilder parts[2];
  for (GraphBuilder& part : parts) {
    part.input(integer, {});
    part.input(integer, {});
    part.input({}, {length, width});
  }
  const TensorId index = 0;
  const TensorId end = 1;
  const TensorId list = 2;
  GraphBuilder& condition = parts[0];
  condition.output(condition.node(kLess, {index, end}, {DataType::kBool}));

  GraphBuilder& body = parts[1];
  const auto vector = [&](TensorId first, int32_t second) {
    const TensorId front = body.node(kReshape, {first, body.integers({1})}, integer);
    return body.node_with(kConcatenation, {front, body.integers({second})}, integer,
                          ConcatenationAttributes());
  };
  // Shapes are inferred from a stand-in, since the true input has no value yet.
  const auto slice = [&](std::array<TensorId, 2> begin_and_size) {
    const TensorId part = body.node(kSlice, {list, body.integers({0, 0}), body.integers({1, -1})});
    body.graph().nodes.back().inputs = {list, begin_and_size[0], begin_and_size[1]};
    return part;
  };
  const TensorId one = body.integers({1}, {});
  const TensorId next = body.node(kAdd, {index, one}, integer);
  const TensorId last =
      slice({vector(body.node(kSub, {index, one}, integer), 0), body.integers({1, width})});
  const TensorId item = body.node(kAdd, {last, last});
  const TensorId head = slice({body.integers({0, 0}), vector(index, -1)});
  const TensorId tail = slice({vector(next, 0), body.integers({-1, -1})});
  body.graph().outputs = {
      next, end, body.node_with(kConcatenation, {head, item, tail}, {}, ConcatenationAttributes())};
  return make_loop(condition.graph(), body.graph());
}

TEST(Allocation, ALoopThatFillsAListMakesNoneOnceItHasRun) {
  constexpr int32_t kWidth = 50;
  const auto compiled = compile_program(make_recurrence(12, kWidth), *make_settings({}));
  ASSERT_EQ(compiled.status().message(), "");
  SessionState session(*compiled, 1);
  GraphRunner& runner = **session.graph(0);
  runner.input(0).mutable_elements<int32_t>()[0] = 1;
  runner.input(2).mutable_elements<float>()[0] = 1;
  const auto count_in_turns = [&](int turns) {
    runner.input(1).mutable_elements<int32_t>()[0] = 1 + turns;
    const int count = count_allocations(runner);
    EXPECT_EQ(runner.output(2).elements<float>()[turns * kWidth], static_cast<float>(1 << turns));
    return count;
  };
  EXPECT_GT(count_in_turns(2), 0) << "the first run plans";
  for (const int turns : {2, 9, 0, 1}) EXPECT_EQ(count_in_turns(turns), 0) << turns;
}

TEST(Allocation, ASecondSessionAddsOnlyItsArenaAndBorders) {
  GraphBuilder builder;
  const TensorId image = builder.input({}, {1, 8, 8, 256});
  builder.output(add_convolution(builder, image, {1024, 2, 2, 256}, {Padding::kSame, {1}, {1}}));
  const auto compiled = compile_program(builder.program, *make_settings({}));
  SessionState first(*compiled, 1);
  ASSERT_TRUE((*first.graph(0))->run().ok());

  const size_t before = allocated_bytes;
  SessionState second(*compiled, 1);
  GraphRunner& runner = **second.graph(0);
  ASSERT_TRUE(runner.run().ok());
  const size_t added = allocated_bytes - before;
  const size_t tensors = runner.arena_bytes() + runner.input(0).bytes + runner.output(0).bytes;
  constexpr size_t kBookkeeping = 16 << 10;
  EXPECT_LE(added, tensors + kBookkeeping);
  EXPECT_LE(second.report().memory_bytes - (*compiled)->charged_bytes, tensors + kBookkeeping);
  EXPECT_GT(second.report().weight_bytes, 2 * (tensors + kBookkeeping)) << "a copy would show";
  EXPECT_EQ(runner.plans()[0].placed, (*first.graph(0))->plans()[0].placed);
}

TEST(Allocation, ResizingKeepsThePackedWeights) {
  GraphBuilder builder;
  const TensorId image = builder.input({}, {1, 5, 5, 8});
  builder.output(add_convolution(builder, image, {8, 3, 3, 8}, {Padding::kSame, {1}, {1}}));
  const auto session = open_session(builder, {{cpu_backend()}});
  GraphRunner& runner = **(*session)->graph(0);
  ASSERT_TRUE(runner.resize_input(image, {2, 30, 17, 8}).ok());
  ASSERT_TRUE(runner.run().ok());
  EXPECT_EQ(runner.plans()[0].placed, (*session)->compiled().graphs[0].segments[0]);
}

}  // namespace
}  // namespace twite::testing
