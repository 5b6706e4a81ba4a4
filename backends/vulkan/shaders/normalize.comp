#version 450
#extension GL_GOOGLE_include_directive : require
// Rescales [outer, extent, inner] by the records that reduce.comp gathered along the extent.
#include "common.glsl"
PARAMETERS(LineParameters);
#include "result.glsl"

layout(constant_id = 7) const int kKind = kInstanceNorm;
// Whether a thread's quad lies along the extent, and not along the inner axis.
layout(constant_id = 8) const bool kAlongExtent = false;
layout(constant_id = 9) const bool kHasBias = false;

INPUT(1, source)
layout(binding = 2) readonly buffer Records { vec4 records[]; };
TEXELS(5, scale)
TEXELS(6, bias)

void main() {
  int row = thread_index();
  if (row >= head.end_thread) return;
  int width = kAlongExtent ? p.extent : p.inner;
  int col = 4 * take(row, quads_in(width));
  int lanes = width - col;
  int at = row * width + col;

  mat4 by_lane;
  [[unroll]] for (int lane = 0; lane < 4; ++lane) {
    int line = kAlongExtent ? row : (row / p.extent * p.inner + min(col + lane, width - 1)) / p.parts;
    by_lane[lane] = records[line];
  }
  mat4 fields = transpose(by_lane);

  vec4 value = LOAD(source, kAlignedResult, at, lanes);
  if (kKind == kInstanceNorm || kKind == kLayerNorm) {
    precise vec4 centred = (value - fields[3]) - fields[1];
    value = centred * inversesqrt(fields[2] / fields[0] + p.number);
    value *= LOAD(scale, kAlignedResult, col, lanes);
    if (kHasBias) value += LOAD(bias, kAlignedResult, col, lanes);
  } else if (kKind == kLogSoftmax) {
    value = value - fields[0] - logarithm(fields[1]);
  } else {
    value = exponential(value - fields[0]) / fields[1];
  }
  finish(value, at, 1, lanes, col);
}
