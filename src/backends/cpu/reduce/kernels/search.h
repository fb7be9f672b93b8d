// Finds the largest elements, and where they are.
//
// Elements of every type are compared as int32 keys, which takes one cycle and needs no care for
// NaNs. A float's key has its sign and magnitude, so both zeros are 0, and a NaN's is the lowest.
#pragma once

#include <cstdint>

#include "backends/cpu/conv/kernels/geometry.h"
#include "backends/cpu/isa.h"

namespace twite::internal::cpu {

struct SearchJob {
  const void* values = nullptr;
  int64_t readable = 0;  // How many elements are left in their tensor.
  int64_t lines = 0;
  int64_t length = 0;  // Of a line.
  int64_t stride = 0;  // From one row to the next.
  int32_t flip = 0;    // Bits to invert in each element: for signed bytes, or to find the least.

  // For each line, its largest key and, unless null, the first place that has it. For columns,
  // each may be written up to a vector past its end.
  int32_t* keys = nullptr;
  int32_t* places = nullptr;
};

// Lines are rows, or columns. T is float, int32_t, int16_t or uint8_t.
template <Isa I, class T>
void search_rows(const SearchJob& given);
template <Isa I, class T>
void search_columns(const SearchJob& given);

// A pool that keeps each maximum's tap, plus `nudge`, as a float.
struct ArgmaxPoolJob {
  Geometry geometry;
  float nudge = 0;
  float* large = nullptr;  // The image that the window slides over.
  float* maxima = nullptr;
  float* places = nullptr;
};

// Each takes rows `first` to `end` - 1 of all the images of maxima.
template <Isa I>
void pool_with_places(const ArgmaxPoolJob& job, int64_t first, int64_t end);

// Writes the large image, which the windows must tile. Tells whether each place is in its window.
template <Isa I>
bool unpool(const ArgmaxPoolJob& job, int64_t first, int64_t end);

}  // namespace twite::internal::cpu
