// The work is a grid: bands of output pixels by stripes of panels, each sized for L2.
#include "backends/cpu/matmul/matrix_task.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "backends/cpu/matmul/input_quantizer.h"
#include "backends/cpu/matmul/windows.h"
#include "graph/features.h"

namespace twite::internal::cpu {
namespace {

constexpr int64_t kBandBytes = 96 << 10;
constexpr int64_t kStripeBytes = 128 << 10;

// Long bands start on a multiple of this, which every tile's height divides.
constexpr int64_t kBandStep = 24;

// Of AMX or SME, with their operands' journeys counted.
constexpr double kUnitProductsInCycle = 256;

// A stripe of this many spends a few hundredths of its time on looking through its rows.
constexpr int64_t kPanelsForASurvey = 16;

constexpr int64_t kFewestPixels = 12;  // In a band.

class MatrixTask final : public Task {
 public:
  MatrixTask(const LayerStep& step, const PackedMatrix& matrix, const Geometry& geometry,
             const Epilogue& epilogue)
      : step_(step),
        matrix_(matrix),
        images_(geometry.batch),
        image_pixels_(geometry.y.input * geometry.x.input),
        windows_(matrix, geometry),
        epilogue_(epilogue),
        panels_(std::ssize(matrix.layout.panels)),
        weight_bytes_(static_cast<int64_t>(matrix.layout.bytes)) {
    multiply_adds = windows_.multiply_adds();
  }

  Status plan(const Geometry& geometry, int threads) {
    divide_work(threads);
    TWITE_REFUSE_UNLESS(chunks() < INT32_MAX, "it is too large");
    TWITE_ASSIGN(scratch_each_, windows_.plan_bands(band_pixels_));
    staged_.resize(threads);
    scratch_bytes = scratch_each_ * threads;
    if (kHasFloats && matrix_.quantize != nullptr) {
      ScratchLayout layout;
      layout.add<std::byte>(static_cast<int64_t>(scratch_bytes));
      quantizer_.emplace(matrix_.isa, matrix_.quantize, geometry, threads, layout);
      scratch_bytes = layout.bytes();
    }
    return {};
  }

  Status run(const RunContext& context) override {
    const int64_t pixels =
        kHasFloats && takes_rows() ? rows_before_padding(context.values) : windows_.pixels();
    Windows::Input input = {context.values[step_.inputs[0]].data};
    if (kHasFloats && quantizer_) {
      input = quantizer_->run(reinterpret_cast<const float*>(input.data),
                              takes_rows() ? pixels : images_, context);
    }
    std::fill(staged_.begin(), staged_.end(), StagedBand{});
    // Threads keep their shares of what is left.
    const int64_t band_pixels = !kHasFloats || pixels == windows_.pixels()
                                    ? band_pixels_
                                    : round_up(divide_up(pixels, bands_), 2);
    context.pool.for_each(static_cast<int>(chunks()), [&](int chunk, int thread) {
      std::byte* scratch = context.scratch + thread * scratch_each_;
      const int64_t number = chunk / stripes_;
      const int64_t stripe = chunk % stripes_;
      const int64_t first = number % bands_ * band_pixels;
      if (kHasFloats && first >= pixels) return;
      const Windows::Band band = {number / bands_, first, std::min(first + band_pixels, pixels)};
      if (std::exchange(staged_[thread].number, number) != number)
        windows_.stage(input, band, scratch);
      Epilogue target = epilogue_;
      step_.bind(target, context.values, band.image * windows_.pixels() + first);
      windows_.multiply(input, band,
                        {panels_ * stripe / stripes_, panels_ * (stripe + 1) / stripes_}, target,
                        scratch);
    });
    if (kHasFloats && pixels < windows_.pixels()) repeat_last_row(context.values, pixels);
    return {};
  }

 private:
  // The band that a thread's scratch holds.
  struct alignas(Buffer::kAlignment) StagedBand {
    int64_t number = -1;
  };

  int64_t chunks() const { return windows_.shape().batch * bands_ * stripes_; }

  bool takes_rows() const {
    return image_pixels_ == 1 && windows_.is_flat() && matrix_.layout.kind != MatrixKind::kBytes;
  }

  // A short sequence is padded with rows that are all alike. Only the first of those is counted.
  int64_t rows_before_padding(std::span<const Value> values) const {
    Epilogue bound = epilogue_;
    step_.bind(bound, values);
    const auto repeats = [](const void* rows, int64_t row, int64_t length) {
      const float* const own = static_cast<const float*>(rows) + row * length;
      return std::memcmp(own, own - length, bytes_of_floats(length)) == 0;
    };
    int64_t last = images_ - 1;
    while (last > 0 && repeats(values[step_.inputs[0]].data, last, windows_.shape().channels) &&
           (bound.residual == nullptr || repeats(bound.residual, last, bound.residual_channels))) {
      --last;
    }
    return last + 1;
  }

  void repeat_last_row(std::span<const Value> values, int64_t rows) const {
    const int64_t length = epilogue_.channels;
    float* const output = data_of<float>(values[step_.outputs[0]]);
    for (int64_t row = rows; row < images_; ++row)
      std::copy_n(output + (rows - 1) * length, length, output + row * length);
  }

  void divide_work(int threads) {
    const Geometry& shape = windows_.shape();
    const int64_t pixels = windows_.pixels();
    const MatrixEngine& engine = matrix_.layout.engine();
    // Processors with a matrix unit have a large L2, and gather their rows again for each stripe.
    const int64_t room = engine.is_unit ? 2 : 1;
    // Each stripe would survey its rows again, and a block of them takes long enough over a panel
    // to fetch the next from anywhere.
    stripes_ =
        engine.surveys_rows ? 1 : std::min(divide_up(weight_bytes_, room * kStripeBytes), panels_);

    const int64_t bytes_each =
        std::max<int64_t>(windows_.pixel_bytes() * std::min(shape.y.stride, shape.y.input) *
                              std::min(shape.x.stride, shape.x.input),
                          1);
    // Each band reads all the weights again, and stages some rows that its neighbours stage too.
    const int64_t fewest =
        std::max<int64_t>(2 * kRowBlock, (shape.y.taps - 1) * 2 * shape.x.output);
    bands_ = std::max<int64_t>(pixels / std::max(room * kBandBytes / bytes_each, fewest), 1);

    const double rate = engine.is_unit
                            ? kUnitProductsInCycle
                            : products_in_cycle(matrix_.isa, matrix_.layout.has_integer_sums());
    // A layer of a few rows takes as long as its weights take to come.
    const double cycles = std::max(static_cast<double>(multiply_adds) / rate, weight_bytes_ / 16.0);
    const int64_t wanted = count_chunks(cycles, threads);
    if (wanted > 1) divide_among(threads, wanted, count_teams(threads, cycles, bytes_each));
    const int64_t even = divide_up(pixels, bands_);
    const bool is_long = even >= 8 * kBandStep && !engine.is_unit;
    band_pixels_ = round_up(even, is_long ? kBandStep : engine.tile_rows);
    bands_ = divide_up(pixels, band_pixels_);
  }

  // Teams of threads split the pixels, and each reads all the weights. The threads of a team split
  // those, and must fetch much of the input and the output from one another's caches, which is
  // slower still. Costs are in bytes from the shared cache.
  int count_teams(int threads, double cycles, int64_t input_bytes_each) const {
    constexpr double kBytesInACycle = 4;
    const int64_t pixels = windows_.pixels();
    const int64_t output_bytes_each =
        epilogue_.channels * (matrix_.layout.kind == MatrixKind::kBytes ? 1 : 4);
    const double exchange =
        3 * static_cast<double>(pixels * (input_bytes_each + output_bytes_each));
    int best = threads;
    double least = HUGE_VAL;
    for (int teams = threads; teams > 0; teams /= 2) {
      const int64_t bands = std::min<int64_t>(teams, divide_up(pixels, kFewestPixels));
      const double share = static_cast<double>(divide_up(bands * panels_, threads)) / panels_;
      const double cost = share * (weight_bytes_ + kBytesInACycle * cycles / bands) +
                          exchange * (1.0 / bands - 1.0 / threads);
      if (cost >= least) continue;
      least = cost;
      best = teams;
    }
    return best;
  }

  void divide_among(int threads, int64_t wanted, int teams) {
    const int64_t pixels = windows_.pixels();
    const int64_t images = windows_.shape().batch;
    if (teams == threads) {
      bands_ = std::max(bands_, std::min<int64_t>(divide_up(wanted, stripes_ * images),
                                                  pixels / (panels_ > 1 ? kRowBlock : kBandStep)));
    }
    bands_ = std::min<int64_t>(round_up(bands_, teams), divide_up(pixels, kFewestPixels));
    int64_t enough = std::max(stripes_, divide_up(wanted, bands_ * images));
    if (matrix_.layout.engine().surveys_rows)
      enough = std::min(enough, divide_up(panels_, kPanelsForASurvey));
    stripes_ = std::min(round_up(enough, divide_up(threads, bands_)), panels_);
  }

  const LayerStep& step_;
  const PackedMatrix& matrix_;
  int64_t images_;
  int64_t image_pixels_;  // Of the input.
  Windows windows_;
  Epilogue epilogue_;
  int64_t panels_;
  int64_t weight_bytes_;

  int64_t band_pixels_ = 0;
  int64_t bands_ = 0;  // In one image.
  int64_t stripes_ = 0;
  size_t scratch_each_ = 0;
  std::optional<InputQuantizer> quantizer_;
  std::vector<StagedBand> staged_;
};

struct MatrixRows final : RowPlan {
  MatrixRows(const PackedMatrix& matrix, const Geometry& shape)
      : windows(matrix, shape), stripe{0, std::ssize(matrix.layout.panels)} {}

  void run(RowSource source, RowRange rows, const Epilogue& target,
           std::byte* scratch) const override {
    const int64_t width = geometry.x.output;
    Windows::Band band = {rows.image, rows.first * width, rows.end * width};
    if (windows.is_flat()) {
      const int64_t row = source.ring_rows != 0 ? rows.first % source.ring_rows
                                                : rows.image * geometry.y.output + rows.first;
      band = {0, row * width, (row + rows.end - rows.first) * width};
    }
    windows.stage({source.data}, band, scratch);
    windows.multiply({source.data}, band, stripe, target, scratch);
  }

  Windows windows;
  Windows::Stripe stripe;
};

}  // namespace

TaskResult make_matrix_task(const LayerStep& step, const PackedMatrix& matrix,
                            const Geometry& geometry, const Epilogue& epilogue, int threads) {
  auto task = std::make_unique<MatrixTask>(step, matrix, geometry, epilogue);
  TWITE_TRY(task->plan(geometry, threads));
  return task;
}

RowPlanResult make_matrix_rows(const PackedMatrix& matrix, const Geometry& geometry,
                               const Epilogue& epilogue, int64_t most_rows) {
  auto plan = std::make_unique<MatrixRows>(matrix, geometry);
  plan->geometry = geometry;
  plan->epilogue = epilogue;
  plan->multiply_adds = plan->windows.multiply_adds();
  TWITE_ASSIGN(plan->scratch_bytes, plan->windows.plan_bands(most_rows * geometry.x.output));
  return plan;
}

}  // namespace twite::internal::cpu
