// The scalar functions behind elementwise operators and reductions. Kernels switch on these,
// so one kernel serves a whole family of operators. Files store operator names, never these.
#pragma once

#include <cstdint>

namespace lutra {

enum class UnaryKind : uint8_t {
  kAbs,
  kCeil,
  kClamp,  // min(max(x, alpha), beta)
  kErf,
  kExp,
  kFloor,
  kGelu,
  kGeluSigmoid,  // x * sigmoid(1.702 * x)
  kGeluTanh,
  kHardSigmoid,  // clamp(alpha * x + beta, 0, 1)
  kHardSwish,
  kLeakyRelu,  // x < 0 ? alpha * x : x
  kLog,
  kNeg,
  kReciprocal,
  kRound,  // Ties go to the even neighbour.
  kSigmoid,
  kSilu,
  kSoftplus,
  kSqrt,
  kTanh,
};

struct UnaryFunction {
  UnaryKind kind;
  float alpha;
  float beta;
};

enum class BinaryKind : uint8_t { kAdd, kSub, kMul, kDiv, kMin, kMax, kPow, kPRelu };

enum class ReduceKind : uint8_t { kSum, kMean, kMin, kMax, kProd };

}  // namespace lutra
