// Matrix products. A constant right side makes a linear layer, whose weights are packed once.
#include "runtime/ops/matmul.h"

#include "compiler/ir/trace.h"
#include "compiler/lower/lowerings.h"
#include "runtime/ops/reduce.h"

namespace lutra::compiler {

namespace {

/// Models multiply only small integer matrices, so all the terms are made and then added.
ValueId multiply_integers(Builder& graph, ValueId a, ValueId b) {
  or_refuse(ops::MatMul::infer(std::array{Operand{DType::kFloat32, graph.shape(a)},
                                          Operand{DType::kFloat32, graph.shape(b)}})
                .error());
  const ValueId terms = graph.add(
      ops::Mul{}, {graph.unsqueeze(a, {graph.rank(a)}), graph.unsqueeze(b, {graph.rank(b) - 2})});
  const Dims depth{graph.rank(terms) - 2};
  return graph.squeeze(graph.add(ops::ReduceSum{{depth}}, {terms}), depth);
}

/// A vector takes part as a matrix, and the axis that this adds is dropped from the product.
ValueId matmul(OnnxNode& node) {
  Builder& graph = node.graph();
  const ValueId a = node.input(0);
  const ValueId b = node.input(1);
  const bool is_row = graph.rank(a) == 1;
  const bool is_column = graph.rank(b) == 1;
  const ValueId left = is_row ? graph.unsqueeze(a, {0}) : a;
  const ValueId product = multiply(graph, left, is_column ? graph.unsqueeze(b, {1}) : b);
  const int rank = graph.rank(product);
  return graph.squeeze(product,
                       axis_range(is_row ? rank - 2 : rank - 1, is_column ? rank : rank - 1));
}

ValueId gemm(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1);
  const float beta = node.real("beta").value_or(1);
  const bool transposed[] = {node.flag("transA"), node.flag("transB")};
  Builder& graph = node.graph();
  const auto matrix = [&](int position) {
    const ValueId value = node.input(position);
    or_refuse(expect_rank(position == 0 ? "A" : "B", graph.operand(value), 2));
    return transposed[position] ? graph.transpose(value, {1, 0}) : value;
  };
  const auto scaled = [&](ValueId value, float factor) {
    if (factor != 1) or_refuse(expect_dtype("a scaled term", graph.operand(value), kFloatTypes));
    return factor == 1 ? value : node.build(Formula(value) * factor);
  };
  const ValueId a = matrix(0);
  const ValueId b = node.input(1);
  // A weight that is stored as a linear layer's need not be transposed and back.
  const bool is_linear = transposed[1] && graph.dtype(b) == DType::kFloat32 && is_weight(graph, b);
  const ValueId product =
      scaled(is_linear ? graph.add(ops::Linear{}, {a, b}) : multiply(graph, a, matrix(1)), alpha);
  if (!node.has_input(2) || beta == 0) return product;
  return graph.add(ops::Add{}, {product, scaled(node.input(2), beta)});
}

}  // namespace

ValueId multiply(Builder& graph, ValueId a, ValueId b) {
  if (!contains(kFloatTypes, graph.dtype(a))) return multiply_integers(graph, a, b);
  if (graph.rank(b) == 2 && is_weight(graph, b)) {
    return graph.add(ops::Linear{}, {a, graph.transpose(b, {1, 0})});
  }
  return graph.add(ops::MatMul{}, {a, b});
}

Lowerings matmul_lowerings() { return {{"Gemm", gemm}, {"MatMul", matmul}}; }

}  // namespace lutra::compiler
