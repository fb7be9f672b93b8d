#include "backends/cpu/conv/depthwise.h"

#include <algorithm>

#include "backends/cpu/matmul/matrix_cost.h"
#include "graph/features.h"

namespace twite::internal::cpu {

Status accepts_depthwise(const Graph& graph, const Node& node) {
  TWITE_TRY(accepts_layer(graph, node));
  return accepts_no_multiplier(graph, node);
}

Status accepts_no_multiplier(const Graph& graph, const Node& node) {
  TWITE_REFUSE_UNLESS(graph.input_of(node, 0).shape.last() == graph.input_of(node, 1).shape.last(),
                      "it has a depth multiplier");
  return {};
}

double depthwise_cost(const Problem& problem) {
  const Shape& filter = problem.graph.input_of(problem.node, 1).shape;
  const int64_t vectors = divide_up(filter.last(), traits_of(problem.target.isa).lanes);
  return count_rows(problem, filter.last()) * static_cast<double>(vectors * filter.count(1, 3));
}

DepthwisePlan::Image DepthwisePlan::image_of(RowSource source, int64_t image) const {
  if (source.ring_rows != 0) return {source.data, source.ring_rows};
  return {source.data + image * geometry.y.input * row_bytes, geometry.y.input};
}

DepthwiseStep::DepthwiseStep(const Graph& graph, const Node& node)
    : window_(node.attributes_as<ConvAttributes>()),
      filter_(graph.input_of(node, 1).shape),
      input_channels_(graph.input_of(node, 0).shape.last()),
      is_column_(has_column_input(graph, node)) {
  role = is_column_ ? Role::kNone : Role::kDepthwise;
  if (kIsOnX86 && node.code == OpCode::kConv2D) {
    role = Role::kNone;
    group_ = filter_[3];
    filter_ = {1, filter_[1], filter_[2], filter_[0]};
  }
  if (is_column_) {
    std::swap(window_.height, window_.width);
    filter_ = {1, 1, filter_[1], filter_[3]};
  }
  reach = int64_t{filter_[1] - 1} * window_.height.dilation + 1;
}

Status DepthwiseStep::finish_building(Builder& builder, const Node& node) {
  const DataType type = builder.graph.output_of(node).type;
  // Each input serves few products, so this is far below a matrix product's rate.
  products_in_cycle_ = type == DataType::kFloat32 ? 0.75 * traits_of(builder.isa).lanes
                                                  : products_in_cycle(builder.isa, true) / 5;
  const Shape& filter = builder.graph.input_of(node, 1).shape;
  kernel = builder.kernel_name(
      type,
      concat({kIsOnX86 && group_ > 1 ? "grouped conv " : "depthwise ", filter[1], "x", filter[2]}));
  return take_with_followers(builder, node, filter_[3]);
}

Status DepthwiseStep::start_plan(const PlanContext& context, DepthwisePlan& plan) const {
  const Value& input = context.values[inputs[0]];
  const int64_t channels = filter_[3];
  TWITE_REFUSE_UNLESS(input.shape[3] == input_channels_, "its weights were packed for ",
                      input_channels_, " channels");
  const bool is_column = kHasColumnImages && is_column_;
  TWITE_REFUSE_UNLESS(!is_column || input.shape[2] == 1, kNoLongerAColumn);
  const int64_t width = input.shape[is_column ? 1 : 2];
  plan.geometry = {
      input.shape[0],
      make_axis(window_.height, window_.padding, input.shape[is_column ? 2 : 1], filter_[1]),
      make_axis(window_.width, window_.padding, width, filter_[2]), channels};
  TWITE_ASSIGN(plan.epilogue, plan_epilogue(context.values));
  plan.multiply_adds =
      context.values[sums_].count() * filter_[1] * filter_[2] * (kIsOnX86 ? group_ : 1);
  plan.row_bytes = width * channels * input.element_bytes();
  TWITE_TRY(plan.padding.reserve(plan.row_bytes + channels * input.element_bytes()));
  if (input.type() != DataType::kFloat32) {
    std::fill_n(plan.padding.data(), plan.padding.capacity(),
                static_cast<std::byte>(input.quantization().zero_point()));
  }
  return {};
}

TaskResult DepthwiseStep::plan(const PlanContext& context) const {
  if (context.values[outputs[0]].count() == 0) return make_idle_task(context);
  TWITE_ASSIGN(std::unique_ptr<RowPlan> plan, plan_rows(context, 0));
  const int64_t units_each = divide_up(plan->geometry.y.output, rows_at_once);
  const Workload load = {.units = plan->geometry.batch * units_each,
                         .cycles = static_cast<double>(plan->multiply_adds) / products_in_cycle_,
                         .scratch_each = plan->scratch_bytes,
                         .multiply_adds = plan->multiply_adds};
  return make_task(
      context, load,
      [this, units_each, plan = std::move(plan)](std::span<Value> values, const Share& share) {
        const Geometry& shape = plan->geometry;
        Epilogue target = plan->epilogue;
        for (int64_t unit = share.first; unit < share.end; unit += units_each - unit % units_each) {
          const int64_t first = unit % units_each * rows_at_once;
          const RowRange rows = {
              unit / units_each, first,
              std::min(shape.y.output, first + (share.end - unit) * rows_at_once)};
          bind(target, values, (rows.image * shape.y.output + first) * shape.x.output);
          plan->run({values[inputs[0]].data}, rows, target, share.scratch);
        }
      });
}

}  // namespace twite::internal::cpu
