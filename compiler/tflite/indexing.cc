// Gathers, scatters, and tensors that are made from positions.
#include "runtime/ops/indexing.h"

#include "compiler/tflite/node.h"
#include "runtime/ops/movement.h"

namespace lutra::compiler::tflite {

namespace {

ValueId gather(const Node& node) {
  const auto options = node.options<fb::Gather>();
  Builder& graph = node.graph();
  const ValueId x = node.moved(0);
  const ValueId indices = node.stored(1);
  const int64_t axis = positive_axis(options.axis, graph.rank(x));
  const int64_t batch =
      options.batch_axes + (options.batch_axes < 0 ? int64_t{graph.rank(indices)} : 0);
  if (batch == 0) return node.onnx("Gather", {x, indices}, {{"axis", axis}});
  or_refuse(expect_between("the number of batch axes", batch, 1,
                           std::min<int64_t>(axis, graph.rank(indices))));
  // The axes between the batch and the gathered one step aside, and then return.
  const auto swapped = [&](ValueId value, int64_t middle, int64_t end) {
    return graph.transpose(
        value, join_dims({axis_range(0, batch), axis_range(middle, end), axis_range(batch, middle),
                          axis_range(end, graph.rank(value))}));
  };
  const ValueId rows = graph.unsqueeze(indices, {graph.rank(indices)});
  const ValueId gathered = graph.add(ops::GatherNd{batch}, {swapped(x, axis, axis + 1), rows});
  return swapped(gathered, graph.rank(indices), graph.rank(indices) + axis - batch);
}

ValueId gather_nd(const Node& node) {
  return node.add(ops::GatherNd{}, {node.moved(0), node.stored(1)});
}

ValueId look_up(const Node& node) {
  return node.add(ops::Gather{}, {node.moved(1), node.stored(0)});
}

/// (indices, updates, shape): sums the updates into zeros.
ValueId scatter_nd(const Node& node) {
  const ValueId updates = node.input(1);
  const ValueId zeros = filled(node.graph(), 0, node.sizes(2), node.graph().dtype(updates));
  return node.add(ops::ScatterNd{ops::Update::kAdd}, {zeros, node.stored(0), updates});
}

/// (x, patch, starts). The starts move as far as the patch needs to fit.
ValueId update_slice(const Node& node) {
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const ValueId patch = node.input(1);
  or_refuse(expect_rank("the update", graph.operand(patch), graph.rank(x)));
  const ValueId shape = compiler::shape_of(graph, patch);
  const Formula room = Formula(compiler::shape_of(graph, x)) - Formula(shape);
  const Formula before = min(max(Formula(node.sizes(2)), 0), room);
  const ValueId pads = node.build({ops::Concat{}, {before, room - before}});
  const ValueId is_new = node.onnx("Pad", {filled(graph, 1, shape, DType::kBool), pads});
  return node.onnx("Where", {is_new, node.onnx("Pad", {patch, pads}), x});
}

/// (indices, depth, on, off). Unlike ONNX's, a negative index is no class.
ValueId one_hot(const Node& node) {
  Builder& graph = node.graph();
  const int rank = graph.rank(node.stored(0)) + 1;
  const int64_t axis = positive_axis(node.options<fb::OneHot>().axis, rank);
  const Formula index(graph.unsqueeze(node.indices(0), {axis}));
  const Formula classes(
      along_axis(graph, count_up(graph, as_vector(graph, node.indices(1))), axis, rank));
  const Formula on = node.term(2);
  return node.build(select(equal(index, classes), on, node.term(3)));
}

ValueId range(const Node& node) {
  return node.onnx("Range", {node.input(0), node.input(1), node.input(2)});
}

ValueId where(const Node& node) {
  return node.graph().transpose(node.onnx("NonZero", {node.input(0)}), {1, 0});
}

}  // namespace

Lowerings indexing_lowerings() {
  return {
      {"DYNAMIC_UPDATE_SLICE", update_slice},
      {"EMBEDDING_LOOKUP", look_up},
      {"GATHER", gather},
      {"GATHER_ND", gather_nd},
      {"ONE_HOT", one_hot},
      {"RANGE", range},
      {"SCATTER_ND", scatter_nd},
      {"WHERE", where, "Reference kernel. The result's size depends on data."},
  };
}

}  // namespace lutra::compiler::tflite
