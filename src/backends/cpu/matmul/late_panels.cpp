#include "backends/cpu/matmul/late_panels.h"

#include "graph/constants.h"

namespace twite::internal::cpu {

const PackedMatrix* LatePanels::for_rows(const PackedMatrix& unpacked, int64_t rows) {
  // So few rows wait on memory in any layout, and a deep sum would drift in panels.
  if (rows <= 2 || unpacked.layout.weights_in_channel() > kDeepestFloatSum) return nullptr;
  WeightBatch store(set_);
  if (packed_) return &*packed_;
  PackedMatrix matrix = {.isa = unpacked.isa,
                         .layout = MatrixLayout(unpacked.isa, MatrixKind::kFloats, unpacked.layout),
                         .multiply = TWITE_KERNEL(unpacked.isa, multiply_floats),
                         .bias = unpacked.bias};
  const Result<Weights> panels = store.take(key_of(matrix, weights_), matrix.bytes());
  if (!panels.ok()) return nullptr;
  matrix.panels = panels->data;
  if (panels->is_blank)
    PanelPacker(graph_, 1).add({matrix.layout, *weights_.constant, panels->data});
  store.commit();
  release_constant(graph_, weights_);
  return &packed_.emplace(std::move(matrix));
}

}  // namespace twite::internal::cpu
