// An operator that the app supplies. The file holds its shape rule, so a program can be verified
// and planned without the app's code.
#pragma once

#include <string>
#include <vector>

#include "runtime/ops/op.h"

namespace lutra::ops {

/// (inputs, then one constant for each of the model's attributes).
struct Custom {
  static constexpr std::string_view kName = "custom";
  static constexpr Arity kArity{1, kMaxStep};
  /// The characters of the operator's name and then of each attribute's, with a zero after each.
  std::vector<int64_t> names{};
  /// The result has the first input's dtype and shape. Otherwise it has the next two.
  bool like_input = true;
  DType dtype = DType::kFloat32;
  /// Each entry is a size, or else `size_of_axis`.
  Shape shape{};

  /// Stands for the first input's size along an axis.
  static constexpr int64_t size_of_axis(int64_t axis) { return -1 - axis; }

  static void fields(auto& self, auto& visit) {
    visit(1, "names", self.names);
    visit(2, "like_input", self.like_input);
    visit(3, "dtype", self.dtype);
    visit(4, "shape", self.shape);
  }
  Result<Operand> infer(Operands inputs) const;

  void add_name(std::string_view name);
  std::vector<std::string> split_names() const;
};

}  // namespace lutra::ops
