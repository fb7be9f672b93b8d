// Estimates what a matrix product costs, in vector multiply-adds.
#pragma once

#include "backends/cpu/matmul/packing.h"
#include "backends/cpu/variant.h"

namespace twite::internal::cpu {

// Of the likely output, taking `channels` as one row.
double count_rows(const Problem& problem, int64_t channels);

double matrix_cost(const MatrixLayout& layout, double rows);

// Of a layer that is one product: in the target's vectors, or on its matrix unit.
double cost_as(MatrixKind kind, const MatrixShape& shape, const Problem& problem);
double cost_on_unit(MatrixKind kind, const MatrixShape& shape, const Problem& problem);

}  // namespace twite::internal::cpu
