// A TRANSPOSE_CONV of stride 1 is a plain convolution, by its filter turned half a turn.
#include <algorithm>

#include "backends/cpu/conv/layer_shapes.h"
#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/matrix_task.h"
#include "backends/cpu/matmul/row_product.h"
#include "graph/constants.h"
#include "ops/neural/conv_geometry.h"

namespace twite::internal::cpu {
namespace {

class FlippedStep final : public LayerStep {
 public:
  FlippedStep(const Node& node, PackedMatrix matrix) : node_(node), matrix_(std::move(matrix)) {
    weight_bytes = matrix_.bytes();
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    TWITE_REFUSE_UNLESS(input.count() > 0, "its input is empty");
    TWITE_ASSIGN(const ConvGeometry geometry,
                 conv_geometry(view_for_planning(node_, context), kTransposeConvForm));
    const auto flipped = [](const SlidingWindow::Axis& axis) {
      return Axis{.input = axis.stops,
                  .output = axis.size,
                  .taps = axis.taps,
                  .padding = axis.taps - 1 - axis.padding};
    };
    const auto& [z, y, x] = geometry.window.axes;
    TWITE_ASSIGN(const Epilogue epilogue, plan_epilogue(context.values));
    return make_matrix_task(*this, matrix_,
                            {input.shape[0], flipped(y), flipped(x), input.shape[3]}, epilogue,
                            context.threads);
  }

 private:
  const Node& node_;
  PackedMatrix matrix_;
};

template <DataType WeightType>
Status accepts_flipped(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_weights(graph, node, WeightType, DataType::kFloat32, kTransposeConvForm.bias));
  const auto& window = node.attributes_as<ConvAttributes>();
  for (const WindowAxis& axis : {window.height, window.width}) {
    TWITE_REFUSE_UNLESS(axis.stride == 1 && axis.dilation == 1, "it is strided or dilated");
  }
  TWITE_REFUSE_UNLESS(graph.input_of(node, 1).shape.count(1, 4) <= kDeepestFloatSum,
                      "its sums are too deep");
  return {};
}

Result<PackedMatrix> pack_flipped(const Builder& builder, const Node& node) {
  const TensorDecl& stored = builder.graph.input_of(node, 1);
  TWITE_ASSIGN(const Value filter, decode_constant(stored));
  const int64_t channels = filter.shape[0];
  const int64_t taps = filter.shape.count(1, 3);
  const size_t tap_bytes = filter.shape[3] * filter.element_bytes();
  Buffer flipped;
  TWITE_TRY(flipped.reserve(filter.bytes));
  for (int64_t i = 0; i < channels * taps; ++i) {
    const int64_t opposite = i / taps * taps + (taps - 1 - i % taps);
    std::copy_n(filter.data + opposite * tap_bytes, tap_bytes, flipped.data() + i * tap_bytes);
  }
  std::vector<float> scales;
  for (int64_t i = 0; stored.type == DataType::kInt8 && i < channels; ++i)
    scales.push_back(stored.quantization.scale(i));
  TWITE_ASSIGN(PackedMatrix matrix, pack_without_bias(builder, shape_of_filter(filter.shape, {}),
                                                      flipped.data(), stored.type, scales));
  TWITE_ASSIGN(const std::vector<float> bias,
               read_bias<float>(builder.graph, node, channels, kTransposeConvForm.bias));
  std::copy_n(bias.begin(), channels, matrix.own_bias.as<float>());
  return matrix;
}

StepResult build_flipped(Builder& builder, const Node& node) {
  TWITE_ASSIGN(PackedMatrix matrix, pack_flipped(builder, node));
  auto step = std::make_unique<FlippedStep>(node, std::move(matrix));
  const TensorDecl& filter = builder.graph.input_of(node, 1);
  TWITE_TRY(step->take_with_followers(builder, node, filter.shape[0]));
  step->inputs[0] = node.inputs[kTransposeConvForm.input];
  step->kernel = builder.kernel_name(
      DataType::kFloat32, concat({filter.type == DataType::kInt8 ? "hybrid " : "", "flipped conv ",
                                  filter.shape[1], "x", filter.shape[2]}));
  return step;
}

template <DataType WeightType>
constexpr KernelVariant flipping() {
  return {"flipped",     OpCode::kTransposeConv, DataType::kFloat32, accepts_flipped<WeightType>,
          build_flipped, layouts::kPanels};
}

constexpr KernelVariant kFlippedConvolutionTable[] = {flipping<DataType::kInt8>(),
                                                      flipping<DataType::kFloat32>()};

}  // namespace

extern const VariantFamily kFlippedConvolutionVariants = selected<kFlippedConvolutionTable>();

}  // namespace twite::internal::cpu
