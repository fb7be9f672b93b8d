#include "ops/layout/reduce_window.h"

#include "ops/layout/moved_elements.h"

namespace twite::internal {
namespace {

// A host does not show the body to a delegate, so none of this is read from one.
void visit_stablehlo(AttributeVisitor& visitor, ReduceWindowAttributes& attributes) {
  visitor.visit(attributes.sizes, {.slot = 0});
  visitor.visit(attributes.strides, {.slot = 1});
  visitor.visit(attributes.input_dilations, {.slot = 2});
  visitor.visit(attributes.dilations, {.slot = 3});
  visitor.visit(attributes.paddings, {.slot = 4});
  visitor.visit(attributes.body.graph, {.slot = 5});
}

void visit_function(AttributeVisitor& visitor, ReduceWindowAttributes& attributes) {
  int32_t function = 0;
  visitor.visit(function, {.slot = 0, .host = TWITE_HOST_OFFSET(ReduceWindow, function)});
  if (function > 0 && function <= static_cast<int>(Reducer::kOr)) {
    attributes.body.reducer = static_cast<Reducer>(function);
  } else if (function != 0) {
    visitor.fail(invalid_model({"its reduce_function has the unknown value ", function}));
  }
}

Status check_reduce_window(const NodeView& node) {
  TWITE_TRY(check_type_is_kept(node));
  for (int i = 2; i < node.input_count(); ++i) {
    TWITE_TRY(expect_type(node.input(i), DataType::kInt64, "window's description"));
  }
  return expect_same_elements(node.input(1), node.output(), "initial value");
}

Status infer_reduce_window(const NodeView& node) {
  TWITE_TRY(expect_count(node.input(1), 1, "initial value"));
  TWITE_ASSIGN(const ReducedWindow window, resolve_reduced_window(node));
  node.output().shape = window.output;
  return {};
}

Result<Shape> positive_for_each_axis(std::span<const int64_t> list, int rank, const char* role) {
  TWITE_REQUIRE(list.empty() || list.size() == static_cast<size_t>(rank), "it has ", list.size(),
                " ", role, "s for ", rank, " axes");
  Shape values;
  for (const int64_t value : list) {
    TWITE_REQUIRE(value >= 1 && value <= INT32_MAX, "a ", role, " is ", value);
    values.append(value);
  }
  return values.padded_to(rank);
}

Result<Spacing> spacing_of(const ReduceWindowAttributes& attributes, int rank) {
  const std::vector<int64_t>& paddings = attributes.paddings;
  TWITE_REQUIRE(paddings.empty() || paddings.size() == static_cast<size_t>(2 * rank), "it has ",
                paddings.size(), " paddings for ", rank, " axes");
  TWITE_ASSIGN(const Shape steps,
               positive_for_each_axis(attributes.input_dilations, rank, "base dilation"));
  Spacing spacing;
  for (int axis = 0; axis < rank; ++axis) {
    if (!paddings.empty()) spacing[axis] = {paddings[2 * axis], paddings[2 * axis + 1]};
    spacing[axis].step = steps[axis];
  }
  return spacing;
}

constexpr Operator kReduceWindowTable[] = {
    {.code = OpCode::kStablehloReduceWindow,
     .inputs = 2,
     .growth = Growth::kUnbounded,
     .attributes = attributes<ReduceWindowAttributes, visit_stablehlo>(second_union(13)),
     .check = check_reduce_window,
     .infer = infer_reduce_window},
    {.code = OpCode::kReduceWindow,
     .inputs = 5,
     .value_inputs = {2, 3, 4},
     .growth = Growth::kUnbounded,
     .attributes = attributes<ReduceWindowAttributes, visit_function>(second_union(20)),
     .check = check_reduce_window,
     .infer = infer_reduce_window},
};

}  // namespace

extern const OperatorFamily kReduceWindowOperators = selected<kReduceWindowTable>();

Result<ReducedWindow> resolve_reduced_window(const NodeView& node) {
  const auto& attributes = node.attributes<ReduceWindowAttributes>();
  const int rank = node.input(0).rank();
  const auto read = [&](int input, std::span<const int64_t> option, const char* role) {
    return positive_for_each_axis(
        node.has_input(input) ? node.input(input).elements<int64_t>() : option, rank, role);
  };
  ReducedWindow window;
  TWITE_ASSIGN(window.sizes, read(2, attributes.sizes, "window size"));
  TWITE_ASSIGN(window.strides, read(3, attributes.strides, "window stride"));
  TWITE_ASSIGN(window.dilations, read(4, attributes.dilations, "window dilation"));
  TWITE_ASSIGN(window.spacing, spacing_of(attributes, rank));
  TWITE_ASSIGN(window.spaced, spaced_shape(node.input(0).shape, window.spacing));
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t extent = int64_t{window.sizes[axis] - 1} * window.dilations[axis] + 1;
    const int64_t slack = window.spaced[axis] - extent;
    window.output.append(slack < 0 ? 0 : slack / window.strides[axis] + 1);
  }
  return window;
}

}  // namespace twite::internal
