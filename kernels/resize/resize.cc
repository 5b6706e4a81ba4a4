// Resize, one output row at a time: input rows are blended into a line, which is then resampled.
#include "runtime/ops/resize.h"

#include "kernels/common/pieces.h"
#include "kernels/common/tuned.h"
#include "kernels/resize/microkernels.h"

namespace lutra::kernels {

namespace {

/// One call's geometry, and its scratch: the columns' taps and weights, then for each thread
/// one row's weights and one line.
struct Job {
  Job(const ops::Resize& op, const KernelCall& kernel_call)
      : call(kernel_call),
        rows(op.resolve(call.operands, kHeight)),
        cols(op.resolve(call.operands, kWidth)),
        channels(call.inputs[0].shape[kChannels]),
        read{cols.taps(call.window.cols.begin).begin, cols.taps(call.window.cols.end - 1).end},
        table_floats(
            round_up(call.window.cols.size() * (kTapFloats + cols.max_taps()), kCacheLineFloats)),
        weight_floats(round_up(rows.max_taps(), kCacheLineFloats)),
        line_floats(op.filter == ops::ResizeFilter::kNearest
                        ? 0
                        : round_up(read.size() * channels + ResizeMicrokernels::kOverread,
                                   kCacheLineFloats)) {}

  int64_t worker_start(int worker) const {
    return table_floats + worker * (weight_floats + line_floats);
  }
  float* row_weights(int worker) const {
    return reinterpret_cast<float*>(call.scratch) + worker_start(worker);
  }
  float* line(int worker) const { return row_weights(worker) + weight_floats; }

  /// Taps count from the first column that is read.
  TapTable make_table() const {
    const Range outputs = call.window.cols;
    auto* taps = reinterpret_cast<Taps*>(call.scratch);
    auto* weights = reinterpret_cast<float*>(taps + outputs.size());
    for (int64_t col = 0; col < outputs.size(); ++col) {
      const Range range = cols.taps(outputs.begin + col);
      taps[col] = {static_cast<int32_t>(range.begin - read.begin),
                   static_cast<int32_t>(range.size())};
      cols.weights(outputs.begin + col, weights + col * cols.max_taps());
    }
    return {outputs.size(), taps, weights, cols.max_taps()};
  }

  static constexpr int64_t kTapFloats = sizeof(Taps) / sizeof(float);

  const KernelCall& call;
  ops::ResizeAxis rows;
  ops::ResizeAxis cols;
  int64_t channels;
  /// The input columns that the window needs.
  Range read;
  int64_t table_floats;
  int64_t weight_floats;
  int64_t line_floats;
};

class ResizeKernel final : public Kernel {
 public:
  explicit ResizeKernel(const KernelRequest& request)
      : Kernel({.name = "resize", .strided = true}),
        microkernels_(resize_microkernels(request.isa)),
        op_(request.op.get<ops::Resize>()) {}

  /// A crop box may flip or leave the image. In every other mode, taps only move forward.
  static KernelResult create(const KernelRequest& request) {
    const bool crops = request.op.get<ops::Resize>().coordinates == ops::ResizeCoordinates::kCrop;
    return crops ? decline() : construct<ResizeKernel>(request);
  }

  size_t scratch_bytes(const KernelCall& call) const override {
    return Job(op_, call).worker_start(call.threads->size()) * sizeof(float);
  }

  Status run(const KernelCall& call) const override {
    const Job job(op_, call);
    const TapTable table = job.make_table();
    const TensorView& input = call.inputs[0];
    const TensorView& output = call.outputs[0];
    const Pieces bands(call.window.rows, ceil_div(kElementsPerTask, table.count * job.channels));
    call.threads->parallel_for(output.shape[kBatch] * bands.count(), [&](int64_t task, int worker) {
      const Range band = bands.take(task);
      for (int64_t row = band.begin; row < band.end; ++row) {
        const Line<float> target{output.pixel(task, row, call.window.cols.begin),
                                 output.strides[kWidth]};
        if (op_.filter == ops::ResizeFilter::kNearest) {
          const float* source = input.pixel(task, job.rows.taps(row).begin, job.read.begin);
          microkernels_.pick_cols({source, input.strides[kWidth]}, table, job.channels, target);
        } else {
          blend_rows(job, task, row, worker);
          microkernels_.blend_cols(job.line(worker), table, job.channels, target);
        }
      }
    });
    return {};
  }

 private:
  void blend_rows(const Job& job, int64_t image, int64_t row, int worker) const {
    const TensorView& input = job.call.inputs[0];
    const Range taps = job.rows.taps(row);
    job.rows.weights(row, job.row_weights(worker));
    const int64_t pixels_at_once = input.strides[kWidth] == job.channels ? job.read.size() : 1;
    for (int64_t col = 0; col < job.read.size(); col += pixels_at_once) {
      microkernels_.blend_rows(input.pixel(image, taps.begin, job.read.begin + col),
                               input.strides[kHeight], job.row_weights(worker), taps.size(),
                               pixels_at_once * job.channels,
                               job.line(worker) + col * job.channels);
    }
  }

  const ResizeMicrokernels& microkernels_;
  ops::Resize op_;
};

}  // namespace

void add_resize_kernels(KernelRegistry& registry) {
  add_tuned(registry, kOpDef<ops::Resize>, ResizeKernel::create);
}

}  // namespace lutra::kernels
