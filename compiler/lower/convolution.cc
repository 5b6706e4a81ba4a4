// Imports ONNX's convolutions, plain and transposed.
#include "compiler/lower/spatial.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

/// Along the depth of a volume.
constexpr int64_t kMaxTaps = 256;

ValueId add_with_bias(OnnxNode& node, const Op& op, ValueId image, ValueId weight) {
  return node.has_input(2) ? node.add(op, {image, weight, node.input(2)})
                           : node.add(op, {image, weight});
}

/// Pads the depth of a volume [N, D, H, W, C], for a kernel with this many taps along it.
ValueId pad_depth(Builder& graph, ValueId volume, const Sliding& sliding, int64_t taps) {
  const int64_t depth = graph.shape(volume)[1];
  if (sliding.padding != Padding::kExplicit && !is_known(depth)) {
    refuse("'auto_pad' needs a fixed depth; set it with --shape");
  }
  const SlidingAxis axis = sliding.geometry({1, depth, 1, 1}, {taps, 1}).rows;
  if (axis.pad_begin == 0 && axis.pad_end == 0) return volume;
  return graph.add(ops::Pad{{1}}, {volume, graph.integers({axis.pad_begin, axis.pad_end})});
}

/// The sum of one 2D convolution for each tap along the depth.
ValueId conv3d(OnnxNode& node, const SpatialAttributes& spatial, const ops::Conv2d& op) {
  Builder& graph = node.graph();
  const ValueId weight = to_channels_last(graph, spatial.weight());
  const int64_t taps = graph.shape(weight)[1];
  or_refuse(expect_between("the kernel's depth", taps, 1, kMaxTaps));
  const ValueId volume =
      pad_depth(graph, to_channels_last(graph, spatial.input()), spatial.depth, taps);
  const int64_t dilation = spatial.depth.dilation[0];
  ValueId sum = 0;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const int64_t end = tap + 1 == taps ? INT64_MAX : (tap + 1 - taps) * dilation;
    const ValueId planes = slice(graph, volume, 1, tap * dilation, end, spatial.depth.stride[0]);
    std::vector weights{pick(graph, weight, 1, tap)};
    if (tap == 0 && node.has_input(2)) weights.push_back(node.input(2));
    const ValueId term = add_for_each_plane(graph, op, planes, weights);
    sum = tap == 0 ? term : graph.add(ops::Add{}, {sum, term});
  }
  return to_channels_first(graph, sum);
}

ValueId conv(OnnxNode& node) {
  const SpatialAttributes spatial(node);
  const ops::Conv2d op{spatial.plane, node.integer("group").value_or(1)};
  if (spatial.is_volume()) return conv3d(node, spatial, op);
  const ValueId image = spatial.image();
  return spatial.restore(add_with_bias(node, op, image, to_nhwc(node.graph(), spatial.weight())));
}

/// Rearranges a weight from [C, KH, KW, O / groups] to [O, KH, KW, C / groups].
ValueId swap_weight_channels(Builder& graph, ValueId weight, int64_t groups) {
  if (groups == 1) return graph.transpose(weight, {3, 1, 2, 0});
  const Shape shape = graph.shape(weight);
  if (!is_known(shape)) refuse("a grouped weight must have a fixed shape");
  if (groups < 1 || shape[0] % groups != 0) {
    refuse(shape[0], " input channels do not divide into ", groups, " groups");
  }
  const auto reshape = [&](ValueId value, const Ints& to) {
    return graph.add(ops::Reshape{.literal_zero = true}, {value, graph.integers(to)});
  };
  const ValueId grouped =
      reshape(weight, {groups, shape[0] / groups, shape[1], shape[2], shape[3]});
  return reshape(graph.transpose(grouped, {0, 4, 2, 3, 1}),
                 {-1, shape[1], shape[2], shape[0] / groups});
}

/// What a transposed convolution crops from the two ends of one axis.
struct Cropping {
  const Sliding& sliding;
  int which;
  int64_t extra;
  /// The result's size, or kUnknown if the padding decides it.
  int64_t output;

  Pair amounts(int64_t input, int64_t taps) const {
    if (!is_known(output) && sliding.padding == Padding::kExplicit)
      return {sliding.pad_begin[which], sliding.pad_end[which] - extra};
    // Under SAME the output is input * stride, and the crop is the same for any input.
    if (!is_known(output)) input = 1;
    if (!is_known(taps) || !is_known(input)) {
      refuse("'output_shape' and 'auto_pad' need fixed sizes; set them with --shape");
    }
    const int64_t stride = sliding.stride[which];
    const int64_t full = (input - 1) * stride + (taps - 1) * sliding.dilation[which] + 1 + extra;
    const int64_t total = full - (is_known(output) ? output : stride);
    const int64_t rounding = sliding.padding == Padding::kSameUpper ? 0 : 1;
    const int64_t before = (std::max<int64_t>(total, 0) + rounding) / 2;
    return {before, total - before - extra};
  }
};

/// The sum of one 2D convolution for each tap along the depth, each spread out and moved to its
/// planes. `weight` is [C, KD, KH, KW, O / groups].
ValueId conv_transpose3d(OnnxNode& node, const ops::ConvTranspose2d& op, const Cropping& depth,
                         ValueId volume, ValueId weight) {
  Builder& graph = node.graph();
  const int64_t taps = graph.shape(weight)[1];
  or_refuse(expect_between("the kernel's depth", taps, 1, kMaxTaps));
  const auto [before, after] = depth.amounts(graph.shape(volume)[1], taps);
  const int64_t gap = depth.sliding.stride[0] - 1;
  const int64_t dilation = depth.sliding.dilation[0];
  ValueId sum = 0;
  for (int64_t tap = 0; tap < taps; ++tap) {
    const ValueId own = swap_weight_channels(graph, pick(graph, weight, 1, tap), op.groups);
    const ValueId planes = graph.unsqueeze(add_for_each_plane(graph, op, volume, {own}), {2});
    const ValueId spread =
        merge_axes(graph, graph.add(ops::Pad{{2}}, {planes, graph.integers({0, gap})}), {1, 3});
    const ValueId term = graph.add(
        ops::Pad{{1}}, {spread, graph.integers({tap * dilation, (taps - 1 - tap) * dilation})});
    sum = tap == 0 ? term : graph.add(ops::Add{}, {sum, term});
  }
  sum = graph.add(ops::Pad{{1}}, {sum, graph.integers({-before, -after - gap})});
  if (node.has_input(2)) {
    or_refuse(
        expect_vector("bias", graph.operand(node.input(2)), kFloatTypes, graph.shape(sum)[4]));
    sum = graph.add(ops::Add{}, {sum, node.input(2)});
  }
  return to_channels_first(graph, sum);
}

ValueId conv_transpose(OnnxNode& node) {
  SpatialAttributes spatial(node);
  const PerAxis extra = spatial.per_axis("output_padding", 0).value_or(PerAxis{});
  const PerAxis output =
      spatial.per_axis("output_shape", 1).value_or(PerAxis{kUnknown, {kUnknown, kUnknown}});
  ops::ConvTranspose2d op{.stride = spatial.plane.stride,
                          .dilation = spatial.plane.dilation,
                          .groups = node.integer("group").value_or(1)};
  Builder& graph = node.graph();
  const auto arranged = spatial.is_volume() ? to_channels_last : to_nhwc;
  const ValueId x = arranged(graph, spatial.input());
  const ValueId weight = arranged(graph, spatial.weight());
  for (const int which : {0, 1}) {
    const Cropping cropping{spatial.plane, which, extra.plane[which], output.plane[which]};
    const int axis = graph.rank(x) - 3 + which;
    const Pair amounts = cropping.amounts(graph.shape(x)[axis], graph.shape(weight)[axis]);
    op.crop_begin[which] = amounts[0];
    op.crop_end[which] = amounts[1];
  }
  if (spatial.is_volume()) {
    const Cropping depth{spatial.depth, 0, extra.depth, output.depth};
    return conv_transpose3d(node, op, depth, x, weight);
  }
  return spatial.restore(
      add_with_bias(node, op, x, swap_weight_channels(graph, weight, op.groups)));
}

}  // namespace

Lowerings convolution_lowerings() {
  return {
      {"Conv", conv,
       "One to three spatial axes. Weights computed at run time use the reference kernel."},
      {"ConvTranspose", conv_transpose,
       "One to three spatial axes. `output_shape` needs a fixed input size. Weights computed at "
       "run time use the reference kernel."}};
}

}  // namespace lutra::compiler
