// The back end's table. Each row is one way to compute a node, and choose_variants() picks among
// them.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "backends/cpu/builder.h"
#include "base/cpu_features.h"
#include "graph/features.h"

namespace twite::internal::cpu {

struct Problem {
  const Graph& graph;
  const Node& node;
  const Target& target;
};

// The cost of a row that is no use on a target, or at a shape.
inline constexpr double kUnsuited = std::numeric_limits<double>::infinity();

// How a row holds its weights. Explain and the docs have these names.
namespace layouts {
inline constexpr const char* kInFile = "as in the file";
inline constexpr const char* kPanels = "panels";
inline constexpr const char* kCompactPanels = "compact panels";
inline constexpr const char* kChannelBlocks = "channel blocks";
inline constexpr const char* kPlanesFor4x4 = "planes for 4x4 tiles";
inline constexpr const char* kPlanesFor2x2 = "planes for 2x2 tiles";
}  // namespace layouts

struct KernelVariant {
  // Rows of one name are kept in a cut build, or left out, together.
  const char* name = "";
  OpCode code = OpCode::kCustom;  // An operator, or a composite.
  TypeSet types;
  Status (*accepts)(const Graph&, const Node&) = nullptr;
  StepResult (*build)(Builder&, const Node&) = nullptr;

  const char* weight_layout = nullptr;  // Null if it has no weights.

  // In vector operations, at the likely shapes. Without one, it is one pass over the tensors.
  double (*cost)(const Problem&) = nullptr;

  CpuFeatures needs = {};  // Beyond those of the target's instruction set.

  // Built before the others, so that it has first pick of the nodes around it.
  bool fuses_first = false;

  // It only compares or picks. That is no slower on a subnormal number, which must not count as 0.
  bool keeps_subnormals = false;

  // Once `build` has seen the weights, it may give a null step. The next cheapest row is then
  // built.
  bool may_decline = false;

  constexpr KernelVariant on(OpCode other) const {
    KernelVariant row = *this;
    row.code = other;
    return row;
  }

  constexpr bool is_selected() const {
    return (is_pattern(code) ? kHasComposites : build_runs(code, types)) && build_keeps(name);
  }
};

using VariantFamily = std::span<const KernelVariant>;

struct Candidate {
  const KernelVariant* variant;
  double cost;
};

// The rows that can compute a node, the cheapest first, and else in the table's order. If there is
// none, the reason is that of the operator's last row, which is its most general.
Result<std::vector<Candidate>> choose_variants(const Problem& problem);

std::span<const VariantFamily* const> variant_families();

}  // namespace twite::internal::cpu
