#include "backends/vulkan/winograd.h"

#include "backends/vulkan/layer.h"
#include "runtime/ops/conv.h"

namespace lutra::vulkan {

namespace {

constexpr int64_t kFilterSide = 3;
/// The transformed image is over twice as large, and must leave room for the rest of a network.
constexpr size_t kMostWinogradBytes = size_t{128} << 20;
constexpr int64_t kPoints = int64_t{kWinogradInputs} * kWinogradInputs;

using FilterRow = std::array<double, kFilterSide>;

/// The row that evaluates a filter at `point`, when the other pair of points is at `other`.
constexpr FilterRow evaluate_at(double point, double other) {
  const double scale = 1 / (2 * point * point * (point * point - other * other));
  return {scale, scale * point, scale * point * point};
}

/// The points are in the order of winograd.comp.
constexpr FilterRow kFromFilter[kWinogradInputs] = {
    {1 / (double{kNearPoint} * kNearPoint * kFarPoint * kFarPoint), 0, 0},
    {0, 0, 1},
    evaluate_at(kNearPoint, kFarPoint),
    evaluate_at(-kNearPoint, kFarPoint),
    evaluate_at(kFarPoint, kNearPoint),
    evaluate_at(-kFarPoint, kNearPoint)};

WinogradParameters tiles_of(const Shape& result) {
  return {.rows = result[kHeight],
          .cols = result[kWidth],
          .top = 0,
          .left = 0,
          .images = result[kBatch],
          .tile_rows = ceil_div(result[kHeight], kWinogradOutputs),
          .tile_cols = ceil_div(result[kWidth], kWinogradOutputs)};
}

int64_t count_tiles(const Shape& result) {
  const WinogradParameters tiles = tiles_of(result);
  return result[kBatch] * tiles.tile_rows.value * tiles.tile_cols.value;
}

/// The products at each point are one group of a pointwise layer.
Layer products_of(const ShaderContext& at) {
  const int64_t outputs = at.inputs[1].shape[0];
  const int64_t depth = at.inputs[1].shape[kChannels];
  Layer layer = Layer::plan(at, {kPoints * outputs, 1, 1, depth}, kPoints);
  const auto transformed = [=, weight = at.inputs[1]](int64_t column, int64_t, int64_t input) {
    const int64_t point = column / outputs;
    int64_t term = input;
    double sum = 0;
    for (const double down : kFromFilter[point / kWinogradInputs]) {
      for (const double across : kFromFilter[point % kWinogradInputs]) {
        sum += down * across *
               weight_at(weight, kFilterSide * kFilterSide * depth, column % outputs, term);
        term += depth;
      }
    }
    return static_cast<float>(sum);
  };
  layer.keep_weights(at, FilterForm::kTransformed, layer.is_half, transformed);
  return layer;
}

}  // namespace

bool has_winograd_filter(const Op& op, Operands inputs, const GpuTraits& /*gpu*/) {
  // With fewer channels the transforms cost more than they save.
  constexpr int64_t kLeastChannels = 16;
  const auto& conv = op.get<ops::Conv2d>();
  const Operand& weight = inputs[1];
  const auto [narrow, wide] = std::minmax({weight.shape[0], weight.shape[kChannels]});
  return conv.groups == 1 && conv.sliding.stride == Pair{1, 1} &&
         conv.sliding.dilation == Pair{1, 1} && weight.shape[kHeight] == kFilterSide &&
         weight.shape[kWidth] == kFilterSide && narrow >= kLeastChannels && narrow % 4 == 0 &&
         wide % 4 == 0 && !has_exact_filter(weight) && all_finite(weight);
}

bool suits_winograd(const ShaderContext& at) {
  // With fewer tiles the larger filter costs more than it saves.
  constexpr int64_t kLeastTiles = 4;
  // The transforms leave traces of a tile's other pixels in each output, even in an exact zero.
  if (!at.has_apt_constants || !at.allows_winograd || at.node.sensitivity != 0) return false;
  const Operand& weight = at.inputs[1];
  if (CompressedWeight::stays_compressed(weight) &&
      (!at.is_half || CompressedWeight::of(weight)->form() != WeightForm::kHalves)) {
    return false;
  }
  const auto [narrow, wide] = std::minmax({weight.shape[0], weight.shape[kChannels]});
  const int64_t tiles = count_tiles(at.shape);
  const int64_t pixels = at.shape.element_count() / weight.shape[0];
  const Storage largest{kPoints * wide * std::max(tiles, narrow), at.is_half ? kHalves : kFloats};
  return tiles >= kLeastTiles && 2 * kPoints * tiles <= kFilterSide * kFilterSide * pixels &&
         largest.bytes() <= std::min(at.gpu.max_buffer_bytes, kMostWinogradBytes) &&
         at.inputs[0].shape.element_count() > 0;
}

Status lower_winograd(const ShaderContext& at) {
  const Shape& image = at.inputs[0].shape;
  const Shape& weight = at.inputs[1].shape;
  const int64_t tiles = count_tiles(at.shape);
  const auto points = [&](int64_t channels) {
    return ShaderTarget{
        at.list.temporary({tiles * kPoints * channels, at.is_half ? kHalves : kFloats})};
  };
  const auto transform = [&](bool to_image, const ShaderTarget& target, Place source, Place bias,
                             const WinogradParameters& parameters) {
    const Tuning& tuning = at.tuning;
    const int64_t quads = (to_image ? at.shape : image)[kChannels] / 4;
    const int64_t rows = to_image ? tuning.winograd_output_rows : tuning.winograd_input_rows;
    at.launch({.shader = Shader::kWinograd,
               .threads = tiles * quads * ((to_image ? kWinogradOutputs : kWinogradInputs) / rows),
               .target = target,
               .is_aligned = true,
               .buffers = {source},
               .settings = {to_image, quads, rows},
               .thread_work = kLoadWork * kPoints,
               .texels = {bias}},
              parameters);
  };

  const auto [rows, cols] =
      at.tile.cut(at.node.op.get<ops::Conv2d>().geometry(at.tile.inputs[0].shape, weight));
  WinogradParameters source = tiles_of(at.shape);
  source.rows = rows.input;
  source.cols = cols.input;
  source.top = -rows.pad_begin;
  source.left = -cols.pad_begin;
  const ShaderTarget transformed = points(image[kChannels]);
  transform(false, transformed, at.input(), {}, source);
  const ShaderTarget products = points(weight[0]);
  LUTRA_TRY(products_of(at).launch(at, products, transformed.place, Sweep::pointwise(tiles)));
  transform(true, at.target, products.place, keep_bias(at, Layer::plan(at, weight, 1).shape),
            tiles_of(at.shape));
  return {};
}

}  // namespace lutra::vulkan
