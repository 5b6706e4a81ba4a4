// Conversions between the samples of a line of an image, at any depth, and floats.
#pragma once

#include "kernels/image/color_line.h"
#include "kernels/image/pixel_microkernels.h"
#include "runtime/core/pixel_format.h"

namespace lutra::kernels {

/// None touches a byte of the image beyond its `count` pixels, which fit in a ColorLine.
struct SampleMicrokernels {
  /// For three or four samples a pixel, whose colours run from 0 to 1. With three, alpha is
  /// undefined.
  void (*load_pixels)(SampleLayout layout, Samples pixels, int64_t count, ColorLine& line);
  void (*store_pixels)(SampleLayout layout, const ColorLine& line, int64_t count, Samples pixels);
  /// For one sample a pixel. It sets floats to the stored numbers times `weight`, or adds that.
  void (*load_plane)(SampleLayout layout, Samples samples, int64_t count, float weight, bool adds,
                     float* numbers);
  void (*store_plane)(SampleLayout layout, const float* numbers, int64_t count, Samples samples);

  /// Makes two pixels of each of `count` samples. The first takes its share from the sample before,
  /// and the second from the one after.
  void (*upsample)(const float* samples, int64_t count, const float (&shares)[2], float* pixels);
  /// Makes each of `count` samples from two pixels of each row.
  void (*downsample)(const float* top, const float* bottom, const float (&down)[2],
                     const float (&across)[2], int64_t count, float* samples);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(SampleMicrokernels, kSamples, sample_microkernels)

}  // namespace lutra::kernels
