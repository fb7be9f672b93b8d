// A called graph reads its arguments where they lie, and its results are copied out, since it may
// be called again before they are read. check_calls() has matched their numbers and types.
#include "ops/control/calls.h"
#include "graph/features.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/ranges.h"
#include "ops/checks.h"
#include "runtime/control/kernels.h"
#include "runtime/graph_runner.h"

namespace twite::internal::control {
namespace {

// Planning takes about as long for each use of a tensor as a kernel does for this many elements.
constexpr int64_t kWorkPerUse = 64;

int64_t planning_work(const Graph& graph) {
  size_t uses = 1 + graph.inputs.size() + graph.outputs.size();
  for (const Node& node : graph.nodes) uses += 1 + node.inputs.size() + node.outputs.size();
  return kWorkPerUse * static_cast<int64_t>(uses);
}

using Donation = GraphRunner::Donation;

// Kept by a node from run to run, so that a call allocates nothing.
class Caller {
 public:
  // The node's inputs, less those that choose a branch.
  void take_arguments(const NodeView& node) {
    arguments.clear();
    for (int i = selector_count(node.node()); i < node.input_count(); ++i) {
      arguments.push_back(&node.input(i));
    }
  }

  // Runs a graph on `arguments`, and copies each output to its result, unless that is null.
  Status call(SessionState& session, int index, std::span<Value* const> results,
              std::span<const Donation> donations = {}) {
    const Status status = with_arguments(session, index, [&](GraphRunner& callee) {
      const std::span<const Donation> outer = std::exchange(callee.donations, donations);
      Status outcome = callee.run();
      callee.donations = outer;
      for (size_t i = 0; i < results.size() && outcome.ok(); ++i) {
        if (results[i] != nullptr) outcome = assign_checked(*results[i], callee.output(i));
      }
      for (const auto [input, output] : donations) {
        Value& updated = callee.value(output);
        if (updated.data == callee.value(input).data) updated.data = updated.storage.data();
      }
      return outcome;
    });
    TWITE_TRY(status);
    return session.compiled().settings.preserve_all_tensors ? keep_arguments(session, index)
                                                            : Status();
  }

  // The shapes that a graph gives for `arguments`, if they are known without running it. An error
  // is left to a run, which may never take this branch.
  std::optional<std::vector<Shape>> foresee(SessionState& session, int index) {
    std::optional<std::vector<Shape>> shapes;
    // Every branch is looked into, so nested ones could otherwise take exponential time.
    const Graph& graph = session.compiled().program.graphs[index];
    if (session.planning_work_left == 0 || !session.spend(planning_work(graph)).ok()) return shapes;
    const Status status = with_arguments(session, index, [&](GraphRunner& callee) -> Status {
      TWITE_ASSIGN(const bool is_whole, callee.plan_ahead());
      if (!is_whole) return {};
      shapes.emplace();
      for (const TensorId id : callee.graph().outputs) shapes->push_back(callee.value(id).shape);
      return {};
    });
    return status.ok() ? shapes : std::nullopt;
  }

  std::vector<const Value*> arguments;

 private:
  // What an input of the callee is shown in place of its own elements, or else those.
  struct View {
    void exchange_with_input() {
      std::swap(input->shape, shape);
      std::swap(input->data, data);
      std::swap(input->bytes, bytes);
    }

    Value* input;
    Shape shape;
    std::byte* data;
    size_t bytes;
  };

  template <class Action>
  Status with_arguments(SessionState& session, int index, Action action) {
    TWITE_ASSIGN(GraphRunner* const callee, session.graph(index));
    views_.resize(arguments.size());
    const TensorId* const inputs = callee->graph().inputs.data();
    Status status;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Value& argument = *arguments[i];
      Value& input = callee->value(inputs[i]);
      views_[i] = {&input, argument.shape, argument.data, argument.bytes};
      if (!input.quantization().empty() && status.ok())
        status = check_quantization(input.quantization(), argument.shape);
    }
    if (status.ok()) {
      for (View& view : views_) view.exchange_with_input();
      status = action(*callee);
      // The graph may also be a signature, whose inputs the application has filled.
      for (size_t i = views_.size(); i-- > 0;) views_[i].exchange_with_input();
    }
    return status.ok() ? status : in_context(status, {"subgraph ", index});
  }

  // Leaves copies in the graph's inputs, unless those are the application's.
  Status keep_arguments(SessionState& session, int index) const {
    const std::vector<Signature>& signatures = session.compiled().program.signatures;
    if (find_by(signatures, index, &Signature::graph) != signatures.end()) return {};
    TWITE_ASSIGN(GraphRunner* const callee, session.graph(index));
    for (size_t i = 0; i < arguments.size(); ++i) TWITE_TRY(callee->input(i).assign(*arguments[i]));
    return {};
  }

  std::vector<View> views_;
};

int32_t graph_of(const Call& call, size_t position) {
  return call.attributes<CallAttributes>().graphs[position];
}

Status run_branch(const Call& call, SessionState& session, size_t branch) {
  struct State {
    Caller caller;
    std::vector<Value*> results;
  };
  auto& [caller, results] = call.state<State>();
  caller.take_arguments(call);
  results.clear();
  for (int i = 0; i < call.output_count(); ++i) results.push_back(&call.output(i));
  return caller.call(session, graph_of(call, branch), results);
}

// For each tensor, the one that it is an update of, if nothing else reads that.
std::vector<TensorId> find_updated(const Graph& graph, std::span<const int> uses) {
  std::vector<TensorId> updated(graph.tensors.size(), kNoTensor);
  for (const Node& node : graph.nodes) {
    if (node.op->updates_first_input && uses[node.inputs[0]] == 1)
      updated[node.outputs[0]] = node.inputs[0];
  }
  return updated;
}

// Each carried value has two homes, and the body reads one while its result goes to the other: it
// may hand a value on to another position. One that it hands back unchanged is never copied. One
// that it only updates, as a recurrent layer does the list of its outputs, has one home and is
// updated there, or else a loop would take time in the square of its turns.
class Loop {
 public:
  Status run(const Call& call, SessionState& session) {
    if (verdict_.decl == nullptr) lay_out(call, session.compiled());
    caller_.take_arguments(call);
    for (int i = 0; i < call.output_count(); ++i) {
      if (results_[1][i] != &call.output(i)) continue;
      TWITE_TRY(assign_checked(call.output(i), *caller_.arguments[i]));
      caller_.arguments[i] = &call.output(i);
    }
    for (size_t side = 0;; side = 1 - side) {
      Value* const verdict[] = {&verdict_};
      TWITE_TRY(caller_.call(session, graph_of(call, 0), verdict));
      TWITE_TRY(expect_count(verdict_, 1, "condition"));
      if (verdict_.integer_at(0) == 0) break;
      const std::vector<Value*>& results = results_[side];
      TWITE_TRY(caller_.call(session, graph_of(call, 1), results, donations_));
      for (size_t i = 0; i < results.size(); ++i) {
        if (results[i] != nullptr) caller_.arguments[i] = results[i];
      }
    }
    for (int i = 0; i < call.output_count(); ++i) {
      TWITE_TRY(assign_checked(call.output(i), *caller_.arguments[i]));
    }
    return {};
  }

 private:
  void lay_out(const Call& call, const CompiledProgram& compiled) {
    const Program& program = compiled.program;
    const Graph& condition = program.graphs[graph_of(call, 0)];
    const Graph& body = program.graphs[graph_of(call, 1)];
    verdict_.decl = &condition.tensors[condition.outputs[0]];
    spares_.resize(call.output_count());
    const std::vector<TensorId> updated =
        find_updated(body, compiled.graphs[graph_of(call, 1)].schedule.uses);
    for (int i = 0; i < call.output_count(); ++i) {
      const bool is_donated =
          !compiled.settings.preserve_all_tensors && updated[body.outputs[i]] == body.inputs[i];
      if (is_donated) donations_.push_back({body.inputs[i], body.outputs[i]});
      const bool changes = body.outputs[i] != body.inputs[i];
      spares_[i].decl = call.output(i).decl;
      results_[0].push_back(changes ? &call.output(i) : nullptr);
      results_[1].push_back(changes && !is_donated ? &spares_[i] : results_[0].back());
    }
  }

  Caller caller_;
  Value verdict_;
  std::vector<Donation> donations_;
  std::vector<Value> spares_;
  std::vector<Value*> results_[2];
};

}  // namespace

Status run_while(const Call& call, SessionState& session) {
  return call.state<Loop>().run(call, session);
}

Status run_if(const Call& call, SessionState& session) {
  TWITE_TRY(expect_count(call.input(0), 1, "condition"));
  return run_branch(call, session, call.input(0).integer_at(0) != 0 ? 0 : 1);
}

Status run_case(const Call& call, SessionState& session) {
  TWITE_TRY(expect_count(call.input(0), 1, "index"));
  // An index out of range, a negative one included, picks the last branch.
  const size_t last = call.attributes<CallAttributes>().graphs.size() - 1;
  return run_branch(call, session, std::min<uint64_t>(call.input(0).integer_at(0), last));
}

Status run_call_once(const Call& call, SessionState& session) {
  const int32_t index = graph_of(call, 0);
  if (session.has_run_once[index]) return {};
  TWITE_TRY(run_branch(call, session, 0));
  session.has_run_once[index] = true;
  return {};
}

Status run_composite(const Call& call, SessionState& session) {
  return run_branch(call, session, 0);
}

bool foresee_call(const Call& call, SessionState& session) {
  if constexpr (!kHasCalls) return false;
  std::span<const int32_t> graphs = graphs_called_by(call.node());
  Caller caller;
  caller.take_arguments(call);
  std::optional<std::vector<Shape>> agreed;
  if (call.code() == OpCode::kWhile) {
    // A loop of no turns gives its arguments, so the body must agree with those.
    agreed.emplace();
    for (const Value* argument : caller.arguments) agreed->push_back(argument->shape);
    graphs = graphs.last(1);
  }
  for (const int32_t index : graphs) {
    std::optional<std::vector<Shape>> shapes = caller.foresee(session, index);
    if (!shapes || (agreed && shapes != agreed)) return false;
    agreed = std::move(shapes);
  }
  if (!agreed) return false;
  for (int i = 0; i < call.output_count(); ++i) {
    Value& output = call.output(i);
    const Shape& shape = (*agreed)[i];
    // Preparing again at the same shapes leaves the last run's results alone.
    if (output.data != nullptr && output.shape == shape) continue;
    if (!allocate_blank(output, shape).ok()) return false;
  }
  return true;
}

}  // namespace twite::internal::control
