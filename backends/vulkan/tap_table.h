// The tables by which shaders resize, pad and pool. The host works them out with the CPU's own
// arithmetic.
#pragma once

#include "backends/vulkan/context.h"
#include "runtime/ops/resize.h"

namespace lutra::vulkan {

/// The inputs that each output along an axis reads, and their weights.
class TapTable {
 public:
  /// The ranges are those of a tile. Every output starts with no taps, which gives the fill value.
  TapTable(Range inputs, Range outputs, int64_t max_taps);
  static TapTable identity(int64_t size);
  /// The outputs in `covered` are those of `axis`, counted from `corner`.
  static TapTable of(const ops::ResizeAxis& axis, Range inputs, Range outputs, Range covered,
                     int64_t corner);

  /// The weights are equal, unless they are given.
  void set(int64_t output, Range taps, std::span<const float> weights = {});

  int64_t inputs() const { return inputs_.size(); }
  int64_t outputs() const { return outputs_.size(); }
  int64_t max_taps() const { return max_taps_; }
  TapAxis axis() const { return {inputs(), outputs(), pitch()}; }
  Place upload(DispatchList& list) const;

 private:
  int64_t pitch() const { return 2 + max_taps_; }

  Range inputs_;
  Range outputs_;
  int64_t max_taps_;
  std::vector<int32_t> words_;
};

/// Fails where a side of the first input or of the result is too long for a TapTable.
Status check_sides(const ShaderContext& at);

/// Takes the node's first input to an image of its result's shape.
Status resample_image(const ShaderContext& at, const ShaderTarget& target, const TapTable& rows,
                      const TapTable& cols, float fill = 0);

}  // namespace lutra::vulkan
