// The main register tile: a few pixels by a few vectors of output channels.
#pragma once

#include "kernels/conv/pixel_tile.h"

namespace lutra::kernels::LUTRA_ISA {

/// One step along the depth. `input(pixel)` is that pixel's value in every lane.
template <int PixelCount, int Vectors, class Input>
LUTRA_INLINE void add_outer_product(Vec (&sums)[PixelCount][Vectors], const float* weights,
                                    const Input& input) {
  Vec row[Vectors];
  LUTRA_UNROLL
  for (int v = 0; v < Vectors; ++v) row[v] = load(weights + v * kLanes);
  LUTRA_UNROLL
  for (int p = 0; p < PixelCount; ++p) {
    const Vec value = input(p);
    LUTRA_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[p][v] = fma(row[v], value, sums[p][v]);
  }
}

template <int PixelCount, int Vectors>
LUTRA_INLINE void gemm_tile(const ConvBlock& block, const PixelTile<PixelCount>& tile) {
  constexpr int64_t kWidth = Vectors * kLanes;
  Vec sums[PixelCount][Vectors];
  for_each_register<PixelCount, Vectors>(
      [&](int p, int v) { sums[p][v] = load(block.bias + v * kLanes); });

  for_each_tap(block, block.depth * kWidth, [&](int64_t at, int64_t weight_offset) {
    const float* weights = block.weights + weight_offset;
    const int64_t end = at + block.depth;
    if constexpr (kMultipliesByLane) {
      for (; at + kLanes <= end; at += kLanes) {
        Vec inputs[PixelCount];
        LUTRA_UNROLL
        for (int p = 0; p < PixelCount; ++p) inputs[p] = load(tile.inputs[p] + at);
        LUTRA_UNROLL
        for (int lane = 0; lane < kLanes; ++lane, weights += kWidth) {
          add_outer_product(sums, weights, [&](int p) { return splat(inputs[p][lane]); });
        }
      }
    }
    for (; at < end; ++at, weights += kWidth) {
      add_outer_product(sums, weights, [&](int p) { return splat(tile.inputs[p][at]); });
    }
  });
  finish_tile(sums, block.target, 0, block.channels - (kWidth - kLanes), tile);
}

template <int PixelCount, int Vectors>
[[gnu::flatten]] void gemm_block(const ConvBlock& block) {
  constexpr int kFewPixels = 2;
  PixelCursor cursor(block);
  for (PixelTile<PixelCount> tile{}; cursor.left() > kFewPixels;) {
    cursor.next(tile);
    gemm_tile<PixelCount, Vectors>(block, tile);
  }
  if (cursor.left() > 0) {
    PixelTile<kFewPixels> tile{};
    cursor.next(tile);
    gemm_tile<kFewPixels, Vectors>(block, tile);
  }
}

}  // namespace lutra::kernels::LUTRA_ISA
