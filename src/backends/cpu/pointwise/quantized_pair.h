// ADD, SUB and MUL of two quantized tensors in one pass, for the types and scales that have a
// kernel.
#pragma once

#include <optional>

#include "backends/cpu/pointwise/kernels/coding.h"
#include "backends/cpu/pointwise/quantization.h"
#include "backends/cpu/tasks.h"

namespace twite::internal::cpu {

// For an ADD or a SUB whose first operand is `a`. Nothing if its scales are too far apart.
std::optional<ByteSum> byte_sum_of(const Graph& graph, const Node& node, TensorId a, Range range);

// For a MUL whose first operand is `a`.
ByteProduct byte_product_of(const Graph& graph, const Node& node, TensorId a, Range range);

// Null if there is no such kernel. The result goes to `output`, clamped to `range`.
TaskResult plan_quantized_pair(const PlanContext& context, Isa isa, const Graph& graph,
                               const Node& node, TensorId output, Range range);

}  // namespace twite::internal::cpu
