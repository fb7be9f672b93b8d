#include "backends/cpu/norm/image_norm_task.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/norm/kernels/channel_moments.h"

namespace twite::internal::cpu {
namespace {

using patterns::Normalization;

// Threads share the parts of a large image, and else the images. Parts go by the shape alone, so
// that results do not depend on the threads.
class ImageNormTask final : public Task {
 public:
  ImageNormTask(Isa isa, Normalization norm, StripCall activation, TensorId output, int threads)
      : isa_(isa),
        norm_(std::move(norm)),
        activation_(activation),
        output_(output),
        channels_(norm_.groups * norm_.length),
        padded_channels_(round_up(channels_, traits_of(isa).lanes)) {
    constexpr int64_t kLeastPartPixels = 128;
    constexpr int64_t kLeastPartElements = 16 << 10;
    constexpr int64_t kMostParts = 64;
    parts_ = std::clamp<int64_t>(
        norm_.pixels / std::max(kLeastPartPixels, kLeastPartElements / channels_), 1, kMostParts);
    ScratchLayout layout;
    moments_ = layout.add<double>(2 * parts_ * padded_channels_);
    terms_ = layout.add<float>(2 * channels_);
    scratch_each_ = layout.bytes();
    scratch_bytes = scratch_each_ * (parts_ == 1 ? threads : 1);
  }

  Status run(const RunContext& context) override {
    const int64_t elements = norm_.pixels * channels_;
    const double cycles = static_cast<double>(elements) / 8;
    const auto image_at = [&](int64_t batch, int thread) {
      return Image{data_of<float>(context.values[norm_.aliases[0]]) + batch * elements,
                   data_of<float>(context.values[output_]) + batch * elements,
                   context.scratch + thread * scratch_each_};
    };
    if (parts_ == 1) {
      share_out(context.pool, norm_.batches, 2 * cycles * static_cast<double>(norm_.batches),
                [&](int64_t first, int64_t end, int thread) {
                  for (; first < end; ++first) {
                    const Image image = image_at(first, thread);
                    measure(image, 0);
                    settle(image);
                    normalize(image, 0);
                  }
                });
      return {};
    }
    for (int64_t batch = 0; batch < norm_.batches; ++batch) {
      const Image image = image_at(batch, 0);
      for (const auto pass : {&ImageNormTask::measure, &ImageNormTask::normalize}) {
        if (pass == &ImageNormTask::normalize) settle(image);
        share_out(context.pool, parts_, cycles, [&](int64_t first, int64_t end, int /*thread*/) {
          for (; first < end; ++first) (this->*pass)(image, first);
        });
      }
    }
    return {};
  }

 private:
  struct Image {
    const float* input;
    float* output;
    std::byte* scratch;
  };

  int64_t first_pixel_of(int64_t part) const { return norm_.pixels * part / parts_; }

  Moments moments_of(const Image& image, int64_t part) const {
    double* const sums = moments_.in(image.scratch) + 2 * part * padded_channels_;
    return {sums, sums + padded_channels_};
  }

  void measure(const Image& image, int64_t part) const {
    const int64_t first = first_pixel_of(part);
    TWITE_KERNEL(isa_, measure_channels)
    (moments_of(image, part), image.input + first * channels_, first_pixel_of(part + 1) - first,
     channels_, norm_.is_centred ? image.input : nullptr);
  }

  // Gives each channel its group's mean, and then its factor.
  void settle(const Image& image) const {
    const auto [sums, squares] = moments_of(image, 0);
    for (int64_t part = 1; part < parts_; ++part) {
      const double* const own = moments_of(image, part).sums;
      for (int64_t i = 0; i < 2 * padded_channels_; ++i) sums[i] += own[i];
    }
    const auto pixels = static_cast<double>(norm_.pixels);
    const double share = 1 / (pixels * static_cast<double>(norm_.length));
    float* const means = terms_.in(image.scratch);
    for (int64_t first = 0, end = 0; first < channels_; first = end) {
      end = first + norm_.length;
      // All distances are moved to the origin of the group's first channel.
      const double origin = norm_.is_centred ? image.input[first] : 0;
      double sum = 0;
      double square = 0;
      for (int64_t c = first; c < end; ++c) {
        const double offset = norm_.is_centred ? image.input[c] - origin : 0;
        const double moved = sums[c] + offset * pixels;
        square += squares[c] + offset * (sums[c] + moved);
        sum += moved;
      }
      const double mean = sum * share;
      const auto variance = static_cast<float>(std::max(square * share - mean * mean, 0.0));
      const float inverse = 1 / std::sqrt(variance + norm_.epsilon);
      for (int64_t c = first; c < end; ++c) {
        means[c] = static_cast<float>(origin + mean);
        means[channels_ + c] = inverse * norm_.scale[c];
      }
    }
  }

  void normalize(const Image& image, int64_t part) const {
    constexpr int64_t kElementsInL1 = 2048;
    const float* const means = terms_.in(image.scratch);
    const int64_t together = divide_up(kElementsInL1, channels_);
    const int64_t end = first_pixel_of(part + 1);
    for (int64_t first = first_pixel_of(part); first < end; first += together) {
      const int64_t pixels = std::min(together, end - first);
      float* const results = image.output + first * channels_;
      TWITE_KERNEL(isa_, map_channels)
      (results, image.input + first * channels_, pixels, channels_,
       {means, means + channels_, norm_.shift.data()});
      activation_.apply_in_place(results, pixels * channels_);
    }
  }

  Isa isa_;
  Normalization norm_;
  StripCall activation_;
  TensorId output_;
  int64_t channels_;
  int64_t padded_channels_;
  int64_t parts_;
  ScratchLayout::Part<double> moments_;
  ScratchLayout::Part<float> terms_;
  size_t scratch_each_;
};

}  // namespace

TaskResult make_image_norm_task(const PlanContext& context, Isa isa, Normalization norm,
                                StripCall activation, TensorId output) {
  return std::make_unique<ImageNormTask>(isa, std::move(norm), activation, output, context.threads);
}

}  // namespace twite::internal::cpu
