// SVDF. One move of the whole state drops every filter's oldest feature. The state is then
// transposed, so that a lane sums one output's history with no shuffles.
#include "ops/recurrent/svdf.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/layout/transposition.h"
#include "backends/cpu/matmul/layer.h"
#include "backends/cpu/matmul/row_product.h"
#include "backends/cpu/pointwise/kernels/strips.h"
#include "backends/cpu/sequence/kernels/recurrent.h"
#include "backends/shared/strided_copy.h"

namespace twite::internal::cpu {
namespace {

using namespace svdf;

// Its inputs are the input and the state.
class SvdfStep final : public Step {
 public:
  SvdfStep(PackedMatrix features, const Shape& time_weights, int32_t rank)
      : features_(std::move(features)),
        filters_(time_weights[0]),
        memory_(time_weights[1]),
        units_(filters_ / rank),
        length_(rank * memory_) {}

  Status pack(const Builder& builder, const Node& node) {
    const Graph& graph = builder.graph;
    TWITE_ASSIGN(const Buffer weights, read_reals(graph.input_of(node, kTimeWeights)));
    TWITE_TRY(weights_.reserve(weights.capacity()));
    turn(weights_.data(), weights.data(), sizeof(float));
    if (node.has_input(kBias)) {
      TWITE_ASSIGN(bias_, read_reals(graph.input_of(node, kBias)));
    }
    TWITE_TRY(bias_.reserve((units_ + kMostLanes) * sizeof(float)));
    weight_bytes = features_.bytes() + weights_.capacity();
    weigh_ = TWITE_KERNEL(builder.isa, weigh_history, float);
    if (graph.output_of(node).type == DataType::kInt8) take_scales(builder, node);
    return {};
  }

  TaskResult plan(const PlanContext& context) const override {
    const Value& input = context.values[inputs[0]];
    const int64_t batches = input.shape[0];
    if (batches == 0) return make_idle_task(context);
    ScratchLayout layout;
    const auto zero_point =
        rescale_ == nullptr ? std::nullopt : std::optional(input.quantization().zero_point());
    TWITE_ASSIGN(RowProduct product, RowProduct::plan(features_, batches, zero_point, layout));
    const int64_t multiply_adds = product.multiply_adds() + batches * filters_ * memory_;
    const auto sums = layout.add<float>(batches * filters_);
    const auto turned = layout.add<float>(filters_ * memory_);
    return make_direct_task(
        [=, this, product = std::move(product)](const RunContext& now) {
          product.run(now.values[inputs[0]].data, {.output = sums.in(now.scratch)}, now.scratch,
                      &now.pool);
          for (int64_t batch = 0; batch < batches; ++batch) {
            finish(now.values, batch, sums.in(now.scratch) + batch * filters_,
                   reinterpret_cast<std::byte*>(turned.in(now.scratch)));
          }
          return Status();
        },
        layout.bytes(), multiply_adds);
  }

 private:
  void take_scales(const Builder& builder, const Node& node) {
    const auto scale = [&](Input input) {
      return builder.graph.input_of(node, input).quantization.scale();
    };
    const TensorDecl& output = builder.graph.output_of(node);
    to_state_ = to_multiplier(scale(kInput) * scale(kFeatureWeights) / scale(kState));
    encoding_ = encoding_of(output);
    encoding_.scale =
        std::min(scale(kState) * scale(kTimeWeights) / output.quantization.scale(), 1024.0F);
    // The sums saturate at 32 bits.
    encoding_.lowest = std::max(encoding_.lowest, -0x1p31F * encoding_.scale);
    encoding_.highest = std::min(encoding_.highest, 0x1p31F * encoding_.scale);
    weigh_ = TWITE_KERNEL(builder.isa, weigh_history, int16_t);
    rescale_ = TWITE_KERNEL(builder.isa, rescale_to_shorts);
    encode_ = TWITE_KERNEL(builder.isa, encode_bytes);
  }

  // From [units, length] to [length, units].
  void turn(std::byte* to, const std::byte* from, int bytes) const {
    transpose({to, units_ * bytes}, {from, length_ * bytes}, units_, length_, bytes);
  }

  void finish(std::span<Value> values, int64_t batch, float* sums, std::byte* turned) const {
    const int width = rescale_ == nullptr ? sizeof(float) : sizeof(int16_t);
    std::byte* const state = values[inputs[1]].data + batch * filters_ * memory_ * width;
    auto* features = reinterpret_cast<std::byte*>(sums);
    if (rescale_ != nullptr) {
      features = turned;
      rescale_(reinterpret_cast<int16_t*>(features), sums, filters_, to_state_);
    }
    std::memmove(state, state + width, (filters_ * memory_ - 1) * width);
    copy_pieces({features, width}, {state + (memory_ - 1) * width, memory_ * width}, filters_,
                width);
    turn(turned, state, width);

    const Value& output = values[outputs[0]];
    weigh_(rescale_ == nullptr ? data_of<float>(output) + batch * units_ : sums, turned,
           weights_.as<float>(), bias_.as<float>(), length_, units_);
    if (rescale_ != nullptr)
      encode_(data_of<uint8_t>(output) + batch * units_, sums, units_, encoding_);
  }

  PackedMatrix features_;
  int64_t filters_;
  int64_t memory_;
  int64_t units_;
  int64_t length_;  // Of all of one unit's histories.
  Buffer weights_;
  Buffer bias_;
  void (*weigh_)(float*, const void*, const float*, const float*, int64_t, int64_t) = nullptr;

  // For integers.
  void (*rescale_)(int16_t*, const float*, int64_t, Multiplier) = nullptr;
  void (*encode_)(uint8_t*, const float*, int64_t, Encoding) = nullptr;
  Multiplier to_state_;
  Encoding encoding_;
};

Status accepts_svdf(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_same_type(graph, node));
  TWITE_REFUSE_UNLESS(graph.input_of(node, kTimeWeights).constant &&
                          (!node.has_input(kBias) || graph.input_of(node, kBias).constant),
                      "its weights are not constant");
  return accepts_row_weights(graph.input_of(node, kFeatureWeights));
}

[[gnu::cold]] StepResult build_svdf(Builder& builder, const Node& node) {
  const auto& attributes = node.attributes_as<Attributes>();
  const DataType type = builder.graph.output_of(node).type;
  const TensorDecl* const weights = &builder.graph.input_of(node, kFeatureWeights);
  TWITE_ASSIGN(PackedMatrix features,
               pack_stacked(builder, {&weights, 1},
                            {type == DataType::kInt8, attributes.asymmetric_inputs}));
  auto step = std::make_unique<SvdfStep>(
      std::move(features), builder.graph.input_of(node, kTimeWeights).shape, attributes.rank);
  TWITE_TRY(step->pack(builder, node));
  builder.take(*step, node);
  step->inputs = {node.inputs[kInput], node.inputs[kState]};
  step->kernel = builder.kernel_name(type, "SVDF");
  return step;
}

constexpr KernelVariant kSvdfTable[] = {
    {"svdf",
     OpCode::kSvdf,
     {DataType::kFloat32, DataType::kInt8},
     accepts_svdf,
     build_svdf,
     layouts::kPanels},
};

}  // namespace

extern const VariantFamily kSvdfVariants = selected<kSvdfTable>();

}  // namespace twite::internal::cpu
