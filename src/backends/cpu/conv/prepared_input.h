// Float steps that see a changed copy of their first input.
#pragma once

#include "backends/cpu/variant.h"

namespace twite::internal::cpu {

// Each channel comes `times` times over.
std::unique_ptr<Step> with_repeated_channels(Isa isa, std::unique_ptr<Step> step, int64_t times);

// Each image is rounded to 255 steps across its range, as TFLite rounds it for int8 weights. A
// float kernel then gives what the integer sums would.
std::unique_ptr<Step> with_rounded_input(Isa isa, std::unique_ptr<Step> step);

}  // namespace twite::internal::cpu
