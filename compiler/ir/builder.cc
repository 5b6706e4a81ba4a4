#include "compiler/ir/builder.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/ir/node_key.h"
#include "runtime/ops/control.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/sizes.h"

namespace lutra::compiler {

Entries Builder::entries(ValueId value) const {
  const auto found = partly_known_.find(value);
  return found != partly_known_.end() ? found->second : entries_of(operand(value));
}

const Node* Builder::producer(ValueId value) const {
  const uint32_t index = value < producers_.size() ? producers_[value] : kNoNode;
  return index != kNoNode ? &graph_.method.nodes[index] : nullptr;
}

ValueId Builder::input(InputInfo info) {
  const ValueId value = or_refuse(graph_.method.add_input(std::move(info)));
  graph_.storage.emplace_back();
  varies_.resize(value);
  varies_.push_back(true);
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

ValueId Builder::share(DType dtype, const Shape& shape, std::shared_ptr<const Buffer> bytes) {
  graph_.method.values.push_back({dtype, shape, bytes->data()});
  graph_.storage.push_back(std::move(bytes));
  return static_cast<ValueId>(graph_.storage.size() - 1);
}

ValueId Builder::constant(const Tensor& tensor) {
  Buffer bytes = or_refuse(Buffer::allocate(byte_size(tensor.dtype, tensor.shape)));
  std::copy_n(static_cast<const std::byte*>(tensor.data), bytes.size(), bytes.data());
  graph_.budget.credit(bytes.size());
  return share(tensor.dtype, tensor.shape, std::make_shared<Buffer>(std::move(bytes)));
}

ValueId Builder::number(double value, DType dtype) {
  if (dtype == DType::kFloat64) return constant({dtype, {}, &value});
  if (dtype == DType::kFloat32 || dtype == DType::kFloat16) {
    return cast(scalar(static_cast<float>(value)), dtype);
  }
  constexpr double kLimit = 0x1p62;
  const auto whole = static_cast<int64_t>(std::fmin(std::fmax(value, -kLimit), kLimit));
  return cast(constant({DType::kInt64, {}, &whole}), dtype);
}

ValueId Builder::floats(const std::vector<float>& values) {
  return constant({DType::kFloat32, {std::ssize(values)}, values.data()});
}

ValueId Builder::integers(const std::vector<int64_t>& values) {
  return constant({DType::kInt64, {std::ssize(values)}, values.data()});
}

std::optional<ValueId> Builder::try_fold(const Op& op, std::span<const ValueId> inputs,
                                         Operands operands, std::span<Operand> outputs) {
  if (operands[0].data == nullptr && !op.def().reads_only_shapes) return std::nullopt;
  std::string key = node_key(op, inputs);
  if (const auto found = folded_.find(key); found != folded_.end()) return found->second;
  if (!graph_.budget.admit(op, operands, outputs)) return std::nullopt;
  const auto first = static_cast<ValueId>(value_count());
  if (op.def().keeps_bytes) {
    share(outputs[0].dtype, outputs[0].shape, graph_.storage[inputs[0]]);
  } else {
    std::vector<Buffer> buffers = evaluate(op, operands, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      share(outputs[i].dtype, outputs[i].shape, std::make_shared<Buffer>(std::move(buffers[i])));
    }
  }
  return folded_[std::move(key)] = first;
}

ValueId Builder::add(const Op& op, std::vector<ValueId> inputs) {
  const std::vector<Operand> operands = select_values(graph_.method.values, inputs);
  std::vector<Operand> outputs = or_refuse(op.infer(operands));
  if (const std::optional<ValueId> folded = try_fold(op, inputs, operands, outputs)) return *folded;

  // A known size that is taken from a shape is a constant, though the whole shape is not.
  Entries known;
  if (!entries_of(outputs[0]).empty()) {
    const auto given = map_list(inputs, [&](ValueId input) { return entries(input); });
    known = follow_entries(op, operands, given, outputs[0]);
  }
  if (!known.empty() && std::ranges::count(known, std::optional<int64_t>()) == 0) {
    const auto numbers = map_list(known, [](std::optional<int64_t> entry) { return *entry; });
    Operand result{DType::kInt64, outputs[0].shape, numbers.data()};
    std::vector<Buffer> buffers = evaluate(ops::Cast{outputs[0].dtype}, {&result, 1}, outputs);
    return share(outputs[0].dtype, result.shape, std::make_shared<Buffer>(std::move(buffers[0])));
  }
  if (!blocks_.empty() && !is_any<ops::Carry>(op)) {
    for (ValueId& input : inputs) input = capture(input);
  }
  const ValueId value = append(op, std::move(inputs));
  if (!known.empty()) partly_known_[value] = std::move(known);
  return value;
}

ValueId Builder::append(const Op& op, std::vector<ValueId> inputs) {
  varies_.resize(value_count());
  const bool varies = is_any<ops::Block>(op) ||
                      std::ranges::any_of(inputs, [&](ValueId input) { return varies_[input]; });
  const ValueId value = or_refuse(graph_.method.add_node(op, node_name_, std::move(inputs)));
  graph_.storage.resize(graph_.method.values.size());
  varies_.resize(value_count(), varies);
  producers_.resize(value, kNoNode);
  producers_.resize(value_count(), static_cast<uint32_t>(graph_.method.nodes.size() - 1));
  return value;
}

ValueId Builder::capture(ValueId value) {
  auto& [block, captures] = blocks_.back();
  if (value >= block || !varies_[value]) return value;
  const auto [entry, is_new] = captures.try_emplace(value);
  if (is_new) entry->second = append(ops::Capture{}, {value, block});
  return entry->second;
}

ValueId Builder::open_block(ValueId condition) {
  std::vector inputs{condition};
  if (!blocks_.empty()) inputs.push_back(blocks_.back().block);
  const ValueId block = append(ops::Block{static_cast<int64_t>(value_count())}, std::move(inputs));
  blocks_.push_back({block, {}});
  return block;
}

void Builder::drop_checks(ValueId first) {
  for (Node& node : graph_.method.nodes | std::views::reverse) {
    if (node.outputs[0] < first) break;
    if (is_any<ops::Require>(node.op)) node.op = ops::Cast{DType::kBool};
  }
}

ValueId Builder::cast(ValueId value, DType to) {
  return dtype(value) == to ? value : add(ops::Cast{to}, {value});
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
    : Builder(source), replacements_(source.method.values.size()) {
  for (size_t position = 0; position < source.method.inputs.size(); ++position) {
    const auto& [info, value] = source.method.inputs[position];
    replacements_[value] = make_input ? make_input(*this, position) : input(info);
  }
  for (ValueId id = 0; id < replacements_.size(); ++id) {
    const Operand& value = source.method.values[id];
    if (source.storage[id]) replacements_[id] = share(value.dtype, value.shape, source.storage[id]);
  }
}

void Rebuilder::copy(const Node& node) {
  name_nodes(node.name);
  ValueId next = in_node(node, [&] { return add(node.op, replacements(node.inputs)); });
  for (const ValueId output : node.outputs) replacements_[output] = next++;
}

Graph Rebuilder::finish_as(const Method& source) && {
  for (const auto& [name, value] : source.outputs) output(name, replacements_[value]);
  return std::move(*this).finish();
}

std::vector<ValueId> Rebuilder::replacements(std::span<const ValueId> source_values) const {
  return map_list(source_values, [&](ValueId value) { return replacements_[value]; });
}

}  // namespace lutra::compiler
