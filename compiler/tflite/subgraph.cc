#include "compiler/tflite/subgraph.h"

#include "compiler/tflite/node.h"

namespace lutra::compiler::tflite {

namespace {

/// What to do about an operator that only one runtime or chip has, or nothing.
std::string_view cure_for(std::string_view op) {
  if (op == "edgetpu-custom-op" || op == "ethos-u" || op == "DISPATCH_OP")
    return "the model is compiled for one accelerator, so take the file that it was made from";
  if (op.starts_with("Flex")) return "convert the model again without SELECT_TF_OPS";
  return {};
}

/// The app gets the operator's own options as bytes. Unless the user says what it gives, the file
/// does.
Lowered lower_for_app(const Node& node, const std::string& name, CustomResult result) {
  const fb::Tensor& declared = node.output_tensor(0);
  const Operand first = node.graph().operand(node.stored(0));
  const Shape shape = shape_of(declared);
  if (!result.dtype &&
      (shape != shape_of(node.input_tensor(0)) || held_dtype(declared.type()) != first.dtype))
    result = {outer_dtype(declared.type()), shape};
  const auto lower = [&](OnnxNode& own) { return lower_custom(own, name, result); };
  GivenInputs inputs(node.input_count());
  for (int position = 0; position < node.input_count(); ++position)
    inputs[position] = node.stored(position);
  const std::vector<uint8_t> bytes = node.custom_options();
  Attributes attributes;
  if (!bytes.empty()) attributes.emplace_back("options", std::string(bytes.begin(), bytes.end()));
  return lower_with(node.graph(), {name, lower}, inputs, std::move(attributes), 1);
}

}  // namespace

void Import::spend(size_t amount) {
  constexpr size_t kAllowance = 1 << 20;
  constexpr size_t kPerByte = 64;
  spent += amount;
  if (spent > kAllowance + kPerByte * file.size())
    refuse("its subgraphs and shared tensors unfold to over ", kPerByte, " times the file's size");
}

std::string name_of(const fb::Tensor& tensor) {
  constexpr size_t kLongest = 1024;
  const std::string_view name = flatbuffers::GetStringView(tensor.name()).substr(0, kLongest);
  return std::string(name.substr(0, name.find(';')));
}

// NOLINTBEGIN(misc-no-recursion): subgraphs call others, to a bounded depth.

Subgraph::Subgraph(Import& import, int64_t index, int depth)
    : import_(import), stored_(import.file.subgraph(index)), depth_(depth) {
  constexpr int kMaxDepth = 32;
  if (depth > kMaxDepth) refuse("subgraphs nest more than ", kMaxDepth, " deep");
}

void Subgraph::define(int64_t index, std::optional<ValueId> value) {
  const std::string name = name_of(tensor(index));
  if (!values_.emplace(index, value).second) refuse("tensor '", name, "' is written twice");
}

ValueId Subgraph::stored(int64_t index) {
  if (const auto found = values_.find(index); found != values_.end()) {
    if (!found->second) throw UpstreamFault();
    return *found->second;
  }
  const fb::Tensor& own = tensor(index);
  if (const auto found = import_.constants.find(&own); found != import_.constants.end())
    return found->second;
  return refusing_at(join_text("tensor '", name_of(own), "'"), [&] {
    if (own.is_variable())
      refuse("variables are not supported; make it an input and an output, tied by --state");
    import_.spend(import_.file.buffer(own.buffer()).size());
    const std::optional<ValueId> constant = import_constant(graph(), import_.file, own);
    if (!constant) refuse("it is no input, weight or earlier operator's output");
    return import_.constants[&own] = widen(graph(), *constant).value;
  });
}

ValueId Subgraph::real(int64_t index) {
  const ValueId value = stored(index);
  return refusing_at(join_text("tensor '", name_of(tensor(index)), "'"), [&] {
    const std::optional<Quantization> quantization = Quantization::of(tensor(index));
    if (!quantization) return value;
    import_.spend(quantization->scales.size());
    return quantization->dequantize(graph(), value);
  });
}

ValueId Subgraph::conform(ValueId value, const fb::Tensor& declared) const {
  const DType dtype = held_dtype(declared.type());
  const std::optional<Quantization> quantization = Quantization::of(declared);
  if (quantization && graph().dtype(value) == DType::kFloat32)
    return quantization->quantize(graph(), value, declared.type());
  return graph().cast(value, dtype == DType::kFloat16 ? DType::kFloat32 : dtype);
}

std::vector<ValueId> Subgraph::lower(const fb::Operator& op, const std::string& type,
                                     const std::string& name) {
  const Lowering* lowering = find_lowering(type);
  const auto custom = import_.custom_operators.find(type);
  const bool is_custom = custom != import_.custom_operators.end();
  if (is_custom) import_.used_custom_operators.insert(type);
  if (lowering == nullptr && !is_custom) {
    import_.faults.add_unknown(type, name, cure_for(type));
    return {};
  }
  try {
    const Node node(*this, op);
    Lowered results = is_custom ? lower_for_app(node, type, custom->second) : lowering->lower(node);
    if (std::ssize(results) != node.output_count())
      refuse("it has ", node.output_count(), " outputs, expected ", results.size());
    for (int position = 0; position < node.output_count(); ++position)
      results[position] = conform(results[position], node.output_tensor(position));
    return results;
  } catch (const UpstreamFault&) {
    return {};
  } catch (const Refusal& refusal) {
    import_.faults.add(type, name, refusal.what());
    return {};
  }
}

void Subgraph::import_operator(const fb::Operator& op) {
  constexpr size_t kPerOperator = 64;
  import_.spend(kPerOperator + 16 * (length_of(op.inputs()) + length_of(op.outputs())) +
                length_of(op.custom_options()));
  ++import_.node_count;
  const std::string type = import_.file.name_of(op);
  const Ints outputs = integers_of(op.outputs());
  const std::string name = outputs.empty() ? type : name_of(tensor(outputs[0]));
  graph().name_nodes(name);
  const std::vector<ValueId> results = lower(op, type, name);
  for (size_t position = 0; position < outputs.size(); ++position)
    define(outputs[position], results.empty() ? std::nullopt : std::optional(results[position]));
}

std::vector<std::optional<ValueId>> Subgraph::import(std::span<const ValueId> inputs) {
  import_.spend(1 + length_of(stored_.inputs()) + length_of(stored_.outputs()));
  const Ints declared = integers_of(stored_.inputs());
  if (declared.size() != inputs.size())
    refuse("a subgraph takes ", declared.size(), " inputs, and is given ", inputs.size());
  for (size_t position = 0; position < inputs.size(); ++position)
    define(declared[position], inputs[position]);
  for (int64_t index = 0; index < length_of(stored_.operators()); ++index) {
    refusing_at(join_text("operator ", index),
                [&] { import_operator(*stored_.operators()->Get(index)); });
  }
  return map_list(integers_of(stored_.outputs()), [&](int64_t index) -> std::optional<ValueId> {
    try {
      return stored(index);
    } catch (const UpstreamFault&) {
      return std::nullopt;
    }
  });
}

Results Subgraph::call(int64_t index, const Results& inputs) {
  const std::string name = graph().node_name();
  const auto outputs =
      Subgraph(import_, index, depth_ + 1).import(map_list(inputs, &Imported::value));
  graph().name_nodes(name);
  return map_list(outputs, [](std::optional<ValueId> output) {
    if (!output) throw UpstreamFault();
    return Imported{*output};
  });
}

// NOLINTEND(misc-no-recursion)

}  // namespace lutra::compiler::tflite
