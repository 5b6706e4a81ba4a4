// Matrix products that sum over a picture's pixels, in the order of all statistics.
#include "kernels/common/cells.h"
#include "kernels/common/scratch.h"
#include "kernels/common/tuned.h"
#include "kernels/families.h"
#include "kernels/matmul/pixel_microkernels.h"
#include "runtime/ops/matmul.h"

namespace lutra::kernels {

namespace {

constexpr int kGroupAxis = 3;
constexpr int kChannelAxis = 4;

/// The sums of one call, by image, group and cell.
struct Sums {
  explicit Sums(const KernelCall& call)
      : cells(call.inputs[0].shape[kHeight], call.inputs[0].shape[kWidth]),
        groups(call.inputs[0].shape[kGroupAxis]),
        matrices(call.inputs[0].shape[kBatch] * groups),
        size(call.inputs[0].shape[kChannelAxis] * call.inputs[1].shape[kChannelAxis]) {
    ScratchLayout layout(call);
    all = layout.shared<double>(matrices * cells.count() * size);
    bytes = layout.bytes();
  }

  double* of(int64_t matrix, int64_t cell) const {
    return all[0] + (matrix * cells.count() + cell) * size;
  }

  Cells cells;
  int64_t groups;
  int64_t matrices;
  int64_t size;
  ScratchArray<double> all;
  size_t bytes = 0;
};

class PixelMatMulKernel final : public Kernel {
 public:
  explicit PixelMatMulKernel(const KernelRequest& request)
      : Kernel({.name = "pixel_matmul", .strided = true, .has_statistics = true}),
        add_products_(pixel_products(request.isa)) {}

  size_t scratch_bytes(const KernelCall& call) const override { return Sums(call).bytes; }

  Status run(const KernelCall& call) const override {
    const Sums sums(call);
    if (call.phase != Phase::kFinalize) {
      accumulate(
          call, sums,
          call.phase == Phase::kAccumulate ? call.window : Window::whole(call.inputs[0].shape));
    }
    if (call.phase != Phase::kAccumulate && !call.threads->is_stopped())
      finalize(sums, call.outputs[0]);
    return {};
  }

 private:
  void accumulate(const KernelCall& call, const Sums& sums, const Window& window) const {
    const auto visit = [&](const Cells::Block& block) {
      const auto part_of = [&](const TensorView& input) {
        const auto [rows, cols] = block.pixels;
        const float* first = &input.at<float>(
            {block.plane / sums.groups, rows.begin, cols.begin, block.plane % sums.groups, 0});
        return ImageBlock<float>{rows.size(),
                                 cols.size(),
                                 input.shape[kChannelAxis],
                                 {first, input.strides[kHeight], input.strides[kWidth]}};
      };
      double* cell = sums.of(block.plane, block.cell);
      if (block.starts_cell) std::fill_n(cell, sums.size, 0);
      add_products_(part_of(call.inputs[0]), part_of(call.inputs[1]), cell);
    };
    sums.cells.for_each_block(*call.threads, window, sums.matrices, sums.size, visit);
  }

  static void finalize(const Sums& sums, const TensorView& output) {
    for (int64_t at = 0; at < sums.matrices * sums.size; ++at) {
      const double* first = sums.of(at / sums.size, 0) + at % sums.size;
      double total = 0;
      for (int64_t cell = 0; cell < sums.cells.count(); ++cell) total += first[cell * sums.size];
      *reinterpret_cast<float*>(output.address(output.position_of(at))) = static_cast<float>(total);
    }
  }

  PixelProducts add_products_;
};

}  // namespace

void add_pixel_matmul_kernels(KernelRegistry& registry) {
  add_tuned(registry, kOpDef<ops::PixelMatMul>, construct<PixelMatMulKernel>);
}

}  // namespace lutra::kernels
