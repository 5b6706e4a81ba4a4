// Elementwise int8 operators, and the conversions to and from floats.
#include "kernels/common/pieces.h"
#include "kernels/common/tuned.h"
#include "kernels/integer/factor.h"
#include "runtime/kernel/patches.h"
#include "runtime/ops/quantize.h"

namespace lutra::kernels {

namespace {

/// Calls `body(block)` for patches of the output, with the inputs broadcast to it.
template <class B>
void for_each_pair_block(const KernelCall& call, const TensorView& b, const B* b_buffer,
                         const auto& body) {
  const TensorView& a = call.inputs[0];
  const TensorView& output = call.outputs[0];
  const auto part = []<class T>(T* buffer, const Patch::Part& where) {
    return Pixels<T>{buffer + where.position, where.row_step, where.col_step};
  };
  Patches({output, a.broadcast_to(output.shape), b.broadcast_to(output.shape)})
      .for_each(*call.threads, [&](const Patch& patch) {
        body(PairBlock<int8_t, B, int8_t>{
            patch.rows, patch.cols, part(reinterpret_cast<const int8_t*>(a.buffer), patch.parts[1]),
            part(b_buffer, patch.parts[2]),
            part(reinterpret_cast<int8_t*>(output.buffer), patch.parts[0])});
      });
}

/// Calls `body` on the same pairs in longer rows, if b is one short row for all, as a mean for each
/// colour is.
template <class Body>
void in_long_rows(BytePair block, const Body& body) {
  constexpr int64_t kLength = 192;
  const auto is_dense = [&](const auto& part) {
    return part.row_step == block.cols && part.col_step == 1;
  };
  const int64_t joined = kLength / block.cols;
  if (joined >= 4 && block.b.row_step == 0 && is_dense(block.a) && is_dense(block.output)) {
    int8_t repeated[kLength];
    const int64_t cols = joined * block.cols;
    for (int64_t at = 0; at < cols; ++at)
      repeated[at] = block.b.first[at % block.cols * block.b.col_step];
    const int64_t rows = block.rows / joined;
    body({rows, cols, {block.a.first, cols, 1}, {repeated, 0, 1}, {block.output.first, cols, 1}});
    block.rows %= joined;
    block.a.first += rows * cols;
    block.output.first += rows * cols;
  }
  body(block);
}

Terms terms_of(Pair zeros, Pair weights = {}, int64_t shift = 0) {
  const auto narrow = [](int64_t value) { return static_cast<int16_t>(value); };
  return {{narrow(zeros[0]), narrow(zeros[1])},
          {narrow(weights[0]), narrow(weights[1])},
          narrow(shift)};
}

auto choose_add(Isa isa) {
#ifdef __x86_64__
  if (has(isa, Isa::kVnni)) return &avx512_vnni::add;
#endif
  return int_microkernels(isa).add;
}

template <class PairOp>
class IntPairKernel final : public Kernel {
 public:
  explicit IntPairKernel(const KernelRequest& request)
      : Kernel({.name = PairOp::kName, .strided = true}),
        microkernels_(int_microkernels(request.isa)),
        add_(choose_add(request.isa)),
        op_(request.op.get<PairOp>()) {}

  Status run(const KernelCall& call) const override {
    const TensorView& b = call.inputs[1];
    const auto compute = [&](const BytePair& block) {
      if constexpr (std::is_same_v<PairOp, ops::IntAdd>) {
        add_(block, terms_of(op_.zeros, op_.weights, op_.shift), limits_of(op_.output));
      } else {
        microkernels_.multiply(block, terms_of(op_.zeros), factor_of(op_.rescale),
                               limits_of(op_.output));
      }
    };
    for_each_pair_block(call, b, reinterpret_cast<const int8_t*>(b.buffer),
                        [&](const BytePair& block) { in_long_rows(block, compute); });
    return {};
  }

 private:
  const IntMicrokernels& microkernels_;
  decltype(IntMicrokernels::add) add_;
  PairOp op_;
};

class IntPReluKernel final : public Kernel {
 public:
  explicit IntPReluKernel(const KernelRequest& request)
      : Kernel({.name = ops::IntPRelu::kName, .strided = true}),
        microkernels_(int_microkernels(request.isa)),
        op_(request.op.get<ops::IntPRelu>()) {
    const auto* slopes = static_cast<const int32_t*>(request.inputs[1].data);
    slopes_.assign(slopes, slopes + request.inputs[1].shape[0]);
  }

  Status run(const KernelCall& call) const override {
    const Terms terms = terms_of({op_.input_zero}, {op_.weight}, op_.shift);
    for_each_pair_block(
        call, {Layout::dense(call.inputs[1].shape)}, slopes_.data(),
        [&](const auto& block) { microkernels_.prelu(block, terms, limits_of(op_.output)); });
    return {};
  }

 private:
  const IntMicrokernels& microkernels_;
  ops::IntPRelu op_;
  std::vector<int16_t> slopes_;
};

/// Maps a dense tensor, a run of elements at a time.
using MapRun = void (*)(const IntMicrokernels& microkernels, const KernelCall& call, Range run);

template <MapRun kMap>
class RunKernel final : public Kernel {
 public:
  explicit RunKernel(const KernelRequest& request)
      : Kernel({.name = request.op.name()}), microkernels_(int_microkernels(request.isa)) {}

  Status run(const KernelCall& call) const override {
    const Pieces runs({0, call.outputs[0].shape.element_count()}, 2 * kElementsPerTask);
    call.threads->parallel_for(
        runs.count(), [&](int64_t task, int /*worker*/) { kMap(microkernels_, call, runs[task]); });
    return {};
  }

 private:
  const IntMicrokernels& microkernels_;
};

void look_up_run(const IntMicrokernels& microkernels, const KernelCall& call, Range run) {
  microkernels.look_up(call.inputs[0].data<int8_t>() + run.begin, call.inputs[1].data<int8_t>(),
                       call.outputs[0].data<int8_t>() + run.begin, run.size());
}

template <class From, class To>
void convert_run(const auto& convert, const KernelCall& call, Range run) {
  const TensorView& zero = call.inputs[2];
  const bool is_unsigned = zero.dtype == DType::kUint8;
  convert(call.inputs[0].data<From>() + run.begin, *call.inputs[1].data<float>(),
          is_unsigned ? int16_t{*zero.data<uint8_t>()} : int16_t{*zero.data<int8_t>()}, is_unsigned,
          call.outputs[0].data<To>() + run.begin, run.size());
}

void quantize_run(const IntMicrokernels& microkernels, const KernelCall& call, Range run) {
  convert_run<float, int8_t>(microkernels.quantize, call, run);
}

void dequantize_run(const IntMicrokernels& microkernels, const KernelCall& call, Range run) {
  convert_run<int8_t, float>(microkernels.dequantize, call, run);
}

/// Activations have one scale and one zero. Weights, which have more, are expanded only once.
template <MapRun kMap>
KernelResult with_one_scale(const KernelRequest& request) {
  const auto is_single = [](const Operand& input) {
    return is_known(input.shape) && input.shape.element_count() == 1;
  };
  return std::ranges::all_of(request.inputs.subspan(1), is_single)
             ? construct<RunKernel<kMap>>(request)
             : decline();
}

}  // namespace

void add_int_elementwise_kernels(KernelRegistry& registry) {
  using namespace ops;
  add_tuned(registry, kOpDef<IntAdd>, construct<IntPairKernel<IntAdd>>, kInt8Only);
  add_tuned(registry, kOpDef<IntMul>, construct<IntPairKernel<IntMul>>, kInt8Only);
  add_tuned(registry, kOpDef<IntPRelu>, construct<IntPReluKernel>, kInt8Only);
  add_tuned(registry, kOpDef<IntTable>, construct<RunKernel<look_up_run>>, kInt8Only);
  add_tuned(registry, kOpDef<Quantize>, with_one_scale<quantize_run>);
  add_tuned(registry, kOpDef<Dequantize>, with_one_scale<dequantize_run>, kByteTypes);
}

}  // namespace lutra::kernels
