#include "runtime/plan/shapes.h"

#include <cstring>

#include "runtime/kernel/dense_call.h"

namespace lutra {

namespace {

/// Larger values are data, and a shape that depends on data cannot be planned ahead.
constexpr int64_t kMaxShapeOperandElements = 4096;

Status check_input(const InputInfo& info, const Tensor& input) {
  const std::string role = join_text("input '", info.name, "'");
  if (input.dtype != info.dtype) {
    return invalid(role, " is ", input.dtype, ", expected ", info.dtype,
                   input.dtype == DType::kImage ? "; compile the model with --image-input" : "");
  }
  if (const Status status = check_shape(input.shape); !status) return in_context(role, status);
  std::string allowed;
  for (const ShapeRange& range : info.shapes) {
    if (lies_in(input.shape, range)) return {};
    allowed += join_text(allowed.empty() ? "" : " or ", range);
  }
  const int rank = info.shapes[0].min.rank();
  if (input.shape.rank() != rank) {
    return invalid(role, " has rank ", input.shape.rank(), " and shape ", input.shape,
                   ", expected rank ", rank, ": ", allowed);
  }
  return invalid(role, " has shape ", input.shape, ", expected ", allowed);
}

Status check_small(const Operand& operand) {
  if (operand.shape.element_count() <= kMaxShapeOperandElements) return {};
  return unsupported("a shape depends on the elements of a tensor as large as ", operand.shape);
}

Status bind_input(const Schedule& schedule, const MethodInput& slot, const Tensor& input,
                  Shapes& shapes) {
  LUTRA_TRY(check_input(slot.info, input));
  Operand& value = shapes.values[slot.value];
  value.shape = input.shape;
  if (!schedule.arithmetic.values[slot.value]) return {};

  if (input.dtype == DType::kImage) return unsupported("a shape depends on an image's pixels");
  LUTRA_TRY(check_small(input));
  LUTRA_TRY(check_input_data(slot.info, input));
  LUTRA_ASSIGN(Buffer copy, Buffer::allocate(byte_size(input.dtype, input.shape)));
  std::copy_n(static_cast<const std::byte*>(input.data), copy.size(), copy.data());
  value.data = copy.data();
  shapes.buffers.push_back(std::move(copy));
  return {};
}

void change_dtype(std::span<Operand> operands, DType from, DType to) {
  for (Operand& operand : operands) {
    if (operand.dtype == from) operand = {to, operand.shape};
  }
}

Status resolve_node(const Node& node, const Kernel* shape_kernel, Shapes& shapes) {
  const std::vector<Operand> inputs = select_values(shapes.values, node.inputs);
  // Operators are defined on float32, however it is held.
  const bool is_half = kHasHalves && node.precision == Precision::kFloat16;
  std::vector<Operand> defined = inputs;
  for (size_t position = 0; position < defined.size(); ++position) {
    const bool follows = is_half && !has_input(node.op.def().parameter_inputs, position);
    change_dtype({&defined[position], 1}, follows ? DType::kFloat16 : kCompressed, DType::kFloat32);
  }
  LUTRA_ASSIGN(std::vector<Operand> outputs, node.op.infer(defined));
  if (is_half) change_dtype(outputs, DType::kFloat32, DType::kFloat16);
  if (shape_kernel != nullptr) {
    for (const Operand& output : outputs) LUTRA_TRY(check_small(output));
    LUTRA_ASSIGN(std::vector<Buffer> buffers, run_dense(*shape_kernel, inputs, outputs));
    std::ranges::move(buffers, std::back_inserter(shapes.buffers));
  }
  for (size_t i = 0; i < outputs.size(); ++i) shapes.values[node.outputs[i]] = outputs[i];
  return {};
}

}  // namespace

bool Shapes::hold_for(const Method& method, std::span<const Tensor> inputs) const {
  const auto unchanged = [&](const MethodInput& slot, const Tensor& input) {
    const Operand& planned = values[slot.value];
    if (input.dtype != planned.dtype || input.shape != planned.shape) return false;
    const size_t bytes = planned.data == nullptr ? 0 : byte_size(input.dtype, input.shape);
    return bytes == 0 ||
           (input.data != nullptr && std::memcmp(input.data, planned.data, bytes) == 0);
  };
  return std::ranges::equal(method.inputs, inputs, unchanged);
}

Result<Shapes> resolve_shapes(const Schedule& schedule, std::span<const Tensor> inputs) {
  const Method& method = *schedule.method;
  LUTRA_TRY(check_input_count(method, method.inputs.size(), inputs.size()));
  Shapes shapes{method.values, {}};
  for (size_t i = 0; i < inputs.size(); ++i) {
    LUTRA_TRY(bind_input(schedule, method.inputs[i], inputs[i], shapes));
  }
  for (const Node& node : method.nodes) {
    const Kernel* kernel = nullptr;
    if (schedule.arithmetic.nodes[method.index_of(node)]) {
      LUTRA_ASSIGN(kernel, schedule.kernels->choose(method, node, shapes.values));
    }
    const Status status = resolve_node(node, kernel, shapes);
    if (!status) return in_context(node.label(), status);
  }
  return shapes;
}

Status check_input_count(const Method& method, size_t expected, size_t given) {
  if (given == expected) return {};
  return invalid("method '", method.name, "' takes ", expected, " input", expected == 1 ? "" : "s",
                 ", and was given ", given);
}

Status check_input_data(const InputInfo& info, const Tensor& input) {
  if (input.data == nullptr && input.shape.element_count() > 0) {
    return invalid("input '", info.name, "' has no data");
  }
  if (reinterpret_cast<uintptr_t>(input.data) % element_size(input.dtype) != 0) {
    return invalid("input '", info.name, "' is not aligned to its element size");
  }
  return {};
}

}  // namespace lutra
