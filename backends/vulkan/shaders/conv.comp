#version 450
#extension GL_GOOGLE_include_directive : require
// Convolution, one phase of a transposed one, a linear layer, or the products of Winograd's method.
#ifdef HALF
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#include "common.glsl"
PARAMETERS(WindowParameters);
#include "quad.glsl"
#include "result.glsl"
#include "window.glsl"
#include "tile.glsl"

// Whether the source and the weights come through the texture unit.
layout(constant_id = 17) const bool kReadsTexels = false;
layout(constant_id = 18) const bool kHasBias = false;
// A layer with few outputs has this many neighbouring threads divide each tile's inputs.
layout(constant_id = 19) const int kSplits = 1;
// Where the weights are codes: the quads of a column's terms that share a scale, or zero if all do.
layout(constant_id = 20) const int kBlockQuads = 0;

INPUT(2, weights)
TEXELS(5, bias)
TEXELS(6, cached_source)
// Where the weights are codes, this binding has their scales and zeros instead.
TEXELS(7, cached_weights)

const bool kHasCodes = kFormat2 == kUnsignedBytes || kFormat2 == kNibbles;
const int kSums = kPixels * kQuads;
// The quads of each tap that one thread reads.
const int kShare = kDepth / kSplits;

#ifdef HALF
#include "half_sums.glsl"
#else
const int kRun = kShare;
const bool kHasRuns = false;
#endif

Quad sums[kSums];

// `scales` counts the quads of columns in all the blocks before.
vec4 decode_weights(int quad, int scales) {
  vec4 codes = kFormat2 == kNibbles
                   ? vec4((uvec4(weights_words[quad >> 1] >> 16 * (quad & 1)) >> uvec4(0, 4, 8, 12)) & 15u)
                   : weights_quad(quad);
  return (codes - cached_weights_quad(2 * scales + 1)) * cached_weights_quad(2 * scales);
}

Quad read_weights(int quad, int scales) {
  if (kHasCodes) return Quad(decode_weights(quad, scales));
  return kReadsTexels ? Quad(cached_weights_quad(quad)) : READ(weights, 2, quad);
}

// Adds `count` quads of one tap's inputs, from quad `first` on. `row` is the first row of weights.
void add_run(Tap taps[kPixels], int group, int first, int count, int row) {
  int quads[kPixels];
  FOR_PIXELS quads[n] = quad_of(taps[n], group * kDepth + first);
  int turn = 0;
  int column = kHasCodes ? int(uint(row) % uint(kPitch)) : 0;
  [[dont_unroll]] do {
    Quad values[kPixels];
    FOR_PIXELS {
      if (kAlignedSource) {
        values[n] = kReadsTexels ? Quad(cached_source_quad(quads[n])) : READ(source, 1, quads[n]);
        // Where there are runs, padding is dropped once, at the end of each.
        if (!kHasRuns) values[n] = mix(Quad(0), values[n], bvec4(taps[n].is_inside));
        ++quads[n];
      } else {
        int k = first + turn;
        values[n] = Quad(read_tap(taps[n], group * kInputs + 4 * k, kInputs - 4 * k));
      }
    }
    int block = kBlockQuads > 0 ? int(uint(row) / uint(max(4 * kBlockQuads, 1) * kPitch)) : 0;
    [[unroll]] for (int lane = 0; lane < min(kInputs, 4); ++lane) {
      FOR_QUADS {
        Quad weights = read_weights(row + lane * kPitch + q, block * kPitch + column + q);
        FOR_PIXELS sums[n * kQuads + q] = fma(Quad(values[n][lane]), weights, sums[n * kQuads + q]);
      }
    }
    row += 4 * kPitch;
  } while (++turn < count);
}

shared vec4 parts[kSplits > 1 ? kWorkgroupSize : 1];

// The first of the threads that divide a tile gets the sum of them all.
vec4 join_parts(vec4 own) {
  if (kSplits == 1) return own;
  barrier();
  parts[gl_LocalInvocationID.x] = own;
  barrier();
  [[unroll]] for (uint other = 1; other < kSplits; ++other) own += parts[gl_LocalInvocationID.x ^ other];
  return own;
}

void main() {
  // Every thread must reach the barriers.
  bool is_spare = thread_index() >= head.end_thread;
  if (kSplits == 1 && is_spare) return;
  int thread = is_spare ? head.first_thread : thread_index();
  int part = take(thread, kSplits);
  Tile tile = find_tile(thread);
  FOR_PIXELS FOR_QUADS sums[n * kQuads + q] = Quad(0);
#ifdef HALF
  clear_totals();
#endif

  // One loop over the taps holds fewer registers than one for each axis.
  [[dont_unroll]] for (int tap = 0; tap < kTapRows * kTapCols; ++tap) {
    int tap_row = tap;
    int tap_col = take(tap_row, max(kTapCols, 1));
    Tap taps[kPixels];
    FOR_PIXELS taps[n] = find_tap(tile.strip, n, tap_row, tap_col);
    int row = filter_tap(tap_row, tap_col) * (4 * kDepth * kPitch) + tile.column;
    [[dont_unroll]] for (int first = 0; first < kShare; first += kRun) {
      int k = part * kShare + first;
      add_run(taps, tile.group, k, min(kRun, kShare - first), row + k * (4 * kPitch));
#ifdef HALF
      FOR_PIXELS FOR_QUADS end_run(n * kQuads + q, sums[n * kQuads + q], taps[n].is_inside);
#endif
    }
  }

  FOR_QUADS {
    int lanes = kOutputs - 4 * (tile.quad + q);
    int channel = tile.group * kOutputs + 4 * (tile.quad + q);
    vec4 bias = kHasBias ? bias_quad(tile.column + q) : vec4(0);
    FOR_PIXELS {
#ifdef HALF
      vec4 sum = join_parts(total_of(n * kQuads + q, sums[n * kQuads + q]));
#else
      vec4 sum = join_parts(sums[n * kQuads + q]);
#endif
      if (is_spare || part > 0 || lanes <= 0 || n >= tile.strip.room) continue;
#ifdef HALF
      // An activation could hide an overflow from the store.
      if (!is_under(sum, kLargestHalf)) raise(kHalvesOverflowed);
#endif
      finish(sum + bias, place_of(tile.strip, n) * (kGroups * kOutputs) + channel, 1, lanes, channel);
    }
  }
}
