// LOG_SOFTMAX and L2_NORMALIZATION. A row of bytes is only decoded in a way of its own and encoded
// again. That way comes of a sum of integers, so every platform gives the same result.
#include "backends/cpu/norm/kernels/row_functions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/tasks.h"
#include "base/bit_cast.h"
#include "base/portable_math.h"

namespace twite::internal::cpu {
namespace {

// With the bits of `flip` inverted in each.
uint8_t largest_byte(std::span<const uint8_t> row, uint8_t flip) {
  constexpr size_t kBlock = 16;
  uint8_t peak = 0;
  if (row.size() < kBlock) {
#pragma GCC unroll 4
    for (const uint8_t byte : row) peak = std::max<uint8_t>(peak, byte ^ flip);
    return peak;
  }
  uint8_t peaks[kBlock] = {};
  for (size_t next = 0; next < row.size(); next += kBlock) {
    const uint8_t* const block = &row[std::min(next, row.size() - kBlock)];
    for (size_t i = 0; i < kBlock; ++i) peaks[i] = std::max<uint8_t>(peaks[i], block[i] ^ flip);
  }
  for (const uint8_t lane : peaks) peak = std::max(peak, lane);
  return peak;
}

using FourFloats [[gnu::vector_size(16)]] = float;

// Within 1e-5, which is far less than a step, and the same on every platform.
FourFloats quick_log(FourFloats x) {
  using FourInts [[gnu::vector_size(16)]] = int32_t;
  const FourInts power = (bit_cast<FourInts>(x) - bit_cast<int32_t>(0.70710678F)) >> 23;
  const auto m = bit_cast<FourFloats>(bit_cast<FourInts>(x) - (power << 23));
  const FourFloats ratio = (m - 1) / (m + 1);
  return __builtin_convertvector(power, FourFloats) * 0.69314718F +
         ratio * (2 + ratio * ratio * (2.0F / 3 + ratio * ratio * 0.4F));
}

class RowFunctionStep : public Step {
 public:
  RowFunctionStep(Builder& builder, const Node& node) {
    builder.take(*this, node);
    inputs = overwritable = {node.inputs[0]};
    kernel = builder.kernel_name(builder.graph.output_of(node).type,
                                 node.code == OpCode::kLogSoftmax ? "log softmax" : "L2 norm");
  }

  TaskResult plan(const PlanContext& context) const final {
    const Value& input = context.values[inputs[0]];
    if (input.count() == 0) return make_idle_task(context);
    const int64_t length = input.shape.last();
    return make_task(context, {input.count() / length, static_cast<double>(input.count())},
                     [this, length](std::span<Value> values, const Share& share) {
                       const size_t at = share.first * length * values[inputs[0]].element_bytes();
                       run(values[outputs[0]].data + at, values[inputs[0]].data + at,
                           share.end - share.first, length);
                     });
  }

 private:
  virtual void run(std::byte* output, const std::byte* input, int64_t rows,
                   int64_t length) const = 0;
};

template <RowFunction F>
class FloatRowsStep final : public RowFunctionStep {
 public:
  FloatRowsStep(Builder& builder, const Node& node)
      : RowFunctionStep(builder, node), function_(TWITE_KERNEL(builder.isa, map_rows, F)) {}

 private:
  void run(std::byte* output, const std::byte* input, int64_t rows, int64_t length) const override {
    function_(reinterpret_cast<float*>(output), reinterpret_cast<const float*>(input), rows,
              length);
  }

  void (*function_)(float*, const float*, int64_t, int64_t);
};

template <RowFunction F>
class ByteRowsStep final : public RowFunctionStep {
 public:
  ByteRowsStep(Builder& builder, const Node& node)
      : RowFunctionStep(builder, node),
        decode_(decoder_of(builder.isa, DataType::kInt8)),
        encode_(encoder_of(builder.isa, DataType::kInt8)),
        decoding_(decoding_of(builder.graph.input_of(node, 0))),
        encoding_(encoding_of(builder.graph.output_of(node))) {
    // TFLite fixes the output's step, whatever the file says.
    encoding_.scale = F == RowFunction::kLogSoftmax ? 16 : 128;
    for (int i = 0; i < 256; ++i) {
      const auto centred = static_cast<int32_t>((i ^ decoding_.flip) - decoding_.offset);
      terms_[i] = F == RowFunction::kL2Normalization
                      ? centred * centred
                      : static_cast<int32_t>(0x1p30 * portable_exp(-double{decoding_.scale} * i));
    }
  }

 private:
  static constexpr int64_t kTogether = 16;

  // Results gather in a strip, which may hold many rows or part of one.
  void run(std::byte* output, const std::byte* input, int64_t rows, int64_t length) const override {
    constexpr int64_t kRoom = 1024;
    float strip[kRoom];
    int64_t held = 0;
    const auto* row = reinterpret_cast<const uint8_t*>(input);
    Decoding decodings[kTogether];
    std::fill_n(decodings, kTogether, decoding_);
    for (int64_t number = 0; number < rows; ++number, row += length) {
      if (number % kTogether == 0) fit(decodings, row, std::min(kTogether, rows - number), length);
      for (int64_t done = 0; done < length;) {
        const int64_t count = std::min(length - done, kRoom - held);
        decode(strip + held, row + done, count, decodings[number % kTogether]);
        done += count;
        held += count;
        if (held < kRoom && number + 1 < rows) break;
        encode_(reinterpret_cast<uint8_t*>(output), strip, held, encoding_);
        output += std::exchange(held, 0);
      }
    }
  }

  // Part of a vector is slow to load and store.
  void decode(float* to, const uint8_t* from, int64_t count, const Decoding& coding) const {
    const int64_t whole = count / 8 * 8;
    if (whole > 0) decode_(to, from, whole, coding);
    for (int64_t i = whole; i < count; ++i)
      to[i] = (static_cast<float>(from[i] ^ coding.flip) - coding.offset) * coding.scale;
  }

  // Sets each row's offset for a softmax, or else its scale. Each ends in a long chain of
  // arithmetic, which all go through side by side.
  void fit(Decoding* decodings, const uint8_t* bytes, int64_t rows, int64_t length) const {
    const auto flip = static_cast<uint8_t>(decoding_.flip);
    float peaks[kTogether] = {};
    FourFloats sums[kTogether / 4] = {};
    for (int64_t i = 0; i < rows; ++i) {
      const std::span<const uint8_t> row(bytes + i * length, length);
      const int peak = F == RowFunction::kLogSoftmax ? largest_byte(row, flip) : 0;
      int64_t sum = 0;
#pragma GCC unroll 4
      for (const uint8_t byte : row)
        sum += terms_[F == RowFunction::kLogSoftmax ? peak - (byte ^ flip) : byte];
      peaks[i] = static_cast<float>(peak);
      sums[i / 4][i % 4] = static_cast<float>(sum);
    }
    if constexpr (F == RowFunction::kLogSoftmax) {
      for (FourFloats& four : sums) four = quick_log(four * 0x1p-30F) / decoding_.scale;
      for (int64_t i = 0; i < rows; ++i) decodings[i].offset = peaks[i] + sums[i / 4][i % 4];
    } else {
      for (int64_t i = 0; i < rows; ++i)
        decodings[i].scale = 1 / std::sqrt(std::max(sums[i / 4][i % 4], 1.0F));
    }
  }

  Decoder decode_;
  Encoder encode_;
  Decoding decoding_;
  Encoding encoding_;
  std::array<int32_t, 256> terms_;  // By a byte, or for a softmax by its distance from the peak.
};

template <class Kind>
constexpr KernelVariant over_rows(OpCode code, TypeSet types) {
  return {"row function", code, types, accepts_same_type,
          [](Builder& builder, const Node& node) -> StepResult {
            return std::make_unique<Kind>(builder, node);
          }};
}

constexpr KernelVariant kRowFunctionTable[] = {
    over_rows<FloatRowsStep<RowFunction::kLogSoftmax>>(OpCode::kLogSoftmax, DataType::kFloat32),
    over_rows<ByteRowsStep<RowFunction::kLogSoftmax>>(OpCode::kLogSoftmax, kByteTypes),
    over_rows<FloatRowsStep<RowFunction::kL2Normalization>>(OpCode::kL2Normalization,
                                                            DataType::kFloat32),
    over_rows<ByteRowsStep<RowFunction::kL2Normalization>>(OpCode::kL2Normalization, kByteTypes),
};

}  // namespace

extern const VariantFamily kRowFunctionVariants = selected<kRowFunctionTable>();

}  // namespace twite::internal::cpu
