#include "runtime/graph_runner.h"

#include <algorithm>
#include <cstring>

#include "base/float_mode.h"
#include "base/poison.h"
#include "graph/constants.h"
#include "graph/features.h"
#include "graph/strings.h"
#include "ops/control/calls.h"
#include "ops/operator.h"
#include "runtime/control/kernels.h"

namespace twite::internal {
namespace {

// Under AddressSanitizer, a step can then touch nothing in the arena that it has not listed.
void fence_step([[maybe_unused]] const Buffer& arena, [[maybe_unused]] const SegmentPlan& plan,
                [[maybe_unused]] size_t index, [[maybe_unused]] const RunContext& context) {
#if defined(TWITE_HAS_ASAN)
  poison(arena.data(), arena.capacity());
  unpoison(context.scratch, plan.tasks[index]->scratch_bytes);
  const Step& step = *plan.placed->steps[index].step;
  for (const std::vector<TensorId>* ids : {&step.inputs, &step.outputs}) {
    for (const TensorId id : *ids) {
      const Value& value = context.values[id];
      if (value.data >= arena.data() && value.data < arena.data() + arena.capacity()) {
        unpoison(value.data, value.bytes);
      }
    }
  }
#endif
}

void reset_if_variable(Value& value) {
  if (!value.decl->is_variable || value.type() == DataType::kString) return;
  const bool has_zero_point = kByteTypes.contains(value.type());
  std::memset(value.data, has_zero_point ? value.quantization().zero_point() : 0, value.bytes);
}

}  // namespace

Status allocate_blank(Value& value, const Shape& shape) {
  TWITE_TRY(byte_size(value.type(), shape).status());
  TWITE_TRY(check_quantization(value.quantization(), shape));
  // A tensor that is bound to a caller's buffer may never use its own.
  return value.type() == DataType::kString ? assign_empty_strings(value, shape)
                                           : value.allocate(shape, Buffer::Pages::kOwn);
}

GraphRunner::GraphRunner(SessionState& session, int index)
    : session_(session),
      index_(index),
      placer_(session.compiled().placer(index)),
      values_(make_values(graph())),
      roles_(values_.size()),
      node_states_(graph().nodes.size()) {
  for (const TensorId id : graph().inputs) roles_[id] |= kInput;
  for (const TensorId id : graph().outputs) roles_[id] |= kOutput;
  const CompiledGraph& compiled = session.compiled().graphs[index];
  for (size_t i = 0; i < compiled.segments.size(); ++i) {
    plans_.emplace_back(compiled.schedule.segments[i], compiled.segments[i]);
  }
}

Result<std::unique_ptr<GraphRunner>> GraphRunner::create(SessionState& session, int index) {
  std::unique_ptr<GraphRunner> runner(new GraphRunner(session, index));
  TWITE_TRY(runner->allocate_borders());
  runner->reset_variables();
  return runner;
}

Status GraphRunner::allocate_borders() {
  for (const TensorId id : graph().inputs)
    TWITE_TRY(allocate_blank(values_[id], values_[id].shape));
  for (Value& value : values_) {
    if (value.decl->is_variable) TWITE_TRY(allocate_blank(value, value.shape));
  }
  for (const TensorId id : graph().outputs) {
    if (!values_[id].is_constant()) continue;
    TWITE_ASSIGN(values_[id], decode_constant(graph().tensors[id]));
  }
  return {};
}

const Signature* GraphRunner::first_signature() const {
  const Program& program = session_.compiled().program;
  for (const Signature& signature : program.signatures) {
    if (&program.graphs[signature.graph] == &graph()) return &signature;
  }
  return nullptr;
}

Status GraphRunner::resize_input(TensorId id, const Shape& shape) {
  Value& value = values_[id];
  if (value.shape == shape) return {};
  Status status = allocate_blank(value, shape);
  if (!status.ok() && status.code() == ErrorCode::kOutOfMemory && !plans_.empty()) {
    // The results of the old shape may be all that is in the way.
    give_back_memory(plans_.front());
    status = allocate_blank(value, shape);
  }
  TWITE_TRY(status);
  // A shape that was too large to run must not go on holding the memory that a smaller one needs.
  if (value.type() != DataType::kString && value.bytes < value.storage.capacity() / 2 &&
      value.storage.renew(value.bytes, Buffer::Pages::kOwn).ok()) {
    value.data = value.storage.data();
  }
  reset_if_variable(value);
  return {};
}

Status GraphRunner::bind(TensorId id, const TensorBuffer& handle) {
  if (!is_input(id) && !is_output(id)) return invalid_argument({"it is not an input or an output"});
  if (bound_tensors_ == nullptr) bound_tensors_ = BoundTensors::create(placer_);
  return bound_tensors_->bind({id, &values_[id], is_input(id), handle});
}

Result<Value*> GraphRunner::copy_of_constant(TensorId id) {
  const MemoryBudget::Scope scope(session_.budget);
  if (constant_copies_.empty()) constant_copies_ = std::vector<Value>(values_.size());
  Value& copy = constant_copies_[id];
  if (copy.data == nullptr) {
    TWITE_TRY(check_files());
    TWITE_ASSIGN(const Value decoded, decode_constant(graph().tensors[id]));
    copy.decl = decoded.decl;
    TWITE_TRY(copy.assign(decoded));
    if (Status status = check_files(); !status.ok()) {
      copy.data = nullptr;
      return status;
    }
  }
  return &copy;
}

void GraphRunner::reset_variables() {
  for (Value& value : values_) reset_if_variable(value);
}

void GraphRunner::clear_timings() {
  for (SegmentPlan& plan : plans_) {
    plan.timings.assign(plan.timings.size(), {});
    for (const std::unique_ptr<Task>& task : plan.tasks) {
      for (TaskPart& part : task->parts) part.seconds = 0;
    }
  }
}

Status GraphRunner::update(SegmentPlan& plan) {
  // Memory is kept from plan to plan, so what earlier shapes left may be all that is in the way.
  for (bool is_first_try = true;; is_first_try = false) {
    Status status = plan.update(placer_, values_, session_);
    // Nothing in the arena outlives its segment, so all the segments share it.
    if (status.ok()) status = arena_.reserve(plan.memory.arena_bytes);
    if (status.ok() || status.code() != ErrorCode::kOutOfMemory) return status;
    give_back_memory(plan);
    if (!is_first_try) return status;
  }
}

// Frees what neither the segments before this one nor the callers of this graph still need.
void GraphRunner::give_back_memory(SegmentPlan& first) {
  for (SegmentPlan& plan : std::span(&first, plans_.data() + plans_.size())) {
    plan.give_back_memory(graph(), values_);
  }
  arena_ = {};
  session_.workspace = {};
}

Status GraphRunner::expect_compiled() const {
  if (session_.compiled().graphs[index_].is_compiled) return {};
  return invalid_argument({"subgraph ", index_, " cannot run: no signature or call leads to it"});
}

Status GraphRunner::check_files() const { return session_.compiled().files.check(); }

Status GraphRunner::prepare(int64_t most_work) {
  const FloatMode mode;
  session_.planning_work_left = most_work;
  const MemoryBudget::Scope scope(session_.budget);
  TWITE_TRY(check_files());
  Status status = plan_ahead().status();
  TWITE_TRY(check_files());
  return status;
}

bool GraphRunner::has_fixed_work() const {
  for (const Segment& segment : placer_.schedule.segments) {
    if (segment.depends_on_data) return false;
  }
  // A call that has no outputs is no segment of its own.
  return std::all_of(graph().nodes.begin(), graph().nodes.end(), [](const Node& node) {
    return node.code == OpCode::kCallOnce || graphs_called_by(node).empty();
  });
}

Result<bool> GraphRunner::plan_ahead() {
  TWITE_TRY(expect_compiled());
  bool is_certain = true;
  for (size_t i = 0; i < plans_.size(); ++i) {
    if (placer_.schedule.segments[i].depends_on_data) {
      if (!foresee(i)) return false;
      is_certain = false;
    } else if (Status status = update(plans_[i]); !status.ok()) {
      // A run may bring other shapes than were foreseen. If not, it meets this error itself.
      is_certain = is_certain && status.code() != ErrorCode::kCancelled;
      return is_certain ? Result<bool>(std::move(status)) : false;
    }
  }
  return true;
}

// Sizes the outputs of a node that does so itself in a run, if its inputs' shapes settle them.
bool GraphRunner::foresee(size_t segment) {
  const NodeId id = placer_.schedule.segments[segment].first;
  const Node& node = graph().nodes[id];
  const bool is_custom =
      kHasCustomOperators && node.code == OpCode::kCustom && node.op->infer == nullptr;
  if (!is_custom && (!kHasCalls || graphs_called_by(node).empty())) return false;
  if (!update(plans_[segment]).ok()) return false;
  const Call call({node, values_}, session_.workspace, node_states_[id]);
  return is_custom ? session_.compiled().settings.foresee_custom(call).ok()
                   : control::foresee_call(call, session_);
}

Status GraphRunner::run() {
  TWITE_TRY(expect_compiled());
  TWITE_REQUIRE(!is_running_, "a subgraph calls itself");
  TWITE_REQUIRE(session_.call_depth < kMaxCallDepth, "subgraphs are nested more than ",
                kMaxCallDepth, " deep");
  const MemoryBudget::Scope scope(session_.budget);
  const bool checks_files = session_.call_depth == 0 && !session_.compiled().files.empty();
  if (checks_files) TWITE_TRY(check_files());
  BoundTensors* const bound = session_.call_depth == 0 ? bound_tensors_.get() : nullptr;
  ++session_.call_depth;
  is_running_ = true;
  Status status = session_.check_not_cancelled();
  if (bound != nullptr && status.ok()) status = bound->begin_run();
  for (size_t i = 0; i < plans_.size() && status.ok(); ++i) {
    if (bound != nullptr) status = bound->fetch(placer_.schedule.segments[i].watched);
    if (status.ok()) status = run_segment(plans_[i], bound);
  }
  if (bound != nullptr) status = bound->end_run(std::move(status));
  is_running_ = false;
  if (--session_.call_depth == 0 && !status.ok() && status.code() == ErrorCode::kCancelled) {
    session_.withdraw_cancel();
  }
  if (checks_files) TWITE_TRY(check_files());
  return status;
}

void GraphRunner::take_donations(const SegmentPlan& plan) {
  for (const PlacedStep& placed : plan.placed->steps) {
    if (!placed.step->updates_in_place) continue;
    for (const auto [input, output] : donations) {
      if (placed.step->outputs[0] == output && values_[output].bytes == values_[input].bytes)
        values_[output].data = values_[input].data;
    }
  }
}

Status GraphRunner::run_segment(SegmentPlan& plan, BoundTensors* bound) {
  FloatMode mode;
  TWITE_TRY(update(plan));
  if (bound != nullptr) TWITE_TRY(bound->begin_segment(plan, values_));
  if (kHasCalls && !donations.empty()) take_donations(plan);
  for (const MemoryPlan::Binding& binding : plan.memory.bindings) {
    values_[binding.tensor].data =
        binding.owner == kNoTensor ? arena_.data() + binding.offset : values_[binding.owner].data;
  }
  RunContext context{values_,      nullptr,  session_.pool, session_.workspace,
                     node_states_, session_, bound};
  for (size_t i = 0; i < plan.tasks.size(); ++i) {
    if (session_.may_be_cancelled()) TWITE_TRY(session_.check_not_cancelled());
    if (const PlacedStep& placed = plan.placed->steps[i];
        bound != nullptr && placed.backend->device() == nullptr) {
      TWITE_TRY(bound->fetch(placed.step->inputs));
    }
    context.scratch = arena_.data() + plan.memory.scratch_offsets[i];
    fence_step(arena_, plan, i, context);
    mode.flush_subnormals(plan.placed->steps[i].step->flushes_subnormals);
    const Status status = session_.observer != nullptr
                              ? session_.observer->run(index_, plan, i, context)
                              : plan.tasks[i]->run(context);
    if (!status.ok()) {
      const Node& node = graph().nodes[plan.placed->steps[i].step->nodes[0]];
      return in_context(status, {describe(graph(), node)});
    }
  }
  return {};
}

}  // namespace twite::internal
