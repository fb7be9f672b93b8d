// How a product loads its operands and multiplies them, whatever they are packed as.
#pragma once

#include "backends/gpu/kernels/product.h"
#include "backends/gpu/kernels/product_variants.h"

namespace twite::internal::gpu {

// Whether both are bytes that a dot-product instruction can take as they are stored.
bool has_byte_operands(const Product& product);

// Reads `source` and `weights`, sets the parameters that count them, and defines these:
//
//   term4, NO_TERMS        Four terms: floats, or words of four bytes each.
//   PADDING                Those of a pixel outside the image.
//   WEIGHT_VECTOR(k, i, n) Vector i of the block whose first term is k, and first column n.
//   AS_SUMS, AS_TERMS      Their bits as the type of shared memory, and back.
//   PLUS_PRODUCTS(sum)     The sum, with the products of x[p] and w.
void read_operands(const Site& site, Kernel& kernel, const Product& product,
                   const ProductChoice& choice);

}  // namespace twite::internal::gpu
