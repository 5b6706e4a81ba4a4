#version 450
#extension GL_GOOGLE_include_directive : require
// An int8 convolution or linear layer. A word of weights has four inputs of one output, or in a
// depthwise layer one tap of four channels.
#include "common.glsl"
PARAMETERS(WindowParameters);
#include "dot.glsl"
#include "rescale.glsl"
#include "store.glsl"
#include "window.glsl"
#include "tile.glsl"

layout(constant_id = 17) const bool kIsDepthwise = false;
layout(constant_id = 18) const int kInputZero = 0;
layout(constant_id = 19) const int kOutputZero = 0;
layout(constant_id = 20) const int kMin = 0;
layout(constant_id = 21) const int kMax = 0;

layout(binding = 2) readonly buffer WeightQuads { uvec4 weight_quads[]; };
layout(binding = 2) readonly buffer WeightWords { uint weight_words[]; };
// The bias has the input's zero taken out, so padding must hold that zero.
struct Column {
  ivec4 bias;
  ivec4 multiplier;
  ivec4 shift;
};
layout(binding = 3) readonly buffer Columns { Column columns[]; };

uint read_word(Tap tap, int group, int k) {
  uint word = kAlignedSource && kFormat1 == kSignedBytes
                  ? source_words[quad_of(tap, group * kDepth + k)]
                  : pack_bytes(ivec4(read_tap(tap, group * kInputs + 4 * k, kInputs - 4 * k)));
  return tap.is_inside ? word : uint(kInputZero & 255) * 0x01010101u;
}

void main() {
  int thread = thread_index();
  if (thread >= head.end_thread) return;
  Tile tile = find_tile(thread);
  ivec4 sums[kPixels * kQuads];
  FOR_PIXELS FOR_QUADS sums[n * kQuads + q] = ivec4(0);

  [[dont_unroll]] for (int tap_row = 0; tap_row < kTapRows; ++tap_row) {
    [[dont_unroll]] for (int tap_col = 0; tap_col < kTapCols; ++tap_col) {
      Tap taps[kPixels];
      FOR_PIXELS taps[n] = find_tap(tile.strip, n, tap_row, tap_col);
      int tap = filter_tap(tap_row, tap_col);
      if (kIsDepthwise) {
        ivec4 weights = unpack_bytes(weight_words[tap * kPitch + tile.column], kSignedBytes);
        FOR_PIXELS sums[n] += weights * unpack_bytes(read_word(taps[n], 0, tile.quad), kSignedBytes);
        continue;
      }
      [[dont_unroll]] for (int k = 0; k < kDepth; ++k) {
        uint words[kPixels];
        FOR_PIXELS words[n] = read_word(taps[n], tile.group, k);
        FOR_QUADS {
          uvec4 weights = weight_quads[(tap * kDepth + k) * kPitch + tile.column + q];
          FOR_PIXELS [[unroll]] for (int lane = 0; lane < 4; ++lane) {
            sums[n * kQuads + q][lane] += dot_bytes(words[n], weights[lane]);
          }
        }
      }
    }
  }

  FOR_QUADS {
    int lanes = kOutputs - 4 * (tile.quad + q);
    int channel = tile.group * kOutputs + 4 * (tile.quad + q);
    Column column = columns[tile.column + q];
    FOR_PIXELS {
      if (lanes <= 0 || n >= tile.strip.room) continue;
      ivec4 scaled = rescale(sums[n * kQuads + q] + column.bias, column.multiplier, column.shift);
      store(vec4(clamp(scaled + kOutputZero, kMin, kMax)),
            place_of(tile.strip, n) * (kGroups * kOutputs) + channel, 1, lanes);
    }
  }
}
