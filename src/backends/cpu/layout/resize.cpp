#include "ops/neural/resize.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/layout/kernels/resize.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/pointwise/kernels/strips.h"

namespace twite::internal::cpu {
namespace {

Result<Buffer> sample_axis(const ResizeAttributes& attributes, int32_t size, int32_t new_size) {
  const ResizedAxis axis(attributes, size, new_size);
  Buffer samples;
  TWITE_TRY(samples.reserve(new_size * sizeof(Sample)));
  for (int32_t position = 0; position < new_size; ++position) {
    const auto [before, after, share] = axis.exact_neighbors(position);
    samples.as<Sample>()[position] = {static_cast<int32_t>(before), static_cast<int32_t>(after),
                                      share};
  }
  return samples;
}

// In two passes: each input row is widened once, and output rows blend two of those.
class BilinearStep final : public Step {
 public:
  BilinearStep(Isa isa, const Graph& graph, const Node& node)
      : attributes_(node.attributes_as<ResizeAttributes>()),
        interpolate_(TWITE_KERNEL(isa, interpolate_row)),
        blend_(TWITE_KERNEL(isa, apply, Function::kBlend)) {
    if (graph.output_of(node).type == DataType::kFloat32) return;
    decode_ = decoder_of(isa, graph.output_of(node).type);
    encode_ = encoder_of(isa, graph.output_of(node).type);
    decoding_ = decoding_of(graph.input_of(node, 0));
    encoding_ = encoding_of(graph.output_of(node));
    // Ties are common here, and this sends them all up, as TFLite's tuned kernels do.
    // The nudge is a small part of a step on both sides.
    decoding_.offset -=
        0x1p-10F * std::min(graph.output_of(node).quantization.scale() / decoding_.scale, 1.0F);
  }

  TaskResult plan(const PlanContext& context) const override {
    const Shape& from = context.values[inputs[0]].shape;
    const Shape& to = context.values[outputs[0]].shape;
    if (to.count() == 0) return make_idle_task(context);
    // The lists of samples are made while planning, which cannot be cancelled.
    TWITE_REFUSE_UNLESS(std::max(to[1], to[2]) <= (1 << 20), "a side of its output is past 2^20");
    TWITE_ASSIGN(Buffer rows, sample_axis(attributes_, from[1], to[1]));
    TWITE_ASSIGN(Buffer columns, sample_axis(attributes_, from[2], to[2]));
    Plan plan = {std::move(rows), std::move(columns), from,
                 round_up(std::max(from.count(2, 4), to.count(2, 4)) + kMostLanes, kMostLanes)};
    const Workload load = {to.count(0, 2), static_cast<double>(to.count()) / 4,
                           bytes_of_floats(3 * plan.room)};
    return make_task(context, load,
                     [this, plan = std::move(plan)](std::span<Value> values, const Share& share) {
                       run(plan, values[inputs[0]], values[outputs[0]], share);
                     });
  }

 private:
  struct Plan {
    Buffer rows;  // Both hold a Sample for each place in the output.
    Buffer columns;
    Shape input;
    int64_t room;  // For one row, in floats.
  };

  void run(const Plan& plan, const Value& input, const Value& output, const Share& share) const {
    const int64_t channels = plan.input[3];
    const int64_t input_length = plan.input[2] * channels;
    const int64_t width = output.shape[2];
    const int64_t height = output.shape[1];
    const int64_t length = width * channels;
    const auto element_bytes = static_cast<int64_t>(input.element_bytes());
    auto* const spare = reinterpret_cast<float*>(share.scratch);

    // Neighbouring input rows differ in parity, so each has its own slot.
    int64_t held[2] = {-1, -1};
    const auto widened = [&](int64_t row) {
      float* slot = spare + (1 + row % 2) * plan.room;
      if (std::exchange(held[row % 2], row) == row) return slot;
      const float* pixels = spare;
      if (decode_ != nullptr) {
        decode_(spare, data_of<uint8_t>(input) + row * input_length * element_bytes, input_length,
                decoding_);
      } else if ((row + 1) * input_length + kMostLanes <= input.count()) {
        pixels = data_of<float>(input) + row * input_length;
      } else {
        // The kernel would read past the tensor's end.
        std::copy_n(data_of<float>(input) + row * input_length, input_length, spare);
      }
      interpolate_(slot, pixels, plan.columns.as<Sample>(), width, channels);
      return slot;
    };
    for (int64_t row = share.first; row < share.end; ++row) {
      const Sample& sample = plan.rows.as<Sample>()[row % height];
      const int64_t top = row / height * plan.input[1];
      const float* before = widened(top + sample.before);
      const float* after = widened(top + sample.after);
      float* result = encode_ == nullptr ? data_of<float>(output) + row * length : spare;
      blend_(result, before, after, length, {sample.weight});
      if (encode_ != nullptr)
        encode_(data_of<uint8_t>(output) + row * length * element_bytes, result, length, encoding_);
    }
  }

  const ResizeAttributes& attributes_;
  void (*interpolate_)(float*, const float*, const Sample*, int64_t, int64_t);
  StripFunction blend_;
  Decoder decode_ = nullptr;
  Encoder encode_ = nullptr;
  Decoding decoding_;
  Encoding encoding_;
};

StepResult build_bilinear(Builder& builder, const Node& node) {
  auto step = std::make_unique<BilinearStep>(builder.isa, builder.graph, node);
  builder.take(*step, node);
  step->inputs = {node.inputs[0]};
  step->kernel = builder.kernel_name(builder.graph.output_of(node).type, "bilinear");
  return step;
}

class NearestStep final : public Step {
 public:
  explicit NearestStep(const Node& node) : attributes_(node.attributes_as<ResizeAttributes>()) {}

  TaskResult plan(const PlanContext& context) const override {
    const Shape& from = context.values[inputs[0]].shape;
    const Value& output = context.values[outputs[0]];
    if (output.count() == 0) return make_idle_task(context);
    const ResizedAxis rows(attributes_, from[1], output.shape[1]);
    TWITE_REFUSE_UNLESS(output.shape[2] <= (1 << 20), "its output is past 2^20 wide");
    const ResizedAxis across(attributes_, from[2], output.shape[2]);
    Buffer columns;
    TWITE_TRY(columns.reserve(output.shape[2] * sizeof(int32_t)));
    for (int32_t x = 0; x < output.shape[2]; ++x)
      columns.as<int32_t>()[x] = static_cast<int32_t>(across.nearest(x));
    return make_task(
        context, {output.shape.count(0, 2), static_cast<double>(output.bytes) / 8},
        [this, rows, columns = std::move(columns)](std::span<Value> values, const Share& share) {
          run(rows, columns.as<int32_t>(), values[inputs[0]], values[outputs[0]], share);
        });
  }

 private:
  // In pieces of a fixed size, the last overlapping, since most pixels are too short for a call.
  template <size_t Piece>
  static void copy_pixels(std::byte* to, const std::byte* row, std::span<const int32_t> columns,
                          size_t pixel) {
    if constexpr (Piece > 1) {
      if (pixel < Piece) return copy_pixels<Piece / 4>(to, row, columns, pixel);
    }
    for (const int32_t column : columns) {
      const std::byte* const from = row + column * pixel;
      for (size_t i = 0; i + Piece < pixel; i += Piece) std::memcpy(to + i, from + i, Piece);
      std::memcpy(to + pixel - Piece, from + pixel - Piece, Piece);
      to += pixel;
    }
  }

  static void run(const ResizedAxis& rows, const int32_t* first_column, const Value& input,
                  const Value& output, const Share& share) {
    const std::span columns(first_column, output.shape[2]);
    const int64_t height = output.shape[1];
    const size_t pixel = output.shape[3] * output.element_bytes();
    const size_t line = output.shape[2] * pixel;
    int64_t previous = -1;
    for (int64_t row = share.first; row < share.end; ++row) {
      std::byte* const to = output.data + row * line;
      const int64_t source = row / height * input.shape[1] + rows.nearest(row % height);
      if (std::exchange(previous, source) == source) {
        std::memcpy(to, to - line, line);
      } else {
        copy_pixels<64>(to, input.data + source * input.shape[2] * pixel, columns, pixel);
      }
    }
  }

  const ResizeAttributes& attributes_;
};

StepResult build_nearest(Builder& builder, const Node& node) {
  auto step = std::make_unique<NearestStep>(node);
  builder.take(*step, node);
  step->inputs = {node.inputs[0]};
  step->kernel = "nearest neighbour";
  return step;
}

constexpr KernelVariant kResizeTable[] = {
    {"nearest", OpCode::kResizeNearestNeighbor, kRealTypes, accepts_same_encoding, build_nearest},
    {"bilinear", OpCode::kResizeBilinear, kRealTypes, accepts_same_real_type, build_bilinear},
};

}  // namespace

extern const VariantFamily kResizeVariants = selected<kResizeTable>();

}  // namespace twite::internal::cpu
