// Convolutions, linear layers and pooling.
#include <numeric>

#include "backends/claims.h"
#include "backends/vulkan/layer.h"
#include "backends/vulkan/winograd.h"
#include "runtime/ops/conv.h"
#include "runtime/ops/matmul.h"

namespace lutra::vulkan {

namespace {

/// The node's weights and bias, where the weights are [O, KH, KW, C / groups].
Layer layer_of(const ShaderContext& at, const Shape& weight, int64_t groups) {
  Layer layer = Layer::plan(at, weight, groups);
  layer.keep_own_weights(at);
  layer.bias = keep_bias(at, layer.shape);
  return layer;
}

Status check_layer(const Op& /*op*/, Operands inputs) {
  return expect_constants(inputs, 1, "weights");
}

Status lower_conv(const ShaderContext& at) {
  if (suits_winograd(at)) return lower_winograd(at);
  const auto& conv = at.node.op.get<ops::Conv2d>();
  const Shape& weight = at.inputs[1].shape;
  const Sweep sweep = Sweep::of(at, conv.geometry(at.tile.inputs[0].shape, weight));
  return layer_of(at, weight, conv.groups).launch(at, at.target, at.input(), sweep);
}

Status lower_linear(const ShaderContext& at) {
  const Shape& weight = at.inputs[1].shape;
  return layer_of(at, {weight[0], 1, 1, weight[1]}, 1)
      .launch(at, at.target, at.input(), Sweep::pointwise(at.shape.element_count() / weight[0]));
}

Status check_transposed(const Op& op, Operands inputs) {
  constexpr int64_t kMaxPhases = 256;
  const Pair& stride = op.get<ops::ConvTranspose2d>().stride;
  LUTRA_TRY(expect(stride[0] * stride[1] <= kMaxPhases, "its stride is too large"));
  return check_layer(op, inputs);
}

/// The outputs from `first` on that lie a stride apart all use the same taps, and are a plain
/// convolution with those.
SweepAxis phase_of(const ShaderContext& at, ImageAxis along, int64_t first) {
  const auto& conv = at.node.op.get<ops::ConvTranspose2d>();
  const int64_t stride = conv.stride[along - kHeight];
  const int64_t dilation = conv.dilation[along - kHeight];
  const int64_t taps = at.inputs[1].shape[along];
  const int64_t spread = at.tile.result.corner[along] + first + conv.crop_begin[along - kHeight];
  int64_t first_tap = 0;
  while (first_tap < taps && (spread - first_tap * dilation) % stride != 0) ++first_tap;
  const int64_t tap_step = stride / std::gcd(stride, dilation);
  return {{.inputs = at.inputs[0].shape[along],
           .outputs = at.shape[along],
           .count = ceil_div(at.shape[along] - first, stride),
           .first_output = first,
           .output_step = stride,
           .first_input = (spread - first_tap * dilation) / stride - at.tile.source.corner[along],
           .input_step = 1,
           .tap_spacing = -tap_step * dilation / stride,
           .first_tap = first_tap,
           .tap_step = tap_step,
           .filter_taps = taps},
          ceil_div(taps - first_tap, tap_step)};
}

Status lower_transposed(const ShaderContext& at) {
  const auto& conv = at.node.op.get<ops::ConvTranspose2d>();
  const Layer layer = layer_of(at, at.inputs[1].shape, conv.groups);
  for (int64_t row = 0; row < std::min(conv.stride[0], at.shape[kHeight]); ++row) {
    for (int64_t col = 0; col < std::min(conv.stride[1], at.shape[kWidth]); ++col) {
      const Sweep phase{at.shape[kBatch], phase_of(at, kHeight, row), phase_of(at, kWidth, col)};
      LUTRA_TRY(layer.launch(at, at.target, at.input(), phase));
    }
  }
  return {};
}

Status lower_max_pool(const ShaderContext& at) {
  ShaderTarget target = at.target;
  // A window that holds only padding gives the lowest value.
  if (at.inputs[0].dtype == DType::kInt8)
    target.activation = {UnaryKind::kClamp, INT8_MIN, INT8_MAX};
  return launch_pool(at, target, at.node.op.get<ops::MaxPool2d>().geometry(at.tile.inputs[0].shape),
                     nullptr);
}

Status lower_average_pool(const ShaderContext& at) {
  const auto& average = at.node.op.get<ops::AvgPool2d>();
  return launch_pool(at, at.target, average.geometry(at.tile.inputs[0].shape), &average);
}

constexpr ShaderRule kLayerRules[] = {
    {.op = &kOpDef<ops::Conv2d>,
     .lower = lower_conv,
     .check = check_layer,
     .fuses = true,
     .judge_constants = has_winograd_filter},
    {&kOpDef<ops::ConvTranspose2d>, lower_transposed, check_transposed, kFloat32Only, true},
    {&kOpDef<ops::Linear>, lower_linear, check_layer, kFloat32Only, true},
    {.op = &kOpDef<ops::MaxPool2d>,
     .lower = lower_max_pool,
     .types = kFloat32Only | dtype_set(DType::kInt8)},
    {&kOpDef<ops::AvgPool2d>, lower_average_pool}};

}  // namespace

Status launch_pool(const ShaderContext& at, const ShaderTarget& target,
                   const SlidingGeometry& geometry, const ops::AvgPool2d* average) {
  const Sweep sweep = Sweep::of(at, geometry);
  LUTRA_TRY(sweep.check(1));
  const bool divides = average != nullptr && !average->sums;
  const int64_t channels = at.shape[kChannels];
  WindowParameters parameters = sweep.parameters();
  parameters.counted_below = at.tile.cut(geometry).rows.pad_end;
  parameters.counted_right = at.tile.cut(geometry).cols.pad_end;
  at.launch({Shader::kPool,
             sweep.pixels() * quads_in(channels),
             target,
             channels % 4 == 0,
             {at.input()},
             sweep.settings(at, 1, {channels, channels},
                            {average != nullptr, divides, divides && average->count_padding}),
             kLoadWork * sweep.taps()},
            parameters);
  return {};
}

std::span<const ShaderRule> layer_rules() { return kLayerRules; }

}  // namespace lutra::vulkan
