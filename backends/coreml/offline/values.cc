#include "backends/coreml/offline/values.h"

#include "runtime/ops/quantize.h"

namespace lutra::mil {

namespace {

Literal arranged(const Operand& source, const Layout& arrangement, const Shape& shape, Type type) {
  Literal literal =
      tensor(TensorView::dense(source.dtype, {}, source.data).with_layout(arrangement), type);
  literal.shape = shape;
  return literal;
}

bool is_one_number(const Operand& operand) { return operand.shape.element_count() == 1; }

bool varies_only_by_channel(const Operand& operand, const Shape& weight) {
  return is_one_number(operand) || (operand.shape.rank() == weight.rank() &&
                                    operand.shape.element_count() == operand.shape[0]);
}

Literal scalar_or_vector(const Operand& operand, Type type) {
  const Shape shape = is_one_number(operand) ? Shape{} : Shape{operand.shape[0]};
  return tensor(TensorView::dense(operand.dtype, shape, operand.data), type);
}

}  // namespace

const Held& Values::held(ValueId value) {
  Held& found = held_.at(value);
  if (source_.values[value].dtype == DType::kFloat32) found.id = cast(found.id, source_.real);
  return found;
}

Id Values::in_order(ValueId value, const Dims& order) {
  const auto [entry, is_new] = ordered_.try_emplace({value, {order.begin(), order.end()}});
  if (!is_new) return entry->second;
  const Operand& operand = source_.values[value];
  if (operand.data == nullptr) return entry->second = transposed(held(value), order);
  const Layout arrangement = Layout::dense(operand.shape).permuted(order);
  return entry->second = constant(value, arrangement, arrangement.shape, position_in(order, 0));
}

Id Values::constant(ValueId value, const Layout& arrangement, const Shape& shape,
                    std::optional<int64_t> channel_axis) {
  if (const auto found = source_.expanders.find(value);
      found != source_.expanders.end() && shape.rank() > 0) {
    if (const auto id = compressed(*found->second, arrangement, shape, channel_axis)) return *id;
  }
  const Operand& operand = source_.values[value];
  const Type type = operand.dtype == DType::kFloat32 ? source_.real : type_of(operand.dtype);
  return build_.add_constant(arranged(operand, arrangement, shape, type));
}

std::optional<Id> Values::compressed(const Node& expander, const Layout& arrangement,
                                     const Shape& shape, std::optional<int64_t> channel_axis) {
  const std::vector<Operand> parts = select_values(source_.values, expander.inputs);
  const Operand& stored = parts[0];
  const Operand& weight = source_.values[expander.outputs[0]];
  if (weight.dtype != DType::kFloat32 || stored.shape != weight.shape) return std::nullopt;
  if (stored.dtype == DType::kFloat16 && source_.real == Type::kFloat32) {
    return build_.add_expression(
        "constexpr_cast", source_.real, shape,
        {{"source_val", arranged(stored, arrangement, shape, Type::kFloat16)},
         {"output_dtype", text(name_of(source_.real))}});
  }
  if (expander.op.as<ops::Dequantize>() == nullptr || !contains(ops::kByteTypes, stored.dtype) ||
      !channel_axis || !varies_only_by_channel(parts[1], stored.shape) ||
      !varies_only_by_channel(parts[2], stored.shape)) {
    return std::nullopt;
  }
  const Type bytes = type_of(stored.dtype);
  return build_.add_expression("constexpr_affine_dequantize", source_.real, shape,
                               {{"quantized_data", arranged(stored, arrangement, shape, bytes)},
                                {"scale", scalar_or_vector(parts[1], source_.real)},
                                {"zero_point", scalar_or_vector(parts[2], bytes)},
                                {"axis", integer(*channel_axis)}});
}

Id Values::transposed(const Held& held, const Dims& order) {
  if (held.order == order) return held.id;
  Dims axes;
  for (const int64_t axis : order) axes.push_back(position_in(held.order, axis));
  return build_.add("transpose", build_[held.id].type, select_dims(build_[held.id].shape, axes),
                    {{"x", held.id}, {"perm", integers(axes)}});
}

Id Values::cast(Id id, Type type) {
  if (build_[id].type == type) return id;
  return build_.add("cast", type, Shape(build_[id].shape),
                    {{"x", id}, {"dtype", text(name_of(type))}});
}

}  // namespace lutra::mil
