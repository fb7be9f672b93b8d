// The loops of elementwise kernels. A function's result type is the lane that it is stored from.
#pragma once

#include "backends/reference/kernel.h"
#include "backends/reference/math/lanes.h"

namespace twite::internal::reference {

// A function applied to the lanes of one run. Only this loop is compiled for each function.
template <class Lane, class Out>
struct LaneLoop {
  const void* function;
  void (*apply)(const void* function, const Lane* a, const Lane* b, Out* results, int64_t count);
};

// Fills the output from the node's one or two inputs, in order.
template <class Lane, class Out>
[[gnu::noinline]] void map_runs(const Call& call, LaneLoop<Lane, Out> loop) {
  Lane inputs[2][kLongestRun];
  Out results[kLongestRun];
  const int last = call.input_count() - 1;
  for (Walk walk(call.output().shape, {call.input(0).shape, call.input(last).shape});
       walk.next();) {
    for (int i = 0; i <= last; ++i) load(call.input(i), walk.operand(i), inputs[i]);
    loop.apply(loop.function, inputs[0], inputs[last], results, walk.count());
    store(results, walk.whole(), call.output());
  }
}

// output[i] = function(a[i], b[i]), with both inputs broadcast.
template <class Lane, class Function>
Status map_pairs(const Call& call, const Function& function) {
  using Out = decltype(function(Lane{}, Lane{}));
  const auto apply = [](const void* erased, const Lane* a, const Lane* b, Out* results,
                        int64_t count) {
    const auto& typed = *static_cast<const Function*>(erased);
    for (int64_t i = 0; i < count; ++i) results[i] = typed(a[i], b[i]);
  };
  map_runs<Lane, Out>(call, {&function, apply});
  return {};
}

// output[i] = function(input[i]).
template <class Lane, class Function>
Status map_elements(const Call& call, const Function& function) {
  return map_pairs<Lane>(call, [&](Lane x, Lane /*again*/) { return function(x); });
}

// The kernels of functions that need nothing but their arguments.
template <class Lane, Lane (*Function)(Lane)>
Status unary(const Call& call) {
  return map_elements<Lane>(call, [](Lane x) { return Function(x); });
}

template <class Lane, Lane (*Function)(Lane, Lane)>
Status binary(const Call& call) {
  return map_pairs<Lane>(call, [](Lane a, Lane b) { return Function(a, b); });
}

// Whether any element of an integer tensor is in the range.
bool holds_any(const Value& value, IntegerRange range);

// As `accepts`, for the types that may or may not stand for real numbers.
Status if_quantized(const Graph& graph, const Node& node);
Status if_unquantized(const Graph& graph, const Node& node);

}  // namespace twite::internal::reference
