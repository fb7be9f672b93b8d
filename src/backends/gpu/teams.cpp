#include "backends/gpu/teams.h"

#include <algorithm>

#include "backends/gpu/work_groups.h"

namespace twite::internal::gpu {

int64_t count_units(const DeviceInfo& device) {
  return device.compute_units != 0 ? device.compute_units : 32;
}

int64_t busy_invocations(const DeviceInfo& device) {
  constexpr int64_t kOfALargeMobileGpu = 8192;
  constexpr int64_t kOfAUnit = 512;
  return device.rules.is_desktop ? kOfAUnit * count_units(device) : kOfALargeMobileGpu;
}

int widest_group(const DeviceInfo& device, int slices) {
  int group = device.rules.is_desktop ? kWidestGroup : kTeamGroup;
  while (group > kTeamGroup && (static_cast<uint32_t>(group) > device.max_group_invocations ||
                                shared_bytes(group, slices) > device.max_shared_bytes))
    group /= 2;
  return group;
}

// A member reads the whole team's shares, so a team takes not much longer to add up than a share
// does. On a desktop, a step that waits for memory is worth many such reads.
int team_size(const DeviceInfo& device, int64_t jobs, int64_t steps) {
  constexpr int64_t kLongestShare = 1024;
  const int64_t reads_of_a_step = device.rules.is_desktop ? 16 : 1;
  const auto is_worth_doubling = [&](int team) {
    const int64_t share = steps / team;
    return share > kLongestShare || (jobs * team < busy_invocations(device) && share >= 2 &&
                                     share * reads_of_a_step >= 2 * team + 2);
  };
  int team = 1;
  while (team < kTeamGroup && is_worth_doubling(team)) team *= 2;
  return team;
}

int row_team_size(const DeviceInfo& device, int64_t jobs, int64_t steps) {
  constexpr int kSlicesInCacheLine = 4;
  return std::max(team_size(device, jobs, steps),
                  steps >= kSlicesInCacheLine ? kSlicesInCacheLine : 1);
}

}  // namespace twite::internal::gpu
