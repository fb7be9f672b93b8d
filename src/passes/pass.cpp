#include "passes/pass.h"

#include "graph/limits.h"
#include "ops/graph_checks.h"

namespace twite::internal {
namespace {

constexpr Pass kPasses[] = {
    {"inline_composites", inline_composites},
    {"settle_variable_shapes", settle_variable_shapes},
    {"resolve_reducers", resolve_reducers},
    {"fold_encodings", fold_encodings},
    {"fold_constants", fold_constants},
    {.name = "find_depthwise", .run = find_depthwise, .must_be_foreseen = true},
    {"fold_padding", fold_padding},
    {"fuse_prelu", fuse_prelu},
    {"bypass_transposes", bypass_transposes},
    {"hoist_activations", hoist_activations},
    {"cancel_transposes", cancel_transposes},
    {"hoist_quantization", hoist_quantization},
    {"fuse_list_updates", fuse_list_updates},
    {"fix_slice_sizes", fix_slice_sizes},
    {"split_cache_updates", split_cache_updates},
    {"bypass_true_masks", bypass_true_masks},
    {"remove_dead_code", remove_dead_code},
    {.name = "infer_open_shapes", .run = infer_open_shapes, .must_be_foreseen = true},
};

}  // namespace

Allowance::Allowance(const Program& program)
    : folding(16 * static_cast<int64_t>(stored_bytes(program)) + (8 << 20)) {}

std::span<const Pass> built_passes() { return selected<kPasses>(); }

Status run_passes(Graph& graph, const PassContext& context) {
  for (const Pass& pass : built_passes()) TWITE_TRY(pass.run(graph, context));
  // Some inputs have become constants, whose shapes back ends will take on trust.
  TWITE_TRY(check_nodes(graph));
  find_composites(graph);
  return {};
}

Writers::Writers(const Graph& graph) : nodes_(graph.tensors.size()) {
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.outputs) nodes_[id] = &node;
  }
}

const Node* Writers::of(TensorId id, OpCode code) const {
  const Node* const node = id != kNoTensor ? nodes_[id] : nullptr;
  return node != nullptr && node->code == code ? node : nullptr;
}

const Node* Writers::of(const Node* reader, int input, OpCode code) const {
  return reader != nullptr ? of(reader->inputs[input], code) : nullptr;
}

void swap_with_map(Graph& graph, Node& mover, Node& map) {
  const TensorId source = mover.inputs[0];
  TensorDecl mapped = graph.output_of(map);
  mapped.shape = graph.tensors[source].shape;
  mapped.shape_signature = graph.tensors[source].shape_signature;
  mapped.is_observed = false;
  const TensorId early = graph.add_tensor(std::move(mapped));
  mover.inputs[0] = early;
  mover.outputs = map.outputs;
  map.inputs = {source};
  map.outputs = {early};
  std::swap(mover, map);
}

void remove_nodes(Graph& graph, std::span<const char* const> reasons) {
  size_t kept = 0;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    Node& node = graph.nodes[i];
    if (reasons[i] != nullptr) {
      graph.removed.push_back({node.origin, operator_name(node), reasons[i]});
    } else if (kept++ != i) {
      graph.nodes[kept - 1] = std::move(node);
    }
  }
  graph.nodes.resize(kept);
}

}  // namespace twite::internal
