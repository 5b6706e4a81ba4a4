// Matrix products. A constant right side makes a linear layer, whose weights are packed once.
#include "compiler/onnx/lowerings.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/matmul.h"

namespace lutra::compiler {

namespace {

ValueId multiply(Builder& graph, ValueId a, ValueId b) {
  if (graph.is_constant(b) && graph.rank(b) == 2) {
    return graph.add(ops::Linear{}, {a, graph.transpose(b, {1, 0})});
  }
  return graph.add(ops::MatMul{}, {a, b});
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
    return factor == 1 ? value : graph.add(ops::Mul{}, {value, graph.scalar(factor)});
  };
  const ValueId a = matrix(0);
  const ValueId product = scaled(multiply(graph, a, matrix(1)), alpha);
  if (!node.has_input(2) || beta == 0) return product;
  return graph.add(ops::Add{}, {product, scaled(node.input(2), beta)});
}

}  // namespace

Lowerings matmul_lowerings() { return {{"Gemm", gemm}, {"MatMul", matmul}}; }

}  // namespace lutra::compiler
