#include "backends/cpu/matmul/kernels/matrix.h"
#include "backends/cpu/simd/hybrid_arithmetic.h"

namespace twite::internal::cpu {

using namespace TWITE_ISA;

template <Isa I>
void multiply_hybrid(const MatrixJob& job) {
  for (int i = 0; i < job.panel_count; ++i) {
    multiply_panel<kTraits.panel_vectors>(HybridArithmetic(), job, job.panels[i]);
  }
}

template void multiply_hybrid<kIsa>(const MatrixJob&);

}  // namespace twite::internal::cpu
