// ONNX's Attention, spelled out. A rewrite fuses it, as it does any model's own.
#include <cmath>

#include "compiler/lower/lowerings.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/norm.h"
#include "runtime/ops/shape.h"

namespace lutra::compiler {

namespace {

enum OnnxInput : uint8_t { kQueries, kKeys, kValues, kMask, kPastKeys, kPastValues };
enum Axis : uint8_t { kHeads = 1, kTokens, kDepth };
constexpr Dims kSwapHeadsAndTokens{0, kTokens, kHeads, kDepth};

/// Repeats each head of keys or values for the queries that share it.
ValueId share_heads(Builder& graph, ValueId x, ValueId queries) {
  const int64_t own = graph.shape(x)[kHeads];
  if (own == 1 || (is_known(own) && own == graph.shape(queries)[kHeads])) return x;
  const Formula wanted(sizes_of(graph, queries, {kHeads}));
  const ValueId repeats = (wanted / Formula(sizes_of(graph, x, {kHeads}))).build(graph);
  const ValueId repeated =
      graph.add(ops::Expand{},
                {graph.unsqueeze(x, {kTokens}), join(graph, {repeats, graph.integers({1, 1})})});
  return merge_axes(graph, repeated, {kHeads, kTokens + 1});
}

Formula forbid_unless(Builder& graph, const Formula& allowed, DType dtype) {
  return select(allowed, 0, Formula(graph.number(-HUGE_VAL, dtype)));
}

/// What is added to the scores, if anything. A causal query sees the past, and keys up to its own.
std::optional<Formula> bias_of(OnnxNode& node, bool is_causal, ValueId queries, ValueId keys) {
  Builder& graph = node.graph();
  const DType dtype = graph.dtype(queries);
  std::optional<Formula> bias;
  if (node.has_input(kMask)) {
    const bool is_bool = graph.dtype(node.input(kMask)) == DType::kBool;
    bias = is_bool ? forbid_unless(graph, node.term(kMask), dtype) : node.term(kMask);
  }
  if (!is_causal) return bias;
  Formula newest(positions_along(graph, queries, kTokens));
  if (node.has_input(kPastKeys)) {
    newest = newest + Formula(sizes_of(graph, node.input(kPastKeys), {kTokens}));
  }
  const Formula seen = Formula(count_up(graph, sizes_of(graph, keys, {kTokens}))) <= newest;
  return bias ? *bias + forbid_unless(graph, seen, dtype) : forbid_unless(graph, seen, dtype);
}

Lowered attention(OnnxNode& node) {
  const bool is_causal = node.flag("is_causal");
  const std::optional<int64_t> query_heads = node.integer("q_num_heads");
  const std::optional<int64_t> key_heads = node.integer("kv_num_heads");
  const std::optional<float> scale = node.real("scale");
  const float cap = node.real("softcap").value_or(0);
  node.ignore("qk_matmul_output_mode");  // It concerns only the output of scores.
  node.ignore("softmax_precision");      // It is always float32.
  Builder& graph = node.graph();
  const auto with_past = [&](OnnxInput present, OnnxInput past) {
    const ValueId x = split_heads(graph, node.input(present), key_heads);
    return node.has_input(past) ? graph.add(ops::Concat{kTokens}, {node.input(past), x}) : x;
  };
  const ValueId queries = split_heads(graph, node.input(kQueries), query_heads);
  const ValueId keys = with_past(kKeys, kPastKeys);
  const ValueId values = with_past(kValues, kPastValues);

  const Formula products(graph.add(
      ops::MatMul{},
      {queries, graph.transpose(share_heads(graph, keys, queries), {0, kHeads, kDepth, kTokens})}));
  const Formula depth = cast(Formula(sizes_of(graph, queries, {kDepth})), graph.dtype(queries));
  Formula scores = products * (scale ? Formula(*scale) : 1 / sqrt(depth));
  const std::optional<Formula> bias = bias_of(node, is_causal, queries, keys);
  if (cap != 0 && bias) refuse("attribute 'softcap' is not supported with a mask");
  if (cap != 0) scores = cap * tanh(scores / cap);
  const ValueId weights = node.build({ops::Softmax{kDepth}, {bias ? scores + *bias : scores}});
  ValueId result = graph.add(ops::MatMul{}, {weights, share_heads(graph, values, queries)});
  if (graph.rank(node.input(kQueries)) == 3) {
    result = flatten_from(graph, graph.transpose(result, kSwapHeadsAndTokens), 2);
  }
  return {result, keys, values};
}

/// (x, cosines, sines, optional positions): turns pairs of each head's features.
ValueId rotary_embedding(OnnxNode& node) {
  const bool is_interleaved = node.flag("interleaved");
  const std::optional<int64_t> heads = node.integer("num_heads");
  const int64_t given_depth = node.integer("rotary_embedding_dim").value_or(0);
  Builder& graph = node.graph();
  const ValueId x = split_heads(graph, node.input(0), heads);
  const int64_t depth = given_depth != 0 ? given_depth : graph.shape(x)[kDepth];
  if (!is_known(depth)) refuse("the size of a head must be fixed");
  or_refuse(expect_between("the number of features that turn", depth, 2, kMaxStep));
  const auto table = [&](int position) {
    ValueId rows = node.input(position);
    if (node.has_input(3)) rows = add_onnx(graph, "Gather", {rows, node.input(3)});
    or_refuse(expect_rank("a table, by token,", graph.operand(rows), 3));
    return Formula(graph.unsqueeze(slice(graph, rows, 2, 0, depth / 2), {kHeads}));
  };
  const auto half = [&](int64_t which) {
    return Formula(is_interleaved
                       ? slice(graph, x, kDepth, which, depth, 2)
                       : slice(graph, x, kDepth, which * depth / 2, (which + 1) * depth / 2));
  };
  const std::array terms{table(1), table(2), half(0), half(1)};
  const auto& [cosine, sine, real, imaginary] = terms;
  const int64_t axis = is_interleaved ? kDepth + 1 : kDepth;
  const auto part = [&](const Formula& turned) {
    return graph.unsqueeze(node.build(turned), {axis});
  };
  const ValueId pairs = graph.add(ops::Concat{axis}, {part(real * cosine - imaginary * sine),
                                                      part(real * sine + imaginary * cosine)});
  const ValueId result =
      graph.add(ops::Concat{kDepth},
                {flatten_from(graph, pairs, kDepth), slice(graph, x, kDepth, depth, INT64_MAX)});
  if (graph.rank(node.input(0)) == 4) return result;
  return flatten_from(graph, graph.transpose(result, kSwapHeadsAndTokens), 2);
}

}  // namespace

ValueId split_heads(Builder& graph, ValueId x, std::optional<int64_t> heads) {
  if (graph.rank(x) == 4) return x;
  or_refuse(expect_rank("an input", graph.operand(x), 3));
  if (!heads) refuse("an input of rank 3 needs its number of heads");
  or_refuse(expect_between("the number of heads", *heads, 1, kMaxStep));
  return graph.transpose(graph.add(ops::Reshape{}, {x, graph.integers({0, 0, *heads, -1})}),
                         kSwapHeadsAndTokens);
}

Lowerings attention_lowerings() {
  return {{"Attention", attention,
           "No output of scores, no `nonpad_kv_seqlen`, and no `softcap` with a mask."},
          {"RotaryEmbedding", rotary_embedding}};
}

}  // namespace lutra::compiler
