// SCATTER_ND of floats. Updates with the same index add up in their order, so it takes one thread.
#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/layout/picked_cells.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "backends/cpu/variant.h"

namespace twite::internal::cpu {
namespace {

class ScatterStep final : public Step {
 public:
  ScatterStep(Builder& builder, const Node& node)
      : add_(TWITE_KERNEL(builder.isa, apply, Function::kAdd)) {
    builder.take(*this, node);
    inputs = {node.inputs[0], node.inputs[1]};
    kernel = builder.kernel_name(DataType::kFloat32, "scatter");
  }

  TaskResult plan(const PlanContext& context) const override {
    const Shape& output = context.values[outputs[0]].shape;
    if (output.count() == 0) return make_idle_task(context);
    const Shape indexed(output.sizes().first(context.values[inputs[0]].shape.last()));
    const int64_t size = output.count(indexed.rank(), output.rank());
    const int64_t count = context.values[inputs[1]].count() / size;
    ScratchLayout layout;
    const auto picked = layout.add<uint64_t>(count);
    return make_direct_task(
        [=, this](const RunContext& now) -> Status {
          const std::span cells(picked.in(now.scratch), count);
          TWITE_TRY(pick_cells(now.values[inputs[0]], indexed, cells));
          add_cells(now.values[outputs[0]], data_of<float>(now.values[inputs[1]]), cells, size);
          return {};
        },
        layout.bytes());
  }

 private:
  void add_cells(const Value& output, const float* updates, std::span<const uint64_t> cells,
                 int64_t size) const {
    constexpr int64_t kWorthACall = 8;
    float* const sums = data_of<float>(output);
    std::fill_n(sums, output.count(), 0.0F);
    for (const uint64_t cell : cells) {
      float* const to = sums + cell * size;
      if (size >= kWorthACall) {
        add_(to, to, updates, size, {});
      } else {
        for (int64_t i = 0; i < size; ++i) to[i] += updates[i];
      }
      updates += size;
    }
  }

  StripFunction add_;
};

Status accepts_scatter(const Graph& graph, const Node& node) {
  const DataType type = graph.input_of(node, 0).type;
  TWITE_REFUSE_UNLESS(kIndexTypes.contains(type), "no kernel takes its ", type, " indices");
  return {};
}

StepResult build_scatter(Builder& builder, const Node& node) {
  return std::make_unique<ScatterStep>(builder, node);
}

constexpr KernelVariant kScatterTable[] = {
    {.name = "scatter",
     .code = OpCode::kScatterNd,
     .types = DataType::kFloat32,
     .accepts = accepts_scatter,
     .build = build_scatter,
     .keeps_subnormals = true},
};

}  // namespace

extern const VariantFamily kScatterVariants = selected<kScatterTable>();

}  // namespace twite::internal::cpu
