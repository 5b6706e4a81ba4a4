// A spelled-out norm becomes one that neither scales nor shifts. Its scale and shift stay behind as
// nodes, and the layer rules fold those that lie along its channels.
#include "compiler/ir/reshaping.h"
#include "compiler/ir/trace.h"
#include "compiler/rewrite/rules.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/reduce.h"

namespace lutra::compiler::rewrite {

namespace {

/// Applies a norm over the channels of `x` as `order` transposes it, and transposes back.
ValueId add_plain_norm(Builder& graph, const Op& op, ValueId x, const Dims& order, int channels) {
  const ValueId sizes = sizes_of(graph, x, sub_dims(order, order.rank() - channels, order.rank()));
  const ValueId norm =
      graph.add(op, {graph.transpose(x, order), filled(graph, 1, sizes), filled(graph, 0, sizes)});
  return graph.transpose(norm, inverse_permutation(order));
}

ValueId add_layer_norm(Builder& graph, ValueId x, const Dims& axes, float epsilon) {
  const Dims order = join_dims({other_axes(axes, graph.rank(x)), axes});
  return add_plain_norm(graph, ops::LayerNorm{epsilon}, x, order, axes.rank());
}

ValueId add_norm(Builder& graph, ValueId x, const Dims& axes, float epsilon) {
  if (graph.rank(x) != 4 || (axes != Dims{2, 3} && axes != Dims{1, 2})) {
    return add_layer_norm(graph, x, axes, epsilon);
  }
  const Dims order = axes[0] == 2 ? Dims{0, 2, 3, 1} : Dims{0, 1, 2, 3};
  return add_plain_norm(graph, ops::InstanceNorm{epsilon}, x, order, 1);
}

Dims sorted_axes(const Match& m, const Pattern& mean) {
  Dims axes = m.op<ops::ReduceMean>(mean).axes;
  std::ranges::sort(axes);
  return axes;
}

Rule spelled_out_norm() {
  const Pattern x;
  const Pattern epsilon = scalar();
  const Pattern gamma = constant();
  const Pattern beta = constant();
  const Pattern mean = node<ops::ReduceMean>({x});
  const Pattern centred = x - mean;
  const Pattern square = either({centred * centred, x * x});
  const Pattern mean_square = node<ops::ReduceMean>({square});
  const Pattern difference = mean_square - mean * mean;
  const Pattern variance =
      either({mean_square, difference, relu(difference), node<ops::Max>({difference, 0})});
  const Pattern deviation = sqrt(variance + epsilon);
  const Pattern inverse = node<ops::Reciprocal>({deviation});

  std::vector forms{centred / deviation, gamma * centred / deviation};
  for (const Pattern& k : {inverse, inverse * gamma, gamma / deviation}) {
    forms.insert(forms.end(), {centred * k, x * k + (beta - mean * k), x * k - mean * k,
                               x * k + -(mean * k), x * k + -mean * k});
  }
  return {"norm", either(forms), [=](const Match& m) -> Replacement {
            const Dims axes = sorted_axes(m, mean);
            // The variance is the mean of centred squares, or of plain ones less the squared mean.
            const bool squares_x = m.node(square).inputs[0] == m[x];
            if (axes.rank() == 0 || axes != sorted_axes(m, mean_square) ||
                squares_x != m.has(difference) || m.number(epsilon) < 0) {
              return std::nullopt;
            }
            Formula result(add_norm(m.graph, m[x], axes, m.number(epsilon)));
            if (m.has(gamma)) result = result * m.formula(gamma);
            if (m.has(beta)) result = result + m.formula(beta);
            return result.build(m.graph);
          }};
}

Pattern all_equal_to(float number) {
  return constant().where([number](const Builder& graph, ValueId value) {
    return std::ranges::all_of(elements_of<float>(graph.operand(value)),
                               [number](float each) { return each == number; });
  });
}

/// Over height and width the two norms differ only in where their scale lies.
Rule scale_of_each_pixel() {
  const Pattern x;
  const Pattern gamma = constant();
  const Pattern norm = node<ops::InstanceNorm>({x, all_equal_to(1), all_equal_to(0)});
  return {"norm", norm * gamma, [=](const Match& m) -> Replacement {
            const Shape pixels{1, m.shape(x)[kHeight], m.shape(x)[kWidth], 1};
            if (m.shape(gamma) != pixels || pixels.element_count() == 1) return std::nullopt;
            const float epsilon = m.op<ops::InstanceNorm>(norm).epsilon;
            const Formula plain(add_layer_norm(m.graph, m[x], {kHeight, kWidth}, epsilon));
            return (plain * m.formula(gamma)).build(m.graph);
          }};
}

}  // namespace

Rules norm_rules() { return {spelled_out_norm(), scale_of_each_pixel()}; }

}  // namespace lutra::compiler::rewrite
