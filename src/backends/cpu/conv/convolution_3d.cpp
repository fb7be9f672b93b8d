// Float CONV_3D, as a sum of 2-D convolutions: one for each tap in depth. A few output rows take
// all of theirs in turn, and so stay in the cache.
#include <algorithm>
#include <cfloat>

#include "backends/cpu/conv/kernels/taps.h"
#include "backends/cpu/conv/layer_shapes.h"
#include "backends/cpu/layout/transposition.h"
#include "backends/cpu/matmul/matrix_task.h"
#include "backends/cpu/matmul/row_product.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "graph/constants.h"
#include "ops/neural/convolution.h"

namespace twite::internal::cpu {
namespace {

class VolumeStep final : public Step {
 public:
  VolumeStep(Isa isa, const Node& node, const Shape& filter)
      : window_(node.attributes_as<ConvAttributes>()),
        filter_(filter),
        clamp_(TWITE_KERNEL(isa, apply, Function::kClamp)) {}

  // The filter is [depth, height, width, inputs, outputs].
  Status pack(const Builder& builder, const Node& node) {
    constexpr int64_t kBytes = sizeof(float);
    TWITE_ASSIGN(bias_, read_bias<float>(builder.graph, node, filter_[4]));
    TWITE_ASSIGN(const Value filter, decode_constant(builder.graph.input_of(node, 1)));
    // Taps in depth that lie in padding are left out, where zero times such a weight is NaN.
    TWITE_REFUSE_UNLESS(
        TWITE_KERNEL(builder.isa, are_within)(data_of<float>(filter), filter.count(), FLT_MAX),
        "a weight is infinite or NaN");
    const MatrixShape shape =
        shape_of_filter({filter_[4], filter_[1], filter_[2], filter_[3]}, window_.width);
    const int64_t depth = shape.weights_in_channel();
    Buffer turned;
    TWITE_TRY(turned.reserve(filter.bytes / filter_[0]));
    for (int64_t tap = 0; tap < filter_[0]; ++tap) {
      transpose({turned.data(), depth * kBytes},
                {filter.data + tap * depth * filter_[4] * kBytes, filter_[4] * kBytes}, depth,
                filter_[4], kBytes);
      TWITE_ASSIGN(PackedMatrix matrix,
                   pack_without_bias(builder, shape, turned.data(), DataType::kFloat32));
      weight_bytes += matrix.bytes();
      taps_.push_back(std::move(matrix));
    }
    return {};
  }

  TaskResult plan(const PlanContext& context) const override {
    constexpr int64_t kBandPixels = 4 * kRowBlock;
    const Shape& input = context.values[inputs[0]].shape;
    const Shape& output = context.values[outputs[0]].shape;
    if (output.count() == 0) return make_idle_task(context);
    TWITE_REFUSE_UNLESS(input.count(0, 2) <= INT32_MAX, "it has too many planes");
    const Geometry planes = slide_over({input.count(0, 2), input[2], input[3], input[4]}, window_,
                                       filter_[1], filter_[2]);
    Plan plan = {make_axis(window_.depth, window_.padding, input[1], filter_[0]),
                 std::min<int64_t>(divide_up(kBandPixels, output[3]), output[2])};
    for (const PackedMatrix& matrix : taps_) {
      TWITE_ASSIGN(plan.taps.emplace_back(), make_matrix_rows(matrix, planes, {}, plan.band_rows));
    }
    const double products =
        static_cast<double>(output.count()) * static_cast<double>(filter_.count(0, 4));
    const Workload load = {output.count(0, 2) * divide_up<int64_t>(output[2], plan.band_rows),
                           products / 16, plan.taps[0]->scratch_bytes,
                           static_cast<int64_t>(std::min(products, 1e18))};
    return make_task(context, load,
                     [this, plan = std::move(plan)](std::span<Value> values, const Share& share) {
                       for (int64_t band = share.first; band < share.end; ++band)
                         run_band(plan, values, band, share.scratch);
                     });
  }

  std::optional<Range> range;

 private:
  struct Plan {
    Axis depth;
    int64_t band_rows = 0;
    std::vector<std::unique_ptr<RowPlan>> taps;
  };

  void run_band(const Plan& plan, std::span<Value> values, int64_t band, std::byte* scratch) const {
    const Shape& shape = values[outputs[0]].shape;
    const int64_t channels = shape[4];
    const int64_t bands = divide_up<int64_t>(shape[2], plan.band_rows);
    const int64_t plane = band / bands;
    const int64_t first = band % bands * plan.band_rows;
    const int64_t end = std::min<int64_t>(first + plan.band_rows, shape[2]);
    const int64_t pixels = (end - first) * shape[3];
    float* const sums =
        data_of<float>(values[outputs[0]]) + (plane * shape[2] + first) * shape[3] * channels;
    fill_pixels(sums, bias_.data(), channels, pixels);

    const Epilogue adding = {
        .output = sums, .channels = channels, .residual = sums, .residual_channels = channels};
    const TapRange inside = taps_inside(plan.depth, plane % shape[1]);
    const int64_t front = plane / shape[1] * plan.depth.input + inside.start;
    for (int64_t tap = inside.first; tap < inside.end; ++tap) {
      plan.taps[tap]->run({values[inputs[0]].data}, {front + tap * plan.depth.dilation, first, end},
                          adding, scratch);
    }
    if (range) clamp_(sums, sums, sums, pixels * channels, {range->lowest, range->highest});
  }

  const ConvAttributes& window_;
  Shape filter_;
  StripFunction clamp_;
  std::vector<PackedMatrix> taps_;
  std::vector<float> bias_;
};

Status accepts_volume(const Graph& graph, const Node& node) {
  // Each tap in depth has a matrix and a plan of its own.
  constexpr int kDeepest = 1024;
  TWITE_TRY(accepts_layer(graph, node));
  TWITE_REFUSE_UNLESS(graph.input_of(node, 1).shape[0] <= kDeepest, "its filter is more than ",
                      kDeepest, " deep");
  return {};
}

[[gnu::cold]] StepResult build_volume(Builder& builder, const Node& node) {
  const Shape& filter = builder.graph.input_of(node, 1).shape;
  auto step = std::make_unique<VolumeStep>(builder.isa, node, filter);
  TWITE_TRY(step->pack(builder, node));
  builder.take(*step, node);
  step->inputs = {node.inputs[0]};
  if (const Range range = fuse_clamp(builder, *step); step->nodes.size() > 1) step->range = range;
  step->kernel = builder.kernel_name(DataType::kFloat32,
                                     concat({"conv ", filter[0], "x", filter[1], "x", filter[2]}));
  return step;
}

constexpr KernelVariant kVolumeTable[] = {
    {"planes", OpCode::kConv3D, DataType::kFloat32, accepts_volume, build_volume, layouts::kPanels},
};

}  // namespace

extern const VariantFamily kVolumeVariants = selected<kVolumeTable>();

}  // namespace twite::internal::cpu
