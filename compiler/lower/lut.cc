// ai.lutra's lookup tables, and those that are written as GridSample.
#include "runtime/ops/lut.h"

#include <ranges>

#include "compiler/ir/trace.h"
#include "compiler/lower/lowerings.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

template <class LutOp>
Lowered lookup(OnnxNode& node) {
  LutOp op;
  if constexpr (std::derived_from<LutOp, ops::LutSampling>) {
    using enum ops::LutInterpolation;
    op.interpolation = node.choice<ops::LutInterpolation>(
        "interpolation", {{"trilinear", kTrilinear}, {"tetrahedral", kTetrahedral}});
    op.clamp = node.flag("clamp");
  }
  Lowered outputs = node.apply(op, LutOp::kArity.min);
  while (outputs.size() < kOpDef<LutOp>.output_count) outputs.push_back(outputs.back() + 1);
  return outputs;
}

/// x * scale + shift.
struct Affine {
  double scale;
  double shift;

  /// Takes an earlier `x op constant` into this function. False if `op` is not affine.
  bool absorb(BinaryKind op, double constant) {
    if (op == BinaryKind::kAdd) shift += scale * constant;
    if (op == BinaryKind::kSub) shift -= scale * constant;
    if (op == BinaryKind::kMul) scale *= constant;
    if (op == BinaryKind::kDiv) scale /= constant;
    return op == BinaryKind::kAdd || op == BinaryKind::kSub || op == BinaryKind::kMul ||
           op == BinaryKind::kDiv;
  }
};

/// The input of a node that only adds or multiplies by one number, which `affine` takes over.
std::optional<ValueId> absorb_scalar(const Builder& graph, const Node& node, Affine& affine) {
  const std::optional<BinaryKind> kind = node.op.def().binary;
  if (!kind) return std::nullopt;
  const bool commutes = kind == BinaryKind::kAdd || kind == BinaryKind::kMul;
  const int side = commutes && graph.is_constant(node.inputs[0]) ? 1 : 0;
  const Operand scalar = graph.operand(node.inputs[1 - side]);
  const std::optional<float> number = single_float(scalar);
  if (!number || scalar.shape.rank() > graph.rank(node.inputs[side]) ||
      !affine.absorb(*kind, *number)) {
    return std::nullopt;
  }
  return node.inputs[side];
}

/// A grid runs from -1 to 1, and colours from 0 to 1. Models compute 2 * colour - 1, somewhere
/// among the steps that rearrange the picture. This repeats those steps without the arithmetic.
ValueId colours_of(Builder& graph, ValueId grid) {
  Affine affine{0.5, 0.5};
  std::vector<Node> moves;
  while (const Node* node = graph.producer(grid)) {
    if (is_any<ops::Transpose>(node->op) || node->op.def().keeps_bytes) {
      grid = moves.emplace_back(*node).inputs[0];
    } else if (const std::optional<ValueId> input = absorb_scalar(graph, *node, affine)) {
      grid = *input;
    } else {
      break;
    }
  }
  if (affine.scale != 1)
    grid = graph.add(ops::Mul{}, {grid, graph.scalar(static_cast<float>(affine.scale))});
  if (affine.shift != 0)
    grid = graph.add(ops::Add{}, {grid, graph.scalar(static_cast<float>(affine.shift))});
  for (Node& move : moves | std::views::reverse) {
    move.inputs[0] = grid;
    grid = graph.add(move.op, move.inputs);
  }
  return grid;
}

}  // namespace

ValueId add_grid_lookup(Builder& graph, ValueId table, ValueId grid) {
  or_refuse(expect_floats("grid", graph.operand(grid), 5));
  const ops::Lut3d op{{.clamp = true}};
  const ValueId colours = colours_of(graph, grid);

  // Taking off the usual added axis lets the transposes cancel.
  if (const auto unsqueeze = made_by<ops::Unsqueeze>(graph, colours)) {
    const Dims& added = unsqueeze->op.get<ops::Unsqueeze>().axes;
    if (added.rank() == 1 && added[0] >= 1 && added[0] <= 3) {
      const ValueId image = graph.transpose(unsqueeze->inputs[0], {0, 3, 1, 2});
      return graph.unsqueeze(graph.add(op, {image, table}), {added[0] + 1});
    }
  }
  const ValueId image = flatten_from(graph, graph.transpose(colours, {0, 4, 1, 2, 3}), 3);
  const ValueId shape =
      graph.add(ops::Concat{}, {graph.integers({0, 0, 0}), sizes_of(graph, colours, {2, 3})});
  return graph.add(ops::Reshape{}, {graph.add(op, {image, table}), shape});
}

Lowerings lut_lowerings() {
  return {
      {"ai.lutra.AdaptiveLut3d", lookup<ops::AdaptiveLut3d>, kPhotoOperator},
      {"ai.lutra.AdaptiveLut3dBackward", lookup<ops::AdaptiveLut3dBackward>, kPhotoOperator},
      {"ai.lutra.Lut3d", lookup<ops::Lut3d>, kPhotoOperator},
      {"ai.lutra.Lut3dBackward", lookup<ops::Lut3dBackward>, kPhotoOperator},
  };
}

}  // namespace lutra::compiler
