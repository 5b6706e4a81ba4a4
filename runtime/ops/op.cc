#include "runtime/ops/op.h"

#include <algorithm>
#include <bit>

namespace lutra {

Result<std::vector<Operand>> Op::infer(Operands inputs) const {
  LUTRA_TRY(expect_between("the number of inputs", static_cast<int64_t>(inputs.size()),
                           def_->arity.min, def_->arity.max));
  for (size_t position = 0; !def_->takes_image && position < inputs.size(); ++position) {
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

Sensitivity Op::sensitivity(Operands inputs, size_t position, Sensitivity result) const {
  if (def_->reads_only_shapes) return 0;
  if (has_input(def_->shape_inputs, position)) return kDecisive;
  if (def_->sensitivity == nullptr) return result;
  return def_->sensitivity(self_.get(), inputs, position, result);
}

TileRule Op::tile_rule(Operands inputs, const Shape& result) const {
  if (def_->tile_rule != nullptr) return def_->tile_rule(self_.get(), inputs, result);
  return def_->input_window != nullptr ? TileRule::of_pixels(TileRule::Kind::kWindow) : TileRule{};
}

double Op::multiply_adds(Operands inputs, const Shape& result) const {
  return def_->multiply_adds != nullptr ? def_->multiply_adds(self_.get(), inputs, result) : 0;
}

double Op::work(Operands inputs, const Shape& result) const {
  // A CPU does about this many multiply-adds while it reads and writes one element.
  constexpr double kPerElement = 8;
  if (def_->keeps_bytes) return 0;
  return kPerElement * std::max(size_of(result), size_of(inputs[0].shape)) +
         multiply_adds(inputs, result);
}

Op::Op(const OpDef& def, const void* source) : def_(&def), self_(def.create(source), def.destroy) {}

Op Op::with_permuted_axes(const Dims& new_axis) const {
  Op copy(*def_, self_.get());
  def_->permute_axes(copy.self_.get(), new_axis);
  return copy;
}

std::vector<Field> Op::fields() const {
  FieldList list;
  if (def_->list_fields != nullptr) def_->list_fields(self_.get(), list);
  return std::move(list.fields);
}

Result<Op> OpDef::decode(std::span<const Attribute> attributes) const {
  Op op(*this, nullptr);
  const std::vector<Field> fields = op.fields();
  for (const Attribute& attribute : attributes) {
    const auto field = std::ranges::find(fields, attribute.tag, &Field::tag);
    if (field == fields.end())
      return unsupported("attribute ", attribute.tag, " is unknown to this runtime");
    if (!field->decode(attribute)) {
      return unsupported("attribute '", field->name, "' has a value unknown to this runtime");
    }
  }
  return op;
}

std::vector<Attribute> Op::every_attribute() const {
  std::vector<Attribute> attributes;
  for (const Field& field : fields()) attributes.push_back(field.encode());
  return attributes;
}

std::vector<Attribute> Op::attributes() const {
  std::vector<Attribute> attributes = every_attribute();
  const std::vector<Attribute> defaults = Op(*def_, nullptr).every_attribute();
  const auto bits = [](float value) { return std::bit_cast<uint32_t>(value); };
  std::erase_if(attributes, [&](const Attribute& attribute) {
    const Attribute& usual = *std::ranges::find(defaults, attribute.tag, &Attribute::tag);
    return attribute.ints == usual.ints &&
           std::ranges::equal(attribute.floats, usual.floats, {}, bits, bits);
  });
  return attributes;
}

}  // namespace lutra
