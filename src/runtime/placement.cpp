#include "runtime/placement.h"

#include <algorithm>

#include "graph/constants.h"
#include "graph/features.h"
#include "runtime/partitioning.h"
#include "runtime/weight_set.h"

namespace twite::internal {
namespace {

class Placement {
 public:
  Placement(const Placer& placer, const Segment& segment, PlacedSegment& result)
      : placer_(placer), graph_(placer.graph), segment_(segment), result_(result) {}

  Status run() {
    if (!result_.setbacks.unfused.empty()) uses_ = placer_.schedule.uses;
    for (const TensorId id : result_.setbacks.unfused) ++uses_[id];
    late_refusals_.resize(segment_.end - segment_.first);
    for (const LateRefusal& refusal : result_.setbacks.refusals) note(refusal);
    for (NodeId id = segment_.first; id < segment_.end; ++id) {
      if (placer_.schedule.shape_arithmetic[id] != nullptr) continue;
      choices_.push_back(choose_from(id));
      id = choices_.back().node;
    }
    TWITE_TRY(check_all_are_taken());
    arrange_from(0);
    for (size_t next = 0; next < choices_.size();) {
      TWITE_ASSIGN(next, compile_from(next));
    }
    result_.refusals.resize(segment_.end - segment_.first);
    for (Choice& choice : choices_) {
      for (NodeId id = choice.first(); id < choice.node; ++id)
        result_.refusals[id - segment_.first] = choice.refusals;
      result_.refusals[choice.node - segment_.first] = std::move(choice.refusals);
    }
    return decode_constants();
  }

 private:
  struct Choice {
    NodeId node = 0;
    const Backend* backend = nullptr;
    std::unique_ptr<Recipe> recipe;
    std::vector<Refusal> refusals;
    const Composite* composite = nullptr;  // If it is taken whole. `node` is then its last.

    NodeId first() const {
      return kHasComposites && composite != nullptr ? composite->first : node;
    }
  };

  void note(const LateRefusal& refusal) {
    late_refusals_[refusal.node - segment_.first].push_back(refusal);
  }

  Result<std::unique_ptr<Recipe>> ask(const Backend& backend, NodeId id) const {
    for (const LateRefusal& refusal : late_refusals_[id - segment_.first]) {
      if (refusal.backend == &backend) return refusal.reason;
    }
    return backend.lower(graph_, graph_.nodes[id]);
  }

  // If `veto` is an error, it is the answer of any back end with a device that would accept.
  Choice choose(NodeId id, const Status& veto = {}) {
    Choice choice{id};
    for (const std::shared_ptr<const Backend>& backend : placer_.backends) {
      Result<std::unique_ptr<Recipe>> recipe = ask(*backend, id);
      if (kHasGpu && recipe.ok() && !veto.ok() && backend->device() != nullptr) recipe = veto;
      if (recipe.ok()) {
        choice.backend = backend.get();
        choice.recipe = *std::move(recipe);
        break;
      }
      if (const std::string_view reason = recipe.status().message(); !reason.empty()) {
        choice.refusals.push_back({std::string(backend->name()), std::string(reason)});
      }
    }
    return choice;
  }

  // The largest composite that starts at a node and is taken whole, or else the node.
  Choice choose_from(NodeId id) {
    if constexpr (kHasComposites) {
      const std::vector<Composite>& all = graph_.composites;
      auto next = std::partition_point(
          all.begin(), all.end(), [&](const Composite& composite) { return composite.first < id; });
      for (; next != all.end() && next->first == id; ++next) {
        if (Choice whole = choose_whole(*next); whole.backend != nullptr) return whole;
      }
    }
    return choose(id);
  }

  // It has no back end if one that takes all its parts comes before any that takes it whole.
  Choice choose_whole(const Composite& composite, const Status& veto = {}) {
    Choice choice = {.node = composite.end - 1, .composite = &composite};
    if (!is_intact(composite)) return choice;
    for (const std::shared_ptr<const Backend>& backend : placer_.backends) {
      Status refusal = backend->device() != nullptr ? veto : Status();
      if (refusal.ok()) choice.recipe = backend->lower_whole(graph_, composite);
      if (choice.recipe != nullptr) choice.backend = backend.get();
      for (NodeId id = composite.first;
           choice.recipe == nullptr && refusal.ok() && id < composite.end; ++id)
        refusal = ask(*backend, id).status();
      if (refusal.ok()) break;
      if (!refusal.message().empty())
        choice.refusals.push_back({std::string(backend->name()), std::string(refusal.message())});
    }
    return choice;
  }

  // Whether it lies in this segment, and no setback has touched it.
  bool is_intact(const Composite& composite) const {
    if (composite.end > segment_.end) return false;
    for (NodeId id = composite.first; id < composite.end; ++id) {
      if (placer_.schedule.shape_arithmetic[id] != nullptr ||
          !late_refusals_[id - segment_.first].empty())
        return false;
      for (const TensorId output : graph_.nodes[id].outputs) {
        if (!uses_.empty() && uses_[output] != placer_.schedule.uses[output]) return false;
      }
    }
    return true;
  }

  static bool is_on_device(const Choice& choice) { return choice.backend->device() != nullptr; }

  // Makes the devices' partitions few, and gives the small ones back to the host.
  void arrange_from(size_t first) {
    const std::span<Choice> choices = std::span(choices_).subspan(first);
    if (!kHasGpu || std::none_of(choices.begin(), choices.end(), is_on_device)) return;
    regroup(choices);
    // To have all of a model on the GPU is the user's wish, however small it is.
    const bool is_whole_model = !placer_.is_part_of_model && placer_.schedule.segments.size() == 1;
    for (size_t start = first, end = 0; start < choices_.size(); start = end) {
      end = end_of_partition(start);
      if (!is_on_device(choices_[start]) || (is_whole_model && end - start == choices_.size()))
        continue;
      give_back_if_small(std::span(choices_).subspan(start, end - start));
    }
    regroup(choices);
  }

  void regroup(std::span<Choice> choices) {
    std::vector<NodeId> nodes;
    for (const Choice& choice : choices) nodes.push_back(choice.node);
    std::vector<Choice> by_node(segment_.end - segment_.first);
    for (Choice& choice : choices) by_node[choice.node - segment_.first] = std::move(choice);
    const auto node_of = [&](NodeId id) -> const Node& {
      const Composite* const composite = by_node[id - segment_.first].composite;
      return composite != nullptr ? composite->node : graph_.nodes[id];
    };
    nodes = group_by_place(graph_, std::move(nodes), node_of, [&](NodeId id) {
      return by_node[id - segment_.first].backend->device();
    });
    for (size_t i = 0; i < nodes.size(); ++i)
      choices[i] = std::move(by_node[nodes[i] - segment_.first]);
  }

  void give_back_if_small(std::span<Choice> island) {
    const Status veto = check_pays_for_transfers(graph_, nodes_of(island), placer_.schedule.uses);
    if (veto.ok()) return;
    std::vector<Choice> on_host;
    for (const Choice& choice : island) {
      on_host.push_back(choice.composite != nullptr ? choose_whole(*choice.composite, veto)
                                                    : choose(choice.node, veto));
      if (on_host.back().backend == nullptr) return;
    }
    std::move(on_host.begin(), on_host.end(), island.begin());
  }

  static std::vector<NodeId> nodes_of(std::span<const Choice> choices) {
    std::vector<NodeId> nodes;
    for (const Choice& choice : choices) {
      for (NodeId id = choice.first(); id <= choice.node; ++id) nodes.push_back(id);
    }
    return nodes;
  }

  // A partition's nodes are in the graph's order.
  size_t end_of_partition(size_t first) const {
    size_t end = first + 1;
    while (end < choices_.size() && choices_[end].backend == choices_[first].backend &&
           choices_[end].node > choices_[end - 1].node) {
      ++end;
    }
    return end;
  }

  // Names one node for each distinct set of reasons.
  Status check_all_are_taken() const {
    constexpr size_t kMostListed = 32;
    std::vector<std::string> listed;
    std::string message;
    int refused = 0;
    for (const Choice& choice : choices_) {
      if (choice.backend != nullptr) continue;
      ++refused;
      std::string reasons;
      for (const Refusal& refusal : choice.refusals) {
        append_item(reasons, concat({refusal.backend, ": ", refusal.reason}), "; ");
      }
      if (listed.size() < kMostListed && std::count(listed.begin(), listed.end(), reasons) == 0) {
        message += concat({"\n  ", describe(graph_, graph_.nodes[choice.node]), ": ", reasons});
        listed.push_back(std::move(reasons));
      }
    }
    TWITE_REFUSE_UNLESS(refused == 0, "no back end in the list takes ", refused,
                        refused == 1 ? " node:" : " nodes, among them:", message);
    return {};
  }

  // Compiles the partition that starts at a choice, and gives the choice to go on from.
  Result<size_t> compile_from(size_t first) {
    const Backend* backend = choices_[first].backend;
    std::vector<Partition::Member> members;
    for (size_t i = first, end = end_of_partition(first); i < end; ++i) {
      members.push_back({choices_[i].node, choices_[i].recipe.get(), choices_[i].composite});
    }
    Compilation compilation =
        backend->compile({graph_, members, uses_.empty() ? placer_.schedule.uses : uses_,
                          placer_.schedule.last_readers, placer_.evaluator, placer_.weights});
    if (compilation.status.ok()) {
      for (std::unique_ptr<Step>& step : compilation.steps) {
        result_.steps.push_back({std::move(step), backend});
      }
      return first + members.size();
    }
    if (!is_refusal(compilation.status)) return compilation.status;

    size_t failed = first;
    while (choices_[failed].node != compilation.failed_node) ++failed;
    if (kHasComposites && choices_[failed].composite != nullptr) {
      take_apart(failed);
      TWITE_TRY(check_all_are_taken());
    } else {
      result_.setbacks.refusals.push_back({compilation.failed_node, backend,
                                           in_context(compilation.status, {"failed to compile"})});
      note(result_.setbacks.refusals.back());
      choices_[failed] = choose(compilation.failed_node);
    }
    if (choices_[failed].backend == nullptr) return check_all_are_taken();
    arrange_from(first);
    return first;
  }

  void take_apart(size_t choice) {
    const Composite& composite = *choices_[choice].composite;
    choices_[choice] = choose(composite.first);
    for (NodeId id = composite.first + 1; id < composite.end; ++id)
      choices_.insert(choices_.begin() + ++choice, choose(id));
  }

  Status decode_constants() {
    if constexpr (!kHasEncodedConstants) return {};
    std::vector<TensorId> read;
    for (const PlacedStep& placed : result_.steps) {
      read.insert(read.end(), placed.step->inputs.begin(), placed.step->inputs.end());
    }
    for (NodeId id = segment_.first; id < segment_.end; ++id) {
      const Node& node = graph_.nodes[id];
      const bool is_arithmetic = placer_.schedule.shape_arithmetic[id] != nullptr;
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.has_input(i) && planning_reads(node, i, is_arithmetic)) {
          read.push_back(node.inputs[i]);
        }
      }
    }
    WeightBatch batch(placer_.weights);
    for (const TensorId id : read) {
      const TensorDecl& tensor = graph_.tensors[id];
      if (!tensor.constant || tensor.is_plain_constant()) continue;
      TWITE_ASSIGN(const Weights elements, batch.decode(tensor));
      result_.decoded_constants.emplace_back(id, elements.data);
      release_constant(graph_, tensor);
    }
    batch.commit();
    return {};
  }

  const Placer& placer_;
  const Graph& graph_;
  const Segment& segment_;
  PlacedSegment& result_;
  std::vector<Choice> choices_;
  std::vector<std::vector<LateRefusal>> late_refusals_;  // For each node.
  std::vector<int> uses_;  // Only where they differ from the schedule's.
};

}  // namespace

Result<std::shared_ptr<const PlacedSegment>> Placer::place(const Segment& segment,
                                                           Setbacks setbacks) const {
  auto result = std::make_shared<PlacedSegment>();
  result->setbacks = std::move(setbacks);
  TWITE_TRY(Placement(*this, segment, *result).run());
  return result;
}

}  // namespace twite::internal
