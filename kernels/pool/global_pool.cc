#include "kernels/pool/global_pool.h"

#include <cmath>

#include "kernels/common/cells.h"
#include "kernels/common/real.h"
#include "kernels/common/scratch.h"
#include "kernels/common/tuned.h"
#include "kernels/pool/microkernels.h"
#include "runtime/ops/reduce.h"

namespace lutra::kernels {

namespace {

/// One call. The input is seen as planes of pixels, whose channels are the last axis.
class GlobalPoolCall {
 public:
  GlobalPoolCall(const KernelCall& call, const Dims& axes)
      : call_(call),
        input_(call.inputs[0]),
        row_axis_(ops::pooled_row_axis(axes, input_.shape).value_or(0)),
        last_(input_.shape.rank() - 1),
        channels_(row_axis_ + 1 == last_ ? 1 : input_.shape[last_]),
        plane_axes_(other_axes({row_axis_, row_axis_ + 1, last_}, last_ + 1)),
        planes_(input_.permuted(plane_axes_)),
        cells_(input_.shape[row_axis_], input_.shape[row_axis_ + 1]) {
    ScratchLayout layout(call);
    sums_ = layout.shared<double>(planes_.shape.element_count() * cells_.count() * channels_);
    totals_ = layout.shared<double>(call.outputs[0].shape.element_count());
    results_ = layout.shared<float>(call.outputs[0].shape.element_count());
    scratch_bytes_ = layout.bytes();
  }

  size_t scratch_bytes() const { return scratch_bytes_; }
  int col_axis() const { return row_axis_ + 1; }
  Window whole() const { return {{0, input_.shape[row_axis_]}, {0, input_.shape[col_axis()]}}; }

  /// Calls `accumulate(block, its cell's sums, whether it is the cell's first)`.
  template <class Real>
  void accumulate_window(const Window& window, const auto& accumulate) const {
    const int64_t row_step = input_.strides[row_axis_];
    const int64_t col_step = input_.strides[col_axis()];
    const auto visit = [&](const Cells::Block& block) {
      const auto [rows, cols] = block.pixels;
      const std::byte* first = input_.address(planes_.position_of(block.plane) +
                                              rows.begin * row_step + cols.begin * col_step);
      accumulate(ImageBlock<Real>{rows.size(),
                                  cols.size(),
                                  channels_,
                                  {reinterpret_cast<const Real*>(first), row_step, col_step}},
                 sums_of(block.plane, block.cell), block.starts_cell);
    };
    cells_.for_each_block(*call_.threads, window, planes_.shape.element_count(), channels_, visit);
  }

  template <class Real>
  void finalize(ReduceKind kind) const {
    const TensorView& output = call_.outputs[0];
    const int64_t results = output.shape.element_count();
    const double sign = kind == ReduceKind::kMin ? -1 : 1;
    const bool sums = kind == ReduceKind::kSum || kind == ReduceKind::kMean;
    std::fill_n(totals_[0], results, sums ? 0 : -sign * HUGE_VAL);
    // The stride of a reduced axis is zero.
    const Layout spread = Layout::dense(output.shape).broadcast_to(input_.shape);
    const Layout planes = spread.permuted(plane_axes_);
    const int64_t step = spread.strides[last_];
    for (int64_t plane = 0; plane < planes.shape.element_count(); ++plane) {
      double* totals = totals_[0] + planes.position_of(plane);
      for (int64_t cell = 0; cell < cells_.count(); ++cell) {
        const double* parts = sums_of(plane, cell);
        for (int64_t channel = 0; channel < channels_; ++channel) {
          double& total = totals[channel * step];
          if (sums) {
            total += parts[channel];
          } else if (std::isnan(parts[channel]) || sign * parts[channel] > sign * total) {
            total = parts[channel];
          }
        }
      }
    }
    const int64_t terms = kind == ReduceKind::kMean ? input_.shape.element_count() / results : 1;
    std::transform(totals_[0], totals_[0] + results, results_[0], [&](double total) {
      return static_cast<float>(total / static_cast<double>(terms));
    });
    for (int64_t first = 0; first < results; first += output.shape[last_]) {
      copy_floats(results_[0] + first, output.shape[last_],
                  reinterpret_cast<Real*>(output.address(output.position_of(first))));
    }
  }

 private:
  double* sums_of(int64_t plane, int64_t cell) const {
    return sums_[0] + (plane * cells_.count() + cell) * channels_;
  }

  const KernelCall& call_;
  const TensorView& input_;
  int row_axis_;
  int last_;
  int64_t channels_;
  Dims plane_axes_;
  /// Of each plane's first pixel.
  Layout planes_;
  Cells cells_;
  /// By plane, cell and channel.
  ScratchArray<double> sums_;
  /// By output.
  ScratchArray<double> totals_;
  ScratchArray<float> results_;
  size_t scratch_bytes_ = 0;
};

template <class Real>
class GlobalPoolKernel final : public Kernel {
 public:
  GlobalPoolKernel(const KernelRequest& request, ReduceKind kind, const Dims& axes)
      : Kernel({.name = "global_pool", .strided = true, .has_statistics = true}),
        microkernels_(pool_microkernels<Real>(request.isa)),
        kind_(kind),
        axes_(axes),
        declared_(request.inputs[0].shape) {}

  size_t scratch_bytes(const KernelCall& call) const override {
    return GlobalPoolCall(call, axes_).scratch_bytes();
  }

  Status run(const KernelCall& call) const override {
    const GlobalPoolCall pool(call, axes_);
    const auto accumulate = is_innermost(pool.col_axis(), declared_)
                                ? microkernels_.accumulate_plane
                                : microkernels_.accumulate_pixels;
    if (call.phase != Phase::kFinalize) {
      pool.accumulate_window<Real>(call.phase == Phase::kAccumulate ? call.window : pool.whole(),
                                   [&](const ImageBlock<Real>& block, double* sums, bool starts) {
                                     accumulate(kind_, block, sums, starts);
                                   });
    }
    if (call.phase != Phase::kAccumulate) {
      call.threads->parallel_for(
          1, [&](int64_t /*task*/, int /*worker*/) { pool.finalize<Real>(kind_); });
    }
    return {};
  }

 private:
  const PoolMicrokernels<Real>& microkernels_;
  ReduceKind kind_;
  Dims axes_;
  Shape declared_;
};

}  // namespace

KernelResult make_global_pool(const KernelRequest& request, ReduceKind kind, const Dims& axes) {
  return with_real(request, [&]<class Real>(Real /*type*/) -> KernelResult {
    return std::make_unique<GlobalPoolKernel<Real>>(request, kind, axes);
  });
}

}  // namespace lutra::kernels
