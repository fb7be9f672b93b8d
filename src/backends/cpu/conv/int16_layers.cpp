// Layers with 16-bit activations. A matrix product is two 8-bit ones, of the high and of the low
// bytes, which costs what a 16-bit dot product would and needs no more kernels.
#include <algorithm>

#include "backends/cpu/conv/channel_scales.h"
#include "backends/cpu/conv/layer_shapes.h"
#include "backends/cpu/conv/matrix_step.h"
#include "backends/cpu/matmul/row_product.h"
#include "backends/shared/fixed_point.h"
#include "graph/constants.h"
#include "ops/neural/convolution.h"
#include "ops/neural/fully_connected.h"

namespace twite::internal::cpu {
namespace {

class Int16MatrixStep final : public Step {
 public:
  Int16MatrixStep(Isa isa, const Node& node, const Shape& filter, PackedMatrix matrix)
      : node_(node),
        filter_(filter),
        matrix_(std::move(matrix)),
        split_(TWITE_KERNEL(isa, split_shorts)),
        finish_(TWITE_KERNEL(isa, finish_sums)) {
    weight_bytes = matrix_.bytes();
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    Geometry geometry = {.batch = input.count() / filter_.last(), .channels = filter_.last()};
    if (node_.code == OpCode::kConv2D) {
      TWITE_REFUSE_UNLESS(input.shape[3] == int64_t{filter_[3]} * matrix_.layout.groups,
                          "its weights were packed for ", matrix_.layout.groups, " groups");
      geometry =
          slide_over(input.shape, node_.attributes_as<ConvAttributes>(), filter_[1], filter_[2]);
    }
    if (is_column) {
      TWITE_ASSIGN(geometry, column_geometry(node_, input.shape, filter_[1]));
    }
    Plan plan = {Windows(matrix_, geometry)};
    plan.band_pixels =
        std::min<int64_t>(plan.windows.pixels(), kRowBlock * (plan.windows.is_flat() ? 1 : 4));
    TWITE_ASSIGN(const size_t staged_bytes, plan.windows.plan_bands(plan.band_pixels));
    ScratchLayout own;
    plan.staged = own.add<std::byte>(static_cast<int64_t>(staged_bytes));
    plan.sums = own.add<float>(plan.band_pixels * filter_[0]);
    plan.scratch_each = own.bytes();
    ScratchLayout layout;
    plan.threads = layout.add<std::byte>(static_cast<int64_t>(own.bytes()) * context.threads);
    for (auto& bytes : plan.bytes) bytes = layout.add<uint8_t>(input.count());
    const int64_t multiply_adds = plan.windows.multiply_adds();
    return make_direct_task(
        [this, plan = std::move(plan)](const RunContext& now) {
          run(plan, now);
          return Status();
        },
        layout.bytes(), multiply_adds);
  }

  ChannelScales scales;
  bool is_column = false;

 private:
  struct Plan {
    Windows windows;
    int64_t band_pixels = 0;
    ScratchLayout::Part<uint8_t> bytes[2] = {};  // High and low.
    ScratchLayout::Part<std::byte> threads;

    // Within one thread's scratch.
    size_t scratch_each = 0;
    ScratchLayout::Part<std::byte> staged;
    ScratchLayout::Part<float> sums;
  };

  void run(const Plan& plan, const RunContext& context) const {
    const Value& input = context.values[inputs[0]];
    share_out(context.pool, input.count(), static_cast<double>(input.count()) / 4,
              [&](int64_t first, int64_t end, int /*thread*/) {
                split_(plan.bytes[0].in(context.scratch) + first,
                       plan.bytes[1].in(context.scratch) + first, data_of<int16_t>(input) + first,
                       end - first);
              });
    const int64_t pixels = plan.windows.pixels();
    const int64_t bands = divide_up(pixels, plan.band_pixels);
    share_out(context.pool, plan.windows.shape().batch * bands,
              static_cast<double>(plan.windows.multiply_adds()) / 16,
              [&](int64_t first, int64_t end, int thread) {
                for (int64_t unit = first; unit < end; ++unit) {
                  const int64_t pixel = unit % bands * plan.band_pixels;
                  run_band(plan, context, unit / bands,
                           {0, pixel, std::min(pixel + plan.band_pixels, pixels)},
                           plan.threads.in(context.scratch) + thread * plan.scratch_each);
                }
              });
  }

  // The windows see each image as the only one, so that one coding serves them all.
  void run_band(const Plan& plan, const RunContext& context, int64_t image,
                const Windows::Band& band, std::byte* scratch) const {
    const Geometry& shape = plan.windows.shape();
    const RowCoding codings[] = {staged_coding(matrix_, {256, 0}),
                                 staged_coding(matrix_, {1, -128})};
    float* const sums = plan.sums.in(scratch);
    Epilogue epilogue = {.output = sums, .channels = filter_[0], .residual_channels = filter_[0]};
    for (int half = 0; half < 2; ++half, epilogue.residual = sums) {
      const uint8_t* const bytes = plan.bytes[half].in(context.scratch) +
                                   image * shape.y.input * shape.x.input * shape.channels;
      const Windows::Input input = {reinterpret_cast<const std::byte*>(bytes), &codings[half],
                                    INT64_MAX};
      plan.windows.stage(input, band, plan.staged.in(scratch));
      plan.windows.multiply(input, band, {0, std::ssize(matrix_.layout.panels)}, epilogue,
                            plan.staged.in(scratch));
    }
    finish_(data_of<int16_t>(context.values[outputs[0]]) +
                (image * plan.windows.pixels() + band.first) * filter_[0],
            sums, band.end - band.first, scales.coding());
  }

  const Node& node_;
  Shape filter_;
  PackedMatrix matrix_;
  void (*split_)(uint8_t*, uint8_t*, const int16_t*, int64_t);
  void (*finish_)(int16_t*, const float*, int64_t, const ChannelCoding&);
};

Status accepts_int16_matrix(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_integer_layer(graph, node));
  const Shape& filter = graph.input_of(node, 1).shape;
  if (node.code == OpCode::kConv2D) {
    TWITE_REFUSE_UNLESS(filter[0] % filter_of(graph, node).groups == 0,
                        "the input's declared channels do not fit the filter");
    return {};
  }
  TWITE_REFUSE_UNLESS(
      node.attributes_as<FullyConnectedAttributes>().weights_format == WeightsFormat::kDefault,
      "its weights are shuffled");
  return {};
}

[[gnu::cold]] StepResult build_int16_matrix(Builder& builder, const Node& node) {
  TWITE_ASSIGN(const Value weights, decode_constant(builder.graph.input_of(node, 1)));
  const Shape& filter = weights.shape;
  const bool is_convolution = node.code == OpCode::kConv2D;
  const MatrixShape shape = matrix_shape_of(builder.graph, node);
  TWITE_ASSIGN(PackedMatrix matrix,
               pack_without_bias(builder, shape, weights.data, weights.type()));
  auto step = std::make_unique<Int16MatrixStep>(builder.isa, node, filter, std::move(matrix));
  step->is_column = is_column(builder.graph, node);
  builder.take(*step, node);
  step->inputs = {node.inputs[0]};
  TWITE_TRY(step->scales.read(builder, *step, node, filter[0]));
  step->kernel = builder.kernel_name(
      DataType::kInt16,
      is_convolution ? concat({"conv ", filter[1], "x", filter[2]}) : "fully connected");
  return step;
}

class Int16DepthwiseStep final : public Step {
 public:
  using Kernel = void (*)(const SlideJob&, int64_t, int64_t);

  Int16DepthwiseStep(const Node& node, Kernel slide) : node_(node), slide_(slide) {}

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    const Value& output = context.values[outputs[0]];
    if (output.count() == 0) return make_idle_task(context);
    const Shape& filter = context.values[node_.inputs[1]].shape;
    Geometry geometry =
        slide_over(input.shape, node_.attributes_as<ConvAttributes>(), filter[1], filter[2]);
    geometry.channels = output.shape[3];
    // With a depth multiplier, each input channel is first repeated.
    const int64_t repeats = output.shape[3] / input.shape[3];
    ScratchLayout layout;
    const auto repeated = layout.add<int16_t>(repeats > 1 ? input.count() * repeats : 0);
    const StridedCopy repeat = StridedCopy().axis(repeats, 0, 1).axis(input.count(), 1, repeats);
    const int64_t products = output.count() * geometry.y.taps * geometry.x.taps;
    return make_direct_task(
        [=, this](const RunContext& now) {
          SlideJob job = {geometry, data_of<int16_t>(now.values[inputs[0]]),
                          data_of<int16_t>(now.values[outputs[0]]), weights.as<int32_t>(),
                          scales.coding()};
          if (repeats > 1) {
            job.input = repeated.in(now.scratch);
            repeat.run(plain_elements(now.values[inputs[0]]), {now.scratch, sizeof(int16_t)});
          }
          share_out(now.pool, geometry.batch * geometry.y.output, static_cast<double>(products) / 8,
                    [&](int64_t first, int64_t end, int /*thread*/) { slide_(job, first, end); });
          return Status();
        },
        layout.bytes(), products);
  }

  Weights weights;
  ChannelScales scales;

 private:
  const Node& node_;
  Kernel slide_;
};

Status accepts_int16_depthwise(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_integer_layer(graph, node));
  TWITE_REFUSE_UNLESS(graph.input_of(node, 1).shape.count(1, 3) < (1 << 9),
                      "its sums could overflow");
  return {};
}

[[gnu::cold]] StepResult build_int16_depthwise(Builder& builder, const Node& node) {
  TWITE_ASSIGN(const Value filter, decode_constant(builder.graph.input_of(node, 1)));
  auto step =
      std::make_unique<Int16DepthwiseStep>(node, TWITE_KERNEL(builder.isa, slide_over_shorts));
  step->weight_bytes = (filter.count() + kMostLanes) * sizeof(int32_t);
  TWITE_ASSIGN(step->weights, builder.store.take({*filter.decl, "int32"}, step->weight_bytes));
  if (step->weights.is_blank)
    std::copy_n(data_of<int8_t>(filter), filter.count(), step->weights.as<int32_t>());
  builder.take(*step, node);
  step->inputs = {node.inputs[0]};
  TWITE_TRY(step->scales.read(builder, *step, node, filter.shape[3]));
  step->kernel = builder.kernel_name(DataType::kInt16,
                                     concat({"depthwise ", filter.shape[1], "x", filter.shape[2]}));
  return step;
}

// QUANTIZE to int32, whose steps are too fine for a float.
class WideningStep final : public Step {
 public:
  TaskResult plan(const PlanContext& context) const override {
    const Quantization& from = context.values[inputs[0]].quantization();
    const Quantization& to = context.values[outputs[0]].quantization();
    const int64_t count = context.values[inputs[0]].count();
    return make_task(context, {count, 4 * static_cast<double>(count)},
                     [this, multiplier = to_multiplier(double{from.scale()} / to.scale()),
                      from_zero = from.zero_point(),
                      to_zero = to.zero_point()](std::span<Value> values, const Share& share) {
                       const int16_t* const input = data_of<int16_t>(values[inputs[0]]);
                       int32_t* const output = data_of<int32_t>(values[outputs[0]]);
                       for (int64_t i = share.first; i < share.end; ++i) {
                         output[i] = saturate<int32_t>(
                             rescale_steps(input[i] - from_zero, multiplier) + to_zero);
                       }
                     });
  }
};

Status accepts_widening(const Graph& graph, const Node& node) {
  const TensorDecl& output = graph.output_of(node);
  TWITE_REFUSE_UNLESS(output.type == DataType::kInt32 && output.quantization.is_per_tensor(),
                      "it is not to int32 with one scale");
  return require_one_scale(graph.input_of(node, 0));
}

StepResult build_widening(Builder& builder, const Node& node) {
  auto step = std::make_unique<WideningStep>();
  builder.take(*step, node);
  step->inputs = node.inputs;
  step->kernel = "int32 rescale";
  return step;
}

constexpr KernelVariant kInt16Table[] = {
    {"int16 matrix", OpCode::kConv2D, DataType::kInt16, accepts_int16_matrix, build_int16_matrix,
     layouts::kPanels},
    {"int16 matrix", OpCode::kFullyConnected, DataType::kInt16, accepts_int16_matrix,
     build_int16_matrix, layouts::kPanels},
    {"int16 window", OpCode::kDepthwiseConv2D, DataType::kInt16, accepts_int16_depthwise,
     build_int16_depthwise, layouts::kChannelBlocks},
    {"int16 to int32", OpCode::kQuantize, DataType::kInt16, accepts_widening, build_widening},
};

}  // namespace

extern const VariantFamily kInt16Variants = selected<kInt16Table>();

}  // namespace twite::internal::cpu
