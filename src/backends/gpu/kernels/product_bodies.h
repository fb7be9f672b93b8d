// An invocation keeps a tile of PIXELS by SLICES sums in registers. It adds the products of four
// terms `x` of a pixel with a block `w` of weights, which is four vectors: its rows, or its columns
// if the weights are packed so. product_operands.h has the macros.
//
// A transposed convolution is a plain one for each phase of its stride, on the taps that land
// there.
#pragma once

#include <string_view>

namespace twite::internal::gpu {

// Neighbouring invocations take the neighbouring slices of a panel, so their weights and their
// stores coalesce and they share their pixels. The next ones take the same panel for the next
// pixels, and find its weights in the cache. With teams, the members split each tile's sum:
// a crew of them shares the terms of a tap, and the crews share the taps. With
// broadcasts, a subgroup has one panel, and eight of its lanes load the weights for all.
inline constexpr std::string_view kRegisterProduct = R"(
  int tile = job / panel % tiles;
  int matrix = job / panel / tiles / panels;
  int first_column = 4 * SLICES * (job / panel / tiles % panels * panel + job % panel);

  // Slices and pixels past the end repeat the last, and are not stored.
  int column[SLICES];
  unroll (s < SLICES) { column[s] = min(first_column + 4 * s, (outputs - 1) / 4 * 4); }
  int start[PIXELS];
  int4 origin[PIXELS];
  sum4 sums[PIXELS * SLICES];
  unroll (p < PIXELS) {
    int pixel = min(tile * PIXELS + p, pixels - 1);
#if IS_TRANSPOSED
    origin[p] = position_of(pixel, phase_stops);
#elif HAS_WINDOW
    origin[p] = position_of(pixel, stops) * stride - padding;
#else
    start[p] = matrix * source_step + pixel * channels;
#endif
    unroll (s < SLICES) { sums[p * SLICES + s] = NO_SUM; }
  }

#if IS_TRANSPOSED
  int4 phase = position_of(matrix, phases);
#endif
  int tap_start = matrix * weights_step;
#if HAS_WINDOW && HAS_TEAMS
  for (int turn = member / crew; turn < taps.x * taps.y * taps.z; turn += team / crew)
#elif HAS_WINDOW
  for (int4 tap = make_int4(0); tap.w == 0; tap = next_position(tap, taps), tap_start += tap_step)
#endif
  {
#if HAS_WINDOW && HAS_TEAMS
    int4 tap = position_of(turn, taps);
    tap_start = matrix * weights_step + turn * tap_step;
#endif
#if IS_TRANSPOSED
    int4 reach = tap * dilation / stride;
    int4 miss = tap * dilation - reach * stride - phase;
    if ((miss.x | miss.y | miss.z) != 0) continue;
    unroll (p < PIXELS) {
      int4 place = origin[p] - reach;
      start[p] = is_within(place, stops) ? index_of(place, stops) * channels : -1;
    }
#elif HAS_WINDOW
    unroll (p < PIXELS) {
      int4 place = origin[p] + tap * dilation;
      start[p] = is_within(place, size) ? index_of(place, size) * channels + matrix * source_step : -1;
    }
#endif
#if HAS_TEAMS
    for (int k = 4 * (member & (crew - 1)); k < depth; k += 4 * crew)
#else
    for (int k = 0; k < depth; k += 4)
#endif
    {
      term4 x[PIXELS];
      unroll (p < PIXELS) {
#if HAS_WINDOW
        term4 loaded = load_source(max(start[p], 0) + k, depth - k);
        x[p] = start[p] >= 0 ? loaded : PADDING;
#else
        x[p] = load_source(start[p] + k, depth - k);
#endif
      }
#if BROADCASTS
      int own_column = subgroup_lane() % 8 < 4 ? column[0] : column[1];
      term4 own = WEIGHT_VECTOR(k, subgroup_lane() % 4, own_column);
#endif
      unroll (s < SLICES) {
        term4 w[4];
#if BROADCASTS
        unroll (i < 4) { w[i] = from_lane(own, 4 * s + i); }
#elif HAS_COLUMNS
        int4 words = load_weights(tap_start + (k >> 2) * width + column[s], outputs - column[s]);
        w[0] = UNPACKED(words.x);
        w[1] = UNPACKED(words.y);
        w[2] = UNPACKED(words.z);
        w[3] = UNPACKED(words.w);
#else
        unroll (i < 4) { w[i] = WEIGHT_VECTOR(k, i, column[s]); }
#endif
#if SCALES_BLOCKS
        float4 scales = load_scaling((1 + k / block_size) * width + column[s], 4);
#endif
        unroll (p < PIXELS) {
#if IS_TRANSPOSED
          // A tap that no input lands on adds nothing, whatever its weight.
          if (start[p] >= 0)
#endif
          sums[p * SLICES + s] = PLUS_PRODUCTS(sums[p * SLICES + s]);
        }
      }
    }
  }

#if HAS_TEAMS
  unroll (s < SLICES) {
    unroll (p < PIXELS) { partials[(p * SLICES + s) * GROUP_X + slot] = sums[p * SLICES + s]; }
  }
  synchronize();
  if (is_spare) return;
  for (int result = member; result < PIXELS * SLICES; result += team)
#endif
  unroll (own < STORES) {
#if HAS_TEAMS
    sum4 sum = NO_SUM;
    int shares = result * GROUP_X + slot - member * spacing;
    for (int other = 0; other < team; ++other) sum += partials[shares + other * spacing];
#else
    int result = own;
    sum4 sum = sums[own];
#endif
    int lanes = min(outputs - first_column - 4 * (result % SLICES), 4);
    int channel = matrix * column_step + min(first_column + 4 * (result % SLICES), (outputs - 1) / 4 * 4);
#if HAS_BIAS
    float4 bias = load_weights(bias_start + channel, lanes);
#else
    float4 bias = make_float4(0.0f);
#endif
    int pixel = tile * PIXELS + result / SLICES;
    bool is_wanted = lanes > 0 && pixel < pixels;
#if IS_TRANSPOSED
    int4 place = position_of(min(pixel, pixels - 1), phase_stops) * stride + phase - padding;
    is_wanted = is_wanted && is_within(place, size);
    pixel = is_wanted ? index_of(place, size) : 0;
#endif
    if (is_wanted) {
      store((matrix * row_step + pixel) * columns + channel, channel, lanes, TOTAL(sum, channel));
    }
  }
)";

// A crew is 8 by 8 invocations, whose pixels and slices interleave. In each round, it multiplies
// STEPS slices of terms in shared memory, while the next ones are on their way to its registers.
// What lies past an operand's end adds nothing, and is never loaded. A group's crews split the
// tile's sums, and add them up at the end. That also lets one copy of the epilogue do them all.
inline constexpr std::string_view kSharedProduct = R"(
  int matrix = job / panels / tiles;
  int first_pixel = job / panels % tiles * 8 * PIXELS;
  int crew = slot / 64 % CREWS;
  int seat = slot % 64;
  // NVIDIA's cores read shared memory faster where lanes want the same slice in close pairs.
  int across = seat % 2 + seat / 4 % 4 * 2;
  int down = seat / 2 % 2 + seat / 16 * 2;
  int first_column = job % panels * 32 * SLICES + 4 * across;
  int staged_source = crew * 64 * (FETCHES + BLOCKS * SLICES);
  int staged_weights = staged_source + 64 * FETCHES;

  int k = crew * rounds * 4 * STEPS;
  int tap_start = matrix * weights_step;
#if HAS_WINDOW
  int rounds_of_a_tap = (depth + 4 * STEPS - 1) / (4 * STEPS);
  int first_tap = crew * rounds / rounds_of_a_tap;
  int4 tap = position_of(first_tap, taps);
  k -= first_tap * rounds_of_a_tap * 4 * STEPS;
  tap_start += first_tap * tap_step;
#endif
  int start[FETCHES];
  int4 origin[FETCHES];
  unroll (f < FETCHES) {
    int pixel = first_pixel + (64 * f + seat) / STEPS;
#if HAS_WINDOW
    origin[f] = position_of(pixel, stops) * stride - padding;
#else
    start[f] = pixel < pixels ? matrix * source_step + pixel * channels : -1;
#endif
  }
  sum4 sums[PIXELS * SLICES];
  unroll (p < PIXELS) {
    unroll (s < SLICES) { sums[p * SLICES + s] = NO_SUM; }
  }

  // The first stage only fetches.
  unroll (stage < 2) {
    for (int done = 0; done < (stage == 0 ? 1 : rounds); ++done) {
      int end = done + stage < rounds ? depth : 0;
#if HAS_WINDOW
      if (stage == 1 && k >= depth) {
        k = 0;
        tap = tap.w == 0 ? next_position(tap, taps) : tap;
        tap_start += tap_step;
      }
      if (stage == 0 || k == 0) {
        unroll (f < FETCHES) {
          int4 place = origin[f] + tap * dilation;
          bool is_inside = place.w < size.w && is_within(place, size);
          start[f] = is_inside ? index_of(place, size) * channels + matrix * source_step : -1;
        }
      }
      if (tap.w != 0) end = 0;
#endif
      term4 next_source[FETCHES];
      term4 next_weights[BLOCKS * SLICES];
      unroll (f < FETCHES) {
        int term = k + 4 * (seat % STEPS);
        next_source[f] = PADDING;
        if (start[f] >= 0 && term < end) next_source[f] = load_source(start[f] + term, depth - term);
      }
      unroll (b < BLOCKS) {
        unroll (s < SLICES) {
          int column = first_column + 32 * s;
          int block = k + 8 * b + down / 4 * 4;
          next_weights[b * SLICES + s] = NO_TERMS;
          if (block < end && column < outputs)
            next_weights[b * SLICES + s] = WEIGHT_VECTOR(block, down % 4, column);
        }
      }
      k += 4 * STEPS;

      unroll (once < stage) {
        unroll (h < STEPS) {
          term4 x[PIXELS];
          unroll (p < PIXELS) { x[p] = AS_TERMS(partials[staged_source + STEPS * (down + 8 * p) + h]); }
          unroll (s < SLICES) {
            term4 w[4];
            unroll (i < 4) {
              w[i] = AS_TERMS(partials[staged_weights + 64 * BLOCKS * s + 8 * (4 * h + i) + across]);
            }
            unroll (p < PIXELS) { sums[p * SLICES + s] = PLUS_PRODUCTS(sums[p * SLICES + s]); }
          }
        }
        synchronize();
      }
      unroll (f < FETCHES) { partials[staged_source + 64 * f + seat] = AS_SUMS(next_source[f]); }
      unroll (b < BLOCKS) {
        unroll (s < SLICES) {
          partials[staged_weights + 64 * (BLOCKS * s + b) + 8 * down + across] = AS_SUMS(next_weights[b * SLICES + s]);
        }
      }
      synchronize();
    }
  }

  for (int s = 0; s < SLICES; ++s) {
    unroll (p < PIXELS) {
      partials[p * GROUP_X + slot] = s == 0 ? sums[p * SLICES] : sums[p * SLICES + SLICES - 1];
    }
    int lanes = min(outputs - first_column - 32 * s, 4);
    int channel = matrix * column_step + first_column + 32 * s;
    float4 bias = make_float4(0.0f);
#if HAS_BIAS
    if (lanes > 0) bias = load_weights(bias_start + channel, lanes);
#endif
    synchronize();
    for (int p = crew; p < PIXELS; p += CREWS) {
      sum4 sum = NO_SUM;
      unroll (other < CREWS) { sum += partials[p * GROUP_X + 64 * other + seat]; }
      int pixel = first_pixel + down + 8 * p;
      if (lanes > 0 && pixel < pixels) {
        store((matrix * row_step + pixel) * columns + channel, channel, lanes, TOTAL(sum, channel));
      }
    }
    synchronize();
  }
)";

}  // namespace twite::internal::gpu
