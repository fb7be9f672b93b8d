#include "backends/gpu/kernels/product.h"

#include <algorithm>

#include "backends/gpu/kernels/product_bodies.h"
#include "backends/gpu/kernels/product_operands.h"
#include "backends/gpu/kernels/window.h"

namespace twite::internal::gpu {
namespace {

// A panel of this many tiles' columns is a few cache lines of each row of weights.
constexpr int64_t kWidestPanel = 8;

// Gives the kernel its body and its jobs. Each job has some tiles' pixels and some panel's columns.
void set_variant(Kernel& kernel, const ProductChoice& choice) {
  using enum ProductVariant::Method;
  const ProductVariant& variant = *choice.variant;
  const ProductExtents& extents = choice.extents;
  const bool is_shared = variant.method == kShared;
  const bool broadcasts = variant.method == kBroadcasts;
  const int team = choice.team;
  const int64_t tiles =
      round_up(divide_up(extents.pixels, variant.pixels_of_job()), broadcasts ? kTeamGroup : 1);
  const int64_t blocks = divide_up(extents.slices, variant.slices_of_job());
  const int64_t panels = is_shared || broadcasts ? blocks : divide_up(blocks, kWidestPanel);
  const int64_t panel = divide_up(blocks, panels);
  kernel.body = is_shared ? kCompact<kSharedProduct> : kCompact<kRegisterProduct>;
  kernel.name += concat({", ", variant.name});
  if (!is_shared && team > 1) kernel.name += concat({", teams of ", team});
  if (is_shared && team > kCrew) kernel.name += concat({", ", team / kCrew, " crews"});
  if (choice.uses_dot) kernel.name += ", dot products";
  if (choice.reads_images) kernel.name += ", images";
  kernel.jobs = extents.matrices * panels * tiles * panel;
  kernel.iterations = choice.iterations();
  if (variant.shared_slices() > 0)
    kernel.form_teams(team, !is_shared, variant.shared_slices(), choice.group / team);
  kernel.define("PIXELS", variant.pixels);
  kernel.define("SLICES", variant.slices);
  if (is_shared) {
    kernel.define("STEPS", variant.steps);
    kernel.define("FETCHES", variant.pixels * variant.steps / kCrewSide);
    kernel.define("BLOCKS", variant.steps / 2);
    kernel.define("CREWS", team / kCrew);
    kernel.set({{"rounds", choice.rounds()}});
  } else {
    kernel.define("HAS_TEAMS", variant.method == kTeams);
    kernel.define("BROADCASTS", broadcasts);
    kernel.define("STORES", variant.method == kTeams ? 1 : variant.pixels * variant.slices);
    if (variant.method == kTeams) kernel.set({{"crew", choice.crew()}});
  }
  kernel.set({{"pixels", extents.pixels}, {"tiles", tiles}, {"panel", panel}, {"panels", panels}});
}

// Phase r of an axis has the outputs at stop * stride + r - padding.
void set_phases(Kernel& kernel, const SlidingWindow& window, ProductExtents& extents) {
  Int4 phases = {1, 1, 1, 1};
  Int4 stops = {1, 1, 1, window.batches};
  extents.pixels = window.batches;
  for (int i = 0; i < 3; ++i) {
    const SlidingWindow::Axis& axis = window.axes[2 - i];
    phases[i] = std::min(axis.stride, axis.size + axis.padding);
    stops[i] = divide_up(axis.size + axis.padding, axis.stride);
    extents.matrices *= phases[i];
    extents.pixels *= stops[i];
  }
  kernel.set({{"phases", phases}, {"phase_stops", stops}});
}

}  // namespace

Result<Kernel*> add_product(const Site& site, const Product& product, Array& sums, int variant) {
  const Filter& filter = product.filter;
  const int64_t depth = filter.inputs.size;
  const int64_t outputs = filter.outputs.size / product.groups;
  ProductExtents extents = {product.groups * product.batches, product.pixels,
                            divide_up(outputs, kSlice),       filter.taps.size,
                            divide_up(depth, kSlice),         product.is_transposed,
                            has_byte_operands(product)};

  Kernel& kernel = site.pipeline.add_kernel(product.name, {}, sums);
  kernel.multiply_adds = extents.matrices * product.pixels * outputs * extents.taps * depth;
  if (product.window != nullptr) TWITE_TRY(set_window(kernel, *product.window));
  if (product.is_transposed) set_phases(kernel, *product.window, extents);

  const std::vector<ProductChoice> choices = product_choices(extents, site.pipeline.device.info());
  const ProductChoice& choice = choices[std::min<size_t>(variant, choices.size() - 1)];
  kernel.variants = static_cast<int>(choices.size());
  set_variant(kernel, choice);
  kernel.write_rows(filter.outputs.size, outputs);
  read_operands(site, kernel, product, choice);
  kernel.define("HAS_WINDOW", product.window != nullptr);
  kernel.define("IS_TRANSPOSED", product.is_transposed);
  return &kernel;
}

Result<Kernel*> emit_product(const Site& site, Product product, int bias, int variant) {
  product.packed = site.packed;
  Array& sums = sums_of(site, bias);
  TWITE_ASSIGN(Kernel* const kernel, add_product(site, product, sums, variant));
  add_bias(site, sums, bias);
  return kernel;
}

}  // namespace twite::internal::gpu
