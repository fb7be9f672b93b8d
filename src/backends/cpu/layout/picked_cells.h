// For operators that go by index. All the indices are checked and numbered first, which leaves a
// loop that only copies or adds.
#pragma once

#include <cstdint>
#include <span>

#include "graph/value.h"

namespace twite::internal::cpu {

// Numbers the cell of `indexed` that each group of int32 or int64 indices picks.
Status pick_cells(const Value& indices, const Shape& indexed, std::span<uint64_t> cells);

}  // namespace twite::internal::cpu
