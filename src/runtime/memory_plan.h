// Decides where each tensor of a segment lives: views share their source's memory, results
// overwrite dead inputs where a step allows it, and the rest share an arena by lifetime.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/placement.h"

namespace twite::internal {

struct MemoryPlan {
  struct Binding {
    TensorId tensor = kNoTensor;
    TensorId owner = kNoTensor;  // The tensor whose memory it shares, if it is not in the arena.
    size_t offset = 0;
  };

  std::vector<Binding> bindings;        // For each step output that has no memory of its own.
  std::vector<size_t> scratch_offsets;  // For each step.
  size_t arena_bytes = 0;
};

// What planning notes of a tensor. A session's segments share one table, so that each takes time
// only for its own tensors.
struct TensorNote {
  int block = 0;
  int last_read = 0;
};

Result<MemoryPlan> plan_memory(std::span<const PlacedStep> steps,
                               std::span<const std::unique_ptr<Task>> tasks,
                               std::span<const Value> values, const std::vector<bool>& owns_memory,
                               std::span<TensorNote> notes);

}  // namespace twite::internal
