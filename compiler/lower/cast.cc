// Changes of dtype.
#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

/// A cast to half precision does round, though its result is then held as float32.
ValueId convert(OnnxNode& node, DType to) {
  node.give(to);
  const Imported input = node.described(0);
  const bool gives_floats = to == DType::kFloat32 || to == DType::kFloat16;
  const ValueId source = gives_floats ? input.as_floats.value_or(input.value) : input.value;
  return widen(node.graph(), node.graph().cast(source, to)).value;
}

ValueId cast_to(OnnxNode& node) {
  ignore_float8_attributes(node);
  return convert(node, OnnxNode::required("to", node.dtype("to")));
}

ValueId cast_like(OnnxNode& node) {
  ignore_float8_attributes(node);
  return convert(node, node.declared_dtype(1));
}

}  // namespace

Lowerings cast_lowerings() {
  constexpr std::string_view kSaturates = "To an integer, floats saturate and NaN becomes zero.";
  return {
      {"Cast", cast_to, kSaturates},
      {"CastLike", cast_like, kSaturates},
  };
}

}  // namespace lutra::compiler
