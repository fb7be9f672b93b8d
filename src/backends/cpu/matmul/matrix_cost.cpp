#include "backends/cpu/matmul/matrix_cost.h"

#include "backends/cpu/likely_shape.h"

namespace twite::internal::cpu {

double count_rows(const Problem& problem, int64_t channels) {
  return static_cast<double>(likely_shape(problem.graph.output_of(problem.node)).count()) /
         static_cast<double>(channels);
}

double matrix_cost(const MatrixLayout& layout, double rows) {
  // Fetching a vector of weights from memory takes as long as using it this many times.
  constexpr double kUsesInAFetch = 24;
  const double vectors = static_cast<double>(layout.bytes) / (4 * layout.lanes);
  return rows * layout.groups * static_cast<double>(layout.steps) + kUsesInAFetch * vectors;
}

double cost_as(MatrixKind kind, const MatrixShape& shape, const Problem& problem) {
  return matrix_cost(MatrixLayout(problem.target.isa, kind, shape),
                     count_rows(problem, shape.channels()));
}

double cost_on_unit(MatrixKind kind, const MatrixShape& shape, const Problem& problem) {
  constexpr double kShareOfVectors = 0.25;
  return kShareOfVectors * cost_as(kind, shape, problem);
}

}  // namespace twite::internal::cpu
