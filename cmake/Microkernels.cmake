# The instruction sets of the target architecture, and the flags for each.

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(LUTRA_ISAS NEON)
  set(LUTRA_FP16_ISAS NEON_FP16)
  set(LUTRA_NEON_FP16_FLAGS -march=armv8.2-a+fp16 -DLUTRA_ISA_NEON)
  set(LUTRA_BYTE_ISAS NEON_DOT NEON_I8MM)
  set(LUTRA_NEON_DOT_FLAGS -march=armv8.2-a+dotprod -DLUTRA_ISA_NEON)
  set(LUTRA_NEON_I8MM_FLAGS -march=armv8.2-a+i8mm -DLUTRA_ISA_NEON)
else()
  set(LUTRA_ISAS SSE2 AVX2 AVX512)
  set(LUTRA_AVX2_FLAGS -mavx2 -mfma -mbmi)
  set(LUTRA_AVX512_FLAGS -mavx512f -mavx512dq -mavx512vl -mfma -mbmi)
  if(LUTRA_EMULATE_AVX512)
    set(LUTRA_AVX512_FLAGS -Wno-psabi)
    target_compile_definitions(lutra_settings INTERFACE LUTRA_EMULATE_AVX512)
  endif()
endif()

add_custom_target(microkernels)

# Compiles the sources once for each instruction set, and adds them all to `target`.
# NARROW leaves out AVX-512; see kernels/simd/dispatch.h. FP16 takes only those that multiply halves.
# BYTES adds those that multiply bytes.
function(lutra_add_microkernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NARROW;FP16;BYTES" "" "")
  set(isas ${LUTRA_ISAS})
  if(arg_FP16)
    set(isas ${LUTRA_FP16_ISAS})
  endif()
  if(arg_BYTES)
    list(APPEND isas ${LUTRA_BYTE_ISAS})
  endif()
  if(arg_NARROW)
    list(REMOVE_ITEM isas AVX512)
    # Their scalar loops are table lookups, which the vectoriser makes several times slower.
    set_source_files_properties(${arg_UNPARSED_ARGUMENTS} PROPERTIES
      COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize")
  endif()
  foreach(isa IN LISTS isas)
    string(TOLOWER ${target}_${isa} objects)
    if(NOT TARGET ${objects})
      lutra_device_library(${objects} OBJECT)
      # Each is nearly all code generation, so a batch would save nothing.
      set_target_properties(${objects} PROPERTIES UNITY_BUILD OFF)
      target_compile_definitions(${objects} PRIVATE LUTRA_ISA_${isa})
      target_compile_options(${objects} PRIVATE ${LUTRA_${isa}_FLAGS})
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
      add_dependencies(microkernels ${objects})
    endif()
    target_sources(${objects} PRIVATE ${arg_UNPARSED_ARGUMENTS})
  endforeach()
endfunction()
