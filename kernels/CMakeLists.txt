lutra_device_library(lutra_kernels STATIC
  builtin.cc
  common/cells.cc
  common/epilogue.cc
  common/layer_weights.cc
  conv/compressed_packing.cc
  conv/conv.cc
  conv/driver.cc
  conv/filter.cc
  conv/packing.cc
  conv/tiling.cc
  copy/copy.cc
  copy/pad.cc
  dynamic/filter.cc
  dynamic/keys.cc
  dynamic/linear.cc
  dynamic/product.cc
  elementwise/elementwise.cc
  elementwise/lines.cc
  image/color_lines.cc
  image/decoder.cc
  image/image.cc
  image/lines.cc
  image/resampler.cc
  image/write_image.cc
  indexing/gather.cc
  integer/elementwise.cc
  integer/filter.cc
  integer/layers.cc
  integer/resampling.cc
  integer/staging.cc
  lut/backward.cc
  lut/float_grade.cc
  lut/grade.cc
  lut/lut.cc
  lut/packing.cc
  matmul/attention.cc
  matmul/matmul.cc
  matmul/panel.cc
  matmul/pixel_matmul.cc
  norm/instance_norm.cc
  norm/row_norm.cc
  pixels/arithmetic.cc
  pixels/call.cc
  pixels/enlarge.cc
  pixels/groups.cc
  pixels/instructions.cc
  pixels/kernel.cc
  pixels/tracer.cc
  pool/global_pool.cc
  pool/pool.cc
  pool/reduce.cc
  recurrent/recurrent.cc
  reference/cast.cc
  reference/colors.cc
  reference/dynamic.cc
  reference/elementwise.cc
  reference/images.cc
  reference/indexing.cc
  reference/integers.cc
  reference/logic.cc
  reference/lookups.cc
  reference/movement.cc
  reference/products.cc
  reference/recurrent.cc
  reference/reference.cc
  reference/resampling.cc
  reference/search.cc
  reference/sizes.cc
  reference/statistics.cc
  reference/warp.cc
  resize/resize.cc
  search/search.cc
  warp/grid_sample.cc
  warp/roi_align.cc
  winograd/cost.cc
  winograd/driver.cc
  winograd/filter.cc
  winograd/winograd.cc)
target_link_libraries(lutra_kernels PUBLIC lutra_executor)

lutra_add_microkernels(lutra_kernels
  copy/microkernels.cc
  elementwise/line_microkernels.cc
  indexing/microkernels.cc
  pixels/microkernels.cc)
lutra_add_microkernels(lutra_kernels HALVES FP16
  conv/microkernels.cc
  elementwise/microkernels.cc
  pool/max_microkernels.cc
  resize/microkernels.cc
  winograd/microkernels.cc)
lutra_add_microkernels(lutra_kernels HALVES FP16_STORAGE
  dynamic/finishing_microkernels.cc
  norm/microkernels.cc
  pool/microkernels.cc
  winograd/weight_microkernels.cc)
if(LUTRA_HAS_HALVES)
  lutra_add_microkernels(lutra_kernels ONLY FP16_STORAGE copy/convert_microkernels.cc)
endif()
if(LUTRA_HAS_SME2)
  target_sources(lutra_kernels PRIVATE sme/filter.cc sme/layers.cc sme/panel.cc)
  lutra_add_microkernels(lutra_kernels ONLY SME2 sme/microkernels.cc)
endif()
lutra_add_microkernels(lutra_kernels NARROW HALVES FP16_STORAGE
  conv/widening_microkernels.cc
  dynamic/rounding_microkernels.cc)
lutra_add_microkernels(lutra_kernels NARROW
  dynamic/widening_microkernels.cc
  elementwise/trigonometry_microkernels.cc
  image/color_microkernels.cc
  image/pixel_microkernels.cc
  image/plane_microkernels.cc
  image/resample_microkernels.cc
  image/sample_microkernels.cc
  integer/microkernels.cc
  lut/backward_microkernels.cc
  lut/byte_microkernels.cc
  lut/float_microkernels.cc
  lut/range_microkernels.cc
  matmul/pixel_microkernels.cc
  pixels/widening_microkernels.cc
  recurrent/microkernels.cc
  search/microkernels.cc
  warp/microkernels.cc)
lutra_add_microkernels(lutra_kernels NARROW BYTES integer/gemm_microkernels.cc)
lutra_add_microkernels(lutra_kernels VNNI integer/vnni_microkernels.cc)
