// Comparisons, `select`, casts, trigonometry and arithmetic on indices. Each is one function of
// contiguous lines, so an input that repeats or has gaps is first copied into one.
#include <array>

#include "kernels/common/tuned.h"
#include "kernels/copy/microkernels.h"
#include "kernels/elementwise/line_microkernels.h"
#include "kernels/families.h"
#include "runtime/kernel/patches.h"
#include "runtime/ops/logic.h"

namespace lutra::kernels {

namespace {

class LineKernel final : public Kernel {
 public:
  LineKernel(Isa isa, LineFunction function)
      : Kernel({.name = "lines", .strided = true}),
        microkernels_(line_microkernels(isa)),
        copier_(copy_microkernels(isa).copy),
        function_(function) {}

  Status run(const KernelCall& call) const override {
    const TensorView& output = call.outputs[0];
    if (output.shape.rank() == 1 && output.shape[0] <= kLine) {
      compute(call, whole_line(call));
      return {};
    }
    const auto spread = [&](size_t position) {
      return call.inputs[std::min(position, call.inputs.size() - 1)].broadcast_to(output.shape);
    };
    Patches({output, spread(0), spread(1), spread(2)})
        .for_each(*call.threads, [&](const Patch& patch) { compute(call, patch); });
    return {};
  }

 private:
  static constexpr int64_t kLine = 512;
  using Line = std::array<uint64_t, kLine>;

  /// Fused per-pixel work makes many such calls.
  static Patch whole_line(const KernelCall& call) {
    Patch patch{1, call.outputs[0].shape[0], {{{call.outputs[0].offset, 0, 1}}}};
    for (size_t position = 0; position < call.inputs.size(); ++position) {
      const TensorView& input = call.inputs[position];
      patch.parts[position + 1] = {input.offset, 0, input.shape.element_count() > 1 ? 1 : 0};
    }
    return patch;
  }

  using Lines = std::array<Line, Patch::kMaxTensors>;

  void compute(const KernelCall& call, const Patch& patch) const {
    const int64_t most_rows = std::max<int64_t>(kLine / patch.cols, 1);
    alignas(kAlignment) Lines lines;
    for (int64_t row = 0; row < patch.rows; row += most_rows) {
      for (int64_t col = 0; col < patch.cols; col += kLine) {
        compute_line(call, patch,
                     {{row, std::min(row + most_rows, patch.rows)},
                      {col, std::min(col + kLine, patch.cols)}},
                     lines);
      }
    }
  }

  void compute_line(const KernelCall& call, const Patch& patch, const Window& window,
                    Lines& lines) const {
    const int64_t rows = window.rows.size();
    const int64_t cols = window.cols.size();
    const auto first_of = [&](const TensorView& view, const Patch::Part& part) {
      return view.address(part.position + window.rows.begin * part.row_step +
                          window.cols.begin * part.col_step);
    };
    const auto is_contiguous = [&](const Patch::Part& part) {
      return (cols == 1 || part.col_step == 1) && (rows == 1 || part.row_step == cols);
    };
    std::array<const void*, Patch::kMaxTensors - 1> inputs{};
    for (size_t position = 0; position < call.inputs.size(); ++position) {
      const Patch::Part& part = patch.parts[position + 1];
      const std::byte* first = first_of(call.inputs[position], part);
      const int64_t size = element_size(call.inputs[position].dtype);
      void* line = lines[position + 1].data();
      inputs[position] = line;
      if (part.col_step == 0 && (patch.rows == 1 || part.row_step == 0)) {
        // The first line is the longest, and serves for all.
        if (window.rows.begin + window.cols.begin == 0)
          microkernels_.fill(size, first, rows * cols, line);
      } else if (is_contiguous(part)) {
        inputs[position] = first;
      } else {
        copier_(size, {rows, cols, first, part.row_step, part.col_step, line, cols, 1});
      }
    }
    const Patch::Part& part = patch.parts[0];
    void* target = first_of(call.outputs[0], part);
    if (is_contiguous(part)) return function_(rows * cols, inputs.data(), target);
    function_(rows * cols, inputs.data(), lines[0].data());
    copier_(element_size(call.outputs[0].dtype),
            {rows, cols, lines[0].data(), cols, 1, target, part.row_step, part.col_step});
  }

  const LineMicrokernels& microkernels_;
  BlockCopier copier_;
  LineFunction function_;
};

constexpr DTypeSet kLineTypes = kFloat32Only | kIndexTypes | dtype_set(DType::kUint8, DType::kBool);

LineType line_type(DType dtype) {
  if (dtype == DType::kFloat32) return LineType::kFloat;
  if (dtype == DType::kInt32) return LineType::kInt32;
  if (dtype == DType::kInt64) return LineType::kInt64;
  return dtype == DType::kBool ? LineType::kBool : LineType::kByte;
}

template <LineFunction (*kChoose)(const KernelRequest& request)>
KernelResult create(const KernelRequest& request) {
  const LineFunction function = kChoose(request);
  if (function == nullptr) return decline();
  return std::make_unique<LineKernel>(request.isa, function);
}

LineFunction for_compare(const KernelRequest& request) {
  return line_microkernels(request.isa)
      .compare(line_type(request.inputs[0].dtype),
               static_cast<int>(request.op.get<ops::Compare>().relation));
}

LineFunction for_select(const KernelRequest& request) {
  return line_microkernels(request.isa).select(element_size(request.inputs[1].dtype));
}

LineFunction for_cast(const KernelRequest& request) {
  const DType to = request.op.get<ops::Cast>().to;
  if (!contains(kLineTypes, to)) return nullptr;
  return line_microkernels(request.isa).cast(line_type(request.inputs[0].dtype), line_type(to));
}

LineFunction for_integers(const KernelRequest& request) {
  return line_microkernels(request.isa)
      .integers(line_type(request.inputs[0].dtype),
                static_cast<int>(request.op.def().binary.value_or(BinaryKind::kAdd)));
}

LineFunction for_trigonometry(const KernelRequest& request) {
  // A step after it would show the last bit, as in round(2 * cos(pi / 3)).
  if ((request.sensitivity & (kAtSteps | kInLastBit)) != 0) return nullptr;
  return trigonometry_picker(request.isa)(
      static_cast<int>(request.op.get<ops::Trigonometric>().function));
}

}  // namespace

void add_line_kernels(KernelRegistry& registry) {
  using namespace ops;
  add_tuned(registry, kOpDef<Compare>, create<for_compare>, kLineTypes);
  add_tuned(registry, kOpDef<Select>, create<for_select>, kAllTypes);
  add_tuned(registry, kOpDef<Cast>, create<for_cast>, kLineTypes);
  add_tuned(registry, kOpDef<Trigonometric>, create<for_trigonometry>);
  // Without casts, integers are only sizes.
  if constexpr (kOpDef<Cast>.selected) {
    for (const OpDef* op : {&kOpDef<Add>, &kOpDef<Sub>, &kOpDef<Mul>, &kOpDef<Min>, &kOpDef<Max>})
      add_tuned(registry, *op, create<for_integers>, kIndexTypes);
  }
}

}  // namespace lutra::kernels
