# One library, with the runtime inside it.
lutra_device_library(lutra_jni SHARED
  arguments.cc
  color_table.cc
  executor.cc
  image.cc
  java.cc
  on_load.cc
  program.cc)
target_link_libraries(lutra_jni PRIVATE lutra::lutra jnigraphics)
lutra_link_for_shipping(lutra_jni ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

if(NOT ANDROID)
  set_target_properties(lutra_jni PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/android/native native)
endif()
