// Weights as the matrix kernel takes them, and what it takes to prepare an input for them.
#pragma once

#include <cstdint>
#include <vector>

#include "backends/cpu/builder.h"
#include "backends/cpu/matmul/panel_packer.h"
#include "backends/cpu/matmul/staging.h"

namespace twite::internal::cpu {

// A longer sum of products of bytes could pass 32 bits.
inline constexpr int64_t kDeepestHybridSum = INT32_MAX / (255 * 128);

struct PackedMatrix {
  Isa isa;
  MatrixLayout layout;
  MatrixKernel multiply = nullptr;
  const std::byte* panels = nullptr;
  const void* bias = nullptr;
  ChannelTerms terms;
  Buffer own_bias;  // Unless the weights are folded into it.

  const float* zeros = nullptr;  // For floats that go in pieces: see deep_floats.h.

  // For any input but floats that stay as they are.
  void (*stage)(void*, const uint8_t*, int64_t, uint8_t) = nullptr;
  Staging staging;

  // For weights with a zero point.
  void (*sum_rows)(const MatrixJob&, const int8_t*, int32_t, int32_t*) = nullptr;
  int32_t weight_zero = 0;
  std::vector<int8_t> ones;

  // For floats that become bytes.
  void (*quantize)(uint8_t*, RowCoding*, const float*, int64_t, int64_t, bool) = nullptr;
  bool is_asymmetric = true;

  size_t bytes() const { return layout.bytes; }
};

WeightKey key_of(const PackedMatrix& matrix, const TensorDecl& weights);

// The set for a float layer with this many channels, each a sum of `depth` products.
Isa isa_for_floats(Isa isa, int64_t channels, int64_t depth);

// Each packs a layer's `weights`, a constant that holds one channel after another, along with the
// bias that is the node's input 2. The results are ready once the partition is compiled.
using Packer = Result<PackedMatrix>(const Builder& builder, const Node& node,
                                    const MatrixShape& shape, const TensorDecl& weights);

Packer pack_floats;
Packer pack_bfloats;
Packer leave_unpacked;
Packer pack_hybrid;

// These take a shape with `compact_bits`.
Packer pack_compact_floats;
Packer pack_compact_hybrid;
Packer pack_nibbles;

// Leaves `multiply` to the caller. The layout is deep if the sums need it.
Packer pack_bytes;

// For any layout of bytes that is not compact.
MatrixKernel byte_kernel_for(const PackedMatrix& matrix);

// The part of pack_bytes() that needs no weights' values. It gives a job that lacks only its source
// and its target. `terms` has room for two arrays of an int32 for each channel, padded by
// kMostLanes.
Result<PackingJob> prepare_for_bytes(PackedMatrix& matrix, const TensorDecl& input,
                                     const TensorDecl& weights, int32_t* terms);

}  // namespace twite::internal::cpu
