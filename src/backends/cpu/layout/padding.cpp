// PAD, PADV2 and MIRROR_PAD. A row runs along one axis, with no padded axis inside it, and its
// cells are everything inside that.
#include "ops/layout/padding.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/layout/movement.h"
#include "backends/cpu/tasks.h"
#include "backends/shared/strided_copy.h"

namespace twite::internal::cpu {
namespace {

// Writes the value that a tensor is padded with.
class Filler {
 public:
  explicit Filler(Elements value) : width_(value.width) {
    fill_elements(value, {pattern_, width_}, kPatternBytes / width_);
  }

  // The first `bytes` of each piece.
  void fill(Elements pieces, int64_t count, int64_t bytes) {
    if (bytes == 0) return;
    if (bytes <= kPatternBytes) return copy_pieces({pattern_, 0}, pieces, count, bytes);
    const bool is_one_byte = std::memcmp(pattern_, pattern_ + 1, width_) == 0;
    for (int64_t i = 0; i < count; ++i) {
      if (is_one_byte) {
        std::memset(pieces.from(i).data, static_cast<int>(pattern_[0]), bytes);
      } else {
        fill_elements({pattern_, width_}, {pieces.from(i).data, width_}, bytes / width_);
      }
    }
  }

 private:
  static constexpr int64_t kPatternBytes = 128;

  int64_t width_;
  std::byte pattern_[kPatternBytes];
};

class PadStep final : public Step {
 public:
  static constexpr const char* kName = "pad";

  explicit PadStep(const Node& node) : node_(node) {
    inputs = {node.inputs[0]};
    if (node.has_input(2)) inputs.push_back(node.inputs[2]);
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
    plan.cell_bytes =
        plan.to.count(plan.axis + 1, plan.to.rank()) * static_cast<int64_t>(output.element_bytes());
    // Large cells are made rows, so that threads have enough to share.
    while (plan.cell_bytes >= kBlockBytes / 4) plan.cell_bytes /= plan.to[++plan.axis];
    const int64_t rows = plan.to.count(0, plan.axis);
    return make_task(context, {rows, cycles_to_move(static_cast<int64_t>(output.bytes), rows)},
                     [this, plan](std::span<Value> values, const Share& share) {
                       write_rows(plan, values, share.first, share.end);
                     });
  }

 private:
  static constexpr int kNoMirror = -1;
  static constexpr int64_t kOutside = -1;
  static constexpr int64_t kBlockBytes = 16 << 10;  // It stays in L1 for its margins.

  struct Plan {
    Shape from;
    Shape to;
    int64_t before[kMaxRank] = {};
    int axis = 0;
    int64_t cell_bytes = 0;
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

  // How many rows from this one on come from consecutive rows of the input, or all from none.
  static int64_t rows_alike(const Plan& plan, int64_t row) {
    if (plan.axis == 0) return 1;
    const int outer = plan.axis - 1;
    const int64_t index = row % plan.to[outer] - plan.before[outer];
    return index < 0 ? 1 : std::max<int64_t>(plan.from[outer] - index, 1);
  }

  void write_rows(const Plan& plan, std::span<const Value> values, int64_t first,
                  int64_t end) const {
    const Value& output = values[outputs[0]];
    const int64_t cell = plan.cell_bytes;
    const int64_t size = plan.from[plan.axis];
    const int64_t before = plan.before[plan.axis];
    const int64_t after = plan.to[plan.axis] - size - before;
    const Elements input_rows = {values[inputs[0]].data, size * cell};
    const Elements output_rows = {output.data, plan.to[plan.axis] * cell};
    // Its first bytes are the same number in a narrower type.
    int64_t zero = kQuantizedTypes.contains(output.type()) ? output.quantization().zero_point() : 0;
    Filler filler({inputs.size() > 1 ? values[inputs[1]].data : reinterpret_cast<std::byte*>(&zero),
                   static_cast<int64_t>(output.element_bytes())});
    const int64_t most = divide_up(kBlockBytes, output_rows.width);
    for (int64_t count = 0; first < end; first += count) {
      count = std::min({rows_alike(plan, first), end - first, most});
      const Elements to = output_rows.from(first);
      const int64_t source = source_row(plan, first);
      if (source == kOutside || size == 0) {
        filler.fill(to, 1, count * to.width);
        continue;
      }
      const Elements from = input_rows.from(source);
      const auto cells_at = [&](int64_t index) {
        return Elements{to.data + (before + index) * cell, to.width};
      };
      copy_pieces(from, cells_at(0), count, from.width);
      if (mirror_edge_ == kNoMirror) {
        filler.fill(to, count, before * cell);
        filler.fill(cells_at(size), count, after * cell);
        continue;
      }
      for (int64_t margin = 0; margin < before + after; ++margin) {
        const int64_t index = margin - before + (margin < before ? 0 : size);
        copy_pieces({from.data + source_of(index, size) * cell, from.width}, cells_at(index), count,
                    cell);
      }
    }
  }

  const Node& node_;
  int mirror_edge_ = kNoMirror;
};

Status accepts_pad(const Graph& graph, const Node& node) {
  if (node.has_input(2)) TWITE_TRY(accepts_unpacked(graph, node, 2));
  return accepts_unscaled(graph, node, 1);
}

constexpr KernelVariant padding(OpCode code) {
  return {"pad",
          code,
          {DataType::kFloat32, kQuantizedTypes, DataType::kInt32},
          accepts_pad,
          build_move<PadStep>};
}

constexpr KernelVariant kPaddingTable[] = {
    padding(OpCode::kPad),
    padding(OpCode::kPadV2),
    padding(OpCode::kMirrorPad),
};

}  // namespace

extern const VariantFamily kPaddingVariants = selected<kPaddingTable>();

}  // namespace twite::internal::cpu
