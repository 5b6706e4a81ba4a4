// The operators that ONNX Runtime's optimizers leave in a model. Each is spelled out again, and
// Lutra's own rules fuse what they can.
#include <map>

#include "compiler/lower/lowerings.h"
#include "runtime/ops/movement.h"

namespace lutra::compiler {

namespace {

using LazyInput = NodeDescription::Tensor;

/// The node's first inputs, for the operator that it extends.
std::vector<LazyInput> leading_inputs(OnnxNode& node, int count) {
  std::vector<LazyInput> inputs(count);
  for (int position = 0; position < std::min(count, node.input_count()); ++position) {
    if (node.has_input(position))
      inputs[position] = [&node, position] { return node.described(position); };
  }
  return inputs;
}

std::optional<ValueId> optional_input(const OnnxNode& node, int position) {
  return node.has_input(position) ? std::optional(node.input(position)) : std::nullopt;
}

ValueId plus_input(OnnxNode& node, ValueId x, int position) {
  return node.has_input(position) ? node.add(ops::Add{}, {x, node.input(position)}) : x;
}

/// An ONNX activation, with its attributes or Clip's bounds in their usual order.
struct Activation {
  std::optional<std::string> op;
  std::vector<float> parameters;

  ValueId apply(Builder& graph, ValueId x) const {
    static const std::map<std::string, std::vector<std::string>> names{
        {"Clip", {"min", "max"}},
        {"Elu", {"alpha"}},
        {"HardSigmoid", {"alpha", "beta"}},
        {"HardSwish", {}},
        {"LeakyRelu", {"alpha"}},
        {"Relu", {}},
        {"Selu", {"alpha", "gamma"}},
        {"Sigmoid", {}},
        {"Softplus", {}},
        {"Softsign", {}},
        {"Tanh", {}},
        {"ThresholdedRelu", {"alpha"}}};
    if (!op) return x;
    const auto found = names.find(*op);
    if (found == names.end()) refuse("attribute 'activation' = '", *op, "' is not supported");
    if (parameters.size() > found->second.size()) refuse(*op, " has too many parameters");
    GivenInputs inputs{x};
    Attributes attributes;
    for (size_t at = 0; at < parameters.size(); ++at) {
      if (*op == "Clip") {
        inputs.emplace_back(graph.number(parameters[at], graph.dtype(x)));
      } else {
        attributes.emplace_back(found->second[at], parameters[at]);
      }
    }
    return add_onnx(graph, *op, inputs, attributes);
  }
};

/// A fourth input is added before the activation.
template <bool kChannelsLast>
ValueId fused_conv(OnnxNode& node) {
  const Activation activation{node.text("activation"),
                              node.reals("activation_params").value_or(std::vector<float>())};
  Builder& graph = node.graph();
  std::vector<LazyInput> inputs = leading_inputs(node, 3);
  for (const int position : {0, 1}) {
    if (!kChannelsLast) break;
    inputs[position] = [&, position] {
      or_refuse(expect_between("an input's rank", graph.rank(node.input(position)), 3, 5));
      return Imported{to_channels_first(graph, node.input(position))};
    };
  }
  const ValueId result = lower_as(node, "Conv", std::move(inputs));
  return activation.apply(
      graph, plus_input(node, kChannelsLast ? to_channels_last(graph, result) : result, 3));
}

ValueId fused_gemm(OnnxNode& node) {
  Activation activation{node.text("activation"), {}};
  for (const auto* name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (const std::optional<float> number = node.real(name))
      activation.parameters.push_back(*number);
  }
  return activation.apply(node.graph(), lower_as(node, "Gemm", leading_inputs(node, 3)));
}

ValueId fused_matmul(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1);
  const bool swaps[] = {node.flag("transA"), node.flag("transB")};
  // The rows then come first, before the batch.
  const bool rotates[] = {node.flag("transBatchA"), node.flag("transBatchB")};
  Builder& graph = node.graph();
  const auto operand = [&](int position) {
    const ValueId value = node.input(position);
    const int rank = graph.rank(value);
    if (rank < 2) return value;
    Dims axes = rotates[position] ? join_dims({axis_range(1, rank - 1), {0, rank - 1}})
                                  : axis_range(0, rank);
    if (swaps[position]) std::swap(axes[rank - 2], axes[rank - 1]);
    return graph.transpose(value, axes);
  };
  const ValueId product = add_onnx(graph, "MatMul", {operand(0), operand(1)});
  return alpha == 1 ? product : node.build(Formula(product) * alpha);
}

auto gelu_after_bias(const char* approximation) {
  return [approximation](OnnxNode& node) {
    return add_onnx(node.graph(), "Gelu", {plus_input(node, node.input(0), 1)},
                    {{"approximate", std::string(approximation)}});
  };
}

ValueId quick_gelu(OnnxNode& node) {
  const float alpha = node.real("alpha").value_or(1.702F);
  const Formula x = node.term(0);
  return node.build(x * Formula(ops::Sigmoid{}, {alpha == 1 ? x : x * alpha}));
}

ValueId bias_split_gelu(OnnxNode& node) {
  Builder& graph = node.graph();
  const Lowered halves =
      lower_with(graph, *find_lowering("Split"), {plus_input(node, node.input(0), 1)},
                 {{"axis", int64_t{-1}}}, 2);
  return graph.add(ops::Mul{}, {halves[0], add_onnx(graph, "Gelu", {halves[1]})});
}

ValueId bias_add(OnnxNode& node) { return plus_input(node, plus_input(node, node.input(0), 1), 2); }

/// (x, skip, scale, shift unless it is simplified, bias). The last output is the sum.
template <bool kIsSimplified>
Lowered skip_layer_norm(OnnxNode& node) {
  const Attributes epsilon{{"epsilon", node.real("epsilon").value_or(1e-12F)}};
  Builder& graph = node.graph();
  const ValueId sum = plus_input(node, plus_input(node, node.input(0), kIsSimplified ? 3 : 4), 1);
  GivenInputs inputs{sum, node.input(2)};
  if (!kIsSimplified) inputs.push_back(optional_input(node, 3));
  Lowered outputs = lower_with(graph, *find_lowering("LayerNormalization"), inputs, epsilon, 3);
  if (kIsSimplified) outputs[0] = add_onnx(graph, "RMSNormalization", inputs, epsilon);
  outputs.push_back(sum);
  return outputs;
}

ValueId group_norm(OnnxNode& node) {
  const Attributes attributes{{"epsilon", node.real("epsilon").value_or(1e-5F)},
                              {"num_groups", OnnxNode::required("groups", node.integer("groups"))}};
  const bool has_swish = node.flag("activation");
  const bool channels_last = node.flag("channels_last", true);
  Builder& graph = node.graph();
  or_refuse(expect_rank("input", graph.operand(node.input(0)), 4));
  const ValueId x = channels_last ? to_channels_first(graph, node.input(0)) : node.input(0);
  ValueId result =
      add_onnx(graph, "GroupNormalization", {x, node.input(1), node.input(2)}, attributes);
  if (channels_last) result = to_channels_last(graph, result);
  return has_swish ? graph.add(ops::Silu{}, {result}) : result;
}

/// What Attention and MultiHeadAttention share.
class Heads {
 public:
  explicit Heads(OnnxNode& node)
      : node_(node),
        count_(OnnxNode::required("num_heads", node.integer("num_heads"))),
        attributes_{{"is_causal", int64_t{node.flag("unidirectional")}}},
        masked_(node.real("mask_filter_value").value_or(-10000)) {
    if (const float scale = node.real("scale").value_or(0); scale != 0)
      attributes_.emplace_back("scale", scale);
  }

  /// Queries, keys and values are [B, L, heads * D] or [B, heads, L, D]. The result is the first.
  ValueId attend(std::array<ValueId, 3> parts, int mask_position, int bias_position) const {
    Builder& graph = node_.graph();
    for (ValueId& part : parts) part = split_heads(graph, part, count_);
    std::optional<ValueId> bias = optional_input(node_, bias_position);
    if (node_.has_input(mask_position)) {
      const Formula hidden = select(is_visible(node_.input(mask_position), parts[1]), 0,
                                    Formula(graph.number(masked_, graph.dtype(parts[0]))));
      bias = node_.build(bias ? hidden + Formula(*bias) : hidden);
    }
    const ValueId result =
        add_onnx(graph, "Attention", {parts[0], parts[1], parts[2], bias}, attributes_);
    return flatten_from(graph, graph.transpose(result, {0, 2, 1, 3}), 2);
  }

 private:
  /// A mask has each sequence's length [B], or a flag for each key [B, L] or [B, queries, L].
  Formula is_visible(ValueId mask, ValueId keys) const {
    Builder& graph = node_.graph();
    const int rank = graph.rank(mask);
    or_refuse(expect_between("the mask's rank", rank, 1, 3));
    const Formula spread =
        cast(Formula(graph.unsqueeze(mask, axis_range(1, 5 - rank))), DType::kInt64);
    if (rank > 1) return 0 < spread;
    return Formula(count_up(graph, sizes_of(graph, keys, {2}))) < spread;
  }

  OnnxNode& node_;
  int64_t count_;
  Attributes attributes_;
  float masked_;
};

void refuse_input(const OnnxNode& node, int position, std::string_view role) {
  if (node.has_input(position)) refuse("its input '", role, "' is not supported");
}

/// (x, weight [D, queries + keys + values], bias, mask, past, attention bias).
ValueId attention(OnnxNode& node) {
  const Heads heads(node);
  const std::optional<Ints> sizes = node.integers("qkv_hidden_sizes");
  if (node.flag("do_rotary")) refuse("attribute 'do_rotary' is not supported");
  refuse_input(node, 4, "past");
  Builder& graph = node.graph();
  const ValueId all = plus_input(node, multiply(graph, node.input(0), node.input(1)), 2);
  const Lowered parts =
      lower_with(graph, *find_lowering("Split"),
                 {all, sizes ? std::optional(graph.integers(*sizes)) : std::nullopt},
                 {{"axis", int64_t{-1}}}, 3);
  return heads.attend({parts[0], parts[1], parts[2]}, 3, 5);
}

/// (queries, keys, values, bias, mask, attention bias). The first or the second may hold those that
/// follow it, as [B, L, heads, 3 or 2, D].
ValueId multi_head_attention(OnnxNode& node) {
  const Heads heads(node);
  Builder& graph = node.graph();
  std::vector<ValueId> parts;
  for (int position = 0; parts.size() < 3; ++position) {
    const ValueId given = node.input(position);
    if (graph.rank(given) != 5) parts.push_back(given);
    for (int64_t index = 0; graph.rank(given) == 5 && parts.size() < 3; ++index)
      parts.push_back(flatten_from(graph, pick(graph, given, 3, index), 2));
  }
  ValueId start = graph.integers({0});
  for (ValueId& part : parts) {
    // Keys and values that are already split into heads take no bias.
    if (!node.has_input(3) || graph.rank(part) != 3) continue;
    const ValueId end = graph.add(ops::Add{}, {start, sizes_of(graph, part, {2})});
    const ValueId bias =
        graph.add(ops::Slice{{0}}, {node.input(3), std::exchange(start, end), end});
    part = graph.add(ops::Add{}, {part, bias});
  }
  return heads.attend({parts[0], parts[1], parts[2]}, 4, 5);
}

auto same_as(std::string_view op) {
  return [op](OnnxNode& node) { return find_lowering(op)->lower(node); };
}

}  // namespace

Lowerings fused_lowerings() {
  constexpr std::string_view kNoPast = "No past keys and values.";
  return {
      {"SimplifiedLayerNormalization", same_as("RMSNormalization")},
      {"com.microsoft.Attention", attention, kNoPast},
      {"com.microsoft.BiasAdd", bias_add},
      {"com.microsoft.BiasGelu", gelu_after_bias("none")},
      {"com.microsoft.BiasSplitGelu", bias_split_gelu},
      {"com.microsoft.FastGelu", gelu_after_bias("tanh")},
      {"com.microsoft.FusedConv", fused_conv<false>},
      {"com.microsoft.FusedGemm", fused_gemm},
      {"com.microsoft.FusedMatMul", fused_matmul},
      {"com.microsoft.Gelu", gelu_after_bias("none")},
      {"com.microsoft.GridSample", same_as("GridSample")},
      {"com.microsoft.GroupNorm", group_norm},
      {"com.microsoft.MultiHeadAttention", multi_head_attention, kNoPast},
      {"com.microsoft.NhwcConv", fused_conv<true>},
      {"com.microsoft.QuickGelu", quick_gelu},
      {"com.microsoft.SkipLayerNormalization", skip_layer_norm<false>},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skip_layer_norm<true>},
      {"com.microsoft.TransposeMatMul", fused_matmul},
  };
}

}  // namespace lutra::compiler
