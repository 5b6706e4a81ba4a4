// How a tile of an operator's result follows from tiles of its inputs.
//
// A tile is a rectangle. Its rows lie along some axis of the result, and its columns along the
// next.
#pragma once

#include <functional>
#include <vector>

#include "runtime/ops/axis_map.h"

namespace lutra {

struct TileRule {
  enum class Kind : uint8_t {
    kNone,       // The operator needs its inputs whole.
    kPointwise,  // A tile needs the same positions of the inputs, and is a tensor like any other.
    kWindow,     // A tile needs the operator's `input_window` of the first input.
    kCopy,       // A tile copies the first input through `maps`.
    kNormalization,  // As kPointwise, once statistics of the whole first input are known.
  };

  Kind kind = Kind::kNone;
  /// For each axis of the result, the first input's axis that runs along it. It is kNoAxis where
  /// the result cannot be cut.
  Dims sources{};
  /// The axis of the result's rows, for an operator that is defined on pictures.
  int row_axis = kNoAxis;
  /// For an associative reduction of whole pictures, the axis of the rows that it reduces.
  int reduced_row_axis = kNoAxis;
  /// For a rule that cuts other inputs than the first: their own `sources`, with kNoAxis wherever a
  /// tile reads all of an input. `sources` then only says where the result can be cut.
  std::vector<Dims> input_sources{};
  /// The axis along which the inputs follow one another. A tile needs only its share of each.
  int joined_axis = kNoAxis;
  /// For a kernel that takes whole views and a window: the rows of an input, or with a
  /// `direction` of one its columns, that a part of the result needs.
  std::function<Range(size_t input, int direction, Range part)> input_range{};
  /// For kCopy: a map for each axis, and the input that fills the gaps. Without one they are zero.
  std::vector<ops::AxisMap> maps{};
  size_t fill = 0;

  /// An operator that mixes elements only along these axes.
  static TileRule pointwise(const Shape& result, const Dims& mixed = {}) {
    TileRule rule{Kind::kPointwise, axis_range(0, result.rank())};
    for (const int64_t axis : mixed) rule.sources[axis] = kNoAxis;
    return rule;
  }
  /// An operator from pixels [N, H, W, C] to pixels.
  static TileRule of_pixels(Kind kind) {
    return {kind, {kNoAxis, kHeight, kWidth, kNoAxis}, kHeight};
  }

  /// Cuts the next input too, aligned by its last axes, wherever it has the result's size among the
  /// first `axes` of the result's.
  void add_broadcast_input(const Shape& input, const Shape& result, int axes) {
    Dims& own = input_sources.emplace_back(filled_dims(result.rank(), kNoAxis));
    for (int axis = 0, source = input.rank() - result.rank(); axis < axes; ++axis, ++source) {
      if (source >= 0 && input[source] == result[axis]) own[axis] = source;
    }
  }
  /// An operator whose inputs broadcast, and that mixes elements only along its last `mixed` axes.
  static TileRule broadcasting(std::span<const Tensor> inputs, const Shape& result, int mixed = 0) {
    const int axes = result.rank() - mixed;
    TileRule rule = pointwise(result, axis_range(axes, result.rank()));
    for (const Tensor& input : inputs) rule.add_broadcast_input(input.shape, result, axes);
    return rule;
  }

  /// The axis of one input that runs along an axis of the result, or kNoAxis.
  int source_axis(size_t input, int axis) const {
    if (input < input_sources.size()) return static_cast<int>(input_sources[input][axis]);
    return input == 0 ? static_cast<int>(sources[axis]) : kNoAxis;
  }
  /// The reverse: the result's axis along one of an input's, or the result's rank.
  int result_axis(size_t input, int source) const {
    int axis = 0;
    while (axis < sources.rank() && source_axis(input, axis) != source) ++axis;
    return axis;
  }
  bool allows(int rows) const {
    return rows >= 0 && rows + 1 < sources.rank() && sources[rows] != kNoAxis &&
           sources[rows + 1] == sources[rows] + 1;
  }
};

}  // namespace lutra
