// Turns the colour of a frame's pixel into a model's channels. The shader includes frame.glsl first.

layout(constant_id = 11) const int kChannels = 3;
layout(constant_id = 12) const bool kIsBlueFirst = false;

bool is_frame_plain(bool interpolates) {
  return frame.bits == 8 && !interpolates && frame.is_premultiplied == 0 && WORKING_SPACE(frame) == SPACE_OF(frame);
}

vec4 to_working_space(vec4 stored, bool interpolates) {
  vec4 color = straighten(stored);
  ivec2 space = WORKING_SPACE(frame);
  color.rgb = CONVERT(header, color.rgb, SPACE_OF(frame), space);
  bool clamps = CLAMPS(frame) && (frame.bits > 8 || interpolates || space != SPACE_OF(frame));
  return vec4(clamps ? clamp_color(color.rgb) : color.rgb, color.a);
}

// The parameters have `luma` and `levels`.
vec4 to_channels(vec4 color) {
  if (kIsBlueFirst) color = color.bgra;
  if (kChannels == 1) color.x = dot(color.rgb, VEC3(p.luma, 0));
  [[unroll]] for (int c = 0; c < kChannels; ++c) color[c] = (color[c] - p.levels.mean[c]) / p.levels.deviation[c];
  return color;
}
