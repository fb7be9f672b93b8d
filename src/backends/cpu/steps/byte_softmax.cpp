// SOFTMAX of bytes. An element lies one of 256 distances below its row's peak, so its exponential
// comes from a table. Those are summed as integers, and every platform gives the same result.
#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/kernels/wide.h"
#include "backends/cpu/steps/operand.h"
#include "backends/cpu/steps/quantization.h"
#include "backends/cpu/steps/softmax.h"
#include "backends/cpu/steps/tasks.h"
#include "base/portable_math.h"
#include "ops/neural/softmax.h"
#include "ops/operator.h"

namespace twite::internal::cpu {
namespace {

// With the bits of `flip` inverted in each.
uint8_t largest_byte(const uint8_t* bytes, int64_t count, uint8_t flip) {
  using Bytes [[gnu::vector_size(16)]] = uint8_t;
  constexpr int64_t kWidth = sizeof(Bytes);
  uint8_t peak = 0;
  int64_t i = 0;
  if (count >= 2 * kWidth) {
    Bytes peaks = {};
    for (; i + kWidth <= count; i += kWidth) {
      Bytes some;
      std::memcpy(&some, bytes + i, kWidth);
      some ^= flip;
      peaks = some > peaks ? some : peaks;
    }
    for (int lane = 0; lane < kWidth; ++lane) peak = std::max<uint8_t>(peak, peaks[lane]);
  }
  for (; i < count; ++i) peak = std::max<uint8_t>(peak, bytes[i] ^ flip);
  return peak;
}

class ByteSoftmaxStep final : public Step {
 public:
  using Encoder = void (*)(uint8_t*, const float*, int64_t, Encoding);

  ByteSoftmaxStep(Builder& builder, const Node& node, Encoder encode)
      : encode_(encode), encoding_(encoding_of(builder.graph.output_of(node))) {
    const Decoding input = decoding_of(builder.graph.input_of(node, 0));
    const DataType type = builder.graph.output_of(node).type;
    const bool gives_shorts = type == DataType::kInt16;
    flip_ = static_cast<uint8_t>(input.flip);
    // TFLite gives steps of 2^-16 even where the file says 1/65535.
    steps_in_one_ = gives_shorts ? 0x1p16F : encoding_.scale;
    encoding_.scale = 1;
    // TFLite's sum has only 19 fraction bits, which shows in a 16-bit result.
    const int32_t unit = gives_shorts ? 1 << 11 : 1;
    const double step = double{input.scale} * node.attributes_as<SoftmaxAttributes>().beta;
    const double decay = portable_exp(-std::min(step, 64.0));
    double weight = 0x1p30;
    for (Term& term : terms_) {
      term = {static_cast<float>(weight), (static_cast<int32_t>(weight + 0.5) + unit / 2) & -unit};
      // Less than this is far below any step, and would slow the products as it neared zero.
      weight = std::max(weight * decay, 0x1p-10);
    }
    builder.take(*this, node);
    inputs = overwritable = {node.inputs[0]};
    kernel = builder.kernel_name(type, "softmax");
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    if (input.count() == 0) return make_idle_task(context);
    const int64_t length = input.shape.last();
    const Workload load = {input.count() / length, 4.0 * static_cast<double>(input.count()),
                           bytes_of_floats(kStrip)};
    return make_task(context, load, [this, length](std::span<Value> values, const Share& share) {
      run(data_of<uint8_t>(values[inputs[0]]), values[outputs[0]], length, share);
    });
  }

 private:
  // 2^30 times an exponential.
  struct Term {
    float weight;
    int32_t summand;
  };

  // Shares gather in a strip, which may hold many rows or part of one, and are encoded from there.
  void run(const uint8_t* input, const Value& output, int64_t length, const Share& share) const {
    auto* const strip = reinterpret_cast<float*>(share.scratch);
    const size_t width = output.element_bytes();
    const uint8_t flip = flip_;
    int64_t held = 0;
    for (int64_t at = share.first * length; at < share.end * length;) {
      const int64_t end = at + length;
      const Term* const peak = &terms_[largest_byte(input + at, length, flip)];
      int64_t sum = 0;
      for (int64_t i = at; i < end; ++i) sum += (peak - (input[i] ^ flip))->summand;
      const float scale = steps_in_one_ / static_cast<float>(sum);
      while (at < end) {
        for (const int64_t stop = std::min(end, at + kStrip - held); at < stop; ++at) {
          strip[held++] = (peak - (input[at] ^ flip))->weight * scale;
        }
        if (held < kStrip && at < share.end * length) continue;
        encode_(data_of<uint8_t>(output) + (at - held) * width, strip, held, encoding_);
        held = 0;
      }
    }
  }

  Encoder encode_;
  Encoding encoding_;
  float steps_in_one_;
  uint8_t flip_;
  std::array<Term, 256> terms_;  // By distance.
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

constexpr Lowering kLowerings[] = {
    {OpCode::kSoftmax, kByteTypes, accepts_widening, build_widening, false, "softmax_to_int16"},
    {OpCode::kSoftmax, kByteTypes, accepts_softmax, build_byte_softmax},
};

}  // namespace

extern const LoweringFamily kByteSoftmaxLowerings = selected<kLowerings>();

}  // namespace twite::internal::cpu
