#include "backends/cpu/matmul/layer.h"

#include <algorithm>

#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/pointwise/quantized_pair.h"
#include "graph/constants.h"
#include "graph/features.h"
#include "ops/math/unary.h"
#include "ops/neural/convolution.h"

namespace twite::internal::cpu {
namespace {

Status accepts_byte_weights(const TensorDecl& weights) {
  const Quantization& quantization = weights.quantization;
  TWITE_REFUSE_UNLESS(!quantization.empty(), "its 8-bit weights have no scale");
  const int32_t zero_point = quantization.zero_point();
  const bool fits =
      weights.type == DataType::kInt8 ? zero_point == 0 : zero_point >= 0 && zero_point <= 255;
  TWITE_REFUSE_UNLESS(fits && quantization.zero_points.are_all(zero_point),
                      "weights need a zero point of 0 if int8, and a single one if uint8");
  return {};
}

// Whether a PAD adds channels at the end, and nothing else.
bool pads_only_channels(const Graph& graph, const Node& pad) {
  const TensorDecl& margins = graph.input_of(pad, 1);
  if (pad.code != OpCode::kPad || pad.has_input(2) || !margins.is_plain_constant()) return false;
  const Value sizes = make_value(margins);
  for (int64_t i = 0; i + 1 < sizes.count(); ++i) {
    if (sizes.integer_at(i) != 0) return false;
  }
  return true;
}

}  // namespace

Status accepts_weights(const Graph& graph, const Node& node, DataType weight_type,
                       DataType bias_type, int bias_input) {
  const TensorDecl& weights = graph.input_of(node, 1);
  // What would stop every row comes first, since the last row's reason is the one that is shown.
  TWITE_REFUSE_UNLESS(weights.constant, "its weights are not constant");
  TWITE_REFUSE_UNLESS(weights.shape.count() > 0 && weights.shape.count() < (1 << 30),
                      "its weights are empty, or past 2^30 elements");
  if (node.has_input(bias_input)) {
    const TensorDecl& bias = graph.input_of(node, bias_input);
    TWITE_REFUSE_UNLESS(bias.constant, "its bias is not constant");
    TWITE_REFUSE_UNLESS(bias.type == bias_type, "no kernel takes its bias of ", bias.type);
  }
  TWITE_REFUSE_UNLESS(weights.type == weight_type, "no kernel for ", graph.output_of(node).type,
                      " with ", weights.type, " weights");
  return weight_type == DataType::kFloat32 ? Status() : accepts_byte_weights(weights);
}

Status accepts_layer(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_same_type(graph, node));
  TWITE_REFUSE_UNLESS(graph.input_of(node, 1).quantization.block_size == 0,
                      "no kernel takes its blockwise weights");
  const DataType type = graph.input_of(node, 0).type;
  return accepts_weights(graph, node, type, type == DataType::kFloat32 ? type : DataType::kInt32);
}

template <class T>
Result<std::vector<T>> read_bias(const Graph& graph, const Node& node, int64_t channels,
                                 int input) {
  std::vector<T> bias(channels + kMostLanes);
  if (node.has_input(input)) {
    TWITE_ASSIGN(const Value value, decode_constant(graph.input_of(node, input)));
    std::copy_n(value.elements<T>().data(), std::min(value.count(), std::ssize(bias)), bias.data());
  }
  return bias;
}

template Result<std::vector<float>> read_bias(const Graph&, const Node&, int64_t, int);
template Result<std::vector<int32_t>> read_bias(const Graph&, const Node&, int64_t, int);

Axis make_axis(const WindowAxis& window, Padding padding, int64_t input, int64_t taps) {
  const WindowPlacement placement = place_window(window, padding, input, taps);
  return {input,         placement.output_size,           taps,
          window.stride, taps == 1 ? 1 : window.dilation, placement.padding};
}

bool has_column_input(const Graph& graph, const Node& node) {
  if (!kHasColumnImages) return false;
  const TensorDecl& input = graph.input_of(node, 0);
  const Shape& filter = graph.input_of(node, 1).shape;
  const auto& window = node.attributes_as<ConvAttributes>();
  const Axis across = make_axis(window.width, window.padding, 1, 1);
  return input.shape.rank() == 4 && input.shape[2] == 1 && filter[1] > 1 && filter[2] == 1 &&
         across.output == 1 && across.padding == 0 &&
         (input.shape_signature.rank() != 4 || input.shape_signature[2] == 1);
}

Status LayerStep::take_with_followers(Builder& builder, const Node& node, int64_t channels) {
  builder.take(*this, node);
  inputs = {node.inputs[0]};
  sums_ = node.outputs[0];
  epilogue_.channels = channels;
  element_bytes_ = bits_of(builder.graph.tensors[sums_].type) / 8;
  builder.layers.push_back(this);
  if (kHasFloats && builder.graph.tensors[sums_].type == DataType::kFloat32)
    return fuse_floats(builder);
  return fuse_bytes(builder, node);
}

// A dense layer's rows need not have a residual's leading axes of 1.
bool LayerStep::adds_one_to_one(const Shape& a, const Shape& b, const Shape& sum) const {
  return a == b ||
         (kHasFloats && is_dense_ && a.count() == sum.count() && b.count() == sum.count());
}

bool LayerStep::fuse_residual(Builder& builder) {
  const Node* add = builder.follower(outputs[0]);
  if (add == nullptr || add->code != OpCode::kAdd) return false;
  const TensorId other = other_input(*add, outputs[0]);
  const std::vector<TensorDecl>& tensors = builder.graph.tensors;
  if (!adds_one_to_one(tensors[other].shape, tensors[outputs[0]].shape,
                       tensors[add->outputs[0]].shape) ||
      tensors[other].type != tensors[sums_].type) {
    return false;
  }
  addend_ = residual_ = other;
  augend_ = outputs[0];
  if (kHasFloats && tensors[other].type == DataType::kFloat32 && augend_ == sums_)
    fuse_channel_padding(builder);
  inputs.push_back(residual_);
  builder.take(*this, *add);
  return true;
}

void LayerStep::fuse_channel_padding(Builder& builder) {
  const Node* pad = builder.only_feeder(addend_);
  if (pad == nullptr || pad->inputs.size() < 2 || !pads_only_channels(builder.graph, *pad)) return;
  builder.take_feeder(*this, *pad);
  residual_ = pad->inputs[0];
}

Status LayerStep::fuse_leak(Builder& builder, const Node& next) {
  if (next.code == OpCode::kLeakyRelu) {
    per_channel_.assign(epilogue_.channels, next.attributes_as<LeakyReluAttributes>().alpha);
  } else {
    const TensorDecl& slopes = builder.graph.input_of(next, 1);
    const int64_t count = slopes.shape.count();
    if (!slopes.constant || slopes.shape.last() != count ||
        (count != 1 && (count != epilogue_.channels || is_reshaped_))) {
      return {};
    }
    TWITE_ASSIGN(const Value value, decode_constant(slopes));
    for (int64_t i = 0; i < epilogue_.channels; ++i)
      per_channel_.push_back(value.elements<float>()[i % count]);
  }
  per_channel_.resize(epilogue_.channels + kMostLanes);
  epilogue_.slopes = per_channel_.data();
  epilogue_.curve = Curve::kLeak;
  builder.take(*this, next);
  return {};
}

// PyTorch reshapes a dense layer's result before it adds to it or activates it. Elements keep their
// places, so a reshape only renames the output.
void LayerStep::fuse_reshapes(Builder& builder) {
  for (const Node* next = builder.only_reader(outputs[0]);
       next != nullptr && next->code == OpCode::kReshape && next->inputs[0] == outputs[0];
       next = builder.only_reader(outputs[0])) {
    builder.take(*this, *next);
    is_reshaped_ = true;
  }
}

void LayerStep::fuse_function(StripCall call) {
  epilogue_.function = call.function;
  epilogue_.lowest = call.parameters.first;
}

Status LayerStep::fuse_floats(Builder& builder) {
  is_dense_ = builder.graph.nodes[nodes[0]].code == OpCode::kFullyConnected;
  if (is_dense_) fuse_reshapes(builder);
  fuse_residual(builder);
  if (const Composite* activation = builder.activation_of(outputs[0])) {
    if (const StripCall call = strip_call_for(builder.isa, builder.graph, *activation);
        call.function != nullptr) {
      fuse_function(call);
      builder.take_body(*this, *activation);
    }
    return {};
  }
  const Node* next = builder.follower(outputs[0]);
  if (next == nullptr) return {};
  if (const std::optional<Range> range = clamp_of(next->code)) {
    epilogue_.curve = Curve::kClamp;
    epilogue_.lowest = range->lowest;
    epilogue_.highest = range->highest;
    builder.take(*this, *next);
  } else if (next->code == OpCode::kHardSwish) {
    epilogue_.curve = Curve::kHardSwish;
    builder.take(*this, *next);
  } else if (next->code == OpCode::kPrelu || next->code == OpCode::kLeakyRelu) {
    return fuse_leak(builder, *next);
  } else if (next->code == OpCode::kGelu || next->code == OpCode::kElu ||
             next->code == OpCode::kLogistic || next->code == OpCode::kTanh) {
    fuse_function(strip_call_for(builder.isa, builder.graph, *next));
    builder.take(*this, *next);
  }
  return {};
}

Status LayerStep::fuse_bytes(Builder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const TensorDecl& sums = graph.tensors[sums_];
  TWITE_ASSIGN(ByteSums terms, read_byte_sums(graph, node));
  per_channel_ = std::move(terms.scales);
  epilogue_.scales = per_channel_.data();
  epilogue_.narrowing = narrowing_of(sums, fuse_clamp(builder, *this));
  const TensorId own = outputs[0];
  const Node* add = builder.follower(own);
  if (add == nullptr || add->code != OpCode::kAdd || !byte_sum_of(graph, *add, own, {})) return {};
  if (fuse_residual(builder))
    epilogue_.sum = *byte_sum_of(graph, *add, own, fuse_clamp(builder, *this));
  return {};
}

void LayerStep::flip_output(uint8_t flip) {
  (residual_ == kNoTensor ? epilogue_.narrowing : epilogue_.sum.narrowing).flips ^=
      flip * 0x01010101U;
}

void LayerStep::repeat_channels(int64_t times) {
  if (per_channel_.empty()) return;
  per_channel_.resize(epilogue_.channels * times + kMostLanes);
  for (int64_t i = epilogue_.channels; i < epilogue_.channels * times; ++i) {
    per_channel_[i] = per_channel_[i - epilogue_.channels];
  }
  epilogue_.scales = epilogue_.slopes = per_channel_.data();
}

Result<Epilogue> LayerStep::plan_epilogue(std::span<const Value> values) const {
  Epilogue epilogue = epilogue_;
  if (residual_ != kNoTensor) {
    TWITE_REFUSE_UNLESS(
        adds_one_to_one(values[addend_].shape, values[augend_].shape, values[outputs[0]].shape),
        "the ADD after it broadcasts");
    epilogue.residual_channels =
        residual_ == addend_ ? epilogue.channels : values[residual_].shape.last();
  }
  return epilogue;
}

void LayerStep::bind(Epilogue& epilogue, std::span<const Value> values, int64_t first_pixel,
                     std::byte* elsewhere) const {
  const int64_t skipped = first_pixel * element_bytes_;
  epilogue.output =
      elsewhere != nullptr ? elsewhere : values[outputs[0]].data + skipped * epilogue.channels;
  if (residual_ != kNoTensor)
    epilogue.residual = values[residual_].data + skipped * epilogue.residual_channels;
}

}  // namespace twite::internal::cpu
