// Cuts a method wherever a shape depends on data, as after non-max suppression, and around each
// branch and loop.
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

/// Where the input of a `carry` or a `leave` comes from, once a block has begun so many iterations.
struct Alternative {
  size_t input;
  size_t block;
  int64_t iterations;
  Source source;
};

struct Stage {
  Method method;
  /// The first stage takes all the caller's inputs in order, and then the state.
  std::vector<Source> inputs;
  std::vector<Alternative> alternatives;
  /// For each image that it draws, which of the caller's frames that is.
  std::vector<size_t> frames;
  // The blocks whose first and last stage this is, if any.
  std::optional<size_t> opens;
  std::optional<size_t> closes;
};

/// A branch, or a loop.
struct StagedBlock {
  std::string name;
  size_t first_stage;
  size_t last_stage;
  Source condition;
  /// For a loop: whether it runs again.
  std::optional<Source> again;
};

struct StagedMethod {
  std::vector<Stage> stages;
  std::vector<StagedBlock> blocks;
  /// The caller's outputs, and then the next value of each slot of `state`.
  std::vector<Source> outputs;
  std::vector<StateSlot> state;
  size_t frame_count = 0;
  Expansion weights;
  bool has_precision_plan = false;
};

Result<StagedMethod> make_stages(Method method, const KernelRegistry& kernels);

}  // namespace lutra
