#include "backends/gpu/vendors.h"

#include <algorithm>
#include <cstdlib>
#include <string>

namespace twite::internal::gpu {
namespace {

// Names differ in case from one API to the other.
class Description {
 public:
  explicit Description(std::string_view text) : text_(text) {
    for (char& letter : text_) {
      if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    }
  }

  bool has(std::string_view word) const { return text_.find(word) != std::string::npos; }

  // As in "Adreno (TM) 630". OpenCL's name for the device has no number, and its version has.
  // Zero if there is none.
  long adreno_model() const {
    constexpr std::string_view kFamily = "adreno";
    for (size_t at = text_.find(kFamily); at != std::string::npos;
         at = text_.find(kFamily, at + 1)) {
      const size_t number =
          std::min(text_.find_first_not_of(" (tm)", at + kFamily.size()), text_.size());
      if (const long model = std::strtol(&text_[number], nullptr, 10); model > 0) return model;
    }
    return 0;
  }

 private:
  std::string text_;
};

// Its shared memory is ordinary memory. The compiler of Android 8 rejects `readonly`, and a T628
// never finishes a queue that is being profiled. Some drivers read stale buffers unless a barrier
// covers textures too.
VendorRules mali_rules(Api api, const Description& device) {
  return {.flush_period = api == Api::kOpenCl ? 24 : 0,
          .takes_readonly = false,
          .caches_buffers_as_textures = true,
          .takes_profiling_queue = !device.has("mali-t6"),
          .stages_in_shared_memory = false};
}

// Older OpenGL ES drivers need a flush after every barrier, and two models are known not to. Before
// the 630, OpenCL has little room for commands.
VendorRules adreno_rules(Api api, const Description& device) {
  const long model = device.adreno_model();
  const int gles_period = model == 505 || model == 630 ? 10 : 1;
  const int opencl_period = model > 0 && model < 630 ? 16 : 0;
  return {.flush_period = api == Api::kGles ? gles_period : opencl_period,
          .stages_in_shared_memory = false,
          .prefers_images = true};
}

VendorRules powervr_rules(Api api, const Description& device) {
  const bool is_small = (device.has("rogue") || device.has("powervr g")) && !device.has("gm9");
  return {.flush_period = api == Api::kGles ? 0 : is_small ? 4 : 16};
}

VendorRules desktop_rules(Api /*api*/, const Description& /*device*/) {
  return {.is_desktop = true};
}

// An event takes it as long as a small kernel.
VendorRules nvidia_rules(Api /*api*/, const Description& /*device*/) {
  return {.fails_whole_queue = true, .is_desktop = true};
}

struct Vendor {
  std::string_view mark;
  VendorRules (*rules)(Api, const Description&);
};

constexpr Vendor kVendors[] = {{"mali", mali_rules},
                               {"immortalis", mali_rules},
                               {"adreno", adreno_rules},
                               {"powervr", powervr_rules},
                               {"nvidia", nvidia_rules},
                               {"radeon", desktop_rules},
                               {"advanced micro devices", desktop_rules}};

}  // namespace

VendorRules rules_for(Api api, std::string_view description) {
  const Description device(description);
  const auto* const vendor = std::find_if(std::begin(kVendors), std::end(kVendors),
                                          [&](const Vendor& row) { return device.has(row.mark); });
  VendorRules rules = vendor != std::end(kVendors) ? vendor->rules(api, device) : VendorRules();
  // OpenCL on top of Vulkan, which batches its commands itself.
  if (device.has("clvk")) rules.flush_period = 0;
  return rules;
}

}  // namespace twite::internal::gpu
