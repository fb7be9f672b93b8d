#include "backends/cpu/conv/hybrid.h"

#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/kernels/dot/staging.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "graph/constants.h"

namespace twite::internal::cpu {
namespace {

class RoundingStep final : public Step {
 public:
  RoundingStep(Isa isa, std::unique_ptr<Step> step)
      : Step(*step),
        step_(std::move(step)),
        quantize_(TWITE_KERNEL_THAT_NEEDS(kDotProducts, isa, quantize_rows)),
        decode_(TWITE_KERNEL(isa, decode_bytes)),
        flip_(traits_of(isa).dot_is_signed ? 128 : 0) {
    kernel.insert(kernel.find(' '), " hybrid");
  }

  TaskResult plan(const PlanContext& context) const override {
    TWITE_REFUSE_UNLESS(std::count(inputs.begin(), inputs.end(), inputs[0]) == 1,
                        "it adds its own input, which must not be rounded");
    TWITE_ASSIGN(std::unique_ptr<Task> task, step_->plan(context));
    const int64_t count = context.values[inputs[0]].count();
    if (count == 0) return task;
    ScratchLayout layout;
    layout.add<std::byte>(static_cast<int64_t>(task->scratch_bytes));
    const auto bytes = layout.add<uint8_t>(count);
    const auto rounded = layout.add<float>(count);
    const int64_t multiply_adds = task->multiply_adds;
    return make_direct_task(
        [=, this, task = std::move(task)](const RunContext& now) {
          Value& input = now.values[inputs[0]];
          round(input, bytes.in(now.scratch), rounded.in(now.scratch));
          return run_with(*task, now, input, rounded.in(now.scratch));
        },
        layout.bytes(), multiply_adds);
  }

 private:
  void round(const Value& input, uint8_t* bytes, float* rounded) const {
    const int64_t count = input.shape.count(1, input.rank());
    for (int64_t at = 0; at < input.count(); at += count) {
      RowCoding coding;
      quantize_(bytes, &coding, data_of<float>(input) + at, 1, count, /*asymmetric=*/true);
      decode_(rounded + at, bytes, count,
              {flip_, static_cast<float>(coding.zero + flip_), coding.step});
    }
  }

  std::unique_ptr<Step> step_;
  void (*quantize_)(uint8_t*, RowCoding*, const float*, int64_t, int64_t, bool);
  void (*decode_)(float*, const uint8_t*, int64_t, Decoding);
  int32_t flip_;
};

}  // namespace

Result<Value> read_float_weights(const Graph& graph, const Node& node, int channel_axis) {
  TWITE_ASSIGN(Value stored, decode_constant(graph.input_of(node, 1)));
  if (stored.type() == DataType::kFloat32) return stored;
  Value floats = make_value(graph.output_of(node));
  TWITE_TRY(floats.allocate(stored.shape));
  const int64_t inner = stored.shape.count(channel_axis + 1, stored.rank());
  const int64_t channels = stored.shape[channel_axis];
  const int8_t* from = data_of<int8_t>(stored);
  float* to = data_of<float>(floats);
  for (int64_t run = 0; run < stored.count() / inner; ++run) {
    const float scale = stored.quantization().scale(run % channels);
    for (int64_t i = 0; i < inner; ++i) *to++ = scale * static_cast<float>(*from++);
  }
  return floats;
}

std::unique_ptr<Step> with_rounded_input(Isa isa, std::unique_ptr<Step> step) {
  return std::make_unique<RoundingStep>(isa, std::move(step));
}

}  // namespace twite::internal::cpu
