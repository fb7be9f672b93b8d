#include "runtime/memory_plan.h"

#include <algorithm>

#include "runtime/arena.h"

namespace twite::internal {
namespace {

class MemoryPlanner {
 public:
  MemoryPlanner(std::span<const Value> values, const std::vector<bool>& owns_memory,
                std::span<TensorNote> notes)
      : values_(values), owns_memory_(owns_memory), notes_(notes) {}

  Result<MemoryPlan> run(std::span<const PlacedStep> steps,
                         std::span<const std::unique_ptr<Task>> tasks) {
    const auto count = static_cast<int>(steps.size());
    // The first blocks are the steps' scratch.
    for (int index = 0; index < count; ++index) {
      add_block({tasks[index]->scratch_bytes, index, index}, kNoTensor);
      for (const TensorId id : steps[index].step->inputs) notes_[id] = {kNoBlock, index};
      for (const TensorId id : steps[index].step->outputs) notes_[id] = {kNoBlock, index};
    }
    for (int index = 0; index < count; ++index) house_outputs(*steps[index].step, index);

    MemoryPlan plan;
    TWITE_ASSIGN(plan.arena_bytes, lay_out_arena(blocks_));
    for (int index = 0; index < count; ++index) {
      plan.scratch_offsets.push_back(blocks_[index].offset);
      for (const TensorId id : steps[index].step->outputs) {
        const int block = notes_[id].block;
        if (!owns_memory_[id]) plan.bindings.push_back({id, owners_[block], blocks_[block].offset});
      }
    }
    return plan;
  }

 private:
  static constexpr int kNoBlock = 0;  // The first step's scratch, which holds no tensor.

  int add_block(const Block& block, TensorId owner) {
    blocks_.push_back(block);
    owners_.push_back(owner);
    return static_cast<int>(blocks_.size()) - 1;
  }

  // The arena block that holds a tensor, if one does.
  int arena_block(TensorId id) {
    const int block = notes_[id].block;
    return block != kNoBlock && owners_[block] == kNoTensor ? block : kNoBlock;
  }

  int block_to_view(TensorId source) {
    // A variable may change while its view is still to be read.
    if (values_[source].decl->is_variable) return kNoBlock;
    return owns_memory_[source] ? add_block({}, source) : notes_[source].block;
  }

  int block_to_overwrite(const Step& step, int index) {
    for (const TensorId id : step.overwritable) {
      const int block = arena_block(id);
      if (block == kNoBlock || blocks_[block].last_step > index ||
          values_[id].bytes != values_[step.outputs[0]].bytes) {
        continue;
      }
      // The step may read the same memory in another way too, directly or through a view.
      const auto is_there = [&](TensorId other) { return notes_[other].block == block; };
      if (std::count_if(step.inputs.begin(), step.inputs.end(), is_there) ==
          std::count_if(step.overwritable.begin(), step.overwritable.end(), is_there)) {
        return block;
      }
    }
    return kNoBlock;
  }

  void house_outputs(const Step& step, int index) {
    for (const TensorId id : step.outputs) {
      const bool is_first = id == step.outputs[0];
      if (owns_memory_[id]) {
        // Whatever makes the source of a view or of an update can write it straight into place.
        int source = kNoBlock;
        if (is_first && step.is_view) source = arena_block(step.inputs[0]);
        if (is_first && step.updates_in_place) source = block_to_overwrite(step, index);
        if (source != kNoBlock) {
          owners_[source] = id;
          blocks_[source].bytes = 0;
        }
        continue;
      }
      int block = kNoBlock;
      if (is_first) {
        block = step.is_view ? block_to_view(step.inputs[0]) : block_to_overwrite(step, index);
      }
      if (block == kNoBlock) block = add_block({values_[id].bytes, index, index}, kNoTensor);
      notes_[id].block = block;
      blocks_[block].last_step = std::max(blocks_[block].last_step, notes_[id].last_read);
    }
  }

  std::span<const Value> values_;
  const std::vector<bool>& owns_memory_;
  std::span<TensorNote> notes_;
  std::vector<Block> blocks_;
  std::vector<TensorId> owners_;  // For each block: the tensor whose own memory it is, if any.
};

}  // namespace

Result<MemoryPlan> plan_memory(std::span<const PlacedStep> steps,
                               std::span<const std::unique_ptr<Task>> tasks,
                               std::span<const Value> values, const std::vector<bool>& owns_memory,
                               std::span<TensorNote> notes) {
  return MemoryPlanner(values, owns_memory, notes).run(steps, tasks);
}

}  // namespace twite::internal
