// Finds what a dynamic-range layer rounds each image by, with several threads on one image.
#pragma once

#include "backends/cpu/direct_task.h"
#include "backends/cpu/matmul/kernels/dot/rounding.h"

namespace twite::internal::cpu {

class ImageExtremes {
 public:
  // Each image has `count` elements.
  ImageExtremes(Isa isa, int64_t images, int64_t count, int64_t parts, ScratchLayout& layout)
      : isa_(isa), count_(count), parts_(parts), extremes_(layout.add<float>(2 * parts * images)) {}

  // Calls work(part, first element, count of them) for each part of each image, counted together.
  template <class Work>
  void for_parts(ThreadPool& pool, int64_t images, const Work& work) const {
    const auto start_of = [&](int64_t part) {
      return part / parts_ * count_ + count_ * (part % parts_) / parts_;
    };
    share_out(pool, images * parts_, static_cast<double>(images * count_) / 4,
              [&](int64_t part, int64_t end, int /*thread*/) {
                for (; part < end; ++part)
                  work(part, start_of(part), start_of(part + 1) - start_of(part));
              });
  }

  void find(const float* values, int64_t images, const RunContext& context) const {
    for_parts(context.pool, images, [&](int64_t part, int64_t first, int64_t count) {
      TWITE_KERNEL_THAT_NEEDS(kDotProducts, isa_, find_extremes)(
          extremes_.in(context.scratch) + 2 * part, values + first, count);
    });
  }

  // Floats that are rounded just as the whole image would be.
  std::span<const float> of(int64_t image, std::byte* scratch) const {
    return {extremes_.in(scratch) + 2 * parts_ * image, static_cast<size_t>(2 * parts_)};
  }

  int64_t parts() const { return parts_; }

 private:
  Isa isa_;
  int64_t count_;
  int64_t parts_;
  ScratchLayout::Part<float> extremes_;
};

}  // namespace twite::internal::cpu
