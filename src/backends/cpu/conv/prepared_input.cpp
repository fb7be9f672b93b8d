#include "backends/cpu/conv/prepared_input.h"

#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/kernels/dot/staging.h"
#include "backends/cpu/pointwise/kernels/strips.h"

namespace twite::internal::cpu {
namespace {

// Calls prepare(input, room) before each run, with `bytes_each` of room for each of the input's
// elements. The step then finds its input at the start of that.
template <class Prepare>
class PreparingStep final : public Step {
 public:
  PreparingStep(std::unique_ptr<Step> step, int64_t bytes_each, Prepare prepare)
      : Step(*step), step_(std::move(step)), bytes_each_(bytes_each), prepare_(prepare) {}

  TaskResult plan(const PlanContext& context) const override {
    TWITE_REFUSE_UNLESS(std::count(inputs.begin(), inputs.end(), inputs[0]) == 1,
                        "it adds its own input, which must stay as it is");
    TWITE_ASSIGN(std::unique_ptr<Task> task, step_->plan(context));
    const int64_t count = context.values[inputs[0]].count();
    if (count == 0) return task;
    ScratchLayout layout;
    layout.add<std::byte>(static_cast<int64_t>(task->scratch_bytes));
    const auto room = layout.add<std::byte>(count * bytes_each_);
    const int64_t multiply_adds = task->multiply_adds;
    return make_direct_task(
        [=, this, task = std::move(task)](const RunContext& now) {
          Value& input = now.values[inputs[0]];
          prepare_(input, reinterpret_cast<float*>(room.in(now.scratch)));
          std::byte* const own = std::exchange(input.data, room.in(now.scratch));
          Status status = task->run(now);
          input.data = own;
          return status;
        },
        layout.bytes(), multiply_adds);
  }

 private:
  std::unique_ptr<Step> step_;
  int64_t bytes_each_;
  Prepare prepare_;
};

template <class Prepare>
std::unique_ptr<Step> preparing(std::unique_ptr<Step> step, int64_t bytes_each, Prepare prepare) {
  return std::make_unique<PreparingStep<Prepare>>(std::move(step), bytes_each, prepare);
}

}  // namespace

std::unique_ptr<Step> with_repeated_channels(Isa isa, std::unique_ptr<Step> step, int64_t times) {
  return preparing(std::move(step), times * int64_t{sizeof(float)},
                   [=](const Value& input, float* repeated) {
                     TWITE_KERNEL(isa, repeat_elements)(repeated, input.data, input.count(), times,
                                                        sizeof(float));
                   });
}

std::unique_ptr<Step> with_rounded_input(Isa isa, std::unique_ptr<Step> step) {
  step->kernel.insert(step->kernel.find(' '), " hybrid");
  return preparing(std::move(step), sizeof(float) + 1, [=](const Value& input, float* rounded) {
    const auto quantize = TWITE_KERNEL_THAT_NEEDS(kDotProducts, isa, quantize_rows);
    const auto decode = TWITE_KERNEL(isa, decode_bytes);
    const int32_t flip = traits_of(isa).dot_is_signed ? 128 : 0;
    auto* const bytes = reinterpret_cast<uint8_t*>(rounded + input.count());
    const int64_t count = input.shape.count(1, input.rank());
    for (int64_t at = 0; at < input.count(); at += count) {
      RowCoding coding;
      quantize(bytes, &coding, data_of<float>(input) + at, 1, count, /*asymmetric=*/true);
      decode(rounded + at, bytes, count,
             {flip, static_cast<float>(coding.zero + flip), coding.step});
    }
  });
}

}  // namespace twite::internal::cpu
