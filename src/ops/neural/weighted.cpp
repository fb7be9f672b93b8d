#include "ops/neural/weighted.h"

#include <cmath>

#include "base/half.h"
#include "graph/features.h"
#include "ops/checks.h"

namespace twite::internal {
namespace {

constexpr TypeSet kHalfTypes = {DataType::kFloat16, DataType::kBfloat16};

TypeSet weight_types(DataType input, WeightedExtras extras) {
  if (input == DataType::kFloat32) return {DataType::kFloat32, kHalfTypes, kByteTypes};
  if (input != DataType::kInt16) return input;
  return {DataType::kInt8, extras.int16_weights ? DataType::kInt16 : DataType::kInt8};
}

TypeSet bias_types(DataType input, DataType weights) {
  if (kHalfTypes.contains(weights)) return {DataType::kFloat32, weights};
  if (input == DataType::kFloat32) return input;
  return input == DataType::kInt16 ? kIndexTypes : DataType::kInt32;
}

Status check_finite_scales(const Value& value, const char* role) {
  const std::span<const float> scales = value.quantization().scales;
  // Blocks have millions.
  if (kHasBlockwiseScales && are_finite(std::as_bytes(scales), sizeof(float))) return {};
  for (const float scale : scales) {
    TWITE_REQUIRE(std::isfinite(scale), "the ", role, " has a scale of ", scale);
  }
  return {};
}

// An output's weights have no one scale, so an integer bias cannot be in steps of it.
Status check_blocks(const WeightedOperands& operands, const Value& output, WeightedExtras extras) {
  const auto& [input, weights, bias, channel_axis] = operands;
  TWITE_TRY(expect_type(weights, kQuantizedTypes, "filter"));
  TWITE_TRY(check_finite_scales(weights, "filter"));
  if (input.type() == DataType::kFloat32) {
    return bias == nullptr ? Status() : expect_type(*bias, DataType::kFloat32, "bias");
  }
  TWITE_REFUSE_UNLESS(extras.integer_blocks && input.type() == DataType::kInt8,
                      "it cannot apply blockwise or multi-axis weights to an input of ",
                      input.type());
  TWITE_TRY(expect_per_tensor(input, "input"));
  TWITE_TRY(expect_per_tensor(output, "output"));
  if (bias == nullptr) return {};
  TWITE_TRY(expect_type(*bias, DataType::kInt32, "bias"));
  const auto scales = std::ssize(bias->quantization().scales);
  TWITE_REQUIRE(scales == 1 || (weights.is_constant() && weights.rank() > channel_axis &&
                                scales > 0 && scales == weights.shape[channel_axis]),
                "the bias of blockwise weights must have one scale, or one for each output");
  return check_finite_scales(*bias, "bias");
}

Status check_weight_quantization(const Value& weights, bool is_hybrid) {
  const Quantization& quantization = weights.quantization();
  TWITE_REQUIRE(!quantization.empty(), "the filter is ", weights.type(), ", and has no scale");
  TWITE_TRY(check_finite_scales(weights, "filter"));
  const bool is_symmetric =
      weights.type() == DataType::kInt16 || !(is_hybrid || quantization.is_per_tensor());
  const int lowest = weights.type() == DataType::kUint8 ? 0 : -128;
  for (const int32_t zero_point : quantization.zero_points) {
    TWITE_REQUIRE(zero_point == 0 || !is_symmetric, "the filter has a zero point of ", zero_point,
                  ", and must be symmetric");
    TWITE_REQUIRE(zero_point >= lowest && zero_point < lowest + 256,
                  "the filter has a zero point of ", zero_point, ", which ", weights.type(),
                  " cannot hold");
  }
  return {};
}

}  // namespace

WeightedOperands weighted_operands(const NodeView& node, int input, int bias, int channel_axis) {
  return {node.input(input), node.input(1), node.has_input(bias) ? &node.input(bias) : nullptr,
          channel_axis};
}

Status check_encodings(const WeightedOperands& operands, const Value& output,
                       WeightedExtras extras) {
  const auto& [input, weights, bias, channel_axis] = operands;
  TWITE_TRY(expect_type(input, {DataType::kFloat32, kQuantizedTypes}, "input"));
  if (kHasBlockwiseScales && weights.quantization().has_blocks()) {
    return check_blocks(operands, output, extras);
  }
  TWITE_TRY(expect_type(weights, weight_types(input.type(), extras), "filter"));
  if (bias != nullptr) {
    TWITE_TRY(expect_type(*bias, bias_types(input.type(), weights.type()), "bias"));
  }
  if (kFloatTypes.contains(weights.type())) return {};

  const bool is_hybrid = input.type() == DataType::kFloat32;
  TWITE_TRY(check_weight_quantization(weights, is_hybrid));
  if (is_hybrid) return {};
  TWITE_TRY(expect_per_tensor(input, "input"));
  TWITE_REQUIRE(input.type() != DataType::kInt16 || input.quantization().zero_point() == 0,
                "the input is int16, and must have a zero point of 0");
  return expect_per_tensor(output, "output");
}

Status check_channels(const WeightedOperands& operands) {
  const auto& [input, weights, bias, channel_axis] = operands;
  const Quantization& quantization = weights.quantization();
  if (!kFloatTypes.contains(weights.type())) {
    TWITE_TRY(check_quantization(quantization, weights.shape));
    TWITE_REQUIRE(quantization.scales.size() <= 1 || quantization.block_size != 0 ||
                      quantization.axis == channel_axis,
                  "the filter has scales along axis ", quantization.axis,
                  ", and its output channels are along axis ", channel_axis);
  }
  return bias == nullptr ? Status() : expect_count(*bias, weights.shape[channel_axis], "bias");
}

Status check_constant_channels(const WeightedOperands& operands) {
  WeightedOperands constants = operands;
  if (operands.bias != nullptr && !operands.bias->is_constant()) constants.bias = nullptr;
  return check_channels(constants);
}

}  // namespace twite::internal
