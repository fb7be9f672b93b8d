#include <algorithm>
#include <numeric>

#include "backends/gpu/devices.h"
#include "backends/gpu/dispatch.h"
#include "backends/gpu/forks.h"
#include "backends/gpu/opencl/command_buffers.h"
#include "backends/gpu/opencl/discovery.h"
#include "backends/gpu/opencl/staging.h"
#include "base/errors.h"

namespace twite::internal::gpu::opencl {
namespace {

// NOLINTBEGIN(bugprone-sizeof-expression): handles are pointers, and are passed with their size.

using Recording = Owned<CommandBuffers::Object*>;

cl_mem handle_of(const Memory& memory) { return as_opencl(memory).buffer(); }

class ClDevice final : public Device {
 public:
  explicit ClDevice(const Functions& cl) : cl_(cl) {}
  ~ClDevice() override {
    if (!is_in_forked_child(Api::kOpenCl)) {
      if (queue_ != nullptr) cl_.Finish(queue_.get());
      for (cl_event event : events_) cl_.ReleaseEvent(event);
    }
    programs_.clear();
  }

  Status open(const BackendOptions& options) {
    cl_command_queue given = options.gpu_context.opencl_queue;
    TWITE_TRY(given != nullptr ? join(given) : make_context());
    TWITE_ASSIGN(info_, describe_device(cl_, id_));
    read_image_limits(cl_, context_.get(), id_, info_);
    command_buffers_ = CommandBuffers::find(cl_, id_);
    if (device_property<cl_bool>(cl_, id_, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE)
      staging_.emplace(cl_, context_.get(), queue_.get());
    return start(options);
  }

  Result<std::shared_ptr<Memory>> adopt(const TensorBuffer& buffer) override {
    cl_mem given = buffer.opencl_buffer;
    if (property<cl_context>(cl_.GetMemObjectInfo, given, CL_MEM_CONTEXT) != context_.get()) {
      return invalid_argument({"the cl_mem is of another context than the model's queue"});
    }
    if (property<cl_uint>(cl_.GetMemObjectInfo, given, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
      return invalid_argument({"the cl_mem is not a buffer"});
    }
    const auto flags = property<cl_mem_flags>(cl_.GetMemObjectInfo, given, CL_MEM_FLAGS);
    cl_.RetainMemObject(given);
    const std::shared_ptr<Memory> memory = own(given);
    memory->bytes = property<size_t>(cl_.GetMemObjectInfo, given, CL_MEM_SIZE);
    memory->is_readable = (flags & CL_MEM_WRITE_ONLY) == 0;
    memory->is_writable = (flags & CL_MEM_READ_ONLY) == 0;
    return memory;
  }

  Status write(const Memory& target, std::span<const std::byte> source) override {
    if (source.empty()) return {};
    return watch("write a buffer", [&](cl_event* event) {
      return cl_.EnqueueWriteBuffer(queue_.get(), handle_of(target), CL_FALSE, 0, source.size(),
                                    staging_ ? staging_->send(source) : source.data(), 0, nullptr,
                                    event);
    });
  }

  Status launch(const Launch& launch) override {
    TWITE_TRY(enqueue(launch, queue_.get()));
    return flush_if_due();
  }

  std::unique_ptr<LaunchList> make_launch_list() override {
    return std::make_unique<KernelList>(*this);
  }

  Status read(const Memory& source, std::span<std::byte> target) override {
    if (target.empty()) return {};
    return watch("read a buffer", [&](cl_event* event) {
      return cl_.EnqueueReadBuffer(queue_.get(), handle_of(source), CL_FALSE, 0, target.size(),
                                   staging_ ? staging_->receive(target) : target.data(), 0, nullptr,
                                   event);
    });
  }

  Status finish() override {
    const cl_int code = cl_.Finish(queue_.get());
    if (staging_) staging_->deliver();
    return settle(code, "finish its work");
  }

  Status flush() override { return settle(cl_.Flush(queue_.get()), "start its work"); }

  // By the device's own clock. That slows a queue down, so it has one to itself.
  Result<double> time(const Launch& launch) override {
    if (!info_.rules.takes_profiling_queue) return Device::time(launch);
    if (timed_queue_ == nullptr) TWITE_TRY(make_queue(CL_QUEUE_PROFILING_ENABLE, timed_queue_));
    TWITE_TRY(finish());
    TWITE_TRY(enqueue(launch, timed_queue_.get()));
    const cl_int finished = cl_.Finish(timed_queue_.get());
    cl_event event = events_.back();
    const auto nanoseconds =
        property<cl_ulong>(cl_.GetEventProfilingInfo, event, CL_PROFILING_COMMAND_END) -
        property<cl_ulong>(cl_.GetEventProfilingInfo, event, CL_PROFILING_COMMAND_START);
    TWITE_TRY(settle(finished, "finish its work"));
    return static_cast<double>(nanoseconds) * 1e-9;
  }

 private:
  // Each launch has a kernel object of its own, which keeps its arguments. Once a run has changed
  // none, they are recorded, unless that would hold on to a buffer of the caller's.
  class KernelList final : public LaunchList {
   public:
    explicit KernelList(ClDevice& device) : device_(device) {}

    Status launch(std::span<const Launch> launches) override {
      TWITE_ASSIGN(const bool is_settled, bind(launches));
      if (!is_settled) {
        recording_.reset();
      } else if (!recording_ && launches.size() > 1 && device_.has_sound_command_buffers()) {
        recording_ = device_.record(kernels_);
      }
      // A driver may count a recording as pending for a moment after its event has ended.
      if (recording_ && *recording_ != nullptr &&
          device_.ended_commands_ >= commands_to_last_replay_ &&
          device_.replay(recording_->get()).ok()) {
        commands_to_last_replay_ = device_.ended_commands_ + device_.events_.size();
        return {};
      }
      for (const BoundKernel& kernel : kernels_) {
        const bool needs_event =
            !device_.info_.rules.fails_whole_queue || &kernel == &kernels_.back();
        TWITE_TRY(device_.enqueue(kernel, device_.queue_.get(), needs_event));
        TWITE_TRY(device_.flush_if_due());
      }
      return {};
    }

   private:
    Result<bool> bind(std::span<const Launch> launches) {
      if (!std::equal(launches.begin(), launches.end(), programs_.begin(), programs_.end(),
                      [](const Launch& a, const Program* b) { return a.program == b; })) {
        kernels_.clear();
        programs_.clear();
      }
      // A failure must not leave a recording of arguments that have since changed.
      std::optional<Recording> recording = std::exchange(recording_, std::nullopt);
      bool is_settled = true;
      for (size_t i = 0; i < launches.size(); ++i) {
        if (i == kernels_.size()) {
          const auto& program = static_cast<const ClProgram&>(*launches[i].program);
          TWITE_ASSIGN(BoundKernel kernel, BoundKernel::create(device_.cl_, program.program.get()));
          kernels_.push_back(std::move(kernel));
          programs_.push_back(&program);
        }
        TWITE_ASSIGN(const bool has_changed, kernels_[i].bind(launches[i]));
        is_settled = is_settled && !has_changed;
        for (const Memory* memory : launches[i].buffers)
          is_settled = is_settled && !memory->is_adopted;
      }
      recording_ = std::move(recording);
      return is_settled;
    }

    ClDevice& device_;
    std::vector<const Program*> programs_;
    std::vector<BoundKernel> kernels_;
    std::optional<Recording> recording_;
    uint64_t commands_to_last_replay_ = 0;
  };

  Recording record(std::span<const BoundKernel> kernels) const {
    return command_buffers_->record(queue_.get(), kernels);
  }

  Status replay(CommandBuffers::Object* recording) {
    return watch("launch its kernels",
                 [&](cl_event* event) { return command_buffers_->enqueue(recording, event); });
  }

  // The self-check launches kernels one by one. So two copies, of which the second needs the first,
  // must come out right from a recording, twice.
  Status try_command_buffers() {
    constexpr size_t kWords = 4096;
    std::vector<uint32_t> sent(kWords);
    std::vector<uint32_t> received(kWords);
    const size_t bytes = std::span(sent).size_bytes();
    std::shared_ptr<Memory> buffers[3];
    for (std::shared_ptr<Memory>& buffer : buffers) {
      TWITE_ASSIGN(buffer, allocate(bytes));
    }
    TWITE_ASSIGN(const Dispatch copy, prepare_copy(*this, *buffers[0], *buffers[1], bytes));
    std::vector<BoundKernel> kernels;
    for (const int i : {0, 1}) {
      TWITE_ASSIGN(
          BoundKernel kernel,
          BoundKernel::create(cl_, static_cast<const ClProgram*>(copy.program)->program.get()));
      const Memory* const ends[] = {buffers[i].get(), buffers[i + 1].get()};
      TWITE_TRY(kernel.bind(copy.launch(ends)).status());
      kernels.push_back(std::move(kernel));
    }
    const Recording recording = record(kernels);
    TWITE_REFUSE_UNLESS(recording != nullptr, "the driver records nothing");
    for (const uint32_t first : {1, 2}) {
      std::iota(sent.begin(), sent.end(), first);
      Status status = write(*buffers[0], std::as_bytes(std::span(sent)));
      if (status.ok()) status = replay(recording.get());
      if (status.ok()) status = read(*buffers[2], std::as_writable_bytes(std::span(received)));
      TWITE_TRY(finish());
      TWITE_REFUSE_UNLESS(status.ok() && received == sent, "a recording went wrong");
    }
    return {};
  }

  bool has_sound_command_buffers() {
    if (command_buffers_ && !std::exchange(has_tried_command_buffers_, true) &&
        !try_command_buffers().ok())
      command_buffers_.reset();
    return command_buffers_.has_value();
  }

  Status flush_if_due() {
    return is_flush_due() ? check(cl_.Flush(queue_.get()), "start its work") : Status();
  }

  // A queue can finish without an error though a command in it failed. Only its event tells.
  template <class Enqueue>
  Status watch(const char* action, const Enqueue& enqueue) {
    cl_event event = nullptr;
    TWITE_TRY(check(enqueue(&event), action));
    events_.push_back(event);
    return {};
  }

  // Lets go of the commands that have ended, and fails if one of them or the queue did.
  Status settle(cl_int code, const char* action) {
    unflushed_dispatches_ = 0;
    Status status = check(code, action);
    auto event = events_.begin();
    for (; event != events_.end(); ++event) {
      cl_int state = CL_COMPLETE;
      const cl_int asked = cl_.GetEventInfo(*event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                            &state, nullptr);
      if (asked == CL_SUCCESS && state > CL_COMPLETE) break;
      if (status.ok()) status = check(asked != CL_SUCCESS ? asked : state, "complete a command");
      cl_.ReleaseEvent(*event);
    }
    ended_commands_ += event - events_.begin();
    events_.erase(events_.begin(), event);
    return status.ok() ? status : lose(status.message());
  }

  Status join(cl_command_queue queue) {
    TWITE_TRY(check_queue(cl_, queue));
    const auto context = property<cl_context>(cl_.GetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
    id_ = property<cl_device_id>(cl_.GetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    cl_.RetainContext(context);
    context_.reset(context);
    cl_.RetainCommandQueue(queue);
    queue_.reset(queue);
    return {};
  }

  Status make_context() {
    DeviceList found;
    const std::vector<cl_device_id> devices = discover(found);
    if (devices.empty()) return no_device(found);
    id_ = devices[0];
    const auto platform = property<cl_platform_id>(cl_.GetDeviceInfo, id_, CL_DEVICE_PLATFORM);
    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
    cl_int code = CL_SUCCESS;
    context_.reset(cl_.CreateContext(properties, 1, &id_, nullptr, nullptr, &code));
    TWITE_TRY(refuse_unless(code, "make a context"));
    return make_queue(0, queue_);
  }

  Status make_queue(cl_command_queue_properties traits, Owned<cl_command_queue>& queue) {
    cl_int code = CL_SUCCESS;
    queue.reset(cl_.CreateCommandQueue(context_.get(), id_, traits, &code));
    return refuse_unless(code, "make a queue");
  }

  std::shared_ptr<Memory> own(cl_mem buffer) {
    return std::make_shared<ClMemory>(cl_, shared_from_this(), buffer);
  }

  Result<std::shared_ptr<Memory>> create_buffer(size_t bytes,
                                                std::span<const std::byte> contents) override {
    cl_int code = CL_SUCCESS;
    cl_mem buffer = cl_.CreateBuffer(context_.get(), CL_MEM_READ_WRITE, bytes, nullptr, &code);
    TWITE_TRY(refuse_unless(code, "allocate a buffer"));
    std::shared_ptr<Memory> memory = own(buffer);
    if (contents.empty()) return memory;
    TWITE_TRY(
        refuse_unless(cl_.EnqueueWriteBuffer(queue_.get(), buffer, CL_TRUE, 0, contents.size(),
                                             contents.data(), 0, nullptr, nullptr),
                      "fill a buffer"));
    return memory;
  }

  Result<std::unique_ptr<Program>> link(Owned<cl_program> program, bool needs_version_3 = false) {
    // Some compilers print their warnings, and Twite never prints.
    if (cl_.BuildProgram(program.get(), 1, &id_,
                         needs_version_3 ? "-cl-std=CL3.0 -w" : "-cl-std=CL1.2 -w", nullptr,
                         nullptr) != CL_SUCCESS) {
      return rejected_source(query_text([&](auto... rest) {
        return cl_.GetProgramBuildInfo(program.get(), id_, CL_PROGRAM_BUILD_LOG, rest...);
      }));
    }
    TWITE_ASSIGN(BoundKernel kernel, BoundKernel::create(cl_, program.get()));
    size_t most = 0;
    TWITE_TRY(
        refuse_unless(cl_.GetKernelWorkGroupInfo(kernel.handle(), id_, CL_KERNEL_WORK_GROUP_SIZE,
                                                 sizeof most, &most, nullptr),
                      "tell a kernel's limits"));
    auto result = std::make_unique<ClProgram>(std::move(program), std::move(kernel));
    result->max_invocations = static_cast<uint32_t>(std::min<size_t>(most, UINT32_MAX));
    return result;
  }

  Result<std::unique_ptr<Program>> compile(const std::string& text) override {
    const char* characters = text.c_str();
    cl_int code = CL_SUCCESS;
    Owned<cl_program> program(
        cl_.CreateProgramWithSource(context_.get(), 1, &characters, nullptr, &code),
        cl_.ReleaseProgram);
    TWITE_TRY(refuse_unless(code, "make a program"));
    // Compilers offer the standard dot product as a feature of OpenCL C 3.0.
    return link(std::move(program), text.find("dot_4x8packed") != std::string::npos);
  }

  // A program has a place for a binary for each device of its context.
  std::vector<std::byte> save(const Program& built) override {
    cl_program program = static_cast<const ClProgram&>(built).program.get();
    const auto count = property<cl_uint>(cl_.GetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
    const auto fill = [&](cl_program_info name, auto& values) {
      return cl_.GetProgramInfo(program, name, count * sizeof(values[0]),
                                static_cast<void*>(values.data()), nullptr) == CL_SUCCESS;
    };
    std::vector<cl_device_id> devices(count);
    std::vector<size_t> sizes(count);
    if (!fill(CL_PROGRAM_DEVICES, devices) || !fill(CL_PROGRAM_BINARY_SIZES, sizes)) return {};
    const size_t ours = std::find(devices.begin(), devices.end(), id_) - devices.begin();
    if (ours == count) return {};
    std::vector<std::byte> binary(sizes[ours]);
    std::vector<std::byte*> places(count);
    places[ours] = binary.data();
    if (!fill(CL_PROGRAM_BINARIES, places)) return {};
    return binary;
  }

  std::unique_ptr<Program> load(std::span<const std::byte> binary) override {
    const size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    Owned<cl_program> program(
        cl_.CreateProgramWithBinary(context_.get(), 1, &id_, &size, &bytes, nullptr, nullptr),
        cl_.ReleaseProgram);
    if (program == nullptr) return nullptr;
    Result<std::unique_ptr<Program>> linked = link(std::move(program));
    return linked.ok() ? *std::move(linked) : nullptr;
  }

  Status enqueue(const Launch& launch, cl_command_queue queue) {
    BoundKernel& kernel = static_cast<const ClProgram*>(launch.program)->kernel;
    TWITE_TRY(kernel.bind(launch).status());
    return enqueue(kernel, queue);
  }

  Status enqueue(const BoundKernel& kernel, cl_command_queue queue, bool needs_event = true) {
    constexpr const char* kAction = "launch a kernel";
    const auto start = [&](cl_event* event) {
      return cl_.EnqueueNDRangeKernel(queue, kernel.handle(), 3, nullptr, kernel.grid.data(),
                                      kernel.group.data(), 0, nullptr, event);
    };
    return needs_event ? watch(kAction, start) : check(start(nullptr), kAction);
  }

  const Functions& cl_;
  cl_device_id id_ = nullptr;
  Owned<cl_context> context_{nullptr, cl_.ReleaseContext};
  Owned<cl_command_queue> queue_{nullptr, cl_.ReleaseCommandQueue};
  Owned<cl_command_queue> timed_queue_{nullptr, cl_.ReleaseCommandQueue};
  std::vector<cl_event> events_;  // Of the commands that may not have ended, in order.
  uint64_t ended_commands_ = 0;
  std::optional<Staging> staging_;
  std::optional<CommandBuffers> command_buffers_;
  bool has_tried_command_buffers_ = false;
};

// NOLINTEND(bugprone-sizeof-expression)

}  // namespace

Result<std::shared_ptr<Device>> open_device(const BackendOptions& options) {
  TWITE_ASSIGN(const Functions* const cl, load_functions());
  auto device = std::make_shared<ClDevice>(*cl);
  TWITE_TRY(device->open(options));
  return device;
}

}  // namespace twite::internal::gpu::opencl
