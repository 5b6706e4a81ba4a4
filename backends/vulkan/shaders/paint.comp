#version 450
#extension GL_GOOGLE_include_directive : require
// Turns a picture into a model's input, or into CLIP tiles: convert, resize, pad and normalize.
#include "common.glsl"
PARAMETERS(PaintParameters);
#include "color.glsl"

layout(constant_id = 13) const int kSource = kFromFrame;
layout(constant_id = 14) const bool kShrinks = false;

layout(binding = 0) writeonly buffer Result { float result[]; };
layout(binding = 1) readonly buffer Frame { FrameHeader header; uint words[]; };
INPUT(1, planes)
#include "frame.glsl"
#include "decode.glsl"

bool interpolates() { return !kShrinks && frame.is_sited != 0; }

vec4 sample_at(int row, int col) {
  if (kSource == kFromFrame) return read_color(row, col, interpolates());
  vec4 colour = vec4(0);
  [[unroll]] for (int c = 0; c < 3; ++c) {
    int at = (c * p.canvas.rows.inputs + row) * p.canvas.cols.inputs + col;
    colour[c] = kSource == kFromFloatPlanes ? planes_at(at) : planes_at(at) / 255;
  }
  return colour;
}

#include "taps.glsl"

void paint(int pixel) {
  int row = pixel;
  int col = take(row, p.canvas.cols.outputs);
  vec4 colour = resample(p.canvas, row, col);
  if (is_padding(p.canvas, row, col)) {
    colour.a = 0;
  } else if (!kPlain) {
    colour = to_working_space(colour, interpolates());
  }
  colour = to_channels(colour);

  int at = pixel * p.canvas.inner;
  int step = 1;
  if (p.tile_size > 0) {
    step = p.tile_size * p.tile_size;
    at = take(row, p.tile_size) * p.tile_size + take(col, p.tile_size);
    at += (row * (p.canvas.cols.outputs / p.tile_size) + col) * 3 * step;
  }
  [[unroll]] for (int c = 0; c < kChannels; ++c) result[at + c * step] = colour[c];
}

void main() {
  if (kSource == kFromFrame) frame = header.frame;
  bool is_plain = kSource != kFromFrame || is_frame_plain(interpolates());
  SHARE_OUT(is_plain, p.canvas.rows.outputs * p.canvas.cols.outputs, paint);
}
