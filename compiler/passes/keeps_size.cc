#include "compiler/passes/keeps_size.h"

#include "compiler/ir/trials.h"
#include "host/error.h"

namespace lutra::compiler {

bool keeps_size(const Graph& graph, size_t position, const Dims& input_axes, ValueId value,
                const Dims& value_axes) {
  constexpr Pair kTrials[] = {{384, 640}, {331, 509}};
  const Method& method = graph.method;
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
    const std::optional<std::vector<Shape>> all = shapes_for(method, shapes);
    if (!all) continue;
    if ((*all)[value][value_axes[0]] != picture[input_axes[0]] ||
        (*all)[value][value_axes[1]] != picture[input_axes[1]]) {
      return false;
    }
    has_run = true;
  }
  return has_run;
}

}  // namespace lutra::compiler
