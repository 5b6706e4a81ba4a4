// The register tile that skips zeros: one pixel by many channels. After a ReLU, half or more of a
// layer's inputs are zero.
//
// It adds the other terms in the same order as a GEMM tile, so with finite weights the two give the
// same numbers. It loads a weight for every multiply, so it works through the depth in chunks whose
// weights stay in the first-level cache.
#pragma once

#include "kernels/conv/pixel_tile.h"
#include "kernels/simd/masks.h"

namespace lutra::kernels::LUTRA_ISA {

inline constexpr int kSparseVectors = kSparseChannels / kLanes;
/// The sums of this many pixels share the first-level cache with a chunk's weights.
inline constexpr int kSparsePixels = 56;

using SparseSums = Vec[1][kSparseVectors];

template <int PanelVectors>
LUTRA_INLINE void add_nonzero(SparseSums& sums, const float* input, uint64_t mask,
                              const float* weights, int64_t panel_step) {
  for (; mask != 0; mask &= mask - 1) {
    const int64_t at = __builtin_ctzll(mask);
    const Vec value = splat(input[at]);
    const float* row = opaque(weights + at * PanelVectors * kLanes);
    LUTRA_UNROLL
    for (int v = 0; v < kSparseVectors; ++v) {
      sums[0][v] = fma(load(row + in_panels<PanelVectors>(v, panel_step)), value, sums[0][v]);
    }
  }
}

/// Up to kMaskFloats consecutive terms of one tap.
struct Chunk {
  int64_t input_offset;
  int64_t count;
  const float* weights;
  bool is_first;
  bool is_last;
};

struct SparsePixels {
  int count;
  PixelTile<kSparsePixels + 1> places;
  SparseSums sums[kSparsePixels];
};

template <int PanelVectors>
[[gnu::noinline, gnu::flatten]] void add_chunk(const ConvBlock& block, int64_t panel_step,
                                               const Chunk chunk, SparsePixels& pixels) {
  constexpr int kPanels = kSparseVectors / PanelVectors;
  constexpr int64_t kChunkFloats = kMaskFloats * PanelVectors * kLanes;
  const Target target = block.target;
  const float* upcoming = chunk.weights + kChunkFloats;
  const int64_t share = (kChunkFloats / kLineFloats / pixels.count + 1) * kLineFloats;
  const auto input_of = [&](int pixel) { return pixels.places.inputs[pixel] + chunk.input_offset; };
  // A mask that is ready early lets the core see where a pixel's loop ends before it gets there.
  uint64_t next_mask = nonzero_mask(input_of(0), chunk.count);
  for (int pixel = 0; pixel < pixels.count; ++pixel) {
    const uint64_t mask = next_mask;
    next_mask = nonzero_mask(input_of(pixel + 1), chunk.count);
    for (const float* end = upcoming + share; upcoming < end; upcoming += kLineFloats) {
      LUTRA_UNROLL
      for (int panel = 0; panel < kPanels; ++panel)
        __builtin_prefetch(upcoming + panel * panel_step, 0, 2);
    }
    SparseSums sums;
    if (chunk.is_first) {
      load_biases<PanelVectors>(sums, block.bias, panel_step);
    } else {
      for_each_register<1, kSparseVectors>(
          [&](int p, int v) { sums[p][v] = pixels.sums[pixel][p][v]; });
    }
    add_nonzero<PanelVectors>(sums, input_of(pixel), mask, chunk.weights, panel_step);
    if (chunk.is_last) {
      finish_tile(sums, target, 0, kLanes,
                  AlongRow{pixels.places.rows[pixel], pixels.places.cols[pixel]});
    } else {
      for_each_register<1, kSparseVectors>(
          [&](int p, int v) { pixels.sums[pixel][p][v] = sums[p][v]; });
    }
  }
}

/// A block of one chunk has no sums to keep, and no later weights to fetch.
template <int PanelVectors>
[[gnu::noinline, gnu::flatten]] void shallow_block(const ConvBlock& block, int64_t panel_step) {
  const Target target = block.target;
  const int64_t last = block.cols - 1;
  for (int64_t row = 0; row < block.rows; ++row) {
    const float* input = AlongRow{row, 0}(block.input, 0);
    uint64_t mask = nonzero_mask(input, block.depth);
    for (int64_t col = 0; col <= last; ++col) {
      const float* next_input = col < last ? input + block.input.col_step : input;
      const uint64_t next_mask = nonzero_mask(next_input, block.depth);
      SparseSums sums;
      load_biases<PanelVectors>(sums, block.bias, panel_step);
      add_nonzero<PanelVectors>(sums, input, mask, block.weights, panel_step);
      finish_tile(sums, target, 0, kLanes, AlongRow{row, col});
      input = next_input;
      mask = next_mask;
    }
  }
}

template <int PanelVectors>
[[gnu::flatten]] void sparse_block(const ConvBlock& block, int64_t panel_step) {
  constexpr int64_t kWidth = PanelVectors * kLanes;
  const int64_t total = block.rows * block.cols;
  const int64_t turns = (total + kSparsePixels - 1) / kSparsePixels;
  const int64_t chunks =
      block.tap_rows * block.tap_cols * ((block.depth + kMaskFloats - 1) / kMaskFloats);
  if (chunks == 1) return shallow_block<PanelVectors>(block, panel_step);
  SparsePixels pixels;
  for (PixelCursor cursor(block); cursor.left() > 0;) {
    pixels.count = smaller((total + turns - 1) / turns, cursor.left());
    for (int pixel = 0; pixel < pixels.count; ++pixel) {
      const auto one = cursor.next<1>();
      pixels.places.rows[pixel] = one.rows[0];
      pixels.places.cols[pixel] = one.cols[0];
      pixels.places.inputs[pixel + 1] = pixels.places.inputs[pixel] = one.inputs[0];
    }
    int64_t done = 0;
    for_each_tap(block, block.depth * kWidth, [&](int64_t input_offset, int64_t weight_offset) {
      for (int64_t at = 0; at < block.depth; at += kMaskFloats, ++done) {
        add_chunk<PanelVectors>(
            block, panel_step,
            {input_offset + at, smaller(kMaskFloats, block.depth - at),
             block.weights + weight_offset + at * kWidth, done == 0, done + 1 == chunks},
            pixels);
      }
    });
  }
}

/// Judges by a few chunks along the block's diagonal.
[[gnu::flatten]] inline int64_t percent_nonzero(const ConvBlock& block) {
  constexpr int64_t kSamples = 8;
  const int64_t count = smaller(block.depth, kMaskFloats);
  int64_t nonzero = 0;
  for (int64_t sample = 0; sample < kSamples; ++sample) {
    const AlongRow place{sample * block.rows / kSamples, sample * block.cols / kSamples};
    const int64_t at = sample * (block.depth - count) / (kSamples - 1);
    nonzero += __builtin_popcountll(nonzero_mask(place(block.input, 0) + at, count));
  }
  return 100 * nonzero / (kSamples * count);
}

}  // namespace lutra::kernels::LUTRA_ISA
