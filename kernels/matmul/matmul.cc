// Matrix products, on the convolution's register tiles.
#include "runtime/ops/matmul.h"

#include "kernels/common/scratch.h"
#include "kernels/common/tuned.h"
#include "kernels/conv/driver.h"

namespace lutra::kernels {

namespace {

/// A linear layer whose weights are packed ahead of time.
class LinearKernel final : public Kernel {
 public:
  LinearKernel(Isa isa, Filter filter)
      : Kernel({.name = "linear", .has_epilogue = true}), isa_(isa), filter_(std::move(filter)) {}

  static KernelResult create(const KernelRequest& request) {
    const auto weights = ConstantWeights::of(request.inputs);
    const Shape& shape = request.inputs[1].shape;
    if (!weights || contains(shape, 0)) return decline();
    const TensorView weight =
        weights->weight.with_layout(Layout::dense({shape[0], 1, 1, shape[1]}));
    LUTRA_ASSIGN(Filter filter,
                 Filter::pack(conv_microkernels(request.isa), weight, weights->bias, 1));
    return std::make_unique<LinearKernel>(request.isa, std::move(filter));
  }

  Status run(const KernelCall& call) const override {
    multiply(isa_, filter_, call.inputs[0], call.outputs[0], call.epilogue, *call.threads);
    return {};
  }

 private:
  Isa isa_;
  Filter filter_;
};

/// Both sides change from run to run, so each task packs one panel of the right side.
class MatMulKernel final : public Kernel {
 public:
  explicit MatMulKernel(const KernelRequest& request)
      : Kernel({.name = "matmul", .strided = true}),
        microkernels_(conv_microkernels(request.isa)) {}

  size_t scratch_bytes(const KernelCall& call) const override {
    ScratchLayout layout(call);
    layout.per_worker<float>(panel_floats(call));
    return layout.bytes();
  }

  Status run(const KernelCall& call) const override {
    const TensorView& output = call.outputs[0];
    const int row_axis = output.shape.rank() - 2;
    const Layout a = ops::MatMul::broadcast_batch(call.inputs[0], output.shape);
    const Layout b = ops::MatMul::broadcast_batch(call.inputs[1], output.shape);
    const int64_t depth = a.shape[row_axis + 1];
    const int64_t batches = sub_dims(output.shape, 0, row_axis).element_count();
    const Pieces panels({0, output.shape[row_axis + 1]}, max_width());
    // Every piece of rows packs the panel again, so rows are split only to occupy threads.
    const Pieces bands = Pieces::about(ceil_div(call.threads->size(), batches * panels.count()),
                                       {0, output.shape[row_axis]});

    const auto scratch = ScratchLayout(call).per_worker<float>(panel_floats(call));
    const int64_t tasks = batches * bands.count() * panels.count();
    call.threads->parallel_for(tasks, [&](int64_t task, int worker) {
      const Range cols = panels.take(task);
      const Range rows = bands.take(task);
      Dims index = filled_dims(output.shape.rank(), 0);
      for (int axis = row_axis - 1; axis >= 0; --axis) {
        index[axis] = task % output.shape[axis];
        task /= output.shape[axis];
      }
      const int64_t vectors = ceil_div(cols.size(), microkernels_.lanes);
      const int64_t width = vectors * microkernels_.lanes;
      float* zeros = scratch[worker];
      float* panel = zeros + max_width();
      std::fill_n(zeros, width, 0.0F);
      const float* right = &call.inputs[1].with_layout(b).at<float>(index) + cols.begin;
      for (int64_t k = 0; k < depth; ++k) {
        float* copied =
            std::copy_n(right + k * b.strides[row_axis], cols.size(), panel + k * width);
        std::fill_n(copied, width - cols.size(), 0.0F);
      }

      index[row_axis] = rows.begin;
      ConvBlock block{};
      block.rows = block.tap_rows = block.tap_cols = 1;
      block.cols = rows.size();
      block.channels = cols.size();
      block.input = {&call.inputs[0].with_layout(a).at<float>(index), 0, a.strides[row_axis]};
      block.depth = depth;
      block.weights = panel;
      block.bias = zeros;
      block.target.output = {&output.at<float>(index) + cols.begin, 0, output.strides[row_axis]};
      microkernels_.gemm[vectors - 1].run(block);
    });
    return {};
  }

 private:
  int64_t max_width() const { return microkernels_.best_vectors * microkernels_.lanes; }

  /// A row of zeros for the bias, then the panel.
  int64_t panel_floats(const KernelCall& call) const {
    const Shape& a = call.inputs[0].shape;
    return (a[a.rank() - 1] + 1) * max_width();
  }

  const ConvMicrokernels& microkernels_;
};

}  // namespace

void add_matmul_kernels(KernelRegistry& registry) {
  add_tuned(registry, kOpDef<ops::Linear>, LinearKernel::create);
  add_tuned(registry, kOpDef<ops::MatMul>, construct<MatMulKernel>);
}

}  // namespace lutra::kernels
