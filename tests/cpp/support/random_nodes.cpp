#include "support/random_nodes.h"

#include <algorithm>
#include <cmath>

#include "ops/layout/concatenation.h"
#include "ops/layout/padding.h"
#include "ops/math/unary.h"
#include "ops/neural/batch_matmul.h"
#include "ops/neural/convolution.h"
#include "ops/neural/fully_connected.h"
#include "ops/neural/pooling.h"
#include "ops/neural/resize.h"
#include "ops/neural/softmax.h"

namespace twite::testing {
namespace {

// Below one vector, around a few, and enough for several panels.
int random_channels(Random& random) {
  return random.between(1, random.pick({4, 20, 20, 40, 72, 140}));
}

WindowAxis random_axis(Random& random) {
  return {.stride = random.pick({1, 1, 1, 2, 2, 3, 5}),
          .dilation = random.pick({1, 1, 1, 1, 2, 3})};
}

// Appends weights and perhaps a bias for `depth` products in each sum. Sums come out near 1.
void add_weights(GraphBuilder& builder, std::vector<TensorId>& inputs, const Shape& shape,
                 int channel_axis, int64_t depth, bool is_hybrid = false) {
  Random& random = builder.random;
  const bool is_float = builder.kind(inputs[0]).type == DataType::kFloat32;
  const bool is_wide = builder.kind(inputs[0]).type == DataType::kInt16;
  const DataType type = is_hybrid || is_wide ? DataType::kInt8 : builder.kind(inputs[0]).type;
  const int channels = shape[channel_axis];
  const float size = 1 / std::sqrt(static_cast<float>(depth));
  Kind weights = kind_spanning(type, -size * random.real(0.5F, 1.5F), size);
  if (type == DataType::kInt8) {
    weights.quantization = {.axis = channel_axis};
    int64_t count = random.one_in(4) ? 1 : channels;
    if (const int block = random.between(1, 8);
        is_hybrid && shape.rank() == 2 && channels >= 16 && depth % block == 0) {
      weights.quantization.block_size = static_cast<int>(depth / block);
      count = channels * block;
    }
    for (int i = 0; i < count; ++i) {
      add_scale(weights.quantization, size * random.real(0.5F, 1.5F) / 128, 0);
    }
  }
  if (type == DataType::kFloat32 && random.one_in(3)) {
    weights.type = DataType::kFloat16;
    inputs.push_back(builder.node(OpCode::kDequantize, {builder.constant(weights, shape)}));
  } else {
    inputs.push_back(builder.constant(weights, shape));
  }
  if (random.one_in(5)) return;
  if (is_wide && random.one_in(2)) {
    std::vector<int64_t> bias(channels);
    for (int64_t& value : bias) value = random.between(-1'000'000, 1'000'000);
    inputs.push_back(builder.constant({DataType::kInt64}, {channels}, bytes_of(bias)));
    return;
  }
  inputs.push_back(
      builder.constant(is_float ? Kind{} : Kind{DataType::kInt32, {}, -5000, 5000}, {channels}));
}

TensorId add_fully_connected(GraphBuilder& builder, DataType type) {
  Random& random = builder.random;
  const int depth = random.one_in(8) ? random.between(500, 1100) : random_channels(random);
  const int outputs = random.one_in(8) ? random.between(140, 300) : random_channels(random);
  std::vector<TensorId> inputs = {
      builder.input(random_kind(random, type),
                    {random.between(1, 2), random.between(1, depth > 140 ? 9 : 120), depth})};
  add_weights(builder, inputs, {outputs, depth}, 0, depth,
              type == DataType::kFloat32 && random.one_in(2));
  return builder.node_with(OpCode::kFullyConnected, inputs, random_kind(random, type),
                           FullyConnectedAttributes{.keep_num_dims = random.one_in(2)});
}

TensorId add_batch_matmul(GraphBuilder& builder, DataType type) {
  Random& random = builder.random;
  const BatchMatMulAttributes attributes = {random.one_in(2), random.one_in(2)};
  const Shape batches = {random.between(1, 3), random.between(1, 3)};
  const int depth = random_channels(random);
  const auto matrices = [&](int rows, int columns, bool is_transposed) {
    Shape shape = random_broadcast(random, batches);
    shape.append(is_transposed ? columns : rows);
    shape.append(is_transposed ? rows : columns);
    const bool is_float = type == DataType::kFloat32;
    return builder.input(is_float ? Kind{type, {}, -0.5F, 0.5F} : random_kind(random, type, 0.5F),
                         shape);
  };
  const TensorId left = matrices(random_channels(random), depth, attributes.transpose_left);
  TensorId right = matrices(depth, random_channels(random), attributes.transpose_right);
  if (type == DataType::kFloat32 && random.one_in(3)) {
    const int columns = random_channels(random);
    std::vector<TensorId> inputs = {left};
    add_weights(builder, inputs,
                attributes.transpose_right ? Shape{1, columns, depth} : Shape{1, depth, columns},
                attributes.transpose_right ? 1 : 2, depth,
                !attributes.transpose_left && random.one_in(2));
    right = inputs[1];
  }
  return builder.node_with(OpCode::kBatchMatmul, {left, right}, random_kind(random, type),
                           attributes);
}

TensorId add_transposed_convolution(GraphBuilder& builder, OpCode code, DataType type) {
  Random& random = builder.random;
  const ConvAttributes window = {random.pick({Padding::kSame, Padding::kValid}),
                                 {random.between(1, 3)},
                                 {random.between(1, 3)}};
  const Shape filter = {random_channels(random) / 2 + 1, random.between(1, 4), random.between(1, 4),
                        random_channels(random)};
  const Shape output = {random.between(1, 2), random.between(4, 12), random.between(4, 20),
                        filter[0]};
  const Shape input = {
      output[0], place_window(window.height, window.padding, output[1], filter[1]).output_size,
      place_window(window.width, window.padding, output[2], filter[2]).output_size, filter[3]};
  std::vector<TensorId> inputs = {builder.input(random_kind(random, type), input)};
  add_weights(builder, inputs, filter, 0, filter.count(1, 4),
              code == OpCode::kTransposeConv && type == DataType::kFloat32 && random.one_in(3));
  if (inputs.size() == 2) {
    inputs.push_back(code == OpCode::kTransposeConv ? kNoTensor
                                                    : builder.constant({}, {filter[0]}));
  }
  if (code == OpCode::kTransposeConv) {
    inputs = {builder.integers({output.begin(), output.end()}), inputs[1], inputs[0], inputs[2]};
  }
  return builder.node_with(code, inputs, random_kind(random, type), window);
}

TensorId add_volume_convolution(GraphBuilder& builder) {
  Random& random = builder.random;
  const Shape image = random_image(random);
  const Shape filter = {random.between(1, 3), random.between(1, 3), random.between(1, 3), image[3],
                        random_channels(random) / 2 + 1};
  std::vector<TensorId> inputs = {
      builder.input({}, {image[0], random.between(1, 6), image[1], image[2], image[3]})};
  add_weights(builder, inputs, filter, 4, filter.count(0, 4));
  const ConvAttributes window = {random.pick({Padding::kSame, Padding::kSame, Padding::kValid}),
                                 random_axis(random), random_axis(random), random_axis(random)};
  return builder.node_with(OpCode::kConv3D, inputs, {}, window);
}

TensorId add_transposed_volume(GraphBuilder& builder) {
  Random& random = builder.random;
  const ConvAttributes window = {random.pick({Padding::kSame, Padding::kValid}),
                                 {random.between(1, 3)},
                                 {random.between(1, 3)},
                                 {random.between(1, 3)}};
  const Shape filter = {random.between(1, 3), random.between(1, 3), random.between(1, 3),
                        random.between(1, 20), random.between(1, 20)};
  const Shape output = {random.between(1, 2), random.between(3, 6), random.between(3, 6),
                        random.between(3, 12), filter[3]};
  Shape input = {output[0]};
  for (const WindowAxis& axis : {window.depth, window.height, window.width}) {
    const int at = input.rank();
    input.append(place_window(axis, window.padding, output[at], filter[at - 1]).output_size);
  }
  input.append(filter[4]);
  std::vector<TensorId> inputs = {builder.input({}, input)};
  add_weights(builder, inputs, filter, 3, filter.count() / filter[3]);
  std::swap(inputs[0], inputs[1]);
  inputs.insert(inputs.begin(), builder.integers({output.begin(), output.end()}));
  return builder.node_with(kConv3DTranspose, inputs, {}, window);
}

TensorId add_transpose(GraphBuilder& builder, const Kind& kind) {
  const Shape shape = random_shape(builder.random, 1);
  std::vector<int32_t> order;
  for (int axis = 0; axis < shape.rank(); ++axis)
    order.insert(order.begin() + builder.random.between(0, axis), axis);
  return builder.node(OpCode::kTranspose, {builder.input(kind, shape), builder.integers(order)},
                      kind);
}

TensorId add_spectrum(GraphBuilder& builder) {
  Random& random = builder.random;
  const int length = 1 << random.between(1, 9);
  const Shape rows = {random.between(1, 40), 1,
                      random.one_in(2) ? length : random.between(1, 2 * length)};
  return builder.node(
      OpCode::kRfft2D,
      {builder.input({DataType::kFloat32, {}, -0.5F, 0.5F}, rows), builder.integers({1, length})},
      {DataType::kComplex64});
}

TensorId add_pool(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  const Shape image = random_image(random);
  const bool is_global = random.one_in(4);
  const PoolAttributes window = {
      .padding = random.pick({Padding::kSame, Padding::kValid}),
      .height = {random.between(1, 3)},
      .width = {random.between(1, 3)},
      .filter_height = is_global ? image[1] : random.between(1, std::min(image[1], 4)),
      .filter_width = is_global ? image[2] : random.between(1, std::min(image[2], 4))};
  return builder.node_with(code, {builder.input(kind, image)}, kind, window);
}

TensorId add_join(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  Shape shape = random_shape(random, 1);
  const int axis = random.between(0, shape.rank() - (code == OpCode::kPack ? 0 : 1));
  const bool rescales =
      code == OpCode::kConcatenation && kind.type == DataType::kUint8 && random.one_in(2);
  std::vector<TensorId> inputs;
  for (int count = random.between(1, 4); count > 0; --count) {
    if (code == OpCode::kConcatenation) shape.set(axis, random.between(0, 5));
    inputs.push_back(builder.input(rescales ? random_kind(random, kind.type) : kind, shape));
  }
  return builder.node_with(code, inputs, kind, ConcatenationAttributes{axis});
}

TensorId add_pad(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  const Shape shape = random_shape(random, 1);
  const MirrorPadAttributes mirror = {static_cast<MirrorPadAttributes::Mode>(random.between(0, 1))};
  std::vector<int32_t> margins;
  margins.reserve(2 * shape.sizes().size());
  for (int i = 0; i < 2 * shape.rank(); ++i) {
    margins.push_back(random.one_in(2)
                          ? 0
                          : random.between(0, std::min(shape[i / 2] - mirror.skipped_edge(), 3)));
  }
  // A wide margin is filled in another way.
  if (code != OpCode::kMirrorPad && random.one_in(4)) margins.back() = random.between(30, 140);
  std::vector<TensorId> inputs = {builder.input(kind, shape),
                                  builder.integers(margins, {shape.rank(), 2})};
  if (code == OpCode::kPadV2)
    inputs.push_back(random.one_in(2) ? builder.input(kind, {}) : builder.constant(kind, {}));
  return builder.node_with(code, inputs, kind, mirror);
}

TensorId add_resize(GraphBuilder& builder, OpCode code, const Kind& kind) {
  Random& random = builder.random;
  const int mode = random.between(0, 2);
  return builder.node_with(
      code,
      {builder.input(kind, random_image(random)),
       builder.integers({random.between(1, 30), random.between(1, 30)})},
      kind, ResizeAttributes{.align_corners = mode == 1, .half_pixel_centers = mode == 2});
}

// The scale that TFLite fixes for an output from 0 to 1, or from -1 to 1.
Kind unit_kind(DataType type, bool has_negatives) {
  if (type == DataType::kInt16) return {type, {{0x1p-15F}, {0}}};
  if (!kByteTypes.contains(type)) return {type};
  const int32_t lowest = type == DataType::kInt8 ? -128 : 0;
  return {type,
          {{has_negatives ? 1.0F / 128 : 1.0F / 256}, {has_negatives ? lowest + 128 : lowest}}};
}

TensorId add_binary(GraphBuilder& builder, OpCode code, DataType type) {
  Random& random = builder.random;
  const Shape shape = random_shape(random);
  const auto operand = [&](bool may_be_constant) {
    const Shape part = random.one_in(2) ? shape : random_broadcast(random, shape);
    const Kind kind = random_kind(random, type);
    return may_be_constant && random.one_in(2) ? builder.constant(kind, part)
                                               : builder.input(kind, part);
  };
  if (code == OpCode::kPrelu) {
    const TensorId input = builder.input(random_kind(random, type), shape);
    return add_random_binary(builder, code, input, operand(true));
  }
  const TensorId a = operand(false);
  // A zero in a quantized divisor fails the run.
  if (code == OpCode::kDiv && type != DataType::kFloat32) {
    const Kind kind = random_kind(random, type);
    const Shape part = random_broadcast(random, shape);
    Bytes levels = builder.random_bytes(kind, part);
    const auto zero = static_cast<std::byte>(kind.quantization.zero_point());
    std::replace(levels.begin(), levels.end(), zero, zero ^ std::byte{1});
    return add_random_binary(builder, code, a, builder.input(kind, part, std::move(levels)));
  }
  const TensorId b = random.one_in(10) ? a : operand(true);
  return random.one_in(2) ? add_random_binary(builder, code, a, b)
                          : add_random_binary(builder, code, b, a);
}

}  // namespace

Kind random_kind(Random& random, DataType type, float size) {
  const float least = random.one_in(4) ? 0 : -size * random.real(0.3F, 1.5F);
  return kind_spanning(type, least, size * random.real(0.3F, 1.5F));
}

Shape random_shape(Random& random, int least_rank) {
  Shape shape;
  const int rank = random.between(least_rank, 5);
  for (int axis = 1; axis < rank; ++axis) shape.append(random.between(1, rank <= 3 ? 24 : 6));
  if (rank > 0) shape.append(random_channels(random));
  if (rank > 0 && random.one_in(16)) shape = {random.between(1, 3), random.between(1000, 5000)};
  return shape;
}

Shape random_image(Random& random) {
  const int channels = random_channels(random);
  const int widest = channels > 40 ? 10 : channels > 8 ? 20 : 60;
  return {random.pick({1, 1, 2, 3}), random.between(1, widest * 2 / 3), random.between(1, widest),
          channels};
}

Shape random_broadcast(Random& random, const Shape& shape) {
  Shape part;
  for (int axis = random.between(0, shape.rank()); axis < shape.rank(); ++axis) {
    part.append(random.one_in(2) ? 1 : shape[axis]);
  }
  return part;
}

TensorId add_random_convolution(GraphBuilder& builder, OpCode code, TensorId image,
                                bool keeps_shape, bool may_be_hybrid) {
  Random& random = builder.random;
  const Shape shape = builder.shape(image);
  const int channels = shape[3];
  const int height = random.pick({1, 1, 2, 3, 3, 3, 5});
  const int width = random.one_in(4) ? random.between(1, 7) : height;
  ConvAttributes window = {Padding::kSame, random_axis(random), random_axis(random)};
  if (random.one_in(2)) window.width = window.height;
  if (keeps_shape) {
    window.height.stride = window.width.stride = 1;
  } else if (random.one_in(2)) {
    window.padding = Padding::kValid;
    if (random.one_in(2)) {
      const auto margin = [&] { return random.between(0, 3); };
      const TensorId margins =
          builder.integers({0, 0, margin(), margin(), margin(), margin(), 0, 0}, {4, 2});
      image = builder.node(OpCode::kPad, {image, margins}, builder.kind(image));
    }
  }

  // In mid-network, a last bit of its input could move a hybrid layer by a whole step.
  const bool is_hybrid =
      may_be_hybrid && builder.kind(image).type == DataType::kFloat32 && random.one_in(3);
  if (code == OpCode::kConv2D) {
    const int parts = random.pick({1, 1, 1, 2, 3, 4});
    const int groups = channels % parts == 0 ? parts : 1;
    const int outputs =
        keeps_shape ? channels : (random_channels(random) + groups - 1) / groups * groups;
    return add_convolution(builder, image, {outputs, height, width, channels / groups}, window,
                           is_hybrid);
  }
  std::vector<TensorId> inputs = {image};
  const int multiplier = keeps_shape ? 1 : random.pick({1, 1, 1, 1, 1, 2, channels < 4 ? 19 : 3});
  add_weights(builder, inputs, {1, height, width, channels * multiplier}, 3, height * width,
              is_hybrid);
  return builder.node_with(code, inputs, random_kind(random, builder.kind(image).type), window);
}

TensorId add_convolution(GraphBuilder& builder, TensorId image, const Shape& filter,
                         const ConvAttributes& window, bool is_hybrid) {
  std::vector<TensorId> inputs = {image};
  add_weights(builder, inputs, filter, 0, filter.count(1, 4), is_hybrid);
  return builder.node_with(OpCode::kConv2D, inputs,
                           random_kind(builder.random, builder.kind(image).type), window);
}

TensorId add_random_unary(GraphBuilder& builder, OpCode code, TensorId input) {
  Random& random = builder.random;
  Kind kind = builder.kind(input);
  if (code == OpCode::kLogistic || code == OpCode::kTanh) {
    kind = unit_kind(kind.type, code == OpCode::kTanh);
  } else if (code == OpCode::kQuantize) {
    kind = random_kind(random, random.pick({DataType::kInt8, DataType::kUint8}));
  } else if (code == OpCode::kDequantize) {
    kind = {};
  } else if (random.one_in(3)) {
    kind = random_kind(random, kind.type);
  }
  if (code == OpCode::kGelu)
    return builder.node_with(code, {input}, kind, GeluAttributes{random.one_in(2)});
  return builder.node_with(code, {input}, kind, LeakyReluAttributes{random.real(-0.5F, 1.5F)});
}

TensorId add_random_binary(GraphBuilder& builder, OpCode code, TensorId a, TensorId b) {
  return builder.node(code, {a, b}, random_kind(builder.random, builder.kind(a).type, 3));
}

TensorId add_random_node(GraphBuilder& builder, OpCode code, DataType type) {
  Random& random = builder.random;
  if (const TensorId id = add_random_math_node(builder, code, type); id != kNoTensor) return id;
  const Kind kind = random_kind(random, type);
  switch (code) {
    case kConv2D:
    case kDepthwiseConv2D:
      return add_random_convolution(builder, code, builder.input(kind, random_image(random)), false,
                                    true);
    case kFullyConnected:
      return add_fully_connected(builder, type);
    case kAveragePool2D:
    case kMaxPool2D:
    case kL2Pool2D:
      return add_pool(builder, code, kind);
    case kSoftmax:
      return builder.node_with(
          code, {builder.input(random_kind(random, type, 10), random_shape(random, 1))},
          unit_kind(type, false), SoftmaxAttributes{random.real(0.5F, 2)});
    case kBatchMatmul:
      return add_batch_matmul(builder, type);
    case kTransposeConv:
    case kConvolution2DTransposeBias:
      return add_transposed_convolution(builder, code, type);
    case kConv3D:
      return add_volume_convolution(builder);
    case kConv3DTranspose:
      return add_transposed_volume(builder);
    case kRfft2D:
      return add_spectrum(builder);
    case kComplexAbs:
      return builder.node(code, {add_spectrum(builder)});
    case kTranspose:
      return add_transpose(builder, kind);
    case kResizeNearestNeighbor:
    case kResizeBilinear:
      return add_resize(builder, code, kind);
    case kConcatenation:
    case kPack:
      return add_join(builder, code, kind);
    case kPad:
    case kPadV2:
    case kMirrorPad:
      return add_pad(builder, code, kind);
    case kReshape:
      return builder.node(
          code, {builder.input(kind, random_shape(random)), builder.integers({1, -1})}, kind);
    case kSqueeze:
      return builder.node(code, {builder.input(kind, random_shape(random))}, kind);
    case kExpandDims:
      return builder.node(code, {builder.input(kind, random_shape(random)), builder.integers({0})},
                          kind);
    case kAdd:
    case kSub:
    case kMul:
    case kDiv:
    case kPrelu:
    case kMaximum:
    case kMinimum:
    case kSquaredDifference:
      return add_binary(builder, code, type);
    case kSqrt:
    case kRsqrt:
    case kSin:
    case kCos:
    case kQuantize:
    case kDequantize:
    case kRelu:
    case kRelu6:
    case kReluN1To1:
    case kRelu0To1:
    case kLeakyRelu:
    case kHardSwish:
    case kLogistic:
    case kTanh:
    case kElu:
    case kGelu:
    case kExp:
    case kLog:
    case kSquare:
    case kAbs:
    case kNeg:
      return add_random_unary(
          builder, code,
          builder.input(random_kind(random, type, random.pick({1.0F, 8.0F, 100.0F})),
                        random_shape(random)));
    default:
      return add_random_layout_node(builder, code, type);
  }
}

}  // namespace twite::testing
