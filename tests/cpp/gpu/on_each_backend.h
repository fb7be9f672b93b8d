// Holds the GPU back end, on a real driver of each API, against `reference`.
#pragma once

#include "backends/gpu/check/self_check.h"
#include "backends/gpu/gpu_backend.h"
#include "gpu/on_each_api.h"
#include "support/execution.h"

namespace twite::testing {

class OnEachBackend : public OnEachApi {
 protected:
  // A simulator's time goes in running kernels, which the self-check would double.
  void SetUp() override {
    OnEachApi::SetUp();
    if (device != nullptr && is_simulator()) claimed().needs_self_check = false;
  }

  // The self-check would hide a fault of Twite's own, and must raise no false alarm either.
  void TearDown() override {
    if (device == nullptr) return;
    for (const auto& [key, verdict] : device->verdicts()) {
      if (verdict != gpu::kNotChecked) {
        EXPECT_EQ(verdict, gpu::kFoundRight);
      }
    }
  }

  Result<std::unique_ptr<SessionState>> open(const GraphBuilder& builder) const {
    return open_session(builder, {{gpu::make_backend(device)}});
  }

  Result<std::vector<Bytes>> run_on_device(const GraphBuilder& builder) const {
    return run(builder, {{gpu::make_backend(device)}});
  }

  ::testing::AssertionResult matches_reference(const GraphBuilder& builder, int steps = 1) const {
    return agree(builder, run_on_device(builder), run(builder, {{reference_backend()}}), steps);
  }

  // To pose as another device.
  gpu::DeviceInfo& claimed() const { return const_cast<gpu::DeviceInfo&>(device->info()); }

  // Kernels are chosen by the kind of device. With no units it is a mobile one.
  void pose_as_desktop(uint32_t compute_units) const {
    claimed().rules.is_desktop = compute_units > 0;
    claimed().compute_units = compute_units;
  }
  void pose_as_mobile() const { pose_as_desktop(0); }

  // As on the poorest device that OpenGL ES 3.1 allows.
  void limit_buffers(uint32_t count = 4) const { claimed().max_buffers = count; }

  // It checks every access, at a few million instructions a second.
  bool is_simulator() const { return device->info().name.find("Oclgrind") != std::string::npos; }
};

}  // namespace twite::testing
