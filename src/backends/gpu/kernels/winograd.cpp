#include "backends/gpu/kernels/winograd.h"

#include "backends/gpu/kernels/window.h"

namespace twite::internal::gpu {
namespace {

// Each pixel's size, as the outputs feel it.
constexpr std::string_view kPixelSizes = R"(
  float4 terms = make_float4(0.0f);
  for (int k = 4 * member; k < channels; k += 4 * team) {
    terms += fabs(load_source(job * channels + k, 4)) * load_influences(k, 4);
  }
  partials[slot].x = (terms.x + terms.y) + (terms.z + terms.w);
  synchronize();
  if (member != 0 || is_spare) return;
  float total = 0.0f;
  for (int other = 0; other < team; ++other) total += partials[slot + other].x;
  store(job, 0, 1, make_float4(total));
)";

// A job is a slice of one of a tile's six rows, which is a mix of up to four rows of the image.
constexpr std::string_view kInputTransform = R"(
  int column = 4 * (job % (channels / 4));
  int row = job / (channels / 4) % 6;
  int tile = job / (channels / 4) / 6;
  int4 corner = position_of(tile, tiles) * make_int4(4, 4, 1, 1) - padding;
  bool is_edge = row == 0 || row == 5;
  float odd = (row < 3 ? ROOT_OF_HALF : ROOT_OF_TWO) * (row % 2 == 1 ? 1.0f : -1.0f);
  float even = row < 3 ? -2.0f : -0.5f;
  float4 shares = is_edge ? make_float4(1.0f, -2.5f, 1.0f, 0.0f) : make_float4(odd * even, even, odd, 1.0f);

  float4 d[6];
  unroll (x < 6) {
    float4 pixels[4];
    unroll (i < 4) {
      int4 place = corner + make_int4(x, min(min(row, 1) + (is_edge ? 2 * i : i), 5), 0, 0);
      bool is_inside = is_within(place, size);
      float4 loaded = load_source((is_inside ? index_of(place, size) * channels : 0) + column, 4);
      pixels[i] = is_inside ? loaded : make_float4(0.0f);
    }
    d[x] = shares.x * pixels[0] + shares.y * pixels[1] + shares.z * pixels[2] + shares.w * pixels[3];
  }
  float4 to[6];
  to[0] = d[0] + d[4] - 2.5f * d[2];
  to[1] = d[4] - 2.0f * d[2] + ROOT_OF_HALF * (d[3] - 2.0f * d[1]);
  to[2] = d[4] - 2.0f * d[2] - ROOT_OF_HALF * (d[3] - 2.0f * d[1]);
  to[3] = d[4] - 0.5f * d[2] + ROOT_OF_TWO * (d[3] - 0.5f * d[1]);
  to[4] = d[4] - 0.5f * d[2] - ROOT_OF_TWO * (d[3] - 0.5f * d[1]);
  to[5] = d[1] + d[5] - 2.5f * d[3];
  unroll (x < 6) { store(((6 * row + x) * tile_count + tile) * channels + column, column, 4, to[x]); }
)";

// A job is a slice of one of a tile's four rows. The tile is even if no pixel is so much larger
// than another that its rounding would show beside that one, or so large that it could overflow.
// Sizes are compared as bits, which puts NaN above all. Every window has a pixel that is not
// padding.
constexpr std::string_view kOutputTransform = R"(
  int column = 4 * (job % (columns / 4));
  int row = job / (columns / 4) % 4;
  int tile = job / (columns / 4) / 4;
  int4 stop = position_of(tile, tiles) * make_int4(4, 4, 1, 1) + make_int4(0, row, 0, 0);
  if (stop.y >= stops.y) return;
  int4 origin = stop - padding;

  uint largest = 0u;
  uint least = 0x7f800000u;
  for (int y = max(origin.y - row, 0); y < min(origin.y - row + 6, size.y); ++y) {
    unroll (x < 6) {
      int4 place = make_int4(min(max(origin.x + x, 0), size.x - 1), y, 0, origin.w);
      uint bits = size_bits(element_sizes(index_of(place, size)));
      largest = max(largest, bits);
      least = min(least, bits);
    }
  }

  float4 sums[4];
  if (largest <= as_uint(1e22f) && as_float(largest) <= 64.0f * as_float(least)) {
    float a = row == 0 ? 1.0f : row == 1 ? ROOT_OF_HALF : row == 2 ? 0.5f : 0.5f * ROOT_OF_HALF;
    float b = row == 0 ? 1.0f : row == 1 ? ROOT_OF_TWO : row == 2 ? 2.0f : 2.0f * ROOT_OF_TWO;
    float side = row % 2 == 0 ? 1.0f : -1.0f;
#define PLANE(y, x) load_planes(((6 * (y) + x) * tile_count + tile) * columns + column, 4)
    float4 m[6];
    unroll (x < 6) {
      m[x] = a * (PLANE(1, x) + side * PLANE(2, x)) + b * (PLANE(3, x) + side * PLANE(4, x));
      if (row % 3 == 0) m[x] += PLANE(row / 3 * 5, x);
    }
    sums[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    sums[1] = ROOT_OF_HALF * (m[1] - m[2]) + ROOT_OF_TWO * (m[3] - m[4]);
    sums[2] = 0.5f * (m[1] + m[2]) + 2.0f * (m[3] + m[4]);
    sums[3] = 0.5f * ROOT_OF_HALF * (m[1] - m[2]) + 2.0f * ROOT_OF_TWO * (m[3] - m[4]) + m[5];
  } else {
    unroll (p < 4) { sums[p] = make_float4(0.0f); }
    for (int tap = 0; tap < 9; ++tap) {
      for (int k = 0; k < channels; k += 4) {
        float4 w[4];
        unroll (i < 4) { w[i] = load_weights((tap * channels + k + i) * columns + column, 4); }
        unroll (p < 4) {
          int4 place = origin + make_int4(p + tap % 3, tap / 3, 0, 0);
          if (is_within(place, size)) {
            float4 x = load_source(index_of(place, size) * channels + k, 4);
            sums[p] += x.x * w[0] + x.y * w[1] + x.z * w[2] + x.w * w[3];
          }
        }
      }
    }
  }
  float4 bias = load_weights(9 * channels * columns + column, 4);
  unroll (p < 4) {
    if (stop.x + p < stops.x) {
      store((index_of(stop, stops) + p) * columns + column, column, 4, sums[p] + bias);
    }
  }
)";

constexpr int kPlanes = 36;

class WinogradLayer {
 public:
  WinogradLayer(const Site& site, const Product& product)
      : site_(site),
        product_(product),
        window_(*product.window),
        channels_(product.filter.inputs.size),
        columns_(product.filter.outputs.size),
        tiles_{divide_up(window_.axes[2].stops, 4), divide_up(window_.axes[1].stops, 4), 1,
               window_.batches},
        tile_count_(tiles_[0] * tiles_[1] * tiles_[3]) {}

  Array& measure_pixels(const Array& influences) const {
    const int64_t pixels = product_.source->count / channels_;
    Kernel& kernel = add_reader("pixel sizes", kCompact<kPixelSizes>, pixels);
    kernel.jobs = pixels;
    kernel.form_teams(row_team_size(site_.pipeline.device.info(), pixels, channels_ / kSlice),
                      /*is_interleaved=*/false, 1);
    kernel.shared_type = "float4";
    kernel.iterations = channels_;
    kernel.read("source", *product_.source, true, channels_);
    kernel.read("influences", site_.pipeline.hold(influences), true, channels_);
    kernel.set({{"channels", channels_}});
    return *kernel.output;
  }

  Result<Array*> transform_input() const {
    Kernel& kernel =
        add_reader("to planes", kCompact<kInputTransform>, kPlanes * tile_count_ * channels_);
    kernel.jobs = 6 * tile_count_ * channels_ / kSlice;
    kernel.write_rows(channels_, channels_);
    kernel.read("source", *product_.source, true, 24 * kSlice);
    TWITE_TRY(set_tiles(kernel));
    return kernel.output;
  }

  // It is credited with the direct sums' products.
  Result<Kernel*> multiply(Array& inputs, const Array& weights) const {
    TWITE_ASSIGN(Kernel* const kernel,
                 add_product(site_,
                             {.name = "Winograd conv 3x3",
                              .source = &inputs,
                              .weights = &site_.pipeline.hold(weights),
                              .filter = {.inputs = {channels_}, .outputs = {columns_}},
                              .pixels = tile_count_,
                              .batches = kPlanes,
                              .shares_weights = false},
                             site_.pipeline.make_array({}, kPlanes * tile_count_ * columns_), 0));
    kernel->keeps_float32 = true;
    kernel->multiply_adds = site_.output().count * 9 * channels_;
    return kernel;
  }

  Status transform_output(Array& planes, Array& sizes) const {
    Kernel& kernel = site_.add_kernel("from planes", kCompact<kOutputTransform>);
    kernel.jobs = tile_count_ * columns_;
    kernel.iterations = 9 * (channels_ / kSlice + 2);
    kernel.write_rows(columns_, columns_);
    kernel.read("planes", planes, true, 27 * kSlice);
    kernel.read("sizes", sizes, false, kPlanes);
    kernel.read("source", *product_.source, true, 0);
    kernel.read("weights", *product_.weights, true);
    kernel.set({{"columns", columns_}});
    return set_tiles(kernel);
  }

 private:
  Kernel& add_reader(const char* name, std::string_view body, int64_t count) const {
    Kernel& kernel = site_.pipeline.add_kernel(name, body, site_.pipeline.make_array({}, count));
    kernel.keeps_float32 = true;
    kernel.family = "Winograd";
    kernel.kin = product_.source;
    return kernel;
  }

  Status set_tiles(Kernel& kernel) const {
    kernel.define("ROOT_OF_HALF", "0.70710678f");
    kernel.define("ROOT_OF_TWO", "1.41421356f");
    kernel.set({{"channels", channels_}, {"tiles", tiles_}, {"tile_count", tile_count_}});
    return set_window(kernel, window_);
  }

  const Site& site_;
  const Product& product_;
  const SlidingWindow& window_;
  int64_t channels_;
  int64_t columns_;
  Int4 tiles_;
  int64_t tile_count_;
};

}  // namespace

Result<Kernel*> emit_winograd(const Site& site, const Product& product) {
  const auto [planes, influences] = site.packed->winograd.value_or(PackedWeights::Winograd());
  const WinogradLayer layer(site, product);
  Array& sizes = layer.measure_pixels(influences);
  TWITE_ASSIGN(Array* const inputs, layer.transform_input());
  TWITE_ASSIGN(Kernel* const products, layer.multiply(*inputs, planes));
  TWITE_TRY(layer.transform_output(*products->output, sizes));
  return products;
}

}  // namespace twite::internal::gpu
