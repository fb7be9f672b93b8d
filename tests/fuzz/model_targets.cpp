#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "backends/cpu/isa.h"
#include "blueprint.h"
#include "engine/backends.h"
#include "hostile_values.h"
#include "idle_gpu.h"
#include "import/import.h"
#include "runtime/graph_runner.h"
#include "targets.h"
#include "twite/twite.h"

namespace twite::fuzz {
namespace {

using namespace internal;

// Both keep a run short. Sizes past these are the plan target's to try.
constexpr size_t kMemoryLimit = 1 << 20;
constexpr int64_t kMostElementsRun = 40'000;

std::atomic<const Session*> running_session = nullptr;
volatile uint8_t read_bytes = 0;

void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

bool succeeds(const Status& status) {
  require(status.ok() || !status.message().empty(), "an error has a message");
  return status.ok();
}

// The same file always gets the same choices.
Dice dice_for(std::string_view file) { return Dice(std::hash<std::string_view>()(file)); }

std::vector<std::string> choose_cpu(Dice& dice) {
  static const std::vector<cpu::Isa> isas = cpu::available_isas();
  setenv("TWITE_ISA", cpu::traits_of(dice.among(isas)).name, 1);
  return {"cpu", "reference"};
}

Precision choose_precision(Dice& dice) {
  return dice.one_in(4) ? dice.pick({Precision::kFloat16, Precision::kBfloat16})
                        : Precision::kFloat32;
}

void feed(const Tensor& input, std::string_view data) {
  if (input.type() == DataType::kString) {
    if (succeeds(input.write(std::as_bytes(std::span(data))))) return;
    const int64_t count = Shape(input.shape()).count();
    succeeds(input.write_strings(std::vector(count, data.substr(0, 64))));
    return;
  }
  const Result<std::span<std::byte>> memory = input.bytes();
  require(memory.ok(), "an input has memory");
  for (size_t at = 0; at < memory->size() && !data.empty(); at += data.size()) {
    data.copy(reinterpret_cast<char*>(memory->data() + at), memory->size() - at);
  }
}

// The sanitizer then checks that the memory is there.
void read(const Tensor& output) {
  const Result<std::span<std::byte>> memory = output.bytes();
  if (!memory.ok()) return;
  if (!memory->empty()) read_bytes = std::to_integer<uint8_t>(memory->front() ^ memory->back());
  if (output.type() != DataType::kString) {
    const Result<size_t> needed = byte_size(output.type(), Shape(output.shape()));
    require(needed.ok() && *needed <= memory->size(), "a tensor's memory covers its shape");
  } else if (const auto strings = output.read_strings(); strings.ok()) {
    for (const std::string_view text : *strings) read_bytes = text.empty() ? 0 : text.back();
  }
}

bool is_small(const Session& session, int graph) {
  int64_t elements = 0;
  for (int index = 0; elements <= kMostElementsRun; ++index) {
    const Result<Tensor> tensor = session.tensor(index, graph);
    if (!tensor.ok()) return true;
    elements += std::clamp<int64_t>(Shape(tensor->shape()).count(), 0, kMostElementsRun + 1);
  }
  return false;
}

void run_once(const Session& session, const Runner& runner, int graph,
              std::span<const std::string_view> feeds) {
  for (int i = 0; i < runner.input_count() && !feeds.empty(); ++i) {
    const Tensor input = *runner.input(i);
    if (input.bytes().ok()) feed(input, feeds[i % feeds.size()]);
  }
  // A caller may well go on after an error.
  succeeds(runner.prepare());
  if (is_small(session, graph)) {
    running_session = &session;
    succeeds(runner.run());
    running_session = nullptr;
    session.withdraw_cancel();
  }
  for (int i = 0; i < runner.output_count(); ++i) read(*runner.output(i));
}

void resize_an_input(const Runner& runner, Dice& dice) {
  if (runner.input_count() == 0) return;
  const Tensor input = *runner.input(dice.between(0, runner.input_count() - 1));
  std::vector<int32_t> shape(input.shape().begin(), input.shape().end());
  dice.spoil(shape);
  succeeds(input.resize(shape));
}

void exercise(const Model& model, const CompileOptions& options, Dice& dice,
              std::span<const std::string_view> feeds) {
  const Result<CompiledModel> compiled = model.compile(options);
  if (!succeeds(compiled.status())) return;
  const Result<Session> session = compiled->create_session({.threads = dice.one_in(32) ? 3 : 1});
  if (!succeeds(session.status())) return;
  run_once(*session, *session, 0, feeds);
  for (const SignatureInfo& signature : model.signatures()) {
    const Result<Runner> runner = session->signature(signature.key);
    if (runner.ok() && dice.one_in(2)) run_once(*session, *runner, signature.graph, feeds);
  }
  if (dice.one_in(4)) {
    resize_an_input(*session, dice);
    run_once(*session, *session, 0, feeds);
    require(session->report().memory_bytes <= kMemoryLimit, "the memory limit holds");
  }
}

using LargeInputs = std::vector<std::pair<TensorId, Shape>>;

void plan(const internal::Program& program, const CompileSettings& settings,
          const LargeInputs& large_inputs, Dice& dice) {
  const auto compiled = compile_program(program, settings);
  if (!succeeds(compiled.status())) return;
  SessionState session(*compiled, dice.pick({1, 2, 256}));
  const Result<GraphRunner*> runner = session.graph(0);
  if (!succeeds(runner.status())) return;
  for (const auto& [id, shape] : large_inputs) {
    Value& input = (*runner)->value(id);
    input.shape = shape;
    input.bytes = *byte_size(input.type(), shape);
  }
  succeeds((*runner)->prepare());
  session.report();
}

}  // namespace

void cancel_run() {
  if (const Session* session = running_session) session->cancel();
}

void fuzz_run(std::string_view file) {
  const Result<Model> model = Model::from_bytes(std::as_bytes(std::span(file)));
  if (!succeeds(model.status())) return;
  Dice dice = dice_for(file);
  const std::vector<std::string_view> feeds = read_feeds(file);
  for (const bool on_cpu : {false, true}) {
    exercise(*model,
             {.backends = on_cpu ? choose_cpu(dice) : std::vector<std::string>{"reference"},
              .preserve_all_tensors = dice.one_in(on_cpu ? 8 : 2),
              .memory_limit = kMemoryLimit,
              .precision = choose_precision(dice)},
             dice, feeds);
  }
}

void fuzz_plan(std::string_view file) {
  Result<internal::Program> program = import_model(std::as_bytes(std::span(file)), nullptr);
  if (!program.ok()) return;
  // A session allocates its inputs, so these start empty and get their shapes behind its back.
  Graph& main = program->graphs[0];
  LargeInputs large_inputs;
  for (const TensorId id : main.inputs) {
    TensorDecl& input = main.tensors[id];
    if (input.shape.count() < kMostElementsRun || input.quantization.scales.size() > 1) continue;
    if (input.type != DataType::kString && !input.is_variable) {
      large_inputs.emplace_back(id, std::exchange(input.shape, {0}));
    }
  }
  Dice dice = dice_for(file);
  const Precision precision = choose_precision(dice);
  CompileSettings settings = *make_settings(
      {.backends = choose_cpu(dice), .memory_limit = kMemoryLimit, .precision = precision});
  plan(*program, settings, large_inputs, dice);
  if (const auto gpu = make_idle_gpu(dice.one_in(2), precision)) {
    // After the runtime's own back end. With nothing behind it, it keeps even a small partition.
    if (dice.one_in(2)) settings.backends.resize(1);
    settings.backends.insert(settings.backends.begin() + 1, gpu);
    plan(*program, settings, large_inputs, dice);
  }
}

}  // namespace twite::fuzz
