# It runs on the device, so it has only the runtime in it.
add_executable(lutra-bench main.cc)
lutra_warn(lutra-bench)
target_link_libraries(lutra-bench PRIVATE lutra::lutra)
target_link_options(lutra-bench PRIVATE $<IF:$<PLATFORM_ID:Darwin,iOS>,LINKER:-dead_strip,LINKER:--gc-sections>)
set_target_properties(lutra-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(lutra-bench PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
