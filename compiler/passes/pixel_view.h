// A tensor that holds a picture's elements under other axes, as when its pixels are one sequence or
// lie in windows. Nothing moves until an operator needs it, and then the pixels keep their two
// axes.
#pragma once

#include "compiler/ir/builder.h"
#include "compiler/ir/trials.h"

namespace lutra::compiler {

/// The sizes of a picture's batch, rows and columns.
using PictureSizes = std::array<TrialSize, 3>;

struct Spread;

class PixelView {
 public:
  /// A value whose axes `rows` and `rows + 1` are a picture's. Its channels must have known sizes.
  static std::optional<PixelView> of(Builder& graph, ValueId value, const TrialShape& shape,
                                     int rows);
  static std::optional<PixelView> of(const Builder& graph, const Spread& spread);

  int rank() const { return static_cast<int>(axes_.size()); }
  /// Whether one axis has only the rows, or rows of blocks, and the next only the columns.
  bool is_upright() const;
  /// Whether the view is upright, and its pixels lie in no blocks.
  bool is_plain() const {
    return is_upright() && inner_factors(kHeight).empty() && inner_factors(kWidth).empty();
  }

  PixelView transposed(const Dims& order) const;
  /// Nothing if the new shape would cut across the picture's rows or its channels.
  std::optional<PixelView> reshaped(const TrialShape& shape) const;
  /// Where channels subdivide both the rows and the columns, moves them into a larger picture.
  /// Gives whether it did.
  bool merge_blocks(Builder& graph);

  /// The size of one axis, as a vector of one element.
  ValueId size_of(Builder& graph, int64_t axis) const;
  /// Moves the elements into place. An axis of size one is left out, unless it is among `kept`.
  std::optional<Spread> spread(Builder& graph, const Dims& kept = {}) const;

 private:
  /// A digit of the position along one of the base's axes. All channels count as one axis.
  struct Factor {
    ImageAxis axis;
    int64_t stride;
    TrialSize size;
    /// Whether it is the leading digit of a batch, a row or a column, and so may be open.
    bool is_outer = false;
  };
  using Factors = std::vector<Factor>;

  PixelView(ValueId base, const PictureSizes& sizes) : base_(base), sizes_(sizes) {}

  Factors inner_factors(ImageAxis axis) const;
  /// Turns square blocks of pixels into channels.
  bool split_blocks(Builder& graph);
  /// The base with its channels in this order, or nothing if that needs too many axes.
  std::optional<ValueId> with_channels_in(Builder& graph, const Factors& order) const;

  /// [N, H, W, channels...].
  ValueId base_;
  PictureSizes sizes_;
  /// The digits of each of the view's axes, from the most significant.
  std::vector<Factors> axes_;
};

/// A view's elements, as [N, H, W, channels...].
struct Spread {
  static constexpr int kFirstChannel = 3;

  ValueId value;
  PictureSizes sizes;
  /// For each of the view's axes: those of `value` that make it up.
  std::vector<Dims> axes;

  /// Whether one of the view's axes is one axis of channels.
  bool has_channels_at(int64_t axis) const {
    return axes[axis].rank() == 1 && axes[axis][0] >= kFirstChannel;
  }
  /// The same arrangement of other elements.
  Spread holding(ValueId other) const { return {other, sizes, axes}; }
  /// The tensor itself, with the view's axes.
  ValueId gather(Builder& graph) const;
};

}  // namespace lutra::compiler
