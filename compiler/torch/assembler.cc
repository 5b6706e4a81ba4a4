#include "compiler/torch/assembler.h"

#include "compiler/optimize.h"
#include "compiler/torch/lowerings.h"

namespace lutra::compiler {

namespace {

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

std::vector<ValueId> Assembler::add(std::string_view op, const GivenInputs& inputs,
                                    Attributes attributes, int output_count) {
  for (const std::optional<ValueId>& input : inputs) {
    if (input) checked(*input);
  }
  return lower_with(graph_, lowering_of(op), inputs, std::move(attributes), output_count);
}

Results Assembler::as_results(const Values& values) const {
  return map_list(values, [&](ValueId value) { return Imported{checked(value)}; });
}

Assembler::Values Assembler::branch(ValueId condition, const std::function<Values()>& if_true,
                                    const std::function<Values()>& if_false) {
  const Branches branches{[&] { return as_results(if_true()); },
                          [&] { return as_results(if_false()); }};
  return map_list(add_branches(graph_, checked(condition), branches), &Imported::value);
}

Assembler::Values Assembler::loop(ValueId condition, const Values& first,
                                  const std::function<Values(Values)>& body) {
  const auto iterate = [&](ValueId /*index*/, const Results& carried) {
    Results next = as_results(body(map_list(carried, &Imported::value)));
    if (next.empty()) refuse("a loop's body gives no condition");
    const ValueId again = next.back().value;
    next.pop_back();
    return Iteration{again, std::move(next)};
  };
  const Loop whole{std::nullopt, checked(condition), as_results(first), iterate};
  return map_list(add_loop(graph_, whole), &Imported::value);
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
