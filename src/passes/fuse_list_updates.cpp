// Converters write "list[i] = item", which a Keras RNN does at each turn, as the concatenation of
// list[:i], item and list[i + 1:]. The parts change shape with i, and would be planned again each
// time. One node for the whole has a shape that does not.
#include "ops/layout/concatenation.h"
#include "ops/layout/slicing.h"
#include "ops/operator.h"
#include "passes/pass.h"

namespace twite::internal {
namespace {

class Matcher {
 public:
  explicit Matcher(const Graph& graph) : graph_(graph), writers_(graph) {}

  // The list, the item and the index, or nothing if the node is no such update.
  std::vector<TensorId> operands_of(const Node& join) const {
    if (!joins_rows(&join, 3)) return {};
    const Node* head = writers_.of(join.inputs[0], OpCode::kSlice);
    const Node* tail = writers_.of(join.inputs[2], OpCode::kSlice);
    if (head == nullptr || tail == nullptr || head->inputs[0] != tail->inputs[0] ||
        !is_all(head->inputs[1], 0) || !is_all(tail->inputs[2], -1)) {
      return {};
    }
    const int64_t rank = graph_.input_of(*head, 1).shape.count();
    const TensorId index = first_entry(head->inputs[2], rank, -1);
    if (index == kNoTensor || !is_next(first_entry(tail->inputs[1], rank, 0), index)) return {};
    const TensorDecl& whole = graph_.output_of(join);
    for (const TensorId id : {head->inputs[0], join.inputs[0], join.inputs[1], join.inputs[2]}) {
      const TensorDecl& part = graph_.tensors[id];
      if (part.is_variable || part.type != whole.type || part.quantization != whole.quantization) {
        return {};
      }
    }
    if (!kPlainTypes.contains(whole.type) || graph_.tensors[index].is_variable) return {};
    return {head->inputs[0], join.inputs[1], index};
  }

 private:
  static bool joins_rows(const Node* node, size_t parts) {
    return node != nullptr && node->code == OpCode::kConcatenation &&
           node->inputs.size() == parts && node->attributes_as<ConcatenationAttributes>().axis == 0;
  }

  bool is_all(TensorId id, int64_t wanted) const {
    const TensorDecl& tensor = graph_.tensors[id];
    if (!tensor.is_plain_constant() || !kIndexTypes.contains(tensor.type) ||
        tensor.shape.count() > kMaxRank) {
      return false;
    }
    const Value value = make_value(tensor);
    for (int64_t i = 0; i < value.count(); ++i) {
      if (value.integer_at(i) != wanted) return false;
    }
    return true;
  }

  // The x of a vector [x, rest, ..., rest] of this length, from before x was given its one axis.
  TensorId first_entry(TensorId vector, int64_t length, int64_t rest) const {
    if (const Node* join = writers_.of(vector, OpCode::kConcatenation); joins_rows(join, 2)) {
      if (!is_all(join->inputs[1], rest)) return kNoTensor;
      length -= graph_.input_of(*join, 1).shape.count();
      vector = join->inputs[0];
    }
    if (length != 1) return kNoTensor;
    for (const OpCode code : {OpCode::kReshape, OpCode::kExpandDims}) {
      if (const Node* view = writers_.of(vector, code)) return view->inputs[0];
    }
    return vector;
  }

  bool is_next(TensorId id, TensorId index) const {
    const Node* sum = writers_.of(id, OpCode::kAdd);
    if (sum == nullptr || !kIndexTypes.contains(graph_.tensors[index].type)) return false;
    return (sum->inputs[0] == index && is_all(sum->inputs[1], 1)) ||
           (sum->inputs[1] == index && is_all(sum->inputs[0], 1));
  }

  const Graph& graph_;
  Writers writers_;
};

}  // namespace

Status fuse_list_updates(Graph& graph, const PassContext& /*context*/) {
  const Matcher matcher(graph);
  for (Node& node : graph.nodes) {
    std::vector<TensorId> operands = matcher.operands_of(node);
    if (operands.empty()) continue;
    node.code = kListUpdate.code;
    node.op = &kListUpdate;
    node.inputs = std::move(operands);
    node.attributes = nullptr;
  }
  return {};
}

}  // namespace twite::internal
