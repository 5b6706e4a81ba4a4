// The commonest work on planes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// Arithmetic on lines a, b, c and d, which lie at these bytes of a worker's memory. Each product
/// is rounded, as if it were a step of its own.
struct PlaneStep {
  enum class Kind : uint8_t {
    kAdd,
    kSub,
    kMul,
    kOneProduct,   // a * b + c
    kTwoProducts,  // a * b + c * d
  };
  /// The operand that has a single element, if any. Only the first three kinds may have one.
  enum class Uniform : uint8_t { kNeither, kFirst, kSecond };

  Kind kind;
  Uniform uniform;
  size_t operands[4];
  size_t result;
};

/// The weighted sum of some rows, each of which has several planes.
struct PlaneBlend {
  const float* const* rows;
  const float* weights;
  int taps;
  int64_t planes;
  int64_t plane_step;
  int64_t count;
  float* output;
  int64_t output_step;
};

struct PassMicrokernels {
  void (*compute)(const PlaneStep* steps, size_t step_count, std::byte* memory, int64_t pixels);
  /// It gives the bits of a resize's pass over rows.
  void (*blend)(const PlaneBlend& blend);
};

LUTRA_DECLARE_MICROKERNELS(PassMicrokernels, kPass, pass_microkernels)

}  // namespace lutra::kernels
