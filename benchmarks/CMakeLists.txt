find_package(benchmark REQUIRED)

lutra_executable(kernel_benchmarks cases.cc harness.cc peak.cc)
lutra_add_microkernels(kernel_benchmarks peak_microkernels.cc)
target_link_libraries(kernel_benchmarks PRIVATE lutra_kernels benchmark::benchmark)
