// The discrete Fourier transform.
#pragma once

#include <cmath>

#include "runtime/ops/op.h"

namespace lutra::ops {

/// What a transform of length n is divided by.
enum class FourierScale : uint8_t { kNone, kRoot, kLength, kLast = kLength };

/// (x, length [1]): transforms each line along `axis`, once it is cut or padded with zeros to that
/// length. Along `part_axis` lie the real and the imaginary part, of which x may lack the second.
struct Fourier {
  static constexpr std::string_view kName = "fourier";
  static constexpr Arity kArity{2, 2};
  static constexpr InputSet kShapeInputs = input_set(1);
  static constexpr int64_t kMaxLength = int64_t{1} << 20;
  int64_t axis = 0;
  int64_t part_axis = 1;
  bool inverse = false;
  /// The spectrum is that of a real signal, and has only its first length / 2 + 1 bins. An inverse
  /// then gives only the real part.
  bool one_sided = false;
  FourierScale scale = FourierScale::kNone;

  static void fields(auto& self, auto& visit) {
    visit(1, "axis", self.axis);
    visit(2, "part_axis", self.part_axis);
    visit(3, "inverse", self.inverse);
    visit(4, "one_sided", self.one_sided);
    visit(5, "scale", self.scale);
  }
  Result<Operand> infer(Operands inputs) const {
    Operand result{inputs[0].dtype, inputs[0].shape};
    LUTRA_TRY(expect_dtype("input", inputs[0], kFloatTypes));
    LUTRA_TRY(expect_axes({axis, part_axis}, result.shape.rank()));
    LUTRA_TRY(expect_between("the number of a number's parts", result.shape[part_axis], 1, 2));
    LUTRA_TRY(expect_vector("length", inputs[1], kIndexTypes, 1));
    result.shape[part_axis] = mirrors() ? 1 : 2;
    result.shape[axis] = kUnknown;
    if (inputs[1].data == nullptr) return result;
    const int64_t length = index_at(inputs[1], 0);
    LUTRA_TRY(expect_between("length", length, 1, kMaxLength));
    result.shape[axis] = one_sided && !inverse ? length / 2 + 1 : length;
    return result;
  }
  void permute_axes(const Dims& new_axis) {
    axis = new_axis[axis];
    part_axis = new_axis[part_axis];
  }

  /// Whether the input's missing bins are the conjugates of those that it has.
  bool mirrors() const { return one_sided && inverse; }
  double divisor(int64_t length) const {
    if (scale == FourierScale::kNone) return 1;
    const auto count = static_cast<double>(length);
    return scale == FourierScale::kRoot ? std::sqrt(count) : count;
  }
};

}  // namespace lutra::ops
