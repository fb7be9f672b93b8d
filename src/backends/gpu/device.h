// What OpenCL and OpenGL ES have in common. A back end has one device, whose memory and programs
// all its sessions share. Any thread may use it: they take turns.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "backends/gpu/disk_cache.h"
#include "backends/gpu/vendors.h"
#include "base/memory_budget.h"
#include "runtime/backend_options.h"
#include "twite/status.h"

namespace twite::internal::gpu {

using Extent = std::array<uint32_t, 3>;

struct DeviceInfo : DeviceReport {
  Api api = Api::kOpenCl;
  VendorRules rules;
  bool needs_self_check = true;  // Unless it is a stand-in that computes nothing.

  // Arithmetic may be done in 16 bits: cl_khr_fp16, or a mediump that is narrower than highp.
  bool has_float16 = false;

  // The definition of `int dot_bytes(int a, int b, int sum)`, if one instruction adds up the
  // products of four signed bytes.
  std::string_view byte_dot;
  bool keeps_subnormal_halves = false;
  bool has_subgroups = false;    // Of at least 8, which take each other's values.
  int64_t max_image_texels = 0;  // In an image that is a view of a buffer.
  int image_words = 0;           // The sum of the numbers of words that a texel may have.
  double tuning_seconds = 30;    // What is left of the time for that.

  uint32_t compute_units = 0;  // If the driver says.

  uint64_t max_buffer_bytes = 0;       // Under 2 GiB, so that an int can index any byte.
  uint32_t max_buffers = 0;            // In one dispatch. OpenGL ES 3.1 promises only 4.
  uint32_t max_argument_bytes = 2048;  // Of buffers and parameters. This is what GLSL ES promises.
  uint32_t max_shared_bytes = 0;
  uint32_t max_group_invocations = 0;
  Extent max_group_size{};
  Extent max_group_count{};
};

// OpenGL ES takes a DMA-BUF only as a texture. Its bytes are RGBA8 texels, with a page in each row.
inline constexpr int kTexelsInARow = 1024;

// A buffer on the device, which it keeps alive.
class Memory {
 public:
  Memory();
  virtual ~Memory() = default;

  size_t bytes = 0;  // As asked for.
  Charge charge;
  const uint64_t serial;  // No other has had it, as one may have had the address.
  bool is_adopted = false;
  bool is_texture = false;

  // By a kernel. Only a caller's buffer may lack one of these.
  bool is_readable = true;
  bool is_writable = true;
};

// A compiled kernel. It must not outlast its device.
class Program {
 public:
  virtual ~Program() = default;

  Extent group{};
  uint64_t digest = 0;                    // Of its whole text.
  uint32_t max_invocations = UINT32_MAX;  // In a group, if it needs too many registers for more.
};

// How a program sees one of its buffers.
struct Binding {
  enum class Form : uint8_t {
    kBuffer,
    kImage,    // Through OpenCL's texture cache.
    kTexture,  // The memory is one.
  };

  int words = 1;  // In each access.
  bool is_written = false;
  Form form = Form::kBuffer;

  bool operator==(const Binding&) const = default;
};

// The device puts a few lines before a kernel's source, which define GROUP_X, GROUP_Y and GROUP_Z.
//
// OpenCL C 1.2: the entry point is `kernel void run(...)`. Its arguments are the buffers, and then
// an int4 for each four parameters.
//
// GLSL ES 3.1: those lines include #version and the local size. Buffer i is the std430 block with
// `binding = i`, and the parameters are `uniform highp ivec4 parameters[N]`.
struct Launch {
  const Program* program = nullptr;
  std::span<const Memory* const> buffers;
  std::span<const int32_t> parameters;     // A multiple of four. Floats go as their bits.
  Extent groups{};                         // How many work groups.
  std::span<const Binding> bindings = {};  // Or none, if all are plain buffers.

  Binding binding(size_t index) const { return bindings.empty() ? Binding() : bindings[index]; }
};

// Launches that are made again and again, mostly with the same buffers. It needs a turn, and must
// not outlast its device.
class LaunchList {
 public:
  virtual ~LaunchList() = default;
  virtual Status launch(std::span<const Launch> launches) = 0;
};

// What counts against DeviceInfo::max_argument_bytes, with pointers at their widest.
inline size_t argument_bytes(size_t buffers, size_t parameters) {
  return (buffers + 1) / 2 * 16 + (parameters + 3) / 4 * 16;
}

class Device : public std::enable_shared_from_this<Device> {
 public:
  struct EndTurn {
    void operator()(Device* device) const;
  };
  using Turn = std::unique_ptr<Device, EndTurn>;

  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }
  const BackendOptions& options() const { return options_; }

  // A refusal once the device has had a fault, and in a forked child.
  Status check_usable() const;

  // Gives this thread the device to itself, with its context current. Turns may nest.
  Result<Turn> take_turn();

  // The size is rounded up to 16 bytes. The buffer starts with `contents`, and has anything after
  // them. Past a limit, this fails with kUnsupported.
  Result<std::shared_ptr<Memory>> allocate(size_t bytes, std::span<const std::byte> contents = {});

  // The same source and group give the same program. If the driver rejects it, this fails with
  // kUnsupported and the compiler's log.
  Result<const Program*> build(std::string_view source, Extent group);

  // Everything below needs a turn.

  // A program that neither the device nor the disk keeps.
  Result<std::unique_ptr<Program>> build_trial(std::string_view source, Extent group);

  // Stands for a buffer of the caller's.
  virtual Result<std::shared_ptr<Memory>> adopt(const TensorBuffer& buffer) = 0;

  // These take effect in the order they are called. The host's memory that is given to write() and
  // read() belongs to the device until finish() returns.
  virtual Status write(const Memory& target, std::span<const std::byte> source) = 0;
  virtual Status launch(const Launch& launch) = 0;
  virtual Status read(const Memory& source, std::span<std::byte> target) = 0;
  virtual Status finish() = 0;

  // Starts the work without waiting. The caller's later commands in this context see its results.
  // A fault in it fails a later flush() or finish().
  virtual Status flush() = 0;

  virtual std::unique_ptr<LaunchList> make_launch_list();

  // Runs a launch by itself, and gives the seconds that it took.
  virtual Result<double> time(const Launch& work);

  DiskCache& cache() { return cache_; }
  std::unordered_map<std::string, uint32_t>& tunings() { return tunings_; }
  void spend_on_tuning(double seconds) { info_.tuning_seconds -= seconds; }
  std::unordered_map<std::string, std::string>& verdicts() { return verdicts_; }

  // How many programs came from source, and not from the cache.
  int compile_count() const { return compile_count_; }

 protected:
  // To be called once, when `info_` has been filled in.
  Status start(const BackendOptions& options);

  // Fails the work in progress and all later work, since the device's memory may hold anything.
  Status lose(std::string_view cause);

  // Counts a dispatch, and says whether the vendor's rules want a flush after it.
  bool is_flush_due();

  virtual Status enter() { return {}; }
  virtual void leave() {}

  virtual Result<std::shared_ptr<Memory>> create_buffer(size_t bytes,
                                                        std::span<const std::byte> contents) = 0;
  virtual Result<std::unique_ptr<Program>> compile(const std::string& text) = 0;

  // Both give nothing if the driver will not.
  virtual std::vector<std::byte> save(const Program& program) = 0;
  virtual std::unique_ptr<Program> load(std::span<const std::byte> binary) = 0;

  DeviceInfo info_;
  int unflushed_dispatches_ = 0;

  // By their whole text. Failures are kept too, since placing a graph again asks for them again.
  std::unordered_map<std::string, Result<std::unique_ptr<Program>>> programs_;

 private:
  std::string with_header(std::string_view source, Extent group) const;
  Result<std::unique_ptr<Program>> load_or_compile(const std::string& text);

  BackendOptions options_;
  DiskCache cache_;
  std::unordered_map<std::string, uint32_t> tunings_;
  std::unordered_map<std::string, std::string> verdicts_;
  int compile_count_ = 0;
  std::atomic<bool> is_lost_{false};
  std::recursive_mutex mutex_;
  int turn_depth_ = 0;
};

// Whether a device's name is that of a renderer that runs on the CPU.
bool names_software(std::string_view name);

// Whether a list of extensions, which may be null, has this one.
bool lists(const char* extensions, std::string_view extension);

// A refusal, with the start of a compiler's log on one line.
Status rejected_source(std::string_view log);

}  // namespace twite::internal::gpu
