// Imports ONNX's elementwise arithmetic.
#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

template <class OpType>
ValueId variadic(OnnxNode& node) {
  ValueId result = node.input(0);
  for (int position = 1; position < node.input_count(); ++position) {
    result = node.add(OpType{}, {result, node.input(position)});
  }
  return result;
}

template <ops::Trigonometry kFunction>
ValueId trigonometric(OnnxNode& node) {
  return node.apply(ops::Trigonometric{{}, kFunction});
}

ValueId mean(OnnxNode& node) {
  return node.build(Formula(variadic<ops::Add>(node)) / node.input_count());
}

ValueId mod(OnnxNode& node) { return node.apply(ops::Remainder{{}, !node.flag("fmod")}, 2); }

/// The result has the base's dtype.
ValueId power(OnnxNode& node) {
  const DType base = node.graph().dtype(node.input(0));
  const DType exponent = node.graph().dtype(node.input(1));
  const DType common = contains(kFloatTypes, exponent) ? floats_for(base) : base;
  return node.build(cast(pow(cast(node.term(0), common), cast(node.term(1), common)), base));
}

}  // namespace

Lowerings arithmetic_lowerings() {
  using enum ops::Trigonometry;
  return {
      {"Abs", unary<ops::Abs>},
      {"Acos", trigonometric<kAcos>},
      {"Acosh", trigonometric<kAcosh>, kUntuned},
      {"Add", binary<ops::Add>},
      {"Asin", trigonometric<kAsin>},
      {"Asinh", trigonometric<kAsinh>, kUntuned},
      {"Atan", trigonometric<kAtan>},
      {"Atanh", trigonometric<kAtanh>, kUntuned},
      {"Ceil", unary<ops::Ceil>},
      {"Cos", trigonometric<kCos>},
      {"Cosh", trigonometric<kCosh>, kUntuned},
      {"Div", binary<ops::Div>},
      {"Erf", unary<ops::Erf>},
      {"Exp", unary<ops::Exp>},
      {"Floor", unary<ops::Floor>},
      {"Log", unary<ops::Log>},
      {"Max", variadic<ops::Max>},
      {"Mean", mean},
      {"Min", variadic<ops::Min>},
      {"Mod", mod, kUntuned},
      {"Mul", binary<ops::Mul>},
      {"Neg", unary<ops::Neg>},
      {"Pow", power},
      {"Reciprocal", unary<ops::Reciprocal>},
      {"Round", unary<ops::Round>},
      {"Sign", [](OnnxNode& node) { return node.build(sign(node.term(0))); }},
      {"Sin", trigonometric<kSin>},
      {"Sinh", trigonometric<kSinh>, kUntuned},
      {"Sqrt", unary<ops::Sqrt>},
      {"Sub", binary<ops::Sub>},
      {"Sum", variadic<ops::Add>},
      {"Tan", trigonometric<kTan>},
  };
}

}  // namespace lutra::compiler
