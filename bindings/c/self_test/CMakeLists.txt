# Its own library, so that a static link that never calls it takes no backend.
lutra_device_library(lutra_self_test STATIC
  entry.cc
  layers.cc
  network_cases.cc
  glue_cases.cc
  operator_cases.cc
  paths.cc
  report.cc
  sample.cc
  self_test.cc
  trial.cc)
target_link_libraries(lutra_self_test PUBLIC lutra_c PRIVATE lutra::cpuinfo)
target_compile_definitions(lutra_self_test PRIVATE LUTRA_VERSION="${PROJECT_VERSION}")
# It only describes work, so it is built for size.
target_compile_options(lutra_self_test PRIVATE $<$<CONFIG:Release>:-Os>)
if(LUTRA_COREML AND APPLE)
  target_link_libraries(lutra_self_test PRIVATE lutra_coreml_offline)
  target_compile_definitions(lutra_self_test PRIVATE LUTRA_HAS_COREML)
endif()
