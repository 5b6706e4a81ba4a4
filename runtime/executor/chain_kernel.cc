#include "runtime/executor/chain_kernel.h"

#include <algorithm>
#include <array>

#include "runtime/executor/chains.h"

namespace lutra {

namespace {

/// The largest image inside a chain gets this much for one tile: part of a second-level cache.
constexpr int64_t kTileBytes = int64_t{128} << 10;
/// A smaller tile would not repay fetching the weights, or the rows above and below it.
constexpr int64_t kMinTilePixels = 192;
constexpr int64_t kMinTileRows = 12;
/// The widths of most register tiles divide this.
constexpr int64_t kColumnUnit = 30;

struct Stage {
  const Op* op;
  const Kernel* kernel;
  std::vector<Operand> operands;
  Operand output;
  Epilogue epilogue;
  size_t read_count;
};

class ChainKernel final : public Kernel {
 public:
  ChainKernel(std::vector<Stage> stages, int threads)
      : Kernel({.name = "tiled_chain", .strided = true}),
        stages_(std::move(stages)),
        workers_(threads) {
    choose_tile();
    for (int64_t tile = 0; tile < tiles_per_image(); ++tile) {
      const Windows windows = windows_for(tile);
      for (size_t index = 0; index + 1 < stages_.size(); ++index) {
        const Operand& image = stages_[index].output;
        const Shape part{windows[index].rows.size(), windows[index].cols.size(),
                         image.shape[kChannels]};
        size_t& bytes = buffer_bytes_[index % 2];
        bytes = std::max(bytes, aligned_size(byte_size(image.dtype, part)));
      }
    }
  }

  size_t scratch_bytes(const KernelCall& /*call*/) const override {
    return workers_.size() * (buffer_bytes_[0] + buffer_bytes_[1]);
  }

  Status run(const KernelCall& call) const override {
    call.threads->parallel_for(shape()[kBatch] * tiles_per_image(), [&](int64_t task, int worker) {
      run_tile(call, task / tiles_per_image(), windows_for(task % tiles_per_image()), worker);
    });
    Status failure;
    for (Worker& worker : workers_) {
      if (!worker.status) failure = std::exchange(worker.status, {});
    }
    return failure;
  }

 private:
  using Windows = std::array<Window, kMaxChainLength>;
  struct Worker {
    ThreadPool this_thread;
    Status status;
  };

  const Shape& shape() const { return stages_.back().output.shape; }
  int64_t tiles_across() const { return ceil_div(shape()[kWidth], tile_cols_); }
  int64_t tiles_per_image() const {
    return ceil_div(shape()[kHeight], tile_rows_) * tiles_across();
  }

  void choose_tile() {
    const int64_t area = shape()[kHeight] * shape()[kWidth];
    int64_t bytes_per_pixel = 1;
    for (const Stage& stage : std::span(stages_).first(stages_.size() - 1)) {
      const auto bytes = static_cast<int64_t>(byte_size(stage.output.dtype, stage.output.shape));
      bytes_per_pixel = std::max(bytes_per_pixel, bytes / (area * shape()[kBatch]));
    }
    const int64_t pixels = std::max(kTileBytes / bytes_per_pixel, kMinTilePixels);
    const int64_t across = ceil_div(shape()[kWidth] * kMinTileRows, pixels);
    tile_cols_ =
        std::min(round_up(ceil_div(shape()[kWidth], across), kColumnUnit), shape()[kWidth]);
    // Every thread gets the same number of bands.
    const int64_t down =
        round_up(ceil_div(shape()[kHeight] * tile_cols_, pixels), std::ssize(workers_));
    tile_rows_ = ceil_div(shape()[kHeight], down);
  }

  /// By stage: the part of its output that one tile of the chain's output needs.
  Windows windows_for(int64_t tile) const {
    const int64_t top = tile / tiles_across() * tile_rows_;
    const int64_t left = tile % tiles_across() * tile_cols_;
    Windows windows;
    windows[stages_.size() - 1] = {{top, std::min(top + tile_rows_, shape()[kHeight])},
                                   {left, std::min(left + tile_cols_, shape()[kWidth])}};
    for (size_t index = stages_.size() - 1; index > 0; --index) {
      windows[index - 1] = stages_[index].op->input_window(stages_[index].operands, windows[index]);
    }
    return windows;
  }

  /// A view of a whole image, of which `buffer` holds only `window`.
  static TensorView holding(const Operand& image, const Window& window, std::byte* buffer) {
    Layout layout =
        Layout::dense({1, window.rows.size(), window.cols.size(), image.shape[kChannels]});
    layout.offset = -layout.position({0, window.rows.begin, window.cols.begin, 0});
    layout.shape[kHeight] = image.shape[kHeight];
    layout.shape[kWidth] = image.shape[kWidth];
    return {layout, image.dtype, buffer};
  }

  void run_tile(const KernelCall& call, int64_t image, const Windows& windows, int worker) const {
    const auto one_image = [&](const TensorView& view) {
      return view.with_layout(view.sliced(kBatch, {image, image + 1}));
    };
    std::byte* scratch = call.scratch + worker * (buffer_bytes_[0] + buffer_bytes_[1]);
    std::array<TensorView, kMaxChainReads> reads{one_image(call.inputs[0])};
    auto next_read = call.inputs.begin() + 1;
    for (size_t index = 0; index < stages_.size(); ++index) {
      const Stage& stage = stages_[index];
      for (size_t position = 1; position < stage.read_count; ++position)
        reads[position] = *next_read++;
      const TensorView output =
          index + 1 == stages_.size()
              ? one_image(call.outputs[0])
              : holding(stage.output, windows[index], scratch + index % 2 * buffer_bytes_[0]);
      KernelCall part{std::span(reads).first(stage.operands.size()),
                      {&output, 1},
                      stage.operands,
                      windows[index],
                      stage.epilogue,
                      &workers_[worker].this_thread};
      if (stage.read_count > stage.operands.size()) {
        TensorView& residual = reads[stage.operands.size()];
        part.epilogue.residual = &(residual = one_image(residual));
      }
      // A tile that lies in the next stage's padding needs nothing from this one.
      if (!part.window.rows.empty() && !part.window.cols.empty()) {
        if (Status status = stage.kernel->run(part); !status)
          workers_[worker].status = std::move(status);
      }
      reads[0] = output;
    }
  }

  std::vector<Stage> stages_;
  int64_t tile_rows_ = 1;
  int64_t tile_cols_ = 1;
  /// Stages write to the two buffers in turn.
  std::array<size_t, 2> buffer_bytes_{};
  mutable std::vector<Worker> workers_;
};

}  // namespace

std::unique_ptr<Kernel> make_chain_kernel(std::span<const Step> steps, Operands values,
                                          int threads) {
  std::vector<Stage> stages;
  for (const Step& step : steps) {
    stages.push_back({step.unit->cpu_op(), step.unit->kernel,
                      select_values(values, step.unit->region.inputs), values[step.writes[0]],
                      step.epilogue, step.reads.size()});
  }
  return std::make_unique<ChainKernel>(std::move(stages), threads);
}

}  // namespace lutra
