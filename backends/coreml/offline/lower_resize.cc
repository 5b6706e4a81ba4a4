// Resizing. A mode of Core ML's is used only where it samples the places that the CPU does.
#include <cmath>

#include "backends/coreml/offline/context.h"
#include "runtime/ops/resize.h"

namespace lutra::mil {

namespace {

/// The place in the input of each output pixel along one axis.
struct Samples {
  double input;
  std::vector<double> places;

  double output() const { return static_cast<double>(places.size()); }

  /// Whether output i lies at `place(i)`, but for the CPU's rounding to float32.
  bool follow(const auto& place) const {
    const double tolerance = 0x1p-21 * input;
    for (size_t out = 0; out < places.size(); ++out) {
      const double wanted = std::clamp(place(static_cast<double>(out)), 0.0, input - 1);
      if (std::fabs(wanted - places[out]) > tolerance) return false;
    }
    return true;
  }
  bool are_half_pixel() const {
    return follow([&](double out) { return (out + 0.5) * input / output() - 0.5; });
  }
  bool align_corners() const {
    return follow([&](double out) { return out * (input - 1) / std::max(output() - 1, 1.0); });
  }
  bool are_asymmetric() const {
    return follow([&](double out) { return out * input / output(); });
  }
  bool repeat_pixels() const {
    return std::fmod(output(), input) == 0 &&
           follow([&](double out) { return std::floor(out * input / output()); });
  }
};

Samples samples_of(const ops::Resize& op, Operands inputs, ImageAxis axis) {
  const ops::ResizeAxis resolved = op.resolve(inputs, axis);
  Samples samples{static_cast<double>(inputs[0].shape[axis]), {}};
  std::vector<float> weights(resolved.max_taps());
  const int64_t outputs = or_refuse(op.infer(inputs)).shape[axis];
  for (int64_t out = 0; out < outputs; ++out) {
    const Range taps = resolved.taps(out);
    resolved.weights(out, weights.data());
    double& place = samples.places.emplace_back(static_cast<double>(taps.begin));
    for (int64_t tap = 1; tap < taps.size(); ++tap)
      place += static_cast<double>(tap) * weights[tap];
  }
  return samples;
}

/// A whole scale samples every size alike, so one size can stand for them all.
std::vector<Operand> with_typical_size(const MilContext& ctx) {
  constexpr int64_t kTypicalSide = 7;
  std::vector<Operand> inputs = ctx.operands;
  const bool has_scales = inputs[1].dtype == DType::kFloat32;
  const std::span scales(static_cast<const float*>(inputs[1].data),
                         has_scales ? inputs[1].shape[0] : 0);
  if (!has_scales || std::ranges::any_of(scales, [](float x) { return x != std::floor(x); })) {
    refuse("it resizes an open size only by a whole scale");
  }
  inputs[0].shape[kHeight] = inputs[0].shape[kWidth] = kTypicalSide;
  return inputs;
}

Held pick_pixels(const MilContext& ctx, const Samples& rows, const Samples& cols) {
  Id x = ctx.input(0, kPlanar);
  for (int axis = 2; const Samples* samples : {&rows, &cols}) {
    const std::vector<int64_t> indices(samples->places.begin(), samples->places.end());
    x = ctx.gather(x, axis++, indices, {std::ssize(indices)});
  }
  return {x, kPlanar};
}

Held resize(const MilContext& ctx, const ops::Resize& op) {
  ctx.expect_constants(1, "sizes or scales");
  if (op.as_bytes) refuse("it does not round to bytes between its passes");
  if (op.sampling.antialias) refuse("it has no antialiased resize");
  if (op.sampling.filter == ops::ResizeFilter::kCubic) refuse("it has no bicubic resize");
  if (op.sampling.filter == ops::ResizeFilter::kLanczos) refuse("it has no Lanczos resize");
  if (op.sampling.coordinates == ops::ResizeCoordinates::kCrop) refuse("it crops differently");
  const bool is_fixed = is_known(sub_dims(ctx.operands[0].shape, kHeight, kChannels));
  const std::vector<Operand> inputs = is_fixed ? ctx.operands : with_typical_size(ctx);
  const Samples rows = samples_of(op, inputs, kHeight);
  const Samples cols = samples_of(op, inputs, kWidth);
  const auto both = [&](bool (Samples::*holds)() const) {
    return (rows.*holds)() && (cols.*holds)();
  };
  const auto enlarge = [&](std::string_view operation, Arguments arguments) {
    arguments.insert(arguments.end(),
                     {{"x", ctx.input(0, kPlanar)},
                      {"scale_factor_height", integer(std::llround(rows.output() / rows.input))},
                      {"scale_factor_width", integer(std::llround(cols.output() / cols.input))}});
    return ctx.result(operation, kPlanar, std::move(arguments));
  };
  const auto to_size = [&](std::string_view mode) {
    return ctx.result("resize_bilinear", kPlanar,
                      {{"x", ctx.input(0, kPlanar)},
                       {"target_size_height", integer(ctx.shape[kHeight])},
                       {"target_size_width", integer(ctx.shape[kWidth])},
                       {"sampling_mode", text(mode)}});
  };

  if (op.sampling.filter == ops::ResizeFilter::kNearest) {
    if (both(&Samples::repeat_pixels)) return enlarge("upsample_nearest_neighbor", {});
    if (is_fixed) return pick_pixels(ctx, rows, cols);
  } else if (const bool aligns = !both(&Samples::are_half_pixel);
             !aligns || both(&Samples::align_corners)) {
    const bool is_whole =
        std::fmod(rows.output(), rows.input) + std::fmod(cols.output(), cols.input) == 0;
    if (is_whole) return enlarge("upsample_bilinear", {{"align_corners", flag(aligns)}});
    return to_size(aligns ? "STRICT_ALIGN_CORNERS" : "UNALIGN_CORNERS");
  } else if (is_fixed && both(&Samples::are_asymmetric)) {
    return to_size("DEFAULT");
  }
  refuse("it would sample other places");
}

constexpr MilRule kResizeRules[] = {rule<ops::Resize, resize>()};

}  // namespace

std::span<const MilRule> resize_rules() { return kResizeRules; }

}  // namespace lutra::mil
