#include "selection/survey.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/likely_shape.h"
#include "backends/cpu/variant.h"
#include "backends/reference/kernel.h"
#include "base/mapped_file.h"
#include "base/path.h"
#include "engine/backends.h"
#include "engine/custom_operators.h"
#include "graph/features.h"
#include "import/import.h"
#include "ops/operator.h"
#include "passes/pass.h"
#include "support/failure.h"

namespace twite::cli {
namespace {

using namespace internal;

// Stands in for an operator of the application's, which is placed and never run.
class Supplied final : public CustomOperator {
 public:
  explicit Supplied(std::string name) : name_(std::move(name)) {}

  std::string_view name() const override { return name_; }
  bool shapes_depend_on_data() const override { return true; }
  Status infer(const CustomNode& /*node*/) const override { return {}; }
  Status run(const CustomCall& /*call*/) const override { return {}; }

 private:
  std::string name_;
};

// The operators whose reference kernels compute constants, shapes and lookup tables. An Evaluator
// is a plain function, so it has nowhere else to note them.
std::set<OpCode> evaluated;

Result<KernelFunction> note_evaluation(const Graph& graph, const Node& node) {
  evaluated.insert(node.code);
  return reference::find_kernel(graph, node);
}

bool is_same(const Graph& before, const Graph& after) {
  return std::equal(before.tensors.begin(), before.tensors.end(), after.tensors.begin(),
                    after.tensors.end(),
                    [](const TensorDecl& a, const TensorDecl& b) { return a.shape == b.shape; }) &&
         std::equal(before.nodes.begin(), before.nodes.end(), after.nodes.begin(),
                    after.nodes.end(), [](const Node& a, const Node& b) {
                      return a.op == b.op && a.inputs == b.inputs && a.outputs == b.outputs &&
                             a.attributes == b.attributes;
                    });
}

// If not, the build has reference kernels only to fall back on, and compiles them for size.
bool runs_on_reference(const CompiledProgram& compiled) {
  for (const CompiledGraph& graph : compiled.graphs) {
    for (const auto& segment : graph.segments) {
      for (const PlacedStep& placed : segment->steps) {
        if (placed.backend->name() == "reference") return true;
      }
    }
  }
  return false;
}

std::vector<cpu::Target> every_target() {
  using enum cpu::Isa;
  constexpr CpuFeatures kX86 = {CpuFeature::kAvx2, CpuFeature::kAvx512Bf16, CpuFeature::kAmx};
  std::vector<cpu::Target> targets = {{kAvx512, kX86, Precision::kBfloat16}};
  for (const cpu::Isa isa : {kAvx2, kAvxVnni, kAvx512})
    targets.push_back({isa, kX86, Precision::kFloat32});
  targets.push_back({kAvx512, {CpuFeature::kAvx2, CpuFeature::kSpareAdders}, Precision::kFloat32});
  for (const cpu::Isa isa : {kPortable, kNeon, kNeonDot, kNeonI8mm})
    targets.push_back({isa, {}, Precision::kFloat32});
  targets.push_back({kNeonI8mm, {CpuFeature::kSme}, Precision::kFloat32});
  return targets;
}

class Survey {
 public:
  Survey(Program source, const std::vector<std::string>& backends)
      : source_(std::move(source)), backends_(backends) {}

  Result<Selection> run() {
    evaluated.clear();
    TWITE_TRY(bind_supplied_operators());
    TWITE_ASSIGN(const auto compiled, compile(source_));
    for (const std::string& backend : backends_) add({"backend ", backend});
    for (const Graph& graph : compiled->program.graphs) add_graph(graph, "kernel ");
    for (const Graph& graph : source_.graphs) add_graph(graph, "folded ");
    TWITE_TRY(judge_passes());
    judge_algorithms(compiled->program);
    judge("speed", "of reference", runs_on_reference(*compiled));
    if (named_in(lines_, "backend") == std::set<std::string>{"cpu"}) judge_reference_kernels();
    for (const std::string_view feature : kFeatures) judge("feature", feature, false);
    if (source_.external_owner != nullptr) judge("feature", kExternalBuffers, true);
    return lines_;
  }

 private:
  void add(Pieces line) { lines_.insert(concat(line)); }

  // One use is enough to keep a part.
  void judge(std::string_view kind, std::string_view name, bool is_used) {
    const std::string part = concat({kind, " ", name});
    if (is_used) lines_.erase("without " + part);
    if (!lines_.contains("with " + part)) add({is_used ? "with " : "without ", part});
  }

  Status bind_supplied_operators() {
    std::vector<std::shared_ptr<const CustomOperator>> operators;
    for (const Graph& graph : source_.graphs) {
      for (const Node& node : graph.nodes) {
        if (node.code != OpCode::kCustom || node.custom_name.empty()) continue;
        if (!lines_.insert("custom " + escaped(node.custom_name)).second) continue;
        operators.push_back(std::make_shared<Supplied>(node.custom_name));
      }
    }
    TWITE_ASSIGN(source_, bind_custom_operators(source_, operators));
    return {};
  }

  // Which nodes a GPU takes depends on its driver, so `reference` stands in for it.
  Result<std::shared_ptr<const CompiledProgram>> compile(const Program& program) const {
    CompileOptions options = {.backends = backends_};
    const auto is_gpu = [](const std::string& name) { return name == "opencl" || name == "gles"; };
    if (std::erase_if(options.backends, is_gpu) > 0) options.backends.emplace_back("reference");
    TWITE_ASSIGN(CompileSettings settings, make_settings(options));
    settings.evaluator = note_evaluation;
    settings.backends.insert(settings.backends.begin(), make_custom_backend());
    return compile_program(program, std::move(settings));
  }

  void add_graph(const Graph& graph, const char* kind) {
    for (const TensorDecl& tensor : graph.tensors) {
      add({"type ", tensor.type});
      if (tensor.quantization.has_blocks()) judge("feature", kBlockwiseScales, true);
      // A filter of one row takes some of the same code.
      const int along = tensor.constant ? 2 : 1;
      if (tensor.shape.rank() == 4 && tensor.shape[along] > 1 && tensor.shape[3 - along] == 1)
        judge("feature", kColumnImages, true);
      if (cpu::guess_open_lengths(tensor) != tensor.shape) judge("feature", kOpenLengths, true);
      if (!tensor.constant) continue;
      add({"type ", tensor.constant->stored_type});
      if (tensor.constant->sparsity != nullptr) judge("feature", kSparseConstants, true);
    }
    for (const Node& node : graph.nodes) {
      add({"operator ", name_of(node.code)});
      if (node.code == OpCode::kCustom) continue;
      // An application may bring its own in place of one that Twite has.
      if (!node.custom_name.empty()) add({"operator ", name_of(OpCode::kCustom)});
      const std::string use = concat({name_of(node.code), " ", key_type(graph, node)});
      if (!lines_.contains("kernel " + use)) add({kind, use});
    }
  }

  Status judge_passes() {
    Allowance allowance(source_);
    for (Graph graph : source_.graphs) {
      for (const Pass& pass : built_passes()) {
        const Graph before = graph;
        TWITE_TRY(pass.run(graph, {source_, note_evaluation, allowance}));
        judge("pass", pass.name, !is_same(before, graph));
      }
    }
    return {};
  }

  void judge_algorithms(const Program& rewritten) {
    for (const cpu::VariantFamily* family : cpu::variant_families()) {
      for (const cpu::KernelVariant& row : *family) judge_row(row, true, false);
    }
    for (const Graph& graph : rewritten.graphs) {
      for (const Node& node : graph.nodes) judge_rows_for(graph, node);
      for (const Composite& composite : graph.composites) {
        judge("feature", kComposites, true);
        judge_rows_for(graph, composite.node);
      }
    }
  }

  // The header is for any processor, so each has its say.
  void judge_rows_for(const Graph& graph, const Node& node) {
    for (const cpu::Target& target : every_target()) {
      const auto candidates = cpu::choose_variants({graph, node, target});
      if (!candidates.ok()) continue;
      for (const cpu::Candidate& candidate : *candidates) {
        judge_row(*candidate.variant, target.isa >= cpu::Isa::kNeon, true);
        if (!candidate.variant->may_decline) break;
      }
    }
  }

  // Only a row with a cost of its own can be chosen on some processors and not on others.
  void judge_row(const cpu::KernelVariant& row, bool is_on_arm64, bool is_used) {
    judge("algorithm", row.name, is_used);
    if (is_on_arm64 && row.cost != nullptr)
      judge("algorithm", concat({row.name, " on arm64"}), is_used);
  }

  // With no back end to fall to, only those that the cpu and the passes compute with are needed.
  void judge_reference_kernels() {
    // Other shapes can take a fused step apart, and its nodes may then need tables of their own.
    Program unfused = source_;
    for (Graph& graph : unfused.graphs) {
      for (TensorDecl& tensor : graph.tensors) tensor.is_observed = true;
    }
    const bool is_known = compile(unfused).ok();
    for (const Graph& graph : source_.graphs) {
      for (const Node& node : graph.nodes) {
        if (node.code == OpCode::kCustom) continue;
        judge("reference", name_of(node.code), !is_known || evaluated.contains(node.code));
      }
    }
  }

  Program source_;
  const std::vector<std::string>& backends_;
  Selection lines_;
};

Result<Selection> survey_file(const std::string& path, const std::vector<std::string>& backends) {
  TWITE_ASSIGN(const MappedBytes file, map_file(path));
  TWITE_ASSIGN(Program program, import_model(file.bytes, file.owner, {.model_path = path}));
  return Survey(std::move(program), backends).run();
}

}  // namespace

Selection survey(const std::string& path, const std::vector<std::string>& backends) {
  Result<Selection> selection = survey_file(path, backends);
  if (!selection.ok()) check(in_context(selection.status(), {"cannot select for '", path, "'"}));
  // Without its folder, which differs from one machine to the next.
  selection->insert("model " + escaped(internal::to_path(path).filename().string()));
  return *std::move(selection);
}

}  // namespace twite::cli
