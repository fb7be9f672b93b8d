#include "backends/cpu/cpu_backend.h"

#include <algorithm>

#include "backends/cpu/conv/bands.h"
#include "backends/cpu/matmul/panel_packer.h"
#include "backends/cpu/variant.h"
#include "graph/constants.h"
#include "ops/block_scales.h"

namespace twite::internal::cpu {

namespace {

// Fewer weights are packed in the time that it takes to start a thread.
constexpr size_t kLeastSharedBytes = 4 << 20;

struct CpuRecipe final : Recipe {
  explicit CpuRecipe(std::vector<Candidate> candidates) : candidates(std::move(candidates)) {}
  std::vector<Candidate> candidates;
};

std::span<const Candidate> candidates_of(const Partition::Member& member) {
  return static_cast<const CpuRecipe*>(member.recipe)->candidates;
}

// The constant that a member's cheapest row packs, if it is a layer's.
const TensorDecl* weights_to_pack(const Graph& graph, const Partition::Member& member) {
  const KernelVariant& row = *candidates_of(member)[0].variant;
  const Node& node = graph.nodes[member.node];
  if (row.weight_layout == nullptr || row.weight_layout == std::string_view(layouts::kInFile) ||
      !node.has_input(1) || !graph.input_of(node, 1).constant) {
    return nullptr;
  }
  return &graph.input_of(node, 1);
}

size_t bytes_to_pack(const Graph& graph, const Partition::Member& member) {
  const TensorDecl* weights = weights_to_pack(graph, member);
  if (weights == nullptr) return 0;
  const bool stays_narrow =
      candidates_of(member)[0].variant->weight_layout == std::string_view(layouts::kCompactPanels);
  return stays_narrow ? weights->constant->bytes.size()
                      : weights->shape.count() * bits_of(weights->type) / 8;
}

StepResult build_cheapest(Builder& builder, const Partition::Member& member, const Node& node) {
  const std::span<const Candidate> candidates = candidates_of(member);
  builder.composite = member.composite;
  for (const Candidate& chosen : candidates) {
    TWITE_ASSIGN(std::unique_ptr<Step> step, chosen.variant->build(builder, node));
    if (step == nullptr) continue;
    step->flushes_subnormals = !chosen.variant->keeps_subnormals;
    for (const auto& [row, cost] : candidates) {
      step->variants.push_back({row->name, row->weight_layout == nullptr ? "" : row->weight_layout,
                                cost, row == chosen.variant});
    }
    return step;
  }
  return unsupported({"no kernel suits its weights"});
}

// A step runs where its last node stood, when all that it reads is ready.
std::vector<std::unique_ptr<Step>> in_running_order(std::vector<std::unique_ptr<Step>> steps,
                                                    const Partition& partition) {
  const NodeId first = partition.members.front().node;
  std::vector<std::unique_ptr<Step>> by_node(partition.members.back().node - first + 1);
  for (std::unique_ptr<Step>& step : steps) {
    const NodeId last = *std::max_element(step->nodes.begin(), step->nodes.end());
    by_node[last - first] = std::move(step);
  }
  auto next = steps.begin();
  for (std::unique_ptr<Step>& step : by_node) {
    if (step != nullptr) *next++ = std::move(step);
  }
  return steps;
}

class CpuBackend final : public Backend {
 public:
  CpuBackend(Isa isa, const BackendOptions& options, CpuFeatures features)
      : target_{isa, features, options.precision}, threads_(options.threads) {}

  std::string_view name() const override { return "cpu"; }

  Result<std::unique_ptr<Recipe>> lower(const Graph& graph, const Node& node) const override {
    TWITE_TRY(refuse_rare_quantization(graph, node));
    TWITE_ASSIGN(std::vector<Candidate> candidates,
                 choose_variants({graph, node, target_for(graph, node)}));
    return std::make_unique<CpuRecipe>(std::move(candidates));
  }

  std::unique_ptr<Recipe> lower_whole(const Graph& graph,
                                      const Composite& composite) const override {
    Result<std::vector<Candidate>> candidates =
        choose_variants({graph, composite.node, target_for(graph, composite.node)});
    return candidates.ok() ? std::make_unique<CpuRecipe>(*std::move(candidates)) : nullptr;
  }

  Compilation compile(const Partition& partition) const override {
    const Graph& graph = partition.graph;
    WeightBatch store(partition.weights);
    for (const Partition::Member& member : partition.members) {
      store.expected_bytes += bytes_to_pack(graph, member);
    }
    PanelPacker packer(graph, store.expected_bytes < kLeastSharedBytes ? 1 : threads_);
    Builder builder(partition, target_, store, packer);
    Compilation result;
    for (const bool first : {true, false}) {
      for (const Partition::Member& member : partition.members) {
        if (candidates_of(member)[0].variant->fuses_first != first || !builder.is_free(member.node))
          continue;
        builder.isa = target_for(graph, partition.node_of(member)).isa;
        StepResult step = build_cheapest(builder, member, partition.node_of(member));
        if (!step.ok()) return {{}, std::move(step).status(), member.node};
        result.steps.push_back(*std::move(step));
        store.expected_bytes -= bytes_to_pack(graph, member);
        if (const TensorDecl* weights = weights_to_pack(graph, member))
          release_constant(graph, *weights);
      }
    }
    packer.finish();
    store.commit();
    join_into_bands(builder, result.steps);
    result.steps = in_running_order(std::move(result.steps), partition);
    return result;
  }

 private:
  // Without VNNI, AVX-512 has no dot product, so a node that reads narrow integers keeps to AVX2.
  Target target_for([[maybe_unused]] const Graph& graph, [[maybe_unused]] const Node& node) const {
    Target target = target_;
#if defined(__x86_64__)
    const auto is_narrow = [&](TensorId id) {
      return id != kNoTensor && kQuantizedTypes.contains(graph.tensors[id].type);
    };
    if (target.isa == Isa::kAvx512 && !target.features.has(CpuFeature::kAvx512Vnni) &&
        std::any_of(node.inputs.begin(), node.inputs.end(), is_narrow))
      target.isa = Isa::kAvx2;
#endif
    return target;
  }

  Target target_;
  int threads_;
};

}  // namespace

std::shared_ptr<const Backend> make_backend_for(Isa isa, const BackendOptions& options,
                                                CpuFeatures features) {
  return std::make_shared<CpuBackend>(isa, options, features);
}

Result<std::shared_ptr<const Backend>> make_backend(const BackendOptions& options) {
  TWITE_ASSIGN(const Isa isa, choose_isa());
  return make_backend_for(isa, options);
}

std::vector<Coverage> coverage() {
  std::vector<Coverage> lines;
  for (const VariantFamily* family : variant_families()) {
    for (const KernelVariant& row : *family) {
      if (!is_pattern(row.code)) lines.push_back({row.code, row.types});
    }
  }
  return lines;
}

}  // namespace twite::internal::cpu
