#include <cstring>

#include "backends/gpu/devices.h"
#include "backends/gpu/dispatch.h"
#include "backends/gpu/forks.h"
#include "backends/gpu/gles/context.h"
#include "base/errors.h"
#include "base/stopwatch.h"

namespace twite::internal::gpu::gles {
namespace {

constexpr GLenum kStorage = GL_SHADER_STORAGE_BUFFER;
constexpr GLsizei kLogBytes = 1024;
constexpr GLenum kContextLost = 0x0507;

constexpr std::string_view kReceipt = R"(
layout(std430, binding = 0) buffer Receipt { highp int serial; };
uniform highp ivec4 parameters[1];
void main() { serial = parameters[0].x; }
)";

// Objects can be deleted only while their context is current, so they wait here until it is.
class Discards {
 public:
  void add_buffer(GLuint name) { add(buffers_, name); }
  void add_program(GLuint name) { add(programs_, name); }

  void delete_all(const Gl& gl) {
    const std::lock_guard lock(mutex_);
    for (const GLuint name : buffers_) gl.DeleteBuffers(1, &name);
    for (const GLuint name : programs_) gl.DeleteProgram(name);
    buffers_.clear();
    programs_.clear();
  }

 private:
  void add(std::vector<GLuint>& names, GLuint name) {
    if (is_in_forked_child(Api::kGles)) return;
    const std::lock_guard lock(mutex_);
    names.push_back(name);
  }

  std::mutex mutex_;
  std::vector<GLuint> buffers_;
  std::vector<GLuint> programs_;
};

struct GlMemory final : Memory {
  // A buffer of the caller's has no `discards`.
  GlMemory(std::shared_ptr<Device> device, GLuint name, Discards* discards)
      : device(std::move(device)), name(name), discards(discards) {}
  ~GlMemory() override {
    if (discards == nullptr) return;
    discards->add_buffer(name);
    // The end of a turn deletes it: this one's, if it can be had.
    const Result<Device::Turn> turn = device->take_turn();
  }

  std::shared_ptr<Device> device;
  GLuint name;
  Discards* discards;
};

struct GlProgram final : Program {
  GlProgram(GLuint name, Discards& discards) : name(name), discards(discards) {}
  ~GlProgram() override { discards.add_program(name); }

  GLuint name;
  Discards& discards;
  GLint parameters = -1;  // Their location, unless the kernel reads none.
};

GLuint name_of(const Memory& memory) { return static_cast<const GlMemory&>(memory).name; }

class GlDevice final : public Device {
 public:
  GlDevice(const Gl& gl, std::unique_ptr<Context> context) : gl_(gl), context_(std::move(context)) {
    info_ = context_->info;
  }
  ~GlDevice() override {
    programs_.clear();
    for (const Delivery& delivery : deliveries_) discards_.add_buffer(delivery.buffer);
    if (receipt_.name != 0) discards_.add_buffer(receipt_.name);
    if (!is_in_forked_child(Api::kGles) && GlDevice::enter().ok()) GlDevice::leave();
  }

  using Device::start;

  Result<std::shared_ptr<Memory>> adopt(const TensorBuffer& buffer) override {
    if (buffer.gl_texture != 0) return adopt_texture(buffer.gl_texture);
    if (gl_.IsBuffer(buffer.gl_buffer) == GL_FALSE) {
      return invalid_argument({"the context has no buffer ", buffer.gl_buffer});
    }
    GLint64 size = 0;
    gl_.BindBuffer(kStorage, buffer.gl_buffer);
    gl_.GetBufferParameteri64v(kStorage, GL_BUFFER_SIZE, &size);
    auto memory = std::make_shared<GlMemory>(shared_from_this(), buffer.gl_buffer, nullptr);
    memory->bytes = static_cast<size_t>(size);
    return memory;
  }

  Status write(const Memory& target, std::span<const std::byte> source) override {
    if (source.empty()) return {};
    if (target.is_texture) {
      TWITE_ASSIGN(const std::shared_ptr<Memory> staged, allocate(source.size(), source));
      return copy_memory(*this, *staged, target, source.size());
    }
    gl_.Barrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    gl_.BindBuffer(kStorage, name_of(target));
    gl_.BufferSubData(kStorage, 0, static_cast<GLsizeiptr>(source.size()), source.data());
    return {};
  }

  // Asking for errors can stall a driver, so they are left for the end of the submission.
  Status launch(const Launch& launch) override {
    const auto& program = static_cast<const GlProgram&>(*launch.program);
    gl_.UseProgram(program.name);
    GLuint textures = 0;
    for (GLuint i = 0; i < launch.buffers.size(); ++i) {
      const Memory& memory = *launch.buffers[i];
      if (memory.is_texture) {
        bind_image(textures++, name_of(memory), launch.binding(i).is_written);
      } else {
        gl_.BindBufferBase(kStorage, i, name_of(memory));
      }
    }
    if (program.parameters >= 0 && !launch.parameters.empty()) {
      gl_.Uniform4iv(program.parameters, static_cast<GLsizei>(launch.parameters.size() / 4),
                     launch.parameters.data());
    }
    gl_.DispatchCompute(launch.groups[0], launch.groups[1], launch.groups[2]);
    gl_.Barrier(GL_SHADER_STORAGE_BARRIER_BIT |
                (info_.rules.caches_buffers_as_textures ? GL_TEXTURE_FETCH_BARRIER_BIT : 0) |
                (textures > 0 ? GL_SHADER_IMAGE_ACCESS_BARRIER_BIT : 0));
    if (is_flush_due()) gl_.Flush();
    return {};
  }

  // The first of a submission's reads is its one wait.
  Status read(const Memory& source, std::span<std::byte> target) override {
    if (target.empty()) return {};
    if (source.is_texture) {
      TWITE_ASSIGN(const std::shared_ptr<Memory> staged, allocate(target.size()));
      TWITE_TRY(copy_memory(*this, source, *staged, target.size()));
      return read(*staged, target);
    }
    gl_.Barrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    if (!info_.rules.is_desktop) return copy_to_host(name_of(source), target);
    // A driver would move a buffer that is often mapped across the bus, where kernels are slow.
    if (awaited_ == deliveries_.size()) gl_.GenBuffers(1, &deliveries_.emplace_back().buffer);
    Delivery& delivery = deliveries_[awaited_++];
    delivery.target = target;
    const auto bytes = static_cast<GLsizeiptr>(target.size());
    GLint found = 0;
    gl_.GetIntegerv(GL_COPY_WRITE_BUFFER_BINDING, &found);
    gl_.BindBuffer(GL_COPY_WRITE_BUFFER, delivery.buffer);
    if (delivery.room < bytes) gl_.BufferData(GL_COPY_WRITE_BUFFER, bytes, nullptr, GL_STREAM_READ);
    delivery.room = std::max(delivery.room, bytes);
    gl_.BindBuffer(kStorage, name_of(source));
    gl_.CopyBufferSubData(kStorage, GL_COPY_WRITE_BUFFER, 0, 0, bytes);
    gl_.BindBuffer(GL_COPY_WRITE_BUFFER, found);
    return {};
  }

  Status finish() override {
    gl_.Barrier(GL_ALL_BARRIER_BITS);
    for (const Delivery& delivery : std::span(deliveries_).first(std::exchange(awaited_, 0)))
      TWITE_TRY(copy_to_host(delivery.buffer, delivery.target));
    if (context_->query_reset == nullptr) TWITE_TRY(ask_for_receipt());
    gl_.Finish();
    unflushed_dispatches_ = 0;
    return check("do its work");
  }

  Status flush() override {
    gl_.Barrier(GL_ALL_BARRIER_BITS);
    gl_.Flush();
    unflushed_dispatches_ = 0;
    return check("start its work");
  }

  // By the device's own clock, in a context where no query of the caller's can be running.
  Result<double> time(const Launch& work) override {
    constexpr GLenum kTimeElapsed = 0x88BF;
    constexpr GLenum kGpuDisjoint = 0x8FBB;
    if (!context_->has_timer) return Device::time(work);
    GLuint query = 0;
    GLint was_disturbed = 0;
    gl_.GetIntegerv(kGpuDisjoint, &was_disturbed);
    gl_.GenQueries(1, &query);
    const Stopwatch stopwatch;
    gl_.BeginQuery(kTimeElapsed, query);
    const Status launched = launch(work);
    gl_.EndQuery(kTimeElapsed);
    const Status finished = finish();
    const double seconds = stopwatch.seconds();
    GLuint nanoseconds = 0;
    if (finished.ok()) gl_.GetQueryObjectuiv(query, GL_QUERY_RESULT, &nanoseconds);
    gl_.DeleteQueries(1, &query);
    gl_.GetIntegerv(kGpuDisjoint, &was_disturbed);
    TWITE_TRY(launched);
    TWITE_TRY(finished);
    // The count wraps after four seconds.
    return was_disturbed != 0 || seconds > 1 ? seconds : nanoseconds * 1e-9;
  }

 private:
  // A buffer in the host's memory, and where its contents are to go.
  struct Delivery {
    GLuint buffer = 0;
    GLsizeiptr room = 0;
    std::span<std::byte> target;
  };

  Status copy_to_host(GLuint buffer, std::span<std::byte> target) {
    gl_.BindBuffer(kStorage, buffer);
    const void* const mapped =
        gl_.MapBufferRange(kStorage, 0, static_cast<GLsizeiptr>(target.size()), GL_MAP_READ_BIT);
    if (mapped != nullptr) std::memcpy(target.data(), mapped, target.size());
    if (mapped != nullptr && gl_.UnmapBuffer(kStorage) == GL_TRUE) return {};
    TWITE_TRY(check("read a buffer"));
    return lose("the contents of a buffer were lost");
  }

  static Status failure(const char* action, GLenum error) {
    return run_failed({"OpenGL ES could not ", action,
                       error == GL_OUT_OF_MEMORY ? ", for lack of memory" : "", " (error ",
                       error_name(error), ")"});
  }

  Status check(const char* action) {
    const GLenum error = take_error(gl_);
    const Context::ResetQuery query_reset = context_->query_reset;
    if (error == kContextLost || (query_reset != nullptr && query_reset() != GL_NO_ERROR))
      return lose("it was reset, and the OpenGL ES context is lost");
    return error == GL_NO_ERROR ? Status() : failure(action, error);
  }

  // A context that keeps quiet about a reset drops its commands, and reads give old data. So the
  // last command writes a new number, which must come back.
  Status ask_for_receipt() {
    TWITE_ASSIGN(const Program* const program, build(kReceipt, {1, 1, 1}));
    int32_t returned = 0;
    if (receipt_.name == 0) {
      gl_.GenBuffers(1, &receipt_.name);
      gl_.BindBuffer(kStorage, receipt_.name);
      gl_.BufferData(kStorage, sizeof returned, &returned, GL_DYNAMIC_READ);
    }
    serial_ = serial_ % INT32_MAX + 1;
    const Memory* const buffers[] = {&receipt_};
    const int32_t parameters[4] = {serial_};
    TWITE_TRY(launch({program, buffers, parameters, {1, 1, 1}}));
    gl_.Barrier(GL_BUFFER_UPDATE_BARRIER_BIT);
    TWITE_TRY(copy_to_host(receipt_.name, std::as_writable_bytes(std::span(&returned, 1))));
    return returned == serial_ ? Status() : lose("it has stopped running commands");
  }

  Result<std::shared_ptr<Memory>> adopt_texture(GLuint name) {
    GLint bound = 0;
    GLint width = 0;
    GLint height = 0;
    GLint format = 0;
    if (gl_.IsTexture(name) == GL_TRUE) {
      gl_.GetIntegerv(GL_TEXTURE_BINDING_2D, &bound);
      gl_.BindTexture(GL_TEXTURE_2D, name);
      gl_.GetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_WIDTH, &width);
      gl_.GetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_HEIGHT, &height);
      gl_.GetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_INTERNAL_FORMAT, &format);
      gl_.BindTexture(GL_TEXTURE_2D, bound);
    }
    if (take_error(gl_) != GL_NO_ERROR || width != kTexelsInARow ||
        (format != GL_RGBA8 && format != GL_RGBA))
      return invalid_argument({"texture ", name, " is not a DMA-BUF that this context imported"});
    auto memory = std::make_shared<GlMemory>(shared_from_this(), name, nullptr);
    memory->bytes = size_t{4} * width * height;
    memory->is_texture = true;
    return memory;
  }

  // Few runs use an image unit, so its binding is saved only when one does.
  void bind_image(GLuint unit, GLuint texture, bool is_written) {
    constexpr GLenum kImageState[] = {GL_IMAGE_BINDING_NAME,    GL_IMAGE_BINDING_LEVEL,
                                      GL_IMAGE_BINDING_LAYERED, GL_IMAGE_BINDING_LAYER,
                                      GL_IMAGE_BINDING_ACCESS,  GL_IMAGE_BINDING_FORMAT};
    if (unit == found_images_.size()) {
      auto& found = found_images_.emplace_back();
      for (size_t i = 0; i < found.size(); ++i) gl_.GetIntegeri_v(kImageState[i], unit, &found[i]);
    }
    gl_.BindImageTexture(unit, texture, 0, GL_FALSE, 0, is_written ? GL_WRITE_ONLY : GL_READ_ONLY,
                         GL_RGBA8UI);
  }

  Status enter() override { return context_->enter(); }

  void leave() override {
    for (GLuint unit = 0; unit < found_images_.size(); ++unit) {
      const auto [name, level, is_layered, layer, access, format] = found_images_[unit];
      gl_.BindImageTexture(unit, name, level, is_layered, layer, access, format);
    }
    found_images_.clear();
    discards_.delete_all(gl_);
    context_->leave();
  }

  Result<std::shared_ptr<Memory>> create_buffer(size_t bytes,
                                                std::span<const std::byte> contents) override {
    GLuint name = 0;
    gl_.GenBuffers(1, &name);
    auto memory = std::make_shared<GlMemory>(shared_from_this(), name, &discards_);
    gl_.BindBuffer(kStorage, name);
    gl_.BufferData(kStorage, static_cast<GLsizeiptr>(bytes), nullptr,
                   contents.empty() ? GL_DYNAMIC_COPY : GL_STATIC_DRAW);
    TWITE_TRY(write(*memory, contents));
    const Status status = check("allocate a buffer");
    TWITE_REFUSE_UNLESS(status.ok(), status.message());
    return memory;
  }

  bool complete(GlProgram& program) const {
    GLint is_linked = GL_FALSE;
    gl_.GetProgramiv(program.name, GL_LINK_STATUS, &is_linked);
    if (is_linked == GL_TRUE)
      program.parameters = gl_.GetUniformLocation(program.name, "parameters");
    take_error(gl_);
    return is_linked == GL_TRUE;
  }

  Result<std::unique_ptr<Program>> compile(const std::string& text) override {
    char log[kLogBytes] = "";
    const char* const characters = text.c_str();
    const GLuint shader = gl_.CreateShader(GL_COMPUTE_SHADER);
    gl_.ShaderSource(shader, 1, &characters, nullptr);
    gl_.CompileShader(shader);
    GLint is_compiled = GL_FALSE;
    gl_.GetShaderiv(shader, GL_COMPILE_STATUS, &is_compiled);

    auto program = std::make_unique<GlProgram>(gl_.CreateProgram(), discards_);
    if (is_compiled == GL_TRUE) {
      if (cache().is_open()) {
        gl_.ProgramParameteri(program->name, GL_PROGRAM_BINARY_RETRIEVABLE_HINT, GL_TRUE);
      }
      gl_.AttachShader(program->name, shader);
      gl_.LinkProgram(program->name);
      gl_.DetachShader(program->name, shader);
      gl_.GetProgramInfoLog(program->name, kLogBytes, nullptr, log);
    } else {
      gl_.GetShaderInfoLog(shader, kLogBytes, nullptr, log);
    }
    gl_.DeleteShader(shader);
    if (!complete(*program)) return rejected_source(log);
    return program;
  }

  // The binary's format comes before it.
  std::vector<std::byte> save(const Program& program) override {
    const GLuint name = static_cast<const GlProgram&>(program).name;
    GLint length = 0;
    gl_.GetProgramiv(name, GL_PROGRAM_BINARY_LENGTH, &length);
    GLenum format = 0;
    std::vector<std::byte> binary(sizeof format + length);
    gl_.GetProgramBinary(name, length, &length, &format, binary.data() + sizeof format);
    if (take_error(gl_) != GL_NO_ERROR || length == 0) return {};
    binary.resize(sizeof format + length);
    std::memcpy(binary.data(), &format, sizeof format);
    return binary;
  }

  std::unique_ptr<Program> load(std::span<const std::byte> binary) override {
    GLenum format = 0;
    if (binary.size() <= sizeof format) return nullptr;
    std::memcpy(&format, binary.data(), sizeof format);
    auto program = std::make_unique<GlProgram>(gl_.CreateProgram(), discards_);
    gl_.ProgramBinary(program->name, format, binary.data() + sizeof format,
                      static_cast<GLsizei>(binary.size() - sizeof format));
    return complete(*program) ? std::move(program) : nullptr;
  }

  const Gl& gl_;
  std::unique_ptr<Context> context_;
  Discards discards_;
  std::vector<std::array<GLint, 6>> found_images_;
  std::vector<Delivery> deliveries_;
  size_t awaited_ = 0;  // The first so many.
  GlMemory receipt_{nullptr, 0, nullptr};
  int32_t serial_ = 0;
};

}  // namespace

Result<std::shared_ptr<Device>> open_device(const BackendOptions& options) {
  TWITE_ASSIGN(const Functions* const functions, load_functions());
  std::unique_ptr<Context> context;
  if (options.gpu_context.egl_context != nullptr) {
    TWITE_ASSIGN(context, borrow_context(*functions, options.gpu_context.egl_context));
  } else {
    DeviceList found;
    context = discover(found, true);
    if (context == nullptr) return no_device(found);
  }
  auto device = std::make_shared<GlDevice>(functions->gl, std::move(context));
  TWITE_TRY(device->start(options));
  return device;
}

}  // namespace twite::internal::gpu::gles
