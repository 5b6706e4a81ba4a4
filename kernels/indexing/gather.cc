// The three gathers, as one loop: lines of indices become offsets, and those pick runs of bytes.
#include <array>
#include <atomic>

#include "kernels/common/pieces.h"
#include "kernels/common/tuned.h"
#include "kernels/families.h"
#include "kernels/indexing/microkernels.h"
#include "runtime/ops/indexing.h"

namespace lutra::kernels {

namespace {

/// The result is [lines..., count, run]. Positions in the source count runs.
struct Gathering {
  /// The first position that each line reads, and its first index.
  Layout starts;
  Layout index_starts;
  int64_t count;
  /// The positions from one pick to the next, before any index.
  int64_t step;
  int64_t run;
  /// Each pick has an index for each of these axes.
  Layout picked;
};

int64_t count_between(const Shape& shape, int64_t begin, int64_t end) {
  return sub_dims(shape, begin, end).element_count();
}

Gathering gathering_of(const ops::Gather& op, const Shape& source, const Shape& indices) {
  const int64_t outer = count_between(source, 0, op.axis);
  return {{{outer}, {source[op.axis]}},
          {{outer}, {0}},
          indices.element_count(),
          0,
          count_between(source, op.axis + 1, source.rank()),
          {{source[op.axis]}, {1}}};
}

Gathering gathering_of(const ops::GatherElements& op, const Shape& source, const Shape& indices) {
  Layout from{indices, Layout::dense(source).strides};
  const int64_t stride = std::exchange(from.strides[op.axis], 0);
  const int last = indices.rank() - 1;
  return {from.permuted(axis_range(0, last)),
          Layout::dense(indices).permuted(axis_range(0, last)),
          indices[last],
          from.strides[last],
          1,
          {{source[op.axis]}, {stride}}};
}

Gathering gathering_of(const ops::GatherNd& op, const Shape& source, const Shape& indices) {
  const int last = indices.rank() - 1;
  const int64_t end = op.batch_axes + indices[last];
  const int64_t outer = count_between(source, 0, op.batch_axes);
  const int64_t count = count_between(indices, op.batch_axes, last);
  return {{{outer}, {count_between(source, op.batch_axes, end)}},
          {{outer}, {count * indices[last]}},
          count,
          0,
          count_between(source, end, source.rank()),
          Layout::dense(sub_dims(source, op.batch_axes, end))};
}

/// Names the first index that is out of range.
Status index_error(const TensorView& indices, const Shape& sizes) {
  const Operand all{indices.dtype, indices.shape, indices.address(indices.offset)};
  for (int64_t at = 0; at < all.shape.element_count(); ++at) {
    const int64_t index = index_at(all, at);
    const int64_t size = sizes[at % sizes.rank()];
    if (index < -size || index >= size)
      return invalid("index ", index, " is outside an axis of size ", size);
  }
  return invalid("an index changed during the run");
}

[[maybe_unused]] Status gather(const IndexingMicrokernels& microkernels, const Gathering& g,
                               const KernelCall& call) {
  constexpr int64_t kMostPicks = 512;
  const TensorView& source = call.inputs[0];
  const TensorView& indices = call.inputs[1];
  const TensorView& output = call.outputs[0];
  const int axes = g.picked.shape.rank();
  const int64_t picks = std::clamp<int64_t>(kElementsPerTask / g.run, 1, kMostPicks);
  const Pieces parts({0, g.count}, picks);
  const Pieces tasks({0, g.starts.shape.element_count() * parts.count()},
                     kElementsPerTask / (parts.length() * g.run));
  std::atomic<bool> has_strayed = false;
  call.threads->parallel_for(tasks.count(), [&](int64_t task, int /*worker*/) {
    std::array<int64_t, kMostPicks> offsets;
    for (int64_t piece = tasks[task].begin; piece < tasks[task].end; ++piece) {
      int64_t line = piece;
      const Range part = parts.take(line);
      const int64_t first = g.starts.position_of(line) + part.begin * g.step;
      for (int64_t at = 0; at < part.size(); ++at) offsets[at] = first + at * g.step;
      const int64_t first_index =
          indices.offset + g.index_starts.position_of(line) + part.begin * axes;
      for (int axis = 0; axis < axes; ++axis) {
        const IndexLine along{indices.address(first_index + axis), element_size(indices.dtype),
                              axes, g.picked.shape[axis], g.picked.strides[axis]};
        if (microkernels.add_offsets(along, part.size(), offsets.data())) continue;
        has_strayed = true;
        return;
      }
      microkernels.pick(source.address(source.offset), offsets.data(), part.size(),
                        g.run * element_size(source.dtype),
                        output.address(output.offset + (line * g.count + part.begin) * g.run));
    }
  });
  return has_strayed ? index_error(indices, g.picked.shape) : Status();
}

template <class GatherOp>
class GatherKernel final : public Kernel {
 public:
  explicit GatherKernel(const KernelRequest& request)
      : Kernel({.name = "gather"}),
        microkernels_(indexing_microkernels(request.isa)),
        op_(request.op.get<GatherOp>()) {}

  Status run(const KernelCall& call) const override {
    return gather(microkernels_, gathering_of(op_, call.inputs[0].shape, call.inputs[1].shape),
                  call);
  }

 private:
  const IndexingMicrokernels& microkernels_;
  GatherOp op_;
};

}  // namespace

void add_gather_kernels(KernelRegistry& registry) {
  using namespace ops;
  add_tuned(registry, kOpDef<Gather>, construct<GatherKernel<Gather>>, kAllTypes);
  add_tuned(registry, kOpDef<GatherElements>, construct<GatherKernel<GatherElements>>, kAllTypes);
  add_tuned(registry, kOpDef<GatherNd>, construct<GatherKernel<GatherNd>>, kAllTypes);
}

}  // namespace lutra::kernels
