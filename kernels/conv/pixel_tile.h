// Walks a block a few pixels at a time. A tile may wrap from one row to the next, so a block
// one pixel wide, at an image's border, still fills whole tiles.
#pragma once

#include "kernels/conv/microkernels.h"
#include "kernels/simd/finish.h"

namespace lutra::kernels::LUTRA_ISA {

/// A `locate` for any pixels.
template <int Count>
struct Scattered {
  int64_t rows[Count];
  int64_t cols[Count];

  template <class Float>
  [[gnu::always_inline]] Float* operator()(const Pixels<Float>& pixels, int pixel) const {
    return pixels.first + rows[pixel] * pixels.row_step + cols[pixel] * pixels.col_step;
  }
};

/// The addresses of a tile's pixels. Finding them apart from the arithmetic keeps that free of
/// branches, and lets one copy of it serve every shape of tile.
template <int Count>
struct PixelTile {
  const float* inputs[Count];
  float* outputs[Count];
  const float* residuals[Count];

  [[gnu::always_inline]] float* operator()(const Pixels<float>& /*output*/, int pixel) const {
    return outputs[pixel];
  }
  [[gnu::always_inline]] const float* operator()(const Pixels<const float>& /*residual*/,
                                                 int pixel) const {
    return residuals[pixel];
  }
};

class PixelCursor {
 public:
  explicit PixelCursor(const ConvBlock& block) : block_(block), left_(block.rows * block.cols) {}

  int64_t left() const { return left_; }

  /// Past the end of the block, the last pixel repeats.
  template <int Count>
  [[gnu::always_inline]] void next(PixelTile<Count>& tile) {
    if (col_ + Count <= block_.cols) {
      fill(tile, AlongRow{row_, col_});
      col_ += Count;
    } else {
      Scattered<Count> scattered;
      for (int pixel = 0; pixel < Count; ++pixel) {
        if (pixel > 0 && pixel < left_ && ++col_ == block_.cols) start_next_row();
        scattered.rows[pixel] = row_;
        scattered.cols[pixel] = col_;
      }
      fill(tile, scattered);
      ++col_;
    }
    if (col_ == block_.cols) start_next_row();
    left_ -= Count;
  }

 private:
  void start_next_row() {
    col_ = 0;
    ++row_;
  }

  template <int Count, class Locate>
  [[gnu::always_inline]] void fill(PixelTile<Count>& tile, const Locate& locate) const {
    LUTRA_UNROLL
    for (int pixel = 0; pixel < Count; ++pixel) {
      tile.inputs[pixel] = locate(block_.input, pixel);
      tile.outputs[pixel] = locate(block_.target.output, pixel);
    }
    if (block_.target.residual.first == nullptr) return;
    LUTRA_UNROLL
    for (int pixel = 0; pixel < Count; ++pixel) {
      tile.residuals[pixel] = locate(block_.target.residual, pixel);
    }
  }

  const ConvBlock& block_;
  int64_t left_;
  int64_t row_ = 0;
  int64_t col_ = 0;
};

/// Calls `body(input offset, weight offset)` for each tap, whose weights take `tap_size` floats.
template <class Body>
LUTRA_INLINE void for_each_tap(const ConvBlock& block, int64_t tap_size, const Body& body) {
  for (int64_t row = 0; row < block.tap_rows; ++row) {
    for (int64_t col = 0; col < block.tap_cols; ++col) {
      body(row * block.tap_row_step + col * block.tap_col_step,
           row * block.weight_row_step + col * tap_size);
    }
  }
}

}  // namespace lutra::kernels::LUTRA_ISA
