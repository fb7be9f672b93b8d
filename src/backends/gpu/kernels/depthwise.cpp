// An invocation computes one slice of four pixels in a row. Neighbouring invocations take the
// neighbouring slices, so every access coalesces. With the usual filters, it loads each input of a
// row once, for all the TAPS that see it: 6 loads for 12 products at 3x3. Any other filter goes a
// tap at a time.
#include "backends/gpu/kernels/sums.h"
#include "backends/gpu/kernels/window.h"

namespace twite::internal::gpu {
namespace {

constexpr std::string_view kDepthwise = R"(
  int4 stop = position_of(job / slices, tiles) * make_int4(PIXELS, 1, 1, 1);
  int4 origin = stop * stride - padding;
  int column = 4 * (job % slices);
  int lanes = min(columns - column, 4);

  sum4 sums[PIXELS];
#if HAS_BIAS
  float4 bias = load_weights(taps.x * taps.y * width + column, 4);
#else
  float4 bias = make_float4(0.0f);
#endif
  unroll (p < PIXELS) { sums[p] = NO_SUM; }

  for (int first_y = 0; first_y < taps.y; first_y += ROWS) {
    for (int tap_x = 0; tap_x < taps.x; tap_x += TAPS) {
      unroll (r < ROWS) {
        int tap_y = first_y + r;
        int y = origin.y + tap_y * dilation.y;
        int row = (origin.w * size.y + min(max(y, 0), size.y - 1)) * size.x;
        float4 x[SPAN];
        unroll (i < SPAN) {
          int place = origin.x + tap_x * dilation.x + i * gap;
          int start = (row + min(max(place, 0), size.x - 1)) * channels;
#if MULTIPLIES
          int4 from = min(make_int4(0, 1, 2, 3) + column, make_int4(columns - 1));
          from = from / (columns / channels) + start;
          float4 loaded = make_float4(element_source(from.x), element_source(from.y),
                                      element_source(from.z), element_source(from.w));
#else
          float4 loaded = load_source(start + column, lanes);
#endif
          x[i] = is_below(y, size.y) && is_below(place, size.x) ? loaded : make_float4(0.0f);
        }
        unroll (t < TAPS) {
          float4 weight = load_weights((tap_y * taps.x + tap_x + t) * width + column, 4);
          unroll (p < PIXELS) { sums[p] += TERMS(x[p * STEP + t] * weight); }
        }
      }
    }
  }

  int first = index_of(stop, stops);
  unroll (p < PIXELS) {
    if (stop.x + p < stops.x) store((first + p) * columns + column, column, lanes, TOTAL(sums[p], column));
  }
)";

Status emit_depthwise(const Site& site) {
  TWITE_ASSIGN(const ConvGeometry geometry, conv_geometry(site.node, kDepthwiseForm));
  const SlidingWindow& window = geometry.window;
  const SlidingWindow::Axis& down = window.axes[1];
  const SlidingWindow::Axis& across = window.axes[2];
  const Filter filter = filter_of(site.input_shape(1), kDepthwiseForm);
  const int64_t channels = site.input_shape(0).last();
  const int64_t columns = filter.outputs.size;
  const bool multiplies = columns != channels;
  const DeviceInfo& device = site.pipeline.device.info();
  // A desktop waits for memory more than it moves. So there a usual filter's loads all go out
  // together, and a layer that is too small to fill it has an invocation for each pixel.
  const bool is_small =
      device.rules.is_desktop && site.output().count / kSlice < 2 * busy_invocations(device);
  const int pixels = is_small ? 1 : 4;
  const bool is_usual = (across.taps == 3 || across.taps == 5) && !multiplies;
  const bool shares_inputs = is_usual && across.stride <= 2 && across.dilation == 1 && !is_small;
  const int taps = shares_inputs || (is_usual && is_small) ? static_cast<int>(across.taps) : 1;
  const int rows = device.rules.is_desktop && down.taps == taps ? taps : 1;
  const int step = shares_inputs ? static_cast<int>(across.stride) : 1;
  const int64_t gap = is_small ? across.dilation : across.stride / step;  // Between its loads.
  const Int4 tiles = {divide_up(across.stops, pixels), down.stops, 1, window.batches};

  Array& weights = weights_of(site, filter);
  Array& sums = sums_of(site, kDepthwiseForm.bias);
  Kernel& kernel = site.pipeline.add_kernel(concat({"depthwise ", down.taps, "x", across.taps}),
                                            kCompact<kDepthwise>, sums);
  TWITE_TRY(set_window(kernel, window));
  kernel.jobs = tiles[0] * tiles[1] * tiles[3] * divide_up(columns, kSlice);
  kernel.iterations = down.taps * (across.taps + 2);
  kernel.multiply_adds = sums.count * filter.taps.size;
  kernel.write_rows(columns, columns);
  const int64_t steps = filter.taps.size / taps;
  const int span = (pixels - 1) * step + taps;
  kernel.read("source", site.input(0), channels % kSlice == 0 && !multiplies,
              steps * span * kSlice);
  kernel.read("weights", weights, true, (filter.taps.size + has_packed_bias(site)) * kSlice);
  define_sums(site, kernel, {site.packed, kSlice});
  kernel.define("PIXELS", pixels);
  kernel.define("TAPS", taps);
  kernel.define("ROWS", rows);
  kernel.define("STEP", step);
  kernel.define("SPAN", span);
  kernel.define("MULTIPLIES", multiplies);
  kernel.define("HAS_BIAS", has_packed_bias(site));
  kernel.set({{"tiles", tiles},
              {"slices", divide_up(columns, kSlice)},
              {"channels", channels},
              {"columns", columns},
              {"width", filter.width()},
              {"gap", gap}});
  add_bias(site, sums, kDepthwiseForm.bias);
  return {};
}

constexpr Lowering kDepthwiseTable[] = {
    with_constant_filter<kDepthwiseForm>(OpCode::kDepthwiseConv2D, kRealTypes, emit_depthwise),
    with_varying_filter<kDepthwiseForm>(OpCode::kDepthwiseConv2D, kRealTypes, emit_depthwise),
};

}  // namespace

extern const LoweringFamily kDepthwiseLowerings = selected<kDepthwiseTable>();

}  // namespace twite::internal::gpu
