// Changes of dtype, plain and quantized.
#include "compiler/onnx/lowerings.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/quantize.h"
#include "runtime/ops/reduce.h"

namespace lutra::compiler {

namespace {

void ignore_float8_attributes(OnnxNode& node) {
  node.ignore("saturate");
  node.ignore("round_mode");
}

/// A cast to half precision does round, though its result is then held as float32.
ValueId convert(OnnxNode& node, DType to) {
  node.give(to);
  return widen(node.graph(), node.graph().cast(node.input(0), to)).value;
}

ValueId cast_to(OnnxNode& node) {
  ignore_float8_attributes(node);
  return convert(node, OnnxNode::required("to", node.dtype("to")));
}

ValueId cast_like(OnnxNode& node) {
  ignore_float8_attributes(node);
  return convert(node, node.declared_dtype(1));
}

/// Adds `op`, with its scale and zero point spread so that they broadcast against the input.
ValueId add_scaled(OnnxNode& node, const Op& op, std::optional<DType> integers) {
  const int64_t given_axis = node.integer("axis").value_or(1);
  const int64_t block = node.integer("block_size").value_or(0);
  or_refuse(expect_between("attribute 'block_size'", block, 0, kMaxElements));
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const auto spread = [&](ValueId value) {
    if (graph.rank(value) == 0 || graph.shape(value) == Shape{1}) return as_scalar(graph, value);
    const int64_t axis = positive_axis(given_axis, graph.rank(x));
    if (block == 0) {
      or_refuse(expect_vector("a scale or zero point", graph.operand(value), kAllTypes,
                              graph.shape(x)[axis]));
      return along_axis(graph, value, axis, graph.rank(x));
    }
    const Formula positions(count_up(graph, sizes_of(graph, x, {axis})));
    return node.build({ops::Gather{axis}, {Formula(value), positions / block}});
  };
  const ValueId scale = spread(node.input(1));
  const ValueId zero = node.has_input(2) ? spread(node.input(2))
                                         : graph.number(0, integers.value_or(graph.dtype(x)));
  return graph.add(op, {x, scale, zero});
}

ValueId quantize(OnnxNode& node) {
  ignore_float8_attributes(node);
  if (node.dtype("precision").value_or(DType::kFloat32) != DType::kFloat32) {
    refuse("attribute 'precision' must be float32");
  }
  return add_scaled(node, ops::Quantize{}, node.dtype("output_dtype").value_or(DType::kUint8));
}

ValueId dequantize(OnnxNode& node) {
  if (const std::optional<DType> dtype = node.dtype("output_dtype")) node.give(*dtype);
  return add_scaled(node, ops::Dequantize{}, std::nullopt);
}

Lowered dynamic_quantize(OnnxNode& node) {
  Builder& graph = node.graph();
  const Formula x = node.term(0);
  const Dims axes = axis_range(0, graph.rank(node.input(0)));
  const Formula low = min({ops::ReduceMin{{axes}}, {x}}, 0);
  const Formula span = max({ops::ReduceMax{{axes}}, {x}}, 0) - low;
  const Formula scale = select(equal(span, 0), 1, span / 255);
  const Formula zero = cast({ops::Round{}, {-low / scale}}, DType::kUint8);
  return {node.build({ops::Quantize{}, {x, scale, zero}}), as_scalar(graph, node.build(scale)),
          as_scalar(graph, node.build(zero))};
}

}  // namespace

Lowerings cast_lowerings() {
  constexpr std::string_view kSaturates = "To an integer, floats saturate and NaN becomes zero.";
  constexpr std::string_view kPairs =
      "8 bits. What lies between them becomes [int8](quantization.md#quantized-models).";
  return {
      {"Cast", cast_to, kSaturates},
      {"CastLike", cast_like, kSaturates},
      {"DequantizeLinear", dequantize, kPairs},
      {"DynamicQuantizeLinear", dynamic_quantize, kUntuned},
      {"QuantizeLinear", quantize, kPairs},
  };
}

}  // namespace lutra::compiler
