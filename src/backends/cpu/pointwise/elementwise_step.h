// A chain of elementwise operators runs a strip at a time, so that what passes between them stays
// in L1. Integers are decoded to floats on the way in, and encoded on the way out.
#pragma once

#include <vector>

#include "backends/cpu/pointwise/kernels/strips.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/tasks.h"
#include "graph/features.h"

namespace twite::internal::cpu {

inline constexpr bool kHasQuantizedDivisions = build_runs(OpCode::kDiv, kQuantizedTypes);

// One operator, applied to the running value and perhaps to another operand.
struct Link {
  StripFunction function = nullptr;
  Parameters parameters;
  int operand = -1;  // An index into the step's inputs.
  bool operand_is_first = false;
  void (*on_rows)(const RowBlock&) = nullptr;  // The same function, if it takes two.
};

class ElementwiseStep final : public Step {
 public:
  ElementwiseStep(Isa isa, const Graph& graph) : isa_(isa), graph_(graph) {}

  void encode_as(const TensorDecl& output, Range range);

  TaskResult plan(const PlanContext& context) const override;

  std::vector<Link> links;
  const Node* quantized_pair = nullptr;    // The only link, if it combines two quantized tensors.
  TensorId quantized_divisor = kNoTensor;  // A zero in it fails the run.

 private:
  // Threads divide the output at multiples of this, so that they share no cache line.
  static constexpr int64_t kUnit = Buffer::kAlignment;

  struct Source;

  TaskResult plan_links(const PlanContext& context) const;
  bool is_pair_of_floats() const;
  void run(std::span<const Source> sources, std::span<Value> values, int64_t first, int64_t end,
           std::byte* bytes) const;

  Isa isa_;
  const Graph& graph_;
  Encoder encode_ = nullptr;  // Null for floats.
  Encoding encoding_;
  Range range_;  // What the encoding clamps to.
  int64_t output_bytes_ = 0;
};

}  // namespace twite::internal::cpu
