// Leads one run through a method's stages: past the branches that it does not take, and round its
// loops.
#pragma once

#include "runtime/plan/runner.h"
#include "runtime/plan/stages.h"

namespace lutra {

class ControlFlow {
 public:
  /// `iterations` has room for a count for each block. The run's `inputs` include its state.
  ControlFlow(const StagedMethod& method, std::span<const Runner> runners,
              std::span<const Tensor> inputs, std::span<int64_t> iterations)
      : method_(method), runners_(runners), inputs_(inputs), iterations_(iterations) {}

  /// Finds the inputs of a stage after the first.
  Status gather(const Stage& stage, std::vector<Tensor>& gathered) const;
  /// The stage that follows one which has just run.
  Result<size_t> after(size_t stage);
  /// Whether a stage begins a loop's second iteration, or a later one.
  bool repeats(const Stage& stage) const { return stage.opens && iterations_[*stage.opens] > 1; }

 private:
  Result<Tensor> read(const Source& source) const;
  Result<bool> holds(const Source& flag) const;

  const StagedMethod& method_;
  std::span<const Runner> runners_;
  std::span<const Tensor> inputs_;
  /// By block: how many iterations have begun since the run last came to it.
  std::span<int64_t> iterations_;
  uint64_t repetitions_ = 0;
};

}  // namespace lutra
