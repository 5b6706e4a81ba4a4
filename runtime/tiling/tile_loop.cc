#include "runtime/tiling/tile_loop.h"

#include <cstring>

#include "runtime/kernel/dense_call.h"
#include "runtime/tiling/stage_call.h"

namespace lutra::tiling {

namespace {

/// A stage's buffer, which holds some rows of one strip, and slides down it.
class SlidingRows {
 public:
  /// The view has the whole image's shape.
  const TensorView& view() const { return view_; }

  void start_strip(const Tiling& tiling, size_t index, const TileWalk::Cursor& cursor,
                   std::byte* memory) {
    const TileStage& stage = *cursor.stage;
    const Tiling::RowBuffer& buffer = tiling.buffers[index];
    axis_ = stage.axis;
    capacity_ = buffer.rows;
    cols_ = cursor.wanted[kAcross];
    // Rows have no gaps between them, so a 1x1 convolution can take several as one.
    view_ =
        TensorView::dense(stage.image.dtype, tiling.buffer_shape(stage, capacity_, cols_.size()),
                          memory + buffer.offset);
    view_.shape = tiling.buffer_shape(stage, stage.size(kDown), stage.size(kAcross));
  }

  /// Keeps the rows that are `held`, and makes room for those up to `end`.
  void extend(Range held, int64_t end, ThreadPool& threads) {
    if (!held.empty() && end - top_ <= capacity_) return;
    const int64_t shift = held.begin - std::exchange(top_, held.begin);
    const int64_t row_step = view_.strides[axis_];
    view_.offset = -(top_ * row_step + cols_.begin * view_.strides[axis_ + 1]);
    if (held.empty()) return;
    // Each plane has its rows together. Threads move the columns that they will read.
    const int64_t planes = sub_dims(view_.shape, 0, axis_).element_count();
    const int64_t row_bytes = row_step * element_size(view_.dtype);
    const int64_t parts = planes * held.size() * row_step >= kElementsPerTask ? threads.size() : 1;
    threads.parallel_for(parts, [&](int64_t part, int /*worker*/) {
      const int64_t first = row_bytes * part / parts;
      const int64_t bytes = row_bytes * (part + 1) / parts - first;
      for (int64_t plane = 0; plane < planes; ++plane) {
        std::byte* row = view_.buffer + plane * capacity_ * row_bytes + first;
        for (int64_t count = held.size(); count > 0; --count, row += row_bytes) {
          std::memcpy(row, row + shift * row_bytes, bytes);
        }
      }
    });
  }

 private:
  TensorView view_;
  int axis_ = 0;
  int64_t capacity_ = 0;
  int64_t top_ = 0;
  Range cols_;
};

/// What one thread needs to compute tiles.
class alignas(kAlignment) Worker {
 public:
  Worker(StageList stages, const Tiling& tiling, std::span<const ValueId> inputs)
      : tiling_(tiling), inputs_(inputs), walk_(stages), buffers_(stages.size() - 1) {
    calls_.reserve(stages.size());
    for (const TileStage* stage : stages) calls_.emplace_back(*stage);
  }

  void start_run(const KernelCall& call, std::byte* memory) {
    call_ = &call;
    memory_ = memory;
    strip_ = -1;
    status = {};
  }

  /// Tiles are numbered down each strip, and strips across each image. It calls `count(pixels)` as
  /// it finishes them.
  void run_tile(int64_t tile, const auto& count) {
    const int64_t strip = tile / tiling_.bands;
    if (std::exchange(strip_, strip) != strip) start_strip();
    for (size_t index = 0; index < buffers_.size(); ++index) {
      if (tiling_.buffers[index].number < Tiling::kSharedBuffers) walk_.forget_rows(index);
    }
    const Range band = tiling_.band(walk_.last(), tile % tiling_.bands);
    walk_.walk(band, tiling_.height, [&](size_t index, Range rows) {
      // Rows that were cut short must not be read.
      if (!status || call_->threads->is_stopped()) return false;
      const Range cols = walk_.cursors()[index].wanted[kAcross];
      if (!cols.empty()) run_stage(index, {rows, cols});
      if (index == buffers_.size()) count(rows.size() * cols.size());
      return true;
    });
  }

  void finalize_statistics() { run_stage(buffers_.size(), {}); }

  Status status;

 private:
  /// Points each stage at the stored values that it reads, and the last at the output.
  void start_strip() {
    const int64_t strips = tiling_.strips(walk_.last());
    walk_.start_strip(tiling_.strip(walk_.last(), strip_ % strips));
    const auto part_of = [&](const TensorView& view, bool has_images) {
      return tiling_.by_image && has_images ? one_image(view, strip_ / strips) : view;
    };
    for (size_t index = 0; index < calls_.size(); ++index) {
      const TileWalk::Cursor& cursor = walk_.cursors()[index];
      const TileStage& stage = *cursor.stage;
      if (index < buffers_.size()) buffers_[index].start_strip(tiling_, index, cursor, memory_);
      for (size_t read = 0; read < stage.reads.size(); ++read) {
        if (cursor.sources[read] != TileWalk::kStored) continue;
        const auto& [value, axes] = stage.reads[read];
        const bool is_statistics = read == stage.operands.size();
        calls_[index].reads[read] =
            part_of(call_->inputs[std::ranges::find(inputs_, value) - inputs_.begin()],
                    axes[kDown] != kNoAxis || is_statistics);
      }
    }
    calls_.back().result = part_of(call_->outputs[0], true);
  }

  void run_stage(size_t index, const Window& window) {
    const TileWalk::Cursor& cursor = walk_.cursors()[index];
    ThreadPool& threads = tiling_.workers == 1 ? *call_->threads : this_thread_;
    StageCall& call = calls_[index];
    if (index < buffers_.size()) {
      buffers_[index].extend(cursor.held, window.rows.end, threads);
      call.result = buffers_[index].view();
    }
    for (size_t read = 0; read < cursor.sources.size(); ++read) {
      const size_t source = cursor.sources[read];
      if (source != TileWalk::kStored) call.reads[read] = buffers_[source].view();
    }
    const std::span scratch =
        cursor.stage->accumulates()
            ? std::span(memory_, tiling_.sum_bytes)
            : std::span(memory_ + tiling_.buffer_bytes, tiling_.scratch_bytes);
    const Status result = call.run(window, scratch, threads);
    if (!result) status = in_context(cursor.stage->node().label(), result);
  }

  const Tiling& tiling_;
  std::span<const ValueId> inputs_;
  TileWalk walk_;
  std::vector<SlidingRows> buffers_;
  std::vector<StageCall> calls_;
  ThreadPool this_thread_;
  const KernelCall* call_ = nullptr;
  std::byte* memory_ = nullptr;
  /// The strip whose rows the buffers hold.
  int64_t strip_ = -1;
};

class TileLoop final : public Step {
 public:
  TileLoop(Region covered, const StepTraits& own_traits, StageList stages, Tiling tiling)
      : Step(std::move(covered), own_traits), tiling_(std::move(tiling)) {
    stages_.reserve(stages.size());
    for (const TileStage* stage : stages) stages_.push_back(*stage);
  }

  size_t scratch_bytes(const KernelCall& /*call*/) const override { return tiling_.bytes(); }

  Status prepare(Operands /*inputs*/, const MemoryAllowance& /*allowance*/) override {
    std::vector<const TileStage*> stages;
    stages.reserve(stages_.size());
    for (const TileStage& stage : stages_) stages.push_back(&stage);
    workers_ = std::vector<std::unique_ptr<Worker>>(tiling_.workers);
    for (auto& worker : workers_) worker = std::make_unique<Worker>(stages, tiling_, region.inputs);
    return {};
  }

  Status run(const KernelCall& call, Profile* /*profile*/) override {
    for (size_t index = 0; index < workers_.size(); ++index) {
      workers_[index]->start_run(call, call.scratch + index * tiling_.worker_bytes());
    }
    const TileStage& last = stages_.back();
    const int64_t images = tiling_.by_image ? last.image.shape[kBatch] : 1;
    const auto area = static_cast<double>(images * last.size(kDown) * last.size(kAcross));
    std::atomic<int64_t> done = 0;
    const auto run_tile = [&](int64_t tile, int worker) {
      workers_[worker]->run_tile(tile, [&](int64_t pixels) {
        if (call.threads->progress.listener == nullptr) return;
        const auto total = static_cast<double>(done += pixels);
        // The first worker is the thread that runs.
        if (worker == 0) call.threads->progress.show(total / area);
      });
    };
    const int64_t tiles = images * tiling_.strips(last) * tiling_.bands;
    if (workers_.size() > 1) call.threads->parallel_for(tiles, run_tile);
    for (int64_t tile = 0; workers_.size() == 1 && tile < tiles; ++tile) run_tile(tile, 0);
    if (last.accumulates() && workers_[0]->status && !call.threads->is_stopped()) {
      workers_[0]->finalize_statistics();
    }
    for (const auto& worker : workers_) LUTRA_TRY(worker->status);
    return {};
  }

 private:
  Tiling tiling_;
  std::vector<TileStage> stages_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

void add_once(auto& list, const auto& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

}  // namespace

std::shared_ptr<Step> make_tile_loop(std::string_view name, StageList stages, Tiling tiling,
                                     std::optional<ValueId> overwritten) {
  Region region{{}, {}, {stages.back()->result}};
  if (overwritten) region.inputs.push_back(*overwritten);
  for (const TileStage* stage : stages) {
    for (const Node* node : stage->region->nodes) {
      add_once(region.nodes, node);
      // Statistics have no epilogue.
      if (stage->kind == TileStage::Kind::kStatistics) break;
    }
    for (const Read& read : stage->reads) {
      const bool is_stored = std::ranges::count(stages, read.value, &TileStage::result) == 0;
      if (is_stored) add_once(region.inputs, read.value);
    }
  }
  const StepTraits traits{
      .name = name, .strided = true, .overwritable_inputs = overwritten ? 1U : 0};
  return std::make_shared<TileLoop>(std::move(region), traits, stages, std::move(tiling));
}

}  // namespace lutra::tiling
