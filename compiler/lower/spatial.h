// The attributes that convolution and pooling share, over one to three spatial axes.
#pragma once

#include "compiler/lower/lowerings.h"
#include "runtime/ops/sliding.h"

namespace lutra::compiler {

/// A number for each of depth, height and width. Axes that an input lacks come first, and have the
/// number that changes nothing.
struct PerAxis {
  int64_t depth;
  Pair plane;
};

class SpatialAttributes {
 public:
  explicit SpatialAttributes(OnnxNode& node);

  /// `neutral` is the number that changes nothing, and the least that is allowed.
  std::optional<PerAxis> per_axis(std::string_view name, int64_t neutral);

  /// Input 0, once the attributes' lengths are checked against it.
  ValueId input() const;
  bool is_volume() const { return rank() == 5; }
  ValueId image() const { return to_nhwc(node_.graph(), input()); }
  ValueId restore(ValueId image) const { return from_nhwc(node_.graph(), image, rank()); }
  /// Input 1, once it is checked against the input and `kernel_shape`.
  ValueId weight() const;

  std::optional<PerAxis> kernel;
  Sliding plane;
  /// The depth's window slides down the rows of an image whose height is the volume's depth.
  Sliding depth;
  bool is_valid_mode = false;

 private:
  int rank() const { return node_.graph().rank(node_.input(0)); }
  PerAxis convert(std::string_view name, Ints values, int64_t neutral);

  OnnxNode& node_;
  std::vector<std::pair<std::string_view, int64_t>> lengths_;
};

/// Applies an image operator to each plane of a volume [N, D, H, W, C]. `weights` follow the image.
ValueId add_for_each_plane(Builder& graph, const Op& op, ValueId volume,
                           std::vector<ValueId> weights = {});

}  // namespace lutra::compiler
