#include "backends/cpu/norm/kernels/float_softmax.h"
#include "backends/cpu/norm/softmax.h"
#include "backends/cpu/tasks.h"
#include "backends/cpu/variant.h"
#include "ops/neural/softmax.h"

namespace twite::internal::cpu {
namespace {

class FloatSoftmaxStep final : public Step {
 public:
  FloatSoftmaxStep(Builder& builder, const Node& node)
      : function_(TWITE_KERNEL(builder.isa, softmax_rows)),
        beta_(node.attributes_as<SoftmaxAttributes>().beta) {
    inputs = {node.inputs[0]};
    take_scaling(builder);
    builder.take(*this, node);
    overwritable = inputs;
    kernel = builder.kernel_name(DataType::kFloat32, "softmax");
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& output = context.values[outputs[0]];
    if (output.count() == 0) return make_idle_task(context);
    const int64_t length = output.shape.last();
    return make_task(context, {output.count() / length, static_cast<double>(output.count())},
                     [this, length](std::span<Value> values, const Share& share) {
                       const int64_t at = share.first * length;
                       function_(data_of<float>(values[outputs[0]]) + at,
                                 data_of<float>(values[inputs[0]]) + at, share.end - share.first,
                                 length, beta_);
                     });
  }

 private:
  // Attention scales its scores by a constant, which is only another beta.
  void take_scaling(Builder& builder) {
    const Node* scaling = builder.only_feeder(inputs[0]);
    const auto factor = scaling == nullptr ? std::nullopt : scaling_of(builder.graph, *scaling);
    if (!factor) return;
    builder.take_feeder(*this, *scaling);
    inputs[0] = scaling->inputs[0];
    beta_ *= *factor;
  }

  void (*function_)(float*, const float*, int64_t, int64_t, float);
  float beta_;
};

StepResult build_float_softmax(Builder& builder, const Node& node) {
  return std::make_unique<FloatSoftmaxStep>(builder, node);
}

constexpr KernelVariant kFloatSoftmaxTable[] = {
    {.name = "softmax",
     .code = OpCode::kSoftmax,
     .types = DataType::kFloat32,
     .accepts = accepts_softmax,
     .build = build_float_softmax,
     .fuses_first = true},
};

}  // namespace

std::optional<float> scaling_of(const Graph& graph, const Node& node) {
  if (node.code != OpCode::kMul && node.code != OpCode::kDiv) return std::nullopt;
  const TensorDecl& constant = graph.input_of(node, 1);
  if (!constant.is_plain_constant() || constant.type != DataType::kFloat32 ||
      constant.shape.count() != 1) {
    return std::nullopt;
  }
  const float value = make_value(constant).elements<float>()[0];
  if (!(value > 0x1p-20F && value < 0x1p20F)) return std::nullopt;
  return node.code == OpCode::kMul ? value : 1 / value;
}

extern const VariantFamily kFloatSoftmaxVariants = selected<kFloatSoftmaxTable>();

}  // namespace twite::internal::cpu
