// LSTMs. The four gates' weights are stacked, so the whole sequence meets the input weights in one
// matrix product, and each step of all the batches meets the recurrent weights in another.
#include "ops/recurrent/lstm.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>

#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/matmul/row_product.h"
#include "backends/cpu/sequence/kernels/recurrent.h"
#include "backends/shared/gate_functions.h"
#include "graph/constants.h"

namespace twite::internal::cpu {
namespace {

using CellKernel = void (*)(const CellJob&, const CellRow&);

// A node with values for its own tensors alone, so that its cells can be read before any session.
class DeclaredNode {
 public:
  DeclaredNode(const Graph& graph, Node node) : node_(std::move(node)) {
    for (std::vector<TensorId>* ids : {&node_.inputs, &node_.outputs, &node_.intermediates}) {
      for (TensorId& id : *ids) {
        if (id == kNoTensor) continue;
        values_.push_back(make_value(graph.tensors[id]));
        id = static_cast<TensorId>(values_.size() - 1);
      }
    }
  }

  NodeView view() { return {node_, values_}; }

 private:
  Node node_;
  std::vector<Value> values_;
};

struct PackedCell {
  size_t bytes() const {
    return input.bytes() + recurrent.bytes() + (projection ? projection->bytes() : 0);
  }

  PackedMatrix input;
  PackedMatrix recurrent;
  std::optional<PackedMatrix> projection;
  CellJob job;
  std::vector<Buffer> vectors;  // What the job points to.
};

// One direction, planned.
struct SweepPlan {
  RowProduct input;
  RowProduct recurrent;
  std::optional<RowProduct> projection;
  ScratchLayout::Part<float> input_sums;
  ScratchLayout::Part<float> state_sums;
  ScratchLayout::Part<float> hidden;
};

std::optional<int32_t> zero_point_of(const Value& rows) {
  if (rows.type() == DataType::kFloat32) return std::nullopt;
  return rows.quantization().zero_point();
}

class LstmStep final : public Step {
 public:
  LstmStep(const Node& node, CellKernel advance)
      : node_(node), attributes_(node.attributes_as<SequenceAttributes>()), advance_(advance) {}

  [[gnu::cold]] TaskResult plan(const PlanContext& context) const override {
    const NodeView node = view_for_planning(node_, context);
    if (node.output().count() == 0) return make_idle_task(context);
    std::vector<SweepPlan> sweeps;
    size_t scratch_bytes = 0;
    int64_t multiply_adds = 0;
    for (int direction = 0; direction < direction_count(node); ++direction) {
      const LstmCell cell(node, direction);
      ScratchLayout layout;
      TWITE_ASSIGN(SweepPlan sweep, plan_sweep(cells[direction], cell, layout));
      scratch_bytes = std::max(scratch_bytes, layout.bytes());
      multiply_adds +=
          sweep.input.multiply_adds() + cell.sweep.steps * sweep.recurrent.multiply_adds();
      if (sweep.projection) multiply_adds += cell.sweep.steps * sweep.projection->multiply_adds();
      sweeps.push_back(std::move(sweep));
    }
    return make_direct_task(
        [this, sweeps = std::move(sweeps)](const RunContext& now) {
          for (int direction = 0; direction < std::ssize(sweeps); ++direction) {
            run_sweep(cells[direction], sweeps[direction], LstmCell({node_, now.values}, direction),
                      now);
          }
          return Status();
        },
        scratch_bytes, multiply_adds);
  }

  std::vector<PackedCell> cells;

 private:
  static Result<SweepPlan> plan_sweep(const PackedCell& packed, const LstmCell& cell,
                                      ScratchLayout& layout) {
    const Sweep& sweep = cell.sweep;
    const int64_t rows = sweep.steps * sweep.batches;
    TWITE_ASSIGN(RowProduct input,
                 RowProduct::plan(packed.input, rows, zero_point_of(*sweep.input), layout));
    TWITE_ASSIGN(RowProduct recurrent, RowProduct::plan(packed.recurrent, sweep.batches,
                                                        zero_point_of(*sweep.state), layout));
    SweepPlan plan = {std::move(input), std::move(recurrent)};
    plan.input_sums = layout.add<float>(rows * packed.input.layout.channels());
    plan.state_sums = layout.add<float>(sweep.batches * packed.input.layout.channels());
    if (packed.projection) {
      TWITE_ASSIGN(RowProduct projection,
                   RowProduct::plan(*packed.projection, sweep.batches, {}, layout));
      plan.projection.emplace(std::move(projection));
      plan.hidden = layout.add<float>(sweep.batches * cell.cells);
    }
    return plan;
  }

  void run_sweep(const PackedCell& packed, const SweepPlan& plan, const LstmCell& cell,
                 const RunContext& context) const {
    const Sweep& sweep = cell.sweep;
    float* const input_sums = plan.input_sums.in(context.scratch);
    float* const state_sums = plan.state_sums.in(context.scratch);
    auto* const hidden = plan.projection
                             ? reinterpret_cast<std::byte*>(plan.hidden.in(context.scratch))
                             : sweep.state->data;
    const int64_t sums = packed.input.layout.channels();
    const auto element_bytes = static_cast<int64_t>(sweep.state->element_bytes());
    const int64_t memory_bytes =
        cell.cells * static_cast<int64_t>(cell.cell_state->element_bytes());
    const int64_t state_bytes = cell.width * element_bytes;
    const int64_t output_bytes = sweep.output->shape.last() * element_bytes;
    // A merged output has the forward sweep's rows first.
    std::byte* const output =
        sweep.output->data + (sweep.is_backward ? output_bytes - state_bytes : 0);

    plan.input.run(sweep.input->data, {.output = input_sums}, context.scratch, &context.pool);
    for (int64_t step = 0; step < sweep.steps; ++step) {
      const auto row_of = [&](int64_t batch) {
        return sweep.row(step, batch, attributes_.time_major);
      };
      plan.recurrent.run(sweep.state->data, {.output = state_sums}, context.scratch, &context.pool);
      for (int64_t batch = 0; batch < sweep.batches; ++batch) {
        advance_(packed.job, {input_sums + row_of(batch) * sums, state_sums + batch * sums,
                              cell.cell_state->data + batch * memory_bytes,
                              hidden + batch * cell.cells * element_bytes});
      }
      if (plan.projection) {
        const float clip = attributes_.projection_clip;
        plan.projection->run(hidden,
                             {.output = sweep.state->data,
                              .curve = clip > 0 ? Curve::kClamp : Curve::kNone,
                              .lowest = -clip,
                              .highest = clip},
                             context.scratch, &context.pool);
      }
      for (int64_t batch = 0; batch < sweep.batches; ++batch) {
        std::memcpy(output + row_of(batch) * output_bytes, sweep.state->data + batch * state_bytes,
                    state_bytes);
      }
    }
  }

  const Node& node_;
  const SequenceAttributes& attributes_;
  CellKernel advance_;
};

Status accepts_integer_cell(const NodeView& node, const LstmCell& cell) {
  const Gate& gate = cell.gates[kForgetGate];
  TWITE_REFUSE_UNLESS(gate.norm_weights == nullptr && gate.peephole_weights == nullptr &&
                          cell.projection_weights == nullptr,
                      "no integer kernel has layer norm, peepholes or a projection");
  TWITE_TRY(require_one_scale(*cell.sweep.input->decl));
  TWITE_TRY(require_one_scale(*cell.sweep.state->decl));
  const int64_t zero_point = node.intermediate(kLstmGateCount).quantization().zero_point();
  TWITE_REFUSE_UNLESS(std::abs(zero_point) <= 128, "its hidden zero point is outside int8");
  return cell_fraction_bits(cell.cell_state->quantization().scale()).status();
}

Status accepts_cell(const NodeView& node, const LstmCell& cell) {
  const Gate& model = cell.gates[kForgetGate];
  TWITE_REFUSE_UNLESS(model.auxiliary_weights == nullptr && cell.sweep.input == &node.input(0),
                      "it has an auxiliary input");
  const auto is_fixed = [](const Value* value) { return value == nullptr || value->is_constant(); };
  for (int index = cell.first_gate(); index < kLstmGateCount; ++index) {
    const Gate& gate = cell.gates[index];
    for (const Value* weights : {gate.input_weights, gate.recurrent_weights}) {
      TWITE_TRY(accepts_row_weights(*weights->decl));
      TWITE_REFUSE_UNLESS(weights->type() == model.input_weights->type(),
                          "its weights differ in type");
    }
    TWITE_REFUSE_UNLESS(is_fixed(gate.bias) && is_fixed(gate.peephole_weights) &&
                            is_fixed(gate.norm_weights) && is_fixed(cell.projection_bias),
                        "its weights are not constant");
  }
  if (cell.projection_weights != nullptr)
    TWITE_TRY(accepts_row_weights(*cell.projection_weights->decl));
  return node.input(0).type() == DataType::kInt8 ? accepts_integer_cell(node, cell) : Status();
}

Status accepts_lstm(const Graph& graph, const Node& node) {
  DeclaredNode declared(graph, node);
  const NodeView view = declared.view();
  TWITE_REFUSE_UNLESS(!is_basic_lstm(view), "no kernel has the basic form");
  TWITE_REFUSE_UNLESS(view.attributes<SequenceAttributes>().activation == Activation::kTanh,
                      "its activation is not TANH");
  for (int direction = 0; direction < direction_count(view); ++direction) {
    TWITE_TRY(accepts_cell(view, LstmCell(view, direction)));
  }
  // Only then have the weights' shapes been checked.
  TWITE_REFUSE_UNLESS(has_constant_weights(view), "its weights are not constant");
  return {};
}

Result<const float*> keep_reals(PackedCell& packed, const Value* constant) {
  if (constant == nullptr) return static_cast<const float*>(nullptr);
  TWITE_ASSIGN(Buffer reals, read_reals(*constant->decl));
  return packed.vectors.emplace_back(std::move(reals)).as<const float>();
}

Status fill_float_gate(PackedCell& packed, const LstmCell& /*cell*/, const Gate& gate,
                       GateTerms& terms) {
  TWITE_ASSIGN(terms.bias, keep_reals(packed, gate.bias));
  TWITE_ASSIGN(terms.peephole_weights, keep_reals(packed, gate.peephole_weights));
  TWITE_ASSIGN(terms.norm_weights, keep_reals(packed, gate.norm_weights));
  return {};
}

Status fill_integer_gate(PackedCell& packed, const LstmCell& cell, const Gate& gate,
                         GateTerms& terms) {
  TWITE_ASSIGN(const Value bias, decode_constant(*gate.bias->decl));
  for (const int64_t value : bias.elements<int32_t>()) {
    TWITE_REFUSE_UNLESS(std::abs(value) < (1 << 29), "a bias of ", value,
                        " could make its sums overflow");
  }
  Buffer& padded = packed.vectors.emplace_back();
  TWITE_TRY(padded.reserve(bias.bytes + kMostLanes * sizeof(int32_t)));
  terms.bias = std::memcpy(padded.data(), bias.data, bias.bytes);
  const auto to_gate = [](const Value* weights, const Value* rows) {
    return to_multiplier(weights->quantization().scale() * rows->quantization().scale() *
                         (1 << kGateBits));
  };
  terms.from_input = to_gate(gate.input_weights, cell.sweep.input);
  terms.from_state = to_gate(gate.recurrent_weights, cell.sweep.state);
  return {};
}

void fill_cell(const NodeView& node, const LstmCell& cell, CellJob& job) {
  const float clip = node.attributes<SequenceAttributes>().cell_clip;
  job.cells = cell.cells;
  job.is_coupled = cell.is_coupled();
  job.clip = clip > 0 ? clip : std::numeric_limits<float>::infinity();
  if (node.input(0).type() == DataType::kFloat32) return;
  const float scale = cell.cell_state->quantization().scale();
  const Quantization& hidden = node.intermediate(kLstmGateCount).quantization();
  job.clip = static_cast<float>(clip_in_steps(clip, scale));
  job.cell_bits = *cell_fraction_bits(scale);
  job.to_hidden = to_multiplier(0x1p-30F / hidden.scale());
  job.hidden_zero = hidden.zero_point();
}

Result<PackedCell> pack_cell(const Builder& builder, const NodeView& node, const LstmCell& cell) {
  const RowKind kind = {node.input(0).type() == DataType::kInt8,
                        node.attributes<SequenceAttributes>().asymmetric_inputs};
  const auto pack_gates = [&](const Value* Gate::* weights) {
    std::vector<const TensorDecl*> parts;
    for (int i = cell.first_gate(); i < kLstmGateCount; ++i)
      parts.push_back((cell.gates[i].*weights)->decl);
    return pack_stacked(builder, parts, kind);
  };
  TWITE_ASSIGN(PackedMatrix input, pack_gates(&Gate::input_weights));
  TWITE_ASSIGN(PackedMatrix recurrent, pack_gates(&Gate::recurrent_weights));
  PackedCell packed = {std::move(input), std::move(recurrent)};
  if (cell.projection_weights != nullptr) {
    const TensorId bias =
        cell.projection_bias == nullptr
            ? kNoTensor
            : static_cast<TensorId>(cell.projection_bias->decl - builder.graph.tensors.data());
    TWITE_ASSIGN(packed.projection,
                 pack_stacked(builder, {&cell.projection_weights->decl, 1}, kind, bias));
  }
  CellJob& job = packed.job;
  GateTerms* const terms[] = {&job.input, &job.forget, &job.cell, &job.output};
  for (int i = cell.first_gate(); i < kLstmGateCount; ++i) {
    terms[i]->first_sum = int64_t{i - cell.first_gate()} * cell.cells;
    TWITE_TRY((kind.is_integer ? fill_integer_gate : fill_float_gate)(packed, cell, cell.gates[i],
                                                                      *terms[i]));
  }
  fill_cell(node, cell, job);
  return packed;
}

[[gnu::cold]] StepResult build_lstm(Builder& builder, const Node& node, CellKernel advance) {
  DeclaredNode declared(builder.graph, node);
  const NodeView view = declared.view();
  auto step = std::make_unique<LstmStep>(node, advance);
  for (int direction = 0; direction < direction_count(view); ++direction) {
    TWITE_ASSIGN(PackedCell packed, pack_cell(builder, view, LstmCell(view, direction)));
    step->weight_bytes += packed.bytes();
    step->cells.push_back(std::move(packed));
  }
  builder.take(*step, node);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (i == 0 || (node.has_input(i) && !builder.graph.input_of(node, i).constant)) {
      step->inputs.push_back(node.inputs[i]);
    }
  }
  const DataType type = view.input(0).type();
  const bool is_hybrid = type == DataType::kFloat32 && step->cells[0].input.quantize != nullptr;
  step->kernel = builder.kernel_name(type, is_hybrid ? "hybrid LSTM" : "LSTM");
  return step;
}

StepResult build_float_lstm(Builder& builder, const Node& node) {
  return build_lstm(builder, node, TWITE_KERNEL(builder.isa, advance_float_cells));
}

StepResult build_integer_lstm(Builder& builder, const Node& node) {
  return build_lstm(builder, node, TWITE_KERNEL(builder.isa, advance_integer_cells));
}

constexpr KernelVariant kLstmTable[] = {
    {"lstm", OpCode::kLstm, DataType::kFloat32, accepts_lstm, build_float_lstm, layouts::kPanels},
    {"lstm", OpCode::kLstm, DataType::kInt8, accepts_lstm, build_integer_lstm, layouts::kPanels},
    {"lstm", OpCode::kUnidirectionalSequenceLstm, DataType::kFloat32, accepts_lstm,
     build_float_lstm, layouts::kPanels},
    {"lstm", OpCode::kUnidirectionalSequenceLstm, DataType::kInt8, accepts_lstm, build_integer_lstm,
     layouts::kPanels},
    {"lstm", OpCode::kBidirectionalSequenceLstm, DataType::kFloat32, accepts_lstm, build_float_lstm,
     layouts::kPanels},
};

}  // namespace

extern const VariantFamily kLstmVariants = selected<kLstmTable>();

}  // namespace twite::internal::cpu
