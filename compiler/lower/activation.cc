// Imports ONNX's activations.
#include "compiler/ir/trace.h"
#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

bool takes_floats(OnnxNode& node) {
  return contains(kFloatTypes, node.graph().dtype(node.input(0)));
}

ValueId relu(OnnxNode& node) {
  return takes_floats(node) ? unary<ops::Relu>(node) : node.build(max(node.term(0), 0));
}

ValueId prelu(OnnxNode& node) {
  if (takes_floats(node)) return binary<ops::PRelu>(node);
  const Formula x = node.term(0);
  return node.build(max(x, 0) + min(x, 0) * node.term(1));
}

ValueId clip(OnnxNode& node) {
  ops::Clamp clamp;
  if (node.opset() < 11) {
    clamp.min = node.real("min").value_or(clamp.min);
    clamp.max = node.real("max").value_or(clamp.max);
    return node.apply(clamp);
  }
  const auto read_constant = [&](int position, float& bound) {
    if (!node.has_input(position)) return true;
    const std::optional<float> number = single_float(node.graph().operand(node.input(position)));
    bound = number.value_or(bound);
    return number.has_value();
  };
  if (takes_floats(node) && read_constant(1, clamp.min) && read_constant(2, clamp.max)) {
    return node.apply(clamp);
  }
  Formula result = node.term(0);
  if (node.has_input(1)) result = max(result, node.term(1));
  if (node.has_input(2)) result = min(result, node.term(2));
  return node.build(result);
}

Formula exponential_linear(const Formula& x, float alpha, float stretch) {
  return max(x, 0) + alpha * (exp(min(x, 0) / stretch) - 1);
}

ValueId elu(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1);
  return node.build(exponential_linear(node.term(0), alpha, 1));
}

ValueId celu(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1);
  return node.build(exponential_linear(node.term(0), alpha, alpha));
}

ValueId selu(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1.67326319F);
  const float gamma = node.real("gamma").value_or(1.05070102F);
  return node.build(gamma * exponential_linear(node.term(0), alpha, 1));
}

ValueId gelu(OnnxNode& node) {
  using enum ops::GeluForm;
  return node.apply(
      ops::Gelu{{}, node.choice<ops::GeluForm>("approximate", {{"none", kErf}, {"tanh", kTanh}})});
}

ValueId hard_sigmoid(OnnxNode& node) {
  return node.apply(
      ops::HardSigmoid{{}, node.real("alpha").value_or(0.2F), node.real("beta").value_or(0.5F)});
}

ValueId leaky_relu(OnnxNode& node) {
  return node.apply(ops::LeakyRelu{{}, node.real("alpha").value_or(0.01F)});
}

ValueId mish(OnnxNode& node) {
  const Formula x = node.term(0);
  return node.build(x * tanh({ops::Softplus{}, {x}}));
}

ValueId shrink(OnnxNode& node) {
  const float bias = node.real("bias").value_or(0);
  const float lambda = node.real("lambd").value_or(0.5F);
  const Formula x = cast(node.term(0), floats_for(node.graph().dtype(node.input(0))));
  return node.build(cast(select(x < -lambda, x + bias, select(lambda < x, x - bias, 0)),
                         node.graph().dtype(node.input(0))));
}

ValueId softsign(OnnxNode& node) {
  const Formula x = node.term(0);
  return node.build(x / (1 + abs(x)));
}

ValueId swish(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1);
  if (alpha == 1) return unary<ops::Silu>(node);
  const Formula x = node.term(0);
  return node.build(x * Formula(ops::Sigmoid{}, {x * alpha}));
}

ValueId thresholded_relu(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1);
  const Formula x = node.term(0);
  return node.build(select(alpha < x, x, 0));
}

}  // namespace

Lowerings activation_lowerings() {
  return {
      {"Celu", celu},
      {"Clip", clip},
      {"Elu", elu},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", unary<ops::HardSwish>},
      {"LeakyRelu", leaky_relu},
      {"Mish", mish},
      {"PRelu", prelu},
      {"Relu", relu},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", unary<ops::Sigmoid>},
      {"Softplus", unary<ops::Softplus>},
      {"Softsign", softsign},
      {"Swish", swish},
      {"Tanh", unary<ops::Tanh>},
      {"ThresholdedRelu", thresholded_relu},
  };
}

}  // namespace lutra::compiler
