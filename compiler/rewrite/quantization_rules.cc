// A backend finds an integer layer as dequantize, layer, quantize. So transposes, and the axis that
// turns a sequence into an image, act on the integers, outside that. The layout pass carries them
// past each quantize, and this rule lifts them above each dequantize. No value is rounded twice,
// and each reader keeps its own scale.
#include "compiler/rewrite/rules.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/quantize.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler::rewrite {

Rules quantization_rules() {
  const Pattern real = shared_node<ops::Dequantize>({});
  const Pattern moved = either(
      {node<ops::Transpose>({real}), node<ops::Squeeze>({real}), node<ops::Unsqueeze>({real})});
  const auto move_integers = [=](const Match& m) {
    const Op move = m.node(moved).op;
    const Node dequantize = m.node(real);
    const int rank = m.shape(real).rank();
    std::vector<ValueId> inputs = dequantize.inputs;
    for (ValueId& input : inputs) {
      const int lacking = rank - m.graph.rank(input);
      const bool is_shared_scalar = lacking == rank && &input != inputs.data();
      if (is_shared_scalar) continue;
      input = m.graph.add(move, {m.graph.unsqueeze(input, axis_range(0, lacking))});
    }
    m.graph.name_nodes(dequantize.name);
    return m.graph.add(dequantize.op, inputs);
  };
  return {{"layout before dequantize", moved, move_integers}};
}

}  // namespace lutra::compiler::rewrite
