#include "runtime/segment_plan.h"

#include <algorithm>

#include "graph/features.h"
#include "ops/operator.h"
#include "runtime/session_state.h"

namespace twite::internal {
namespace {

// A fused step that names no culprit is taken apart first: its nodes may each do well alone, and if
// not, the next attempt shows which one is at fault.
void record_failure(const Graph& graph, const PlacedStep& failed, NodeId culprit,
                    const Status& reason, Setbacks& setbacks, std::vector<bool>& is_unfused) {
  if (is_unfused.empty()) {
    is_unfused = std::vector<bool>(graph.tensors.size());
    for (const TensorId id : setbacks.unfused) is_unfused[id] = true;
  }
  const std::vector<NodeId>& nodes = failed.step->nodes;
  const size_t known = setbacks.unfused.size();
  // A composite that was taken whole is at fault before any of its nodes is.
  for (const Composite& composite : graph.composites) {
    if (!kHasComposites || culprit < composite.first || culprit >= composite.end) continue;
    const TensorId inner = graph.nodes[composite.first].outputs[0];
    if (!is_unfused[inner]) setbacks.unfused.push_back(inner);
    is_unfused[inner] = true;
  }
  for (size_t i = 0; culprit == kNoNode && nodes.size() > 1 && i < nodes.size(); ++i) {
    for (const TensorId id : graph.nodes[nodes[i]].outputs) {
      if (!is_unfused[id]) setbacks.unfused.push_back(id);
      is_unfused[id] = true;
    }
  }
  if (setbacks.unfused.size() == known) {
    setbacks.refusals.push_back({culprit != kNoNode ? culprit : nodes[0], failed.backend,
                                 in_context(reason, {"failed to plan"})});
  }
}

}  // namespace

Status SegmentPlan::update(const Placer& placer, std::span<Value> values, SessionState& session) {
  if (is_current(values)) return {};
  is_planned_ = false;
  tasks.clear();
  border_uses.reset();
  bind_constants(values);
  TWITE_TRY(infer_shapes(placer, values, session));
  TWITE_TRY(plan_tasks(placer, values, session.pool.threads()));
  const std::vector<bool>& owns_memory = placer.schedule.owns_memory;
  std::vector<TensorNote>& notes = session.tensor_notes;
  if (notes.size() < values.size()) notes = std::vector<TensorNote>(values.size());
  TWITE_ASSIGN(memory, plan_memory(placed->steps, tasks, values, owns_memory, notes));
  for (NodeId id = segment_->first; id < segment_->end; ++id) {
    const Node& node = placer.graph.nodes[id];
    if (sizes_own_outputs(placer.graph, node)) continue;
    for (const TensorId output : node.outputs) {
      if (!owns_memory[output]) continue;
      const Status status = values[output].allocate(values[output].shape, Buffer::Pages::kOwn);
      if (!status.ok()) return in_context(status, {describe(placer.graph, node)});
    }
  }
  timings.resize(tasks.size());
  return remember(values);
}

void SegmentPlan::give_back_memory(const Graph& graph, std::span<Value> values) {
  is_planned_ = false;
  tasks.clear();
  for (NodeId id = segment_->first; id < segment_->end; ++id) {
    for (const TensorId output : graph.nodes[id].outputs) {
      values[output] = make_value(graph.tensors[output]);
    }
  }
}

bool SegmentPlan::is_current(std::span<const Value> values) const {
  if (!is_planned_) return false;
  for (size_t i = 0; i < incoming_shapes_.size(); ++i) {
    if (values[segment_->incoming[i]].shape != incoming_shapes_[i]) return false;
  }
  for (size_t i = 0; i < watched_contents_.size(); ++i) {
    const std::span<const std::byte> now = values[segment_->watched[i]].elements<std::byte>();
    const std::span<const std::byte> then = watched_contents_[i].elements<std::byte>();
    if (!std::equal(now.begin(), now.end(), then.begin(), then.end())) return false;
  }
  return true;
}

Status SegmentPlan::remember(std::span<const Value> values) {
  incoming_shapes_.clear();
  for (const TensorId id : segment_->incoming) incoming_shapes_.push_back(values[id].shape);
  if (watched_contents_.empty()) watched_contents_ = std::vector<Value>(segment_->watched.size());
  for (size_t i = 0; i < watched_contents_.size(); ++i) {
    TWITE_TRY(watched_contents_[i].assign(values[segment_->watched[i]]));
  }
  is_planned_ = true;
  return {};
}

void SegmentPlan::bind_constants(std::span<Value> values) const {
  for (const auto& [id, data] : placed->decoded_constants) {
    if (values[id].data != nullptr) continue;
    values[id].data = data;
    values[id].bytes = values[id].count() * values[id].element_bytes();
  }
}

Status SegmentPlan::infer_shapes(const Placer& placer, std::span<Value> values,
                                 SessionState& session) const {
  // Should planning stop, no output may keep memory of its old size.
  for (NodeId id = segment_->first; id < segment_->end; ++id) {
    for (const TensorId output : placer.graph.nodes[id].outputs) values[output].data = nullptr;
  }
  for (NodeId id = segment_->first; id < segment_->end; ++id) {
    const Node& node = placer.graph.nodes[id];
    const NodeView view(node, values);
    Status status = node.op->infer != nullptr ? infer_node(view) : Status();
    const KernelFunction kernel = placer.schedule.shape_arithmetic[id];
    if (kHasShapeArithmetic && kernel != nullptr) {
      if (status.ok()) status = session.spend(estimate_work(view));
      if (status.ok()) status = evaluate(kernel, view);
    }
    if (!status.ok()) return in_context(status, {describe(placer.graph, node)});
  }
  return {};
}

Status SegmentPlan::plan_tasks(const Placer& placer, std::span<Value> values, int threads) {
  while (true) {
    Setbacks setbacks = placed->setbacks;
    std::vector<bool> is_unfused;
    for (const PlacedStep& next : placed->steps) {
      NodeId culprit = kNoNode;
      Result<std::unique_ptr<Task>> task = next.step->plan({values, threads, &culprit});
      if (task.ok()) {
        tasks.push_back(*std::move(task));
      } else if (!is_refusal(task.status())) {
        return task.status();
      } else {
        record_failure(placer.graph, next, culprit, task.status(), setbacks, is_unfused);
      }
    }
    if (tasks.size() == placed->steps.size()) return {};
    tasks.clear();
    timings.clear();
    TWITE_ASSIGN(placed, placer.place(*segment_, std::move(setbacks)));
    bind_constants(values);
  }
}

}  // namespace twite::internal
