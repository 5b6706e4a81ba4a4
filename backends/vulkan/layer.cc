#include "backends/vulkan/layer.h"

namespace lutra::vulkan {

namespace {

void launch_depthwise(const ShaderContext& at, const Layer& layer, const ShaderTarget& target,
                      Place source, const Sweep& sweep) {
  // A thread holds a row of the filter, and slides it over its pixels.
  constexpr int64_t kMostHeldTaps = 7;
  constexpr int64_t kMostPixels = 4;
  const WindowAxis& across = sweep.cols.window;
  const bool slides = across.tap_spacing.value == 1 && sweep.cols.taps > across.input_step.value &&
                      sweep.cols.taps <= kMostHeldTaps;
  const int64_t quads = layer.shape.blocks();
  const int64_t pixels = sweep.choose_strip(quads, slides ? kMostPixels : 1);
  at.launch({.shader = Shader::kDepthwise,
             .threads = sweep.strips(pixels) * quads,
             .target = target,
             .is_aligned = layer.shape.channels.outputs % 4 == 0,
             .buffers = {source, layer.weights},
             .settings = sweep.settings(at, pixels, layer.shape.channels,
                                        {pixels > 1 ? across.input_step.value : 1}),
             .thread_work = kLoadWork * pixels * sweep.taps(),
             .texels = {layer.bias}},
            sweep.parameters());
}

/// The most threads that may divide a tile's inputs, and still each have a fair loop.
int64_t most_splits(const FilterShape& shape, int64_t taps) {
  constexpr int64_t kMostSplits = 8;
  constexpr int64_t kLeastTurns = 16;
  const int64_t quads = quads_in(shape.depth());
  int64_t splits = kMostSplits;
  while (splits > 1 && (quads % splits != 0 || taps * quads < splits * kLeastTurns)) splits /= 2;
  return splits;
}

/// Each block of terms has a row of quads: the scales of four columns, and then their zeros.
Constant scales_of(const Node& node, const FilterShape& shape, const CompressedWeight* weight) {
  const auto fill = [=](std::byte* target) {
    for (int64_t output = 0; output < shape.outputs(); ++output) {
      const int64_t column = shape.column_of(output);
      for (int64_t block = 0; block < weight->blocks(); ++block) {
        float* scale = reinterpret_cast<float*>(target) + 2 * block * shape.pitch() +
                       column / 4 * 8 + column % 4;
        scale[0] = weight->scale(output, block);
        scale[4] = static_cast<float>(weight->zero(output, block));
      }
    }
  };
  return {shape.key(node, FilterForm::kScales), {2 * weight->blocks() * shape.pitch()}, fill};
}

Constant codes_of(const Node& node, const FilterShape& shape, const CompressedWeight* weight) {
  const bool has_nibbles = weight->form() == WeightForm::kNibbles;
  const auto fill = [=](std::byte* target) {
    shape.for_each_weight([&](int64_t output, int64_t tap, int64_t input, int64_t index) {
      const auto code = static_cast<std::byte>(weight->code(output, tap * shape.depth() + input));
      target[has_nibbles ? index / 2 : index] |= has_nibbles ? code << index % 2 * 4 : code;
    });
  };
  return {shape.key(node, FilterForm::kWeights),
          {shape.taps * shape.rows() * shape.pitch(), has_nibbles ? kNibbles : kUnsignedBytes},
          fill};
}

}  // namespace

FilterShape FilterShape::of(const Shape& weight, int64_t groups, LayerTile tile) {
  const int64_t taps = weight[kHeight] * weight[kWidth];
  if (groups > 1 && weight[kChannels] == 1 && weight[0] == groups) {
    return {taps, {groups, groups}, true, {tile.pixels, 1}};
  }
  const Channels channels{weight[kChannels], weight[0] / groups, groups};
  while (tile.quads > 1 && tile.quads >= 2 * quads_in(channels.outputs)) tile.quads /= 2;
  return {taps, channels, false, tile};
}

Layer Layer::plan(const ShaderContext& at, const Shape& weight, int64_t groups) {
  // A first layer's inputs may be too large for halves, and it has little to gain.
  constexpr int64_t kLeastHalfDepth = 16;
  const bool is_half =
      at.is_half && at.gpu.multiplies_halves && weight[kChannels] >= kLeastHalfDepth;
  const Tuning& tuning = at.tuning;
  return {FilterShape::of(weight, groups, is_half ? tuning.halves : tuning.floats), is_half};
}

void Layer::keep_own_weights(const ShaderContext& at) {
  const Operand& weight = at.inputs[1];
  const CompressedWeight* compressed = CompressedWeight::of(weight);
  const bool stays = CompressedWeight::stays_compressed(weight) && !shape.is_depthwise;
  const bool has_halves = stays && compressed->form() == WeightForm::kHalves;
  // A quad of inputs must not straddle two blocks.
  if (stays && !has_halves &&
      (compressed->blocks() == 1 || (shape.depth() % 4 == 0 && compressed->block() % 4 == 0))) {
    Constant table = scales_of(at.node, shape, compressed);
    if (table.storage.texels() <= at.gpu.max_texels) {
      scales = at.list.keep(std::move(table));
      weights = at.list.keep(codes_of(at.node, shape, compressed));
      block_quads = compressed->blocks() == 1 ? 0 : compressed->block() / 4;
      return;
    }
  }
  keep_weights(at, FilterForm::kWeights, is_half || has_halves,
               [weight, filter = shape](int64_t output, int64_t tap, int64_t input) {
                 return weight_at(weight, filter.taps * filter.depth(), output,
                                  tap * filter.depth() + input);
               });
}

Status Layer::launch(const ShaderContext& at, const ShaderTarget& target, Place source,
                     const Sweep& sweep) const {
  if (sweep.pixels() <= 0) return {};
  LUTRA_TRY(sweep.check(quads_in(shape.depth())));
  if (shape.is_depthwise) {
    launch_depthwise(at, *this, target, source, sweep);
    return {};
  }
  int64_t splits = most_splits(shape, sweep.taps());
  const int64_t pixels = sweep.choose_strip(shape.blocks() * splits, shape.tile.pixels);
  const int64_t tiles = sweep.strips(pixels) * shape.blocks();
  while (splits > 1 && tiles * splits >= 2 * kLeastThreads) splits /= 2;
  const bool reads_texels =
      at.reads_as_texels(source) && (scales.exists() || at.reads_as_texels(weights));
  const Place last_texels = reads_texels && !scales.exists() ? weights : scales;
  at.launch({.shader = is_half ? Shader::kConvHalf : Shader::kConv,
             .threads = tiles * splits,
             .target = target,
             .is_aligned = shape.channels.outputs % 4 == 0,
             .buffers = {source, weights},
             .settings = sweep.settings(
                 at, pixels, shape.channels,
                 {shape.tile.quads, reads_texels, bias.exists(), splits, block_quads}),
             .thread_work = pixels * 4 * shape.tile.quads * sweep.taps() * shape.depth() / splits,
             .texels = {bias, reads_texels ? source : Place{}, last_texels}},
            sweep.parameters());
  return {};
}

Place keep_bias(const ShaderContext& at, const FilterShape& shape) {
  const auto* bias = static_cast<const float*>(at.inputs.size() > 2 ? at.inputs[2].data : nullptr);
  const auto fill = [shape, bias](std::byte* target) {
    for (int64_t output = 0; bias != nullptr && output < shape.outputs(); ++output) {
      reinterpret_cast<float*>(target)[shape.column_of(output)] = bias[output];
    }
  };
  return at.list.keep({shape.key(at.node, FilterForm::kColumns), {shape.pitch()}, fill});
}

}  // namespace lutra::vulkan
