// Operators that read or change a shape, or move elements by a regular pattern.
#include "runtime/ops/movement.h"

#include "compiler/tflite/node.h"
#include "runtime/ops/pad.h"

namespace lutra::compiler::tflite {

namespace {

/// Older files have the shape among the options, where a lone zero stands for a scalar's.
ValueId reshape_to(const Node& node) {
  Builder& graph = node.graph();
  const ValueId x = node.moved(0);
  if (node.has_input(1) && graph.rank(node.stored(1)) == 1) return reshape(graph, x, node.sizes(1));
  const std::vector<int32_t> shape = node.options<fb::Reshape>().shape;
  return reshape(
      graph, x,
      graph.integers(shape == std::vector{0} ? Ints() : Ints(shape.begin(), shape.end())));
}

ValueId squeeze(const Node& node) {
  const std::vector<int32_t> axes = node.options<fb::Squeeze>().axes;
  const ValueId x = node.moved(0);
  if (axes.empty()) return squeeze_all(node.graph(), x, shape_of(node.output_tensor(0)).rank());
  return node.graph().squeeze(x, positive_axes({axes.begin(), axes.end()}, node.graph().rank(x)));
}

ValueId expand_dims(const Node& node) {
  const ValueId x = node.moved(0);
  return node.graph().unsqueeze(
      x, {positive_axis(node.constant_integer(1, "the axis"), node.graph().rank(x) + 1)});
}

ValueId transpose(const Node& node) {
  const ValueId x = node.input(0);
  return node.graph().transpose(
      x, positive_axes(node.constant_integers(1, "axes"), node.graph().rank(x)));
}

/// With `stacks`, the axis is a new one.
ValueId join_inputs(const Node& node, int64_t given, bool stacks) {
  Builder& graph = node.graph();
  const int64_t axis = positive_axis(given, graph.rank(node.stored(0)) + (stacks ? 1 : 0));
  std::vector<ValueId> parts(node.input_count());
  for (int position = 0; position < node.input_count(); ++position)
    parts[position] = graph.unsqueeze(node.input(position), stacks ? Dims{axis} : Dims{});
  return graph.add(ops::Concat{axis}, std::move(parts));
}

ValueId concatenate(const Node& node) {
  const auto options = node.options<fb::Concatenation>();
  return node.activate(join_inputs(node, options.axis, false), options.activation);
}

Lowered split_into(const Node& node, ValueId x, int64_t axis, std::optional<ValueId> sizes) {
  or_refuse(expect_between("the number of outputs", node.output_count(), 1, kMaxStep));
  return lower_with(node.graph(), *compiler::find_lowering("Split"), {x, sizes}, {{"axis", axis}},
                    node.output_count());
}

Lowered unpack(const Node& node) {
  const ValueId x = node.input(0);
  const int64_t axis = positive_axis(node.options<fb::Unpack>().axis, node.graph().rank(x));
  Lowered parts = split_into(node, x, axis, std::nullopt);
  for (ValueId& part : parts) part = node.graph().squeeze(part, {axis});
  return parts;
}

Lowered split_evenly(const Node& node) {
  const ValueId x = node.input(1);
  return split_into(node, x, node.constant_integer(0, "the axis"), std::nullopt);
}

/// A size of -1 takes what the others leave.
Lowered split_by_sizes(const Node& node) {
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const int64_t axis = positive_axis(node.constant_integer(2, "the axis"), graph.rank(x));
  const ValueId sizes = node.sizes(1);
  const Formula listed(node.onnx("ReduceSum", {sizes}));
  const Formula rest = Formula(sizes_of(graph, x, {axis})) - listed - 1;
  return split_into(node, x, axis, node.build(select(Formula(sizes) < 0, rest, Formula(sizes))));
}

/// (x, starts, lengths), where a length of -1 reaches the end.
ValueId crop(const Node& node) {
  const ValueId x = node.input(0);
  const Formula starts(node.sizes(1));
  const Formula lengths(node.sizes(2));
  return node.build({ops::Slice{axis_range(0, node.graph().rank(x))},
                     {Formula(x), starts, select(lengths < 0, kMaxElements, starts + lengths)}});
}

/// NumPy's indexing, with an entry of the starts, ends and steps, and a bit of each mask, for each
/// item between the brackets.
class StridedSlice {
 public:
  explicit StridedSlice(const Node& node)
      : node_(node),
        graph_(node.graph()),
        options_(node.options<fb::StridedSlice>()),
        x_(node.input(0)) {}

  ValueId lower() {
    const Ints steps = node_.constant_integers(3, "the steps");
    const int64_t count = std::ssize(steps);
    or_refuse(expect_between("the number of steps", count, 0, int64_t{2} * Shape::kMaxRank));
    for (const int position : {1, 2})
      or_refuse(expect_shape("the starts or ends", graph_.operand(node_.sizes(position)), {count}));
    int64_t skipped = graph_.rank(x_);
    for (int64_t item = 0; item < count; ++item)
      skipped -= has(options_.ellipsis_mask | options_.new_axis_mask, item) ? 0 : 1;
    if (skipped < 0) refuse("it slices more axes than its input has");

    // Axes come and go, so this counts those of the result so far.
    int64_t axis = 0;
    for (int64_t item = 0; item < count; ++item) {
      if (has(options_.ellipsis_mask, item)) {
        axis += std::exchange(skipped, 0);
      } else if (has(options_.new_axis_mask, item)) {
        x_ = graph_.unsqueeze(x_, {axis++});
      } else if (has(options_.shrink_mask, item)) {
        const ValueId index =
            has(options_.begin_mask, item) ? graph_.integers({0}) : entry(1, item);
        x_ = node_.onnx("Gather", {x_, as_scalar(graph_, index)}, {{"axis", axis}});
      } else {
        slice_along(axis++, item, steps[item]);
      }
    }
    return x_;
  }

 private:
  static bool has(int32_t mask, int64_t item) { return (mask >> item & 1) != 0; }
  ValueId entry(int position, int64_t item) const {
    return entry_of(graph_, node_.sizes(position), item);
  }

  void slice_along(int64_t axis, int64_t item, int64_t step) {
    const ValueId start =
        has(options_.begin_mask, item) ? graph_.integers({step > 0 ? 0 : -1}) : entry(1, item);
    ValueId end = graph_.integers({step > 0 ? INT64_MAX : INT64_MIN});
    if (!has(options_.end_mask, item))
      end = options_.ends_are_lengths ? graph_.add(ops::Add{}, {start, entry(2, item)})
                                      : entry(2, item);
    const int64_t size = graph_.shape(x_)[axis];
    const bool is_whole = step == 1 && graph_.entries(start) == Entries{0} &&
                          graph_.entries(end)[0] >= (is_known(size) ? size : INT32_MAX);
    if (!is_whole) x_ = graph_.add(ops::Slice{{axis}}, {x_, start, end, graph_.integers({step})});
  }

  const Node& node_;
  Builder& graph_;
  fb::StridedSliceT options_;
  ValueId x_;
};

/// Input 1 is [rank, 2]. This gives the amounts before each axis, and then those after.
ValueId pads_of(const Node& node) {
  Builder& graph = node.graph();
  or_refuse(
      expect_shape("the pads", graph.operand(node.indices(1)), {graph.rank(node.stored(0)), 2}));
  return flatten_from(graph, graph.transpose(node.indices(1), {1, 0}), 0);
}

ValueId pad(const Node& node) {
  const ValueId x = node.input(0);
  std::vector inputs{x, pads_of(node)};
  if (node.has_input(2)) inputs.push_back(as_scalar(node.graph(), node.input(2)));
  return node.add(ops::Pad{axis_range(0, node.graph().rank(x))}, std::move(inputs));
}

ValueId mirror_pad(const Node& node) {
  Builder& graph = node.graph();
  ValueId x = node.input(0);
  const int rank = graph.rank(x);
  const ValueId pads = pads_of(node);
  if (!node.options<fb::MirrorPad>().repeats_edge)
    return graph.add(ops::Pad{axis_range(0, rank), ops::PadMode::kReflect}, {x, pads});
  const Ints amounts = constant_integers(graph, pads, "the pads of a symmetric mirror");
  if (std::ranges::all_of(amounts, [](int64_t amount) { return amount == 0 || amount == 1; }))
    return graph.add(ops::Pad{axis_range(0, rank), ops::PadMode::kEdge}, {x, pads});
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t before = amounts[axis];
    const int64_t after = amounts[rank + axis];
    const int64_t size = graph.shape(x)[axis];
    for (const int64_t amount : {before, after})
      or_refuse(expect_between("a pad", amount, 0, is_known(size) ? size : kMaxStep));
    std::vector parts{x};
    if (before > 0) parts.insert(parts.begin(), slice(graph, x, axis, before - 1, INT64_MIN, -1));
    if (after > 0) parts.push_back(slice(graph, x, axis, -1, -1 - after, -1));
    if (parts.size() > 1) x = graph.add(ops::Concat{axis}, std::move(parts));
  }
  return x;
}

ValueId reverse(const Node& node) {
  ValueId x = node.moved(0);
  for (const int64_t axis : positive_axes(node.constant_integers(1, "axes"), node.graph().rank(x)))
    x = slice(node.graph(), x, axis, -1, INT64_MIN, -1);
  return x;
}

ValueId fill(const Node& node) {
  const ValueId shape = node.sizes(0);
  return node.add(ops::Expand{}, {node.moved(1), shape});
}

ValueId zeros_like(const Node& node) {
  const ValueId x = node.input(0);
  return filled(node.graph(), 0, compiler::shape_of(node.graph(), x), node.graph().dtype(x));
}

ValueId broadcast_shapes(const Node& node) {
  Builder& graph = node.graph();
  const std::array shapes{node.sizes(0), node.sizes(1)};
  const auto widened = [&](int which) {
    const int64_t lacking = graph.shape(shapes[1 - which])[0] - graph.shape(shapes[which])[0];
    return Formula(
        join(graph, {graph.integers(Ints(std::max<int64_t>(lacking, 0), 1)), shapes[which]}));
  };
  const Formula first = widened(0);
  return node.build(select(equal(first, 1), widened(1), first));
}

auto with_sizes(std::string_view op) {
  return [op](const Node& node) { return node.onnx(op, {node.moved(0), node.sizes(1)}); };
}

}  // namespace

Lowerings movement_lowerings() {
  return {
      {"BROADCAST_ARGS", broadcast_shapes},
      {"BROADCAST_TO", with_sizes("Expand")},
      {"CONCATENATION", concatenate},
      {"EXPAND_DIMS", expand_dims, kConstantAxes},
      {"FILL", fill},
      {"MIRROR_PAD", mirror_pad, "`SYMMETRIC` needs constant pads."},
      {"PACK",
       [](const Node& node) { return join_inputs(node, node.options<fb::Stack>().axis, true); }},
      {"PAD", pad},
      {"PADV2", pad},
      {"RANK",
       [](const Node& node) {
         return node.graph().number(node.graph().rank(node.stored(0)), DType::kInt32);
       }},
      {"RESHAPE", reshape_to},
      {"REVERSE_V2", reverse, kConstantAxes},
      {"SHAPE", [](const Node& node) { return compiler::shape_of(node.graph(), node.stored(0)); }},
      {"SLICE", crop},
      {"SPLIT", split_evenly, kConstantAxes},
      {"SPLIT_V", split_by_sizes, kConstantAxes},
      {"SQUEEZE", squeeze},
      {"STRIDED_SLICE", [](const Node& node) { return StridedSlice(node).lower(); },
       "Constant steps."},
      {"TILE", with_sizes("Tile")},
      {"TRANSPOSE", transpose, kConstantAxes},
      {"UNPACK", unpack},
      {"ZEROS_LIKE", zeros_like},
  };
}

}  // namespace lutra::compiler::tflite
