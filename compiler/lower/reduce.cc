// Imports ONNX's reductions.
#include "runtime/ops/reduce.h"

#include "compiler/lower/lowerings.h"

namespace lutra::compiler {

namespace {

/// The input and the axes of a node that reduces.
struct Reduction {
  Builder& graph;
  ValueId input;
  Dims axes;

  Formula x() const { return Formula(input); }
  Formula to_floats(const Formula& value) const {
    return cast(value, floats_for(graph.dtype(input)));
  }
  template <class ReduceOp = ops::ReduceSum>
  Formula over(const Formula& value) const {
    return axes.rank() == 0 ? value : Formula(ReduceOp{{axes}}, {value});
  }
};

using Reducer = Formula (*)(const Reduction& r);

template <Reducer kReducer>
ValueId reduce(OnnxNode& node) {
  const bool keeps_axes = node.flag("keepdims", true);
  const bool empty_means_none = node.flag("noop_with_empty_axes");
  const Ints given = axes_attribute_or_input(node).value_or(Ints());
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  const int rank = graph.rank(x);
  const Dims axes =
      given.empty() && !empty_means_none ? axis_range(0, rank) : positive_axes(given, rank);
  const DType dtype = graph.dtype(x);
  const ValueId numbers = graph.cast(x, dtype == DType::kBool ? DType::kUint8 : dtype);
  return graph.squeeze(node.build(cast(kReducer({graph, numbers, axes}), dtype)),
                       keeps_axes ? Dims{} : axes);
}

template <class ReduceOp>
Formula plain(const Reduction& r) {
  return r.over<ReduceOp>(r.x());
}

Formula mean(const Reduction& r) {
  if (contains(kFloatTypes, r.graph.dtype(r.input))) return plain<ops::ReduceMean>(r);
  const Formula count(as_scalar(r.graph, count_elements(r.graph, r.input, r.axes)));
  return r.over(cast(r.x(), DType::kInt64)) / count;
}

Formula sum_of_squares(const Reduction& r) { return r.over(r.x() * r.x()); }
Formula l1(const Reduction& r) { return r.over(abs(r.x())); }
Formula l2(const Reduction& r) { return sqrt(r.to_floats(sum_of_squares(r))); }
Formula log_sum(const Reduction& r) { return log(r.to_floats(r.over(r.x()))); }

Formula log_sum_exp(const Reduction& r) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Formula x = r.to_floats(r.x());
  // An infinite peak would make the differences NaN.
  const Formula peak(ops::Clamp{{}, -kLargest, kLargest}, {r.over<ops::ReduceMax>(x)});
  return log(r.over(exp(x - peak))) + peak;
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

Lowerings reduce_lowerings() {
  constexpr std::string_view kNeighbours =
      "Constant axes. If there are several and no two are neighbours, the reference kernel.";
  constexpr std::string_view kSlow = "Constant axes. Reference kernel.";
  return {
      {"CumSum", cumsum, kSlow},
      {"ReduceL1", reduce<l1>, kNeighbours},
      {"ReduceL2", reduce<l2>, kNeighbours},
      {"ReduceLogSum", reduce<log_sum>, kNeighbours},
      {"ReduceLogSumExp", reduce<log_sum_exp>, kNeighbours},
      {"ReduceMax", reduce<plain<ops::ReduceMax>>, kNeighbours},
      {"ReduceMean", reduce<mean>, kNeighbours},
      {"ReduceMin", reduce<plain<ops::ReduceMin>>, kNeighbours},
      {"ReduceProd", reduce<plain<ops::ReduceProd>>, kSlow},
      {"ReduceSum", reduce<plain<ops::ReduceSum>>, kNeighbours},
      {"ReduceSumSquare", reduce<sum_of_squares>, kNeighbours},
  };
}

}  // namespace lutra::compiler
