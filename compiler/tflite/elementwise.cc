// Arithmetic, activations, comparisons and conversions.
#include <cmath>
#include <numbers>

#include "compiler/tflite/node.h"

namespace lutra::compiler::tflite {

namespace {

/// An ONNX operator on all the inputs.
auto as_onnx(std::string_view op) {
  return [op](const Node& node) {
    GivenInputs inputs(node.input_count());
    for (int position = 0; position < node.input_count(); ++position)
      inputs[position] = node.input(position);
    return node.onnx(op, inputs);
  };
}

template <class Table>
auto with_activation(std::string_view op) {
  return [op](const Node& node) {
    return node.activate(as_onnx(op)(node), node.options<Table>().activation);
  };
}

auto unary(Formula (*function)(const Formula& x)) {
  return [function](const Node& node) { return node.build(function(node.term(0))); };
}

auto binary(Formula (*function)(const Formula& a, const Formula& b)) {
  return [function](const Node& node) {
    const Formula a = node.term(0);
    return node.build(function(a, node.term(1)));
  };
}

auto clamp_to(float low, float high) {
  return [=](const Node& node) { return node.add(ops::Clamp{{}, low, high}, {node.input(0)}); };
}

bool has_floats(const Node& node) {
  return contains(kFloatTypes, node.graph().dtype(node.input(0)));
}

/// The remainder has the divisor's sign.
ValueId floor_mod(const Node& node) {
  const ValueId x = node.input(0);
  const ValueId divisor = node.input(1);
  if (!has_floats(node)) return node.onnx("Mod", {x, divisor});
  const Formula rest(node.onnx("Mod", {x, divisor}, {{"fmod", int64_t{1}}}));
  return node.build(select(sign(rest) * sign(Formula(divisor)) < 0, rest + Formula(divisor), rest));
}

ValueId floor_divide(const Node& node) {
  const Formula x = node.term(0);
  if (has_floats(node)) return node.build({ops::Floor{}, {x / node.term(1)}});
  const Formula whole = x - Formula(floor_mod(node));
  return node.build(whole / node.term(1));
}

ValueId angle(const Node& node) {
  const Formula y = node.term(0);
  const Formula x = node.term(1);
  const Formula slope = select(equal(y, 0), y, y / x);
  const Formula pi(node.graph().number(std::numbers::pi, node.graph().dtype(node.input(0))));
  return node.build(Formula(node.onnx("Atan", {node.build(slope)})) +
                    select(x < 0, select(y < 0, -pi, pi), 0));
}

ValueId leaky_relu(const Node& node) {
  return node.onnx("LeakyRelu", {node.input(0)}, {{"alpha", node.options<fb::LeakyRelu>().alpha}});
}

ValueId gelu(const Node& node) {
  const std::string form = node.options<fb::Gelu>().is_approximate ? "tanh" : "none";
  return node.onnx("Gelu", {node.input(0)}, {{"approximate", form}});
}

/// The older form lets a vector choose along the first axis.
ValueId select_rows(const Node& node) {
  Builder& graph = node.graph();
  const ValueId given = node.input(0);
  const ValueId x = node.input(1);
  const ValueId condition =
      graph.rank(given) == 1 ? along_axis(graph, given, 0, graph.rank(x)) : given;
  return node.onnx("Where", {condition, x, node.input(2)});
}

/// A cast reads integers as they are stored. To a narrower one it wraps.
ValueId convert(const Node& node) {
  const fb::Type to = node.output_tensor(0).type();
  return node.graph().cast(node.stored(0),
                           to == fb::Type::INT16 ? held_dtype(to) : outer_dtype(to));
}

/// Rounds to a range that is nudged until it holds zero.
ValueId fake_quantize(const Node& node) {
  const auto options = node.options<fb::FakeQuant>();
  or_refuse(expect_between("the number of bits", options.bits, 2, 16));
  if (!std::isless(options.low, options.high)) refuse("its range is empty");
  const float first = options.is_narrow ? 1 : 0;
  const auto last = static_cast<float>((1 << options.bits) - 1);
  const float scale = (options.high - options.low) / (last - first);
  const float zero = std::round(std::fmin(std::fmax(first - options.low / scale, first), last));
  const float low = (first - zero) * scale;
  const Formula clamped(ops::Clamp{{}, low, (last - zero) * scale}, {node.term(0)});
  return node.build(Formula(ops::Floor{}, {(clamped - low) / scale + 0.5}) * scale + low);
}

Formula part_of(const Node& node, int64_t part) {
  if (node.input_tensor(0).type() != fb::Type::COMPLEX64) refuse("its input is not COMPLEX64");
  const ValueId x = node.stored(0);
  return Formula(pick(node.graph(), x, node.graph().rank(x) - 1, part));
}

ValueId magnitude(const Node& node) {
  const Formula real = part_of(node, 0);
  const Formula imaginary = part_of(node, 1);
  return node.build(sqrt(real * real + imaginary * imaginary));
}

template <bool kIsNormal>
ValueId random(const Node& node) {
  const auto options = node.options<fb::Random>();
  const bool has_seed = options.seed != 0 || options.second_seed != 0;
  const uint64_t seed = static_cast<uint64_t>(options.seed) << 32 ^ options.second_seed;
  return add_noise(node.graph(), node.sizes(0), kIsNormal,
                   has_seed ? std::optional<int64_t>(seed) : std::nullopt);
}

/// The input's and the output's own quantization do all the work.
ValueId same_numbers(const Node& node) { return node.input(0); }

}  // namespace

Lowerings elementwise_lowerings() {
  constexpr std::string_view kNoise = "See [Noise](onnx.md#noise).";
  return {
      {"ABS", as_onnx("Abs")},
      {"ADD", with_activation<fb::Add>("Add")},
      {"ADD_N", as_onnx("Sum")},
      {"ATAN2", angle},
      {"BITWISE_XOR", as_onnx("BitwiseXor")},
      {"CAST", convert},
      {"CEIL", as_onnx("Ceil")},
      {"COMPLEX_ABS", magnitude},
      {"COS", as_onnx("Cos")},
      {"DENSIFY", [](const Node& node) { return node.stored(0); }},
      {"DEQUANTIZE", same_numbers},
      {"DIV", with_activation<fb::Div>("Div")},
      {"ELU", as_onnx("Elu")},
      {"EQUAL", as_onnx("Equal")},
      {"EXP", as_onnx("Exp")},
      {"FAKE_QUANT", fake_quantize},
      {"FLOOR", as_onnx("Floor")},
      {"FLOOR_DIV", floor_divide},
      {"FLOOR_MOD", floor_mod},
      {"GELU", gelu},
      {"GREATER", as_onnx("Greater")},
      {"GREATER_EQUAL", as_onnx("GreaterOrEqual")},
      {"HARD_SWISH", as_onnx("HardSwish")},
      {"IMAG", [](const Node& node) { return node.build(part_of(node, 1)); }},
      {"LEAKY_RELU", leaky_relu},
      {"LESS", as_onnx("Less")},
      {"LESS_EQUAL", as_onnx("LessOrEqual")},
      {"LOG", as_onnx("Log")},
      {"LOGICAL_AND", as_onnx("And")},
      {"LOGICAL_NOT", as_onnx("Not")},
      {"LOGICAL_OR", as_onnx("Or")},
      {"LOGISTIC", as_onnx("Sigmoid")},
      {"MAXIMUM", as_onnx("Max")},
      {"MINIMUM", as_onnx("Min")},
      {"MUL", with_activation<fb::Mul>("Mul")},
      {"NEG", as_onnx("Neg")},
      {"NOT_EQUAL", [](const Node& node) { return node.onnx("Not", {as_onnx("Equal")(node)}); }},
      {"POW", as_onnx("Pow")},
      {"PRELU", as_onnx("PRelu")},
      {"QUANTIZE", same_numbers},
      {"RANDOM_STANDARD_NORMAL", random<true>, kNoise},
      {"RANDOM_UNIFORM", random<false>, kNoise},
      {"REAL", [](const Node& node) { return node.build(part_of(node, 0)); }},
      {"RELU", as_onnx("Relu")},
      {"RELU6", clamp_to(0, 6)},
      {"RELU_0_TO_1", clamp_to(0, 1)},
      {"RELU_N1_TO_1", clamp_to(-1, 1)},
      {"ROUND", as_onnx("Round")},
      {"RSQRT", unary([](const Formula& x) { return 1 / sqrt(x); })},
      {"SELECT", select_rows},
      {"SELECT_V2", as_onnx("Where")},
      {"SIGN", as_onnx("Sign")},
      {"SIN", as_onnx("Sin")},
      {"SQRT", as_onnx("Sqrt")},
      {"SQUARE", unary([](const Formula& x) { return x * x; })},
      {"SQUARED_DIFFERENCE", binary([](const Formula& a, const Formula& b) {
         const Formula difference = a - b;
         return difference * difference;
       })},
      {"SUB", with_activation<fb::Sub>("Sub")},
      {"TANH", as_onnx("Tanh")},
  };
}

}  // namespace lutra::compiler::tflite
