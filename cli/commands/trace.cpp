#include "commands/trace.h"

#include <cmath>

#include "commands/steps.h"
#include "inspector.h"
#include "support/terminal.h"

namespace twite::cli {
namespace {

using namespace internal;

// Viewers open this many in a moment, and a loop can call any number.
constexpr size_t kMostSlices = 100'000;

// Notes when each step starts and ends, and does nothing else between steps.
class Recorder final : public StepObserver {
 public:
  struct Slice {
    int graph = 0;
    std::shared_ptr<const PlacedSegment> segment;  // Null for a whole run.
    size_t step = 0;
    double start = 0;
    double end = 0;
  };

  Recorder() { slices.reserve(kMostSlices); }

  template <class Action>
  Status record(Slice slice, Action action) {
    if (is_full()) return action();
    const size_t index = slices.size();
    slices.push_back(std::move(slice));
    slices[index].start = clock_.seconds();
    Status status = action();
    slices[index].end = clock_.seconds();
    return status;
  }

  Status run(int graph, SegmentPlan& plan, size_t step, const RunContext& context) override {
    return record({graph, plan.placed, step}, [&] { return plan.tasks[step]->run(context); });
  }

  bool is_full() const { return slices.size() == kMostSlices; }

  std::vector<Slice> slices;

 private:
  Stopwatch clock_;
};

// In whole nanoseconds, which is what viewers keep, so that rounding cannot break the nesting.
Json event(std::string_view name, std::string_view category, double start, double end) {
  const auto nanoseconds = [](double seconds) { return std::round(seconds * 1e9); };
  return Json::object({{"name", name},
                       {"cat", category},
                       {"ph", "X"},
                       {"pid", 1},
                       {"tid", 1},
                       {"ts", nanoseconds(start) / 1e3},
                       {"dur", (nanoseconds(end) - nanoseconds(start)) / 1e3}});
}

Json step_event(const Program& program, const Recorder::Slice& slice, double offset) {
  const Graph& graph = program.graphs[slice.graph];
  const PlacedStep& placed = slice.segment->steps[slice.step];
  StepReport step = {.graph = slice.graph};
  for (const NodeId id : placed.step->nodes) {
    step.nodes.push_back({graph.nodes[id].origin, operator_name(graph.nodes[id])});
  }
  const std::string name = operator_names(step);
  Json details = Json::object({{"nodes", node_numbers(step, kMostNodesOnPage)},
                               {"backend", placed.backend->name()},
                               {"kernel", placed.step->kernel}});
  if (!placed.step->outputs.empty()) {
    details["output"] = graph.tensors[placed.step->outputs[0]].name;
  }
  Json result = event(name, placed.backend->name(), offset + slice.start, offset + slice.end);
  result["args"] = std::move(details);
  return result;
}

Json track_name(std::string_view kind, std::string_view name) {
  return Json::object({{"name", kind},
                       {"ph", "M"},
                       {"pid", 1},
                       {"tid", 1},
                       {"args", Json::object({{"name", name}})}});
}

}  // namespace

std::string trace_runs(const LoadedModel& loaded, std::span<const StartUpStage> stages, int runs,
                       Notes& notes) {
  Recorder recorder;
  {
    const Observation observation(loaded.session, recorder);
    for (int run = 0; run < runs && !recorder.is_full(); ++run) {
      check(recorder.record({}, [&] { return loaded.runner.run(); }));
    }
  }
  if (recorder.is_full())
    notes.push_back(concat({"the trace stops after ", kMostSlices, " slices"}));

  Json events = Json::array();
  events.push_back(track_name("process_name", "twite"));
  events.push_back(track_name("thread_name", "main"));
  double now = 0;
  for (const StartUpStage& stage : stages) {
    events.push_back(event(stage.name, "start-up", now, now + stage.seconds));
    now += stage.seconds;
  }
  const Program& program = Inspector::state_of(loaded.session).compiled().program;
  for (const Recorder::Slice& slice : recorder.slices) {
    events.push_back(slice.segment != nullptr
                         ? step_event(program, slice, now)
                         : event("run", "run", now + slice.start, now + slice.end));
  }
  Json trace = Json::object({{"displayTimeUnit", "ns"}});
  trace["traceEvents"] = std::move(events);
  return json_text(trace) + "\n";
}

}  // namespace twite::cli
