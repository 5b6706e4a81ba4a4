find_package(benchmark QUIET)
if(NOT benchmark_FOUND)
  message(STATUS "Google Benchmark is not installed, so there is no kernel_benchmarks target")
  return()
endif()

lutra_executable(kernel_benchmarks cases.cc frames.cc harness.cc peak.cc)
lutra_add_microkernels(kernel_benchmarks peak_microkernels.cc)
target_link_libraries(kernel_benchmarks PRIVATE lutra_color benchmark::benchmark)
