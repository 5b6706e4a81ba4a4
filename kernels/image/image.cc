// Reading images, and CLIP tiles.
#include "kernels/common/real.h"
#include "kernels/common/tuned.h"
#include "kernels/image/resampler.h"
#include "kernels/image/write_image.h"
#include "runtime/ops/tiles.h"

namespace lutra::kernels {

namespace {

CanvasOutput output_of(const ops::ReadImage& op, const KernelCall& call) {
  const TensorView& image = call.outputs[0];
  return {.view = image,
          .tile = {image.shape[kHeight], image.shape[kWidth]},
          .tile_steps = {},
          .steps = {image.strides[kHeight], image.strides[kWidth]},
          .channel_step = 1,
          .order = op.order,
          .normalization = op.normalization,
          .padding = static_cast<float>(op.padding) / 255,
          .space = op.space,
          .alpha = op.alpha};
}

CanvasOutput output_of(const ops::ClipTiles& op, const KernelCall& call) {
  const Dims& strides = call.outputs[0].strides;
  return {.view = call.outputs[0],
          .tile = {op.tile_size, op.tile_size},
          .tile_steps = {index_at(call.operands[2], 1) / op.tile_size * strides[0], strides[0]},
          .steps = {strides[2], strides[3]},
          .channel_step = strides[1],
          .order = ops::ChannelOrder::kRgb,
          .normalization = op.normalization,
          .padding = 0};
}

template <class FramingOp>
class ResampleKernel final : public Kernel {
 public:
  explicit ResampleKernel(const KernelRequest& request)
      : Kernel({.name = "resample", .strided = request.inputs[0].dtype == DType::kImage}),
        isa_(request.isa),
        op_(request.op.get<FramingOp>()),
        divides_((request.sensitivity & kAtSteps) != 0) {}

  size_t scratch_bytes(const KernelCall& call) const override {
    return resampler(call).scratch_bytes();
  }

  Status run(const KernelCall& call) const override {
    CanvasOutput output = output_of(op_, call);
    output.divides = divides_;
    resampler(call).run(output);
    return {};
  }

 private:
  Resampler resampler(const KernelCall& call) const {
    return {isa_, op_.sampling, op_.framing(call.operands), call};
  }

  Isa isa_;
  FramingOp op_;
  bool divides_;
};

}  // namespace

void add_image_kernels(KernelRegistry& registry) {
  using namespace ops;
  add_tuned_with_halves(registry, kOpDef<ReadImage>, construct<ResampleKernel<ReadImage>>,
                        every_node, kImageOnly);
  add_tuned(registry, kOpDef<ClipTiles>, construct<ResampleKernel<ClipTiles>>,
            kAllTypes | kImageOnly);
  add_tuned_with_halves(registry, kOpDef<WriteImage>, create_write_image);
}

}  // namespace lutra::kernels
