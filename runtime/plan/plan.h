// Everything that a run needs for one set of input shapes, so that running only calls steps.
#pragma once

#include <span>
#include <vector>

#include "runtime/ops/warp.h"
#include "runtime/plan/shapes.h"
#include "runtime/plan/storage.h"

namespace lutra {

class Plan {
 public:
  /// The plan has no steps until `lay_out`. `method` must outlive it.
  Plan(const Method& method, Shapes shapes, const MemoryAllowance& allowance);

  /// Places the values and the scratch of these steps, in place of any earlier ones. `threads` must
  /// outlive the plan. With `has_prologue`, the invariant steps come first, and only the first run
  /// has them.
  void lay_out(Steps steps, ThreadPool& threads, bool has_prologue = false);

  /// A planner may append values that its steps need.
  std::vector<Operand>& values() { return shapes_.values; }
  /// The largest arena that would fit the allowance.
  size_t arena_limit(const MemoryAllowance& allowance) const;
  /// Records its arithmetic, over that of a plan with no tiles.
  void set_relative_work(double work) { memory_use_.work = static_cast<float>(work); }
  /// Records how the error ends, if the plan does not fit.
  void set_bottleneck(std::string text) { bottleneck_ = std::move(text); }

  bool holds_for(std::span<const Tensor> inputs) const {
    return shapes_.hold_for(*method_, inputs);
  }
  MemoryUse memory_use() const { return memory_use_; }

  Status check_fit(const MemoryAllowance& allowance) const;

  /// Gives every tensor its address. `arena` has at least `memory_use().arena_bytes`.
  void bind_arena(std::byte* arena);
  void bind_inputs(std::span<const Tensor> inputs);
  /// Takes one frame for each output that is an image, and checks that it is sound and fits.
  Status bind_frames(std::span<const MutableImage> frames);

  /// `allowance` is what this plan leaves.
  Status prepare_steps(const MemoryAllowance& allowance) const;

  /// Unless `profile` is null, it appends the time of each step. It stops early at a step whose
  /// halves overflow, and gives that step. Otherwise it gives null.
  Result<const Step*> run(ThreadPool& threads, Profile* profile);
  std::span<const Tensor> outputs() const { return outputs_; }
  Result<Transform> to_picture(size_t input) const;

 private:
  /// A step's call, and the arrays that the call points into.
  struct Binding {
    std::vector<TensorView> reads;
    std::vector<TensorView> writes;
    std::vector<Operand> operands;
    KernelCall call;
    /// The views that are images, each with room to describe it once it is mapped.
    std::vector<std::pair<TensorView*, Image>> pictures;
    size_t scratch_block = 0;
    bool has_halves = false;
  };

  std::vector<TensorView> views_of(std::span<const ValueId> values) const;
  void add_binding(size_t index, ThreadPool& threads);
  void add_pictures(Binding& binding, std::span<const ValueId> values, std::span<TensorView> views);
  std::byte* buffer_of(ValueId value, std::byte* arena);
  static Status map_pictures(Binding& binding);
  Status run_step(size_t index, Profile* profile);

  const Method* method_;
  Shapes shapes_;
  Steps steps_;
  Storage storage_;
  std::vector<Binding> bindings_;
  /// Views into the caller's inputs, with the input's number. They change on every run.
  std::vector<std::pair<TensorView*, size_t>> input_views_;
  /// Likewise for the caller's frames.
  std::vector<std::pair<TensorView*, size_t>> frame_views_;
  std::vector<Image> frames_;
  std::vector<Tensor> outputs_;
  MemoryUse memory_use_;
  size_t excused_bytes_ = 0;
  double work_ = 0;
  std::string bottleneck_;
  size_t prologue_steps_ = 0;
  /// The step with which a run starts.
  size_t first_step_ = 0;
  /// By input: the last run's numbers, if they could be a region.
  std::vector<ops::SampleImage::Region> regions_;
};

}  // namespace lutra
