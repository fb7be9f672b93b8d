// The EGL and OpenGL ES 3.1 functions that Twite calls.
#pragma once

// No window system is used, so its headers are not wanted.
#define EGL_NO_X11
#define MESA_EGL_NO_X11_HEADERS
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>

#include <string>
#include <string_view>

#include "twite/status.h"

namespace twite::internal::gpu::gles {

// clang-format off
#define TWITE_EGL_FUNCTIONS(F)                                                                  \
  F(GetProcAddress) F(GetError) F(QueryString) F(GetDisplay) F(Initialize)                      \
  F(QueryAPI) F(BindAPI) F(ChooseConfig) F(CreateContext) F(DestroyContext)                     \
  F(CreatePbufferSurface) F(DestroySurface)                                                     \
  F(MakeCurrent) F(GetCurrentDisplay) F(GetCurrentContext) F(GetCurrentSurface)

#define TWITE_GL_FUNCTIONS(F)                                                                   \
  F(GetError) F(GetString) F(GetIntegerv) F(GetInteger64v) F(GetIntegeri_v) F(GetInteger64i_v)  \
  F(GetShaderPrecisionFormat)                                                                   \
  F(GenBuffers) F(DeleteBuffers) F(IsBuffer) F(BindBuffer) F(BindBufferBase) F(BindBufferRange) \
  F(BufferData) F(BufferSubData) F(MapBufferRange) F(UnmapBuffer) F(GetBufferParameteri64v)     \
  F(CopyBufferSubData)                                                                          \
  F(GenQueries) F(DeleteQueries) F(BeginQuery) F(EndQuery) F(GetQueryObjectuiv)                 \
  F(CreateShader) F(ShaderSource) F(CompileShader) F(GetShaderiv) F(GetShaderInfoLog)           \
  F(DeleteShader) F(CreateProgram) F(AttachShader) F(DetachShader) F(LinkProgram)               \
  F(GetProgramiv) F(GetProgramInfoLog) F(DeleteProgram) F(UseProgram)                           \
  F(ProgramParameteri) F(GetProgramBinary) F(ProgramBinary) F(GetUniformLocation) F(Uniform4iv) \
  F(GenTextures) F(DeleteTextures) F(BindTexture) F(BindImageTexture) F(IsTexture)              \
  F(GetTexLevelParameteriv)                                                                     \
  F(DispatchCompute) F(Flush) F(Finish)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses): they declare names.
struct Egl {
#define TWITE_DECLARE(name) decltype(&egl##name) name = nullptr;
  TWITE_EGL_FUNCTIONS(TWITE_DECLARE)
#undef TWITE_DECLARE
};

struct Gl {
#define TWITE_DECLARE(name) decltype(&gl##name) name = nullptr;
  TWITE_GL_FUNCTIONS(TWITE_DECLARE)
#undef TWITE_DECLARE

  // glMemoryBarrier. Windows has a macro of that name.
  decltype(&glMemoryBarrier) Barrier = nullptr;
};
// NOLINTEND(bugprone-macro-parentheses)

struct Functions {
  Egl egl;
  Gl gl;
};

// Opens the driver when it is first called.
Result<const Functions*> load_functions();

// Clears the context's errors, and gives the first.
GLenum take_error(const Gl& gl);

// "0x3003", as the specifications write it.
std::string error_name(unsigned code);

}  // namespace twite::internal::gpu::gles
