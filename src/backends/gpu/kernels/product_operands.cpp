#include "backends/gpu/kernels/product_operands.h"

#include "backends/gpu/kernels/sums.h"

namespace twite::internal::gpu {
namespace {

using Method = ProductVariant::Method;

// Adding products to the sum one by one takes a fifth fewer instructions than four at a time, and
// drifts more. This covers a 3x3 filter on 512 channels.
constexpr int64_t kLongestChain = 4608;

// In elements, and in the mean, since a shared tile loads nothing past the last pixel or column.
struct LoadsOfAJob {
  explicit LoadsOfAJob(const ProductChoice& choice) {
    const ProductVariant& variant = *choice.variant;
    const ProductExtents& extents = choice.extents;
    const bool is_shared = variant.method == Method::kShared;
    const auto filled = [&](int64_t size, int tile) {
      return is_shared ? static_cast<double>(size) / static_cast<double>(divide_up(size, tile))
                       : tile;
    };
    const double terms = static_cast<double>(extents.taps * extents.steps * kSlice) /
                         static_cast<double>(extents.is_transposed ? extents.matrices : 1);
    const double columns = kSlice * filled(extents.slices, variant.slices_of_job());
    source = terms * filled(extents.pixels, variant.pixels_of_job());
    weights = terms * columns / (variant.method == Method::kBroadcasts ? 8 : 1);
    row = columns * (is_shared ? kCrewSide : 1);
  }

  double source;
  double weights;
  double row;  // Of biases or scales.
};

std::string plus_products(const ProductChoice& choice, bool has_columns, bool is_exact,
                          bool scales_blocks) {
  if (choice.uses_dot)
    return "dots(x[p].w, w[3], dots(x[p].z, w[2], dots(x[p].y, w[1], dots(x[p].x, w[0], sum))))";
  const char* const products =
      has_columns ? "x[p].x * ROW(x) + x[p].y * ROW(y) + x[p].z * ROW(z) + x[p].w * ROW(w)"
                  : "x[p].x * w[0] + x[p].y * w[1] + x[p].z * w[2] + x[p].w * w[3]";
  const ProductExtents& extents = choice.extents;
  if (scales_blocks) return concat({"sum + scales * (", products, ")"});
  if (is_exact || extents.taps * extents.steps * kSlice > kLongestChain)
    return concat({"sum + (TERMS(", products, "))"});
  return concat({"sum + ", products});
}

void define_columns(Kernel& kernel, const PackedWeights& packed) {
  kernel.define("UNPACKED(word)",
                packed.column_bits == 8 ? "signed_bytes(word)" : "signed_nibbles(word)");
  kernel.define("ROW(lane)", "make_float4(w[0].lane, w[1].lane, w[2].lane, w[3].lane)");
  // The last slice of the last group may reach past the row.
  kernel.define("COLUMN(i, n)", "min(n + i, outputs - 1)");
  kernel.define("WEIGHT_VECTOR(k, i, n)",
                concat({"UNPACKED(element_weights(tap_start + (k >> 2) * width + COLUMN(i, n)))",
                        packed.block_size != 0
                            ? " * element_scaling((1 + k / block_size) * width + COLUMN(i, n))"
                            : ""})
                    .c_str());
  kernel.set({{"block_size", packed.block_size}});
}

void set_counts(Kernel& kernel, const Product& product, int64_t unit, int64_t rows_of_tap) {
  const Filter& filter = product.filter;
  const int64_t depth = filter.inputs.size / unit;
  const int64_t outputs = filter.outputs.size / product.groups;
  const bool has_groups = product.groups > 1;
  const bool has_batches = product.batches > 1;
  const int64_t batch_of_source =
      has_batches && !product.shares_source ? product.pixels * depth : 0;
  const int64_t batch_of_weights = product.shares_weights ? 0 : filter.matrix_size();
  kernel.set({{"depth", depth},
              {"channels", depth * product.groups},
              {"outputs", outputs},
              {"columns", filter.outputs.size},
              {"width", filter.width()},
              {"tap_step", rows_of_tap * filter.width()},
              {"bias_start", product.weights->count - filter.width()},
              {"source_step", has_groups ? depth : batch_of_source},
              {"weights_step", has_groups ? outputs : batch_of_weights},
              {"column_step", has_groups ? outputs : 0},
              {"row_step", has_batches ? product.pixels : 0}});
}

}  // namespace

bool has_byte_operands(const Product& product) {
  const PackedWeights* const packed = product.packed;
  return packed != nullptr && packed->has_exact_sums && packed->column_bits == 8 &&
         product.source->encoding.type == DataType::kInt8 && !product.source->shares_words() &&
         product.filter.inputs.size % kSlice == 0 && !product.is_transposed;
}

void read_operands(const Site& site, Kernel& kernel, const Product& product,
                   const ProductChoice& choice) {
  const Filter& filter = product.filter;
  const PackedWeights none = {};
  const PackedWeights& packed = product.packed != nullptr ? *product.packed : none;
  const bool has_bias = product.packed != nullptr && packed.holds_bias() &&
                        product.weights->memory == packed.matrix.memory;
  const bool has_columns = packed.column_bits != 0 && !choice.uses_dot;
  const Method method = choice.variant->method;
  const bool loads_single_columns =
      has_columns && (method == Method::kShared || method == Method::kBroadcasts);
  const bool scales_blocks = packed.block_size != 0 && !loads_single_columns;
  const int64_t unit = choice.uses_dot ? kSlice : 1;

  const LoadsOfAJob loads(choice);
  Kernel::Input& source = kernel.read(
      "source", *product.source, filter.inputs.size % (unit * kSlice) == 0, loads.source * unit);
  source.prefers_image = choice.reads_images;
  if (choice.uses_dot) source.loading = Kernel::Loading::kWords;
  Kernel::Input& weights =
      kernel.read("weights", *product.weights,
                  !loads_single_columns && (product.groups == 1 || kernel.is_aligned),
                  loads.weights / (has_columns ? kSlice : 1) + (has_bias ? loads.row : 0));
  weights.prefers_image = choice.reads_images;
  if (packed.column_bits != 0) weights.loading = Kernel::Loading::kBits;
  define_sums(
      site, kernel,
      {product.packed, loads.row, choice.uses_dot, packed.block_size != 0 && loads_single_columns});

  kernel.define("term4", choice.uses_dot ? "int4" : "float4");
  kernel.define("NO_TERMS", choice.uses_dot ? "make_int4(0)" : "make_float4(0.0f)");
  kernel.define("PADDING",
                choice.uses_dot ? "make_int4(int(uint(zero_byte) * 0x01010101u))" : "NO_TERMS");
  kernel.define("HAS_BIAS", has_bias);
  kernel.define("HAS_COLUMNS", has_columns);
  kernel.define("SCALES_BLOCKS", scales_blocks);
  kernel.define("PLUS_PRODUCTS(sum)",
                plus_products(choice, has_columns, packed.has_exact_sums, scales_blocks).c_str());
  if (has_columns) {
    define_columns(kernel, packed);
  } else {
    kernel.define("WEIGHT_VECTOR(k, i, n)",
                  "load_weights(tap_start + (k + i) * width + n, outputs - n)");
  }
  if (choice.uses_dot) {
    const auto zero = static_cast<uint8_t>(product.source->encoding.zero_point);
    kernel.set({{"zero_byte", int{zero}}});
  }
  // Shared memory has the sums' type, and holds the terms as their bits.
  const bool recasts = packed.has_exact_sums && !choice.uses_dot;
  kernel.shared_type = packed.has_exact_sums ? "int4" : "float4";
  kernel.define("AS_SUMS(terms)", recasts ? "as_int4(terms)" : "terms");
  kernel.define("AS_TERMS(bits)", recasts ? "as_float4(bits)" : "bits");
  set_counts(kernel, product, unit,
             packed.column_bits != 0 ? filter.column_rows_of_tap() : filter.rows_of_tap());
}

}  // namespace twite::internal::gpu
