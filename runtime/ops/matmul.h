// Matrix products.
#pragma once

#include "runtime/ops/op.h"

namespace lutra::ops {

/// (x [..., K], weight [N, K], optional bias [N]) -> [..., N].
struct Linear {
  static constexpr std::string_view kName = "linear";
  static constexpr Arity kArity{2, 3};
  static constexpr InputSet kParameterInputs = input_set(1, 2);
  static constexpr bool kHasWeight = true;

  static Result<Operand> infer(Operands inputs);
  static Sensitivity sensitivity(Operands inputs, size_t /*position*/, Sensitivity result) {
    return through_layer(inputs, result);
  }
  static TileRule tile_rule(Operands /*inputs*/, const Shape& result) {
    return TileRule::pointwise(result, {result.rank() - 1});
  }
  static double multiply_adds(Operands inputs, const Shape& result) {
    return size_of(result) * size_of({inputs[0].shape[inputs[0].shape.rank() - 1]});
  }
};

/// (a [..., M, K], b [..., K, N]) -> [..., M, N]. The leading axes broadcast.
struct MatMul {
  static constexpr std::string_view kName = "matmul";
  static constexpr Arity kArity{2, 2};

  static Result<Operand> infer(Operands inputs);
  /// The layout of one input, repeated over the leading axes of the output.
  static Layout broadcast_batch(const Layout& input, const Shape& output);
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    TileRule rule = TileRule::broadcasting(inputs.first(1), result, 1);
    rule.add_broadcast_input(inputs[1].shape, result, result.rank() - 2);
    return rule;
  }
  static double multiply_adds(Operands inputs, const Shape& result) {
    return Linear::multiply_adds(inputs, result);
  }
};

/// (a [N, H, W, G, M], b [N, H, W, G, K]) -> [N, G, M, K]: the products of each group's channels,
/// summed over all pixels. Attention between channels and Gram matrices are made of this.
struct PixelMatMul {
  static constexpr std::string_view kName = "pixel_matmul";
  static constexpr Arity kArity{2, 2};

  static Result<Operand> infer(Operands inputs);
  static TileRule tile_rule(Operands /*inputs*/, const Shape& result) {
    TileRule rule = TileRule::pointwise(result, axis_range(0, result.rank()));
    rule.reduced_row_axis = kHeight;
    return rule;
  }
  static double multiply_adds(Operands inputs, const Shape& result) {
    return size_of(result) * size_of(sub_dims(inputs[0].shape, kHeight, kChannels));
  }
};

/// (queries [..., L, D], keys [..., S, D], values [..., S, W], optional mask [..., L, S]) ->
/// softmax(scale * queries * transposed keys + mask) * values, as [..., L, W]. The leading axes
/// broadcast, and so do the mask's last two.
struct Attention {
  static constexpr std::string_view kName = "attention";
  static constexpr Arity kArity{3, 4};
  float scale = 1;
  /// The keys are [..., D, S].
  bool transposed_keys = false;
  /// A query whose softmax is NaN, as when every key is masked, gives each value a weight of zero.
  bool zeroes_nan = false;

  struct Sizes {
    int64_t queries;
    int64_t depth;
    int64_t keys;
    int64_t width;
  };

  static void fields(auto& self, auto& visit) {
    visit(1, "scale", self.scale);
    visit(2, "transposed_keys", self.transposed_keys);
    visit(3, "zeroes_nan", self.zeroes_nan);
  }
  Result<Operand> infer(Operands inputs) const;
  static Sizes sizes(Operands inputs);
  static TileRule tile_rule(Operands inputs, const Shape& result) {
    return TileRule::broadcasting(inputs, result, 2);
  }
  static double multiply_adds(Operands inputs, const Shape& result) {
    const Sizes all = sizes(inputs);
    return size_of(sub_dims(result, 0, result.rank() - 1)) *
           (size_of({all.keys, all.depth}) + size_of({all.keys, all.width}));
  }
};

}  // namespace lutra::ops
