#include "explain/diagram.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include "commands/steps.h"
#include "inspector.h"
#include "ops/control/calls.h"
#include "support/terminal.h"

namespace twite::cli {
namespace {

using namespace internal;

// Finds a node's line in the report, where it is known only by what a user would know it by.
class ReportIndex {
 public:
  struct Entry {
    size_t step;
    const NodeReport* node;
  };

  explicit ReportIndex(const Report& report) {
    for (size_t i = 0; i < report.steps.size(); ++i) {
      for (const NodeReport& node : report.steps[i].nodes) {
        entries_[{report.steps[i].graph, node.index, node.op, node.output_name}].push_back(
            {i, &node});
      }
    }
  }

  // The nodes of an inlined composite can be alike, and are then given in turn.
  std::optional<Entry> take(int index, const Graph& graph, const Node& node) {
    const std::string name(node.outputs.empty() ? "" : graph.output_of(node).name);
    std::deque<Entry>& alike = entries_[{index, node.origin, operator_name(node), name}];
    if (alike.empty()) return {};
    const Entry first = alike.front();
    alike.pop_front();
    return first;
  }

 private:
  std::map<std::tuple<int, int, std::string, std::string>, std::deque<Entry>> entries_;
};

class DiagramBuilder {
 public:
  DiagramBuilder(int index, const GraphRunner& runner)
      : runner_(runner), graph_(runner.graph()), diagram_{index, graph_.name} {}

  Diagram build(const Report& report, ReportIndex& lines) {
    for (const Node& node : graph_.nodes) add_node(node, report, lines);
    for (const TensorId id : graph_.outputs) {
      Box box = port(Box::Kind::kOutput, id);
      add_source(box, id);
      diagram_.boxes.push_back(std::move(box));
    }
    for (const TensorId id : graph_.inputs) box_of(id);
    for (const SegmentPlan& plan : runner_.plans()) add_columns(plan);
    return std::move(diagram_);
  }

 private:
  void describe_result(Box& box, TensorId id) const {
    const Value& value = runner_.value(id);
    box.tensor = value.decl->name;
    box.type = name_of(value.type());
    box.shape = shape_text(value.shape.sizes());
  }

  Box port(Box::Kind kind, TensorId id) const {
    Box box = {kind, std::string(graph_.tensors[id].name)};
    describe_result(box, id);
    return box;
  }

  // An input gets its box when it is first read, which keeps the two close.
  std::optional<size_t> box_of(TensorId id) {
    if (const auto found = writers_.find(id); found != writers_.end()) return found->second;
    if (!runner_.is_input(id)) return {};
    diagram_.boxes.push_back(port(Box::Kind::kInput, id));
    return writers_[id] = diagram_.boxes.size() - 1;
  }

  void add_source(Box& box, TensorId id) {
    const std::optional<size_t> source = box_of(id);
    if (source && std::count(box.sources.begin(), box.sources.end(), *source) == 0) {
      box.sources.push_back(*source);
    }
  }

  void add_node(const Node& node, const Report& report, ReportIndex& lines) {
    Box box = {.title = operator_name(node), .number = node_number(diagram_.graph, node.origin)};
    if (const std::optional<ReportIndex::Entry> line = lines.take(diagram_.graph, graph_, node)) {
      box.step = line->step;
      box.backend = report.steps[line->step].backend;
      box.refusals = line->node->refusals;
    }
    for (const TensorId id : node.inputs) add_source(box, id);
    for (const int32_t called : graphs_called_by(node)) box.called_graphs.push_back(called);

    if (is_activation_of_last_box(node, box)) {
      diagram_.boxes.back().title += "+" + box.title;
    } else {
      diagram_.boxes.push_back(std::move(box));
    }
    if (!node.outputs.empty()) describe_result(diagram_.boxes.back(), node.outputs[0]);
    for (const TensorId id : node.outputs) writers_[id] = diagram_.boxes.size() - 1;
    boxes_of_nodes_.push_back(diagram_.boxes.size() - 1);
  }

  // Import gives the tensor between the two the name of the result.
  bool is_activation_of_last_box(const Node& node, const Box& box) const {
    if (box.sources != std::vector{diagram_.boxes.size() - 1} || node.inputs.size() != 1 ||
        node.outputs.size() != 1) {
      return false;
    }
    const Box& last = diagram_.boxes.back();
    return last.number == box.number && last.step == box.step &&
           last.tensor == graph_.output_of(node).name;
  }

  void add_columns(const SegmentPlan& plan) {
    const size_t first = diagram_.columns.size();
    std::map<TensorId, ArenaBlock> blocks;
    for (const MemoryPlan::Binding& binding : plan.memory.bindings) {
      if (binding.owner != kNoTensor) continue;
      blocks[binding.tensor] = {.box = writers_.at(binding.tensor),
                                .offset = binding.offset,
                                .bytes = runner_.value(binding.tensor).bytes};
    }
    for (size_t i = 0; i < plan.placed->steps.size(); ++i) {
      const Step& step = *plan.placed->steps[i].step;
      const size_t box = boxes_of_nodes_[*std::max_element(step.nodes.begin(), step.nodes.end())];
      const size_t column = first + i;
      diagram_.columns.push_back(box);
      for (const TensorId id : step.inputs) {
        if (blocks.contains(id)) blocks[id].last_column = column;
      }
      for (const TensorId id : step.outputs) {
        if (blocks.contains(id)) blocks[id].first_column = blocks[id].last_column = column;
      }
      // A segment that no run has reached has no tasks.
      if (i < plan.tasks.size() && plan.tasks[i]->scratch_bytes > 0) {
        diagram_.arena.push_back({box, true, column, column, plan.memory.scratch_offsets[i],
                                  plan.tasks[i]->scratch_bytes});
      }
    }
    for (const auto& [id, block] : blocks) diagram_.arena.push_back(block);
  }

  const GraphRunner& runner_;
  const Graph& graph_;
  Diagram diagram_;
  std::map<TensorId, size_t> writers_;
  std::vector<size_t> boxes_of_nodes_;
};

}  // namespace

std::vector<Diagram> make_diagrams(const LoadedModel& loaded, const Report& report) {
  SessionState& state = Inspector::state_of(loaded.session);
  ReportIndex lines(report);
  std::vector<Diagram> diagrams;
  for (int index = 0; index < std::ssize(state.compiled().graphs); ++index) {
    if (!state.compiled().graphs[index].is_compiled) continue;
    diagrams.push_back(DiagramBuilder(index, *take(state.graph(index))).build(report, lines));
  }
  return diagrams;
}

std::string_view colour_of(std::string_view backend) {
  constexpr std::pair<std::string_view, std::string_view> kColours[] = {{"cpu", "#1f6fc5"},
                                                                        {"opencl", "#0b8468"},
                                                                        {"gles", "#9348a8"},
                                                                        {"reference", "#c9500a"},
                                                                        {"runtime", "#7d6c12"}};
  for (const auto& [name, colour] : kColours) {
    if (name == backend) return colour;
  }
  return "#6b7480";
}

}  // namespace twite::cli
