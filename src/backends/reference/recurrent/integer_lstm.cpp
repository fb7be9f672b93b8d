// The integer LSTMs: 8-bit inputs, weights and output state, and 16-bit gates and cell state. The
// wide form (8x8_16) keeps a gate's products in 16 bits. The narrow one (8x8_8) rounds each to 8
// bits, and takes its layer norm and activations in floating point.
#include <cmath>
#include <utility>

#include "backends/reference/recurrent/lstm.h"
#include "backends/reference/recurrent/rows.h"
#include "backends/shared/fixed_point.h"
#include "backends/shared/gate_functions.h"
#include "base/portable_math.h"
#include "ops/recurrent/lstm.h"

namespace twite::internal::reference {
namespace {

using Row = std::span<int16_t>;

float scale_of(const Value* value) { return value == nullptr ? 0 : value->quantization().scale(); }

int32_t bias_at(const Value* bias, int64_t index) {
  return bias == nullptr ? 0 : bias->elements<int32_t>()[index];
}

int64_t scaled(int64_t sum, Multiplier multiplier) {
  return rescale(saturate<int32_t>(sum), multiplier);
}

// Toward zero. NaN gives the lowest value.
int16_t truncated(float value) {
  return static_cast<int16_t>(std::min(std::max(-32768.0F, value), 32767.0F));
}

template <class T>
std::pair<T, T> sum_and_squares(Row values) {
  std::pair<T, T> totals;
  for (const T value : values) {
    totals.first += value;
    totals.second += value * value;
  }
  return totals;
}

// The mean has 10 fraction bits, and the bias is at 2^-10 of the weights' scale.
void normalize_in_integers(const Gate& gate, Row values) {
  const auto count = static_cast<int64_t>(values.size());
  const auto [sum, squares] = sum_and_squares<int64_t>(values);
  const int64_t mean = sum * 1024 / count;
  const float scale = scale_of(gate.norm_weights);
  auto variance = saturate<int32_t>((squares * ((1 << 20) / count) - mean * mean) / (1 << 20));
  if (variance < 1) variance = static_cast<int32_t>(std::clamp(10000 * scale, 1.0F, 0x1p30F));
  const Multiplier per_deviation = inverse_sqrt_multiplier(variance);
  Multiplier to_gate = to_multiplier(scale);
  to_gate.exponent += kGateBits;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t normal = scaled(1024 * values[i] - mean, per_deviation);
    const int64_t value =
        normal * gate.norm_weights->elements<int16_t>()[i] + bias_at(gate.bias, i);
    values[i] = saturate<int16_t>(scaled((value + (value > 0 ? 512 : -512)) / 1024, to_gate));
  }
}

void normalize_in_floats(const Gate& gate, Row values) {
  const auto count = static_cast<float>(values.size());
  const auto [sum, squares] = sum_and_squares<float>(values);
  const float mean = sum / count;
  const float variance = squares / count - mean * mean;
  const float per_deviation = 1 / std::sqrt(variance > 0 ? variance : 1e-8F);
  const float scale = scale_of(gate.norm_weights);
  for (size_t i = 0; i < values.size(); ++i) {
    const float normal = (static_cast<float>(values[i]) - mean) * per_deviation;
    const float weight = gate.norm_weights->elements<int16_t>()[i];
    const auto bias = static_cast<float>(gate.bias->elements<int32_t>()[i]);
    values[i] = truncated(std::round((normal * weight * scale + bias * (scale / 1024)) * 4096));
  }
}

class IntegerLstm {
 public:
  explicit IntegerLstm(const Call& call)
      : call_(call),
        cell_(call, 0),
        attributes_(call.attributes<SequenceAttributes>()),
        is_narrow_(call.node().intermediates.size() == kNarrowIntermediates),
        cell_bits_(*cell_fraction_bits(scale_of(cell_.cell_state))) {}

  Status run() {
    TWITE_ASSIGN(input_, call_.scratch<int16_t>(cell_.sweep.input->shape.last()));
    TWITE_ASSIGN(state_, call_.scratch<int16_t>(cell_.width));
    for (Row& gate : gates_) {
      TWITE_ASSIGN(gate, call_.scratch<int16_t>(cell_.cells));
    }
    run_sweep(cell_.sweep, attributes_.time_major, cell_.width,
              [&](int64_t batch, int64_t row) { step(batch, row); });
    return {};
  }

 private:
  void step(int64_t batch, int64_t row) {
    const Sweep& sweep = cell_.sweep;
    const std::span<int8_t> state = row_of<int8_t>(*sweep.state, batch, cell_.width);
    const Row memory = row_of<int16_t>(*cell_.cell_state, batch, cell_.cells);
    center(row_of<int8_t>(*sweep.input, row), sweep.input->quantization().zero_point(), input_);
    center<int8_t>(state, sweep.state->quantization().zero_point(), state_);
    for (int gate = cell_.first_gate(); gate <= kCellGate; ++gate) compute_gate(gate, memory);

    int32_t limit = clip_in_steps(attributes_.cell_clip, scale_of(cell_.cell_state));
    if (is_narrow_ && limit == INT16_MAX) limit = kNoClip;
    for (size_t i = 0; i < memory.size(); ++i) {
      const int32_t kept = gates_[kForgetGate][i];
      const int32_t taken = cell_.is_coupled() ? kFullGate - kept : gates_[kInputGate][i];
      const int32_t sum = shift_right_rounded(kept * memory[i], 15) +
                          shift_right_rounded(taken * gates_[kCellGate][i], 30 - cell_bits_);
      memory[i] = saturate<int16_t>(std::clamp(sum, -limit, limit));
    }
    compute_gate(kOutputGate, memory);
    compute_output(memory, state);
  }

  void compute_gate(int index, Row memory) const {
    const Gate& gate = cell_.gates[index];
    const Row values = gates_[index];
    if (is_narrow_) {
      std::fill(values.begin(), values.end(), 0);
      add_narrow_product(*gate.input_weights, input_, cell_.sweep.input, index, 1);
      add_narrow_product(*gate.recurrent_weights, state_, cell_.sweep.state, index, 2);
      normalize_in_floats(gate, values);
    } else {
      sum_wide_products(index, memory);
      if (gate.norm_weights != nullptr) normalize_in_integers(gate, values);
    }
    for (int16_t& value : values)
      value = index == kCellGate ? tanh(value, kGateBits) : sigmoid(value);
  }

  void sum_wide_products(int index, Row memory) const {
    const Gate& gate = cell_.gates[index];
    const bool has_norm = gate.norm_weights != nullptr;
    const float unit = has_norm ? scale_of(&call_.intermediate(index)) : 1.0F / (1 << kGateBits);
    const auto multiplier = [&](const Value* weights, float scale) {
      return to_multiplier(scale_of(weights) * scale / unit);
    };
    const Multiplier from_input = multiplier(gate.input_weights, scale_of(cell_.sweep.input));
    const Multiplier from_state = multiplier(gate.recurrent_weights, scale_of(cell_.sweep.state));
    const Multiplier from_memory = multiplier(gate.peephole_weights, std::ldexp(1.0F, -cell_bits_));
    for (int64_t i = 0; i < cell_.cells; ++i) {
      int16_t& sum = gates_[index][i];
      const int64_t bias = has_norm ? 0 : bias_at(gate.bias, i);
      sum = saturate<int16_t>(
          scaled(bias + dot(row_of<int8_t>(*gate.input_weights, i), input_), from_input));
      sum = saturate<int16_t>(
          sum + scaled(dot(row_of<int8_t>(*gate.recurrent_weights, i), state_), from_state));
      if (gate.peephole_weights == nullptr) continue;
      sum = saturate<int16_t>(
          sum + scaled(gate.peephole_weights->elements<int16_t>()[i] * memory[i], from_memory));
    }
  }

  // `term` is the product's place among its gate's intermediates.
  void add_narrow_product(const Value& weights, Row operand, const Value* source, int index,
                          int term) const {
    const Quantization& narrow = call_.intermediate(3 * index + term).quantization();
    const Multiplier to_narrow =
        to_multiplier(scale_of(&weights) * scale_of(source) / narrow.scale());
    const Multiplier to_sum =
        to_multiplier(narrow.scale() / scale_of(&call_.intermediate(3 * index)));
    const int64_t zero_point = narrow.zero_point();
    for (int64_t i = 0; i < cell_.cells; ++i) {
      const auto product = saturate<int8_t>(
          scaled(dot(row_of<int8_t>(weights, i), operand), to_narrow) + zero_point);
      gates_[index][i] = saturate<int16_t>(gates_[index][i] + scaled(product - zero_point, to_sum));
    }
  }

  void compute_output(Row memory, std::span<int8_t> state) const {
    const Row hidden = gates_[kOutputGate];
    if (is_narrow_) {
      for (size_t i = 0; i < hidden.size(); ++i) {
        hidden[i] =
            saturate<int16_t>(shift_right_rounded(hidden[i] * tanh(memory[i], cell_bits_), 15));
      }
      project(hidden, 0x1p-15F, state);
      return;
    }
    const Quantization& narrow = call_.intermediate(kLstmGateCount).quantization();
    const Multiplier to_narrow = to_multiplier(0x1p-30F / narrow.scale());
    const bool is_projected = cell_.projection_weights != nullptr;
    // TFLite gives the zero point the other sign on the way to a projection.
    const int64_t zero_point = is_projected ? -int64_t{narrow.zero_point()} : narrow.zero_point();
    for (size_t i = 0; i < hidden.size(); ++i) {
      const auto stored =
          saturate<int8_t>(scaled(hidden[i] * tanh(memory[i], cell_bits_), to_narrow) + zero_point);
      hidden[i] = saturate<int16_t>(stored - zero_point);
      if (!is_projected) state[i] = stored;
    }
    if (is_projected) project(hidden, narrow.scale(), state);
  }

  void project(Row hidden, float scale, std::span<int8_t> state) const {
    const Quantization& output = cell_.sweep.state->quantization();
    const Multiplier multiplier =
        to_multiplier(scale_of(cell_.projection_weights) * scale / output.scale());
    int32_t limit = clip_in_steps(attributes_.projection_clip, output.scale());
    if (limit != kNoClip) limit = std::min(limit, INT8_MAX + std::abs(output.zero_point()));
    for (int64_t i = 0; i < cell_.width; ++i) {
      const int64_t sum = bias_at(cell_.projection_bias, i) +
                          dot(row_of<int8_t>(*cell_.projection_weights, i), hidden);
      const int32_t steps =
          is_narrow_ ? rescale_wide(sum, multiplier) : rescale(saturate<int32_t>(sum), multiplier);
      state[i] = saturate<int8_t>(std::clamp(steps, -limit, limit) + output.zero_point());
    }
  }

  int16_t sigmoid(int16_t x) const {
    if (!is_narrow_) return sigmoid_of_gate(x);
    const auto decay = static_cast<float>(portable_exp(std::ldexp(-x, -kGateBits)));
    return truncated(1 / (1 + decay) * 32768);
  }

  int16_t tanh(int16_t x, int fraction_bits) const {
    if (!is_narrow_) return tanh_of_gate(x, fraction_bits);
    return truncated(static_cast<float>(portable_tanh(std::ldexp(x, -fraction_bits))) * 32768);
  }

  const Call& call_;
  const LstmCell cell_;
  const SequenceAttributes& attributes_;
  const bool is_narrow_;
  const int cell_bits_;  // The cell state's fraction bits.

  // A step's input and output state, less their zero points.
  Row input_;
  Row state_;
  Row gates_[kLstmGateCount];
};

}  // namespace

Status integer_lstm(const Call& call) { return IntegerLstm(call).run(); }

Status accepts_integer_lstm(const Graph& graph, const Node& node) {
  return cell_fraction_bits(graph.input_of(node, kLstmStates + 1).quantization.scale()).status();
}

}  // namespace twite::internal::reference
