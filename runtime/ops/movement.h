// Operators that move elements of any dtype without changing them.
#pragma once

#include "runtime/ops/op.h"

namespace lutra::ops {

/// Output axis i is input axis axes[i].
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  static constexpr Arity kArity{1, 1};
  Dims axes{};

  static void fields(auto& self, auto& visit) { visit(1, "axes", self.axes); }
  Result<Operand> infer(Operands inputs) const;
  Layout view(Operands /*inputs*/, const Layout& input) const { return input.permuted(axes); }
  TileRule tile_rule(Operands /*inputs*/, const Shape& /*result*/) const {
    return {TileRule::Kind::kPointwise, axes};
  }
};

/// (x, starts, ends, optional steps), with one entry for each of `axes`. As in Python,
/// negative positions count from the end, and positions beyond either end are clamped.
struct Slice {
  static constexpr std::string_view kName = "slice";
  static constexpr Arity kArity{3, 4};
  static constexpr InputSet kShapeInputs = input_set(1, 2, 3);
  Dims axes{};

  static void fields(auto& self, auto& visit) { visit(1, "axes", self.axes); }
  Result<Operand> infer(Operands inputs) const;
  Layout view(Operands inputs, const Layout& input) const;
  void permute_axes(const Dims& new_axis) { axes = select_dims(new_axis, axes); }
  TileRule tile_rule(Operands inputs, const Shape& result) const;
};

/// (x, shape): broadcasts x against the shape.
struct Expand {
  static constexpr std::string_view kName = "expand";
  static constexpr Arity kArity{2, 2};
  static constexpr InputSet kShapeInputs = input_set(1);

  static Result<Operand> infer(Operands inputs);
  static Layout view(Operands inputs, const Layout& input) {
    return input.broadcast_to(infer(inputs)->shape);
  }
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    return TileRule::broadcasting(inputs.first(1), result);
  }
};

struct Concat {
  static constexpr std::string_view kName = "concat";
  static constexpr Arity kArity{1, kMaxStep};
  int64_t axis = 0;

  static void fields(auto& self, auto& visit) { visit(1, "axis", self.axis); }
  Result<Operand> infer(Operands inputs) const;
  void permute_axes(const Dims& new_axis) { axis = new_axis[axis]; }
  TileRule tile_rule(Operands inputs, const Shape& result) const {
    TileRule rule = TileRule::pointwise(result);
    rule.input_sources.assign(inputs.size(), rule.sources);
    rule.joined_axis = static_cast<int>(axis);
    return rule;
  }
};

/// [N, H, W, C * block * block] -> [N, H * block, W * block, C].
struct DepthToSpace {
  static constexpr std::string_view kName = "depth_to_space";
  static constexpr Arity kArity{1, 1};
  int64_t block = 2;
  /// Input channels are ordered (C, row, column), as in PyTorch, rather than (row, column, C).
  bool channel_major = false;

  static void fields(auto& self, auto& visit) {
    visit(1, "block", self.block);
    visit(2, "channel_major", self.channel_major);
  }
  Result<Operand> infer(Operands inputs) const;
  Window input_window(Operands /*inputs*/, const Window& output) const {
    return {{output.rows.begin / block, ceil_div(output.rows.end, block)},
            {output.cols.begin / block, ceil_div(output.cols.end, block)}};
  }
};

/// [N, H * block, W * block, C] -> [N, H, W, C * block * block], which undoes DepthToSpace.
struct SpaceToDepth {
  static constexpr std::string_view kName = "space_to_depth";
  static constexpr Arity kArity{1, 1};

  int64_t block = 2;
  bool channel_major = false;

  static void fields(auto& self, auto& visit) { DepthToSpace::fields(self, visit); }
  Result<Operand> infer(Operands inputs) const;
  Window input_window(Operands /*inputs*/, const Window& output) const {
    return {{output.rows.begin * block, output.rows.end * block},
            {output.cols.begin * block, output.cols.end * block}};
  }
  /// The input's elements in the order of a window of the result, with its channels as three axes.
  Layout blocks_of(const Layout& input, const Window& window) const;
};

}  // namespace lutra::ops
