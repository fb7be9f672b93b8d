#include "backends/cpu/conv/bands.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "backends/cpu/likely_shape.h"
#include "backends/cpu/matmul/layer.h"

namespace twite::internal::cpu {
namespace {

// A smaller tensor stays in the cache as it is, and a band with more than this would not.
constexpr int64_t kLeastTensorBytes = 256 << 10;
constexpr int64_t kMostBandBytes = 400 << 10;

// Enough for a band to be mostly whole tiles.
constexpr int64_t kBandPixels = 96;

enum Place { kBefore, kDepthwise, kAfter, kPlaces };

// The first and the last may be null.
using Layers = std::array<LayerStep*, kPlaces>;

int64_t row_bytes(DataType type, const Shape& image) {
  return image.count(2, 4) * (bits_of(type) / 8);
}

// Each thread should have a band.
int64_t rows_in_band(const LayerStep& depthwise, const Shape& output, int threads) {
  return round_up(
      std::min(divide_up(kBandPixels, output[2]), divide_up(output.count(0, 2), threads)),
      depthwise.rows_at_once);
}

class BandTask final : public Task {
 public:
  explicit BandTask(const Layers& layers) : layers_(layers) {}

  Status plan(const PlanContext& context) {
    const Value& wide = context.values[layers_[kDepthwise]->inputs[0]];
    const Value& filtered = context.values[layers_[kDepthwise]->outputs[0]];
    TWITE_REFUSE_UNLESS(wide.count() > 0 && filtered.count() > 0, "a tensor inside it is empty");
    band_rows_ = std::min<int64_t>(
        rows_in_band(*layers_[kDepthwise], filtered.shape, context.threads), filtered.shape[1]);
    TWITE_ASSIGN(plans_[kDepthwise], layers_[kDepthwise]->plan_rows(context, band_rows_));
    const Axis& y = plans_[kDepthwise]->geometry.y;
    ring_rows_ = std::min((band_rows_ - 1) * y.stride + layers_[kDepthwise]->reach, y.input);
    wide_row_bytes_ = row_bytes(wide.type(), wide.shape);

    if (layers_[kBefore] != nullptr) {
      TWITE_ASSIGN(plans_[kBefore], layers_[kBefore]->plan_rows(context, ring_rows_));
      filtered_at_ = round_up(ring_rows_ * wide_row_bytes_, Buffer::kAlignment);
    }
    own_scratch_at_ = filtered_at_;
    if (layers_[kAfter] != nullptr) {
      TWITE_ASSIGN(plans_[kAfter], layers_[kAfter]->plan_rows(context, band_rows_));
      own_scratch_at_ +=
          round_up(band_rows_ * row_bytes(filtered.type(), filtered.shape), Buffer::kAlignment);
    }
    for (const std::unique_ptr<RowPlan>& plan : plans_) {
      if (plan == nullptr) continue;
      scratch_each_ = std::max(scratch_each_,
                               own_scratch_at_ + round_up(plan->scratch_bytes, Buffer::kAlignment));
      multiply_adds += plan->multiply_adds;
    }
    scratch_bytes = scratch_each_ * context.threads;
    rings_.resize(context.threads);
    bands_ = divide_up(y.output, band_rows_);
    const int64_t all_bands = filtered.shape[0] * bands_;
    chunks_ =
        std::min(count_chunks(static_cast<double>(multiply_adds) / 16, context.threads), all_bands);
    return {};
  }

  Status run(const RunContext& context) override {
    std::fill(rings_.begin(), rings_.end(), Ring{});
    const int64_t all_bands = plans_[kDepthwise]->geometry.batch * bands_;
    context.pool.for_each(static_cast<int>(chunks_), [&](int chunk, int thread) {
      for (int64_t band = all_bands * chunk / chunks_; band < all_bands * (chunk + 1) / chunks_;
           ++band) {
        run_band(context.values, band, rings_[thread], context.scratch + thread * scratch_each_);
      }
    });
    return {};
  }

 private:
  // What a thread's ring holds: the rows of this band, which end at `end_row`.
  struct alignas(Buffer::kAlignment) Ring {
    int64_t band = -2;
    int64_t end_row = 0;
  };

  void run_layer(Place place, std::span<const Value> values, RowSource source, RowRange rows,
                 std::byte* target, std::byte* scratch) const {
    const RowPlan& plan = *plans_[place];
    if (source.data == nullptr) source.data = values[layers_[place]->inputs[0]].data;
    Epilogue epilogue = plan.epilogue;
    layers_[place]->bind(
        epilogue, values,
        (rows.image * plan.geometry.y.output + rows.first) * plan.geometry.x.output, target);
    plan.run(source, rows, epilogue, scratch + own_scratch_at_);
  }

  void fill_ring(std::span<const Value> values, int64_t band, RowRange rows, Ring& ring,
                 std::byte* scratch) const {
    const Axis& y = plans_[kDepthwise]->geometry.y;
    int64_t row = std::max<int64_t>(rows.first * y.stride - y.padding, 0);
    const int64_t end =
        std::min((rows.end - 1) * y.stride - y.padding + layers_[kDepthwise]->reach, y.input);
    // The rows that this band shares with the one before are made again only after a jump.
    if (ring.band + 1 == band && rows.first > 0) row = std::max(row, ring.end_row);
    ring = {band, end};
    while (row < end) {
      const int64_t slot = row % ring_rows_;
      const int64_t stop = std::min(end, row + ring_rows_ - slot);
      run_layer(kBefore, values, {}, {rows.image, row, stop}, scratch + slot * wide_row_bytes_,
                scratch);
      row = stop;
    }
  }

  void run_band(std::span<const Value> values, int64_t band, Ring& ring, std::byte* scratch) const {
    const int64_t first = band % bands_ * band_rows_;
    const RowRange rows = {band / bands_, first,
                           std::min(first + band_rows_, plans_[kDepthwise]->geometry.y.output)};
    RowSource wide;
    if (layers_[kBefore] != nullptr) {
      fill_ring(values, band, rows, ring, scratch);
      wide = {scratch, ring_rows_};
    }
    std::byte* const filtered = layers_[kAfter] != nullptr ? scratch + filtered_at_ : nullptr;
    run_layer(kDepthwise, values, wide, rows, filtered, scratch);
    if (filtered != nullptr)
      run_layer(kAfter, values, {filtered, band_rows_}, rows, nullptr, scratch);
  }

  Layers layers_;
  std::array<std::unique_ptr<RowPlan>, kPlaces> plans_;
  int64_t band_rows_ = 0;
  int64_t ring_rows_ = 0;
  int64_t wide_row_bytes_ = 0;
  int64_t bands_ = 0;  // In one image.
  int64_t chunks_ = 0;

  // A thread's scratch is the ring, the depthwise layer's output, and then any layer's own.
  size_t filtered_at_ = 0;
  size_t own_scratch_at_ = 0;
  size_t scratch_each_ = 0;
  std::vector<Ring> rings_;
};

class BandStep final : public Step {
 public:
  explicit BandStep(const Layers& layers) : layers_(layers) {}

  // In the order they run.
  void adopt(std::unique_ptr<Step> part) {
    for (const NodeId node : part->nodes) nodes.push_back(node);
    for (const TensorId input : std::span(part->inputs).subspan(parts_.empty() ? 0 : 1)) {
      inputs.push_back(input);
    }
    outputs = part->outputs;
    overwritable = part->overwritable;
    flushes_subnormals = part->flushes_subnormals;
    weight_bytes += part->weight_bytes;
    variants.insert(variants.end(), part->variants.begin(), part->variants.end());
    parts_.push_back(std::move(part));
  }

  TaskResult plan(const PlanContext& context) const override {
    auto task = std::make_unique<BandTask>(layers_);
    TWITE_TRY(task->plan(context));
    return task;
  }

 private:
  Layers layers_;
  std::vector<std::unique_ptr<Step>> parts_;
};

// To an index into the builder's layers.
using LayerMap = std::unordered_map<TensorId, int>;

// The layers on either side that it pays to join, judged by the likely shapes.
Layers choose_neighbours(const Builder& builder, LayerStep& middle, const LayerMap& writers,
                         const LayerMap& readers) {
  Layers layers = {nullptr, &middle, nullptr};
  const Shape& output = likely_shape(builder.graph.tensors[middle.outputs[0]]);
  if (output.rank() != 4 || output.count() == 0) return layers;
  const int64_t rows = rows_in_band(middle, output, 1);
  int64_t room = kMostBandBytes;
  const auto join = [&](const LayerMap& neighbours, TensorId between,
                        int64_t held_rows) -> LayerStep* {
    const auto found = neighbours.find(between);
    const TensorDecl& tensor = builder.graph.tensors[between];
    if (found == neighbours.end() || !builder.has_one_use(between) || tensor.shape.rank() != 4)
      return nullptr;
    const Shape& image = likely_shape(tensor);
    const int64_t row = row_bytes(tensor.type, image);
    if (row * image[1] < kLeastTensorBytes || held_rows > room / row) return nullptr;
    LayerStep* const layer = builder.layers[found->second];
    const int64_t needed = held_rows * row + static_cast<int64_t>(layer->weight_bytes);
    if (needed > room) return nullptr;
    room -= needed;
    return layer;
  };
  layers[kAfter] = join(readers, middle.outputs[0], rows);
  const Shape& input = likely_shape(builder.graph.tensors[middle.inputs[0]]);
  if (input.rank() == 4) {
    layers[kBefore] = join(writers, middle.inputs[0],
                           (rows - 1) * divide_up<int64_t>(input[1], output[1]) + middle.reach);
  }
  return layers;
}

}  // namespace

void join_into_bands(const Builder& builder, std::vector<std::unique_ptr<Step>>& steps) {
  using Role = LayerStep::Role;
  LayerMap writers;
  LayerMap readers;
  for (int i = 0; i < std::ssize(builder.layers); ++i) {
    const LayerStep* const layer = builder.layers[i];
    if (layer->role == Role::kPointwise) readers[layer->inputs[0]] = i;
    if (layer->role == Role::kPointwise || layer->role == Role::kConvolution)
      writers[layer->outputs[0]] = i;
  }
  std::unordered_map<NodeId, int> positions;  // By a step's first node.
  for (int i = 0; i < std::ssize(steps); ++i) positions[steps[i]->nodes[0]] = i;

  for (LayerStep* middle : builder.layers) {
    if (middle->role != Role::kDepthwise) continue;
    const Layers layers = choose_neighbours(builder, *middle, writers, readers);
    if (layers[kBefore] == nullptr && layers[kAfter] == nullptr) continue;
    if (layers[kAfter] != nullptr) layers[kAfter]->agree_on_bytes(*middle);
    auto band = std::make_unique<BandStep>(layers);
    band->kernel = builder.kernel_name(builder.graph.tensors[middle->inputs[0]].type, "bands");
    for (const LayerStep* layer : layers) {
      if (layer == nullptr) continue;
      readers.erase(layer->inputs[0]);
      writers.erase(layer->outputs[0]);
      band->adopt(std::move(steps[positions[layer->nodes[0]]]));
    }
    steps[positions[middle->nodes[0]]] = std::move(band);
  }
  std::erase(steps, nullptr);
}

}  // namespace twite::internal::cpu
