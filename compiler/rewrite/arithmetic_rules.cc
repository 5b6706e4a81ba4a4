#include <cmath>

#include "compiler/ir/trace.h"
#include "compiler/rewrite/rules.h"
#include "runtime/ops/logic.h"
#include "runtime/ops/reduce.h"

namespace lutra::compiler::rewrite {

namespace {

RewriteRule identity() {
  const Pattern x;
  const Pattern one = scalar().where([](const Builder& graph, ValueId value) {
    return single_float(graph.operand(value)) == 1;  // Nearly one is a scale like any other.
  });
  return {"identity", either({x * one, x / one, pow(x, one), x + 0, x - 0}),
          [=](const Match& m) { return m[x]; }};
}

RewriteRule power() {
  const Pattern x;
  const Pattern y = scalar();
  return {"power", pow(x, y), [=](const Match& m) -> Replacement {
            const Formula base = m.formula(x);
            if (m.number(y) == 2) return (base * base).build(m.graph);
            if (m.number(y) == 0.5) return sqrt(base).build(m.graph);
            if (m.number(y) == -0.5) return (1 / sqrt(base)).build(m.graph);
            return std::nullopt;
          }};
}

RewriteRule reciprocal() {
  const Pattern x;
  const Pattern c = scalar();
  return {"reciprocal", c / x, [=](const Match& m) -> Replacement {
            if (m.number(c) != 1) return std::nullopt;
            return m.graph.add(ops::Reciprocal{}, {m[x]});
          }};
}

RewriteRule mean() {
  const Pattern x;
  const Pattern sum = node<ops::ReduceSum>({x});
  const Pattern n = scalar();
  const Pattern quotient = sum / n;
  return {"mean", either({sum * n, quotient}), [=](const Match& m) -> Replacement {
            const Dims axes = m.op<ops::ReduceSum>(sum).axes;
            const Shape sizes = select_dims(m.shape(x), axes);
            if (!is_known(sizes)) return std::nullopt;
            const double divisor = m.has(quotient) ? m.number(n) : 1.0 / m.number(n);
            const auto count = static_cast<double>(sizes.element_count());
            if (m.is_sensitive(kAtSteps) ? divisor != count : !is_near(divisor, count)) {
              return std::nullopt;
            }
            return m.graph.add(ops::ReduceMean{{axes}}, {m[x]});
          }};
}

RewriteRule division() {
  const Pattern x;
  const Pattern c = constant();
  return {"division", x / c, [=](const Match& m) -> Replacement {
            // Zeros and signs survive, but 41 * (1 / 41) is under one.
            if (m.is_sensitive(kAtSteps | kInLastBit)) return std::nullopt;
            const ValueId inverse = m.graph.add(ops::Reciprocal{}, {m[c]});
            // Tuned kernels would take a denormal for zero.
            const auto is_normal = [](float number) { return std::isnormal(number); };
            if (!m.graph.is_constant(inverse) ||
                !std::ranges::all_of(elements_of<float>(m.graph.operand(inverse)), is_normal)) {
              return std::nullopt;
            }
            return m.graph.add(ops::Mul{}, {m[x], inverse});
          }};
}

/// Half precision is computed in float32, and this is what that leaves at a model's edges.
RewriteRule widen_and_narrow() {
  const Pattern x;
  const Pattern wide = shared_node<ops::Cast>({x});
  return {"cast round trip", node<ops::Cast>({wide}), [=](const Match& m) -> Replacement {
            const bool is_lossless =
                m.graph.dtype(m[x]) == DType::kFloat16 && m.graph.dtype(m[wide]) == DType::kFloat32;
            return is_lossless ? Replacement(m[x]) : std::nullopt;
          }};
}

}  // namespace

RewriteRule lerp_rule() {
  const Pattern start;
  const Pattern end;
  const Pattern weight;
  const Pattern is_late = node<ops::Compare>(
      {0.5, node<ops::Abs>({weight})},
      [](const ops::Compare& op) { return op.relation == ops::Relation::kLessOrEqual; });
  const Pattern span = end - start;
  const Pattern formula = node<ops::Select>({is_late, weight - 1, weight}) * span +
                          node<ops::Select>({is_late, end, start});
  return {"lerp", formula, [=](const Match& m) -> Replacement {
            // PyTorch counts from the nearer end so that a weight of one gives that end exactly.
            if (m.is_sensitive(kDecisive)) return std::nullopt;
            const ValueId step = m.graph.add(ops::Sub{}, {m[end], m[start]});
            return m.graph.add(ops::Add{}, {m[start], m.graph.add(ops::Mul{}, {m[weight], step})});
          }};
}

Rules arithmetic_rules() {
  return {identity(), power(), reciprocal(), mean(), division(), widen_and_narrow()};
}

}  // namespace lutra::compiler::rewrite
