// Trying a method at chosen sizes, to learn how the sizes that it leaves open depend on each other.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "runtime/program/graph.h"

namespace lutra::compiler {

/// The shape of each value for these shapes of the inputs, unless a node refuses them. A size that
/// data decides stays open.
std::optional<std::vector<Shape>> shapes_for(const Method& method, std::span<const Shape> inputs);

/// One size, in each of two trials.
using TrialSize = std::array<int64_t, 2>;
using TrialShape = std::vector<TrialSize>;

inline constexpr TrialSize kUnitSize{1, 1};

/// A method's shapes for a wide picture and for a tall one.
struct Trials {
  /// Nothing if no input is a picture, or if the method refuses every size that is tried. An open
  /// side is a multiple of `unit`, and of as little else as the method allows.
  static std::optional<Trials> run(const Method& method, int64_t unit = 1);

  /// Nothing if data decides one of the value's sizes, or if it is empty.
  std::optional<TrialShape> shape_of(ValueId value) const;
  /// The first of the two neighbouring axes that have the picture's proportions, if any have.
  std::optional<int> row_axis_of(const TrialShape& shape) const;

  /// The height and width of the first picture among the inputs.
  std::array<TrialSize, 2> sides;
  /// By trial, and then by value.
  std::array<std::vector<Shape>, 2> shapes;
};

/// The axes of an input's height and width, if it is a picture.
std::optional<Dims> side_axes_of(const Operand& input);
/// Whether an input may be a picture that is large enough to need tiles.
bool takes_large_picture(const Method& method);

}  // namespace lutra::compiler
