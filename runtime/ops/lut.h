// Three-dimensional lookup tables, and their gradients.
//
// An image is planar, [B, 3, H, W]. A table is [B, C, D, D, D], indexed by blue, green, then red.
// Its D points on each axis lie evenly from 0 to 1, or at `vertices` [B, 3, D].
#pragma once

#include <array>

#include "runtime/ops/op.h"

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

/// (picture, levels [3, 256], table [1, 3, D, D, D], optional vertices) -> picture.
/// `levels` gives the value that each byte of red, green and blue stands for.
struct GradeImage : LutSampling {
  static constexpr std::string_view kName = "grade_image";
  static constexpr Arity kArity{3, 4};
  static constexpr bool kTakesImage = true;
  static constexpr int64_t kLevels = 256;
  /// Otherwise the result is opaque.
  bool keep_alpha = false;

  static void fields(auto& self, auto& visit) {
    LutSampling::fields(self, visit);
    visit(3, "keep_alpha", self.keep_alpha);
  }
  static Result<Operand> infer(Operands inputs);
  static TileRule tile_rule(Operands /*inputs*/, const Shape& /*result*/) {
    return {TileRule::Kind::kPointwise, {0, 1}, 0};
  }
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
