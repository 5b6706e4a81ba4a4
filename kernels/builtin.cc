#include "kernels/families.h"
#include "lutra/executor.h"
#include "runtime/core/fork_safe.h"

namespace lutra {

const KernelRegistry& builtin_kernels() {
  static constinit Lazy<const KernelRegistry> registry;
  return *registry.get([] {
    using namespace kernels;
    auto all = std::make_unique<KernelRegistry>();
    // Some families serve any operator with a trait, and would be linked even with none.
    if (kIsSelective && kSelectedOperators.empty()) return all.release();
    for (const auto add : {add_reference_kernels,     add_attention_kernels,
                           add_winograd_kernels,      add_conv_kernels,
                           add_copy_kernels,          add_dynamic_linear_kernels,
                           add_elementwise_kernels,   add_fourier_kernels,
                           add_gather_kernels,        add_grade_kernels,
                           add_grid_sample_kernels,   add_image_kernels,
                           add_instance_norm_kernels, add_int_elementwise_kernels,
                           add_int_layer_kernels,     add_int_resampling_kernels,
                           add_line_kernels,          add_lut_kernels,
                           add_lut_backward_kernels,  add_matmul_kernels,
                           add_pad_kernels,           add_pixel_fusion,
                           add_pixel_matmul_kernels,  add_pool_kernels,
                           add_recurrent_kernels,     add_reduce_kernels,
                           add_resize_kernels,        add_roi_align_kernels,
                           add_row_norm_kernels,      add_search_kernels}) {
      add(*all);
    }
    if constexpr (kHasSme2) add_sme_layer_kernels(*all);
    return all.release();
  });
}

}  // namespace lutra
