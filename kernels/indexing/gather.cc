// Gathers and scatters, as one loop: lines of indices become offsets, at which runs of bytes move.
#include <array>
#include <atomic>

#include "kernels/common/pieces.h"
#include "kernels/common/tuned.h"
#include "kernels/families.h"
#include "kernels/indexing/microkernels.h"
#include "runtime/kernel/strided_copy.h"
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
  // The last axes make one line, as far as their positions lie evenly.
  const int rank = indices.rank();
  const int64_t step = from.strides[rank - 1];
  int first = rank - 1;
  while (first > 0 && from.strides[first - 1] == step * count_between(indices, first, rank))
    --first;
  return {from.permuted(axis_range(0, first)),
          Layout::dense(indices).permuted(axis_range(0, first)),
          count_between(indices, first, rank),
          step,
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

Gathering gathering_of(const ops::ScatterElements& op, const Shape& source, const Shape& indices) {
  return gathering_of(ops::GatherElements{op.axis}, source, indices);
}

Gathering gathering_of(const ops::ScatterNd& /*op*/, const Shape& source, const Shape& indices) {
  return gathering_of(ops::GatherNd{}, source, indices);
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

/// Adds each run of updates to the result, at its offset, which counts runs. Integers wrap.
template <class T>
void add_runs(const T* updates, std::span<const int64_t> offsets, int64_t run, T* result) {
  for (const int64_t offset : offsets) {
    for (int64_t at = 0; at < run; ++at) result[offset * run + at] += *updates++;
  }
}

/// A scatter is a single task, since the last of two updates to one place must win.
[[maybe_unused]] Status move_runs(const IndexingMicrokernels& microkernels, const Gathering& g,
                                  std::optional<ops::Update> update, const KernelCall& call) {
  const bool scatters = update.has_value();
  constexpr int64_t kMostPicks = 512;
  const TensorView& source = call.inputs[0];
  const TensorView& indices = call.inputs[1];
  const TensorView& output = call.outputs[0];
  const int axes = g.picked.shape.rank();
  const int64_t picks = std::clamp<int64_t>(kElementsPerTask / g.run, 1, kMostPicks);
  const Pieces parts({0, g.count}, picks);
  const int64_t pieces = g.starts.shape.element_count() * parts.count();
  const Pieces tasks({0, pieces}, scatters ? pieces : kElementsPerTask / (parts.length() * g.run));
  std::atomic<bool> has_strayed = false;
  call.threads->parallel_for(tasks.count(), [&](int64_t task, int /*worker*/) {
    std::array<int64_t, kMostPicks> offsets;
    for (int64_t piece = tasks[task].begin; piece < tasks[task].end && !call.threads->is_stopped();
         ++piece) {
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
      const int64_t bytes = g.run * element_size(source.dtype);
      const int64_t done = (line * g.count + part.begin) * g.run;
      if (update == ops::Update::kAdd) {
        const auto add = [&]<class T>(T* result) {
          add_runs(call.inputs[2].data<T>() + done, std::span(offsets).first(part.size()), g.run,
                   result);
        };
        output.dtype == DType::kFloat32 ? add(output.data<float>()) : add(output.data<uint32_t>());
      } else if (scatters) {
        const TensorView& updates = call.inputs[2];
        microkernels.put(updates.address(updates.offset + done), offsets.data(), part.size(), bytes,
                         output.address(output.offset));
      } else {
        microkernels.pick(source.address(source.offset), offsets.data(), part.size(), bytes,
                          output.address(output.offset + done));
      }
    }
  });
  return has_strayed ? index_error(indices, g.picked.shape) : Status();
}

template <class IndexOp>
class IndexingKernel final : public Kernel {
 public:
  static constexpr bool kScatters = requires(IndexOp op) { op.update; };

  explicit IndexingKernel(const KernelRequest& request)
      : Kernel({.name = kScatters ? "scatter" : "gather"}),
        microkernels_(indexing_microkernels(request.isa)),
        op_(request.op.get<IndexOp>()) {}

  Status run(const KernelCall& call) const override {
    const auto move = [&](std::optional<ops::Update> update) {
      return move_runs(microkernels_, gathering_of(op_, call.inputs[0].shape, call.inputs[1].shape),
                       update, call);
    };
    if constexpr (kScatters) {
      strided_copy(call.inputs[0], call.outputs[0], *call.threads);
      return call.inputs[2].shape.element_count() == 0 ? Status() : move(op_.update);
    } else {
      return move(std::nullopt);
    }
  }

 private:
  const IndexingMicrokernels& microkernels_;
  IndexOp op_;
};

template <class ScatterOp>
KernelResult create_scatter(const KernelRequest& request) {
  const ops::Update update = request.op.get<ScatterOp>().update;
  const bool adds = update == ops::Update::kAdd &&
                    contains(dtype_set(DType::kFloat32, DType::kInt32), request.inputs[0].dtype);
  return update == ops::Update::kReplace || adds ? construct<IndexingKernel<ScatterOp>>(request)
                                                 : decline();
}

}  // namespace

void add_gather_kernels(KernelRegistry& registry) {
  using namespace ops;
  add_tuned(registry, kOpDef<Gather>, construct<IndexingKernel<Gather>>, kAllTypes);
  add_tuned(registry, kOpDef<GatherElements>, construct<IndexingKernel<GatherElements>>, kAllTypes);
  add_tuned(registry, kOpDef<GatherNd>, construct<IndexingKernel<GatherNd>>, kAllTypes);
  add_tuned(registry, kOpDef<ScatterElements>, create_scatter<ScatterElements>, kAllTypes);
  add_tuned(registry, kOpDef<ScatterNd>, create_scatter<ScatterNd>, kAllTypes);
}

}  // namespace lutra::kernels
