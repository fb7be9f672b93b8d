// LSTM's basic form. Its one matrix takes the input and the output state, side by side, to the sums
// of the input, cell, forget and output gates, in that order.
#include "backends/reference/recurrent/lstm.h"
#include "backends/reference/recurrent/real_gate.h"
#include "backends/reference/recurrent/rows.h"
#include "backends/shared/fixed_point.h"
#include "backends/shared/gate_functions.h"
#include "ops/recurrent/lstm.h"

namespace twite::internal::reference {
namespace {

// The 8-bit form has fixed scales: values run from -1 to 1, and the cell state from -16 to 16.
constexpr int32_t kZeroPoint = 128;
constexpr int kCellBits = 11;

struct FloatCell {
  using Narrow = float;
  using Wide = float;

  explicit FloatCell(const Call& /*call*/) {}

  static float sum(const Call& call, int64_t row, std::span<const float> joined) {
    return call.input(basic_lstm::kBias).elements<float>()[row] +
           dot(row_of<float>(call.input(basic_lstm::kWeights), row), joined);
  }
  static float remember(float input, float cell, float forget, float memory) {
    return activate(Activation::kSigmoid, input) * activate(Activation::kTanh, cell) +
           activate(Activation::kSigmoid, forget) * memory;
  }
  static float show(float output, float memory) {
    return activate(Activation::kSigmoid, output) * activate(Activation::kTanh, memory);
  }
};

struct ByteCell {
  using Narrow = uint8_t;
  using Wide = int16_t;

  explicit ByteCell(const Call& call)
      : to_gate(to_multiplier(call.input(basic_lstm::kBias).quantization().scale() *
                              (1 << kGateBits))) {}

  int16_t sum(const Call& call, int64_t row, std::span<const uint8_t> joined) const {
    const std::span<const uint8_t> weights = row_of<uint8_t>(call.input(basic_lstm::kWeights), row);
    const int32_t zero_point = call.input(basic_lstm::kWeights).quantization().zero_point();
    int64_t total = call.input(basic_lstm::kBias).elements<int32_t>()[row];
    for (size_t i = 0; i < joined.size(); ++i)
      total += (weights[i] - zero_point) * (joined[i] - kZeroPoint);
    return saturate<int16_t>(rescale(saturate<int32_t>(total), to_gate));
  }
  static int16_t remember(int16_t input, int16_t cell, int16_t forget, int16_t memory) {
    const int32_t taken = multiply_high_16(sigmoid_of_gate(input), tanh_of_gate(cell));
    return saturate<int16_t>(shift_right_rounded(taken, 15 - kCellBits) +
                             multiply_high_16(sigmoid_of_gate(forget), memory));
  }
  static uint8_t show(int16_t output, int16_t memory) {
    const int32_t squashed =
        tanh_of_gate(saturate<int16_t>(memory * (1 << (kGateBits - kCellBits))));
    const int32_t value = multiply_high_16(sigmoid_of_gate(output), squashed);
    return saturate<uint8_t>(shift_right_rounded(value, 8) + kZeroPoint);
  }

  Multiplier to_gate;
};

template <class Cell>
Status run(const Call& call) {
  using namespace basic_lstm;
  using Narrow = typename Cell::Narrow;
  using Wide = typename Cell::Wide;
  const Cell cell(call);
  const int64_t cells = call.input(kCellState).shape[1];
  for (int64_t batch = 0; batch < call.input(kInput).shape[0]; ++batch) {
    const auto input = row_of<Narrow>(call.input(kInput), batch);
    const auto state = row_of<Narrow>(call.input(kOutputState), batch);
    const auto joined = row_of<Narrow>(call.output(kJoinedInput), batch, std::ssize(input) + cells);
    std::copy(state.begin(), state.end(), std::copy(input.begin(), input.end(), joined.begin()));
    const auto sums = row_of<Wide>(call.output(kGateSums), batch, kLstmGateCount * cells);
    for (int64_t row = 0; row < std::ssize(sums); ++row) sums[row] = cell.sum(call, row, joined);

    const auto memory = row_of<Wide>(call.input(kCellState), batch);
    const auto new_memory = row_of<Wide>(call.output(kNewCellState), batch, cells);
    const auto new_state = row_of<Narrow>(call.output(kNewOutputState), batch, cells);
    for (int64_t i = 0; i < cells; ++i) {
      new_memory[i] = Cell::remember(sums[i], sums[cells + i], sums[2 * cells + i], memory[i]);
      new_state[i] = Cell::show(sums[3 * cells + i], new_memory[i]);
    }
  }
  const auto keep = [&](Input state, Output result) {
    if (!call.input(state).decl->is_variable) return;
    std::copy_n(call.output(result).data, call.output(result).bytes, call.variable(state).data);
  };
  keep(kOutputState, kNewOutputState);
  keep(kCellState, kNewCellState);
  return {};
}

}  // namespace

Status basic_lstm_float(const Call& call) { return run<FloatCell>(call); }

Status basic_lstm_uint8(const Call& call) { return run<ByteCell>(call); }

Status accepts_basic_lstm_uint8(const Graph& graph, const Node& node) {
  TWITE_REFUSE_UNLESS(
      node.attributes_as<SequenceAttributes>().form == SequenceAttributes::Form::kBasic,
      "only the basic form of LSTM takes uint8");
  const float scale = graph.output_of(node, basic_lstm::kNewCellState).quantization.scale();
  TWITE_REFUSE_UNLESS(power_of_two_exponent(scale) == -kCellBits, "the cell state has a scale of ",
                      scale, ", and must have 2^-11");
  return {};
}

}  // namespace twite::internal::reference
