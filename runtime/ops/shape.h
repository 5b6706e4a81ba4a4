// Operators that read or change a shape, and leave the elements where they are.
#pragma once

#include "runtime/ops/op.h"

namespace lutra::ops {

/// The sizes of the listed axes, as int64.
struct ShapeOf {
  static constexpr std::string_view kName = "shape";
  static constexpr Arity kArity{1, 1};
  static constexpr bool kReadsOnlyShapes = true;
  static constexpr bool kTakesImage = true;
  Dims axes{};

  static void fields(auto& self, auto& visit) { visit(1, "axes", self.axes); }
  Result<Operand> infer(Operands inputs) const;
  void permute_axes(const Dims& new_axis) { axes = select_dims(new_axis, axes); }
};

/// A new shape can be cut along the axes that it neither splits nor joins.
TileRule reshaping_rule(const Shape& input, const Shape& result);

/// (x, shape). One entry may be -1, for whatever is left. An entry of 0 keeps the input's size
/// on that axis, unless `literal_zero` is set.
struct Reshape {
  static constexpr std::string_view kName = "reshape";
  static constexpr Arity kArity{2, 2};
  static constexpr InputSet kShapeInputs = input_set(1);
  static constexpr bool kKeepsBytes = true;
  bool literal_zero = false;
  /// Where the shape is computed at run time: what is already known of the result, if anything.
  Shape expected{};

  static void fields(auto& self, auto& visit) {
    visit(1, "literal_zero", self.literal_zero);
    visit(2, "expected", self.expected);
  }
  Result<Operand> infer(Operands inputs) const;
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    return reshaping_rule(inputs[0].shape, result);
  }
};

struct Squeeze {
  static constexpr std::string_view kName = "squeeze";
  static constexpr Arity kArity{1, 1};
  static constexpr bool kKeepsBytes = true;
  Dims axes{};

  static void fields(auto& self, auto& visit) { visit(1, "axes", self.axes); }
  Result<Operand> infer(Operands inputs) const;
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    return reshaping_rule(inputs[0].shape, result);
  }
};

/// `axes` are positions in the output.
struct Unsqueeze {
  static constexpr std::string_view kName = "unsqueeze";
  static constexpr Arity kArity{1, 1};
  static constexpr bool kKeepsBytes = true;
  Dims axes{};

  static void fields(auto& self, auto& visit) { visit(1, "axes", self.axes); }
  Result<Operand> infer(Operands inputs) const;
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    return reshaping_rule(inputs[0].shape, result);
  }
};

/// The entries of an operand that holds a shape: all kUnknown until it has data.
Result<Dims> read_shape_operand(const Operand& operand);

}  // namespace lutra::ops
