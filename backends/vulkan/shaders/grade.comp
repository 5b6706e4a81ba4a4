#version 450
#extension GL_GOOGLE_include_directive : require
// A lookup table from a frame to an upright picture. ops::GradeFrames has the rules.
#include "common.glsl"
PARAMETERS(GradeParameters);
#include "color.glsl"
#include "picture.glsl"
#include "lattice.glsl"

layout(constant_id = 14) const bool kKeepsAlpha = false;
layout(constant_id = 15) const bool kExtends = false;
layout(constant_id = 16) const int kLevels = 256;
// Whether each byte has a level of its own.
layout(constant_id = 17) const bool kHasByteLevels = true;

layout(binding = 1) readonly buffer Frame { FrameHeader header; uint words[]; };
TEXELS(5, levels)
#include "frame.glsl"

Cell cell_of(vec3 color) {
  vec3 place = (color - p.least) * ((kLevels - 1) / (p.most - p.least));
  vec3 index = floor(clamp(place, 0, kLevels - 2));
  vec3 level;
  [[unroll]] for (int c = 0; c < 3; ++c) {
    int at = c * kLevels + int(index[c]);
    level[c] = levels_at(at) + (place[c] - index[c]) * (levels_at(at + 1) - levels_at(at));
  }
  return find_cell(0, level);
}

vec3 look_up_color(vec3 color) {
  if (!kExtends) return look_up(cell_of(color), 0).rgb;
  vec3 edge = clamp(color, p.least, p.most);
  vec3 overhang = abs(color - edge);
  float farthest = max(overhang.r, max(overhang.g, overhang.b));
  float reach = max(1, 2 * farthest / (p.most - p.least));
  vec3 sum = vec3(0);
  [[dont_unroll]] for (int turn = 0; turn < (farthest > 0 ? 2 : 1); ++turn) {
    vec3 result = look_up(cell_of(edge - turn * (color - edge) / reach), 0).rgb;
    sum = turn == 0 ? result : sum + reach * (sum - result);
  }
  return sum;
}

vec4 grade_bytes(int row, int col) {
  ivec4 bytes = read_bytes(row, col);
  Cell cell = kHasByteLevels
                  ? find_cell(0, vec3(levels_at(bytes.x), levels_at(256 + bytes.y), levels_at(512 + bytes.z)))
                  : cell_of(vec3(bytes) / 255);
  return vec4(clamp_color(look_up_roughly(cell).rgb), bytes.w / 255.0);
}

vec4 grade_color(int row, int col, bool shares_grid, ivec2 space, ivec2 target_space) {
  vec4 original = straighten(read_color(row, col, frame.is_sited != 0 && !shares_grid));
  vec3 before = CONVERT(header, original.rgb, SPACE_OF(frame), space);
  if (!kExtends && CLAMPS(frame)) before = clamp_color(before);
  vec3 after = look_up_color(before);
  bool comes_back = SPACE_OF(frame) == target_space;
  if (kExtends && comes_back && space != target_space && all(lessThan(abs(after - before), vec3(kUnmoved)))) {
    after = original.rgb;
  } else {
    if (!kExtends && CLAMPS(target)) after = clamp_color(after);
    after = CONVERT(header, after, space, target_space);
  }
  bool keeps_yuv = kExtends && shares_grid && frame.bits > 8 && target.bits > 8 && comes_back;
  return vec4(keeps_yuv || target.holds_halves != 0 ? after : clamp_color(after), original.a);
}

bool shares_grid() { return frame.is_yuv != 0 && frame.chroma_grid == target.chroma_grid; }
ivec2 target_space() { return target.is_mask != 0 ? WORKING_SPACE(frame) : SPACE_OF(target); }

void grade(int pixel) {
  int row = pixel;
  int col = take(row, p.cols);
  if (!kPlain && pixel == 0) target_header.frame.averages_chroma = shares_grid() ? 1 : 0;
  vec4 color = kPlain ? grade_bytes(row, col) : grade_color(row, col, shares_grid(), WORKING_SPACE(frame), target_space());
  put_pixel(pixel, p.cols, vec4(color.rgb, kKeepsAlpha ? color.a : 1));
}

void main() {
  frame = header.frame;
  target = target_header.frame;
  ivec2 space = WORKING_SPACE(frame);
  bool is_plain = is_target_plain() && frame.bits == 8 && frame.is_sited == 0 && frame.is_premultiplied == 0 &&
                  space == SPACE_OF(frame) && space == target_space();
  SHARE_OUT(is_plain, frame.width * frame.height, grade);
}
