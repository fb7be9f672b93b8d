#include "backends/cpu/pointwise/typed_step.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/pointwise/row_walk.h"

namespace twite::internal::cpu {

class TypedStep::Run final : public Task {
 public:
  Run(const TypedStep& step, const PlanContext& context) : step_(step), walk_(step.outputs[0]) {
    const Shape& output = context.values[step.outputs[0]].shape;
    ScratchLayout layout;
    for (const TensorId id : step.inputs) {
      const Value& input = context.values[id];
      Shape shape = input.shape;
      // SELECT lines its condition up with the first axis, where broadcasting takes the last.
      while (step.code_ == OpCode::kSelect && sources_.empty() && shape.rank() < output.rank())
        shape.append(1);
      const Operand operand(step.isa_, shape, output, static_cast<int64_t>(input.element_bytes()));
      sources_.push_back({operand, id, layout.add<std::byte>(operand.prepared_bytes())});
      walk_.add(operand, id);
    }
    for (auto& strip : strips_) strip = layout.add<std::byte>(kStripRoom * sizeof(int64_t));
    scratch_each_ = layout.bytes();
    scratch_bytes = scratch_each_ * context.threads;
  }

  Status run(const RunContext& context) override {
    const int64_t count = context.values[step_.outputs[0]].count();
    std::atomic<bool> has_failed = false;
    share_out(
        context.pool, divide_up(count, kTypedBlock), static_cast<double>(count) / 4,
        [&](int64_t first, int64_t end, int thread) {
          if (!run_part(context.values, first * kTypedBlock, std::min(end * kTypedBlock, count),
                        context.scratch + thread * scratch_each_))
            has_failed = true;
        });
    return has_failed ? run_failed({step_.failure}) : Status();
  }

 private:
  struct Source {
    Operand operand;
    TensorId id;
    ScratchLayout::Part<std::byte> prepared;
  };

  bool run_part(std::span<Value> values, int64_t first, int64_t end, std::byte* scratch) const {
    // A row's last block repeats some of its work, which for these costs more than gathering does.
    const bool is_dear = step_.code_ == OpCode::kPow || step_.code_ == OpCode::kFloorMod;
    if (step_.stages.size() > 1 || !walk_.has_long_blocks((is_dear ? 8 : 1) * kTypedBlock))
      return run_strips(values, first, end, scratch);
    bool has_results = true;
    while (first < end) {
      const RowBlock block = walk_.block_between(values, first, end);
      has_results &= block.count < kTypedBlock
                         ? run_strips(values, first, first + block.count, scratch)
                         : step_.stages[0](block, step_.parameters);
      first += block.rows * block.count;
    }
    return has_results;
  }

  bool run_strips(std::span<Value> values, int64_t first, int64_t end, std::byte* scratch) const {
    for (const Source& source : sources_)
      source.operand.prepare(values[source.id].data, source.prepared.in(scratch));
    bool has_results = true;
    for (; first < end; first += kStrip)
      has_results &= run_strip(values, first, std::min(kStrip, end - first), scratch);
    return has_results;
  }

  // Part of a block goes through scratch, and is filled up with a number that every function takes.
  bool run_strip(std::span<Value> values, int64_t first, int64_t count, std::byte* scratch) const {
    const bool is_short = count < kTypedBlock;
    const Value& output = values[step_.outputs[0]];
    std::byte* const target = output.data + first * output.element_bytes();
    RowBlock block = {.sources = {}, .count = std::max(count, kTypedBlock)};
    std::byte* result = nullptr;
    size_t next = 0;
    bool has_results = true;
    for (size_t stage = 0; stage < step_.stages.size(); ++stage) {
      const size_t later = step_.stages.size() - 1 - stage;
      block.sources[0].data = result;
      for (size_t slot = stage == 0 ? 0 : 1;
           next < sources_.size() && (slot == 0 || next + later < sources_.size()); ++slot) {
        const auto& [operand, id, prepared] = sources_[next++];
        std::byte* const strip = strips_[slot].in(scratch);
        const void*& elements = block.sources[slot].data;
        elements = operand.read(values[id].data, prepared.in(scratch), first, count, strip);
        if (!is_short) continue;
        const int64_t width = operand.element_bytes();
        std::memmove(strip, elements, count * width);
        std::memset(strip + count * width, 1, (kTypedBlock - count) * width);
        elements = strip;
      }
      result = later > 0 || is_short ? strips_[kMostOperands + stage % 2].in(scratch) : target;
      block.output = result;
      has_results &= step_.stages[stage](block, step_.parameters);
    }
    if (is_short) std::memcpy(target, result, count * output.element_bytes());
    return has_results;
  }

  const TypedStep& step_;
  RowWalk walk_;
  std::vector<Source> sources_;
  ScratchLayout::Part<std::byte> strips_[kMostOperands + 2];  // For operands, and for results.
  size_t scratch_each_;
};

TypedStep::TypedStep(Builder& builder, const Node& node) : isa_(builder.isa), code_(node.code) {
  builder.take(*this, node);
  inputs = node.inputs;
  kernel = builder.kernel_name(key_type(builder.graph, node), "logic");
}

TaskResult TypedStep::plan(const PlanContext& context) const {
  if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
  return std::make_unique<Run>(*this, context);
}

}  // namespace twite::internal::cpu
