#include "backends/gpu/opencl/discovery.h"

#include <algorithm>
#include <tuple>

#include "backends/gpu/devices.h"
#include "base/errors.h"

namespace twite::internal::gpu::opencl {
namespace {

constexpr const char* kName = "opencl";

std::string device_text(const Functions& cl, cl_device_id device, cl_device_info name) {
  return query_text([&](auto... rest) { return cl.GetDeviceInfo(device, name, rest...); });
}

std::string platform_text(const Functions& cl, cl_platform_id platform, cl_platform_info name) {
  return query_text([&](auto... rest) { return cl.GetPlatformInfo(platform, name, rest...); });
}

void read_limits(const Functions& cl, cl_device_id device, DeviceInfo& info) {
  constexpr uint32_t kMostBuffers = 16;
  const auto narrowed = [](uint64_t value) {
    return static_cast<uint32_t>(std::min<uint64_t>(value, INT32_MAX));
  };
  info.compute_units = device_property<cl_uint>(cl, device, CL_DEVICE_MAX_COMPUTE_UNITS);
  info.max_buffers = kMostBuffers;
  info.max_buffer_bytes = device_property<cl_ulong>(cl, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.max_argument_bytes =
      narrowed(device_property<size_t>(cl, device, CL_DEVICE_MAX_PARAMETER_SIZE));
  info.max_shared_bytes = narrowed(device_property<cl_ulong>(cl, device, CL_DEVICE_LOCAL_MEM_SIZE));
  info.max_group_invocations =
      narrowed(device_property<size_t>(cl, device, CL_DEVICE_MAX_WORK_GROUP_SIZE));
  // A device may have more than three axes.
  const auto sizes =
      device_property<std::array<size_t, 16>>(cl, device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  info.max_group_size = {narrowed(sizes[0]), narrowed(sizes[1]), narrowed(sizes[2])};
  info.max_group_count = {INT32_MAX, INT32_MAX, INT32_MAX};
}

// By the extension that each needs. NVIDIA's compiler takes PTX, and has dp4a from Pascal on.
constexpr std::pair<std::string_view, std::string_view> kByteDots[] = {
    {"cl_nv_compiler_options", R"(int dot_bytes(int a, int b, int sum) {
__asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
return sum;
}
)"},
    {"cl_arm_integer_dot_product_int8",
     R"(#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
int dot_bytes(int a, int b, int sum) { return sum + arm_dot(as_char4(a), as_char4(b)); }
)"},
    {"cl_khr_integer_dot_product", R"(int dot_bytes(int a, int b, int sum) {
return sum + dot_4x8packed_ss_int(as_uint(a), as_uint(b));
}
)"}};

void read_extensions(const Functions& cl, cl_device_id device, DeviceInfo& info) {
  const std::string extensions = device_text(cl, device, CL_DEVICE_EXTENSIONS);
  info.has_float16 = lists(extensions.c_str(), "cl_khr_fp16");
  info.has_subgroups = lists(extensions.c_str(), "cl_intel_subgroups");
  for (const auto& [extension, definition] : kByteDots) {
    if (info.byte_dot.empty() && lists(extensions.c_str(), extension)) info.byte_dot = definition;
  }
}

struct Candidate {
  cl_device_id id = nullptr;
  DeviceReport report;
  std::tuple<bool, bool, cl_uint> merit;
};

void add_platform(const Functions& cl, cl_platform_id platform, std::vector<Candidate>& candidates,
                  DeviceList& list) {
  const std::vector<cl_device_id> devices = query_list<cl_device_id>(
      [&](auto... rest) { return cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, rest...); });
  if (devices.empty()) {
    add_problem(
        list, kName,
        concat({"the driver '", platform_text(cl, platform, CL_PLATFORM_NAME), "' has no device"}));
  }
  for (cl_device_id device : devices) {
    const Result<DeviceInfo> info = describe_device(cl, device);
    if (!info.ok()) {
      add_problem(list, kName, info.status().message());
      continue;
    }
    Candidate next{device,
                   *info,
                   {!info->is_software,
                    device_property<cl_bool>(cl, device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_FALSE,
                    info->compute_units}};
    const auto is_worse = [&](const Candidate& other) { return other.merit < next.merit; };
    const auto place = std::find_if(candidates.begin(), candidates.end(), is_worse);
    candidates.insert(place, std::move(next));
  }
}

}  // namespace

bool has_extension(const Functions& cl, cl_device_id device, std::string_view name) {
  return lists(device_text(cl, device, CL_DEVICE_EXTENSIONS).c_str(), name);
}

Result<DeviceInfo> describe_device(const Functions& cl, cl_device_id device) {
  DeviceInfo info;
  info.api = Api::kOpenCl;
  info.backend = kName;
  info.name = device_text(cl, device, CL_DEVICE_NAME);
  info.vendor = device_text(cl, device, CL_DEVICE_VENDOR);
  const std::string version = device_text(cl, device, CL_DEVICE_VERSION);
  info.driver = concat({version, ", driver ", device_text(cl, device, CL_DRIVER_VERSION)});
  const auto is_true = [&](cl_device_info name) {
    return device_property<cl_bool>(cl, device, name) != CL_FALSE;
  };
  TWITE_REFUSE_UNLESS(version >= "OpenCL 1.2", "'", info.name, "' has ", version, ", not 1.2");
  TWITE_REFUSE_UNLESS(is_true(CL_DEVICE_AVAILABLE), "'", info.name, "' is not available");
  TWITE_REFUSE_UNLESS(is_true(CL_DEVICE_COMPILER_AVAILABLE), "'", info.name, "' has no compiler");
  TWITE_REFUSE_UNLESS(is_true(CL_DEVICE_ENDIAN_LITTLE), "'", info.name, "' is big-endian");
  // The embedded profile makes these optional. Kernels use no 64-bit integers, which it does too.
  const auto floats = device_property<cl_device_fp_config>(cl, device, CL_DEVICE_SINGLE_FP_CONFIG);
  TWITE_REFUSE_UNLESS((floats & CL_FP_INF_NAN) != 0, "'", info.name, "' has no infinities or NaN");
  TWITE_REFUSE_UNLESS((floats & CL_FP_ROUND_TO_NEAREST) != 0, "'", info.name,
                      "' does not round to nearest");

  const auto type = device_property<cl_device_type>(cl, device, CL_DEVICE_TYPE);
  info.is_software = (type & CL_DEVICE_TYPE_GPU) == 0 || (type & CL_DEVICE_TYPE_CPU) != 0 ||
                     names_software(info.name);
  info.keeps_subnormal_halves = device_text(cl, device, CL_DEVICE_PROFILE) == "FULL_PROFILE";
  read_extensions(cl, device, info);
  read_limits(cl, device, info);
  const auto platform = device_property<cl_platform_id>(cl, device, CL_DEVICE_PLATFORM);
  info.rules = rules_for(info.api, concat({info.name, "\n", info.vendor, "\n", version, "\n",
                                           platform_text(cl, platform, CL_PLATFORM_VERSION)}));
  return info;
}

std::vector<cl_device_id> discover(DeviceList& list) {
  const Result<const Functions*> cl = load_functions();
  if (!cl.ok()) {
    add_problem(list, kName, cl.status().message());
    return {};
  }
  // Some drivers set themselves up in these calls, and cannot do so on two threads at once.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const std::vector<cl_platform_id> platforms = query_list<cl_platform_id>((*cl)->GetPlatformIDs);
  if (platforms.empty()) add_problem(list, kName, "no driver: the loader found none");
  std::vector<Candidate> candidates;
  for (cl_platform_id platform : platforms) add_platform(**cl, platform, candidates, list);
  std::vector<cl_device_id> devices;
  for (Candidate& candidate : candidates) {
    devices.push_back(candidate.id);
    list.devices.push_back(std::move(candidate.report));
  }
  return devices;
}

void list_devices(DeviceList& list) { discover(list); }

}  // namespace twite::internal::gpu::opencl
