// Random numbers that a seed decides.
#pragma once

#include "runtime/ops/shape.h"

namespace lutra::ops {

/// (shape, int64 counters [1]...) -> float32, uniform from 0 up to 1, or standard normal. It is a
/// pure function of the seed, the counters and each element's position. The compiler counts runs
/// and iterations for it, so that each has fresh numbers.
struct Noise {
  static constexpr std::string_view kName = "noise";
  static constexpr Arity kArity{1, kMaxStep};
  static constexpr InputSet kShapeInputs = input_set(0);
  int64_t seed = 0;
  bool is_normal = false;

  static void fields(auto& self, auto& visit) {
    visit(1, "seed", self.seed);
    visit(2, "is_normal", self.is_normal);
  }
  static Result<Operand> infer(Operands inputs) {
    LUTRA_ASSIGN(const Dims shape, read_shape_operand(inputs[0]));
    if (inputs[0].data != nullptr && !is_known(shape)) return invalid("a size is negative");
    for (const Operand& counter : inputs.subspan(1))
      LUTRA_TRY(expect_vector("a counter", counter, dtype_set(DType::kInt64), 1));
    return Operand{DType::kFloat32, shape};
  }
};

}  // namespace lutra::ops
