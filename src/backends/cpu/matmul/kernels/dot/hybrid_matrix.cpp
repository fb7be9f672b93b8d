#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/simd/hybrid_arithmetic.h"
#include "backends/cpu/simd/shallow_tiles.h"

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void multiply_hybrid(const MatrixJob& job) {
  multiply_each_panel<kTraits.panel_vectors>(HybridArithmetic(), job);
}

template void multiply_hybrid<kIsa>(const MatrixJob&);

}  // namespace twite::internal::cpu
