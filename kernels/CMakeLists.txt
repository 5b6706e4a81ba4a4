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

# Compiles every family's microkernels for one instruction set, with the flags that follow.
function(lutra_add_microkernels isa)
  set(target lutra_microkernels_${isa})
  lutra_device_library(${target} OBJECT
    conv/microkernels.cc
    copy/microkernels.cc
    elementwise/microkernels.cc
    norm/microkernels.cc
    pool/microkernels.cc
    resize/microkernels.cc)
  string(TOUPPER ${isa} upper)
  target_compile_definitions(${target} PRIVATE LUTRA_ISA_${upper})
  target_compile_options(${target} PRIVATE ${ARGN})
  target_sources(lutra_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  lutra_add_microkernels(neon)
else()
  lutra_add_microkernels(sse2)
  lutra_add_microkernels(avx2 -mavx2 -mfma)
  if(LUTRA_EMULATE_AVX512)
    lutra_add_microkernels(avx512 -Wno-psabi)
    target_compile_definitions(lutra_settings INTERFACE LUTRA_EMULATE_AVX512)
  else()
    lutra_add_microkernels(avx512 -mavx512f -mavx512dq -mavx512vl -mfma)
  endif()
endif()
