#include "backends/gpu/kernel.h"

#include <algorithm>
#include <cmath>

#include "base/bit_cast.h"
#include "base/integers.h"
#include "base/text.h"

namespace twite::internal::gpu {

Parameter::Parameter(const char* name, float value)
    : name(name), type(Type::kFloat), values{bit_cast<int32_t>(value)} {}

Operand whole(Array& array) { return broadcast(array, {array.count}, {array.count}); }

Operand broadcast(Array& array, const Shape& own, const Shape& result) {
  Operand operand = {&array};
  const Shape padded = own.padded_to(result.rank());
  int64_t divisor = 1;
  int64_t stride = 1;
  for (int axis = result.rank() - 1; axis >= 0; divisor *= result[axis--]) {
    if (padded[axis] == 1) continue;
    std::vector<Operand::Run>& runs = operand.runs;
    if (runs.empty() || runs.back().divisor * runs.back().size != divisor) {
      runs.push_back({divisor, 1, stride});
    }
    runs.back().size *= padded[axis];
    stride *= padded[axis];
  }
  return operand;
}

Placement& Placement::axis(int64_t size, int64_t stride) {
  if (size == 1) return *this;
  if (!runs.empty() && runs.back().size * runs.back().stride == stride) {
    runs.back().size *= size;
  } else {
    runs.push_back({runs.empty() ? 1 : runs.back().divisor * runs.back().size, size, stride});
  }
  return *this;
}

bool Placement::keeps_slices() const {
  if (runs.empty() || runs[0].stride != 1) return false;
  int64_t steps = offset | runs[0].size;
  for (size_t i = 1; i < runs.size(); ++i) steps |= runs[i].stride;
  for (const Shift& shift : shifts) steps |= shift.stride;
  return steps % kSlice == 0;
}

int64_t Placement::place_of(int64_t index) const {
  int64_t place = offset;
  for (const Operand::Run& run : runs) place += index / run.divisor % run.size * run.stride;
  return place;
}

bool Array::shares_words() const {
  return is_scattered || (writer != nullptr && order == nullptr && !writer->owns_words());
}

Kernel::Input& Kernel::read(const char* name, Array& array, bool is_aligned,
                            double loads_of_a_job) {
  return inputs.emplace_back(Input{name, &array, is_aligned, loads_of_a_job});
}

void Kernel::define(const char* name, int value) { define(name, concat({value}).c_str()); }

void Kernel::define(const char* name, const char* text) { constants.push_back({name, text}); }

void Kernel::set(std::initializer_list<Parameter> values) {
  for (const Parameter& value : values) parameters.push_back(value);
}

void Kernel::write_rows(int64_t row_length, int64_t run_length) {
  columns = row_length;
  run = run_length;
  is_aligned = run % kSlice == 0;
}

void Kernel::write_each_slice(int64_t row_length) {
  write_rows(row_length, row_length);
  has_job_for_each_slice = true;
  jobs = output->count / columns * divide_up(columns, kSlice);
  set({{"columns", columns}});
}

void Kernel::form_teams(int size, bool is_interleaved, int slices, int teams_of_a_group) {
  team = size;
  group = std::max(kTeamGroup, team * teams_of_a_group);
  shared_slices = slices;
  set({{"team", team}, {"spacing", is_interleaved ? group / team : 1}});
}

std::vector<Array*> Kernel::results() const {
  std::vector<Array*> arrays = {output};
  for (const Stage& stage : stages) arrays.push_back(stage.result);
  return arrays;
}

std::vector<Array*> Kernel::loaded_arrays() const {
  std::vector<Array*> arrays;
  arrays.reserve(inputs.size());
  for (const Input& input : inputs) arrays.push_back(input.array);
  for (const Stage& stage : stages) {
    for (const Operand& operand : stage.operands) {
      if (operand.array->writer != this) arrays.push_back(operand.array);
    }
    if (stage.placement && stage.placement->starts != nullptr)
      arrays.push_back(stage.placement->starts);
    if (stage.result->base != nullptr) arrays.push_back(stage.result->base);
  }
  return arrays;
}

std::vector<Array*> Kernel::arrays_in_memory() const {
  std::vector<Array*> arrays = results();
  std::erase_if(arrays, [](const Array* result) { return result->uses <= 0; });
  for (Array* array : loaded_arrays()) arrays.push_back(array);
  return arrays;
}

int64_t Kernel::bytes_moved() const {
  const auto elements = static_cast<double>(output->count);
  double bytes = 0;
  const auto add = [&](const Array& array, double accesses) {
    bytes += array.immediate ? 0 : accesses * array.width;
  };
  for (const Array* result : results()) add(*result, result->uses > 0 ? elements : 0);
  for (const Input& input : inputs)
    add(*input.array, input.loads_of_a_job * static_cast<double>(jobs));
  for (const Stage& stage : stages) {
    for (const Operand& operand : stage.operands)
      add(*operand.array, operand.array->writer != this ? elements : 0);
    if (stage.placement && stage.placement->starts != nullptr)
      add(*stage.placement->starts, std::ceil(elements / kSlice) * stage.placement->shifts.size());
  }
  return std::llround(bytes);
}

}  // namespace twite::internal::gpu
