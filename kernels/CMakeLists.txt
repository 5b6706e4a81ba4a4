lutra_device_library(lutra_kernels STATIC
  builtin.cc
  common/epilogue.cc
  common/patches.cc
  conv/conv.cc
  conv/driver.cc
  conv/filter.cc
  copy/copy.cc
  copy/pad.cc
  copy/strided_copy.cc
  elementwise/elementwise.cc
  matmul/matmul.cc
  norm/instance_norm.cc
  norm/row_norm.cc
  pool/pool.cc
  pool/reduce.cc
  reference/cast.cc
  reference/elementwise.cc
  reference/movement.cc
  reference/products.cc
  reference/reference.cc
  reference/resampling.cc
  reference/statistics.cc
  resize/resize.cc)
target_link_libraries(lutra_kernels PUBLIC lutra_executor)

lutra_add_microkernels(lutra_kernels
  conv/microkernels.cc
  copy/microkernels.cc
  elementwise/microkernels.cc
  norm/microkernels.cc
  pool/microkernels.cc
  resize/microkernels.cc)
