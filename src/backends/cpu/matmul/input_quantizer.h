// Quantizes a dynamic-range layer's input, on all threads. Each image, which for a fully connected
// layer is a row, gets a coding of its own.
#pragma once

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/windows.h"

namespace twite::internal::cpu {

class InputQuantizer {
 public:
  InputQuantizer(const PackedMatrix& matrix, const Geometry& shape, int threads,
                 ScratchLayout& layout);

  // Takes the first `images`.
  Windows::Input run(const float* values, int64_t images, const RunContext& context) const;

 private:
  void run_in_parts(const float* values, int64_t image, const RunContext& context) const;

  const PackedMatrix& matrix_;
  int64_t pixels_;  // Of an image.
  int64_t count_;
  int parts_;  // Of each image, if those are too few for the threads.
  ScratchLayout::Part<RowCoding> codings_;
  ScratchLayout::Part<uint8_t> bytes_;
  ScratchLayout::Part<float> extremes_;
};

}  // namespace twite::internal::cpu
