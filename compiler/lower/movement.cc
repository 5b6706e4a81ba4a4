// Operators that move elements.
#include "runtime/ops/movement.h"

#include "compiler/lower/lowerings.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

ValueId transpose(OnnxNode& node) {
  const std::optional<Ints> given = node.integers("perm");
  const ValueId x = node.input(0);
  const int rank = node.graph().rank(x);
  Dims reversed = axis_range(0, rank);
  std::ranges::reverse(reversed);
  return node.graph().transpose(x, given ? positive_axes(*given, rank) : reversed);
}

ValueId concat(OnnxNode& node) {
  const int64_t axis = OnnxNode::required("axis", node.integer("axis"));
  const std::vector inputs = node.inputs(std::max(node.input_count(), 1));
  return node.add(ops::Concat{positive_axis(axis, node.graph().rank(inputs[0]))}, inputs);
}

ValueId crop(OnnxNode& node) {
  Builder& graph = node.graph();
  std::optional<Ints> axes;
  std::vector<ValueId> bounds;
  if (node.opset() < 10) {
    axes = node.integers("axes");
    for (const std::string_view name : {"starts", "ends"}) {
      bounds.push_back(graph.integers(OnnxNode::required(name, node.integers(name))));
    }
  } else {
    bounds = {with_fixed_length(graph, node.input(1)), node.input(2)};
    if (node.has_input(3)) axes = node.constant_integers(3, "axes");
    if (node.has_input(4)) bounds.push_back(node.input(4));
  }
  const Shape starts = graph.shape(bounds[0]);
  if (!axes && (starts.rank() != 1 || !is_known(starts))) {
    refuse("without axes, starts must be a vector of fixed length; its shape is ", starts);
  }
  const ValueId x = node.input(0);
  bounds.insert(bounds.begin(), x);
  return graph.add(
      ops::Slice{axes ? positive_axes(*axes, graph.rank(x)) : axis_range(0, starts[0])}, bounds);
}

void check_split_sizes(const Operand& sizes, int64_t count, int64_t total) {
  or_refuse(expect_vector("split", sizes, dtype_set(DType::kInt64), count));
  if (sizes.data == nullptr) return;
  int64_t sum = 0;
  for (const int64_t size : elements_of<int64_t>(sizes)) {
    or_refuse(expect_between("a part's size", size, 0, kMaxElements));
    sum += size;
  }
  if (!may_equal(sum, total))
    refuse("the parts add up to ", sum, ", and the axis has size ", total);
}

Lowered split_tensor(OnnxNode& node) {
  const int64_t given_axis = node.integer("axis").value_or(0);
  const std::optional<Ints> listed = node.integers("split");
  const int64_t count = node.output_count();
  if (node.integer("num_outputs").value_or(count) != count) {
    refuse("attribute 'num_outputs' is not the number of outputs");
  }
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const int64_t axis = positive_axis(given_axis, graph.rank(x));
  ValueId sizes = 0;
  if (listed || node.has_input(1)) {
    sizes = listed ? graph.integers(*listed) : node.input(1);
    check_split_sizes(graph.operand(sizes), count, graph.shape(x)[axis]);
  } else {
    // Equal parts, rounded up. The last slice stops at the end of the axis.
    const ValueId padded =
        graph.add(ops::Add{}, {sizes_of(graph, x, {axis}), graph.integers({count - 1})});
    sizes = graph.add(ops::Div{}, {padded, graph.integers(Ints(count, count))});
  }
  Lowered parts;
  ValueId start = graph.integers({0});
  for (int64_t part = 0; part < count; ++part) {
    const ValueId end = graph.add(ops::Add{}, {start, slice(graph, sizes, 0, part, part + 1)});
    parts.push_back(graph.add(ops::Slice{{axis}}, {x, start, end}));
    start = end;
  }
  return parts;
}

template <class Shuffle>
ValueId shuffle_blocks(OnnxNode& node) {
  const Shuffle op{OnnxNode::required("blocksize", node.integer("blocksize")),
                   node.choice<bool>("mode", {{"DCR", false}, {"CRD", true}})};
  Builder& graph = node.graph();
  or_refuse(expect_rank("input", graph.operand(node.input(0)), 4));
  return from_nhwc(graph, graph.add(op, {to_nhwc(graph, node.input(0))}), 4);
}

ValueId pad(OnnxNode& node) {
  using enum ops::PadMode;
  const auto mode = node.choice<ops::PadMode>(
      "mode", {{"constant", kConstant}, {"reflect", kReflect}, {"edge", kEdge}, {"wrap", kWrap}});
  Builder& graph = node.graph();
  std::vector<ValueId> inputs;
  if (node.opset() < 11) {
    inputs = {graph.integers(OnnxNode::required("pads", node.integers("pads")))};
    if (const float value = node.real("value").value_or(0); value != 0) {
      inputs.push_back(graph.number(value, graph.dtype(node.input(0))));
    }
  } else {
    inputs = {node.input(1)};
    if (node.has_input(2)) inputs.push_back(node.input(2));
  }
  inputs.insert(inputs.begin(), node.input(0));
  const int rank = graph.rank(inputs[0]);
  const Dims axes = node.has_input(3) ? positive_axes(node.constant_integers(3, "axes"), rank)
                                      : axis_range(0, rank);
  return graph.add(ops::Pad{axes, mode}, inputs);
}

ValueId expand(OnnxNode& node) {
  const ValueId x = node.input(0);
  return node.add(ops::Expand{}, {x, with_fixed_length(node.graph(), node.input(1))});
}

/// Each axis in turn is expanded. Unless its size is one, it gains a neighbour for that.
ValueId tile(OnnxNode& node) {
  Builder& graph = node.graph();
  ValueId x = node.input(0);
  const int rank = graph.rank(x);
  or_refuse(expect_vector("repeats", graph.operand(node.input(1)), dtype_set(DType::kInt64), rank));
  for (int axis = 0; axis < rank; ++axis) {
    const ValueId repeats = slice(graph, node.input(1), 0, axis, axis + 1);
    if (graph.entries(repeats) == Entries{1}) continue;
    const int added = graph.shape(x)[axis] == 1 ? 0 : 1;
    const ValueId shape = join(graph, {repeats, graph.integers(Ints(rank - axis - 1 + added, 1))});
    const ValueId repeated =
        graph.add(ops::Expand{}, {graph.unsqueeze(x, axis_range(axis, axis + added)), shape});
    x = merge_axes(graph, repeated, {axis, axis + 1 + added});
  }
  return x;
}

ValueId centre_crop_or_pad(OnnxNode& node) {
  const std::optional<Ints> given = node.integers("axes");
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const Dims axes = given ? positive_axes(*given, graph.rank(x)) : axis_range(0, graph.rank(x));
  or_refuse(expect_vector("shape", graph.operand(node.input(1)), kIndexTypes, axes.rank()));
  const Formula growth = cast(node.term(1), DType::kInt64) - Formula(sizes_of(graph, x, axes));
  const Formula before = growth / 2;
  return node.build({ops::Pad{axes}, {Formula(x), {ops::Concat{}, {before, growth - before}}}});
}

}  // namespace

Lowerings movement_lowerings() {
  return {
      {"CenterCropPad", centre_crop_or_pad},
      {"Concat", concat},
      {"DepthToSpace", shuffle_blocks<ops::DepthToSpace>},
      {"Expand", expand},
      {"Pad", pad, kConstantAxes},
      {"Slice", crop, kConstantAxes},
      {"SpaceToDepth", shuffle_blocks<ops::SpaceToDepth>},
      {"Split", split_tensor},
      {"Tile", tile},
      {"Transpose", transpose},
  };
}

}  // namespace lutra::compiler
