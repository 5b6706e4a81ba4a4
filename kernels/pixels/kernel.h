// Runs fused per-pixel instructions over a window of their result.
#pragma once

#include "kernels/pixels/instruction.h"
#include "runtime/platform/isa.h"

namespace lutra::kernels {

struct PixelProgram {
  /// In running order. Those that the results do not need are dropped.
  std::vector<InstructionPointer> instructions;
  /// No result is uniform.
  Planes results;
  PixelAxes axes;
  /// For a result that is drawn: the tuned `write_image`, and the input that gives it alpha.
  std::unique_ptr<Kernel> drawer{};
  std::optional<size_t> alpha{};
};

std::unique_ptr<Kernel> make_pixel_kernel(Isa isa, PixelProgram program);

}  // namespace lutra::kernels
