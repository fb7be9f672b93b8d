// Operators that move whole rows of bytes.
#include "backends/cpu/layout/movement.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "backends/cpu/pointwise/kernels/strips.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/tasks.h"
#include "backends/shared/strided_copy.h"
#include "ops/checks.h"
#include "ops/layout/concatenation.h"
#include "ops/layout/padding.h"

namespace twite::internal::cpu {
namespace {

Status accepts_unscaled(const Graph& graph, const Node& node, size_t inputs) {
  const TensorDecl& output = graph.output_of(node);
  for (size_t i = 0; i < inputs; ++i) {
    TWITE_TRY(accepts_unpacked(graph, node, i));
    const Quantization& quantization = graph.input_of(node, i).quantization;
    TWITE_REFUSE_UNLESS(
        !kQuantizedTypes.contains(output.type) || quantization == output.quantization,
        "an input's quantization is not the output's");
  }
  return {};
}

template <class Kind>
StepResult build_move(Builder& builder, const Node& node) {
  auto step = std::make_unique<Kind>(node);
  builder.take(*step, node);
  step->kernel = Kind::kName;
  return step;
}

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

// A row runs along the last axis that is padded, and its cells are everything inside that.
class PadStep final : public Step {
 public:
  static constexpr const char* kName = "pad";

  explicit PadStep(const Node& node) : node_(node) {
    inputs = {node.inputs[0]};
    if (node.code == OpCode::kMirrorPad)
      mirror_edge_ = node.attributes_as<MirrorPadAttributes>().skipped_edge();
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& output = context.values[outputs[0]];
    if (output.bytes == 0) return make_idle_task(context);
    const Value& paddings = context.values[node_.inputs[1]];
    Plan plan = {context.values[inputs[0]].shape.padded_to(1), output.shape.padded_to(1)};
    for (int axis = 0; axis < output.rank(); ++axis) {
      plan.before[axis] = paddings.integer_at(2 * axis);
      if (plan.from[axis] != plan.to[axis]) plan.axis = axis;
    }
    plan.cell_bytes = plan.to.count(plan.axis + 1, plan.to.rank()) * output.element_bytes();
    plan.fill = kByteTypes.contains(output.type()) ? output.quantization().zero_point() : 0;
    const int64_t rows = plan.to.count(0, plan.axis);
    return make_task(context, {rows, cycles_to_move(static_cast<int64_t>(output.bytes), 3 * rows)},
                     [this, plan](std::span<Value> values, const Share& share) {
                       for (int64_t row = share.first; row < share.end; ++row) {
                         write_row(plan, row, values[inputs[0]].data, values[outputs[0]].data);
                       }
                     });
  }

 private:
  static constexpr int kNoMirror = -1;
  static constexpr int64_t kOutside = -1;

  struct Plan {
    Shape from;
    Shape to;
    int64_t before[kMaxRank] = {};
    int axis = 0;
    size_t cell_bytes = 0;
    int fill = 0;
  };

  int64_t source_of(int64_t index, int64_t size) const {
    if (index >= 0 && index < size) return index;
    if (mirror_edge_ == kNoMirror) return kOutside;
    return index < 0 ? -1 - index + mirror_edge_ : 2 * size - 1 - index - mirror_edge_;
  }

  int64_t source_row(const Plan& plan, int64_t row) const {
    int64_t source = 0;
    int64_t stride = 1;
    for (int axis = plan.axis - 1; axis >= 0; --axis) {
      const int64_t index = source_of(row % plan.to[axis] - plan.before[axis], plan.from[axis]);
      if (index == kOutside) return kOutside;
      source += index * stride;
      stride *= plan.from[axis];
      row /= plan.to[axis];
    }
    return source;
  }

  void write_row(const Plan& plan, int64_t row, const std::byte* input, std::byte* output) const {
    const size_t cell = plan.cell_bytes;
    const int64_t size = plan.from[plan.axis];
    const int64_t before = plan.before[plan.axis];
    const int64_t after = plan.to[plan.axis] - size - before;
    std::byte* const to = output + row * plan.to[plan.axis] * cell;
    const int64_t source = source_row(plan, row);
    if (source == kOutside || size == 0) {
      std::memset(to, plan.fill, plan.to[plan.axis] * cell);
      return;
    }
    const std::byte* const from = input + source * size * cell;
    std::byte* const middle = to + before * cell;
    std::memcpy(middle, from, size * cell);
    if (mirror_edge_ == kNoMirror) {
      std::memset(to, plan.fill, before * cell);
      std::memset(middle + size * cell, plan.fill, after * cell);
      return;
    }
    for (int64_t i = -before; i < 0; ++i)
      std::memcpy(to + (before + i) * cell, from + source_of(i, size) * cell, cell);
    for (int64_t i = size; i < size + after; ++i)
      std::memcpy(middle + i * cell, from + source_of(i, size) * cell, cell);
  }

  const Node& node_;
  int mirror_edge_ = kNoMirror;
};

Status accepts_pad(const Graph& graph, const Node& node) {
  TWITE_REFUSE_UNLESS(!node.has_input(2), "it pads with a given value");
  return accepts_unscaled(graph, node, 1);
}

constexpr KernelVariant kMovementTable[] = {
    {"concatenate", OpCode::kConcatenation, kPlainTypes, accepts_concatenation,
     build_move<ConcatenateStep>},
    {"rescaling concatenate", OpCode::kConcatenation, DataType::kUint8, accepts_rescaling,
     build_rescaling},
    {"concatenate", OpCode::kPack, kPlainTypes, accepts_concatenation, build_move<ConcatenateStep>},
    {"pad", OpCode::kPad, kFloatOrByteTypes, accepts_pad, build_move<PadStep>},
    {"pad", OpCode::kMirrorPad, kFloatOrByteTypes, accepts_pad, build_move<PadStep>},
};

}  // namespace

extern const VariantFamily kMovementVariants = selected<kMovementTable>();

}  // namespace twite::internal::cpu
