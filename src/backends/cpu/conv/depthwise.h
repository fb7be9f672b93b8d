// What the steps for DEPTHWISE_CONV_2D with one output for each input channel share.
#pragma once

#include <cstdint>

#include "backends/cpu/matmul/layer.h"
#include "ops/neural/convolution.h"

namespace twite::internal::cpu {

Status accepts_depthwise(const Graph& graph, const Node& node);
Status accepts_no_multiplier(const Graph& graph, const Node& node);

double depthwise_cost(const Problem& problem);

constexpr KernelVariant depthwise_variant(const char* name, TypeSet types,
                                          decltype(KernelVariant::accepts) accepts,
                                          decltype(KernelVariant::build) build,
                                          decltype(KernelVariant::cost) cost = depthwise_cost) {
  return {.name = name,
          .code = OpCode::kDepthwiseConv2D,
          .types = types,
          .accepts = accepts,
          .build = build,
          .weight_layout = layouts::kChannelBlocks,
          .cost = cost,
          .fuses_first = true};
}

struct DepthwisePlan : RowPlan {
  // Row r of the image is at r modulo `held_rows` from `data`.
  struct Image {
    const std::byte* data;
    int64_t held_rows;
  };

  Image image_of(RowSource source, int64_t image) const;

  int64_t row_bytes = 0;
  Buffer padding;  // An input row and a pixel of the value that means zero.
};

class DepthwiseStep : public LayerStep {
 public:
  TaskResult plan(const PlanContext& context) const override;

 protected:
  DepthwiseStep(const Graph& graph, const Node& node);

  // Once the weights are packed.
  Status finish_building(Builder& builder, const Node& node);

  // Fills in all but the scratch size.
  Status start_plan(const PlanContext& context, DepthwisePlan& plan) const;

  // With height and width exchanged, for a column.
  ConvAttributes window_;
  Shape filter_;
  // For a CONV_2D, whose `filter_` is as a depthwise one's: the inputs of each output.
  int group_ = 1;

 private:
  int64_t input_channels_;  // If they are fewer than the filter's, they come repeated.
  bool is_column_;
  double products_in_cycle_ = 1;
};

}  // namespace twite::internal::cpu
