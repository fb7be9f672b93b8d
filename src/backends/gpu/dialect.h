// The dialect that kernels are written in: what OpenCL C 1.2 and GLSL ES 3.1 have in common, under
// OpenCL's names. Casts are written int(x), vectors make_float4(x) or make_float4(x, y, z, w), and
// nothing converts by itself. Give min and max two vectors or two scalars, since Oclgrind misreads
// a mixed pair. The dialect has one statement of its own,
//
//   unroll (i < COUNT) { ... }
//
// which is written out before a driver sees it. Arrays that it indexes stay in registers whatever
// the compiler, and it costs none of the iterations that some drivers limit.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "backends/gpu/kernel.h"

namespace twite::internal::gpu {

// Grids are linear, and wrap at this width to stay within the 65,535 groups of an axis.
inline constexpr uint32_t kGridWidth = 1 << 19;

// The body with each `unroll` written out. A count is a number, a constant or an outer counter.
std::string unrolled(std::string_view body, std::span<const Kernel::Constant> constants);

// The definitions of the library's functions that the source calls, directly or not.
std::string functions_called_by(std::string_view source);

}  // namespace twite::internal::gpu
