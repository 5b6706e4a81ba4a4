#include "kernels/reference/reference.h"

#include "kernels/families.h"
#include "kernels/reference/scalar.h"
#include "runtime/ops/compressed_weight.h"

namespace lutra::kernels {

namespace reference {

namespace {

class FunctionKernel final : public Kernel {
 public:
  FunctionKernel(Op op, Function function, Strides strides, ScratchBytes scratch)
      : Kernel({.name = "reference", .strided = strides == Strides::kAny}),
        op_(std::move(op)),
        function_(function),
        scratch_(scratch) {}

  size_t scratch_bytes(const KernelCall& call) const override { return scratch_(op_, call); }
  Status run(const KernelCall& call) const override { return function_(op_, call); }

 private:
  Op op_;
  Function function_;
  ScratchBytes scratch_;
};

}  // namespace

KernelResult make_kernel(const Op& op, Function function, Strides strides, ScratchBytes scratch) {
  return std::make_unique<FunctionKernel>(op, function, strides, scratch);
}

double real_at(const TensorView& view, const Dims& index) {
  return view.dtype == DType::kFloat64 ? view.at<double>(index) : view.at<float>(index);
}

void set_real(const TensorView& view, const Dims& index, double value) {
  if (view.dtype == DType::kFloat64) {
    view.at<double>(index) = value;
  } else {
    view.at<float>(index) = static_cast<float>(value);
  }
}

double dot_at(const TensorView& a, const Dims& in_a, const TensorView& b, const Dims& in_b,
              int64_t b_step, int64_t count) {
  if (kHasCompressedWeights && b.dtype == kCompressed) {
    const auto* weight = reinterpret_cast<const CompressedWeight*>(b.buffer);
    const int64_t first = b.position(in_b) - in_b[0] * weight->terms();
    double sum = 0;
    for (int64_t at = 0; at < count; ++at)
      sum += double{(&a.at<float>(in_a))[at]} * weight->at(in_b[0], first + at * b_step);
    return sum;
  }
  return a.dtype == DType::kFloat64 ? dot(&a.at<double>(in_a), &b.at<double>(in_b), b_step, count)
                                    : dot(&a.at<float>(in_a), &b.at<float>(in_b), b_step, count);
}

}  // namespace reference

void add_reference_kernels(KernelRegistry& registry) {
  reference::add_algebra(registry);
  reference::add_cast(registry);
  reference::add_dynamic(registry);
  reference::add_elementwise(registry);
  reference::add_images(registry);
  reference::add_indexing(registry);
  reference::add_integers(registry);
  reference::add_logic(registry);
  reference::add_lookups(registry);
  reference::add_movement(registry);
  reference::add_noise(registry);
  reference::add_products(registry);
  reference::add_recurrent(registry);
  reference::add_resampling(registry);
  reference::add_search(registry);
  reference::add_sizes(registry);
  reference::add_statistics(registry);
  reference::add_warps(registry);
}

}  // namespace lutra::kernels
