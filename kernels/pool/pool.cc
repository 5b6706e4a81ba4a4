// Max and average pooling.
#include "runtime/ops/pool.h"

#include "kernels/common/images.h"
#include "kernels/common/pieces.h"
#include "kernels/common/runs.h"
#include "kernels/common/tuned.h"
#include "kernels/pool/microkernels.h"

namespace lutra::kernels {

namespace {

/// Beyond this a float's sum of one side loses digits, and one task would be slow to cancel.
template <class PoolOp>
bool has_modest_window(const KernelRequest& request) {
  constexpr int64_t kLongestSide = 256;
  return std::ranges::max(request.op.get<PoolOp>().kernel) <= kLongestSide;
}

template <class PoolOp, class Real>
class PoolKernel final : public Kernel {
 public:
  explicit PoolKernel(const KernelRequest& request)
      : Kernel({.name = PoolOp::kName, .strided = true, .tileable = true}),
        isa_(request.isa),
        op_(request.op.get<PoolOp>()) {}

  static KernelResult create(const KernelRequest& request) {
    return has_modest_window<PoolOp>(request) ? construct<PoolKernel>(request) : decline();
  }

  Status run(const KernelCall& call) const override {
    const Shape& shape = call.inputs[0].shape;
    const SlidingGeometry geometry = op_.geometry(shape);
    const Pieces bands(call.window.rows,
                       ceil_div(kElementsPerTask, call.window.cols.size() * shape[kChannels]));
    call.threads->parallel_for(shape[kBatch] * bands.count(), [&](int64_t task, int /*worker*/) {
      const Window tile{bands.take(task), call.window.cols};
      for_each_block(geometry, tile, [&](const Run& rows, const Run& cols) {
        compute(call, geometry, task, rows, cols);
      });
    });
    return {};
  }

 private:
  static constexpr int64_t kWidePixel = 16;

  void compute(const KernelCall& call, const SlidingGeometry& geometry, int64_t image,
               const Run& rows, const Run& cols) const {
    const TensorView& input = call.inputs[0];
    const int64_t top = rows.outputs.begin;
    const int64_t left = cols.outputs.begin;
    const PoolBlock<Real> block{.rows = rows.outputs.size(),
                                .cols = cols.outputs.size(),
                                .channels = input.shape[kChannels],
                                .input = first_taps<Real>(input, geometry, image, rows, cols),
                                .tap_rows = cols.taps.empty() ? 0 : rows.taps.size(),
                                .tap_cols = cols.taps.size(),
                                .tap_row_step = geometry.rows.dilation * input.strides[kHeight],
                                .tap_col_step = geometry.cols.dilation * input.strides[kWidth],
                                .output = pixels_at<Real>(call.outputs[0], image, top, left)};
    // Few channels would fill few lanes, so a packed row is cut into wider pixels.
    const int64_t length = block.cols * block.channels;
    if (block.channels >= kWidePixel || length < kWidePixel ||
        block.input.col_step != block.channels || block.output.col_step != block.channels) {
      return pool(block, geometry, top, left);
    }
    PoolBlock<Real> wide = block;
    wide.channels = wide.input.col_step = wide.output.col_step = kWidePixel;
    wide.cols = length / kWidePixel;
    pool(wide, geometry, top, left);
    if (length % kWidePixel == 0) return;
    // The last one moves back, to end with the row.
    wide.cols = 1;
    wide.input.first += length - kWidePixel;
    wide.output.first += length - kWidePixel;
    pool(wide, geometry, top, left);
  }

  void pool(const PoolBlock<Real>& block, const SlidingGeometry& geometry, int64_t top,
            int64_t left) const {
    if constexpr (std::is_same_v<PoolOp, ops::MaxPool2d>) {
      max_pool_microkernel<Real>(isa_)(block);
    } else {
      const int64_t count =
          op_.counted_taps(geometry.rows, top) * op_.counted_taps(geometry.cols, left);
      pool_microkernels<Real>(isa_).average(block, static_cast<float>(count));
    }
  }

  Isa isa_;
  PoolOp op_;
};

template <class Real>
using MaxPoolKernel = PoolKernel<ops::MaxPool2d, Real>;
template <class Real>
using AvgPoolKernel = PoolKernel<ops::AvgPool2d, Real>;

}  // namespace

void add_pool_kernels(KernelRegistry& registry) {
  add_tuned_with_halves(registry, kOpDef<ops::MaxPool2d>, for_precision<MaxPoolKernel>,
                        has_modest_window<ops::MaxPool2d>);
  add_tuned_with_halves(registry, kOpDef<ops::AvgPool2d>, for_precision<AvgPoolKernel>,
                        has_modest_window<ops::AvgPool2d>);
}

}  // namespace lutra::kernels
