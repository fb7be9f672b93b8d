// Finds the composites of a graph, and makes the nodes of each consecutive. No node changes, so a
// composite's body is exactly what the file computes.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "graph/features.h"
#include "ops/operator.h"
#include "passes/pass.h"
#include "passes/patterns/activation.h"
#include "passes/patterns/attention.h"
#include "passes/patterns/normalization.h"
#include "passes/patterns/rotary.h"

namespace twite::internal {
namespace {

using patterns::Scope;

constexpr Operator kComposite = {.key_input = Operator::kKeyIsOutput};

struct Finding {
  OpCode code;
  std::vector<TensorId> sources;
};

template <class Problem, OpCode Code = OpCode::kCustom>
std::optional<Finding> recognize(const Scope& scope, TensorId output) {
  const std::optional<Problem> problem = Problem::of(scope, output);
  if (!problem) return std::nullopt;
  if constexpr (Code == OpCode::kCustom) {
    return Finding{problem->code(), problem->sources()};
  } else {
    return Finding{Code, problem->sources()};
  }
}

struct Pattern {
  bool can_occur = false;  // In what this build runs.
  std::optional<Finding> (*recognize)(const Scope&, TensorId) = nullptr;

  constexpr bool is_selected() const { return can_occur; }
};

constexpr bool runs_floats(OpCode code) { return build_runs(code, DataType::kFloat32); }

// An earlier one has first pick of the nodes.
constexpr Pattern kPatterns[] = {
    {runs_floats(OpCode::kBatchMatmul), recognize<patterns::Attention, OpCode::kAttention>},
    {runs_floats(OpCode::kConcatenation) || runs_floats(OpCode::kPack),
     recognize<patterns::RotaryEmbedding, OpCode::kRotaryEmbedding>},
    {runs_floats(OpCode::kMul), recognize<patterns::Normalization>},
    {runs_floats(OpCode::kMul), recognize<patterns::Activation>},
};

void note_writers(Graph& graph) {
  graph.writers = std::vector<NodeId>(graph.tensors.size(), kNoNode);
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    for (const TensorId output : graph.nodes[id].outputs) graph.writers[output] = id;
  }
}

// Some nodes, as they stand to the rest of the graph.
struct Body {
  Body(const Graph& graph, std::span<const int> uses, const std::set<NodeId>& nodes)
      : nodes(nodes) {
    std::multiset<TensorId> reads;
    for (const NodeId id : nodes) {
      reads.insert(graph.nodes[id].inputs.begin(), graph.nodes[id].inputs.end());
      is_pure = is_pure && graph.nodes[id].op->effect != Effect::kStateful;
    }
    for (auto read = reads.upper_bound(kNoTensor); read != reads.end();
         read = reads.upper_bound(*read)) {
      if (!nodes.contains(graph.writers[*read])) inputs.push_back(*read);
      is_pure = is_pure && !graph.tensors[*read].is_variable;
    }
    for (const NodeId id : nodes) {
      for (const TensorId output : graph.nodes[id].outputs) {
        if (static_cast<size_t>(uses[output]) > reads.count(output)) outputs.push_back(output);
      }
    }
  }

  std::set<NodeId> nodes;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  bool is_pure = true;
};

class Finder {
 public:
  explicit Finder(Graph& graph)
      : graph_(graph),
        uses_(count_uses(graph)),
        is_hidden_(graph.nodes.size()),
        places_(graph.nodes.size()) {
    std::iota(places_.begin(), places_.end(), 0);
  }

  void run() {
    for (const Pattern& pattern : selected<kPatterns>()) {
      // From the end, so that the most that fits a pattern is taken.
      for (auto id = static_cast<NodeId>(graph_.nodes.size()); id-- > 0;) {
        if (!is_hidden_[id] && graph_.nodes[id].outputs.size() == 1) try_at(pattern, id);
      }
    }
    if (!graph_.composites.empty()) gather_bodies();
    add_named_composites();
    // A name comes before a pattern with the same body.
    std::sort(graph_.composites.begin(), graph_.composites.end(),
              [](const Composite& a, const Composite& b) {
                return std::tuple(a.first, -a.end, a.node.code) <
                       std::tuple(b.first, -b.end, b.node.code);
              });
  }

 private:
  // A tensor that is read elsewhere too cannot be inside, so its node is hidden for another try.
  void try_at(const Pattern& pattern, NodeId last) {
    const TensorId output = graph_.nodes[last].outputs[0];
    const Scope scope(graph_, is_hidden_);
    std::vector<NodeId> hidden;
    while (scope.writer(output) != nullptr) {
      const std::optional<Finding> finding = pattern.recognize(scope, output);
      std::set<NodeId> nodes;
      if (!finding || !collect(scope, output, finding->sources, nodes)) break;
      const Body body(graph_, uses_, nodes);
      if (body.outputs.size() <= 1) {
        if (body.is_pure && body.outputs == std::vector{output}) add(finding->code, body);
        break;
      }
      for (const TensorId id : body.outputs) {
        if (id != output) is_hidden_[hidden.emplace_back(graph_.writers[id])] = true;
      }
    }
    for (const NodeId id : hidden) is_hidden_[id] = false;
  }

  // The nodes from the sources to a tensor. False if they are too many.
  bool collect(const Scope& scope, TensorId id, const std::vector<TensorId>& sources,
               std::set<NodeId>& nodes) const {
    constexpr size_t kLargestBody = 64;
    if (id == kNoTensor || std::count(sources.begin(), sources.end(), id) > 0) return true;
    const Node* const node = scope.writer(id);
    if (node == nullptr || !nodes.insert(graph_.writers[id]).second) return true;
    return nodes.size() <= kLargestBody &&
           std::all_of(node->inputs.begin(), node->inputs.end(),
                       [&](TensorId input) { return collect(scope, input, sources, nodes); });
  }

  void add(OpCode code, const Body& body) {
    const NodeId last = *body.nodes.rbegin();
    for (const NodeId id : body.nodes) {
      is_hidden_[id] = true;
      places_[id] = last;
    }
    const Node node = {.code = code,
                       .op = &kComposite,
                       .inputs = body.inputs,
                       .outputs = body.outputs,
                       .origin = graph_.nodes[last].origin};
    graph_.composites.push_back({node, 0, static_cast<NodeId>(body.nodes.size())});
  }

  // Only a body reads what is inside it, so all of it can wait for its last node.
  void gather_bodies() {
    std::vector<NodeId> order(graph_.nodes.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](NodeId a, NodeId b) {
      return std::pair(places_[a], a) < std::pair(places_[b], b);
    });
    std::vector<Node> nodes;
    nodes.reserve(order.size());
    for (const NodeId id : order) nodes.push_back(std::move(graph_.nodes[id]));
    graph_.nodes = std::move(nodes);
    note_writers(graph_);
    for (Composite& composite : graph_.composites) {
      const NodeId end = graph_.writers[composite.node.outputs[0]] + 1;
      composite.first = end - composite.end;
      composite.end = end;
    }
  }

  // One that the passes or a pattern have mixed with its neighbours is no longer a composite.
  void add_named_composites() {
    if (graph_.inlined.empty()) return;
    std::map<int, std::set<NodeId>> parts;
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id)
      parts[graph_.nodes[id].origin].insert(id);
    std::vector<bool> is_inside(graph_.nodes.size() + 1);  // Of each place between two nodes.
    for (const Composite& found : graph_.composites)
      std::fill(is_inside.begin() + found.first + 1, is_inside.begin() + found.end, true);
    std::vector<Composite> named;
    for (Node node : graph_.inlined) {
      const Body body(graph_, uses_, parts[node.origin]);
      if (body.nodes.empty()) continue;
      const NodeId first = *body.nodes.begin();
      const NodeId end = *body.nodes.rbegin() + 1;
      const auto is_given = [&](TensorId id) {
        return graph_.tensors[id].constant ||
               std::count(node.inputs.begin(), node.inputs.end(), id) > 0;
      };
      if (body.is_pure && end - first == std::ssize(body.nodes) && !is_inside[first] &&
          !is_inside[end] && std::all_of(body.inputs.begin(), body.inputs.end(), is_given) &&
          std::is_permutation(body.outputs.begin(), body.outputs.end(), node.outputs.begin(),
                              node.outputs.end())) {
        node.op = &kComposite;
        named.push_back({std::move(node), first, end});
      }
    }
    graph_.composites.insert(graph_.composites.begin(), named.begin(), named.end());
  }

  Graph& graph_;
  std::vector<int> uses_;
  std::vector<bool> is_hidden_;
  std::vector<NodeId> places_;  // For each node, the one that it is to run just before, or itself.
};

}  // namespace

void find_composites(Graph& graph) {
  note_writers(graph);
  if constexpr (kHasComposites) Finder(graph).run();
}

}  // namespace twite::internal
