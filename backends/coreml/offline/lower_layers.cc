// Convolutions, pooling and matrix products.
#include "backends/coreml/offline/site.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/pool.h"

namespace lutra::mil {

namespace {

Literal interleaved(Pair begin, Pair end) {
  return integers(Dims{begin[0], end[0], begin[1], end[1]});
}

/// The input, the strides and the padding.
Arguments sliding_arguments(const Site& site, const Sliding& sliding) {
  constexpr std::string_view kPadTypes[] = {"custom", "same", "same_lower"};
  const bool is_explicit = sliding.padding == Padding::kExplicit;
  return {
      {"x", site.input(0, kPlanar)},
      {"strides", integers(sliding.stride)},
      {"pad_type", text(kPadTypes[static_cast<int>(sliding.padding)])},
      {"pad", is_explicit ? interleaved(sliding.pad_begin, sliding.pad_end) : interleaved({}, {})}};
}

Held convolve(const Site& site, const ops::Conv2d& op) {
  site.expect_constants(1, "weights");
  Arguments arguments = sliding_arguments(site, op.sliding);
  arguments.insert(arguments.end(), {{"weight", site.input(1, kPlanar)},
                                     {"dilations", integers(op.sliding.dilation)},
                                     {"groups", integer(op.groups)}});
  if (site.operands.size() > 2) arguments.emplace_back("bias", site.plain(2));
  return site.result("conv", kPlanar, std::move(arguments));
}

/// From [O, KH, KW, C / groups] to [C, O / groups, KH, KW].
Id transposed_weight(const Site& site, int64_t groups) {
  const Shape& weight = site.operands[1].shape;
  const int64_t outputs = weight[0] / groups;
  const Layout grouped = Layout::dense(join_dims({{groups, outputs}, sub_dims(weight, 1, 4)}));
  std::optional<int64_t> channel_axis;
  if (groups == 1) channel_axis = 1;
  if (outputs == 1 && weight[kChannels] == 1) channel_axis = 0;
  return site.values.constant(
      site.node.inputs[1], grouped.permuted({0, 4, 1, 2, 3}),
      {groups * weight[kChannels], outputs, weight[kHeight], weight[kWidth]}, channel_axis);
}

Held convolve_transposed(const Site& site, const ops::ConvTranspose2d& op) {
  site.expect_constants(1, "weights");
  const auto positive = [](Pair sizes, int64_t sign) {
    return Pair{std::max<int64_t>(sign * sizes[0], 0), std::max<int64_t>(sign * sizes[1], 0)};
  };
  const Pair before = positive(op.crop_begin, -1);
  const Pair after = positive(op.crop_end, -1);
  const bool extends = before != Pair{} || after != Pair{};
  const bool has_bias = site.operands.size() > 2;
  Shape shape = select_dims(site.shape, kPlanar);
  for (const int axis : {0, 1}) {
    int64_t& size = shape[2 + axis];
    if (!is_known(size)) continue;
    size -= before[axis] + after[axis];
    if (size < 1) refuse("it crops every pixel");
  }
  Arguments arguments{{"x", site.input(0, kPlanar)},
                      {"weight", transposed_weight(site, op.groups)},
                      {"strides", integers(op.stride)},
                      {"dilations", integers(op.dilation)},
                      {"groups", integer(op.groups)},
                      {"pad_type", text("custom")},
                      {"pad", interleaved(positive(op.crop_begin, 1), positive(op.crop_end, 1))}};
  if (has_bias && !extends) arguments.emplace_back("bias", site.plain(2));
  if (is_known(shape)) arguments.emplace_back("output_shape", integers(shape));
  const Id inner = site.add("conv_transpose", shape, std::move(arguments));
  if (!extends) return {inner, kPlanar};

  const Held extended = site.result("pad", kPlanar,
                                    {{"x", inner},
                                     {"pad", interleaved(before, after)},
                                     {"mode", text("constant")},
                                     {"constant_val", site.number(0)}});
  if (!has_bias) return extended;
  return site.result("add", kPlanar, {{"x", extended.id}, {"y", site.broadcast(2, kPlanar)}});
}

Arguments pool_arguments(const Site& site, const ops::Pool2d& op) {
  const Sliding& sliding = op.sliding;
  if (sliding.dilation != Pair{1, 1}) refuse("it has no dilated pooling");
  const bool rounds_up = op.ceil_mode && sliding.padding == Padding::kExplicit;
  for (const int axis : {0, 1}) {
    if (std::max(sliding.pad_begin[axis], sliding.pad_end[axis]) >= op.kernel[axis]) {
      refuse("a window lies wholly in the padding");
    }
    if (rounds_up &&
        (sliding.pad_begin != sliding.pad_end || op.kernel[axis] < sliding.stride[axis])) {
      refuse("it rounds up only with even padding and no gap between windows");
    }
  }
  Arguments arguments = sliding_arguments(site, sliding);
  arguments.insert(arguments.end(),
                   {{"kernel_sizes", integers(op.kernel)}, {"ceil_mode", flag(rounds_up)}});
  return arguments;
}

Held max_pool(const Site& site, const ops::MaxPool2d& op) {
  return site.result("max_pool", kPlanar, pool_arguments(site, op));
}

Held average_pool(const Site& site, const ops::AvgPool2d& op) {
  if (op.sums) refuse("it has no pooling by sums");
  Arguments arguments = pool_arguments(site, op);
  arguments.emplace_back("exclude_padding_from_average", flag(!op.count_padding));
  return site.result("avg_pool", kPlanar, std::move(arguments));
}

Id multiply(const Site& site, Id x, Id y, bool transposes_y, const Shape& shape) {
  return site.add(
      "matmul", shape,
      {{"x", x}, {"y", y}, {"transpose_x", flag(false)}, {"transpose_y", flag(transposes_y)}});
}

Held linear(const Site& site, const ops::Linear& /*op*/) {
  const Dims order = Site::plain_order(site.shape);
  const bool has_bias = site.operands.size() > 2;
  if (has_bias && site.shape.rank() <= 3 && site.is_constant(1) && site.is_constant(2)) {
    return site.result("linear", order,
                       {{"x", site.plain(0)}, {"weight", site.plain(1)}, {"bias", site.plain(2)}});
  }
  const Id product = multiply(site, site.plain(0), site.plain(1), true, site.shape);
  return {has_bias ? site.map("add", product, {{"y", site.plain(2)}}) : product, order};
}

Held matmul(const Site& site, const ops::MatMul& /*op*/) {
  return {multiply(site, site.plain(0), site.plain(1), false, site.shape),
          Site::plain_order(site.shape)};
}

Held attention(const Site& site, const ops::Attention& op) {
  const bool has_mask = site.operands.size() > 3;
  if (has_mask && op.zeroes_nan) refuse("a query whose keys are all masked would give NaN");
  const auto leading = [](const Shape& shape) { return sub_dims(shape, 0, shape.rank() - 2); };
  const Shape& queries = site.operands[0].shape;
  const Shape& keys = site.operands[1].shape;
  const Shape shape =
      join_dims({or_refuse(broadcast_shapes(leading(queries), leading(keys))),
                 {queries[queries.rank() - 2], keys[keys.rank() - (op.transposed_keys ? 1 : 2)]}});
  // Scaling first keeps the products within half precision's range.
  const Id scaled = site.map("mul", site.plain(0), {{"y", site.number(op.scale)}});
  Id scores = multiply(site, scaled, site.plain(1), !op.transposed_keys, shape);
  if (has_mask) {
    scores = site.add("add", or_refuse(broadcast_shapes(shape, site.operands[3].shape)),
                      {{"x", scores}, {"y", site.plain(3)}});
  }
  const Id weights = site.map("softmax", scores, {{"axis", integer(-1)}});
  return {multiply(site, weights, site.plain(2), false, site.shape), Site::plain_order(site.shape)};
}

constexpr Rule kLayerRules[] = {
    rule<ops::Attention, attention>(), rule<ops::AvgPool2d, average_pool>(),
    rule<ops::Conv2d, convolve>(),     rule<ops::ConvTranspose2d, convolve_transposed>(),
    rule<ops::Linear, linear>(),       rule<ops::MatMul, matmul>(),
    rule<ops::MaxPool2d, max_pool>(),
};

}  // namespace

std::span<const Rule> layer_rules() { return kLayerRules; }

}  // namespace lutra::mil
