# One library, with the runtime inside it. Java loads it, and an app's own C or C++ links it.
lutra_device_library(lutra_jni SHARED
  arguments.cc
  buffer.cc
  color_table.cc
  executor.cc
  image.cc
  java.cc
  on_load.cc
  program.cc
  self_test.cc)
target_link_libraries(lutra_jni PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,lutra_static> jnigraphics ${CMAKE_DL_LIBS})

# It exports what the shared library does, and JNI's entry point.
set(shared_exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shared_exports})
file(READ ${shared_exports} exports)
string(REPLACE "global:" "global: JNI_OnLoad;" exports "${exports}")
get_target_property(lacks_color_tables lutra_shared LUTRA_WITHOUT_COLOR_TABLES)
if(lacks_color_tables)
  string(REPLACE "lutra::ColorTable::*;" "" exports "${exports}")
endif()
file(CONFIGURE OUTPUT exports.map CONTENT "${exports}")
lutra_link_for_shipping(lutra_jni ${CMAKE_CURRENT_BINARY_DIR}/exports.map)

if(NOT ANDROID)
  if(NOT CMAKE_LIBRARY_OUTPUT_DIRECTORY)
    set_target_properties(lutra_jni PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  endif()
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/android/native native)
endif()
