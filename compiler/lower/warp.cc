// Sampling at computed positions.
#include "runtime/ops/warp.h"

#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

bool is_lookup_table(const ops::GridSample& op, const Shape& input) {
  return op.filter == ops::ResizeFilter::kLinear && op.padding == ops::GridPadding::kBorder &&
         op.align_corners && input.rank() == 5 && input[2] >= 2 && input[3] == input[2] &&
         input[4] == input[2];
}

ValueId grid_sample(OnnxNode& node) {
  using enum ops::ResizeFilter;
  using ops::GridPadding;
  const ops::GridSample op{
      node.choice<ops::ResizeFilter>("mode", {{"linear", kLinear},
                                              {"bilinear", kLinear},
                                              {"nearest", kNearest},
                                              {"cubic", kCubic},
                                              {"bicubic", kCubic}}),
      node.choice<GridPadding>("padding_mode", {{"zeros", GridPadding::kZeros},
                                                {"border", GridPadding::kBorder},
                                                {"reflection", GridPadding::kReflect}}),
      node.flag("align_corners")};
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const ValueId grid = node.input(1);
  if (graph.dtype(x) == DType::kFloat32 && is_lookup_table(op, graph.shape(x)))
    return add_grid_lookup(graph, x, grid);
  return to_channels_first(graph, graph.add(op, {to_channels_last(graph, x), grid}));
}

ValueId affine_grid(OnnxNode& node) {
  const bool align_corners = node.flag("align_corners");
  Builder& graph = node.graph();
  const ValueId size = node.input(1);
  or_refuse(expect_rank("size", graph.operand(size), 1));
  const int64_t sides = graph.shape(size)[0] - 2;
  or_refuse(expect_between("the number of spatial axes", sides, 2, 3));
  or_refuse(expect_shape("theta", graph.operand(node.input(0)), {kUnknown, sides, sides + 1}));
  const auto column = [&](int64_t which) {
    return Formula(graph.unsqueeze(pick(graph, node.input(0), 2, which), axis_range(1, sides + 1)));
  };
  const DType dtype = graph.dtype(node.input(0));
  Formula grid = column(sides);
  for (int64_t axis = 0; axis < sides; ++axis) {
    const ValueId count = slice(graph, size, 0, axis + 2, axis + 3);
    const Formula length = cast(Formula(count), dtype);
    const Formula steps(
        along_axis(graph, count_up(graph, count), axis, static_cast<int>(sides) + 1));
    const Formula positions =
        (2 * cast(steps, dtype) + 1 - length) / (align_corners ? max(length - 1, 1) : length);
    grid = grid + positions * column(sides - 1 - axis);
  }
  return node.build(grid);
}

ValueId roi_align(OnnxNode& node) {
  const bool half_pixel = node.choice<bool>("coordinate_transformation_mode",
                                            {{"half_pixel", true}, {"output_half_pixel", false}});
  const ops::RoiAlign op{
      {node.integer("output_height").value_or(1), node.integer("output_width").value_or(1)},
      node.real("spatial_scale").value_or(1),
      node.integer("sampling_ratio").value_or(0),
      half_pixel && node.opset() >= 16,
      node.choice<bool>("mode", {{"avg", false}, {"max", true}})};
  Builder& graph = node.graph();
  return to_channels_first(
      graph, graph.add(op, {to_channels_last(graph, node.input(0)), node.input(1), node.input(2)}));
}

/// Each region is its image's number, and then its box.
ValueId max_roi_pool(OnnxNode& node) {
  const Ints size = OnnxNode::required("pooled_shape", node.integers("pooled_shape"));
  if (size.size() != 2) refuse("attribute 'pooled_shape' has ", size.size(), " sizes, expected 2");
  const ops::RoiPool op{{size[0], size[1]}, node.real("spatial_scale").value_or(1)};
  Builder& graph = node.graph();
  or_refuse(expect_rank("input", graph.operand(node.input(0)), 4));
  const ValueId regions = node.input(1);
  or_refuse(expect_shape("rois", graph.operand(regions), {kUnknown, 5}));
  return to_channels_first(
      graph, graph.add(op, {to_channels_last(graph, node.input(0)), slice(graph, regions, 1, 1, 5),
                            graph.cast(pick(graph, regions, 1, 0), DType::kInt64)}));
}

}  // namespace

Lowerings warp_lowerings() {
  return {
      {"AffineGrid", affine_grid},
      {"GridSample", grid_sample,
       "Two or three spatial axes. With three, `cubic` uses the reference kernel."},
      {"MaxRoiPool", max_roi_pool, kUntuned},
      {"RoiAlign", roi_align,
       "At most 1024 samples along a side of an output. `max` uses the reference kernel."},
  };
}

}  // namespace lutra::compiler
