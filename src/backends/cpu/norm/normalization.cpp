#include "backends/cpu/norm/kernels/normalization.h"

#include "backends/cpu/composite_step.h"
#include "backends/cpu/norm/image_norm_task.h"

namespace twite::internal::cpu {
namespace {

using patterns::Normalization;

class NormalizationStep final : public CompositeStep<Normalization> {
 public:
  NormalizationStep(Builder& builder, OpCode code)
      : CompositeStep(builder, code == OpCode::kLayerNorm ? "layer norm"
                               : code == OpCode::kRmsNorm ? "RMS norm"
                                                          : "group norm"),
        rows_(TWITE_KERNEL(isa_, normalize_rows)) {
    std::erase_if(inputs,
                  [&](TensorId id) { return builder.graph.tensors[id].constant.has_value(); });
    overwritable = inputs;
    if (code == OpCode::kGroupNorm) fuse_activation(builder);
  }

 private:
  // One that follows, unless the pattern has its own.
  void fuse_activation(Builder& builder) {
    const auto declared = Normalization::of({graph_, *builder.composite}, outputs[0]);
    if (declared && declared->activation != nullptr) return;
    if (const Composite* const whole = builder.activation_of(outputs[0])) {
      follower_ = strip_call_for(isa_, graph_, *whole);
      if (follower_.function != nullptr) builder.take_body(*this, *whole);
    } else if (const Node* const next = builder.follower(outputs[0]);
               next != nullptr && patterns::is_activation(*next)) {
      follower_ = strip_call_for(isa_, graph_, *next);
      if (follower_.function != nullptr) builder.take(*this, *next);
    }
  }

  TaskResult plan_problem(const PlanContext& context, Normalization problem) const override {
    StripCall activation = follower_;
    if (problem.activation != nullptr) {
      activation = strip_call_for(isa_, graph_, *problem.activation);
      TWITE_REFUSE_UNLESS(activation.function != nullptr && follower_.function == nullptr,
                          "no kernel takes its activation");
    }
    if (problem.pixels > 1)
      return make_image_norm_task(context, isa_, std::move(problem), activation, outputs[0]);
    const Workload load = {problem.batches,
                           static_cast<double>(context.values[outputs[0]].count()) / 4};
    return make_task(
        context, load,
        [this, activation, norm = std::move(problem)](std::span<Value> values, const Share& share) {
          const NormalizationJob job = {data_of<float>(values[norm.aliases[0]]),
                                        data_of<float>(values[outputs[0]]),
                                        norm.length,
                                        norm.is_centred,
                                        norm.epsilon,
                                        norm.channel_step,
                                        std::ssize(norm.scale),
                                        norm.scale.data(),
                                        norm.shift.data()};
          rows_(job, share.first, share.end);
          activation.apply_in_place(job.output + share.first * job.length,
                                    (share.end - share.first) * job.length);
        });
  }

  void (*rows_)(const NormalizationJob&, int64_t, int64_t);
  StripCall follower_;
};

StepResult build_normalization(Builder& builder, const Node& node) {
  return std::make_unique<NormalizationStep>(builder, node.code);
}

constexpr KernelVariant kNormalization = {
    .name = "normalization", .types = DataType::kFloat32, .build = build_normalization};
constexpr KernelVariant kNormalizationTable[] = {kNormalization.on(OpCode::kLayerNorm),
                                                 kNormalization.on(OpCode::kRmsNorm),
                                                 kNormalization.on(OpCode::kGroupNorm)};

}  // namespace

extern const VariantFamily kNormalizationVariants = selected<kNormalizationTable>();

}  // namespace twite::internal::cpu
