#version 450
#extension GL_GOOGLE_include_directive : require
// Lays an upright picture out in a frame. A thread makes words, since bytes cannot be stored.
#include "common.glsl"
layout(push_constant) uniform Push { Head head; };
#include "color.glsl"

layout(binding = 0) buffer Frame { FrameHeader unread; uint words[]; };
layout(binding = 1) readonly buffer Picture { FrameHeader header; uint picture[]; };
FrameLayout frame;

// The picture's pixel at a place in the slot's planes, or the nearest one.
int pixel_at(ivec2 staged) {
  ivec2 inside = clamp(staged - ivec2(frame.left, frame.top), ivec2(0), ivec2(frame.width, frame.height) - 1);
  ivec2 at = REVERSE(frame, inside);
  return frame.transposes != 0 ? at.x * frame.height + at.y : at.y * frame.width + at.x;
}

bool is_wide() { return !kPlain && frame.is_wide != 0; }

ivec2 position(int index, int width) {
  int x = take(index, width);
  return ivec2(x, index);
}

ivec3 bytes_at(ivec2 staged) { return ivec3((uvec3(picture[pixel_at(staged)]) >> uvec3(0, 8, 16)) & 255u); }

#define FACTORS(at) ivec3(frame.from_bytes[at], frame.from_bytes[at + 1], frame.from_bytes[at + 2])

// Y, U or V, from four times a colour.
int mix_plane(ivec3 factors, ivec3 sum, int zero) {
  return clamp(zero + ((factors.x * sum.x + factors.y * sum.y + factors.z * sum.z + 0x20000) >> 18), 0, 255);
}

uint luma_at(int index) {
  ivec2 at = position(index, frame.pitch);
  return is_wide() ? picture[2 * pixel_at(at)] : mix_plane(FACTORS(0), 4 * bytes_at(at), frame.black);
}

uint chroma_at(int plane, int index) {
  ivec2 corner = 2 * position(index, frame.chroma_width) - ivec2(frame.odd_left, frame.odd_top);
  if (!is_wide()) {
    ivec3 sum = bytes_at(corner) + bytes_at(corner + ivec2(1, 0)) + bytes_at(corner + ivec2(0, 1)) + bytes_at(corner + 1);
    return mix_plane(plane == 1 ? FACTORS(3) : FACTORS(6), sum, 128);
  }
  float sum = 0;
  [[dont_unroll]] for (int at = 0; at < 4; ++at) {
    float weight = frame.averages_chroma != 0 ? 0.25 : header.drawn[at >> 1] * header.drawn[2 + (at & 1)];
    sum += weight * bitfieldExtract(picture[2 * pixel_at(corner + ivec2(at & 1, at >> 1)) + 1], 16 * (plane - 1), 16);
  }
  return uint(clamp(sum / kChromaScale - kChromaBias + 0.5, 0, (1 << frame.bits) - 1));
}

// The sample that starts at a byte, in a format of one or three samples.
uint sample_at(int at, int bytes) {
  if (frame.samples == 3) {
    int index = at / bytes;
    int bit = 8 * bytes * take(index, 3);
    return bitfieldExtract(picture[bytes * pixel_at(position(index, frame.pitch)) + (bit >> 5)], bit & 31, 8 * bytes);
  }
  int plane = at < frame.starts[1] ? 0 : at < frame.starts[2] ? 1 : 2;
  int index = (at - (plane == 0 ? 0 : plane == 1 ? frame.starts[1] : frame.starts[2])) >> (bytes - 1);
  return (plane == 0 ? luma_at(index) : chroma_at(plane, index)) << frame.shift;
}

uint word_at(int index) {
  if (frame.samples == 4) {
    int more = is_wide() ? 1 : 0;
    return picture[(pixel_at(position(index >> more, frame.pitch)) << more) + (index & more)];
  }
  int bytes = kPlain || frame.bits == 8 ? 1 : 2;
  uint word = 0;
  for (int byte = 0; byte < 4; byte += bytes) word |= sample_at(4 * index + byte, bytes) << 8 * byte;
  return word;
}

void encode(int index) { words[index] = word_at(index); }

void main() {
  frame = header.frame;
  SHARE_OUT(frame.bits == 8 && frame.is_wide == 0, quads_in(frame.starts[3]), encode);
}
