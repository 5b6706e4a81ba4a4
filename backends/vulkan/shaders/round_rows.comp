#version 450
#extension GL_GOOGLE_include_directive : require
// Rounds each line of [outer, extent, inner] to 256 levels over its own range.
#include "common.glsl"
PARAMETERS(LineParameters);

// Whether a thread packs a word of codes for dynamic.comp. Otherwise it gives back one float.
layout(constant_id = 7) const bool kPacks = false;
layout(constant_id = 8) const bool kHasBounds = false;

layout(binding = 0) writeonly buffer Floats { float floats[]; };
layout(binding = 0) writeonly buffer Words { uint words[]; };
INPUT(1, source)
INPUT(2, lows)
INPUT(3, highs)
TEXELS(5, low_bound)
TEXELS(6, high_bound)

// kLeastRowScale, which is 2^-120.
const float kLeastScale = 7.52316385e-37;

void main() {
  int index = thread_index();
  if (index >= head.end_thread) return;
  int quads = quads_in(p.extent);
  int line = kPacks ? index / quads : index / (p.extent * p.inner) * p.inner + index % p.inner;
  vec4 ends = vec4(lows_at(line), highs_at(line), 0, 0);
  if (kHasBounds) ends.zw = vec2(low_bound_at(0), high_bound_at(0));
  float low = min(min(ends.x, ends.z), 0);
  precise float scale = max(max(ends.y, ends.w), 0) / 255 - low / 255;
  bool is_finite = is_under(ends, INFINITY);
  bool has_levels = is_finite && scale >= kLeastScale;
  precise float inverse = has_levels ? 1 / scale : 0;
  float zero = has_levels ? roundEven(-low * inverse) : 0;
  if (!has_levels) scale = is_finite ? 0 : NAN;

  int first = kPacks ? 4 * (index - line * quads) : 0;
  int lanes = kPacks ? p.extent - first : 1;
  vec4 value = GATHER(source, kPacks ? line * p.extent + first : index, 1, lanes);
  vec4 codes = has_levels ? clamp(roundEven(value * inverse) + zero, 0, 255) : vec4(0);
  if (!kPacks) {
    floats[index] = (codes.x - zero) * scale;
    return;
  }
  int row = line * (quads + 2);
  words[row + (first >> 2)] = pack_bytes((ivec4(codes) - 128) * ivec4(lessThan(ivec4(0, 1, 2, 3), ivec4(lanes))));
  if (first > 0) return;
  words[row + quads] = floatBitsToUint(scale);
  words[row + quads + 1] = uint(int(zero) - 128);
}
