#version 450
#extension GL_GOOGLE_include_directive : require
// Converts a model's output to an upright picture.
#include "common.glsl"
PARAMETERS(DrawParameters);
#include "color.glsl"
#include "picture.glsl"

layout(constant_id = 10) const int kChannels = 3;
layout(constant_id = 11) const bool kIsBlueFirst = false;
layout(constant_id = 12) const bool kTakesAlpha = false;

INPUT(1, source)
layout(binding = 2) readonly buffer Frame { FrameHeader frame; uint words[]; };
#include "frame.glsl"

// The source's pixel under the centre of one of the result's. The product may need 64 bits.
int nearest_pixel(int at, int length, int source_length) {
  if (length == source_length) return at;
  int guess = int((at + 0.5) / length * source_length);
  int excess = (2 * at + 1) * source_length - 2 * length * guess;
  return guess + (excess < 0 ? -1 : excess >= 2 * length ? 1 : 0);
}

void main() {
  int pixel = thread_index();
  if (pixel >= head.end_thread) return;
  vec4 color = vec4(1);
  [[unroll]] for (int c = 0; c < max(kChannels, 3); ++c) {
    int channel = kChannels == 1 ? 0 : c;
    color[c] = source_at(kChannels * pixel + channel) * p.levels.deviation[channel] + p.levels.mean[channel];
  }
  if (kIsBlueFirst) color = color.bgra;
  if (kChannels == 4 && target.is_mask != 0) color = color.aaaa;
  if (kTakesAlpha && frame.has_alpha != 0 && target.samples == 4) {
    int row = pixel;
    int col = take(row, p.cols);
    color.a = read_color(nearest_pixel(row, p.rows, p.source_rows), nearest_pixel(col, p.cols, p.source_cols), false).a;
  }
  if (CLAMPS(target)) color.rgb = clamp_color(color.rgb);
  ivec2 space = WORKING_SPACE(target);
  if (space != SPACE_OF(target)) {
    color.rgb = CONVERT(target, color.rgb, space, SPACE_OF(target));
    if (target.holds_halves == 0) color.rgb = clamp_color(color.rgb);
  }
  put_pixel(pixel, p.cols, color);
}
