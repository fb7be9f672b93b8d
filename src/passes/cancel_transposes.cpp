// PyTorch's converter puts channels first between its layers, and takes that back where only a
// transpose lies between. Reshapes stop it, as around every 1-D convolution. A region of
// elementwise nodes and reshapes, which only transposes enter and leave, needs none of them: its
// nodes work as well on the elements in the order that they came in.
#include <algorithm>
#include <functional>
#include <optional>

#include "ops/operator.h"
#include "passes/fixed_shapes.h"
#include "passes/pass.h"

namespace twite::internal {
namespace {

using enum OpCode;

// Of each matrix in a batch.
struct Turn {
  int64_t rows = 0;
  int64_t columns = 0;

  bool operator==(const Turn&) const = default;
};

std::optional<Turn> turn_of(const Graph& graph, const Node& node) {
  if (node.code != kTranspose || !graph.input_of(node, 1).is_plain_constant()) return std::nullopt;
  const Shape& shape = graph.input_of(node, 0).shape;
  const Value order = make_value(graph.input_of(node, 1));
  if (order.count() != shape.rank() || shape.count() == 0) return std::nullopt;
  // Axes that lie side by side in both tensors count as one. Of these, the last two change places.
  Turn turn = {1, 1};
  int stage = 0;
  int64_t step = shape.count();
  for (int i = 0; i < shape.rank(); ++i) {
    const int64_t axis = order.integer_at(i);
    if (axis < 0 || axis >= shape.rank()) return std::nullopt;
    const int size = shape[static_cast<int>(axis)];
    if (size == 1) continue;
    const int64_t span = shape.count(static_cast<int>(axis), shape.rank());
    stage += span != step ? 1 : 0;
    if (stage > 2) return std::nullopt;
    step = span / size;
    if (stage > 0) (stage == 1 ? turn.columns : turn.rows) *= size;
  }
  return stage == 2 && step == turn.columns ? std::optional(turn) : std::nullopt;
}

bool is_elementwise(const Node& node) {
  constexpr OpCode kCodes[] = {kAdd,       kSub,  kMul,   kDiv,       kMaximum, kMinimum, kPow,
                               kPrelu,     kRelu, kRelu6, kLeakyRelu, kGelu,    kElu,     kLogistic,
                               kHardSwish, kTanh, kSin,   kCos,       kExp,     kLog,     kAbs,
                               kNeg,       kSqrt, kRsqrt, kSquare};
  return std::count(std::begin(kCodes), std::end(kCodes), node.code) > 0;
}

class Canceller {
 public:
  explicit Canceller(Graph& graph) : graph_(graph), regions_(graph.tensors.size()) {
    for (TensorId id = 0; id < std::ssize(regions_); ++id) regions_[id].parent = id;
  }

  void run() {
    for (const Node& node : graph_.nodes) {
      if (node.code == kReshape) reshape_ = &node;
      for (const TensorId id : operands_of(node)) {
        if (!graph_.tensors[id].constant) region_of(id).parent = region_of(node.outputs[0]).parent;
      }
    }
    for (const Node& node : graph_.nodes) survey(node);
    for (const TensorId id : graph_.inputs) spoil(id);
    for (const TensorId id : graph_.outputs) spoil(id);
    if (std::none_of(regions_.begin(), regions_.end(), std::mem_fn(&Region::can_cancel))) return;
    spoil_unsafe();
    std::vector<const char*> reasons(graph_.nodes.size());
    for (size_t i = 0; i < reasons.size(); ++i) {
      if (!rewrite(graph_.nodes[i])) reasons[i] = "the transposes around it cancel";
    }
    remove_nodes(graph_, reasons);
  }

 private:
  // There is one for each tensor. All but `parent` and `twin` count only in a region's root.
  struct Region {
    bool can_cancel() const { return has_exit && !is_spoiled; }

    TensorId parent = kNoTensor;
    TensorId twin = kNoTensor;   // Has the tensor's elements, as they were before the transposes.
    TensorId first = kNoTensor;  // What the first transpose into it reads. Twins have its shape.
    Turn turn;
    bool has_exit = false;
    bool is_spoiled = false;
  };

  // Those of a node that can be inside a region.
  static std::span<const TensorId> operands_of(const Node& node) {
    return std::span(node.inputs)
        .first(is_elementwise(node)    ? node.inputs.size()
               : node.code == kReshape ? 1
                                       : 0);
  }

  Region& region_of(TensorId id) {
    while (regions_[id].parent != id)
      id = regions_[id].parent = regions_[regions_[id].parent].parent;
    return regions_[id];
  }

  void spoil(TensorId id) {
    if (id != kNoTensor) region_of(id).is_spoiled = true;
  }

  void survey(const Node& node) {
    if (const std::optional<Turn> turn = turn_of(graph_, node)) {
      Region& left = region_of(node.inputs[0]);
      left.has_exit = true;
      left.is_spoiled |= left.turn != Turn{turn->columns, turn->rows};
      Region& entered = region_of(node.outputs[0]);
      if (entered.first == kNoTensor) {
        entered.first = node.inputs[0];
        entered.turn = *turn;
      }
      entered.is_spoiled |= entered.turn != *turn;
      return;
    }
    const std::span<const TensorId> operands = operands_of(node);
    for (const TensorId id : std::span(node.inputs).subspan(operands.size())) spoil(id);
    for (const TensorId output : node.outputs) {
      const auto suits = [&](TensorId id) { return suits_region(graph_.tensors[id], output); };
      const auto is_constant = [&](TensorId id) { return graph_.tensors[id].constant.has_value(); };
      if (!std::all_of(operands.begin(), operands.end(), suits) ||
          std::all_of(operands.begin(), operands.end(), is_constant))
        spoil(output);
    }
  }

  // A constant is one number, or one for each column.
  bool suits_region(const TensorDecl& operand, TensorId output) {
    const Shape& whole = graph_.tensors[output].shape;
    if (!operand.constant) return operand.shape.count() == whole.count();
    const Region& region = region_of(output);
    if (!operand.is_plain_constant() || region.first == kNoTensor) return false;
    const Shape shape = operand.shape.padded_to(whole.rank());
    const auto axis =
        static_cast<int>(std::max_element(shape.begin(), shape.end()) - shape.begin());
    return shape.count() == 1 ||
           (shape.rank() == whole.rank() && shape.count() == region.turn.columns &&
            shape[axis] == shape.count() &&
            graph_.tensors[region.first].shape.last() == shape[axis] &&
            whole.count(axis + 1, whole.rank()) == region.turn.rows);
  }

  // All that went before took the declared shapes on trust.
  void spoil_unsafe() {
    const std::vector<bool> is_fixed = find_fixed_shapes(graph_);
    for (TensorId id = 0; id < std::ssize(regions_); ++id) {
      const TensorDecl& tensor = graph_.tensors[id];
      if (!is_fixed[id] || tensor.is_observed || tensor.type != DataType::kFloat32) spoil(id);
    }
    for (const Node& node : graph_.nodes) {
      // One transpose cannot serve two regions.
      if (node.code == kTranspose && region_of(node.inputs[0]).can_cancel()) spoil(node.outputs[0]);
    }
  }

  // False if the node is no longer needed.
  bool rewrite(Node& node) {
    if (node.code == kTranspose && region_of(node.inputs[0]).can_cancel()) {
      make_reshape(node, regions_[node.inputs[0]].twin);
      return true;
    }
    if (node.outputs.empty() || !region_of(node.outputs[0]).can_cancel()) return true;
    const Shape shape = graph_.tensors[region_of(node.outputs[0]).first].shape;
    TensorId& twin = regions_[node.outputs[0]].twin;
    if (node.code == kReshape ||
        (node.code == kTranspose && graph_.input_of(node, 0).shape == shape)) {
      twin = node.code == kReshape ? regions_[node.inputs[0]].twin : node.inputs[0];
      return false;
    }
    twin = node.outputs[0] = add_like(node.outputs[0], shape);
    if (node.code == kTranspose) {
      make_reshape(node, node.inputs[0]);
      return true;
    }
    for (TensorId& id : node.inputs) {
      id = graph_.tensors[id].constant ? add_like(id, {graph_.tensors[id].shape.count()})
                                       : regions_[id].twin;
    }
    return true;
  }

  TensorId add_like(TensorId id, const Shape& shape) {
    TensorDecl tensor = graph_.tensors[id];
    tensor.shape = tensor.shape_signature = shape;
    return graph_.add_tensor(std::move(tensor));
  }

  void make_reshape(Node& node, TensorId input) {
    const auto sizes = std::make_shared<Shape>(graph_.output_of(node).shape);
    TensorDecl tensor = {.type = DataType::kInt32, .shape = {sizes->rank()}};
    tensor.constant = Constant{.bytes = std::as_bytes(std::span(sizes->begin(), sizes->end())),
                               .stored_type = DataType::kInt32,
                               .owner = sizes};
    node.code = kReshape;
    node.op = reshape_->op;
    node.attributes = reshape_->attributes;
    node.inputs = {input, graph_.add_tensor(std::move(tensor))};
  }

  Graph& graph_;
  std::vector<Region> regions_;
  // Any of the graph's. Its options count for nothing beside a new shape of int32.
  const Node* reshape_ = nullptr;
};

}  // namespace

Status cancel_transposes(Graph& graph, const PassContext& /*context*/) {
  // An older selection header keeps this pass, and may lack what it makes.
  if constexpr (build_has(kTranspose, DataType::kFloat32) &&
                build_runs(kReshape, DataType::kFloat32)) {
    const auto has = [&](OpCode code) {
      return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                         [&](const Node& node) { return node.code == code; });
    };
    if (has(kTranspose) && has(kReshape)) Canceller(graph).run();
  }
  return {};
}

}  // namespace twite::internal
