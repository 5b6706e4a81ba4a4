// Pad, as the longest plain copies that the padding leaves.
#include "runtime/ops/pad.h"

#include <array>
#include <cstring>

#include "kernels/common/pieces.h"
#include "kernels/common/tuned.h"

namespace lutra::kernels {

namespace {

class Padder {
 public:
  Padder(const ops::Pad& op, const KernelCall& call)
      : input_(call.inputs[0]),
        output_(call.outputs[0]),
        size_(element_size(output_.dtype)),
        rank_(output_.shape.rank()) {
    if (call.inputs.size() > 2) {
      std::memcpy(constant_.data(), call.inputs[2].address(call.inputs[2].offset), size_);
    }
    int64_t chunk = 1;
    for (int axis = rank_ - 1; axis >= 0; --axis) {
      Range outputs{0, output_.shape[axis]};
      if (rank_ == 4 && axis == kHeight) outputs = call.window.rows;
      if (rank_ == 4 && axis == kWidth) outputs = call.window.cols;
      const ops::PadAxis pad = op.resolve(input_.shape, call.operands[1], axis);
      axes_[axis] = {pad, outputs, chunk};
      const bool whole = pad.kept == outputs && pad.copied == outputs && outputs.begin == 0;
      chunk = whole && is_packed(axis) ? chunk * outputs.size() : 0;
    }
  }

  void run(ThreadPool& threads) const {
    // Threads share the first axis that has more than one output.
    int axis = 0;
    while (axis < rank_ - 1 && axes_[axis].outputs.size() == 1) ++axis;
    const int64_t slab = sub_dims(output_.shape, axis + 1, rank_).element_count();
    const Pieces pieces(axes_[axis].outputs, ceil_div(kElementsPerTask, slab));
    threads.parallel_for(pieces.count(), [&](int64_t task, int /*worker*/) {
      Padder part = *this;
      part.axes_[axis].outputs = pieces[task];
      for (int outer = 0; outer < axis; ++outer) part.axes_[outer].chunk = 0;
      part.write(0, input_.offset, output_.offset);
    });
  }

 private:
  struct Axis {
    ops::PadAxis pad;
    Range outputs;
    /// The elements under one index, if they are a plain contiguous copy. Otherwise zero.
    int64_t chunk = 0;
  };

  bool is_packed(int axis) const {
    return input_.strides[axis] == axes_[axis].chunk && output_.strides[axis] == axes_[axis].chunk;
  }

  /// Writes everything from `axis` inwards. With no source, it is all the constant.
  // NOLINTNEXTLINE(misc-no-recursion): as deep as the rank.
  void write(int axis, std::optional<int64_t> source, int64_t target) const {
    const auto& [pad, outputs, chunk] = axes_[axis];
    for (int64_t out = outputs.begin, count = 1; out < outputs.end; out += count) {
      std::optional<int64_t> from = source ? pad.source(out) : std::nullopt;
      if (from) from = *source + *from * input_.strides[axis];
      const int64_t to = target + out * output_.strides[axis];
      const bool joins = pad.copied.contains(out) && is_packed(axis);
      count = joins && chunk > 0 ? std::min(pad.copied.end, outputs.end) - out : 1;
      if (chunk == 0) {
        write(axis + 1, from, to);
      } else if (from) {
        std::memcpy(output_.address(to), input_.address(*from), count * chunk * size_);
      } else {
        fill(output_.address(to), count * chunk);
      }
    }
  }

  void fill(std::byte* target, int64_t count) const {
    if (constant_ == decltype(constant_){}) {
      std::memset(target, 0, count * size_);
      return;
    }
    std::memcpy(target, constant_.data(), size_);
    for (int64_t done = 1; done < count; done *= 2) {
      std::memcpy(target + done * size_, target, std::min(done, count - done) * size_);
    }
  }

  const TensorView& input_;
  const TensorView& output_;
  int64_t size_;
  int rank_;
  std::array<std::byte, sizeof(int64_t)> constant_{};
  std::array<Axis, Shape::kMaxRank> axes_{};
};

class PadKernel final : public Kernel {
 public:
  explicit PadKernel(const KernelRequest& request)
      : Kernel({.name = "pad", .strided = true}), op_(request.op.get<ops::Pad>()) {}

  static KernelResult create(const KernelRequest& request) {
    return request.inputs[0].shape.rank() == 0 ? decline() : construct<PadKernel>(request);
  }

  Status run(const KernelCall& call) const override {
    Padder(op_, call).run(*call.threads);
    return {};
  }

 private:
  ops::Pad op_;
};

}  // namespace

void add_pad_kernels(KernelRegistry& registry) {
  add_tuned(registry, kOpDef<ops::Pad>, PadKernel::create, kAllTypes);
}

}  // namespace lutra::kernels
