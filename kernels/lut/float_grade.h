// A lookup table between images of any depth and colour space.
#pragma once

#include "kernels/lut/microkernels.h"
#include "runtime/core/tensor_view.h"
#include "runtime/ops/lut.h"
#include "runtime/platform/thread_pool.h"

namespace lutra::kernels {

void grade_in_floats(Isa isa, const ops::GradeImage& op, const ops::GradeFrames& frames,
                     const TensorView& levels, const Lattice& lattice, ThreadPool& threads);

}  // namespace lutra::kernels
