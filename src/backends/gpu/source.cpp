#include "backends/gpu/source.h"

#include <algorithm>

#include "backends/gpu/array_access.h"
#include "backends/gpu/dialect.h"
#include "backends/gpu/work_groups.h"
#include "base/integers.h"

namespace twite::internal::gpu {
namespace {

constexpr std::string_view kLoneJob = R"(
  if (invocation >= jobs) return;
  int job = invocation;
)";

constexpr std::string_view kTeamJob = R"(
  int slot = invocation % GROUP_X;
  int member = slot / spacing % team;
  int job = invocation / (spacing * team) * spacing + slot % spacing;
  bool is_spare = job >= jobs;
  job = min(job, jobs - 1);
)";

constexpr std::string_view kSliceOfJob = R"(
  int row = job / ((columns + 3) / 4);
  int column = 4 * (job - row * ((columns + 3) / 4));
  int lanes = min(columns - column, 4);
  int index = row * columns + column;
)";

std::string value_of(ProgramText& program, const Parameter& parameter) {
  if (parameter.type == Parameter::Type::kInt) return program.integer(parameter.values[0]);
  if (parameter.type == Parameter::Type::kFloat) return program.real_with_bits(parameter.values[0]);
  std::string list;
  for (const int64_t value : parameter.values) append_item(list, program.integer(value));
  return concat({"make_int4(", list, ")"});
}

std::string variables(ProgramText& program, std::span<const Parameter> all) {
  constexpr const char* kTypes[] = {"int", "float", "int4"};
  std::string text;
  for (size_t first = 0, end = 0; first < all.size(); first = end) {
    std::string_view name = all[first].name;
    while (end < all.size() && all[end].name == name) ++end;
    const bool is_array = name.ends_with("[]");
    if (is_array) name.remove_suffix(2);
    text += concat({kTypes[static_cast<int>(all[first].type)], " ", name});
    if (is_array) text += concat({"[", end - first, "];\n"});
    for (size_t i = first; i < end; ++i) {
      if (is_array) text += concat({name, "[", i - first, "]"});
      text += concat({" = ", value_of(program, all[i]), ";\n"});
    }
  }
  return text;
}

ProgramText::Names names_of(std::span<const Kernel::Constant> constants) {
  ProgramText::Names names;
  for (const auto& [name, text] : constants) {
    const std::string_view head = name;
    names.definitions += concat({"#define ", name, " ", text, "\n"});
    names.removals += concat({"#undef ", head.substr(0, head.find('(')), "\n"});
  }
  return names;
}

// Defines the kernel's functions, and gives its part of the entry point, which sees `invocation`.
std::string write_kernel(ProgramText& program, const Kernel& kernel, FaultLog& faults) {
  for (const Kernel::Input& input : kernel.inputs) define_loads(program, input.name, input);
  define_store(program, kernel, faults);
  const ProgramText::Names functions = program.end_kernel();
  return concat({functions.definitions, variables(program, kernel.parameters), "int jobs = ",
                 program.integer(kernel.jobs), ";", kernel.shared_slices > 0 ? kTeamJob : kLoneJob,
                 kernel.has_job_for_each_slice ? kSliceOfJob : "",
                 unrolled(kernel.body, kernel.constants), functions.removals});
}

// The largest that any needs. Those that need one agree on its type, and on their group.
std::string shared_array(const Bundle& kernels, Dispatch& dispatch) {
  const Kernel& largest = **std::max_element(
      kernels.begin(), kernels.end(),
      [](const Kernel* a, const Kernel* b) { return a->shared_slices < b->shared_slices; });
  if (largest.shared_slices == 0) return {};
  dispatch.shared_bytes = shared_bytes(largest.group, largest.shared_slices);
  dispatch.group = {static_cast<uint32_t>(largest.group), 1, 1};
  return concat({largest.shared_type, " partials[", largest.group * largest.shared_slices, "]"});
}

void describe(const Kernel& kernel, Dispatch& dispatch) {
  if (!dispatch.kernel.ends_with(kernel.name)) append_item(dispatch.kernel, kernel.name, " | ");
  for (const NodeId node : kernel.nodes) {
    if (std::count(dispatch.nodes.begin(), dispatch.nodes.end(), node) == 0)
      dispatch.nodes.push_back(node);
  }
  dispatch.multiply_adds += kernel.multiply_adds;
  dispatch.bytes_moved += kernel.bytes_moved();
}

}  // namespace

// Each kernel has a range of whole groups, so that all of a group reach the same barriers.
Dispatch write_dispatch(const Bundle& kernels, const DeviceInfo& device, FaultLog& faults) {
  Dispatch dispatch;
  ProgramText program(device);
  std::string entry = concat({program.language.open_entry_point(shared_array(kernels, dispatch)),
                              "int invocation = grid_y() * ", kGridWidth, " + grid_x();\n"});
  int64_t invocations = 0;
  for (const Kernel* kernel : kernels) {
    const int64_t first = round_up(invocations, kWidestGroup);
    invocations = first + kernel->jobs * kernel->team;
    const ProgramText::Names constants = names_of(kernel->constants);
    if (kernel != kernels.back()) {
      entry += concat({"if (group_y() * ", kGridWidth, " + group_x() * GROUP_X < ",
                       program.integer(round_up(invocations, kWidestGroup)), ") "});
    }
    entry += "{\n";
    if (first > 0)
      entry += concat({"invocation -= ", program.integer(first), ";\n", constants.definitions});
    entry += concat({write_kernel(program, *kernel, faults), constants.removals,
                     kernel != kernels.back() ? "} else " : "}\n}\n"});
    describe(*kernel, dispatch);
  }

  // The library's functions see the first kernel's macros.
  const std::string macros =
      with("#define number @\n#define number4 @4\n#define make_number4 make_@4\n",
           type_of(*kernels[0]->output)) +
      names_of(kernels[0]->constants).definitions;
  const std::string own = program.functions + entry;
  dispatch.body = concat({macros, functions_called_by(macros + own), own});
  dispatch.bindings = std::move(program.bindings);
  for (const Array* array : program.arrays) dispatch.buffers.push_back(array->memory);
  dispatch.parameters = std::move(program.parameters);
  dispatch.parameters.resize(round_up(dispatch.parameters.size(), 4));
  dispatch.grid = grid_of(invocations);
  return dispatch;
}

}  // namespace twite::internal::gpu
