// Operators that compute each output element from the same element of their inputs.
#pragma once

#include <cmath>
#include <limits>

#include "runtime/ops/op.h"

namespace lutra::ops {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// `kReasons` make its input sensitive.
template <DTypeSet Types = kFloatTypes, Sensitivity kReasons = 0>
struct Unary {
  static constexpr Arity kArity{1, 1};
  static constexpr bool kInPlace = true;

  static Result<Operand> infer(Operands inputs) {
    LUTRA_TRY(expect_dtype("input", inputs[0], Types));
    return inputs[0];
  }
  static Sensitivity sensitivity(Operands /*inputs*/, size_t /*position*/, Sensitivity result) {
    return result | kReasons;
  }
  static void permute_axes(const Dims& /*new_axis*/) {}
  static TileRule tile_rule(Operands /*inputs*/, const Shape& result) {
    return TileRule::pointwise(result);
  }
};

#define LUTRA_DEFINE_UNARY(Type, name, ...)                             \
  struct Type : Unary<__VA_ARGS__> {                                    \
    static constexpr std::string_view kName = name;                     \
    static UnaryFunction unary() { return {UnaryKind::k##Type, 0, 0}; } \
  }

LUTRA_DEFINE_UNARY(Abs, "abs", kArithmeticTypes);
LUTRA_DEFINE_UNARY(Ceil, "ceil", kFloatTypes, kDecisive);
LUTRA_DEFINE_UNARY(Erf, "erf", kFloatTypes);
LUTRA_DEFINE_UNARY(Exp, "exp", kFloatTypes);
LUTRA_DEFINE_UNARY(Floor, "floor", kFloatTypes, kDecisive);
LUTRA_DEFINE_UNARY(HardSwish, "hard_swish", kFloatTypes);
LUTRA_DEFINE_UNARY(Log, "log", kFloatTypes, kAtZero);
LUTRA_DEFINE_UNARY(Neg, "neg", kArithmeticTypes);
LUTRA_DEFINE_UNARY(Reciprocal, "reciprocal", kFloatTypes, kAtZero);
LUTRA_DEFINE_UNARY(Round, "round", kFloatTypes, kAtSteps);
LUTRA_DEFINE_UNARY(Sigmoid, "sigmoid", kFloatTypes);
LUTRA_DEFINE_UNARY(Silu, "silu", kFloatTypes);
LUTRA_DEFINE_UNARY(Softplus, "softplus", kFloatTypes);
LUTRA_DEFINE_UNARY(Sqrt, "sqrt", kFloatTypes, kAtZero);
LUTRA_DEFINE_UNARY(Tanh, "tanh", kFloatTypes);

#undef LUTRA_DEFINE_UNARY

struct Relu : Unary<> {
  static constexpr std::string_view kName = "relu";
  static UnaryFunction unary() { return {UnaryKind::kClamp, 0, kInfinity}; }
};

struct Clamp : Unary<> {
  static constexpr std::string_view kName = "clamp";
  float min = -kInfinity;
  float max = kInfinity;

  static void fields(auto& self, auto& visit) {
    visit(1, "min", self.min);
    visit(2, "max", self.max);
  }
  UnaryFunction unary() const { return {UnaryKind::kClamp, min, max}; }
};

struct LeakyRelu : Unary<> {
  static constexpr std::string_view kName = "leaky_relu";
  float slope = 0.01F;

  static void fields(auto& self, auto& visit) { visit(1, "slope", self.slope); }
  UnaryFunction unary() const { return {UnaryKind::kLeakyRelu, slope, 0}; }
};

struct HardSigmoid : Unary<> {
  static constexpr std::string_view kName = "hard_sigmoid";
  float slope = 1.0F / 6;
  float offset = 0.5F;

  static void fields(auto& self, auto& visit) {
    visit(1, "slope", self.slope);
    visit(2, "offset", self.offset);
  }
  UnaryFunction unary() const { return {UnaryKind::kHardSigmoid, slope, offset}; }
};

enum class GeluForm : uint8_t { kErf, kTanh, kSigmoid, kLast = kSigmoid };

struct Gelu : Unary<> {
  static constexpr std::string_view kName = "gelu";
  GeluForm form = GeluForm::kErf;

  static void fields(auto& self, auto& visit) { visit(1, "form", self.form); }
  UnaryFunction unary() const {
    constexpr UnaryKind kKinds[] = {UnaryKind::kGelu, UnaryKind::kGeluTanh,
                                    UnaryKind::kGeluSigmoid};
    return {kKinds[static_cast<int>(form)], 0, 0};
  }
};

enum class Trigonometry : uint8_t {
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kLast = kAtanh,
};

/// Functions that are too rare in vision models to have an operator each.
struct Trigonometric : Unary<> {
  static constexpr std::string_view kName = "trigonometric";
  Trigonometry function = Trigonometry::kSin;

  static void fields(auto& self, auto& visit) { visit(1, "function", self.function); }
  Sensitivity sensitivity(Operands /*inputs*/, size_t /*position*/, Sensitivity result) const {
    using enum Trigonometry;
    const bool ends_at_one =
        function == kAsin || function == kAcos || function == kAcosh || function == kAtanh;
    return ends_at_one ? result | kInLastBit : result;
  }
};

/// The base of operators whose inputs broadcast by NumPy's rule.
struct Broadcasting {
  static constexpr bool kBroadcasts = true;

  static Status expect_pair(Operands inputs, DTypeSet allowed) {
    LUTRA_TRY(expect_dtype("the first input", inputs[0], allowed));
    return expect_dtype("the second input", inputs[1], dtype_set(inputs[0].dtype));
  }
  static Result<Operand> broadcast(DType dtype, Operands inputs) {
    Operand output{dtype, inputs[0].shape};
    for (const Operand& input : inputs.subspan(1)) {
      LUTRA_ASSIGN(output.shape, broadcast_shapes(output.shape, input.shape));
    }
    return output;
  }
  static void permute_axes(const Dims& /*new_axis*/) {}
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    return TileRule::broadcasting(inputs, result);
  }
};

/// Two inputs of one dtype.
template <BinaryKind Kind, DTypeSet Types = kArithmeticTypes>
struct Binary : Broadcasting {
  static constexpr Arity kArity{2, 2};
  static constexpr bool kInPlace = true;
  static constexpr BinaryKind kBinary = Kind;

  static Result<Operand> infer(Operands inputs) {
    LUTRA_TRY(expect_pair(inputs, Types));
    return broadcast(inputs[0].dtype, inputs);
  }
};

struct Add : Binary<BinaryKind::kAdd> {
  static constexpr std::string_view kName = "add";

  static Sensitivity sensitivity(Operands /*inputs*/, size_t /*position*/, Sensitivity result) {
    return through_sum(result);
  }
};
struct Sub : Binary<BinaryKind::kSub> {
  static constexpr std::string_view kName = "sub";

  static Sensitivity sensitivity(Operands /*inputs*/, size_t /*position*/, Sensitivity result) {
    return through_sum(result);
  }
};
struct Mul : Binary<BinaryKind::kMul> {
  static constexpr std::string_view kName = "mul";
};
/// Integers round towards zero, and dividing one by zero is an error.
struct Div : Binary<BinaryKind::kDiv> {
  static constexpr std::string_view kName = "div";

  /// The dividend counts too, since 0 / 0 is NaN and a near miss over zero is infinite.
  static Sensitivity sensitivity(Operands inputs, size_t /*position*/, Sensitivity result) {
    return inputs[1].data == nullptr ? result | kAtZero : result;
  }
};
struct Min : Binary<BinaryKind::kMin> {
  static constexpr std::string_view kName = "min";
};
struct Max : Binary<BinaryKind::kMax> {
  static constexpr std::string_view kName = "max";
};
/// An integer to a negative power rounds towards zero.
struct Pow : Binary<BinaryKind::kPow> {
  static constexpr std::string_view kName = "pow";

  /// Any power but a whole and positive one is a root or a division.
  static Sensitivity sensitivity(Operands inputs, size_t /*position*/, Sensitivity result) {
    const Operand& exponent = inputs[1];
    if (exponent.data == nullptr || exponent.dtype != DType::kFloat32) return result | kAtZero;
    const auto* first = static_cast<const float*>(exponent.data);
    const auto is_product = [](float power) { return power >= 0 && power == std::floor(power); };
    return std::all_of(first, first + exponent.shape.element_count(), is_product)
               ? result
               : result | kAtZero;
  }
};
/// (x, slope): x < 0 ? slope * x : x.
struct PRelu : Binary<BinaryKind::kPRelu, kFloatTypes> {
  static constexpr std::string_view kName = "prelu";
};

/// The result has the sign of the dividend, as in C. Dividing an integer by zero is an error.
struct Remainder : Broadcasting {
  static constexpr std::string_view kName = "remainder";
  static constexpr Arity kArity{2, 2};
  /// The result has the sign of the divisor instead, as in Python.
  bool floored = false;

  static void fields(auto& self, auto& visit) { visit(1, "floored", self.floored); }
  static Result<Operand> infer(Operands inputs) { return Div::infer(inputs); }
  static Sensitivity sensitivity(Operands /*inputs*/, size_t /*position*/, Sensitivity /*result*/) {
    return kDecisive;
  }
};

/// Floats become integers by rounding towards zero and saturating; NaN becomes zero.
struct Cast {
  static constexpr std::string_view kName = "cast";
  static constexpr Arity kArity{1, 1};
  DType to = DType::kFloat32;

  static void fields(auto& self, auto& visit) { visit(1, "to", self.to); }
  Result<Operand> infer(Operands inputs) const {
    LUTRA_TRY(expect_dtype("the result", {to, {}}, kAllTypes));
    return Operand{to, inputs[0].shape};
  }
  Sensitivity sensitivity(Operands /*inputs*/, size_t /*position*/, Sensitivity result) const {
    if (to == DType::kBool) return kDecisive;
    return contains(kIntegerTypes, to) ? result | kAtSteps : result;
  }
  static void permute_axes(const Dims& /*new_axis*/) {}
  static TileRule tile_rule(Operands /*inputs*/, const Shape& result) {
    return TileRule::pointwise(result);
  }
};

}  // namespace lutra::ops
