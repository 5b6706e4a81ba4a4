#include "compiler/lower/node.h"

#include "compiler/lower/element_types.h"

namespace lutra::compiler {

namespace {

std::string type_name(const NodeDescription::Attribute& attribute) {
  if (const auto* other = std::get_if<NodeDescription::Unreadable>(&attribute)) return other->type;
  constexpr std::array kNames{"INT",    "FLOAT",   "STRING", "INTS",
                              "FLOATS", "STRINGS", "TENSOR", "GRAPH"};
  return kNames.at(attribute.index());
}

}  // namespace

OnnxNode OnnxNode::with_inputs(std::vector<NodeDescription::Tensor> inputs, int64_t opset) const {
  OnnxNode other(graph_, {opset, std::move(inputs), 1, description_.attributes});
  other.read_ = read_;
  return other;
}

template <class T>
std::optional<T> OnnxNode::find(std::string_view name) {
  ignore(name);
  for (const auto& [key, attribute] : description_.attributes) {
    if (key != name) continue;
    if (const T* value = std::get_if<T>(&attribute)) return *value;
    refuse("attribute '", name, "' is ", type_name(attribute), ", expected ", type_name(T{}));
  }
  return std::nullopt;
}

std::optional<int64_t> OnnxNode::integer(std::string_view name) { return find<int64_t>(name); }

std::optional<float> OnnxNode::real(std::string_view name) { return find<float>(name); }

std::optional<std::string> OnnxNode::text(std::string_view name) { return find<std::string>(name); }

std::optional<Ints> OnnxNode::integers(std::string_view name) { return find<Ints>(name); }

std::optional<std::vector<float>> OnnxNode::reals(std::string_view name) {
  return find<std::vector<float>>(name);
}

std::optional<ValueId> OnnxNode::tensor(std::string_view name) {
  const auto import = find<NodeDescription::Tensor>(name);
  if (!import) return std::nullopt;
  const Imported constant = (*import)();
  gives_halves_ = constant.is_half;
  return describe(constant);
}

std::vector<std::string> OnnxNode::texts(std::string_view name) {
  return find<std::vector<std::string>>(name).value_or(std::vector<std::string>());
}

NodeDescription::Branch OnnxNode::branch(std::string_view name) {
  return required(name, find<NodeDescription::Branch>(name));
}

std::optional<ValueId> OnnxNode::as_constant(std::string_view name) {
  const auto entry = std::ranges::find(description_.attributes, name,
                                       &decltype(description_.attributes)::value_type::first);
  const auto holds = [&]<class T>(const T& /*example*/) {
    return entry != description_.attributes.end() && std::holds_alternative<T>(entry->second);
  };
  if (holds(int64_t{})) return graph().integers({*integer(name)});
  if (holds(Ints{})) return graph().integers(*integers(name));
  if (holds(float{})) return graph().floats({*real(name)});
  if (holds(std::vector<float>{})) return graph().floats(*reals(name));
  if (holds(NodeDescription::Tensor{})) return tensor(name);
  if (!holds(std::string{})) return std::nullopt;
  const std::string letters = *text(name);
  return graph().constant({DType::kUint8, {std::ssize(letters)}, letters.data()});
}

bool OnnxNode::flag(std::string_view name, bool usual) {
  const int64_t value = integer(name).value_or(usual ? 1 : 0);
  if (value != 0 && value != 1) refuse("attribute '", name, "' is ", value, ", expected 0 or 1");
  return value == 1;
}

std::optional<DType> OnnxNode::dtype(std::string_view name) {
  const int64_t type = integer(name).value_or(0);
  return type != 0 ? std::optional(import_dtype(type)) : std::nullopt;
}

std::vector<std::string> OnnxNode::unread_attributes() const {
  std::vector<std::string> names;
  for (const auto& [name, attribute] : description_.attributes) {
    if (!read_->contains(name)) names.push_back(name);
  }
  return names;
}

bool OnnxNode::has_input(int position) const {
  inputs_read_ = std::max(inputs_read_, position + 1);
  return position < input_count() && description_.inputs[position] != nullptr;
}

Imported OnnxNode::described(int position) const {
  if (!has_input(position)) refuse("input ", position, " is missing");
  const Imported found = description_.inputs[position]();
  if (graph().dtype(found.value) == DType::kFloat32) float_inputs_[position] = found.is_half;
  return found;
}

ValueId OnnxNode::input(int position) const {
  const Imported found = described(position);
  if (found.sequence) refuse("input ", position, " is a sequence, expected a tensor");
  if (found.narrow) refuse("element type ", found.narrow->name, " is not supported");
  return found.value;
}

std::vector<ValueId> OnnxNode::inputs(int count) const {
  std::vector<ValueId> values(count);
  for (int position = 0; position < count; ++position) values[position] = input(position);
  return values;
}

DType OnnxNode::declared_dtype(int position) const {
  const DType held = graph().dtype(input(position));
  return held == DType::kFloat32 && float_inputs_[position] ? DType::kFloat16 : held;
}

Imported OnnxNode::as_output(ValueId value) const {
  if (const auto found = std::ranges::find(described_, value, &Imported::value);
      found != described_.end())
    return *found;
  const bool halves =
      gives_halves_.value_or(!float_inputs_.empty() && float_inputs_.begin()->second);
  return {value, halves && graph().dtype(value) == DType::kFloat32};
}

Ints OnnxNode::constant_integers(int position, std::string_view role) const {
  return compiler::constant_integers(graph(), input(position), role);
}

Ints constant_integers(const Builder& graph, ValueId value, std::string_view role) {
  const Operand operand = graph.operand(value);
  or_refuse(expect_dtype(role, operand, kIndexTypes));
  // An empty input says all there is to say, even if it only arrives at run time.
  if (contains(operand.shape, 0)) return {};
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
