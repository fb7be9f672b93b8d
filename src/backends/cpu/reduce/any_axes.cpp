// Reductions of any type over any axes, and of segments. Totals are kept in scratch, and the input
// is folded into them a matrix at a time.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/reduce/kernels/fold.h"
#include "backends/shared/convert_run.h"
#include "backends/shared/strided_copy.h"
#include "base/bit_cast.h"
#include "ops/math/reduce.h"

namespace twite::internal::cpu {
namespace {

// All that depends on the type and the operator.
struct Folding {
  void (*columns)(const FoldJob&);
  void (*rows)(const FoldJob&);
  void (*total_rows)(const FoldJob&);
  void (*start)(std::byte* totals, int64_t count, bool is_finite);
  // Each total is of `terms` elements.
  void (*finish)(const NodeView& node, const std::byte* totals, int64_t count, int64_t terms);
  int64_t total_bytes;
};

template <class T, Fold F>
void start_totals(std::byte* totals, int64_t count, bool is_finite) {
  using Limits = std::numeric_limits<T>;
  const bool is_endless = Limits::has_infinity && !is_finite;
  TotalOf<T, F> identity = F == Fold::kProduct ? 1 : 0;
  if (F == Fold::kMaximum) identity = is_endless ? -Limits::infinity() : Limits::lowest();
  if (F == Fold::kMinimum) identity = is_endless ? Limits::infinity() : Limits::max();
  fill_elements({reinterpret_cast<std::byte*>(&identity), sizeof identity},
                {totals, sizeof identity}, count);
}

// Compilers take a block of a fixed length as a vector.
[[gnu::noinline]] void write_truths(uint8_t* __restrict truths, const uint8_t* __restrict totals,
                                    int64_t count) {
  constexpr int64_t kBlock = 16;
  int64_t i = 0;
  for (; i + kBlock <= count; i += kBlock) {
    for (int64_t n = 0; n < kBlock; ++n) truths[i + n] = totals[i + n] != 0;
  }
  for (; i < count; ++i) truths[i] = totals[i] != 0;
}

template <class T, Fold F>
void finish_totals(const NodeView& node, const std::byte* bytes, int64_t count, int64_t terms) {
  const auto* const totals = reinterpret_cast<const TotalOf<T, F>*>(bytes);
  T* const output = data_of<T>(node.output());
  const int64_t divisor = node.code() == OpCode::kMean ? terms : 1;
  if constexpr (F == Fold::kSum && sizeof(T) < 4) {
    const Quantization& from = node.input(0).quantization();
    const Encoding to = encoding_of(*node.output().decl);
    const double ratio = double{from.scale()} / node.output().quantization().scale() / divisor;
    for (int64_t i = 0; i < count; ++i) {
      const double steps = static_cast<double>(totals[i] - terms * from.zero_point()) * ratio;
      output[i] = static_cast<T>(bit_cast<int32_t>(
          static_cast<float>(std::clamp<double>(steps, to.lowest, to.highest) + to.rounder)));
    }
  } else if (F == Fold::kSum && divisor != 1) {
    for (int64_t i = 0; i < count; ++i) output[i] = static_cast<T>(totals[i] / divisor);
  } else if (std::is_same_v<T, uint8_t> && node.output().type() == DataType::kBool) {
    write_truths(data_of<uint8_t>(node.output()), reinterpret_cast<const uint8_t*>(bytes), count);
  } else if constexpr (std::is_same_v<TotalOf<T, F>, double>) {
    convert_run(totals, output, count);
  } else {
    std::copy_n(totals, count, output);
  }
}

// Extremes keep the input's type.
template <class T, Fold F>
auto total_rows_of(Isa isa) {
  if constexpr (F >= Fold::kMaximum) return TWITE_KERNEL(isa, fold_rows, T, F);
  if constexpr (F < Fold::kMaximum) return TWITE_KERNEL(isa, fold_total_rows, T, F);
}

template <class T, Fold F>
Folding folding_of(Isa isa) {
  return {TWITE_KERNEL(isa, fold_columns, T, F),
          TWITE_KERNEL(isa, fold_rows, T, F),
          total_rows_of<T, F>(isa),
          start_totals<T, F>,
          finish_totals<T, F>,
          sizeof(TotalOf<T, F>)};
}

// The input's axes, merged where neighbours are both reduced or both kept. In the copy that this
// describes, the target is the totals.
StridedCopy walk_to_totals(const Shape& shape, uint32_t reduced) {
  Shape kept = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if ((reduced >> axis & 1) != 0) kept.set(axis, 1);
  }
  Strides steps = strides_of(kept);
  for (int axis = 0; axis < shape.rank(); ++axis) steps[axis] *= kept[axis] == 1 ? 0 : 1;
  return box_copy(shape, strides_of(shape), steps);
}

class AnyAxesStep final : public Step {
 public:
  static constexpr const char* kName = "reduce, any axes";

  AnyAxesStep(const Node& node, const Folding& folding) : node_(node), folding_(folding) {}

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    const int64_t count = context.values[outputs[0]].count();
    if (count == 0) return make_idle_task(context);
    TWITE_REFUSE_UNLESS(input.count() > 0, "it reduces nothing");
    TWITE_ASSIGN(const uint32_t reduced, reduced_axes(context.values[inputs[1]], input.rank()));
    const StridedCopy walk = walk_to_totals(input.shape, reduced);
    Axes axes(walk.axes().begin(), walk.axes().end());
    if (axes.empty()) axes.push_back({1, 1, 1});
    if (axes.size() == 1) axes.insert(axes.begin(), {1, axes[0].count, 1 - axes[0].target_stride});
    ScratchLayout layout;
    layout.add<std::byte>(count * folding_.total_bytes);
    return make_direct_task(
        [this, count, axes = std::move(axes)](const RunContext& now) {
          run(axes, count, now);
          return Status();
        },
        layout.bytes());
  }

 private:
  using Axes = std::vector<StridedCopy::Axis>;

  // Threads split the outermost axis that is kept, and so share no total.
  void run(const Axes& axes, int64_t count, const RunContext& context) const {
    const Value& input = context.values[inputs[0]];
    const size_t split = axes[0].target_stride == 0 ? 1 : 0;
    const int64_t unit = split + 1 == axes.size() ? Buffer::kAlignment : 1;
    folding_.start(context.scratch, count, /*is_finite=*/false);
    share_out(context.pool, divide_up(axes[split].count, unit),
              static_cast<double>(input.bytes) / 16,
              [&](int64_t first, int64_t end, int /*thread*/) {
                StridedCopy::Axis part[kMaxRank];
                std::copy(axes.begin(), axes.end(), part);
                part[split].count = std::min(end * unit, part[split].count) - first * unit;
                fold({part, axes.size()},
                     plain_elements(input).from(first * unit * part[split].source_stride),
                     Elements{context.scratch, folding_.total_bytes}.from(
                         first * unit * part[split].target_stride),
                     input.data + input.bytes);
              });
    folding_.finish({node_, context.values}, context.scratch, count, input.count() / count);
  }

  void fold(std::span<const StridedCopy::Axis> axes, Elements input, Elements totals,
            const std::byte* end) const {
    if (axes.size() == 2) {
      return (axes[1].target_stride == 0 ? folding_.rows : folding_.columns)(
          {totals.data, input.data, axes[0].count, axes[1].count, axes[0].source_stride, end});
    }
    // Row by row, the input is read in its order. That is best unless rows are few or very short.
    if (axes.size() == 3 && axes[2].target_stride == 0 && axes[0].count > 8 &&
        axes[2].count * (axes[1].count < 32 ? 1 : totals.width) <= 128)
      return fold_short_rows(axes, input, totals, end);
    for (int64_t i = 0; i < axes[0].count; ++i) {
      fold(axes.subspan(1), input.from(i * axes[0].source_stride),
           totals.from(i * axes[0].target_stride), end);
    }
  }

  // Short rows under another reduced axis. That goes first, with many rows as its columns.
  void fold_short_rows(std::span<const StridedCopy::Axis> axes, Elements input, Elements totals,
                       const std::byte* end) const {
    constexpr int64_t kMostHeld = 1024;
    alignas(Buffer::kAlignment) std::byte held[kMostHeld * sizeof(double)];
    const int64_t length = axes[2].count;
    for (int64_t first = 0; first < axes[1].count; first += kMostHeld / length) {
      const int64_t rows = std::min(axes[1].count - first, kMostHeld / length);
      folding_.start(held, rows * length, /*is_finite=*/false);
      folding_.columns({held, input.from(first * length).data, axes[0].count, rows * length,
                        axes[0].source_stride, end});
      folding_.total_rows({totals.from(first).data, held, rows, length, length,
                           held + rows * length * totals.width});
    }
  }

  const Node& node_;
  Folding folding_;
};

// Runs of rows with one id are folded together. A negative id leaves its row out.
class SegmentStep final : public Step {
 public:
  static constexpr const char* kName = "segments";

  SegmentStep(const Node& node, const Folding& folding) : node_(node), folding_(folding) {}

  TaskResult plan(const PlanContext& context) const override {
    ScratchLayout layout;
    layout.add<std::byte>(context.values[outputs[0]].count() * folding_.total_bytes);
    return make_direct_task(
        [this](const RunContext& now) { return run({node_, now.values}, now.scratch); },
        layout.bytes());
  }

 private:
  Status run(const NodeView& node, std::byte* totals) const {
    const Value& input = node.input(0);
    const Value& ids = node.input(1);
    const Shape& shape = node.output().shape;
    const int64_t length = shape.count(1, shape.rank());
    folding_.start(totals, shape.count(), /*is_finite=*/true);
    for (int64_t first = 0, end = 0; first < ids.count(); first = end) {
      const int32_t id = data_of<int32_t>(ids)[first];
      while (end < ids.count() && data_of<int32_t>(ids)[end] == id) ++end;
      if (id >= shape[0])
        return run_failed({"segment id ", id, " is out of range for ", shape[0], " segments"});
      if (id < 0 || length == 0) continue;
      folding_.columns({totals + id * length * folding_.total_bytes,
                        plain_elements(input).from(first * length).data, end - first, length,
                        length, input.data + input.bytes});
    }
    folding_.finish(node, totals, shape.count(), 1);
    return {};
  }

  const Node& node_;
  Folding folding_;
};

// One copy serves every type and operator.
template <class Kind>
[[gnu::noinline]] StepResult build_with(Builder& builder, const Node& node,
                                        const Folding& folding) {
  auto step = std::make_unique<Kind>(node, folding);
  builder.take(*step, node);
  step->inputs = node.inputs;
  step->kernel = builder.kernel_name(builder.graph.output_of(node).type, Kind::kName);
  return step;
}

template <class Kind, class T, Fold F>
StepResult build_folding(Builder& builder, const Node& node) {
  return build_with<Kind>(builder, node, folding_of<T, F>(builder.isa));
}

Status accepts_sum_of(const Graph& graph, const Node& node) {
  return kQuantizedTypes.contains(graph.output_of(node).type) ? accepts_same_real_type(graph, node)
                                                              : Status();
}

// It is dearer than the row for adjacent axes, wherever the declared shapes show that one to fit.
double any_axes_cost(const Problem& problem) {
  const TensorDecl& input = problem.graph.input_of(problem.node, 0);
  const TensorDecl& axes = problem.graph.input_of(problem.node, 1);
  const double pass =
      static_cast<double>(input.shape.count()) / traits_of(problem.target.isa).lanes;
  const Result<uint32_t> reduced = axes.is_plain_constant()
                                       ? reduced_axes(make_value(axes), input.shape.rank())
                                       : Result<uint32_t>(0U);
  const StridedCopy walk = walk_to_totals(input.shape, reduced.ok() ? *reduced : 0);
  const auto is_reduced = [](const StridedCopy::Axis& axis) { return axis.target_stride == 0; };
  return std::count_if(walk.axes().begin(), walk.axes().end(), is_reduced) > 1 ? pass
                                                                               : 3 * pass + 1;
}

template <class T, Fold F>
constexpr KernelVariant over_any_axes(OpCode code, TypeSet types = data_type_of<T>()) {
  return {.name = "reduce, any axes",
          .code = code,
          .types = types,
          .accepts = F == Fold::kSum ? accepts_sum_of : nullptr,
          .build = build_folding<AnyAxesStep, T, F>,
          .cost = any_axes_cost};
}

Status accepts_segments(const Graph& graph, const Node& node) {
  TWITE_REFUSE_UNLESS(graph.input_of(node, 1).type == DataType::kInt32, "its ids are not int32");
  return {};
}

template <Fold F>
constexpr KernelVariant over_segments(OpCode code) {
  return {"segments", code, DataType::kFloat32, accepts_segments,
          build_folding<SegmentStep, float, F>};
}

template <class... T>
constexpr auto any_axes_table() {
  using enum Fold;
  return std::array{
      // Only a mean needs what passes 32 bits.
      over_any_axes<std::conditional_t<std::is_same_v<T, int32_t>, uint32_t, T>, kSum>(
          OpCode::kSum, data_type_of<T>())...,
      over_any_axes<T, kSum>(OpCode::kMean)...,
      over_any_axes<T, kMaximum>(OpCode::kReduceMax)...,
      over_any_axes<T, kMinimum>(OpCode::kReduceMin)...,
      over_any_axes<uint8_t, kMaximum>(OpCode::kReduceAny, DataType::kBool),
      over_any_axes<uint8_t, kMinimum>(OpCode::kReduceAll, DataType::kBool),
      over_any_axes<float, kProduct>(OpCode::kReduceProd),
      over_any_axes<int32_t, kProduct>(OpCode::kReduceProd),
      over_segments<kSum>(OpCode::kSegmentSum),
      over_segments<kSum>(OpCode::kUnsortedSegmentSum),
      over_segments<kProduct>(OpCode::kUnsortedSegmentProd),
      over_segments<kMaximum>(OpCode::kUnsortedSegmentMax),
      over_segments<kMinimum>(OpCode::kUnsortedSegmentMin),
  };
}

constexpr auto kAnyAxesTable = any_axes_table<float, int8_t, uint8_t, int16_t, int32_t>();

}  // namespace

extern const VariantFamily kAnyAxesVariants = selected<kAnyAxesTable>();

}  // namespace twite::internal::cpu
