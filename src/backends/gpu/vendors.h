// What each maker's drivers need, and what suits its hardware. docs/gpu-drivers.md gives the
// sources.
#pragma once

#include <cstdint>
#include <string_view>

namespace twite::internal::gpu {

enum class Api : uint8_t { kOpenCl, kGles };

struct VendorRules {
  int flush_period = 0;  // In dispatches. With zero, only the end of a submission starts the work.
  bool takes_readonly = true;
  bool caches_buffers_as_textures = false;
  bool takes_profiling_queue = true;
  bool stages_in_shared_memory = true;
  bool prefers_images = false;
  bool fails_whole_queue = false;  // After a fault, so that only the last command needs an event.
  bool is_desktop = false;         // It has many registers, and memory of its own across a bus.
};

// `description` is all that the driver says of itself and of the device.
VendorRules rules_for(Api api, std::string_view description);

}  // namespace twite::internal::gpu
