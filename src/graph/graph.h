#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/op_code.h"
#include "graph/tensor.h"

namespace twite::internal {

struct Operator;

using NodeId = int32_t;
inline constexpr NodeId kNoNode = -1;

struct Node {
  OpCode code = OpCode::kCustom;
  const Operator* op = nullptr;  // Null when this build does not have the operator.
  std::vector<TensorId> inputs;  // kNoTensor stands for an optional input that is left out.
  std::vector<TensorId> outputs;
  std::vector<TensorId> intermediates;     // These carry only quantization.
  std::shared_ptr<const void> attributes;  // The struct that the operator declares.
  int origin = 0;                          // The operator's index in the file.
  int version = 1;
  std::string custom_name;
  std::span<const std::byte> custom_options;

  bool has_input(size_t position) const {
    return position < inputs.size() && inputs[position] != kNoTensor;
  }

  template <class Attributes>
  const Attributes& attributes_as() const {
    return *static_cast<const Attributes*>(attributes.get());
  }
};

// A node that stands for consecutive nodes of the graph, which are its body and its definition. A
// back end takes it whole, or is offered those.
//
// One that the file names is a STABLEHLO_COMPOSITE, with its CallAttributes and its inputs in
// order. Any other has all that its body reads as inputs, and passes/patterns/ says what it
// computes.
struct Composite {
  Node node;
  NodeId first = 0;
  NodeId end = 0;
};

// A node that a pass took out, remembered for reports.
struct RemovedNode {
  int origin = 0;
  std::string op;
  const char* reason = "";
};

// Nodes are in the order they run. Tensors keep the file's indices: new ones go at the end, and
// none is ever taken out.
struct Graph {
  std::string name;
  std::vector<TensorDecl> tensors;
  std::vector<Node> nodes;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  size_t file_tensor_count = 0;
  std::vector<RemovedNode> removed;
  std::vector<Node> inlined;  // The file's composites whose bodies are now among the nodes.

  // Once the passes are done. Composites are in order, and one comes before those inside it.
  std::vector<Composite> composites;
  std::vector<NodeId> writers;  // For each tensor.

  // Its constants that have no owner are in a file that Twite mapped, and not in a caller's memory.
  bool is_mapped = false;

  TensorId add_tensor(TensorDecl tensor);
  const TensorDecl& input_of(const Node& node, size_t position) const {
    return tensors[node.inputs[position]];
  }
  const TensorDecl& output_of(const Node& node, size_t position = 0) const {
    return tensors[node.outputs[position]];
  }
};

// "CONV_2D", or a custom operator's name.
std::string operator_name(const Node& node);

// "node 12 (CONV_2D, output 'block_1/expand')", to put before a message.
std::string describe(const Graph& graph, const Node& node);

// For each tensor, how many node inputs name it. Being a graph output, observed or a variable
// counts as one more.
std::vector<int> count_uses(const Graph& graph);

struct Signature {
  struct Entry {
    std::string name;
    TensorId tensor = kNoTensor;
  };

  std::string key;
  int graph = 0;
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
};

struct Metadata {
  std::string name;
  std::span<const std::byte> bytes;
};

// A whole model. Graph 0 is the main one.
struct Program {
  std::vector<Graph> graphs;
  std::vector<Signature> signatures;
  std::vector<Metadata> metadata;
  std::span<const std::byte> file;
  std::shared_ptr<const void> file_owner;

  // The files that its external buffers are in.
  uint64_t external_bytes = 0;
  std::shared_ptr<const void> external_owner;
};

}  // namespace twite::internal
