#include "backends/cpu/matmul/input_quantizer.h"

#include "backends/cpu/matmul/kernels/dot/rounding.h"

namespace twite::internal::cpu {

InputQuantizer::InputQuantizer(Isa isa, decltype(PackedMatrix::quantize) quantize,
                               const Geometry& shape, int threads, ScratchLayout& layout)
    : isa_(isa),
      quantize_(quantize),
      pixels_(shape.y.input * shape.x.input),
      count_(pixels_ * shape.channels),
      codings_(layout.add<RowCoding>(shape.batch)),
      bytes_(layout.add<uint8_t>(shape.batch * count_)),
      extremes_(isa, shape.batch < threads ? shape.batch : 0, count_,
                shape.batch < threads ? count_chunks(static_cast<double>(count_) / 4, threads) : 1,
                layout) {}

Windows::Input InputQuantizer::run(const float* values, int64_t images,
                                   const RunContext& context) const {
  RowCoding* const codings = codings_.in(context.scratch);
  uint8_t* const bytes = bytes_.in(context.scratch);
  if (extremes_.parts() > 1) {
    run_in_parts(values, images, context);
  } else {
    share_out(context.pool, images, static_cast<double>(images * count_) / 2,
              [&](int64_t first, int64_t end, int /*thread*/) {
                quantize_(bytes + first * count_, codings + first, values + first * count_,
                          end - first, count_, /*asymmetric=*/true);
              });
  }
  return {reinterpret_cast<const std::byte*>(bytes), codings, pixels_};
}

void InputQuantizer::run_in_parts(const float* values, int64_t images,
                                  const RunContext& context) const {
  extremes_.find(values, images, context);
  extremes_.for_parts(context.pool, images, [&](int64_t part, int64_t first, int64_t count) {
    const int64_t image = part / extremes_.parts();
    const std::span<const float> extremes = extremes_.of(image, context.scratch);
    const RowCoding coding = TWITE_KERNEL_THAT_NEEDS(kDotProducts, isa_, quantize_part)(
        bytes_.in(context.scratch) + first, values + first, count, extremes.data(),
        std::ssize(extremes), /*asymmetric=*/true);
    if (part % extremes_.parts() == 0) codings_.in(context.scratch)[image] = coding;
  });
}

}  // namespace twite::internal::cpu
