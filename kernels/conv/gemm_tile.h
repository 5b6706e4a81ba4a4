// The main register tile: a few pixels by a few vectors of output channels.
#pragma once

#include "kernels/conv/pixel_tile.h"

namespace lutra::kernels::LUTRA_ISA {

LUTRA_INLINE void prefetch_to_l2(const float* address) { __builtin_prefetch(address, 0, 2); }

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

/// Adds one tap: `depth` inputs of each pixel, from `inputs[pixel][at]` on.
template <int PixelCount, int Vectors>
LUTRA_INLINE void add_tap(Vec (&sums)[PixelCount][Vectors],
                          const float* const (&inputs)[PixelCount], int64_t at, int64_t depth,
                          const float* weights) {
  constexpr int64_t kWidth = Vectors * kLanes;
  const int64_t end = at + depth;
  if constexpr (kMultipliesByLane) {
    for (; at + kLanes <= end; at += kLanes) {
      Vec values[PixelCount];
      LUTRA_UNROLL
      for (int p = 0; p < PixelCount; ++p) values[p] = load(inputs[p] + at);
      LUTRA_UNROLL
      for (int lane = 0; lane < kLanes; ++lane, weights += kWidth) {
        add_outer_product(sums, weights, [&](int p) { return splat(values[p][lane]); });
      }
    }
  }
  for (; at < end; ++at, weights += kWidth) {
    add_outer_product(sums, weights, [&](int p) { return splat(inputs[p][at]); });
  }
}

/// `inputs[pixel] + start` is each pixel's first tap.
template <int Vectors, bool OneTap, int PixelCount, class Locate>
LUTRA_INLINE void gemm_tile(const ConvBlock& block, const float* const (&inputs)[PixelCount],
                            int64_t start, const Locate& locate) {
  Vec sums[PixelCount][Vectors];
  for_each_register<PixelCount, Vectors>(
      [&](int p, int v) { sums[p][v] = load(block.bias + v * kLanes); });
  if constexpr (OneTap) {
    add_tap(sums, inputs, start, block.depth, block.weights);
  } else {
    for_each_tap(block, block.depth * Vectors * kLanes, [&](int64_t at, int64_t weight_offset) {
      add_tap(sums, inputs, start + at, block.depth, block.weights + weight_offset);
    });
  }
  finish_tile(sums, block.target, 0, block.channels - (Vectors - 1) * kLanes, locate);
}

/// The first `cols` columns, in tiles that each lie within a row. With little depth, as in a 1x1
/// or a first layer, every instruction around the multiplies counts.
template <int PixelCount, int Vectors, bool OneTap>
[[gnu::noinline, gnu::flatten]] void row_tiles(const ConvBlock& block, int64_t cols) {
  for (int64_t row = 0; row < block.rows; ++row) {
    const float* inputs[PixelCount];
    LUTRA_UNROLL
    for (int p = 0; p < PixelCount; ++p) inputs[p] = AlongRow{row, 0}(block.input, p);
    for (int64_t col = 0; col < cols; col += PixelCount) {
      const int64_t start = col * block.input.col_step;
      LUTRA_UNROLL
      for (int p = 0; p < PixelCount; ++p) {
        prefetch_to_l2(inputs[p] + start + block.input_lookahead);
        prefetch_to_l2(AlongRow{row, col}(block.target.output, p) + block.output_lookahead);
      }
      gemm_tile<Vectors, OneTap>(block, inputs, start, AlongRow{row, col});
    }
  }
}

template <int PixelCount, int Vectors>
[[gnu::flatten]] void gemm_block(const ConvBlock& block) {
  const int64_t done = block.cols / PixelCount * PixelCount;
  if (done > 0 && block.tap_rows == 1 && block.tap_cols == 1) {
    row_tiles<PixelCount, Vectors, true>(block, done);
  } else if (done > 0) {
    row_tiles<PixelCount, Vectors, false>(block, done);
  }
  constexpr int kFewPixels = 2;
  PixelCursor cursor(block, done);
  while (cursor.left() > kFewPixels) {
    const auto tile = cursor.next<PixelCount>();
    gemm_tile<Vectors, false>(block, tile.inputs, 0, tile);
  }
  if (cursor.left() > 0) {
    const auto tile = cursor.next<kFewPixels>();
    gemm_tile<Vectors, false>(block, tile.inputs, 0, tile);
  }
}

}  // namespace lutra::kernels::LUTRA_ISA
