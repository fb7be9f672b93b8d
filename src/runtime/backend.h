// A back end is asked first (lower), builds later (compile), and is told shapes last (plan).
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/call.h"
#include "ops/operator.h"
#include "runtime/backend_options.h"
#include "twite/report.h"
#include "twite/tensor_buffer.h"

namespace twite::internal {

class ThreadPool;
class SessionState;
class BoundTensors;
class CallerBuffer;
class WeightSet;

// Whatever a back end decided about a node while accepting it.
class Recipe {
 public:
  virtual ~Recipe() = default;
};

// Values are indexed by TensorId. Shapes are final, and so is the data of each node's
// `value_inputs`; no other data is in place yet.
struct PlanContext {
  std::span<const Value> values;
  int threads = 1;

  // If not null, a step that fails may name the node at fault here, and keep the rest fused.
  NodeId* failed_node = nullptr;
};

struct RunContext {
  std::span<Value> values;
  std::byte* scratch;  // Task::scratch_bytes of it, on a cache line, with anything in it.
  ThreadPool& pool;
  Workspace& workspace;
  std::span<std::shared_ptr<void>> node_states;  // Indexed by NodeId; kept across resizes.
  SessionState& session;
  BoundTensors* bound_tensors = nullptr;  // Null if there are none.
};

// Some of the work of a task that runs many kernels on a device. Each is a step in reports.
struct TaskPart {
  std::string kernel;
  std::vector<NodeId> nodes;
  int64_t multiply_adds = 0;
  int dispatches = 0;
  double seconds = 0;  // The task adds to this while the session is profiling.
  int64_t bytes_moved = 0;
};

// A step, planned for concrete shapes in one session. Tensors may move between runs.
class Task {
 public:
  virtual ~Task() = default;
  virtual Status run(const RunContext& context) = 0;

  size_t scratch_bytes = 0;
  int64_t multiply_adds = 0;

  size_t device_bytes = 0;
  std::vector<TaskPart> parts;
};

// One or more nodes, fused, with their weights packed. Immutable, and shared by all sessions.
class Step {
 public:
  virtual ~Step() = default;
  virtual Result<std::unique_ptr<Task>> plan(const PlanContext& context) const = 0;

  std::string kernel;
  std::vector<NodeId> nodes;

  // The tensors that a task touches. A constant listed here is decoded for it; packed weights and
  // tensors fused away are not listed, and get no memory.
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;

  // Inputs that the first output may be written over, if they are dead and have its size.
  std::vector<TensorId> overwritable;

  // It changes a small part of an overwritable input, and in another place must copy the rest.
  bool updates_in_place = false;

  // The first output is the first input's bytes. The task copies only if they are in two places.
  bool is_view = false;

  bool flushes_subnormals = false;  // Its tasks run in that FloatMode.

  size_t weight_bytes = 0;
  std::vector<VariantReport> variants;
};

// For the step of one node. Its kernel must skip the copy of the first input onto itself.
inline void allow_update_in_place(Step& step, const Node& node) {
  step.updates_in_place = node.op->updates_first_input;
  if (step.updates_in_place) step.overwritable = {node.inputs[0]};
}

// A run of nodes that one back end accepted. The graph outlives the steps made from it.
struct Partition {
  struct Member {
    NodeId node;
    const Recipe* recipe;
    const Composite* composite = nullptr;  // If it is taken whole. `node` is then its last.
  };

  const Node& node_of(const Member& member) const {
    return member.composite != nullptr ? member.composite->node : graph.nodes[member.node];
  }

  const Graph& graph;
  std::span<const Member> members;

  // From count_uses(). A tensor may be fused away only if the step holds all of its uses.
  std::span<const int> uses;
  std::span<const NodeId> last_readers;  // As a Schedule has them.

  Evaluator evaluator;
  WeightSet& weights;
};

// Steps in the order they run. On failure, `failed_node` is refused after all and placed again.
struct Compilation {
  std::vector<std::unique_ptr<Step>> steps;
  Status status;
  NodeId failed_node = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string_view name() const = 0;

  // Accepts a checked node, or gives a reason that a user can act on. It has no side effects.
  // A back end that is there for a few operators, and in no user's list, refuses with no message.
  virtual Result<std::unique_ptr<Recipe>> lower(const Graph& graph, const Node& node) const = 0;

  // Accepts a composite whole. If this gives null, the back end is offered its parts.
  virtual std::unique_ptr<Recipe> lower_whole(const Graph& /*graph*/,
                                              const Composite& /*composite*/) const {
    return nullptr;
  }

  virtual Compilation compile(const Partition& partition) const = 0;

  // Null if it works in the host's memory. Otherwise tensors are copied at its partitions' borders.
  virtual const DeviceReport* device() const { return nullptr; }

  // Takes a caller's buffer on that device, to hold an input or an output. Null if the buffer
  // is for another back end.
  virtual Result<std::shared_ptr<CallerBuffer>> adopt(const TensorBuffer& /*buffer*/,
                                                      bool /*is_input*/) const {
    return nullptr;
  }
};

// One line of a back end's table, for documentation.
struct Coverage {
  OpCode code;
  TypeSet types;
};

}  // namespace twite::internal
