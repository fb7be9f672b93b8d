#include "backends/gpu/bundling.h"

#include <algorithm>
#include <unordered_map>

#include "backends/gpu/source.h"

namespace twite::internal::gpu {
namespace {

// Each makes the program longer. A kernel moves ahead of only so many, which keeps its results'
// lives short.
constexpr int kMostKernels = 4;
constexpr int kFurthestMove = 8;

bool may_share(const Pipeline& pipeline, const Kernel& a, const Kernel& b) {
  const bool agree_on_shared_memory =
      a.shared_slices == 0 || b.shared_slices == 0 ||
      (std::string_view(a.shared_type) == b.shared_type && a.group == b.group);
  return a.family == b.family && a.kin == b.kin && agree_on_shared_memory &&
         !pipeline.cautions[a.owner].is_alone && !pipeline.cautions[b.owner].is_alone &&
         a.jobs * a.team + b.jobs * b.team <= kMostElements / kMostKernels;
}

bool try_to_add(const Pipeline& pipeline, Bundle& bundle, Kernel& kernel) {
  const auto is_fit = [&](const Kernel* other) { return may_share(pipeline, *other, kernel); };
  if (std::ssize(bundle) == kMostKernels || !std::all_of(bundle.begin(), bundle.end(), is_fit))
    return false;
  bundle.push_back(&kernel);
  FaultLog unused;
  const DeviceInfo& device = pipeline.device.info();
  if (write_dispatch(bundle, device, unused).check_limits(device).ok()) return true;
  bundle.pop_back();
  return false;
}

}  // namespace

void bundle_kernels(Pipeline& pipeline) {
  std::vector<Bundle>& bundles = pipeline.bundles;
  std::unordered_map<const Array*, int> ready;  // The first bundle that may read it.
  for (Kernel* const kernel : pipeline.live_kernels()) {
    const auto end = static_cast<int>(bundles.size());
    int place = kernel->family.empty() ? end : std::max(end - kFurthestMove, 0);
    for (const Array* array : kernel->loaded_arrays()) place = std::max(place, ready[array]);
    while (place < end && !try_to_add(pipeline, bundles[place], *kernel)) ++place;
    if (place == end) bundles.push_back({kernel});
    kernel->position = place;
    for (const Array* result : kernel->results())
      ready[result] = std::max(ready[result], place + 1);
  }
}

}  // namespace twite::internal::gpu
