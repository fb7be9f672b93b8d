// CONCATENATION and PACK.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "backends/cpu/layout/movement.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/tasks.h"
#include "backends/shared/strided_copy.h"
#include "ops/checks.h"
#include "ops/layout/concatenation.h"

namespace twite::internal::cpu {
namespace {

// It copies. That is under 4% of any model measured, DenseNet among them, so having the inputs'
// writers stride into place would not pay for itself.
class ConcatenateStep final : public Step {
 public:
  static constexpr const char* kName = "concatenate";

  explicit ConcatenateStep(const Node& node)
      : axis_(node.attributes_as<ConcatenationAttributes>().axis) {
    inputs = node.inputs;
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& output = context.values[outputs[0]];
    if (output.bytes == 0) return make_idle_task(context);
    TWITE_ASSIGN(const int axis, resolve_axis(axis_, output.rank()));
    const int64_t rows = output.shape.count(0, axis);
    return make_task(
        context,
        {rows, cycles_to_move(static_cast<int64_t>(output.bytes), rows * std::ssize(inputs))},
        [this, rows](std::span<Value> values, const Share& share) { run(values, rows, share); });
  }

  void rescale(const Builder& builder, const Quantization& target) {
    look_up_ = TWITE_KERNEL(builder.isa, look_up_bytes);
    for (const TensorId id : inputs) {
      const Quantization& source = builder.graph.tensors[id].quantization;
      std::array<uint8_t, 256>& table = tables_.emplace_back();
      for (int byte = 0; byte < 256; ++byte) {
        const double steps =
            std::round((byte - source.zero_point()) * double{source.scale()} / target.scale());
        table[byte] = static_cast<uint8_t>(std::clamp(steps + target.zero_point(), 0.0, 255.0));
      }
    }
  }

 private:
  void run(std::span<Value> values, int64_t rows, const Share& share) const {
    // Each input in turn writes into a block of rows, which is then still in L1.
    constexpr size_t kBlockBytes = 8 << 10;
    const Value& output = values[outputs[0]];
    const size_t stride = output.bytes / rows;
    if (tables_.empty() && inputs.size() == 2 && stride >= 160 && stride < kBlockBytes)
      return join_two(values, rows, share);
    const auto block = static_cast<int64_t>(divide_up(kBlockBytes, stride));
    for (int64_t row = share.first; row < share.end; row += block) {
      std::byte* to = output.data + row * stride;
      const int64_t count = std::min(block, share.end - row);
      for (size_t i = 0; i < inputs.size(); ++i) {
        const size_t bytes = values[inputs[i]].bytes / rows;
        if (bytes == 0) continue;
        std::byte* const from = values[inputs[i]].data + row * bytes;
        if (tables_.empty()) {
          const auto piece = static_cast<int64_t>(bytes);
          copy_pieces({from, piece}, {to, static_cast<int64_t>(stride)}, count, piece);
        } else {
          for (int64_t done = 0; done < count; ++done) {
            look_up_(reinterpret_cast<uint8_t*>(to + done * stride),
                     reinterpret_cast<const uint8_t*>(from + done * bytes),
                     static_cast<int64_t>(bytes), tables_[i].data());
          }
        }
        to += bytes;
      }
    }
  }

  // Pieces that fill cache lines are quickest in the order of the output.
  void join_two(std::span<Value> values, int64_t rows, const Share& share) const {
    const std::byte* const first = values[inputs[0]].data;
    const std::byte* const second = values[inputs[1]].data;
    const size_t first_bytes = values[inputs[0]].bytes / rows;
    const size_t second_bytes = values[inputs[1]].bytes / rows;
    std::byte* to = values[outputs[0]].data + share.first * (first_bytes + second_bytes);
    for (int64_t row = share.first; row < share.end; ++row) {
      to = std::copy_n(first + row * first_bytes, first_bytes, to);
      to = std::copy_n(second + row * second_bytes, second_bytes, to);
    }
  }

  int axis_;
  std::vector<std::array<uint8_t, 256>> tables_;  // For each input, if they are rescaled.
  void (*look_up_)(uint8_t*, const uint8_t*, int64_t, const uint8_t*) = nullptr;
};

Status accepts_rescaling(const Graph& graph, const Node& node) {
  for (const TensorId id : node.inputs) {
    TWITE_REFUSE_UNLESS(graph.tensors[id].type == DataType::kUint8, "its inputs are not all uint8");
    TWITE_TRY(require_float_or_quantized(graph.tensors[id]));
  }
  return accepts_same_type(graph, node);
}

StepResult build_rescaling(Builder& builder, const Node& node) {
  auto step = std::make_unique<ConcatenateStep>(node);
  step->rescale(builder, builder.graph.output_of(node).quantization);
  builder.take(*step, node);
  step->kernel = builder.kernel_name(DataType::kUint8, "rescale and concatenate");
  return step;
}

Status accepts_concatenation(const Graph& graph, const Node& node) {
  return accepts_unscaled(graph, node, node.inputs.size());
}

constexpr KernelVariant kConcatenationTable[] = {
    {"concatenate", OpCode::kConcatenation, kPlainTypes, accepts_concatenation,
     build_move<ConcatenateStep>},
    {"rescaling concatenate", OpCode::kConcatenation, DataType::kUint8, accepts_rescaling,
     build_rescaling},
    {"concatenate", OpCode::kPack, kPlainTypes, accepts_concatenation, build_move<ConcatenateStep>},
};

}  // namespace

extern const VariantFamily kConcatenationVariants = selected<kConcatenationTable>();

}  // namespace twite::internal::cpu
