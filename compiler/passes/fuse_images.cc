#include "compiler/passes/fuse_images.h"

#include "compiler/ir/trace.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/lut.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/tiles.h"

namespace lutra::compiler {

namespace {

using Values = std::vector<ValueId>;

/// A read_image that keeps the picture's size.
struct WholeRead {
  ops::ReadImage op;
  ValueId image;
  /// The positions of the traced axes in the read's output.
  Dims axes;
};

std::optional<WholeRead> whole_read(const Builder& graph, const Traced& traced) {
  const auto [value, axes] = skip_layout(graph, traced);
  const std::optional<Node> node = made_by<ops::ReadImage>(graph, value);
  if (!node || node->op.get<ops::ReadImage>().resizes()) return std::nullopt;
  return WholeRead{node->op.get<ops::ReadImage>(), node->inputs[0], axes};
}

/// `axes` are the channels, the height and the width of `value`.
std::optional<WholeRead> upright_read(const Builder& graph, ValueId value, const Dims& axes) {
  const std::optional<WholeRead> read = whole_read(graph, {value, axes});
  return read && read->axes == Dims{kChannels, kHeight, kWidth} ? read : std::nullopt;
}

std::optional<ValueId> fuse_shape(Builder& graph, const ops::ShapeOf& op, const Values& inputs) {
  const std::optional<WholeRead> read = whole_read(graph, {inputs[0], op.axes});
  if (!read || op.axes.rank() == 0) return std::nullopt;
  Values sizes;
  for (const int64_t axis : read->axes) {
    if (axis == kHeight || axis == kWidth) {
      sizes.push_back(graph.add(ops::ShapeOf{{axis - kHeight}}, {read->image}));
    } else {
      sizes.push_back(graph.integers({axis == kChannels ? channel_count(read->op.order) : 1}));
    }
  }
  return graph.add(ops::Concat{}, sizes);
}

/// Weights add up to one, so resizing and normalizing may change places.
std::optional<ValueId> fuse_resize(Builder& graph, const ops::Resize& op, const Values& inputs) {
  std::optional<WholeRead> read = upright_read(graph, inputs[0], {kChannels, kHeight, kWidth});
  if (!read || !op.only_stretches(graph.operand(inputs[1])) ||
      !op.sampling.check({kUnknown, kUnknown})) {
    return std::nullopt;
  }
  const auto sizes = graph.entries(inputs[1]);
  for (const int64_t axis : {kHeight, kWidth}) {
    const auto entry = static_cast<size_t>(position_in(op.axes, axis));
    if (entry >= sizes.size() || !sizes[entry]) return std::nullopt;
    read->op.size[axis - kHeight] = *sizes[entry];
  }
  read->op.sampling = op.sampling;
  read->op.inside_model = true;
  return graph.add(read->op, {read->image});
}

std::optional<ValueId> fuse_tiles(Builder& graph, const ops::ClipTiles& op, const Values& inputs) {
  if (graph.rank(inputs[0]) != 3) return std::nullopt;
  const std::optional<WholeRead> read = upright_read(graph, inputs[0], {0, 1, 2});
  if (!read || read->op.order != ops::ChannelOrder::kRgb ||
      read->op.normalization != ops::Normalization{} || read->op.space != ops::WorkingSpace{}) {
    return std::nullopt;
  }
  return graph.add(op, {read->image, inputs[1], inputs[2]});
}

/// What each byte of each channel becomes.
ValueId levels_of(Builder& graph, const ops::Normalization& normalization) {
  constexpr int64_t kLevels = ops::GradeImage::kLevels;
  std::vector<float> levels;
  for (size_t c = 0; c < normalization.mean.size(); ++c) {
    for (int byte = 0; byte < kLevels; ++byte) {
      levels.push_back(
          static_cast<float>((byte / 255.0 - normalization.mean[c]) / normalization.deviation[c]));
    }
  }
  return graph.constant({DType::kFloat32, {3, kLevels}, levels.data()});
}

std::optional<ValueId> fuse_lookup(Builder& graph, const ops::WriteImage& op,
                                   const Values& inputs) {
  if (op.order != ops::ChannelOrder::kRgb || op.normalization != ops::Normalization{})
    return std::nullopt;
  Traced at = skip_layout(graph, {inputs[0], {kChannels, kHeight, kWidth}});
  // A clamp to 0..1 can go, since drawing clamps anyway.
  if (const std::optional<Node> clamp = made_by<ops::Clamp>(graph, at.value)) {
    const auto& bounds = clamp->op.get<ops::Clamp>();
    if (bounds.min <= 0 && bounds.max >= 1) at = skip_layout(graph, {clamp->inputs[0], at.axes});
  }
  std::optional<Node> lookup = made_by<ops::Lut3d>(graph, at.value);
  if (!lookup) lookup = made_by<ops::AdaptiveLut3d>(graph, at.value);
  if (!lookup || at.axes != Dims{1, 2, 3}) return std::nullopt;
  const std::optional<WholeRead> read = upright_read(graph, lookup->inputs[0], at.axes);
  if (!read || read->op.order != ops::ChannelOrder::kRgb || read->op.space != op.space)
    return std::nullopt;

  const auto* even = lookup->op.as<ops::Lut3d>();
  ops::GradeImage grade = even != nullptr ? ops::GradeImage{*even}
                                          : ops::GradeImage{lookup->op.get<ops::AdaptiveLut3d>()};
  grade.keep_alpha = inputs.size() > 1;
  grade.space = op.space;
  Values operands{read->image, levels_of(graph, read->op.normalization)};
  operands.insert(operands.end(), lookup->inputs.begin() + 1, lookup->inputs.end());
  graph.name_nodes(lookup->name);
  return graph.add(grade, operands);
}

std::optional<ValueId> fuse(Builder& graph, const Op& op, const Values& inputs,
                            Sensitivity sensitivity) {
  if (const auto* shape = op.as<ops::ShapeOf>()) return fuse_shape(graph, *shape, inputs);
  if (const auto* resize = op.as<ops::Resize>()) {
    // Reading blends with 16-bit weights, which may take a flat area off its value.
    const bool stays_exact = resize->sampling.filter == ops::ResizeFilter::kNearest;
    return stays_exact || (sensitivity & kAtSteps) == 0 ? fuse_resize(graph, *resize, inputs)
                                                        : std::nullopt;
  }
  if (const auto* tiles = op.as<ops::ClipTiles>()) return fuse_tiles(graph, *tiles, inputs);
  if (const auto* write = op.as<ops::WriteImage>()) return fuse_lookup(graph, *write, inputs);
  return std::nullopt;
}

}  // namespace

Graph fuse_images(const Graph& graph) {
  const std::vector<Sensitivity> sensitivity = graph.method.find_sensitivity();
  Rebuilder builder(graph);
  for (const Node& node : graph.method.nodes) {
    builder.name_nodes(node.name);
    if (const std::optional<ValueId> fused = fuse(
            builder, node.op, builder.replacements(node.inputs), sensitivity[node.outputs[0]])) {
      builder[node.outputs[0]] = *fused;
      builder.tally("read from image");
    } else {
      builder.copy(node);
    }
  }
  return std::move(builder).finish_as(graph.method);
}

}  // namespace lutra::compiler
