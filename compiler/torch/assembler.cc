#include "compiler/torch/assembler.h"

#include "compiler/optimize.h"
#include "compiler/torch/lowerings.h"

namespace lutra::compiler {

namespace {

/// The version of ONNX whose operators the translator writes.
constexpr int64_t kOpset = 21;

const Lowering& lowering_of(std::string_view op) {
  const auto own = std::ranges::find(torch_lowerings(), op, &Lowering::name);
  const Lowering* lowering = own != torch_lowerings().end() ? &*own : find_lowering(op);
  if (lowering == nullptr) refuse("there is no operator '", op, "'");
  return *lowering;
}

}  // namespace

Assembler::Assembler(std::string method, std::span<const Declaration> inputs,
                     std::span<const Declaration> outputs, Options options)
    : graph_(std::move(method)),
      options_(std::move(options)),
      signature_(make_signature(inputs, outputs, options_)) {
  for (const Signature::Input& input : signature_.inputs) {
    inputs_.push_back(add_input(graph_, input).value);
  }
}

ValueId Assembler::checked(ValueId value) const {
  if (value >= graph_.value_count()) refuse("the graph has no value ", value);
  return value;
}

std::vector<ValueId> Assembler::add(std::string_view op,
                                    std::span<const std::optional<ValueId>> inputs,
                                    Attributes attributes, int output_count) {
  NodeDescription description{kOpset, {}, output_count, std::move(attributes)};
  for (const std::optional<ValueId>& input : inputs) {
    description.inputs.emplace_back();
    if (input) description.inputs.back() = [value = checked(*input)] { return Imported{value}; };
  }
  OnnxNode node(graph_, std::move(description));
  std::vector<ValueId> outputs = lowering_of(op).lower(node);
  if (const auto unread = node.unread_attributes(); !unread.empty()) {
    refuse(op, " has no attribute ", join_list(unread));
  }
  for (int position = node.inputs_read(); position < node.input_count(); ++position) {
    if (node.has_input(position)) refuse(op, " has no input ", position);
  }
  if (std::ssize(outputs) < output_count) refuse("output ", outputs.size(), " is not supported");
  outputs.resize(output_count);
  return outputs;
}

std::vector<std::string> Assembler::tied_inputs() const {
  std::vector<std::string> names;
  for (const Signature::Input& input : signature_.inputs) {
    const auto names_it = [&](const StateOptions& state) {
      return state.name == input.model_name || state.name == input.info.name;
    };
    if (std::ranges::any_of(options_.state, names_it)) names.push_back(input.model_name);
  }
  return names;
}

void Assembler::keep(std::string input, std::string output, const Tensor& first) {
  const auto* bytes = static_cast<const std::byte*>(first.data);
  options_.state.push_back({std::move(input), std::move(output),
                            std::vector(bytes, bytes + byte_size(first.dtype, first.shape))});
}

Graph Assembler::finish(std::span<const ValueId> outputs) {
  if (outputs.size() != signature_.outputs.size()) {
    refuse("there are ", outputs.size(), " outputs, expected ", signature_.outputs.size());
  }
  for (size_t position = 0; position < outputs.size(); ++position) {
    add_output(graph_, signature_.outputs[position], {checked(outputs[position])});
  }
  Graph imported = std::exchange(graph_, Builder("")).finish();
  return complete(std::move(imported), options_);
}

}  // namespace lutra::compiler
