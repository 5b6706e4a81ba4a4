// Norms, softmax, reductions and global pooling.
#include "compiler/onnx/lowerings.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"

namespace lutra::compiler {

namespace {

float epsilon_of(OnnxNode& node) { return node.real("epsilon").value_or(1e-5F); }

/// A scale and a shift, which a later pass folds into the layer before.
ValueId batch_norm(OnnxNode& node) {
  const float epsilon = epsilon_of(node);
  node.ignore("momentum");
  const bool per_channel = node.flag("spatial", true);
  if (node.flag("training_mode")) refuse("attribute 'training_mode' = 1 is not supported");
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const int rank = graph.rank(x);
  const auto parameter = [&](int position) {
    const ValueId value = node.input(position);
    if (!per_channel) return value;
    or_refuse(expect_vector("a parameter", graph.operand(value), kFloat32Only,
                            rank > 1 ? graph.shape(x)[1] : 1));
    return graph.unsqueeze(value, axis_range(1, rank - 1));
  };
  const ValueId variance = graph.add(ops::Add{}, {parameter(4), graph.scalar(epsilon)});
  const ValueId scale = graph.add(ops::Div{}, {parameter(1), graph.add(ops::Sqrt{}, {variance})});
  const ValueId shift =
      graph.add(ops::Sub{}, {parameter(2), graph.add(ops::Mul{}, {parameter(3), scale})});
  return graph.add(ops::Add{}, {graph.add(ops::Mul{}, {x, scale}), shift});
}

ValueId instance_norm(OnnxNode& node) {
  const ops::InstanceNorm op{epsilon_of(node)};
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const bool flattens = graph.rank(x) > 4;
  const ValueId planes = flattens ? flatten_from(graph, x, 2) : x;
  const ValueId image = graph.add(op, {to_nhwc(graph, planes), node.input(1), node.input(2)});
  const ValueId result = from_nhwc(graph, image, graph.rank(planes));
  return flattens ? reshape_like(graph, result, x) : result;
}

ValueId layer_norm(OnnxNode& node) {
  const ops::LayerNorm op{epsilon_of(node)};
  const int64_t axis = node.integer("axis").value_or(-1);
  node.ignore("stash_type");  // Statistics are always at least float32.
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const Dims axes = axis_range(positive_axis(axis, graph.rank(x)), graph.rank(x));
  // ONNX lets scale and bias broadcast.
  const auto spanning = [&](ValueId value) {
    value = graph.squeeze(value, axis_range(0, graph.rank(value) - axes.rank()));
    if (graph.rank(value) == axes.rank() && !contains(graph.shape(value), 1)) return value;
    return graph.add(ops::Expand{}, {value, sizes_of(graph, x, axes)});
  };
  std::vector inputs{x, spanning(node.input(1))};
  if (node.has_input(2)) inputs.push_back(spanning(node.input(2)));
  return graph.add(op, inputs);
}

/// Before opset 13, it spans every axis from `axis` on.
template <bool kLog>
ValueId softmax(OnnxNode& node) {
  const bool spans_rest = node.opset() < 13;
  const int64_t given = node.integer("axis").value_or(spans_rest ? 1 : -1);
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const ops::Softmax op{positive_axis(given, graph.rank(x)), kLog};
  if (!spans_rest || op.axis == graph.rank(x) - 1) return graph.add(op, {x});
  return reshape_like(graph, graph.add(op, {flatten_from(graph, x, op.axis)}), x);
}

template <class ReduceOp>
ValueId reduce(OnnxNode& node) {
  const bool keeps_axes = node.flag("keepdims", true);
  const bool empty_means_none = node.flag("noop_with_empty_axes");
  const Ints given = axes_attribute_or_input(node).value_or(Ints());
  const ValueId x = node.input(0);
  if (given.empty() && empty_means_none) return x;
  const int rank = node.graph().rank(x);
  const Dims axes = given.empty() ? axis_range(0, rank) : positive_axes(given, rank);
  return node.graph().squeeze(node.add(ReduceOp{{axes}}, {x}), keeps_axes ? Dims{} : axes);
}

template <class ReduceOp>
ValueId global_pool(OnnxNode& node) {
  const ValueId x = node.input(0);
  return node.add(ReduceOp{{axis_range(2, node.graph().rank(x))}}, {x});
}

ValueId cumsum(OnnxNode& node) {
  ops::CumSum op{.exclusive = node.flag("exclusive"), .reverse = node.flag("reverse")};
  const ValueId x = node.input(0);
  const Ints axes = node.constant_integers(1, "axes");
  if (axes.size() != 1) refuse("it has ", axes.size(), " axes, expected 1");
  op.axis = positive_axis(axes[0], node.graph().rank(x));
  return node.add(op, {x});
}

}  // namespace

Lowerings norm_lowerings() {
  return {
      {"BatchNormalization", batch_norm},
      {"CumSum", cumsum},
      {"GlobalAveragePool", global_pool<ops::ReduceMean>},
      {"GlobalMaxPool", global_pool<ops::ReduceMax>},
      {"InstanceNormalization", instance_norm},
      {"LayerNormalization", layer_norm},
      {"LogSoftmax", softmax<true>},
      {"ReduceMax", reduce<ops::ReduceMax>},
      {"ReduceMean", reduce<ops::ReduceMean>},
      {"ReduceMin", reduce<ops::ReduceMin>},
      {"ReduceProd", reduce<ops::ReduceProd>},
      {"ReduceSum", reduce<ops::ReduceSum>},
      {"Softmax", softmax<false>},
  };
}

}  // namespace lutra::compiler
