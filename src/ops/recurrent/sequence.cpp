#include "ops/recurrent/sequence.h"

#include <algorithm>

#include "ops/checks.h"

namespace twite::internal {
namespace {

bool takes_one_step(const NodeView& node) {
  return node.code() == OpCode::kRnn || node.code() == OpCode::kLstm;
}

}  // namespace

int direction_count(const NodeView& node) {
  const bool is_bidirectional = node.code() == OpCode::kBidirectionalSequenceRnn ||
                                node.code() == OpCode::kBidirectionalSequenceLstm;
  return is_bidirectional ? 2 : 1;
}

Sweep make_sweep(const NodeView& node, int direction, int state_position, const Value* auxiliary,
                 const Gate& gate) {
  const auto& attributes = node.attributes<SequenceAttributes>();
  Sweep sweep = {.input = &node.input(0),
                 .state = &node.variable(state_position),
                 .output = &node.output(attributes.merge_outputs ? 0 : direction),
                 .is_backward = direction == 1};
  if (gate.auxiliary_weights != nullptr) {
    sweep.auxiliary = auxiliary;
  } else if (auxiliary != nullptr && sweep.is_backward) {
    sweep.input = auxiliary;
  }
  const Shape& shape = node.input(0).shape;
  sweep.steps = takes_one_step(node) ? 1 : shape[attributes.time_major ? 0 : 1];
  sweep.batches = shape[attributes.time_major ? 1 : 0];
  return sweep;
}

Status expect_state(const Value& state, DataType type, const char* role) {
  TWITE_REQUIRE(state.decl->is_variable, "the ", role, " is not a variable");
  return expect_type(state, type, role);
}

Status expect_real_weights(const Value* weights, const char* role) {
  TWITE_TRY(expect_type_if_present(weights, {DataType::kFloat32, kByteTypes}, role));
  if (weights == nullptr || weights->type() == DataType::kFloat32) return {};
  const Quantization& quantization = weights->quantization();
  TWITE_REQUIRE(!quantization.empty(), "the ", role, " has no scale");
  TWITE_REFUSE_UNLESS(
      quantization.block_size == 0 && (quantization.is_per_tensor() || quantization.axis == 0),
      "the ", role, " must have one scale, or one for each row");
  TWITE_REFUSE_UNLESS(quantization.zero_points.are_all(0), "the ", role,
                      " must have a zero point of 0");
  return {};
}

Status expect_symmetric(const Value* value, DataType type, const char* role) {
  if (value == nullptr) return {};
  TWITE_TRY(expect_type(*value, type, role));
  TWITE_TRY(expect_per_tensor(*value, role));
  TWITE_REFUSE_UNLESS(value->quantization().zero_point() == 0, "the ", role,
                      " must have a zero point of 0");
  return {};
}

Status expect_type_if_present(const Value* value, TypeSet types, const char* role) {
  return value == nullptr ? Status() : expect_type(*value, types, role);
}

Status expect_shape_if_present(const Value* value, const Shape& shape, const char* role) {
  return value == nullptr ? Status() : expect_shape(*value, shape, role);
}

Status check_output_count(const NodeView& node) {
  const int count = node.attributes<SequenceAttributes>().merge_outputs ? 1 : direction_count(node);
  TWITE_REQUIRE(node.output_count() == count, "it has ", node.output_count(),
                " outputs, and needs ", count);
  return check_type_is_kept(node);
}

Status check_sweep_types(const Sweep& sweep) {
  const DataType type = sweep.output->type();
  TWITE_TRY(expect_type(*sweep.input, type, "input"));
  TWITE_TRY(expect_type_if_present(sweep.auxiliary, type, "auxiliary input"));
  return expect_state(*sweep.state, type, "output state");
}

Status check_real_gate(const Gate& gate) {
  TWITE_TRY(expect_real_weights(gate.input_weights, "input matrix"));
  TWITE_TRY(expect_real_weights(gate.auxiliary_weights, "auxiliary matrix"));
  TWITE_TRY(expect_real_weights(gate.recurrent_weights, "recurrent matrix"));
  TWITE_TRY(expect_real_weights(gate.peephole_weights, "peephole vector"));
  TWITE_TRY(expect_type_if_present(gate.bias, DataType::kFloat32, "bias"));
  return expect_type_if_present(gate.norm_weights, DataType::kFloat32, "layer norm vector");
}

bool has_constant_weights(const NodeView& node, int auxiliary) {
  for (int i = 1; i < node.input_count(); ++i) {
    if (i == auxiliary || !node.has_input(i)) continue;
    if (!node.input(i).is_constant() && !node.input(i).decl->is_variable) return false;
  }
  return true;
}

Status check_gate_shapes(const Gate& gate, const Gate& model, int32_t cells, int32_t width) {
  // With no output to hold, a sequence of any length could be claimed for nothing.
  TWITE_REQUIRE(cells > 0 && width > 0, "it has no cells");
  TWITE_TRY(expect_shape(*gate.input_weights, {cells, model.input_weights->shape.last()},
                         "input matrix"));
  if (gate.auxiliary_weights != nullptr) {
    TWITE_TRY(expect_shape(*gate.auxiliary_weights, {cells, model.auxiliary_weights->shape.last()},
                           "auxiliary matrix"));
  }
  const bool is_diagonal = gate.recurrent_weights->rank() == 1 && width == cells &&
                           gate.bias->type() == DataType::kFloat32;
  TWITE_TRY(expect_shape(*gate.recurrent_weights, is_diagonal ? Shape{cells} : Shape{cells, width},
                         "recurrent matrix"));
  TWITE_TRY(expect_shape(*gate.bias, {cells}, "bias"));
  TWITE_TRY(expect_shape_if_present(gate.peephole_weights, {cells}, "peephole vector"));
  return expect_shape_if_present(gate.norm_weights, {cells}, "layer norm vector");
}

Status infer_sweep(const NodeView& node, const Sweep& sweep, const Gate& gate, int32_t width) {
  TWITE_TRY(expect_rank(node.input(0), takes_one_step(node) ? 2 : 3, "input"));
  const auto with_depth = [&](int64_t depth) {
    Shape shape = node.input(0).shape;
    shape.set(shape.rank() - 1, depth);
    return shape;
  };
  TWITE_TRY(expect_shape(*sweep.input, with_depth(gate.input_weights->shape.last()), "input"));
  if (gate.auxiliary_weights != nullptr) {
    TWITE_REQUIRE(sweep.auxiliary != nullptr, "it has auxiliary weights and no auxiliary input");
    TWITE_TRY(expect_shape(*sweep.auxiliary, with_depth(gate.auxiliary_weights->shape.last()),
                           "auxiliary input"));
  }
  TWITE_TRY(expect_count(*sweep.state, sweep.batches * width, "output state"));
  const bool is_second = sweep.is_backward && node.attributes<SequenceAttributes>().merge_outputs;
  sweep.output->shape = with_depth(int64_t{width} + (is_second ? sweep.output->shape.last() : 0));
  return {};
}

}  // namespace twite::internal
