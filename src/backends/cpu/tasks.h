// Makes tasks, and divides their work among threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>

#include "backends/cpu/isa.h"
#include "base/integers.h"
#include "base/thread_pool.h"
#include "runtime/backend.h"

namespace twite::internal::cpu {

using TaskResult = Result<std::unique_ptr<Task>>;

// How many chunks to make of work that takes one core about `cycles`. A chunk must be worth handing
// to another core, and each thread gets several, so that one that is held up delays little.
inline int64_t count_chunks(double cycles, int threads) {
  constexpr double kLeastSharedCycles = 12000;
  // Among many threads, a large chunk must first fetch its data from several others.
  const double least_cycles = threads > 2 ? 2500 : 6000;
  constexpr int kChunksEach = 4;
  if (threads == 1 || cycles < kLeastSharedCycles) return 1;
  const auto worthwhile =
      static_cast<int64_t>(std::min<double>(cycles / least_cycles, kChunksEach * threads));
  return worthwhile > threads ? worthwhile / threads * threads : std::max<int64_t>(worthwhile, 1);
}

// Roughly how many products a core does in a cycle of a matrix product, of bytes or of floats.
constexpr double products_in_cycle(Isa isa, bool of_bytes) {
  return of_bytes ? traits_of(isa).lanes * traits_of(isa).dot_depth : 16;
}

// Some of a task's units of work, and scratch that is this thread's alone.
struct Share {
  int64_t first;
  int64_t end;
  std::byte* scratch;
};

struct Workload {
  int64_t units = 0;
  double cycles = 0;  // For all of them, roughly.
  uint64_t scratch_each = 0;
  int64_t multiply_adds = 0;
};

constexpr uint64_t bytes_of_floats(int64_t count) { return count * sizeof(float); }

// A task that calls work(values, share) on equal shares of the units.
template <class Work>
TaskResult make_task(const PlanContext& context, const Workload& load, Work work) {
  class SharedTask final : public Task {
   public:
    SharedTask(const Workload& load, int threads, Work work)
        : work_(std::move(work)),
          units_(load.units),
          chunks_(static_cast<int>(std::min(count_chunks(load.cycles, threads), load.units))),
          scratch_each_(round_up(load.scratch_each, Buffer::kAlignment)) {
      scratch_bytes = scratch_each_ * (chunks_ > 1 ? threads : 1);
      multiply_adds = load.multiply_adds;
    }

    Status run(const RunContext& context) override {
      context.pool.for_each(chunks_, [&](int chunk, int thread) {
        work_(context.values, Share{units_ * chunk / chunks_, units_ * (chunk + 1) / chunks_,
                                    context.scratch + thread * scratch_each_});
      });
      return {};
    }

   private:
    Work work_;
    int64_t units_;
    int chunks_;
    size_t scratch_each_;
  };
  if constexpr (sizeof(size_t) < sizeof(uint64_t)) {
    TWITE_REFUSE_UNLESS(load.scratch_each < SIZE_MAX / 2 / context.threads,
                        "its scratch would pass the address space");
  }
  return std::make_unique<SharedTask>(load, context.threads, std::move(work));
}

// For a step whose output is empty.
inline TaskResult make_idle_task(const PlanContext& context) {
  return make_task(context, {}, [](std::span<Value> /*values*/, const Share& /*share*/) {});
}

template <class T>
T* data_of(const Value& value) {
  return reinterpret_cast<T*>(value.data);
}

}  // namespace twite::internal::cpu
