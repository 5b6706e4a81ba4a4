// Three-dimensional lookup tables, and their gradients.
//
// An image is planar, [B, 3, H, W]. A table is [B, C, D, D, D], indexed by blue, green, then red.
// Its D points on each axis lie evenly from 0 to 1, or at `vertices` [B, 3, D].
#pragma once

#include <array>

#include "runtime/ops/op.h"
#include "runtime/ops/working_space.h"

namespace lutra::ops {

inline constexpr int64_t kMinLutSize = 2;
inline constexpr int64_t kMaxLutSize = 256;
/// Added to the width of a cell between vertices, so that a repeated vertex divides by no zero.
inline constexpr float kLutCellSlack = 1e-10F;

enum class LutInterpolation : uint8_t { kTrilinear, kTetrahedral, kLast = kTetrahedral };

/// How a table is read. The attributes take tags 1 and 2 of the operator that holds them.
struct LutSampling {
  LutInterpolation interpolation = LutInterpolation::kTrilinear;
  /// Holds the table's edge beyond its range, rather than extending the last cell's slope.
  bool clamp = false;

  static void fields(auto& self, auto& visit) {
    visit(1, "interpolation", self.interpolation);
    visit(2, "clamp", self.clamp);
  }
};

/// (image, table) -> [B, C, H, W].
struct Lut3d : LutSampling {
  static constexpr std::string_view kName = "lut3d";
  static constexpr Arity kArity{2, 2};

  static Result<Operand> infer(Operands inputs);
  static TileRule tile_rule(Operands /*inputs*/, const Shape& /*result*/) {
    return {TileRule::Kind::kPointwise, {kNoAxis, kNoAxis, 2, 3}, 2};
  }
};

/// (image, table, vertices) -> [B, C, H, W].
struct AdaptiveLut3d : LutSampling {
  static constexpr std::string_view kName = "adaptive_lut3d";
  static constexpr Arity kArity{3, 3};

  static Result<Operand> infer(Operands inputs) { return Lut3d::infer(inputs); }
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    return Lut3d::tile_rule(inputs, result);
  }
};

/// (output gradient, image, table) -> the gradients of image and table, for the default sampling.
struct Lut3dBackward {
  static constexpr std::string_view kName = "lut3d_backward";
  static constexpr Arity kArity{3, 3};

  static Result<std::array<Operand, 2>> infer(Operands inputs);
};

/// (output gradient, image, table, vertices) -> the gradients of the last three.
struct AdaptiveLut3dBackward {
  static constexpr std::string_view kName = "adaptive_lut3d_backward";
  static constexpr Arity kArity{4, 4};

  static Result<std::array<Operand, 3>> infer(Operands inputs);
};

/// (picture, levels [3, N], table [1, 3, D, D, D], optional vertices) -> picture.
/// `levels` gives the values that red, green and blue stand for, in even steps from `least` to
/// `most`. The table works on straight colours in `space`.
struct GradeImage : LutSampling {
  static constexpr std::string_view kName = "grade_image";
  static constexpr Arity kArity{3, 4};
  static constexpr bool kTakesImage = true;
  /// Usually there is a level for each byte.
  static constexpr int64_t kLevels = 256;
  static constexpr int64_t kMostLevels = 65536;
  /// Otherwise the result is opaque.
  bool keep_alpha = false;
  WorkingSpace space{};
  /// A colour beyond the levels is not clamped. It follows the line through the table's results at
  /// the nearest colour inside, and at a point as far within, or at most halfway across.
  bool extends = false;
  float least = 0;
  float most = 1;

  static void fields(auto& self, auto& visit) {
    LutSampling::fields(self, visit);
    visit(3, "keep_alpha", self.keep_alpha);
    visit(4, "extends", self.extends);
    visit(5, "least", self.least);
    visit(6, "most", self.most);
    WorkingSpace::fields(self.space, visit);
  }
  Result<Operand> infer(Operands inputs) const;
  /// What a colour stands for, given one channel's levels. Beyond them, the last step goes on.
  float level(std::span<const float> levels, double color) const;
  static TileRule tile_rule(Operands /*inputs*/, const Shape& /*result*/) {
    return {TileRule::Kind::kPointwise, {0, 1}, 0};
  }
};

/// What follows from the two images of one run of a grade.
struct GradeFrames {
  GradeFrames(const GradeImage& grade, const Image& given_source, const Image& given_target);

  /// Both lose their siting if they share a chroma grid.
  Image source;
  Image target;
  /// The table's space, and that to which its results are converted.
  ColorSpace space;
  ColorSpace target_space;
  // Whether colours are held between 0 and 1 before the table, after it, and after that conversion.
  bool clamps_source;
  bool clamps_result;
  bool clamps_target;
  /// Whether a colour that has not moved is taken from the source.
  bool restores;
};

/// The vertices [B, 3, D] must be finite, and never fall. Kernels check those that a run computes.
Status check_vertices(const Shape& shape, const float* vertices);

/// The cell of one axis that a value falls in or, beyond the ends, is nearest to.
struct LutCell {
  int64_t index = 0;
  double width = 0;
  /// From 0 at the cell's start to 1 at its end.
  double fraction = 0;

  /// `vertices` is null for an even spacing. NaN takes the first cell.
  static LutCell find(float value, int64_t size, const float* vertices, bool clamp);
};

}  // namespace lutra::ops
