// Moves whose vectors need only a shuffle or two, on units of 1, 2, 4 or 8 bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

// Planes are `stride` bytes apart, and hold `count` units each.
using WeaveFunction = void (*)(std::byte* target, const std::byte* source, int64_t stride,
                               int64_t count);

inline constexpr int kMostPlanes = 4;

// From 2 to kMostPlanes planes to pixels with a unit of each, or back. There are at least
// kFewestWoven pixels.
inline constexpr int kFewestWoven = 16;

template <Isa I>
WeaveFunction interleaver(int unit_bytes, int planes);
template <Isa I>
WeaveFunction deinterleaver(int unit_bytes, int planes);

// Reverses rows that abut, and takes their number in the place of a stride.
// The first one's last unit is at `source`.
template <Isa I>
WeaveFunction reverser(int unit_bytes, int64_t count);

}  // namespace twite::internal::cpu
