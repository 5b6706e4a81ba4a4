// Operators that the app will supply.
#include "runtime/ops/custom.h"

#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

Lowered lower_custom(OnnxNode& node, const std::string& name, const CustomResult& result) {
  ops::Custom custom{.like_input = !result.dtype,
                     .dtype = result.dtype.value_or(DType::kFloat32),
                     .shape = result.shape};
  custom.add_name(name);
  std::vector<ValueId> attributes;
  for (const std::string& attribute : node.unread_attributes()) {
    if (const std::optional<ValueId> value = node.as_constant(attribute)) {
      custom.add_name(attribute);
      attributes.push_back(*value);
    }
  }
  std::vector<ValueId> inputs = node.inputs(node.input_count());
  inputs.insert(inputs.end(), attributes.begin(), attributes.end());
  if (result.dtype) node.give(*result.dtype);
  return {node.add(custom, std::move(inputs))};
}

}  // namespace lutra::compiler
