#include "backends/cpu/pointwise/elementwise_step.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/pointwise/quantized_pair.h"
#include "backends/cpu/pointwise/row_walk.h"
#include "graph/features.h"

namespace twite::internal::cpu {
namespace {

bool holds_zero(const Value& value) {
  const int32_t zero = value.quantization().zero_point();
  if (value.type() != DataType::kInt16)
    return value.bytes > 0 && std::memchr(value.data, zero, value.bytes) != nullptr;
  const std::span<const int16_t> levels = value.elements<int16_t>();
  return std::find(levels.begin(), levels.end(), zero) != levels.end();
}

}  // namespace

struct ElementwiseStep::Source {
  Operand operand;
  TensorId id;
  int64_t prepared_at;
  Decoder decode = nullptr;  // Null for floats.
  Decoding decoding = {};
};

void ElementwiseStep::encode_as(const TensorDecl& output, Range range) {
  range_ = range;
  encoding_ = encoding_of(output, range);
  encode_ = encoder_of(isa_, output.type);
  output_bytes_ = bits_of(output.type) / 8;
}

TaskResult ElementwiseStep::plan(const PlanContext& context) const {
  if (!kHasQuantizedDivisions || quantized_divisor == kNoTensor) return plan_links(context);
  TWITE_ASSIGN(std::unique_ptr<Task> division, plan_links(context));
  const size_t scratch_bytes = division->scratch_bytes;
  return make_direct_task(
      [this, division = std::move(division)](const RunContext& run) {
        return holds_zero(run.values[quantized_divisor]) ? run_failed({"division by zero"})
                                                         : division->run(run);
      },
      scratch_bytes);
}

TaskResult ElementwiseStep::plan_links(const PlanContext& context) const {
  const Value& output = context.values[outputs[0]];
  const int64_t count = output.count();
  if (count == 0) return make_idle_task(context);
  if (quantized_pair != nullptr) {
    TaskResult task =
        plan_quantized_pair(context, isa_, graph_, *quantized_pair, outputs[0], range_);
    if (!task.ok() || *task != nullptr) return task;
  }
  if (kHasFloats && is_pair_of_floats()) {
    const RowWalk walk(context, isa_, inputs[0], inputs[1], outputs[0]);
    constexpr int64_t kShortestRow = 16;  // For x86's kernels, which start a row quickly.
    if (kIsOnX86 ? walk.has_long_blocks(kShortestRow) : walk.has_long_rows())
      return walk.plan(context, 0.5, links[0].on_rows);
  }
  std::vector<Source> sources;
  int64_t bytes = bytes_of_floats(2 * kStripRoom);
  for (const TensorId id : inputs) {
    const Value& input = context.values[id];
    const auto width = static_cast<int64_t>(input.element_bytes());
    Source source = {Operand(isa_, input.shape, output.shape, width), id, bytes};
    if (input.type() != DataType::kFloat32) {
      source.decode = decoder_of(isa_, input.type());
      source.decoding = decoding_of(*input.decl);
    }
    bytes += round_up(source.operand.prepared_bytes(), kUnit);
    sources.push_back(source);
  }
  const Workload load = {
      .units = divide_up(count, kUnit),
      .cycles = static_cast<double>(count) * static_cast<double>(links.size() + 2) / 6,
      .scratch_each = static_cast<uint64_t>(bytes)};
  return make_task(
      context, load,
      [this, count, sources = std::move(sources)](std::span<Value> values, const Share& share) {
        run(sources, values, share.first * kUnit, std::min(share.end * kUnit, count),
            share.scratch);
      });
}

bool ElementwiseStep::is_pair_of_floats() const {
  const auto is_float = [&](TensorId id) { return graph_.tensors[id].type == DataType::kFloat32; };
  return links.size() == 1 && links[0].on_rows != nullptr && !links[0].operand_is_first &&
         inputs.size() == 2 && is_float(inputs[0]) && is_float(inputs[1]) && is_float(outputs[0]);
}

void ElementwiseStep::run(std::span<const Source> sources, std::span<Value> values, int64_t first,
                          int64_t end, std::byte* bytes) const {
  auto* const scratch = reinterpret_cast<float*>(bytes);
  size_t passes = links.size() + (encode_ != nullptr ? 1 : 0);
  for (const Source& source : sources) {
    source.operand.prepare(values[source.id].data, bytes + source.prepared_at);
    passes += (source.decode != nullptr ? 1 : 0) + (source.operand.is_broadcast() ? 1 : 0);
  }
  // A lone pass needs no scratch, but a sine reads its strip twice.
  const int64_t longest = passes == 1 ? 16 * kStrip : kStrip;
  for (; first < end; first += longest) {
    const int64_t count = std::min(longest, end - first);
    const auto read = [&](const Source& source, float* strip) -> const float* {
      // Integers are gathered at the strip's end, which decoding reads before it writes.
      const int64_t skipped =
          source.operand.is_broadcast() ? kStrip * (4 - source.operand.element_bytes()) : 0;
      const std::byte* const elements =
          source.operand.read(values[source.id].data, bytes + source.prepared_at, first, count,
                              reinterpret_cast<std::byte*>(strip) + skipped);
      if (source.decode == nullptr) return reinterpret_cast<const float*>(elements);
      source.decode(strip, reinterpret_cast<const uint8_t*>(elements), count, source.decoding);
      return strip;
    };
    // Only the last link writes the output, which may be the memory of any of the operands.
    float* const result = encode_ != nullptr ? scratch : data_of<float>(values[outputs[0]]) + first;
    const float* value = read(sources[0], links.empty() ? result : scratch);
    for (const Link& link : links) {
      const float* other =
          link.operand < 0 ? value : read(sources[link.operand], scratch + kStripRoom);
      float* const to = &link == &links.back() ? result : scratch;
      link.function(to, link.operand_is_first ? other : value,
                    link.operand_is_first ? value : other, count, link.parameters);
      value = to;
    }
    if (encode_ == nullptr) continue;
    encode_(data_of<uint8_t>(values[outputs[0]]) + first * output_bytes_, value, count, encoding_);
  }
}

}  // namespace twite::internal::cpu
