#include "runtime/schedule.h"

#include "graph/features.h"
#include "ops/operator.h"

namespace twite::internal {
namespace {

class Scheduler {
 public:
  Scheduler(const Graph& graph, Evaluator evaluator)
      : graph_(graph),
        evaluator_(evaluator),
        follows_from_shapes_(graph.tensors.size()),
        last_writer_(graph.tensors.size(), kOutside),
        last_reader_(graph.tensors.size(), kOutside),
        last_watcher_(graph.tensors.size(), kOutside) {}

  Schedule run() {
    schedule_.uses = count_uses(graph_);
    schedule_.last_readers = std::vector<NodeId>(graph_.tensors.size(), kNoNode);
    schedule_.owns_memory = std::vector<bool>(graph_.tensors.size());
    for (size_t id = 0; id < graph_.tensors.size(); ++id) {
      const TensorDecl& tensor = graph_.tensors[id];
      schedule_.owns_memory[id] = tensor.constant || tensor.is_variable || tensor.is_observed;
    }
    for (const TensorId id : graph_.inputs) schedule_.owns_memory[id] = true;
    for (const TensorId id : graph_.outputs) schedule_.owns_memory[id] = true;
    for (const Node& node : graph_.nodes) add(node);
    return std::move(schedule_);
  }

 private:
  static constexpr size_t kOutside = SIZE_MAX;

  bool is_known_early(TensorId id) const {
    return id == kNoTensor || graph_.tensors[id].constant || follows_from_shapes_[id];
  }

  KernelFunction find_shape_arithmetic(const Node& node) const {
    if constexpr (!kHasShapeArithmetic) return nullptr;
    if (node.op->effect == Effect::kStateful || sizes_own_outputs(graph_, node)) return nullptr;
    bool starts_from_a_shape = node.op->effect == Effect::kShapeOnly;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const TensorId id = node.inputs[i];
      if (planning_reads(node, i, true) && !is_known_early(id)) return nullptr;
      if (id != kNoTensor && follows_from_shapes_[id]) starts_from_a_shape = true;
    }
    if (!starts_from_a_shape) return nullptr;
    const Result<KernelFunction> kernel = evaluator_(graph_, node);
    return kernel.ok() ? *kernel : nullptr;
  }

  bool depends_on_data(const Node& node) const {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.op->value_inputs.contains(i) && !is_known_early(node.inputs[i])) return true;
    }
    return sizes_own_outputs(graph_, node);
  }

  void add(const Node& node) {
    const auto id = static_cast<NodeId>(schedule_.shape_arithmetic.size());
    const KernelFunction arithmetic = find_shape_arithmetic(node);
    schedule_.shape_arithmetic.push_back(arithmetic);

    std::vector<Segment>& segments = schedule_.segments;
    const bool stands_alone = depends_on_data(node);
    if (stands_alone || segments.empty() || segments.back().depends_on_data) {
      segments.emplace_back().first = id;
      segments.back().depends_on_data = stands_alone;
    }
    segments.back().end = id + 1;

    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (!node.has_input(i)) continue;
      schedule_.last_readers[node.inputs[i]] = id;
      read(node.inputs[i], planning_reads(node, i, arithmetic != nullptr));
    }
    for (const TensorId output : node.outputs) {
      last_writer_[output] = segments.size();
      follows_from_shapes_[output] = arithmetic != nullptr;
      if (arithmetic != nullptr || stands_alone) schedule_.owns_memory[output] = true;
    }
  }

  void read(TensorId id, bool for_planning) {
    const size_t current = schedule_.segments.size();
    if (graph_.tensors[id].constant || last_writer_[id] == current) return;
    Segment& segment = schedule_.segments.back();
    schedule_.owns_memory[id] = true;
    if (std::exchange(last_reader_[id], current) != current) segment.incoming.push_back(id);
    if (for_planning && std::exchange(last_watcher_[id], current) != current) {
      segment.watched.push_back(id);
    }
  }

  const Graph& graph_;
  Evaluator evaluator_;
  Schedule schedule_;
  std::vector<bool> follows_from_shapes_;

  // For each tensor, a segment's number, counting from 1.
  std::vector<size_t> last_writer_;
  std::vector<size_t> last_reader_;
  std::vector<size_t> last_watcher_;
};

}  // namespace

Schedule make_schedule(const Graph& graph, Evaluator evaluator) {
  return Scheduler(graph, evaluator).run();
}

bool planning_reads(const Node& node, size_t input, bool is_shape_arithmetic) {
  return node.op->value_inputs.contains(input) ||
         (is_shape_arithmetic && node.op->effect != Effect::kShapeOnly);
}

}  // namespace twite::internal
