// Slice, transpose, expand, reshape, concat, pixel shuffles and tile_crop, each as a strided copy.
// Many never run, because the planner makes their output a view.
#include "kernels/common/real.h"
#include "kernels/common/tuned.h"
#include "kernels/copy/microkernels.h"
#include "runtime/kernel/strided_copy.h"
#include "runtime/ops/catalog.h"
#include "runtime/ops/control.h"
#include "runtime/ops/convert.h"
#include "runtime/ops/movement.h"
#include "runtime/ops/state.h"
#include "runtime/ops/tiles.h"

namespace lutra::kernels {

namespace {

using Move = void (*)(BlockCopier copier, const Op& op, const KernelCall& call);

template <Move kMove, bool kStrided = true>
class CopyKernel final : public Kernel {
 public:
  explicit CopyKernel(const KernelRequest& request)
      : Kernel({.name = "copy", .strided = kStrided}),
        copier_(copy_microkernels(request.isa).copy),
        op_(request.op) {}

  Status run(const KernelCall& call) const override {
    kMove(copier_, op_, call);
    return {};
  }

 private:
  BlockCopier copier_;
  Op op_;
};

void copy_view(BlockCopier copier, const Op& op, const KernelCall& call) {
  const TensorView& input = call.inputs[0];
  strided_copy(input.with_layout(op.view(call.operands, input)), call.outputs[0], *call.threads,
               copier);
}

/// The output says the shape, since it may be a tile.
void expand(BlockCopier copier, const Op& /*op*/, const KernelCall& call) {
  const TensorView& input = call.inputs[0];
  strided_copy(input.with_layout(input.broadcast_to(call.outputs[0].shape)), call.outputs[0],
               *call.threads, copier);
}

/// The part of an image [N, H, W, C] that lies in a window.
TensorView in_window(const TensorView& view, const Layout& image, const Window& window) {
  return view.with_layout(image.sliced(kHeight, window.rows).sliced(kWidth, window.cols));
}

/// A transpose from planes to pixels, as at the start of most models. It can lead a chain, whose
/// first layer then finds its input in the cache.
class InterleaveKernel final : public Kernel {
 public:
  explicit InterleaveKernel(const KernelRequest& request)
      : Kernel({.name = "copy", .strided = true, .tileable = true}),
        copier_(copy_microkernels(request.isa).copy) {}

  static KernelResult create(const KernelRequest& request) {
    // One plane needs no copy at all.
    const bool suits =
        request.op.get<ops::Transpose>().axes == kAxes && request.inputs[0].shape[1] > 1;
    return suits ? construct<InterleaveKernel>(request) : construct<CopyKernel<copy_view>>(request);
  }

  Status run(const KernelCall& call) const override {
    const TensorView& input = call.inputs[0];
    const TensorView& output = call.outputs[0];
    strided_copy(in_window(input, input.permuted(kAxes), call.window),
                 in_window(output, output, call.window), *call.threads, copier_);
    return {};
  }

 private:
  static constexpr Dims kAxes{0, 2, 3, 1};
  BlockCopier copier_;
};

/// Takes values into half precision and out of it.
class ConvertKernel final : public Kernel {
 public:
  explicit ConvertKernel(const KernelRequest& request)
      : Kernel(
            {.name = "convert", .strided = true, .tileable = request.inputs[0].shape.rank() == 4}) {
  }

  Status run(const KernelCall& call) const override {
    const auto part = [&](const TensorView& view) {
      return view.shape.rank() == 4 ? in_window(view, view, call.window) : view;
    };
    strided_copy(part(call.inputs[0]), part(call.outputs[0]), *call.threads, convert_precision);
    return {};
  }
};

void copy_bytes(BlockCopier copier, const Op& /*op*/, const KernelCall& call) {
  const auto flat = [](const TensorView& view) {
    return view.with_layout({{view.shape.element_count()}, {1}, view.offset});
  };
  strided_copy(flat(call.inputs[0]), flat(call.outputs[0]), *call.threads, copier);
}

void concat(BlockCopier copier, const Op& op, const KernelCall& call) {
  const int64_t axis = op.get<ops::Concat>().axis;
  const TensorView& output = call.outputs[0];
  Range part;
  for (const TensorView& input : call.inputs) {
    part = {part.end, part.end + input.shape[axis]};
    strided_copy(input, output.with_layout(output.sliced(axis, part)), *call.threads, copier);
  }
}

/// Cuts a range of output positions into a partial block, whole blocks and a partial block,
/// and calls `body(blocks, positions within each block)` for those that are not empty.
template <class Body>
void for_each_block_run(Range outputs, int64_t block, const Body& body) {
  while (!outputs.empty()) {
    const int64_t first = outputs.begin / block;
    const int64_t skipped = outputs.begin % block;
    const Range within{skipped, std::min(block, skipped + outputs.size())};
    const int64_t count = within.size() == block ? outputs.size() / block : 1;
    body(Range{first, first + count}, within);
    outputs.begin += count * within.size();
  }
}

void depth_to_space(BlockCopier copier, const Op& op, const KernelCall& call) {
  const auto [block, channel_major] = op.get<ops::DepthToSpace>();
  const TensorView& input = call.inputs[0];
  const TensorView& output = call.outputs[0];
  const int64_t channels = output.shape[kChannels];
  // Both tensors are seen as [N, H, row in block, W, column in block, C].
  const Shape shape{
      input.shape[kBatch], input.shape[kHeight], block, input.shape[kWidth], block, channels};
  const int64_t unit = channel_major ? 1 : channels;
  const Dims& in = input.strides;
  const Dims& out = output.strides;
  const Layout from{
      shape,
      {in[kBatch], in[kHeight], block * unit, in[kWidth], unit, channel_major ? block * block : 1},
      input.offset};
  const Layout to{
      shape,
      {out[kBatch], block * out[kHeight], out[kHeight], block * out[kWidth], out[kWidth], 1},
      output.offset};
  for_each_block_run(call.window.rows, block, [&](Range rows, Range inner_rows) {
    for_each_block_run(call.window.cols, block, [&](Range cols, Range inner_cols) {
      const auto part = [&](const TensorView& view, const Layout& layout) {
        return view.with_layout(
            layout.sliced(1, rows).sliced(2, inner_rows).sliced(3, cols).sliced(4, inner_cols));
      };
      strided_copy(part(input, from), part(output, to), *call.threads, copier);
    });
  });
}

void space_to_depth(BlockCopier copier, const Op& op, const KernelCall& call) {
  const TensorView& input = call.inputs[0];
  const TensorView output = in_window(call.outputs[0], call.outputs[0], call.window);
  const Layout from = op.get<ops::SpaceToDepth>().blocks_of(input, call.window);
  const Layout to{from.shape,
                  join_dims({sub_dims(output.strides, 0, kChannels),
                             Layout::dense(sub_dims(from.shape, kChannels, 6)).strides}),
                  output.offset};
  strided_copy(input.with_layout(from), output.with_layout(to), *call.threads, copier);
}

void tile_crop(BlockCopier copier, const Op& op, const KernelCall& call) {
  const TensorView& input = call.inputs[0];
  const TensorView& output = call.outputs[0];
  const Layout from = op.get<ops::TileCrop>().split_image(input);
  const Layout to = ops::TileCrop::join_tiles(output, from.shape[3]);
  strided_copy(input.with_layout(from), output.with_layout(to), *call.threads, copier);
}

}  // namespace

void add_copy_kernels(KernelRegistry& registry) {
  for (const OpDef* op : all_op_defs()) {
    if (op == &kOpDef<ops::Transpose>) {
      add_tuned_with_halves(registry, *op, InterleaveKernel::create, every_node, kAllTypes);
    } else if (op->view != nullptr && op->name != ops::Expand::kName) {
      add_tuned_with_halves(registry, *op, construct<CopyKernel<copy_view>>, every_node, kAllTypes);
    }
    if (op->keeps_bytes)
      add_tuned_with_halves(registry, *op, construct<CopyKernel<copy_bytes, false>>, every_node,
                            kAllTypes);
  }
  add_tuned_with_halves(registry, kOpDef<ops::Expand>, construct<CopyKernel<expand>>, every_node,
                        kAllTypes);
  add_tuned_with_halves(registry, kOpDef<ops::TileCrop>, construct<CopyKernel<tile_crop>>,
                        every_node, kAllTypes);
  add_tuned_with_halves(registry, kOpDef<ops::Concat>, construct<CopyKernel<concat>>, every_node,
                        kAllTypes);
  add_tuned_with_halves(registry, kOpDef<ops::DepthToSpace>, construct<CopyKernel<depth_to_space>>,
                        every_node, kAllTypes);
  add_tuned_with_halves(registry, kOpDef<ops::SpaceToDepth>, construct<CopyKernel<space_to_depth>>,
                        every_node, kAllTypes);
  add_tuned(registry, kOpDef<ops::ReadState>, construct<CopyKernel<expand>>, kAllTypes);
  add_tuned(registry, kOpDef<ops::WriteState>, construct<CopyKernel<expand>>, kAllTypes);
  add_tuned(registry, kOpDef<ops::Carry>, construct<CopyKernel<expand>>, kAllTypes);
  add_tuned(registry, kOpDef<ops::Leave>, construct<CopyKernel<expand>>, kAllTypes);
  if constexpr (kHasHalves) {
    registry.add({&kOpDef<ops::Convert>, "simd", construct<ConvertKernel>,
                  dtype_set(DType::kFloat16), KernelCandidate::kTuned, kHalfIsa, nullptr,
                  every_node});
  }
}

}  // namespace lutra::kernels
