#include "import/import.h"

#include <algorithm>

#include "graph/constants.h"
#include "graph/features.h"
#include "graph/limits.h"
#include "import/external_buffers.h"
#include "import/identifier.h"
#include "import/options.h"
#include "import/schema.h"
#include "import/tensors.h"
#include "ops/fused_activation.h"
#include "ops/graph_checks.h"
#include "ops/operator.h"
#include "ops/versions.h"

namespace twite::internal {
namespace {

constexpr uint32_t kFormatVersion = 3;

// A node with only what its entry in the table of operator codes gives.
Node read_operator_code(const Table& table) {
  Node node;
  const int32_t number = std::max<int32_t>(table.scalar<int8_t>(schema::operator_code::kShortCode),
                                           table.scalar<int32_t>(schema::operator_code::kCode));
  node.version = table.scalar<int32_t>(schema::operator_code::kVersion, 1);
  if (number >= kFirstCustomCode) {
    node.custom_name = concat({"built-in operator ", number});
    return node;
  }
  node.code = static_cast<OpCode>(number);
  if (node.code == OpCode::kCustom) {
    node.custom_name = table.text(schema::operator_code::kCustomName);
    node.code = custom_code_named(node.custom_name);
  }
  node.op = find_operator(node.code);
  return node;
}

Result<Activation> read_attributes(const Table& op, Node& node) {
  // An application may yet bind a custom operator of its own, so check_node() looks at those.
  if (node.op != nullptr && node.custom_name.empty()) TWITE_TRY(check_version(node));
  TWITE_TRY(op.refuse_unknown_fields(schema::op::kKnown, "Operator"));
  const auto format = op.scalar<uint8_t>(schema::op::kCustomOptionsFormat);
  TWITE_REFUSE_UNLESS(format == 0, "it has the unknown custom_options_format ", format);
  return read_options(op, node);
}

// A file cannot tell an empty constant from a tensor with no data, so a tensor with no elements
// that nothing feeds or writes is one.
Status settle_constants(Graph& graph) {
  std::vector<bool> is_given(graph.tensors.size());
  const auto exists = [&](TensorId id) { return static_cast<size_t>(id) < is_given.size(); };
  for (const TensorId id : graph.inputs) {
    if (exists(id)) is_given[id] = true;
  }
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.outputs) {
      if (exists(id)) is_given[id] = true;
    }
  }
  for (size_t id = 0; id < is_given.size(); ++id) {
    TensorDecl& tensor = graph.tensors[id];
    if (is_given[id] || tensor.constant || tensor.is_variable || tensor.shape.count() > 0) continue;
    constexpr int32_t kNoStrings[] = {0, 8};
    const size_t words = tensor.type == DataType::kString ? 2 : 0;
    TWITE_ASSIGN(tensor.constant,
                 make_constant(tensor.type, std::as_bytes(std::span(kNoStrings, words))));
  }
  return {};
}

// float32 is what a tensor is if its file gives no type. LiteRT's ADD, SUB, MUL and DIV give their
// output the type of their inputs, so a file may have left it out beside the output's scale.
void settle_output_type(const Node& node, Graph& graph) {
  using enum OpCode;
  if (node.code != kAdd && node.code != kSub && node.code != kMul && node.code != kDiv) return;
  if (!node.has_input(0) || node.outputs.empty() || node.outputs[0] < 0 || node.inputs[0] < 0)
    return;
  TensorDecl& output = graph.tensors[node.outputs[0]];
  const TensorDecl& input = graph.input_of(node, 0);
  if (output.type == DataType::kFloat32 && !output.constant &&
      !output.quantization.scales.empty() && kByteTypes.contains(input.type)) {
    output.type = input.type;
  }
}

// Nodes can share options and tensors, which each of them then parses, checks or copies.
uint64_t cost_of(const Node& node, const Graph& graph) {
  uint64_t bytes = sizeof(Node) + node.custom_name.size();
  if (node.op != nullptr) bytes += node.custom_options.size();
  for (const TensorId id : node.inputs) {
    if (id >= 0) bytes += graph.tensors[id].quantization.scales.size() / 4;
  }
  // A fused activation copies the first output.
  if (!node.outputs.empty() && node.outputs[0] >= 0) {
    const TensorDecl& output = graph.output_of(node);
    bytes += output.name.size() + 2 * sizeof(float) * output.quantization.scales.size();
  }
  return bytes;
}

class Importer {
 public:
  Importer(Program& program, const ExternalSources& sources)
      : program_(program), sources_(sources), file_(program.file) {}

  Status run() {
    // Damage reads as missing fields, so it comes before whatever error those led to.
    const Status status = read_model(file_.root());
    TWITE_TRY(file_.status());
    return status;
  }

 private:
  Status read_model(const Table& model) {
    const auto version = model.scalar<uint32_t>(schema::model::kVersion);
    TWITE_REFUSE_UNLESS(version == kFormatVersion, "the model has format version ", version,
                        ", and Twite reads version ", kFormatVersion);
    TWITE_TRY(model.refuse_unknown_fields(schema::model::kKnown, "Model"));
    TWITE_TRY(check_counts(model));
    for (const Table& buffer : model.tables(schema::model::kBuffers)) {
      TWITE_TRY(buffer.refuse_unknown_fields(schema::buffer::kKnown, "Buffer"));
      TWITE_ASSIGN(buffers_.emplace_back(),
                   read_bytes(buffer, schema::buffer::kData, schema::buffer::kOffset));
    }
    for (const Table& code : model.tables(schema::model::kOperatorCodes)) {
      if (!file_.may_copy(sizeof(Node))) return file_.status();
      TWITE_TRY(code.refuse_unknown_fields(schema::operator_code::kKnown, "OperatorCode"));
      prototypes_.push_back(read_operator_code(code));
    }
    if constexpr (kHasExternalBuffers) {
      ExternalBuffers external(file_, model, sources_, program_);
      TWITE_TRY(read_graphs(model, {buffers_, &external}));
    } else {
      TWITE_TRY(read_graphs(model, {buffers_}));
    }
    TWITE_REQUIRE(!program_.graphs.empty(), "the model has no graph");
    for (const Table& signature : model.tables(schema::model::kSignatures)) {
      TWITE_TRY(read_signature(signature, program_.signatures.emplace_back()));
    }
    for (const Table& entry : model.tables(schema::model::kMetadata)) {
      TWITE_TRY(entry.refuse_unknown_fields(schema::metadata::kKnown, "Metadata"));
      const auto buffer = entry.scalar<uint32_t>(schema::metadata::kBuffer);
      if (buffer >= buffers_.size()) continue;
      program_.metadata.push_back({entry.text(schema::metadata::kName), buffers_[buffer]});
    }
    return {};
  }

  // Before anything is built, so that a refusal is quick and needs no memory.
  static Status check_counts(const Table& model) {
    const auto check = [](uint64_t count, size_t most, const char* things) -> Status {
      TWITE_REFUSE_UNLESS(count <= most, "the model has ", count, things, ", and the limit is ",
                          most);
      return {};
    };
    TWITE_TRY(check(model.table_count(schema::model::kSubgraphs), kMaxGraphs, " subgraphs"));
    uint64_t nodes = 0;
    uint64_t tensors = 0;
    for (const Table& subgraph : model.tables(schema::model::kSubgraphs)) {
      nodes += subgraph.table_count(schema::subgraph::kOperators);
      tensors += subgraph.table_count(schema::subgraph::kTensors);
    }
    TWITE_TRY(check(nodes, kMaxNodes, " nodes"));
    return check(tensors, kMaxTensors, " tensors");
  }

  // Bytes are inside their table, or at an offset in the file, whose size is in the next slot.
  Result<std::span<const std::byte>> read_bytes(const Table& table, int inline_slot,
                                                int offset_slot) const {
    const std::span<const std::byte> inside = table.bytes(inline_slot);
    const auto offset = table.scalar<uint64_t>(offset_slot);
    if (!inside.empty() || offset <= 1) return inside;
    const auto size = table.scalar<uint64_t>(offset_slot + 1);
    const std::span<const std::byte> whole = program_.file;
    TWITE_REQUIRE(offset <= whole.size() && size <= whole.size() - offset,
                  "the model is truncated or damaged: it has data past its end");
    return whole.subspan(offset, size);
  }

  Status read_graphs(const Table& model, const Buffers& buffers) {
    for (const Table& subgraph : model.tables(schema::model::kSubgraphs)) {
      const size_t index = program_.graphs.size();
      if (const Status status = read_graph(subgraph, buffers, program_.graphs.emplace_back());
          !status.ok()) {
        return index == 0 ? status : in_context(status, {"subgraph ", index});
      }
    }
    return {};
  }

  Status read_graph(const Table& subgraph, const Buffers& buffers, Graph& graph) {
    TWITE_TRY(subgraph.refuse_unknown_fields(schema::subgraph::kKnown, "SubGraph"));
    graph.name = subgraph.text(schema::subgraph::kName);
    TWITE_ASSIGN(graph.tensors, read_tensors(file_, subgraph, buffers, pool_, block_scales_));
    graph.file_tensor_count = graph.tensors.size();
    graph.inputs = subgraph.list<TensorId>(schema::subgraph::kInputs);
    graph.outputs = subgraph.list<TensorId>(schema::subgraph::kOutputs);
    TWITE_TRY(check_indices(graph.inputs, graph));
    TWITE_TRY(check_indices(graph.outputs, graph));
    const std::vector<Table> ops = subgraph.tables(schema::subgraph::kOperators);
    graph.nodes.reserve(2 * ops.size());
    int origin = 0;
    for (const Table& op : ops) {
      if (const Status status = read_node(op, origin, graph); !status.ok()) {
        return in_context(status, {"node ", origin});
      }
      ++origin;
    }
    TWITE_TRY(settle_constants(graph));
    // Nothing can be fed to a constant. Leaving out any but the last would move other inputs.
    while (!graph.inputs.empty() && graph.inputs.back() >= 0 &&
           graph.tensors[graph.inputs.back()].constant) {
      graph.inputs.pop_back();
    }
    return check_wiring(graph);
  }

  // check_wiring() would take an index of a tensor that import has added.
  static Status check_indices(std::span<const TensorId> ids, const Graph& graph) {
    for (const TensorId id : ids) {
      TWITE_REQUIRE(id < static_cast<int64_t>(graph.file_tensor_count), "tensor ", id,
                    " does not exist");
    }
    return {};
  }

  Status read_node(const Table& op, int origin, Graph& graph) {
    const auto code_index = op.scalar<uint32_t>(schema::op::kCodeIndex);
    TWITE_REQUIRE(code_index < prototypes_.size(), "operator code ", code_index, " does not exist");
    Node node = prototypes_[code_index];
    node.origin = origin;
    node.inputs = op.list<TensorId>(schema::op::kInputs);
    node.outputs = op.list<TensorId>(schema::op::kOutputs);
    node.intermediates = op.list<TensorId>(schema::op::kIntermediates);
    TWITE_TRY(check_indices(node.inputs, graph));
    TWITE_TRY(check_indices(node.outputs, graph));
    TWITE_ASSIGN(node.custom_options,
                 read_bytes(op, schema::op::kCustomOptions, schema::op::kCustomOptionsOffset));
    if (!file_.may_copy(cost_of(node, graph))) return file_.status();
    if constexpr (kHasFloats) settle_output_type(node, graph);
    Result<Activation> activation = read_attributes(op, node);
    const Status status = activation.ok() ? append_node(graph, std::move(node), *activation)
                                          : std::move(activation).status();
    return status.ok() ? status : in_context(status, {operator_name(prototypes_[code_index])});
  }

  Status read_signature(const Table& table, Signature& signature) const {
    TWITE_TRY(table.refuse_unknown_fields(schema::signature::kKnown, "SignatureDef"));
    signature.key = table.text(schema::signature::kKey);
    const auto index = table.scalar<uint32_t>(schema::signature::kSubgraph);
    TWITE_REQUIRE(index < program_.graphs.size(), "signature '", signature.key, "' names subgraph ",
                  index, ", which does not exist");
    signature.graph = static_cast<int>(index);
    const auto read_entries = [&](int slot, std::vector<Signature::Entry>& entries) -> Status {
      for (const Table& entry : table.tables(slot)) {
        TWITE_TRY(entry.refuse_unknown_fields(schema::signature_entry::kKnown, "TensorMap"));
        const auto id = entry.scalar<uint32_t>(schema::signature_entry::kTensor);
        TWITE_REQUIRE(id < program_.graphs[index].file_tensor_count, "signature '", signature.key,
                      "' names tensor ", id, ", which does not exist");
        entries.push_back({entry.text(schema::signature_entry::kName), static_cast<TensorId>(id)});
      }
      return {};
    };
    TWITE_TRY(read_entries(schema::signature::kInputs, signature.inputs));
    return read_entries(schema::signature::kOutputs, signature.outputs);
  }

  Program& program_;
  const ExternalSources& sources_;
  FlatFile file_;
  ArrayPool pool_;
  BlockScales block_scales_;
  std::vector<std::span<const std::byte>> buffers_;
  std::vector<Node> prototypes_;
};

}  // namespace

Result<Program> import_model(std::span<const std::byte> bytes, std::shared_ptr<const void> owner,
                             const ExternalSources& sources) {
  TWITE_REQUIRE(!bytes.empty(), "the model is empty");
  TWITE_REQUIRE(has_model_identifier(bytes),
                "this is not a TensorFlow Lite model: it lacks the TFL3 identifier");
  Program program;
  program.file = bytes;
  program.file_owner = std::move(owner);
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint32_t) != 0) {
    // FlatBuffers reads its offsets in place, as aligned words.
    TWITE_ASSIGN(const Constant copy, make_constant(DataType::kUint8, bytes));
    program.file = copy.bytes;
    program.file_owner = copy.owner;
  }
  TWITE_TRY(Importer(program, sources).run());
  return program;
}

}  // namespace twite::internal
