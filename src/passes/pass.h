// A pass rewrites a graph in a way that is right for every back end.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "graph/selection.h"
#include "ops/call.h"

namespace twite::internal {

// What passes may still spend on a program. A small file could otherwise ask for any amount.
struct Allowance {
  explicit Allowance(const Program& program);

  int64_t folding;  // Bytes made, or elements visited if that is more.
  size_t inlined_bytes = size_t{256} << 20;
};

struct PassContext {
  const Program& program;  // As it was imported and checked, for passes that read other graphs.
  Evaluator evaluator;
  Allowance& allowance;
  bool keeps_calls = false;  // The caller will read the tensors of called graphs.
};

struct Pass {
  std::string_view name;
  Status (*run)(Graph&, const PassContext&) = nullptr;

  // It changes which algorithms a layer takes, and a selection header from before it may lack them.
  bool must_be_foreseen = false;

  constexpr bool is_selected() const {
    return kIsCut && must_be_foreseen ? selection_says({"with", "pass", name})
                                      : build_keeps("pass", name);
  }
};

// Those that this build has, in the order they run.
std::span<const Pass> built_passes();

// Runs every pass, in order, on a graph that has passed check_nodes().
Status run_passes(Graph& graph, const PassContext& context);

// Fills in `composites` and `writers`. It comes after the passes, since it may reorder nodes but no
// more.
void find_composites(Graph& graph);

// Finds a chain of nodes from its end.
class Writers {
 public:
  explicit Writers(const Graph& graph);

  // The node that makes a tensor. Null if there is none, or it has another code.
  const Node* of(TensorId id, OpCode code) const;

  // The same for an input of a reader, which may be null.
  const Node* of(const Node* reader, int input, OpCode code) const;

 private:
  std::vector<const Node*> nodes_;
};

// Takes out each node whose entry in `reasons` is not null, and records why.
void remove_nodes(Graph& graph, std::span<const char* const> reasons);

// `mover` only copies the elements of its first input, and `map` alone reads them, one by one. Has
// that come first: each takes the other's place among the nodes.
void swap_with_map(Graph& graph, Node& mover, Node& map);

Status inline_composites(Graph& graph, const PassContext& context);
Status settle_variable_shapes(Graph& graph, const PassContext& context);
Status resolve_reducers(Graph& graph, const PassContext& context);
Status fold_encodings(Graph& graph, const PassContext& context);
Status fold_constants(Graph& graph, const PassContext& context);
Status find_depthwise(Graph& graph, const PassContext& context);
Status fold_padding(Graph& graph, const PassContext& context);
Status fuse_prelu(Graph& graph, const PassContext& context);
Status bypass_transposes(Graph& graph, const PassContext& context);
Status hoist_activations(Graph& graph, const PassContext& context);
Status cancel_transposes(Graph& graph, const PassContext& context);
Status hoist_quantization(Graph& graph, const PassContext& context);
Status fuse_list_updates(Graph& graph, const PassContext& context);
Status fix_slice_sizes(Graph& graph, const PassContext& context);
Status split_cache_updates(Graph& graph, const PassContext& context);
Status bypass_true_masks(Graph& graph, const PassContext& context);
Status remove_dead_code(Graph& graph, const PassContext& context);
Status infer_open_shapes(Graph& graph, const PassContext& context);

}  // namespace twite::internal
