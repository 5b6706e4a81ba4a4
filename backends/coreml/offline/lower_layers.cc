// Convolutions, pooling and matrix products.
#include "backends/coreml/offline/layers.h"
#include "runtime/ops/dynamic.h"

namespace lutra::mil {

namespace {

Literal interleaved(Pair begin, Pair end) {
  return integers(Dims{begin[0], end[0], begin[1], end[1]});
}

/// The shape of planes with these margins, which may be negative.
Shape with_margins(Shape planes, Pair begin, Pair end) {
  for (const int axis : {0, 1}) {
    int64_t& size = planes[2 + axis];
    if (!is_known(size)) continue;
    size += begin[axis] + end[axis];
    if (size < 1) refuse("it crops every pixel");
  }
  return planes;
}

Id pad_with_zeros(const MilContext& ctx, Id planes, Pair begin, Pair end) {
  return ctx.add("pad", with_margins(ctx.build[planes].shape, begin, end),
                 {{"x", planes},
                  {"pad", interleaved(begin, end)},
                  {"mode", text("constant")},
                  {"constant_val", ctx.number(0)}});
}

/// The input, the strides and the padding.
Arguments sliding_arguments(Id planes, const Sliding& sliding) {
  constexpr std::string_view kPadTypes[] = {"custom", "same", "same_lower"};
  const bool is_explicit = sliding.padding == Padding::kExplicit;
  return {
      {"x", planes},
      {"strides", integers(sliding.stride)},
      {"pad_type", text(kPadTypes[static_cast<int>(sliding.padding)])},
      {"pad", is_explicit ? interleaved(sliding.pad_begin, sliding.pad_end) : interleaved({}, {})}};
}

Held convolve(const MilContext& ctx, const ops::Conv2d& op) {
  ctx.expect_constants(1, "weights");
  const Id planes = ctx.input(0, kPlanar);
  const Id weight = ctx.input(1, kPlanar);
  const auto bias = ctx.operands.size() > 2 ? std::optional(ctx.plain(2)) : std::nullopt;
  return {add_convolution(ctx, op, planes, weight, bias), kPlanar};
}

/// Rearranges a weight from [O, KH, KW, C / groups] to [C, O / groups, KH, KW].
Id transposed_weight(const MilContext& ctx, int64_t groups) {
  const Shape& weight = ctx.operands[1].shape;
  const int64_t outputs = weight[0] / groups;
  const Layout grouped = Layout::dense(join_dims({{groups, outputs}, sub_dims(weight, 1, 4)}));
  std::optional<int64_t> channel_axis;
  if (groups == 1) channel_axis = 1;
  if (outputs == 1 && weight[kChannels] == 1) channel_axis = 0;
  return ctx.constants.add(ctx.node.inputs[1],
                           {grouped.permuted({0, 4, 1, 2, 3}),
                            {groups * weight[kChannels], outputs, weight[kHeight], weight[kWidth]},
                            channel_axis});
}

Pair negated(Pair sizes) { return {-sizes[0], -sizes[1]}; }
Pair positive_part(Pair sizes) {
  return {std::max<int64_t>(sizes[0], 0), std::max<int64_t>(sizes[1], 0)};
}

Id crop(const MilContext& ctx, Id planes, Pair begin, Pair end) {
  const auto along = [&](int axis) { return Cut{begin[axis], -end[axis], 1, end[axis] == 0}; };
  const Shape shape = with_margins(ctx.build[planes].shape, negated(begin), negated(end));
  return ctx.slice({planes, plain_order(shape)}, std::array{Cut{}, Cut{}, along(0), along(1)},
                   shape);
}

Held convolve_transposed(const MilContext& ctx, const ops::ConvTranspose2d& op) {
  ctx.expect_constants(1, "weights");
  const Pair crop_begin = positive_part(op.crop_begin);
  const Pair crop_end = positive_part(op.crop_end);
  const Pair before = positive_part(negated(op.crop_begin));
  const Pair after = positive_part(negated(op.crop_end));
  const bool extends = before != Pair{} || after != Pair{};
  const bool has_bias = ctx.operands.size() > 2;
  // Uneven padding shifts Core ML's output, so a slice does that cropping.
  const bool is_even = crop_begin == crop_end;
  const Pair padding = is_even ? crop_begin : Pair{};
  Shape shape = with_margins(select_dims(ctx.shape, kPlanar), negated(before), negated(after));
  if (!is_even) shape = with_margins(shape, crop_begin, crop_end);

  Arguments arguments{
      {"x", ctx.input(0, kPlanar)},          {"weight", transposed_weight(ctx, op.groups)},
      {"strides", integers(op.stride)},      {"dilations", integers(op.dilation)},
      {"groups", integer(op.groups)},        {"pad_type", text("custom")},
      {"pad", interleaved(padding, padding)}};
  if (has_bias && !extends) arguments.emplace_back("bias", ctx.plain(2));
  if (is_known(shape)) arguments.emplace_back("output_shape", integers(shape));
  Id y = ctx.add("conv_transpose", shape, std::move(arguments));
  if (!is_even) y = crop(ctx, y, crop_begin, crop_end);
  if (extends) y = pad_with_zeros(ctx, y, before, after);
  if (extends && has_bias) y = ctx.map("add", y, {{"y", ctx.broadcast(2, kPlanar)}});
  return {y, kPlanar};
}

void check_windows(const ops::Pool2d& op) {
  const Sliding& sliding = op.sliding;
  if (sliding.dilation != Pair{1, 1}) refuse("it has no dilated pooling");
  for (const int axis : {0, 1}) {
    if (std::max(sliding.pad_begin[axis], sliding.pad_end[axis]) >= op.kernel[axis]) {
      refuse("a window lies wholly in the padding");
    }
  }
}

Arguments pool_arguments(Id planes, const ops::Pool2d& op) {
  const Sliding& sliding = op.sliding;
  const bool rounds_up = op.ceil_mode && sliding.padding == Padding::kExplicit;
  for (const int axis : {0, 1}) {
    if (rounds_up &&
        (sliding.pad_begin != sliding.pad_end || op.kernel[axis] < sliding.stride[axis])) {
      refuse("it rounds up only with even padding and no gap between windows");
    }
  }
  Arguments arguments = sliding_arguments(planes, sliding);
  arguments.insert(arguments.end(),
                   {{"kernel_sizes", integers(op.kernel)}, {"ceil_mode", flag(rounds_up)}});
  return arguments;
}

Held max_pool(const MilContext& ctx, const ops::MaxPool2d& op) {
  check_windows(op);
  return ctx.result("max_pool", kPlanar, pool_arguments(ctx.input(0, kPlanar), op));
}

/// The pool for an input that already has its padding. Rounding up would now let a window start in
/// that padding, so the overhang becomes padding, just short of allowing that.
ops::Pool2d after_padding(const ops::Pool2d& op) {
  ops::Pool2d rest = op;
  rest.ceil_mode = false;
  rest.sliding.pad_begin = rest.sliding.pad_end = {};
  if (!op.ceil_mode) return rest;
  for (const int axis : {0, 1}) {
    rest.sliding.pad_end[axis] =
        std::min(op.sliding.stride[axis], op.kernel[axis] - op.sliding.pad_end[axis]) - 1;
  }
  return rest;
}

Held average_pool(const MilContext& ctx, const ops::AvgPool2d& op) {
  return {add_average_pool(ctx, op, ctx.input(0, kPlanar)), kPlanar};
}

Held linear(const MilContext& ctx, const ops::Linear& /*op*/) {
  const Dims order = plain_order(ctx.shape);
  const bool has_bias = ctx.operands.size() > 2;
  const Id x = ctx.plain(0);
  const Id weight = ctx.plain(1);
  if (has_bias && ctx.is_constant(1) && ctx.is_constant(2)) {
    return {add_linear(ctx, x, weight, ctx.plain(2)), order};
  }
  const Id product = ctx.matmul(x, weight, true, ctx.shape);
  return {has_bias ? ctx.map("add", product, {{"y", ctx.plain(2)}}) : product, order};
}

/// Rounding each row to bytes is a CPU's way to go faster, so here only the weight is compressed.
Held dynamic_linear(const MilContext& ctx, const ops::DynamicLinear& op) {
  const CompressedWeight stored = op.weight(ctx.operands);
  const std::span parts = std::span(ctx.node.inputs).subspan(ops::DynamicLinear::kCodes, 3);
  const auto arrangement = Arrangement::permuted(stored.shape(), {0, 1});
  const Id weight = stored.form() == WeightForm::kBytes
                        ? ctx.constants.add_int8(parts, arrangement)
                        : ctx.constants.add_int4(parts, stored.shape(), arrangement);
  const Id x = ctx.plain(0);
  return {add_linear(ctx, x, weight, ctx.plain(ops::DynamicLinear::kBias)), plain_order(ctx.shape)};
}

Held pixel_matmul(const MilContext& ctx, const ops::PixelMatMul& /*op*/) {
  if (!is_known(ctx.shape)) refuse("its batch is open");
  const auto with_pixels_last = [&](size_t position) {
    const Shape& input = ctx.operands[position].shape;
    return ctx.build.reshape(
        ctx.input(position, {0, 3, 4, 1, 2}),
        {input[0], input[3], input[4], dim_product(input[kHeight], input[kWidth])});
  };
  const Id left = with_pixels_last(0);
  return {ctx.matmul(left, with_pixels_last(1), true, ctx.shape), plain_order(ctx.shape)};
}

Held matmul(const MilContext& ctx, const ops::MatMul& /*op*/) {
  const Id x = ctx.plain(0);
  return {ctx.matmul(x, ctx.plain(1), false, ctx.shape), plain_order(ctx.shape)};
}

constexpr MilRule kLayerRules[] = {
    rule<ops::AvgPool2d, average_pool>(),
    rule<ops::Conv2d, convolve>(),
    rule<ops::ConvTranspose2d, convolve_transposed>(),
    rule<ops::DynamicLinear, dynamic_linear>(coreml::kValueTypes),
    rule<ops::Linear, linear>(),
    rule<ops::MatMul, matmul>(),
    rule<ops::PixelMatMul, pixel_matmul>(),
    rule<ops::MaxPool2d, max_pool>(coreml::kValueTypes),
};

}  // namespace

Id add_convolution(const MilContext& ctx, const ops::Conv2d& op, Id planes, Id weight,
                   std::optional<Id> bias) {
  Arguments arguments = sliding_arguments(planes, op.sliding);
  arguments.insert(arguments.end(), {{"weight", weight},
                                     {"dilations", integers(op.sliding.dilation)},
                                     {"groups", integer(op.groups)}});
  if (bias) arguments.emplace_back("bias", *bias);
  return ctx.result("conv", kPlanar, std::move(arguments)).id;
}

// Core ML counts the overhang of rounding up whenever it counts padding. So explicit padding that
// counts becomes part of the input.
Id add_average_pool(const MilContext& ctx, const ops::AvgPool2d& op, Id planes) {
  if (op.sums) refuse("it has no pooling by sums");
  check_windows(op);
  const Sliding& sliding = op.sliding;
  const bool is_explicit = sliding.padding == Padding::kExplicit;
  const bool pads_first =
      op.count_padding && is_explicit && (sliding.pad_begin != Pair{} || sliding.pad_end != Pair{});
  Arguments arguments =
      pads_first ? pool_arguments(pad_with_zeros(ctx, planes, sliding.pad_begin, sliding.pad_end),
                                  after_padding(op))
                 : pool_arguments(planes, op);
  arguments.emplace_back("exclude_padding_from_average", flag(is_explicit || !op.count_padding));
  return ctx.result("avg_pool", kPlanar, std::move(arguments)).id;
}

Id add_linear(const MilContext& ctx, Id x, Id weight, Id bias) {
  constexpr int kMostAxes = 3;
  if (ctx.shape.rank() > kMostAxes)
    return ctx.map("add", ctx.matmul(x, weight, true, ctx.shape), {{"y", bias}});
  return ctx.add("linear", ctx.shape, {{"x", x}, {"weight", weight}, {"bias", bias}});
}

std::span<const MilRule> layer_rules() { return kLayerRules; }

}  // namespace lutra::mil
