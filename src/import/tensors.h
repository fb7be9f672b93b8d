#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "import/block_scales.h"
#include "import/table.h"

namespace twite::internal {

class ExternalBuffers;

// Where constants' data is.
struct Buffers {
  std::span<const std::span<const std::byte>> inside;
  ExternalBuffers* external = nullptr;  // Null in a build without them.
};

// Reads and checks the tensors of a subgraph.
Result<std::vector<TensorDecl>> read_tensors(FlatFile& file, const Table& subgraph,
                                             const Buffers& buffers, ArrayPool& pool,
                                             BlockScales& known);

}  // namespace twite::internal
