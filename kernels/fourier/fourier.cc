// Fourier transforms of any length. A task copies a batch of lines side by side, transforms them
// with one pass for each factor of the length, and copies them back. An inverse is the same
// transform with the real and imaginary parts swapped.
#include "runtime/ops/fourier.h"

#include <cstring>
#include <numbers>

#include "kernels/common/scratch.h"
#include "kernels/common/tuned.h"
#include "kernels/fourier/microkernels.h"

namespace lutra::kernels {

namespace {

/// Where a batch of lines lies in a dense tensor.
class Lines {
 public:
  Lines(const ops::Fourier& op, const TensorView& tensor, Range lines)
      : op_(op), tensor_(tensor), count_(lines.size()) {
    for (int64_t lane = 0; lane < count_; ++lane) {
      int64_t rest = lines.begin + lane;
      for (int axis = tensor.shape.rank() - 1; axis >= 0; --axis) {
        if (axis == op.axis || axis == op.part_axis) continue;
        starts_[lane] += rest % tensor.shape[axis] * tensor.strides[axis];
        rest /= tensor.shape[axis];
      }
    }
    // Starts only grow.
    is_one_run_ =
        starts_[kFourierLines - 1] - starts_[0] == kFourierLines - 1 && count_ == kFourierLines;
  }

  void read(int64_t count, FourierBin* bins) const {
    for_each_part(count, bins, [&](float* lanes, const float* elements) {
      if (is_one_run_) {
        std::memcpy(lanes, elements + starts_[0], sizeof bins->real);
        return;
      }
      for (int64_t lane = 0; lane < count_; ++lane) lanes[lane] = elements[starts_[lane]];
    });
  }

  void write(FourierBin* bins) const {
    for_each_part(tensor_.shape[op_.axis], bins, [&](const float* lanes, float* elements) {
      if (is_one_run_) {
        std::memcpy(elements + starts_[0], lanes, sizeof bins->real);
        return;
      }
      for (int64_t lane = 0; lane < count_; ++lane) elements[starts_[lane]] = lanes[lane];
    });
  }

 private:
  template <class Visit>
  void for_each_part(int64_t count, FourierBin* bins, const Visit& visit) const {
    for (int64_t part = 0; part < tensor_.shape[op_.part_axis]; ++part) {
      const bool is_real = (part == 0) != op_.inverse;
      const int64_t step = tensor_.strides[op_.axis];
      float* elements = tensor_.data<float>() + part * tensor_.strides[op_.part_axis];
      for (int64_t at = 0; at < count; ++at)
        visit(is_real ? bins[at].real : bins[at].imaginary, elements + at * step);
    }
  }

  const ops::Fourier& op_;
  const TensorView& tensor_;
  int64_t count_;
  int64_t starts_[kFourierLines] = {};
  bool is_one_run_;
};

int64_t next_radix(int64_t rest) {
  if (rest % 4 == 0) return 4;
  for (int64_t factor = 2; factor * factor <= rest; ++factor) {
    if (rest % factor == 0) return factor;
  }
  return rest;
}

class FourierKernel final : public Kernel {
 public:
  explicit FourierKernel(const KernelRequest& request)
      : Kernel({.name = "fft"}),
        op_(request.op.get<ops::Fourier>()),
        micro_(fourier_microkernels(request.isa)) {}

  size_t scratch_bytes(const KernelCall& call) const override { return Work(call).layout.bytes(); }

  Status run(const KernelCall& call) const override {
    const Work work(call);
    const int64_t length = work.length;
    const double turn = -2 * std::numbers::pi / static_cast<double>(length);
    for (int64_t power = 0; power < length; ++power) {
      work.roots[0][2 * power] = static_cast<float>(std::cos(turn * static_cast<double>(power)));
      work.roots[0][2 * power + 1] =
          static_cast<float>(std::sin(turn * static_cast<double>(power)));
    }
    const Shape& result = call.outputs[0].shape;
    const int64_t count = result.element_count() / (result[op_.axis] * result[op_.part_axis]);
    call.threads->parallel_for(ceil_div(count, kFourierLines), [&](int64_t task, int worker) {
      const Range lines{task * kFourierLines, std::min(count, (task + 1) * kFourierLines)};
      FourierBin* bins = work.bins[worker];
      read(call.inputs[0], lines, length, bins);
      Lines(op_, call.outputs[0], lines).write(transform(work, bins, *call.threads));
    });
    return {};
  }

 private:
  struct Work {
    explicit Work(const KernelCall& call) : layout(call), length(index_at(call.operands[1], 0)) {}

    ScratchLayout layout;
    int64_t length;
    ScratchArray<float> roots = layout.shared<float>(2 * length);
    /// The passes go back and forth between two halves.
    ScratchArray<FourierBin> bins = layout.per_worker<FourierBin>(2 * length);
  };

  void read(const TensorView& input, Range lines, int64_t length, FourierBin* bins) const {
    const int64_t given = op_.mirrors() ? length / 2 + 1 : length;
    std::memset(bins, 0, given * sizeof *bins);
    Lines(op_, input, lines).read(std::min(given, input.shape[op_.axis]), bins);
    // The parts are swapped, so a conjugate negates the first.
    for (int64_t at = given; at < length; ++at) {
      bins[at] = bins[length - at];
      for (float& part : bins[at].real) part = -part;
    }
  }

  /// Gives the half of `bins` that holds the result.
  FourierBin* transform(const Work& work, FourierBin* bins, const ThreadPool& threads) const {
    const int64_t length = work.length;
    FourierBin* spare = bins + length;
    for (int64_t span = 1; span < length && !threads.is_stopped(); std::swap(bins, spare)) {
      const int64_t radix = next_radix(length / span);
      (radix == 4 ? micro_.radix_four
                  : micro_.any_radix)({bins, spare, length, radix, span, work.roots[0]});
      span *= radix;
    }
    if (op_.scale != ops::FourierScale::kNone)
      micro_.scale(bins, length, static_cast<float>(1 / op_.divisor(length)));
    return bins;
  }

  ops::Fourier op_;
  const FourierMicrokernels& micro_;
};

}  // namespace

void add_fourier_kernels(KernelRegistry& registry) {
  add_tuned(registry, kOpDef<ops::Fourier>, construct<FourierKernel>);
}

}  // namespace lutra::kernels
