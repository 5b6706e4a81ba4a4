#include "compiler/passes/fuse_images.h"

#include "compiler/ir/trace.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/lut.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/tiles.h"
#include "runtime/ops/warp.h"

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

/// Whether a node only repeats a picture along an axis, as for a batch of regions.
bool repeats_along(const Builder& graph, const Node& node, int64_t axis) {
  Shape picture = graph.shape(node.inputs[0]);
  const Shape batch = graph.shape(node.outputs[0]);
  if (!is_known(axis) || picture.rank() != batch.rank() || picture[axis] != 1) return false;
  picture[axis] = batch[axis];
  if (const auto* gather = node.op.as<ops::Gather>()) return gather->axis == axis;
  if (const auto* concat = node.op.as<ops::Concat>())
    return concat->axis == axis &&
           std::ranges::count(node.inputs, node.inputs[0]) == std::ssize(node.inputs);
  return is_any<ops::Expand>(node.op) && picture == batch;
}

/// What has been done to each of a picture's channels: x * scale + shift.
struct ChannelMap {
  Triple scale{1, 1, 1};
  Triple shift{0, 0, 0};

  /// Takes in an earlier node if it is such a map too, and gives the position of its picture.
  std::optional<size_t> prepend(const Builder& graph, const Node& node, int64_t channel_axis) {
    if (!is_any<ops::Add, ops::Sub, ops::Mul, ops::Div>(node.op)) return std::nullopt;
    const size_t picture =
        is_any<ops::Add, ops::Mul>(node.op) && graph.is_constant(node.inputs[0]) ? 1 : 0;
    const Shape shape = graph.shape(node.outputs[0]);
    const std::optional<Triple> numbers =
        per_channel(graph.operand(node.inputs[1 - picture]), channel_axis, shape.rank());
    if (!numbers || shape != graph.shape(node.inputs[picture]) || !is_known(channel_axis) ||
        shape[channel_axis] > 3)
      return std::nullopt;
    for (size_t c = 0; c < scale.size(); ++c) {
      const float number = (*numbers)[c];
      if (is_any<ops::Add, ops::Sub>(node.op)) {
        shift[c] += scale[c] * (is_any<ops::Add>(node.op) ? number : -number);
      } else {
        scale[c] *= is_any<ops::Mul>(node.op) ? number : 1 / number;
      }
    }
    return picture;
  }
};

/// The image that a warp's input [N, H, W, C] repeats, with any scale and shift in its decoding.
std::optional<std::pair<ValueId, ops::Decoding>> warped_image(const Builder& graph, ValueId input,
                                                              bool may_repeat) {
  if (graph.rank(input) != 4) return std::nullopt;
  ChannelMap map;
  Traced at = skip_layout(graph, {input, {kBatch, kChannels, kHeight, kWidth}});
  while (const Node* node = graph.producer(at.value)) {
    const auto picture = may_repeat && repeats_along(graph, *node, at.axes[0])
                             ? 0
                             : map.prepend(graph, *node, at.axes[1]);
    if (!picture) break;
    at = skip_layout(graph, {node->inputs[*picture], at.axes});
  }
  const std::optional<WholeRead> read = upright_read(graph, at.value, sub_dims(at.axes, 1, 4));
  if (!read) return std::nullopt;
  ops::Decoding decoding = read->op.decoding();
  auto& [mean, deviation] = decoding.normalization;
  for (size_t c = 0; c < mean.size(); ++c) {
    deviation[c] /= map.scale[c];
    mean[c] -= map.shift[c] * deviation[c];
  }
  return decoding.normalization.check() ? std::optional(std::pair(read->image, decoding))
                                        : std::nullopt;
}

template <class OnImage, class Warp>
std::optional<ValueId> fuse_warp(Builder& graph, const Warp& op, Values inputs) {
  const auto source = warped_image(graph, inputs[0], std::is_same_v<Warp, ops::GridSample>);
  if (!source) return std::nullopt;
  inputs[0] = source->first;
  return graph.add(OnImage{op, source->second}, inputs);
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
  if (const auto* grid = op.as<ops::GridSample>())
    return fuse_warp<ops::SampleImage>(graph, *grid, inputs);
  if (const auto* boxes = op.as<ops::RoiAlign>())
    return fuse_warp<ops::RoiAlignImage>(graph, *boxes, inputs);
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
