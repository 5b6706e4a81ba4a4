cmake_minimum_required(VERSION 3.25)
project(Lutra VERSION 0.1.0 LANGUAGES CXX)

option(LUTRA_BUILD_TOOLS "Build the compiler, the lutra command and the examples"
       ${PROJECT_IS_TOP_LEVEL})
option(LUTRA_BUILD_TESTS "Build the tests, where GoogleTest is installed" ${PROJECT_IS_TOP_LEVEL})
option(LUTRA_BUILD_BENCHMARKS "Build the benchmarks, where Google Benchmark is installed" OFF)
option(LUTRA_EMULATE_AVX512 "Build the AVX-512 kernels from portable code, to test them anywhere" OFF)
set(LUTRA_HOST_OPTIMIZATION "" CACHE STRING "A lower -O flag for the compiler and the command, to build sooner")

include(cmake/Layers.cmake)
include(cmake/Microkernels.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(schema)
add_subdirectory(runtime)
add_subdirectory(kernels)
add_subdirectory(color)

# What an app links.
add_library(lutra::lutra ALIAS lutra_color)

if(LUTRA_BUILD_TOOLS)
  add_subdirectory(compiler)
  add_subdirectory(tools)
  add_subdirectory(examples)
  foreach(target IN ITEMS lutra_compiler lutra)
    target_compile_options(${target} PRIVATE ${LUTRA_HOST_OPTIMIZATION})
  endforeach()
endif()
if(LUTRA_BUILD_TOOLS AND LUTRA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(LUTRA_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
