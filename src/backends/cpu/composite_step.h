#pragma once

#include "backends/cpu/tasks.h"
#include "backends/cpu/variant.h"
#include "passes/patterns/scope.h"

namespace twite::internal::cpu {

// A step for a composite, which has its pattern say what it computes at each set of shapes. Where
// the pattern no longer fits, the step fails to plan, and its nodes are placed by themselves.
template <class Problem>
class CompositeStep : public Step {
 public:
  CompositeStep(Builder& builder, std::string_view name)
      : isa_(builder.isa), graph_(builder.graph), composite_(*builder.composite) {
    builder.take_composite(*this);
    kernel = builder.kernel_name(DataType::kFloat32, name);
  }

  TaskResult plan(const PlanContext& context) const final {
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    std::optional<Problem> problem =
        Problem::of({graph_, composite_, context.values}, composite_.node.outputs[0]);
    TWITE_REFUSE_UNLESS(problem, "its pattern does not fit these shapes");
    return plan_problem(context, *std::move(problem));
  }

 protected:
  virtual TaskResult plan_problem(const PlanContext& context, Problem problem) const = 0;

  Isa isa_;
  const Graph& graph_;

 private:
  const Composite& composite_;
};

}  // namespace twite::internal::cpu
