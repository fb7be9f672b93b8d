// The input is interleaved a piece at a time, small enough to stay in L1: a span of
// columns, a block of channels, and the rows that one or two output rows read. A filter of one row,
// as for a sound, has that row interleaved with itself a few taps on.
#include "backends/cpu/conv/kernels/dot/byte_depthwise.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/conv/depthwise.h"
#include "backends/cpu/matmul/byte_sums.h"
#include "backends/cpu/matmul/staging.h"
#include "backends/shared/strided_copy.h"
#include "graph/constants.h"
#include "graph/features.h"

namespace twite::internal::cpu {
namespace {

// A layer's last block takes up to half as many more.
constexpr int64_t kBlockChannels = 128;
constexpr int64_t kPieceBytes = 16 << 10;

// Weights are packed a few channels at a time, in loops that are short and fixed enough to
// vectorize.
constexpr int kFewChannels = kMostLanes;
using FewWeights = std::array<int16_t, kFewChannels>;

// Those past `count` are zeros.
FewWeights read_few(const uint8_t* from, int64_t count, int flip, int zero) {
  uint8_t bytes[kFewChannels];
  if (count == kFewChannels) {
    std::memcpy(bytes, from, kFewChannels);
  } else {
    std::memset(bytes, zero ^ flip, kFewChannels);
    std::memcpy(bytes, from, count);
  }
  FewWeights weights;
  for (int i = 0; i < kFewChannels; ++i)
    weights[i] = static_cast<int16_t>((bytes[i] ^ flip) - zero);
  return weights;
}

void take_in_zero(int32_t* bias, FewWeights weights, int16_t zero) {
  for (int i = 0; i < kFewChannels; ++i) {
    bias[i] = static_cast<int32_t>(static_cast<uint32_t>(bias[i]) - weights[i] * zero);
  }
}

// Moves as much of each weight as fits a byte.
FewWeights take_what_fits(FewWeights& weights) {
  FewWeights part;
  for (int i = 0; i < kFewChannels; ++i) {
    part[i] = std::clamp<int16_t>(weights[i], -128, 127);
    weights[i] = static_cast<int16_t>(weights[i] - part[i]);
  }
  return part;
}

template <class Weight>
void scatter(Weight* to, const FewWeights& weights, int64_t count, int64_t stride) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; ++i) to[i * stride] = static_cast<Weight>(weights[i]);
}

class ByteDepthwiseStep final : public DepthwiseStep {
 public:
  ByteDepthwiseStep(Isa isa, const Graph& graph, const Node& node, void (*filter)(const FilterJob&))
      : DepthwiseStep(graph, node),
        staging_(isa, decoding_of(graph.input_of(node, 0))),
        interleave_(TWITE_KERNEL_THAT_NEEDS(kDotProducts, isa, interleave_rows)),
        filter_interleaved_(filter),
        depth_(traits_of(isa).dot_depth),
        panel_channels_(traits_of(isa).lanes * traits_of(isa).panel_vectors),
        groups_(divide_up(filter_[1], depth_)) {
    // The rows that the filter leaves over in its last group may be enough for the next output row.
    const WindowAxis& y = window_.height;
    if (!is_flat() && y.dilation == 1 && y.stride <= groups_ * depth_ - filter_[1])
      rows_at_once = 2;
  }

  Status build(Builder& builder, const Node& node) {
    TWITE_ASSIGN(const Value filter, decode_constant(builder.graph.input_of(node, 1)));
    TWITE_ASSIGN(ByteSums sums, read_byte_sums(builder.graph, node));
    TWITE_REFUSE_UNLESS(sums.fit, "its sums could pass 32 bits");
    bias_ = std::move(sums.bias);
    TWITE_TRY(depthwise_weight_bytes(builder.isa) == 1 ? pack<int8_t>(filter, builder)
                                                       : pack<int16_t>(filter, builder));
    return finish_building(builder, node);
  }

  RowPlanResult plan_rows(const PlanContext& context, int64_t /*most_rows*/) const override {
    auto plan = std::make_unique<Plan>(*this);
    TWITE_TRY(start_plan(context, *plan));
    TWITE_TRY(plan->divide_work());
    return plan;
  }

 private:
  bool is_flat() const { return kHasColumnImages && filter_[1] == 1 && filter_[2] > 1; }
  int terms_in_group() const { return is_flat() ? divide_up(filter_[2], depth_) : filter_[2]; }

  class Plan final : public DepthwisePlan {
   public:
    explicit Plan(const ByteDepthwiseStep& step) : step_(step) {}

    Status divide_work() {
      const Axis& x = geometry.x;
      held_channels_ = std::min(geometry.channels, kBlockChannels * 3 / 2);
      column_bytes_ = held_channels_ * step_.depth_ * step_.staging_.element_bytes;
      const int64_t fitting = kPieceBytes / (step_.groups_ * column_bytes_ * x.stride);
      const int64_t spans = divide_up(x.output, std::clamp<int64_t>(fitting, 16, kRowBlock));
      span_ = round_up(divide_up(x.output, spans), kByteDepthwiseTile);
      // Tiles read whole vectors, so up to one past the last column.
      const int64_t columns = columns_for(span_) + kMostLanes;
      TWITE_REFUSE_UNLESS(columns <= (int64_t{1} << 28) / (step_.groups_ * column_bytes_),
                          "its window is too wide");
      group_bytes_ = round_up(columns_for(span_) * column_bytes_, Buffer::kAlignment);
      scratch_bytes = step_.groups_ * group_bytes_ + kMostLanes * kDeepestDot;
      const int64_t apart = x.dilation * (step_.is_flat() ? step_.depth_ : 1);
      if (step_.is_flat()) scratch_bytes += (columns_for(span_) + apart) * held_channels_;
      term_places_.resize(step_.terms_);
      for (int64_t term = 0; term < step_.terms_; ++term) {
        term_places_[term] = term / step_.terms_in_group() % step_.groups_ * group_bytes_ +
                             term % step_.terms_in_group() * apart * column_bytes_;
      }
      return {};
    }

    void run(RowSource source, RowRange rows, const Epilogue& target,
             std::byte* scratch) const override {
      const Image image = image_of(source, rows.image);
      const int64_t width = geometry.x.output;
      FilterJob job = {.input = scratch,
                       .pixel_step = static_cast<ptrdiff_t>(geometry.x.stride * column_bytes_),
                       .term_places = term_places_.data(),
                       .terms = step_.terms_,
                       .bias = step_.bias_.data(),
                       .epilogue = &target};
      OutputBlock& block = job.block;
      for (int64_t x = 0; x < width; x += span_) {
        block.pixels = static_cast<int>(std::min(span_, width - x));
        const Columns columns = pad_columns(x, block.pixels, scratch);
        for (block.first_channel = 0; block.first_channel < geometry.channels;
             block.first_channel += block.channels) {
          const int64_t left = geometry.channels - block.first_channel;
          block.channels = static_cast<int>(left <= held_channels_ ? left : kBlockChannels);
          for (int64_t row = rows.first, phase = 0; row < rows.end; ++row) {
            if (step_.is_flat()) {
              interleave_taps(image, row, columns, block, scratch);
            } else if (phase == 0) {
              interleave(image, row, columns, block, scratch);
            }
            job.weights = step_.weights_.data + phase * step_.phase_bytes_;
            block.first_pixel = (row - rows.first) * width + x;
            step_.filter_interleaved_(job);
            if (++phase == step_.rows_at_once) phase = 0;
          }
        }
      }
    }

   private:
    // The input columns of a span that exist, and how many of padding come before them.
    struct Columns {
      int64_t before;
      int64_t first;
      int64_t count;
    };

    int64_t columns_for(int64_t pixels) const { return cpu::reach(geometry.x, pixels); }

    // Padding is written once for a span, since nothing else is put in its place.
    Columns pad_columns(int64_t x, int64_t pixels, std::byte* scratch) const {
      const int64_t start = x * geometry.x.stride - geometry.x.padding;
      const int64_t all = columns_for(pixels);
      const int64_t before = std::clamp<int64_t>(-start, 0, all);
      const int64_t end = std::clamp(geometry.x.input - start, before, all);
      for (int64_t group = 0; group < step_.groups_; ++group, scratch += group_bytes_) {
        step_.staging_.fill(scratch, before * column_bytes_);
        step_.staging_.fill(scratch + end * column_bytes_, (all - end) * column_bytes_);
      }
      return {before, start + before, end - before};
    }

    const std::byte* row_at(const Image& image, int64_t row) const {
      if (row < 0 || row >= geometry.y.input) return padding.data();
      return image.data + (row < image.held_rows ? row : row % image.held_rows) * row_bytes;
    }

    // From a copy of the span that has its padding. The columns past that meet only weights of 0.
    void interleave_taps(const Image& image, int64_t output_row, const Columns& columns,
                         const OutputBlock& block, std::byte* scratch) const {
      const int64_t all = columns_for(block.pixels);
      std::byte* const copy = scratch + group_bytes_ + kMostLanes * kDeepestDot;
      if (columns.count < all) std::fill_n(copy, all * held_channels_, *padding.data());
      if (columns.count > 0) {
        const std::byte* const row =
            row_at(image, output_row * geometry.y.stride - geometry.y.padding);
        StridedCopy()
            .axis(columns.count, geometry.channels, held_channels_)
            .axis(block.channels, 1, 1)
            .run({const_cast<std::byte*>(row) + columns.first * geometry.channels +
                      block.first_channel,
                  1},
                 {copy + columns.before * held_channels_, 1});
      }
      InterleaveJob job = {
          .target = scratch, .runs = 1, .count = all * held_channels_, .flip = step_.staging_.flip};
      for (int i = 0; i < step_.depth_; ++i)
        job.rows[i] =
            reinterpret_cast<const uint8_t*>(copy + i * geometry.x.dilation * held_channels_);
      step_.interleave_(job);
    }

    void interleave(const Image& image, int64_t output_row, const Columns& columns,
                    const OutputBlock& block, std::byte* scratch) const {
      if (columns.count == 0) return;
      const Axis& y = geometry.y;
      InterleaveJob job = {.runs = columns.count,
                           .count = block.channels,
                           .source_step = geometry.channels,
                           .target_step = held_channels_,
                           .flip = step_.staging_.flip};
      if (block.channels == geometry.channels) job.count *= std::exchange(job.runs, 1);
      const int64_t at = columns.first * geometry.channels + block.first_channel;
      int64_t row = output_row * y.stride - y.padding;
      for (int64_t group = 0; group < step_.groups_; ++group, scratch += group_bytes_) {
        for (int i = 0; i < step_.depth_; ++i, row += y.dilation)
          job.rows[i] = reinterpret_cast<const uint8_t*>(row_at(image, row) + at);
        job.target = scratch + columns.before * column_bytes_;
        step_.interleave_(job);
      }
    }

    const ByteDepthwiseStep& step_;
    int64_t held_channels_ = 0;
    int64_t column_bytes_ = 0;
    int64_t span_ = 0;  // In output pixels.
    int64_t group_bytes_ = 0;
    std::vector<ptrdiff_t> term_places_;
  };

  // A uint8 weight less its zero point may not fit a signed byte. It is then the sum of several
  // that do, each in terms of its own. The bias takes in the input's zero point.
  template <class Weight>
  Status pack(const Value& filter, const Builder& builder) {
    constexpr bool kIsByte = sizeof(Weight) == 1;
    const int flip = filter.type() == DataType::kInt8 ? 128 : 0;
    const int zero = filter.quantization().zero_point() + flip;
    const std::span<const uint8_t> bytes = filter.elements<uint8_t>();
    int least = 0;
    int most = 0;
    for (size_t i = 0; kIsByte && zero != 128 && i < bytes.size(); ++i) {
      least = std::min(least, bytes[i] - zero);
      most = std::max(most, bytes[i] - zero);
    }
    const int parts = std::max({divide_up(most, 127), divide_up(-least, 128), 1});
    const int64_t channels = filter_[3];
    const int64_t part_terms = int64_t{groups_} * terms_in_group();
    TWITE_REFUSE_UNLESS(part_terms < (1 << 24), "its filter is too large");
    terms_ = static_cast<int>(parts * part_terms);
    const int64_t term_weights = int64_t{panel_channels_} * depth_;
    const int64_t phase_weights = divide_up(channels, panel_channels_) * terms_ * term_weights;
    phase_bytes_ = phase_weights * int64_t{sizeof(Weight)};
    weight_bytes = rows_at_once * phase_bytes_;
    const WeightKey key(*filter.decl,
                        is_flat() ? "byte channel blocks of taps" : "byte channel blocks",
                        {static_cast<int>(builder.isa), rows_at_once, window_.height.stride});
    TWITE_ASSIGN(weights_, builder.store.take(key, weight_bytes));
    const int64_t piece = std::min(panel_channels_, kFewChannels);
    for (int64_t tap = 0; tap < int64_t{filter_[1]} * filter_[2]; ++tap) {
      int64_t places[2] = {};
      for (int64_t phase = 0; phase < rows_at_once; ++phase) {
        const int64_t row = tap / filter_[2] + phase * window_.height.stride;
        places[phase] = phase * phase_weights + row % depth_ +
                        (row / depth_ * filter_[2] + tap % filter_[2]) * term_weights;
      }
      if (is_flat()) places[0] = tap % depth_ + tap / depth_ * term_weights;
      for (int64_t first = 0; first < channels; first += piece) {
        const int64_t count = std::min(piece, channels - first);
        const int64_t lane = first & (panel_channels_ - 1);
        Weight* to = weights_.as<Weight>() + ((first - lane) * terms_ + lane) * depth_;
        FewWeights weights = read_few(&bytes[tap * channels + first], count, flip, zero);
        take_in_zero(&bias_[first], weights, staging_.zero);
        for (int part = 0; weights_.is_blank && part < parts;
             ++part, to += part_terms * term_weights) {
          const FewWeights fitting = kIsByte ? take_what_fits(weights) : weights;
          for (int64_t phase = 0; phase < rows_at_once; ++phase) {
            scatter(to + places[phase], fitting, count, depth_);
          }
        }
      }
    }
    return {};
  }

  Staging staging_;
  void (*interleave_)(const InterleaveJob&);
  void (*filter_interleaved_)(const FilterJob&);
  int depth_;
  int panel_channels_;
  int groups_;  // Of `depth_` input rows.
  int terms_ = 0;
  int64_t phase_bytes_ = 0;  // Each of the rows that are done at once has weights of its own.
  Weights weights_;
  std::vector<int32_t> bias_;
};

template <bool AnyWidth>
StepResult build_byte_depthwise(Builder& builder, const Node& node) {
  auto step = std::make_unique<ByteDepthwiseStep>(
      builder.isa, builder.graph, node,
      TWITE_KERNEL_THAT_NEEDS(kDotProducts, builder.isa, filter_interleaved, AnyWidth));
  TWITE_TRY(step->build(builder, node));
  return step;
}

double cost_of_full_panels(const Problem& problem) {
  const IsaTraits traits = traits_of(problem.target.isa);
  const int32_t channels = problem.graph.input_of(problem.node, 1).shape.last();
  return channels % (traits.lanes * traits.panel_vectors) == 0 ? depthwise_cost(problem)
                                                               : kUnsuited;
}

constexpr KernelVariant kByteDepthwiseTable[] = {
    depthwise_variant("byte depthwise, full panels", kByteTypes, accepts_depthwise,
                      build_byte_depthwise<false>, cost_of_full_panels),
    depthwise_variant("byte depthwise", kByteTypes, accepts_depthwise, build_byte_depthwise<true>),
};

}  // namespace

extern const VariantFamily kByteDepthwiseVariants = selected<kByteDepthwiseTable>();

}  // namespace twite::internal::cpu
