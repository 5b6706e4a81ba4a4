#include "compiler/onnx/node.h"

#include "compiler/onnx/tensors.h"

namespace lutra::compiler {

using onnx::AttributeProto;

const AttributeProto* OnnxNode::find(std::string_view name, int type) {
  ignore(name);
  const auto found = std::ranges::find(proto_.attribute(), name, &AttributeProto::name);
  if (found == proto_.attribute().end()) return nullptr;
  if (found->type() != type) {
    refuse("attribute '", name, "' is ", AttributeProto::AttributeType_Name(found->type()),
           ", expected ", AttributeProto::AttributeType_Name(type));
  }
  return &*found;
}

std::optional<int64_t> OnnxNode::integer(std::string_view name) {
  const AttributeProto* found = find(name, AttributeProto::INT);
  return found != nullptr ? std::optional(found->i()) : std::nullopt;
}

std::optional<float> OnnxNode::real(std::string_view name) {
  const AttributeProto* found = find(name, AttributeProto::FLOAT);
  return found != nullptr ? std::optional(found->f()) : std::nullopt;
}

std::optional<std::string> OnnxNode::text(std::string_view name) {
  const AttributeProto* found = find(name, AttributeProto::STRING);
  return found != nullptr ? std::optional(found->s()) : std::nullopt;
}

std::optional<Ints> OnnxNode::integers(std::string_view name) {
  const AttributeProto* found = find(name, AttributeProto::INTS);
  if (found == nullptr) return std::nullopt;
  return Ints(found->ints().begin(), found->ints().end());
}

std::optional<std::vector<float>> OnnxNode::reals(std::string_view name) {
  const AttributeProto* found = find(name, AttributeProto::FLOATS);
  if (found == nullptr) return std::nullopt;
  return std::vector<float>(found->floats().begin(), found->floats().end());
}

std::optional<ValueId> OnnxNode::tensor(std::string_view name) {
  const AttributeProto* found = find(name, AttributeProto::TENSOR);
  if (found == nullptr) return std::nullopt;
  const Imported constant = surroundings_.import_constant(found->t());
  gives_halves_ = constant.is_half;
  return constant.value;
}

std::vector<std::string> OnnxNode::texts(std::string_view name) {
  const AttributeProto* found = find(name, AttributeProto::STRINGS);
  if (found == nullptr) return {};
  return {found->strings().begin(), found->strings().end()};
}

std::vector<ValueId> OnnxNode::branch(std::string_view name) {
  const AttributeProto* found = find(name, AttributeProto::GRAPH);
  if (found == nullptr) refuse("attribute '", name, "' is missing");
  if (found->g().output_size() != output_count()) {
    refuse("'", name, "' has ", found->g().output_size(), " outputs, expected ", output_count());
  }
  std::vector<ValueId> outputs;
  for (const Imported& output : surroundings_.import_branch(found->g())) {
    if (output.is_half) gives_halves_ = true;
    outputs.push_back(output.value);
  }
  return outputs;
}

bool OnnxNode::flag(std::string_view name, bool usual) {
  const int64_t value = integer(name).value_or(usual ? 1 : 0);
  if (value != 0 && value != 1) refuse("attribute '", name, "' is ", value, ", expected 0 or 1");
  return value == 1;
}

std::optional<DType> OnnxNode::dtype(std::string_view name) {
  const int64_t type = integer(name).value_or(onnx::TensorProto::UNDEFINED);
  return type != onnx::TensorProto::UNDEFINED ? std::optional(import_dtype(type)) : std::nullopt;
}

std::vector<std::string> OnnxNode::unread_attributes() const {
  std::vector<std::string> names;
  for (const AttributeProto& attribute : proto_.attribute()) {
    if (!read_.contains(attribute.name())) names.push_back(attribute.name());
  }
  return names;
}

int OnnxNode::input_count() const { return proto_.input_size(); }

int OnnxNode::output_count() const { return proto_.output_size(); }

bool OnnxNode::has_input(int position) const {
  inputs_read_ = std::max(inputs_read_, position + 1);
  return position < input_count() && !proto_.input(position).empty();
}

ValueId OnnxNode::input(int position) const {
  if (!has_input(position)) refuse("input ", position, " is missing");
  const Imported found = surroundings_.lookup(proto_.input(position));
  if (graph().dtype(found.value) == DType::kFloat32) float_inputs_[position] = found.is_half;
  return found.value;
}

DType OnnxNode::declared_dtype(int position) const {
  const DType held = graph().dtype(input(position));
  return held == DType::kFloat32 && float_inputs_[position] ? DType::kFloat16 : held;
}

Imported OnnxNode::as_output(ValueId value) const {
  const bool halves =
      gives_halves_.value_or(!float_inputs_.empty() && float_inputs_.begin()->second);
  return {value, halves && graph().dtype(value) == DType::kFloat32};
}

Ints OnnxNode::constant_integers(int position, std::string_view role) const {
  const Operand operand = graph().operand(input(position));
  or_refuse(expect_dtype(role, operand, kIndexTypes));
  if (operand.data == nullptr) refuse(role, " must be constant");
  Ints values(operand.shape.element_count());
  for (int64_t index = 0; index < std::ssize(values); ++index)
    values[index] = index_at(operand, index);
  return values;
}

int64_t positive_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) refuse("axis ", axis, " is out of range for rank ", rank);
  return axis < 0 ? axis + rank : axis;
}

Dims positive_axes(const Ints& axes, int rank) {
  Dims positive;
  for (const int64_t axis : axes) positive.push_back(positive_axis(axis, rank));
  or_refuse(expect_axes(positive, rank));
  return positive;
}

}  // namespace lutra::compiler
