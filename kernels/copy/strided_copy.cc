#include "kernels/copy/strided_copy.h"

#include "kernels/common/patches.h"
#include "kernels/copy/microkernels.h"

namespace lutra::kernels {

void strided_copy(Isa isa, const TensorView& source, const TensorView& target,
                  ThreadPool& threads) {
  if (source.buffer == target.buffer && source.offset == target.offset &&
      source.strides == target.strides) {
    return;
  }
  const CopyMicrokernels& microkernels = copy_microkernels(isa);
  Patches({source, target}).for_each(threads, [&](const Patch& patch) {
    const Patch::Part& from = patch.parts[0];
    const Patch::Part& to = patch.parts[1];
    microkernels.copy(element_size(source.dtype),
                      {patch.rows, patch.cols, source.address(from.position), from.row_step,
                       from.col_step, target.address(to.position), to.row_step, to.col_step});
  });
}

}  // namespace lutra::kernels
