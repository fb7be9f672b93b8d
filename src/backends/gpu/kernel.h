// A kernel is data: source in the dialect, what it reads, how many jobs it has, and the elementwise
// stages that its results pass through on their way to memory.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/gpu/array.h"
#include "backends/gpu/compact_source.h"
#include "backends/gpu/teams.h"
#include "graph/graph.h"

namespace twite::internal::gpu {

// Kernels index with 32 bits, and step a little past the end.
inline constexpr int64_t kMostElements = 1 << 30;

// Mesa ends an invocation's loops, silently, after 65,535 iterations in all.
inline constexpr int64_t kMostIterations = 60000;

using Int4 = std::array<int64_t, 4>;

// A variable that a kernel's body starts with. Sizes go here and not into the source, so that
// layers share programs. Several in a row with one name that ends in [] make an array.
struct Parameter {
  enum class Type : uint8_t { kInt, kFloat, kInt4 };

  Parameter(const char* name, int64_t value) : name(name), type(Type::kInt), values{value} {}
  Parameter(const char* name, int value) : Parameter(name, int64_t{value}) {}
  Parameter(const char* name, float value);
  Parameter(const char* name, const Int4& values) : name(name), type(Type::kInt4), values(values) {}

  const char* name;
  Type type;
  Int4 values;
};

// Data for which an operator has no result. The run fails, as it does on the CPU.
struct Fault {
  const char* condition;  // On a stage's operands. A body calls fail() instead.
  const char* message;
};

// An input of a stage. Element i of the result takes the element that is the sum, over the runs of
// axes that are not broadcast, of i / divisor % size * stride.
struct Operand {
  struct Run {
    int64_t divisor;
    int64_t size;
    int64_t stride;
  };

  Array* array = nullptr;
  std::vector<Run> runs;  // Innermost first.
};

Operand whole(Array& array);
Operand broadcast(Array& array, const Shape& own, const Shape& result);

// Where an array's elements go in another. Element i goes to `offset`, plus the sum over the runs
// of i / divisor % size * stride, plus the shifts.
struct Placement {
  // That element of `starts`, brought to within 0 and `most`, times the stride.
  struct Shift {
    int64_t element;
    int64_t most;
    int64_t stride;
  };

  // Innermost first.
  Placement& axis(int64_t size, int64_t stride);

  // Whether each aligned slice becomes one.
  bool keeps_slices() const;

  // Without the shifts.
  int64_t place_of(int64_t index) const;

  std::vector<Operand::Run> runs;
  int64_t offset = 0;
  Array* starts = nullptr;
  std::vector<Shift> shifts;
};

// One elementwise operator, or a move of its one operand.
struct Stage {
  const char* formula = "a";  // Of one element of each operand: a, b and c.
  std::vector<Operand> operands;
  Array* result = nullptr;
  const Fault* fault = nullptr;
  bool has_loops = false;  // It starts a kernel, so that they do not multiply another's.
  std::optional<Placement> placement = std::nullopt;

  // The pipeline sets these.
  NodeId node = 0;
  bool is_scattered = false;
};

// The body does the job numbered `job`, and hands each slice of its results to
// store(index, column, lanes, value): `lanes` elements from `index` on, which is in `column`.
// `number`, `number4` and `make_number4` have the output's type.
struct Kernel {
  enum class Loading : uint8_t {
    kNumbers,
    kSteps,  // A quantized one, without its scale.
    kBits,   // Each element's, as an int.
    kWords,  // Four bytes as one int, which indices then count.
  };

  struct Input {
    const char* name;
    Array* array;
    bool is_aligned;
    double loads_of_a_job;  // In elements.
    Loading loading = Loading::kNumbers;
    bool prefers_image = false;
  };

  struct Constant {
    const char* name;
    std::string text;
  };

  // Gives the body load_NAME(index, lanes), whose other lanes are zero. If that is only called for
  // whole slices, on multiples of four, it is one access. If not, there is also
  // element_NAME(index).
  Input& read(const char* name, Array& array, bool is_aligned, double loads_of_a_job = kSlice);

  // Each combination of these macros is a program of its own.
  void define(const char* name, int value);
  void define(const char* name, const char* text);

  void set(std::initializer_list<Parameter> values);

  // The output has rows of `row_length`, and no slice crosses a multiple of `run_length`.
  void write_rows(int64_t row_length, int64_t run_length);

  // The usual grid, with a job for each slice of each row. The body starts with `row`, `column`,
  // `lanes` and `index`, and with `columns`.
  void write_each_slice(int64_t row_length);

  // Gives each job `size` invocations, which see their `member`, `team` and `slot`, and the group's
  // `partials`: `slices` for each slot. A team's slots are `spacing` apart. Spare teams repeat the
  // last job so as to reach every barrier, and see `is_spare`. A group has at least one team, and
  // at least kTeamGroup invocations.
  void form_teams(int size, bool is_interleaved, int slices, int teams_of_a_group = 1);

  // The head's output, and then each stage's.
  std::vector<Array*> results() const;

  // The arrays that it needs in memory, and those and the ones that it puts there.
  std::vector<Array*> loaded_arrays() const;
  std::vector<Array*> arrays_in_memory() const;

  // What it loads and stores, once its arrays have their widths.
  int64_t bytes_moved() const;

  // Whether no other invocation writes to the words that hold a slice of narrow elements.
  bool owns_words() const { return is_aligned || run == output->count; }

  std::string name;
  std::string_view body;
  std::vector<NodeId> nodes;
  NodeId owner = 0;  // The node that added it, or a composite's last.
  int position = 0;
  int variants = 1;  // How many ways its owner has to compute this.

  // Kernels that agree in both, and do not depend on each other, may share a dispatch.
  std::string_view family;
  const Array* kin = nullptr;

  std::vector<Input> inputs;
  std::vector<Constant> constants;
  std::vector<Parameter> parameters;
  const Fault* fault = nullptr;

  int64_t jobs = 0;
  int64_t iterations = 0;  // Of all the loops of one invocation.
  int64_t multiply_adds = 0;
  bool has_job_for_each_slice = false;
  int team = 1;
  int group = 0;  // If it has teams.
  int shared_slices = 0;
  const char* shared_type = "number4";

  Array* output = nullptr;
  std::vector<Stage> stages;
  int64_t columns = 1;
  int64_t run = 1;
  bool is_aligned = false;     // Every store is of a whole slice, on a multiple of four.
  bool keeps_float32 = false;  // Its results would overflow a float16, or lose their meaning.
};

// The kernels of one dispatch.
using Bundle = std::vector<Kernel*>;

}  // namespace twite::internal::gpu
