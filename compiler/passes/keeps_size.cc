#include "compiler/passes/keeps_size.h"

#include "compiler/ir/folding.h"
#include "host/error.h"
#include "runtime/ops/custom.h"
#include "runtime/plan/schedule.h"

namespace lutra::compiler {

namespace {

/// The shape of `value` for these shapes of the inputs, unless those are refused or data decides
/// it.
std::optional<Shape> shape_for(const Method& method, const ShapeArithmetic& arithmetic,
                               std::span<const Shape> inputs, ValueId value) {
  std::vector<Operand> values = method.values;
  for (size_t at = 0; at < inputs.size(); ++at) values[method.inputs[at].value].shape = inputs[at];
  std::vector<std::vector<Buffer>> sizes;
  for (const Node& node : method.nodes) {
    const std::vector<Operand> operands = select_values(values, node.inputs);
    Result<std::vector<Operand>> results = node.op.infer(operands);
    if (!results) return std::nullopt;
    const bool has_data = node.op.def().reads_only_shapes ||
                          std::ranges::count(operands, nullptr, &Operand::data) == 0;
    const auto is_sized = [](const Operand& each) { return is_known(each.shape); };
    if (arithmetic.nodes[method.index_of(node)] && has_data && !is_any<ops::Custom>(node.op) &&
        std::ranges::all_of(operands, is_sized) && std::ranges::all_of(*results, is_sized)) {
      try {
        sizes.push_back(evaluate(node.op, operands, *results));
      } catch (const Refusal&) {
        return std::nullopt;
      }
    }
    for (size_t at = 0; at < results->size(); ++at) values[node.outputs[at]] = (*results)[at];
  }
  return values[value].shape;
}

}  // namespace

bool keeps_size(const Graph& graph, size_t position, const Dims& input_axes, ValueId value,
                const Dims& value_axes) {
  constexpr Pair kTrials[] = {{384, 640}, {331, 509}};
  const Method& method = graph.method;
  const ShapeArithmetic arithmetic = find_shape_arithmetic(method);
  std::vector shapes =
      map_list(method.inputs, [](const MethodInput& each) { return each.info.shapes[0].min; });
  const ShapeRange& range = method.inputs[position].info.shapes[0];
  bool has_run = false;
  for (const Pair& trial : kTrials) {
    Shape& picture = shapes[position];
    for (int side = 0; side < 2; ++side) {
      const int64_t axis = input_axes[side];
      picture[axis] = std::clamp(trial[side], range.min[axis], range.max[axis]);
    }
    const std::optional<Shape> result = shape_for(method, arithmetic, shapes, value);
    if (!result) continue;
    if ((*result)[value_axes[0]] != picture[input_axes[0]] ||
        (*result)[value_axes[1]] != picture[input_axes[1]]) {
      return false;
    }
    has_run = true;
  }
  return has_run;
}

}  // namespace lutra::compiler
