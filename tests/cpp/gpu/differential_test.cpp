// Holds the GPU back ends against `reference`, on seeded random graphs. Each line of their table is
// tested because it is there. Compiling shaders is the cost, so a real OpenCL driver, being slower,
// takes a sample of the lines unless TWITE_TEST_ROUNDS asks for more cases.
#include <algorithm>
#include <set>

#include "gpu/on_each_backend.h"
#include "gpu/random_cases.h"
#include "ops/operator.h"
#include "support/awkward_values.h"
#include "support/rounds.h"

namespace twite::testing {
namespace {

bool has_weights(OpCode code) {
  return code == kConv2D || code == kDepthwiseConv2D || code == kFullyConnected ||
         code == kTransposeConv || code == kBatchMatmul;
}

// The reference quantizes a hybrid layer's input, which the GPU leaves in float.
GraphBuilder with_float_weights(GraphBuilder builder) {
  std::vector<Node>& nodes = builder.graph().nodes;
  const Node layer = nodes.back();
  const bool is_hybrid = has_weights(layer.code) &&
                         builder.kind(layer.outputs[0]).type == DataType::kFloat32 &&
                         builder.kind(layer.inputs[1]).type == DataType::kInt8;
  if (!is_hybrid) return builder;
  nodes.pop_back();
  const TensorId weights = builder.node(OpCode::kDequantize, {layer.inputs[1]});
  nodes.emplace_back(layer).inputs[1] = weights;
  return builder;
}

// About how many elements and products the graph has.
int64_t work_of(const Graph& graph) {
  int64_t work = 0;
  for (const TensorDecl& tensor : graph.tensors) work += tensor.shape.count();
  const Node& last = graph.nodes.back();
  if (last.op->growth == Growth::kLinear || !last.has_input(1)) return work;
  const Shape& output = graph.output_of(last).shape;
  return work +
         output.count() * graph.input_of(last, 1).shape.count() / std::max(output.last(), 1) / 16;
}

class GpuDifferential : public OnEachBackend {
 protected:
  bool compiles_quickly() const { return is_gles() || is_simulator(); }

  void check_line(OpCode code, DataType type, int cases) const {
    SCOPED_TRACE(concat({name_of(code), " on ", type}));
    std::string refusal;
    for (int seed = 0; cases > 0; ++seed) {
      ASSERT_LT(seed, rounds(400)) << "too few cases are small and accepted: " << refusal;
      SCOPED_TRACE(concat({"seed ", seed}));
      GraphBuilder builder(seed * 1000 + static_cast<int>(code) + 77777 * static_cast<int>(type));
      const TensorId result = add_random_gpu_node(builder, code, type);
      ASSERT_NE(result, kNoTensor) << "teach add_random_gpu_node() this operator";
      builder.output(result);
      if (work_of(builder.graph()) > (is_simulator() ? 3000 : 300'000)) continue;
      const auto session = open(builder);
      if (session.status().code() == ErrorCode::kUnsupported) {
        refusal = session.status().message();
        continue;
      }
      ASSERT_TRUE(session.ok()) << session.status().message();
      const auto got = run(**session, builder.feeds);
      const auto wanted = run(with_float_weights(builder), {{reference_backend()}});
      if (!wanted.ok()) {
        ASSERT_EQ(got.status().code(), wanted.status().code()) << wanted.status().message();
        continue;
      }
      ASSERT_TRUE(agree(builder, got, wanted, 1));
      if (type == DataType::kFloat32 && !is_simulator()) {
        ASSERT_TRUE(
            AwkwardValues(with_float_weights(builder)).are_handled_by([&](const auto& feeds) {
              return run(**session, feeds);
            }));
      }
      --cases;
    }
  }

  void check_lines(DataType type) const {
    std::set<OpCode> codes;
    for (const Coverage& line : gpu::coverage()) {
      if (line.types.contains(type)) codes.insert(line.code);
    }
    const bool is_float = type == DataType::kFloat32;
    const int stride = compiles_quickly() || kRoundsFactor != nullptr ? 1 : 12;
    int count = static_cast<int>(type);
    for (const OpCode code : codes) {
      if (++count % stride != 0) continue;
      const bool has_variants = has_weights(code) && is_float && stride == 1;
      check_line(code, type, rounds(has_variants ? 8 : 1));
    }
  }
};

TWITE_ON_EACH_API(GpuDifferential);

TEST_P(GpuDifferential, Float32) { check_lines(DataType::kFloat32); }
TEST_P(GpuDifferential, Int8) { check_lines(DataType::kInt8); }
TEST_P(GpuDifferential, Uint8) { check_lines(DataType::kUint8); }
TEST_P(GpuDifferential, Int16) { check_lines(DataType::kInt16); }
TEST_P(GpuDifferential, Int32) { check_lines(DataType::kInt32); }
TEST_P(GpuDifferential, Bool) { check_lines(DataType::kBool); }

TEST_P(GpuDifferential, FloatNetworks) {
  const uint32_t buffers = device->info().max_buffers;
  for (int seed = 0; seed < rounds(compiles_quickly() ? 12 : 2); ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder builder(seed);
    add_random_gpu_network(builder, DataType::kFloat32);
    limit_buffers(seed % 2 == 0 ? buffers : 4);
    pose_as_desktop(seed % 3 == 1 ? 64 : 0);
    const auto session = open(builder);
    ASSERT_TRUE(session.ok()) << session.status().message();
    const auto got = run(**session, builder.feeds);
    ASSERT_TRUE(agree(builder, got, run(builder, {{reference_backend()}}), 0));
    // A second run finds the first one's leavings in the buffers.
    ASSERT_TRUE(agree(builder, run(**session, builder.feeds), got, 0));
  }
}

// Steps of error grow through a network, so each node is held against the reference on the inputs
// that it got. Storing every tensor for that must change nothing.
TEST_P(GpuDifferential, QuantizedNetworksRoundAtEveryTensor) {
  for (int seed = 0; seed < rounds(compiles_quickly() ? 4 : 1); ++seed) {
    SCOPED_TRACE(concat({"seed ", seed}));
    GraphBuilder fused(seed + 500);
    pose_as_desktop(seed % 4 < 2 ? 0 : 64);
    add_random_gpu_network(fused, seed % 2 == 0 ? DataType::kInt8 : DataType::kUint8);
    GraphBuilder open = fused;
    std::vector<TensorId>& shown = open.graph().outputs;
    for (const Node& node : fused.graph().nodes) {
      if (std::count(shown.begin(), shown.end(), node.outputs[0]) == 0)
        shown.push_back(node.outputs[0]);
    }
    const auto all = run_on_device(open);
    ASSERT_TRUE(agree(fused, all, run_on_device(fused), 0));

    const auto contents = [&](TensorId id) {
      return (*all)[std::find(shown.begin(), shown.end(), id) - shown.begin()];
    };
    for (const Node& node : fused.graph().nodes) {
      GraphBuilder alone = fused;
      alone.graph().nodes = {node};
      alone.graph().outputs = node.outputs;
      for (const TensorId id : shown) {
        if (id == node.outputs[0]) continue;
        alone.graph().inputs.push_back(id);
        alone.feeds.push_back(contents(id));
      }
      ASSERT_TRUE(agree(alone, std::vector<Bytes>{contents(node.outputs[0])},
                        run(alone, {{reference_backend()}}), 1));
    }
  }
}

}  // namespace
}  // namespace twite::testing
