// How a node becomes kernels: the lines of the back end's table, and what they work with.
#pragma once

#include <memory>
#include <numeric>
#include <span>

#include "backends/gpu/packed_weights.h"
#include "backends/gpu/pipeline.h"
#include "graph/features.h"
#include "ops/operator.h"

namespace twite::internal::gpu {

struct Lowering;

// Real numbers: quantized types count only with a scale.
inline constexpr TypeSet kRealTypes = {DataType::kFloat32, kQuantizedTypes};
inline constexpr TypeSet kDeviceTypes = {kRealTypes, DataType::kInt32, DataType::kBool};

// One node, at concrete shapes.
struct Site {
  const Lowering& line;
  const NodeView& node;
  Pipeline& pipeline;
  std::span<Array*> arrays;  // By TensorId.
  PackedWeights* packed;     // What the line's `pack` made.
  const Graph& graph;
  const Composite* composite;  // Null for a plain node.
  std::span<const Value> values;

  Array& input(int position) const { return *arrays[node.node().inputs[position]]; }
  Array& output(int position = 0) const { return *arrays[node.node().outputs[position]]; }
  const Shape& input_shape(int position) const { return node.input(position).shape; }
  const Shape& output_shape(int position = 0) const { return node.output(position).shape; }

  // Which of its ways the node is to take. 0 is the one that is likely to be fastest.
  int variant() const { return pipeline.cautions[pipeline.node].variant(); }

  // One that writes the output, unless `partial` is given, and is reported for all of a composite's
  // nodes.
  Kernel& add_kernel(std::string name, std::string_view body, Array* partial = nullptr) const {
    Kernel& kernel =
        pipeline.add_kernel(std::move(name), body, partial != nullptr ? *partial : output());
    if (composite != nullptr) {
      kernel.nodes.resize(composite->end - composite->first);
      std::iota(kernel.nodes.begin(), kernel.nodes.end(), composite->first);
    }
    return kernel;
  }

  // Makes the output another name for the array, whose one use here becomes all the output's.
  void pass_on(Array& array, int position = 0) const {
    array.uses += output(position).uses - 1;
    arrays[node.node().outputs[position]] = &array;
  }
};

struct PackContext {
  const Graph& graph;
  const Node& node;
  Device& device;
};

// A node goes to the first line with its operator and key type that accepts it.
struct Lowering {
  OpCode code = OpCode::kCustom;
  TypeSet types;
  Status (*emit)(const Site&) = nullptr;
  const char* formula = nullptr;  // For an `emit` that serves many operators.
  const Fault* fault = nullptr;
  Status (*accepts)(const Graph&, const Node&) = nullptr;

  // Runs once for all sessions.
  Result<PackedWeights> (*pack)(const PackContext&) = nullptr;

  // Inputs that `pack` or `emit` reads on the host. They must be constants.
  Positions constant_inputs = {};

  // It takes 8-bit and 16-bit integers that have no scale.
  bool takes_plain_integers = false;

  constexpr bool is_selected() const {
    return is_pattern(code) ? kHasComposites : build_runs(code, types);
  }
};

using LoweringFamily = std::span<const Lowering>;

}  // namespace twite::internal::gpu
