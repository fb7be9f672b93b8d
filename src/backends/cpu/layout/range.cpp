// RANGE of integers, a vector at a time. One of floats is a running sum, and stays with
// `reference`.
#include <cstring>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/variant.h"

namespace twite::internal::cpu {
namespace {

// T is unsigned, since a step past the last element may wrap.
template <class T>
class RangeStep final : public Step {
 public:
  TaskResult plan(const PlanContext& /*context*/) const override {
    return make_direct_task([this](const RunContext& context) {
      const Value& output = context.values[outputs[0]];
      count_up(data_of<T>(output), output.count(), *data_of<T>(context.values[inputs[0]]),
               *data_of<T>(context.values[inputs[2]]));
      return Status();
    });
  }

 private:
  static void count_up(T* output, int64_t count, T start, T step) {
    using Vector [[gnu::vector_size(16)]] = T;
    constexpr int kCount = sizeof(Vector) / sizeof(T);
    Vector next = {};
    for (int lane = 0; lane < kCount; ++lane) next[lane] = start + lane * step;
    int64_t i = 0;
    for (; i + kCount <= count; i += kCount, next += kCount * step)
      std::memcpy(output + i, &next, sizeof next);
    for (; i < count; ++i) output[i] = start + static_cast<T>(i) * step;
  }
};

template <class T>
StepResult build_range(Builder& builder, const Node& node) {
  auto step = std::make_unique<RangeStep<T>>();
  builder.take(*step, node);
  step->inputs = node.inputs;
  step->kernel = "range";
  return step;
}

constexpr KernelVariant kRangeTable[] = {
    {"range", OpCode::kRange, DataType::kInt32, nullptr, build_range<uint32_t>},
    {"range", OpCode::kRange, DataType::kInt64, nullptr, build_range<uint64_t>},
};

}  // namespace

extern const VariantFamily kRangeVariants = selected<kRangeTable>();

}  // namespace twite::internal::cpu
