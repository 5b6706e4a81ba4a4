#version 450
#extension GL_GOOGLE_include_directive : require
// Attention, whose scores never leave the workgroup. It takes the keys a block at a time, and
// rescales its sums whenever a query's peak rises.
//
// A thread has a few queries. It scores them against one quad of the block's keys, and then weighs
// one quad of the values' columns by all of the block.
#include "common.glsl"
PARAMETERS(AttentionParameters);
#include "functions.glsl"
#include "store.glsl"

layout(constant_id = 7) const int kBatchAxes = 0;
layout(constant_id = 8) const int kRows = 1;
layout(constant_id = 9) const int kDepth = 1;
layout(constant_id = 10) const bool kTransposedKeys = false;
// Whether transposed keys come in whole quads.
layout(constant_id = 11) const bool kAlignedKeys = false;
layout(constant_id = 12) const bool kHasMask = false;
layout(constant_id = 13) const bool kZeroesNan = false;

INPUT(1, queries)
INPUT(2, keys)
INPUT(3, values)
TEXELS(5, mask)

const int kBlock = 4 * kAttentionLanes;
const int kQueries = kRows * (kWorkgroupSize / kAttentionLanes);
const bool kAlignedDepth = kDepth % 4 == 0;

shared vec4 weights[kQueries * kAttentionLanes];
// Each lane's peak for each query, and at the end its total.
shared float parts[kQueries * kAttentionLanes];

#define FOR_ROWS [[unroll]] for (int row = 0; row < kRows; ++row)
#define FOR_QUAD(name) [[unroll]] for (int name = 0; name < 4; ++name)

// Where the matrix starts among the queries, the keys, the values and the mask.
ivec4 starts = ivec4(0);
int top;

int query_of(int row) { return min(top + row, p.queries - 1); }

void score(int key, out vec4 scores[kRows]) {
  FOR_ROWS scores[row] = vec4(0);
  [[dont_unroll]] for (int k = 0; k < kDepth; k += 4) {
    vec4 terms[kRows];
    FOR_ROWS terms[row] = LOAD(queries, kAlignedDepth, starts.x + query_of(row) * kDepth + k, kDepth - k);
    FOR_QUAD(n) {
      if (!kTransposedKeys) {
        int at = starts.y + min(key + n, p.keys - 1) * kDepth + k;
        vec4 one_key = LOAD(keys, kAlignedDepth, at, kDepth - k);
        FOR_ROWS scores[row][n] += dot(terms[row], one_key);
      } else if (kAlignedDepth || k + n < kDepth) {
        int at = starts.y + (k + n) * p.keys + min(key, p.keys - 1 & ~3);
        vec4 one_term = LOAD(keys, kAlignedKeys, at, p.keys - key);
        FOR_ROWS scores[row] = fma(vec4(terms[row][n]), one_term, scores[row]);
      }
    }
  }
  FOR_ROWS {
    scores[row] *= p.scale;
    if (kHasMask) {
      int at = starts.w + query_of(row) * p.mask_row_step + min(key, p.keys - 1) * p.mask_col_step;
      scores[row] += GATHER(mask, at, p.mask_col_step, p.keys - key);
    }
    scores[row] = mix(vec4(-INFINITY), scores[row], lessThan(key + ivec4(0, 1, 2, 3), ivec4(p.keys)));
  }
}

// A total that is NaN stays so, and decides the query's result at the end.
vec4 without_nan(vec4 x) { return kZeroesNan ? mix(x, vec4(0), isnan(x)) : x; }

void main() {
  int rest = thread_index();
  int lane = take(rest, kAttentionLanes);
  int first_row = kRows * take(rest, kWorkgroupSize / kAttentionLanes);
  int col = 4 * lane + kBlock * take(rest, (p.width + kBlock - 1) / kBlock);
  top = first_row + kQueries * take(rest, (p.queries + kQueries - 1) / kQueries);
  int matrix = rest;
  [[unroll]] for (int axis = 0; axis < kBatchAxes; ++axis) {
    int index = take(rest, p.sizes[axis]);
    FOR_QUAD(n) starts[n] += index * p.steps[4 * axis + n];
  }
#define SHARED(row, lane) ((first_row + (row)) * kAttentionLanes + (lane))

  vec4 sums[kRows];
  float peaks[kRows];
  float totals[kRows];
  FOR_ROWS {
    sums[row] = vec4(0);
    peaks[row] = -INFINITY;
    totals[row] = 0;
  }
  [[dont_unroll]] for (int first = 0; first < p.keys; first += kBlock) {
    vec4 scores[kRows];
    score(first + 4 * lane, scores);
    FOR_ROWS {
      vec4 numbers = mix(scores[row], vec4(-INFINITY), isnan(scores[row]));
      parts[SHARED(row, lane)] = max(max(numbers.x, numbers.y), max(numbers.z, numbers.w));
    }
    barrier();
    FOR_ROWS {
      float peak = peaks[row];
      [[unroll]] for (int other = 0; other < kAttentionLanes; ++other) peak = max(peak, parts[SHARED(row, other)]);
      // While every key is masked, there is no peak to measure from.
      float origin = peak == -INFINITY ? 0 : peak;
      vec4 own = exponential(scores[row] - origin);
      vec4 fade = exponential(vec4(peaks[row] - origin));
      peaks[row] = peak;
      totals[row] = totals[row] * fade.x + (own.x + own.y) + (own.z + own.w);
      sums[row] *= without_nan(fade);
      weights[SHARED(row, lane)] = without_nan(own);
    }
    barrier();
    int quads = col < p.width ? min(quads_in(p.keys - first), kAttentionLanes) : 0;
    [[dont_unroll]] for (int quad = 0; quad < quads; ++quad) {
      vec4 shares[kRows];
      FOR_ROWS shares[row] = weights[SHARED(row, quad)];
      FOR_QUAD(n) {
        int key = first + 4 * quad + n;
        vec4 value = LOAD(values, kAlignedResult, starts.z + min(key, p.keys - 1) * p.width + col, p.width - col);
        value = mix(vec4(0), value, bvec4(key < p.keys));
        FOR_ROWS sums[row] = fma(vec4(shares[row][n]), value, sums[row]);
      }
    }
  }

  FOR_ROWS parts[SHARED(row, lane)] = totals[row];
  barrier();
  FOR_ROWS {
    float total = 0;
    [[unroll]] for (int other = 0; other < kAttentionLanes; ++other) total += parts[SHARED(row, other)];
    float factor = total > 0 ? 1 / total : kZeroesNan ? 0 : NAN;
    if (top + row < p.queries && col < p.width) {
      store(sums[row] * factor, (matrix * p.queries + top + row) * p.width + col, 1, p.width - col);
    }
  }
}
