#include "runtime/ops/op.h"

#include <algorithm>
#include <bit>

namespace lutra {

Result<std::vector<Operand>> Op::infer(Operands inputs) const {
  LUTRA_TRY(expect_between("the number of inputs", static_cast<int64_t>(inputs.size()),
                           def_->arity.min, def_->arity.max));
  for (size_t position = def_->takes_image ? 1 : 0; position < inputs.size(); ++position) {
    if (inputs[position].dtype == DType::kImage) return invalid("input ", position, " is an image");
  }
  std::vector<Operand> outputs(def_->output_count);
  LUTRA_TRY(def_->infer(self_.get(), inputs, outputs));
  for (Operand& output : outputs) {
    LUTRA_TRY(check_shape(output.shape));
    output.data = nullptr;
  }
  return outputs;
}

std::vector<Attribute> op_detail::without_defaults(std::vector<Attribute> attributes,
                                                   std::span<const Attribute> defaults) {
  const auto bits = [](float value) { return std::bit_cast<uint32_t>(value); };
  std::erase_if(attributes, [&](const Attribute& attribute) {
    const Attribute& usual = *std::ranges::find(defaults, attribute.tag, &Attribute::tag);
    return attribute.ints == usual.ints &&
           std::ranges::equal(attribute.floats, usual.floats, {}, bits, bits);
  });
  return attributes;
}

}  // namespace lutra
