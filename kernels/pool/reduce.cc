// Reductions over consecutive axes, which include global pooling.
#include "runtime/ops/reduce.h"

#include "kernels/common/pieces.h"
#include "kernels/common/tuned.h"
#include "kernels/pool/microkernels.h"

namespace lutra::kernels {

namespace {

class ReduceKernel final : public Kernel {
 public:
  ReduceKernel(Isa isa, ReduceKind kind, Range axes)
      : Kernel({.name = "reduce"}),
        microkernels_(pool_microkernels(isa)),
        kind_(kind),
        axes_(axes) {}

  template <class ReduceOp>
  static KernelResult create(const KernelRequest& request) {
    const Dims& axes = request.op.get<ReduceOp>().axes;
    if (axes.rank() == 0) return decline();
    const Range span{std::ranges::min(axes), std::ranges::max(axes) + 1};
    if (span.size() != axes.rank()) return decline();
    return std::make_unique<ReduceKernel>(request.isa, ReduceOp::kKind, span);
  }

  Status run(const KernelCall& call) const override {
    const AxisSplit split(call.inputs[0].shape, axes_);
    const bool along_rows = split.inner == 1;
    const int64_t per_task = ceil_div(kElementsPerTask, std::max<int64_t>(split.length, 1));
    const Pieces results = along_rows
                               ? Pieces({0, split.outer}, per_task)
                               : column_strips(split.inner, split.outer, call.threads->size());
    const int64_t planes = along_rows ? 1 : split.outer;
    call.threads->parallel_for(planes * results.count(), [&](int64_t task, int /*worker*/) {
      const Range part = results.take(task);
      const int64_t start =
          along_rows ? part.begin * split.length : task * split.length * split.inner + part.begin;
      microkernels_.reduce(
          kind_, {part.size(), split.length, split.inner, call.inputs[0].data<float>() + start,
                  call.outputs[0].data<float>() + task * split.inner + part.begin});
    });
    return {};
  }

 private:
  const PoolMicrokernels& microkernels_;
  ReduceKind kind_;
  Range axes_;
};

template <class... ReduceOps>
void add_reductions(KernelRegistry& registry) {
  (add_tuned(registry, kOpDef<ReduceOps>, ReduceKernel::create<ReduceOps>), ...);
}

}  // namespace

void add_reduce_kernels(KernelRegistry& registry) {
  add_reductions<ops::ReduceSum, ops::ReduceMean, ops::ReduceMin, ops::ReduceMax>(registry);
}

}  // namespace lutra::kernels
