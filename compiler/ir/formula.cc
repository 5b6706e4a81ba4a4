#include "compiler/ir/formula.h"

namespace lutra::compiler {

/// A number, an operator with its inputs, or a value. An operator gains its value when built.
struct Formula::Term {
  std::optional<double> number{};
  std::optional<Op> op{};
  std::vector<Formula> inputs{};
  std::optional<ValueId> value{};

  /// Every input that is not a number has its value.
  ValueId add_to(Builder& graph) const {
    DType dtype = DType::kFloat32;
    for (const Formula& input : inputs) {
      if (input.term_->value) dtype = graph.dtype(*input.term_->value);
    }
    std::vector<ValueId> values;
    for (const Formula& input : inputs) {
      const Term& term = *input.term_;
      values.push_back(term.number ? graph.number(*term.number, dtype) : *term.value);
    }
    if (const auto* to = op->as<ops::Cast>()) return graph.cast(values[0], to->to);
    return graph.add(*op, std::move(values));
  }
};

Formula::Formula(ValueId value) : term_(std::make_shared<Term>(Term{.value = value})) {}

Formula::Formula(Op op, std::vector<Formula> inputs)
    : term_(std::make_shared<Term>(Term{.op = std::move(op), .inputs = std::move(inputs)})) {}

Formula Formula::of_number(double number) {
  return Formula(std::make_shared<Term>(Term{.number = number}));
}

ValueId Formula::build(Builder& graph) const {
  if (term_->number) return graph.number(*term_->number, DType::kFloat32);
  const auto is_unbuilt = [](const Formula& each) { return each.term_->op && !each.term_->value; };
  for (std::vector pending{term_.get()}; !term_->value;) {
    Term& term = *pending.back();
    if (const auto input = std::ranges::find_if(term.inputs, is_unbuilt);
        input != term.inputs.end()) {
      pending.push_back(input->term_.get());
    } else {
      term.value = term.add_to(graph);
      pending.pop_back();
    }
  }
  return *term_->value;
}

}  // namespace lutra::compiler
