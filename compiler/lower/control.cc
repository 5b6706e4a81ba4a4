// Branches, loops, and operators that only pass a value on.
#include "compiler/lower/blocks.h"
#include "compiler/lower/lowerings.h"
#include "runtime/ops/movement.h"

namespace lutra::compiler {

namespace {

using Body = NodeDescription::Branch;

void expect_ports(std::string_view name, const Body& body, int inputs, int outputs) {
  if (body.input_count != inputs)
    refuse("'", name, "' has ", body.input_count, " inputs, expected ", inputs);
  if (body.output_count != outputs)
    refuse("'", name, "' has ", body.output_count, " outputs, expected ", outputs);
}

Lowered describe_all(OnnxNode& node, const Results& results) {
  Lowered outputs;
  for (const Imported& result : results) outputs.push_back(node.describe(result));
  if (outputs.empty()) refuse("it has no output");
  return outputs;
}

Results described_inputs(const OnnxNode& node, Range positions) {
  Results inputs;
  for (auto position = static_cast<int>(positions.begin); position < positions.end; ++position)
    inputs.push_back(node.described(position));
  return inputs;
}

Lowered branch(OnnxNode& node) {
  const auto side = [&](std::string_view name) {
    const Body body = node.branch(name);
    expect_ports(name, body, 0, node.output_count());
    return [body] { return body.import({}); };
  };
  const Branches branches{side("then_branch"), side("else_branch"), node.declared_rank()};
  return describe_all(node, add_branches(node.graph(), node.input(0), branches));
}

/// The body takes the index and the condition first, and gives the next condition first.
Lowered loop(OnnxNode& node) {
  const Body body = node.branch("body");
  const int carried = std::max(node.input_count() - 2, 0);
  or_refuse(expect_between("the number of carried values", carried, 0, body.output_count - 1));
  expect_ports("body", body, carried + 2, std::max(body.output_count, node.output_count() + 1));
  Builder& graph = node.graph();
  const auto given = [&](int position) {
    return node.has_input(position) ? std::optional(node.input(position)) : std::nullopt;
  };
  const auto iterate = [&](ValueId index, Results inputs) {
    inputs.insert(inputs.begin(), {{index}, {graph.number(1, DType::kBool)}});
    const Results outputs = body.import(inputs);
    const auto collected = outputs.begin() + 1 + carried;
    return Iteration{node.has_input(1) ? std::optional(outputs[0].value) : std::nullopt,
                     {outputs.begin() + 1, collected},
                     {collected, outputs.end()}};
  };
  return describe_all(node, add_loop(graph, {given(0), given(1),
                                             described_inputs(node, {2, 2 + carried}), iterate}));
}

/// The axis along which each of a Scan's inputs or outputs is scanned, and in which direction.
struct ScanAxes {
  ScanAxes(OnnxNode& node, std::string_view side, int64_t count)
      : axes(node.integers(join_text("scan_", side, "_axes")).value_or(Ints(count))),
        directions(node.integers(join_text("scan_", side, "_directions")).value_or(Ints(count))) {
    if (std::ssize(axes) != count || std::ssize(directions) != count)
      refuse("it needs an axis and a direction for each of its ", count, " scanned ", side, "s");
  }

  ValueId in_order(Builder& graph, size_t position, ValueId x, int64_t axis) const {
    return directions[position] == 0 ? x : slice(graph, x, axis, -1, INT64_MIN, -1);
  }

  Ints axes;
  Ints directions;
};

Lowered scan(OnnxNode& node) {
  if (node.opset() < 9) refuse("its form before opset 9 is not supported; export with a newer one");
  const Body body = node.branch("body");
  const int64_t scanned = OnnxNode::required("num_scan_inputs", node.integer("num_scan_inputs"));
  or_refuse(expect_between("attribute 'num_scan_inputs'", scanned, 1, node.input_count()));
  const int carried = node.input_count() - static_cast<int>(scanned);
  or_refuse(expect_between("the number of carried values", carried, 0, node.output_count()));
  expect_ports("body", body, node.input_count(), node.output_count());
  const ScanAxes reading(node, "input", scanned);
  const ScanAxes writing(node, "output", node.output_count() - carried);

  Builder& graph = node.graph();
  Results sources = described_inputs(node, {carried, node.input_count()});
  Ints axes;
  for (Imported& source : sources) {
    const int64_t axis = positive_axis(reading.axes[axes.size()], graph.rank(source.value));
    source = {reading.in_order(graph, axes.size(), source.value, axis), source.is_half};
    axes.push_back(axis);
  }
  const auto iterate = [&](ValueId index, Results inputs) {
    for (size_t at = 0; at < sources.size(); ++at) {
      inputs.push_back({add_onnx(graph, "Gather", {sources[at].value, index}, {{"axis", axes[at]}}),
                        sources[at].is_half});
    }
    const Results outputs = body.import(inputs);
    const auto collected = outputs.begin() + carried;
    return Iteration{std::nullopt, {outputs.begin(), collected}, {collected, outputs.end()}};
  };
  Results results = add_loop(graph, {sizes_of(graph, sources[0].value, {axes[0]}), std::nullopt,
                                     described_inputs(node, {0, carried}), iterate});
  for (size_t at = 0; at < writing.axes.size(); ++at) {
    ValueId& stacked = results[carried + at].value;
    const int rank = graph.rank(stacked);
    const int64_t axis = positive_axis(writing.axes[at], rank);
    stacked =
        graph.transpose(writing.in_order(graph, at, stacked, 0),
                        join_dims({axis_range(1, axis + 1), {0}, axis_range(axis + 1, rank)}));
  }
  return describe_all(node, results);
}

Lowered dropout(OnnxNode& node) {
  node.ignore("ratio");
  node.ignore("seed");
  Builder& graph = node.graph();
  if (node.has_input(2) && constant_truth(graph, node.input(2)) != false) {
    refuse("training mode is not supported; export the model after .eval()");
  }
  const ValueId x = node.input(0);
  if (node.output_count() < 2 || node.opset() < 10) return x;
  return {x, graph.add(ops::Expand{}, {graph.number(1, DType::kBool), shape_of(graph, x)})};
}

}  // namespace

Lowerings control_lowerings() {
  constexpr std::string_view kBlocks = "See [control-flow.md](control-flow.md).";
  return {
      {"Dropout", dropout, "Inference only."},
      {"Identity", [](OnnxNode& node) { return node.describe(node.described(0)); }},
      {"If", branch, kBlocks},
      {"Loop", loop, kBlocks},
      {"Scan", scan, kBlocks},
  };
}

}  // namespace lutra::compiler
