// Padding of any dtype along any axes.
#pragma once

#include <optional>

#include "runtime/ops/op.h"

namespace lutra::ops {

enum class PadMode : uint8_t { kConstant, kReflect, kEdge, kWrap, kLast = kWrap };

/// One axis at one input size.
struct PadAxis {
  PadMode mode = PadMode::kConstant;
  /// The inputs that negative pads leave. Reflection and wrapping see only these.
  Range kept;
  /// The outputs that are a plain copy of them.
  Range copied;

  /// The input that an output repeats, or nothing where it is the constant.
  std::optional<int64_t> source(int64_t out) const;
  Range inputs_for(Range outputs) const;
};

/// (x, pads, optional one-element constant). `pads` holds the amount before each of `axes`,
/// then the amount after each. A negative amount crops.
struct Pad {
  static constexpr std::string_view kName = "pad";
  static constexpr Arity kArity{2, 3};
  static constexpr InputSet kShapeInputs = input_set(1);
  Dims axes{};
  PadMode mode = PadMode::kConstant;

  static void fields(auto& self, auto& visit) {
    visit(1, "axes", self.axes);
    visit(2, "mode", self.mode);
  }
  Result<Operand> infer(Operands inputs) const;
  void permute_axes(const Dims& new_axis) { axes = select_dims(new_axis, axes); }

  PadAxis resolve(const Shape& input, const Operand& pads, int64_t axis) const;
  /// Only an input of rank 4 has windows.
  Window input_window(Operands inputs, const Window& output) const {
    return {resolve(inputs[0].shape, inputs[1], kHeight).inputs_for(output.rows),
            resolve(inputs[0].shape, inputs[1], kWidth).inputs_for(output.cols)};
  }
};

}  // namespace lutra::ops
