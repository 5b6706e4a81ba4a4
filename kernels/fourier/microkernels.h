// The passes of a Stockham FFT, over a batch of lines at once.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// Each line has a lane of its own, so that no pass shuffles and any length fills the vectors.
inline constexpr int64_t kFourierLines = 16;

/// One position of every line.
struct FourierBin {
  float real[kFourierLines];
  float imaginary[kFourierLines];
};

/// Splits each of `span` interleaved transforms into `radix` shorter ones.
struct FourierPass {
  const FourierBin* source;
  FourierBin* target;
  int64_t length;
  int64_t radix;
  /// The product of the earlier passes' radices.
  int64_t span;
  /// The real and the imaginary part of each power of exp(-2 pi i / length).
  const float* roots;
};

struct FourierMicrokernels {
  void (*radix_four)(const FourierPass& pass);
  /// Its work for each bin grows with the radix.
  void (*any_radix)(const FourierPass& pass);
  void (*scale)(FourierBin* bins, int64_t count, float factor);
};

LUTRA_DECLARE_NARROW_MICROKERNELS(FourierMicrokernels, kFourier, fourier_microkernels)

}  // namespace lutra::kernels
