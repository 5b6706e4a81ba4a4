#include "runtime/program/one_node.h"

#include "runtime/program/program_data.h"

namespace lutra {

Result<Program> one_node_program(const Op& op, Operands operands, std::shared_ptr<const void> owner,
                                 std::string name) {
  auto program = std::make_shared<ProgramData>();
  program->file.owner = std::move(owner);
  Method& method = program->methods.emplace_back();
  method.name = "forward";
  std::vector<ValueId> reads;
  for (const Operand& operand : operands) {
    reads.push_back(static_cast<ValueId>(method.values.size()));
    if (operand.data != nullptr) {
      method.values.push_back(operand);
      continue;
    }
    ShapeRange range{operand.shape, operand.shape};
    std::ranges::replace(range.min, kUnknown, 1);
    std::ranges::replace(range.max, kUnknown, ShapeRange::kUnbounded);
    LUTRA_TRY(
        method.add_input({join_text("input_", reads.back()), operand.dtype, {range}}).error());
  }
  LUTRA_TRY(method.add_node(op, std::move(name), std::move(reads)).error());
  for (const ValueId output : method.nodes[0].outputs) {
    method.outputs.push_back({join_text("output_", method.outputs.size()), output});
  }
  return ProgramData::publish(std::move(program));
}

}  // namespace lutra
