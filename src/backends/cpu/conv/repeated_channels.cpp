#include "backends/cpu/conv/repeated_channels.h"

#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/pointwise/kernels/strips.h"

namespace twite::internal::cpu {
namespace {

class RepeatingStep final : public Step {
 public:
  RepeatingStep(Isa isa, std::unique_ptr<Step> step, int64_t times)
      : Step(*step),
        step_(std::move(step)),
        repeat_(TWITE_KERNEL(isa, repeat_elements)),
        times_(times) {}

  TaskResult plan(const PlanContext& context) const override {
    TWITE_REFUSE_UNLESS(std::count(inputs.begin(), inputs.end(), inputs[0]) == 1,
                        "it adds its own input, which must not be repeated");
    TWITE_ASSIGN(std::unique_ptr<Task> task, step_->plan(context));
    ScratchLayout layout;
    layout.add<std::byte>(static_cast<int64_t>(task->scratch_bytes));
    const auto repeated = layout.add<float>(context.values[inputs[0]].count() * times_);
    const int64_t multiply_adds = task->multiply_adds;
    return make_direct_task(
        [=, this, task = std::move(task)](const RunContext& now) {
          Value& input = now.values[inputs[0]];
          repeat_(repeated.in(now.scratch), input.data, input.count(), times_, sizeof(float));
          return run_with(*task, now, input, repeated.in(now.scratch));
        },
        layout.bytes(), multiply_adds);
  }

 private:
  std::unique_ptr<Step> step_;
  decltype(&repeat_elements<kLeastIsa>) repeat_;
  int64_t times_;
};

}  // namespace

std::unique_ptr<Step> with_repeated_channels(Isa isa, std::unique_ptr<Step> step, int64_t times) {
  return std::make_unique<RepeatingStep>(isa, std::move(step), times);
}

}  // namespace twite::internal::cpu
