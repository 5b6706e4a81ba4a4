#version 450
#extension GL_GOOGLE_include_directive : require
// Attention, whose scores never leave the workgroup. It takes the keys a block at a time, and
// rescales its sums whenever a query's peak rises.
//
// A thread has a few queries. It scores them against one quad of the block's keys, and then weighs
// one quad of the values' columns by all of the block. With HALF, those two products are in halves.
// The softmax and the sums over blocks are always floats.
#ifdef HALF
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#include "common.glsl"
PARAMETERS(AttentionParameters);
#include "functions.glsl"
#include "quad.glsl"
#include "store.glsl"

layout(constant_id = 7) const int kBatchAxes = 0;
layout(constant_id = 8) const int kRows = 1;
layout(constant_id = 9) const int kDepth = 1;
layout(constant_id = 10) const bool kTransposedKeys = false;
// Whether the last axis of the keys comes in whole quads.
layout(constant_id = 11) const bool kAlignedKeys = false;
layout(constant_id = 12) const bool kHasMask = false;
layout(constant_id = 13) const bool kZeroesNan = false;
layout(constant_id = 14) const int kWidth = 1;
// Whether whole quads of keys and values come through the texture unit.
layout(constant_id = 15) const bool kReadsTexels = false;

INPUT(1, queries)
INPUT(2, keys)
INPUT(3, values)
TEXELS(5, mask)
TEXELS(6, cached_keys)
TEXELS(7, cached_values)

const int kBlock = 4 * kAttentionLanes;
const int kQueries = kRows * (kWorkgroupSize / kAttentionLanes);
const bool kAlignedDepth = kDepth % 4 == 0;
// Positions count quads where those are whole, which saves each load a shift.
const int kKeyShift = kAlignedKeys ? 2 : 0;
const int kValueStep = kAlignedResult ? kWidth / 4 : kWidth;

// Whether each block of a score's terms has a sum of its own, which keeps the digits of halves.
#ifdef HALF
const bool kSumsApart = kDepth > kBlock;
#else
const bool kSumsApart = false;
#endif

// The left side of either product: a block of each query's terms, or of its weights.
shared Quad factors[kQueries * kAttentionLanes];
// Each thread's sums over the blocks so far. They wait here to leave the registers to the products.
shared vec4 results[kQueries * kAttentionLanes];
// Each lane's peak for each query, and at the end its total.
shared float parts[kQueries * kAttentionLanes];

// A block's weights are measured from its own peak, so that few are too small for a half.
shared float origins[kQueries];
// The factors that bring the earlier sums and the block's to the query's peak so far.
shared vec2 rescales[kQueries];

#define FOR_ROWS [[unroll]] for (int row = 0; row < kRows; ++row)
#define FOR_QUAD(name) [[unroll]] for (int name = 0; name < 4; ++name)
// The row's part comes last, so that it folds into the load.
#define SHARED(row, lane) (first_row * kAttentionLanes + (lane) + (row) * kAttentionLanes)

// Where the matrix starts among the queries, the keys, the values and the mask.
ivec4 starts = ivec4(0);
int top;
int lane;
int first_row;

int query_of(int row) { return min(top + row, p.queries - 1); }

Quad read_keys(int at, int lanes) {
  if (!kAlignedKeys) return Quad(GATHER(keys, at, 1, lanes));
  return kReadsTexels ? Quad(cached_keys_quad(at)) : READ(keys, 2, at);
}

Quad read_values(int at, int lanes) {
  if (!kAlignedResult) return Quad(GATHER(values, at, 1, lanes));
  return kReadsTexels ? Quad(cached_values_quad(at)) : READ(values, 3, at);
}

// Adds one quad of each query's factors, times four rows of the right side. `at` is the first query's.
void add_products(inout Quad sums[kRows], int at, Quad right[4]) {
  FOR_ROWS {
    Quad left = factors[at + row * kAttentionLanes];
    FOR_QUAD(n) sums[row] = fma(Quad(left[n]), right[n], sums[row]);
  }
}

void check_halves(Quad sums[kRows]) {
#ifdef HALF
  bool fits = true;
  FOR_ROWS fits = fits && all(lessThan(abs(sums[row]), Quad(kLargestHalf)));
  if (!fits) raise(kHalvesOverflowed);
#endif
}

// Puts a block of each query's terms among the factors.
void stage_queries(int first) {
  int term = first + 4 * lane;
  barrier();
  if (kDepth % kBlock == 0 || term < kDepth) {
    FOR_ROWS {
      vec4 quad = LOAD(queries, kAlignedDepth, starts.x + query_of(row) * kDepth + term, kDepth - term);
      factors[SHARED(row, lane)] = Quad(quad);
    }
  }
  barrier();
}

// Multiplies the queries by the four keys from `key` on, a block of terms at a time.
void multiply_keys(int key, out vec4 totals[kRows]) {
  FOR_ROWS totals[row] = vec4(0);
  // Keys beyond the last repeat it.
  int held = min(key, p.keys - 1);
  int at = (starts.y + (kTransposedKeys ? held & ~3 : held * kDepth)) >> kKeyShift;
  int step = (4 * (kTransposedKeys ? p.keys : 1)) >> kKeyShift;
  int gaps[4];
  FOR_QUAD(n) gaps[n] = (kTransposedKeys ? n * p.keys : min(n, p.keys - 1 - held) * kDepth) >> kKeyShift;
  int first = 0;
  if (kDepth > 0) [[dont_unroll]] do {
    stage_queries(first);
    Quad dots[kRows];
    FOR_ROWS dots[row] = kSumsApart ? Quad(0) : Quad(totals[row]);
    int left = SHARED(0, 0);
    int terms = kDepth - first;
    [[dont_unroll]] do {
      Quad read[4];
      FOR_QUAD(n) {
        bool exists = !kTransposedKeys || kAlignedDepth || n < terms;
        read[n] = exists ? read_keys(at + gaps[n], kTransposedKeys ? p.keys - key : terms) : Quad(0);
      }
      Quad right[4];
      FOR_QUAD(n) right[n] = kTransposedKeys ? read[n] : Quad(read[0][n], read[1][n], read[2][n], read[3][n]);
      add_products(dots, left, right);
      at += step;
      terms -= 4;
    } while (++left < SHARED(0, min(quads_in(kDepth - first), kAttentionLanes)));
    check_halves(dots);
    FOR_ROWS totals[row] = kSumsApart ? totals[row] + vec4(dots[row]) : vec4(dots[row]);
    first += kBlock;
  } while (kDepth > kBlock && first < kDepth);
}

vec4 score(vec4 dots, int row, int key) {
  vec4 scores = dots * p.scale;
  if (kHasMask) {
    int at = starts.w + query_of(row) * p.mask_row_step + min(key, p.keys - 1) * p.mask_col_step;
    scores += GATHER(mask, at, p.mask_col_step, p.keys - key);
  }
  return mix(vec4(-INFINITY), scores, lessThan(ivec4(0, 1, 2, 3), ivec4(p.keys - key)));
}

// Sums one quad of columns of a block's values, times their weights.
void weigh_values(int first, int col, out Quad sums[kRows]) {
  FOR_ROWS sums[row] = Quad(0);
  int count = col < kWidth ? min(p.keys - first, kBlock) : 0;
  int at = (starts.z + first * kWidth + col) >> (kAlignedResult ? 2 : 0);
  int left = SHARED(0, 0);
  int end = left + (count >> 2);
  if (count >= 4) [[dont_unroll]] do {
    Quad right[4];
    FOR_QUAD(n) right[n] = read_values(at + n * kValueStep, kWidth - col);
    add_products(sums, left, right);
    at += 4 * kValueStep;
  } while (++left < end);
  // The last keys go one by one, since a weight of zero would not cancel an infinity.
  [[dont_unroll]] for (int n = 0; n < (count & 3); ++n) {
    Quad value = read_values(at + n * kValueStep, kWidth - col);
    FOR_ROWS sums[row] = fma(Quad(factors[end + row * kAttentionLanes][n]), value, sums[row]);
  }
  check_halves(sums);
}

// A total that is NaN stays so, and decides the query's result at the end.
vec2 without_nan(vec2 x) { return kZeroesNan ? mix(x, vec2(0), isnan(x)) : x; }

// While every key is masked, there is no peak to measure from.
float origin_of(float peak) { return peak == -INFINITY ? 0 : peak; }

// The exponentials of distances below a peak, or zero for NaN. `exponential` takes more registers.
vec4 weights_of(vec4 x) { return mix(vec4(0), exp(x), greaterThan(x, vec4(-87.3))); }

float largest_of(vec4 x) { return max(max(x.x, x.y), max(x.z, x.w)); }

// Each lane follows the peak of just one of its queries.
void update_peak(inout float peak) {
  int row = int(uint(lane) % uint(kRows));
  vec4 peaks = vec4(-INFINITY);
  [[unroll]] for (int other = 0; other < kAttentionLanes; ++other) {
    peaks[other & 3] = max(peaks[other & 3], parts[SHARED(row, 0) + other]);
  }
  vec2 both = vec2(peak, largest_of(peaks));
  peak = max(both.x, both.y);
  if (lane < kRows) {
    origins[first_row + row] = origin_of(both.y);
    rescales[first_row + row] = exponential(both.xyxy - origin_of(peak)).xy;
  }
}

void main() {
  int thread = int(gl_LocalInvocationID.x);
  lane = take(thread, kAttentionLanes);
  first_row = kRows * thread;
  // What follows from the workgroup alone stays out of each thread's registers.
  int rest = int(uint(head.first_thread) / kWorkgroupSize + gl_WorkGroupID.x);
  int col = 4 * lane + kBlock * take(rest, max((kWidth + kBlock - 1) / kBlock, 1));
  top = first_row + kQueries * take(rest, (p.queries + kQueries - 1) / kQueries);
  int matrix = rest;
  [[unroll]] for (int axis = 0; axis < kBatchAxes; ++axis) {
    int index = take(rest, p.sizes[axis]);
    FOR_QUAD(n) starts[n] += index * p.steps[4 * axis + n];
  }

  float totals[kRows];
  float peak = -INFINITY;
  FOR_ROWS {
    results[SHARED(row, lane)] = vec4(0);
    totals[row] = 0;
  }
  [[dont_unroll]] for (int first = 0; first < p.keys; first += kBlock) {
    int key = first + 4 * lane;
    vec4 scores[kRows];
    multiply_keys(key, scores);
    FOR_ROWS {
      scores[row] = score(scores[row], row, key);
      // A NaN counts as an infinite peak, whose factors make the total NaN.
      parts[SHARED(row, lane)] = largest_of(mix(scores[row], vec4(INFINITY), isnan(scores[row])));
    }
    barrier();
    update_peak(peak);
    barrier();
    FOR_ROWS {
      vec4 weights = weights_of(scores[row] - origins[first_row + row]);
      float total = (weights.x + weights.y) + (weights.z + weights.w);
      totals[row] = dot(vec2(totals[row], total), rescales[first_row + row]);
      factors[SHARED(row, lane)] = Quad(weights);
    }
    barrier();
    Quad products[kRows];
    weigh_values(first, col, products);
    FOR_ROWS {
      vec2 by = without_nan(rescales[first_row + row]);
      results[SHARED(row, lane)] = results[SHARED(row, lane)] * by.x + vec4(products[row]) * by.y;
    }
  }

  FOR_ROWS parts[SHARED(row, lane)] = totals[row];
  barrier();
  FOR_ROWS {
    float total = 0;
    [[unroll]] for (int other = 0; other < kAttentionLanes; ++other) total += parts[SHARED(row, other)];
    float factor = total > 0 ? 1 / total : kZeroesNan ? 0 : NAN;
    if (top + row < p.queries && col < kWidth) {
      int at = (matrix * p.queries + top + row) * kWidth + col;
      store(results[SHARED(row, lane)] * factor, at, 1, kWidth - col);
    }
  }
}
