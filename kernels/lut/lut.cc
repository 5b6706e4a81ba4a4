// Lookup tables on float planes.
#include "kernels/common/pieces.h"
#include "kernels/common/tuned.h"
#include "kernels/lut/packing.h"

namespace lutra::kernels {

namespace {

class LutKernel final : public Kernel {
 public:
  LutKernel(Isa isa, const ops::LutSampling& sampling, Buffer constant)
      : Kernel({.name = "lut"}),
        microkernels_(lut_float_microkernels(isa)),
        sampling_(sampling),
        constant_(std::move(constant)) {}

  template <class LutOp>
  static KernelResult create(const KernelRequest& request) {
    LUTRA_ASSIGN(Buffer constant, pack_if_constant(request.inputs[1]));
    return std::make_unique<LutKernel>(request.isa, request.op.get<LutOp>(), std::move(constant));
  }

  size_t scratch_bytes(const KernelCall& call) const override {
    ScratchLayout layout(call);
    lattices_for(call, layout);
    return layout.bytes();
  }

  Status run(const KernelCall& call) const override {
    ScratchLayout layout(call);
    const Lattices lattices = lattices_for(call, layout);
    LUTRA_TRY(lattices.pack());
    const TensorView& input = call.inputs[0];
    const TensorView& output = call.outputs[0];
    const int64_t pixels = input.shape[2] * input.shape[3];
    const Pieces runs({0, pixels}, 4 * kElementsPerTask);
    call.threads->parallel_for(input.shape[0] * runs.count(), [&](int64_t task, int /*worker*/) {
      const Range run = runs.take(task);
      microkernels_.look_up(lattices[task], {&input.at<float>({task, 0, 0, run.begin}), pixels},
                            run.size(), {&output.at<float>({task, 0, 0, run.begin}), pixels},
                            nullptr);
    });
    return {};
  }

 private:
  Lattices lattices_for(const KernelCall& call, ScratchLayout& layout) const {
    return {call.inputs.subspan(1), constant_, sampling_, layout};
  }

  const LutFloatMicrokernels& microkernels_;
  ops::LutSampling sampling_;
  Buffer constant_;
};

}  // namespace

void add_lut_kernels(KernelRegistry& registry) {
  add_tuned(registry, kOpDef<ops::Lut3d>, LutKernel::create<ops::Lut3d>);
  add_tuned(registry, kOpDef<ops::AdaptiveLut3d>, LutKernel::create<ops::AdaptiveLut3d>);
}

}  // namespace lutra::kernels
