// Depthwise register tiles: a few pixels by one vector of channels.
#pragma once

#include "kernels/conv/pixel_tile.h"

namespace lutra::kernels::LUTRA_ISA {

inline constexpr int kDepthwisePixels = 10;
inline constexpr int kAnyRows = 0;

/// For neighbouring outputs whose taps overlap: each input is loaded once and used by them all.
template <int Taps, int Stride, int Rows>
LUTRA_INLINE void sliding_tile(const ConvBlock& block, AlongRow place, int64_t channel) {
  Vec sums[kDepthwisePixels][1];
  for_each_register<kDepthwisePixels, 1>(
      [&](int p, int v) { sums[p][v] = load(block.bias + channel); });

  const auto add_row = [&](int64_t row) {
    const float* input = place(block.input, 0) + row * block.tap_row_step + channel;
    const float* weights = block.weights + row * block.weight_row_step + channel;
    Vec filter[Taps];
    LUTRA_UNROLL
    for (int tap = 0; tap < Taps; ++tap) filter[tap] = load(weights + tap * block.channels);
    LUTRA_UNROLL
    for (int col = 0; col < (kDepthwisePixels - 1) * Stride + Taps; ++col) {
      const Vec value = load(input + col * block.tap_col_step);
      LUTRA_UNROLL
      for (int p = 0; p < kDepthwisePixels; ++p) {
        const int tap = col - p * Stride;
        if (tap >= 0 && tap < Taps) sums[p][0] = fma(value, filter[tap], sums[p][0]);
      }
    }
  };
  if constexpr (Rows == kAnyRows) {
    for (int64_t row = 0; row < block.tap_rows; ++row) add_row(row);
  } else {
    LUTRA_UNROLL
    for (int row = 0; row < Rows; ++row) add_row(row);
  }
  finish_tile(sums, block.target, channel, kLanes, place);
}

/// A last vector that would be partial moves back instead, and computes some channels twice.
template <int Taps, int Stride, int Rows>
LUTRA_INLINE void sliding_pixels(const ConvBlock& block, AlongRow place, AlongRow next) {
  // Tiles visit memory in an order that hardware prefetchers do not follow. So each fetches its
  // share of what is new to the `next` pixels: their last row of taps, less what their
  // neighbours on the left also read.
  constexpr int kLineFloats = 16;
  const float* next_input = next(block.input, 0) + (block.tap_rows - 1) * block.tap_row_step +
                            (Taps - Stride) * block.tap_col_step;
  const float* next_output = next(block.target.output, 0);
  for (int64_t channel = 0; channel < block.channels; channel += kLanes) {
    LUTRA_UNROLL
    for (int at = 0; at < kDepthwisePixels * kLanes * Stride; at += kLineFloats) {
      __builtin_prefetch(next_input + channel * kDepthwisePixels * Stride + at);
      if (at < kDepthwisePixels * kLanes) {
        __builtin_prefetch(next_output + channel * kDepthwisePixels + at);
      }
    }
    sliding_tile<Taps, Stride, Rows>(block, place, smaller(channel, block.channels - kLanes));
  }
}

/// Needs a whole tile of columns and a whole vector of channels. It works down narrow strips,
/// so that an input stays in the first-level cache until the last row that reads it.
template <int Taps, int Stride, int Rows = kAnyRows>
[[gnu::flatten]] void sliding_block(const ConvBlock block) {
  constexpr int64_t kStripFloats = 512;
  const int64_t strip_cols =
      (kStripFloats / (kDepthwisePixels * block.input.col_step) + 1) * kDepthwisePixels;
  for (int64_t strip = 0; strip < block.cols; strip += strip_cols) {
    const int64_t end = smaller(strip + strip_cols, block.cols);
    for (int64_t row = 0; row < block.rows; ++row) {
      for (int64_t col = strip; col < end; col += kDepthwisePixels) {
        const AlongRow next =
            row + 1 < block.rows ? AlongRow{row + 1, col} : AlongRow{0, col + strip_cols};
        sliding_pixels<Taps, Stride, Rows>(
            block, {row, smaller(col, block.cols - kDepthwisePixels)}, next);
      }
    }
  }
}

/// Any filter, any block.
[[gnu::flatten]] inline void scattered_block(const ConvBlock& block) {
  constexpr int kPixels = 4;
  PixelCursor cursor(block);
  while (cursor.left() > 0) {
    const auto tile = cursor.next<kPixels>();
    for_each_vector(block.channels, [&](int64_t channel, int64_t lanes) {
      Vec sums[kPixels][1];
      for_each_register<kPixels, 1>([&](int p, int v) { sums[p][v] = load(block.bias + channel); });
      for_each_tap(block, block.channels, [&](int64_t input_offset, int64_t weight_offset) {
        const Vec weight = load(block.weights + weight_offset + channel, lanes);
        for_each_register<kPixels, 1>([&](int p, int v) {
          sums[p][v] =
              fma(load(tile.inputs[p] + input_offset + channel, lanes), weight, sums[p][v]);
        });
      });
      finish_tile(sums, block.target, channel, lanes, tile);
    });
  }
}

inline void depthwise_block(const ConvBlock& block) {
  const auto slides = [&](int64_t taps, int64_t stride) {
    return block.cols >= kDepthwisePixels && block.channels >= kLanes && block.tap_cols == taps &&
           block.input.col_step == stride * block.tap_col_step;
  };
  if (slides(3, 1) && block.tap_rows == 3) return sliding_block<3, 1, 3>(block);
  if (slides(3, 1)) return sliding_block<3, 1>(block);
  if (slides(3, 2)) return sliding_block<3, 2>(block);
  if (slides(5, 1)) return sliding_block<5, 1>(block);
  if (slides(5, 2)) return sliding_block<5, 2>(block);
  if (slides(7, 1)) return sliding_block<7, 1>(block);
  return scattered_block(block);
}

}  // namespace lutra::kernels::LUTRA_ISA
