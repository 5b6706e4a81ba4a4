#version 450
#extension GL_GOOGLE_include_directive : require
// Samples images at the positions of a grid: one pixel by one quad of channels.
#include "common.glsl"
PARAMETERS(WarpParameters);
#include "store.glsl"

#define FIRST_GRID_SETTING 7
#include "grid.glsl"

INPUT(1, source)

void main() {
  int pixel = thread_index();
  if (pixel >= head.end_thread) return;
  int channel = 4 * take(pixel, quads_in(p.channels));
  int lanes = p.channels - channel;
  int image = pixel / p.pixels;
  Taps cols = find_taps(grid_at(2 * pixel), p.cols);
  Taps rows = find_taps(grid_at(2 * pixel + 1), p.rows);
  vec4 total = vec4(0);
  [[unroll]] for (int y = 0; y < kTaps; ++y) {
    [[unroll]] for (int x = 0; x < kTaps; ++x) {
      if (min(rows.pixels[y], cols.pixels[x]) < 0) continue;
      int at = ((image * p.rows + rows.pixels[y]) * p.cols + cols.pixels[x]) * p.channels + channel;
      total += rows.weights[y] * cols.weights[x] * LOAD(source, kAlignedResult, at, lanes);
    }
  }
  store(total, pixel * p.channels + channel, 1, lanes);
}
