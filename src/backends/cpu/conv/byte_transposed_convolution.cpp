// TRANSPOSE_CONV of bytes. The outputs at one place within a stride, which are a phase, all meet
// the same few taps. So each phase is a plain convolution, whose pixels are then spread out.
#include <algorithm>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/matmul/matrix_task.h"
#include "backends/shared/strided_copy.h"
#include "graph/constants.h"
#include "ops/neural/conv_geometry.h"

namespace twite::internal::cpu {
namespace {

constexpr const ConvForm& kForm = kTransposeConvForm;
constexpr int64_t kMostPhases = 256;

// Enough for a band to be mostly whole tiles.
constexpr int64_t kByteBandPixels = 96;

// Along one axis, a phase has taps `first`, `first` + stride and so on. One that has none, of a
// filter shorter than its stride, is given a tap of zeros.
struct PhaseTaps {
  int32_t first;
  int32_t stride;
  int32_t filter_size;

  int32_t count() const { return std::max(divide_up(filter_size - first, stride), 1); }

  // The convolution takes them backwards.
  int32_t tap(int32_t index) const { return first + (count() - 1 - index) * stride; }
};

// A phase's convolution along one axis. Its positions `first` to `end` - 1 lie in the output.
struct PhaseAxis {
  PhaseAxis(const PhaseTaps& taps, const SlidingWindow::Axis& whole) : stride(whole.stride) {
    const auto stops_before = [&](int64_t place) {
      return divide_up(std::max<int64_t>(place + whole.padding - taps.first, 0), stride);
    };
    const int64_t skipped = std::min<int64_t>(stops_before(0), taps.count() - 1);
    first = stops_before(0) - skipped;
    end = stops_before(whole.size) - skipped;
    origin = whole.place(skipped, taps.first);
    // With one tap it is pointwise, and must span its input.
    window = {.input = whole.stops,
              .output = std::max(end, taps.count() == 1 ? whole.stops : 1),
              .taps = taps.count(),
              .padding = taps.count() - 1 - skipped};
  }

  int64_t place(int64_t position) const { return origin + position * stride; }

  Axis window;
  int64_t first;
  int64_t end;
  int64_t origin;
  int64_t stride;
};

struct Phase {
  PhaseTaps y;
  PhaseTaps x;
  PackedMatrix matrix;
};

Result<Value> gather_taps(const Value& filter, const PhaseTaps& y, const PhaseTaps& x) {
  Value part = make_value(*filter.decl);
  const int64_t depth = filter.shape[3];
  TWITE_TRY(part.allocate({filter.shape[0], y.count(), x.count(), depth}));
  std::byte* to = part.data;
  if (y.first >= y.filter_size || x.first >= x.filter_size) {
    std::fill_n(to, part.bytes, static_cast<std::byte>(filter.quantization().zero_point()));
    return part;
  }
  for (int64_t channel = 0; channel < filter.shape[0]; ++channel) {
    for (int32_t i = 0; i < y.count(); ++i) {
      for (int32_t j = 0; j < x.count(); ++j, to += depth) {
        const int64_t tap = (channel * y.filter_size + y.tap(i)) * x.filter_size + x.tap(j);
        std::copy_n(filter.data + tap * depth, depth, to);
      }
    }
  }
  return part;
}

// The node with its inputs where a CONV_2D has them.
Node as_layer(const Node& node) {
  const TensorId bias = node.has_input(kForm.bias) ? node.inputs[kForm.bias] : kNoTensor;
  return {.inputs = {node.inputs[kForm.input], node.inputs[1], bias}, .outputs = node.outputs};
}

class ByteTransposedStep final : public Step {
 public:
  explicit ByteTransposedStep(const Node& node) : node_(node) {}

  [[gnu::cold]] Status build(Builder& builder) {
    const Graph& graph = builder.graph;
    const Node layer = as_layer(node_);
    const auto& window = node_.attributes_as<ConvAttributes>();
    TWITE_ASSIGN(const Value filter, decode_constant(graph.input_of(node_, 1)));
    const Shape& shape = filter.shape;
    for (PhaseTaps y = {0, window.height.stride, shape[1]}; y.first < y.stride; ++y.first) {
      for (PhaseTaps x = {0, window.width.stride, shape[2]}; x.first < x.stride; ++x.first) {
        TWITE_ASSIGN(Value taps, gather_taps(filter, y, x));
        TWITE_ASSIGN(PackedMatrix matrix,
                     pack_bytes(builder, layer, {shape[0], x.count() * shape[3], y.count()},
                                into_constant(std::move(taps))));
        matrix.multiply = byte_kernel_for(matrix);
        weight_bytes += matrix.bytes();
        phases_.push_back({y, x, std::move(matrix)});
      }
    }
    TWITE_ASSIGN(ByteSums sums, read_byte_sums(graph, layer));
    scales_ = std::move(sums.scales);
    builder.take(*this, node_);
    inputs = {layer.inputs[0]};
    epilogue_ = {.channels = shape[0],
                 .scales = scales_.data(),
                 .narrowing = narrowing_of(graph.output_of(node_), fuse_clamp(builder, *this))};
    kernel = builder.kernel_name(filter.type(), "transposed conv");
    return {};
  }

  [[gnu::cold]] TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    TWITE_REFUSE_UNLESS(input.count() > 0, "its input is empty");
    TWITE_ASSIGN(const ConvGeometry geometry,
                 conv_geometry(view_for_planning(node_, context), kForm));
    Plan plan = {.band_rows = divide_up(kByteBandPixels, input.shape[2])};
    Workload load;
    int64_t widest = 0;
    for (const Phase& phase : phases_) {
      Part part = {{phase.y, geometry.window.axes[1]}, {phase.x, geometry.window.axes[2]}};
      if (part.y.first >= part.y.end || part.x.first >= part.x.end) continue;
      TWITE_ASSIGN(part.rows,
                   make_matrix_rows(phase.matrix,
                                    {input.shape[0], part.y.window, part.x.window, input.shape[3]},
                                    epilogue_, plan.band_rows));
      plan.bands = std::max(plan.bands, divide_up(part.y.end - part.y.first, plan.band_rows));
      plan.pixels_at = std::max(plan.pixels_at, part.rows->scratch_bytes);
      widest = std::max(widest, part.x.window.output);
      load.multiply_adds =
          std::min<int64_t>(load.multiply_adds + part.rows->multiply_adds, INT64_MAX / 2);
      plan.parts.push_back(std::move(part));
    }
    load.units = input.shape[0] * plan.bands;
    load.cycles =
        static_cast<double>(load.multiply_adds) / products_in_cycle(phases_[0].matrix.isa, true);
    load.scratch_each =
        plan.pixels_at + static_cast<uint64_t>(plan.band_rows * widest * epilogue_.channels);
    return make_task(context, load,
                     [this, plan = std::move(plan)](std::span<Value> values, const Share& share) {
                       for (int64_t unit = share.first; unit < share.end; ++unit) {
                         for (const Part& part : plan.parts) {
                           run_band(plan, part, unit, values, share.scratch);
                         }
                       }
                     });
  }

 private:
  // A phase that has outputs.
  struct Part {
    PhaseAxis y;
    PhaseAxis x;
    std::unique_ptr<RowPlan> rows;
  };

  struct Plan {
    int64_t band_rows = 0;
    int64_t bands = 0;     // In one image.
    size_t pixels_at = 0;  // Where a band's results are, in a thread's scratch.
    std::vector<Part> parts;
  };

  void run_band(const Plan& plan, const Part& part, int64_t unit, std::span<Value> values,
                std::byte* scratch) const {
    const int64_t first = part.y.first + unit % plan.bands * plan.band_rows;
    const RowRange rows = {unit / plan.bands, first, std::min(first + plan.band_rows, part.y.end)};
    if (rows.first >= rows.end) return;
    const int64_t channels = epilogue_.channels;
    Epilogue target = epilogue_;
    target.output = scratch + plan.pixels_at;
    part.rows->run({values[inputs[0]].data}, rows, target, scratch);

    const Value& output = values[outputs[0]];
    const Elements results = {scratch + plan.pixels_at, channels};
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const int64_t line = rows.image * output.shape[1] + part.y.place(row);
      const int64_t pixel = line * output.shape[2] + part.x.place(part.x.first);
      copy_pieces(results.from((row - rows.first) * part.x.window.output + part.x.first),
                  {output.data + pixel * channels, part.x.stride * channels},
                  part.x.end - part.x.first, channels);
    }
  }

  const Node& node_;
  std::vector<Phase> phases_;
  std::vector<float> scales_;
  Epilogue epilogue_;
};

Status accepts_byte_transposed(const Graph& graph, const Node& node) {
  const auto& window = node.attributes_as<ConvAttributes>();
  TWITE_REFUSE_UNLESS(int64_t{window.height.stride} * window.width.stride <= kMostPhases,
                      "the product of its strides is past ", kMostPhases);
  return accepts_layer(graph, as_layer(node));
}

[[gnu::cold]] StepResult build_byte_transposed(Builder& builder, const Node& node) {
  auto step = std::make_unique<ByteTransposedStep>(node);
  TWITE_TRY(step->build(builder));
  return step;
}

constexpr KernelVariant kByteTransposedConvolutionTable[] = {
    {"byte phases", OpCode::kTransposeConv, kByteTypes, accepts_byte_transposed,
     build_byte_transposed, layouts::kPanels},
};

}  // namespace

extern const VariantFamily kByteTransposedConvolutionVariants =
    selected<kByteTransposedConvolutionTable>();

}  // namespace twite::internal::cpu
