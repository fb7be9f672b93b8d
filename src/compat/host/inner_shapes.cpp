#include "compat/host/inner_shapes.h"

#include "backends/reference/kernel.h"
#include "ops/control/calls.h"
#include "ops/operator.h"
#include "ops/shapes_ahead.h"

namespace twite::internal::host {
namespace {

// Its caller's budget is shared, since graphs that each call the next twice take very long.
class ShapeWalk {
 public:
  ShapeWalk(Subgraph& graph, int64_t& walks_left, int depth)
      : graph_(graph), walks_left_(walks_left), depth_(depth), values_(make_values(graph.source)) {}

  Result<bool> run(std::span<const Shape> inputs) {
    const Graph& source = graph_.source;
    if (inputs.size() != source.inputs.size()) return false;
    graph_.followed_shapes.assign(inputs.begin(), inputs.end());
    for (size_t i = 0; i < inputs.size(); ++i) TWITE_TRY(settle(source.inputs[i], inputs[i]));
    for (HostedNode& node : graph_.nodes) {
      if (node.parts.empty()) break;
      Result<bool> is_settled = node.is_foreign ? visit_foreign(node) : visit_own(node);
      if (!is_settled.ok())
        return in_context(is_settled.status(), {internal::describe(source, node.parts.back())});
      if (!*is_settled) return false;
    }
    return true;
  }

 private:
  Status settle(TensorId id, const Shape& shape) {
    values_[id].shape = shape;
    TWITE_ASSIGN(values_[id].bytes, byte_size(values_[id].type(), shape));
    if (static_cast<size_t>(id) >= graph_.source.file_tensor_count) return {};
    TfLiteTensor& shown = graph_.tensor(id);
    TWITE_TRY(set_sizes(shown, shape.sizes()));
    if (owns_data(shown))
      return shown.type == kTfLiteString ? Status() : reallocate(shown, values_[id].bytes);
    shown.data.data = nullptr;
    shown.bytes = values_[id].bytes;
    return {};
  }

  Result<bool> visit_foreign(HostedNode& node) {
    TWITE_TRY(graph_.prepare(node));
    for (const int id : elements_of(node.shown.outputs)) {
      if (graph_.tensor(id).allocation_type == kTfLiteDynamic) return false;
      values_[id].shape = Shape(elements_of(graph_.tensor(id).dims));
    }
    return true;
  }

  Result<bool> visit_own(const HostedNode& node) {
    for (const Node& part : node.parts) {
      const NodeView view(part, values_);
      // Only a delegate could run it, and that will size what the file has not.
      if (part.op == nullptr || !check_node(view).ok()) return true;
      TWITE_ASSIGN(const bool is_settled,
                   graphs_called_by(part).empty() ? infer(view) : call(view));
      if (!is_settled) return false;
    }
    return true;
  }

  Result<bool> infer(const NodeView& view) {
    const Node& node = view.node();
    if (node.code == OpCode::kReadVariable) {
      const TensorDecl& output = *view.output().decl;
      return output.shape.rank() > 0 && output.shape == output.shape_signature;
    }
    TWITE_ASSIGN(const bool is_inferred,
                 infer_ahead(graph_.source, node, values_, reference::find_kernel));
    if (!is_inferred) return false;
    for (const TensorId id : node.outputs) TWITE_TRY(settle(id, values_[id].shape));
    return true;
  }

  // All the branches must agree, and a loop must keep its shapes.
  Result<bool> call(const NodeView& view) {
    const Node& node = view.node();
    std::vector<Shape> inputs;
    for (int i = selector_count(node); i < view.input_count(); ++i)
      inputs.push_back(view.input(i).shape);
    std::optional<std::vector<Shape>> outputs;
    if (node.code == OpCode::kWhile) outputs = inputs;
    bool is_condition = node.code == OpCode::kWhile;
    for (const int32_t index : graphs_called_by(node)) {
      const auto& graphs = graph_.commons.graphs;
      if (static_cast<size_t>(index) >= graphs.size() || depth_ >= kMaxCallDepth ||
          --walks_left_ < 0)
        return false;
      ShapeWalk inner(*graphs[index], walks_left_, depth_ + 1);
      // A branch that these shapes do not fit may never be taken.
      const Result<bool> is_settled = inner.run(inputs);
      if (node.code == OpCode::kCallOnce) return true;
      if (!is_settled.ok() || !*is_settled) return false;
      if (std::exchange(is_condition, false)) continue;
      std::vector<Shape> shapes;
      shapes.reserve(inner.graph_.source.outputs.size());
      for (const TensorId id : inner.graph_.source.outputs)
        shapes.push_back(inner.values_[id].shape);
      if (outputs && *outputs != shapes) return false;
      outputs = std::move(shapes);
    }
    if (outputs->size() != node.outputs.size()) return false;
    for (size_t i = 0; i < outputs->size(); ++i) TWITE_TRY(settle(node.outputs[i], (*outputs)[i]));
    return true;
  }

  Subgraph& graph_;
  int64_t& walks_left_;
  int depth_;
  std::vector<Value> values_;
};

}  // namespace

Result<bool> find_inner_shapes(Subgraph& graph, std::span<const Shape> inputs) {
  int64_t walks_left = 16 * std::ssize(graph.commons.graphs) + 4 * std::ssize(graph.nodes);
  return ShapeWalk(graph, walks_left, 0).run(inputs);
}

}  // namespace twite::internal::host
