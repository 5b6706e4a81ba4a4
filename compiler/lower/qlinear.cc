// Operators on quantized tensors. Each is its float operator between dequantizes and a quantize,
// which compiler/quantize/fold_pairs.h then makes one int8 node.
#include "compiler/lower/lowerings.h"
#include "runtime/ops/quantize.h"

namespace lutra::compiler {

namespace {

using LazyInput = NodeDescription::Tensor;

/// The scale and the zero point at `position` and after it, shaped to broadcast against `x`. A
/// vector lies along `axis`. A zero point that is left out has the dtype `integers`.
std::vector<ValueId> with_scale(OnnxNode& node, ValueId x, int position, DType integers,
                                int64_t axis) {
  Builder& graph = node.graph();
  const auto spread = [&](ValueId value) {
    if (graph.rank(value) > 1) return value;
    if (graph.rank(value) == 0 || graph.shape(value) == Shape{1}) return as_scalar(graph, value);
    const int64_t along = positive_axis(axis, graph.rank(x));
    or_refuse(expect_vector("a scale or zero point", graph.operand(value), kAllTypes,
                            graph.shape(x)[along]));
    return along_axis(graph, value, along, graph.rank(x));
  };
  const ValueId scale = spread(node.input(position));
  return {
      x, scale,
      node.has_input(position + 1) ? spread(node.input(position + 1)) : graph.number(0, integers)};
}

/// What the tensor, scale and zero point from `position` on stand for.
LazyInput real_input(OnnxNode& node, int position, int64_t axis = 1) {
  return [&node, position, axis] {
    const ValueId x = node.input(position);
    return Imported{node.add(ops::Dequantize{},
                             with_scale(node, x, position + 1, node.graph().dtype(x), axis))};
  };
}

/// The int32 bias at `position`, if there is one. Its unit is the product of the layer's scales.
LazyInput real_bias(OnnxNode& node, int position, float factor = 1) {
  if (!node.has_input(position)) return nullptr;
  return [&node, position, factor] {
    const ValueId bias = node.input(position);
    const ValueId unit = node.build(node.term(1) * node.term(4) * factor);
    return Imported{
        node.add(ops::Dequantize{}, {bias, unit, node.graph().number(0, DType::kInt32)})};
  };
}

/// Quantizes by the scale at `position`. `like` is an input with the result's dtype.
ValueId quantized_result(OnnxNode& node, ValueId real, int position, int like = 0) {
  const DType integers = node.graph().dtype(node.input(like));
  return node.add(ops::Quantize{}, with_scale(node, real, position, integers, 1));
}

ValueId qlinear_conv(OnnxNode& node) {
  const ValueId real =
      lower_as(node, "Conv", {real_input(node, 0), real_input(node, 3, 0), real_bias(node, 8)});
  return quantized_result(node, real, 6);
}

ValueId qlinear_matmul(OnnxNode& node) {
  const ValueId real = lower_as(node, "MatMul", {real_input(node, 0, -2), real_input(node, 3, -1)});
  return quantized_result(node, real, 6);
}

ValueId qgemm(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1);
  const int64_t columns = node.flag("transB") ? 0 : 1;
  const ValueId real = lower_as(
      node, "Gemm", {real_input(node, 0), real_input(node, 3, columns), real_bias(node, 6, alpha)});
  return node.has_input(7) ? quantized_result(node, real, 7) : real;
}

auto qlinear_unary(std::string_view op) {
  return [op](OnnxNode& node) {
    return quantized_result(node, lower_as(node, op, {real_input(node, 0)}), 3);
  };
}

auto qlinear_binary(std::string_view op) {
  return [op](OnnxNode& node) {
    return quantized_result(node, lower_as(node, op, {real_input(node, 0), real_input(node, 3)}),
                            6);
  };
}

auto qlinear_pool(std::string_view op) {
  return [op](OnnxNode& node) {
    if (!node.flag("channels_last")) return qlinear_unary(op)(node);
    Builder& graph = node.graph();
    const LazyInput planes = [&] {
      const ValueId x = real_input(node, 0)().value;
      or_refuse(expect_between("the input's rank", graph.rank(x), 3, 5));
      return Imported{to_channels_first(graph, x)};
    };
    return quantized_result(node, to_channels_last(graph, lower_as(node, op, {planes})), 3);
  };
}

ValueId qlinear_softmax(OnnxNode& node) {
  const int64_t opset = OnnxNode::required("opset", node.integer("opset"));
  OnnxNode plain = node.with_inputs({real_input(node, 0)}, opset);
  return quantized_result(node, find_lowering("Softmax")->lower(plain)[0], 3);
}

ValueId qlinear_concat(OnnxNode& node) {
  std::vector<LazyInput> parts;
  for (int position = 2; position < node.input_count(); position += 3) {
    parts.push_back(real_input(node, position));
  }
  return quantized_result(node, lower_as(node, "Concat", std::move(parts)), 0, 2);
}

ValueId qlinear_where(OnnxNode& node) {
  const LazyInput condition = [&] { return Imported{node.input(0)}; };
  const ValueId real =
      lower_as(node, "Where", {condition, real_input(node, 1), real_input(node, 4)});
  return quantized_result(node, real, 7, 1);
}

}  // namespace

Lowerings qlinear_lowerings() {
  constexpr std::string_view kInt8 = "See [quantization.md](quantization.md#quantized-models).";
  constexpr std::string_view kFloat = "It computes in float32.";
  return {
      {"QLinearConv", qlinear_conv, kInt8},
      {"QLinearMatMul", qlinear_matmul, kInt8},
      {"com.microsoft.QGemm", qgemm, kInt8},
      {"com.microsoft.QLinearAdd", qlinear_binary("Add"), kInt8},
      {"com.microsoft.QLinearAveragePool", qlinear_pool("AveragePool"), kInt8},
      {"com.microsoft.QLinearConcat", qlinear_concat, kInt8},
      {"com.microsoft.QLinearGlobalAveragePool", qlinear_pool("GlobalAveragePool"), kInt8},
      {"com.microsoft.QLinearLeakyRelu", qlinear_unary("LeakyRelu"), kInt8},
      {"com.microsoft.QLinearMul", qlinear_binary("Mul"), kInt8},
      {"com.microsoft.QLinearSigmoid", qlinear_unary("Sigmoid"), kInt8},
      {"com.microsoft.QLinearSoftmax", qlinear_softmax, kFloat},
      {"com.microsoft.QLinearWhere", qlinear_where, kFloat},
  };
}

}  // namespace lutra::compiler
