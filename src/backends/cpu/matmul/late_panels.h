// A layer that is declared with one row leaves its weights unpacked. If a session brings it a batch
// after all, they are packed then, once for all sessions.
#pragma once

#include <optional>

#include "backends/cpu/matmul/packed_matrix.h"

namespace twite::internal::cpu {

class LatePanels {
 public:
  LatePanels(const Builder& builder, const TensorDecl& weights)
      : graph_(builder.graph), weights_(weights), set_(builder.store.set()) {}

  // Null if `unpacked` serves as well, or there is no memory for panels.
  const PackedMatrix* for_rows(const PackedMatrix& unpacked, int64_t rows);

 private:
  const Graph& graph_;
  const TensorDecl& weights_;
  WeightSet& set_;
  std::optional<PackedMatrix> packed_;  // Set under the lock of a batch of weights.
};

}  // namespace twite::internal::cpu
