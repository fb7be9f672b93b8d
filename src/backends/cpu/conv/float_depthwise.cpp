#include <algorithm>

#include "backends/cpu/conv/depthwise.h"
#include "backends/cpu/conv/hybrid.h"
#include "backends/cpu/conv/kernels/depthwise.h"
#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/conv/repeated_channels.h"
#include "backends/cpu/conv/rounding_task.h"
#include "backends/cpu/matmul/matrix_cost.h"
#include "backends/cpu/matmul/packed_matrix.h"
#include "backends/shared/strided_copy.h"

namespace twite::internal::cpu {
namespace {

// From a CONV_2D's [output, y, x, input] to [y, input, x, output].
Result<Value> put_outputs_last(const Value& filter) {
  const Shape& shape = filter.shape;
  Value turned = make_value(*filter.decl);
  TWITE_TRY(turned.allocate({shape[1], shape[3], shape[2], shape[0]}));
  const Strides steps = strides_of(turned.shape);
  box_copy(shape, strides_of(shape), {steps[3], steps[0], steps[2], steps[1]})
      .run({filter.data, sizeof(float)}, {turned.data, sizeof(float)});
  return turned;
}

class FloatDepthwiseStep : public DepthwiseStep {
 public:
  FloatDepthwiseStep(Isa isa, const Graph& graph, const Node& node)
      : DepthwiseStep(graph, node), isa_(group_ > 1 ? isa : isa_for_floats(isa, filter_[3], 1)) {
    if (reach == filter_[2]) rows_at_once = tallest_depthwise_tile(traits_of(isa_));
  }

  Status build(Builder& builder, const Node& node) {
    const int64_t channels = filter_[3];
    const int64_t taps = filter_.count() / channels * group_;
    TWITE_ASSIGN(const std::vector<float> bias, read_bias<float>(builder.graph, node, channels));
    const int64_t lanes = traits_of(isa_).lanes;
    weight_bytes = round_up(channels, lanes) * (taps + 1) * sizeof(float);
    WeightKey key(builder.graph.input_of(node, 1), "float channel blocks", {lanes, group_});
    key.fold_in(bias);
    TWITE_ASSIGN(weights_, builder.store.take(key, weight_bytes));
    if (!weights_.is_blank) return finish_building(builder, node);
    TWITE_ASSIGN(Value filter, read_float_weights(builder.graph, node, 3));
    if (kIsOnX86 && group_ > 1) {
      TWITE_ASSIGN(filter, put_outputs_last(filter));
    }
    auto* packed = weights_.as<float>();
    for (int64_t next = 0; next < channels; next += lanes) {
      const int64_t first = std::clamp<int64_t>(channels - lanes, 0, next);
      for (int64_t tap = -1; tap < taps; ++tap, packed += lanes) {
        const float* values = tap < 0 ? bias.data() : &filter.elements<float>()[tap * channels];
        std::copy_n(values + first, std::min(lanes, channels), packed);
      }
    }
    return finish_building(builder, node);
  }

  RowPlanResult plan_rows(const PlanContext& context, int64_t /*most_rows*/) const override {
    auto plan = std::make_unique<Plan>();
    TWITE_TRY(start_plan(context, *plan));
    plan->scratch_bytes = sizeof(void*) * kWidestDepthwiseTile * filter_[1] * filter_[2];
    plan->function = TWITE_KERNEL(isa_, convolve_depthwise);
    plan->weights = weights_.as<float>();
    plan->group = group_;
    return plan;
  }

 private:
  struct Plan final : DepthwisePlan {
    void run(RowSource source, RowRange rows, const Epilogue& target,
             std::byte* scratch) const override {
      const Image image = image_of(source, rows.image);
      const DepthwiseJob job = {.geometry = geometry,
                                .input = reinterpret_cast<const float*>(image.data),
                                .held_rows = image.held_rows,
                                .padding = padding.as<float>(),
                                .weights = weights,
                                .group = group,
                                .epilogue = target};
      function(job, rows.first, rows.end, reinterpret_cast<const float**>(scratch));
    }

    void (*function)(const DepthwiseJob&, int64_t, int64_t, const float**) = nullptr;
    const float* weights = nullptr;
    int group = 1;
  };

  Isa isa_;
  Weights weights_;
};

class HybridDepthwiseStep final : public FloatDepthwiseStep {
 public:
  HybridDepthwiseStep(Isa isa, const Graph& graph, const Node& node)
      : FloatDepthwiseStep(isa, graph, node), rounding_isa_(isa) {}

  TaskResult plan(const PlanContext& context) const override {
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    TWITE_ASSIGN(std::unique_ptr<RowPlan> plan, plan_rows(context, 0));
    return make_rounding_task(context, rounding_isa_, *this, std::move(plan));
  }

 private:
  Isa rounding_isa_;
};

template <class Depthwise = FloatDepthwiseStep>
StepResult build_float_depthwise(Builder& builder, const Node& node) {
  auto step = std::make_unique<Depthwise>(builder.isa, builder.graph, node);
  TWITE_TRY(step->build(builder, node));
  return step;
}

int64_t multiplier_of(const Graph& graph, const Node& node) {
  return graph.input_of(node, 1).shape.last() / graph.input_of(node, 0).shape.last();
}

// For a larger one, the matrix kernel has full vectors without the copy.
Status accepts_small_multiplier(const Graph& graph, const Node& node) {
  const int32_t inputs = graph.input_of(node, 0).shape.last();
  TWITE_REFUSE_UNLESS(inputs > 0 && graph.input_of(node, 1).shape.last() % inputs == 0 &&
                          multiplier_of(graph, node) <= 4,
                      "it has a depth multiplier of over 4");
  return {};
}

Status accepts_multiplied(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_layer(graph, node));
  TWITE_TRY(accepts_small_multiplier(graph, node));
  TWITE_REFUSE_UNLESS(multiplier_of(graph, node) > 1, "it has no depth multiplier");
  return {};
}

// For an input that is changed first, and so must all be known.
template <class Depthwise = FloatDepthwiseStep>
StepResult build_whole(Builder& builder, const Node& node) {
  TWITE_ASSIGN(std::unique_ptr<Step> step, build_float_depthwise<Depthwise>(builder, node));
  static_cast<LayerStep&>(*step).role = LayerStep::Role::kNone;
  const int64_t times = multiplier_of(builder.graph, node);
  return times == 1 ? std::move(step) : with_repeated_channels(builder.isa, std::move(step), times);
}

Status accepts_hybrid_depthwise(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_weights(graph, node, DataType::kInt8, DataType::kFloat32));
  return accepts_small_multiplier(graph, node);
}

StepResult build_hybrid(Builder& builder, const Node& node) {
  TWITE_ASSIGN(std::unique_ptr<Step> step, build_whole<HybridDepthwiseStep>(builder, node));
  step->kernel.insert(step->kernel.find(' '), " hybrid");
  return step;
}

// Groups as narrow as RegNet's and ResNeXt's would leave most of a matrix product's lanes idle.
double small_group_cost(const Problem& problem) {
  const auto& [graph, node, target] = problem;
  const Shape& filter = graph.input_of(node, 1).shape;
  const WindowAxis& across = node.attributes_as<ConvAttributes>().width;
  const int lanes = traits_of(target.isa).lanes;
  const bool suits = lanes >= 8 && filter[3] > 1 && lanes % (2 * int64_t{filter[3]}) == 0 &&
                     filter[0] >= lanes && filter[0] == graph.input_of(node, 0).shape.last() &&
                     filter[0] % filter[3] == 0 && filter[2] == 3 && across.stride <= 2 &&
                     across.dilation == 1;
  return suits ? count_rows(problem, filter[0]) * divide_up(filter[0], lanes) *
                     static_cast<double>(filter.count(1, 4))
               : kUnsuited;
}

constexpr KernelVariant kFloatDepthwiseTable[] = {
    depthwise_variant("rounded", DataType::kFloat32, accepts_hybrid_depthwise, build_hybrid),
    depthwise_variant("float depthwise", DataType::kFloat32, accepts_depthwise,
                      build_float_depthwise<>),
    depthwise_variant("repeated channels", DataType::kFloat32, accepts_multiplied, build_whole<>),
    {.name = "small groups",
     .code = OpCode::kConv2D,
     .types = DataType::kFloat32,
     .accepts = accepts_matrix,
     .build = build_float_depthwise<>,
     .weight_layout = layouts::kChannelBlocks,
     .cost = small_group_cost,
     .needs = {CpuFeature::kAvx2},
     .fuses_first = true},
};

}  // namespace

extern const VariantFamily kFloatDepthwiseVariants = selected<kFloatDepthwiseTable>();

}  // namespace twite::internal::cpu
