// The instruction for any other operator: its own kernel, on the pixels of one pass.
#include "kernels/copy/microkernels.h"
#include "kernels/pixels/instructions.h"
#include "runtime/kernel/dense_call.h"
#include "runtime/kernel/strided_copy.h"

namespace lutra::kernels {

namespace {

/// The argument's shape in a pass of so many pixels.
Shape shape_for(const Argument& argument, int64_t count) {
  Shape shape = argument.value.shape;
  if (argument.axes.rows != kNoAxis) shape[argument.axes.rows] = 1;
  if (argument.axes.cols != kNoAxis) shape[argument.axes.cols] = count;
  return shape;
}

/// A single plane already lies as the kernel wants it.
bool is_staged(const Argument& argument) {
  return !argument.axes.has_none() && shape_for(argument, 1).element_count() > 1;
}

class Call final : public Instruction {
 public:
  Call(Isa isa, const Node& node, std::shared_ptr<const Kernel> kernel,
       std::vector<Argument> inputs, const Argument& result)
      : Instruction(result.value.dtype, shape_for(result, 1).element_count()),
        copier_(copy_microkernels(isa).copy),
        node_(node),
        kernel_(std::move(kernel)),
        inputs_(std::move(inputs)),
        result_(result) {
    state_bytes = aligned_size(scratch_for_pass(*kernel_, inputs_, result));
    const auto reserve = [&](const Argument& argument, bool is_needed) {
      staging_.push_back(state_bytes);
      if (is_needed)
        state_bytes +=
            aligned_size(byte_size(argument.value.dtype, shape_for(argument, kPassPixels)));
    };
    for (const Argument& input : inputs_) {
      if (input.first) reads.push_back(*input.first);
      reserve(input, input.first ? is_staged(input) : may_need_a_copy(input));
    }
    reserve(result, is_staged(result));
  }

  Status run(const Pass& pass) const override {
    std::array<TensorView, kMaxArguments> views;
    std::array<Operand, kMaxArguments> operands;
    for (size_t position = 0; position < inputs_.size(); ++position) {
      views[position] = bring(pass, position);
      operands[position] = {views[position].dtype, views[position].shape,
                            inputs_[position].value.data};
    }
    const TensorView output =
        TensorView::dense(dtype, shape_for(result_, pass.count()),
                          is_staged(result_) ? staging(pass, inputs_.size()) : line(pass));
    const Status status = kernel_->run({.inputs = std::span(views).first(inputs_.size()),
                                        .outputs = {&output, 1},
                                        .operands = std::span(operands).first(inputs_.size()),
                                        .window = whole_window(output.shape),
                                        .threads = &pass.this_thread,
                                        .scratch = pass.memory + state_offset});
    if (!status) return in_context(node_.label(), status);
    if (!is_staged(result_)) return {};
    // With the pixels last, the copy writes whole lines.
    const Dims order =
        join_dims({other_axes({result_.axes.cols}, output.shape.rank()), {result_.axes.cols}});
    const TensorView lines = lines_of(result_, {this, 0}, pass);
    strided_copy(output.with_layout(output.permuted(order)),
                 lines.with_layout(lines.permuted(order)), pass.this_thread, copier_);
    return {};
  }

 private:
  bool may_need_a_copy(const Argument& whole) const {
    return !kernel_->traits().strided && whole.value.data == nullptr &&
           whole.value.dtype != DType::kImage;
  }

  std::byte* staging(const Pass& pass, size_t position) const {
    return pass.memory + state_offset + staging_[position];
  }

  static TensorView lines_of(const Argument& argument, const Plane& first, const Pass& pass) {
    return {argument.axes.in_lines(argument.value.shape, {{0, 1}, {0, pass.count()}},
                                   first.maker->plane_step()),
            argument.value.dtype, line_of(first, pass)};
  }

  TensorView bring(const Pass& pass, size_t position) const {
    const Argument& input = inputs_[position];
    const auto dense_at = [&](const std::byte* data) {
      return TensorView::dense(input.value.dtype, shape_for(input, pass.count()), data);
    };
    if (input.first && !is_staged(input)) return dense_at(line_of(*input.first, pass));
    const TensorView source =
        input.first ? lines_of(input, *input.first, pass) : pass.call.inputs[input.input];
    if (!input.first && (!may_need_a_copy(input) || source.is_dense())) return source;
    const TensorView staged = dense_at(staging(pass, position));
    if (input.first || pass.starts_strip) strided_copy(source, staged, pass.this_thread, copier_);
    return staged;
  }

  BlockCopier copier_;
  const Node& node_;
  std::shared_ptr<const Kernel> kernel_;
  std::vector<Argument> inputs_;
  Argument result_;
  /// Where the dense copy of each input lies in the state, and then that of the result.
  std::vector<size_t> staging_;
};

}  // namespace

size_t scratch_for_pass(const Kernel& kernel, std::span<const Argument> inputs,
                        const Argument& result) {
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const Argument& input : inputs)
    operands.push_back({input.value.dtype, shape_for(input, kPassPixels), input.value.data});
  const std::vector<TensorView> views = dense_views(operands);
  const TensorView output =
      TensorView::dense(result.value.dtype, shape_for(result, kPassPixels), nullptr);
  ThreadPool this_thread;
  return kernel.scratch_bytes(
      {views, {&output, 1}, operands, whole_window(output.shape), {}, &this_thread});
}

InstructionPointer call_kernel(Isa isa, const Node& node, std::shared_ptr<const Kernel> kernel,
                               std::vector<Argument> inputs, const Argument& result) {
  return std::make_unique<Call>(isa, node, std::move(kernel), std::move(inputs), result);
}

}  // namespace lutra::kernels
