#include "kernels/pixels/kernel.h"

#include <atomic>
#include <cstring>
#include <map>
#include <ranges>

#include "kernels/common/pieces.h"
#include "kernels/common/real.h"
#include "kernels/common/scratch.h"
#include "kernels/image/lines.h"
#include "runtime/core/image.h"
#include "runtime/kernel/strided_copy.h"

namespace lutra::kernels {

namespace {

/// Drops the instructions that no result needs, and gives each of the rest the first free lines.
/// Returns the bytes that a worker needs for them.
size_t assign_memory(PixelProgram& program) {
  std::map<const Instruction*, const Instruction*> last_reader;
  for (const Plane& result : program.results) last_reader[result.maker] = nullptr;
  for (InstructionPointer& instruction : program.instructions | std::views::reverse) {
    if (!last_reader.contains(instruction.get())) instruction.reset();
    if (!instruction) continue;
    for (const Plane& read : instruction->reads) last_reader.emplace(read.maker, instruction.get());
  }
  std::erase(program.instructions, nullptr);

  size_t end = 0;
  // In the order of their offsets.
  std::vector<const Instruction*> live;
  for (const InstructionPointer& instruction : program.instructions) {
    instruction->plane_bytes = byte_size(instruction->dtype, {instruction->plane_step()});
    const auto is_spent = [&](const Instruction* each) {
      return last_reader[each] == instruction.get();
    };
    const auto reusable = std::ranges::find_if(live, [&](const Instruction* each) {
      return instruction->works_in_place && is_spent(each) && each->bytes() == instruction->bytes();
    });
    auto next = live.begin();
    for (; next != live.end() && (*next)->offset < instruction->offset + instruction->bytes();
         ++next)
      instruction->offset = (*next)->offset + (*next)->bytes();
    if (reusable != live.end()) {
      instruction->offset = (*reusable)->offset;
      next = reusable;
    }
    live.insert(next, instruction.get());
    end = std::max(end, instruction->offset + instruction->bytes());
    std::erase_if(live, is_spent);
  }
  for (const InstructionPointer& instruction : program.instructions)
    instruction->state_offset = std::exchange(end, end + aligned_size(instruction->state_bytes));
  return end;
}

bool lies_on_its_side(const TensorView& view) {
  return view.dtype == DType::kImage && Turn::of(view.image().orientation).transposes;
}

/// A task goes down part of a strip. The results of a few passes gather in a *block*, which is then
/// stored or drawn.
class PixelKernel final : public Kernel {
 public:
  PixelKernel(Isa isa, PixelProgram program)
      : Kernel({.name = "pixels", .strided = true}),
        copier_(copy_microkernels(isa).copy),
        program_(std::move(program)),
        dtype_(program_.results[0].maker->dtype),
        block_offset_(assign_memory(program_)) {
    std::vector<PlaneStep>* run = nullptr;
    for (const InstructionPointer& instruction : program_.instructions) {
      if (!instruction->join(run)) calls_.push_back(instruction.get());
    }
  }

  size_t scratch_bytes(const KernelCall& call) const override {
    ScratchLayout layout(call);
    layout.per_worker<std::byte>(worker_bytes());
    return layout.bytes();
  }

  Status run(const KernelCall& call) const override {
    const TensorView& output = call.outputs[0];
    const Window whole{{0, output.shape[program_.axes.rows]},
                       {0, output.shape[program_.axes.cols]}};
    const auto snapped = [&](const Window& window) {
      return program_.drawer ? whole_samples(output.image(), window) : window;
    };
    const Window window = snapped(call.phase == Phase::kApply ? call.window : whole);
    if (window.rows.empty() || window.cols.empty()) return {};
    // No edge between blocks may part pixels that share a colour sample.
    const Window edges = snapped(
        {{std::min<int64_t>(2, whole.rows.end), 0}, {std::min<int64_t>(2, whole.cols.end), 0}});
    const auto cut = [](Range range, int64_t edge, int64_t length) {
      return Pieces({range.begin - (range.begin + edge) % 2, range.end}, length);
    };
    // A frame on its side is used across its rows, so a narrow strip keeps those in the cache.
    const bool crosses =
        lies_on_its_side(output) || std::ranges::any_of(call.inputs, lies_on_its_side);
    const Pieces strips = cut(window.cols, edges.cols.begin, crosses ? kNarrowStrip : kPassPixels);
    const Pieces bands = cut(window.rows, edges.rows.begin, kBandRows);
    const int64_t block_rows = kBlockPixels / strips.length() / 2 * 2;

    const auto memory = ScratchLayout(call).per_worker<std::byte>(worker_bytes());
    std::atomic<bool> has_failed = false;
    Status failure;
    call.threads->parallel_for(bands.count() * strips.count(), [&](int64_t task, int worker) {
      const Range cols = strips.take(task).clipped_to(window.cols);
      const Pieces blocks(bands[task], block_rows);
      for (int64_t block = 0; block < blocks.count() && !has_failed; ++block) {
        const Window part{blocks[block].clipped_to(window.rows), cols};
        if (program_.drawer) prefetch_area(output.image(), part);
        Status status = compute({call, part, block == 0, memory[worker], this_thread_});
        if (status) status = flush(call, part, memory[worker] + block_offset_);
        if (!status && !has_failed.exchange(true)) failure = std::move(status);
      }
    });
    return failure;
  }

 private:
  static constexpr int64_t kNarrowStrip = 128;
  static constexpr int64_t kBandRows = 128;
  static constexpr int64_t kBlockPixels = 8 * kPassPixels;
  static constexpr int64_t kBlockStep = kBlockPixels + 80;

  int64_t worker_bytes() const {
    return static_cast<int64_t>(block_offset_ +
                                byte_size(dtype_, {std::ssize(program_.results), kBlockStep}));
  }

  Status compute(Pass pass) const {
    const auto [rows, cols] = pass.window;
    const int64_t size = element_size(dtype_);
    const Pieces passes(rows, kPassPixels / cols.size());
    for (int64_t index = 0; index < passes.count(); ++index, pass.starts_strip = false) {
      pass.window.rows = passes[index];
      for (const Instruction* instruction : calls_) LUTRA_TRY(instruction->run(pass));
      std::byte* target =
          pass.memory + block_offset_ + (pass.window.rows.begin - rows.begin) * cols.size() * size;
      for (const Plane& result : program_.results) {
        std::memcpy(target, line_of(result, pass), pass.count() * size);
        target += kBlockStep * size;
      }
    }
    return {};
  }

  Status flush(const KernelCall& call, const Window& part, std::byte* block) const {
    const TensorView& output = call.outputs[0];
    if (!program_.drawer) {
      strided_copy({program_.axes.in_lines(output.shape, part, kBlockStep), dtype_, block},
                   output.with_layout(program_.axes.cropped(output, part)), this_thread_,
                   output.dtype == dtype_ ? copier_ : convert_precision);
      return {};
    }
    const Shape sides{part.rows.size(), part.cols.size()};
    const Image frame = crop_picture(output.image(), part);
    const Image alpha =
        program_.alpha ? crop_picture(call.inputs[*program_.alpha].image(), part) : Image();
    const Layout planes = PixelAxes{kHeight, kWidth}.in_lines(
        {1, 1, 1, std::ssize(program_.results)}, part, kBlockStep);
    const TensorView inputs[] = {{planes, dtype_, block},
                                 TensorView::dense(DType::kImage, sides, &alpha)};
    const TensorView drawn = TensorView::dense(DType::kImage, sides, &frame);
    return program_.drawer->run({.inputs = std::span(inputs).first(program_.alpha ? 2 : 1),
                                 .outputs = {&drawn, 1},
                                 .operands = {},
                                 .threads = &this_thread_});
  }

  BlockCopier copier_;
  PixelProgram program_;
  DType dtype_;
  size_t block_offset_;
  std::vector<const Instruction*> calls_;
  /// A pool with no workers changes nothing of its own, so all tasks can share it.
  mutable ThreadPool this_thread_;
};

}  // namespace

std::unique_ptr<Kernel> make_pixel_kernel(Isa isa, PixelProgram program) {
  return std::make_unique<PixelKernel>(isa, std::move(program));
}

}  // namespace lutra::kernels
