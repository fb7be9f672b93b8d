#include "backends/cpu/norm/kernels/short_softmax.h"

#include <algorithm>
#include <array>

#include "backends/cpu/norm/softmax.h"
#include "backends/cpu/tasks.h"
#include "backends/cpu/variant.h"
#include "ops/neural/softmax.h"

namespace twite::internal::cpu {
namespace {

template <int Length>
void softmax_of_few(int16_t* output, const int16_t* input, int64_t rows,
                    const ShortExponentials& terms) {
  const Multiplier to_table = terms.to_table;
  for (; rows > 0; --rows, input += Length, output += Length) {
    int32_t peak = input[0];
    for (int i = 1; i < Length; ++i) peak = std::max<int32_t>(peak, input[i]);
    int32_t weights[Length];
    int64_t sum = 0;
    for (int i = 0; i < Length; ++i) {
      const int64_t x = rescale(input[i] - peak, to_table);
      sum += weights[i] = interpolate(terms.knots, saturate<int16_t>(x + INT16_MAX));
    }
    const RowInverse inverse = invert_row_sum(sum);
    for (int i = 0; i < Length; ++i) {
      const int64_t product = int64_t{weights[i]} * inverse.factor;
      output[i] =
          saturate<int16_t>((product + (int64_t{1} << (inverse.places - 1))) >> inverse.places);
    }
  }
}

// Parts of vectors would take longer.
constexpr std::array kOfFew = {softmax_of_few<1>, softmax_of_few<2>, softmax_of_few<3>,
                               softmax_of_few<4>};

class ShortSoftmaxStep final : public Step {
 public:
  ShortSoftmaxStep(Builder& builder, const Node& node)
      : function_(TWITE_KERNEL(builder.isa, softmax_shorts)),
        terms_(builder.graph.input_of(node, 0).quantization.scale() *
               node.attributes_as<SoftmaxAttributes>().beta) {
    job_.to_table = terms_.to_table;
    for (int i = 0; i < kPieces; ++i)
      job_.pieces[i] = terms_.knots[i] + (terms_.knots[i + 1] - terms_.knots[i]) * 0x10000;
    builder.take(*this, node);
    inputs = overwritable = {node.inputs[0]};
    kernel = builder.kernel_name(DataType::kInt16, "softmax");
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    if (input.count() == 0) return make_idle_task(context);
    const int64_t length = input.shape.last();
    return make_task(context, {input.count() / length, 2.0 * static_cast<double>(input.count())},
                     [this, length](std::span<Value> values, const Share& share) {
                       int16_t* output =
                           data_of<int16_t>(values[outputs[0]]) + share.first * length;
                       int16_t* row = data_of<int16_t>(values[inputs[0]]) + share.first * length;
                       int64_t rows = share.end - share.first;
                       if (length <= std::ssize(kOfFew))
                         return kOfFew[length - 1](output, row, rows, terms_);
                       for (; rows > 0; --rows, output += length, row += length)
                         function_(output, row, length, job_);
                     });
  }

 private:
  void (*function_)(int16_t*, const int16_t*, int64_t, const ShortSoftmax&);
  ShortExponentials terms_;
  ShortSoftmax job_ = {};
};

StepResult build_short_softmax(Builder& builder, const Node& node) {
  return std::make_unique<ShortSoftmaxStep>(builder, node);
}

constexpr KernelVariant kShortSoftmaxTable[] = {
    {"int16 softmax", OpCode::kSoftmax, DataType::kInt16, accepts_beta, build_short_softmax},
};

}  // namespace

extern const VariantFamily kShortSoftmaxVariants = selected<kShortSoftmaxTable>();

}  // namespace twite::internal::cpu
