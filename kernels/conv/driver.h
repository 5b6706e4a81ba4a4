// Cuts a convolution into tiles for threads, and tiles into blocks for microkernels.
#pragma once

#include <span>

#include "kernels/common/epilogue.h"
#include "kernels/common/pieces.h"
#include "kernels/common/runs.h"
#include "kernels/conv/filter.h"
#include "runtime/ops/sliding.h"

namespace lutra::kernels {

/// How to share out a convolution. Each task takes one piece of each, for one image.
struct Tiling {
  Pieces panels;
  Pieces cols;
  Pieces rows;

  /// `spacing` is the period of the output's phases: one, unless the convolution is transposed.
  static Tiling choose(const Filter& filter, const TensorView& input, const Window& window,
                       Pair spacing, int threads);

  /// Calls `body(image, tile, panels, worker)` for each task.
  template <class Body>
  void for_each(ThreadPool& threads, int64_t images, const Body& body) const {
    const int64_t tasks = images * rows.count() * cols.count() * panels.count();
    threads.parallel_for(tasks, [&](int64_t task, int worker) {
      const Range panel_range = panels.take(task);
      const Range col_range = cols.take(task);
      const Range row_range = rows.take(task);
      body(task, Window{row_range, col_range}, panel_range, worker);
    });
  }
};

/// A plain convolution whose output (y, x) lands on pixel origin + (y, x) * spacing.
struct Convolution {
  const Filter& filter;
  const TensorView& input;
  SlidingGeometry geometry;
  const Destination& destination;
  Pair origin{0, 0};
  Pair spacing{1, 1};

  /// Computes those of its outputs that land in `tile`.
  void compute(int64_t image, const Window& tile, Range panels) const;

 private:
  /// What all panels have in common.
  ConvBlock block_for(int64_t image, const Run& rows, const Run& cols) const;
  ConvBlock for_panel(ConvBlock block, const Run& rows, const Run& cols, int64_t index) const;
  /// Computes a depthwise window with its side borders, if there are tiles for that.
  bool try_sliding(int64_t image, const Window& window) const;
};

inline Range channels_of(const Filter& filter, Range panels) {
  return {filter.panels()[panels.begin].outputs.begin, filter.panels()[panels.end - 1].outputs.end};
}

/// Runs a convolution over a window of its output.
void convolve(Isa isa, const Filter& filter, const SlidingGeometry& geometry,
              const TensorView& input, const TensorView& output, const Window& window,
              const Epilogue& epilogue, ThreadPool& threads);

/// Runs a 1x1 filter over matrices [rows, channels], whose rows may have any stride.
void multiply(Isa isa, const Filter& filter, const TensorView& input, const TensorView& output,
              const Epilogue& epilogue, ThreadPool& threads);

}  // namespace lutra::kernels
