#include "backends/gpu/check/trial.h"

#include <algorithm>
#include <cstring>

#include "backends/gpu/check/comparison.h"
#include "backends/gpu/check/oracle.h"
#include "backends/gpu/crash_guard.h"
#include "ops/operator.h"
#include "passes/patterns/scope.h"

namespace twite::internal::gpu {
namespace {

constexpr int kMostDisturbedRuns = 12;

struct Tolerance {
  double of_a_result;
  double of_a_rounding;
};

constexpr Tolerance kFloat32Tolerance = {1e-4, 0x1p-16};
constexpr Tolerance kFloat16Tolerance = {0x1p-8, 0x1p-9};

// A composite may name its input in several shapes, and its kernel reads only one of them.
TensorId unreshaped(const Graph& graph, TensorId id) {
  while (graph.writers[id] != kNoNode && patterns::is_reshape(graph.nodes[graph.writers[id]])) {
    id = graph.nodes[graph.writers[id]].inputs[0];
  }
  return id;
}

// Keeps the numbers in order, and says whether this one is new.
bool insert_once(std::vector<int>& numbers, int number) {
  const auto place = std::lower_bound(numbers.begin(), numbers.end(), number);
  if (place != numbers.end() && *place == number) return false;
  numbers.insert(place, number);
  return true;
}

}  // namespace

class Trials::Trial {
 public:
  Trial(Trials& trials, const Layer& layer)
      : trials_(trials), lowered_(trials.lowered_), device_(trials.device_), layer_(layer) {
    for (const int place : layer) {
      for (const Kernel* kernel : lowered_.bundles[place]) {
        kernels_.push_back(kernel);
        for (const Array* array : kernel->results()) made_.push_back(array);
      }
    }
    for (const Array* array : made_) add_result(*array);
    for (const TensorId id : inputs_) {
      const Array* const array = lowered_.arrays[id];
      if (array != nullptr && first_input_in(array) == id) sources_.push_back({array, id});
    }
  }

  Result<Finding> run(std::string_view key) {
    Oracle oracle(lowered_.graph, lowered_.evaluator, trials_.values_, nodes_, inputs());
    for (const Probe probe : {Probe::kVaried, Probe::kPositive, Probe::kZeroIntegers}) {
      if (!oracle.run(probe).ok()) continue;
      if (!stage(oracle).ok()) break;
      TWITE_TRY(run_on_device(key));
      return Finding{true, compare(oracle, probe)};
    }
    return Finding();
  }

 private:
  // The host's copy of an array.
  struct Copy {
    const Array* array;
    TensorId tensor;
    Buffer buffer = {};

    std::span<std::byte> bytes() const {
      return {buffer.data(), static_cast<size_t>(array->count) * array->width};
    }
    Elements elements() const { return {*array, buffer.data()}; }
  };

  bool comes_from_outside(const Array* array) const {
    if (array == nullptr) return false;
    if (array->writer == nullptr) return array->border != kNoTensor;
    return std::count(made_.begin(), made_.end(), array) == 0;
  }

  // An array that is no tensor's is checked through what the node makes of it.
  void add_result(const Array& array) {
    const TensorId tensor = array.tensor != kNoTensor ? array.tensor : array.border;
    const auto is_this = [&](const Copy& result) { return result.array == &array; };
    if (array.uses <= 0 || tensor == kNoTensor ||
        std::any_of(results_.begin(), results_.end(), is_this))
      return;
    results_.push_back({&array, tensor});
    trace(tensor);
  }

  // Finds the nodes that lead to a tensor from the layer's inputs.
  void trace(TensorId last) {
    for (std::vector<TensorId> pending = {last}; !pending.empty();) {
      const TensorId id = pending.back();
      pending.pop_back();
      if (id == kNoTensor || lowered_.graph.tensors[id].constant) continue;
      const NodeId maker = trials_.makers_[id];
      if (maker == kNoNode || comes_from_outside(lowered_.arrays[id])) {
        insert_once(inputs_, id);
      } else if (insert_once(nodes_, maker)) {
        const Node& node = lowered_.graph.nodes[maker];
        for (size_t i = 0; i < node.inputs.size(); ++i) {
          pending.push_back(node.inputs[i]);
          if (node.op->value_inputs.contains(i)) insert_once(deciding_shapes_, node.inputs[i]);
        }
      }
    }
  }

  // Tensors that are reshapes of each other share an array.
  TensorId first_input_in(const Array* array) const {
    return *std::find_if(inputs_.begin(), inputs_.end(),
                         [&](TensorId id) { return lowered_.arrays[id] == array; });
  }

  std::vector<Oracle::Input> inputs() const {
    std::vector<Oracle::Input> inputs(inputs_.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const TensorId id = inputs_[i];
      const Array* const array = lowered_.arrays[id];
      inputs[i] = {id, &lowered_.values[id],
                   std::binary_search(deciding_shapes_.begin(), deciding_shapes_.end(), id),
                   static_cast<uint32_t>(unreshaped(lowered_.graph, first_input_in(array))),
                   array != nullptr && array->is_half()};
    }
    return inputs;
  }

  static void copy_elements(const Elements& from, const Elements& to) {
    for (int64_t i = 0; i < to.count; ++i) to.set(i, from[i]);
  }

  // Results start as numbers that no probe gives, so that a kernel that stores nothing is found
  // out. The parts that other layers write start as they should end.
  void spoil(const Copy& result, const Oracle& oracle) const {
    constexpr int kFiller = 0x5a;
    if (!result.array->is_partial) {
      std::memset(result.buffer.data(), kFiller, result.bytes().size());
      return;
    }
    copy_elements(Elements(oracle.value(result.tensor)), result.elements());
    const int width = result.array->width;
    for (const Kernel* kernel : kernels_) {
      for (const Stage& stage : kernel->stages) {
        if (stage.result != result.array || !stage.placement) continue;
        for (int64_t i = 0; i < kernel->output->count; ++i)
          std::memset(result.buffer.data() + stage.placement->place_of(i) * width, kFiller, width);
      }
    }
  }

  Status stage(const Oracle& oracle) {
    for (Copy& source : sources_) {
      TWITE_TRY(source.buffer.reserve(source.bytes().size()));
      copy_elements(Elements(oracle.value(source.tensor)), source.elements());
    }
    for (Copy& result : results_) {
      TWITE_TRY(result.buffer.reserve(result.bytes().size()));
      if (result.array->base == nullptr) spoil(result, oracle);
    }
    return {};
  }

  // Arrays share buffers, so each is written just before it is needed and read as soon as it is
  // made.
  Status submit() {
    for (const int place : layer_) {
      const auto is_among = [&](const Copy& copy, std::vector<Array*> (Kernel::*list)() const) {
        const Bundle& bundle = lowered_.bundles[place];
        return std::any_of(bundle.begin(), bundle.end(), [&](const Kernel* kernel) {
          const std::vector<Array*> arrays = (kernel->*list)();
          return std::count(arrays.begin(), arrays.end(), copy.array) > 0;
        });
      };
      for (const Copy& source : sources_) {
        if (is_among(source, &Kernel::loaded_arrays))
          TWITE_TRY(device_.write(*source.array->memory, source.bytes()));
      }
      for (const Copy& result : results_) {
        if (is_among(result, &Kernel::results) && result.array->base == nullptr)
          TWITE_TRY(device_.write(*result.array->memory, result.bytes()));
      }
      const Dispatch& dispatch = lowered_.dispatches[place];
      TWITE_TRY(device_.launch(dispatch.launch(dispatch.memories())));
      for (const Copy& result : results_) {
        if (is_among(result, &Kernel::results))
          TWITE_TRY(device_.read(*result.array->memory, result.bytes()));
      }
      // The next may write to the device what this has read.
      if (place != layer_.back()) TWITE_TRY(device_.finish());
    }
    return {};
  }

  // Many drivers finish compiling at the first launch.
  Status run_on_device(std::string_view key) {
    CrashGuard guard;
    TWITE_TRY(guard.begin(device_.cache(), key));
    const Status submitted = submit();
    const Status finished = device_.finish();
    return submitted.ok() ? finished : submitted;
  }

  std::string compare(Oracle& oracle, Probe probe) const {
    const Tolerance tolerance =
        device_.options().allows_halves() ? kFloat16Tolerance : kFloat32Tolerance;
    std::vector<Comparison> comparisons;
    comparisons.reserve(results_.size());
    for (const Copy& result : results_) {
      comparisons.emplace_back(result.elements(), Elements(oracle.value(result.tensor)),
                               tolerance.of_a_result);
    }
    for (int trial = 0;; ++trial) {
      const auto differing = std::find_if(comparisons.begin(), comparisons.end(),
                                          [](const Comparison& next) { return !next.agrees(); });
      if (differing == comparisons.end()) return {};
      if (trial == kMostDisturbedRuns) return differing->difference();
      if (!oracle.run_disturbed(probe, trial, tolerance.of_a_rounding).ok()) continue;
      for (size_t i = 0; i < results_.size(); ++i)
        comparisons[i].excuse(Elements(oracle.value(results_[i].tensor)));
    }
  }

  Trials& trials_;
  const LoweredNodes& lowered_;
  Device& device_;
  const Layer& layer_;
  std::vector<const Kernel*> kernels_;
  std::vector<const Array*> made_;
  std::vector<NodeId> nodes_;
  std::vector<TensorId> inputs_;
  std::vector<TensorId> deciding_shapes_;
  std::vector<Copy> sources_;
  std::vector<Copy> results_;
};

Trials::Trials(const LoweredNodes& lowered, Device& device)
    : lowered_(lowered),
      device_(device),
      values_(make_values(lowered.graph)),
      makers_(values_.size(), kNoNode) {
  for (const NodeId id : lowered.nodes) {
    for (const TensorId output : lowered.graph.nodes[id].outputs) makers_[output] = id;
  }
}

Result<Finding> Trials::run(const Layer& layer, std::string_view key) {
  return Trial(*this, layer).run(key);
}

}  // namespace twite::internal::gpu
