#include "kernels/matmul/pixel_microkernels.h"

#include "kernels/simd/vec.h"

namespace lutra::kernels::LUTRA_ISA {

namespace {

constexpr int kTileRows = 4;

/// Four of a's channels by some vectors of b's, of which the last has `lanes`.
template <int kVectors>
LUTRA_INLINE void add_tile(const ImageBlock<float>& a, const ImageBlock<float>& b, int64_t top,
                           int64_t left, int64_t lanes, double* sums) {
  int64_t channels[kTileRows];
  LUTRA_UNROLL
  for (int r = 0; r < kTileRows; ++r) channels[r] = smaller(top + r, a.channels - 1);
  Vec tile[kTileRows][kVectors] = {};
  for (int64_t row = 0; row < a.rows; ++row) {
    const float* x = a.input.first + row * a.input.row_step;
    const float* y = b.input.first + row * b.input.row_step + left;
    for (int64_t col = 0; col < a.cols; ++col) {
      LUTRA_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vec right =
            load(y + col * b.input.col_step + v * kLanes, v + 1 < kVectors ? kLanes : lanes);
        LUTRA_UNROLL
        for (int r = 0; r < kTileRows; ++r)
          tile[r][v] = fma(splat(x[col * a.input.col_step + channels[r]]), right, tile[r][v]);
      }
    }
  }
  float parts[kTileRows][kVectors * kLanes];
  LUTRA_UNROLL
  for (int at = 0; at < kTileRows * kVectors; ++at)
    store(parts[at / kVectors] + at % kVectors * kLanes, tile[at / kVectors][at % kVectors]);
  for (int64_t r = 0; r < smaller(kTileRows, a.channels - top); ++r) {
    for (int64_t at = 0; at < (kVectors - 1) * kLanes + lanes; ++at)
      sums[(top + r) * b.channels + left + at] += parts[r][at];
  }
}

void add_products(const ImageBlock<float>& a, const ImageBlock<float>& b, double* sums) {
  for (int64_t top = 0; top < a.channels; top += kTileRows) {
    int64_t left = 0;
    for (; left + 2 * kLanes <= b.channels; left += 2 * kLanes)
      add_tile<2>(a, b, top, left, kLanes, sums);
    for (; left < b.channels; left += kLanes)
      add_tile<1>(a, b, top, left, smaller(kLanes, b.channels - left), sums);
  }
}

}  // namespace

const PixelProducts kPixelProducts = add_products;

}  // namespace lutra::kernels::LUTRA_ISA
