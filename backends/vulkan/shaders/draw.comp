#version 450
#extension GL_GOOGLE_include_directive : require
// Converts a model's output to an upright picture.
#include "common.glsl"
PARAMETERS(DrawParameters);
#include "color.glsl"
#include "picture.glsl"

layout(constant_id = 11) const int kChannels = 3;
layout(constant_id = 12) const bool kIsBlueFirst = false;
layout(constant_id = 13) const bool kTakesAlpha = false;

INPUT(1, source)
layout(binding = 2) readonly buffer Frame { FrameHeader header; uint words[]; };
#include "frame.glsl"

// The source's pixel under the centre of one of the result's. The product may need 64 bits.
int nearest_pixel(int at, int length, int source_length) {
  if (length == source_length) return at;
  int guess = int((at + 0.5) / length * source_length);
  int excess = (2 * at + 1) * source_length - 2 * length * guess;
  return guess + (excess < 0 ? -1 : excess >= 2 * length ? 1 : 0);
}

bool takes_alpha() { return kTakesAlpha && frame.has_alpha != 0 && target.samples == 4; }

void draw(int pixel) {
  vec4 color = vec4(1);
  [[unroll]] for (int c = 0; c < max(kChannels, 3); ++c) {
    int channel = kChannels == 1 ? 0 : c;
    color[c] = source_at(kChannels * pixel + channel) * p.levels.deviation[channel] + p.levels.mean[channel];
  }
  if (kIsBlueFirst) color = color.bgra;
  if (kChannels == 4 && target.is_mask != 0) color = color.aaaa;
  if (takes_alpha()) {
    int row = pixel;
    int col = take(row, p.cols);
    row = nearest_pixel(row, p.rows, p.source_rows);
    col = nearest_pixel(col, p.cols, p.source_cols);
    ivec2 stored = staged(row, col);
    color.a = kPlain ? (words[stored.y * frame.pitch + stored.x] >> 24) / 255.0 : read_color(row, col, false).a;
  }
  if (CLAMPS(target)) color.rgb = clamp_color(color.rgb);
  ivec2 space = WORKING_SPACE(target);
  if (!kPlain && space != SPACE_OF(target)) {
    color.rgb = CONVERT(target_header, color.rgb, space, SPACE_OF(target));
    if (target.holds_halves == 0) color.rgb = clamp_color(color.rgb);
  }
  put_pixel(pixel, p.cols, color);
}

void main() {
  if (kTakesAlpha) frame = header.frame;
  target = target_header.frame;
  bool is_plain = is_target_plain() && WORKING_SPACE(target) == SPACE_OF(target) && (!takes_alpha() || frame.bits == 8);
  SHARE_OUT(is_plain, p.rows * p.cols, draw);
}
