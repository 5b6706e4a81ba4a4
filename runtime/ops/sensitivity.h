// Where a change in a value's last bits could become a large change in a result. Faster algorithms
// and folds round differently, so they are kept away from such values.
#pragma once

#include "runtime/ops/operand.h"

namespace lutra {

/// A set of the reasons below. It is empty for a value that may round in any way.
using Sensitivity = uint8_t;

/// A zero must stay zero, and a sign must stay, as before a root or a divisor.
inline constexpr Sensitivity kAtZero = 1;
/// A value's last bit may show: a sum may cancel it to such a zero, as in log(1 - x), or it is
/// quantized.
inline constexpr Sensitivity kInLastBit = 2;
/// A later function has steps, as a rounding does.
inline constexpr Sensitivity kAtSteps = 4;
/// A norm magnifies the value's errors. That matters only in half precision, so only the nodes that
/// compute in it ever have this reason.
inline constexpr Sensitivity kMagnified = 8;
/// The sensitivity of a comparison's inputs, and of others with a step at zero.
inline constexpr Sensitivity kDecisive = kAtZero | kAtSteps;

/// The sensitivity of a sum's terms.
constexpr Sensitivity through_sum(Sensitivity result) {
  return (result & kAtZero) != 0 ? result | kInLastBit : result;
}

/// Whether some output's weights all have one sign, or are small integers times a power of two.
/// A model may count on such a filter, unlike a trained one, to give exact signs or sums.
bool has_exact_filter(const Operand& weight);

/// Whether no weight is infinite or NaN. They read them all.
bool all_finite(std::span<const float> values);
bool all_finite(const Operand& weight);

/// The sensitivity of the inputs of a layer (x, weight, optional bias). Trained weights round
/// anyway, so nothing before them need be exact, except zeros where the layer has no bias.
Sensitivity through_layer(Operands inputs, Sensitivity result);

}  // namespace lutra
