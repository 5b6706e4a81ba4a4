// ai.lutra's TileCrop and ClipTiles.
#include "runtime/ops/tiles.h"

#include "compiler/image_options.h"
#include "compiler/ir/trace.h"
#include "compiler/lower/lowerings.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/pad.h"

namespace lutra::compiler {

namespace {

/// Recognises the CLIP transform with its sizes given, which exporters spell as
/// TileCrop((Pad(Resize(picture)) - mean) / std). It walks back from the end, and follows the
/// channels, the height and the width.
class SpelledOutClip {
 public:
  SpelledOutClip(Builder& graph, ValueId canvas, int64_t tile_size)
      : graph_(graph), at_{canvas, {0, 1, 2}}, op_{.tile_size = tile_size} {}

  std::optional<ValueId> fuse() && {
    take_constant<ops::Div>(op_.normalization.deviation);
    take_constant<ops::Sub>(op_.normalization.mean);
    const std::optional<ValueId> margin = take_padding();
    const std::optional<ValueId> target = margin ? take_resize() : std::nullopt;
    if (!target || graph_.shape(at_.value)[kChannels] != 3 ||
        !op_.sampling.check({kUnknown, kUnknown}) || !op_.normalization.check()) {
      return std::nullopt;
    }
    const ValueId picture = graph_.squeeze(graph_.transpose(at_.value, {0, 3, 1, 2}), {0});
    return graph_.add(op_, {picture, *target, graph_.add(ops::Add{}, {*target, *margin})});
  }

 private:
  template <Operator T>
  std::optional<Node> previous() {
    at_ = skip_layout(graph_, at_);
    return contains(at_.axes, kUnknown) ? std::nullopt : made_by<T>(graph_, at_.value);
  }

  template <Operator T>
  void take_constant(Triple& numbers) {
    const std::optional<Node> node = previous<T>();
    if (!node || graph_.rank(node->inputs[0]) != graph_.rank(at_.value)) return;
    if (const auto constant =
            per_channel(graph_.operand(node->inputs[1]), at_.axes[0], graph_.rank(at_.value))) {
      numbers = *constant;
      at_.value = node->inputs[0];
    }
  }

  /// The entries of `vector` at two positions, as int64.
  ValueId select(ValueId vector, const Ints& positions) {
    return graph_.add(ops::Cast{DType::kInt64},
                      {graph_.add(ops::Gather{}, {vector, graph_.integers(positions)})});
  }

  /// The positions of the height and the width in `axes`, plus `start`. Empty if one is missing.
  Ints positions_in(const Dims& axes, int64_t start) const {
    if (!contains(axes, at_.axes[1]) || !contains(axes, at_.axes[2])) return {};
    const auto position = [&](int which) { return start + position_in(axes, at_.axes[which]); };
    return {position(1), position(2)};
  }

  /// The zeros below and to the right, if there is no other padding.
  std::optional<ValueId> take_padding() {
    const std::optional<Node> node = previous<ops::Pad>();
    if (!node) return std::nullopt;
    const auto& [axes, mode] = node->op.get<ops::Pad>();
    const Ints margins = positions_in(axes, axes.rank());
    auto amounts = graph_.entries(node->inputs[1]);
    if (mode != ops::PadMode::kConstant || margins.empty() || amounts.empty()) return std::nullopt;
    for (const int64_t position : margins) amounts[position] = 0;
    if (std::ranges::count(amounts, 0) != std::ssize(amounts)) return std::nullopt;
    if (node->inputs.size() > 2 && per_channel(graph_.operand(node->inputs[2]), 0, 0) != Triple{}) {
      return std::nullopt;
    }
    at_.value = node->inputs[0];
    return select(node->inputs[1], margins);
  }

  /// The size to which the picture is resized.
  std::optional<ValueId> take_resize() {
    const std::optional<Node> node = previous<ops::Resize>();
    if (!node || at_.axes != Dims{kChannels, kHeight, kWidth}) return std::nullopt;
    const auto& resize = node->op.get<ops::Resize>();
    const Ints sides = positions_in(resize.axes, 0);
    if (sides.empty() || !resize.only_stretches(graph_.operand(node->inputs[1])) ||
        graph_.operand(node->inputs[0]).dtype != DType::kFloat32) {
      return std::nullopt;
    }
    op_.sampling = resize.sampling;
    // The transform is PyTorch's, whose antialiasing drops the taps outside the picture.
    // Exporters leave that unsaid, and ONNX's default would repeat the edge.
    op_.sampling.exclude_outside |= resize.sampling.antialias;
    at_.value = node->inputs[0];
    return select(node->inputs[1], sides);
  }

  Builder& graph_;
  Traced at_;
  ops::ClipTiles op_;
};

int64_t read_tile_size(OnnxNode& node) { return node.integer("tile_size").value_or(224); }

ValueId tile_crop(OnnxNode& node) {
  const ops::TileCrop op{read_tile_size(node)};
  const ValueId canvas = node.input(0);
  const ValueId plain = node.add(op, {canvas});
  return SpelledOutClip(node.graph(), canvas, op.tile_size).fuse().value_or(plain);
}

ops::Normalization read_normalization(OnnxNode& node) {
  const std::optional<std::vector<float>> mean = node.reals("image_mean");
  const std::optional<std::vector<float>> deviation = node.reals("image_std");
  if (mean.has_value() != deviation.has_value())
    refuse("image_mean and image_std must come together");
  if (!mean) return {};
  return {to_triple("image_mean", *mean), to_triple("image_std", *deviation)};
}

Lowered clip_tiles(OnnxNode& node) {
  using enum ops::ResizeFilter;
  const auto filter = node.choice<ops::ResizeFilter>(
      "resample", {{"bilinear", kLinear}, {"nearest", kNearest}, {"bicubic", kCubic}});
  const ops::ClipTiles tiler{ops::Sampling::pytorch(filter, node.flag("antialias")),
                             read_normalization(node), read_tile_size(node)};
  const ops::ChooseCanvas chooser{tiler.tile_size, node.integer("max_num_tiles").value_or(4),
                                  node.flag("resize_to_max_canvas"),
                                  node.integers("possible_resolutions").value_or(Ints())};
  Builder& graph = node.graph();
  const ValueId picture = node.input(0);
  or_refuse(expect_rank("input", graph.operand(picture), 3));
  const ValueId target = graph.add(chooser, {sizes_of(graph, picture, {1, 2})});
  const ValueId canvas = target + 1;
  return {graph.add(tiler, {picture, target, canvas}),
          graph.add(ops::Div{}, {canvas, graph.integers({tiler.tile_size})})};
}

}  // namespace

Lowerings tile_lowerings() {
  return {{"ai.lutra.ClipTiles", clip_tiles, kPhotoOperator},
          {"ai.lutra.TileCrop", tile_crop, kPhotoOperator}};
}

}  // namespace lutra::compiler
