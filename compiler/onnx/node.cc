#include "compiler/onnx/node.h"

#include "compiler/onnx/tensors.h"

namespace lutra::compiler {

using onnx::AttributeProto;

OnnxNode::OnnxNode(const onnx::NodeProto& proto, int64_t opset, const std::filesystem::path& folder,
                   Builder& builder, Lookup lookup)
    : proto_(proto),
      opset_(opset),
      folder_(folder),
      builder_(builder),
      lookup_(std::move(lookup)) {}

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
  return import_tensor(builder_, found->t(), folder_);
}

bool OnnxNode::flag(std::string_view name, bool usual) {
  const int64_t value = integer(name).value_or(usual ? 1 : 0);
  if (value != 0 && value != 1) refuse("attribute '", name, "' is ", value, ", expected 0 or 1");
  return value == 1;
}

DType OnnxNode::dtype(std::string_view name) { return import_dtype(required(name, integer(name))); }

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
  return lookup_(proto_.input(position));
}

Ints OnnxNode::constant_integers(int position, std::string_view role) const {
  const Operand operand = builder_.operand(input(position));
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
