// Quantizes a dynamic-range layer's input, on all threads. Each image, which for a fully connected
// layer is a row, gets a coding of its own.
#pragma once

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/image_extremes.h"
#include "backends/cpu/matmul/windows.h"

namespace twite::internal::cpu {

class InputQuantizer {
 public:
  InputQuantizer(Isa isa, decltype(PackedMatrix::quantize) quantize, const Geometry& shape,
                 int threads, ScratchLayout& layout);

  // Takes the first `images`.
  Windows::Input run(const float* values, int64_t images, const RunContext& context) const;

 private:
  void run_in_parts(const float* values, int64_t images, const RunContext& context) const;

  Isa isa_;
  decltype(PackedMatrix::quantize) quantize_;
  int64_t pixels_;  // Of an image.
  int64_t count_;
  ScratchLayout::Part<RowCoding> codings_;
  ScratchLayout::Part<uint8_t> bytes_;
  ImageExtremes extremes_;  // If there are too few images for each thread to take whole ones.
};

}  // namespace twite::internal::cpu
