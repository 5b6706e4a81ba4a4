#version 450
#extension GL_GOOGLE_include_directive : require
// Products of matrices that are both computed: four rows by one quad of columns.
#include "common.glsl"
PARAMETERS(ProductParameters);
#include "result.glsl"

layout(constant_id = 7) const int kBatchAxes = 0;
layout(constant_id = 8) const bool kAlignedA = false;

INPUT(1, a)
INPUT(2, b)

void main() {
  int rest = thread_index();
  if (rest >= head.end_thread) return;
  int col = 4 * take(rest, quads_in(p.cols));
  int top = 4 * take(rest, quads_in(p.rows));
  int lanes = p.cols - col;
  int matrix = rest;
  ivec2 start = ivec2(0, col);
  [[unroll]] for (int axis = 0; axis < kBatchAxes; ++axis) {
    start += take(rest, p.sizes[axis]) * ivec2(p.a.steps[axis], p.b.steps[axis]);
  }

  mat4 sums = mat4(0);
  for (int k = 0; k < p.depth; k += 4) {
    mat4 right;
    [[unroll]] for (int lane = 0; lane < 4; ++lane) {
      int at = start.y + (k + lane) * p.cols;
      right[lane] = !kAlignedA && k + lane >= p.depth ? vec4(0) : LOAD(b, kAlignedResult, at, lanes);
    }
    [[unroll]] for (int row = 0; row < 4; ++row) {
      int at = start.x + min(top + row, p.rows - 1) * p.depth + k;
      sums[row] += right * LOAD(a, kAlignedA, at, p.depth - k);
    }
  }
  [[unroll]] for (int row = 0; row < 4; ++row) {
    if (top + row >= p.rows) break;
    finish(sums[row], (matrix * p.rows + top + row) * p.cols + col, 1, lanes, col);
  }
}
