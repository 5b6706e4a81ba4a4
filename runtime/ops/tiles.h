// Cutting a picture into square tiles, as CLIP-style vision encoders take it.
#pragma once

#include <array>
#include <vector>

#include "runtime/ops/image.h"
#include "runtime/ops/resize.h"

namespace lutra::ops {

/// [C, H, W] -> [tiles, C, T, T], for any dtype. Tiles run across, then down.
struct TileCrop {
  static constexpr std::string_view kName = "tile_crop";
  static constexpr Arity kArity{1, 1};
  int64_t tile_size = 224;

  static void fields(auto& self, auto& visit) { visit(1, "tile_size", self.tile_size); }
  Result<Operand> infer(Operands inputs) const;

  /// A layout of the input, and one of the output, as [C, tile row, y, tile column, x].
  Layout split_image(const Layout& image) const;
  static Layout join_tiles(const Layout& tiles, int64_t across);
};

/// (picture size [2]) -> (target size [2], canvas size [2]), each a height and a width.
/// The canvas is the arrangement of tiles that suits the picture best, and the target is the
/// picture's size on it.
struct ChooseCanvas {
  static constexpr std::string_view kName = "choose_canvas";
  static constexpr Arity kArity{1, 1};
  static constexpr InputSet kShapeInputs = input_set(0);
  int64_t tile_size = 224;
  int64_t max_tiles = 4;
  /// Enlarges the picture to fill the largest canvas, rather than to at most one tile.
  bool fill_largest = false;
  /// Heights and widths in turn. Empty means every arrangement of up to `max_tiles`.
  std::vector<int64_t> canvases{};

  static void fields(auto& self, auto& visit) {
    visit(1, "tile_size", self.tile_size);
    visit(2, "max_tiles", self.max_tiles);
    visit(3, "fill_largest", self.fill_largest);
    visit(4, "canvases", self.canvases);
  }
  Result<std::array<Operand, 2>> infer(Operands inputs) const;

  Pair canvas_for(Pair picture) const;
  Pair target_for(Pair picture, Pair canvas) const;
};

/// (picture, target size [2], canvas size [2]) -> [tiles, 3, T, T]. It resizes the picture to the
/// target, pads it with black on the right and below, normalizes it, and cuts it into tiles.
/// The picture is an image, or planes [3, H, W] of floats or bytes. Byte 255 stands for 1.
struct ClipTiles {
  static constexpr std::string_view kName = "clip_tiles";
  static constexpr Arity kArity{3, 3};
  static constexpr InputSet kShapeInputs = input_set(1, 2);
  static constexpr bool kTakesImage = true;
  Sampling sampling{};
  Normalization normalization{};
  int64_t tile_size = 224;

  static void fields(auto& self, auto& visit) {
    Sampling::fields(self.sampling, visit);
    Normalization::fields(self.normalization, visit);
    visit(16, "tile_size", self.tile_size);
  }
  Result<Operand> infer(Operands inputs) const;
  static Framing framing(Operands inputs);
};

}  // namespace lutra::ops
