// Operators whose output is their input's bytes.
#include "backends/cpu/layout/views.h"

#include <cstring>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/layout/movement.h"

namespace twite::internal::cpu {
namespace {

class ViewStep final : public Step {
 public:
  explicit ViewStep(const Node& node) {
    inputs = {node.inputs[0]};
    is_view = true;
  }

  TaskResult plan(const PlanContext& /*context*/) const override {
    return make_view_task(inputs[0], outputs[0]);
  }
};

Status accepts_idle_cast(const Graph& graph, const Node& node) {
  const DataType from = graph.input_of(node, 0).type;
  const DataType to = graph.output_of(node).type;
  TWITE_REFUSE_UNLESS(from == to, "no kernel casts ", from, " to ", to);
  return {};
}

StepResult build_view(Builder& builder, const Node& node) {
  auto step = std::make_unique<ViewStep>(node);
  builder.take(*step, node);
  step->kernel = std::string("view");
  return step;
}

constexpr KernelVariant kViewTable[] = {
    {"view", OpCode::kReshape, kPlainTypes, accepts_moving, build_view},
    {"view", OpCode::kSqueeze, kPlainTypes, accepts_moving, build_view},
    {"view", OpCode::kExpandDims, kPlainTypes, accepts_moving, build_view},
    {"view", OpCode::kCast, {DataType::kFloat32, kIndexTypes}, accepts_idle_cast, build_view},
};

}  // namespace

TaskResult make_view_task(TensorId from, TensorId to) {
  return make_direct_task([=](const RunContext& context) {
    const Value& input = context.values[from];
    std::byte* const output = context.values[to].data;
    if (output != input.data && input.bytes > 0) std::memmove(output, input.data, input.bytes);
    return Status();
  });
}

extern const VariantFamily kViewVariants = selected<kViewTable>();

}  // namespace twite::internal::cpu
