#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/bound_tensors.h"
#include "runtime/segment_plan.h"
#include "runtime/session_state.h"

namespace twite::internal {

// Gives a value a shape, if its scales allow that one, and memory that is safe to read.
Status allocate_blank(Value& value, const Shape& shape);

// One graph's tensors, plans and arena in one session.
//
// Inputs, outputs and variables have memory of their own, unless they are bound to a buffer.
class GraphRunner {
 public:
  static Result<std::unique_ptr<GraphRunner>> create(SessionState& session, int index);

  SessionState& session() const { return session_; }
  const Graph& graph() const { return placer_.graph; }
  Value& value(TensorId id) { return values_[id]; }
  const Value& value(TensorId id) const { return values_[id]; }
  Value& input(size_t position) { return values_[graph().inputs[position]]; }
  Value& output(size_t position) { return values_[graph().outputs[position]]; }

  // Null if no signature leads to this graph.
  const Signature* first_signature() const;

  bool is_input(TensorId id) const { return (roles_[id] & kInput) != 0; }
  bool is_output(TensorId id) const { return (roles_[id] & kOutput) != 0; }

  // Also for a variable. Either keeps its contents if the shape is the one it has.
  Status resize_input(TensorId id, const Shape& shape);

  // Plans as far as the inputs' shapes allow: up to the first node whose shapes only a run can
  // tell, or until it has done `most_work` (see estimate_work), since it cannot be cancelled.
  Status prepare(int64_t most_work = int64_t{1} << 26);
  Status run();

  // An input whose memory the caller has no more use for, and an output that its one reader updates
  // it into. In a run, the two share that memory if they can.
  struct Donation {
    TensorId input;
    TensorId output;
  };
  std::span<const Donation> donations;

  bool has_fixed_work() const;

  // As prepare(), and tells whether that was the whole graph.
  Result<bool> plan_ahead();

  // A private copy of a constant's elements, which a caller cannot harm the model through.
  Result<Value*> copy_of_constant(TensorId id);

  // Bindings hold when the user runs this graph, and not when another graph calls it.
  Status bind(TensorId id, const TensorBuffer& handle);
  const BoundTensor* binding_of(TensorId id) const {
    return bound_tensors_ != nullptr ? bound_tensors_->find(id) : nullptr;
  }

  void reset_variables();
  void clear_timings();

  std::span<const SegmentPlan> plans() const { return plans_; }
  size_t arena_bytes() const { return arena_.capacity(); }

 private:
  enum Role : uint8_t { kInput = 1, kOutput = 2 };

  GraphRunner(SessionState& session, int index);

  Status allocate_borders();
  Status expect_compiled() const;
  Status check_files() const;
  bool foresee(size_t segment);
  Status update(SegmentPlan& plan);
  void give_back_memory(SegmentPlan& first);
  void take_donations(const SegmentPlan& plan);
  Status run_segment(SegmentPlan& plan, BoundTensors* bound);

  SessionState& session_;
  int index_;
  Placer placer_;
  std::vector<Value> values_;
  std::vector<uint8_t> roles_;
  std::vector<std::shared_ptr<void>> node_states_;
  std::vector<SegmentPlan> plans_;
  std::vector<Value> constant_copies_;
  std::unique_ptr<BoundTensors> bound_tensors_;  // Null until the first is bound.
  Buffer arena_;
  bool is_running_ = false;
};

}  // namespace twite::internal
