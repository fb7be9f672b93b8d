// Functions of one quantized input that a byte's table cannot serve: those of int16, and roots of a
// range that holds negative numbers. The plain kernel fills the table, so the results are its own.
#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/pointwise/quantization.h"

namespace twite::internal::cpu {
namespace {

bool is_root(const Node& node) { return node.code == OpCode::kSqrt || node.code == OpCode::kRsqrt; }

template <class T>
class WideTableStep final : public Step {
 public:
  Status build(Builder& builder, const Node& node) {
    const TensorDecl& input = builder.graph.input_of(node, 0);
    lowest_ = is_root(node) ? input.quantization.zero_point() : std::numeric_limits<T>::min();
    Value values[] = {make_value(input), make_value(builder.graph.output_of(node))};
    TWITE_TRY(values[0].allocate({std::numeric_limits<T>::max() - lowest_ + 1}));
    for (int64_t i = 0; i < values[0].count(); ++i)
      data_of<T>(values[0])[i] = static_cast<T>(lowest_ + i);
    Node alone = node;
    alone.inputs = {0};
    alone.outputs = {1};
    TWITE_ASSIGN(const KernelFunction function, builder.evaluator(builder.graph, node));
    TWITE_TRY(evaluate(function, {alone, values}));
    table_ = std::move(values[1]);
    weight_bytes = table_.bytes;
    builder.take(*this, node);
    inputs = overwritable = node.inputs;
    kernel = concat({input.type, " lookup"});
    return {};
  }

  TaskResult plan(const PlanContext& /*context*/) const override {
    return make_direct_task([this](const RunContext& context) {
      const Value& input = context.values[inputs[0]];
      std::atomic<bool> has_negatives = false;
      share_out(
          context.pool, input.count(), static_cast<double>(input.count()),
          [&](int64_t first, int64_t end, int /*thread*/) {
            if (!look_up(data_of<T>(context.values[outputs[0]]), data_of<T>(input), first, end))
              has_negatives = true;
          });
      if (!has_negatives) return Status();
      return run_failed({"the quantized input holds a negative number, which has no square root"});
    });
  }

 private:
  bool look_up(T* output, const T* input, int64_t first, int64_t end) const {
    const T* const table = data_of<T>(table_);
    const int64_t lowest = lowest_;
    const auto is_negative = [&](T level) { return level < lowest; };
    if (lowest > std::numeric_limits<T>::min() &&
        std::any_of(input + first, input + end, is_negative))
      return false;
#pragma GCC unroll 4
    for (; first < end; ++first) output[first] = table[input[first] - lowest];
    return true;
  }

  int lowest_ = 0;
  Value table_;
};

template <class T>
StepResult build_wide_table(Builder& builder, const Node& node) {
  auto step = std::make_unique<WideTableStep<T>>();
  TWITE_TRY(step->build(builder, node));
  return step;
}

Status accepts_wide_table(const Graph& graph, const Node& node) {
  constexpr int64_t kFewestShorts = 4096;
  const TensorDecl& input = graph.input_of(node, 0);
  TWITE_TRY(require_one_scale(input));
  TWITE_REFUSE_UNLESS(graph.output_of(node).type == input.type, "it changes the type");
  TWITE_REFUSE_UNLESS(input.type != DataType::kInt16 || input.shape.count() >= kFewestShorts,
                      "under ", kFewestShorts, " elements do not repay a table of every int16");
  return {};
}

template <class T>
constexpr KernelVariant wide_table(OpCode code) {
  return {"wide table", code, data_type_of<T>(), accepts_wide_table, build_wide_table<T>};
}

constexpr KernelVariant kWideTableTable[] = {
    wide_table<int16_t>(OpCode::kAbs),   wide_table<int16_t>(OpCode::kElu),
    wide_table<int16_t>(OpCode::kExp),   wide_table<int16_t>(OpCode::kGelu),
    wide_table<int16_t>(OpCode::kLog),   wide_table<int16_t>(OpCode::kLogistic),
    wide_table<int16_t>(OpCode::kTanh),  wide_table<int16_t>(OpCode::kSqrt),
    wide_table<int16_t>(OpCode::kRsqrt), wide_table<int8_t>(OpCode::kSqrt),
    wide_table<int8_t>(OpCode::kRsqrt),  wide_table<uint8_t>(OpCode::kSqrt),
    wide_table<uint8_t>(OpCode::kRsqrt),
};

}  // namespace

extern const VariantFamily kWideTableVariants = selected<kWideTableTable>();

}  // namespace twite::internal::cpu
