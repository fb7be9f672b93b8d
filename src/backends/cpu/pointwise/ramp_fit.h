#pragma once

#include <array>
#include <optional>

#include "backends/cpu/pointwise/kernels/ramp.h"
#include "graph/graph.h"

namespace twite::internal::cpu {

// A ramp that gives every entry of the table exactly, if one is found. Nearly all requantizations
// have one, and three in four leaky ReLUs.
std::optional<Ramp> fit_ramp(const std::array<uint8_t, 256>& table, const TensorDecl& input,
                             const TensorDecl& output);

}  // namespace twite::internal::cpu
