#include "ops/layout/reduce_window.h"

#include "backends/reference/layout/combine.h"
#include "backends/reference/layout/movement.h"
#include "backends/reference/layout/padding.h"

namespace twite::internal::reference {
namespace {

// For each place in the window, in order, every output takes in the element at that place.
Status reduce_window(const Movement& call) {
  const Reducer reducer = call.attributes<ReduceWindowAttributes>().body.reducer;
  const ReducedWindow window = *resolve_reduced_window(call);
  TWITE_ASSIGN(const Elements spaced, call.scratch_elements(window.spaced.count()));
  fill_elements(call.source(1), spaced, window.spaced.count());
  copy_spaced(call.source(), call.input(0).shape, window.spacing, spaced, window.spaced);

  // A step that is never taken could be large enough to overflow.
  const Strides strides = strides_of(window.spaced);
  Strides between_windows = {};
  Strides within_window = {};
  for (int axis = 0; axis < window.output.rank(); ++axis) {
    if (window.output[axis] > 1) between_windows[axis] = window.strides[axis] * strides[axis];
    if (window.sizes[axis] > 1) within_window[axis] = window.dilations[axis] * strides[axis];
  }

  const int64_t count = window.output.count();
  const StridedCopy pick = box_copy(window.output, between_windows, strides_of(window.output));
  TWITE_ASSIGN(const Elements picked, call.scratch_elements(count));
  fill_elements(call.source(1), call.target(), count);
  Position place = {};
  do {
    pick.run(spaced.from(offset_of(place, within_window)), picked);
    combine(reducer, call.output().type(), picked, call.target(), count);
  } while (advance(place, window.sizes));
  return {};
}

constexpr Kernel reducing(OpCode code) {
  return moving<reduce_window>(code, kCombinableTypes, accept_body<ReduceWindowAttributes>);
}

constexpr Kernel kReduceWindowTable[] = {
    reducing(OpCode::kStablehloReduceWindow),
    reducing(OpCode::kReduceWindow),
};

}  // namespace

extern const KernelFamily kReduceWindowKernels = selected<kReduceWindowTable>();

}  // namespace twite::internal::reference
