#include "backends/gpu/gles/context.h"

#include <algorithm>

#include "backends/gpu/forks.h"
#include "backends/gpu/gles/glx.h"
#include "base/errors.h"

namespace twite::internal::gpu::gles {
namespace {

GLint integer(const Gl& gl, GLenum name) {
  GLint value = 0;
  gl.GetIntegerv(name, &value);
  return value;
}

std::string text(const Gl& gl, GLenum name) {
  const auto* characters = reinterpret_cast<const char*>(gl.GetString(name));
  return characters != nullptr ? characters : "";
}

Extent extent(const Gl& gl, GLenum name) {
  Extent result{};
  for (GLuint axis = 0; axis < 3; ++axis) {
    GLint value = 0;
    gl.GetIntegeri_v(name, axis, &value);
    result[axis] = static_cast<uint32_t>(value);
  }
  return result;
}

Result<DeviceInfo> describe_current(const Gl& gl) {
  DeviceInfo info;
  info.api = Api::kGles;
  info.backend = "gles";
  info.name = text(gl, GL_RENDERER);
  info.vendor = text(gl, GL_VENDOR);
  info.driver = text(gl, GL_VERSION);
  TWITE_REFUSE_UNLESS(info.driver.starts_with("OpenGL ES ") && info.driver >= "OpenGL ES 3.1", "'",
                      info.name, "' has ", info.driver, ", not OpenGL ES 3.1");
  info.is_software = names_software(info.name);
  info.rules = rules_for(info.api, concat({info.name, "\n", info.vendor}));

  constexpr GLint kFloat32Bits = 23;
  GLint range[2] = {};
  GLint bits = kFloat32Bits;
  gl.GetShaderPrecisionFormat(GL_FRAGMENT_SHADER, GL_MEDIUM_FLOAT, range, &bits);
  info.has_float16 = bits < kFloat32Bits;

  // NVIDIA's driver answers this query of desktop OpenGL's. If it does not, the count stays 0.
  constexpr GLenum kSmCount = 0x933B;
  if (info.vendor.starts_with("NVIDIA")) {
    info.compute_units = integer(gl, kSmCount);
    take_error(gl);
  }

  GLint64 block_bytes = 0;
  gl.GetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &block_bytes);
  info.max_buffer_bytes = static_cast<uint64_t>(block_bytes);
  info.max_buffers = std::min({integer(gl, GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                               integer(gl, GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS),
                               static_cast<GLint>(kMostBuffers)});
  info.max_shared_bytes = integer(gl, GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  info.max_group_invocations = integer(gl, GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
  info.max_group_size = extent(gl, GL_MAX_COMPUTE_WORK_GROUP_SIZE);
  info.max_group_count = extent(gl, GL_MAX_COMPUTE_WORK_GROUP_COUNT);
  return info;
}

// Null unless the current context was made to report resets.
Context::ResetQuery find_reset_query(const Functions& functions) {
  constexpr GLenum kResetNotificationStrategy = 0x8256;
  constexpr GLint kLoseContextOnReset = 0x8252;
  const Gl& gl = functions.gl;
  const std::string extensions = text(gl, GL_EXTENSIONS);
  const char* const name =
      text(gl, GL_VERSION) >= "OpenGL ES 3.2"          ? "glGetGraphicsResetStatus"
      : lists(extensions.c_str(), "GL_KHR_robustness") ? "glGetGraphicsResetStatusKHR"
      : lists(extensions.c_str(), "GL_EXT_robustness") ? "glGetGraphicsResetStatusEXT"
                                                       : nullptr;
  if (name == nullptr || integer(gl, kResetNotificationStrategy) != kLoseContextOnReset)
    return nullptr;
  return reinterpret_cast<Context::ResetQuery>(functions.egl.GetProcAddress(name));
}

// EGL's calls act on the API that the thread has bound.
class BoundApi {
 public:
  explicit BoundApi(const Egl& egl) : egl_(egl), before_(egl.QueryAPI()) {
    if (before_ != EGL_OPENGL_ES_API) egl_.BindAPI(EGL_OPENGL_ES_API);
  }
  BoundApi(const BoundApi&) = delete;
  BoundApi& operator=(const BoundApi&) = delete;
  ~BoundApi() {
    if (before_ != EGL_OPENGL_ES_API && before_ != EGL_NONE) egl_.BindAPI(before_);
  }

 private:
  const Egl& egl_;
  EGLenum before_;
};

class OwnContext final : public Context {
 public:
  OwnContext(const Egl& egl, EGLDisplay display) : egl_(egl), ours_{.display = display} {}

  // The display is never terminated, since the whole process shares it.
  ~OwnContext() override {
    if (is_in_forked_child(Api::kGles)) return;
    if (ours_.draw != EGL_NO_SURFACE) egl_.DestroySurface(ours_.display, ours_.draw);
    if (ours_.context != EGL_NO_CONTEXT) egl_.DestroyContext(ours_.display, ours_.context);
  }

  Status create() {
    if (!egl_.Initialize(ours_.display, nullptr, nullptr)) return failure("open a display");
    const BoundApi api(egl_);
    const char* const extensions = egl_.QueryString(ours_.display, EGL_EXTENSIONS);
    const bool needs_surface = !lists(extensions, "EGL_KHR_surfaceless_context");
    const EGLint wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT_KHR, EGL_SURFACE_TYPE,
                             needs_surface ? EGL_PBUFFER_BIT : 0, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    egl_.ChooseConfig(ours_.display, wanted, &config, 1, &count);
    TWITE_REFUSE_UNLESS(count > 0, "a display has no OpenGL ES 3");

    // Drivers give their latest version that is compatible with the one asked for.
    const EGLint version[] = {EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
    const EGLint notified[] = {EGL_CONTEXT_CLIENT_VERSION, 3,
                               EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT,
                               EGL_LOSE_CONTEXT_ON_RESET_EXT, EGL_NONE};
    if (lists(extensions, "EGL_EXT_create_context_robustness"))
      ours_.context = egl_.CreateContext(ours_.display, config, EGL_NO_CONTEXT, notified);
    if (ours_.context == EGL_NO_CONTEXT)
      ours_.context = egl_.CreateContext(ours_.display, config, EGL_NO_CONTEXT, version);
    if (ours_.context == EGL_NO_CONTEXT) return failure("make a context");
    if (!needs_surface) return {};
    const EGLint size[] = {EGL_WIDTH, 1, EGL_HEIGHT, 1, EGL_NONE};
    ours_.draw = ours_.read = egl_.CreatePbufferSurface(ours_.display, config, size);
    return ours_.draw != EGL_NO_SURFACE ? Status() : failure("make a surface");
  }

  Status enter() override {
    const BoundApi api(egl_);
    found_ = {egl_.GetCurrentDisplay(), egl_.GetCurrentSurface(EGL_DRAW),
              egl_.GetCurrentSurface(EGL_READ), egl_.GetCurrentContext()};
    if (make_current(ours_) || (glx_.release() && make_current(ours_))) return {};
    const Status status = failure("make its context current");
    glx_.restore();
    return status;
  }

  // If the caller's is gone, ours must still be let go for other threads.
  void leave() override {
    const BoundApi api(egl_);
    if (found_.context == EGL_NO_CONTEXT || !make_current(found_)) make_current({ours_.display});
    glx_.restore();
  }

 private:
  struct Binding {
    EGLDisplay display = EGL_NO_DISPLAY;
    EGLSurface draw = EGL_NO_SURFACE;
    EGLSurface read = EGL_NO_SURFACE;
    EGLContext context = EGL_NO_CONTEXT;
  };

  bool make_current(const Binding& binding) const {
    return egl_.MakeCurrent(binding.display, binding.draw, binding.read, binding.context) ==
           EGL_TRUE;
  }

  Status failure(const char* action) const {
    return unsupported({"EGL could not ", action, " (error ", error_name(egl_.GetError()), ")"});
  }

  const Egl& egl_;
  Binding ours_;
  Binding found_;
  GlxBinding glx_;
};

class BorrowedContext final : public Context {
 public:
  BorrowedContext(const Functions& functions, EGLContext context)
      : egl_(functions.egl), gl_(functions.gl), context_(context) {}

  Status enter() override {
    TWITE_TRY(expect_current(egl_, context_));
    take_error(gl_);
    program_ = integer(gl_, GL_CURRENT_PROGRAM);
    buffer_ = integer(gl_, GL_SHADER_STORAGE_BUFFER_BINDING);
    for (GLuint i = 0; i < info.max_buffers; ++i) {
      gl_.GetIntegeri_v(GL_SHADER_STORAGE_BUFFER_BINDING, i, &ranges_[i].buffer);
      gl_.GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_START, i, &ranges_[i].start);
      gl_.GetInteger64i_v(GL_SHADER_STORAGE_BUFFER_SIZE, i, &ranges_[i].size);
    }
    // The caller's shaders may have just written a bound buffer.
    gl_.Barrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_TEXTURE_FETCH_BARRIER_BIT);
    return {};
  }

  void leave() override {
    for (GLuint i = 0; i < info.max_buffers; ++i) {
      const Range& range = ranges_[i];
      if (range.size == 0) {
        gl_.BindBufferBase(GL_SHADER_STORAGE_BUFFER, i, range.buffer);
      } else {
        gl_.BindBufferRange(GL_SHADER_STORAGE_BUFFER, i, range.buffer, range.start, range.size);
      }
    }
    gl_.BindBuffer(GL_SHADER_STORAGE_BUFFER, buffer_);
    gl_.UseProgram(program_);
    take_error(gl_);
  }

 private:
  struct Range {
    GLint buffer = 0;
    GLint64 start = 0;
    GLint64 size = 0;  // Zero when all of it is bound.
  };

  const Egl& egl_;
  const Gl& gl_;
  EGLContext context_;
  GLint program_ = 0;
  GLint buffer_ = 0;
  Range ranges_[kMostBuffers];
};

}  // namespace

Status expect_current(const Egl& egl, EGLContext given) {
  if (egl.GetCurrentContext() == given) return {};
  return invalid_argument({"the EGL context that was given is not current on this thread"});
}

Result<std::unique_ptr<Context>> make_context(const Functions& functions, EGLDisplay display) {
  auto context = std::make_unique<OwnContext>(functions.egl, display);
  TWITE_TRY(context->create());
  TWITE_TRY(context->enter());
  Result<DeviceInfo> info = describe_current(functions.gl);
  context->query_reset = find_reset_query(functions);
  // A software driver times only the handing over of a dispatch.
  context->has_timer =
      info.ok() && !info->is_software &&
      lists(text(functions.gl, GL_EXTENSIONS).c_str(), "GL_EXT_disjoint_timer_query");
  context->leave();
  TWITE_ASSIGN(context->info, std::move(info));
  return context;
}

Result<std::unique_ptr<Context>> borrow_context(const Functions& functions, EGLContext given) {
  auto context = std::make_unique<BorrowedContext>(functions, given);
  TWITE_TRY(expect_current(functions.egl, given));
  TWITE_ASSIGN(context->info, describe_current(functions.gl));
  context->query_reset = find_reset_query(functions);
  return context;
}

}  // namespace twite::internal::gpu::gles
