#include "backends/cpu/conv/folding.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backends/cpu/direct_task.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "base/errors.h"
#include "base/integers.h"

namespace twite::internal::cpu {
namespace {

// In steps of one vector, for a row of the product. The other work of a row, and of each of its
// vectors, counts as a few more.
double cost_of(const MatrixLayout& layout) {
  const int vectors = divide_up(layout.group_channels, layout.lanes);
  // On AVX2, a tile that is one vector of floats wide waits for its loads.
  const bool is_thin = layout.kind == MatrixKind::kFloats &&
                       layout.lanes == traits_of(Isa::kAvx2).lanes && layout.panels[0].vectors == 1;
  return static_cast<double>(layout.steps) * (is_thin ? 1.25 : 1) + 4 * vectors + 3;
}

using SizeTest = bool (*)(const float*, int64_t, float);

struct GuardedRows final : RowPlan {
  void run(RowSource source, RowRange rows, const Epilogue& target,
           std::byte* scratch) const override {
    const Axis& y = geometry.y;
    const auto inside = [&](int64_t row) {
      return std::clamp<int64_t>(row - y.padding, 0, y.input);
    };
    const int64_t top = inside(rows.first * y.stride);
    const int64_t end = inside(reach(y, rows.end));
    const int64_t line = geometry.x.input * geometry.channels;
    const float* const image =
        reinterpret_cast<const float*>(source.data) + rows.image * y.input * line;
    if (!are_within(image + top * line, (end - top) * line, FLT_MAX)) {
      return plain->run(source, rows, target, scratch);
    }
    Epilogue wide = quick->epilogue;
    wide.output = target.output;
    wide.residual = target.residual;
    quick->run(source, rows, wide, scratch);
  }

  SizeTest are_within = nullptr;
  std::unique_ptr<RowPlan> quick;
  std::unique_ptr<RowPlan> plain;
};

}  // namespace

MatrixShape choose_folding(Isa isa, const MatrixLayout& plain, int32_t shift, int32_t width) {
  MatrixShape best = plain;
  if (plain.weights_in_channel() > (1 << 16) || shift > plain.run_length) return best;
  // A second copy of the weights must earn its memory.
  double least = 0.85 * cost_of(plain);
  for (int32_t pixels = 2; pixels <= 4 * plain.lanes / plain.group_channels; ++pixels) {
    if (width % pixels != 0) continue;
    const MatrixShape shape = {.group_channels = pixels * plain.group_channels,
                               .run_length = plain.run_length + (pixels - 1) * shift,
                               .run_count = plain.run_count,
                               .pixels = pixels};
    const double cost = cost_of(MatrixLayout(isa, plain.kind, shape)) / pixels;
    if (cost >= least) continue;
    least = cost;
    best = shape;
  }
  return best;
}

Result<Value> fold_weights(const Value& weights, const MatrixShape& plain,
                           const MatrixShape& folded) {
  Value wide = make_value(*weights.decl);
  TWITE_TRY(wide.allocate({folded.group_channels, folded.run_count, folded.run_length}));
  const size_t element = weights.element_bytes();
  std::memset(wide.data, element == 1 ? weights.quantization().zero_point() : 0, wide.bytes);
  const int64_t shift = (folded.run_length - plain.run_length) / (folded.pixels - 1);
  const int64_t runs = int64_t{plain.group_channels} * plain.run_count;
  for (int64_t run = 0; run < runs * folded.pixels; ++run) {
    std::memcpy(wide.data + (run * folded.run_length + run / runs * shift) * element,
                weights.data + run % runs * plain.run_length * element, plain.run_length * element);
  }
  return wide;
}

Axis fold_axis(Axis axis, int64_t pixels) {
  axis.taps += (pixels - 1) * axis.stride;
  axis.stride *= pixels;
  axis.output /= pixels;
  return axis;
}

std::unique_ptr<Task> guard_input(Isa isa, TensorId input, std::unique_ptr<Task> quick,
                                  std::unique_ptr<Task> plain, float largest) {
  const size_t scratch_bytes = std::max(quick->scratch_bytes, plain->scratch_bytes);
  const int64_t multiply_adds = plain->multiply_adds;
  return *make_direct_task(
      [input, largest, test = TWITE_KERNEL(isa, are_within), quick = std::move(quick),
       plain = std::move(plain)](const RunContext& context) {
        const Value& image = context.values[input];
        std::atomic<bool> fits = true;
        share_out(context.pool, image.count(), static_cast<double>(image.count()) / 8,
                  [&](int64_t first, int64_t end, int /*thread*/) {
                    if (!test(data_of<float>(image) + first, end - first, largest)) fits = false;
                  });
        return (fits ? quick : plain)->run(context);
      },
      scratch_bytes, multiply_adds);
}

std::unique_ptr<RowPlan> guard_input(Isa isa, std::unique_ptr<RowPlan> quick,
                                     std::unique_ptr<RowPlan> plain) {
  auto rows = std::make_unique<GuardedRows>();
  rows->geometry = plain->geometry;
  rows->epilogue = plain->epilogue;
  rows->scratch_bytes = std::max(quick->scratch_bytes, plain->scratch_bytes);
  rows->multiply_adds = plain->multiply_adds;
  rows->are_within = TWITE_KERNEL(isa, are_within);
  rows->quick = std::move(quick);
  rows->plain = std::move(plain);
  return rows;
}

}  // namespace twite::internal::cpu
