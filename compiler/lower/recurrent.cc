// LSTM, GRU and RNN: a linear layer over all steps at once, and then the recurrence.
#include "runtime/ops/recurrent.h"

#include "compiler/lower/lowerings.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"

namespace lutra::compiler {

namespace {

using ops::Cell;

enum RecurrentInput : uint8_t {
  kX,
  kWeight,
  kRecurrence,
  kBiases,
  kLengths,
  kState,
  kMemory,
  kPeepholes
};

class RecurrentLayer {
 public:
  /// `functions` are the activations that `cell` has.
  RecurrentLayer(OnnxNode& node, Cell cell, const std::vector<std::string>& functions)
      : node_(node), graph_(node.graph()), cell_(cell) {
    reversals_ = node.choice<std::vector<bool>>(
        "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
    const std::vector<std::string> given = node.texts("activations");
    for (size_t index = 0; index < given.size(); ++index) {
      if (given[index] == functions[index % functions.size()]) continue;
      refuse("attribute 'activations' must be ", join_list(functions));
    }
    clip_ = node.real("clip").value_or(clip_);
    batch_first_ = node.flag("layout");
    units_ = node.integer("hidden_size").value_or(kUnknown);
  }

  Lowered lower() const {
    const int64_t directions = std::ssize(reversals_);
    or_refuse(expect_rank("input", graph_.operand(node_.input(kX)), 3));
    or_refuse(expect_shape("the recurrent weight", graph_.operand(node_.input(kRecurrence)),
                           {directions, kUnknown, units_}));
    std::vector<ValueId> firsts;
    firsts.reserve(reversals_.size());
    for (int64_t direction = 0; direction < directions; ++direction) {
      firsts.push_back(add_direction(direction));
    }
    const auto stacked = [&](ValueId output, int64_t axis) {
      std::vector<ValueId> parts = firsts;
      for (ValueId& part : parts) part = graph_.unsqueeze(part + output, {axis});
      return parts.size() == 1 ? parts[0] : graph_.add(ops::Concat{axis}, parts);
    };
    const ValueId states = stacked(0, 1);
    Lowered outputs(batch_first_ ? graph_.transpose(states, {2, 0, 1, 3}) : states,
                    swap_batch(stacked(1, 0)));
    if (cell_ == Cell::kLstm) outputs.push_back(swap_batch(stacked(2, 0)));
    return outputs;
  }

 private:
  ValueId swap_batch(ValueId value) const {
    return batch_first_ ? graph_.transpose(value, {1, 0, 2}) : value;
  }

  /// One direction's part of an input, or zeros.
  ValueId part_or_zeros(RecurrentInput position, int64_t direction, ValueId shape) const {
    const bool exists = position < kMemory || cell_ == Cell::kLstm;
    if (!exists || !node_.has_input(position)) return filled(graph_, 0, shape);
    const ValueId all = node_.input(position);
    return pick(graph_, position == kState || position == kMemory ? swap_batch(all) : all, 0,
                direction);
  }

  ValueId add_direction(int64_t direction) const {
    const ValueId x = swap_batch(node_.input(kX));
    const ValueId recurrence = pick(graph_, node_.input(kRecurrence), 0, direction);
    const ValueId rows = sizes_of(graph_, recurrence, {0});
    const ValueId units = sizes_of(graph_, recurrence, {1});
    const ValueId batch = sizes_of(graph_, x, {1});
    const ValueId state_shape = join(graph_, {batch, units});

    const ValueId flat_biases = part_or_zeros(kBiases, direction, node_.build(Formula(rows) * 2));
    const ValueId biases = reshape(graph_, flat_biases, join(graph_, {graph_.integers({2}), rows}));
    const ValueId steps = graph_.add(
        ops::Linear{},
        {x, pick(graph_, node_.input(kWeight), 0, direction), pick(graph_, biases, 0, 0)});
    const ValueId lengths = node_.has_input(kLengths)
                                ? node_.input(kLengths)
                                : graph_.add(ops::Expand{}, {sizes_of(graph_, x, {0}), batch});
    return graph_.add(ops::Recurrent{cell_, reversals_[direction], clip_},
                      {steps, recurrence, pick(graph_, biases, 0, 1), lengths,
                       part_or_zeros(kState, direction, state_shape),
                       part_or_zeros(kMemory, direction, state_shape),
                       part_or_zeros(kPeepholes, direction, node_.build(Formula(units) * 3))});
  }

  OnnxNode& node_;
  Builder& graph_;
  Cell cell_;
  /// Whether each direction runs backwards.
  std::vector<bool> reversals_;
  float clip_ = ops::kInfinity;
  bool batch_first_ = false;
  int64_t units_ = kUnknown;
};

Lowered lstm(OnnxNode& node) {
  if (node.flag("input_forget")) refuse("attribute 'input_forget' = 1 is not supported");
  return RecurrentLayer(node, Cell::kLstm, {"Sigmoid", "Tanh", "Tanh"}).lower();
}

Lowered gru(OnnxNode& node) {
  const Cell cell = node.flag("linear_before_reset") ? Cell::kGruResetAfter : Cell::kGru;
  return RecurrentLayer(node, cell, {"Sigmoid", "Tanh"}).lower();
}

Lowered rnn(OnnxNode& node) {
  const std::vector<std::string> given = node.texts("activations");
  const bool is_relu = !given.empty() && given[0] == "Relu";
  return RecurrentLayer(node, is_relu ? Cell::kRelu : Cell::kTanh, {is_relu ? "Relu" : "Tanh"})
      .lower();
}

}  // namespace

Lowerings recurrent_lowerings() {
  constexpr std::string_view kLimits = "The usual activations, or Relu in an RNN.";
  return {{"GRU", gru, kLimits}, {"LSTM", lstm, kLimits}, {"RNN", rnn, kLimits}};
}

}  // namespace lutra::compiler
