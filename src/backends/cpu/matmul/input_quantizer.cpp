#include "backends/cpu/matmul/input_quantizer.h"

#include "backends/cpu/matmul/kernels/dot/rounding.h"

namespace twite::internal::cpu {

InputQuantizer::InputQuantizer(const PackedMatrix& matrix, const Geometry& shape, int threads,
                               ScratchLayout& layout)
    : matrix_(matrix),
      pixels_(shape.y.input * shape.x.input),
      count_(pixels_ * shape.channels),
      parts_(shape.batch < threads
                 ? static_cast<int>(count_chunks(static_cast<double>(count_) / 4, threads))
                 : 1),
      codings_(layout.add<RowCoding>(shape.batch)),
      bytes_(layout.add<uint8_t>(shape.batch * count_)),
      extremes_(layout.add<float>(int64_t{2} * parts_)) {}

Windows::Input InputQuantizer::run(const float* values, int64_t images,
                                   const RunContext& context) const {
  RowCoding* const codings = codings_.in(context.scratch);
  uint8_t* const bytes = bytes_.in(context.scratch);
  if (parts_ > 1) {
    for (int64_t image = 0; image < images; ++image) run_in_parts(values, image, context);
  } else {
    share_out(context.pool, images, static_cast<double>(images * count_) / 2,
              [&](int64_t first, int64_t end, int /*thread*/) {
                matrix_.quantize(bytes + first * count_, codings + first, values + first * count_,
                                 end - first, count_, matrix_.is_asymmetric);
              });
  }
  return {reinterpret_cast<const std::byte*>(bytes), codings, pixels_};
}

void InputQuantizer::run_in_parts(const float* values, int64_t image,
                                  const RunContext& context) const {
  float* const extremes = extremes_.in(context.scratch);
  const auto for_parts = [&](const auto& work) {
    context.pool.for_each(parts_, [&](int64_t part, int /*thread*/) {
      const int64_t first = count_ * part / parts_;
      work(part, image * count_ + first, count_ * (part + 1) / parts_ - first);
    });
  };
  for_parts([&](int64_t part, int64_t first, int64_t count) {
    TWITE_KERNEL_THAT_NEEDS(kDotProducts, matrix_.isa, find_extremes)(extremes + 2 * part,
                                                                      values + first, count);
  });
  for_parts([&](int64_t part, int64_t first, int64_t count) {
    const RowCoding coding = TWITE_KERNEL_THAT_NEEDS(kDotProducts, matrix_.isa, quantize_part)(
        bytes_.in(context.scratch) + first, values + first, count, extremes, int64_t{2} * parts_,
        matrix_.is_asymmetric);
    if (part == 0) codings_.in(context.scratch)[image] = coding;
  });
}

}  // namespace twite::internal::cpu
