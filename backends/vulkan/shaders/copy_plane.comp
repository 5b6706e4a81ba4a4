#version 450
#extension GL_GOOGLE_include_directive : require
// Copies a plane's samples between buffers with any strides. A thread has one word of one row of
// the target, and leaves the bytes that are not samples as they were.
#include "common.glsl"
PARAMETERS(PlaneCopyParameters);

layout(binding = 0) buffer Target { uint target[]; };
layout(binding = 1) readonly buffer Source { uint source[]; };

void main() {
  int row = thread_index();
  if (row >= head.end_thread) return;
  int word = take(row, p.row_words);
  int start = p.target.first + row * p.target.row_stride;
  word += start >> 2;

  uint bytes = 0;
  uint mask = 0;
  [[unroll]] for (int lane = 0; lane < 4; ++lane) {
    int col = 4 * word + lane - start;
    if (col < 0) continue;
    int byte = take(col, p.target.pixel_stride);
    if (col >= p.cols || byte >= p.sample_bytes) continue;
    int at = p.source.first + row * p.source.row_stride + col * p.source.pixel_stride + byte;
    bytes |= bitfieldExtract(source[at >> 2], 8 * (at & 3), 8) << 8 * lane;
    mask |= 255u << 8 * lane;
  }
  if (mask == ~0u) {
    target[word] = bytes;
  } else if (mask != 0) {
    // The next row's thread may have the word's other bytes.
    atomicAnd(target[word], ~mask);
    atomicOr(target[word], bytes);
  }
}
