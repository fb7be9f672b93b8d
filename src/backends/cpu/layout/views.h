#pragma once

#include "backends/cpu/tasks.h"

namespace twite::internal::cpu {

// For a step that `is_view`.
TaskResult make_view_task(TensorId from, TensorId to);

}  // namespace twite::internal::cpu
