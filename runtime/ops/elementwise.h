// Operators that compute each output element from the same element of their inputs.
#pragma once

#include <limits>

#include "runtime/ops/op.h"

namespace lutra::ops {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <DTypeSet Types = kFloat32Only>
struct Unary {
  static constexpr Arity kArity{1, 1};
  static constexpr bool kInPlace = true;

  static Result<Operand> infer(Operands inputs) {
    LUTRA_TRY(expect_dtype("input", inputs[0], Types));
    return inputs[0];
  }
  static void permute_axes(const Dims& /*new_axis*/) {}
};

#define LUTRA_DEFINE_UNARY(Type, name, types)                           \
  struct Type : Unary<types> {                                          \
    static constexpr std::string_view kName = name;                     \
    static UnaryFunction unary() { return {UnaryKind::k##Type, 0, 0}; } \
  }

LUTRA_DEFINE_UNARY(Abs, "abs", kArithmeticTypes);
LUTRA_DEFINE_UNARY(Ceil, "ceil", kFloat32Only);
LUTRA_DEFINE_UNARY(Erf, "erf", kFloat32Only);
LUTRA_DEFINE_UNARY(Exp, "exp", kFloat32Only);
LUTRA_DEFINE_UNARY(Floor, "floor", kFloat32Only);
LUTRA_DEFINE_UNARY(HardSwish, "hard_swish", kFloat32Only);
LUTRA_DEFINE_UNARY(Log, "log", kFloat32Only);
LUTRA_DEFINE_UNARY(Neg, "neg", kArithmeticTypes);
LUTRA_DEFINE_UNARY(Reciprocal, "reciprocal", kFloat32Only);
LUTRA_DEFINE_UNARY(Round, "round", kFloat32Only);
LUTRA_DEFINE_UNARY(Sigmoid, "sigmoid", kFloat32Only);
LUTRA_DEFINE_UNARY(Silu, "silu", kFloat32Only);
LUTRA_DEFINE_UNARY(Softplus, "softplus", kFloat32Only);
LUTRA_DEFINE_UNARY(Sqrt, "sqrt", kFloat32Only);
LUTRA_DEFINE_UNARY(Tanh, "tanh", kFloat32Only);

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
};
struct Sub : Binary<BinaryKind::kSub> {
  static constexpr std::string_view kName = "sub";
};
struct Mul : Binary<BinaryKind::kMul> {
  static constexpr std::string_view kName = "mul";
};
/// Integers round towards zero, and dividing one by zero is an error.
struct Div : Binary<BinaryKind::kDiv> {
  static constexpr std::string_view kName = "div";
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
};
/// (x, slope): x < 0 ? slope * x : x.
struct PRelu : Binary<BinaryKind::kPRelu, kFloat32Only> {
  static constexpr std::string_view kName = "prelu";
};

/// It has the sign of the dividend, as in C. Dividing an integer by zero is an error.
struct Remainder : Broadcasting {
  static constexpr std::string_view kName = "remainder";
  static constexpr Arity kArity{2, 2};
  /// It has the sign of the divisor instead, as in Python.
  bool floored = false;

  static void fields(auto& self, auto& visit) { visit(1, "floored", self.floored); }
  static Result<Operand> infer(Operands inputs) { return Div::infer(inputs); }
};

/// Floats become integers by rounding towards zero and saturating; NaN becomes zero.
struct Cast {
  static constexpr std::string_view kName = "cast";
  static constexpr Arity kArity{1, 1};
  DType to = DType::kFloat32;

  static void fields(auto& self, auto& visit) { visit(1, "to", self.to); }
  Result<Operand> infer(Operands inputs) const { return Operand{to, inputs[0].shape}; }
  static void permute_axes(const Dims& /*new_axis*/) {}
};

}  // namespace lutra::ops
