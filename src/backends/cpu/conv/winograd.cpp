#include "backends/cpu/conv/winograd.h"

#include <algorithm>
#include <optional>

#include "backends/cpu/conv/layer_shapes.h"
#include "backends/cpu/likely_shape.h"
#include "backends/cpu/matmul/float_rows.h"
#include "backends/cpu/matmul/input_quantizer.h"
#include "backends/cpu/matmul/matrix_cost.h"
#include "ops/neural/convolution.h"

namespace twite::internal::cpu {
namespace {

constexpr int64_t kBlockTiles = 24;

// Tiles go through the three stages a block at a time. Threads take whole blocks if there are
// enough; if not, the weights are large, and they divide each stage of a block.
class WinogradTask final : public Task {
 public:
  WinogradTask(const LayerStep& step, const WinogradFilter& filter, const WinogradJob& job,
               int threads)
      : step_(step),
        filter_(filter),
        job_(job),
        input_words_(filter.layout.run_length / filter.layout.depth),
        output_words_(round_up(job.epilogue.channels, filter.layout.lanes)),
        zeros_(output_words_ + kMostLanes) {
    const Geometry& shape = job.geometry;
    // Each image of a dynamic-range layer has its own coding, and is a job of its own.
    const bool is_hybrid = kIsOnX86 && filter.hybrid.quantize != nullptr;
    if (is_hybrid) images_ = std::exchange(job_.geometry.batch, 1);
    tiles_ = job_.geometry.batch * divide_up(shape.y.output, filter.side) *
             divide_up(shape.x.output, filter.side);
    // A block of more tiles reads the weights less often, and one of fewer stays in the cache.
    const bool weights_are_large = step.weight_bytes > (size_t{1} << 20);
    blocks_ = std::max<int64_t>(tiles_ / (weights_are_large ? 2 * kBlockTiles : kBlockTiles), 1);
    shares_blocks_ = blocks_ < 2 * threads;
    block_tiles_ =
        round_up(divide_up(tiles_, shares_blocks_ ? blocks_ : round_up(blocks_, threads)), 6);
    blocks_ = divide_up(tiles_, block_tiles_);
    input_plane_ = spread_planes(block_tiles_ * input_words_);
    output_plane_ = spread_planes(block_tiles_ * output_words_);
    block_words_ = filter.planes() * (input_plane_ + output_plane_);
    patches_at_ = block_words_ * (shares_blocks_ ? 1 : threads);
    scratch_bytes = bytes_of_floats(patches_at_ + threads * patch_words());
    if (is_hybrid) {
      ScratchLayout layout;
      layout.add<std::byte>(static_cast<int64_t>(scratch_bytes));
      padding_ = layout.add<uint8_t>(shape.channels);
      quantizer_.emplace(filter.hybrid.isa, filter.hybrid.quantize, shape, threads, layout);
      scratch_bytes = layout.bytes();
    }
    multiply_adds =
        shape.batch * shape.y.output * shape.x.output * 9 * shape.channels * job.epilogue.channels;
  }

  Status run(const RunContext& context) override {
    job_.input = context.values[step_.inputs[0]].data;
    step_.bind(job_.epilogue, context.values);
    if (kIsOnX86 && quantizer_) {
      run_hybrid(context);
    } else {
      run_blocks(context);
    }
    return {};
  }

 private:
  void run_hybrid(const RunContext& context) {
    const Geometry& shape = job_.geometry;
    const Windows::Input input =
        quantizer_->run(static_cast<const float*>(job_.input), images_, context);
    job_.padding = padding_.in(context.scratch);
    for (int64_t image = 0; image < images_; ++image) {
      const RowCoding coding = input.codings[image];
      std::fill_n(padding_.in(context.scratch), shape.channels, coding.zero);
      job_.coding = {coding.step, coding.zero - job_.flip};
      job_.input = input.data + image * input.pixels_each * shape.channels;
      step_.bind(job_.epilogue, context.values, image * shape.y.output * shape.x.output);
      run_blocks(context);
    }
  }

  void run_blocks(const RunContext& context) const {
    auto* const scratch = reinterpret_cast<float*>(context.scratch);
    float* const patches = scratch + patches_at_;
    if (shares_blocks_) {
      for (int64_t block = 0; block < blocks_; ++block) {
        run_block(block, scratch, patches, context.pool);
      }
    } else {
      context.pool.for_each(static_cast<int>(blocks_), [&](int block, int thread) {
        ThreadPool alone(1);
        run_block(block, scratch + thread * block_words_, patches + thread * patch_words(), alone);
      });
    }
  }

  // A thread's room for the pixels of one tile.
  int64_t patch_words() const { return filter_.planes() * input_words_; }

  void run_block(int64_t block, float* inputs, float* patches, ThreadPool& pool) const {
    float* const products = inputs + filter_.planes() * input_plane_;
    const int64_t first = block * block_tiles_;
    const auto count = static_cast<int>(std::min(block_tiles_, tiles_ - first));
    bool is_transformed[4 * kBlockTiles];
    pool.for_each(count, [&](int i, int /*thread*/) {
      is_transformed[i] =
          filter_.transform_input(job_, first + i, {inputs + i * input_words_, input_plane_});
    });
    // Rows do not mix, so it does no harm that those of other tiles hold anything.
    const bool has_products = std::count(is_transformed, is_transformed + count, true) > 0;
    pool.for_each(has_products ? filter_.planes() : 0, [&](int plane, int /*thread*/) {
      const uint64_t plane_bytes = bytes_of_floats(filter_.plane_words());
      MatrixJob job = filter_.layout.job(filter_.weights.data + plane * plane_bytes, zeros_.data());
      job.weight_bytes = (filter_.planes() - plane) * plane_bytes;
      multiply_rows(filter_.multiply, job, {inputs + plane * input_plane_, input_words_, count},
                    {.output = products + plane * output_plane_, .channels = output_words_});
    });
    pool.for_each(count, [&](int i, int thread) {
      const Planes sums = {products + i * output_words_, output_plane_};
      if (is_transformed[i]) return filter_.transform_output(job_, first + i, sums);
      sum_directly(first + i, patches + thread * patch_words(), sums);
    });
  }

  void sum_directly(int64_t tile, float* patch, Planes sums) const {
    constexpr int kLargestSide = 4;
    const DirectSums& direct = filter_.direct;
    const int side = filter_.side;
    const int32_t channels = filter_.layout.run_length;
    const ptrdiff_t line = ptrdiff_t{side + 2} * channels;
    const ptrdiff_t lines[] = {0, line, 2 * line};
    const void* windows[kLargestSide * kLargestSide];
    for (int i = 0; i < side * side; ++i)
      windows[i] = patch + i / side * line + i % side * channels;
    const Epilogue into_planes = {.output = sums.data, .channels = sums.stride};
    MatrixJob job = filter_.layout.job(direct.weights, zeros_.data());
    job.rows = windows;
    job.row_count = side * side;
    job.run_offsets = lines;
    job.run_count = 3;
    job.run_length = 3 * channels;
    job.epilogue = &into_planes;
    direct.gather(job_, tile, patch);
    direct.multiply(job);
    direct.finish(job_, tile, sums);
  }

  const LayerStep& step_;
  const WinogradFilter& filter_;
  WinogradJob job_;
  int64_t input_words_;  // That a tile has in a plane.
  int64_t output_words_;
  std::vector<float> zeros_;
  int64_t tiles_;
  int64_t blocks_;
  int64_t block_tiles_;  // At most 4 * kBlockTiles.
  bool shares_blocks_;
  int64_t input_plane_;
  int64_t output_plane_;
  int64_t block_words_;
  int64_t patches_at_;

  int64_t images_ = 1;
  std::optional<InputQuantizer> quantizer_;
  ScratchLayout::Part<uint8_t> padding_;
};

class WinogradStep final : public LayerStep {
 public:
  WinogradStep(const Node& node, WinogradFilter filter)
      : window_(node.attributes_as<ConvAttributes>()), filter_(std::move(filter)) {
    weight_bytes = filter_.planes() * filter_.layout.bytes;
  }

  TaskResult plan(const PlanContext& context) const override {
    const Shape& input = context.values[inputs[0]].shape;
    TWITE_REFUSE_UNLESS(input[3] == filter_.layout.run_length,
                        "its weights were packed for one group");
    if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
    WinogradJob job = {.geometry = slide_over(input, window_, 3, 3),
                       .padding = filter_.padding.data(),
                       .bias = filter_.bias.data(),
                       .flip = filter_.flip,
                       .influences = filter_.direct.influences,
                       .weight_scales = filter_.hybrid.scales.data(),
                       .weight_sums = filter_.hybrid.sums.data()};
    TWITE_ASSIGN(job.epilogue, plan_epilogue(context.values));
    return std::make_unique<WinogradTask>(*this, filter_, job, context.threads);
  }

 private:
  const ConvAttributes& window_;
  WinogradFilter filter_;
};

}  // namespace

int64_t count_winograd_tiles(const Graph& graph, const Node& node, int side) {
  const Shape& filter = graph.input_of(node, 1).shape;
  const Shape& output = likely_shape(graph.output_of(node));
  const auto& window = node.attributes_as<ConvAttributes>();
  // No window may lie wholly in padding.
  const auto is_dense = [](const WindowAxis& axis) {
    return axis.stride == 1 && axis.dilation == 1 &&
           std::max(axis.extra_before, axis.extra_after) <= 1;
  };
  const bool fits = filter[1] == 3 && filter[2] == 3 && is_dense(window.height) &&
                    is_dense(window.width) && filter[3] >= kMostLanes &&
                    graph.input_of(node, 0).shape.last() == filter[3] && output.rank() == 4;
  return fits ? divide_up<int64_t>(output[1], side) * divide_up<int64_t>(output[2], side) : 0;
}

double winograd_cost(const MatrixLayout& plane, int side, int64_t tiles) {
  return (side + 2) * (side + 2) * matrix_cost(plane, static_cast<double>(tiles));
}

Status WinogradFilter::allocate(const Builder& builder, const Node& node) {
  const WeightKey key(builder.graph.input_of(node, 1), "Winograd planes",
                      {static_cast<int>(builder.isa), side});
  TWITE_ASSIGN(weights, builder.store.take(key, bytes_of_floats(planes() * plane_words())));
  TWITE_TRY(bias.reserve(bytes_of_floats(layout.channels())));
  return padding.reserve(bytes_of_floats(layout.run_length));
}

StepResult build_winograd(Builder& builder, const Node& node, WinogradFilter filter) {
  const int side = filter.side;
  const char* const kind = filter.hybrid.quantize != nullptr ? "hybrid " : "";
  const int32_t channels = filter.layout.channels();
  auto step = std::make_unique<WinogradStep>(node, std::move(filter));
  TWITE_TRY(step->take_with_followers(builder, node, channels));
  step->kernel = builder.kernel_name(builder.graph.output_of(node).type,
                                     concat({kind, "Winograd ", side, "x", side}));
  return step;
}

}  // namespace twite::internal::cpu
