// Operators that move elements of any dtype.
#include "runtime/ops/movement.h"

#include "kernels/reference/reference.h"
#include "runtime/ops/catalog.h"
#include "runtime/ops/control.h"
#include "runtime/ops/pad.h"
#include "runtime/ops/shape.h"
#include "runtime/ops/state.h"
#include "runtime/ops/tiles.h"

namespace lutra::kernels::reference {

namespace {

void copy_all(const TensorView& source, const TensorView& target) {
  Box(target.shape).for_each([&](const Dims& index) {
    copy_element(source, index, target, index);
  });
}

void view(const Op& op, const KernelCall& call) {
  copy_all(call.inputs[0].with_layout(op.view(call.operands, call.inputs[0])), call.outputs[0]);
}

/// The output says the shape, since it may be a tile.
void broadcast(const Op& /*op*/, const KernelCall& call) {
  const TensorView& input = call.inputs[0];
  copy_all(input.with_layout(input.broadcast_to(call.outputs[0].shape)), call.outputs[0]);
}

void reshape(const Op& /*op*/, const KernelCall& call) {
  const TensorView& input = call.inputs[0];
  Dims from = filled_dims(input.shape.rank(), 0);
  all_outputs(call).for_each([&](const Dims& index) {
    copy_element(input, from, call.outputs[0], index);
    for (int axis = from.rank() - 1; axis >= 0 && ++from[axis] == input.shape[axis]; --axis) {
      from[axis] = 0;
    }
  });
}

void shape_of(const ops::ShapeOf& op, const KernelCall& call) {
  const Dims sizes = select_dims(call.inputs[0].shape, op.axes);
  std::ranges::copy(sizes, call.outputs[0].data<int64_t>());
}

void concat(const ops::Concat& op, const KernelCall& call) {
  const TensorView& output = call.outputs[0];
  int64_t start = 0;
  for (const TensorView& input : call.inputs) {
    const int64_t end = start + input.shape[op.axis];
    copy_all(input, output.with_layout(output.sliced(op.axis, {start, end})));
    start = end;
  }
}

void depth_to_space(const ops::DepthToSpace& op, const KernelCall& call) {
  const int64_t block = op.block;
  const int64_t channels = call.outputs[0].shape[kChannels];
  window_of(call).for_each([&](const Dims& index) {
    const int64_t within = index[kHeight] % block * block + index[kWidth] % block;
    const int64_t channel = op.channel_major ? index[kChannels] * block * block + within
                                             : within * channels + index[kChannels];
    copy_element(call.inputs[0],
                 {index[kBatch], index[kHeight] / block, index[kWidth] / block, channel},
                 call.outputs[0], index);
  });
}

void space_to_depth(const ops::SpaceToDepth& op, const KernelCall& call) {
  const int64_t block = op.block;
  const int64_t channels = call.inputs[0].shape[kChannels];
  window_of(call).for_each([&](const Dims& index) {
    const int64_t deep = index[kChannels];
    const int64_t within = op.channel_major ? deep % (block * block) : deep / channels;
    copy_element(call.inputs[0],
                 {index[kBatch], index[kHeight] * block + within / block,
                  index[kWidth] * block + within % block,
                  op.channel_major ? deep / (block * block) : deep % channels},
                 call.outputs[0], index);
  });
}

void pad(const ops::Pad& op, const KernelCall& call) {
  const TensorView& input = call.inputs[0];
  const TensorView& output = call.outputs[0];
  std::array<ops::AxisMap, Shape::kMaxRank> axes;
  for (int axis = 0; axis < input.shape.rank(); ++axis) {
    axes[axis] = op.resolve(input.shape, call.operands[1], axis);
  }
  constexpr int64_t kZero = 0;
  const TensorView constant =
      call.inputs.size() > 2 ? call.inputs[2] : TensorView::dense(output.dtype, {}, &kZero);
  window_of(call).for_each([&](const Dims& index) {
    Dims from;
    for (int axis = 0; axis < index.rank(); ++axis) {
      const std::optional<int64_t> source = axes[axis].source(index[axis]);
      if (!source) return copy_element(constant, Box(constant.shape).begin, output, index);
      from.push_back(*source);
    }
    copy_element(input, from, output, index);
  });
}

void tile_crop(const ops::TileCrop& op, const KernelCall& call) {
  const int64_t size = op.tile_size;
  const int64_t across = call.inputs[0].shape[2] / size;
  all_outputs(call).for_each([&](const Dims& to) {
    const Dims from{to[1], to[0] / across * size + to[2], to[0] % across * size + to[3]};
    copy_element(call.inputs[0], from, call.outputs[0], to);
  });
}

}  // namespace

void add_movement(KernelRegistry& registry) {
  for (const OpDef* op : all_op_defs()) {
    if (op->view != nullptr && op->name != ops::Expand::kName) add<view>(registry, *op);
    if (op->keeps_bytes) add<reshape>(registry, *op);
  }
  add<broadcast>(registry, kOpDef<ops::Expand>);
  add<broadcast>(registry, kOpDef<ops::ReadState>);
  add<broadcast>(registry, kOpDef<ops::WriteState>);
  add<broadcast>(registry, kOpDef<ops::Carry>);
  add<broadcast>(registry, kOpDef<ops::Leave>);
  add<space_to_depth>(registry);
  add<shape_of>(registry);
  add<concat>(registry);
  add<depth_to_space>(registry);
  add<tile_crop>(registry);
  add<pad>(registry);
}

}  // namespace lutra::kernels::reference
