// Sequences of tensors. They exist only while compiling, so each length and position is a constant.
#include "compiler/lower/blocks.h"
#include "compiler/lower/lowerings.h"
#include "runtime/ops/movement.h"

namespace lutra::compiler {

namespace {

constexpr int64_t kMaxLength = 4096;

ValueId make_sequence(OnnxNode& node, Results items) {
  const int64_t length = std::ssize(items);
  or_refuse(expect_between("the sequence's length", length, 0, kMaxLength));
  return node.describe({.value = node.graph().constant({DType::kInt64, {}, &length}),
                        .sequence = std::make_shared<Results>(std::move(items))});
}

Results items_of(const OnnxNode& node) {
  const Imported input = node.described(0);
  if (!input.sequence) refuse("input 0 is a tensor, expected a sequence");
  return *input.sequence;
}

Imported item_at(const OnnxNode& node, int position) {
  node.input(position);  // A sequence holds only tensors.
  return node.described(position);
}

/// The position in input `input`, from 0 to `last`. It may count from the end, which is the
/// default.
int64_t position_in(const OnnxNode& node, int input, int64_t length, int64_t last) {
  const Ints given =
      node.has_input(input) ? node.constant_integers(input, "the position") : Ints{last};
  if (given.size() != 1) refuse("it has ", given.size(), " positions, expected 1");
  or_refuse(expect_between("the position", given[0], -length, last));
  if (last < 0) refuse("the sequence is empty");
  return given[0] < 0 ? given[0] + length : given[0];
}

ValueId construct(OnnxNode& node) {
  node.ignore("dtype");  // An empty sequence takes that of its first tensor.
  Results items;
  for (int position = 0; position < node.input_count(); ++position)
    items.push_back(item_at(node, position));
  return make_sequence(node, std::move(items));
}

ValueId insert(OnnxNode& node) {
  Results items = items_of(node);
  const int64_t length = std::ssize(items);
  items.insert(items.begin() + position_in(node, 2, length, length), item_at(node, 1));
  return make_sequence(node, std::move(items));
}

ValueId erase(OnnxNode& node) {
  Results items = items_of(node);
  items.erase(items.begin() + position_in(node, 1, std::ssize(items), std::ssize(items) - 1));
  return make_sequence(node, std::move(items));
}

ValueId take(OnnxNode& node) {
  const Results items = items_of(node);
  return node.describe(items[position_in(node, 1, std::ssize(items), std::ssize(items) - 1)]);
}

ValueId length(OnnxNode& node) {
  return node.graph().number(static_cast<double>(items_of(node).size()), DType::kInt64);
}

ValueId concat(OnnxNode& node) {
  const int64_t given = OnnxNode::required("axis", node.integer("axis"));
  const bool stacks = node.flag("new_axis");
  Builder& graph = node.graph();
  const Results items = items_of(node);
  if (items.empty()) refuse("the sequence is empty");
  const int64_t axis = positive_axis(given, graph.rank(items[0].value) + (stacks ? 1 : 0));
  const auto parts = map_list(items, [&](const Imported& item) {
    return graph.unsqueeze(item.value, stacks ? Dims{axis} : Dims{});
  });
  return node.describe({graph.add(ops::Concat{axis}, parts), items[0].is_half});
}

/// The size of each part, as a vector of fixed length. The last may reach past the axis's end.
ValueId part_sizes(const OnnxNode& node, int64_t total) {
  Builder& graph = node.graph();
  if (node.has_input(1) && graph.rank(node.input(1)) > 0) {
    const ValueId sizes = with_fixed_length(graph, graph.cast(node.input(1), DType::kInt64));
    or_refuse(expect_rank("split", graph.operand(sizes), 1));
    if (!is_known(graph.shape(sizes))) refuse("the number of parts must be fixed");
    or_refuse(expect_between("the number of parts", graph.shape(sizes)[0], 0, kMaxLength));
    return sizes;
  }
  const int64_t size = node.has_input(1) ? node.constant_integers(1, "split")[0] : 1;
  or_refuse(expect_between("split", size, 1, kMaxElements));
  if (!is_known(total)) refuse("the axis that it splits must have a fixed size");
  or_refuse(expect_between("the number of parts", ceil_div(total, size), 0, kMaxLength));
  return graph.integers(Ints(ceil_div(total, size), size));
}

ValueId split(OnnxNode& node) {
  const int64_t given = node.integer("axis").value_or(0);
  const bool keeps_axis = node.flag("keepdims", true) || node.has_input(1);
  Builder& graph = node.graph();
  const Imported x = item_at(node, 0);
  const int64_t axis = positive_axis(given, graph.rank(x.value));
  const ValueId sizes = part_sizes(node, graph.shape(x.value)[axis]);
  Results items;
  ValueId start = graph.integers({0});
  for (int64_t part = 0; part < graph.shape(sizes)[0]; ++part) {
    const ValueId end = graph.add(ops::Add{}, {start, entry_of(graph, sizes, part)});
    const ValueId piece = graph.add(ops::Slice{{axis}}, {x.value, std::exchange(start, end), end});
    items.push_back({graph.squeeze(piece, keeps_axis ? Dims{} : Dims{axis}), x.is_half});
  }
  return make_sequence(node, std::move(items));
}

}  // namespace

Lowerings sequence_lowerings() {
  constexpr std::string_view kLimits =
      "Lengths and positions are constants. A sequence has at most 4,096 tensors, and is no input "
      "or output of the model.";
  return {
      {"ConcatFromSequence", concat, kLimits},   {"SequenceAt", take, kLimits},
      {"SequenceConstruct", construct, kLimits}, {"SequenceEmpty", construct, kLimits},
      {"SequenceErase", erase, kLimits},         {"SequenceInsert", insert, kLimits},
      {"SequenceLength", length, kLimits},       {"SplitToSequence", split, kLimits},
  };
}

}  // namespace lutra::compiler
