#include "ops/neural/fully_connected.h"

#include <algorithm>

#include "graph/features.h"
#include "ops/checks.h"
#include "ops/custom/flex_options.h"
#include "ops/neural/weighted.h"

namespace twite::internal {
namespace {

QuantSpec parse_quant_spec(AttributeVisitor& visitor, std::span<const std::byte> bytes) {
  const FlexOptions entries(visitor, bytes, "quant_spec");
  std::string name;
  QuantSpec spec = {.dilation = -1};
  entries.read("spec", name);
  if (name == "cint2_fp32_int4_e8m0_drq") {
    spec.weight_offset = 0.5F;
  } else if (name != "int2_fp32_int4_e8m0_drq") {
    visitor.fail(unsupported({"it has the unknown quant_spec '", name, "'"}));
  }
  entries.refuse_keys_other_than({"spec", "act_dilation"});
  entries.read("act_dilation", spec.dilation);
  if (spec.dilation < 0) {
    visitor.fail(invalid_model({"its quant_spec needs an act_dilation of 0 or more"}));
  }
  return spec;
}

void visit_fully_connected(AttributeVisitor& visitor, FullyConnectedAttributes& attributes) {
  visitor.visit_fused_activation(
      {.slot = 0, .host = TWITE_HOST_OFFSET(FullyConnected, activation)});
  visitor.visit_enum(attributes.weights_format,
                     {.slot = 1, .host = TWITE_HOST_OFFSET(FullyConnected, weights_format)},
                     WeightsFormat::kShuffled4x16);
  visitor.visit(attributes.keep_num_dims,
                {.slot = 2, .host = TWITE_HOST_OFFSET(FullyConnected, keep_num_dims)});
  visitor.visit(attributes.asymmetric_quantize_inputs,
                {.slot = 3, .host = TWITE_HOST_OFFSET(FullyConnected, asymmetric_inputs)});
  // It picks the width of LiteRT's sums, and Twite's never wrap.
  DataType quantized_bias_type = DataType::kFloat32;
  visitor.visit(quantized_bias_type, {.slot = 4});

  const std::span<const std::byte> spec =
      visitor.visit_bytes({.slot = 5,
                           .host = TWITE_HOST_OFFSET(FullyConnected, quant_spec),
                           .host_count = TWITE_HOST_OFFSET(FullyConnected, quant_spec_bytes),
                           .host_is_pointer = true},
                          kFirstVersionWithQuantSpec);
  if (spec.empty()) return;
  if constexpr (kHasQuantSpecs) {
    attributes.quant_spec = parse_quant_spec(visitor, spec);
  } else {
    visitor.fail(left_out("the int2 tensors of a quant_spec"));
  }
}

Status check_quant_spec(const WeightedOperands& operands) {
  const Value& weights = operands.weights;
  const Quantization& quantization = weights.quantization();
  TWITE_REQUIRE(operands.input.type() == DataType::kFloat32 && weights.is_constant() &&
                    weights.decl->constant->stored_type == DataType::kInt2 &&
                    !quantization.has_blocks() && quantization.zero_points.are_all(0),
                "its quant_spec needs a float32 input, and constant int2 weights with no blocks "
                "and no zero points");
  TWITE_REQUIRE(weights.shape.last() % QuantSpec::kInputBlock == 0,
                "its quant_spec needs rows that are a multiple of ", int{QuantSpec::kInputBlock},
                ", and they have ", weights.shape.last(), " values");
  return {};
}

bool is_shuffled(const NodeView& node) {
  return node.attributes<FullyConnectedAttributes>().weights_format != WeightsFormat::kDefault;
}

Status check_fully_connected(const NodeView& node) {
  const WeightedOperands operands = weighted_operands(node, 0, 2, 0);
  const DataType type = operands.input.type();
  if (kHasQuantSpecs && node.attributes<FullyConnectedAttributes>().quant_spec) {
    TWITE_TRY(check_quant_spec(operands));
  }
  TWITE_TRY(expect_type(node.output(), {type, kByteTypes.contains(type) ? DataType::kInt16 : type},
                        "output"));
  TWITE_TRY(
      check_encodings(operands, node.output(), {.int16_weights = true, .integer_blocks = true}));
  TWITE_REQUIRE(node.output_count() == (is_shuffled(node) ? 2 : 1),
                "it must have two outputs if its weights are shuffled, and otherwise one");
  if (is_shuffled(node)) {
    TWITE_TRY(expect_type(operands.input, DataType::kUint8, "input of shuffled weights"));
    TWITE_TRY(expect_type(node.output(1), DataType::kUint8, "workspace"));
  }
  if (!operands.weights.is_constant()) return {};
  TWITE_TRY(expect_rank(operands.weights, 2, "filter"));
  return check_constant_channels(operands);
}

Status infer_fully_connected(const NodeView& node) {
  const WeightedOperands operands = weighted_operands(node, 0, 2, 0);
  TWITE_TRY(expect_rank(operands.weights, 2, "filter"));
  TWITE_TRY(check_channels(operands));
  const Shape& input = operands.input.shape;
  const int64_t channels = operands.weights.shape[0];
  const int64_t depth = operands.weights.shape[1];
  const bool keeps_axes = node.attributes<FullyConnectedAttributes>().keep_num_dims;
  const bool fits = keeps_axes || depth == 0 ? input.rank() > 0 && input.last() == depth
                                             : input.count() % depth == 0;
  TWITE_REQUIRE(fits, "an input of shape ", input, " does not have rows of ", depth, " values");

  Shape& output = node.output().shape;
  if (keeps_axes) {
    output = input;
    output.set(input.rank() - 1, channels);
  } else {
    output = {depth == 0 ? input.count(0, input.rank() - 1) : input.count() / depth, channels};
  }
  if (is_shuffled(node)) {
    TWITE_REQUIRE(channels % kShuffledTileOutputs == 0 && depth % kShuffledTileInputs == 0,
                  "shuffled weights of shape ", operands.weights.shape, " are not whole tiles");
    node.output(1).shape = input;
  }
  return {};
}

constexpr Operator kFullyConnectedTable[] = {
    {.code = OpCode::kFullyConnected,
     .inputs = {2, 3},
     .outputs = {1, 2},
     .optional_inputs = {2},
     .growth = Growth::kQuadratic,
     .attributes = attributes<FullyConnectedAttributes, visit_fully_connected>(8),
     .check = check_fully_connected,
     .infer = infer_fully_connected},
};

}  // namespace

extern const OperatorFamily kFullyConnectedOperators = selected<kFullyConnectedTable>();

}  // namespace twite::internal
