// One step of a recurrent layer: products with the state, and then the gates.
#pragma once

#include <cstdint>

#include "kernels/simd/dispatch.h"

namespace lutra::kernels {

/// sums[sequence][row] = bias[row] + weight[row] . states[sequence], where all of them are dense.
struct StateProduct {
  const float* weight;
  const float* bias;
  int64_t rows;
  int64_t units;
  const float* states;
  int64_t sequences;
  float* sums;
  /// From one sequence's sums to the next one's.
  int64_t sum_step;
};

/// One sequence. `input` and `sums` have a run of `units` for each gate.
struct CellStep {
  const float* input;
  const float* sums;
  const float* peepholes;
  int64_t units;
  float clip;
  const float* state;
  float* memory;
  float* output;
};

using CellFunction = void (*)(const CellStep& step);

struct RecurrentMicrokernels {
  void (*multiply)(const StateProduct& product);
  /// In the order of Cell.
  CellFunction cells[5];
  /// Gives the state times its reset gate, which the first kind of GRU then multiplies.
  CellFunction reset;
};

LUTRA_DECLARE_NARROW_MICROKERNELS(RecurrentMicrokernels, kRecurrent, recurrent_microkernels)

}  // namespace lutra::kernels
