// Between floats and scaled integers of four, eight or sixteen bits.
#include "runtime/ops/quantize.h"

#include "compiler/lower/element_types.h"
#include "compiler/lower/lowerings.h"
#include "compiler/quantize/rounded_weight.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/reduce.h"

namespace lutra::compiler {

namespace {

/// How scales and zero points lie along the input.
struct ScaleLayout {
  explicit ScaleLayout(OnnxNode& node)
      : axis(node.integer("axis").value_or(1)), block(node.integer("block_size").value_or(0)) {
    or_refuse(expect_between("attribute 'block_size'", block, 0, kMaxElements));
  }

  /// Makes a scale or a zero point broadcast against `x`.
  ValueId spread(Builder& graph, ValueId x, ValueId value) const {
    if (graph.rank(value) == 0 || graph.shape(value) == Shape{1}) return as_scalar(graph, value);
    const int64_t along = positive_axis(axis, graph.rank(x));
    if (block == 0) {
      or_refuse(expect_vector("a scale or zero point", graph.operand(value), kAllTypes,
                              graph.shape(x)[along]));
      return along_axis(graph, value, along, graph.rank(x));
    }
    const Formula positions(count_up(graph, sizes_of(graph, x, {along})));
    return Formula(ops::Gather{along}, {Formula(value), positions / block}).build(graph);
  }

  int64_t axis;
  int64_t block;
};

ValueId quantize(OnnxNode& node) {
  ignore_float8_attributes(node);
  if (node.dtype("precision").value_or(DType::kFloat32) != DType::kFloat32) {
    refuse("attribute 'precision' must be float32");
  }
  const ScaleLayout layout(node);
  std::optional<NarrowIntegers> narrow =
      narrow_integers_of(node.integer("output_dtype").value_or(0));
  const DType asked = narrow ? narrow->held : node.dtype("output_dtype").value_or(DType::kUint8);
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const ValueId scale = layout.spread(graph, x, node.input(1));
  if (node.has_input(2)) narrow = node.described(2).narrow;
  const ValueId zero =
      node.has_input(2) ? layout.spread(graph, x, node.described(2).value) : graph.number(0, asked);
  if (!narrow) return graph.add(ops::Quantize{}, {x, scale, zero});

  const Formula rounded(ops::Round{}, {Formula(x) / Formula(scale)});
  const ValueId floats =
      node.build({ops::Clamp{{}, static_cast<float>(narrow->min), static_cast<float>(narrow->max)},
                  {rounded + cast(Formula(zero), DType::kFloat32)}});
  return node.describe({graph.cast(floats, narrow->held), false, narrow, floats});
}

/// A constant matrix in blocks whose bytes all fit in four bits, as a weight that stays compressed.
std::optional<ValueId> as_blocked_weight(Builder& graph, const ScaleLayout& layout,
                                         std::array<ValueId, 3> parts) {
  const auto is_matrix = [&](ValueId part) {
    return graph.is_constant(part) && graph.rank(part) == 2;
  };
  if (!contains(ops::kByteTypes, graph.dtype(parts[0])) || layout.block == 0 ||
      layout.block % ops::DequantizeInt4::kLeastBlock != 0 || !is_matrix(parts[0]) ||
      !is_matrix(parts[1]) || graph.dtype(parts[1]) != DType::kFloat32) {
    return std::nullopt;
  }
  const Dims order = positive_axis(layout.axis, 2) == 0 ? Dims{1, 0} : Dims{0, 1};
  for (ValueId& part : parts) part = is_matrix(part) ? graph.transpose(part, order) : part;
  const auto [codes, scales, zeros] =
      std::array{graph.operand(parts[0]), graph.operand(parts[1]), graph.operand(parts[2])};
  const Shape blocks{codes.shape[0], ceil_div(codes.shape[1], layout.block)};
  if (codes.data == nullptr || scales.data == nullptr || zeros.data == nullptr ||
      zeros.dtype != codes.dtype || contains(codes.shape, 0) || layout.block > codes.shape[1] ||
      scales.shape != blocks || (zeros.shape != blocks && zeros.shape.element_count() != 1)) {
    return std::nullopt;
  }
  const int least = codes.dtype == DType::kInt8 ? -8 : 0;
  const auto fits = [&](int8_t code) { return code >= least && code < least + 16; };
  if (!std::ranges::all_of(elements_of<int8_t>(codes), fits) ||
      !std::ranges::all_of(elements_of<int8_t>(zeros), fits))
    return std::nullopt;
  const auto from_least = [&](int8_t code) { return static_cast<int8_t>(code - least); };
  const std::span given_scales = elements_of<float>(scales);
  int8::RoundedWeight weight{WeightForm::kNibbles,
                             codes.shape,
                             layout.block,
                             map_list(elements_of<int8_t>(codes), from_least),
                             {given_scales.begin(), given_scales.end()},
                             map_list(elements_of<int8_t>(zeros), from_least)};
  weight.zeros.resize(weight.scales.size(), int8_t{weight.zeros[0]});
  const auto stored = weight.store([&](const Tensor& part) { return graph.constant(part); });
  return graph.transpose(graph.add(ops::DequantizeInt4{weight.shape}, stored), order);
}

ValueId dequantize(OnnxNode& node) {
  if (const std::optional<DType> dtype = node.dtype("output_dtype")) node.give(*dtype);
  const ScaleLayout layout(node);
  Builder& graph = node.graph();
  const Imported x = node.described(0);
  const ValueId given_scale = node.input(1);
  const ValueId given_zero =
      node.has_input(2) ? node.described(2).value : graph.number(0, graph.dtype(x.value));
  if (const auto weight = as_blocked_weight(graph, layout, {x.value, given_scale, given_zero}))
    return *weight;
  const ValueId scale = layout.spread(graph, x.value, given_scale);
  const ValueId zero = layout.spread(graph, x.value, given_zero);
  if (!x.narrow || !x.as_floats) return graph.add(ops::Dequantize{}, {x.value, scale, zero});
  return node.build((Formula(*x.as_floats) - cast(Formula(zero), DType::kFloat32)) *
                    Formula(scale));
}

Lowered dynamic_quantize(OnnxNode& node) {
  const Imported bytes = quantize_dynamically(node.graph(), node.input(0));
  const DynamicRange range = bytes.dynamic.value();
  return {node.describe(bytes), range.scale, range.zero};
}

}  // namespace

Imported quantize_dynamically(Builder& graph, ValueId x) {
  const Dims axes = axis_range(0, graph.rank(x));
  const Formula low(as_scalar(graph, min({ops::ReduceMin{{axes}}, {Formula(x)}}, 0).build(graph)));
  const Formula high(as_scalar(graph, max({ops::ReduceMax{{axes}}, {Formula(x)}}, 0).build(graph)));
  const Formula span = high - low;
  const Formula scale = select(equal(span, 0), 1, span / 255);
  const Formula zero = cast({ops::Round{}, {-low / scale}}, DType::kUint8);
  const ValueId bytes = Formula(ops::Quantize{}, {Formula(x), scale, zero}).build(graph);
  return {.value = bytes,
          .dynamic = DynamicRange{x, low.build(graph), high.build(graph), scale.build(graph),
                                  zero.build(graph)}};
}

Lowerings quantize_lowerings() {
  constexpr std::string_view kPairs =
      "4, 8 or 16 bits. See [quantization.md](quantization.md#quantized-models).";
  return {
      {"DequantizeLinear", dequantize, kPairs},
      {"DynamicQuantizeLinear", dynamic_quantize},
      {"QuantizeLinear", quantize, kPairs},
      {"com.microsoft.DequantizeLinear", dequantize, kPairs},
      {"com.microsoft.QuantizeLinear", quantize, kPairs},
  };
}

}  // namespace lutra::compiler
