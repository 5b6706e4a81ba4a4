// Imports ONNX's norms and softmax.
#include "runtime/ops/norm.h"

#include "compiler/lower/lowerings.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

float epsilon_of(OnnxNode& node) { return node.real("epsilon").value_or(1e-5F); }

Formula mean_over(const Dims& axes, const Formula& x) { return {ops::ReduceMean{{axes}}, {x}}; }

/// A scale and a shift, which a later pass folds into the layer before.
Lowered batch_norm(OnnxNode& node) {
  const float epsilon = epsilon_of(node);
  const float momentum = node.real("momentum").value_or(0.9F);
  const bool per_channel = node.flag("spatial", true);
  // Models that standardize their weights are exported so.
  const bool takes_statistics = node.flag("training_mode");
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const int rank = graph.rank(x);
  const auto parameter = [&](int position) {
    const ValueId value = node.input(position);
    if (!per_channel) return Formula(value);
    or_refuse(expect_vector("a parameter", graph.operand(value), kFloatTypes,
                            rank > 1 ? graph.shape(x)[1] : 1));
    return Formula(along_axis(graph, value, 1, rank));
  };
  const std::array parameters{parameter(1), parameter(2), parameter(3), parameter(4)};
  const auto& [gamma, beta, mean, variance] = parameters;
  if (!takes_statistics) {
    const Formula scale = gamma / sqrt(variance + epsilon);
    return node.build(Formula(x) * scale + (beta - mean * scale));
  }
  const Dims axes = other_axes({1}, rank);
  const Formula own_mean = mean_over(axes, Formula(x));
  const Formula centred = Formula(x) - own_mean;
  const Formula own_variance = mean_over(axes, centred * centred);
  const auto running = [&](const Formula& last, const Formula& own) {
    return graph.squeeze(node.build(last * momentum + own * (1 - momentum)), axes);
  };
  return {node.build(centred / sqrt(own_variance + epsilon) * gamma + beta),
          running(mean, own_mean), running(variance, own_variance)};
}

ValueId add_instance_norm(Builder& graph, float epsilon, ValueId x, ValueId scale, ValueId bias) {
  const bool flattens = graph.rank(x) > 4;
  const ValueId planes = flattens ? flatten_from(graph, x, 2) : x;
  const ValueId image =
      graph.add(ops::InstanceNorm{epsilon}, {to_nhwc(graph, planes), scale, bias});
  const ValueId result = from_nhwc(graph, image, graph.rank(planes));
  return flattens ? reshape_like(graph, result, x) : result;
}

ValueId instance_norm(OnnxNode& node) {
  const float epsilon = epsilon_of(node);
  const ValueId x = node.input(0);
  return add_instance_norm(node.graph(), epsilon, x, node.input(1), node.input(2));
}

/// An instance norm whose channels are the groups. Opset 18 also scales by group.
ValueId group_norm(OnnxNode& node) {
  const float epsilon = epsilon_of(node);
  const int64_t count = OnnxNode::required("num_groups", node.integer("num_groups"));
  or_refuse(expect_between("attribute 'num_groups'", count, 1, kMaxStep));
  node.ignore("stash_type");  // Statistics are always at least float32.
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const int rank = graph.rank(x);
  or_refuse(expect_between("the input's rank", rank, 2, Shape::kMaxRank));
  const int64_t channels = graph.shape(x)[1];
  if (is_known(channels) && channels % count != 0) {
    refuse(channels, " channels do not divide into ", count, " groups");
  }
  const ValueId groups = graph.add(ops::Reshape{}, {x, graph.integers({0, count, -1})});
  const auto normalized = [&](ValueId scale, ValueId bias) {
    return reshape_like(graph, add_instance_norm(graph, epsilon, groups, scale, bias), x);
  };
  if (node.opset() < 21) return normalized(node.input(1), node.input(2));
  const auto per_channel = [&](int position) {
    or_refuse(
        expect_vector("scale or bias", graph.operand(node.input(position)), kFloatTypes, channels));
    return Formula(along_axis(graph, node.input(position), 1, rank));
  };
  const ValueId ones = filled(graph, 1, graph.integers({count}), graph.dtype(x));
  const Formula plain(normalized(ones, filled(graph, 0, graph.integers({count}), graph.dtype(x))));
  const Formula scale = per_channel(1);
  return node.build(plain * scale + per_channel(2));
}

/// The axes from `axis` on. This reads an input, so call it after the other attributes are read.
Dims trailing_axes(OnnxNode& node) {
  const int64_t axis = node.integer("axis").value_or(-1);
  node.ignore("stash_type");  // Statistics are always at least float32.
  const int rank = node.graph().rank(node.input(0));
  return axis_range(positive_axis(axis, rank), rank);
}

Lowered layer_norm(OnnxNode& node) {
  const float epsilon = epsilon_of(node);
  const Dims axes = trailing_axes(node);
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  // ONNX lets scale and bias broadcast.
  const auto spanning = [&](ValueId value) {
    value = graph.squeeze(value, axis_range(0, graph.rank(value) - axes.rank()));
    if (graph.rank(value) == axes.rank() && !contains(graph.shape(value), 1)) return value;
    return graph.add(ops::Expand{}, {value, sizes_of(graph, x, axes)});
  };
  std::vector inputs{x, spanning(node.input(1))};
  if (node.has_input(2)) inputs.push_back(spanning(node.input(2)));
  const ValueId result = graph.add(ops::LayerNorm{epsilon}, inputs);
  if (node.output_count() == 1) return result;
  const Formula mean = mean_over(axes, Formula(x));
  const Formula centred = Formula(x) - mean;
  return {result, node.build(mean),
          node.build(1 / sqrt(mean_over(axes, centred * centred) + epsilon))};
}

ValueId rms_norm(OnnxNode& node) {
  const float epsilon = epsilon_of(node);
  const Dims axes = trailing_axes(node);
  const Formula x = node.term(0);
  return node.build(x / sqrt(mean_over(axes, x * x) + epsilon) * node.term(1));
}

ValueId mean_variance_norm(OnnxNode& node) {
  constexpr double kAddedToDeviation = 1e-9;
  const Ints given = node.integers("axes").value_or(Ints{0, 2, 3});
  const Dims axes = positive_axes(given, node.graph().rank(node.input(0)));
  const Formula centred = node.term(0) - mean_over(axes, node.term(0));
  return node.build(centred / (sqrt(mean_over(axes, centred * centred)) + kAddedToDeviation));
}

/// A line of zeros stays zero.
ValueId lp_norm(OnnxNode& node) {
  const int64_t axis = node.integer("axis").value_or(-1);
  const int64_t p = node.integer("p").value_or(2);
  or_refuse(expect_between("attribute 'p'", p, 1, 2));
  const Formula x = node.term(0);
  const Op sum = ops::ReduceSum{{{positive_axis(axis, node.graph().rank(node.input(0)))}}};
  const Formula norm = p == 1 ? Formula(sum, {abs(x)}) : sqrt({sum, {x * x}});
  return node.build(x / select(equal(norm, 0), 1, norm));
}

ValueId local_response_norm(OnnxNode& node) {
  constexpr int64_t kMaxSize = 256;
  const double alpha = node.real("alpha").value_or(1e-4F);
  const float beta = node.real("beta").value_or(0.75F);
  const float bias = node.real("bias").value_or(1);
  const int64_t size = OnnxNode::required("size", node.integer("size"));
  or_refuse(expect_between("attribute 'size'", size, 1, kMaxSize));
  Builder& graph = node.graph();
  const Formula x = node.term(0);
  const ValueId squares =
      graph.add(ops::Pad{{1}}, {node.build(x * x), graph.integers({(size - 1) / 2, size / 2})});
  Formula sum(slice(graph, squares, 1, size - 1, INT64_MAX));
  for (int64_t tap = 0; tap + 1 < size; ++tap) {
    sum = sum + Formula(slice(graph, squares, 1, tap, tap + 1 - size));
  }
  return node.build(x / pow(bias + alpha / static_cast<double>(size) * sum, beta));
}

/// Softmax spans every axis from `axis` on, before opset 13.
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

}  // namespace

Lowerings norm_lowerings() {
  return {
      {"BatchNormalization", batch_norm},
      {"GroupNormalization", group_norm},
      {"InstanceNormalization", instance_norm},
      {"LayerNormalization", layer_norm},
      {"LogSoftmax", softmax<true>},
      {"LpNormalization", lp_norm},
      {"LRN", local_response_norm},
      {"MeanVarianceNormalization", mean_variance_norm},
      {"RMSNormalization", rms_norm},
      {"Softmax", softmax<false>},
  };
}

}  // namespace lutra::compiler
