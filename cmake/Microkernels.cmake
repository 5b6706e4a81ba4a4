# The instruction sets of the target architecture, and the flags for each.

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(LUTRA_ISAS NEON)
else()
  set(LUTRA_ISAS SSE2 AVX2 AVX512)
  set(LUTRA_AVX2_FLAGS -mavx2 -mfma)
  set(LUTRA_AVX512_FLAGS -mavx512f -mavx512dq -mavx512vl -mfma)
  if(LUTRA_EMULATE_AVX512)
    set(LUTRA_AVX512_FLAGS -Wno-psabi)
    target_compile_definitions(lutra_settings INTERFACE LUTRA_EMULATE_AVX512)
  endif()
endif()

add_custom_target(microkernels)

# Compiles the sources once for each instruction set, and adds them all to `target`.
function(lutra_add_microkernels target)
  foreach(isa IN LISTS LUTRA_ISAS)
    string(TOLOWER ${target}_${isa} objects)
    lutra_device_library(${objects} OBJECT ${ARGN})
    target_compile_definitions(${objects} PRIVATE LUTRA_ISA_${isa})
    target_compile_options(${objects} PRIVATE ${LUTRA_${isa}_FLAGS})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
    add_dependencies(microkernels ${objects})
  endforeach()
endfunction()
