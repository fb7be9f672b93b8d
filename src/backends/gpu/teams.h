// How many invocations a device wants, and how many of them should share a job.
#pragma once

#include <cstdint>

namespace twite::internal::gpu {

struct DeviceInfo;

// The usual size of a work group whose invocations share memory. OpenGL ES 3.1 promises 128.
inline constexpr int kTeamGroup = 64;

// What a group takes of shared memory, if each of its invocations has so many slices there.
constexpr uint32_t shared_bytes(int group, int slices) {
  return group * slices * 4 * sizeof(float);
}

// Of a desktop's GPU, or a usual number if its driver does not say.
int64_t count_units(const DeviceInfo& device);

// About as many as keep it busy while it waits for memory.
int64_t busy_invocations(const DeviceInfo& device);

// The largest group that is worth having there, with so many slices for each invocation.
int widest_group(const DeviceInfo& device, int slices);

// How many invocations should share each of `jobs` loops of `steps`: a power of two.
int team_size(const DeviceInfo& device, int64_t jobs, int64_t steps);

// The same for loops along rows, where a team is also what makes loads coalesce.
int row_team_size(const DeviceInfo& device, int64_t jobs, int64_t steps);

}  // namespace twite::internal::gpu
