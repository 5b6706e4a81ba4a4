// Reading and drawing pictures, which Core ML holds as planes of red, green and blue from 0 to 255.
#include "backends/coreml/offline/context.h"
#include "runtime/ops/image.h"

namespace lutra::mil {

namespace {

constexpr int64_t kPlaneAxis = 1;

void expect_colour_pictures(const MilContext& ctx, ops::ChannelOrder order,
                            const ops::WorkingSpace& space) {
  if (!ctx.source.takes_pixel_buffers) refuse("it takes pictures only with --pixel-buffers");
  if (channel_count(order) != 3) refuse("it takes only pictures of three channels");
  if (space != ops::WorkingSpace{}) refuse("it takes only pictures in sRGB");
}

Id reordered(const MilContext& ctx, Id planes, ops::ChannelOrder order) {
  if (order == ops::ChannelOrder::kRgb) return planes;
  return ctx.gather(planes, kPlaneAxis, std::array<int64_t, 3>{2, 1, 0}, {3});
}

/// Gives `x * factor(channel) + term(channel)`.
Id rescaled(const MilContext& ctx, Id x, const auto& factor, const auto& term) {
  const auto by_channel = [&](const auto& number) {
    return ctx.constant(std::array<float, 3>{number(0), number(1), number(2)}, {1, 3, 1, 1});
  };
  return ctx.combine("add", ctx.combine("mul", x, by_channel(factor)), by_channel(term));
}

Held read_picture(const MilContext& ctx, const ops::ReadImage& op) {
  expect_colour_pictures(ctx, op.order, op.space);
  if (op.resizes()) refuse("it does not resize a picture");
  const ops::Normalization& levels = op.normalization;
  const Id planes = reordered(ctx, ctx.held(0).id, op.order);
  return {rescaled(
              ctx, planes, [&](int at) { return 1 / (255 * levels.deviation[at]); },
              [&](int at) { return -levels.mean[at] / levels.deviation[at]; }),
          kPlanar};
}

Held draw_picture(const MilContext& ctx, const ops::WriteImage& op) {
  expect_colour_pictures(ctx, op.order, op.space);
  if (ctx.node.inputs.size() > 1) refuse("it draws only outputs with alpha=opaque");
  const ops::Normalization& levels = op.normalization;
  const Id raised = rescaled(
      ctx, ctx.input(0, kPlanar), [&](int at) { return 255 * levels.deviation[at]; },
      [&](int at) { return 255 * levels.mean[at] + 0.5F; });
  // Whole numbers leave nothing to Core ML's own rounding. NaN is black.
  const Id whole = ctx.map("clip", ctx.map("floor", raised),
                           {{"alpha", ctx.number(0)}, {"beta", ctx.number(255)}});
  const Id black = ctx.constant(std::array<float, 1>{0}, {1, 1, 1, 1});
  return {reordered(ctx, ctx.select(ctx.test("equal", raised, raised), whole, black), op.order),
          kPlanar};
}

constexpr MilRule kPictureRules[] = {
    rule<ops::ReadImage, read_picture>(kFloat32Only | kImageOnly),
    rule<ops::WriteImage, draw_picture>(kFloat32Only | kImageOnly)};

}  // namespace

std::span<const MilRule> picture_rules() { return kPictureRules; }

}  // namespace lutra::mil
