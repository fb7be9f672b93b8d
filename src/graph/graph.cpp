#include "graph/graph.h"

#include "base/text.h"

namespace twite::internal {

void append_text(std::string& text, TypeSet types) {
  std::string list;
  std::string_view last;
  for (int number = 0; number < kDataTypeCount; ++number) {
    const auto type = static_cast<DataType>(number);
    if (!types.contains(type)) continue;
    if (!last.empty()) append_item(list, last);
    last = name_of(type);
  }
  append_item(list, last, " or ");
  text += list;
}

TensorId Graph::add_tensor(TensorDecl tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<TensorId>(tensors.size() - 1);
}

std::string operator_name(const Node& node) {
  if (node.code == OpCode::kCustom) return node.custom_name;
  const std::string_view name = name_of(node.code);
  return name.empty() ? concat({"built-in operator ", static_cast<int32_t>(node.code)})
                      : std::string(name);
}

std::string describe(const Graph& graph, const Node& node) {
  std::string text = concat({"node ", node.origin, " (", operator_name(node)});
  if (!node.outputs.empty() && !graph.output_of(node).name.empty()) {
    text += concat({", output '", graph.output_of(node).name, "'"});
  }
  return text + ")";
}

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.tensors.size());
  for (size_t id = 0; id < uses.size(); ++id) {
    if (graph.tensors[id].is_observed || graph.tensors[id].is_variable) ++uses[id];
  }
  for (const TensorId id : graph.outputs) ++uses[id];
  for (const Node& node : graph.nodes) {
    for (const TensorId id : node.inputs) {
      if (id != kNoTensor) ++uses[id];
    }
  }
  return uses;
}

}  // namespace twite::internal
