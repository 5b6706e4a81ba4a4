// Activations, arithmetic and casts.
#include "compiler/onnx/lowerings.h"
#include "runtime/ops/elementwise.h"

namespace lutra::compiler {

namespace {

ValueId apply(OnnxNode& node, const Op& op) { return node.add(op, {node.input(0)}); }

template <class OpType>
ValueId unary(OnnxNode& node) {
  return apply(node, OpType{});
}

template <class OpType>
ValueId binary(OnnxNode& node) {
  return node.add(OpType{}, {node.input(0), node.input(1)});
}

template <class OpType>
ValueId variadic(OnnxNode& node) {
  ValueId result = node.input(0);
  for (int position = 1; position < node.input_count(); ++position) {
    result = node.add(OpType{}, {result, node.input(position)});
  }
  return result;
}

ValueId cast_to(OnnxNode& node, ValueId value, DType dtype) {
  return node.graph().operand(value).dtype == dtype ? value : node.add(ops::Cast{dtype}, {value});
}

void ignore_float8_attributes(OnnxNode& node) {
  node.ignore("saturate");
  node.ignore("round_mode");
}

ValueId cast(OnnxNode& node) {
  ignore_float8_attributes(node);
  const DType dtype = node.dtype("to");
  return cast_to(node, node.input(0), dtype);
}

ValueId cast_like(OnnxNode& node) {
  ignore_float8_attributes(node);
  const ValueId value = node.input(0);
  return cast_to(node, value, node.graph().operand(node.input(1)).dtype);
}

ValueId clip(OnnxNode& node) {
  ops::Clamp clamp;
  if (node.opset() < 11) {
    clamp.min = node.real("min").value_or(clamp.min);
    clamp.max = node.real("max").value_or(clamp.max);
    return apply(node, clamp);
  }
  const auto read_constant = [&](int position, float& bound) {
    if (!node.has_input(position)) return true;
    const Operand operand = node.graph().operand(node.input(position));
    if (operand.data == nullptr || operand.dtype != DType::kFloat32) return false;
    if (operand.shape.element_count() != 1) refuse("a bound has shape ", operand.shape);
    bound = elements_of<float>(operand)[0];
    return true;
  };
  ValueId result = node.input(0);
  if (node.graph().operand(result).dtype == DType::kFloat32 && read_constant(1, clamp.min) &&
      read_constant(2, clamp.max)) {
    return apply(node, clamp);
  }
  if (node.has_input(1)) result = node.add(ops::Max{}, {result, node.input(1)});
  if (node.has_input(2)) result = node.add(ops::Min{}, {result, node.input(2)});
  return result;
}

ValueId dropout(OnnxNode& node) {
  node.ignore("ratio");
  node.ignore("seed");
  if (node.has_input(2)) {
    const Operand training = node.graph().operand(cast_to(node, node.input(2), DType::kInt32));
    if (training.data == nullptr ||
        std::ranges::any_of(elements_of<int32_t>(training), std::identity())) {
      refuse("training mode is not supported");
    }
  }
  return node.input(0);
}

ValueId gelu(OnnxNode& node) {
  return apply(node,
               ops::Gelu{{}, node.choice<bool>("approximate", {{"none", false}, {"tanh", true}})});
}

ValueId hard_sigmoid(OnnxNode& node) {
  return apply(node, ops::HardSigmoid{
                         {}, node.real("alpha").value_or(0.2F), node.real("beta").value_or(0.5F)});
}

ValueId leaky_relu(OnnxNode& node) {
  return apply(node, ops::LeakyRelu{{}, node.real("alpha").value_or(0.01F)});
}

ValueId mean(OnnxNode& node) {
  const auto count = static_cast<float>(node.input_count());
  return node.add(ops::Div{}, {variadic<ops::Add>(node), node.graph().scalar(count)});
}

ValueId pow(OnnxNode& node) {
  return node.add(ops::Pow{}, {node.input(0), cast_to(node, node.input(1), DType::kFloat32)});
}

ValueId swish(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1);
  if (alpha == 1) return unary<ops::Silu>(node);
  const ValueId scaled = node.add(ops::Mul{}, {node.input(0), node.graph().scalar(alpha)});
  return node.add(ops::Mul{}, {node.input(0), node.add(ops::Sigmoid{}, {scaled})});
}

}  // namespace

Lowerings elementwise_lowerings() {
  return {
      {"Abs", unary<ops::Abs>},
      {"Add", binary<ops::Add>},
      {"Cast", cast},
      {"CastLike", cast_like},
      {"Ceil", unary<ops::Ceil>},
      {"Clip", clip},
      {"Div", binary<ops::Div>},
      {"Dropout", dropout},
      {"Erf", unary<ops::Erf>},
      {"Exp", unary<ops::Exp>},
      {"Floor", unary<ops::Floor>},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", unary<ops::HardSwish>},
      {"Identity", [](OnnxNode& node) { return node.input(0); }},
      {"LeakyRelu", leaky_relu},
      {"Log", unary<ops::Log>},
      {"Max", variadic<ops::Max>},
      {"Mean", mean},
      {"Min", variadic<ops::Min>},
      {"Mul", binary<ops::Mul>},
      {"Neg", unary<ops::Neg>},
      {"Pow", pow},
      {"PRelu", binary<ops::PRelu>},
      {"Reciprocal", unary<ops::Reciprocal>},
      {"Relu", unary<ops::Relu>},
      {"Round", unary<ops::Round>},
      {"Sigmoid", unary<ops::Sigmoid>},
      {"Sqrt", unary<ops::Sqrt>},
      {"Sub", binary<ops::Sub>},
      {"Sum", variadic<ops::Add>},
      {"Swish", swish},
      {"Tanh", unary<ops::Tanh>},
  };
}

}  // namespace lutra::compiler
