#include "compiler/ir/builder.h"

#include <algorithm>

#include "lutra/executor.h"
#include "runtime/executor/dense_call.h"
#include "runtime/executor/kernel_registry.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

/// A large result made from little, such as an expanded scalar, is smaller left as a node.
bool is_worth_storing(Operands inputs, const Operand& output) {
  constexpr size_t kAlwaysStored = size_t{1} << 20;
  constexpr size_t kMaxGrowth = 8;
  size_t input_bytes = 0;
  for (const Operand& input : inputs) input_bytes += byte_size(input.dtype, input.shape);
  return byte_size(output.dtype, output.shape) <= std::max(kAlwaysStored, kMaxGrowth * input_bytes);
}

bool can_fold(const Op& op, Operands inputs, Operands outputs) {
  if (const auto* shape_of = op.as<ops::ShapeOf>()) {
    return is_known(select_dims(inputs[0].shape, shape_of->axes));
  }
  return std::ranges::count(inputs, nullptr, &Operand::data) == 0 &&
         std::ranges::all_of(outputs, [&](const Operand& output) {
           return output.dtype != DType::kImage && is_worth_storing(inputs, output);
         });
}

/// Reference kernels give the same bits on every host, so the same model gives the same file.
std::vector<Buffer> evaluate(const Op& op, Operands inputs, std::span<Operand> outputs) {
  const auto kernel = or_refuse(builtin_kernels().create({op, inputs, Isa::kReference}));
  return or_refuse(run_dense(*kernel, inputs, outputs));
}

}  // namespace

const Node* Builder::producer(ValueId value) const {
  const std::vector<Node>& nodes = graph_.method.nodes;
  const auto node = std::ranges::lower_bound(nodes, value, {},
                                             [](const Node& each) { return each.outputs.back(); });
  return node != nodes.end() && node->outputs.front() <= value ? &*node : nullptr;
}

ValueId Builder::input(InputInfo info) {
  const ValueId value = or_refuse(graph_.method.add_input(std::move(info)));
  graph_.storage.emplace_back();
  return value;
}

void Builder::output(std::string name, ValueId value) {
  // An output outlives the caller's input, so it has to be a copy.
  if (!is_constant(value) && producer(value) == nullptr) {
    name_nodes(name);
    value = add(ops::Cast{operand(value).dtype}, {value});
  }
  graph_.method.outputs.push_back({std::move(name), value});
}

ValueId Builder::constant(DType dtype, const Shape& shape, std::shared_ptr<const Buffer> bytes) {
  graph_.method.values.push_back({dtype, shape, bytes->data()});
  graph_.storage.push_back(std::move(bytes));
  return static_cast<ValueId>(graph_.storage.size() - 1);
}

ValueId Builder::constant(const Tensor& tensor) {
  Buffer bytes = or_refuse(Buffer::allocate(byte_size(tensor.dtype, tensor.shape)));
  std::copy_n(static_cast<const std::byte*>(tensor.data), bytes.size(), bytes.data());
  return constant(tensor.dtype, tensor.shape, std::make_shared<Buffer>(std::move(bytes)));
}

ValueId Builder::floats(const std::vector<float>& values) {
  return constant({DType::kFloat32, {std::ssize(values)}, values.data()});
}

ValueId Builder::integers(const std::vector<int64_t>& values) {
  return constant({DType::kInt64, {std::ssize(values)}, values.data()});
}

ValueId Builder::add(const Op& op, std::vector<ValueId> inputs) {
  const std::vector<Operand> operands = select_values(graph_.method.values, inputs);
  std::vector<Operand> outputs = or_refuse(op.infer(operands));
  if (can_fold(op, operands, outputs)) {
    const auto first = static_cast<ValueId>(graph_.storage.size());
    std::vector<Buffer> buffers = evaluate(op, operands, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      constant(outputs[i].dtype, outputs[i].shape, std::make_shared<Buffer>(std::move(buffers[i])));
    }
    return first;
  }
  const ValueId value = or_refuse(graph_.method.add_node(op, node_name_, std::move(inputs)));
  graph_.storage.resize(graph_.method.values.size());
  return value;
}

ValueId Builder::transpose(ValueId value, const Dims& axes) {
  const Node* node = producer(value);
  const auto* earlier = node != nullptr ? node->op.as<ops::Transpose>() : nullptr;
  if (earlier != nullptr && inverse_permutation(earlier->axes) == axes) return node->inputs[0];
  return axes == axis_range(0, rank(value)) ? value : add(ops::Transpose{axes}, {value});
}

ValueId Builder::squeeze(ValueId value, const Dims& axes) {
  const Node* node = producer(value);
  const auto* earlier = node != nullptr ? node->op.as<ops::Unsqueeze>() : nullptr;
  if (earlier != nullptr && earlier->axes == axes) return node->inputs[0];
  return axes.rank() == 0 ? value : add(ops::Squeeze{axes}, {value});
}

ValueId Builder::unsqueeze(ValueId value, const Dims& axes) {
  return axes.rank() == 0 ? value : add(ops::Unsqueeze{axes}, {value});
}

Dims inverse_permutation(const Dims& axes) {
  Dims inverse = axes;
  for (int axis = 0; axis < axes.rank(); ++axis) inverse[axes[axis]] = axis;
  return inverse;
}

Rebuilder::Rebuilder(const Graph& source, const MakeInput& make_input)
    : Builder(source.method.name), replacements_(source.method.values.size()) {
  for (size_t position = 0; position < source.method.inputs.size(); ++position) {
    const auto& [info, value] = source.method.inputs[position];
    replacements_[value] = make_input ? make_input(*this, position) : input(info);
  }
  for (ValueId id = 0; id < replacements_.size(); ++id) {
    const Operand& value = source.method.values[id];
    if (source.storage[id])
      replacements_[id] = constant(value.dtype, value.shape, source.storage[id]);
  }
}

void Rebuilder::copy(const Node& node) {
  name_nodes(node.name);
  ValueId next = add(node.op, replacements(node.inputs));
  for (const ValueId output : node.outputs) replacements_[output] = next++;
}

std::vector<ValueId> Rebuilder::replacements(std::span<const ValueId> source_values) const {
  std::vector<ValueId> values;
  values.reserve(source_values.size());
  for (const ValueId value : source_values) values.push_back(replacements_[value]);
  return values;
}

}  // namespace lutra::compiler
