// Pooling, resizing, and moving pixels between the sides and the other axes.
#include "compiler/tflite/node.h"
#include "runtime/ops/fourier.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/resize.h"

namespace lutra::compiler::tflite {

namespace {

ops::Pool2d window_of(const fb::PoolT& options) {
  return {sliding_of(options.padding, {options.stride_y, options.stride_x}),
          {options.height, options.width}};
}

ValueId max_pool(const Node& node) {
  const auto options = node.options<fb::Pool>();
  return node.activate(node.add(ops::MaxPool2d{window_of(options)}, {node.input(0)}),
                       options.activation);
}

/// Converters write a global pooling as one window of the image's size.
ValueId average(const Node& node, ValueId x) {
  const ops::Pool2d window = window_of(node.options<fb::Pool>());
  const ValueId pooled = node.add(ops::AvgPool2d{window}, {x});
  const auto sides = [&](ValueId image) {
    return sub_dims(node.graph().shape(image), kHeight, kChannels);
  };
  const bool is_global = sides(x) == Shape(window.kernel) && sides(pooled) == Shape{1, 1};
  return is_global ? node.add(ops::ReduceMean{{{kHeight, kWidth}}}, {x}) : pooled;
}

ValueId average_pool(const Node& node) {
  return node.activate(average(node, node.input(0)), node.options<fb::Pool>().activation);
}

ValueId l2_pool(const Node& node) {
  const Formula x = node.term(0);
  return node.activate(node.build(sqrt(Formula(average(node, node.build(x * x))))),
                       node.options<fb::Pool>().activation);
}

template <class Table>
ValueId resize(const Node& node) {
  using enum ops::ResizeCoordinates;
  constexpr bool kPicks = std::same_as<Table, fb::ResizeNearest>;
  const auto options = node.options<Table>();
  if (options.aligns_corners && options.has_half_pixels)
    refuse("it cannot both align corners and centre pixels");
  ops::Sampling sampling{kPicks ? ops::ResizeFilter::kNearest : ops::ResizeFilter::kLinear,
                         kAsymmetric};
  if (options.has_half_pixels) sampling.coordinates = kPicks ? kPixelCentre : kHalfPixel;
  if (options.aligns_corners) sampling.coordinates = kAlignCorners;
  if (options.aligns_corners && kPicks) sampling.rounding = ops::NearestRounding::kHalfUp;
  const ValueId x = node.input(0);
  return node.add(ops::Resize{.sampling = sampling},
                  {kPicks ? x : node.graph().cast(x, DType::kFloat32), node.sizes(1)});
}

template <class Shuffle, class Table>
ValueId shuffle_blocks(const Node& node) {
  return node.add(Shuffle{node.options<Table>().block}, {node.input(0)});
}

/// Old converters put these two operators around a dilated convolution. Both take (x, the block's
/// sides, the pads or crops [sides, 2]), and act on the axes after the first.
struct BatchBlocks {
  explicit BatchBlocks(const Node& node)
      : graph(node.graph()), x(node.input(0)), block(node.constant_integers(1, "the block")) {
    or_refuse(
        expect_between("the number of spatial axes", count(), 1, std::min(graph.rank(x) - 1, 2)));
    for (const int64_t side : block) or_refuse(expect_between("a block's side", side, 1, kMaxStep));
    or_refuse(expect_shape("the pads or crops", graph.operand(node.indices(2)), {count(), 2}));
    margins = flatten_from(graph, graph.transpose(node.indices(2), {1, 0}), 0);
  }

  int count() const { return static_cast<int>(std::min<size_t>(block.size(), Shape::kMaxRank)); }
  Dims sides() const { return axis_range(1, 1 + count()); }
  /// From [N, H, block's H, W, block's W, ...] to [block's H, block's W, N, H, W, ...].
  Dims to_batch() const {
    const Dims moved = count() == 1 ? Dims{2, 0, 1} : Dims{2, 4, 0, 1, 3};
    return join_dims({moved, axis_range(moved.rank(), graph.rank(x) + count())});
  }

  Builder& graph;
  ValueId x;
  Ints block;
  ValueId margins = 0;
};

ValueId space_to_batch(const Node& node) {
  const BatchBlocks blocks(node);
  Builder& graph = node.graph();
  const ValueId padded = graph.add(ops::Pad{blocks.sides()}, {blocks.x, blocks.margins});
  std::vector shape{sizes_of(graph, padded, {0})};
  for (const int64_t axis : blocks.sides()) {
    const int64_t side = blocks.block[axis - 1];
    shape.push_back(node.build(Formula(sizes_of(graph, padded, {axis})) / side));
    shape.push_back(graph.integers({side}));
  }
  shape.push_back(sizes_of(graph, padded, axis_range(1 + blocks.count(), graph.rank(padded))));
  const ValueId split = reshape(graph, padded, join(graph, shape));
  return merge_axes(graph, graph.transpose(split, blocks.to_batch()), {0, blocks.count() + 1});
}

ValueId batch_to_space(const Node& node) {
  const BatchBlocks blocks(node);
  Builder& graph = node.graph();
  const ValueId shape =
      join(graph, {graph.integers(blocks.block), graph.integers({-1}),
                   sizes_of(graph, blocks.x, axis_range(1, graph.rank(blocks.x)))});
  const ValueId split = reshape(graph, blocks.x, shape);
  ValueId result = graph.transpose(split, inverse_permutation(blocks.to_batch()));
  for (const int64_t axis : blocks.sides()) result = merge_axes(graph, result, {axis, axis + 2});
  return node.build({ops::Pad{blocks.sides()}, {Formula(result), -Formula(blocks.margins)}});
}

/// (x [..., H, W], the two lengths).
ValueId real_fft(const Node& node) {
  Builder& graph = node.graph();
  const int rank = graph.rank(node.input(0));
  const ValueId rows =
      graph.add(ops::Fourier{.axis = rank - 1, .part_axis = rank, .one_sided = true},
                {graph.unsqueeze(node.input(0), {rank}), entry_of(graph, node.sizes(1), 1)});
  return graph.add(ops::Fourier{rank - 2, rank}, {rows, entry_of(graph, node.sizes(1), 0)});
}

}  // namespace

Lowerings spatial_lowerings() {
  constexpr std::string_view kBlocks = "A constant block of one or two axes.";
  return {
      {"AVERAGE_POOL_2D", average_pool},
      {"BATCH_TO_SPACE_ND", batch_to_space, kBlocks},
      {"DEPTH_TO_SPACE", shuffle_blocks<ops::DepthToSpace, fb::DepthToSpace>},
      {"L2_POOL_2D", l2_pool},
      {"MAX_POOL_2D", max_pool},
      {"RESIZE_BILINEAR", resize<fb::ResizeBilinear>},
      {"RESIZE_NEAREST_NEIGHBOR", resize<fb::ResizeNearest>},
      {"RFFT2D", real_fft},
      {"SPACE_TO_BATCH_ND", space_to_batch, kBlocks},
      {"SPACE_TO_DEPTH", shuffle_blocks<ops::SpaceToDepth, fb::SpaceToDepth>},
  };
}

}  // namespace lutra::compiler::tflite
