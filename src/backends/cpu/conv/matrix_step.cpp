#include "backends/cpu/conv/matrix_step.h"

#include <algorithm>

#include "backends/cpu/conv/folding.h"
#include "backends/cpu/layout/transposition.h"
#include "backends/cpu/likely_shape.h"
#include "backends/cpu/matmul/late_panels.h"
#include "backends/cpu/matmul/matrix_task.h"
#include "graph/constants.h"
#include "graph/features.h"
#include "ops/neural/batch_matmul.h"
#include "ops/neural/convolution.h"

namespace twite::internal::cpu {
namespace {

constexpr bool kHasUnpackedLayers = kHasFloats && build_keeps("unpacked");

bool is_product(const Node& node) {
  return build_runs(OpCode::kBatchMatmul, DataType::kFloat32) && node.code == OpCode::kBatchMatmul;
}

bool is_dense(const Node& node) { return node.code == OpCode::kFullyConnected || is_product(node); }

bool has_channels_in_columns(const Node& node) {
  return is_product(node) && !node.attributes_as<BatchMatMulAttributes>().transpose_right;
}

// With the output channel first, which in a depthwise filter or a right-hand matrix is last.
Result<TensorDecl> read_weights(const Graph& graph, const Node& node) {
  if (node.code != OpCode::kDepthwiseConv2D && !has_channels_in_columns(node))
    return graph.input_of(node, 1);
  TWITE_ASSIGN(const Value stored, decode_constant(graph.input_of(node, 1)));
  Value turned = make_value(*stored.decl);
  TWITE_TRY(turned.allocate(stored.shape));
  const int64_t channels = stored.shape.last();
  const int64_t taps = stored.count() / channels;
  const auto bytes = static_cast<int64_t>(stored.element_bytes());
  if (is_product(node)) {
    transpose({turned.data, taps * bytes}, {stored.data, channels * bytes}, taps, channels,
              static_cast<int>(bytes));
    return into_constant(std::move(turned));
  }
  for (int64_t i = 0; i < stored.count(); ++i) {
    std::copy_n(stored.data + i * bytes, bytes,
                turned.data + (i % channels * taps + i / channels) * bytes);
  }
  return into_constant(std::move(turned));
}

// A row of the window is one run, unless dilation or other groups' channels break it up.
bool rows_are_runs(const Filter& filter, const Node& node) {
  return filter.groups == 1 &&
         (is_dense(node) || node.attributes_as<ConvAttributes>().width.dilation == 1);
}

class MatrixStep final : public LayerStep {
 public:
  MatrixStep(const Node& node, const Filter& filter, PackedMatrix matrix, bool is_column)
      : matrix_(std::move(matrix)), node_(node), filter_(filter), is_column_(is_column) {
    weight_bytes = matrix_.bytes();
    if (is_dense(node) || is_column || matrix_.quantize != nullptr) return;
    const auto& window = node.attributes_as<ConvAttributes>();
    role =
        is_pointwise(window, filter.height, filter.width) ? Role::kPointwise : Role::kConvolution;
  }

  TaskResult plan(const PlanContext& context) const override {
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    return plan_with<Task>(
        context,
        [&](const Product& product) {
          return make_matrix_task(*this, *product.matrix, product.geometry, product.epilogue,
                                  context.threads);
        },
        inputs[0]);
  }

  RowPlanResult plan_rows(const PlanContext& context, int64_t most_rows) const override {
    return plan_with<RowPlan>(context, [&](const Product& product) {
      return make_matrix_rows(*product.matrix, product.geometry, product.epilogue, most_rows);
    });
  }

  // Packs the weights a second time, if that would pay at the likely shape.
  Status fold(const Builder& builder, Packer* pack) {
    const Shape& output = likely_shape(builder.graph.output_of(node_));
    const int32_t stride = node_.attributes_as<ConvAttributes>().width.stride;
    // Nearly all of a byte layer's time with so few channels goes in finishing each pixel.
    const bool is_thin = role == Role::kPointwise && filter_.outputs <= 2 && kIsOnX86 &&
                         matrix_.layout.kind == MatrixKind::kBytes;
    // A hybrid layer quantizes each pixel by itself, unless they mix.
    const bool is_hybrid = kHasFloats && matrix_.quantize != nullptr && !is_column_ &&
                           node_.code == OpCode::kConv2D && filter_.height * filter_.width > 1;
    if ((role != Role::kConvolution && !is_thin && !is_hybrid) || output.rank() != 4 ||
        stride > filter_.width || matrix_.layout.is_deep) {
      return {};
    }
    const MatrixShape shape =
        choose_folding(matrix_.isa, matrix_.layout, stride * filter_.inputs, output[2]);
    if (shape.pixels == 1) return {};
    TWITE_ASSIGN(const TensorDecl stored, read_weights(builder.graph, node_));
    TWITE_ASSIGN(const Value weights, decode_constant(stored));
    TWITE_ASSIGN(Value repeated, fold_weights(weights, matrix_.layout, shape));
    TWITE_ASSIGN(folded_, pack(builder, node_, shape, into_constant(std::move(repeated))));
    weight_bytes += folded_->bytes();
    if (is_thin) role = Role::kConvolution;
    repeat_channels(shape.pixels);
    name_kernel(builder.graph);
    return {};
  }

  void allow_late_panels(const Builder& builder) {
    late_panels_ = std::make_unique<LatePanels>(builder, builder.graph.input_of(node_, 1));
  }

  void guard(const GuardedKernel& quicker) {
    guarded_ =
        PackedMatrix{matrix_.isa, matrix_.layout, quicker.multiply, matrix_.panels, matrix_.bias};
    guarded_->stage = quicker.stage;
    guarded_->staging.element_bytes = 2;
    largest_input_ = quicker.largest_input;
    role = Role::kNone;
  }

  void name_kernel(const Graph& graph) {
    const MatrixKind kind = matrix_.layout.kind;
    const std::string algorithm =
        concat({matrix_.layout.is_deep ? "deep " : "",
                kHasFloats && guarded_                ? "float16 "
                : matrix_.layout.runs_are_blocks      ? "blockwise "
                : kind == MatrixKind::kHybrid         ? "hybrid "
                : kind == MatrixKind::kUnpackedFloats ? "unpacked "
                : kind == MatrixKind::kBfloats        ? "bfloat16 "
                                                      : "",
                is_dense(node_) ? "fully connected"
                                : concat({"conv ", filter_.height, "x", filter_.width}),
                kHasEncodedConstants && matrix_.layout.compact_bits != 0 && !guarded_
                    ? concat({", ", graph.input_of(node_, 1).constant->stored_type, " weights"})
                    : "",
                folded_ ? concat({", ", folded_->layout.pixels, " pixels at once"})
                        : matrix_.layout.engine().suffix});
    kernel = kernel_name(graph.output_of(node_).type, algorithm, matrix_.isa);
  }

  void agree_on_bytes(LayerStep& writer) override {
    writer.flip_output(std::exchange(matrix_.staging.flip, 0));
  }

  void allow_overwriting_residual() {
    if (residual_ != kNoTensor) overwritable = {residual_};
  }

 private:
  struct Product {
    const PackedMatrix* matrix;
    Geometry geometry;
    Epilogue epilogue;
  };

  // `make` plans a product, and `guarded` is what guard_input() takes beside two such plans.
  template <class Plan, class Make, class... Guarded>
  Result<std::unique_ptr<Plan>> plan_with(const PlanContext& context, const Make& make,
                                          Guarded... guarded) const {
    Product plain = {&matrix_};
    TWITE_ASSIGN(plain.geometry, geometry_of(context.values[inputs[0]].shape));
    TWITE_ASSIGN(plain.epilogue, plan_epilogue(context.values));
    if (kHasUnpackedLayers && late_panels_) {
      const Geometry& shape = plain.geometry;
      const int64_t rows = shape.batch * shape.y.output * shape.x.output;
      if (const PackedMatrix* packed = late_panels_->for_rows(matrix_, rows)) plain.matrix = packed;
    }
    if constexpr (kHasFloats && sizeof...(Guarded) > 0) {
      if (guarded_) {
        TWITE_ASSIGN(std::unique_ptr<Plan> fast,
                     make({&*guarded_, plain.geometry, plain.epilogue}));
        TWITE_ASSIGN(std::unique_ptr<Plan> safe, make(plain));
        return guard_input(matrix_.isa, guarded..., std::move(fast), std::move(safe),
                           largest_input_);
      }
    }
    if (!folded_ || plain.geometry.x.output % folded_->layout.pixels != 0 ||
        (residual_ != kNoTensor && plain.epilogue.residual_channels != plain.epilogue.channels)) {
      return make(plain);
    }
    Product folded = {&*folded_, plain.geometry, plain.epilogue};
    folded.geometry.x = fold_axis(plain.geometry.x, folded_->layout.pixels);
    folded.epilogue.channels *= folded_->layout.pixels;
    folded.epilogue.residual_channels *= folded_->layout.pixels;
    if (!kHasFloats || matrix_.layout.kind != MatrixKind::kFloats) return make(folded);
    TWITE_ASSIGN(std::unique_ptr<Plan> fast, make(folded));
    TWITE_ASSIGN(std::unique_ptr<Plan> safe, make(plain));
    return guard_input(matrix_.isa, guarded..., std::move(fast), std::move(safe));
  }

  Result<Geometry> geometry_of(const Shape& input) const {
    if (is_dense(node_)) {
      return Geometry{.batch = input.count() / filter_.inputs, .channels = filter_.inputs};
    }
    TWITE_REFUSE_UNLESS(input[3] == int64_t{filter_.inputs} * filter_.groups,
                        "its weights were packed for ", filter_.groups, " groups");
    const auto& window = node_.attributes_as<ConvAttributes>();
    // A hybrid layer quantizes each image by itself, so pixels that do not mix count as images.
    if (matrix_.quantize != nullptr && node_.code == OpCode::kConv2D &&
        is_pointwise(window, filter_.height, filter_.width)) {
      return Geometry{.batch = input.count(0, 3), .channels = input[3]};
    }
    if (kHasColumnImages && is_column_) return column_geometry(node_, input, filter_.height);
    return Geometry{input[0], make_axis(window.height, window.padding, input[1], filter_.height),
                    make_axis(window.width, window.padding, input[2], filter_.width), input[3]};
  }

  PackedMatrix matrix_;
  std::optional<PackedMatrix> folded_;
  std::optional<PackedMatrix> guarded_;
  float largest_input_ = 0;  // For that.
  std::unique_ptr<LatePanels> late_panels_;
  const Node& node_;
  Filter filter_;
  bool is_column_;
};

Result<std::unique_ptr<MatrixStep>> start_step(Builder& builder, const Node& node,
                                               const MatrixShape& shape, Packer* pack) {
  const Filter filter = filter_of(builder.graph, node);
  TWITE_ASSIGN(const TensorDecl weights, read_weights(builder.graph, node));
  TWITE_ASSIGN(PackedMatrix matrix, pack(builder, node, shape, weights));
  auto step =
      std::make_unique<MatrixStep>(node, filter, std::move(matrix), is_column(builder.graph, node));
  TWITE_TRY(step->take_with_followers(builder, node, filter.outputs));
  step->allow_overwriting_residual();
  step->name_kernel(builder.graph);
  return step;
}

}  // namespace

Filter filter_of(const Graph& graph, const Node& node) {
  const Shape& shape = graph.input_of(node, 1).shape;
  if (node.code == OpCode::kFullyConnected) return {.outputs = shape[0], .inputs = shape[1]};
  if (is_product(node)) {
    const int32_t rows = shape[shape.rank() - 2];
    return has_channels_in_columns(node) ? Filter{.outputs = shape.last(), .inputs = rows}
                                         : Filter{.outputs = rows, .inputs = shape.last()};
  }
  // The input's channels are only a hint here; the plan checks them.
  const int32_t channels = graph.input_of(node, 0).shape.last();
  if (node.code == OpCode::kDepthwiseConv2D) return {shape[3], shape[1], shape[2], 1, channels};
  return {shape[0], shape[1], shape[2], shape[3], std::max(channels / shape[3], 1)};
}

bool is_column(const Graph& graph, const Node& node) {
  return node.code == OpCode::kConv2D && has_column_input(graph, node) &&
         graph.input_of(node, 1).shape[3] == graph.input_of(node, 0).shape[3] &&
         node.attributes_as<ConvAttributes>().height.dilation == 1;
}

Result<Geometry> column_geometry(const Node& node, const Shape& input, int64_t taps) {
  TWITE_REFUSE_UNLESS(input[2] == 1, kNoLongerAColumn);
  const auto& window = node.attributes_as<ConvAttributes>();
  return Geometry{input[0], {}, make_axis(window.height, window.padding, input[1], taps), input[3]};
}

MatrixShape matrix_shape_of(const Graph& graph, const Node& node) {
  const Filter filter = filter_of(graph, node);
  const int32_t run_taps = is_column(graph, node)        ? filter.height
                           : rows_are_runs(filter, node) ? filter.width
                                                         : 1;
  return {.group_channels = filter.outputs / filter.groups,
          .run_length = run_taps * filter.inputs,
          .run_count = filter.height * filter.width / run_taps,
          .groups = filter.groups};
}

MatrixShape compact_shape_of(const Graph& graph, const Node& node) {
  MatrixShape shape = matrix_shape_of(graph, node);
  shape.compact_bits = bits_of(graph.input_of(node, 1).constant->stored_type);
  if (const int block = weight_scales_of(graph, node).block_size; block != 0) {
    shape.run_count = shape.run_length / block;
    shape.run_length = block;
    shape.runs_are_blocks = true;
  }
  return shape;
}

const Quantization& weight_scales_of(const Graph& graph, const Node& node) {
  const TensorDecl& weights = graph.input_of(node, 1);
  return weights.constant->scaling != nullptr ? *weights.constant->scaling : weights.quantization;
}

bool input_comes_from(const Graph& graph, const Node& node, std::initializer_list<OpCode> codes) {
  constexpr ptrdiff_t kReach = 16;
  std::vector<TensorId> parts = {node.inputs[0]};
  const ptrdiff_t own = &node - graph.nodes.data();
  for (ptrdiff_t at = own - 1; at >= std::max<ptrdiff_t>(own - kReach, 0); --at) {
    const Node& writer = graph.nodes[at];
    if (writer.outputs.empty() || std::count(parts.begin(), parts.end(), writer.outputs[0]) == 0)
      continue;
    if (std::count(codes.begin(), codes.end(), writer.code) > 0) return true;
    if (writer.code == OpCode::kReshape || writer.code == OpCode::kExpandDims ||
        writer.code == OpCode::kConcatenation)
      parts.insert(parts.end(), writer.inputs.begin(), writer.inputs.end());
  }
  return false;
}

StepResult build_matrix_step(Builder& builder, const Node& node, const MatrixShape& shape,
                             Packer* pack) {
  TWITE_ASSIGN(std::unique_ptr<MatrixStep> step, start_step(builder, node, shape, pack));
  return step;
}

StepResult build_unpacked_step(Builder& builder, const Node& node) {
  TWITE_ASSIGN(std::unique_ptr<MatrixStep> step,
               start_step(builder, node, matrix_shape_of(builder.graph, node), leave_unpacked));
  step->allow_late_panels(builder);
  return step;
}

StepResult build_step_for(const MatrixEngine& engine, Builder& builder, const Node& node,
                          Packer* pack) {
  MatrixShape shape = matrix_shape_of(builder.graph, node);
  shape.multiplied_by = &engine;
  return build_matrix_step(builder, node, shape, pack);
}

StepResult build_guarded_step(Builder& builder, const Node& node, const MatrixShape& shape,
                              Packer* pack, const GuardedKernel& quicker) {
  TWITE_ASSIGN(std::unique_ptr<MatrixStep> step, start_step(builder, node, shape, pack));
  step->guard(quicker);
  step->name_kernel(builder.graph);
  return step;
}

StepResult build_folding_step(Builder& builder, const Node& node, Packer* pack) {
  TWITE_ASSIGN(std::unique_ptr<MatrixStep> step,
               start_step(builder, node, matrix_shape_of(builder.graph, node), pack));
  if (!is_dense(node) && rows_are_runs(filter_of(builder.graph, node), node))
    TWITE_TRY(step->fold(builder, pack));
  return step;
}

}  // namespace twite::internal::cpu
