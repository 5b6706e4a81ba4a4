lutra_device_library(lutra_c STATIC
  backends.cc
  benchmark/benchmark.cc
  benchmark/measurement.cc
  benchmark/report.cc
  benchmark/workload.cc
  color_table.cc
  executor.cc
  handles.cc
  hardware_buffer.cc
  program.cc
  values.cc)
target_link_libraries(lutra_c PUBLIC lutra_color lutra_backends)
target_compile_definitions(lutra_c PRIVATE LUTRA_VERSION="${PROJECT_VERSION}")
set_source_files_properties(backends.cc hardware_buffer.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(self_test)
