// Transposed convolutions whose sums are floats, an output row at a time. An input row times one
// row of the filter gives, for each input pixel, a patch of consecutive output elements; the
// patches are then added up.
#include <algorithm>

#include "backends/cpu/conv/channel_scales.h"
#include "backends/cpu/conv/layer_shapes.h"
#include "backends/cpu/matmul/row_product.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "graph/constants.h"
#include "ops/neural/conv_geometry.h"

namespace twite::internal::cpu {
namespace {

// What the products take: floats, floats that each image rounds to bytes, or the two bytes of
// int16.
enum class Factors : uint8_t { kFloats, kRounded, kHalves };

class TransposedStep final : public Step {
 public:
  TransposedStep(Isa isa, const Node& node, const ConvForm& form, Factors factors)
      : node_(node),
        form_(form),
        factors_(factors),
        add_(TWITE_KERNEL(isa, apply, Function::kAdd)) {
    if constexpr (build_has(DataType::kInt16)) {
      split_ = TWITE_KERNEL(isa, split_shorts);
      finish_ = TWITE_KERNEL(isa, finish_sums);
    }
  }

  [[gnu::cold]] Status build(Builder& builder) {
    const TensorDecl& stored = builder.graph.input_of(node_, 1);
    channels_ = stored.shape[form_.output_channel_axis];
    TWITE_TRY(pack(builder, stored));
    builder.take(*this, node_);
    inputs = {node_.inputs[form_.input]};
    kernel = builder.kernel_name(builder.graph.output_of(node_).type, factors_ == Factors::kRounded
                                                                          ? "hybrid transposed conv"
                                                                          : "transposed conv");
    if (build_has(DataType::kInt16) && factors_ == Factors::kHalves) {
      bias_.resize(channels_);
      return scales_.read(builder, *this, node_, channels_, form_.input, form_.bias);
    }
    TWITE_ASSIGN(bias_, read_bias<float>(builder.graph, node_, channels_, form_.bias));
    return {};
  }

  [[gnu::cold]] TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    TWITE_REFUSE_UNLESS(input.count() > 0, "its input is empty");
    TWITE_ASSIGN(const ConvGeometry geometry,
                 conv_geometry(view_for_planning(node_, context), form_));
    Plan plan = {geometry.window};
    const SlidingWindow::Axis& x = plan.window.axes[2];
    size_t staged_bytes = 0;
    for (const PackedMatrix& matrix : rows_) {
      plan.rows.emplace_back(matrix, Geometry{.batch = x.stops, .channels = input.shape.last()});
      TWITE_ASSIGN(staged_bytes, plan.rows.back().plan_bands(x.stops));
    }
    ScratchLayout own;
    plan.staged = own.add<std::byte>(static_cast<int64_t>(staged_bytes));
    plan.patches = own.add<float>(x.stops * x.taps * channels_);
    plan.sums = own.add<float>(factors_ == Factors::kHalves ? x.size * channels_ : 0);
    plan.scratch_each = own.bytes();
    ScratchLayout layout;
    layout.add<std::byte>(static_cast<int64_t>(own.bytes()) * context.threads);
    plan.bytes = layout.add<uint8_t>(static_cast<int>(factors_) * input.count());
    plan.codings = layout.add<RowCoding>(plan.window.batches);
    const int64_t products = input.count() * std::ssize(rows_) * x.taps * channels_;
    return make_direct_task(
        [this, products, plan = std::move(plan)](const RunContext& now) {
          convert_input(plan, now);
          const auto& [z, y, across] = plan.window.axes;
          share_out(now.pool, plan.window.batches * z.size * y.size,
                    static_cast<double>(products) / 16,
                    [&](int64_t first, int64_t end, int thread) {
                      for (; first < end; ++first)
                        compute_row(plan, first, now, now.scratch + thread * plan.scratch_each);
                    });
          return Status();
        },
        layout.bytes(), products);
  }

 private:
  struct Plan {
    SlidingWindow window;
    std::vector<Windows> rows = {};
    ScratchLayout::Part<uint8_t> bytes = {};
    ScratchLayout::Part<RowCoding> codings = {};

    // Within one thread's scratch.
    size_t scratch_each = 0;
    ScratchLayout::Part<std::byte> staged = {};
    ScratchLayout::Part<float> patches = {};
    ScratchLayout::Part<float> sums = {};
  };

  // The filter is [outputs, height, width, inputs], or [depth, height, width, outputs, inputs].
  Status pack(const Builder& builder, const TensorDecl& stored) {
    TWITE_ASSIGN(const Value filter, decode_constant(stored));
    const Shape& shape = filter.shape;
    const int32_t width = shape[2];
    const int64_t rows = shape.count() / (width * channels_ * shape.last());
    const size_t run_bytes = shape.last() * filter.element_bytes();
    const MatrixShape patch = {static_cast<int32_t>(width * channels_), shape.last()};
    std::vector<float> scales;
    for (int64_t i = 0; factors_ == Factors::kRounded && i < patch.channels(); ++i)
      scales.push_back(stored.quantization.scale(i % channels_));
    Buffer turned;
    TWITE_TRY(turned.reserve(filter.bytes / rows));
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < patch.channels(); ++i) {
        const int64_t run = shape.rank() == 5
                                ? row * patch.channels() + i
                                : (i % channels_ * rows + row) * width + i / channels_;
        std::copy_n(filter.data + run * run_bytes, run_bytes, turned.data() + i * run_bytes);
      }
      TWITE_ASSIGN(PackedMatrix matrix,
                   pack_without_bias(builder, patch, turned.data(), stored.type, scales));
      weight_bytes += matrix.bytes();
      rows_.push_back(std::move(matrix));
    }
    return {};
  }

  void convert_input(const Plan& plan, const RunContext& context) const {
    const Value& input = context.values[inputs[0]];
    uint8_t* const bytes = plan.bytes.in(context.scratch);
    if (factors_ == Factors::kHalves)
      split_(bytes, bytes + input.count(), data_of<int16_t>(input), input.count());
    if (factors_ != Factors::kRounded) return;
    rows_[0].quantize(bytes, plan.codings.in(context.scratch), data_of<float>(input),
                      plan.window.batches, input.count() / plan.window.batches, true);
  }

  // One row of the input, counted through all the images, times one of the filter.
  void make_patches(const Plan& plan, int64_t image, int64_t row, int64_t taps, bool adds,
                    const RunContext& context, std::byte* scratch) const {
    const Value& input = context.values[inputs[0]];
    const int64_t stops = plan.window.axes[2].stops;
    const int64_t first = row * stops * input.shape.last();
    const PackedMatrix& matrix = rows_[taps];
    const int64_t length = matrix.layout.channels();
    Epilogue target = {.output = plan.patches.in(scratch),
                       .channels = length,
                       .residual = adds ? plan.patches.in(scratch) : nullptr,
                       .residual_channels = length};
    const auto multiply = [&](const void* elements, const RowCoding* coding) {
      const Windows::Input source = {static_cast<const std::byte*>(elements), coding, INT64_MAX};
      plan.rows[taps].stage(source, {0, 0, stops}, plan.staged.in(scratch));
      plan.rows[taps].multiply(source, {0, 0, stops}, {0, std::ssize(matrix.layout.panels)}, target,
                               plan.staged.in(scratch));
    };
    if (factors_ == Factors::kFloats) return multiply(data_of<float>(input) + first, nullptr);
    const uint8_t* const bytes = plan.bytes.in(context.scratch) + first;
    if (factors_ == Factors::kRounded)
      return multiply(bytes, plan.codings.in(context.scratch) + image);
    const RowCoding codings[] = {staged_coding(matrix, {256, 0}), staged_coding(matrix, {1, -128})};
    multiply(bytes, &codings[0]);
    target.residual = target.output;
    multiply(bytes + input.count(), &codings[1]);
  }

  void add_patches(float* sums, const float* patches, const SlidingWindow::Axis& x) const {
    const int64_t length = x.taps * channels_;
    // Patches that abut are added as one. Others take turns, so that none waits on the one before.
    const int64_t together = x.taps == x.stride ? x.stops : 1;
    const int64_t apart = together > 1 ? together : divide_up(x.taps, x.stride);
    for (int64_t turn = 0; turn < apart; turn += together) {
      for (int64_t stop = turn; stop < x.stops; stop += apart) {
        const int64_t start = x.place(stop, 0) * channels_;
        const int64_t first = std::max<int64_t>(start, 0);
        const int64_t end = std::min(start + together * length, x.size * channels_);
        if (first >= end) continue;
        add_(sums + first, sums + first, patches + stop * length + (first - start), end - first,
             {});
      }
    }
  }

  // Calls visit(tap, stop) for each tap that some stop of the window has over a place.
  template <class Visit>
  static void for_taps_over(const SlidingWindow::Axis& axis, int64_t place, const Visit& visit) {
    place += axis.padding;
    for (int64_t tap = place % axis.stride; tap < axis.taps && tap <= place; tap += axis.stride) {
      if ((place - tap) / axis.stride < axis.stops) visit(tap, (place - tap) / axis.stride);
    }
  }

  void compute_row(const Plan& plan, int64_t row, const RunContext& context,
                   std::byte* scratch) const {
    const SlidingWindow::Axis& z = plan.window.axes[0];
    const SlidingWindow::Axis& y = plan.window.axes[1];
    const SlidingWindow::Axis& x = plan.window.axes[2];
    const Value& output = context.values[outputs[0]];
    const int64_t first = row * x.size * channels_;
    const int64_t image = row / y.size / z.size;
    float* const sums =
        factors_ == Factors::kHalves ? plan.sums.in(scratch) : data_of<float>(output) + first;
    fill_pixels(sums, bias_.data(), channels_, x.size);
    bool has_patches = false;
    for_taps_over(z, row / y.size % z.size, [&](int64_t front, int64_t plane) {
      for_taps_over(y, row % y.size, [&](int64_t tap, int64_t line) {
        make_patches(plan, image, (image * z.stops + plane) * y.stops + line, front * y.taps + tap,
                     std::exchange(has_patches, true), context, scratch);
      });
    });
    if (has_patches) add_patches(sums, plan.patches.in(scratch), x);
    if (factors_ == Factors::kHalves)
      finish_(data_of<int16_t>(output) + first, sums, x.size, scales_.coding());
  }

  const Node& node_;
  const ConvForm& form_;
  Factors factors_;
  int64_t channels_ = 0;
  std::vector<PackedMatrix> rows_;  // Of the filter.
  std::vector<float> bias_;
  ChannelScales scales_;
  StripFunction add_;
  void (*split_)(uint8_t*, uint8_t*, const int16_t*, int64_t) = nullptr;
  void (*finish_)(int16_t*, const float*, int64_t, const ChannelCoding&) = nullptr;
};

template <const ConvForm& Form, Factors F>
Status accepts_transposed(const Graph& graph, const Node& node) {
  // Each row of the filter has a matrix and a plan of its own.
  constexpr int kMostRows = 4096;
  TWITE_TRY(F == Factors::kHalves
                ? accepts_integer_layer(graph, node, Form.input, Form.bias)
                : accepts_weights(graph, node,
                                  F == Factors::kFloats ? DataType::kFloat32 : DataType::kInt8,
                                  DataType::kFloat32, Form.bias));
  const auto& window = node.attributes_as<ConvAttributes>();
  TWITE_REFUSE_UNLESS(
      window.depth.dilation == 1 && window.height.dilation == 1 && window.width.dilation == 1,
      "it is dilated");
  TWITE_REFUSE_UNLESS(graph.input_of(node, 1).shape.count(Form.first_tap_axis, 2) <= kMostRows,
                      "its filter has over ", kMostRows, " rows");
  return {};
}

template <const ConvForm& Form, Factors F>
StepResult build_transposed(Builder& builder, const Node& node) {
  auto step = std::make_unique<TransposedStep>(builder.isa, node, Form, F);
  TWITE_TRY(step->build(builder));
  return step;
}

template <const ConvForm& Form, Factors F = Factors::kFloats>
constexpr KernelVariant transposed(OpCode code, const char* name = "patches") {
  return {name,
          code,
          F == Factors::kHalves ? DataType::kInt16 : DataType::kFloat32,
          accepts_transposed<Form, F>,
          build_transposed<Form, F>,
          layouts::kPanels};
}

constexpr KernelVariant kTransposedConvolutionTable[] = {
    transposed<kTransposeConvForm, Factors::kRounded>(OpCode::kTransposeConv, "rounded"),
    transposed<kTransposeConvForm, Factors::kHalves>(OpCode::kTransposeConv),
    transposed<kTransposeConvForm>(OpCode::kTransposeConv),
    transposed<kTransposeBiasForm>(OpCode::kConvolution2DTransposeBias),
    transposed<kConv3DTransposeForm>(OpCode::kConv3DTranspose),
};

}  // namespace

extern const VariantFamily kTransposedConvolutionVariants = selected<kTransposedConvolutionTable>();

}  // namespace twite::internal::cpu
