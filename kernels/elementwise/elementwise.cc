// Unary and broadcasting binary operators on floats.
#include <array>

#include "kernels/common/streaming.h"
#include "kernels/common/tuned.h"
#include "kernels/elementwise/microkernels.h"
#include "runtime/kernel/patches.h"
#include "runtime/ops/catalog.h"

namespace lutra::kernels {

namespace {

template <class T>
Pixels<T> part_of(const TensorView& view, const Patch::Part& part) {
  return {reinterpret_cast<T*>(view.address(part.position)), part.row_step, part.col_step};
}

/// Microkernels need contiguous columns. Where the last axis has size one, the innermost axis
/// that is left may be strided, and then each element becomes a row.
template <class Real, class Body>
void with_contiguous_cols(ElementwiseBlock<Real> block, const Body& body) {
  if (std::max({block.a.col_step, block.b.col_step, block.output.col_step}) <= 1) {
    block.streams &= are_whole_lines(block.output.first, block.cols, block.output.row_step);
    body(block);
    return;
  }
  for (int64_t row = 0; row < block.rows; ++row) {
    const auto column = [row]<class T>(const Pixels<T>& pixels) {
      return Pixels<T>{pixels.first + row * pixels.row_step, pixels.col_step, 1};
    };
    body({block.cols, 1, column(block.a), column(block.b), column(block.output)});
  }
}

template <class Real>
class UnaryKernel final : public Kernel {
 public:
  explicit UnaryKernel(const KernelRequest& request)
      : Kernel({.name = "unary", .strided = true}),
        function_(request.op.unary()),
        loop_(unary_loop<Real>(request.isa, function_.kind)) {}

  Status run(const KernelCall& call) const override {
    const TensorView& input = call.inputs[0];
    const TensorView& output = call.outputs[0];
    const bool streams = gains_by_streaming(call, output.shape.element_count());
    Patches({output, input}).for_each(*call.threads, [&](const Patch& patch) {
      with_contiguous_cols<Real>(
          {patch.rows,
           patch.cols,
           part_of<const Real>(input, patch.parts[1]),
           {},
           part_of<Real>(output, patch.parts[0]),
           streams},
          [&](const ElementwiseBlock<Real>& block) { loop_(function_, block); });
    });
    return {};
  }

 private:
  UnaryFunction function_;
  UnaryLoop<Real> loop_;
};

template <class Real>
class BinaryKernel final : public Kernel {
 public:
  explicit BinaryKernel(const KernelRequest& request)
      : Kernel({.name = "binary", .strided = true}),
        microkernels_(elementwise_microkernels<Real>(request.isa)),
        kind_(request.op.def().binary.value_or(BinaryKind::kAdd)) {}

  Status run(const KernelCall& call) const override {
    const TensorView& a = call.inputs[0];
    const TensorView& b = call.inputs[1];
    const TensorView& output = call.outputs[0];
    const Patches patches({output, a.broadcast_to(output.shape), b.broadcast_to(output.shape)});
    const bool streams = gains_by_streaming(call, output.shape.element_count());
    patches.for_each(*call.threads, [&](const Patch& patch) {
      with_contiguous_cols<Real>(
          {patch.rows, patch.cols, part_of<const Real>(a, patch.parts[1]),
           part_of<const Real>(b, patch.parts[2]), part_of<Real>(output, patch.parts[0]), streams},
          [&](const ElementwiseBlock<Real>& block) { compute(block); });
    });
    return {};
  }

 private:
  static constexpr int64_t kMaxShortRow = 15;
  static constexpr int64_t kRepeats = 16;

  /// A short row that repeats, such as one value for each of R, G and B, would fill few lanes.
  /// So it is repeated in a buffer, and many rows become one.
  void compute(ElementwiseBlock<Real> block) const {
    const auto contiguous = [&](const auto& pixels) {
      return pixels.col_step == 1 && pixels.row_step == block.cols;
    };
    const bool repeats_a = block.a.row_step == 0;
    const Pixels<const Real>& repeated = repeats_a ? block.a : block.b;
    Pixels<const Real>& streamed = repeats_a ? block.b : block.a;
    const bool has_own_loop = std::same_as<Real, float> && block.cols == 2;
    if (!has_own_loop && block.cols <= kMaxShortRow && block.rows >= kRepeats &&
        repeated.row_step == 0 && contiguous(streamed) && contiguous(block.output)) {
      std::array<Real, kMaxShortRow * kRepeats> buffer;
      const int64_t rows = block.rows / kRepeats;
      const int64_t cols = block.cols * kRepeats;
      for (int64_t col = 0; col < cols; ++col) {
        buffer[col] =
            col < block.cols ? repeated.first[col * repeated.col_step] : buffer[col - block.cols];
      }
      ElementwiseBlock<Real> wide{rows,
                                  cols,
                                  {streamed.first, cols, 1},
                                  {buffer.data(), 0, 1},
                                  {block.output.first, cols, 1}};
      if (repeats_a) std::swap(wide.a, wide.b);
      microkernels_.binary(kind_, wide);
      streamed.first += rows * cols;
      block.output.first += rows * cols;
      block.rows %= kRepeats;
    }
    microkernels_.binary(kind_, block);
  }

  const ElementwiseMicrokernels<Real>& microkernels_;
  BinaryKind kind_;
};

}  // namespace

template <class Real>
UnaryLoop<Real> unary_loop(Isa isa, UnaryKind kind) {
  using enum UnaryKind;
  if constexpr (kHasTranscendentals) {
    for (const UnaryKind each :
         {kErf, kExp, kGelu, kGeluSigmoid, kGeluTanh, kLog, kSigmoid, kSilu, kSoftplus, kTanh}) {
      if (kind == each) return transcendental_loop<Real>(isa);
    }
  }
  return elementwise_microkernels<Real>(isa).unary;
}

template UnaryLoop<float> unary_loop<float>(Isa isa, UnaryKind kind);
#ifdef LUTRA_HALVES
template UnaryLoop<Float16> unary_loop<Float16>(Isa isa, UnaryKind kind);
#endif

void add_elementwise_kernels(KernelRegistry& registry) {
  for (const OpDef* op : all_op_defs()) {
    if (op->unary != nullptr) add_tuned_with_halves(registry, *op, for_precision<UnaryKernel>);
    if (op->binary) add_tuned_with_halves(registry, *op, for_precision<BinaryKernel>);
  }
}

}  // namespace lutra::kernels
