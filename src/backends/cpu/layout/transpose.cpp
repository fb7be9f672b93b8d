// TRANSPOSE, along with any that follow it through reshapes. Exporters spell one rearrangement as
// several, and it is made as one copy, or as none if they cancel.
#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/layout/copy_plan.h"
#include "backends/cpu/layout/movement.h"
#include "backends/cpu/layout/views.h"
#include "passes/patterns/view.h"

namespace twite::internal::cpu {
namespace {

using patterns::Walk;

// The walk over a chain's first input that gives a TRANSPOSE's output, from the one for its input.
std::optional<Walk> transposed(const Walk& walk, const Shape& shape, const Value& order) {
  const std::optional<std::vector<Walk>> axes = walk.split(shape);
  if (!axes || order.count() != shape.rank()) return std::nullopt;
  Walk result;
  for (int i = 0; i < shape.rank(); ++i) {
    const int64_t axis = order.integer_at(i);
    if (axis < -shape.rank() || axis >= shape.rank()) return std::nullopt;
    result.append((*axes)[axis < 0 ? axis + shape.rank() : axis]);
  }
  return result.strides().size() <= 2 * kMaxRank ? std::optional(result) : std::nullopt;
}

class TransposeStep final : public Step {
 public:
  TransposeStep(Builder& builder, const Node& node) : isa_(builder.isa) {
    inputs = {node.inputs[0]};
    kernel = "transpose";
    const Graph& graph = builder.graph;
    std::optional<Walk> walk = Walk(graph.input_of(node, 0).shape.count(), 1);
    std::vector<const Node*> waiting;
    for (const Node* next = &node; next != nullptr; next = builder.only_reader(next->outputs[0])) {
      waiting.push_back(next);
      if (patterns::is_reshape(*next) && next->inputs[0] == waiting.end()[-2]->outputs[0]) continue;
      if (next->code != OpCode::kTranspose) break;
      const TensorDecl& order = graph.input_of(*next, 1);
      walk = order.is_plain_constant()
                 ? transposed(*walk, graph.input_of(*next, 0).shape, make_value(order))
                 : std::nullopt;
      if (!walk && next != &node) break;
      while (nodes.size() < waiting.size()) builder.take(*this, *waiting[nodes.size()]);
      transposes_.push_back(next);
      if (!walk) break;
      is_view = transposes_.size() > 1 && walk->step() == 1;
    }
    if (is_view) kernel = "view";
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    if (input.count() == 0) return make_idle_task(context);
    std::optional<Walk> walk = Walk(input.count(), 1);
    for (const Node* node : transposes_) {
      walk =
          transposed(*walk, context.values[node->inputs[0]].shape, context.values[node->inputs[1]]);
      TWITE_REFUSE_UNLESS(walk, "its reshapes cut across the axes before them");
    }
    if (is_view) {
      TWITE_REFUSE_UNLESS(walk->step() == 1, "its transposes no longer cancel");
      return make_view_task(inputs[0], outputs[0]);
    }
    StridedCopy copy;
    int64_t target_stride = input.count();
    for (const auto& [size, step] : walk->strides()) copy.axis(size, step, target_stride /= size);
    return make_direct_task(
        [this, plan = CopyPlan(isa_, copy, static_cast<int64_t>(input.element_bytes()))](
            const RunContext& now) {
          plan.run(now.values[inputs[0]].data, now.values[outputs[0]].data, now.pool);
          return Status();
        });
  }

 private:
  Isa isa_;
  std::vector<const Node*> transposes_;
};

StepResult build_transpose(Builder& builder, const Node& node) {
  return std::make_unique<TransposeStep>(builder, node);
}

constexpr KernelVariant kTransposeTable[] = {
    {"transpose", OpCode::kTranspose, kPlainTypes, accepts_moving, build_transpose},
};

}  // namespace

extern const VariantFamily kTransposeVariants = selected<kTransposeTable>();

}  // namespace twite::internal::cpu
