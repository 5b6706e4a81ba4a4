// Resize and its older form, Upsample.
#include "runtime/ops/resize.h"

#include "compiler/ir/trace.h"
#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

using ops::NearestRounding;
using ops::ResizeCoordinates;
using ops::ResizeFilter;
using ops::ResizeFit;

ResizeFilter read_filter(OnnxNode& node) {
  using enum ResizeFilter;
  return node.choice<ResizeFilter>(
      "mode",
      {{"nearest", kNearest}, {"linear", kLinear}, {"bilinear", kLinear}, {"cubic", kCubic}});
}

ops::Resize read_attributes(OnnxNode& node) {
  using enum ResizeCoordinates;
  return {
      .sampling = {.filter = read_filter(node),
                   .coordinates = node.choice<ResizeCoordinates>(
                       "coordinate_transformation_mode",
                       {{"half_pixel", kHalfPixel},
                        {"half_pixel_symmetric", kHalfPixelSymmetric},
                        {"pytorch_half_pixel", kPytorchHalfPixel},
                        {"align_corners", kAlignCorners},
                        {"asymmetric", kAsymmetric},
                        {"tf_half_pixel_for_nn", kPixelCentre},
                        {"tf_crop_and_resize", kCrop}}),
                   .rounding = node.choice<NearestRounding>(
                       "nearest_mode", {{"round_prefer_floor", NearestRounding::kHalfDown},
                                        {"round_prefer_ceil", NearestRounding::kHalfUp},
                                        {"floor", NearestRounding::kFloor},
                                        {"ceil", NearestRounding::kCeil}}),
                   .antialias = node.flag("antialias"),
                   .exclude_outside = node.flag("exclude_outside"),
                   .cubic_a = node.real("cubic_coeff_a").value_or(-0.75F)},
      .fill = node.real("extrapolation_value").value_or(0),
      .fit =
          node.choice<ResizeFit>("keep_aspect_ratio_policy", {{"stretch", ResizeFit::kStretch},
                                                              {"not_larger", ResizeFit::kInside},
                                                              {"not_smaller", ResizeFit::kCover}}),
  };
}

/// The axes that a constant target is known to change.
Dims changed_axes(const Shape& input, const Dims& axes, const Operand& target) {
  Dims changed;
  or_refuse(expect_vector("scales or sizes", target, kFloat32Only | kIndexTypes, axes.rank()));
  for (int entry = 0; target.data != nullptr && entry < axes.rank(); ++entry) {
    const bool same = target.dtype == DType::kFloat32
                          ? elements_of<float>(target)[entry] == 1
                          : may_equal(index_at(target, entry), input[axes[entry]]);
    if (!same) changed.push_back(axes[entry]);
  }
  return changed;
}

/// The transpose that makes the axes that change the height and width. Unless the target says
/// otherwise, the input is taken for NCHW, NCL or HW, with `added` leading axes of size one.
Dims image_order(const Dims& changed, int added) {
  const Dims usual = added == 1 ? Dims{1, 0, 3, 2} : Dims{0, 2, 3, 1};
  const auto is_spatial = [&](int64_t axis) {
    return axis + added == usual[kHeight] || axis + added == usual[kWidth];
  };
  if (std::ranges::all_of(changed, is_spatial)) return usual;
  Dims order;
  for (int axis = 0; axis < 4; ++axis) {
    if (!contains(changed, axis - added)) order.push_back(axis);
  }
  for (const int64_t axis : changed) order.push_back(axis + added);
  return {order[0], order[2], order[3], order[1]};
}

/// Every filter is separable, so a volume is resized along one axis at a time.
ValueId resize_in_turn(Builder& graph, ops::Resize op, ValueId x, const Dims& axes,
                       ValueId target) {
  if (op.fit != ResizeFit::kStretch || op.sampling.coordinates == ResizeCoordinates::kCrop)
    refuse("with more than two axes, it cannot crop or keep the aspect ratio");
  op.axes = {kHeight};
  const int rank = graph.rank(x);
  // The last axis has the shortest runs, so it goes while the tensor is as it came.
  for (int entry = axes.rank() - 1; entry >= 0; --entry) {
    const int64_t axis = axes[entry];
    const ValueId own = entry_of(graph, target, entry);
    const bool is_kept = graph.dtype(own) == DType::kFloat32
                             ? single_float(graph.operand(own)) == 1
                             : graph.entries(own) == Entries{graph.shape(x)[axis]};
    if (is_kept) continue;
    const ValueId lines = merge_axes(graph, flatten_from(graph, x, axis + 1), {0, axis});
    const ValueId resized = graph.add(op, {graph.unsqueeze(lines, {kWidth}), own});
    x = reshape(
        graph, resized,
        join(graph, {sizes_of(graph, x, axis_range(0, axis)), sizes_of(graph, resized, {kHeight}),
                     sizes_of(graph, x, axis_range(axis + 1, rank))}));
  }
  return x;
}

/// `parameters` are the target, and the box if there is one.
ValueId add_resize(OnnxNode& node, ops::Resize op, const std::optional<Ints>& given_axes,
                   std::vector<ValueId> parameters) {
  Builder& graph = node.graph();
  const ValueId x = bytes_to_floats(graph, node.input(0));
  const int rank = graph.rank(x);
  const Dims axes = given_axes ? positive_axes(*given_axes, rank) : axis_range(0, rank);
  const Dims changed = changed_axes(graph.shape(x), axes, graph.operand(parameters[0]));
  if (rank > 4 || changed.rank() > 2) {
    return floats_to_bytes(graph, resize_in_turn(graph, op, x, axes, parameters[0]),
                           graph.dtype(node.input(0)));
  }
  const Dims added = axis_range(0, 4 - rank);
  const Dims order = image_order(changed, added.rank());
  const Dims back = inverse_permutation(order);
  op.axes = select_dims(sub_dims(back, added.rank(), 4), axes);
  parameters.insert(parameters.begin(), graph.transpose(graph.unsqueeze(x, added), order));
  const ValueId resized = graph.squeeze(graph.transpose(graph.add(op, parameters), back), added);
  return floats_to_bytes(graph, resized, graph.dtype(node.input(0)));
}

ValueId upsample(OnnxNode& node) {
  const ops::Resize op{.sampling = {read_filter(node), ResizeCoordinates::kAsymmetric}};
  const std::optional<std::vector<float>> scales = node.reals("scales");
  return add_resize(node, op, std::nullopt,
                    {scales ? node.graph().floats(*scales) : node.input(1)});
}

ValueId resize(OnnxNode& node) {
  if (node.opset() < 11) return upsample(node);
  ops::Resize op = read_attributes(node);
  const std::optional<Ints> axes = node.integers("axes");
  // Exporters fill an unused input with an empty tensor.
  const auto is_given = [&](int position) {
    return node.has_input(position) && !contains(node.graph().shape(node.input(position)), 0);
  };
  const bool has_scales = is_given(2);
  if (has_scales == is_given(3)) refuse("it needs either scales or sizes");
  std::vector parameters{node.input(has_scales ? 2 : 3)};
  // ONNX spaces the samples by the unrounded size, and PyTorch by the whole one. PyTorch exports
  // constant scales, so with any others there is no telling which is meant.
  op.exact_scales = has_scales && op.sampling.coordinates == ResizeCoordinates::kAlignCorners &&
                    !node.graph().is_constant(parameters[0]);
  if (op.sampling.coordinates == ResizeCoordinates::kCrop) parameters.push_back(node.input(1));
  return add_resize(node, op, axes, parameters);
}

}  // namespace

Lowerings resize_lowerings() {
  constexpr std::string_view kLimits =
      "Bytes are rounded. Wider integers need `nearest`, "
      "and they and `tf_crop_and_resize` use the reference kernel.";
  return {{"Resize", resize, kLimits}, {"Upsample", upsample, kLimits}};
}

}  // namespace lutra::compiler
