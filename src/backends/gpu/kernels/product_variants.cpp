#include "backends/gpu/kernels/product_variants.h"

#include <algorithm>
#include <bit>

#include "backends/gpu/kernel.h"
#include "base/integers.h"

namespace twite::internal::gpu {
namespace {

using Method = ProductVariant::Method;

int64_t count_jobs(const ProductVariant& row, const ProductExtents& extents) {
  return extents.matrices * divide_up(extents.pixels, row.pixels_of_job()) *
         divide_up(extents.slices, row.slices_of_job());
}

// A shared tile has more crews, and a split one more members, while the device has room for them.
int usual_team(const ProductVariant& row, const ProductExtents& extents, const DeviceInfo& device) {
  const int64_t jobs = count_jobs(row, extents);
  if (row.method == Method::kShared) {
    ProductChoice choice = {&row, extents, kCrew};
    while (choice.team < widest_group(device, row.shared_slices()) &&
           jobs * choice.team < busy_invocations(device) && choice.rounds() > 1)
      choice.team *= 2;
    return choice.team;
  }
  if (row.method != Method::kTeams) return 1;
  // A shorter sum does not pay for a barrier.
  const int64_t shortest_split = device.rules.is_desktop ? 4 : 16;
  const int64_t steps = extents.taps * extents.steps;
  ProductChoice choice = {&row, extents,
                          steps >= shortest_split ? team_size(device, jobs, steps) : 1};
  while (choice.team < kTeamGroup && choice.iterations() > kMostIterations) choice.team *= 2;
  return choice.team;
}

// The loads of a split tile coalesce across the teams of a group, so a large team wants a large
// one.
int usual_group(const ProductVariant& row, int team, const DeviceInfo& device) {
  const bool is_crowded = row.method == Method::kTeams && team > kTeamGroup / kCrewSide;
  return std::max(team, is_crowded ? widest_group(device, row.shared_slices()) : kTeamGroup);
}

// Most of a tile must be of use, and there must be a few groups: on a desktop, nearly one for each
// compute unit. A longer sum is better split, since it would drift.
bool suits_sharing(const ProductVariant& row, const ProductExtents& extents,
                   const DeviceInfo& device) {
  constexpr int64_t kMostSteps = 4096;
  const int64_t fewest_groups = device.rules.is_desktop ? count_units(device) * 3 / 4 : 8;
  return device.rules.stages_in_shared_memory && extents.steps >= 2 &&
         extents.taps * extents.steps <= kMostSteps &&
         4 * extents.pixels >= 3 * row.pixels_of_job() &&
         4 * extents.slices >= 3 * row.slices_of_job() && count_jobs(row, extents) >= fewest_groups;
}

// A narrow layer does not take it if the last panel would be half empty. A desktop needs several
// groups for each unit, or some would idle at the end.
bool suits_wide_sharing(const ProductVariant& row, const ProductExtents& extents,
                        const DeviceInfo& device) {
  const bool wastes_little =
      extents.slices >= 2 * row.slices_of_job() || divide_up(extents.slices, kCrewSide) % 2 == 0;
  return wastes_little && suits_sharing(row, extents, device) &&
         (!device.rules.is_desktop || count_jobs(row, extents) >= 4 * count_units(device));
}

bool suits_large_sharing(const ProductVariant& row, const ProductExtents& extents,
                         const DeviceInfo& device) {
  return device.rules.is_desktop && suits_wide_sharing(row, extents, device);
}

bool suits_one_row(const ProductVariant& /*row*/, const ProductExtents& extents,
                   const DeviceInfo& /*device*/) {
  return extents.pixels <= 2;
}

bool suits_teams(const ProductVariant& row, const ProductExtents& extents,
                 const DeviceInfo& device) {
  return usual_team(row, extents, device) > 1;
}

// A subgroup's lanes have different pixels, and a group's worth of them must be of use.
bool suits_broadcasts(const ProductVariant& row, const ProductExtents& extents,
                      const DeviceInfo& /*device*/) {
  return extents.pixels >= int64_t{4} * kTeamGroup * row.pixels && extents.slices >= row.slices;
}

bool suits_two_slices(const ProductVariant& row, const ProductExtents& extents,
                      const DeviceInfo& device) {
  const bool wastes_little = extents.slices % 2 == 0 || extents.slices > 8;
  return wastes_little && 2 * count_jobs(row, extents) >= busy_invocations(device);
}

bool suits_any(const ProductVariant& /*row*/, const ProductExtents& /*extents*/,
               const DeviceInfo& /*device*/) {
  return true;
}

// The first that suits a product is chosen. The later ones ask less of a driver.
constexpr ProductVariant kProductVariants[] = {
    {"64x64 shared tiles", Method::kShared, 8, 2, 2, suits_large_sharing},
    {"32x64 shared tiles", Method::kShared, 4, 2, 2, suits_wide_sharing},
    {"32x32 shared tiles", Method::kShared, 4, 1, 4, suits_sharing},
    {"1x4 split tiles", Method::kTeams, 1, 1, 1, suits_one_row},
    {"4x4 split tiles", Method::kTeams, 4, 1, 1, suits_teams},
    {"4x8 subgroup tiles", Method::kBroadcasts, 4, 2, 1, suits_broadcasts},
    {"4x8 tiles", Method::kRegisters, 4, 2, 1, suits_two_slices},
    {"4x4 tiles", Method::kRegisters, 4, 1, 1, suits_any},
};

bool can_run(const ProductChoice& choice, const DeviceInfo& device) {
  const ProductVariant& row = *choice.variant;
  return !(row.method == Method::kShared && choice.extents.is_transposed) &&
         (row.method != Method::kBroadcasts || device.has_subgroups) &&
         choice.iterations() <= kMostIterations &&
         shared_bytes(choice.group, row.shared_slices()) <= device.max_shared_bytes;
}

}  // namespace

int ProductChoice::crew() const {
  if (extents.taps == 1) return team;
  return static_cast<int>(std::bit_ceil<uint32_t>(std::min<int64_t>(extents.steps, team)));
}

int64_t ProductChoice::rounds() const {
  if (variant->method == Method::kShared)
    return divide_up(extents.taps * divide_up(extents.steps, variant->steps), team / kCrew);
  return divide_up(extents.taps, team / crew()) * divide_up(extents.steps, crew());
}

// Loops that end count too, and so do those that add up a team's sums.
int64_t ProductChoice::iterations() const {
  const int64_t results = int64_t{variant->pixels} * variant->slices;
  return rounds() + 2 * extents.taps + 3 * results + 2 * team;
}

// Sums take the place of a shared tile's operands, a slice of each pixel at a time.
int ProductVariant::shared_slices() const {
  if (method == Method::kShared)
    return std::max(pixels * steps / kCrewSide + slices * steps / 2, pixels);
  return method == Method::kTeams ? pixels * slices : 0;
}

std::span<const ProductVariant> product_variants() { return kProductVariants; }

std::vector<ProductChoice> product_choices(const ProductExtents& extents,
                                           const DeviceInfo& device) {
  const std::span<const ProductVariant> rows = kProductVariants;
  std::vector<ProductChoice> choices;
  const auto consider = [&](const ProductVariant& row, bool suits, bool uses_dot,
                            bool reads_images) {
    ProductChoice choice = {&row, extents, 1, kTeamGroup, uses_dot, reads_images};
    if (uses_dot) choice.extents.steps = divide_up(extents.steps, kSlice);
    choice.team = usual_team(row, choice.extents, device);
    choice.group = usual_group(row, choice.team, device);
    if (can_run(choice, device) && row.suits(row, choice.extents, device) == suits)
      choices.push_back(choice);
  };
  const bool has_images = device.image_words != 0;
  const bool uses_dot = extents.has_byte_operands && !device.byte_dot.empty();
  const bool reads_images = has_images && device.rules.prefers_images;
  if (uses_dot || reads_images) {
    for (const ProductVariant& row : rows) consider(row, true, uses_dot, reads_images);
  }
  for (const ProductVariant& row : rows) consider(row, true, false, false);
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) consider(*row, false, false, false);
  if (choices.empty()) return {{&rows.back(), extents}};
  if (has_images && !reads_images) choices.emplace_back(choices[0]).reads_images = true;
  return choices;
}

}  // namespace twite::internal::gpu
