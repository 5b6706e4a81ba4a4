// Reads the pixels of a frame, in any format. The shader declares `header` and `words` first.

FrameLayout frame;

int start_of(int plane) { return plane == 0 ? frame.starts[0] : plane == 1 ? frame.starts[1] : frame.starts[2]; }

int byte_at(int at) { return int(bitfieldExtract(words[at >> 2], 8 * (at & 3), 8)); }
uint short_at(int at) { return bitfieldExtract(words[at >> 2], 8 * (at & 2), 16); }

// A pixel of the picture, counted in the planes that the slot holds.
ivec2 staged(int row, int col) {
  return REVERSE(frame, frame.transposes != 0 ? ivec2(row, col) : ivec2(col, row)) + ivec2(frame.left, frame.top);
}

// For a frame of bytes, whose chroma is not interpolated.
ivec4 read_bytes(int row, int col) {
  ivec2 stored = staged(row, col);
  int at = stored.y * frame.pitch + stored.x;
  if (frame.samples == 4) {
    ivec4 bytes = ivec4((uvec4(words[at]) >> uvec4(0, 8, 16, 24)) & 255u);
    return ivec4(frame.is_blue_first != 0 ? bytes.zyx : bytes.xyz, frame.has_alpha != 0 ? bytes.w : 255);
  }
  if (frame.samples == 3) return ivec4(byte_at(3 * at), byte_at(3 * at + 1), byte_at(3 * at + 2), 255);
  if (frame.is_yuv == 0) return ivec4(ivec3(byte_at(at)), 255);

  ivec2 block = (stored + ivec2(frame.odd_left, frame.odd_top)) >> 1;
  int chroma = block.y * frame.chroma_width + block.x;
  int u = byte_at(frame.starts[1] + chroma) - 128;
  int v = byte_at(frame.starts[2] + chroma) - 128;
  ivec3 color = frame.from_y * (byte_at(at) - frame.black) +
                ivec3(frame.red_from_v * v, frame.green_from_u * u + frame.green_from_v * v,
                      frame.blue_from_u * u);
  return ivec4(clamp((color + 0x8000) >> 16, 0, 255), 255);
}

float plane_at(int plane, int at) {
  if (frame.bits == 8) return byte_at(start_of(plane) + at);
  return bitfieldExtract(short_at(start_of(plane) + 2 * at), frame.shift, frame.bits);
}

vec3 read_yuv(ivec2 stored, bool interpolates) {
  ivec2 pixel = stored + ivec2(frame.odd_left, frame.odd_top);
  ivec2 side = pixel & 1;
  ivec2 own = pixel >> 1;
  ivec2 next = clamp(own + 2 * side - 1, ivec2(0), ivec2(frame.chroma_width, frame.chroma_height) - 1);
  vec2 share = interpolates ? vec2(header.neighbour[2 + side.x], header.neighbour[side.y]) : vec2(0);
  vec3 yuv = vec3(plane_at(0, stored.y * frame.pitch + stored.x), 0, 0);
  [[dont_unroll]] for (int corner = 0; corner < (interpolates ? 4 : 1); ++corner) {
    bvec2 is_next = bvec2(corner & 1, corner & 2);
    ivec2 block = ivec2(is_next.x ? next.x : own.x, is_next.y ? next.y : own.y);
    vec2 weights = mix(1 - share, share, is_next);
    int at = block.y * frame.chroma_width + block.x;
    yuv.yz += weights.x * weights.y * vec2(plane_at(1, at), plane_at(2, at));
  }
  vec3 color = MULTIPLY(header.to_rgb, 0, yuv);
  return frame.bits == 8 ? clamp(color, 0, 1) : color;
}

// A half that is NaN reads as zero, and an infinite one as the largest.
vec4 finite_halves(uvec2 pair) {
  vec4 halves = unpack_halves(pair);
  return mix(clamp(halves, -65504, 65504), vec4(0), isnan(halves));
}

// The colour as it is stored. `interpolates` holds only for a frame that is sited.
vec4 read_color(int row, int col, bool interpolates) {
  if (kPlain || (frame.bits == 8 && !interpolates)) return vec4(read_bytes(row, col)) / 255;
  ivec2 stored = staged(row, col);
  if (frame.is_yuv != 0) return vec4(read_yuv(stored, interpolates), 1);
  int at = stored.y * frame.pitch + stored.x;
  if (frame.samples == 1) return vec4(vec3(short_at(2 * at)) / 65535, 1);
  if (frame.samples == 3) return vec4(vec3(short_at(6 * at), short_at(6 * at + 2), short_at(6 * at + 4)) / 65535, 1);
  vec4 color;
  if (frame.bits == 10) {
    color = vec4((uvec4(words[at]) >> uvec4(0, 10, 20, 30)) & 1023u) / vec4(1023, 1023, 1023, 3);
  } else {
    uvec2 pair = uvec2(words[2 * at], words[2 * at + 1]);
    color = frame.holds_halves != 0 ? finite_halves(pair) : vec4(unpackUnorm2x16(pair.x), unpackUnorm2x16(pair.y));
  }
  return vec4(frame.is_blue_first != 0 ? color.bgr : color.rgb, frame.has_alpha != 0 ? color.a : 1);
}

// Undoes the frame's premultiplication, if it has any.
vec4 straighten(vec4 color) {
  if (frame.is_premultiplied == 0 || color.a >= 1 - kClearAlpha) return color;
  vec3 straight = color.a > kClearAlpha ? color.rgb / color.a : vec3(0);
  return vec4(frame.holds_halves != 0 ? straight : clamp(straight, 0, 1), color.a);
}
