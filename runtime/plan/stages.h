// Cuts a method wherever a shape depends on data, as after non-max suppression.
//
// Each stage is a method of its own, in which every shape follows from its inputs. It is planned
// once the stages before it have run. Most methods are one stage.
#pragma once

#include <optional>
#include <vector>

#include "runtime/kernel/expansion.h"
#include "runtime/plan/state.h"
#include "runtime/program/graph.h"

namespace lutra {

/// An output of a stage, or else one of the caller's inputs.
struct Source {
  std::optional<size_t> stage;
  size_t position = 0;
};

struct Stage {
  Method method;
  /// The first stage takes all the caller's inputs in order, and then the state.
  std::vector<Source> inputs;
  /// For each image that it draws, which of the caller's frames that is.
  std::vector<size_t> frames;
};

struct StagedMethod {
  std::vector<Stage> stages;
  /// The caller's outputs, and then the next value of each slot of `state`.
  std::vector<Source> outputs;
  std::vector<StateSlot> state;
  size_t frame_count = 0;
  Expansion weights;
  bool has_precision_plan = false;
};

Result<StagedMethod> make_stages(Method method, const KernelRegistry& kernels);

}  // namespace lutra
