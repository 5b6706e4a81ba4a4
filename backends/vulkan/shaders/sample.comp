#version 450
#extension GL_GOOGLE_include_directive : require
// Samples a frame at the positions of a grid, and decodes only the pixels that it reads.
#include "common.glsl"
PARAMETERS(SampleParameters);
#include "color.glsl"

layout(binding = 0) writeonly buffer Result { float result[]; };
layout(binding = 1) readonly buffer Frame { FrameHeader header; uint words[]; };
#include "frame.glsl"
#include "decode.glsl"
#define FIRST_GRID_SETTING 13
#include "grid.glsl"

void sample_pixel(int pixel) {
  Taps cols = find_taps(grid_at(2 * pixel), p.cols);
  Taps rows = find_taps(grid_at(2 * pixel + 1), p.rows);
  bool interpolates = frame.is_sited != 0;
  vec4 total = vec4(0);
  for (int tap = 0; tap < kTaps * kTaps; ++tap) {
    int y = tap / kTaps;
    int x = tap % kTaps;
    if (min(rows.pixels[y], cols.pixels[x]) < 0) continue;
    vec4 color = read_color(rows.pixels[y], cols.pixels[x], interpolates);
    total += rows.weights[y] * cols.weights[x] * to_channels(kPlain ? color : to_working_space(color, interpolates));
  }
  [[unroll]] for (int c = 0; c < kChannels; ++c) result[pixel * kChannels + c] = total[c];
}

void main() {
  frame = header.frame;
  SHARE_OUT(is_frame_plain(frame.is_sited != 0), p.pixels, sample_pixel);
}
