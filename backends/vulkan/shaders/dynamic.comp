#version 450
#extension GL_GOOGLE_include_directive : require
// The products of a dynamic int8 layer: four rows from round_rows.comp by one quad of outputs.
#include "common.glsl"
PARAMETERS(DynamicParameters);
#include "dot.glsl"
#include "result.glsl"

layout(binding = 1) readonly buffer Rows { uint rows[]; };
layout(binding = 2) readonly buffer Weights { uvec4 weights[]; };
// Each output's scale, zero, sum of weights and bias.
TEXELS(5, columns)

#define FOR_QUAD(name) [[unroll]] for (int name = 0; name < 4; ++name)

void main() {
  int top = thread_index();
  if (top >= head.end_thread) return;
  int pitch = quads_in(p.outputs);
  int quad = take(top, pitch);
  top *= 4;
  int depth = quads_in(p.depth);
  ivec4 starts = min(top + ivec4(0, 1, 2, 3), p.rows - 1) * (depth + 2);

  ivec4 sums[4];
  ivec4 row_sums = ivec4(0);
  FOR_QUAD(row) sums[row] = ivec4(0);
  [[dont_unroll]] for (int k = 0; k < depth; ++k) {
    uvec4 terms = weights[k * pitch + quad];
    FOR_QUAD(row) {
      uint word = rows[starts[row] + k];
      row_sums[row] += dot_bytes(word, 0x01010101u);
      FOR_QUAD(lane) sums[row][lane] += dot_bytes(word, terms[lane]);
    }
  }

  mat4 by_lane;
  FOR_QUAD(lane) by_lane[lane] = columns_quad(4 * quad + lane);
  mat4 fields = transpose(by_lane);
  FOR_QUAD(row) {
    if (top + row >= p.rows) break;
    int zero = int(rows[starts[row] + depth + 1]);
    ivec4 centred = sums[row] - zero * ivec4(fields[2]) - ivec4(fields[1]) * (row_sums[row] - zero * p.depth);
    vec4 value = vec4(centred) * fields[0] * uintBitsToFloat(rows[starts[row] + depth]) + fields[3];
    finish(value, (top + row) * p.outputs + 4 * quad, 1, p.outputs - 4 * quad, 4 * quad);
  }
}
