// Writes the upright picture from which encode.comp fills a frame. Each pixel is already in the
// frame's format, except that bytes of grey and of unsited YUV are still RGB.

layout(binding = 0) buffer Picture { FrameHeader target_header; uint picture[]; };
FrameLayout target;

uint pack_bytes(vec4 color) { return pack_bytes(ivec4(clamp(color, 0, 1) * 255 + 0.5)); }

// Bayer's matrix, as runtime/core/dither.h has it.
float dither_at(int row, int col) {
  ivec2 at = REVERSE(target, target.transposes != 0 ? ivec2(row, col) : ivec2(col, row)) +
             ivec2(target.dither_left, target.dither_top);
  ivec3 high = (ivec3(at.x ^ at.y) >> ivec3(0, 1, 2)) & 1;
  ivec3 low = (ivec3(at.y) >> ivec3(0, 1, 2)) & 1;
  return (dot(vec3(2 * high + low), vec3(16, 4, 1)) + 0.5) / 64 - 0.5;
}

bool is_target_plain() { return target.bits == 8 && target.is_wide == 0 && target.dithers == 0; }

// `color` is straight, and in the frame's space. It has no NaN, unless the frame holds halves.
void put_pixel(int pixel, int cols, vec4 color) {
  color.a = clamp_color(color.aaa).x;
  if (!kPlain && target.is_premultiplied != 0 && target.bits == 10) color.a = floor(3 * color.a + 0.5) / 3;
  if (target.is_premultiplied != 0 || (target.samples == 4 && target.has_alpha == 0)) color.rgb *= color.a;
  if (target.has_alpha == 0) color.a = 1;
  if (target.is_blue_first != 0) color = color.bgra;
  float dither = !kPlain && target.dithers != 0 ? dither_at(pixel / cols, pixel % cols) : 0;
  if (kPlain || target.is_wide == 0) {
    picture[pixel] = kPlain || target.bits == 8 ? pack_bytes(vec4(color.rgb + dither / 255, color.a))
                                      : uint(dot(floor(color.rg * 1023 + 0.5), vec2(1, 1024))) |
                                            uint(color.b * 1023 + 0.5) << 20 | uint(color.a * 3 + 0.5) << 30;
    return;
  }
  uvec2 pair;
  if (target.samples == 1) {
    vec3 yuv = MULTIPLY(target_header.from_rgb, 0, color.rgb);
    uvec2 chroma = uvec2(clamp((yuv.yz + kChromaBias) * kChromaScale + 0.5, 0, 65535));
    pair = uvec2(clamp(yuv.x + dither + 0.5, 0, (1 << target.bits) - 1), chroma.x | chroma.y << 16);
  } else if (target.holds_halves != 0) {
    color = mix(clamp(color, -65504, 65504), vec4(0), isnan(color));
    pair = uvec2(packHalf2x16(color.rg), packHalf2x16(color.ba));
  } else {
    pair = uvec2(packUnorm2x16(color.rg), packUnorm2x16(color.ba));
  }
  picture[2 * pixel] = pair.x;
  picture[2 * pixel + 1] = pair.y;
}
