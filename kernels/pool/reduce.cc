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

  size_t scratch_bytes(const KernelCall& call) const override {
    const AxisSplit split(call.inputs[0].shape, axes_);
    const int64_t bands = bands_of(split).count();
    return bands > 1 ? bands * split.inner * sizeof(float) : 0;
  }

  Status run(const KernelCall& call) const override {
    const AxisSplit split(call.inputs[0].shape, axes_);
    if (const Pieces bands = bands_of(split); bands.count() > 1) {
      reduce_in_bands(call, split, bands);
    } else {
      reduce_at_once(call, split);
    }
    return {};
  }

 private:
  /// Global pooling goes by bands of pixels, which each thread has in its own cache. They depend
  /// only on the shape, so the order of additions is the same for any number of threads.
  static Pieces bands_of(const AxisSplit& split) {
    constexpr int64_t kMaxBands = 16;
    constexpr int64_t kLeastPixels = 24;
    const bool pools = split.outer == 1 && split.inner > 1 && split.inner <= kElementsPerTask;
    const int64_t pairs =
        std::min(split.length * split.inner / kElementsPerTask, split.length / kLeastPixels) / 2;
    return Pieces::about(pools ? std::max(std::min(2 * pairs, kMaxBands),
                                          split.length * split.inner / kMostElementsAtOnce)
                               : 1,
                         {0, split.length});
  }

  void reduce_in_bands(const KernelCall& call, const AxisSplit& split, const Pieces& bands) const {
    auto* partial = reinterpret_cast<float*>(call.scratch);
    call.threads->parallel_for(bands.count(), [&](int64_t band, int /*worker*/) {
      const float* first = call.inputs[0].data<float>() + bands[band].begin * split.inner;
      microkernels_.reduce(
          kind_,
          {split.inner, bands[band].size(), split.inner, first, partial + band * split.inner}, 1);
    });
    call.threads->parallel_for(1, [&](int64_t /*task*/, int /*worker*/) {
      microkernels_.reduce(
          kind_, {split.inner, bands.count(), split.inner, partial, call.outputs[0].data<float>()},
          static_cast<float>(split.length));
    });
  }

  void reduce_at_once(const KernelCall& call, const AxisSplit& split) const {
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
          kind_,
          {part.size(), split.length, split.inner, call.inputs[0].data<float>() + start,
           call.outputs[0].data<float>() + task * split.inner + part.begin},
          static_cast<float>(split.length));
    });
  }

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
