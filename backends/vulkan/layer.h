// A layer's filter as shaders read it, and the dispatch that applies it.
#pragma once

#include "backends/vulkan/sweep.h"
#include "runtime/core/float16.h"
#include "runtime/ops/compressed_weight.h"

namespace lutra::vulkan {

/// The forms in which the GPU keeps one node's constants.
enum class FilterForm : uint8_t { kWeights, kTransformed, kColumns, kScales };

/// A layer's weight for one output and term, whether or not the file compresses it.
inline float weight_at(const Operand& weight, int64_t terms, int64_t output, int64_t term) {
  if (weight.dtype == kCompressed) return CompressedWeight::of(weight)->at(output, term);
  return static_cast<const float*>(weight.data)[output * terms + term];
}

/// A filter has a row for each tap and input. Each group's outputs are some columns of that, padded
/// to whole tiles. A depthwise filter is one group, with a row for each tap.
struct FilterShape {
  int64_t taps;
  Channels channels;
  bool is_depthwise;
  /// The most that a thread may keep.
  LayerTile tile;

  /// `weight` is [O, KH, KW, C / groups].
  static FilterShape of(const Shape& weight, int64_t groups, LayerTile tile);

  /// The inputs of each tap that one output reads.
  int64_t depth() const { return is_depthwise ? 1 : channels.inputs; }
  int64_t outputs() const { return channels.groups * channels.outputs; }
  int64_t group_width() const { return round_up(channels.outputs, 4 * tile.quads); }
  int64_t pitch() const { return channels.groups * group_width(); }
  int64_t column_of(int64_t output) const {
    return output / channels.outputs * group_width() + output % channels.outputs;
  }
  /// The tiles across all the columns.
  int64_t blocks() const { return pitch() / (4 * tile.quads); }
  /// The rows for each tap, which come in whole quads.
  int64_t rows() const { return is_depthwise ? 1 : round_up(depth(), 4); }

  /// Calls `visit(output, tap, input, the weight's position in the filter)` for every weight.
  void for_each_weight(const auto& visit) const {
    for (int64_t output = 0; output < outputs(); ++output) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t first = tap * rows() * pitch() + column_of(output);
        for (int64_t input = 0; input < depth(); ++input) {
          visit(output, tap, input, first + input * pitch());
        }
      }
    }
  }

  /// The padding depends on the tile, so each has its own constants.
  Constant::Key key(const Node& node, FilterForm form) const {
    return {&node, static_cast<int>(form) + 4 * static_cast<int>(tile.quads)};
  }
};

/// A layer in floats or halves.
struct Layer {
  FilterShape shape;
  bool is_half;
  Place weights{};
  Place bias{};
  /// Where the weights are codes: the scales and zeros, and the quads of terms that share them.
  Place scales{};
  int64_t block_quads = 0;

  /// A layer with no weights or bias yet.
  static Layer plan(const ShaderContext& at, const Shape& weight, int64_t groups);

  /// Packs `weight_of(output, tap, input)`, with zeros in the gaps.
  void keep_weights(const ShaderContext& at, FilterForm form, bool as_halves,
                    const auto& weight_of) {
    const auto fill = [filter = shape, as_halves, weight_of](std::byte* target) {
      filter.for_each_weight([&](int64_t output, int64_t tap, int64_t input, int64_t index) {
        const float weight = weight_of(output, tap, input);
        if (as_halves) {
          reinterpret_cast<Float16*>(target)[index] = Float16::from(weight);
        } else {
          reinterpret_cast<float*>(target)[index] = weight;
        }
      });
    };
    weights =
        at.list.keep({shape.key(at.node, form),
                      {shape.taps * shape.rows() * shape.pitch(), as_halves ? kHalves : kFloats},
                      fill});
  }
  /// Packs the node's weights as they are, and compressed where they should stay so.
  void keep_own_weights(const ShaderContext& at);

  Status launch(const ShaderContext& at, const ShaderTarget& target, Place source,
                const Sweep& sweep) const;
};

/// The bias of the node, if it has one, in the columns of `shape`.
Place keep_bias(const ShaderContext& at, const FilterShape& shape);

}  // namespace lutra::vulkan
