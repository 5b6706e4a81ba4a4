#include "runtime/tiling/stage_call.h"

#include "runtime/core/image.h"
#include "runtime/kernel/dense_call.h"
#include "runtime/kernel/strided_copy.h"

namespace lutra::tiling {

namespace {

using Kind = TileStage::Kind;

/// The part of `view` that lies in the window, along those of `axes` that are not kNoAxis.
TensorView crop(const TensorView& view, std::array<int, 2> axes, const Window& window) {
  Layout layout = view;
  if (axes[kDown] != kNoAxis) layout = layout.sliced(axes[kDown], window.rows);
  if (axes[kAcross] != kNoAxis) layout = layout.sliced(axes[kAcross], window.cols);
  return view.with_layout(layout);
}

bool is_norm(const TileStage& stage) {
  return is_selected("instance_norm") &&
         (stage.kind == Kind::kNormalize || stage.kind == Kind::kStatistics);
}

Phase phase_of(const TileStage& stage, const Window& window) {
  if (stage.accumulates()) return window.rows.empty() ? Phase::kFinalize : Phase::kAccumulate;
  const bool has_ranges = kHasTiling && stage.rule.input_range;
  return stage.kind == Kind::kNormalize || has_ranges ? Phase::kApply : Phase::kAll;
}

/// A policy reserves scratch for the largest window that it foresees, and not for each.
Status run_within(size_t scratch_bytes, const Kernel& kernel, const KernelCall& call) {
  if (kernel.scratch_bytes(call) <= scratch_bytes) return kernel.run(call);
  return unsupported("a tile needs more scratch than was planned");
}

}  // namespace

StageCall::StageCall(const TileStage& stage)
    : reads(dense_views(stage.operands)),
      result(TensorView::dense(stage.image.dtype, stage.image.shape, nullptr)),
      stage_(&stage),
      takes_whole_views_(!is_norm(stage) && (!kHasTiling || stage.takes_window)),
      inputs_(reads),
      operands_(stage.operands) {
  reads.resize(stage.reads.size());
  call_ = stage.kernel_step().with_epilogue({takes_whole_views_ ? reads : inputs_, {}, operands_});
}

const KernelCall& StageCall::call_for(const Window& window, std::byte* scratch,
                                      ThreadPool& threads) {
  call_.outputs = {takes_whole_views_ ? &result : &output_, 1};
  call_.window = window;
  call_.threads = &threads;
  call_.scratch = scratch;
  call_.phase = phase_of(*stage_, window);
  return call_;
}

size_t StageCall::scratch_bytes(const TileStage& stage, const Window& window, ThreadPool& threads) {
  if (is_norm(stage)) return 0;
  StageCall call(stage);
  if (!kHasTiling || stage.takes_window) {
    if (stage.kind == Kind::kReduce) {
      call.result = TensorView::dense(stage.image.dtype, stage.reduced_shape, nullptr);
    }
    return aligned_size(stage.kernel().scratch_bytes(call.call_for(window, nullptr, threads)));
  }
  if (stage.kind == Kind::kCopy || stage.kind == Kind::kJoin) return 0;
  const size_t staged = call.cut_views(window, nullptr, threads);
  const KernelCall& cut = call.call_for(whole_window(call.output_.shape), nullptr, threads);
  return aligned_size(staged + stage.kernel().scratch_bytes(cut));
}

Status StageCall::run(const Window& window, std::span<std::byte> scratch, ThreadPool& threads) {
  const TileStage& stage = *stage_;
  if (is_norm(stage)) return run_norm(window, threads);
  if (!kHasTiling || stage.takes_window) {
    return run_within(scratch.size(), stage.kernel(), call_for(window, scratch.data(), threads));
  }
  if (stage.kind == Kind::kCopy) {
    const TensorView* fill = stage.rule.fill > 0 ? &reads[stage.rule.fill] : nullptr;
    MappedCopy{reads[0], result, stage.rule.maps, fill, window, stage.axis, threads}.run();
    return {};
  }
  if (stage.kind == Kind::kJoin) {
    join(window, threads);
    return {};
  }
  return run_cut(stage.kind == Kind::kDraw ? whole_samples(result.image(), window) : window,
                 scratch, threads);
}

void StageCall::join(const Window& window, ThreadPool& threads) const {
  const TileStage& stage = *stage_;
  const std::array axes{stage.axis, stage.axis + 1};
  for (size_t read = 0; read < reads.size(); ++read) {
    const Window part{stage.needs(read, kDown, window.rows),
                      stage.needs(read, kAcross, window.cols)};
    if (part.rows.empty() || part.cols.empty()) continue;
    const Layout share = result.sliced(stage.rule.joined_axis, stage.share_of(read));
    strided_copy(crop(reads[read], axes, part), crop(result.with_layout(share), axes, part),
                 threads);
  }
}

/// Each image's statistics are the scratch of its calls.
Status StageCall::run_norm(const Window& window, ThreadPool& threads) {
  const bool accumulates = stage_->accumulates();
  const TensorView& statistics = accumulates ? result : reads.back();
  for (int64_t image = 0; image < statistics.shape[kBatch]; ++image) {
    for (size_t read = 0; read < std::min(reads.size(), inputs_.size()); ++read) {
      const bool is_cut = stage_->reads[read].axes[kDown] != kNoAxis;
      inputs_[read] = is_cut ? one_image(reads[read], image) : reads[read];
    }
    output_ = one_image(result, image);
    std::byte* scratch = statistics.address(statistics.position({image, 0}));
    if (accumulates && !window.rows.empty() && window.rows.begin == 0 && window.cols.begin == 0) {
      std::fill_n(scratch, statistics.shape[1], std::byte{0});
    }
    LUTRA_TRY(stage_->kernel().run(call_for(window, scratch, threads)));
  }
  return {};
}

/// A kernel that takes no strides works on copies, at the start of the scratch.
size_t StageCall::cut_views(const Window& window, std::byte* scratch, ThreadPool& threads) {
  const TileStage& stage = *stage_;
  size_t staged = 0;
  const auto make_dense = [&](const TensorView& view) {
    std::byte* start = scratch == nullptr ? nullptr : scratch + staged;
    staged += aligned_size(byte_size(view.dtype, view.shape));
    return TensorView::dense(view.dtype, view.shape, start);
  };
  const auto cut = [&](const TensorView& view, std::array<int, 2> axes, Image& picture) {
    if (view.dtype != DType::kImage || axes[kDown] == kNoAxis) return crop(view, axes, window);
    if (scratch != nullptr) picture = crop_picture(view.image(), window);
    return TensorView::dense(view.dtype, {window.rows.size(), window.cols.size()}, &picture);
  };
  // Scratch is planned for views with gaps, which most tiles then turn out not to have.
  const auto suits_kernel = [&](const TensorView& view) {
    return stage.kernel().traits().strided || (scratch != nullptr && view.is_dense());
  };
  for (size_t read = 0; read < reads.size(); ++read) {
    const TensorView part = cut(reads[read], stage.reads[read].axes, read_picture_);
    const bool is_weight = operands_[read].data != nullptr && part.shape == reads[read].shape;
    const bool is_ready = suits_kernel(part) || is_weight;
    inputs_[read] = is_ready ? part : make_dense(part);
    if (!is_ready && scratch != nullptr) strided_copy(part, inputs_[read], threads);
    operands_[read].shape = part.shape;
  }
  output_ = cut(result, {stage.axis, stage.axis + 1}, drawn_picture_);
  if (!suits_kernel(output_)) output_ = make_dense(output_);
  return staged;
}

Status StageCall::run_cut(const Window& window, std::span<std::byte> scratch, ThreadPool& threads) {
  if (window.rows.empty() || window.cols.empty()) return {};
  const size_t staged = cut_views(window, scratch.data(), threads);
  const KernelCall& call = call_for(whole_window(output_.shape), scratch.data() + staged, threads);
  LUTRA_TRY(run_within(scratch.size() - std::min(staged, scratch.size()), stage_->kernel(), call));
  if (!stage_->kernel().traits().strided) {
    strided_copy(output_, crop(result, {stage_->axis, stage_->axis + 1}, window), threads);
  }
  return {};
}

}  // namespace lutra::tiling
