#include "cases.h"

#include <cmath>

#include "ops/custom/detection.h"
#include "ops/layout/concatenation.h"
#include "ops/neural/convolution.h"
#include "ops/neural/pooling.h"
#include "ops/neural/softmax.h"
#include "ops/recurrent/lstm.h"
#include "ops/recurrent/svdf.h"

namespace twite::testing {
namespace {

using enum OpCode;
using enum DataType;

constexpr Types kFloat = {"float32", kFloat32, kFloat32};
constexpr Types kHybrid = {"hybrid", kFloat32, kInt8};
constexpr Types kSigned = {"int8", kInt8, kInt8};
constexpr Types kUnsigned = {"uint8", kUint8, kUint8};
constexpr Types kWide = {"int16", kInt16, kInt8};

Kind kind_of(Types types) { return kind_spanning(types.activations, -2, 2); }

// Sums of `depth` products come out near 1.
TensorId add_weights(GraphBuilder& builder, DataType type, const Shape& shape, int64_t depth) {
  const float size = 1 / std::sqrt(static_cast<float>(depth));
  Kind kind = kind_spanning(type, -size, 1.25F * size);
  if (type == kInt8) kind.quantization.zero_points = {0};
  return builder.constant(kind, shape);
}

TensorId add_bias(GraphBuilder& builder, Types types, int32_t channels) {
  return builder.constant({types.activations == kFloat32 ? kFloat32 : kInt32}, {channels});
}

auto convolution(OpCode code, const Shape& image, const Shape& filter, int32_t stride = 1) {
  return [=](GraphBuilder& builder, Types types) {
    const int32_t channels = code == kConv2D ? filter[0] : filter.last();
    return builder.node_with(
        code,
        {builder.input(kind_of(types), image),
         add_weights(builder, types.weights, filter, filter.count() / channels),
         add_bias(builder, types, channels)},
        kind_of(types), ConvAttributes{Padding::kSame, {stride}, {stride}});
  };
}

auto fully_connected(int32_t rows, int32_t depth, int32_t channels) {
  return [=](GraphBuilder& builder, Types types) {
    return builder.node(kFullyConnected,
                        {builder.input(kind_of(types), {rows, depth}),
                         add_weights(builder, types.weights, {channels, depth}, depth),
                         add_bias(builder, types, channels)},
                        kind_of(types));
  };
}

TensorId add_transposed_convolution(GraphBuilder& builder, Types types) {
  return builder.node_with(
      kTransposeConv,
      {builder.integers({1, 64, 64, 32}), add_weights(builder, types.weights, {32, 4, 4, 64}, 256),
       builder.input(kind_of(types), {1, 32, 32, 64})},
      kind_of(types), ConvAttributes{Padding::kSame, {2}, {2}});
}

// An operator on inputs of these shapes, then perhaps a constant list, with default attributes.
auto plain(OpCode code, const std::vector<Shape>& shapes, const std::vector<int32_t>& list = {},
           std::optional<DataType> output = {}) {
  return [=](GraphBuilder& builder, Types types) {
    std::vector<TensorId> inputs;
    inputs.reserve(shapes.size() + 1);
    for (const Shape& shape : shapes) inputs.push_back(builder.input(kind_of(types), shape));
    if (!list.empty()) inputs.push_back(builder.integers(list));
    return builder.node(code, inputs, output ? Kind{*output} : kind_of(types));
  };
}

TensorId add_pool(GraphBuilder& builder, Types types) {
  return builder.node_with(kMaxPool2D, {builder.input(kind_of(types), {1, 56, 56, 64})},
                           kind_of(types), PoolAttributes{Padding::kSame, {2}, {2}, 3, 3});
}

TensorId add_softmax(GraphBuilder& builder, Types types) {
  Kind shares = {types.activations};
  if (shares.type == kInt8) shares.quantization = {{0x1p-8F}, {-128}};
  if (shares.type == kInt16) shares.quantization = {{0x1p-15F}, {0}};
  return builder.node_with(kSoftmax, {builder.input(kind_of(types), {768, 128})}, shares,
                           SoftmaxAttributes{1});
}

TensorId add_join(GraphBuilder& builder, Types types) {
  const auto part = [&] { return builder.input(kind_of(types), {1, 56, 56, 24}); };
  return builder.node_with(kConcatenation, {part(), part()}, kind_of(types),
                           ConcatenationAttributes{3});
}

TensorId add_gather(GraphBuilder& builder, Types /*types*/) {
  return builder.node(kGather,
                      {builder.input({}, {1000, 64}), builder.input({kInt32, {}, 0, 999}, {1000})});
}

// 32 steps of 128 cells.
TensorId add_lstm(GraphBuilder& builder, Types types) {
  constexpr int32_t kCells = 128;
  const bool is_integer = types.activations == kInt8;
  std::vector<TensorId> inputs(24, kNoTensor);
  inputs[0] = builder.input(kind_of(types), {1, 32, kCells});
  for (int gate = 0; gate < kLstmGateCount; ++gate) {
    inputs[1 + gate] = add_weights(builder, types.weights, {kCells, kCells}, kCells);
    inputs[5 + gate] = add_weights(builder, types.weights, {kCells, kCells}, kCells);
    inputs[12 + gate] = add_bias(builder, types, kCells);
  }
  inputs[kLstmStates] = builder.variable(kind_of(types), {1, kCells});
  inputs[kLstmStates + 1] =
      builder.variable(is_integer ? Kind{kInt16, {{0x1p-11F}, {0}}} : Kind{}, {1, kCells});
  return builder.node_with_outputs(
      kUnidirectionalSequenceLstm, inputs, {kind_of(types)},
      std::make_shared<SequenceAttributes>(SequenceAttributes{.activation = Activation::kTanh}),
      std::vector(is_integer ? kWideIntermediates : 0, kind_of(types)));
}

TensorId add_svdf(GraphBuilder& builder, Types types) {
  constexpr int32_t kFilters = 256;
  constexpr int32_t kMemory = 8;
  const DataType state = types.activations == kInt8 ? kInt16 : kFloat32;
  return builder.node_with(kSvdf,
                           {builder.input(kind_of(types), {1, 96}),
                            add_weights(builder, types.weights, {kFilters, 96}, 96),
                            add_weights(builder, state, {kFilters, kMemory}, kMemory),
                            add_bias(builder, types, kFilters),
                            builder.variable(kind_spanning(state, -8, 8), {1, kFilters * kMemory})},
                           kind_of(types), svdf::Attributes{1});
}

TensorId add_detection(GraphBuilder& builder, Types types) {
  constexpr int32_t kAnchors = 2000;
  const DetectionAttributes attributes = {.classes = 90,
                                          .max_detections = 10,
                                          .overlap_threshold = 0.6F,
                                          .offset_scales = {10, 10, 5, 5},
                                          .classes_per_detection = 1};
  return builder.node_with_outputs(
      kDetectionPostProcess,
      {builder.input(kind_of(types), {1, kAnchors, 4}),
       builder.input(kind_spanning(types.activations, 0, 1), {1, kAnchors, 91}),
       builder.constant({.least = 0.1F, .most = 0.9F}, {kAnchors, 4})},
      std::vector<Kind>(4), std::make_shared<DetectionAttributes>(attributes));
}

}  // namespace

std::vector<KernelCase> kernel_cases() {
  const Shape image = {1, 28, 28, 96};
  const std::vector<Types> usual = {kFloat, kSigned};
  const std::vector<Types> every = {kFloat, kHybrid, kSigned, kUnsigned, kWide};
  return {
      {"conv_1x1", every, convolution(kConv2D, image, {192, 1, 1, 96})},
      {"conv_3x3", usual, convolution(kConv2D, image, {96, 3, 3, 96})},
      {"conv_first", usual, convolution(kConv2D, {1, 224, 224, 3}, {32, 3, 3, 3}, 2)},
      {"conv_transposed", {kFloat, kHybrid, kSigned}, add_transposed_convolution},
      {"conv_3d", {kFloat}, convolution(kConv3D, {1, 8, 16, 16, 32}, {3, 3, 3, 32, 32})},
      {"depthwise_3x3",
       {kFloat, kHybrid, kSigned, kUnsigned, kWide},
       convolution(kDepthwiseConv2D, image, {1, 3, 3, 96})},
      {"depthwise_5x5", usual, convolution(kDepthwiseConv2D, image, {1, 5, 5, 96})},
      {"fully_connected", every, fully_connected(128, 384, 384)},
      {"fully_connected_one_row", usual, fully_connected(1, 1280, 1000)},
      {"batch_matmul", usual, plain(kBatchMatmul, {{6, 128, 64}, {6, 64, 128}})},
      {"lstm", {kFloat, kHybrid, kSigned}, add_lstm},
      {"svdf", usual, add_svdf},
      {"add", {kFloat, kSigned, kWide}, plain(kAdd, {image, image})},
      {"gelu", usual, plain(kGelu, {image})},
      {"compare", {kFloat}, plain(kLess, {image, image}, {}, kBool)},
      {"max_pool", {kFloat, kSigned, kWide}, add_pool},
      {"mean", usual, plain(kMean, {image}, {1, 2})},
      {"softmax", {kFloat, kSigned, kWide}, add_softmax},
      {"resize_bilinear", usual, plain(kResizeBilinear, {{1, 28, 28, 32}}, {56, 56})},
      {"fourier", {kFloat}, plain(kRfft2D, {{96, 1, 512}}, {1, 512}, kComplex64)},
      {"concatenation", usual, add_join},
      {"transpose", usual, plain(kTranspose, {image}, {0, 3, 1, 2})},
      {"reverse", usual, plain(kReverseV2, {image}, {2})},
      {"gather", {kFloat}, add_gather},
      {"arg_max", usual, plain(kArgMax, {{1, 64, 64, 21}}, {3}, kInt32)},
      {"detections", {kFloat, kUnsigned}, add_detection},
  };
}

}  // namespace twite::testing
