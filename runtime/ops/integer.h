// Operators from int8 to int8. Their arithmetic is exact, and is what TOSA's operators give, so a
// CPU and an NPU agree on every bit. A "zero" is the integer that stands for the real number 0.
#pragma once

#include <algorithm>

#include "runtime/ops/conv.h"
#include "runtime/ops/elementwise.h"
#include "runtime/ops/matmul.h"
#include "runtime/ops/pool.h"
#include "runtime/ops/rescale.h"

namespace lutra::ops {

inline constexpr DTypeSet kInt8Only = dtype_set(DType::kInt8);

/// The last step of most of them: add the zero, and clamp. It takes tags 20 to 22.
struct IntOutput {
  int64_t zero = 0;
  int64_t min = INT8_MIN;
  int64_t max = INT8_MAX;

  static void fields(auto& self, auto& visit) {
    visit(20, "output_zero", self.zero);
    visit(21, "min", self.min);
    visit(22, "max", self.max);
  }
  Status check() const;
  int8_t operator()(int64_t value) const {
    return static_cast<int8_t>(std::clamp(value + zero, min, max));
  }
};

/// A layer takes (x, int8 weight, int32 bias [O], int32 multiplier [O], int8 shift [O]), of which
/// all but x are constants. Output channel o is Rescale{multiplier[o], shift[o]} of
/// bias[o] + sum((x - input_zero) * weight), where the sum wraps around in 32 bits.
struct IntLayer {
  static constexpr Arity kArity{5, 5};
  enum Input : uint8_t { kInput, kWeight, kBias, kMultiplier, kShift };
  int64_t input_zero = 0;
  IntOutput output{};

  static void fields(auto& self, auto& visit) {
    visit(10, "input_zero", self.input_zero);
    IntOutput::fields(self.output, visit);
  }
  Status check(Operands inputs) const;
  static Rescale rescale(Operands inputs, int64_t channel) {
    return {static_cast<const int32_t*>(inputs[kMultiplier].data)[channel],
            static_cast<const int8_t*>(inputs[kShift].data)[channel]};
  }
};

/// The shapes are those of conv2d. Padding holds `input_zero`.
struct IntConv2d : IntLayer {
  static constexpr std::string_view kName = "int_conv2d";
  Conv2d conv{};

  static void fields(auto& self, auto& visit) {
    Conv2d::fields(self.conv, visit);
    IntLayer::fields(self, visit);
  }
  Result<Operand> infer(Operands inputs) const;
  Window input_window(Operands inputs, const Window& window) const {
    return conv.input_window(inputs, window);
  }
  static double multiply_adds(Operands inputs, const Shape& result) {
    return Conv2d::multiply_adds(inputs, result);
  }
};

/// The shapes are those of linear.
struct IntLinear : IntLayer {
  static constexpr std::string_view kName = "int_linear";

  Result<Operand> infer(Operands inputs) const;
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    return Linear::tile_rule(inputs, result);
  }
  static double multiply_adds(Operands inputs, const Shape& result) {
    return Linear::multiply_adds(inputs, result);
  }
};

/// Sums and PReLU weigh their terms in 16 bits, and then drop `shift` bits with halves rounding up.
inline constexpr int64_t kMaxTermWeight = INT16_MAX;
inline constexpr int64_t kMaxTermShift = 30;

constexpr int64_t shift_rounding(int64_t value, int64_t shift) {
  return (value + ((int64_t{1} << shift) >> 1)) >> shift;
}

/// (a - zeros[0]) * weights[0] + (b - zeros[1]) * weights[1], shifted. The second weight is
/// negative for a difference.
struct IntAdd : Broadcasting {
  static constexpr std::string_view kName = "int_add";
  static constexpr Arity kArity{2, 2};
  static constexpr bool kInPlace = true;
  Pair zeros{0, 0};
  Pair weights{1, 1};
  int64_t shift = 0;
  IntOutput output{};

  static void fields(auto& self, auto& visit) {
    visit(1, "zeros", self.zeros);
    visit(2, "weights", self.weights);
    visit(3, "shift", self.shift);
    IntOutput::fields(self.output, visit);
  }
  Result<Operand> infer(Operands inputs) const;
};

/// (a - zeros[0]) * (b - zeros[1]), rescaled.
struct IntMul : Broadcasting {
  static constexpr std::string_view kName = "int_mul";
  static constexpr Arity kArity{2, 2};
  static constexpr bool kInPlace = true;
  Pair zeros{0, 0};
  Rescale rescale{};
  IntOutput output{};

  static void fields(auto& self, auto& visit) {
    visit(1, "zeros", self.zeros);
    visit(2, "multiplier", self.rescale.multiplier);
    visit(3, "shift", self.rescale.shift);
    IntOutput::fields(self.output, visit);
  }
  Result<Operand> infer(Operands inputs) const;
};

/// (x [..., C], constant int32 slopes [C]). With v = x - input_zero, it is
/// v * (v < 0 ? slopes[c] : weight), shifted. Slopes lie within kMaxTermWeight of zero.
struct IntPRelu {
  static constexpr std::string_view kName = "int_prelu";
  static constexpr Arity kArity{2, 2};
  static constexpr bool kInPlace = true;
  int64_t input_zero = 0;
  int64_t weight = 1;
  int64_t shift = 0;
  IntOutput output{};

  static void fields(auto& self, auto& visit) {
    visit(1, "input_zero", self.input_zero);
    visit(2, "weight", self.weight);
    visit(3, "shift", self.shift);
    IntOutput::fields(self.output, visit);
  }
  Result<Operand> infer(Operands inputs) const;
  static TileRule tile_rule(Operands /*inputs*/, const Shape& result) {
    return TileRule::pointwise(result, {result.rank() - 1});
  }
};

/// (x, constant int8 table [256]) -> table[x + 128]. It is any activation, or a change of scale.
struct IntTable {
  static constexpr std::string_view kName = "int_table";
  static constexpr Arity kArity{2, 2};
  static constexpr bool kInPlace = true;
  static constexpr int64_t kEntries = 256;

  static Result<Operand> infer(Operands inputs);
  static TileRule tile_rule(Operands /*inputs*/, const Shape& result) {
    return TileRule::pointwise(result);
  }
};

/// The mean of `count` values is Rescale::of(scale / count) of sum(x - input_zero).
struct IntAverage {
  /// More could overflow the sum.
  static constexpr int64_t kMaxCount = int64_t{1} << 23;
  int64_t input_zero = 0;
  /// The input's scale over the output's.
  float scale = 1;
  IntOutput output{};

  static void fields(auto& self, auto& visit) {
    visit(10, "input_zero", self.input_zero);
    visit(11, "scale", self.scale);
    IntOutput::fields(self.output, visit);
  }
  Status check(const Operand& input, int64_t rows, int64_t cols) const;
  Rescale rescale(int64_t count) const {
    return Rescale::of(double{scale} / static_cast<double>(std::max<int64_t>(count, 1)));
  }
};

/// The windows and the divisors are those of avg_pool2d.
struct IntAvgPool2d {
  static constexpr std::string_view kName = "int_avg_pool2d";
  static constexpr Arity kArity{1, 1};
  AvgPool2d pool{};
  IntAverage average{};

  static void fields(auto& self, auto& visit) {
    AvgPool2d::fields(self.pool, visit);
    IntAverage::fields(self.average, visit);
  }
  Result<Operand> infer(Operands inputs) const;
  Window input_window(Operands inputs, const Window& window) const {
    return pool.input_window(inputs, window);
  }
};

/// [N, H, W, C] -> [N, 1, 1, C].
struct IntMean {
  static constexpr std::string_view kName = "int_mean";
  static constexpr Arity kArity{1, 1};
  IntAverage average{};

  static void fields(auto& self, auto& visit) { IntAverage::fields(self.average, visit); }
  Result<Operand> infer(Operands inputs) const;
};

/// Enlarges [N, H, W, C] by whole factors, and keeps its scale. Each pixel is repeated, unless
/// `bilinear`. That samples at half pixels and repeats the edge, with weights in units of
/// 1 / (2 * factor) on each axis, and ends with `rescale()`.
struct IntUpsample {
  static constexpr std::string_view kName = "int_upsample";
  static constexpr Arity kArity{1, 1};
  static constexpr int64_t kMaxFactor = 64;
  Pair factors{1, 1};
  bool bilinear = false;

  /// An output is first * (2 * factor - weight) + second * weight.
  struct Taps {
    int64_t first;
    int64_t second;
    int64_t weight;
  };

  static void fields(auto& self, auto& visit) {
    visit(1, "factors", self.factors);
    visit(2, "bilinear", self.bilinear);
  }
  Result<Operand> infer(Operands inputs) const;
  Taps taps(const Shape& image, ImageAxis axis, int64_t out) const;
  Rescale rescale() const {
    return Rescale::of(0.25 / static_cast<double>(factors[0] * factors[1]));
  }
  Window input_window(Operands inputs, const Window& window) const;
};

}  // namespace lutra::ops
