// Operators that call subgraphs.
#include "compiler/tflite/node.h"

namespace lutra::compiler::tflite {

namespace {

Results stored_inputs(const Node& node, int first) {
  Results inputs;
  for (int position = first; position < node.input_count(); ++position)
    inputs.push_back({node.stored(position)});
  return inputs;
}

Lowered values_of(const Results& results) {
  Lowered values;
  for (const Imported& result : results) values.push_back(result.value);
  return values;
}

Lowered branch(const Node& node) {
  const auto options = node.options<fb::If>();
  const Results inputs = stored_inputs(node, 1);
  return values_of(add_branches(node.graph(), node.stored(0),
                                {[&] { return node.call(options.then_subgraph, inputs); },
                                 [&] { return node.call(options.else_subgraph, inputs); }}));
}

Lowered loop(const Node& node) {
  const auto options = node.options<fb::While>();
  const auto goes_on = [&](const Results& carried) {
    const Results answer = node.call(options.condition_subgraph, carried);
    if (answer.size() != 1) refuse("its condition has ", answer.size(), " outputs, expected 1");
    return answer[0].value;
  };
  const auto iterate = [&](ValueId /*index*/, const Results& carried) {
    Results next = node.call(options.body_subgraph, carried);
    return Iteration{goes_on(next), std::move(next)};
  };
  const Results first = stored_inputs(node, 0);
  return values_of(add_loop(node.graph(), {std::nullopt, goes_on(first), first, iterate}));
}

/// A composite, such as a group norm, comes with the subgraph that spells it out.
Lowered composite(const Node& node) {
  const fb::Composite* options = node.stored_operator().later_options_as_Composite();
  if (options == nullptr) refuse("it names no subgraph");
  return values_of(node.call(options->subgraph(), stored_inputs(node, 0)));
}

}  // namespace

Lowerings control_lowerings() {
  constexpr std::string_view kBlocks = "See [control-flow.md](control-flow.md).";
  return {{"IF", branch, kBlocks}, {"STABLEHLO_COMPOSITE", composite}, {"WHILE", loop, kBlocks}};
}

}  // namespace lutra::compiler::tflite
