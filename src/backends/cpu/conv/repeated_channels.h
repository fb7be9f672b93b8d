#pragma once

#include "backends/cpu/variant.h"

namespace twite::internal::cpu {

// A float step that sees each channel of its first input `times` times over.
std::unique_ptr<Step> with_repeated_channels(Isa isa, std::unique_ptr<Step> step, int64_t times);

}  // namespace twite::internal::cpu
