// An OpenGL ES context, Twite's own or the caller's, that can be entered and left without a trace.
#pragma once

#include <memory>

#include "backends/gpu/device.h"
#include "backends/gpu/gles/api.h"

namespace twite::internal::gpu::gles {

// The storage-buffer bindings that a dispatch may use.
inline constexpr uint32_t kMostBuffers = 16;

class Context {
 public:
  using ResetQuery = GLenum(GL_APIENTRY*)();

  virtual ~Context() = default;

  virtual Status enter() = 0;
  virtual void leave() = 0;

  DeviceInfo info;
  ResetQuery query_reset = nullptr;  // Null if it keeps quiet about a reset of the GPU.
  bool has_timer = false;
};

Status expect_current(const Egl& egl, EGLContext given);

// Works on any thread. Leaving it brings back the context that was current.
Result<std::unique_ptr<Context>> make_context(const Functions& functions, EGLDisplay display);

// Can be entered only where it is current. Leaving it brings back the caller's bindings.
Result<std::unique_ptr<Context>> borrow_context(const Functions& functions, EGLContext given);

// Makes a context on each display until one has hardware, or on all, and adds them to `list`.
// Gives the first that has hardware, or else the first, or else null.
std::unique_ptr<Context> discover(DeviceList& list, bool stops_at_hardware);

}  // namespace twite::internal::gpu::gles
