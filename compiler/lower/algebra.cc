// Fourier transforms, inverses and determinants.
#include "compiler/lower/lowerings.h"
#include "runtime/ops/fourier.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/solve.h"

namespace lutra::compiler {

namespace {

/// The last axis holds each number's parts.
ValueId dft(OnnxNode& node) {
  ops::Fourier op{.inverse = node.flag("inverse"), .one_sided = node.flag("onesided")};
  Ints axes{node.opset() < 20 ? node.integer("axis").value_or(1) : -2};
  Builder& graph = node.graph();
  const ValueId x = node.input(0);
  if (node.opset() >= 20 && node.has_input(2)) axes = node.constant_integers(2, "the axis");
  if (axes.size() != 1) refuse("it has ", axes.size(), " axes, expected 1");
  op.axis = positive_axis(axes[0], graph.rank(x));
  op.part_axis = graph.rank(x) - 1;
  if (op.inverse) op.scale = ops::FourierScale::kLength;
  const Formula size(sizes_of(graph, x, {op.axis}));
  const ValueId length = node.has_input(1) ? as_vector(graph, node.input(1))
                                           : node.build(op.mirrors() ? 2 * (size - 1) : size);
  return graph.add(op, {x, length});
}

void expect_matrices(const Builder& graph, ValueId value) {
  or_refuse(expect_between("a matrix's rank", graph.rank(value), 2, Shape::kMaxRank));
}

ValueId determinant(OnnxNode& node) {
  Builder& graph = node.graph();
  const ValueId a = node.input(0);
  expect_matrices(graph, a);
  return add_solve(graph, a, slice(graph, a, graph.rank(a) - 1, 0, 0), false) + 1;
}

}  // namespace

ValueId add_solve(Builder& graph, ValueId a, ValueId b, bool checks) {
  expect_matrices(graph, a);
  expect_matrices(graph, b);
  const auto spread = [&](ValueId value, ValueId other) {
    const Dims batch = axis_range(0, graph.rank(other) - 2);
    const Shape own = sub_dims(graph.shape(value), 0, graph.rank(value) - 2);
    if (is_known(own) && own == select_dims(graph.shape(other), batch)) return value;
    const ValueId shape = join(graph, {sizes_of(graph, other, batch), graph.integers({1, 1})});
    return graph.add(ops::Expand{}, {value, shape});
  };
  const ValueId matrices = spread(a, b);
  return graph.add(ops::Solve{checks}, {matrices, spread(b, a)});
}

ValueId add_inverse(Builder& graph, ValueId a, bool checks) {
  expect_matrices(graph, a);
  const Formula rows(positions_along(graph, a, graph.rank(a) - 2));
  const Formula cols(positions_along(graph, a, graph.rank(a) - 1));
  const ValueId identity = cast(equal(rows, cols), graph.dtype(a)).build(graph);
  return graph.add(ops::Solve{checks},
                   {a, graph.add(ops::Expand{}, {identity, shape_of(graph, a)})});
}

Lowerings algebra_lowerings() {
  constexpr std::string_view kSmall = "At most 512 rows. Reference kernel.";
  return {
      {"DFT", dft,
       "A constant axis. Any length up to 2^20, though time grows with its largest prime factor."},
      {"Det", determinant, kSmall},
      {"com.microsoft.Inverse",
       [](OnnxNode& node) { return add_inverse(node.graph(), node.input(0), false); }, kSmall},
  };
}

}  // namespace lutra::compiler
