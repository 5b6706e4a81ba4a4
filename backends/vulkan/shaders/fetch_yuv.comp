#version 450
#extension GL_GOOGLE_include_directive : require
// Packs one plane of a YUV image into a slot. Its sampler converts nothing, so that the frame gets
// the CPU's arithmetic. It has a layout of its own, since that sampler is part of the pipeline.
#include "common.glsl"
PARAMETERS(YuvPlaneParameters);

layout(binding = 0) writeonly buffer Slot { uint words[]; };
layout(binding = 1) uniform sampler2D picture;

void main() {
  int index = thread_index();
  if (index >= head.end_thread) return;
  int lanes = p.bits == 8 ? 4 : 2;
  vec4 samples = vec4(0);
  for (int lane = 0; lane < lanes; ++lane) {
    int row = min(lanes * index + lane, p.samples - 1);
    int col = take(row, p.cols);
    vec2 centre = vec2(ivec2(p.left, p.top) + p.step * ivec2(col, row)) + 0.5;
    samples[lane] = textureLod(picture, centre / vec2(p.width, p.height), 0)[p.component];
  }
  uvec2 deep = uvec2(samples.xy * 1023 + 0.5) << uvec2(6, 22);
  words[p.first_word + index] = p.bits == 8 ? packUnorm4x8(samples) : deep.x | deep.y;
}
