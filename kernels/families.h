// Each call adds one family of kernels. A selective build adds only those of its operators.
#pragma once

#include "runtime/kernel/kernel_registry.h"

namespace lutra::kernels {

/// Every operator, in plain loops. Tuned kernels fall back on these for what they decline.
void add_reference_kernels(KernelRegistry& registry);

void add_attention_kernels(KernelRegistry& registry);
void add_conv_kernels(KernelRegistry& registry);
void add_copy_kernels(KernelRegistry& registry);
void add_dynamic_linear_kernels(KernelRegistry& registry);
void add_elementwise_kernels(KernelRegistry& registry);
void add_fourier_kernels(KernelRegistry& registry);
void add_gather_kernels(KernelRegistry& registry);
/// Lookup tables from image to image.
void add_grade_kernels(KernelRegistry& registry);
void add_grid_sample_kernels(KernelRegistry& registry);
/// Reading and writing images, and CLIP tiles.
void add_image_kernels(KernelRegistry& registry);
void add_instance_norm_kernels(KernelRegistry& registry);
/// This family includes quantize and dequantize.
void add_int_elementwise_kernels(KernelRegistry& registry);
void add_int_layer_kernels(KernelRegistry& registry);
void add_int_resampling_kernels(KernelRegistry& registry);
/// Comparisons, `select`, casts, trigonometry and arithmetic on indices.
void add_line_kernels(KernelRegistry& registry);
void add_lut_kernels(KernelRegistry& registry);
void add_lut_backward_kernels(KernelRegistry& registry);
void add_matmul_kernels(KernelRegistry& registry);
void add_pad_kernels(KernelRegistry& registry);
/// Joins runs of per-pixel work, as each plan is made.
void add_pixel_fusion(KernelRegistry& registry);
void add_pixel_matmul_kernels(KernelRegistry& registry);
void add_pool_kernels(KernelRegistry& registry);
void add_recurrent_kernels(KernelRegistry& registry);
void add_reduce_kernels(KernelRegistry& registry);
void add_resize_kernels(KernelRegistry& registry);
void add_roi_align_kernels(KernelRegistry& registry);
/// Layer norm and softmax.
void add_row_norm_kernels(KernelRegistry& registry);
/// Top-k and non-max suppression.
void add_search_kernels(KernelRegistry& registry);
/// Convolutions and linear layers on SME2. Only a build with `kHasSme2` has them.
void add_sme_layer_kernels(KernelRegistry& registry);
void add_winograd_kernels(KernelRegistry& registry);

}  // namespace lutra::kernels
