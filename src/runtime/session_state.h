#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <vector>

#include "base/thread_pool.h"
#include "runtime/compiled_program.h"
#include "runtime/memory_plan.h"
#include "twite/report.h"

namespace twite::internal {

class GraphRunner;
class SegmentPlan;

namespace control {
struct Resources;
}

// Runs a step in the runner's place, to time it or to check it.
class StepObserver {
 public:
  virtual Status run(int graph, SegmentPlan& plan, size_t step, const RunContext& context) = 0;

 protected:
  ~StepObserver() = default;
};

// Everything that the graphs of one session share.
class SessionState {
 public:
  SessionState(std::shared_ptr<const CompiledProgram> compiled, int threads);
  SessionState(const SessionState&) = delete;
  SessionState& operator=(const SessionState&) = delete;
  ~SessionState();

  const CompiledProgram& compiled() const { return *compiled_; }

  // A graph's runner, which is made when it is first asked for.
  Result<GraphRunner*> graph(int index);

  void cancel_after(std::chrono::milliseconds delay);
  void withdraw_cancel();
  bool may_be_cancelled() const {
    return is_cancelled.load(std::memory_order_relaxed) ||
           deadline_.load(std::memory_order_relaxed) != kNoDeadline;
  }
  Status check_not_cancelled() const;

  // Planning calls this before work that a model can make long. It gives kCancelled in a run that
  // has been cancelled, and in a prepare() that has used up `planning_work_left`.
  Status spend(int64_t work);

  void reset_variables();
  void reset_variables(int graph);
  void set_profiling(bool on);
  Report report() const;

  ThreadPool pool;
  const std::shared_ptr<MemoryBudget> budget;
  Workspace workspace;
  std::vector<TensorNote> tensor_notes;
  StepObserver* observer = nullptr;
  bool is_profiling = false;
  std::atomic<bool> is_cancelled{false};  // Until a run has returned kCancelled for it.
  int64_t planning_work_left = 0;
  int call_depth = 0;  // How many graphs are running, one inside another.

  std::vector<bool> has_run_once;                 // For each graph: whether a CALL_ONCE has run it.
  std::shared_ptr<control::Resources> resources;  // Variables and tables, once any is used.

 private:
  static constexpr int64_t kNoDeadline = INT64_MAX;

  std::atomic<int64_t> deadline_{kNoDeadline};  // In milliseconds of the steady clock.
  std::shared_ptr<const CompiledProgram> compiled_;
  std::vector<std::unique_ptr<GraphRunner>> graphs_;
};

}  // namespace twite::internal
