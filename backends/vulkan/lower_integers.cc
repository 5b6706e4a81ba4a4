// The int8 operators, which give the CPU's bits, and the conversions to and from int8.
#include <numeric>

#include "backends/claims.h"
#include "backends/vulkan/layer.h"
#include "backends/vulkan/tap_table.h"
#include "runtime/ops/integer.h"
#include "runtime/ops/quantize.h"

namespace lutra::vulkan {

namespace {

using ops::IntLayer;

/// An input's zero, and its weight or multiplier.
struct Term {
  int64_t zero = 0;
  int64_t weight = 0;
};

struct IntFunction {
  int operation;
  ops::IntOutput output{};
  int64_t shift = 0;
  Term a{};
  Term b{};

  Status apply(const ShaderContext& at, std::span<const Strided> inputs, Place table = {}) const {
    return broadcast(
        at, Shader::kIntMap, inputs,
        {operation, output.zero, output.min, output.max, shift, a.zero, a.weight, b.zero, b.weight},
        0, table);
  }
  Status apply(const ShaderContext& at) const { return apply(at, at.spread_inputs()); }
};

Status lower_quantize(const ShaderContext& at) {
  const int64_t lowest = at.inputs[2].dtype == DType::kInt8 ? INT8_MIN : 0;
  return IntFunction{kQuantize, {0, lowest, lowest + UINT8_MAX}}.apply(at);
}

Status lower_dequantize(const ShaderContext& at) { return IntFunction{kDequantize}.apply(at); }

Status lower_int_add(const ShaderContext& at) {
  const auto& op = at.node.op.get<ops::IntAdd>();
  return IntFunction{
      kIntAdd, op.output, op.shift, {op.zeros[0], op.weights[0]}, {op.zeros[1], op.weights[1]}}
      .apply(at);
}

Status lower_int_mul(const ShaderContext& at) {
  const auto& op = at.node.op.get<ops::IntMul>();
  return IntFunction{
      kIntMul, op.output, op.rescale.shift, {op.zeros[0], op.rescale.multiplier}, {op.zeros[1]}}
      .apply(at);
}

Status lower_int_prelu(const ShaderContext& at) {
  const auto& op = at.node.op.get<ops::IntPRelu>();
  return IntFunction{kIntPRelu, op.output, op.shift, {op.input_zero, op.weight}}.apply(at);
}

Status lower_int_table(const ShaderContext& at) {
  return IntFunction{.operation = kIntTable, .a = {INT8_MIN}}.apply(at, std::array{at.whole()},
                                                                    at.input(1));
}

/// Ends an operator whose sums, less `zero`, have the result's shape.
Status rescale_sums(const ShaderContext& at, Place sums, int64_t zero, const Rescale& rescale,
                    const ops::IntOutput& output) {
  return IntFunction{kIntRescale, output, rescale.shift, {zero, rescale.multiplier}}.apply(
      at, std::array{Strided{sums, Layout::dense(at.shape)}});
}

Status average_sums(const ShaderContext& at, Place sums, int64_t count,
                    const ops::IntAverage& average) {
  LUTRA_TRY(expect(count * -INT8_MIN < kIntegerLimit, "it averages too many values"));
  return rescale_sums(at, sums, count * average.input_zero, average.rescale(count), average.output);
}

Status lower_int_mean(const ShaderContext& at) {
  const Shape& image = at.inputs[0].shape;
  return average_sums(at, reduce_along(at, ReduceKind::kSum, {kHeight, kChannels}),
                      image[kHeight] * image[kWidth], at.node.op.get<ops::IntMean>().average);
}

Status check_int_pool(const Op& op, Operands /*inputs*/) {
  const ops::AvgPool2d& pool = op.get<ops::IntAvgPool2d>().pool;
  return expect(!pool.ceil_mode && pool.sliding.padding == Padding::kExplicit &&
                    pool.sliding.pad_begin == Pair{0, 0} && pool.sliding.pad_end == Pair{0, 0},
                "it averages int8 only with no padding");
}

Status lower_int_pool(const ShaderContext& at) {
  auto [pool, average] = at.node.op.get<ops::IntAvgPool2d>();
  pool.sums = true;
  const ShaderTarget sums = at.temporary(at.shape);
  LUTRA_TRY(launch_pool(at, sums, pool.geometry(at.tile.inputs[0].shape), &pool));
  return average_sums(at, sums.place, pool.kernel[0] * pool.kernel[1], average);
}

Status lower_int_upsample(const ShaderContext& at) {
  LUTRA_TRY(check_sides(at));
  const auto& op = at.node.op.get<ops::IntUpsample>();
  const auto table = [&](ImageAxis axis) {
    const auto whole = static_cast<float>(2 * op.factors[axis - kHeight]);
    const Range outputs = at.tile.result.along(axis);
    TapTable taps(at.tile.source.along(axis), outputs, 2);
    for (int64_t output = outputs.begin; output < outputs.end; ++output) {
      const auto [first, second, weight] = op.taps(at.tile.inputs[0].shape, axis, output);
      const float share = first < second ? static_cast<float>(weight) : 0;
      taps.set(output, {first, second + 1}, std::array{whole - share, share});
    }
    return taps;
  };
  const ShaderTarget sums = at.temporary(at.shape);
  LUTRA_TRY(resample_image(at, sums, table(kHeight), table(kWidth)));
  return rescale_sums(at, sums.place, 0, op.rescale(), {});
}

/// A word has four inputs of one column. A depthwise filter has a byte for each column.
Place keep_bytes(const ShaderContext& at, const FilterShape& shape) {
  const int64_t together = shape.is_depthwise ? 1 : 4;
  const int64_t rows = ceil_div(shape.depth(), together);
  const auto* weights = static_cast<const std::byte*>(at.inputs[IntLayer::kWeight].data);
  const auto fill = [=](std::byte* target) {
    const std::byte* next = weights;
    for (int64_t output = 0; output < shape.outputs(); ++output) {
      for (int64_t tap = 0; tap < shape.taps; ++tap) {
        for (int64_t input = 0; input < shape.depth(); ++input) {
          const int64_t word = (tap * rows + input / together) * shape.pitch();
          target[(word + shape.column_of(output)) * together + input % together] = *next++;
        }
      }
    }
  };
  return at.list.keep({shape.key(at.node, FilterForm::kWeights),
                       {shape.taps * rows * shape.pitch() * together, kSignedBytes},
                       fill});
}

/// The `Column` of int_conv.comp, for each quad of outputs.
Place keep_columns(const ShaderContext& at, const FilterShape& shape, int64_t input_zero) {
  constexpr int64_t kFields = 3;
  const auto fill = [=,
                     inputs = std::vector(at.inputs.begin(), at.inputs.end())](std::byte* target) {
    const int64_t terms = shape.taps * shape.depth();
    for (int64_t output = 0; output < shape.outputs(); ++output) {
      const int8_t* weights =
          static_cast<const int8_t*>(inputs[IntLayer::kWeight].data) + output * terms;
      const int64_t bias = index_at(inputs[IntLayer::kBias], output) -
                           input_zero * std::accumulate(weights, weights + terms, int64_t{0});
      const auto [multiplier, shift] = IntLayer::rescale(inputs, output);
      const int64_t column = shape.column_of(output);
      int64_t index = column / 4 * 4 * kFields + column % 4;
      for (const int64_t field : {bias, multiplier, shift}) {
        reinterpret_cast<int32_t*>(target)[std::exchange(index, index + 4)] =
            static_cast<int32_t>(field);
      }
    }
  };
  return at.list.keep({shape.key(at.node, FilterForm::kColumns), {kFields * shape.pitch()}, fill});
}

Status launch_int_layer(const ShaderContext& at, const IntLayer& layer, const Shape& weight,
                        int64_t groups, const Sweep& sweep) {
  const FilterShape shape = FilterShape::of(weight, groups, at.tuning.floats);
  LUTRA_TRY(sweep.check(quads_in(shape.depth())));
  const int64_t pixels = sweep.choose_strip(shape.blocks(), shape.tile.pixels);
  const int64_t tap_work = shape.is_depthwise ? kLoadWork : 4 * shape.tile.quads * shape.depth();
  at.launch({at.gpu.has_dot_products ? Shader::kIntConvDot : Shader::kIntConv,
             sweep.strips(pixels) * shape.blocks(),
             at.target,
             shape.channels.outputs % 4 == 0,
             {at.input(), keep_bytes(at, shape), keep_columns(at, shape, layer.input_zero)},
             sweep.settings(at, pixels, shape.channels,
                            {shape.tile.quads, shape.is_depthwise, layer.input_zero,
                             layer.output.zero, layer.output.min, layer.output.max}),
             pixels * sweep.taps() * tap_work},
            sweep.parameters());
  return {};
}

Status lower_int_conv(const ShaderContext& at) {
  const auto& op = at.node.op.get<ops::IntConv2d>();
  const Shape& weight = at.inputs[IntLayer::kWeight].shape;
  return launch_int_layer(at, op, weight, op.conv.groups,
                          Sweep::of(at, op.conv.geometry(at.tile.inputs[0].shape, weight)));
}

Status lower_int_linear(const ShaderContext& at) {
  const Shape& weight = at.inputs[IntLayer::kWeight].shape;
  return launch_int_layer(at, at.node.op.get<ops::IntLinear>(), {weight[0], 1, 1, weight[1]}, 1,
                          Sweep::pointwise(at.shape.element_count() / weight[0]));
}

constexpr DTypeSet kScaledTypes = kFloat32Only | ops::kByteTypes;

template <class IntOp>
constexpr ShaderRule int_rule(Status (*lower)(const ShaderContext&),
                              Status (*check)(const Op&, Operands) = nullptr) {
  return {.op = &kOpDef<IntOp>,
          .lower = lower,
          .check = check,
          .types = kNumberTypes,
          .packs_constants = std::derived_from<IntOp, IntLayer>};
}

constexpr ShaderRule kIntegerRules[] = {
    {.op = &kOpDef<ops::Quantize>, .lower = lower_quantize, .types = kScaledTypes},
    {.op = &kOpDef<ops::Dequantize>, .lower = lower_dequantize, .types = kScaledTypes},
    int_rule<ops::IntAdd>(lower_int_add),
    int_rule<ops::IntAvgPool2d>(lower_int_pool, check_int_pool),
    int_rule<ops::IntConv2d>(lower_int_conv),
    int_rule<ops::IntLinear>(lower_int_linear),
    int_rule<ops::IntMean>(lower_int_mean),
    int_rule<ops::IntMul>(lower_int_mul),
    int_rule<ops::IntPRelu>(lower_int_prelu),
    int_rule<ops::IntTable>(lower_int_table),
    int_rule<ops::IntUpsample>(lower_int_upsample)};

}  // namespace

std::span<const ShaderRule> integer_rules() { return kIntegerRules; }

}  // namespace lutra::vulkan
