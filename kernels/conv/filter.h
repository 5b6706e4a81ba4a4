// A convolution's weights, rearranged once for the microkernels that suit them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/conv/microkernels.h"
#include "runtime/core/buffer.h"
#include "runtime/core/tensor_view.h"
#include "runtime/ops/operand.h"

namespace lutra::kernels {

/// The weight and bias of a node whose inputs are (x, weight, optional bias).
struct ConstantWeights {
  TensorView weight;
  const float* bias;

  /// Nothing, unless both are constants.
  static std::optional<ConstantWeights> of(Operands inputs);
};

/// Output channels that one microkernel computes together.
struct Panel {
  ConvTile tile;
  Range outputs;
  int64_t first_input;
  /// Floats between the weights of successive input channels of one output.
  int64_t width;
  const float* weights;
  const float* bias;
};

class Filter {
 public:
  enum class Kind : uint8_t { kGemm, kDot, kDepthwise };

  /// `weight` is [O, KH, KW, C / groups] with any strides. `bias` may be null.
  static Result<Filter> pack(const ConvMicrokernels& microkernels, const TensorView& weight,
                             const float* bias, int64_t groups);

  Kind kind() const { return kind_; }
  /// Whether treating a row of adjacent taps as one long tap leaves every sum in the same order.
  bool can_join_taps() const { return can_join_taps_; }
  const Shape& shape() const { return shape_; }
  /// In order of output channel. Every filter of one weight's phases has the same channels.
  std::span<const Panel> panels() const { return panels_; }

 private:
  Kind kind_ = Kind::kGemm;
  bool can_join_taps_ = false;
  Shape shape_;
  std::vector<Panel> panels_;
  Buffer storage_;
};

}  // namespace lutra::kernels
