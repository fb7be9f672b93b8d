#include "backends/reference/neural/weighted_sums.h"

#include <algorithm>

#include "backends/reference/math/encoding.h"
#include "backends/reference/neural/blocks.h"
#include "backends/reference/neural/elements.h"
#include "backends/reference/neural/hybrid.h"
#include "backends/shared/fixed_point.h"
#include "graph/features.h"

namespace twite::internal::reference {
namespace {

// `run` elements in a row share a zero point, and the zero points repeat.
template <class T>
void center(std::span<const T> stored, const Quantization& quantization, size_t run,
            std::span<int16_t> centered) {
  const size_t zero_points = std::max<size_t>(quantization.zero_points.size(), 1);
  for (size_t first = 0; first < centered.size(); first += run) {
    const int32_t zero_point = quantization.zero_point(first / run % zero_points);
    for (size_t i = first; i < first + run; ++i) {
      centered[i] = static_cast<int16_t>(stored[i] - zero_point);
    }
  }
}

Result<const int16_t*> centered(const Call& call, const Value& value, DataType type, int64_t run) {
  if (type == DataType::kInt16) return value.elements<int16_t>().data();
  TWITE_ASSIGN(const std::span<int16_t> result, call.scratch<int16_t>(value.count()));
  if (type == DataType::kInt8) {
    center(value.elements<int8_t>(), value.quantization(), run, result);
  } else {
    center(value.elements<uint8_t>(), value.quantization(), run, result);
  }
  return static_cast<const int16_t*>(result.data());
}

// Early converters called symmetric hybrid weights uint8, though their bytes are signed.
DataType true_weight_type(const WeightedOperands& operands) {
  const bool is_signed = operands.input.type() == DataType::kFloat32 &&
                         operands.weights.quantization().zero_points.are_all(0);
  return is_signed ? DataType::kInt8 : operands.weights.type();
}

Result<const int16_t*> centered_weights(const Call& call, const WeightedOperands& operands) {
  const Value& weights = operands.weights;
  const int64_t block_size = weights.quantization().block_size;
  const int first_shared_axis =
      weights.quantization().is_per_tensor() ? 0 : operands.channel_axis + 1;
  const int64_t run =
      block_size != 0 ? block_size : weights.shape.count(first_shared_axis, weights.rank());
  return centered(call, weights, true_weight_type(operands), run);
}

void scale_hybrid_sums(const Quantization& weights, const IntegerTerms& terms, Value& output) {
  const std::span<float> results = output.mutable_elements<float>();
  const size_t channels = output.shape.last();
  const size_t row_size = results.size() / terms.row_steps.size();
  for (size_t i = 0; i < results.size(); ++i) {
    const float scale = terms.row_steps[i / row_size] * weights.scale(i % channels);
    results[i] = static_cast<float>(terms.sums[i]) * scale;
  }
}

void requantize_channel(const WeightedOperands& operands, const Arithmetic& arithmetic,
                        const int64_t* sums, int64_t channel, Value& output) {
  const float input_scale = operands.input.quantization().scale();
  const float weight_scale = operands.weights.quantization().scale(channel);
  const double sum_scale = arithmetic.multiplies_scales_in_float
                               ? double{input_scale * weight_scale}
                               : double{input_scale} * weight_scale;
  const double factor = sum_scale / output.quantization().scale();
  const Multiplier multiplier = to_multiplier(factor);
  constexpr int64_t kLargestBias = int64_t{1} << 60;
  const int64_t bias = operands.bias == nullptr ? 0 : operands.bias->integer_at(channel);
  for (int64_t i = channel, count = output.count(); i < count; i += output.shape.last()) {
    const int64_t sum = sums[i] + std::clamp(bias, -kLargestBias, kLargestBias);
    // Where TFLite's fixed point would overflow, there are no bits to agree with.
    const bool fits = arithmetic.rounding == Rounding::kFixedPoint64
                          ? std::abs(sum) < int64_t{1} << 47 && multiplier.fraction != 0
                          : sum == saturate<int32_t>(sum);
    int64_t steps = 0;
    switch (fits ? arithmetic.rounding : Rounding::kDouble) {
      case Rounding::kFixedPoint32:
        steps = rescale(static_cast<int32_t>(sum), multiplier);
        break;
      case Rounding::kFixedPoint64:
        steps = rescale_wide(sum, multiplier);
        break;
      case Rounding::kDouble:
        steps = nearest_step(static_cast<double>(sum) * factor);
        break;
    }
    store_integer(output, i, steps + output.quantization().zero_point());
  }
}

}  // namespace

Result<FloatTerms> float_terms(const Call& call, const WeightedOperands& operands) {
  std::span<const float> weights;
  if (kHasBlockwiseScales && operands.weights.quantization().has_blocks()) {
    TWITE_ASSIGN(weights, load_blocks(call, operands.weights));
  } else {
    TWITE_ASSIGN(weights, as_floats(call, operands.weights));
  }
  const std::span<float> sums = call.output().mutable_elements<float>();
  std::fill(sums.begin(), sums.end(), 0.0F);
  return FloatTerms{operands.input.elements<float>().data(), weights.data(), sums.data()};
}

Result<IntegerTerms> integer_terms(const Call& call, const WeightedOperands& operands,
                                   const Arithmetic& arithmetic) {
  const Value& input = operands.input;
  IntegerTerms terms = {};
  TWITE_ASSIGN(terms.weights, centered_weights(call, operands));
  TWITE_ASSIGN(const std::span<int64_t> sums, call.scratch<int64_t>(call.output().count()));
  terms.sums = sums.data();
  if (!kHasFloats || input.type() != DataType::kFloat32) {
    TWITE_ASSIGN(terms.input, centered(call, input, input.type(), input.count()));
    return terms;
  }

  TWITE_ASSIGN(const std::span<int16_t> levels, call.scratch<int16_t>(input.count()));
  TWITE_ASSIGN(const std::span<float> steps, call.scratch<float>(arithmetic.hybrid_rows));
  const size_t size = levels.size() / steps.size();
  for (size_t row = 0; row < steps.size(); ++row) {
    steps[row] = quantize_row(input.elements<float>().subspan(row * size, size),
                              /*asymmetric=*/true, levels.subspan(row * size, size));
  }
  terms.input = levels.data();
  terms.row_steps = steps;
  return terms;
}

Status add_float_bias(const Call& call, const WeightedOperands& operands) {
  if (operands.bias == nullptr) return {};
  TWITE_ASSIGN(const std::span<const float> bias, as_floats(call, *operands.bias));
  const std::span<float> output = call.output().mutable_elements<float>();
  for (size_t first = 0; first < output.size(); first += bias.size()) {
    for (size_t channel = 0; channel < bias.size(); ++channel)
      output[first + channel] += bias[channel];
  }
  return {};
}

Status finish_integer_sums(const Call& call, const WeightedOperands& operands,
                           const Arithmetic& arithmetic, const IntegerTerms& terms) {
  Value& output = call.output();
  if (kHasFloats && output.type() == DataType::kFloat32) {
    scale_hybrid_sums(operands.weights.quantization(), terms, output);
    return add_float_bias(call, operands);
  }
  if (output.type() == DataType::kInt32) {
    for (int64_t i = 0; i < output.count(); ++i) store_integer(output, i, terms.sums[i]);
    return {};
  }
  for (int64_t channel = 0; channel < output.shape.last(); ++channel) {
    requantize_channel(operands, arithmetic, terms.sums, channel, output);
  }
  return {};
}

float dot(const float* a, const float* b, int64_t count) {
  // Short partial sums need not wait for each other, and lose little before they join the total.
  constexpr int kLanes = 8;
  constexpr int64_t kPiece = 64 * kLanes;
  double sum = 0;
  int64_t i = 0;
  while (i + kLanes <= count) {
    float lanes[kLanes] = {};
    for (const int64_t end = std::min(i + kPiece, count); i + kLanes <= end; i += kLanes) {
#pragma GCC unroll kLanes
      for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += a[i + lane] * b[i + lane];
    }
    for (const float lane : lanes) sum += lane;
  }
  for (; i < count; ++i) sum += a[i] * b[i];
  return static_cast<float>(sum);
}

int64_t dot(const int16_t* a, const int16_t* b, int64_t count) {
  int64_t sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += int64_t{a[i]} * b[i];
  return sum;
}

}  // namespace twite::internal::reference
