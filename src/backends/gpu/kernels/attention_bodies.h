// A team takes four queries, and its crews take turns at the blocks of keys. Every member of a crew
// scores four keys against the queries, and then adds the whole block's share to one slice of their
// results. The softmax is a running one: sums fade whenever the peak rises, and when those of crews
// or of ranges are put together.
#pragma once

#include <string_view>

namespace twite::internal::gpu {

// Scores, peaks and totals have a lane for each query.
inline constexpr std::string_view kAttention = R"(
  int batch = job / panels / tiles / ranges;
  int range = job / panels / tiles % ranges;
  int end_key = min((range + 1) * range_keys, key_count);
  int first_query = job / panels % tiles * 4;
  int seat = member & (crew - 1);
  int column = 4 * (job % panels * crew + seat);
  int lanes = min(columns - column, 4);
  int leader = slot - seat * spacing;
  int key_start = key_matrix.x + offset_of(batch, key_sizes, key_steps);
  int value_start = value_matrix.x + offset_of(batch, value_sizes, value_steps);

  // Queries past the end repeat the last, and are not stored.
  int query_start[4];
  int mask_start[4];
  int other_mask_start[4];
  float4 sums[4];
  unroll (q < 4) {
    int query = min(first_query + q, query_count - 1);
    query_start[q] = query_matrix.x + offset_of(batch, query_sizes, query_steps) + query * query_matrix.y;
#if MASKS > 0
    mask_start[q] = mask_offset + offset_of(batch, mask_sizes, mask_steps) +
                    offset_of(query, mask_row_sizes, mask_row_steps);
#endif
#if MASKS > 1
    other_mask_start[q] = other_mask_offset + offset_of(batch, other_mask_sizes, other_mask_steps) +
                          offset_of(query, other_mask_row_sizes, other_mask_row_steps);
#endif
    sums[q] = make_float4(0.0f);
  }

  float4 peak = make_float4(-infinity());
  float4 total = make_float4(0.0f);
  for (int passed = 0; passed < range_keys; passed += 4 * team) {
    int first_key = range * range_keys + passed + 4 * (member - seat);
    int seats = min(max(end_key - first_key + 3, 0) / 4, crew);
    float4 scores[4];
    int key[4];
    unroll (j < 4) {
      scores[j] = make_float4(0.0f);
      key[j] = min(first_key + 4 * seat + j, key_count - 1);
    }
    for (int first = 0; first < (seat < seats ? depth : 0); first += 4 * STEPS) {
      unroll (i < STEPS) {
        int k = first + 4 * i;
        float4 y[4];
        unroll (q < 4) { y[q] = QUERY(query_start[q] + k * query_matrix.z, depth - k, query_matrix.z); }
        unroll (j < 4) {
          float4 x = KEY(key_start + key[j] * key_matrix.y + k * key_matrix.z, depth - k, key_matrix.z);
          scores[j] = scores[j] + x.x * ACROSS(x) + x.y * ACROSS(y) + x.z * ACROSS(z) + x.w * ACROSS(w);
        }
      }
    }
    unroll (j < 4) {
      scores[j] *= scale;
#if MASKS > 0
      scores[j] = ALL_MASKED(MASKED, scores[j], mask_start, key[j]);
#endif
#if MASKS > 1
      scores[j] = ALL_MASKED(MASKED_AGAIN, scores[j], other_mask_start, key[j]);
#endif
      if (first_key + 4 * seat + j >= end_key) scores[j] = make_float4(-infinity());
    }
    partials[4 * GROUP_X + slot] = fmax(fmax(scores[0], scores[1]), fmax(scores[2], scores[3]));
    synchronize();

    float4 top = peak;
    for (int other = 0; other < seats; ++other) top = fmax(top, partials[4 * GROUP_X + leader + other * spacing]);
    // While every key is masked, the peak is minus infinity and each weight must be zero.
    float4 base = fmax(top, make_float4(-3.4028234e38f));
    unroll (j < 4) {
      float4 weight = exponential4(beta * (scores[j] - base));
#if ZEROING_MASK == 1
      // A weight that counts only towards the total is negated.
      weight = ALL_MASKED(NEGATED, weight, mask_start, key[j]);
#elif ZEROING_MASK == 2
      weight = ALL_MASKED(NEGATED, weight, other_mask_start, key[j]);
#endif
      partials[j * GROUP_X + slot] = weight;
    }
    synchronize();

    float4 weights = make_float4(0.0f);
    float4 terms[4];
    unroll (q < 4) { terms[q] = make_float4(0.0f); }
    for (int other = 0; other < (lanes > 0 ? seats : 0); ++other) {
#if TURNS_VALUES
      float4 y[4];
      unroll (i < 4) {
        y[i] = load_values(value_start + min(column + i, columns - 1) * value_matrix.z + first_key + 4 * other, 4);
      }
#endif
      unroll (j < 4) {
        float4 weight = partials[j * GROUP_X + leader + other * spacing];
#if TURNS_VALUES
        float4 x = j == 0 ? ACROSS(x) : j == 1 ? ACROSS(y) : j == 2 ? ACROSS(z) : ACROSS(w);
#else
        int row = first_key + 4 * other + j;
        float4 x = VALUE(value_start + min(row, key_count - 1) * value_matrix.y + column * value_matrix.z,
                         lanes, value_matrix.z);
        x = row < key_count ? x : make_float4(0.0f);
#endif
#if ZEROING_MASK > 0
        weights += fmax(weight, -weight);
        weight = fmax(weight, make_float4(0.0f));
#else
        weights += weight;
#endif
        terms[0] += weight.x * x;
        terms[1] += weight.y * x;
        terms[2] += weight.z * x;
        terms[3] += weight.w * x;
      }
    }
    float4 fade = exponential4(beta * (peak - base));
    peak = top;
    total = total * fade + weights;
    sums[0] = sums[0] * fade.x + terms[0];
    sums[1] = sums[1] * fade.y + terms[1];
    sums[2] = sums[2] * fade.z + terms[2];
    sums[3] = sums[3] * fade.w + terms[3];
  }

  int first_peer = slot - (member - seat) * spacing;
  partials[4 * GROUP_X + slot] = peak;
  synchronize();
  float4 base = make_float4(-3.4028234e38f);
  for (int other = 0; other < team; other += crew) base = fmax(base, partials[4 * GROUP_X + first_peer + other * spacing]);
  float4 fade = exponential4(beta * (peak - base));
  synchronize();
  partials[slot] = sums[0] * fade.x;
  partials[GROUP_X + slot] = sums[1] * fade.y;
  partials[2 * GROUP_X + slot] = sums[2] * fade.z;
  partials[3 * GROUP_X + slot] = sums[3] * fade.w;
  partials[4 * GROUP_X + slot] = total * fade;
  synchronize();

  if (is_spare || lanes <= 0) return;
  for (int q = member / crew; q < min(query_count - first_query, 4); q += team / crew) {
    float4 sum = make_float4(0.0f);
    total = sum;
    for (int other = first_peer; other < first_peer + team * spacing; other += crew * spacing) {
      sum += partials[q * GROUP_X + other];
      total += partials[4 * GROUP_X + other];
    }
#if HAS_RANGES
    int start = ((batch * query_count + first_query + q) * ranges + range) * width;
    store(start + column, column, 4, sum);
    if (column == 0) store(start + width - 4, width - 4, 4, make_float4(OF_QUERY(base), OF_QUERY(total), 0.0f, 0.0f));
#else
    store(result_matrix.x + offset_of(batch, result_sizes, result_steps) + (first_query + q) * result_matrix.y + column,
          column, lanes, sum / OF_QUERY(total));
#endif
  }
)";

// A row of `shares` has a query's sums over one range of keys, and then their peak and their total.
inline constexpr std::string_view kMergeRanges = R"(
  int row = job / (width / 4 - 1);
  int column = 4 * (job % (width / 4 - 1));
  float peak = -3.4028234e38f;
  float total = 0.0f;
  float4 sum = make_float4(0.0f);
  for (int start = row * ranges * width; start < (row + 1) * ranges * width; start += width) {
    float4 own = load_shares(start + width - 4, 4);
    float top = fmax(peak, own.x);
    float fade = exponential(beta * (peak - top));
    float weight = exponential(beta * (own.x - top));
    sum = sum * fade + load_shares(start + column, 4) * weight;
    total = total * fade + own.y * weight;
    peak = top;
  }
  store(result_matrix.x + offset_of(row / query_count, result_sizes, result_steps) +
            row % query_count * result_matrix.y + column,
        column, min(columns - column, 4), sum / total);
)";

}  // namespace twite::internal::gpu
