// Computes one window of one stage.
#pragma once

#include "runtime/tiling/tile_stage.h"

namespace lutra::tiling {

class StageCall {
 public:
  /// No later call allocates.
  explicit StageCall(const TileStage& stage);
  /// A copy would point into the original.
  StageCall(StageCall&&) = default;

  /// The scratch that a window takes. A reduction keeps its sums there from window to window.
  static size_t scratch_bytes(const TileStage& stage, const Window& window, ThreadPool& threads);

  /// A stage that accumulates ends with an empty window, which finalizes its statistics.
  Status run(const Window& window, std::span<std::byte> scratch, ThreadPool& threads);

  // The caller sets these first. Each has its value's whole shape, but may hold only what is
  // needed.
  std::vector<TensorView> reads;
  TensorView result;

 private:
  const KernelCall& call_for(const Window& window, std::byte* scratch, ThreadPool& threads);
  /// Cuts the views to the window. Gives the bytes at the start of the scratch that this takes.
  size_t cut_views(const Window& window, std::byte* scratch, ThreadPool& threads);
  void join(const Window& window, ThreadPool& threads) const;
  Status run_norm(const Window& window, ThreadPool& threads);
  Status run_cut(const Window& window, std::span<std::byte> scratch, ThreadPool& threads);

  const TileStage* stage_;
  /// Whether the kernel takes `reads` and `result` as they are, and not the parts of them below.
  bool takes_whole_views_;
  std::vector<TensorView> inputs_;
  std::vector<Operand> operands_;
  TensorView output_;
  /// The parts of the images that the kernel reads and draws.
  Image read_picture_;
  Image drawn_picture_;
  KernelCall call_;
};

}  // namespace lutra::tiling
