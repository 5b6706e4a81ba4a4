// Reading and writing elements at positions that a tensor gives. A negative index counts from the
// end, and one that is out of range is an error.
#pragma once

#include "runtime/ops/op.h"

namespace lutra::ops {

/// (x, indices): replaces `axis` with the indices' axes.
struct Gather {
  static constexpr std::string_view kName = "gather";
  static constexpr Arity kArity{2, 2};
  int64_t axis = 0;

  static void fields(auto& self, auto& visit) { visit(1, "axis", self.axis); }
  Result<Operand> infer(Operands inputs) const;
  TileRule tile_rule(Operands inputs, const Shape& result) const;
};

/// (x, indices of the same rank). Each output reads its own position in x, but for `axis`.
struct GatherElements {
  static constexpr std::string_view kName = "gather_elements";
  static constexpr Arity kArity{2, 2};
  int64_t axis = 0;

  static void fields(auto& self, auto& visit) { visit(1, "axis", self.axis); }
  Result<Operand> infer(Operands inputs) const;
  TileRule tile_rule(Operands inputs, const Shape& result) const;
};

/// (x, indices [..., K]). Each row of K indices picks a slice of x. The first `batch_axes` axes
/// of the two run together.
struct GatherNd {
  static constexpr std::string_view kName = "gather_nd";
  static constexpr Arity kArity{2, 2};
  int64_t batch_axes = 0;

  static void fields(auto& self, auto& visit) { visit(1, "batch_axes", self.batch_axes); }
  Result<Operand> infer(Operands inputs) const;
  TileRule tile_rule(Operands inputs, const Shape& result) const;
};

/// How an update meets the element that is there. Updates are made in row-major order.
enum class Update : uint8_t { kReplace, kAdd, kMul, kMin, kMax, kLast = kMax };

/// (x, indices, updates): x, with updates where gather_elements would read.
struct ScatterElements {
  static constexpr std::string_view kName = "scatter_elements";
  static constexpr Arity kArity{3, 3};
  int64_t axis = 0;
  Update update = Update::kReplace;

  static void fields(auto& self, auto& visit) {
    visit(1, "axis", self.axis);
    visit(2, "update", self.update);
  }
  Result<Operand> infer(Operands inputs) const;
};

/// (x, indices, updates): x, with updates where gather_nd would read.
struct ScatterNd {
  static constexpr std::string_view kName = "scatter_nd";
  static constexpr Arity kArity{3, 3};
  Update update = Update::kReplace;

  static void fields(auto& self, auto& visit) { visit(1, "update", self.update); }
  Result<Operand> infer(Operands inputs) const;
};

}  // namespace lutra::ops
