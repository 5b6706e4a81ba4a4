// Finds the pixels that a position of a grid reads.

// The taps along an axis: 1 for the nearest pixel, 2 for a linear filter and 4 for a cubic one.
layout(constant_id = FIRST_GRID_SETTING) const int kTaps = 2;
// The GridPadding: zeros, the border or a reflection.
layout(constant_id = FIRST_GRID_SETTING + 1) const int kPadding = 0;
layout(constant_id = FIRST_GRID_SETTING + 2) const bool kAlignsCorners = false;

INPUT(2, grid)

float apply_padding(float position, float size) {
  if (kPadding == 0) return position;
  if (kPadding == 2) {
    float start = kAlignsCorners ? 0 : -0.5;
    float period = 2 * (size - 1 - 2 * start);
    float away = abs(position - start);
    // A rounded quotient may miss by one, which `abs` mends.
    float folded = abs(away - period * floor(away / period));
    position = start + min(folded, abs(period - folded));
  }
  return isnan(position) ? 0 : clamp(position, 0, size - 1);
}

float cubic(float offset) {
  const float kA = -0.75;
  float x = abs(offset);
  return x <= 1 ? ((kA + 2) * x - (kA + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * kA;
}

// The pixels that a position reads along one axis. One that is outside, or NaN, is -1.
struct Taps {
  ivec4 pixels;
  vec4 weights;
};

Taps find_taps(float coordinate, float size) {
  precise float position =
      kAlignsCorners ? (coordinate + 1) * 0.5 * (size - 1) : ((coordinate + 1) * size - 1) * 0.5;
  if (kTaps < 4) position = apply_padding(position, size);
  float base = kTaps == 1 ? roundEven(position) : floor(position);
  Taps taps = Taps(ivec4(-1), vec4(1 - (position - base), position - base, 0, 0));
  [[unroll]] for (int tap = 0; tap < kTaps; ++tap) {
    float pixel = kTaps < 4 ? base + tap : apply_padding(base + (tap - 1), size);
    if (pixel >= 0 && pixel < size) taps.pixels[tap] = int(pixel);
    if (kTaps != 2) taps.weights[tap] = kTaps == 1 ? 1 : cubic(position - base - (tap - 1));
  }
  return taps;
}
