// The shapes that kernels are chosen for.
#pragma once

#include "graph/features.h"
#include "graph/tensor.h"

namespace twite::internal::cpu {

Shape guess_open_lengths(const TensorDecl& tensor);

// As it is declared, but for the length of a sequence or the sides of an image that the file leaves
// open. Those are declared as 1, and get usual sizes. An open batch is mostly 1 in truth.
inline decltype(auto) likely_shape(const TensorDecl& tensor) {
  if constexpr (kHasOpenLengths) {
    return guess_open_lengths(tensor);
  } else {
    return (tensor.shape);
  }
}

}  // namespace twite::internal::cpu
