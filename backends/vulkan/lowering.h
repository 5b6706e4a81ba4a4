// Lowers a method's nodes to dispatches.
#pragma once

#include "backends/vulkan/context.h"
#include "runtime/plan/fusion.h"

namespace lutra::vulkan {

/// How to compute a method, whatever its sizes. The vectors are by node.
struct Choices {
  // These are the shortcuts that some values defeat. A flag then says which.
  bool halves = false;
  bool winograd = true;
  /// The result of each rule's `judge_constants`.
  std::vector<bool> has_apt_constants;
  /// The rank of each node's Tuning.
  std::vector<uint8_t> tunings;

  static Choices first(const Method& method, const GpuTraits& gpu, bool halves);
};

Status check_node(const Node& node, Operands values);

/// Shaders count in 32 bits.
Status check_size(const Shape& shape);

/// A method at one set of shapes. Every node must have passed `check_node`.
class Lowering {
 public:
  /// All the arguments must outlive it.
  Lowering(const Method& method, Operands values, const GpuTraits& gpu, const Choices& choices);

  const Method& method() const { return method_; }
  const GpuTraits& gpu() const { return gpu_; }
  /// Each step is a node and its epilogue.
  std::span<const FusedNodes> steps() const { return steps_; }
  static ShaderRule rule_of(const Node& node);

  /// The context for computing one tile of a step, from these inputs, into `result`.
  ShaderContext context(DispatchList& list, size_t step, Operands inputs, const Tile& tile,
                        Place result) const;
  /// Ends a step's part of a profile, unless it has failed.
  Status end_step(DispatchList& list, size_t step, const Status& status);
  /// Appends the dispatches for all of a step.
  Status lower(DispatchList& list, size_t step);

  ValueTable table;
  /// Each step's line in a profile. It has no kernel if the step needs no dispatch.
  std::vector<StepTime> descriptions;

 private:
  const Method& method_;
  const GpuTraits& gpu_;
  const Choices& choices_;
  std::vector<FusedNodes> steps_;
  std::vector<bool> is_magnified_;
};

}  // namespace lutra::vulkan
