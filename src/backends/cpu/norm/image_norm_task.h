#pragma once

#include "backends/cpu/pointwise/elementwise.h"
#include "backends/cpu/tasks.h"
#include "passes/patterns/normalization.h"

namespace twite::internal::cpu {

// For a norm of several pixels. The activation's function may be null.
TaskResult make_image_norm_task(const PlanContext& context, Isa isa, patterns::Normalization norm,
                                StripCall activation, TensorId output);

}  // namespace twite::internal::cpu
