// The products of two pictures' channels, summed over a block of pixels.
#pragma once

#include "kernels/common/target.h"
#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// Adds to the [a's channels, b's channels] doubles of `sums`. Both blocks have the same sides.
using PixelProducts = void (*)(const ImageBlock<float>& a, const ImageBlock<float>& b,
                               double* sums);

LUTRA_DECLARE_NARROW_MICROKERNELS(PixelProducts, kPixelProducts, pixel_products)

}  // namespace lutra::kernels
