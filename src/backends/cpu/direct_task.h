// For tasks that can fail, or that have several phases and so call on the threads themselves.
#pragma once

#include <utility>

#include "backends/cpu/tasks.h"

namespace twite::internal::cpu {

// A task that is run(context), which gives a Status.
template <class Run>
TaskResult make_direct_task(Run run, size_t scratch_bytes = 0, int64_t multiply_adds = 0) {
  struct DirectTask final : Task {
    explicit DirectTask(Run function) : function(std::move(function)) {}
    Status run(const RunContext& context) override { return function(context); }
    Run function;
  };
  auto task = std::make_unique<DirectTask>(std::move(run));
  task->scratch_bytes = scratch_bytes;
  task->multiply_adds = multiply_adds;
  return task;
}

// Calls work(first, end, thread) on equal shares of the units, which take one core about `cycles`.
template <class Work>
void share_out(ThreadPool& pool, int64_t units, double cycles, const Work& work) {
  const int64_t chunks = std::min(count_chunks(cycles, pool.threads()), units);
  if (chunks <= 1) return work(0, units, 0);
  pool.for_each(static_cast<int>(chunks), [&](int chunk, int thread) {
    work(units * chunk / chunks, units * (chunk + 1) / chunks, thread);
  });
}

// Lays out a task's scratch, each part on a cache line and with a vector to spare after it.
class ScratchLayout {
 public:
  template <class T>
  struct Part {
    size_t offset = 0;
    T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }
  };

  template <class T>
  Part<T> add(int64_t count) {
    // No machine has this much, and a sum of such sizes cannot wrap.
    constexpr uint64_t kLargest = uint64_t{1} << 50;
    const uint64_t bytes = std::min<uint64_t>(count, kLargest) * sizeof(T);
    const uint64_t end = bytes_ + round_up(bytes, Buffer::kAlignment) + Buffer::kAlignment;
    return {static_cast<size_t>(std::exchange(bytes_, std::min(end, kLargest)))};
  }

  // A size that the address space cannot hold becomes one that the arena refuses.
  size_t bytes() const { return static_cast<size_t>(std::min<uint64_t>(bytes_, PTRDIFF_MAX)); }

 private:
  uint64_t bytes_ = 0;
};

// For the functions of ops/, which only read the values.
inline NodeView view_for_planning(const Node& node, const PlanContext& context) {
  return {node, {const_cast<Value*>(context.values.data()), context.values.size()}};
}

}  // namespace twite::internal::cpu
