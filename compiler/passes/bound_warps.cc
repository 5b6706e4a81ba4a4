#include "compiler/passes/bound_warps.h"

#include <ranges>

#include "compiler/ir/builder.h"
#include "compiler/ir/trials.h"
#include "runtime/ops/custom.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/indexing.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/reduce.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/warp.h"

namespace lutra::compiler {

namespace {

/// What a value depends on. A bounded one lies within some radius of a centre, and both of those
/// depend only on sizes.
enum class Freedom : uint8_t { kFixed, kBounded, kFree };

struct Interval {
  float centre;
  float radius;
};

/// The results of a function whose range is finite.
std::optional<Interval> range_of(const Op& op) {
  if (is_any<ops::Tanh>(op)) return Interval{0, 1};
  if (is_any<ops::Sigmoid, ops::HardSigmoid>(op)) return Interval{0.5F, 0.5F};
  const auto* clamp = op.as<ops::Clamp>();
  if (clamp == nullptr || !std::isfinite(clamp->max - clamp->min)) return std::nullopt;
  return Interval{(clamp->min + clamp->max) / 2, std::abs(clamp->max - clamp->min) / 2};
}

/// Whether no result moves further than the input that moves most.
bool never_widens(const Op& op) {
  if (const auto* resize = op.as<ops::Resize>())
    return resize->sampling.filter == ops::ResizeFilter::kLinear ||
           resize->sampling.filter == ops::ResizeFilter::kNearest;
  return op.def().view != nullptr || op.def().keeps_bytes ||
         is_any<ops::Concat, ops::Gather, ops::Neg, ops::Clamp, ops::Min, ops::Max>(op);
}

class Bounder {
 public:
  explicit Bounder(const Graph& graph)
      : method_(graph.method),
        builder_(graph),
        freedom_(method_.values.size(), Freedom::kFixed),
        radii_(method_.values.size()) {
    for (const MethodInput& input : method_.inputs) freedom_[input.value] = Freedom::kFree;
  }

  Graph run(const Trials& trials) && {
    for (const Node& node : method_.nodes) {
      builder_.name_nodes(node.name);
      const Freedom freedom = follow(node);
      for (const ValueId output : node.outputs) freedom_[output] = freedom;
      if (!is_any<ops::GridSample>(node.op) || !stays_near(node, trials)) {
        builder_.copy(node);
        continue;
      }
      builder_[node.outputs[0]] = builder_.add(
          node.op, {builder_[node.inputs[0]], builder_[node.inputs[1]], radii_[node.inputs[1]]});
      builder_.tally("bounded warp");
    }
    return std::move(builder_).finish_as(method_);
  }

 private:
  Freedom loosest_input(const Node& node) const {
    Freedom loosest = Freedom::kFixed;
    for (const ValueId input : node.inputs) loosest = std::max(loosest, freedom_[input]);
    return loosest;
  }

  /// Whether a node's bounds come from its function alone.
  bool starts_bounds(const Node& node) const {
    const Freedom input = loosest_input(node);
    return range_of(node.op) &&
           (input == Freedom::kFree || (input == Freedom::kBounded && !never_widens(node.op)));
  }

  Freedom follow(const Node& node) {
    if (is_any<ops::Custom>(node.op)) return Freedom::kFree;
    const Freedom input = loosest_input(node);
    if (node.op.def().reads_only_shapes || input == Freedom::kFixed) return Freedom::kFixed;
    if (method_.values[node.outputs[0]].dtype != DType::kFloat32) return Freedom::kFree;
    std::optional<ValueId> radius;
    if (const std::optional<Interval> range = range_of(node.op); range && starts_bounds(node)) {
      radius = builder_.floats({range->radius});
    } else if (input == Freedom::kBounded) {
      radius = is_any<ops::Mul, ops::Div>(node.op) ? scaled_radius(node) : joined_radius(node);
    }
    radii_[node.outputs[0]] = radius.value_or(0);
    return radius ? Freedom::kBounded : Freedom::kFree;
  }

  std::optional<ValueId> joined_radius(const Node& node) {
    const bool adds = is_any<ops::Add, ops::Sub>(node.op);
    if (!adds && !never_widens(node.op)) return std::nullopt;
    std::optional<ValueId> radius;
    for (const ValueId input : node.inputs) {
      if (freedom_[input] != Freedom::kBounded) continue;
      radius = radius
                   ? builder_.add(adds ? Op(ops::Add{}) : Op(ops::Max{}), {*radius, radii_[input]})
                   : radii_[input];
    }
    return radius;
  }

  std::optional<ValueId> scaled_radius(const Node& node) {
    // The largest factor is found again for each size.
    constexpr int64_t kMostFactors = 16;
    const bool divides = is_any<ops::Div>(node.op);
    const size_t moving = !divides && freedom_[node.inputs[0]] == Freedom::kFixed ? 1 : 0;
    const ValueId factors = builder_[node.inputs[1 - moving]];
    const Shape shape = builder_.shape(factors);
    if (freedom_[node.inputs[1 - moving]] != Freedom::kFixed || !is_known(shape) ||
        shape.element_count() > kMostFactors || shape.element_count() == 0) {
      return std::nullopt;
    }
    const ValueId list = builder_.add(ops::Reshape{}, {factors, builder_.integers({-1})});
    const ValueId radii = builder_.add(node.op, {radii_[node.inputs[moving]], list});
    return builder_.add(ops::ReduceMax{{{0}}}, {builder_.add(ops::Abs{}, {radii})});
  }

  /// The centre of a bounded value, in a trial with these shapes.
  std::vector<float> centre_of(ValueId value, const std::vector<Shape>& shapes) const {
    std::vector<bool> is_needed(shapes.size());
    is_needed[value] = true;
    const auto is_wanted = [&](const Node& node) {
      return std::ranges::any_of(node.outputs, [&](ValueId output) { return is_needed[output]; });
    };
    for (const Node& node : method_.nodes | std::views::reverse) {
      if (!is_wanted(node) || node.op.def().reads_only_shapes || starts_bounds(node)) continue;
      for (const ValueId input : node.inputs) is_needed[input] = true;
    }
    std::vector<Operand> values = method_.values;
    for (size_t at = 0; at < values.size(); ++at) values[at].shape = shapes[at];
    std::vector<std::vector<Buffer>> computed;
    std::vector<std::vector<float>> centres;
    for (const Node& node : method_.nodes | std::views::filter(is_wanted)) {
      std::vector<Operand> results = select_values(values, node.outputs);
      if (const std::optional<Interval> range = range_of(node.op); range && starts_bounds(node)) {
        results[0].data =
            centres.emplace_back(results[0].shape.element_count(), range->centre).data();
      } else {
        computed.push_back(evaluate(node.op, select_values(values, node.inputs), results));
      }
      for (size_t at = 0; at < results.size(); ++at) values[node.outputs[at]] = results[at];
    }
    const std::span<const float> centre = elements_of<float>(values[value]);
    return {centre.begin(), centre.end()};
  }

  /// Whether a warp's grid is bounded, with the identity as its centre. The kernel checks again.
  bool stays_near(const Node& warp, const Trials& trials) const {
    const ValueId grid = warp.inputs[1];
    const std::vector<Shape>& shapes = trials.shapes[0];
    const Shape& shape = shapes[grid];
    const bool are_sized = std::ranges::all_of(shapes, [](const Shape& s) { return is_known(s); });
    if (warp.inputs.size() > 2 || freedom_[grid] != Freedom::kBounded || !are_sized ||
        !ops::GridSample::keeps_sides(shapes[warp.inputs[0]], shape)) {
      return false;
    }
    const std::vector<float> centre = centre_of(grid, shapes);
    for (int64_t at = 0; at < std::ssize(centre); ++at) {
      const bool is_x = at % 2 == 0;
      const int64_t side = shape[is_x ? kWidth : kHeight];
      const int64_t pixel = at / 2 / (is_x ? 1 : shape[kWidth]) % side;
      const double position = (centre[at] + 1.0) / 2 * static_cast<double>(side) - 0.5;
      if (!(std::abs(position - static_cast<double>(pixel)) <= 1)) return false;
    }
    return true;
  }

  const Method& method_;
  Rebuilder builder_;
  // Both are by the source's values. A radius is a new value with the shape [1].
  std::vector<Freedom> freedom_;
  std::vector<ValueId> radii_;
};

}  // namespace

Graph bound_warps(Graph graph) {
  const auto is_warp = [](const Node& node) { return is_any<ops::GridSample>(node.op); };
  if (!takes_large_picture(graph.method) || std::ranges::none_of(graph.method.nodes, is_warp))
    return graph;
  const std::optional<Trials> trials = Trials::run(graph.method);
  return trials ? Bounder(graph).run(*trials) : std::move(graph);
}

}  // namespace lutra::compiler
