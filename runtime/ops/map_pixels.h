// The operator of a fused step that works pixel by pixel. Only a plan has it, and no file.
#pragma once

#include "runtime/ops/op.h"

namespace lutra::ops {

/// It stands for other nodes at one set of sizes, and its kernel computes any window of the result.
struct MapPixels {
  static constexpr std::string_view kName = "map_pixels";
  static constexpr Arity kArity{1, kMaxStep};
  static constexpr bool kTakesImage = true;

  Operand result{};
  TileRule rule{};

  Result<Operand> infer(Operands /*inputs*/) const { return result; }
  TileRule tile_rule(Operands /*inputs*/, const Shape& /*result*/) const { return rule; }
};

}  // namespace lutra::ops
