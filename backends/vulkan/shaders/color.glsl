// What every shader of frames shares. runtime/core/color_space.h describes a conversion.
#include "runtime/core/color_numbers.h"

// The values of TransferFunction.
const int kSrgb = 0;
const int kLinear = 1;
const int kHlg = 3;
const int kPq = 4;

// Mirrors a position as a frame's orientation asks. It is its own inverse.
#define REVERSE(header, at)                                                 \
  ivec2(header.reverses_cols != 0 ? header.width - 1 - (at).x : (at).x, \
        header.reverses_rows != 0 ? header.height - 1 - (at).y : (at).y)

#define VEC3(numbers, at) vec3(numbers[at], numbers[(at) + 1], numbers[(at) + 2])
// Applies the ColorMatrix that starts at `numbers[at]`.
#define MULTIPLY(numbers, at, color) \
  ((color) * mat3(VEC3(numbers, at), VEC3(numbers, (at) + 3), VEC3(numbers, (at) + 6)) + VEC3(numbers, (at) + 9))

// NaN is black.
vec3 clamp_color(vec3 color) { return clamp(mix(color, vec3(0), isnan(color)), 0, 1); }

vec3 power(vec3 x, float exponent) { return pow(max(x, 1e-30), vec3(exponent)); }

// The gamma, offset, knee and slope.
vec4 power_curve(int transfer) {
  return transfer == kSrgb ? vec4(kSrgbGamma, kSrgbOffset, kSrgbKnee, kSrgbSlope)
                           : vec4(kBt709Gamma, kBt709Offset, kBt709Knee, kBt709Slope);
}

// Both curves take magnitudes.
vec3 to_light(int transfer, vec3 x) {
  if (transfer == kLinear) return x;
  if (transfer == kHlg) return mix(x * x / 3, (exp((min(x, 1) - kHlgC) / kHlgA) + kHlgB) / 12, greaterThan(x, vec3(0.5)));
  if (transfer == kPq) {
    vec3 root = power(min(x, 1), 1 / kPqM2);
    return kPqPeak * power((root - kPqC1) / (kPqC2 - kPqC3 * root), 1 / kPqM1);
  }
  vec4 curve = power_curve(transfer);
  return mix(x * curve.w, power((x + curve.y) / (1 + curve.y), curve.x), greaterThan(x, curve.zzz));
}

vec3 from_light(int transfer, vec3 x) {
  if (transfer == kLinear) return x;
  if (transfer == kHlg) return mix(sqrt(3 * x), kHlgA * log(max(12 * x - kHlgB, kHlgB)) + kHlgC, greaterThan(x, vec3(1.0 / 12)));
  if (transfer == kPq) {
    vec3 root = power(x / kPqPeak, kPqM1);
    return power((kPqC1 + kPqC2 * root) / (1 + kPqC3 * root), kPqM2);
  }
  vec4 curve = power_curve(transfer);
  return mix(x / curve.w, (1 + curve.y) * power(x, 1 / curve.x) - curve.y, greaterThan(x, vec3(curve.z * curve.w)));
}

float compressing_gain(float luminance) {
  float bright = max(luminance, kToneKnee);
  return (kToneScale * log(bright / kToneKnee - kToneShift) + kToneLift) / bright;
}

float expanding_gain(float luminance) {
  float bright = max(luminance, kToneSlope * kToneKnee);
  return kToneKnee * (exp((min(bright, kToneBrightest) - kToneLift) / kToneScale) + kToneShift) / bright;
}

// A space is its primaries and its transfer function. `matrix` changes the primaries, and the
// other two give luminance before and after that.
vec3 convert(vec3 color, ivec2 from, ivec2 to, mat3 matrix, vec3 before, vec3 after) {
  bool from_hdr = from.y >= kHlg;
  bool to_hdr = to.y >= kHlg;
  color = sign(color) * to_light(from.y, abs(color));
  if (from.y == kHlg) color *= pow(max(dot(color, before), kLeastLuminance), kHlgGamma - 1);
  if (from_hdr && !to_hdr) color *= compressing_gain(dot(color, before));
  if (from.x != to.x) color = color * matrix;
  if (to_hdr && !from_hdr) color *= expanding_gain(dot(color, after));
  if (to.y == kHlg) color *= pow(max(dot(color, after), kLeastLuminance), 1 / kHlgGamma - 1);
  return sign(color) * from_light(to.y, abs(color));
}

#define SPACE_OF(header) ivec2(header.primaries, header.transfer)
#define GAMUT_ROW(header, from, to, row) VEC3(header.gamuts, 9 * (3 * (from).x + (to).x) + 3 * (row))
// Any header has the numbers for all primaries.
#define CONVERT(header, color, from, to)                                                                   \
  ((from) == (to) ? (color)                                                                                \
                  : convert(color, from, to,                                                               \
                            mat3(GAMUT_ROW(header, from, to, 0), GAMUT_ROW(header, from, to, 1),           \
                                 GAMUT_ROW(header, from, to, 2)),                                          \
                            VEC3(header.luminances, 3 * (from).x), VEC3(header.luminances, 3 * (to).x)))

// The node's WorkingSpace.
layout(constant_id = 7) const bool kFollowsFrame = false;
layout(constant_id = 8) const int kPrimaries = 0;
layout(constant_id = 9) const int kTransfer = 0;

#define WORKING_SPACE(header) (kFollowsFrame || header.is_mask != 0 ? SPACE_OF(header) : ivec2(kPrimaries, kTransfer))
#define CLAMPS(header) (!kFollowsFrame || header.holds_halves == 0)

// A frame may change from run to run, so each shader is dispatched twice, and one of the two has
// nothing to do. The first takes plain bytes, and is spared the code and the registers of the rest.
// The second has few threads, which each take this many turns.
layout(constant_id = 10) const int kTurns = 0;
const bool kPlain = kTurns == 0;

// Calls `body(index)` for this thread's share of `count`.
#define SHARE_OUT(is_plain, count, body)                                           \
  int thread = thread_index();                                                     \
  if ((is_plain) != kPlain || thread >= head.end_thread) return;                   \
  if (kPlain) {                                                                    \
    if (thread < (count)) body(thread);                                            \
    return;                                                                        \
  }                                                                                \
  int first = take(thread, kWorkgroupSize);                                        \
  first += thread * kWorkgroupSize * kTurns;                                       \
  int end = min(count, first + kWorkgroupSize * kTurns);                           \
  [[dont_unroll]] for (int index = first; index < end; index += kWorkgroupSize) body(index)
