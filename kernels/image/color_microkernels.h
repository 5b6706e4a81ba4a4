// Arithmetic on lines of colours. All of it works in place.
#pragma once

#include "kernels/image/color_line.h"
#include "kernels/simd/dispatch.h"
#include "runtime/core/color_space.h"

namespace lutra::kernels {

struct ColorMicrokernels {
  void (*multiply)(const ColorMatrix& matrix, int64_t count, ColorLine& line);
  void (*convert)(const ColorConversion& conversion, int64_t count, ColorLine& line);
  /// Holds numbers between 0 and 1. NaN becomes zero.
  void (*clamp)(float* channel, int64_t count);
  /// `white` is the number of both white and full alpha. Colours beyond it stay if `is_unbounded`.
  void (*straighten)(float white, bool is_unbounded, int64_t count, ColorLine& line);
  /// Alpha is first rounded to so many steps, unless that is zero.
  void (*premultiply)(float alpha_steps, int64_t count, ColorLine& line);
  /// Adds `period` numbers, again and again. That is a power of two, and `pattern` has twice as
  /// many.
  void (*add_pattern)(const float* pattern, int64_t period, int64_t count, float* channel);
  void (*fill)(float value, int64_t count, float* channel);
  /// Reads `count` floats that lie `step` apart, times `scale` plus `bias`.
  void (*gather)(const float* first, int64_t step, float scale, float bias, int64_t count,
                 float* channel);

  /// Channel c is lane `lanes[c]` of each quad times `scale`.
  void (*from_quads)(const float* quads, const int (&lanes)[4], float scale, int64_t count,
                     ColorLine& line);
  /// Sets `count` quads to the line times `scale`, or adds that to them. It touches no others.
  void (*to_quads)(const ColorLine& line, float scale, bool adds, int64_t count, float* quads);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(ColorMicrokernels, kColors, color_microkernels)

}  // namespace lutra::kernels
