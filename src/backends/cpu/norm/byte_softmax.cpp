#include "backends/cpu/norm/kernels/byte_softmax.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/norm/softmax.h"
#include "backends/cpu/pointwise/kernels/int16.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/tasks.h"
#include "base/portable_math.h"
#include "ops/neural/softmax.h"
#include "ops/operator.h"

namespace twite::internal::cpu {
namespace {

class ByteSoftmaxStep final : public Step {
 public:
  ByteSoftmaxStep(Builder& builder, const Node& node, decltype(ByteSoftmax::encode) encode)
      : function_(TWITE_KERNEL(builder.isa, softmax_bytes)) {
    const Decoding input = decoding_of(builder.graph.input_of(node, 0));
    const TensorDecl& output = builder.graph.output_of(node);
    const bool gives_shorts = output.type == DataType::kInt16;
    job_.flip = static_cast<uint8_t>(input.flip);
    job_.encode = encode;
    job_.encoding = encoding_of(output);
    job_.output_bytes = gives_shorts ? 2 : 1;
    // TFLite gives steps of 2^-16 even where the file says 1/65535.
    job_.steps_in_one = gives_shorts ? 0x1p16F : job_.encoding.scale;
    job_.encoding.scale = 1;
    // TFLite's sum has only 19 fraction bits, which shows in a 16-bit result.
    fill_terms(double{input.scale} * node.attributes_as<SoftmaxAttributes>().beta,
               gives_shorts ? 1 << 11 : 1);
    builder.take(*this, node);
    inputs = overwritable = {node.inputs[0]};
    kernel = builder.kernel_name(output.type, "softmax");
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    if (input.count() == 0) return make_idle_task(context);
    const int64_t length = input.shape.last();
    return make_task(
        context,
        {input.count() / length, (kIsOnX86 ? 1.0 : 4.0) * static_cast<double>(input.count())},
        [this, length](std::span<Value> values, const Share& share) {
          const int64_t at = share.first * length;
          function_(data_of<uint8_t>(values[outputs[0]]) + at * job_.output_bytes,
                    data_of<uint8_t>(values[inputs[0]]) + at, share.end - share.first, length,
                    job_);
        });
  }

 private:
  void fill_terms(double step, int32_t unit) {
    job_.unit = unit;
    for (int digit = 0; digit < 24; ++digit) {
      // Less is far below any step, and three such factors make no subnormal number.
      const double exponent = std::min(step * ((digit % 8 << digit / 8 * 3) % 256), 27.0);
      job_.factors[digit / 8][digit % 8] =
          static_cast<float>(portable_exp(-exponent)) * (digit < 8 ? 0x1p30F : 1);
    }
    for (int distance = 0; distance < 256; ++distance) {
      const float weight = job_.factors[0][distance % 8] * job_.factors[1][distance / 8 % 8] *
                           job_.factors[2][distance / 64];
      job_.terms[distance] = {weight, (static_cast<int32_t>(weight) + unit / 2) & -unit};
    }
  }

  void (*function_)(uint8_t*, const uint8_t*, int64_t, int64_t, const ByteSoftmax&);
  ByteSoftmax job_ = {};
};

Status accepts_widening(const Graph& graph, const Node& node) {
  const TensorDecl& output = graph.output_of(node);
  TWITE_REFUSE_UNLESS(
      output.type == DataType::kInt16 && has_usual_probabilities(key_type(graph, node), output),
      "its output is not int16 in steps of 2^-16");
  TWITE_TRY(accepts_beta(graph, node));
  return require_one_scale(graph.input_of(node, 0));
}

StepResult build_widening(Builder& builder, const Node& node) {
  return std::make_unique<ByteSoftmaxStep>(builder, node, TWITE_KERNEL(builder.isa, encode_shorts));
}

StepResult build_byte_softmax(Builder& builder, const Node& node) {
  return std::make_unique<ByteSoftmaxStep>(builder, node, TWITE_KERNEL(builder.isa, encode_bytes));
}

constexpr KernelVariant kByteSoftmaxTable[] = {
    {"softmax_to_int16", OpCode::kSoftmax, kByteTypes, accepts_widening, build_widening},
    {"byte softmax", OpCode::kSoftmax, kByteTypes, accepts_softmax, build_byte_softmax},
};

}  // namespace

extern const VariantFamily kByteSoftmaxVariants = selected<kByteSoftmaxTable>();

}  // namespace twite::internal::cpu
